"""Contents for `self`.

Floats are drawn as keys: the bits of the magnitude, negated for a negative number. Keys are in the
same order as the numbers, and neighbouring keys are neighbouring floats.
"""

import math
from dataclasses import dataclass

import numpy as np

from npucheck.apis.mask._codes import DTYPES
from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.apis.mask._preconditions import pads_with_lowest
from npucheck.apis.mask._profile import Profile
from npucheck.core._case import Array
from npucheck.search._dice import Dice

KINDS = ("ties", "mixed", "negative", "close", "ramp", "anything", "extremes", "halfway", "telling")

_PATCH_ROWS, _PATCH_COLUMNS = 5, 7

# Keys of FLOATs that matter to FLOAT16.
_FLOAT16_MAX = 0x477FE000
_ROUNDS_BELOW_FLOAT16_MAX = 0x477FD000
_ROUNDS_TO_ZERO = 0x33000000


@dataclass(frozen=True)
class _Encoding:
    """The keys of 1 and of infinity, and how many keys there are to a power of two."""

    one: int
    infinity: int
    octave: int


_ENCODINGS = {
    "float32": _Encoding(0x3F800000, 0x7F800000, 1 << 23),
    "float16": _Encoding(0x3C00, 0x7C00, 1 << 10),
    "bfloat16": _Encoding(0x3F80, 0x7F80, 1 << 7),
}


def values(dice: Dice, kind: str, dtype: str, geometry: PoolGeometry, profile: Profile) -> Array:
    """An array that the operator is defined for. All its zeros have one sign."""
    encoding = _ENCODINGS[dtype]
    lowest = 1 - encoding.infinity + pads_with_lowest(geometry, profile)
    highest, zero = encoding.infinity, 0
    if profile.narrows(dtype):
        lowest, highest, zero = -_ROUNDS_BELOW_FLOAT16_MAX, _FLOAT16_MAX, _ROUNDS_TO_ZERO
    if kind == "telling":
        keys = _telling_keys(dice, geometry, encoding, highest)
    elif kind == "rectified":
        keys = _rectified_keys(dice, geometry, encoding)
    else:
        keys = _keys(dice, kind, math.prod(geometry.shape), encoding, lowest, highest)
    keys = np.minimum(np.maximum(keys, lowest), highest)
    negative = keys <= zero if dice.chance(0.2) and kind != "rectified" else keys < -zero
    width = DTYPES[dtype].itemsize
    bits = np.abs(keys) + negative * (1 << 8 * width - 1)
    drawn: Array = bits.astype(f"u{width}").view(DTYPES[dtype]).reshape(geometry.shape)
    return drawn


def _keys(dice: Dice, kind: str, count: int, encoding: _Encoding, low: int, high: int) -> Array:
    one, octave, sign = encoding.one, encoding.octave, dice.pick((1, -1))
    match kind:
        case "ties":
            small = (0, one, -one, one + octave, -one - octave, one - octave, octave - one)
            return _among(dice, count, small, dice.between(1, 4))
        case "extremes":
            below = (low, low + 1, low + octave, -one - 16 * octave, -octave, 1 - octave, -2, -1)
            edges = (*below, 0, 1, 2, octave - 1, octave, high - 2, high - 1, high)
            return _among(dice, count, edges[: dice.pick((3, 9, 13, 16, 16))], dice.between(1, 3))
        case "mixed":
            spread = _between(dice, count, -4 * octave, 4 * octave)
            mixed: Array = spread + np.sign(spread) * (one - 2 * octave)
            return mixed
        case "negative":
            return _between(dice, count, -one - dice.pick((1, 4, 14)) * octave, octave - one)
        case "close":
            start = sign * dice.pick((one, one - 2, 0, dice.between(0, -low)))
            width = dice.pick((1, 3, 3, 8, octave >> 9, octave >> 6))
            return _between(dice, count, start - width, start + width)
        case "ramp":
            step = sign * max(1, octave >> dice.pick((7, 10)))
            return np.arange(count) * step + dice.pick((one, -one))
        case "halfway" if octave == _ENCODINGS["float32"].octave:
            near: Array = sign * (_float16_midpoints(dice, count) + _between(dice, count, -1, 1))
            return near
    return _between(dice, count, low, high)


def _telling_keys(dice: Dice, geometry: PoolGeometry, encoding: _Encoding, high: int) -> Array:
    """For a shape that is sent only once: ties, near ties and zeros, in every place of a window.

    About half of the windows hold only negative numbers. Patches of ordinary numbers lie between
    patches of the largest and of the smallest.
    """
    octave, count = encoding.octave, math.prod(geometry.shape)
    ordinary = encoding.one + dice.between(-4 * octave, 4 * octave)
    starts = np.array([ordinary, high - octave - 1, ordinary, 1])
    rows = np.arange(geometry.planes * geometry.height)[:, None] // _PATCH_ROWS + dice.between(0, 3)
    patches = (rows + np.arange(geometry.width) // _PATCH_COLUMNS).ravel() % len(starts)
    steps = np.array([0, 1, 2, octave >> 1, octave, octave + 1])
    magnitudes = starts[patches] + steps[_between(dice, count, 0, len(steps) - 1)]
    chance = dice.rng.random(count) * max(1.5, geometry.window_size)
    keys: Array = np.where(chance < 0.7, magnitudes * (chance > 0.1), -magnitudes)
    return keys


def _rectified_keys(dice: Dice, geometry: PoolGeometry, encoding: _Encoding) -> Array:
    """As a ReLU leaves them: half are zeros, and so is all of every third plane."""
    one, octave = encoding.one, encoding.octave
    levels = np.array([0, 0, 0, one, one + 1, one + 2 * octave])
    keys: Array = levels[_between(dice, math.prod(geometry.shape), 0, len(levels) - 1)]
    keys.reshape(geometry.planes, -1)[1::3] = 0
    return keys


def _between(dice: Dice, count: int, low: int, high: int) -> Array:
    # Quicker than Generator.integers on a few elements.
    return (dice.rng.random(count) * (high - low + 1)).astype(np.int64) + low


def _among(dice: Dice, count: int, choices: tuple[int, ...], how_many: int) -> Array:
    palette = np.array([dice.pick(choices) for _ in range(how_many)])
    chosen: Array = palette[_between(dice, count, 0, how_many - 1)]
    return chosen


def _float16_midpoints(dice: Dice, count: int) -> Array:
    """Keys of FLOATs that lie halfway between a few neighbouring FLOAT16s."""
    start = dice.pick((0, 0x3FD, 0x3BFD, 0x7BF9, dice.between(0, 0x400), dice.between(0, 0x7BF9)))
    below = _between(dice, count, start, start + 5).astype(np.uint16)
    lower, upper = (bits.view(np.float16).astype(np.float32) for bits in (below, below + 1))
    midpoints: Array = ((lower + upper) / 2).view(np.int32).astype(np.int64)
    return midpoints
