"""Points of a space, at random.

Several are drawn in step: the numbers of each, then the tensors of each, and so on. The code of a
step then stays in the processor's caches, which makes a draw half again as fast.
"""

import itertools
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from npucheck.core._case import PreconditionError
from npucheck.search._contents import draw_layers, draw_scalar
from npucheck.search._dice import Dice
from npucheck.search._formula import NOTHING, Values
from npucheck.search._sizing import draw_axes, sized
from npucheck.search._space import Point, Space
from npucheck.wire._recipes import cook

T = TypeVar("T")
# Work that pauses after each step.
_Steps: TypeAlias = Generator[None, None, T]

_TRIES = 30
_TRIES_WITH_WISHES = 3
_IN_STEP = 128


class Wanted(NamedTuple):
    """`pinned` values are kept, and `wished` ones only while they do."""

    dice: Dice
    pinned: Values = NOTHING
    wished: Values = NOTHING


def draw_points(space: Space, profile: object, wanted: Iterable[Wanted]) -> Iterator[Point | None]:
    """One for each that is wanted, in order, or None if nothing fits."""
    rest = iter(wanted)
    while batch := [_drawing(space, profile, *each) for each in itertools.islice(rest, _IN_STEP)]:
        yield from _in_step(batch)


def draw_point(
    space: Space, profile: object, dice: Dice, pinned: Values = NOTHING, wished: Values = NOTHING
) -> Point | None:
    return _in_step([_drawing(space, profile, dice, pinned, wished)])[0]


def try_point(space: Space, profile: object, dice: Dice, *, solves: bool) -> Point:
    """One try. Raises PreconditionError, which says what stood in its way."""
    return _in_step([_trying(space, profile, dice, NOTHING, NOTHING, solves=solves)])[0]


def _in_step(works: Sequence[_Steps[T]]) -> list[T]:
    results: list[Any] = [None] * len(works)
    going = list(enumerate(works))
    while going:
        unfinished = []
        for each in going:
            try:
                next(each[1])
                unfinished.append(each)
            except StopIteration as end:
                results[each[0]] = end.value
        going = unfinished
    return results


def _drawing(
    space: Space, profile: object, dice: Dice, pinned: Values, wished: Values
) -> _Steps[Point | None]:
    for attempt in range(_TRIES):
        # A repaired point tends to lie on the edge of a condition, so chance goes first.
        solves = space.is_users and (attempt > 0 or dice.large)
        wishes = wished if attempt < _TRIES_WITH_WISHES else NOTHING
        try:
            return (yield from _trying(space, profile, dice, pinned, wishes, solves=solves))
        except PreconditionError:
            continue
    return None


def _trying(
    space: Space, profile: object, dice: Dice, pinned: Values, wished: Values, *, solves: bool
) -> _Steps[Point]:
    """Numbers, then tensors to fit, then what `adjust` makes of both. Raises PreconditionError."""
    steering = space.steering
    fixed = {**steering.drawn(profile, dice, pinned), **pinned}
    yield
    is_aimed = bool(wished) and not wished.keys().isdisjoint(space.axes)
    axes = (
        {axis: wished[axis] for axis in space.axes} if is_aimed else draw_axes(space, dice, fixed)
    )
    numbers = {**axes, **fixed}
    _add_scalars(space, numbers, wished, dice)
    space.require_lengths(fixed)
    yield
    values = sized(space, numbers, dice, fixed, pinned, solves=solves, is_aimed=is_aimed)
    yield
    changes, shapes, recipes = {}, values["_shapes"], []
    for tensor in space.inputs:
        if pinned.get(tensor.name) is not None:
            changes[tensor.name] = values[tensor.name] = pinned[tensor.name]
        elif tensor.optional and dice.chance(0.25):
            values[tensor.name] = None
        elif tensor._is_drawn:
            recipes.append((tensor, draw_layers(tensor, shapes[tensor.name], dice)))
        else:
            values[tensor.name] = np.zeros(shapes[tensor.name], tensor.ctype.dtype)
    values.setdefault("in_place", space.can_run_in_place and dice.chance(0.25))
    yield
    for tensor, layers in recipes:
        values[tensor.name] = cook(layers, tensor.ctype.dtype, shapes[tensor.name])
    yield
    for name, value in steering.adjusted(values, dice).items():
        changes[name] = value if steering.binds else pinned.get(name, value)
    yield
    point = space.point(values, changes, profile)
    for other in space.narrower:
        other.values(dict(point), profile)
    return point


def _add_scalars(space: Space, numbers: dict[str, Any], wished: Values, dice: Dice) -> None:
    for scalar in space.scalars:
        name = scalar.name
        if name in numbers:
            value = numbers[name]
        elif name in wished and dice.chance(0.5):
            value = wished[name]
        else:
            value = draw_scalar(scalar, dice)
        is_held = type(value) is scalar.ctype.exact_type
        numbers[name] = value if is_held else scalar.ctype.held(value)
