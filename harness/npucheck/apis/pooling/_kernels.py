"""The arithmetic, for arguments that meet the preconditions."""

from collections.abc import Sequence

import numpy as np

from npucheck.core._case import Array

ACCUMULATOR_LIMIT = 2**31 - 1

# Over this many pixels an accumulator moves by 2^30 at most, so it can meet only one of its limits.
_BLOCK = 2**16
_FOLD = 64


def region(start: Sequence[int], size: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(first, first + count) for first, count in zip(start, size, strict=True))


def saturate(values: Array, symmetric: bool) -> Array:
    if values.dtype == np.int8:
        return np.maximum(values, -127 if symmetric else -128)
    clamped: Array = np.minimum(np.maximum(values, -127 if symmetric else -128), 127)
    return clamped.astype(np.int8)


def windows_that_fit(
    x: Array, shape: Sequence[int], start: Sequence[int], stride: Sequence[int]
) -> list[int]:
    return [(x.shape[axis] - start[axis] - shape[axis]) // stride[axis] + 1 for axis in (0, 1)]


def maxima(
    x: Array, shape: Sequence[int], start: Sequence[int], stride: Sequence[int], size: Sequence[int]
) -> Array:
    _, width, channels = x.shape
    line = width * channels
    windows = np.ndarray(
        (*shape, *size, channels),
        np.int8,
        np.ascontiguousarray(x),
        offset=start[0] * line + start[1] * channels,
        strides=(line, channels, stride[0] * line, stride[1] * channels, 1),
    )
    largest: Array = np.maximum.reduce(windows, axis=(0, 1))
    return largest


def channel_sums(x: Array) -> Array:
    """numpy is slow to add short rows, so a narrow image is first folded into long ones."""
    pixels = x.reshape(-1, x.shape[2])
    if len(pixels) > 4 * _FOLD and x.shape[2] < _FOLD:
        whole = len(pixels) // _FOLD * _FOLD
        folded = pixels[:whole].reshape(-1, _FOLD * x.shape[2]).sum(axis=0, dtype=np.int32)
        pixels = np.concatenate([folded.reshape(_FOLD, -1), pixels[whole:]])
    sums: Array = np.add.reduce(pixels, axis=0, dtype=np.int64)
    return sums


def accumulate(x: Array, bias: int, scale: int) -> tuple[Array, Array]:
    """Each channel's accumulator after the last pixel, and whether it saturated on the way."""
    pixels = x.reshape(-1, x.shape[2])
    saturated = np.zeros(x.shape[2], bool)
    if abs(bias) + len(pixels) * 128 * abs(scale) <= ACCUMULATOR_LIMIT:
        return bias + scale * channel_sums(x), saturated
    totals = np.full(x.shape[2], bias, np.int64)
    for first in range(0, len(pixels), _BLOCK):
        running = pixels[first : first + _BLOCK].cumsum(axis=0, dtype=np.int64)
        running *= scale
        running += totals
        # What a single limit cuts off in all is the furthest that the free sum goes past it.
        cut_above = np.maximum(running.max(axis=0) - ACCUMULATOR_LIMIT, 0)
        cut_below = np.minimum(running.min(axis=0) + ACCUMULATOR_LIMIT, 0)
        totals = running[-1] - cut_above - cut_below
        saturated |= cut_above != cut_below
    return totals, saturated


def rounding_shift(totals: Array, shift: int) -> Array:
    rounded: Array = (totals + (1 << shift >> 1)) >> shift
    return rounded
