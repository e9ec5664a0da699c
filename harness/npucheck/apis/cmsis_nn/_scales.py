"""Quantization that suits a call's data: inside 32-bit arithmetic, and seldom saturating."""

from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn._common import LEAST_MULTIPLIER
from npucheck.core._case import Array
from npucheck.search._contents import among, integers
from npucheck.search._dice import Dice
from npucheck.wire._recipes import Spread, cook

# Room is left to add the output's offset.
LARGEST_SUM = 2**31 - 256
_LARGEST_WIDE_SUM = 2**46
_LARGEST_WIDE_SHIFT = 7
# They make ties in the rounding.
_ROUND_MULTIPLIERS = (LEAST_MULTIPLIER, LEAST_MULTIPLIER, 3 << 29, 2**31 - 1, 2**31 - 2**15)
# On a slow link, more channels than this share their ranges, which a recipe can then give.
_MOST_CHANNELS_APART = 16
_WORDS = np.dtype(np.int32)


def reach(x: Array, offset: int, rows: Array, rows_offset: int = 0) -> Array:
    """For each of `rows`, the most that its products with `x` can total, in any order or part."""
    sizes = np.abs(rows).sum(axis=1) + abs(rows_offset) * rows.shape[1]
    return np.asarray(sizes * (int(np.abs(x).max()) + abs(offset)))


def stays_in_range(products: Any, bias: Array | None, shift: Any, *, wide: bool = False) -> bool:
    sums = _with_bias(products, bias)
    if wide:
        fits = (sums < _LARGEST_WIDE_SUM) & (shift <= _LARGEST_WIDE_SHIFT)
        return bool(np.all(fits & (sums * 2.0**shift < LARGEST_SUM)))
    return bool(np.ldexp(sums, np.maximum(shift, 0)).max() < LARGEST_SUM)


def may_fill_last_bit(products: Any, bias: Array | None, shift: Any) -> bool:
    return bool(np.ldexp(_with_bias(products, bias), shift).max() >= 2**30)


def _with_bias(products: Any, bias: Array | None) -> Any:
    return products + (0.0 if bias is None else np.abs(bias.astype(np.float64)))


def draw_limits(dice: Dice, bits: int) -> dict[str, int]:
    """None, as most layers have; a ReLU's; or any."""
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    luck = dice.random.random()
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
    luck = dice.rng.random if isinstance(typical, np.ndarray) else lambda _: dice.random.random()
    shifts = bits - 2.5 - np.log2(typical + 1) + 3 * luck(np.shape(typical)) // 1
    if dice.chance(0.12):
        shifts = np.where(luck(np.shape(typical)) < 0.5, shifts, dice.edgy(-31, 30))
    if dice.chance(0.6 if loud else 0.02):
        shifts = most
    room = np.minimum(np.ceil(np.log2(LARGEST_SUM / (largest + 1))) - 1, most)
    return np.maximum(np.minimum(shifts // 1, room), -31).astype(np.int64)


def draw_scales(
    dice: Dice,
    x: Array,
    offset: int,
    rows: Array,
    bits: int,
    *,
    bias_bits: int,
    shared: bool,
    loud: bool,
    rows_offset: int = 0,
    spares_last_bit: bool = False,
) -> dict[str, Any]:
    """A bias, multiplier and shift for each of `rows`, the weights of one output channel.

    With `shared` there is one multiplier and one shift. With `loud`, shifts are often the
    highest that the range allows. With `spares_last_bit`, no scaled sum can reach 2^30.
    """
    products, rows = reach(x, offset, rows, rows_offset), rows + rows_offset
    flat = x.astype(np.float64).reshape(-1)
    mean = flat.sum() / flat.size
    centre = (mean + offset) * rows.sum(axis=1)
    spread = np.sqrt(max(0, flat @ flat / flat.size - mean**2) * (rows * rows).sum(axis=1))
    count, alike = len(rows), dice.terse and len(rows) > _MOST_CHANNELS_APART
    bias: Array = np.zeros(count)
    if bias_bits:
        room = np.maximum((_LARGEST_WIDE_SUM if bias_bits == 64 else LARGEST_SUM) - 2 - products, 0)
        # It is of the sums' own size, or cancels their common part, or is of any size at all.
        is_near = dice.chance(0.85)
        size = spread + 8 if is_near else room / dice.pick((1, 1, 2**8, 2**16))
        if alike:
            dtype, bound = np.dtype(f"int{bias_bits}"), int(min(size.mean(), room.min()))
            layer = integers(dice, dtype, -bound, bound, count)
            if not isinstance(layer, Spread):  # Too wide for that, so a few values take turns.
                layer = among(dice, [dice.between(-bound, bound) for _ in range(8)])
            bias = cook([layer], dtype, (count,))
        else:
            cancelled = centre * (is_near and dice.chance(0.6))
            bias = np.rint((2 * dice.rng.random(count) - 1) * size - cancelled)
            bias = np.minimum(np.maximum(bias, -room), room)
    typical, largest = np.abs(centre + bias) + spread, products + np.abs(bias)
    if spares_last_bit:
        largest = 2 * largest
    if shared or alike:
        typical, largest = np.sort(typical)[count // 2], largest.max()
    most = _LARGEST_WIDE_SHIFT if bits == 16 else 30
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
