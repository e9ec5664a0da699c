"""Softmax over all elements, with a bound that follows float32's rounding through it."""

import numpy as np

from npucheck.apis.process._elementwise import dequantizing_open_point
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import SOFTMAX
from npucheck.apis.process._stage import (
    FLOAT32,
    FLOAT_MAX,
    FLOAT_MIN,
    INT8,
    UINT8,
    ArrayStage,
    held_to,
    single,
)
from npucheck.core._case import Array, PreconditionError
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement


def softmax(logits: Array, *, scale: float | None = None, zero_point: int = 0) -> Array:
    """Softmax over all elements, in float64. With a `scale`, int8 logits are dequantized first."""
    if scale is not None and logits.dtype != INT8:
        raise PreconditionError("only int8 logits take a scale")
    config = None if scale is None else {"scale": scale, "zero_point": zero_point}
    values = Softmax.checked(logits, config).logits()
    return _probabilities(values.max() - values)


def _probabilities(gaps: Array) -> Array:
    weights = np.exp(-gaps)
    probabilities: Array = weights / weights.sum()
    return probabilities


class Softmax(ArrayStage):
    scope = SOFTMAX
    takes = (FLOAT32, INT8, UINT8)

    def open_point(self) -> Requirement | None:
        data = self.data
        if not data.size:
            return SOFTMAX.empty
        if data.dtype == UINT8:
            return SOFTMAX.uint8
        if data.dtype == FLOAT32:
            if self.config:
                return SOFTMAX.float_config
        elif not self.config:
            return None
        elif point := dequantizing_open_point(SOFTMAX, self.config):
            return point
        spread = (float(data.max()) - float(data.min())) * self.config.get("scale", 1.0)
        return None if spread <= FLOAT_MAX else SOFTMAX.not_finite

    def logits(self) -> Array:
        values = self.data.astype(np.float64)
        if self.config:
            values = (values - self.config["zero_point"]) * single(self.config["scale"])
        return values

    def judge_values(self, out: Array, profile: Profile, judgement: Judgement) -> None:
        logits = self.logits()
        top = logits.max()
        gaps = top - logits
        expected = _probabilities(gaps)
        roundings = gaps + (logits.size + 8)
        if self.config:
            roundings += np.abs(logits) + abs(top)
        tight = expected * roundings * 2.0**-23 + FLOAT_MIN
        if not judgement.within(SOFTMAX.close, "out", out, expected, tight + 2.0**-10):
            return
        SOFTMAX.distribution.judge(out, expected, judgement)
        if held_to(
            SOFTMAX.exact, bool((np.abs(out - expected) <= tight).all()), profile, judgement
        ):
            judgement.within(SOFTMAX.exact, "out", out, expected, tight)
