"""Calls that differ from a failing one in a few numbers, for experiments."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from npucheck.core._case import Case, PreconditionError
from npucheck.core._errors import SetupError
from npucheck.explain._facts import Describer
from npucheck.explain._rule import Facts
from npucheck.kernel._keys import KeyedSpace
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._formula import OverdueError, Values
from npucheck.search._solver import Numbers
from npucheck.shrink._point import refitted

_TRIES, _TRIES_FOR_TENSORS = 12, 3
_BYTES_ALWAYS_ALLOWED, _STEPS_ALWAYS_ALLOWED = 4096, 1 << 16
_GROWTH_ALLOWED, _CHANCE_OF_A_DONATION = 2.5, 0.8
_STEPS = (-1, -1, 1, 1, -2, 2, -3, 3, 4, -4, 8)


class Variant(NamedTuple):
    """`is_copy` says that some of its tensors are those of the failing call."""

    case: Case
    is_copy: bool


class Variation:
    """Each is placed as the `model` is. New values come from the `donors`, which were drawn."""

    def __init__(
        self, describer: Describer, dice: Dice, model: Case, donors: Sequence[Facts]
    ) -> None:
        self.keeps_data = False
        self._describer, self._space, self._dice = describer, describer.space, dice
        self._model, self._donors = model, donors
        space = self._space
        self._scalars = {each.name: each for each in space.scalars}
        self._free = [*space.axes, *self._scalars]
        self._nulls = {f"{each.name} is None": each.name for each in space.inputs if each.optional}
        self._flags = [*self._nulls, *(["in_place"] if space.can_run_in_place else [])]
        self._seen: set[tuple[Any, ...]] = set()
        known = {*space.stored, "in_place"} if not isinstance(space, KeyedSpace) else model.args
        self._extras = {key: value for key, value in model.args.items() if key not in known}

    @property
    def may_keep_data(self) -> bool:
        """Nothing says what a user's `adjust` set up, so only it may make a call's tensors."""
        steering = self._space.steering
        return not (steering.binds and (steering.adjust or steering.draw))

    @property
    def changeable(self) -> list[str]:
        names = (*self._free, *self._flags)
        return [name for name in names if self.keeps_data or name not in self._describer.adjusted]

    def placed(self, args: Values) -> Case:
        return replace(self._model, args={**args, **self._extras} if self._extras else args)

    def redrawn(self, base: Case) -> Case | None:
        """With the same numbers, and other tensors."""
        values = self._describer.values(base)
        args = self._drawn(self._numbers(values, self._describer.facts(values)))
        return None if args is None else self.placed(args)

    def near(
        self,
        base: Case,
        facts: Facts,
        changes: int,
        suits: Callable[[Facts], bool] = lambda facts: True,
        *,
        among: Sequence[str] = (),
        ratio: float | None = None,
        idle: Sequence[str] = (),
    ) -> Variant | None:
        """One that `suits`. A name `among` those is changed first, and by any `ratio`.

        Most of the numbers that are `idle` come from some donor.
        """
        dice, values = self._dice, self._describer.values(base)
        start = self._numbers(values, facts)
        is_copy = self.keeps_data and dice.chance(0.75)
        names = [n for n in start if is_copy or n not in self._describer.adjusted]
        others = [name for name in names if name not in idle] or names
        first = [name for name in self.behind(among) if name in names] or others
        idle = [name for name in idle if name in names]
        for attempt in range(_TRIES if names else 0):
            numbers, donor = dict(start), dice.pick(self._donors)
            for name in idle:
                if dice.chance(_CHANCE_OF_A_DONATION * (1 - attempt / _TRIES)):
                    numbers[name] = self._donated(name, numbers[name], donor)
            chosen = [dice.pick(first), *(dice.pick(others) for _ in range(changes - 1))]
            for name in chosen[: None if ratio is None else 1]:
                numbers[name] = self._changed(name, start[name], donor, ratio)
            key = tuple(numbers.values())
            if (
                key not in self._seen
                and numbers != start
                and self._suits(numbers, values, facts, suits)
            ):
                self._seen.add(key)
                args = self._copied(values, numbers) if is_copy else self._drawn(numbers)
                if args is not None:
                    return Variant(self.placed(args), is_copy)
        return None

    def _numbers(self, values: Values, facts: Facts) -> Numbers:
        numbers = {name: values[name] for name in self._free}
        return numbers | {name: facts[name] for name in self._flags if name in facts}

    def behind(self, names: Sequence[str]) -> list[str]:
        """The changeable numbers that those are, or follow from."""
        found = list(names)
        shapes = {f"{each.name}.size": each for each in self._space.inputs}
        for name in names:
            if name in shapes:
                found += self._space.axes_of(shapes[name])
            elif name not in self._free and name not in self._flags:
                families = [each for each in self._describer.families if name in each]
                found += sorted(min(families, key=len, default=()))
        return [name for name in self.changeable if name in found]

    def _donated(self, name: str, value: Any, donor: Facts) -> Any:
        given = donor.get(name, math.nan)
        return type(value)(given) if abs(given) < 2**53 else value

    def _changed(self, name: str, value: Any, donor: Facts, ratio: float | None) -> Any:
        dice, scalar = self._dice, self._scalars.get(name)
        if name in self._flags or name in self._describer.flags:
            return type(value)(not value)
        if scalar and scalar.choices:
            return dice.pick(scalar.choices)
        luck = dice.share()
        if ratio is not None:
            wanted = value * ratio + dice.pick((0, 0, 1))
        elif luck < 0.4:
            wanted = donor.get(name, value)
        elif luck < 0.75:
            wanted = value + dice.pick(_STEPS)
        elif luck < 0.85:
            wanted = scalar.plain if scalar else 1
        else:
            wanted = value * dice.pick((0.5, 2))
        if not math.isfinite(wanted):
            return value
        if scalar is None:
            return self._space.at_most(name, int(wanted))
        wanted = min(max(wanted, scalar.low), scalar.high)
        return scalar.ctype.held(wanted if scalar.ctype.is_float else int(wanted))

    def _suits(
        self, numbers: Numbers, base: Values, facts: Facts, suits: Callable[[Facts], bool]
    ) -> bool:
        values = None
        with _unless_refused():
            values = self._space.derived({name: numbers[name] for name in self._free})
        if values is None:
            return False
        for key, allowed in (("_bytes", _BYTES_ALWAYS_ALLOWED), ("_steps", _STEPS_ALWAYS_ALLOWED)):
            if values[key] > max(allowed, _GROWTH_ALLOWED * base[key]):
                return False
        return suits({**facts, **numbers, **self._describer.of_shape(values)})

    def _drawn(self, numbers: Numbers) -> Values | None:
        pinned = {n: numbers[n] for n in self._free if n not in self._describer.adjusted}
        pinned["in_place"] = bool(numbers.get("in_place"))
        nulls = {name: bool(numbers.get(flag)) for flag, name in self._nulls.items()}
        pinned |= {name: None for name, is_null in nulls.items() if is_null}
        point = None
        for _ in range(_TRIES_FOR_TENSORS):
            with _unless_refused():
                point = draw_point(self._space, self._describer.profile, self._dice, pinned)
            if not point:
                break
            is_as_wanted = all((point.known[name] is None) == nulls[name] for name in nulls)
            if is_as_wanted and (self.keeps_data or self._describer.is_varied(point.known)):
                break
        return point

    def _copied(self, base: Values, numbers: Numbers) -> Values | None:
        """At times one tensor is drawn afresh, to learn whether its contents matter."""
        space, dice = self._space, self._dice
        free = {name: numbers[name] for name in self._free}
        for args in refitted(space, space.args(base), free, {}):
            if space.inputs and dice.chance(0.4) and (fresh := self._drawn(numbers)):
                name = dice.pick(space.inputs).name
                args[name] = space.values(fresh, self._describer.profile)[name]
            with _unless_refused():
                if isinstance(space, KeyedSpace):
                    return space.point_at(args, self._describer.profile)
                space.values(args, self._describer.profile)
                return args
        return None


@contextmanager
def _unless_refused() -> Iterator[None]:
    """A declaration's formulas need cope only with the numbers that its `draw` chooses."""
    try:
        yield
    except OverdueError:
        raise
    except (PreconditionError, SetupError):
        pass
