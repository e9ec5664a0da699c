"""Shapes and windows, and the pooling itself."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from npucheck.core._case import Array

Pair = tuple[int, int]

# Still negative with any position added.
_OUTSIDE = -(1 << 30)
_LONGEST_KEPT = 512


def pair(values: Sequence[int], default: Pair) -> Pair:
    """(vertical, horizontal). One value serves both axes."""
    return (values[0], values[:2][-1]) if values else default


def mask_row_bytes(outputs: int) -> int:
    return 32 * (-(-outputs // 16) + 1)


def _windows_along(size: int, kernel: int, stride: int, padding: int, ceil_mode: bool) -> Pair:
    """How many windows the document's formula gives, and how many are kept."""
    stride = stride or 1
    count = (size + 2 * padding - kernel + (stride - 1 if ceil_mode else 0)) // stride + 1
    return count, count - (ceil_mode and (count - 1) * stride >= size + padding)


class PoolGeometry:
    """The shapes that follow from a call's parameters.

    Invalid parameters go through the same formulas, so that an invalid call can carry the shapes
    that an implementation which lacks the check would expect.
    """

    def __init__(
        self,
        shape: Sequence[int],
        kernel: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int],
        ceil_mode: bool,
    ) -> None:
        self.shape = tuple(shape)
        *_, self.height, self.width = (1, 1, *shape)
        self.kernel = kh, kw = pair(kernel, (1, 1))
        self.stride = sh, sw = pair(stride, self.kernel)
        self.padding = ph, pw = pair(padding, (0, 0))
        self.ceil_mode = ceil_mode
        formula_rows, self.rows = _windows_along(self.height, kh, sh, ph, ceil_mode)
        formula_columns, self.columns = _windows_along(self.width, kw, sw, pw, ceil_mode)
        leading = self.shape[:-2]
        self.planes = math.prod(leading)
        self.channels = leading[-1] if leading else 1
        self.window_size = abs(kh * kw)
        self.outputs = max(0, self.rows) * max(0, self.columns)
        self.row_bytes = mask_row_bytes(self.outputs)
        self.out_shape = (*leading, max(0, self.rows), max(0, self.columns))
        self.indices_shape = (*leading, self.window_size, self.row_bytes)
        self.formula_shape = (*leading, formula_rows, formula_columns)
        self.drops_window = (formula_rows, formula_columns) != (self.rows, self.columns)

    @property
    def holds_argmax32(self) -> bool:
        return 4 * self.outputs <= self.window_size * self.row_bytes

    @property
    def rounds_up(self) -> bool:
        """Whether ceilMode adds a window that hangs over the padded edge."""
        (kh, kw), (sh, sw), (ph, pw) = self.kernel, self.stride, self.padding
        return (self.rows - 1) * sh + kh > self.height + 2 * ph or (
            (self.columns - 1) * sw + kw > self.width + 2 * pw
        )

    def window_table(self) -> Array:
        """For each output and each place in its window: `row * width + column`, or -1 outside."""
        (kh, kw), (sh, sw), (ph, pw) = self.kernel, self.stride, self.padding
        is_short = max(self.rows * kh, self.columns * kw) <= _LONGEST_KEPT
        covered = _kept_covered if is_short else _covered
        rows = covered(self.rows, self.height, kh, sh, ph) * self.width
        columns = covered(self.columns, self.width, kw, sw, pw)
        table: Array = np.maximum(rows[:, None, :, None] + columns[:, None, :], -1)
        return table.reshape(self.outputs, self.window_size)


def _covered(count: int, size: int, kernel: int, stride: int, padding: int) -> Array:
    """For each window along one axis, and each place in it: the index, or _OUTSIDE."""
    starts = np.array(range(-padding, count * stride - padding, stride))
    covered: Array = starts[:, None] + np.arange(kernel)
    if padding or covered[-1, -1] >= size:
        covered[(covered < 0) | (covered >= size)] = _OUTSIDE
    return covered


_kept_covered = lru_cache(maxsize=1024)(_covered)


class Pooling:
    """The right answer for `values`. Members are shaped (planes, outputs) unless they say not."""

    def __init__(self, values: Array, geometry: PoolGeometry) -> None:
        self.table = geometry.window_table()
        # One more element after each plane is what the table's -1 finds: the padding.
        self.planes = np.empty((geometry.planes, geometry.height * geometry.width + 1), np.float32)
        self.planes[:, :-1] = values.reshape(geometry.planes, geometry.height * geometry.width)
        self.planes[:, -1] = -np.inf
        places = self.planes.take(self.table, 1).argmax(2)
        self.positions: Array = self.table[np.arange(geometry.outputs), places]
        self.maxima = self.values_at(self.positions)

    def values_at(self, positions: Array) -> Array:
        found: Array = self.planes[np.arange(len(self.planes))[:, None], positions]
        return found


def narrowed(values: Array) -> Array:
    """FLOAT as the training product sees it."""
    return values.astype(np.float16).astype(np.float32)
