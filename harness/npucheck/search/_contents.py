"""Numbers and arrays for a declared range, aimed at where arithmetic goes wrong."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._parameters import Scalar, Tensor
from npucheck.wire._recipes import (
    ALL,
    FLOAT_BITS,
    SEED_BITS,
    SHORT_SEED_BITS,
    WIDEST_SPAN,
    Choice,
    Layer,
    Listed,
    OnBits,
    Spread,
    Striped,
    cook,
)

# The shares of calls that have special floats, where those are asked for.
_SPECIAL_SCALARS, _SPECIAL_TENSORS = 0.15, 0.4
# So many rows of one range give a 3x3 window nothing else to see.
_BAND_ROWS = 3
_MOST_OCTAVES = 15
# Smaller steps would leave the normal floats.
_LEAST_EXPONENT = -126 + _MOST_OCTAVES


@cache
def edges(ranged: Scalar | Tensor) -> Sequence[Any]:
    low, high = ranged.low, ranged.high
    near = (
        (0.0, 1.0, -1.0, 0.5, -0.5, 2.0) if ranged.ctype.is_float else (low + 1, high - 1, 0, 1, -1)
    )
    return [each for each in dict.fromkeys((low, high, *near)) if low <= each <= high]


def draw_scalar(scalar: Scalar, dice: Dice) -> Any:
    """An edge, any value at all, or one of any magnitude: a power of two, or next to one."""
    if scalar.specials and dice.chance(_SPECIAL_SCALARS):
        return dice.pick(dice.pick(scalar.specials))
    if scalar.choices:
        return dice.pick(scalar.choices)
    low, high, luck = scalar.low, scalar.high, dice.random.random()
    if luck < 0.25:
        return dice.pick(edges(scalar))
    if scalar.ctype.is_float:
        value = dice.random.uniform(low, high)
        if luck > 0.55:
            value *= 2.0 ** -dice.between(0, 16)
            value = math.copysign(2.0 ** math.frexp(value)[1], value) if luck > 0.85 else value
        value = value if abs(value) >= _least_drawn(scalar) else 0.0
        return scalar.ctype.dtype.type(min(high, max(low, value))).item()
    value = dice.between(low, high) if high - low < WIDEST_SPAN else dice.random.randint(low, high)
    if luck > 0.65:
        power = 1 << dice.between(0, max(-low, high).bit_length())
        near = power + dice.between(-1, 1) if luck > 0.85 else dice.random.randint(0, power)
        near *= dice.pick((1, -1)) if low < 0 else 1
        value = near if low <= near <= high else value
    return value


def draw_tensor(tensor: Tensor, shape: tuple[int, ...], dice: Dice) -> Array:
    return cook(draw_layers(tensor, shape, dice), tensor.ctype.dtype, shape)


def draw_layers(tensor: Tensor, shape: tuple[int, ...], dice: Dice) -> Sequence[Layer]:
    """Nearly always a short recipe, so that the tensor need not cross a slow link."""
    own = tensor._own_layers
    return own(dice) if own else _layers(tensor, math.prod(shape), dice)


def draw_array(dice: Dice, dtype: DTypeLike, shape: Sequence[int], low: int, high: int) -> Array:
    """Whole numbers from `low` to `high`, drawn as a declared tensor is."""
    return cook(any_layers(dice, shape, low, high), np.dtype(dtype), tuple(shape))


def noise(dice: Dice, dtype: DTypeLike, shape: Sequence[int]) -> Array:
    """Any integers of that type, with no pattern."""
    dtype = np.dtype(dtype)
    return cook([OnBits(spread(dice, 0, 256**dtype.itemsize - 1))], dtype, tuple(shape))


def any_layers(
    dice: Dice, shape: Sequence[int], low: int, high: int, exponent: int = 0
) -> list[Layer]:
    """Whole numbers from `low` to `high`. As floats, they are multiplied by 2^`exponent`."""
    layers = _layers(_whole_numbers(low, high), math.prod(shape), dice)
    return [_scaled(layer, exponent) for layer in layers] if exponent else layers


def banded_layers(
    dice: Dice, shape: Sequence[int], low: int, high: int, exponent: int = 0
) -> list[Layer]:
    """For a shape that is sent only once: bands of rows, with any, small, low and high values."""
    *_, height, width = shape
    reaches = [dice.pick((2, (high - low) // 2)) for _ in range(2)]
    small = low // 9, high // 9
    ranges = [small, (low, low + reaches[0]), (high - reaches[1], high)]
    dice.random.shuffle(ranges)
    band = _BAND_ROWS * width
    layers: list[Layer] = [spread(dice, low, high, exponent)]
    for number, bounds in enumerate(ranges[: math.prod(shape) // band], 1):
        stripe = number * band, (number + 1) * band, (len(ranges) + 1) * band
        layers.append(Striped(*stripe, spread(dice, *bounds, exponent)))
    if width >= 4 * _BAND_ROWS:  # In each row, some sums do not saturate and so hide nothing.
        left = dice.between(_BAND_ROWS, width - 2 * _BAND_ROWS)
        layers.append(Striped(left, left + _BAND_ROWS, width, spread(dice, *small, exponent)))
    if height > _BAND_ROWS:  # A row of zeros, as a ReLU leaves many.
        layers.append(zeroed(dice.between(0, height - 1), height, width))
    return layers


def zeroed(number: int, count: int, length: int) -> Layer:
    """Of every `count` rows or planes of `length` elements, the one of that number."""
    return Striped(number * length, (number + 1) * length, count * length, Choice(0, [0]))


def spread(dice: Dice, low: int, high: int, exponent: int = 0, order: int = 0) -> Spread:
    bits = SHORT_SEED_BITS if high - low < 2**SHORT_SEED_BITS else SEED_BITS
    return Spread(dice.random.getrandbits(bits), low, high, order, exponent)


@cache
def _whole_numbers(low: int, high: int) -> Tensor:
    return Tensor("numbers", "int64_t", "", low, high)


def _scaled(layer: Layer, exponent: int) -> Layer:
    if isinstance(layer, Spread):
        return layer._replace(exponent=exponent)
    assert isinstance(layer, Choice | Listed)
    return layer._replace(values=[math.ldexp(value, exponent) for value in layer.values])


def _layers(tensor: Tensor, size: int, dice: Dice) -> list[Layer]:
    dtype, luck = tensor.ctype.dtype, dice.random.random()
    low, high = tensor.low, tensor.high
    if luck < 0.12:  # Sums at their largest.
        corners = dice.pick(([low], [high], [low, high], edges(tensor)))
        return [among(dice, corners)]
    if luck < 0.45:  # Small enough that little saturates.
        scale = 2 ** dice.between(1, 12 if tensor.ctype.is_float else (high - low).bit_length())
        reach = (high - low) / scale if tensor.ctype.is_float else max(1, (high - low) // scale)
        low, high = max(low, tensor.plain - reach), min(high, tensor.plain + reach)
    elif luck < 0.55:  # All on one side, as a maximum that starts at 0 needs.
        middle = (low + high) / 2 if tensor.ctype.is_float else (low + high) // 2
        low, high = dice.pick(((low, middle), (middle, high)))

    def varied(count: int, order: int = 0) -> Layer:
        if tensor.ctype.is_float:
            return _floats(dice, tensor, low, high, count, order)
        return integers(dice, dtype, low, high, count, order)

    match dice.between(0, 4) if size and dice.chance(0.35) else None:
        case None:
            layers = [varied(size)]
        case 0:  # Ties.
            count = dice.between(1, 3)
            layers = [among(dice, cook([varied(count)], dtype, (count,)).tolist())]
        case 1:  # Mostly zero, for code that skips zeros.
            layers = [varied(size), among(dice, [tensor.plain], 0.85)]
        case 2:
            layers = [varied(size, order=dice.pick((1, -1)))]
        case 3:  # One that stands out, often in the tail that a vector loop leaves.
            outlier = Listed(dice.edgy(0, size - 1), [dice.pick((tensor.low, tensor.high))])
            layers = [varied(size), outlier]
        case _:
            layers = [varied(size), among(dice, edges(tensor), 0.2)]
    if tensor.specials and size and dice.chance(_SPECIAL_TENSORS):
        layers.append(_sprinkled(tensor, size, dice))
    return layers


def _sprinkled(tensor: Tensor, size: int, dice: Dice) -> Layer:
    """Mostly of one kind, since a NaN would hide what becomes of the others in a sum."""
    values = dice.pick(tensor.specials)
    if dice.chance(0.2):
        values = [dice.pick(kind) for kind in tensor.specials for _ in range(2)]
    if dice.chance(0.4):
        return Listed(dice.edgy(0, size - 1), [dice.pick(values)])
    return among(dice, values, dice.pick((0.1, 0.1, 0.5, 1)))


def among(dice: Dice, values: Sequence[Any], share: float = 1) -> Choice:
    """That `share` of the elements, each one of up to eight `values`."""
    return Choice(dice.random.getrandbits(SHORT_SEED_BITS), values, round(share * ALL))


def integers(
    dice: Dice, dtype: np.dtype[Any], low: int, high: int, count: int, order: int = 0
) -> Layer:
    """From `low` to `high`, and sorted up or down by an `order` of 1 or -1."""
    if high - low < WIDEST_SPAN:
        return spread(dice, low, high, order=order)
    return _listed(dice.rng.integers(low, high, count, dtype, endpoint=True), order)


def floats(dice: Dice, low: float, high: float, order: int = 0) -> Layer:
    """float32 values from about `low` to `high`, in steps of the last bit of the larger."""
    exponent = max(_LEAST_EXPONENT, math.frexp(max(-low, high))[1] - FLOAT_BITS)
    first, last = (int(math.ldexp(end, -exponent)) for end in (low, high))
    return Spread(dice.random.getrandbits(SEED_BITS), first, last, order, exponent)


def _floats(dice: Dice, tensor: Tensor, low: float, high: float, count: int, order: int) -> Layer:
    """Now and then with ties in rounding, or with many magnitudes at once."""
    luck, largest = dice.random.random(), max(-low, high)
    exponent, octaves = math.frexp(largest)[1] - FLOAT_BITS, 0
    halves = luck < 0.15 and exponent < -1 and math.ceil(2 * low) <= math.floor(2 * high)
    if halves:
        exponent = -1
    elif luck > 0.85 and not order:
        # Halving must not take a value out of a range that lies to one side of zero.
        room = math.log2(largest) - math.log2(abs(tensor.plain)) if tensor.plain else _MOST_OCTAVES
        octaves = min(_MOST_OCTAVES, max(0, int(room) - 1))
        nearest = math.ldexp(tensor.plain, octaves)
        low = max(low, nearest) if nearest > 0 else low
        high = min(high, nearest) if nearest < 0 else high
    first, last = math.ceil(math.ldexp(low, -exponent)), math.floor(math.ldexp(high, -exponent))
    if tensor.ctype.dtype == np.float32 and exponent >= _LEAST_EXPONENT and first <= last:
        return Spread(dice.random.getrandbits(SEED_BITS), first, last, order, exponent, octaves)
    share = dice.rng.random(count)
    values = (low * (1 - share) + high * share) / 2.0 ** dice.rng.integers(octaves + 1, size=count)
    values = np.rint(2 * values) / 2 if halves else values
    values[np.abs(values) < _least_drawn(tensor)] = 0
    return _listed(values.clip(tensor.low, tensor.high), order)


def _least_drawn(ranged: Scalar | Tensor) -> float:
    """Subnormals are sent only on request, or from a range that has nothing else."""
    least = ranged.ctype.least_normal
    return least if max(-ranged.low, ranged.high) > least else 0.0


def _listed(values: Array, order: int) -> Layer:
    return Listed(0, np.sort(values)[::order] if order else values)
