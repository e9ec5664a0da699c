"""What happens beside one call. Each of its values is nudged once, which shows the slope of every
comparison by that value. A move that fails an earlier condition can then be followed by one that
meets it again.
"""

import itertools
import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from npucheck.guidance import _patterns as patterns
from npucheck.guidance._knobs import Knob, next_to, patterned, present, switches
from npucheck.guidance._prober import Probe, Prober
from npucheck.guidance._sample import Changes, Sample
from npucheck.wire._traces import Comparison, sequel_of, site_of

# A site with no more hits in one call is in no loop: a size query may repeat a guard.
FEW_HITS = 3
_MOST_MATCHES = 12
_REPAIRS, _STEPS_OF_A_REPAIR = 6, 3
_SITES_IN_A_REPAIR = 2
_MOST_TWINS_TRIED = 4
_STRETCH = 6


class Slope(NamedTuple):
    """A change of `unit` to the knob moves the gap by `rise`."""

    knob: Knob
    unit: float
    rise: float


class Neighbourhood:
    """`nudged` has the calls that differ from `base` in one value, by its name."""

    def __init__(self, prober: Prober, base: Probe) -> None:
        self.base = base
        self.nudged: dict[str, list[Probe]] = {}
        self._prober = prober
        self._dice = prober.dice
        self._form = base.sample.form
        self._is_stretched = False
        self._twins: dict[str, str] = {}

    def nudge(self) -> None:
        if self.nudged:
            return
        sample, dice = self.base.sample, self._dice
        changes: list[Changes] = [{name: next_to(sample, name)} for name in self._form.movable]
        changes += [patterned(sample, name, patterns.noise, dice) for name in present(sample)]
        changes += switches(sample, dice)
        for each, probe in zip(changes, self._prober.vary(self.base, changes), strict=True):
            self.nudged.setdefault(next(iter(each)), []).extend(filter(None, [probe]))

    def stretch(self) -> None:
        """Longer nudges of the axes, since a stride may round a short one away."""
        if not self._is_stretched:
            self._is_stretched, values = True, self.base.sample.values
            axes = [axis for axis in self._form.space.axes if axis in self._form.movable]
            changes = [{axis: self._form.snapped(axis, values[axis] + _STRETCH)} for axis in axes]
            for axis, probe in zip(axes, self._prober.vary(self.base, changes), strict=True):
                self.nudged[axis].extend(filter(None, [probe]))

    def keep_remainders(self, names: Iterable[str]) -> None:
        """Further nudges, for axes that have to stay a multiple of something."""
        values = self.base.sample.values
        for axis in filter(self._form.space.axes.__contains__, names):
            lengths = dict.fromkeys(
                self._form.snapped(axis, n) for n in (values[axis] + 16, 2 * values[axis])
            )
            self.nudged[axis].extend(
                filter(None, self._prober.vary(self.base, [{axis: n} for n in lengths]))
            )

    def find_twins(self, held: Collection[str], path: int) -> None:
        """The pairs of equal numbers that `path` wants equal, as a filter that spans its image."""
        values, form = self.base.sample.values, self._form
        for name in (axis for axis in form.space.axes if axis in held):
            like = [n for n in form.movable if n != name and values[n] == values[name]]
            like.sort(key=lambda other: (other not in form.space.axes, other not in held))
            if self.may_grow(name, path):
                continue
            for other in like[:_MOST_TWINS_TRIED]:
                both = {each: form.snapped(each, 2 * values[name]) for each in (name, other)}
                (probe,) = self._prober.vary(self.base, [both])
                if probe and path in probe.trace.marks:
                    self._twins |= {name: other, other: name}
                    self.nudged[name].append(probe)
                    break

    def with_twins(self, changes: Changes) -> Changes:
        both = dict(changes)
        for name in filter(self._twins.__contains__, changes):
            twin = self._twins[name]
            both[name] = both[twin] = self._form.snapped(twin, changes[name])
        return both

    def may_grow(self, name: str, path: int) -> bool:
        return name in self._twins or any(path in probe.trace.marks for probe in self.nudged[name])

    def slopes(self, site: int) -> list[Slope]:
        """Those of numbers that the path does not depend on come first."""
        base, slopes = self.base, dict[str, Slope]()
        before = base.trace.comparison(site)
        if before is None:
            return []
        nudges = [
            (self._moves(probe), name, after.gap - before.gap)
            for name in self._form.movable
            for probe in self.nudged.get(name, ())
            if (after := probe.trace.comparison(site)) and after.gap != before.gap
        ]
        # A nudge may have moved other numbers too, to stay legal or on the path.
        for moves, name, rise in sorted(nudges, key=lambda each: len(each[0])):
            others = sum(moves[n] * slopes[n].rise / slopes[n].unit for n in moves if n in slopes)
            is_own = name in moves and name not in slopes and rise != others
            if is_own and math.isfinite(rise + moves[name]):
                slopes[name] = Slope(Knob(name), moves[name], rise)
        found = list(slopes.values())
        self._dice.random.shuffle(found)
        return sorted(found, key=lambda slope: slope.knob.name in base.sample.held)

    def _moves(self, probe: Probe) -> dict[str, float]:
        before, after = self.base.sample.values, probe.sample.values
        return {n: after[n] - before[n] for n in self._form.movable if after[n] != before[n]}

    def influences(self, site: int) -> list[str]:
        """The names whose nudge changed any of the site's operands."""
        before = self.base.trace.comparison(site)

        def differs(probe: Probe) -> bool:
            after = probe.trace.comparison(site)
            if not (before and after):
                return False
            return after[:2] != before[:2] or (after.hits == before.hits and after != before)

        return [name for name, probes in self.nudged.items() if any(map(differs, probes))]

    def moved(self, start: Probe, changes: Changes, site: int, path: int = 0) -> Probe | None:
        """With the changes, and whatever it then takes to come to `site` and to take `path`."""
        (probe,) = self._prober.vary(start, [changes], hold=True)
        changed, way = set(changes), [*sites_before(start, site), site]
        for repairs in range(_REPAIRS + 1):
            if probe is None or (
                site in probe.trace.sites and (not path or path in probe.trace.marks)
            ):
                return probe
            probe = self._repaired(start, probe, way, changed) if repairs < _REPAIRS else None
        return None

    def _repaired(
        self, start: Probe, strayed: Probe, way: list[int], changed: set[str]
    ) -> Probe | None:
        """Restores a late comparison on the way that came out otherwise, by another number.

        One that then led elsewhere comes first, and the test of a flag last.
        """
        sequels = {(site_of(mark), sequel_of(mark)) for mark in start.trace.marks}
        turned = {
            site_of(mark)
            for mark in strayed.trace.marks
            if (site_of(mark), sequel_of(mark)) not in sequels
        }
        differing = []
        for site in reversed(way):
            was, now = start.trace.comparison(site), strayed.trace.comparison(site)
            if was and now and was.relation != now.relation and math.isfinite(now.gap - was.gap):
                # A remainder may look like a flag, but only one number has a say in it.
                is_a_flag = not was.second and {was.first, now.first} == {0, 1}
                is_a_flag = is_a_flag and len(self.slopes(site)) != 1
                differing.append((is_a_flag, site not in turned, site, was, now))
        differing.sort(key=lambda each: each[:2])
        for *_, site, was, now in differing[:_SITES_IN_A_REPAIR]:
            if probe := self._repaired_at(site, strayed, was, now, changed):
                return probe
        return None

    def _repaired_at(
        self, site: int, strayed: Probe, was: Comparison, now: Comparison, changed: set[str]
    ) -> Probe | None:
        slopes = self.slopes(site)
        if not slopes or any(each.knob.name in self._form.space.axes for each in slopes):
            self.stretch()
        slopes = [each for each in self.slopes(site) if each.knob.name not in changed][:3]
        # The change may have given the comparison to numbers that had no say in it.
        others = (next(iter(each)) for each in substitutions(strayed.sample, now, was.gap))
        for name in [
            name for name in others if name not in changed and name in self._form.space.axes
        ][:5]:
            if all(name != each.knob.name for each in slopes):
                slopes.append(
                    Slope(Knob(name), 1, 1 if strayed.sample.values[name] == now.first else -1)
                )
        for slope in slopes:
            if probe := self._restored(strayed, site, was, slope):
                changed.add(slope.knob.name)
                return probe
        return None

    def _restored(self, probe: Probe, site: int, was: Comparison, slope: Slope) -> Probe | None:
        knob, rate, now = slope.knob, slope.rise / slope.unit, probe.trace.comparison(site)
        assert now
        for _ in range(_STEPS_OF_A_REPAIR):
            value, step = knob.of(probe.sample), (was.gap - now.gap) / rate
            new = knob.snapped(probe.sample, value + step) if math.isfinite(step) else value
            if new == value:
                break
            (moved,) = self._prober.vary(probe, [knob.set(probe.sample, new)], hold=True)
            if not (moved and (after := moved.trace.comparison(site))):
                break
            if after.relation == was.relation:
                return moved
            if after.gap == now.gap and abs(new - value) > _STRETCH:
                break
            probe, rate, now = moved, (after.gap - now.gap) / (new - value) or rate / 3, after
        return None


def substitutions(sample: Sample, seen: Comparison, gap: float) -> list[Changes]:
    """Where a number is one operand, give it the value that makes that `gap`."""
    swaps = [(seen.first, seen.second + gap)] if math.isfinite(seen.gap) else []
    swaps += [(seen.second, seen.first - gap)] if swaps and not seen.is_constant else []
    changes: list[Changes] = [
        {name: new}
        for old, new in swaps
        for name in sorted(sample.form.movable, key=sample.held.__contains__)
        if sample.values[name] == old != new and sample.form.snapped(name, new) == new
    ]
    return changes[:_MOST_MATCHES]


def sites_before(probe: Probe, site: int) -> list[int]:
    return list(itertools.takewhile(site.__ne__, probe.trace.sites))
