"""Quantization that suits a call's data: inside 32-bit arithmetic, and seldom saturating."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from npucheck.apis.cmsis_nn._common import LEAST_MULTIPLIER
from npucheck.core._case import Array, greatest, least
from npucheck.search._contents import among, integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.wire._recipes import Spread, cook

T = TypeVar("T")

# Room is left to add the output's offset.
LARGEST_SUM = 2**31 - 256
_LARGEST_WIDE_SUM = 2**46
_LARGEST_WIDE_SHIFT = 7
# They make ties in the rounding.
_ROUND_MULTIPLIERS = (LEAST_MULTIPLIER, LEAST_MULTIPLIER, 3 << 29, 2**31 - 1, 2**31 - 2**15)
# On a slow link, more channels than this share their ranges, which a recipe can then give.
_MOST_CHANNELS_APART = 16
_CHANCE_OF_ANY_SHIFT = 0.12
# Times this, the largest legal sum is just below 2^31.
_TO_THE_TOP_BIT = 2**31 / (LARGEST_SUM - 1)
# With a plain number, numpy takes twice as long over a short array.
_ONE, _WORD_BITS, _LEAST_SHIFT = np.array(1.0), np.array(31, np.int32), np.array(-31, np.int32)
_SAMPLE = 2048
_ONES = np.ones(_SAMPLE)
_WORDS = np.dtype(np.int32)


class Sums:
    """What is known of the sums of `x + offset` times each of `rows + rows_offset`.

    `reach` is the most that a row's products can total, in any order or part.
    """

    def __init__(self, x: Array, offset: int, rows: Array, rows_offset: int = 0) -> None:
        self._x, self._offset = x.ravel(), offset
        self._rows, self._rows_offset = rows.astype(np.float64), rows_offset
        self._ones = _ones(rows.shape[1])
        loudest = max(-least(self._x), greatest(self._x)) + abs(offset)
        self.reach: Array = np.abs(self._rows).dot(self._ones)
        if rows_offset:
            self.reach += abs(rows_offset) * rows.shape[1]
        self.reach *= float(loudest)

    def centres_and_spreads(self) -> tuple[Array, Array]:
        """By row, estimated from a sample of `x`."""
        sample = self._x[:: 1 + len(self._x) // _SAMPLE].astype(np.float64)
        count = len(sample)
        mean = float(sample.dot(_ones(count))) / count
        variance = max(0.0, float(sample.dot(sample)) / count - mean * mean)
        rows = self._rows + self._rows_offset if self._rows_offset else self._rows
        return rows.dot(self._ones) * (mean + self._offset), np.sqrt(
            np.vecdot(rows, rows) * variance
        )


def _ones(count: int) -> Array:
    """A product with them is the quickest sum."""
    return _ONES[:count] if count <= len(_ONES) else np.ones(count)


def remembered(values: Values, name: str, sources: tuple[Any, ...], work: Callable[[], T]) -> T:
    """What one call's scales, range and requirements all ask for, while its `sources` stay."""
    known = values["_notes"].get(name)
    if not (known and all(map(operator.is_, known[0], sources))):
        known = values["_notes"][name] = sources, work()
    found: T = known[1]
    return found


class Peaks:
    """The most that a call's sums can be, as they are and times 2^shift."""

    def __init__(self, products: Array, bias: Array | None, shift: Any) -> None:
        sums = products.astype(np.float64, copy=False)
        sums = sums if bias is None else sums + np.abs(bias.astype(np.float64))
        self._shift, self._plain = shift, greatest(sums)
        is_one = type(shift) is int
        self._scaled = math.ldexp(self._plain, shift) if is_one else greatest(np.ldexp(sums, shift))

    def are_in_range(self, *, wide: bool = False) -> bool:
        if wide and greatest(np.asarray(self._shift)) > _LARGEST_WIDE_SHIFT:
            return False
        most = _LARGEST_WIDE_SUM if wide else LARGEST_SUM
        return bool(self._plain < most and self._scaled < LARGEST_SUM)

    @property
    def may_fill_last_bit(self) -> bool:
        return bool(self._scaled >= 2**30)


def draw_limits(dice: Dice, bits: int) -> dict[str, int]:
    """None, as most layers have; a ReLU's; or any."""
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    luck = dice.share()
    if luck < 0.55:
        return {"act_min": low, "act_max": high}
    one, other = sorted((dice.edgy(low, high), dice.edgy(low, high)))
    if luck < 0.8:
        return {"act_min": dice.pick((0, one // 4, one)), "act_max": high}
    return {"act_min": one, "act_max": other}


def draw_multiplier(dice: Dice) -> int:
    is_round = dice.chance(0.4)
    return dice.pick(_ROUND_MULTIPLIERS) if is_round else dice.between(LEAST_MULTIPLIER, 2**31 - 1)


def is_flushed(dice: Dice) -> bool:
    """Whether to have a scale so small that TFLite Micro gives a multiplier and a shift of 0."""
    return dice.chance(0.03)


def draw_shifts(
    dice: Dice, typical: Any, largest: Any, bits: int, most: int = 30, *, loud: bool = False
) -> Any:
    """Mostly such that a `typical` sum fills part of the output, and never past the `largest`.

    They are numbers, or arrays by channel.
    """
    if not isinstance(typical, np.ndarray):
        shift = 3 * dice.share() - math.log2(typical + 1) + (bits - 3)
        if dice.chance(_CHANCE_OF_ANY_SHIFT / 2):
            shift = dice.edgy(-31, 30)
        room = 31 - math.frexp(largest * _TO_THE_TOP_BIT)[1]
        return max(-31, min(most if _is_loudest(dice, loud) else math.floor(shift), room, most))
    shifts = dice.rng.uniform(bits - 3, bits, len(typical))
    shifts -= np.log2(typical + _ONE)
    if dice.chance(_CHANCE_OF_ANY_SHIFT):
        shifts[dice.rng.random(len(typical)) < 0.5] = dice.edgy(-31, 30)
    rooms = _WORD_BITS - np.frexp(largest * _TO_THE_TOP_BIT)[1]
    if not _is_loudest(dice, loud):
        rooms = np.minimum(rooms, np.floor(shifts).astype(np.int32))
    return rooms.clip(_LEAST_SHIFT, np.array(most, np.int32))


def _is_loudest(dice: Dice, loud: bool) -> bool:
    return dice.chance(0.6 if loud else 0.02)


def draw_scales(
    dice: Dice,
    sums: Sums,
    bits: int,
    *,
    bias_bits: int,
    shared: bool,
    loud: bool,
    spares_last_bit: bool = False,
) -> dict[str, Any]:
    """A bias, multiplier and shift for each row of `sums`, which is one output channel.

    With `shared` there is one multiplier and one shift. With `loud`, shifts are often the
    highest that the range allows. With `spares_last_bit`, no scaled sum can reach 2^30.
    """
    centre, spread = sums.centres_and_spreads()
    count, largest, bias = len(centre), sums.reach, None
    alike = dice.terse and count > _MOST_CHANNELS_APART
    if bias_bits:
        limit = _LARGEST_WIDE_SUM if bias_bits == 64 else LARGEST_SUM
        room = max(limit - 2 - greatest(largest), 0.0)
        # It is of the sums' own size, or cancels their common part, or is of any size at all.
        is_near = dice.chance(0.85)
        size = spread + 8.0 if is_near else room / dice.pick((1, 1, 2**8, 2**16))
        if alike:
            dtype, bound = np.dtype(f"int{bias_bits}"), int(min(np.mean(size), room))
            layer = integers(dice, dtype, -bound, bound, count)
            if not isinstance(layer, Spread):  # Too wide for that, so a few values take turns.
                layer = among(dice, [dice.between(-bound, bound) for _ in range(8)])
            bias = cook([layer], dtype, (count,))
        else:
            bias = dice.rng.uniform(-1, 1, count) * size
            if is_near and dice.chance(0.6):
                bias -= centre
            bias = np.rint(bias)
        if greatest(sizes := np.abs(bias)) > room:
            sizes = np.abs(bias := bias.clip(-room, room))
        centre, largest = centre + bias, largest + sizes
    typical = np.abs(centre) + spread
    if shared or alike:
        typical.sort()
        typical, largest = typical.item(count // 2), greatest(largest)
    most = _LARGEST_WIDE_SHIFT if bits == 16 else 30
    largest = 2 * largest if spares_last_bit else largest
    shifts = draw_shifts(dice, typical, largest, bits, most, loud=loud)
    if shared and is_flushed(dice):
        return {"bias": bias, "multiplier": [0], "shift": [0]}
    if shared:
        return {"bias": bias, "multiplier": [draw_multiplier(dice)], "shift": [shifts]}
    dead = [among(dice, [0], 0.3)] if is_flushed(dice) else []
    layers = [integers(dice, _WORDS, LEAST_MULTIPLIER, 2**31 - 1, count)]
    layers += [among(dice, _ROUND_MULTIPLIERS, share) for share in dice.pick(((), (0.2,), (1,)))]
    multipliers = cook([*layers, *dead], _WORDS, (count,))
    if alike:
        near = integers(dice, _WORDS, max(-31, int(shifts) - 2), int(shifts), count)
        shifts = cook([near, *dead], _WORDS, (count,))
    elif dead:
        shifts *= multipliers != 0
    return {"bias": bias, "multiplier": multipliers, "shift": shifts}
