"""Contents for a layer's input."""

from collections.abc import Sequence

import numpy as np

from npucheck.apis.tidl._functions import BUILT_IN
from npucheck.apis.tidl._profile import DType
from npucheck.core._case import Array
from npucheck.search._dice import Dice

_KINDS = ("any", "any", "small", "small", "low", "high", "limits", "spikes", "bands")
# So many rows of one range give a 3x3 window nothing else to see.
_BAND_ROWS = 3


def values(
    dice: Dice, shape: Sequence[int], dtype: DType, function: str | None, kind: str | None = None
) -> Array:
    """`bands` has each range in turn, for a shape that is sent only once.

    Nor does chance draw `rectified`, which has no negative element and many zeros; `dead`, where
    every other channel is zero; `headroom`; or `magnitudes`, whose floats have any exponent.
    """
    x = _values(dice, shape, dtype, function, kind)
    if dtype.kind == "f" and function in BUILT_IN and not kind and dice.chance(0.3):
        x[dice.rng.random(shape) < 0.15] = -0.0
    return x


def _values(
    dice: Dice, shape: Sequence[int], dtype: DType, function: str | None, kind: str | None
) -> Array:
    if kind == "rectified":
        signed = values(dice, shape, dtype, function, "any")
        return np.where((signed > 0) & (dice.rng.random(shape) < 0.6), signed, dtype.type(0))
    if kind == "dead":
        banded = values(dice, shape, dtype, function, "bands")
        banded[:, dice.between(0, 1) :: 2] = 0
        return banded
    drawn = "any" if kind == "magnitudes" else kind or dice.pick(_KINDS)
    if dtype.kind != "f":
        span = 256**dtype.itemsize
        low = -span // 2 if dtype.kind == "i" else 0
        return _integers(dice, drawn, shape, low, low + span - 1).astype(dtype)
    if function not in BUILT_IN or (not kind and dice.chance(0.3)):
        # Sixteenths, whose sums are exact in any order: how this layer may round is not known.
        return (_integers(dice, drawn, shape, -(2**16), 2**16) / 16).astype(dtype)
    if kind != "magnitudes" and (kind or dice.chance(0.5)):
        scale = 2.0 ** dice.pick((-24, -24, 0, -100, 96, 96, dice.between(-100, 96)))
        return (_integers(dice, drawn, shape, 1 - 2**24, 2**24 - 1) * scale).astype(dtype)
    # Any normal number, except that a sum may neither overflow nor cancel to a subnormal.
    least, most = (0x0D000000, 0x7CFFFFFF) if function == "box_sum" else (0x00800000, 0x7F7FFFFF)
    floats = (
        _integers(dice, drawn, shape, least, most).clip(least).astype(np.uint32).view(np.float32)
    )
    return np.where(dice.rng.random(shape) < dice.pick((0.5, 0.9, 1.0)), -floats, floats)


def _integers(dice: Dice, kind: str, shape: Sequence[int], low: int, high: int) -> Array:
    """Values from `low` to `high`, of a kind that puts limits, signs or exact sums to the test."""
    if kind == "limits":
        middle = (low + high + 1) // 2
        limits = np.array([low, low, low + 1, middle - 1, middle, middle + 1, high - 1, high])
        return limits[dice.rng.integers(0, len(limits), shape)]
    if kind == "spikes":
        spikes = dice.rng.integers(low, high + 1, shape)
        return np.where(dice.rng.random(shape) < 0.2, spikes, dice.pick((0, low)))
    if kind == "headroom":
        # Each plane lies against a limit that is 1 to 4 bits narrower than the type's.
        planes = np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1, 1)
        limit = np.where(planes // 4 % 2, low or high, high) >> planes % 4 + 1
        inside: Array = limit - np.sign(limit) * dice.rng.integers(0, 2, shape)
        return inside
    ranges = {
        "any": (low, high),
        "small": (low // 9, high // 9),
        "low": (low, low + dice.pick((2, (high - low) // 2))),
        "high": (high - dice.pick((2, (high - low) // 2)), high),
    }
    if kind != "bands":
        return dice.rng.integers(*ranges[kind], shape, endpoint=True)
    rows = np.arange(np.prod(shape[:3])).reshape(*shape[:3], 1)
    widest, *others = ranges.values()
    order = np.array([widest, *dice.random.sample(others, len(others))])
    lows, highs = order.T[:, rows // _BAND_ROWS % len(order)]
    banded: Array = lows + (dice.rng.random(shape) * (highs - lows + 1)).astype(np.int64)
    if shape[2] > _BAND_ROWS and low <= 0:
        banded[:, :, dice.between(0, shape[2] - 1)] = 0  # As a ReLU leaves many.
    return banded
