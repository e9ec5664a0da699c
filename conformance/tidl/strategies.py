"""TIDL cases: one input, run in a chain of layouts that each differ from the last in one way."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npucheck.apis.tidl._functions import BUILT_IN
from npucheck.apis.tidl._profile import CustomLayer, DType, Profile
from npucheck.apis.tidl._runs import DEFAULT_FILL, FORCED, PROCESS_CALL, declared_padding
from npucheck.apis.tidl._space import SPACE
from npucheck.core._case import Case
from npucheck.search._contents import among, any_layers, banded_layers, spread, zeroed
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._float_bits import FloatBits
from npucheck.wire._recipes import Layer, Striped, cook

# A layer may spend a few hundred instructions on an element.
MOST_ELEMENTS = 70_000
_SLOW_ELEMENTS = 64
_SLOW_BUDGET = 512

_FLOATS = FloatBits(np.dtype(np.float32))
# The keys of all normal floats, and of those whose sums neither overflow nor cancel to a subnormal.
_NORMAL, _SUMMABLE = (0x00800000, 0x7F7FFFFF), (0x0D000000, 0x7CFFFFFF)

# Between them: huge of each sign, NaN, -1, and so small that it could pass for padding.
_GARBAGE = (0x7F, 0x7F, 0xFF, 0xFE, 0x80, 0x01, 0xC3, 0x46)

# Garbage comes after the room for it. The SHOULDs come last, so no MUST is blamed for them.
_LATE = {"beyond": 1, "extra_batch_pitch": 2, "in_place": 3}


def changes_for(layer: CustomLayer) -> list[str]:
    """The layout keys that make a difference to `layer`."""
    keys = ["pad", "extra_pitch", "beyond", "fill"]
    if layer.limits[0] > 1:
        keys.append("extra_batch_pitch")
    if FORCED in layer.params:
        return keys
    if layer.params["doesLayerChangePadding"] == 1:
        keys.append("output_pad")
    if layer.params["memOverlapType"] == 1:
        keys.append("in_place")
    return keys


def _other_pair(dice: Dice, pair: Sequence[int], steps: Sequence[int]) -> list[int]:
    """`pair` with one of its numbers moved, or both, and none below 0."""
    moved = list(pair)
    for axis in dice.pick(((0,), (1,), (0, 1))):
        moved[axis] = max(0, pair[axis] + dice.pick(steps))
    return moved if moved != list(pair) else [pair[0], pair[1] + 1]


def _changed(dice: Dice, key: str, pad: Sequence[int], line_pitch: int) -> object:
    if key == "pad":
        return _other_pair(dice, pad, (1, 1, 1, 2, 2, 3, dice.between(1, 9)))
    if key == "output_pad":
        return _other_pair(dice, pad, (-9, -9, -1, 1, 1, 2, 3))
    if key in ("extra_pitch", "extra_batch_pitch"):
        return _other_pair(dice, (0, 0), (1, 1, 2, 3, line_pitch, dice.between(1, 32)))
    if key == "beyond":
        return dice.pick(_GARBAGE)
    return dice.pick((0, 0, DEFAULT_FILL ^ 0xFF, *_GARBAGE)) if key == "fill" else True


def chain(dice: Dice, layer: CustomLayer, width: int, keys: Sequence[str]) -> list[dict[str, Any]]:
    layouts: list[dict[str, Any]] = [{}]
    for key in sorted(keys, key=lambda key: _LATE.get(key, 0)):
        pad = layouts[-1].get("pad", declared_padding(layer.params))
        layouts.append(layouts[-1] | {key: _changed(dice, key, pad, width + pad[1])})
    return layouts


def leap(dice: Dice, layer: CustomLayer, shape: Sequence[int]) -> list[dict[str, Any]]:
    """A chain without its steps, which shows as much in fewer runs. Reduction finds the cause.

    Often few things change, since a fast path may be taken only while the rest is plain.
    """
    keys = [key for key in changes_for(layer) if key != "extra_batch_pitch" or shape[0] > 1]
    late = [key for key in keys if key in ("extra_batch_pitch", "in_place")]
    early = [key for key in keys if key not in late]
    if layer.params["doesLayerFillOutXPadding"] == 1 and dice.chance(0.7):
        early.remove("beyond")  # It would excuse the x cells.
    if dice.chance(0.5):
        early = [] if late and dice.chance(0.7) else [dice.pick(early)]
    layouts = chain(dice, layer, shape[3], early + late)
    return [{}, *layouts[max(1, len(early)) :]]


def _shape(dice: Dice, layer: CustomLayer, cells: int) -> list[int]:
    """An input that, with its padded output, has about `cells` cells at most."""
    pinned = {"batch": dice.pick((1, 2) if dice.large else (1, 1, 1, 2, 2, 3))}
    if dice.large or dice.chance(0.75):
        pinned["channels"] = dice.pick((1, 2, 3, 17) if dice.large else (1, 1, 2, 2, 3, 4))
    point = draw_point(SPACE, None, dice.with_budget(max(24, cells)), pinned)
    assert point is not None
    # Counted from the least size, so that a window layer gets as many outputs as any other.
    lengths = zip(point["input"].shape, layer.sizes, strict=True)
    return layer.nearest_shape([length + rule.least - 1 for length, rule in lengths])


def _contents(
    dice: Dice, shape: Sequence[int], dtype: DType, function: str | None, kind: str | None
) -> list[Layer]:
    """`bands` has each range in turn. `rectified` has no negative element and many zeros, and in
    `dead` every other channel is zero. `magnitudes` are floats of any exponent.
    """
    plane, exponent, layers = shape[2] * shape[3], 0, list[Layer]()
    # A sum that may round has to come back whole, which on a slow link only a small one can.
    must_be_exact = dice.terse and function == "box_sum" and math.prod(shape) > _SLOW_ELEMENTS
    if dtype.kind != "f":
        span = 256**dtype.itemsize
        low = -span // 2 if dtype.kind == "i" else 0
        high = low + span - 1
    elif function not in BUILT_IN or must_be_exact or (not kind and dice.chance(0.3)):
        # Sixteenths, whose sums are exact in any order: how this layer may round is not known.
        low, high, exponent = -(2**16), 2**16, -4
    elif kind == "magnitudes" or (not kind and dice.chance(0.5)):
        least, most = _SUMMABLE if function == "box_sum" else _NORMAL
        layers = _FLOATS.magnitudes(dice, least, most, dice.pick((0.5, 0.9, 1.0)))
    else:
        low, high = 1 - 2**24, 2**24 - 1
        exponent = dice.pick((-24, -24, 0, -100, 96, 96, dice.between(-100, 96)))
    if kind == "headroom":
        return [spread(dice, 0, 0), *_against_narrower_limits(dice, plane, low, high)]
    if kind == "rectified":
        return [spread(dice, 1, high, exponent), among(dice, [0], 0.7)]
    layers = layers or (banded_layers if kind else any_layers)(dice, shape, low, high, exponent)
    if kind == "dead":
        layers.append(zeroed(dice.between(0, 1), 2, plane))
    if dtype.kind == "f" and function in BUILT_IN and not kind and dice.chance(0.3):
        layers.append(among(dice, [-0.0], 0.15))
    return layers


def _against_narrower_limits(dice: Dice, plane: int, low: int, high: int) -> Iterator[Layer]:
    """Each of eight planes lies against a limit that is 1 to 4 bits narrower than the type's."""
    limits = [limit >> bits for limit in (high, low or high) for bits in range(1, 5)]
    for number, limit in enumerate(limits):
        values = among(dice, [limit, limit - 1 if limit > 0 else limit + 1])
        yield Striped(number * plane, (number + 1) * plane, len(limits) * plane, values)


def stays_small(dice: Dice, profile: Profile, name: str) -> bool:
    """With no function to give a digest, a layer's whole output has to cross a slow link."""
    return dice.terse and name not in profile.functions


def case_of(
    dice: Dice,
    profile: Profile,
    name: str,
    shape: Sequence[int],
    dtype: DType,
    layouts: list[dict[str, Any]],
    kind: str | None = None,
) -> Case:
    function = profile.functions.get(name)
    layers = _contents(dice, shape, dtype, function.name if function else None, kind)
    args = {
        "layer": name,
        "input": cook(layers, dtype, tuple(shape)),
        "layouts": layouts,
        "rsvdPassThrough": dice.count(2**31 - 1),
    }
    return Case(PROCESS_CALL, args)


def layer_case(
    dice: Dice, profile: Profile, names: Sequence[str], counts: Sequence[int], wanted: str | None
) -> Case:
    """A case with one of `counts` changes of layout, of which `wanted` is one if it is given."""
    name, changes = dice.pick(names), dice.pick(counts)
    layer = profile.layers[name]
    dtype = dice.pick(layer.input_types)
    keys = changes_for(layer)
    dice.random.shuffle(keys)
    keys = sorted(keys, key=lambda key: key != wanted)[: min(changes, 1) if dice.large else changes]
    if "beyond" in keys and "pad" not in keys and dice.chance(0.5) and not dice.large:
        # With no more padding than it declared, little of a buffer lies beyond.
        keys.append("pad")
    budget = min(dice.budget, _SLOW_BUDGET) if stays_small(dice, profile, name) else dice.budget
    cells = budget // (dtype.itemsize * (len(keys) + 1))
    shape = _shape(dice, layer, min(cells, MOST_ELEMENTS) // layer.growth)
    if "extra_batch_pitch" in keys and shape[0] == 1 and dice.chance(0.8):
        shape[:2] = 2, max(layer.sizes[1].least, shape[1] // 2)
    return case_of(dice, profile, name, shape, dtype, chain(dice, layer, shape[3], keys))
