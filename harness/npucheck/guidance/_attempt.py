"""Moves one call until a comparison in the code comes out the other way.

From the comparison's slopes come the moves: along a line, to a multiple, to the digits of a packed
key, or to the factors of a product. Where no number has a say, the tensors' contents or the flags
that were set before may have.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from npucheck.core._case import Array
from npucheck.guidance import _patterns as patterns
from npucheck.guidance._joint_moves import as_digits, as_factors
from npucheck.guidance._knobs import (
    EVERY_ELEMENT,
    Knob,
    aligned,
    next_to,
    patterned,
    present,
    shifted,
)
from npucheck.guidance._neighbourhood import (
    FEW_HITS,
    Neighbourhood,
    Slope,
    sites_before,
    substitutions,
)
from npucheck.guidance._prober import Probe, Prober, cost_of
from npucheck.guidance._sample import PLACEMENT, REFIT, Changes
from npucheck.wire._traces import EQUAL, Comparison

_STEPS_ON_A_LINE = 5
_FEW_VALUES, _PLACES = 17, 8
# In the order of their first use: the site itself, a loop's body, and what came before.
_NEIGHBOURS = (0, 1, -1, 2, -2, -3)
_FLAGS_LOOKED_AT = 14
_CALLS_IN_A_STAGE = 45
_GOALS_WITH_FLAGS = 3


class Goal(NamedTuple):
    """That the first operand at `site` exceed the second by `gap`. It may be met sooner."""

    site: int
    gap: int
    is_met: Callable[[], bool]


class Attempt:
    """The nudges of its `base` serve any number of goals."""

    def __init__(self, prober: Prober, base: Probe) -> None:
        self.base = base
        self._prober = prober
        self._dice = prober.dice
        self._form = base.sample.form
        self._near = Neighbourhood(prober, base)
        self._widened: set[str] = set()
        self._patterned: set[str] = set()
        self._flags_left = _GOALS_WITH_FLAGS
        self._cost_of_a_call = min(3, cost_of(base.trace))
        self._goal = Goal(0, 0, lambda: True)
        self._limit = 0.0

    def solve(self, goal: Goal, *, thorough: bool = True) -> bool:
        """False if nothing in the call was seen to bear on the comparison."""
        self._goal, self._limit, site = goal, math.inf, goal.site
        seen = self.base.trace.comparison(site)
        assert seen
        is_in_a_loop = seen.hits > FEW_HITS
        if not (self._near.nudged or is_in_a_loop):
            self._try(self.base, substitutions(self.base.sample, seen, goal.gap))
        if goal.is_met():
            return True
        self._near.nudge()
        numbers = {self.base.sample.values[name] for name in self._form.movable} - {0, 1}
        is_inert = self._prober.reach.is_well_tried(site) and numbers.isdisjoint(seen[:2])
        if is_in_a_loop and is_inert and not self._near.influences(site):
            return False
        stages = [self._follow_slopes, self._widen, self._change_contents, self._shake]
        if not is_in_a_loop and self._flags_left:
            is_a_flag = (
                seen.second == 0 and seen.first in (0, 1) and not self._near.influences(site)
            )
            stages.insert(0 if is_a_flag else len(stages), self._set_flags)
        for stage in stages if thorough else [self._follow_slopes]:
            self._limit = self._prober.spent + self._cost_of_a_call * _CALLS_IN_A_STAGE / (
                1 if thorough else 4
            )
            if not self._is_over:
                stage()
        return bool(self._near.influences(site)) or goal.is_met()

    @property
    def _is_over(self) -> bool:
        return self._goal.is_met() or self._prober.spent > self._limit

    def _try(self, start: Probe, changes: Iterable[Changes]) -> list[Probe]:
        """A few at a time, until the goal is met."""
        found, rest = list[Probe](), iter(changes)
        while not self._is_over and (batch := list(itertools.islice(rest, 3))):
            found += filter(None, self._prober.vary(start, batch, hold=True))
        return found

    def _keeping_to_the_path(self, start: Probe, changes: Changes) -> Probe | None:
        return self._near.moved(start, changes, self._goal.site)

    def _distance(self, probe: Probe | None, site: int = 0, gap: int | None = None) -> float:
        seen = probe and probe.trace.comparison(site or self._goal.site)
        if not seen or not math.isfinite(seen.gap):
            return math.inf
        return abs(seen.gap - (self._goal.gap if gap is None else gap))

    def _follow_slopes(self, only: Sequence[str] = ()) -> None:
        slopes, best = self._near.slopes(self._goal.site), self.base
        chosen = [slope for slope in slopes if not only or slope.knob.name in only]
        if not chosen:
            return
        self._try(self.base, as_digits(self.base, self._goal.site, self._goal.gap, slopes))
        for slope in chosen[:4]:
            best = min(best, self._along(self.base, slope), key=self._distance)
        if len(slopes) > 1:
            for changes in as_factors(
                self.base, self._goal.site, self._goal.gap, slopes, self._dice
            ):
                if not self._is_over:
                    self._keeping_to_the_path(self.base, changes)
            for slope in sorted(slopes, key=lambda each: -abs(each.rise / each.unit))[:5]:
                best = best if best is self.base else self._along(best, slope)
        together = {}
        for slope in chosen[:3]:
            tried = self._try(self.base, self._round_values(slope))
            # A number less its remainder is a multiple, whatever the divisor.
            wrapped = [
                each for each in tried if self._distance(each) + 8 < slope.knob.of(each.sample)
            ]
            if wrapped and slope.knob.name in self._form.space.axes:
                self._along(min(wrapped, key=lambda each: slope.knob.of(each.sample)), slope)
            nearest = min([self.base, *tried], key=self._bits_apart)
            together[slope.knob.name] = slope.knob.of(nearest.sample)
        self._try(self.base, [together] if len(together) > 1 else [])

    def _bits_apart(self, probe: Probe) -> float:
        """For a test of several numbers at once, as in `(a | b) & 3`."""
        seen = probe.trace.comparison(self._goal.site)
        if not seen or not isinstance(seen.gap, int):
            return math.inf
        differing = int(seen.first) ^ int(seen.second + self._goal.gap)
        return (differing % (1 << seen.bits)).bit_count()

    def _along(self, start: Probe, slope: Slope) -> Probe:
        """The secant method, on one knob. Returns the nearest that it came."""
        knob, rate, site = slope.knob, slope.rise / slope.unit, self._goal.site
        best = current = start
        tried = {knob.of(start.sample)}
        for _ in range(_STEPS_ON_A_LINE):
            seen, value = current.trace.comparison(site), knob.of(current.sample)
            if self._is_over or seen is None or not math.isfinite(seen.gap / rate + value):
                break
            step = (self._goal.gap - seen.gap) / rate
            in_units = math.copysign(math.ceil(abs(step / slope.unit)) * abs(slope.unit), step)
            wanted = (
                [value + step] if isinstance(value, float) else [value + step, value + in_units]
            )
            if isinstance(value, float) and value * wanted[0] < 0:  # It may go by the logarithm.
                wanted.insert(0, value * 2.0 ** max(-30, step / value))
            moved = None
            for each in (knob.snapped(start.sample, each) for each in wanted):
                if each not in tried and not moved:
                    tried.add(each)
                    moved = self._keeping_to_the_path(current, knob.set(current.sample, each))
            after = moved and moved.trace.comparison(site)
            if not (moved and after) or knob.of(moved.sample) == value:
                break
            # Where a division has rounded the move away, the next is longer.
            rate = (after.gap - seen.gap) / (knob.of(moved.sample) - value) or rate / 3
            current, best = moved, min(best, moved, key=self._distance)
        return best

    def _round_values(self, slope: Slope) -> Iterator[Changes]:
        """For a remainder, a mask or a lookup, where the slope holds only nearby."""
        name, sample = slope.knob.name, self.base.sample
        value, domain = sample.values[name], self._form.domains.get(name)
        seen = self.base.trace.comparison(self._goal.site)
        assert seen
        if domain is None:
            power = 2.0 ** round(math.log2(abs(value))) if value and math.isfinite(value) else 1
            values: Iterable[Any] = (power, power / 2, 1, 0, round(value) if power > 1 else 0.5)
        elif len(domain[:_FEW_VALUES]) < _FEW_VALUES:
            values = domain
        elif abs(seen.gap) < 2**16 or not abs(value) >> 16:
            rest = seen.second + self._goal.gap if seen.is_constant and abs(seen.second) < 64 else 0
            zero = value + round((self._goal.gap - seen.gap) * slope.unit / slope.rise)
            values = [zero + period for period in (8, 12, 16, 30, 7, 9)]
            values += [(value // unit + 1) * unit + rest for unit in (4, 32, 64, 256)]
            values += [1 << int(abs(value)).bit_length(), value + 1, value + 2, 0]
        else:
            values = [value >> bits << bits for bits in (8, 16, 24, int(value).bit_length() - 1)]
        snapped = dict.fromkeys(self._form.snapped(name, each) for each in values)
        return ({name: each} for each in snapped if each != value)

    def _widen(self) -> None:
        self._follow_slopes(self._widen_nudges() or [""])

    def _widen_nudges(self) -> list[str]:
        """For numbers whose first nudge left the path. Returns those that now have a slope."""
        site, base = self._goal.site, self.base
        known = {slope.knob.name for slope in self._near.slopes(site)}
        seen = base.trace.comparison(site)
        assert seen
        if not known:
            self._near.stretch()
        for name in sorted(self._form.movable, key=lambda n: base.sample.values[n] not in seen[:2]):
            value, probes = base.sample.values[name], self._near.nudged[name]
            if self._is_over or name in self._widened or any(site in p.trace.sites for p in probes):
                continue
            self._widened.add(name)
            others = value * 2, value + 16, value - 1, next_to(base.sample, name)
            for each in dict.fromkeys(self._form.snapped(name, each) for each in others):
                if each != value and (probe := self._keeping_to_the_path(base, {name: each})):
                    probes.append(probe)
                    break
            self._limit += 2 * self._cost_of_a_call
        self._limit += _CALLS_IN_A_STAGE / 2 * self._cost_of_a_call
        return [
            slope.knob.name for slope in self._near.slopes(site) if slope.knob.name not in known
        ]

    def _change_contents(self) -> None:
        """Those of the tensors that the site looks at, or that a loop around or before it does."""
        base, site, dice = self.base, self._goal.site, self._dice
        order = list(base.trace.sites)
        place = order.index(site)
        near = [order[place + step] for step in _NEIGHBOURS if 0 <= place + step < len(order)]
        readers = {each: self._near.influences(each) for each in near}
        names = [name for each in near for name in readers[each] if name in present(base.sample)]
        for name in dict.fromkeys(names):
            is_lost = not any(site in probe.trace.sites for probe in self._near.nudged[name])
            looking = [each for each in near if name in readers[each] or (is_lost and each == site)]
            tried = [base]
            for seen in filter(None, map(base.trace.comparison, looking[:2])):
                tried += self._try(base, self._from_operands(name, seen))
            if looking[0] == site:
                self._along_contents(name, min(tried, key=self._distance))
            if name not in self._patterned:
                self._patterned.add(name)
                self._limit += len(patterns.GUARDED) * self._cost_of_a_call
                tried += self._try(
                    base, (patterned(base.sample, name, each, dice) for each in patterns.GUARDED)
                )
            nearest = min(tried, key=self._distance)
            for slope in self._near.slopes(site)[:2] if nearest is not base else ():
                self._along(nearest, slope)
        if PLACEMENT in readers[site]:
            self._try(
                base, [aligned(base.sample), *(shifted(base.sample, dice) for _ in range(12))]
            )

    def _from_operands(self, name: str, seen: Comparison) -> Iterator[Changes]:
        sample, tensor = self.base.sample, self._form.tensors[name]
        first, second, gap = seen.first, seen.second, self._goal.gap
        if not math.isfinite(seen.gap):
            return
        for old, new in [
            (first, second + gap),
            *([] if seen.is_constant else [(second, first - gap)]),
        ]:
            value = patterns.held(tensor, sample.values[name], new)
            if value != new and isinstance(new, int):  # It may be compared with the other sign.
                value = patterns.held(tensor, sample.values[name], new + 2**seen.bits)

            def replaced(array: Array, old: Any = old, value: Any = value) -> Array:
                is_old = _are(array, old) | _are(array, old + 2**seen.bits)
                return np.where(is_old, np.array(value, array.dtype), array)

            yield {name: replaced}
            places = np.flatnonzero(_are(sample.values[name], old)).tolist()
            for place in (
                dict.fromkeys([*places[:_PLACES], *places[-2:]]) if len(places) > 1 else ()
            ):
                yield Knob(name, place).set(sample, value)
            yield Knob(name, EVERY_ELEMENT).set(sample, value)
        yield {
            name: lambda array: patterns.between(
                tensor, array, 1 - abs(second), max(0, abs(second) - 1), self._dice
            )
        }
        for other in present(sample):
            if other != name and (array := sample.values[other]).dtype == sample.values[name].dtype:
                yield {name: lambda own, array=array: np.resize(array, own.shape)}

    def _along_contents(self, name: str, start: Probe) -> None:
        """By one element after another, as a sum needs, and then by all at once."""
        size = start.sample.values[name].size
        places = dict.fromkeys((0, size - 1, size // 2, self._dice.between(0, size - 1)))
        for knob in (Knob(name, each) for each in (*places, EVERY_ELEMENT)):
            value = knob.of(start.sample)
            if self._is_over or not math.isfinite(value):
                return
            other = knob.snapped(start.sample, value + 1)
            one = (
                self._keeping_to_the_path(start, knob.set(start.sample, value))
                if knob.place == EVERY_ELEMENT
                else start
            )
            two = one and self._keeping_to_the_path(
                one, knob.set(start.sample, value - 1 if other == value else other)
            )
            if one and two and (unit := knob.of(two.sample) - value):
                before, after = (each.trace.comparison(self._goal.site) for each in (one, two))
                if before and after and before.gap != after.gap:
                    nearest = self._along(two, Slope(knob, unit, after.gap - before.gap))
                    start = min(start, nearest, key=self._distance)

    def _shake(self) -> None:
        """At random, the few numbers that have a say."""
        names = [name for name in self._near.influences(self._goal.site) if name in self._form.free]
        if not names:
            return
        dice, form, values = self._dice, self._form, self.base.sample.values

        def any_value(name: str) -> Any:
            if name not in form.domains:
                return form.snapped(
                    name, dice.pick((values[dice.pick(names)], 2.0 ** dice.between(-12, 2)))
                )
            near = values[name] + dice.between(-4, 12), values[dice.pick(names)], dice.count(70)
            return form.snapped(name, dice.pick((*near, 0, 1 << dice.between(0, 6))))

        def changes() -> Changes:
            chosen = dice.random.sample(names, dice.between(1, min(4, len(names))))
            return {name: any_value(name) for name in chosen} | (
                {REFIT: self.base.sample.held} if dice.chance(0.2) else {}
            )

        self._try(self.base, (changes() for _ in range(9)))

    def _set_flags(self) -> None:
        """The site may test a flag that earlier comparisons set. Make each of those hold."""
        self._flags_left -= 1
        self._limit += _CALLS_IN_A_STAGE * self._cost_of_a_call
        current, tried = self.base, set[int]()
        while not self._is_over:
            recent = sites_before(current, self._goal.site)[-_FLAGS_LOOKED_AT:]
            site = next((each for each in reversed(recent) if each not in tried), None)
            if site is None:
                return
            tried.add(site)
            seen = current.trace.comparison(site)
            if (
                seen
                and seen.hits <= FEW_HITS
                and seen.relation != EQUAL
                and math.isfinite(seen.gap)
            ):
                current = self._made_equal(current, site, seen) or current

    def _made_equal(self, start: Probe, site: int, seen: Comparison) -> Probe | None:
        moves = [
            knob.set(start.sample, knob.of(start.sample) - seen.gap * unit / rise + period)
            for knob, unit, rise in self._near.slopes(site)[:2]
            for period in (0, 16)
        ]
        for move in moves or substitutions(start.sample, seen, 0):
            for probe in self._try(start, [move]):
                if not self._distance(probe, site, 0) and self._goal.site in probe.trace.sites:
                    return probe
        return None


def _are(array: Array, value: float) -> Array:
    """bfloat16 cannot be compared with an integer of over 64 bits."""
    return np.asarray(array == (value if array.dtype.kind in "iu" else float(value)))
