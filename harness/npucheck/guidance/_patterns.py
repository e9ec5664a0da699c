"""Other contents for a tensor: those that code tests for, and those that show a wrong sum."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from npucheck.core._case import Array
from npucheck.search._contents import draw_tensor
from npucheck.search._dice import Dice
from npucheck.search._parameters import Tensor

Pattern: TypeAlias = Callable[[Tensor, Array, Dice], Array]


def limits(tensor: Tensor, array: Array) -> tuple[Any, Any]:
    if not tensor.has_any_type:
        return tensor.low, tensor.high
    if array.dtype.kind in "iu":
        return int(np.iinfo(array.dtype).min), int(np.iinfo(array.dtype).max)
    return -(2.0**15), 2.0**15


def held(tensor: Tensor, array: Array, value: Any) -> Any:
    """The nearest that an element may be."""
    low, high = limits(tensor, array)
    value = min(max(value, low), high) if value == value else low
    return round(value) if array.dtype.kind in "iu" else value


def filled(tensor: Tensor, array: Array, value: Any) -> Array:
    return np.full(array.shape, held(tensor, array, value), array.dtype)


def between(tensor: Tensor, array: Array, low: Any, high: Any, dice: Dice) -> Array:
    low, high = sorted((held(tensor, array, low), held(tensor, array, high)))
    if array.dtype.kind in "iu":
        return np.asarray(dice.rng.integers(low, high, array.shape, array.dtype, endpoint=True))
    share = dice.rng.random(array.shape)
    return np.asarray(np.clip(low * (1 - share) + high * share, low, high), array.dtype)


def fresh(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return (
        noise(tensor, array, dice)
        if tensor.has_any_type
        else draw_tensor(tensor, array.shape, dice)
    )


def noise(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Where `adjust` gives the contents, most of the range may be illegal."""
    if tensor._is_drawn:
        return between(tensor, array, *limits(tensor, array), dice)
    return between(tensor, array, array.min().item() - 3, array.min().item() - 1, dice)


def alike(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return between(tensor, array, array.min().item(), array.max().item(), dice)


def small(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return within(dice.pick((1, 1, 2, 7)), tensor, array, dice)


def zeros(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return filled(tensor, array, 0)


def level(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return filled(tensor, array, array.item(dice.between(0, array.size - 1)))


def nearly_level(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Long runs of one value fill a counter, and a few beside it make that matter."""
    changed = level(tensor, noise(tensor, array, dice), dice)
    value = changed.item(0)
    for _ in range(dice.pick((1, 2, 1 + array.size // 300))):
        step = dice.pick((1, -1, dice.between(-40, 40)))
        changed.flat[dice.edgy(0, array.size - 1)] = held(tensor, array, value + step)
    return changed


def loud(tensor: Tensor, array: Array, dice: Dice) -> Array:
    low, high = limits(tensor, array)
    end, spread = dice.pick((low, high)), dice.pick((0, 0, (high - low) // 16))
    return between(tensor, array, end - spread, end + spread, dice)


def at_both_ends(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """The largest differences and squares."""
    ends = np.array(limits(tensor, array), array.dtype)
    return ends[dice.rng.integers(2, size=array.shape)]


def quiet(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Long sums of it do not saturate."""
    low, high = limits(tensor, array)
    reach = max(1, (high - low) / 2 ** dice.between(3, 7))
    return within(reach, tensor, array, dice)


def within(reach: float, tensor: Tensor, array: Array, dice: Dice) -> Array:
    middle = held(tensor, array, 0)
    return between(tensor, array, middle - reach, middle + reach, dice)


def at_the_ends_of(reach: float, tensor: Tensor, array: Array, dice: Dice) -> Array:
    middle, sides = held(tensor, array, 0), dice.pick(((-1, 1), (-1, 1), (-1,), (1,)))
    ends = np.array([held(tensor, array, middle + side * reach) for side in sides], array.dtype)
    return ends[dice.rng.integers(len(ends), size=array.shape)]


def one_sided(tensor: Tensor, array: Array, dice: Dice) -> Array:
    low, high = limits(tensor, array)
    return between(tensor, array, *dice.pick(((0, high), (1, high), (low, -1))), dice)


def signs(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Or other powers of two."""
    values = dice.pick(((-1, 1), (0, 1), (1, 2, 4, 8, 16, 32, 64)))
    choices = np.array([held(tensor, array, value) for value in values], array.dtype)
    return choices[dice.rng.integers(len(choices), size=array.shape)]


def sprinkled(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """A few elements change, so that a walk keeps what its path needs of the rest."""
    changed, others = array.copy(), dice.pick((noise, small))(tensor, array, dice)
    for _ in range(dice.pick((1, 1, 2, 1 + array.size // 8))):
        place = dice.edgy(0, array.size - 1)
        changed.flat[place] = others.flat[place]
    return changed


def clicks(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Silence, but for one element or a few."""
    changed = zeros(tensor, array, dice)
    for _ in range(dice.pick((1, 1, 2, 5))):
        click = held(tensor, array, dice.pick(limits(tensor, array)) / 2)
        changed.flat[dice.between(0, array.size - 1)] = click
    return changed


def but_for_a_run(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Noise, before or after a part that stays as it is."""
    changed, cut = noise(tensor, array, dice), dice.between(0, array.size)
    kept = dice.pick((slice(cut), slice(cut, None)))
    changed.flat[kept] = array.flat[kept]
    return changed


def diluted(count: int, tensor: Tensor, array: Array, dice: Dice) -> Array:
    """About `count` elements stay, here and there, and the rest take the commonest value."""
    values, counts = np.unique(array.flat[:256], return_counts=True)
    stays = dice.rng.random(array.shape) * array.size < count
    return np.where(stays, array, values[counts.argmax()])


def but_for_a_slice(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Noise, around the first or last row or channel. A guard may have looked only at that."""
    changed, axis = noise(tensor, array, dice), dice.pick((0, 0, _long_axis(array, dice)))
    place = dice.pick((0, 0, -1))
    changed.swapaxes(0, axis)[place] = array.swapaxes(0, axis)[place]
    return changed


def odd_at_the_end(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """The last of each row stands out, which a loop that goes by blocks may never look at."""
    changed = array.copy()
    changed[..., -1] = dice.pick(limits(tensor, array))
    return changed


def peaked(tensor: Tensor, array: Array, dice: Dice) -> Array:
    low, high = limits(tensor, array)
    return odd_at_the_end(tensor, between(tensor, array, low / 16, high / 16, dice), dice)


def sparse(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """At random, or as pruning leaves it: one or two in each four."""
    changed = noise(tensor, array, dice)
    if dice.chance(0.5):
        gone = dice.rng.random(array.shape) < dice.pick((0.6, 0.8, 0.95))
    else:
        ranks = dice.rng.random((-(-array.size // 4), 4)).argsort(axis=1)
        gone = (ranks >= dice.pick((1, 2, 2))).ravel()[: array.size].reshape(array.shape)
    changed[gone] = held(tensor, array, 0)
    return changed


def blanked(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """A row, a plane or a long run is zero, or at an end of the range."""
    changed, axis = array.copy(), dice.between(-1, array.ndim - 1)
    value = held(tensor, array, dice.pick((0, 0, 0, *limits(tensor, array))))
    if axis < 0:
        start = dice.edgy(0, array.size - 1) // 8 * 8
        changed.flat[start : start + dice.pick((4, 8, 16, 32, 64))] = value
    else:
        changed.swapaxes(0, axis)[dice.edgy(0, array.shape[axis] - 1)] = value
    return changed


def repeated(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """The same all along one axis."""
    axis = _long_axis(array, dice)
    return noise(tensor, array, dice).take([0] * array.shape[axis], axis)


def mirrored(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return _reflected(noise(tensor, array, dice), _long_axis(array, dice))


def mirrored_every_way(tensor: Tensor, array: Array, dice: Dice) -> Array:
    return functools.reduce(_reflected, range(array.ndim), noise(tensor, array, dice))


def opposed(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """Mirrored with the other sign, as a filter that takes differences is."""
    low, high = limits(tensor, array)
    reach, axis = max(0, min(-low, high)), _long_axis(array, dice)
    changed = _reflected(within(reach, tensor, array, dice), axis)
    if reach:
        along, length = changed.swapaxes(0, axis), array.shape[axis]
        along[length // 2 :] *= -1
        along[length // 2 : (length + 1) // 2] = 0
    return changed


def _reflected(array: Array, axis: int) -> Array:
    places = np.arange(array.shape[axis])
    return array.take(np.minimum(places, places[::-1]), axis)


def in_order(tensor: Tensor, array: Array, dice: Dice) -> Array:
    ordered = np.sort(noise(tensor, array, dice), None)
    return ordered[:: dice.pick((1, -1))].reshape(array.shape).copy()


def coarse(tensor: Tensor, array: Array, dice: Dice) -> Array:
    """With the low bits clear, or whole numbers."""
    unit = dice.pick((2, 16, 256, 65536))
    unit = unit if unit < limits(tensor, array)[1] else 1 + (array.dtype.kind in "iu")
    source = noise(tensor, array, dice) if tensor._is_drawn else array
    return np.asarray(np.maximum(source // unit * unit, limits(tensor, array)[0]), array.dtype)


def _long_axis(array: Array, dice: Dice) -> int:
    return dice.pick([axis for axis, length in enumerate(array.shape) if length > 1] or [0])


# What a guard on a tensor's contents is likely to ask for.
GUARDED: tuple[Pattern, ...] = (
    *(zeros, level, small, signs, one_sided, sparse, blanked),
    *(mirrored, mirrored_every_way, opposed, in_order, repeated, coarse, loud),
)
