"""The lengths of a call's axes: drawn, repaired to meet `requires`, and cut to a budget."""

import math
from collections.abc import Collection
from typing import Any

from npucheck.search._derivation import TooLargeError
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._reach import MOST_LISTED_STEPS
from npucheck.search._solver import Numbers
from npucheck.search._space import Space

_MOST_STEPS = 1 << 21
_MOST_UNCUT_STEPS = 1 << 23
_STEPS_PER_BYTE = 64
_MOST_WIDENING = 32
# Most calls must fit any target, or too few would be judged.
_BYTES_OF_A_SMALL_TARGET = 12 << 10
_MOST_VAIN_CUTS = 4


def draw_axes(space: Space, dice: Dice, fixed: Values) -> Numbers:
    """One or two axes are long, so that each in turn gets past its vector width.

    A user's axis goes by its own lengths, which suits those that start high or go in steps.
    """
    names = list(space.axes)
    long = {dice.pick(names), dice.pick(names)} if names else set()
    lengths = {}
    for axis, allowed in space.axes.items():
        if axis in fixed:
            continue
        if len(allowed) <= 8 or dice.chance(0.04):
            lengths[axis] = allowed[dice.edgy(0, min(len(allowed), 8) - 1)]
            continue
        limit = dice.budget if axis in long else dice.pick((1, 3, 5, 9, 20))
        if space.is_users and allowed[0]:
            lengths[axis] = allowed[dice.count(min(limit, len(allowed))) - 1]
        else:
            limit *= 1 if axis in long else max(1, allowed[0])
            lengths[axis] = space.at_most(axis, dice.count(min(limit, allowed[-1])))
    return lengths


def sized(
    space: Space,
    point: Numbers,
    dice: Dice,
    fixed: Values,
    pinned: Values,
    *,
    solves: bool,
    is_aimed: bool,
) -> dict[str, Any]:
    """What follows from `point`, once it fits the budget. Raises PreconditionError.

    `fixed` has what `draw` chose and what is `pinned`. A point that `is_aimed` is large on purpose.
    """
    free = [name for name in point if name not in fixed] if solves else []
    if solves and not space.repair(point, free, dice):
        space.derived(point)  # Says which condition it breaks.
    budget = dice.budget
    if not dice.large:
        budget *= max(1, len(space.axes) - 1)
        budget = _widened(space, budget, dice) if space.is_users else budget
    # What a built-in `draw` chose may pass the budget, but not without limit.
    longest = max((pinned[axis] for axis in space.axes if axis in pinned), default=0)
    rounds = [(fixed, budget)]
    if not space.steering.binds:
        rounds.append((pinned, max(budget, 24 * dice.budget) + 8 * longest))
    is_listed = space.is_users and any(axis in pinned for axis in space.listed)
    for kept, most in rounds:
        cutter = _Cutter(
            space, point, [axis for axis in space.axes if axis not in kept], free, dice
        )
        steps = _MOST_UNCUT_STEPS if is_aimed else min(_MOST_STEPS, most * _STEPS_PER_BYTE)
        values = cutter.within(most, steps, MOST_LISTED_STEPS if is_listed else _MOST_UNCUT_STEPS)
        if values and values["_bytes"] <= most:
            break
    if values is None:
        raise TooLargeError(
            f"no tensor is too large, and the axes' product is {_MOST_UNCUT_STEPS:,} or less"
        )
    return values


def _widened(space: Space, budget: int, dice: Dice) -> int:
    """Where even the smallest call is large, the usual budget would allow no other."""
    wide = budget * min(_MOST_WIDENING, max(1, math.isqrt(space.steps(space.smallest))))
    return wide if dice.chance(0.25) else min(wide, max(budget, _BYTES_OF_A_SMALL_TARGET))


def _derived(space: Space, point: Numbers) -> dict[str, Any] | None:
    try:
        return space.derived(point)
    except TooLargeError:
        return None


class _Cutter:
    """Shortens the `axes` of `point`, and then moves what is `free` as `requires` asks."""

    def __init__(
        self, space: Space, point: Numbers, axes: list[str], free: Collection[str], dice: Dice
    ) -> None:
        self._space = space
        self._point = point
        self._axes = axes
        self._free = free
        self._dice = dice
        self._vain_cuts = 0

    def within(self, budget: int, steps: int, uncut_steps: int) -> dict[str, Any] | None:
        """It may take `uncut_steps` once no axis can be cut. None if it is too large even so."""
        space, point = self._space, self._point
        while True:
            cuttable = [axis for axis in self._axes if point[axis] > max(1, space.axes[axis][0])]
            can_cut = cuttable and self._vain_cuts < _MOST_VAIN_CUTS
            values = None
            if space.steps(point) <= (steps if can_cut else uncut_steps):
                values = _derived(space, point)
            if not can_cut or (values and values["_bytes"] <= budget):
                return values
            self._cut(cuttable)

    def _cut(self, cuttable: list[str]) -> None:
        space, point, dice = self._space, self._point, self._dice
        axis = max(cuttable, key=lambda axis: point[axis] * dice.random.random())
        shorter = space.at_most(axis, max(1, int(point[axis] * dice.random.uniform(0.3, 0.8))))
        if not self._free:
            point[axis] = shorter
            return
        cut = {**point, axis: shorter}
        if space.repair(cut, self._free, dice, {each: cut[each] for each in space.axes}):
            point.update(cut)
        else:
            self._vain_cuts += 1
