"""Keeps a reduced case among the calls that a user's `draw` and `adjust` can make.

Nothing says what `adjust` set up, such as an order or an index in range. But any values at all
come out of it as a legal call, so each simpler case is put through it again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from npucheck.core._case import PreconditionError, first_disagreement
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Difference
from npucheck.core._validation import Table
from npucheck.search._dice import Dice
from npucheck.search._formula import OverdueError, Values
from npucheck.search._space import Space
from npucheck.shrink._point import refitted, simpler_args

_ADJUSTMENTS = 6


def simpler_legal_args(space: Space, args: Values, wrong: Difference | None) -> Iterator[Values]:
    steering = space.steering
    if not (steering.binds and (steering.draw or steering.adjust)):
        yield from simpler_args(space, args, wrong, repairs=space.is_users)
        return
    complexity = _complexity(space, args)
    # Other seeds for each case, so that no one way of adjusting is all that is ever tried.
    seed = abs(hash(complexity))
    for simpler in _drawable(space, args, wrong):
        for adjusted in _adjusted(space, simpler, Dice(seed, 1024)):
            if adjusted is simpler or _complexity(space, adjusted) < complexity:
                yield adjusted


def _drawable(space: Space, args: Values, wrong: Difference | None) -> Iterator[Values]:
    """With what `draw` chose left as it is, or changed to another of its choices."""
    steering = space.steering
    numbers = space.numbers_in(args)
    redrawn = ({**numbers, **each} for each in steering.samples)
    simplest_first = sorted(redrawn, key=lambda each: _of_numbers(space, each))
    for each in simplest_first:
        if _of_numbers(space, each) < _of_numbers(space, numbers):
            yield from refitted(space, args, each, {})
    for simpler in simpler_args(space, args, wrong, repairs=True):
        try:
            changed = space.numbers_in(simpler)
        except PreconditionError:
            continue
        is_kept = all(changed[name] == numbers[name] for name in steering.drawn_names)
        if is_kept or steering.could_draw(changed):
            yield simpler


def _adjusted(space: Space, args: Values, dice: Dice) -> list[Values]:
    """`args` alone, if `adjust` may leave them as they are. Or else what it makes of them."""
    found, adjust = list[Values](), space.steering.adjust
    is_random = bool(adjust and {"rng", "dice"} & {*adjust.names})
    for _ in range(_ADJUSTMENTS if is_random else 1):
        try:
            changes = space.steering.adjusted(space.unconditioned(args, Table()), dice)
            adjusted = {**args, **{name: changes[name] for name in changes if name in args}}
            if not first_disagreement(adjusted, args):
                return [args]
            space.values(adjusted, Table())
        except OverdueError:
            raise
        except (PreconditionError, SetupError):
            continue
        found.append(adjusted)
    return found


def _of_numbers(space: Space, numbers: Values) -> tuple[Any, ...]:
    distances = [abs(numbers[each.name] - each.plain) for each in space.scalars]
    return sum(numbers[axis] for axis in space.axes), sum(map(bool, distances)), sum(distances)


def _complexity(space: Space, args: Values) -> tuple[Any, ...]:
    """It falls with every step, so that reduction ends."""
    arrays = [(each, args[each.name]) for each in space.inputs if args.get(each.name) is not None]
    offsets = [
        np.nan_to_num(array.astype(np.float64) - each.plain, nan=1, posinf=1, neginf=1)
        for each, array in arrays
    ]
    lengths, unplain, distance = _of_numbers(space, space.numbers_in(args))
    return (
        lengths,
        len(arrays) + bool(args.get("in_place")),
        unplain + sum(map(np.count_nonzero, offsets)),
        float(np.nan_to_num(distance) + sum(np.abs(each).sum() for each in offsets)),
    )
