"""Normalize, quantize and dequantize, whose released arithmetic is known bit for bit."""

import math
from collections.abc import Sequence

import numpy as np

from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import (
    DEQUANTIZE,
    NORMALIZE,
    QUANTIZE,
    DequantizingScope,
)
from npucheck.apis.process._stage import (
    FLOAT32,
    FLOAT_MAX,
    FLOAT_MIN,
    INT8,
    UINT8,
    ArrayStage,
    Config,
    DType,
    held_to,
    single,
)
from npucheck.core._case import Array, PreconditionError
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement

MAX_CHANNELS = 4
MAX_ZERO_POINT = 2**23

_CLOSE = 2.0**-22
# Adding a full half would carry the float just below 0.5 up to 1.
_NEARLY_HALF = np.nextafter(np.float32(0.5), np.float32(0))


def normalize(image: Array, *, mean: Sequence[float], std: Sequence[float]) -> Array:
    """`(x - mean) / std` in float32, with a `mean` and `std` for each of the last axis."""
    if len(mean) != len(std):
        raise PreconditionError("mean and std must have the same length")
    return Normalize.checked(image, {"mean": mean, "std": std, "channels": len(mean)}).exact()


def quantize(values: Array, *, scale: float, zero_point: int = 0) -> Array:
    """float32 to int8: `round(x / scale) + zero_point` with halves away from zero, saturated."""
    return Quantize.checked(values, {"scale": scale, "zero_point": zero_point}).exact()


def dequantize(values: Array, *, scale: float, zero_point: int = 0) -> Array:
    """int8 to float32: `(q - zero_point) * scale`."""
    return Dequantize.checked(values, {"scale": scale, "zero_point": zero_point}).exact()


def _saturate(values: Array) -> Array:
    saturated: Array = np.minimum(np.maximum(values, -128.0), 127.0)
    return saturated


class Normalize(ArrayStage):
    scope = NORMALIZE
    takes = (UINT8, INT8)

    def flaw(self) -> Requirement | None:
        channels = self.config["channels"]
        if channels != self.data.shape[-1]:
            return NORMALIZE.channels_match
        if channels > MAX_CHANNELS:
            return NORMALIZE.channel_limit
        return NORMALIZE.zero_std if 0 in self._in_use("std") else None

    def open_point(self) -> Requirement | None:
        if not self.data.size:
            return NORMALIZE.empty
        if self.data.ndim != 4 or self.data.shape[0] != 1:
            return NORMALIZE.layout
        for mean, std in zip(self._in_use("mean"), self._in_use("std"), strict=True):
            # The sizes of what may be divided by `std`, on its own or as `x - mean`.
            least, most = min(abs(mean) or 1.0, 2.0**-24), 255 + abs(mean)
            if std and not (FLOAT_MIN * abs(std) <= least and most <= FLOAT_MAX * abs(std)):
                return NORMALIZE.not_finite
        return None

    def limits(self, profile: Profile) -> list[Requirement]:
        return [NORMALIZE.channel_limit] if self.config["channels"] == MAX_CHANNELS else []

    def may_give_any_error(self, profile: Profile) -> bool:
        return bool(max(self.config["channels"], self.data.shape[-1]) > MAX_CHANNELS)

    def _in_use(self, name: str) -> list[float]:
        return [single(value) for value in self.config[name][: self.config["channels"]]]

    def exact(self) -> Array:
        mean, std = np.array([self._in_use("mean"), self._in_use("std")], FLOAT32)
        values: Array = (self.data - mean) / std
        return values

    def judge_values(self, out: Array, profile: Profile, judgement: Judgement) -> None:
        exact = self.exact()
        agrees = out.tobytes() == exact.tobytes()
        judgement.checked.add(NORMALIZE.close)
        if not agrees:
            x = self.data.astype(np.float64)
            mean, std = np.array([self._in_use("mean"), self._in_use("std")])
            bound = _CLOSE * (np.abs(x) + np.abs(mean)) / np.abs(std)
            if not judgement.within(NORMALIZE.close, "out", out, (x - mean) / std, bound):
                return
        if held_to(NORMALIZE.exact, agrees, profile, judgement):
            judgement.equal(NORMALIZE.exact, "out", out, exact)


class Quantize(ArrayStage):
    scope = QUANTIZE
    takes = (FLOAT32,)

    def flaw(self) -> Requirement | None:
        return None if single(self.config["scale"]) else QUANTIZE.zero_scale

    def open_point(self) -> Requirement | None:
        scale = single(self.config["scale"])
        if not self.data.size:
            return QUANTIZE.empty
        if not math.isfinite(scale) or b"\0" in np.isfinite(self.data).tobytes():
            return QUANTIZE.not_finite
        return QUANTIZE.negative_scale if scale < 0 else None

    @property
    def dtype(self) -> DType:
        return INT8

    def exact(self) -> Array:
        with np.errstate(over="ignore"):
            return _saturate(self.unsaturated()).astype(INT8)

    def unsaturated(self) -> Array:
        quotients = self.data / single(self.config["scale"])
        quotients += np.copysign(_NEARLY_HALF, quotients)
        # float64 holds the sum with any int32 exactly, wherever it is near int8's range.
        sums: Array = np.trunc(quotients).astype(np.float64) + float(self.config["zero_point"])
        return sums

    def judge_values(self, out: Array, profile: Profile, judgement: Judgement) -> None:
        unsaturated = self.unsaturated()
        saturated = _saturate(unsaturated)
        exact = saturated.astype(INT8)
        judgement.checked.add(QUANTIZE.close)
        if saturated.tobytes() != unsaturated.tobytes():
            judgement.checked.add(QUANTIZE.saturates)
        if out.tobytes() == exact.tobytes():
            held_to(QUANTIZE.exact, True, profile, judgement)
            return

        quotients = self.data.astype(np.float64) / single(self.config["scale"])
        leeway = 0.5 + _CLOSE * np.abs(quotients)
        low = _saturate(np.ceil(quotients - leeway) + self.config["zero_point"])
        high = _saturate(np.floor(quotients + leeway) + self.config["zero_point"])
        differs = out != exact
        far = differs & ((out < low) | (out > high))
        # A quotient past int32 is a matter of saturation even if the zero point brings it back.
        past_int32 = np.abs(quotients) >= 2**31 - 64
        beyond = (saturated != unsaturated) | past_int32
        bound = (high - low) / 2
        expected = low + bound if bound.any() else exact
        for requirement, wrong in (
            (QUANTIZE.saturates, far & beyond),
            (QUANTIZE.close, far & ~beyond),
        ):
            if wrong.any():
                judgement.differ(requirement, Difference("out", expected, out, wrong, bound))
        if (far & ~beyond).any():
            return
        near = differs & ~far
        if held_to(QUANTIZE.exact, not near.any(), profile, judgement) and near.any():
            blamed = QUANTIZE.saturates if past_int32[near].all() else QUANTIZE.exact
            judgement.differ(blamed, Difference("out", exact, out, near))


def dequantizing_open_point(scope: DequantizingScope, config: Config) -> Requirement | None:
    scale, reach = single(config["scale"]), abs(config["zero_point"])
    if scale <= 0:
        return scope.odd_scale
    if reach > MAX_ZERO_POINT:
        return scope.far_zero_point
    return None if FLOAT_MIN <= scale <= FLOAT_MAX / (128 + reach) else scope.not_finite


class Dequantize(ArrayStage):
    scope = DEQUANTIZE
    takes = (INT8,)

    def open_point(self) -> Requirement | None:
        if not self.data.size:
            return DEQUANTIZE.empty
        return dequantizing_open_point(DEQUANTIZE, self.config)

    def _steps(self) -> Array:
        steps: Array = self.data.astype(np.float64) - self.config["zero_point"]
        return steps

    def exact(self) -> Array:
        values: Array = self._steps().astype(FLOAT32) * single(self.config["scale"])
        return values

    def judge_values(self, out: Array, profile: Profile, judgement: Judgement) -> None:
        exact = self.exact()
        agrees = out.tobytes() == exact.tobytes()
        judgement.checked.add(DEQUANTIZE.close)
        if not agrees:
            scale, zero_point = single(self.config["scale"]), self.config["zero_point"]
            bound = _CLOSE * (np.abs(self.data.astype(np.float64)) + abs(zero_point)) * scale
            if not judgement.within(DEQUANTIZE.close, "out", out, self._steps() * scale, bound):
                return
        if held_to(DEQUANTIZE.exact, agrees, profile, judgement):
            judgement.equal(DEQUANTIZE.exact, "out", out, exact)
