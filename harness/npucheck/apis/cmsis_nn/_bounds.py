"""What a float kernel may answer: the real result, and as far from it as rounding can lead.

*Bounds* are an array whose first axis has the least and the greatest value. NaN marks a result that
may overflow on the way. They hold for any order of adding, with or without fused multiplication,
wider sums or flushing to zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from npucheck.core._case import Array


def around(value: Any, error: Any) -> Array:
    return np.array([value - error, value + error])


def widened(bounds: Array, error: Any) -> Array:
    return np.array([bounds[0] - error, bounds[1] + error])


def product_of(one: Array, other: Array) -> Array:
    """The bounds of a product."""
    products = (one[:, None] * other).reshape(4, *one.shape[1:])
    return np.array([products.min(axis=0), products.max(axis=0)])


def next_cell(gates: Any, cell: Array, limits: Any, roundoff: float, lost: float) -> Array:
    """An LSTM's, from the bounds of its input, forget and cell gates. `lost` is a further error."""
    terms = product_of(gates[1], cell), product_of(gates[0], gates[2])
    error = lost + 2 * roundoff * (np.abs(terms[0]) + np.abs(terms[1]))
    total = np.clip(terms[0] + terms[1], *limits)
    return np.array([total[0] - error[0], total[1] + error[1]])


def _logistic(x: Array) -> Array:
    return np.asarray((1 + np.tanh(x / 2)) / 2)


@dataclass(frozen=True)
class Format:
    """`curve_error` is how far the logistic function may be off, and an exponential in proportion.

    Arm states no accuracy, and interpolates in tables. This and `tanh_error` are the powers of two
    next above what Arm's own tests and tables need.
    """

    dtype: type[np.floating[Any]]
    curve_error: float
    tanh_error: float

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def suffix(self) -> str:
        return f"f{8 * self.size}"

    @property
    def largest(self) -> float:
        return float(np.finfo(self.dtype).max)

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    @property
    def tiny(self) -> float:
        """The most that flushing to zero loses."""
        return float(np.finfo(self.dtype).smallest_normal)

    def error(self, magnitude: Array, terms: Any) -> Array:
        """Of a sum of that many products, whose sizes add up to `magnitude`."""
        error = magnitude * np.expm1((terms + 1) * self.roundoff) + 2 * terms * self.tiny
        return np.where(magnitude + error < self.largest, error, np.nan)

    def linear(
        self, total: Callable[[Array, Array], Array], x: Array, weights: Array, bias: Any = None
    ) -> Array:
        """`total` adds up products. Those that are 0 cost no rounding, and are not counted."""
        x, weights = x.astype(np.float64), weights.astype(np.float64)
        bias = np.float64(0 if bias is None else bias)
        terms = total(1.0 * (x != 0), 1.0 * (weights != 0)) + (bias != 0)
        magnitude = total(np.abs(x), np.abs(weights)) + np.abs(bias)
        return around(total(x, weights) + bias, self.error(magnitude, terms))

    def loose_linear(
        self, total: Callable[[Array, Array], Array], x: Array, weights: Array, bias: Any = None
    ) -> Array:
        """The same where `x` is itself known only by its bounds."""
        middle, radius = (x[0] + x[1]) / 2, (x[1] - x[0]) / 2
        loudest = self.linear(total, np.abs(middle) + radius, weights, bias)
        weights, bias = weights.astype(np.float64), np.float64(0 if bias is None else bias)
        error = (loudest[1] - loudest[0]) / 2 + total(radius, np.abs(weights))
        return around(total(middle, weights) + bias, error)

    def logistic(self, bounds: Array) -> Array:
        return widened(_logistic(bounds), self.curve_error)

    def tanh(self, bounds: Array) -> Array:
        return widened(np.tanh(bounds), self.tanh_error)

    def softmax(self, x: Array) -> Array:
        below = x.astype(np.float64) - x.max(axis=-1, keepdims=True)
        share = self.curve_error - 2 * self.roundoff * below
        # Beside the row's greatest, which is 1, a table may end where nothing counts any more.
        negligible = max(self.tiny, self.roundoff**2)
        powers = widened(np.exp(around(below, share)), negligible).clip(0)
        totals = powers.sum(axis=-1, keepdims=True)
        shares = powers / totals[::-1]
        return widened(shares, shares[1] * np.expm1((x.shape[-1] + 2) * self.roundoff) + self.tiny)

    def lstm(self, x: Array, weights: Array, bias: Array | None, clip: float) -> Array:
        """`x` is by step, batch and feature. A row of `weights` is for x, then the state."""
        hidden = cell = np.zeros((2, x.shape[1], weights.shape[1]))
        limits, found = (-clip, clip) if clip else (-np.inf, np.inf), []
        for features in x:
            both = np.concatenate([around(features.astype(np.float64), 0), hidden], axis=2)
            sums = self.loose_linear(
                lambda rows, each: np.tensordot(rows, each, (1, 2)), both, weights, bias
            )
            gates = list(np.moveaxis(self.logistic(sums), 2, 0))
            gates[2] = self.tanh(sums[:, :, 2])
            cell = next_cell(gates, cell, limits, self.roundoff, 3 * self.tiny)
            hidden = widened(product_of(gates[3], self.tanh(cell)), 2 * self.roundoff)
            found.append(hidden)
        return np.stack(found, axis=1)


FLOAT32 = Format(np.float32, 2.0**-12, 2.0**-10)
FLOAT16 = Format(np.float16, 2.0**-7, 2.0**-5)
