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
    names, lengths = tuple(space.axes), {}
    long = (dice.pick(names), dice.pick(names)) if names else ()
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
    is_listed = space.is_users and any(axis in pinned for axis in space.listed)
    cutter = _Cutter(space, point, free, dice, is_aimed=is_aimed, is_listed=is_listed)
    values = cutter.within(budget, fixed)
    if not (space.steering.binds or (values and values["_bytes"] <= budget)):
        # What a built-in `draw` chose may pass the budget, but not without limit.
        longest = max([pinned[axis] for axis in space.axes if axis in pinned], default=0)
        values = cutter.within(max(budget, 24 * dice.budget) + 8 * longest, pinned)
    if values is None:
        raise TooLargeError(
            f"no tensor is too large, and the axes' product is {_MOST_UNCUT_STEPS:,} or less"
        )
    return values


def _widened(space: Space, budget: int, dice: Dice) -> int:
    """Where even the smallest call is large, the usual budget would allow no other."""
    wide = budget * min(_MOST_WIDENING, max(1, math.isqrt(space.steps(space.smallest))))
    return wide if dice.chance(0.25) else min(wide, max(budget, _BYTES_OF_A_SMALL_TARGET))


class _Cutter:
    """Shortens the axes of `point`, and then moves what is `free` as `requires` asks."""

    def __init__(
        self,
        space: Space,
        point: Numbers,
        free: Collection[str],
        dice: Dice,
        *,
        is_aimed: bool,
        is_listed: bool,
    ) -> None:
        self._space = space
        self._point = point
        self._free = free
        self._dice = dice
        self._is_aimed = is_aimed
        self._uncut_steps = MOST_LISTED_STEPS if is_listed else _MOST_UNCUT_STEPS
        self._vain_cuts = 0
        self._values: dict[str, Any] | None = None

    def within(self, budget: int, kept: Values) -> dict[str, Any] | None:
        """Once no other axis can be cut, it may pass the budget. None if it is far too large."""
        space, point = self._space, self._point
        most = _MOST_UNCUT_STEPS if self._is_aimed else min(_MOST_STEPS, budget * _STEPS_PER_BYTE)
        while True:
            steps = space.steps(point)
            if steps <= most and (values := self._derived()) and values["_bytes"] <= budget:
                return values
            cuttable = [
                axis
                for axis, lengths in space.axes.items()
                if axis not in kept and point[axis] > (lengths[0] or 1)
            ]
            if not cuttable or self._vain_cuts >= _MOST_VAIN_CUTS:
                return self._derived() if steps <= self._uncut_steps else None
            self._cut(cuttable)

    def _derived(self) -> dict[str, Any] | None:
        try:
            self._values = self._values or self._space.derived(self._point)
        except TooLargeError:
            return None
        return self._values

    def _cut(self, cuttable: list[str]) -> None:
        self._values = None
        space, point, dice = self._space, self._point, self._dice
        axis = max(cuttable, key=lambda axis: point[axis] * dice.share())
        shorter = space.at_most(axis, max(1, int(point[axis] * (0.3 + dice.share() / 2))))
        if not self._free:
            point[axis] = shorter
            return
        cut = {**point, axis: shorter}
        if space.repair(cut, self._free, dice, {each: cut[each] for each in space.axes}):
            point.update(cut)
        else:
            self._vain_cuts += 1
