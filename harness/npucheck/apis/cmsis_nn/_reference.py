"""The reference as a library. `npucheck.oracle.cmsis_nn` publishes it, and has its conventions."""

import math
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _arithmetic as fixed
from npucheck.apis.cmsis_nn._arithmetic import Quantization, Rounding, clamped, requantize
from npucheck.apis.cmsis_nn._windows import Pair, Window, gathered, inside, places
from npucheck.core._case import Array, PreconditionError

_PLAIN = Window()
_LARGEST_SOFTMAX_SUM = 2**28
_BYTES = np.arange(256).astype(np.int8)
_HALVES = np.stack([_BYTES << 4 >> 4, _BYTES >> 4], axis=1).view(np.int16).reshape(-1)


def unpack_s4(packed: Array, shape: tuple[int, ...]) -> Array:
    """Weights of four bits, two to a byte with the low half first, as int8 of `shape`."""
    halves: Array = _HALVES.take(np.asarray(packed).astype(np.uint8).reshape(-1)).view(np.int8)
    return halves[: math.prod(shape)].reshape(shape)


def convolve(
    x: Array, filters: Array, bias: Array | None, scaling: Quantization, window: Window = _PLAIN
) -> Array:
    """`filters` is (output channels, height, width, input channels of one group)."""
    rows, columns = (places(x.shape[1 + a], filters.shape[1 + a], window, a) for a in (0, 1))
    return _filtered(x, rows, columns, filters, bias, scaling)


def transpose_convolve(
    x: Array,
    filters: Array,
    bias: Array | None,
    scaling: Quantization,
    *,
    stride: Pair,
    padding: Pair,
    output_size: Pair,
) -> Array:
    """Input `i` and tap `k` add to output `i * stride - padding + k`."""
    n, ci, co = len(x), x.shape[3], len(filters)
    products = _offset(x, scaling).reshape(-1, ci) @ filters.reshape(-1, ci).T.astype(np.float64)
    # Products that fall outside the output go to a further row and column, which are dropped.
    rows, columns = (
        _spread(x.shape[1 + a], filters.shape[1 + a], stride[a], padding[a], output_size[a])
        for a in (0, 1)
    )
    shape = n, output_size[0] + 1, output_size[1] + 1, co
    pixels = (rows * shape[2])[:, None, None, :, None] + columns[:, None, None, :]
    starts = np.arange(n)[:, None] * math.prod(shape[1:]) + np.arange(co)
    targets = pixels * co + starts[:, None, None, :, None, None]
    sums = np.bincount(targets.reshape(-1), products.reshape(-1), math.prod(shape))
    return scaling.finish(_biased(sums.reshape(shape)[:, :-1, :-1].astype(np.int64), bias), x.dtype)


def depthwise_convolve(
    x: Array, filters: Array, bias: Array | None, scaling: Quantization, window: Window = _PLAIN
) -> Array:
    """`filters` is (height, width, output channels), a whole multiple of the input's."""
    rows, columns = (places(x.shape[1 + a], filters.shape[a], window, a) for a in (0, 1))
    taps = gathered(_offset(x, scaling), rows, columns)
    by_input = filters.astype(np.float64).reshape(-1, x.shape[3], filters.shape[2] // x.shape[3])
    sums = taps.reshape(-1, *by_input.shape[:2]).transpose(2, 0, 1) @ by_input.swapaxes(0, 1)
    by_pixel = sums.swapaxes(0, 1).astype(np.int64, order="C").reshape(*taps.shape[:3], -1)
    return scaling.finish(_biased(by_pixel, bias), x.dtype)


def fully_connected(x: Array, weights: Array, bias: Array | None, scaling: Quantization) -> Array:
    """`x` is (batches, depth), and `weights` (outputs, depth)."""
    sums = _product(_offset(x, scaling), weights)
    return scaling.finish(_biased(sums, bias), x.dtype)


def batch_matmul(lhs: Array, rhs: Array, scaling: Quantization, rhs_offset: int = 0) -> Array:
    """Rows of `lhs` times rows of `rhs`. The axes before the last two broadcast."""
    sums = _product(_offset(lhs, scaling), rhs.astype(np.float64) + rhs_offset)
    return scaling.finish(sums, lhs.dtype)


def vector_sum(
    weights: Array, bias: Array | None, input_offset: int, filter_offset: int = 0
) -> Array:
    """The kernel sums that a fully connected layer may be given beside its bias."""
    totals = (weights.astype(np.int64) + filter_offset).sum(axis=1)
    return _biased(input_offset * totals, bias).astype(np.int32)


def average_pool(
    x: Array, size: Pair, window: Window = _PLAIN, limits: Pair | None = None
) -> Array:
    """Over the cells inside the image. Halves go away from zero."""
    rows, columns = (places(x.shape[1 + axis], size[axis], window, axis) for axis in (0, 1))
    totals = _by_tap(x, rows, columns).sum(axis=(1, 2), dtype=np.int64)
    cells = np.outer((rows < x.shape[1]).sum(axis=1), (columns < x.shape[2]).sum(axis=1))[..., None]
    return clamped(np.sign(totals) * ((np.abs(totals) + cells // 2) // cells), limits, x.dtype)


def max_pool(x: Array, size: Pair, window: Window = _PLAIN, limits: Pair | None = None) -> Array:
    rows, columns = (places(x.shape[1 + axis], size[axis], window, axis) for axis in (0, 1))
    lowest = np.iinfo(x.dtype).min
    return clamped(_by_tap(x, rows, columns, lowest).max(axis=(1, 2)), limits, x.dtype)


def add(
    x1: Array,
    x2: Array,
    first: Quantization,
    second: Quantization,
    left_shift: int,
    total: Quantization,
) -> Array:
    """`first` and `second` give each side's offset and scale, and `total` those of the sum."""
    sides = [
        requantize(
            (x.astype(np.int64) + q.input_offset) << left_shift, q.multiplier, q.shift, q.rounding
        )
        for x, q in ((x1, first), (x2, second))
    ]
    return total.finish(sides[0] + sides[1], x1.dtype)


def multiply(x1: Array, x2: Array, scaling: Quantization, x2_offset: int = 0) -> Array:
    product = (x1.astype(np.int64) + scaling.input_offset) * (x2.astype(np.int64) + x2_offset)
    return scaling.finish(product, x1.dtype)


def softmax_s8(x: Array, multiplier: int, shift: int, dtype: Any = np.int8) -> Array:
    """Along the last axis, into int8 or int16. `diff_min` follows from `shift`."""
    powers, total = softmax_terms(x, multiplier, shift)
    if (total >= _LARGEST_SOFTMAX_SUM).any():
        raise PreconditionError("a row's exponentials add up to less than 512")
    zeros, bits = fixed.leading_zeros(total), 8 * np.dtype(dtype).itemsize
    shares = fixed.high_product(powers, fixed.reciprocal(total << zeros))
    return clamped(
        fixed.divided(shares, 43 - bits - zeros) - 2 ** (bits - 1), None, np.dtype(dtype)
    )


def softmax_s16(x: Array, multiplier: int, shift: int, rounding: Rounding = "double") -> Array:
    """Along the last axis, with TFLite Micro's two tables."""
    exponentials, reciprocals = fixed.softmax_tables()
    below = x.astype(np.int64) - x.max(axis=-1, keepdims=True)
    powers = fixed.looked_up(
        exponentials, requantize(below, multiplier, shift, rounding) + 2**15 - 1
    )
    total = powers.sum(axis=-1, keepdims=True)
    zeros = fixed.leading_zeros(total)
    scale = fixed.looked_up(reciprocals, (((total << (zeros - 1)) + 2**13) >> 14) - 3 * 2**15)
    shares = (powers * scale + (1 << (30 - zeros))) >> (31 - zeros)
    return clamped(shares, (0, 2**15 - 1), np.dtype(np.int16))


def least_difference(shift: int) -> int:
    """`diff_min`: a logit that is further below its row's maximum counts as nothing."""
    return -(31 * 2**26 >> shift)


def softmax_terms(x: Array, multiplier: int, shift: int) -> tuple[Array, Array]:
    """Each element's exponential, and each row's total with 12 bits fewer."""
    below = np.arange(0, max(-256, least_difference(shift) - 1), -1)
    table = np.zeros(256, np.int64)
    table[: len(below)] = fixed.exponential(fixed.high_product(below << shift, multiplier))
    powers = table[x.max(axis=-1, keepdims=True).astype(np.int64) - x]
    return powers, fixed.divided(powers, 12).sum(axis=-1, keepdims=True)


def _filtered(
    x: Array, rows: Array, columns: Array, filters: Array, bias: Array | None, scaling: Quantization
) -> Array:
    groups = x.shape[3] // filters.shape[3]
    if x.shape[3] % filters.shape[3] or len(filters) % groups:
        raise PreconditionError("the input and output channels split into equal groups")
    taps = gathered(_offset(x, scaling), rows, columns)
    pixels = taps.shape[:3]
    count = math.prod(pixels)
    by_group = taps.reshape(count, -1, groups, filters.shape[3]).transpose(2, 0, 1, 3)
    weights = filters.reshape(groups, len(filters) // groups, -1)
    sums = _product(by_group.reshape(groups, count, -1), weights)
    return scaling.finish(_biased(sums.swapaxes(0, 1).reshape(*pixels, -1), bias), x.dtype)


def _by_tap(x: Array, rows: Array, columns: Array, outside: int = 0) -> Array:
    """With the taps before the outputs, where numpy is far quicker to reduce them."""
    return gathered(x, rows.T, columns.T, outside)


def _offset(x: Array, scaling: Quantization) -> Array:
    return x.astype(np.float64) + float(scaling.input_offset)


def _spread(length: int, taps: int, stride: int, before: int, count: int) -> Array:
    """By input and tap, the place in the output, or `count` for one that is outside it."""
    found = np.arange(-before, length * stride - before, stride)[:, None] + np.arange(taps)
    return inside(found, count)


def _product(rows: Array, others: Array) -> Array:
    """In float64, which is far quicker, and exact for sums below 2^53."""
    product = np.asarray(rows, np.float64) @ np.asarray(others, np.float64).swapaxes(-1, -2)
    return product.astype(np.int64)


def _biased(sums: Array, bias: Array | None) -> Array:
    return sums if bias is None else sums + bias
