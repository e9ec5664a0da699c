"""The arithmetic that operators share, and the terms in which a reference answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from tflite import ActivationFunctionType as Activation

from npucheck.apis.cmsis_nn._arithmetic import clamped, requantize
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.core._case import Array

MOST_ELEMENTS = 1 << 22
# The relative error of one rounding to float32, and the most that flushing to zero can lose.
ROUNDOFF, TINY = 2.0**-24, 2.0**-126
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_OVERFLOW = "its sums overflow on this input, so no result is defined"
_REAL_LIMITS = {
    Activation.NONE: (-math.inf, math.inf),
    Activation.RELU: (0, math.inf),
    Activation.RELU_N1_TO_1: (-1, 1),
    Activation.RELU6: (0, 6),
}


class Allowed(NamedTuple):
    """Each element may be from `low` to `high`. For a bit-exact tensor the two are one array.

    An element that is not defined, such as the logarithm of -1, may be anything, even NaN.
    """

    low: Array
    high: Array

    @property
    def is_exact(self) -> bool:
        return self.low is self.high

    @property
    def value(self) -> Array:
        """One that is allowed, from the middle."""
        if self.is_exact:
            return self.low
        with np.errstate(invalid="ignore"):
            middle = np.nan_to_num((self.low.astype(np.float64) + self.high) / 2)
        return np.asarray(middle).astype(
            np.float32 if self.low.dtype.kind == "f" else self.low.dtype
        )

    @property
    def undefined(self) -> Array:
        """True for each element that may be anything, and so is not checked."""
        if self.low.dtype.kind == "f":
            return np.asarray(np.isnan(self.low) | ((self.low == -np.inf) & (self.high == np.inf)))
        least, most = (0, 1) if self.low.dtype.kind == "b" else limits_of(self.low.dtype.name)
        return np.asarray((self.low == least) & (self.high == most))

    def wrong(self, actual: Array) -> Array:
        """True for each element of `actual` that is not allowed."""
        if self.is_exact and actual.dtype.kind != "f":
            return np.asarray(actual != self.low)
        outside = ~((self.low <= actual) & (actual <= self.high))
        if actual.dtype.kind == "f" and outside.any():
            outside &= ~self.undefined
        return np.asarray(outside)


# What each variable tensor may hold, in its operator's own terms. One that is left out is fresh.
State: TypeAlias = Mapping[Tensor, Allowed]


@dataclass(frozen=True)
class Numerics:
    """How a runtime rescales its integers.

    `multiplier` is the precision in which it divides the scales. With "float product", only the
    product above the line is a float. `close` asks only for the real-valued result, within 1.
    """

    rounding: Literal["double", "single"] = "double"
    multiplier: Literal["double", "float product", "float"] = "double"
    close: bool = False

    def __str__(self) -> str:
        if self.close:
            return "within 1 of the real-valued result"
        precision = self.multiplier.replace("float product", "double from a float product")
        return f"{self.rounding} rounding, with multipliers in {precision}"

    def ratio(self, above: Sequence[Any], below: float) -> Any:
        """The product of `above`, over `below`. A factor may be an array of float64."""
        product = math.prod(above)
        if self.multiplier == "double":
            return product / below
        product = np.float32(product)
        if self.multiplier == "float":
            return (product / np.float32(below)).astype(np.float64)
        return product.astype(np.float64) / below

    def rescaled(self, sums: Array, ratio: Any, *, wide: bool = False) -> Array:
        """`sums * ratio` in fixed point, or with `close` in floats. `wide` sums have 64 bits."""
        if self.close:
            return np.asarray(sums * ratio)
        multiplier, shift = fixed_point(ratio)
        most = int(np.abs(sums).max())
        left = shift if isinstance(shift, int) else int(shift.max())
        if (
            most >= 2**47
            or left > (7 if wide else 30)
            or (most * 2.0 ** (left if wide else max(left, 0)) >= 2**31)
        ):
            raise UncheckableError(_OVERFLOW)
        return requantize(sums, multiplier, shift, "wide" if wide else self.rounding)


# The bit-exact variants that are in use, with the most common first.
VARIANTS = tuple(
    Numerics(rounding, multiplier)
    for rounding in ("double", "single")
    for multiplier in ("double", "float product", "float")
)
CLOSE = Numerics(close=True)


@dataclass(slots=True)
class Evaluation:
    """One layer at one invoke, as its operator's reference gets it. That may change `state`."""

    layer: Layer
    known: Mapping[Tensor, Array]
    numerics: Numerics
    state: dict[Tensor, Allowed]
    # No device is being judged, so a layer that feeds its output back may take its own.
    simulates: bool = False

    def array(self, place: int) -> Array:
        tensor = self.layer.input(place)
        array = self.known.get(tensor)
        return tensor.array if array is None else array

    def optional(self, place: int) -> Array | None:
        return self.array(place) if self.layer.optional(place) else None

    def integers(self, place: int) -> list[int]:
        listed: list[int] = self.array(place).reshape(-1).tolist()
        return listed

    def centered(self, place: int) -> Array:
        """Less its zero point, in 64 bits."""
        return np.asarray(self.array(place).astype(np.int64) - self.layer.input(place).zero_point)

    def real(self, place: int) -> Array:
        """The numbers that it stands for, as float64."""
        tensor = self.layer.input(place)
        if tensor.dtype == "float32":
            return self.array(place).astype(np.float64)
        if tensor.scales.size < 2:
            return np.asarray(self.centered(place) * tensor.scale)
        along = (-1, *[1] * (len(tensor.shape) - 1 - tensor.axis))
        zeros, scales = tensor.zero_points.reshape(along), tensor.scales.reshape(along)
        return np.asarray((self.array(place).astype(np.float64) - zeros) * scales)

    def dtype(self, *places: int, among: str = "int8 int16 float32") -> str:
        """The one type of those inputs and the output."""
        tensors = [*map(self.layer.input, places), self.layer.output]
        dtype = tensors[0].dtype
        if dtype not in among.split() or any(each.dtype != dtype for each in tensors):
            raise no_reference_for(*tensors)
        return dtype

    def finished(self, scaled: Array, activation: int | None = None) -> Allowed:
        """From multiples of the output's scale, through its zero point and fused activation."""
        out = self.layer.output
        scaled = np.rint(scaled) if scaled.dtype.kind == "f" else scaled
        return exactly(
            clamped(scaled + out.zero_point, self.limits(activation), np.dtype(out.dtype))
        )

    def requantized(self, sums: Array, ratio: Any) -> Allowed:
        """From sums of 32 bits. One that overflows may give anything, and the others are judged."""
        with suppress(UncheckableError):
            return self.finished(self.numerics.rescaled(sums, ratio))
        overflows = np.abs(sums) * 2.0 ** max(0, np.max(fixed_point(ratio)[1])) >= 2**31
        if overflows.all():
            raise UncheckableError(_OVERFLOW)
        found = self.finished(self.numerics.rescaled(np.where(overflows, 0, sums), ratio)).low
        ends = np.array(limits_of(self.layer.output.dtype), found.dtype)
        return Allowed(*(np.where(overflows, end, found) for end in ends))

    def near(self, real: Array, error: Any, steps: float = 0) -> Allowed:
        """Within `error` of `real`, and if the output is quantized, within `steps` more."""
        return self.between(real - error, real + error, steps)

    def between(
        self, low: Array, high: Array, steps: float = 0, activation: int | None = None
    ) -> Allowed:
        """The same from two real bounds. Both go through the fused activation."""
        out, (least, most) = self.layer.output, self.limits(activation)
        if out.dtype == "float32":
            is_defined = (low > -_LARGEST_FLOAT) & (high < _LARGEST_FLOAT)
            if least > -math.inf:
                low, high = (np.minimum(np.maximum(x, least), most) for x in (low, high))
            return Allowed(
                np.where(is_defined, low - TINY, -np.inf), np.where(is_defined, high + TINY, np.inf)
            )
        dtype, steps = np.dtype(out.dtype), max(steps, 1.5) if self.numerics.close else steps
        low = np.fmax(np.ceil(low / out.scale + (out.zero_point - steps)), least)
        high = np.fmin(np.floor(high / out.scale + (out.zero_point + steps)), most)
        return Allowed(np.minimum(low, most).astype(dtype), np.maximum(high, least).astype(dtype))

    def limits(self, activation: int | None = None) -> tuple[Any, Any]:
        """What an activation, or else the fused one, leaves of the output's type."""
        out = self.layer.output
        if activation is None:
            activation = self.layer.option("FusedActivationFunction")
        if activation not in _REAL_LIMITS:
            raise UncheckableError("its fused activation is not a clamp")
        if out.dtype == "float32":
            return _REAL_LIMITS[activation]
        least, most = limits_of(out.dtype)
        if not activation:
            return least, most
        low, high = _REAL_LIMITS[activation]
        if out.is_quantized:
            low, high = (out.zero_point + _steps(each, out.scale) for each in (low, high))
        return max(low, least), min(high, most)


def exactly(array: Array) -> Allowed:
    array = np.asarray(array)
    return Allowed(array, array)


def either(one: Allowed, other: Allowed) -> Allowed:
    return Allowed(np.minimum(one.low, other.low), np.maximum(one.high, other.high))


def sum_error(terms: int, magnitude: Array) -> Array:
    """For that many float32 products, added in any order. `magnitude` adds their sizes."""
    error = magnitude * math.expm1((terms + 1) * ROUNDOFF) + terms * TINY
    return np.where(magnitude + error < _LARGEST_FLOAT, error, np.inf)


def fixed_point(ratio: Any) -> tuple[Any, Any]:
    """A multiplier of 31 bits, and its shift. A ratio too small for any shift becomes 0."""
    if isinstance(ratio, float):
        fraction, exponent = math.frexp(ratio)
        whole = int(math.copysign(math.floor(abs(fraction) * 2**31 + 0.5), fraction))
        if whole == 2**31:
            whole, exponent = 2**30, exponent + 1
        return (0, 0) if exponent < -31 else (whole, exponent)
    fractions, shift = np.frexp(ratio)
    multiplier = (fractions * 2**31 + 0.5).astype(np.int64)
    carry = multiplier >> 31
    shift = shift + carry
    is_kept = shift >= -31
    return (multiplier >> carry) * is_kept, shift * is_kept


@cache
def limits_of(dtype: str) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def no_reference_for(*tensors: Tensor | None) -> UncheckableError:
    types = " with ".join(dict.fromkeys(each.dtype for each in tensors if each))
    return UncheckableError(f"npucheck has no reference for it in {types}")


def require_small(shape: Iterable[int], most: int = MOST_ELEMENTS) -> None:
    """Before an array is made, since a small file can ask for one of any size."""
    if math.prod(map(int, shape)) > most:
        raise UncheckableError(f"too large: it needs an array of over {most:,} elements")


def require_same_scales(*tensors: Tensor) -> None:
    """For an operator that passes integers on as they are."""
    quantized = [each for each in tensors if each.is_quantized]
    for each in quantized[1:]:
        is_near = math.isclose(each.scale, quantized[0].scale, rel_tol=1e-5)
        if not is_near or each.zero_point != quantized[0].zero_point:
            raise UncheckableError("its tensors must have one scale and zero point, and do not")


def _steps(real: float, scale: float) -> float:
    """The division is in float32, and halves go away from zero."""
    if math.isinf(real):
        return real
    return math.copysign(math.floor(min(float(np.float32(abs(real) / scale)), 2**32) + 0.5), real)
