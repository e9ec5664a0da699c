"""Where a filter's taps fall on an image, along one axis and along both."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from npucheck.core._case import Array, PreconditionError

Pair: TypeAlias = tuple[int, int]

_MOST_PLACES_KEPT = 256


@dataclass(frozen=True, slots=True)
class Window:
    """Pairs are (vertical, horizontal). A pair for `padding` is put on both sides."""

    stride: Pair = (1, 1)
    padding: Literal["same", "valid"] | Pair = "valid"
    dilation: Pair = (1, 1)

    def pad(self, axis: int) -> int:
        return 0 if isinstance(self.padding, str) else self.padding[axis]


def outputs(length: int, taps: int, stride: int, dilation: int, same: bool, pad: int) -> int:
    span = (taps - 1) * dilation + 1
    return -(-length // stride) if same else (length + 2 * pad - span) // stride + 1


def leading(length: int, taps: int, stride: int, dilation: int, same: bool, pad: int) -> int:
    """The padding before the first row or column."""
    if not same:
        return pad
    covered = (-(-length // stride) - 1) * stride + (taps - 1) * dilation + 1
    return max(covered - length, 0) // 2


def places(length: int, taps: int, window: Window, axis: int) -> Array:
    """By output and tap, the place in the image. One that is outside it is given as `length`."""
    given = length, taps, window.stride[axis], window.dilation[axis]
    padding = window.padding == "same", window.pad(axis)
    is_short = length * taps <= _MOST_PLACES_KEPT
    return (_kept_places if is_short else _places)(*given, *padding)


def _places(length: int, taps: int, stride: int, dilation: int, same: bool, pad: int) -> Array:
    count = outputs(length, taps, stride, dilation, same, pad)
    if count < 1:
        raise PreconditionError("the filter fits inside the padded image")
    first = -leading(length, taps, stride, dilation, same, pad)
    starts = np.arange(first, first + count * stride, stride)
    return inside(starts[:, None] + np.arange(0, taps * dilation, dilation), length)


def inside(found: Array, length: int) -> Array:
    """With `length` in place of each that is outside. As unsigned, a negative one is large."""
    return np.minimum(found.view(np.uintp), length).view(np.intp)


_kept_places = lru_cache(maxsize=4096)(_places)


def transposed_places(length: int, taps: int, stride: int, count: int, before: int) -> Array:
    """The same where each input is spread over the outputs, of which the first `before` are cut."""
    found, between = np.divmod(np.arange(count)[:, None] + before - np.arange(taps), stride)
    return np.where((found >= 0) & (found < length) & (between == 0), found, length)


def gathered(x: Array, rows: Array, columns: Array, outside: int = 0) -> Array:
    """Indexed by batch, output row, output column, tap row, tap column and channel."""
    n, h, w, c = x.shape
    bordered = np.zeros((n, h + 1, w + 1, c), x.dtype)
    if outside:
        bordered.fill(outside)
    bordered[:, :h, :w] = x
    pixels = (rows * (w + 1))[:, None, :, None] + columns[:, None, :]
    taps: Array = bordered.reshape(n, -1, c).take(pixels, axis=1)
    return taps
