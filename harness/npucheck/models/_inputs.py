"""The inputs that a layer is tried on: constant, random, and built to drive its sums."""

import itertools
from collections.abc import Iterator

import numpy as np

from npucheck.apis.cmsis_nn._api import CALLERS
from npucheck.apis.cmsis_nn._geometry import window_in
from npucheck.apis.cmsis_nn._reference import unpack_s4
from npucheck.apis.cmsis_nn._sizes import TFLM
from npucheck.apis.cmsis_nn._windows import places, transposed_places
from npucheck.core._case import Array, Case
from npucheck.models._translation import LayerCall
from npucheck.search._contents import among, integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.wire._recipes import cook

# How far some of every eight inputs go from the zero point, as shares of the type's largest value.
# Narrow ones keep a trained layer's outputs off their clamps.
_REACHES = {2: 1, 3: 1 / 4, 5: 1 / 16, 7: 1 / 64}
_MOST_WINDOWS = 1024


def layer_cases(call: LayerCall, dice: Dice, count: int, driving: int) -> Iterator[Case]:
    """The constant ones, then `count` at random, then up to `driving` that drive the sums.

    Where TFLite Micro has its own way to ask for the scratch, a last case compares the two sizes.
    """
    changes = itertools.chain(
        _constant(call),
        (_random(call, dice, number) for number in range(count if call.fed else 0)),
        itertools.islice(_driving(call, dice.rng), driving),
    )
    for change, scale in zip(changes, itertools.cycle(({}, call.rescaled))):
        for variant in ({}, *call.variants):
            yield call.case.with_args({**change, **scale, **variant})
    if CALLERS[call.case.call].asked(TFLM):
        yield call.case.with_args({"ask": TFLM})


def typical_case(call: LayerCall) -> Case:
    """The same in every run, so that costs can be compared."""
    return call.case.with_args(_random(call, Dice(0, 0), 2))


def _constant(call: LayerCall) -> Iterator[dict[str, Array]]:
    """Every array at its least, greatest or zero point, in every combination."""
    choices = []
    for name, tensor in call.fed.items():
        blank = call.case.args[name]
        whole = np.iinfo(blank.dtype)
        levels = (whole.min, whole.max, min(max(tensor.zero_point, whole.min), whole.max))
        choices.append([np.full_like(blank, level) for level in dict.fromkeys(levels)])
    return (dict(zip(call.fed, each, strict=True)) for each in itertools.product(*choices))


def _random(call: LayerCall, dice: Dice, number: int) -> dict[str, Array]:
    drawn = {}
    for name, tensor in call.fed.items():
        blank = call.case.args[name]
        low, high = np.iinfo(blank.dtype).min, np.iinfo(blank.dtype).max
        zero = min(max(tensor.zero_point, low), high)
        reach = int(_REACHES.get(number % 8, 2) * (high + 1))
        near = max(low, zero - reach), min(high, zero + reach)
        layers = [integers(dice, blank.dtype, *near, blank.size)]
        if number % 8 == 1:
            layers = [among(dice, [low, high])]
        elif number % 8 in (4, 6):
            layers.append(among(dice, [zero], 0.7 if number % 8 == 4 else 0.97))
        drawn[name] = cook(layers, blank.dtype, blank.shape)
    return drawn


def _driving(call: LayerCall, rng: np.random.Generator) -> Iterator[dict[str, Array]]:
    """Each window takes the signs of one filter, or their opposites, at the type's limits.

    That filter's sum there is then the greatest, or the least, that any input can give.
    """
    name = next((each for each in ("x", "lhs") if each in call.fed), None)
    if name is None or len(call.fed) > 1 or call.values.keys().isdisjoint(("weights", "rhs")):
        return
    values, blank = call.values, call.case.args[name]
    filters, (rows, columns) = _filters(values), _windows(values)
    groups, depth = values.get("groups", 1), filters.shape[3]
    image = blank.shape if "same" in values else (blank.size // depth, 1, 1, depth)
    whole, aims = np.iinfo(blank.dtype), _aims(filters, rng)
    while aims:
        # A last row and column take the taps that fall outside.
        bordered = (image[0], image[1] + 1, image[2] + 1, image[3])
        x = rng.integers(whole.min, whole.max + 1, bordered, blank.dtype)
        windows = itertools.islice(itertools.product(range(image[0]), rows, columns), _MOST_WINDOWS)
        for batch, ys, xs in windows:
            if not aims:
                break
            number, sign = aims.pop()
            first = number * groups // len(filters) * depth
            pattern = np.where(sign * filters[number] > 0, whole.max, whole.min)
            x[batch, ys[:, None], xs, first : first + depth] = pattern
        yield {name: np.ascontiguousarray(x[:, :-1, :-1]).reshape(blank.shape)}


def _filters(values: Values) -> Array:
    """By filter, row, column and input channel. A depthwise one stands for all the channels."""
    if "rhs" in values:
        return np.asarray(values["rhs"][0, 0, :, None, None], np.int32) + int(values["rhs_offset"])
    co, taps = values["co"], (values.get("kh", 1), values.get("kw", 1))
    depth = values.get("cg") or values.get("depth") or values["ci"]
    shape = (*taps, depth, values["ch_mult"]) if "ch_mult" in values else (co, *taps, depth)
    weights = values["weights"]
    weights = unpack_s4(weights, shape) if weights.ndim == 1 else weights.reshape(shape)
    return np.asarray(np.moveaxis(weights, 3, 0) if "ch_mult" in values else weights, np.int32)


def _windows(values: Values) -> list[list[Array]]:
    """Along each axis, the places of windows that do not overlap, from those with most taps."""
    if "same" not in values:
        return [[np.zeros(1, int)]] * 2
    found = []
    for axis, (side, before) in enumerate((("h", "top"), ("w", "left"))):
        length, taps = values[side], values[f"k{side}"]
        if "trim_h" in values:
            given = values[f"stride_{side}"], values[f"o{side}"], values[before]
            every = transposed_places(length, taps, *given)
        else:
            every = places(length, taps, window_in(values), axis)
        inside = (every < length).sum(axis=1)
        apart, taken = [], np.zeros(length + 1, bool)
        for window in every[inside == inside.max()]:
            if not taken[window[window < length]].any():
                taken[window] = True
                apart.append(window)
        found.append(apart)
    return found


def _aims(filters: Array, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Each filter with each sign, to be taken from the end, where the heaviest filters are."""
    heaviest = np.argsort(np.abs(filters).sum(axis=(1, 2, 3)), kind="stable")
    order = [*rng.permutation(heaviest[:-2]), *heaviest[-2:]]
    return [(int(number), sign) for number in order for sign in (-1, 1)]
