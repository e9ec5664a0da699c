"""Floats of 16 or 32 bits, drawn by their bits, for code that compares or converts them.

A float's *key* is the bits of its magnitude, negated for a negative number. Keys are in the same
order as the numbers, and neighbouring keys are neighbouring floats.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npucheck.search._contents import among, spread, zeroed
from npucheck.search._dice import Dice
from npucheck.wire._recipes import ALL, SEED_BITS, Added, Layer, OnBits, Striped

KINDS = ("ties", "mixed", "negative", "close", "ramp", "anything", "extremes", "halfway", "telling")

_FRACTION_BITS = {"float32": 23, "float16": 10, "bfloat16": 7}
_PATCH_ROWS = 5
_NARROWEST_PATCH = 3


class FloatBits:
    """The floats of one type whose keys are from `lowest` to `highest`. The default is all that are
    finite, and +Inf. Those up to the key `zero` count as zeros, which in one array have one sign.
    """

    def __init__(
        self,
        dtype: np.dtype[Any],
        lowest: int | None = None,
        highest: int | None = None,
        zero: int = 0,
    ) -> None:
        self.sign = 1 << 8 * dtype.itemsize - 1
        self.octave = 1 << _FRACTION_BITS[dtype.name]
        self.one = self.sign // 2 - self.octave
        self.highest = self.sign - self.octave if highest is None else highest
        self.lowest = 1 - self.sign + self.octave if lowest is None else lowest
        self.zero = zero

    def layers(self, dice: Dice, kind: str, shape: Sequence[int], window: int = 1) -> list[Layer]:
        """Of one of KINDS, or `rectified`. About `window` elements are compared at a time."""
        if kind == "rectified":  # As a ReLU leaves them, with every third plane dead.
            levels = 0, 0, 0, self.one, self.one + 1, self.one + 2 * self.octave
            return [self._among(dice, levels), zeroed(1, 3, math.prod(shape[-2:]))]
        if kind == "telling":
            layers = self._telling(dice, shape, window)
        else:
            layers = self._of_kind(dice, kind, math.prod(shape))
        return [*layers, Added(0, 0, self.zero, self.sign)] if dice.chance(0.2) else layers

    def magnitudes(
        self, dice: Dice, least: int, most: int, negative: float, order: int = 0
    ) -> list[Layer]:
        """Between those keys, and with that share of them `negative`."""
        most = min(most, self.highest if negative < 1 else -self.lowest)
        positive = OnBits(spread(dice, min(max(0, least), most), most, order=order))
        return [positive, self._negated(dice, negative)] if negative else [positive]

    def _of_kind(self, dice: Dice, kind: str, count: int) -> list[Layer]:
        one, octave, low, high = self.one, self.octave, self.lowest, self.highest
        negative = dice.between(0, 1)
        keys: Sequence[int]
        match kind:
            case "ties":
                keys = (0, one, -one, one + octave, -one - octave, one - octave, octave - one)
                return [self._among(dice, dice.random.choices(keys, k=dice.between(1, 4)))]
            case "extremes":
                keys = (low, low + 1, low + octave, -one - 16 * octave, -octave, 1 - octave, -2, -1)
                keys = (*keys, 0, 1, 2, octave - 1, octave, high - 2, high - 1, high)
                keys = keys[: dice.pick((3, 9, 13, 16, 16))]
                return [self._among(dice, dice.random.choices(keys, k=dice.between(1, 3)))]
            case "mixed":
                return self.magnitudes(dice, one - 2 * octave, one + 2 * octave, 0.5)
            case "negative":
                return self.magnitudes(dice, one - octave, one + dice.pick((1, 4, 14)) * octave, 1)
            case "close":
                middle = dice.pick((one, one - 2, 0, dice.between(0, -low)))
                reach = dice.pick((1, 3, 3, 8, octave >> 9, octave >> 6))
                share = negative if middle else 0.5
                return self.magnitudes(dice, middle - reach, middle + reach, share)
            case "ramp":
                reach = count * max(1, octave >> dice.pick((7, 10)))
                return self.magnitudes(dice, one, one + reach, negative, dice.pick((1, -1)))
            case "halfway" if self.sign >> 31:
                keys = [key + dice.between(-1, 1) for key in _float16_midpoints(dice)]
                return [self._among(dice, [-key for key in keys] if negative else keys)]
        return self.magnitudes(dice, 0, high, 0.5)

    def _telling(self, dice: Dice, shape: Sequence[int], window: int) -> list[Layer]:
        """For a shape that is sent only once: ties, near ties and zeros, all over a window.

        About half of the windows hold only negative numbers. Ordinary numbers lie between rows and
        columns of the largest and of the smallest.
        """
        octave, width = self.octave, shape[-1]
        ordinary = self.one + dice.between(-4 * octave, 4 * octave)
        steps = (0, 1, 2, octave >> 1, octave, octave + 1)
        layers = [self._among(dice, [ordinary + step for step in steps])]
        band, quarter = _PATCH_ROWS * width, max(_NARROWEST_PATCH, -(-width // 4))
        rows, columns = (dice.random.sample(range(4), 2) for _ in range(2))
        for start, row, column in zip((self.highest - steps[-1], 1), rows, columns, strict=True):
            moved = Added(0, ordinary, ordinary + steps[-1], start - ordinary)
            if column * quarter < width:
                layers.append(Striped(column * quarter, (column + 1) * quarter, width, moved))
            if math.prod(shape) > 2 * band:
                layers.append(Striped(row * band, (row + 1) * band, 4 * band, moved))
        share = max(1 / ALL, 0.1 / max(1.5, window))
        negative = 1 - max(1 / ALL, 0.6 / max(1.5, window))
        return [*layers, OnBits(among(dice, [0], share)), self._negated(dice, negative)]

    def _negated(self, dice: Dice, share: float) -> Layer:
        seed = dice.random.getrandbits(SEED_BITS)
        return Added(seed, self.zero + 1, -self.lowest, self.sign, round(share * ALL))

    def _among(self, dice: Dice, keys: Sequence[int]) -> Layer:
        allowed = (min(max(key, self.lowest), self.highest) for key in keys)
        bits = [self.sign - key if key < -self.zero else abs(key) for key in allowed]
        return OnBits(among(dice, bits))


def _float16_midpoints(dice: Dice) -> list[int]:
    """The keys of eight float32s that lie halfway between a few neighbouring float16s."""
    start = dice.pick((0, 0x3FD, 0x3BFD, 0x7BF9, dice.between(0, 0x400), dice.between(0, 0x7BF9)))
    halves = np.arange(start, start + 7, dtype=np.uint16).view(np.float16).astype(np.float32)
    midpoints = ((halves[:-1] + halves[1:]) / 2).view(np.int32).tolist()
    return dice.random.choices(midpoints, k=8)
