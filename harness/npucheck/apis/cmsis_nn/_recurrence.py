"""The references of the integer layers that carry a state, and of their two curves."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from npucheck.apis.cmsis_nn._arithmetic import Quantization, Rescaler
from npucheck.core._case import Array

# An LSTM's gates, in the order in which its weights are stacked.
GATES = ("input", "forget", "cell", "output")
# A gate's sum has this many bits of fraction.
GATE_BITS = 12

# TFLite Micro's table has these entries one higher than rounding would make them.
_RAISED = (
    *(4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40),
    *(41, 43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255),
)


def _limits(low: int, high: int) -> tuple[Array, Array]:
    """With plain numbers, `clip` takes several times as long over a short array."""
    return np.array(low), np.array(high)


_WORD = _limits(-(2**15), 2**15 - 1)


@cache
def _logistic_table() -> Array:
    """From 0 in steps of 1/24, with 16 bits of fraction."""
    table: Array = np.rint(2**16 / (1 + np.exp(-np.arange(256) / 24))).astype(np.int64)
    table[list(_RAISED)] += 1
    return table


def curve(x: Array, left_shift: int, *, is_tanh: bool) -> Array:
    """Tanh or the logistic function of `x * 2**(left_shift - 12)`, with 15 bits of fraction."""
    thrice, table, bits = 3 * x.astype(np.int64), _logistic_table(), 8 if is_tanh else 9
    scaled = ((thrice << max(left_shift, 0) + 1 >> max(-left_shift, 0)) + 1) >> 1
    index, rest = np.abs(scaled) >> bits, np.abs(scaled) % 2**bits
    inside = np.minimum(index, 254)
    between = (table[inside] << bits) + rest * (table[inside + 1] - table[inside])
    # tanh(x) is twice the logistic function of 2x, less 1.
    if is_tanh:
        size = (np.where(index < 255, between, 0xFFFF << 8) - 2**23 + 128) >> 8
        return np.asarray(np.where(scaled < 0, -size, size))
    upper = (np.where(index < 255, between, 0x7FFF << 10) + 512) >> 10
    return np.asarray(np.where(scaled < 0, 2**15 - upper, upper))


@cache
def _curve_table(left_shift: int, *, is_tanh: bool) -> Array:
    """For every 16-bit number as an index, negative ones too."""
    return curve(np.arange(2**16).astype(np.int16), left_shift, is_tanh=is_tanh).astype(np.int16)


def aged(memory: Array, newest: Array) -> Array:
    """An SVDF's memory, without its oldest sums and with the `newest`."""
    return np.concatenate([memory[..., 1:], newest[..., None]], axis=-1)


def by_unit(products: Array, rank: int) -> Array:
    """From an SVDF's products by batch, filter and age, the total of each `rank` filters."""
    return np.asarray(products.reshape(len(products), -1, rank * products.shape[2]).sum(axis=2))


def products(rows: Array, weights: Array) -> Array:
    """Of each row with each of the weights' rows. float64 is quicker, and holds them exactly."""
    sums = rows.astype(np.float64) @ weights.reshape(-1, weights.shape[-1]).T.astype(np.float64)
    return np.asarray(sums.astype(np.int64).reshape(*rows.shape[:-1], *weights.shape[:-1]))


@dataclass(frozen=True)
class Lstm:
    """Weights are stacked by gate. `from_input` and `from_hidden` have a scale for each gate."""

    input_weights: Array
    hidden_weights: Array
    bias: Array
    from_input: Quantization
    from_hidden: Quantization
    cell_power: int
    cell_clip: int
    output: Quantization

    def run(self, x: Array) -> Array:
        """From a state of zeros. `x` is by step, batch and feature.

        The hidden state's part of a gate's sum may saturate before it is added, or only with the
        sum. The first answer is for the former. There is a second only if that part ever does.
        """
        centered = x.astype(np.int64) + self.from_input.input_offset
        firsts = self.from_input.rescaler()(products(centered, self.input_weights) + self.bias)
        gates, units = self.bias.shape
        weights = self.hidden_weights.reshape(-1, units).T.astype(np.float64)
        logistic, tanh = _curve_table(0, is_tanh=False), _curve_table(0, is_tanh=True)
        squashed = _curve_table(self.cell_power + GATE_BITS, is_tanh=True)
        cell_limits = _limits(-self.cell_clip, self.cell_clip) if self.cell_clip else _WORD
        # The output before its offset is added, which is what the next step takes.
        whole, offset = np.iinfo(x.dtype), self.output.output_offset
        hidden_limits = _limits(whole.min - offset, whole.max - offset)
        from_hidden, to_hidden = self.from_hidden.rescaler(), self.output.rescaler()
        from_cell, from_gates = (
            Rescaler(2**30, shift, self.output.rounding) for shift in (-14, -29 - self.cell_power)
        )
        # By way of saturating, batch and unit.
        hidden: Array = np.zeros((1, x.shape[1], units), np.int64)
        cell = hidden
        outputs, ways = np.empty((2, *x.shape[:2], units), np.int64), 1
        for step, first in enumerate(firsts.clip(*_WORD)):
            totals = hidden.astype(np.float64).dot(weights).astype(np.int64)
            second = from_hidden(totals.reshape(ways, -1, gates, units))
            saturated = second[:1].clip(*_WORD)
            if ways == 2 or saturated.tobytes() != second.tobytes():
                second, ways = np.concatenate([saturated, second[-1:]]), 2
            sums = (first + second).clip(*_WORD)
            opened = logistic.take(sums).astype(np.int64)
            added = from_gates(opened[:, :, 0] * tanh.take(sums[:, :, 2]))
            cell = (from_cell(opened[:, :, 1] * cell) + added).clip(*cell_limits)
            hidden = to_hidden(opened[:, :, 3] * squashed.take(cell)).clip(*hidden_limits)
            outputs[:, step] = hidden
        return (outputs[:ways] + offset).astype(x.dtype)
