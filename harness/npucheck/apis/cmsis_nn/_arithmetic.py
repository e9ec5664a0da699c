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
_HALF, _FRACTION_BITS, _SIGN_BIT = (np.array(each, np.int64) for each in (2**30, 31, 63))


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

    def rescaler(self) -> "Rescaler":
        return Rescaler(self.multiplier, self.shift, self.rounding)

    def finish(self, sums: Array, dtype: np.dtype[Any]) -> Array:
        scaled = requantize(sums, self.multiplier, self.shift, self.rounding)
        if self.output_offset:
            scaled += self.output_offset
        return clamped(scaled, self.limits, dtype)


def clamped(values: Array, limits: tuple[int, int] | None, dtype: np.dtype[Any]) -> Array:
    low, high = map(np.array, limits) if limits else _limits(dtype)
    return np.asarray(values).clip(low, high).astype(dtype)


@cache
def _limits(dtype: np.dtype[Any]) -> tuple[Array, Array]:
    return np.array(np.iinfo(dtype).min), np.array(np.iinfo(dtype).max)


def requantize(sums: Any, multiplier: Any, shift: Any, rounding: Rounding = "double") -> Array:
    """`sums * multiplier * 2**(shift - 31)`, rounded as the library is built to."""
    return np.asarray(Rescaler(multiplier, shift, rounding)(np.asarray(sums, np.int64)))


class Rescaler:
    """`requantize` for int64 sums, with all worked out that does not depend on them."""

    __slots__ = ("_bits", "_factor", "_half", "_if_negative")

    def __init__(self, multiplier: Any, shift: Any, rounding: Rounding) -> None:
        multiplier = multiplier if type(multiplier) is int else np.asarray(multiplier, np.int64)
        if rounding == "wide":
            least = min if type(multiplier) is int else np.minimum
            multiplier = least((multiplier + 2**15) >> 16, 2**15 - 1)
        if type(multiplier) is type(shift) is int:
            left, self._half, self._bits, if_negative = _single_terms(shift, rounding)
        else:
            terms = _terms(rounding).take(shift, axis=1)
            left, self._half, self._bits, if_negative = terms[0], terms[1], terms[2], terms[3]
        self._factor = np.asarray(multiplier << left)
        self._if_negative = if_negative if rounding == "double" else None

    def __call__(self, sums: Array) -> Array:
        product: Array = sums * self._factor
        if self._if_negative is not None:
            less = product >> _SIGN_BIT
            less &= self._if_negative
            product += less
        product += self._half
        product >>= self._bits
        return product


@cache
def _terms(rounding: Rounding) -> Array:
    """With a shift as its index: a left shift, a half, a right shift, and what a negative gets."""

    def terms(shift: int) -> tuple[int, int, int, int]:
        if rounding != "double":
            bits = min(63, max(1, (15 if rounding == "wide" else 31) - shift))
            return 0, 1 << bits - 1, bits, 0
        # Both roundings in one step: halves go up at bit 31, and then away from zero.
        right = min(32, max(0, -shift))
        return max(0, shift), 2**30 | 1 << 30 + right, 31 + right, -(2**31) * (right > 0)

    return np.array([terms(shift) for shift in (*range(64), *range(-64, 0))], np.int64).T.copy()


@cache
def _single_terms(shift: int, rounding: Rounding) -> tuple[Any, ...]:
    left, *others = _terms(rounding)[:, shift].tolist()
    return left, *map(np.array, others)


def high_product(one: Any, other: Any) -> Array:
    """The product over 2^31. Halves go up."""
    product: Array = np.multiply(one, other)
    product += _HALF
    product >>= _FRACTION_BITS
    return product


def divided(value: Any, bits: Any) -> Array:
    """Over 2^bits. Halves go away from zero."""
    # A negative value gets a little less. The further bit keeps one as it is if `bits` is 0.
    rounded: Array = value >> _SIGN_BIT
    rounded += value
    rounded += value
    rounded += 1 << bits
    rounded >>= bits + 1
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
