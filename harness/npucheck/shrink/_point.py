"""Simpler calls: shorter named axes in every tensor that has them, then plainer numbers."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from npucheck.core._case import Array, PreconditionError, greatest, least
from npucheck.core._judgement import Difference
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Scalar, Tensor
from npucheck.search._solver import Numbers
from npucheck.search._space import Space
from npucheck.shrink._values import kept_indices, plainer_numbers, plainer_values, toward

# A call with a longer axis is slow to run, and there are hundreds of ways to cut that axis.
_LONG = 512


def simpler_args(
    space: Space, args: Values, wrong: Difference | None, *, repairs: bool = False
) -> Iterator[dict[str, Any]]:
    """Boldest first. The caller drops those that a condition on their tensors rules out."""
    numbers = space.numbers_in(args)
    for key in ("in_place", *(each.name for each in space.inputs if each.optional)):
        if args.get(key) is not None and args[key] is not False:
            yield space.args({**args, **numbers, key: None})
    yield from smaller_shapes(space, args, wrong)
    yield from _flattened(space, args, numbers)
    for repaired in _repaired_cuts(space, numbers) if repairs else ():
        yield from refitted(space, args, repaired, {})
    for scalar in space.scalars:
        for value in plainer_scalars(scalar, numbers[scalar.name]):
            yield from refitted(space, args, numbers | {scalar.name: value}, {})
    yield from _quieter(space, args)
    for tensor in space.inputs:
        if args.get(tensor.name) is not None:
            yield from (
                {**args, tensor.name: each} for each in _plainer_data(tensor, args[tensor.name])
            )
    yield from _cut(space, args, numbers, _one_axis(space, numbers, _by_length(space, numbers)[0]))


def smaller_shapes(
    space: Space, args: Values, wrong: Difference | None = None
) -> Iterator[dict[str, Any]]:
    numbers = space.numbers_in(args)
    long, short = _by_length(space, numbers)
    yield from _cut(space, args, numbers, _around(space, numbers, wrong))
    yield from _cut(space, args, numbers, _either_end(space, numbers, long))
    yield from _cut(space, args, numbers, _one_axis(space, numbers, short))
    for changes in _two_axes(space, numbers):
        yield from refitted(space, args, numbers | changes, {})


def _flattened(space: Space, args: Values, numbers: Values) -> Iterator[dict[str, Any]]:
    """A tensor of any rank as one row, which can then lose one element at a time."""
    for tensor in space.inputs:
        array = args.get(tensor.name)
        if tensor.has_any_type and array is not None and array.size > array.shape[-1]:
            row = array.reshape(*[1] * (array.ndim - 1), -1)
            lengths = {axis.text: n for axis, n in zip(tensor.shape, row.shape, strict=True)}
            yield from refitted(space, {**args, tensor.name: row}, {**numbers, **lengths}, {})


def _quieter(space: Space, args: Values) -> Iterator[dict[str, Any]]:
    """All integers at once. Where large terms cancel, one at a time they would only creep."""
    given = {each.name: args.get(each.name) for each in space.inputs if each.plain == 0}
    arrays = {n: a for n, a in given.items() if a is not None and a.dtype.kind == "i" and a.size}
    loudest = max((max(-least(each), greatest(each)) for each in arrays.values()), default=0)
    for most in (1, 3, 15):
        if len(arrays) > 1 and most < loudest:
            yield {**args, **{name: array.clip(-most, most) for name, array in arrays.items()}}


def _by_length(space: Space, numbers: Values) -> tuple[list[str], list[str]]:
    """The long axes, and the others."""
    longest_first = sorted(space.axes, key=lambda axis: -numbers[axis])
    long = [axis for axis in longest_first if numbers[axis] > _LONG]
    return long, longest_first[len(long) :]


def _cut(
    space: Space, args: Values, numbers: Values, cuts: Iterator[dict[str, Array]]
) -> Iterator[dict[str, Any]]:
    for kept in cuts:
        changes = {axis: len(keep) for axis, keep in kept.items()}
        yield from refitted(space, args, {**numbers, **changes}, kept)


def _either_end(space: Space, numbers: Values, axes: list[str]) -> Iterator[dict[str, Array]]:
    for axis in axes:
        length = numbers[axis]
        for shorter in dict.fromkeys(space.at_most(axis, each) for each in toward(length, 1)):
            if shorter < length:
                yield {axis: np.arange(shorter)}
                yield {axis: np.arange(length - shorter, length)}


def _around(space: Space, numbers: Values, wrong: Difference | None) -> Iterator[dict[str, Array]]:
    """For some axes, only the places that the first wrong element lies at."""
    outputs = [each for each in space.tensors if wrong and each.name == wrong.name]
    around = {}
    for dimension, index in (
        zip(outputs[0].shape, wrong.first, strict=False) if wrong and outputs else ()
    ):
        unit = space.at_most(dimension.text, 1) if dimension.text in space.axes else 0
        if 0 < unit < numbers[dimension.text]:
            first = min(index - index % unit, numbers[dimension.text] - unit)
            around[dimension.text] = np.arange(first, first + unit)
    if len(around) > 1:
        yield around
    yield from ({axis: keep} for axis, keep in around.items())


def _one_axis(space: Space, numbers: Values, axes: list[str]) -> Iterator[dict[str, Array]]:
    for axis in axes:
        lengths, length = space.axes[axis], numbers[axis]
        if isinstance(lengths, range):
            for keep in kept_indices(length, least=lengths.start, step=lengths.step):
                yield {axis: keep}
        # Those cuts skip lengths that a condition, such as a power of two, may be wanting.
        tried: Sequence[int] = [1 << bits for bits in range(length.bit_length())]
        if not isinstance(lengths, range):
            halving = [space.at_most(axis, each) for each in toward(length, 0)]
            tried = lengths if len(lengths) <= _LONG else list(dict.fromkeys(halving))
        for shorter in tried:
            if shorter < length and shorter in lengths:
                yield {axis: np.arange(shorter)}
                yield {axis: np.arange(length - shorter, length)}


def _two_axes(space: Space, numbers: Values) -> Iterator[dict[str, int]]:
    """Axes that a condition ties together can only get shorter at once."""
    for pair in itertools.combinations(space.axes, 2):
        for divisor, step in ((2, 0), (1, 1)):
            both = {axis: space.at_most(axis, numbers[axis] // divisor - step) for axis in pair}
            if all(length < numbers[axis] for axis, length in both.items()):
                yield both


def _repaired_cuts(space: Space, numbers: Values) -> Iterator[Numbers]:
    """One axis is cut, and the other numbers follow as `requires` asks, to less length in all."""
    dice, seen = Dice(0, 0), list[Numbers]()
    total = sum(numbers[axis] for axis in space.axes)
    for axis in space.axes:
        for shorter in dict.fromkeys(space.at_most(axis, each) for each in toward(numbers[axis])):
            cut = {**numbers, axis: shorter}
            for ceilings in ({each: cut[each] for each in space.axes}, {axis: shorter}):
                point = dict(cut)
                is_new = space.repair(point, list(point), dice, ceilings) and point != cut
                if is_new and sum(point[each] for each in space.axes) < total and point not in seen:
                    seen.append(point)
                    yield point


def refitted(
    space: Space, args: Values, numbers: Values, kept: Mapping[str, Array]
) -> Iterator[dict[str, Any]]:
    """A dimension that is not a bare axis loses its end, or else its start."""
    with suppress(PreconditionError):
        values = space.derived(numbers)
        for from_end in (False, True):
            guessed = False
            for tensor in space.inputs:
                array = args.get(tensor.name)
                for index, length in enumerate(values["_shapes"][tensor.name]):
                    if array is not None and array.shape[index] != length:
                        keep = kept.get(tensor.shape[index].text)
                        if keep is None:
                            guessed = True
                            keep = np.arange(length) + from_end * (array.shape[index] - length)
                        array = array.take(keep, index, mode="wrap")
                values[tensor.name] = array
            yield space.args({**args, **values})
            if not guessed:
                return


def plainer_scalars(scalar: Scalar, value: Any) -> Iterator[Any]:
    if value == scalar.plain:
        return
    if scalar.choices:
        yield from (scalar.plain, *scalar.choices[: scalar.choices.index(value)])
    elif scalar.ctype.is_float:
        yield scalar.plain
        yield from (each for each in plainer_numbers(value) if scalar.low <= each <= scalar.high)
    else:
        yield from toward(value, scalar.plain)


def _plainer_data(tensor: Tensor, array: Array) -> Iterator[Array]:
    if tensor.plain == 0:
        yield from plainer_values(array)
    elif tensor.ctype.is_float:
        if (array != tensor.plain).any():
            yield np.full_like(array, tensor.plain)
    else:
        yield from (each + tensor.plain for each in plainer_values(array - tensor.plain))
