"""The calls at the limits of one path, where its guard may let in more than its code can do."""

import itertools
from collections.abc import Callable, Collection, Iterator

from npucheck.guidance._joint_moves import as_factors
from npucheck.guidance._neighbourhood import FEW_HITS, Neighbourhood, sites_before
from npucheck.guidance._prober import Probe, Prober
from npucheck.wire._traces import EQUAL, site_of

_MOST_BOUNDS = 6
_MOST_LET_IN = 0.55
_LARGEST_TABLE, _LARGEST_BOUND = 256, 4096
_MOST_FLAGS = 4
_MOST_OTHER_VALUES, _OTHER_WAYS = 32, 6


class Limits:
    """Of the path `mark`, which the base of `near` takes."""

    def __init__(self, prober: Prober, near: Neighbourhood, mark: int) -> None:
        self._prober = prober
        self._near = near
        self._mark = mark
        self._base = base = near.base
        self._last = prober.reach.rarest_site(base.trace)
        way = [*sites_before(base, self._last), self._last]
        self._bounds = list(itertools.islice(filter(self._is_a_bound, reversed(way)), _MOST_BOUNDS))

    def is_bounded_by(self, names: Collection[str]) -> bool:
        """Whether a bound on one of them is tested once on the way, and turns many calls away."""
        trace, reach = self._base.trace, self._prober.reach
        once = {
            site
            for site in self._bounds
            if (seen := trace.comparison(site))
            and seen.hits <= FEW_HITS
            and any(name in names for name in self._near.influences(site))
        }
        most = min(_MOST_LET_IN, 3 * reach.share(self._mark))
        return any(site_of(mark) in once and reach.share(mark) <= most for mark in trace.marks)

    def at_bounds(self) -> Iterator[Probe]:
        """With a comparison's operands equal, or one apart."""
        for site, gap in itertools.product(self._bounds, (0, -1, 1)):
            if probe := self._with_gap(site, gap):
                yield probe

    def filled_up(self) -> Iterator[Probe]:
        """Near an upper bound that no call meets exactly, as that on a product may be."""
        form = self._base.sample.form
        for site in self._bounds:
            seen = self._base.trace.comparison(site)
            if not (
                seen and seen.is_constant and 0 < 2 * seen.first < seen.second <= _LARGEST_BOUND
            ):
                continue
            names = [
                each.knob.name for each in self._near.slopes(site) if each.rise * each.unit > 0
            ]
            probe, axes = self._base, [name for name in names if name in form.space.axes][:3]
            for axis in axes * 2:
                now, length = probe.trace.comparison(site), probe.sample.values[axis]
                times = int(seen.second // now.first) if now and now.first > 0 else 0
                if times > 1:
                    changes = self._near.with_twins({axis: form.snapped(axis, length * times)})
                    (longer,) = self._prober.vary(probe, [changes], hold=True)
                    probe = longer if longer and self._mark in longer.trace.marks else probe
            if probe is not self._base:
                yield probe

    def at_multiples(self) -> Iterator[Probe]:
        """A lower bound is often the size of a block, and whole blocks leave no tail."""
        for site in self._bounds:
            seen = self._base.trace.comparison(site)
            if seen and seen.is_constant and 16 <= seen.second <= min(seen.first, _LARGEST_BOUND):
                # `n >= 64` may have become `n > 63`.
                block = int(seen.second) + int(seen.second) % 2
                gaps = (times * block - int(seen.second) for times in (2, 3))
                yield from filter(None, (self._with_gap(site, gap) for gap in gaps))

    def with_a_flag_turned(self, held: frozenset[str]) -> Iterator[Probe]:
        """An axis may be tied down in one mode only, such as one kind of padding."""
        form, values = self._base.sample.form, self._base.sample.values
        flags = [name for name in form.scalars if list(form.domains.get(name, ())[:3]) == [0, 1]]
        changes = [
            {axis: form.snapped(axis, values[axis] + 1), flag: 1 - values[flag]}
            for axis in form.space.axes
            for flag in flags[:_MOST_FLAGS]
            if axis in held
        ]
        probes = filter(None, self._prober.vary(self._base, changes))
        return (probe for probe in probes if self._mark in probe.trace.marks)

    def below_bounds(self, scanned: set[int], most: int = _LARGEST_TABLE) -> Iterator[Probe]:
        """A small constant may be the size of a table, so each value below it, once a site."""
        # In a loop, only within the path itself.
        rare = [site for site in self._bounds if not self._prober.reach.is_in_most_calls(site)]
        for site in self._bounds:
            seen = self._base.trace.comparison(site)
            is_a_size = (
                seen
                and seen.is_constant
                and 2 <= seen.second <= most
                and (seen.hits <= FEW_HITS or site in rare)
            )
            if seen and is_a_size and 0 <= seen.first <= seen.second and site not in scanned:
                scanned.add(site)
                gaps = range(-2, -int(seen.second) - 1, -1)
                yield from filter(None, (self._with_gap(site, gap) for gap in gaps))

    def other_ways(self, held: frozenset[str]) -> Iterator[Probe]:
        """A guard that compares two things may also hold by coincidence, or for other sizes."""
        dice, sample = self._prober.dice, self._base.sample
        for name in filter(held.__contains__, sample.form.movable):
            value, domain = sample.values[name], sample.form.domains.get(name, ())
            if 0 < len(domain[: _MOST_OTHER_VALUES + 1]) <= _MOST_OTHER_VALUES:
                flipped = [value ^ bits for bits in (1, 2, 3, 4, 8, 16) if isinstance(value, int)]
                flipped = [each for each in flipped if each in domain]
                others = [*flipped, *dice.random.sample(domain, min(len(domain), _OTHER_WAYS))]
            else:
                others = [value + 1, value + dice.between(2, 5), 2 * value, value - 1]
            for other in dict.fromkeys(sample.form.snapped(name, each) for each in others):
                probe = other != value and self._near.moved(
                    self._base, {name: other}, self._last, self._mark
                )
                if probe:
                    yield probe

    def coincidences(self, held: frozenset[str]) -> Iterator[Probe]:
        """With two axes equal, a guard that counts elements may take one layout for another."""
        sample, dice = self._base.sample, self._prober.dice
        form, values = sample.form, sample.values
        axes = sorted(filter(form.space.axes.__contains__, form.movable), key=values.__getitem__)
        layouts = [name for name in form.layouts if name in held]
        for axis in dice.random.sample(axes[:-1], min(2, len(axes[:-1]))):
            square = {axis: form.snapped(axis, values[axes[-1]])}
            changes = [square | {n: value} for n in layouts[:2] for value in form.domains[n]]
            probes = filter(None, self._prober.vary(self._base, [square, *changes]))
            on_path = [probe for probe in probes if self._mark in probe.trace.marks]
            yield from dice.random.sample(on_path, min(len(on_path), 2 * _OTHER_WAYS))

    def less_plain(self, fits: Callable[[Probe], bool], share: float) -> Probe:
        """With axes of length 1 made longer, and that `share` of the scalars of 0 or 1 raised.

        Such values hide wrong steps.
        """
        dice, probe, form = self._prober.dice, self._base, self._base.sample.form
        for name in dice.random.sample(form.movable, len(form.movable)):
            values, is_an_axis = probe.sample.values, name in form.space.axes
            if values[name] not in (0, 1) or not dice.chance(0.9 if is_an_axis else share):
                continue
            other = form.snapped(name, values[name] + dice.pick((1, 1, 2, 2, 4)))
            if other == values[name] == 1:  # A flag hides as much either way.
                other = form.snapped(name, 0)
            moved = other != values[name] and self._near.moved(
                probe, {name: other}, self._last, self._mark
            )
            probe = moved if moved and fits(moved) else probe
        for name in form.layouts:
            value, domain = probe.sample.values[name], form.domains[name]
            cleared = [value & ~(1 << bit) for bit in range(5)] if isinstance(value, int) else []
            changes = [{name: v} for v in {domain[0], *cleared} if v != value and v in domain]
            others = filter(None, self._prober.vary(probe, changes))
            on_path = [each for each in others if self._mark in each.trace.marks and fits(each)]
            probe = min([probe, *on_path], key=_dimensions_of_one)
        return probe

    def _is_a_bound(self, site: int) -> bool:
        """The test of a loop's counter is none, and nor is one of a tensor's contents."""
        seen, near = self._base.trace.comparison(site), self._near
        if not (seen and self._prober.reach.is_an_order(site) and isinstance(seen.gap, int)):
            return False
        if seen.relation == EQUAL and (seen.hits > FEW_HITS or not seen.is_constant):
            return False
        names = near.influences(site)
        return bool(names) and self._base.sample.form.tensors.keys().isdisjoint(names)

    def _with_gap(self, site: int, gap: int) -> Probe | None:
        base, slopes = self._base, self._near.slopes(site)
        seen = base.trace.comparison(site)
        assert seen
        if not (change := gap - seen.gap):
            return base
        lines = (
            knob.set(base.sample, knob.of(base.sample) + change * unit / rise)
            for knob, unit, rise in slopes
            if not change * unit % rise
        )
        moves = itertools.chain(lines, as_factors(base, site, gap, slopes, self._prober.dice))
        for changes in map(self._near.with_twins, itertools.islice(moves, 3)):
            (probe,) = self._prober.vary(base, [changes], hold=True)
            there = probe and probe.trace.comparison(site)
            if probe and self._mark not in probe.trace.marks:
                is_past = there and there.relation != seen.relation
                probe = (
                    None
                    if is_past and gap
                    else self._near.moved(base, changes, self._last, self._mark)
                )
            if probe and (after := probe.trace.comparison(site)) and after.gap == gap:
                return probe
            if there and there.gap == gap and len(slopes) == 1:
                break
        return None


def _dimensions_of_one(probe: Probe) -> int:
    return sum(shape.count(1) for shape in probe.sample.values["_shapes"].values())
