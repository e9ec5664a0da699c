"""TFLite Micro's fixed-point arithmetic, on int64 arrays."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from npucheck.core._case import Array

# "wide" is for 64-bit sums, which keep only 16 bits of the multiplier.
Rounding: TypeAlias = Literal["double", "single", "wide"]

_TABLE_STEPS = 512
# With a plain number, numpy takes twice as long over a short array.
_ZERO, _HALF, _FRACTION_BITS, _SIGN_BIT = (np.array(each, np.int64) for each in (0, 2**30, 31, 63))


@dataclass(frozen=True, slots=True)
class Quantization:
    """How sums become outputs. `multiplier` and `shift` are numbers, or arrays by channel.

    `input_offset` is the input's zero point negated, and `output_offset` the output's zero point.
    Without `limits` the output is clamped to the input's dtype.
    """

    multiplier: Any
    shift: Any
    input_offset: int = 0
    output_offset: int = 0
    limits: tuple[int, int] | None = None
    rounding: Rounding = "double"

    def finish(self, sums: Array, dtype: np.dtype[Any]) -> Array:
        scaled = requantize(sums, self.multiplier, self.shift, self.rounding)
        scaled += self.output_offset
        return clamped(scaled, self.limits, dtype)


def clamped(values: Array, limits: tuple[int, int] | None, dtype: np.dtype[Any]) -> Array:
    low, high = limits or _limits(dtype)
    return np.minimum(np.maximum(values, low), high).astype(dtype)


@cache
def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def requantize(sums: Any, multiplier: Any, shift: Any, rounding: Rounding = "double") -> Array:
    """`sums * multiplier * 2**(shift - 31)`, rounded as the library is built to."""
    sums = np.asarray(sums, np.int64)
    if not type(multiplier) is type(shift) is int:
        multiplier, shift = np.asarray(multiplier, np.int64), np.asarray(shift, np.int64)
    if rounding == "double":
        left = max(shift, 0) if type(shift) is int else np.maximum(shift, _ZERO)
        return np.asarray(divided(high_product(sums, multiplier << left), left - shift))
    if rounding == "wide":
        multiplier, shift = np.minimum((multiplier + 2**15) >> 16, 2**15 - 1), shift + 16
    return np.asarray((sums * multiplier + (1 << (30 - shift))) >> (31 - shift))


def high_product(one: Any, other: Any) -> Array:
    """The product over 2^31. Halves go up."""
    product: Array = np.multiply(one, other)
    product += _HALF
    product >>= _FRACTION_BITS
    return product


def divided(value: Any, bits: Any) -> Array:
    """Over 2^bits. Halves go away from zero."""
    half = (1 << bits) >> 1
    # A negative value gets one less, unless nothing is shifted out.
    rounded: Array = np.maximum((value >> _SIGN_BIT) + half, _ZERO)
    rounded += value
    rounded >>= bits
    return rounded


def exponential(value: Array) -> Array:
    """Of values up to 0 with 26 fractional bits, with 31."""
    remainder = value % 2**24 - 2**24
    t = 32 * remainder + 2**28
    square = high_product(t, t)
    higher = divided(high_product(square, square), 2) + high_product(square, t)
    series = t + divided(high_product(higher, _fixed(1 / 3)) + square, 1)
    result = _fixed(math.exp(-1 / 8)) + high_product(_fixed(math.exp(-1 / 8)), series)
    quarters = (remainder - value) >> 24
    for bit in range(int(quarters.max(initial=0)).bit_length()):
        scaled = high_product(result, _fixed(math.exp(-(2.0 ** (bit - 2)))))
        result = np.where(quarters & 1 << bit, scaled, result)
    return np.where(value == 0, 2**31 - 1, result)


def reciprocal(value: Array) -> Array:
    """Of values from 1 to 2 with 31 fractional bits, by three of Newton's steps."""
    half = value >> 1
    estimate = _fixed(48 / 17, 29) + high_product(half, _fixed(-32 / 17, 29))
    for _ in range(3):
        estimate = estimate + 4 * high_product(estimate, 2**29 - high_product(half, estimate))
    return np.asarray(np.minimum(2 * estimate, 2**31 - 1))


def leading_zeros(value: Array) -> Array:
    """In 32 bits."""
    return 32 - np.frexp(value)[1].astype(np.int64)


@cache
def softmax_tables() -> tuple[Array, Array]:
    """What TFLite Micro gives the 16-bit softmax: exp on [-10, 0], and 1 / (1 + x) on [0, 1]."""
    return _table(np.exp, -10, 0), _table(lambda x: 1 / (1 + x), 0, 1)


def looked_up(table: Array, value: Array) -> Array:
    """Nine bits of the saturated value choose two entries, and seven go between them."""
    value = value.clip(-(2**15), 2**15 - 1)
    index = (value >> 7) + _TABLE_STEPS // 2
    return np.asarray(
        table[index] + (((table[index + 1] - table[index]) * (value & 127) + 64) >> 7)
    )


def _table(function: Any, low: float, high: float) -> Array:
    """Each entry is moved by half of the error that interpolation makes after it."""
    one = np.float32(1)
    step = (high - low) * one / _TABLE_STEPS
    starts = low + np.arange(_TABLE_STEPS + 1, dtype=np.float32) * step
    scale = 65536 * one / (2 * one / 65535 * 32767 + 2 * one / 65535 * 32768)
    exact, halfway = function(starts) * scale, function(starts[:-1] + step / 2) * scale
    entries = _nearest(exact)
    entries[:-1] -= _nearest((_nearest((exact[1:] + entries[:-1]) / 2) - _nearest(halfway)) / 2)
    return entries.clip(-(2**15), 2**15 - 1).astype(np.int64)


def _nearest(value: Array) -> Array:
    return np.asarray(np.sign(value) * np.floor(np.abs(value).astype(np.float64) + 0.5), np.float32)


def _fixed(value: float, bits: int = 31) -> int:
    return round(math.ldexp(value, bits))
