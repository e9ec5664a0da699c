"""A legal call that can be varied, one or a few values at a time."""

import bisect
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from npucheck.core._case import Array, Case, PreconditionError
from npucheck.core._errors import SetupError
from npucheck.core._validation import Table
from npucheck.guidance._patterns import noise, small
from npucheck.kernel._keys import KeyedSpace
from npucheck.search._contents import draw_tensor
from npucheck.search._derivation import TooLargeError
from npucheck.search._dice import Dice
from npucheck.search._formula import OverdueError, Values
from npucheck.search._parameters import Tensor
from npucheck.search._solver import Numbers, place_in
from npucheck.search._space import Point, Space

# By name: a number, or for a tensor None or a function of its contents. There are three more names.
Changes: TypeAlias = Mapping[str, Any]
# These hold a Placement, a bool, and the names to keep when `adjust` is run again.
PLACEMENT, IN_PLACE, REFIT = "_placement", "in_place", "_refit"

_MOST_BYTES = 300 << 10
_REPAIRS = 40
_GROWTH = 127
_DRAWS, _SEEDS_TRIED = 4096, 24


class Form:
    """The calls of one space. `make` turns a point into a case, or raises PreconditionError."""

    def __init__(
        self,
        space: Space,
        profile: object,
        make: Callable[[Point], Case],
        stream_axis: str | None = None,
    ) -> None:
        self.stream_axis = stream_axis
        self.space = space
        self.profile = profile
        self.make = make
        self.scalars = {each.name: each for each in space.scalars}
        self.tensors = {each.name: each for each in space.inputs}
        self.free = [*space.axes, *self.scalars]
        # The values that each whole number may have, in order.
        self.domains: dict[str, Sequence[Any]] = dict(space.axes)
        for name, scalar in self.scalars.items():
            if scalar.choices:
                self.domains[name] = sorted(set(scalar.choices))
            elif not scalar.ctype.is_float:
                self.domains[name] = range(scalar.low, scalar.high + 1)
        self._adjusted: set[str] | None = None
        self._lenient_seed: int | None = None
        self.movable = [name for name in self.free if len(self.domains.get(name, "..")[:2]) > 1]
        # Scalars with a few values, which may each mean other shapes, as a broadcast's mask does.
        self.layouts = [n for n in self.scalars if 4 < len(self.domains.get(n, ())[:33]) < 33]

    def sample(self, case: Case, args: Values) -> "Sample":
        """`args` are those of the case's point."""
        plain = Case(
            case.call, case.args, case.fence, placement=case.placement._replace(interrupts=0)
        )
        return Sample(self, self.space.values(args, self.profile), plain)

    def snapped(self, name: str, value: float) -> Any:
        """The nearest value that the number may have, from below."""
        if (domain := self.domains.get(name)) is not None:
            # It may be lent by a float that is a NaN or an infinity.
            value = min(value, domain[-1]) if value > domain[0] else domain[0]
            return domain[place_in(domain, value if isinstance(domain[0], float) else round(value))]
        scalar = self.scalars[name]
        return scalar.ctype.held(float(min(max(value, scalar.low), scalar.high)))

    def adjusted(self, sample: "Sample", dice: Dice) -> set[str]:
        """The scalars that `adjust` was seen to choose."""
        if self._adjusted is None:
            self._adjusted = set()
            with suppress(PreconditionError, SetupError):
                values = {**sample.values, "_notes": {}}
                self._adjusted = self.space.steering.adjusted(values, dice).keys() & self.scalars
        return self._adjusted

    def lenient_luck(self, values: Values) -> Dice:
        """With which a user's `adjust` sets fewest values. It is always the same, so that a call
        differs from the last only in what was changed.
        """

        def count(seed: int) -> int:
            return len(self.space.steering.adjusted({**values, "_notes": {}}, Dice(seed, 1024)))

        if self._lenient_seed is None:
            self._lenient_seed = min(range(_SEEDS_TRIED), key=count)
        return Dice(self._lenient_seed, 1024)

    @cached_property
    def draws(self) -> list[Values]:
        """What a user's `draw` may choose. No call is made that it could not have."""
        steering, dice = self.space.steering, Dice(0, 1024)
        seen = [steering.drawn(Table(), dice, {}) for _ in range(_DRAWS)]
        return list({tuple(each.items()): each for each in seen}.values())


@dataclass(slots=True, eq=False)
class Sample:
    """`held` names the values that were set to take its path. A repair leaves those alone."""

    form: Form
    values: Values
    case: Case
    held: frozenset[str] = frozenset()

    def varied(self, changes: Changes, dice: Dice) -> "Sample | None":
        """With whatever else it takes to stay legal. None if nothing was found that does."""
        form, placement = self.form, changes.get(PLACEMENT, self.case.placement)
        try:
            derived = self._derived(changes, dice)
            if derived["_bytes"] > max(_MOST_BYTES, self.values["_bytes"]):
                return None
            with np.errstate(all="ignore"):  # A NaN or an infinity is checked like any value.
                point = self._point(derived, changes, dice)
            made = form.make(point)
        except OverdueError:
            raise
        except (PreconditionError, SetupError):  # `adjust` may not cope with what no draw gives it.
            return None
        case = Case(made.call, made.args, self.case.fence, placement=placement)
        return Sample(form, point.known, case, self.held)

    def outlined(self, numbers: Changes) -> "Sample | None":
        """With the sizes that follow from those numbers, but with no tensors and no repair."""
        try:
            free = {name: self.values[name] for name in self.form.free}
            return replace(self, values=self.form.space.derived({**free, **numbers}))
        except PreconditionError:
            return None

    def holding(self, names: Collection[str], *, only: bool = False) -> "Sample":
        return replace(self, held=frozenset(names) if only else self.held.union(names))

    def _derived(self, changes: Changes, dice: Dice) -> dict[str, Any]:
        form, space = self.form, self.form.space
        numbers = {name: changes.get(name, self.values[name]) for name in form.free}
        fixed = {name for name in form.free if name in changes}
        if space.steering.binds and space.steering.draw:
            if not fixed.isdisjoint(space.steering.drawn_names):
                numbers |= self._nearest_draw(numbers, fixed)
            fixed.update(space.steering.drawn_names)
        try:
            return space.derived(numbers)
        except TooLargeError:
            raise
        except PreconditionError as error:
            problem = str(error)
        for kept in dict.fromkeys([self.held | fixed, frozenset(fixed)]):
            free = [name for name in form.movable if name not in kept]
            with suppress(PreconditionError):
                point = dict(numbers)
                if space.is_users and space.repair(point, free, dice):
                    return space.derived(point)
            if free and (found := self._repaired(numbers, problem, free, fixed, dice)):
                return found
        raise PreconditionError(problem)

    def _nearest_draw(self, numbers: Numbers, fixed: Collection[str]) -> Values:
        def distance(drawn: Values) -> tuple[float, int]:
            misses = [abs(drawn[name] - numbers[name]) for name in fixed if name in drawn]
            return sum(misses), sum(value != numbers[name] for name, value in drawn.items())

        return min(self.form.draws, key=distance)

    def _repaired(
        self, numbers: Numbers, problem: str, free: list[str], fixed: Collection[str], dice: Dice
    ) -> dict[str, Any] | None:
        """Moves one number at a time. A move is kept if another condition is then in the way."""
        form, met = self.form, {problem}
        hints = [numbers[name] for name in sorted(fixed)] or [1]
        if grown := self._grown(
            numbers, [name for name in free if name in form.space.axes], problem
        ):
            return grown
        for _ in range(_REPAIRS):
            named = [name for name in _words_in(problem) if name in free]
            name, hint = dice.pick(named if named and dice.chance(0.8) else free), dice.pick(hints)
            value = numbers[name]
            guesses = hint, hint + 1, 2 * hint + 1, value * hint, value + hint, 3 * value + 2, 0, 0
            tried = {**numbers, name: form.snapped(name, dice.pick(guesses))}
            try:
                return form.space.derived(tried)
            except PreconditionError as error:
                if named and str(error) not in met:
                    numbers, problem = tried, str(error)
                    met.add(problem)
        return None

    def _grown(self, numbers: Numbers, axes: Sequence[str], problem: str) -> dict[str, Any] | None:
        """For an output that would be empty: one axis or two, made just long enough."""
        form = self.form

        def is_legal(numbers: Numbers, axis: str, length: int) -> bool:
            try:
                form.space.derived({**numbers, axis: form.snapped(axis, length)})
            except PreconditionError:
                return False
            return True

        groups = (*zip(axes), *itertools.combinations(axes[:4], 2))
        for group in groups if "is at least 1" in problem else ():
            longer = numbers | {axis: form.snapped(axis, numbers[axis] + _GROWTH) for axis in group}
            if is_legal(longer, group[0], longer[group[0]]):
                for axis in group:
                    lengths = range(numbers[axis], longer[axis])
                    place = bisect.bisect(lengths, False, key=partial(is_legal, longer, axis))
                    longer[axis] = form.snapped(axis, lengths.start + place)
                return form.space.derived(longer)
        return None

    def _point(self, values: dict[str, Any], changes: Changes, dice: Dice) -> Point:
        space = self.form.space
        values["in_place"] = changes.get(IN_PLACE, self.values.get("in_place", False))
        for name, tensor in self.form.tensors.items():
            values[name] = self._contents(tensor, values["_shapes"][name], changes, dice)
        kept = changes.get(REFIT, self.held) | changes.keys()
        problem = None
        for tried, refits in self._tries(values, changes, kept, dice):
            try:
                return self._checked(tried, kept if refits else None, changes, dice)
            except PreconditionError as error:
                problem = error
            if not space.inputs:
                break
        assert problem
        raise problem

    def _tries(
        self, values: Values, changes: Changes, kept: Collection[str], dice: Dice
    ) -> Iterator[tuple[dict[str, Any], bool]]:
        """As it is, put through `adjust`, and with other data: first too small to overflow."""
        form, steering = self.form, self.form.space.steering
        is_stale = any(
            tensor.has_any_type and values[name] is not self.values[name] and name not in changes
            for name, tensor in form.tensors.items()
        )
        if not (steering.adjust and (steering.binds or is_stale or REFIT in changes)):
            yield {**values, "_notes": {}}, False
        if steering.adjust:
            yield {**values, "_notes": {}}, True
        for pattern in (small, noise):
            others = {
                name: pattern(tensor, values[name], dice)
                for name, tensor in form.tensors.items()
                if name not in kept
                and tensor._is_drawn
                and values[name] is not None
                and values[name].size
            }
            yield {**values, **others, "_notes": {}}, True

    def _checked(
        self, values: dict[str, Any], kept: Collection[str] | None, changes: Changes, dice: Dice
    ) -> Point:
        """Unless `kept` is None, `adjust` replaces all else. A user's replaces what it likes."""
        space, profile = self.form.space, self.form.profile
        changed = {name: values[name] for name in self.form.tensors if name in changes}
        if kept is not None:
            given, binds = {**values, "profile": profile}, space.steering.binds
            chosen = (
                None if binds and REFIT not in changes else space.steering.adjusted(given, dice)
            )
            if chosen is None or (binds and not chosen.keys().isdisjoint(changes[REFIT])):
                chosen = space.steering.adjusted(given, self.form.lenient_luck(given))
            for name, value in chosen.items():
                if binds or name not in kept:
                    changed[name] = value
        point = space.point(values, changed, profile)
        if isinstance(space, KeyedSpace):  # Some of its conditions are only checked on reading.
            point = space.point_of(space.values(dict(point), profile))
        for other in space.narrower:
            other.values(dict(point), profile)
        return point

    def _contents(
        self, tensor: Tensor, shape: tuple[int, ...], changes: Changes, dice: Dice
    ) -> Array | None:
        name, array = tensor.name, self.values[tensor.name]
        if changes.get(name, array) is None:
            return None
        if array is None:
            is_drawn = tensor._is_drawn
            array = (
                draw_tensor(tensor, shape, dice)
                if is_drawn
                else np.zeros(shape, tensor.ctype.dtype)
            )
        elif shape != self.values["_shapes"][name]:
            if tensor.has_any_type or not array.size:
                array = draw_tensor(tensor, shape, dice)
            for axis, length in enumerate(shape):
                if array.shape[axis] != length:
                    array = array.take(np.arange(length) % array.shape[axis], axis)
        contents: Array = changes[name](array) if name in changes and array.size else array
        return contents


@lru_cache(256)
def _words_in(problem: str) -> list[str]:
    return re.findall(r"\w+", problem)
