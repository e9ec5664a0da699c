"""Calls that every seed makes, even where the code cannot be traced.

Some overflow a narrow sum or count, which no branch gives away to guidance. The others have the
shapes behind real bugs.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from npucheck.apis.cmsis_nn import _shapes
from npucheck.apis.cmsis_nn._arithmetic import looked_up, softmax_tables
from npucheck.core._case import Case
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._strategy import draw_cases
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted

_Pins: TypeAlias = dict[str, Any]

# Taps, strides and dilations.
_WINDOWS = (
    ((1, 1), (1, 1), (1, 1)),
    ((1, 1), (2, 2), (1, 1)),
    ((1, 3), (1, 1), (1, 1)),
    ((1, 4), (1, 2), (1, 1)),
    ((3, 1), (1, 1), (1, 1)),
    ((2, 2), (2, 2), (1, 1)),
    ((2, 3), (1, 3), (1, 1)),
    ((3, 3), (1, 1), (1, 1)),
    ((3, 3), (2, 2), (1, 1)),
    ((3, 3), (1, 1), (2, 2)),
)
_LOUD_DEPTHS = (4, 64, 512, 1024)
_GREAT_DEPTHS = (3000, 6000, 12000)


def path_cases(kernel: Kernel, profile: object, dice: Dice, *, few: bool) -> Iterator[Case]:
    """With `few`, a tenth of the short ones."""
    if kernel.symbol == "arm_softmax_s16":
        yield from _totals_beside_powers_of_two(kernel, dice)
    pins = itertools.chain(_flushed(kernel), _aimed(kernel, dice, few=few))
    yield from filter(None, draw_cases(kernel, profile, (Wanted(dice, each) for each in pins)))


def _aimed(kernel: Kernel, dice: Dice, *, few: bool) -> Iterator[_Pins]:
    axes, known = kernel.space.axes, {*kernel.space.numbers, "bias", "loudest", "x", "x1", "x2"}
    listed = _windowed if "kh" in axes else _matrices if "depth" in axes else _moved
    for wanted in listed(kernel, dice):
        pins = {name: value for name, value in wanted.items() if name in known}
        lengths = {axis: kernel.space.at_most(axis, pins[axis]) for axis in axes if axis in pins}
        if few and (dice.chance(0.9) or max(lengths.values(), default=0) > 70):
            continue
        yield pins | lengths


def _flushed(kernel: Kernel) -> Iterator[_Pins]:
    """Each single multiplier that may be 0, with its shift."""
    for scalar in kernel.space.scalars:
        if scalar.name.startswith("multiplier") and scalar.low == 0:
            yield from [{scalar.name: 0, scalar.name.replace("multiplier", "shift"): 0}] * 2


def _totals_beside_powers_of_two(kernel: Kernel, dice: Dice) -> Iterator[Case]:
    """There a row's total, once normalised and rounded, is at one end or the other of a table."""
    logits = np.arange(-(2**15), 2**15, dtype=np.int16)
    powers = looked_up(softmax_tables()[0], logits.astype(np.int64))
    for peaks, step in itertools.product((4, 8, 16, 64), (-2, -1, 0, 1)):
        # Each peak adds nearly 2^15, and one small logit makes up the rest.
        rest = peaks * (2**15 - powers[-1]) + step
        row = [logits[-1]] * peaks + [logits[np.abs(powers - rest).argmin()]]
        x = dice.rng.permutation(row)[None]
        yield Case(kernel.symbol, {"x": x, "multiplier": 2**30, "shift": 1})


def _beside(dice: Dice, length: int) -> int:
    return length + dice.between(-1, 3)


def _layer(kernel: Kernel, dice: Dice, window: Any, padding: str = "", **sizes: int) -> _Pins:
    """One batch and a few channels, but for `sizes`. In a depthwise layer `co` is a multiplier."""
    taps, strides, dilations = window
    padding = padding or dice.pick(("same", "valid"))
    pins = _shapes.placed(dice, taps, strides, dilations, padding, most_steps=2)
    pins |= {
        "n": 1,
        "groups": 1,
        "ch_mult": 1,
        "trim_h": 0,
        "trim_w": 0,
        "extra_h": 0,
        "extra_w": 0,
    }
    pins |= {"h": 1} if taps[0] == 1 < taps[1] else {}
    pins |= {"ci": dice.between(1, 8), "co": dice.between(1, 9)} | sizes
    if "ch_mult" in kernel.space.axes and "co" in sizes:
        pins |= {"ci": dice.pick((1, 1, 2)), "ch_mult": sizes["co"]}
    return {name: pins[name] for name in pins if name != "co" or "co" in kernel.space.axes}


def _windowed(kernel: Kernel, dice: Dice) -> Iterator[_Pins]:
    layer, names = partial(_layer, kernel, dice), kernel.space.names
    plain = _unclamped(kernel)
    for window in _WINDOWS if "bias" in names else ():
        # A null pointer, moved on by a block of channels.
        yield layer(window, "same", ci=260, h=2, w=4) | {"bias": None}
        # A block of 512 weights, and odd tails.
        yield layer(window, "same", ci=513, co=3, w=4) | {"is_int32_bias": False}
        for co in (_beside(dice, 16), _beside(dice, 64)):
            yield layer(window, co=co) | plain
    yield from _mostly_edges(layer, dice)
    yield from _near_misses(layer, dice)
    if "dilation_h" in names:  # Padding that only the dilation makes room for.
        for pad, ci in itertools.product((3, 4), (1, 4, 5)):
            yield layer(_WINDOWS[-1], "valid", ci=ci) | {"pad_h": pad, "pad_w": pad}
    if "co" not in names:
        yield from _large_pools(kernel, layer)
    if "extra_h" in names:
        yield from _longer_outputs(layer)
    if "groups" in names:  # A filter of more than 2^16 weights, though each of its sizes is modest.
        yield layer(_WINDOWS[-3], "valid", h=3, w=3, ci=7283, co=1) | plain
        # The same after a first block of 512, which a 64-bit sum may take apart.
        yield layer(_WINDOWS[-3], "valid", h=3, w=5, ci=7340, co=1) | {"is_int32_bias": False}
    if "co" in kernel.space.axes:  # Ordinary layers whose last filters lie past weight 2^16.
        yield layer(_WINDOWS[0], "valid", h=1, w=2, ci=256, co=_beside(dice, 272)) | plain
        yield layer(_WINDOWS[-3], "valid", h=3, w=4, ci=64, co=_beside(dice, 128)) | plain
    for depth in _LOUD_DEPTHS * 3 * ("co" in names):
        yield layer(dice.pick(_WINDOWS), "valid", ci=depth) | {"loudest": True}


def _unclamped(kernel: Kernel) -> _Pins:
    """A clamp could hide a wrong sum."""
    return {each.name: each.plain for each in kernel.space.scalars if each.name.startswith("act_")}


def _large_pools(kernel: Kernel, layer: Callable[..., _Pins]) -> Iterator[_Pins]:
    """Totals that pass 16 bits either way, and more outputs than 16 bits count, each clamped."""
    x = kernel.space.inputs[0]
    for side, end in itertools.product((17, 32), (x.low, x.high)):
        whole = layer(((side, side), (1, 1), (1, 1)), "valid", h=side, w=side, ci=5)
        yield whole | _unclamped(kernel) | {"x": np.full((1, side, side, 5), end, x.ctype.dtype)}
    for limit in (x.low, x.high):
        yield layer(_WINDOWS[0], "valid", h=33, w=32, ci=64) | {"act_min": limit, "act_max": limit}


def _longer_outputs(layer: Callable[..., _Pins]) -> Iterator[_Pins]:
    """A library may take another path for a transpose convolution of more than 16 channels."""
    for taps, stride, ci in itertools.product((1, 2, 3), (2, 3), (3, 17)):
        window = (taps, taps), (stride, stride), (1, 1)
        if taps < stride:  # As Keras has it.
            extra = dict.fromkeys(("extra_h", "extra_w"), stride - taps)
            yield layer(window, "valid", ci=ci) | extra | {"tells_extra": 0}
        for padding in ("valid", "explicit"):
            extra = {"extra_h": 1, "extra_w": stride - 1, "tells_extra": 1}
            yield layer(window, padding, ci=ci, h=3, w=3) | extra


def _mostly_edges(layer: Callable[..., _Pins], dice: Dice) -> Iterator[_Pins]:
    """Short signals and tiny images, where most windows hang over an end."""
    for taps, stride, padding in itertools.product(range(2, 9), range(1, 5), _shapes.PADDINGS):
        signal, w = ((1, taps), (1, stride), (1, 1)), taps + dice.between(0, 3 * stride)
        yield layer(signal, padding, ci=dice.pick((4, 8)), w=w)
        if stride == 4:  # Each step is a whole word even with an odd count of channels.
            yield layer(signal, padding, ci=dice.pick((1, 3, 5)), co=dice.between(2, 9), w=w)
    for taps, length in itertools.product(range(4, 9), (1, 2)):
        yield layer(((taps, taps), (1, 1), (1, 1)), "same", h=length, w=length)
        yield layer(((1, taps), (1, 1), (1, 1)), "same", w=length, ci=4)
    for window, h, w in itertools.product(_WINDOWS[-3:], (1, 2, 3), (1, 2, 3)):
        yield layer(window, "same", h=h, w=w)


def _near_misses(layer: Callable[..., _Pins], dice: Dice) -> Iterator[_Pins]:
    """Windows that differ from a special path's in one number, which its guard may not check."""
    for taps, part, axis in itertools.product(((1, 1), (1, 3), (3, 3)), range(3), range(2)):
        window = [list(taps), [1, 1], [1, 1]]
        window[part][axis] += 1
        for padding in ("same", "valid"):
            yield layer(window, padding, ci=dice.pick((4, 8)), h=6, w=7)


def _matrices(kernel: Kernel, dice: Dice) -> Iterator[_Pins]:
    def product(**sizes: int) -> _Pins:
        small = {"n": dice.between(1, 5), "h": 1, "rows": dice.between(1, 2)}
        return small | {"depth": dice.between(1, 20), "co": dice.between(1, 9)} | sizes

    if "filter_offset" in kernel.space.numbers:  # In the vectors and the tails of both loops.
        for depth, co in itertools.product((3, 16, 35), (1, 2, 3, 4, 7)):
            offset = dice.pick((-127, -1, 1, 128, dice.between(2, 127)))
            yield product(depth=depth, co=co, filter_offset=offset, per_channel=0)
    yield product(depth=_beside(dice, 256), co=_beside(dice, 272))  # Over 2^16 weights.
    yield from (product(depth=depth) | {"loudest": True} for depth in _LOUD_DEPTHS * 5)
    plain = _unclamped(kernel) | {"filter_offset": 0}
    yield from (product(depth=depth) | plain | {"loudest": True} for depth in _LOUD_DEPTHS * 5)
    yield from (product(depth=depth, n=1, co=2) | plain for depth in _GREAT_DEPTHS * 4)


def _moved(kernel: Kernel, dice: Dice) -> Iterator[_Pins]:
    names = kernel.space.numbers
    if "offset2" in names:  # Each end of one input's range, against each of the other's.
        whole = np.iinfo(kernel.space.inputs[0].ctype.dtype)
        x1, x2 = np.array([*itertools.product((whole.min, whole.max), repeat=2)] * 5, whole.dtype).T
        yield from [{"n": len(x1), "x1": x1, "x2": x2}] * 8
    if "pad_value" in names:  # An output of over 2^16 bytes, which a board still has room for.
        widths = {f"{end}_{axis}": 0 for end in ("before", "after") for axis in "nhwc"}
        yield widths | {"n": 1, "h": 4, "w": 33, "c": 64, "before_h": 15, "after_h": 15}
    if "x1_shared" in names:
        for one, other in itertools.product(range(16), repeat=2):
            sizes = {axis: dice.between(2, 3) for axis in "nhw"} | {"c": dice.pick((2, 3, 16, 19))}
            yield from [sizes | {"x1_shared": one, "x2_shared": other}] * (not one & other)
    if "order" in names:
        for rank in range(1, 5):
            for digits in itertools.permutations("1234"[:rank]):
                sizes = dict.fromkeys("nhwc", 1) | {a: dice.between(2, 5) for a in "nhwc"[:rank]}
                yield sizes | {"rank": rank, "order": int("".join(digits) + "1234"[rank:])}
        # Rows so long that a vector's worth of them spans 2^16 bytes.
        for rows, columns in ((9, 9400), (9400, 9)):
            yield {"rank": 2, "order": 2134, "n": rows, "h": columns, "w": 1, "c": 1}
            yield {"rank": 4, "order": 1243, "n": 1, "h": 1, "w": rows, "c": columns}
