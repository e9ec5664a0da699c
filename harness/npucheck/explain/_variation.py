"""Calls that differ from a failing one in a few numbers, for experiments."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

from npucheck.core._case import Case, PreconditionError
from npucheck.core._errors import SetupError
from npucheck.explain._facts import Describer
from npucheck.explain._rule import Facts, Rule, is_met
from npucheck.kernel._keys import KeyedSpace
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._formula import OverdueError, Values
from npucheck.search._solver import Numbers
from npucheck.shrink._point import refitted

_TRIES, _TRIES_IN_PAIRS, _TRIES_FOR_TENSORS = 12, 4, 3
_BYTES_ALWAYS_ALLOWED, _STEPS_ALWAYS_ALLOWED = 4096, 1 << 16
_GROWTH_ALLOWED, _DONORS_MIXED = 2.5, 24
_STEPS = (-1, -1, 1, 1, -2, 2, -3, 3, 4, -4, 8)


class Variant(NamedTuple):
    """`is_copy` says that some of its tensors are those of the failing call."""

    case: Case
    is_copy: bool


class Variation:
    """Each is placed as the `model` is. New values come from the `donors`, which were drawn.

    None meets a `shunned` rule. One that `roams` goes further, and favours rare values.
    """

    def __init__(
        self,
        describer: Describer,
        dice: Dice,
        model: Case,
        donors: Sequence[Facts],
        shunned: Sequence[Rule],
    ) -> None:
        self.data_decide = self.roams = False
        self._describer, self._space, self._dice = describer, describer.space, dice
        self._model, self._donors, self._shunned = model, donors, shunned
        space = self._space
        self._scalars = {each.name: each for each in space.scalars}
        self._free = [*space.axes, *self._scalars]
        self._nulls = {f"{each.name} is None": each.name for each in space.inputs if each.optional}
        self._flags = [*self._nulls, *(["in_place"] if space.can_run_in_place else [])]
        # The other numbers of each formula that it is in.
        self._kin: dict[str, list[str]] = {name: [] for name in self._free}
        for family in describer.families:
            for name, other in permutations([name for name in self._free if name in family], 2):
                self._kin[name].append(other)
        self._seen: set[tuple[Any, ...]] = set()
        known = {*space.stored, "in_place"} if not isinstance(space, KeyedSpace) else model.args
        self._extras = {key: value for key, value in model.args.items() if key not in known}

    @property
    def _keeps_data(self) -> bool:
        """Nothing says what a user's `adjust` set up, so only it may make a call's tensors."""
        steering = self._space.steering
        return self.data_decide and not (steering.binds and (steering.adjust or steering.draw))

    @property
    def changeable(self) -> list[str]:
        names = (*self._free, *self._flags)
        return [name for name in names if self._keeps_data or name not in self._describer.adjusted]

    def _variant(self, args: Values, *, is_copy: bool) -> Variant | None:
        """None if it is no valid call."""
        with _unless_refused():
            # Its numbers may contradict its tensors, as in their type. Read afresh, they cannot.
            if isinstance(self._space, KeyedSpace) or self._extras:
                args = {**args, **self._extras}
            self._space.values(args, self._describer.profile)
            return Variant(replace(self._model, args=args), is_copy)
        return None

    def redrawn(self, base: Case) -> Variant | None:
        """With the same numbers, and other tensors."""
        values = self._describer.values(base)
        return self._fresh(self._numbers(values, self._describer.facts(values)))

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
        kept: str = "",
    ) -> Variant | None:
        """One that `suits`. A name `among` those is changed first, and by any `ratio`.

        Those that are `idle` and not `kept` then come from some donor, as far as it still suits.
        """
        dice, values = self._dice, self._describer.values(base)
        start = self._numbers(values, facts)
        is_copy = self._keeps_data and dice.chance(0.75)
        names = [n for n in start if is_copy or n not in self._describer.adjusted]
        first = [name for name in self.behind(among) if name in names] or names
        is_good = partial(self._suits, values, facts, suits)
        for _ in range(_TRIES if names else 0):
            numbers, donor = dict(start), dice.pick(self._donors)
            chosen = [dice.pick(first), *(dice.pick(names) for _ in range(changes - 1))]
            for name in chosen[: None if ratio is None else 1]:
                numbers[name] = self._changed(name, start[name], donor, ratio)
            if numbers == start or not is_good(numbers):
                continue
            free = [name for name in idle if name in names and name not in (chosen[0], kept)]
            numbers = self._toward(self._odd(free) if self.roams else donor, numbers, free, is_good)
            if (key := tuple(numbers.values())) not in self._seen:
                self._seen.add(key)
                if variant := self._copied(values, numbers) if is_copy else self._fresh(numbers):
                    return variant
        return None

    def _odd(self, names: list[str]) -> Facts:
        """A donor in which rare values are nearly as likely as common ones."""
        some = [self._dice.pick(self._donors) for _ in range(_DONORS_MIXED)]
        values = ((n, dict.fromkeys(donor.get(n, math.nan) for donor in some)) for n in names)
        return {name: self._dice.pick([*distinct]) for name, distinct in values}

    def _toward(
        self, donor: Facts, numbers: Numbers, names: list[str], is_good: Callable[[Numbers], bool]
    ) -> Numbers:
        """One number at a time. One that cannot move alone may with a change to its kin."""
        dice, stuck = self._dice, []
        wanted = {name: self._donated(name, numbers[name], donor) for name in names}
        for name in dice.random.sample(names, len(names)):
            if wanted[name] != numbers[name]:
                if is_good(moved := {**numbers, name: wanted[name]}):
                    numbers = moved
                else:
                    stuck.append(name)
        for name in stuck * (_TRIES_IN_PAIRS if self.roams else 1):
            if numbers[name] != wanted[name] and (kin := self._kin.get(name)):
                other = dice.pick(kin)
                change = self._changed(other, numbers[other], donor, None)
                if is_good(moved := {**numbers, other: change, name: wanted[name]}):
                    numbers = moved
        return numbers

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
        self, base: Values, facts: Facts, suits: Callable[[Facts], bool], numbers: Numbers
    ) -> bool:
        values = None
        with _unless_refused():
            values = self._space.derived({name: numbers[name] for name in self._free})
        if values is None:
            return False
        for key, allowed in (("_bytes", _BYTES_ALWAYS_ALLOWED), ("_steps", _STEPS_ALWAYS_ALLOWED)):
            if values[key] > max(allowed, _GROWTH_ALLOWED * base[key]):
                return False
        facts = {**facts, **numbers, **self._describer.of_shape(values)}
        return suits(facts) and not any(is_met(rule, facts) for rule in self._shunned)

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
            if is_as_wanted and (self._keeps_data or self._describer.is_varied(point.known)):
                break
        return point

    def _fresh(self, numbers: Numbers) -> Variant | None:
        args = self._drawn(numbers)
        return None if args is None else self._variant(args, is_copy=False)

    def _copied(self, base: Values, numbers: Numbers) -> Variant | None:
        """At times one tensor is drawn afresh, to learn whether its contents matter."""
        space, dice = self._space, self._dice
        free = {name: numbers[name] for name in self._free}
        for args in refitted(space, space.args(base), free, {}):
            if space.inputs and dice.chance(0.4) and (fresh := self._drawn(numbers)):
                name = dice.pick(space.inputs).name
                args[name] = space.values(fresh, self._describer.profile)[name]
            with _unless_refused():
                if isinstance(space, KeyedSpace):
                    args = space.point_at(args, self._describer.profile)
                if variant := self._variant(args, is_copy=True):
                    return variant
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
