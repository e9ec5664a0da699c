"""Spends a test's budget for guidance: on comparisons that only went one way, and on rare paths."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from npucheck.core._case import Case
from npucheck.guidance._attempt import Attempt, Goal
from npucheck.guidance._drift import drifted
from npucheck.guidance._exercise import Walk
from npucheck.guidance._knobs import aligned
from npucheck.guidance._neighbourhood import FEW_HITS
from npucheck.guidance._prober import Bench, Probe, Prober
from npucheck.guidance._reach import WELL_TRIED, Holder
from npucheck.guidance._sample import Sample
from npucheck.guidance._watch import Watch
from npucheck.guidance._worth import Worth
from npucheck.search._dice import Dice
from npucheck.wire._traces import EQUAL, GREATER, LESS, MOST_TABLES, Trace, row_of

# In the prober's units. Each call that takes a new path earns more.
_FOR_SOLVING, _FOR_WALKING = 1000, 800
_EARNED_FOR_SOLVING, _EARNED_FOR_WALKING = 250, 500
_MOST_FINDS_REWARDED = 30
_PASSES = 4
# What a comparison may still lead to, least first. A lone branch is mostly an error's return.
_DONE, _A_BOUNDARY, _A_FLAG, _A_BRANCH, _A_PATH = range(5)
# For each of those, the passes that it sits out after a try.
_RESTS = (0, _PASSES, 1, 0, 0)
_CHEAP_STEPS, _FAIR_STEPS, _DEAR_STEPS = 1500, 60_000, 300_000
# So that one dear goal or path does not starve the rest.
_MOST_CHARGED = 1200
_FOR_INSISTING, _TRIES_IN_A_PASS = 1800, 2
_DONORS = 40
_LONG_AXIS = 64
_CALLS_TO_A_TABLE = 4
# By address, in each pass. What was taken for a table may be none.
_MOST_FAILED_ROWS = 3
_FOR_SCANNING = 400
# A walk costs more where there are more numbers to move.
_LEAST_FOR_RETURNING, _FOR_RETURNING_BY_NUMBER = 2000, 180
_WORTH_AN_EARLY_WALK, _WORTH_A_LONG_WALK, _WORTH_A_RETURN = 4, 2.5, 0.9
_SCALARS_RAISED = 0.45
_GAPS = {EQUAL: 0, GREATER: 1, LESS: -1}


class Guide:
    """One test has one. `sample_of` opens a case to variation, if it can be varied."""

    def __init__(
        self, watch: Watch, bench: Bench, dice: Dice, sample_of: Callable[[Case], Sample | None]
    ) -> None:
        self._watch = watch
        self._reach = watch.reach
        self._dice = dice
        self._prober = Prober(watch, bench, dice, sample_of)
        self._attempts: Counter[int] = Counter()
        self._failed_rows: Counter[int] = Counter()
        self._scans: list[Iterator[None]] = []
        self._scanned: set[int] = set()
        self._walked: set[int] = set()
        self._passes = 0
        self._effort = 1.0
        self._spent: Counter[str] = Counter()
        self._finds_before = 0
        # The paths that guidance found, in order.
        self._found: dict[int, None] = {}
        self._worth = Worth(watch.reach, watch.code)

    def glance(self, effort: float) -> None:
        """A first pass, before most of the usual cases, out of the next `steer`'s budget."""
        self._effort = effort
        self._pass(is_a_glance=True)

    def steer(self, effort: float) -> None:
        """`effort` is 1 in a standard run. A further call goes on where this one ends."""
        self._effort = effort
        for _ in range(_PASSES - bool(self._spent)):
            self._pass()
        self._spend(itertools.chain(*self._scans), "scans", _FOR_SCANNING, _EARNED_FOR_SOLVING // 2)
        samples = filter(None, map(self._prober.sample_of, self._reach.ordinary))
        numbers = next((len(sample.form.movable) for sample in samples), 0)
        budget = max(_LEAST_FOR_RETURNING, _FOR_RETURNING_BY_NUMBER * numbers)
        finds = self._prober.finds
        self._spend(self._returning(), "returns", budget)
        if self._prober.finds > finds:
            self._pass()
        self._scans.clear()
        self._walked.clear()
        self._spent.clear()
        self._found.clear()
        self._finds_before = self._prober.finds

    def _pass(self, *, is_a_glance: bool = False) -> None:
        self._watch.catch_up()
        self._passes += 1
        reach, spend = self._reach, self._spend
        usual = [mark for mark in reach.paths if mark not in self._found]
        self._worth.note_usual(usual)
        spend(self._solving(_A_PATH), "paths", _FOR_SOLVING, _EARNED_FOR_SOLVING)
        if not is_a_glance:
            spend(self._insisting(), "guards", _FOR_INSISTING)
            spend(self._solving(_A_BOUNDARY), "others", _FOR_SOLVING * 2 // 3, _EARNED_FOR_SOLVING)
        spend(self._walking([*reversed(self._found)]), "new", 0, _EARNED_FOR_WALKING)
        worths = {group[-1]: self._worth.of(group) for group in reach.by_rarity(usual)}
        least = _WORTH_AN_EARLY_WALK if is_a_glance else _WORTH_A_LONG_WALK
        long = [mark for mark in worths if worths[mark] >= least]
        long.sort(key=lambda mark: -round(worths[mark] / 2))
        spend(self._walking(long), "long", _FOR_WALKING)
        if not is_a_glance:
            spend(self._walking(list(worths)), "short", _FOR_WALKING // 2)

    def _spend(self, work: Iterator[None], kind: str, budget: int, earned: int = 0) -> None:
        prober = self._prober
        while not self._watch.has_given_up:
            rewarded = min(prober.finds - self._finds_before, _MOST_FINDS_REWARDED)
            if self._spent[kind] >= self._effort * (budget + earned * rewarded):
                return
            spent, paths = prober.spent, len(self._reach.paths)
            is_over = next(work, False) is False
            self._spent[kind] += min(round(prober.spent - spent), _MOST_CHARGED)
            self._found |= dict.fromkeys(self._reach.paths[paths:])
            if is_over:
                return

    def _urgency(self, site: int) -> int:
        reach = self._reach
        if self._attempts[site] >= self._passes or site not in reach.marks_at:
            return _DONE
        relations = reach.relations(site)
        if row_of(site) and self._failed_rows[site >> 32] >= _MOST_FAILED_ROWS * self._passes:
            return _DONE
        if row_of(site) and EQUAL not in relations:
            return _A_PATH
        if len(relations) == len(_GAPS) or not reach.goes_one_way(site):
            return _DONE if EQUAL in relations else _A_BOUNDARY
        is_well_tried = reach.is_well_tried(site)
        if unreached := reach.unreached_after(site):
            return _A_PATH if unreached > 2 or not is_well_tried else _A_BRANCH
        # It may be the last condition that a helper returns.
        return _A_BOUNDARY if is_well_tried and EQUAL in relations else _A_FLAG

    def _solving(self, least: int) -> Iterator[None]:
        """Newest first, so that a guard is followed to its end. It pauses after each goal."""
        while True:
            self._find_tables()
            site = max(reversed(self._reach.marks_at), key=self._urgency, default=0)
            if (urgency := self._urgency(site)) < least:
                return
            base = self._base_for(site)
            if base is None:
                self._attempts[site] = self._passes
                continue
            attempt, finds = Attempt(self._prober, base), self._prober.finds
            for each in dict.fromkeys([site, *reversed(base.trace.sites)]):
                if self._urgency(each) >= urgency and (each == site or finds == self._prober.finds):
                    self._solve(attempt, each)
                    yield
            self._attempts[site] = max(self._attempts[site], self._passes)

    def _insisting(self) -> Iterator[None]:
        """On what is left of guards that few calls get so far in, from other calls each time."""
        reach, prober = self._reach, self._prober
        sites = [
            site
            for site in reversed(reach.marks_at)
            if not row_of(site) and max(map(reach.share, reach.marks_at[site])) < 0.5
        ]
        for site in sites * _TRIES_IN_A_PASS:
            if not (reach.goes_one_way(site) and reach.unreached_after(site)):
                continue
            holders = [each for each in reach.holders_at(site) if each.steps < _FAIR_STEPS]
            (probe,) = prober.probe(
                [prober.sample_of(self._dice.pick(holders)) if holders else None]
            )
            seen = probe and probe.trace.comparison(site)
            if probe and seen and seen.hits <= FEW_HITS:
                probe = drifted(prober, probe, site)
                if reach.goes_one_way(site):
                    self._solve(Attempt(prober, probe), site)
                yield
                yield from self._solving(_A_PATH) if not reach.goes_one_way(site) else ()

    def _solve(self, attempt: Attempt, site: int) -> None:
        reach, urgency = self._reach, self._urgency(site)
        seen = attempt.base.trace.comparison(site)
        assert seen
        self._attempts[site] = self._passes + _RESTS[urgency]
        is_dear = attempt.base.trace.steps > _DEAR_STEPS
        if is_dear and not row_of(site) and reach.unreached_after(site) < 3:
            return
        if urgency == _A_BOUNDARY and seen.hits > FEW_HITS and not seen.is_constant:
            return
        for relation in [each for each in _GAPS if each not in reach.relations(site)]:

            def is_met(relation: int = relation) -> bool:
                is_done = relation != EQUAL and not reach.goes_one_way(site)
                return is_done or relation in reach.relations(site)

            # It is mostly a test for 0 or 1, whose result is only kept.
            is_idle = len(reach.relations(site)) > 1 and relation != EQUAL and seen.second in (0, 1)
            goal = Goal(site, _GAPS[relation], is_met)
            if not attempt.solve(goal, thorough=urgency > _A_BOUNDARY and not is_idle):
                self._attempts[site] += 1
            self._failed_rows[site >> 32] += bool(row_of(site)) and not is_met()
            if seen.is_row or not is_met() or not reach.goes_one_way(site):
                break

    def _base_for(self, site: int) -> Probe | None:
        """A cheap call that reaches the site. After the first pass, any that does."""
        holders = self._reach.holders_at(site)
        if self._passes > 1 and holders:
            holders = self._dice.random.sample(holders, min(3, len(holders)))
        for holder in sorted(holders, key=_cost)[:4]:
            (probe,) = self._prober.probe([self._prober.sample_of(holder)])
            if probe and site in probe.trace.sites:
                return self._cheaper(probe, lambda trace: site in trace.sites)
        return None

    def _cheaper(self, probe: Probe, serves: Callable[[Trace], bool]) -> Probe:
        """With shorter axes, and at addresses that do not go by its sizes."""
        form, placement = probe.sample.form, probe.sample.case.placement
        changes = [aligned(probe.sample)] if placement.tight or not placement.offsets else []
        for axis in sorted(form.space.axes, key=lambda axis: -probe.sample.values[axis]):
            length = probe.sample.values[axis]
            if length > form.domains[axis][0] and axis not in probe.sample.held:
                changes.append({axis: form.snapped(axis, length // 4)})
        for each in changes:
            if probe.trace.steps > _CHEAP_STEPS or each.keys().isdisjoint(form.space.axes):
                (smaller,) = self._prober.vary(probe, [each])
                probe = smaller if smaller and serves(smaller.trace) else probe
        return probe

    def _divided(self, probe: Probe, mark: int) -> Probe:
        """A long axis that has to be some multiple leaves the others no room to grow."""
        for axis, prime in itertools.product(
            probe.sample.form.space.axes, (11, 7, 5, 3, 3, 2, 2, 2)
        ):
            length = probe.sample.values[axis]
            if length > _LONG_AXIS and not length % prime:
                shorter = probe.sample.form.snapped(axis, length // prime)
                (other,) = self._prober.vary(probe, [{axis: shorter}])
                probe = other if other and _takes(other.trace, mark) else probe
        return probe

    def _find_tables(self) -> None:
        """From then on each row is a goal of its own."""
        tables, prober = self._watch.tables, self._prober
        for site in list(self._reach.likely_tables()):
            if site not in tables and len(tables) < MOST_TABLES:
                tables.append(site)
                holders = sorted(self._reach.holders_at(site), key=_cost)
                prober.probe([prober.sample_of(each) for each in holders[:_CALLS_TO_A_TABLE]])

    def _walking(self, paths: Sequence[int]) -> Iterator[None]:
        """Give the deepest first, since their calls also take those before."""
        reach = self._reach
        for mark in paths:
            if mark in self._walked or not (walk := self._walk(mark)):
                continue
            wanted = WELL_TRIED * 3 // 2 - reach.judged[mark] if reach.is_rare(mark) else 0
            if wanted > 0:
                walk.leave_the_plain(0)
            walk.run(wanted)
            self._scans.append(walk.scan(self._scanned))
            self._walked |= {mark, *walk.shared}
            yield

    def _returning(self) -> Iterator[None]:
        """To the long and rare paths, each time from another call.

        One walk stays near its start, and takes that call's accidents for the path's conditions.
        """
        groups = self._reach.by_rarity(self._reach.paths)
        worths = list(map(self._worth.of, groups))
        walks = [float(group[-1] in self._walked) for group in groups]
        places = range(len(groups))
        while due := [n for n in places if worths[n] / (1 + walks[n]) >= _WORTH_A_RETURN]:
            best = max(due, key=lambda place: worths[place] / (1 + walks[place]) ** 2)
            walks[best] += 1
            walk = self._walk(self._dice.pick(groups[best]), anywhere=True)
            if walk:
                walk.leave_the_plain(_SCALARS_RAISED)
            if walk and walk.run(WELL_TRIED):
                walk.go_far()
                for place, group in enumerate(groups):
                    walks[place] += 0.5 if place != best and group[-1] in walk.shared else 0
            else:
                worths[best] /= 4
            yield

    def _walk(self, mark: int, *, anywhere: bool = False) -> Walk | None:
        prober, reach = self._prober, self._reach
        holders = sorted(reach.holders.get(mark, ()), key=_cost)
        chosen = list(filter(None, map(prober.sample_of, holders[: max(3, len(holders) // 2)])))
        if anywhere:
            self._dice.random.shuffle(chosen)
        else:  # An axis of length 1 meets many a guard by chance, and hides wrong strides.
            chosen.sort(key=lambda each: sum(each.values[a] < 2 for a in each.form.space.axes))
        probes = prober.probe(chosen[:3])
        start = [each for each in probes if each and _takes(each.trace, mark)]
        if not start:
            return None
        if start[0].trace.steps > _FAIR_STEPS:
            start.insert(0, self._cheaper(start[0], lambda trace: _takes(trace, mark)))
        start[0] = self._divided(start[0], mark)
        donors = self._dice.random.sample(reach.ordinary, min(_DONORS, len(reach.ordinary)))
        start = [each for each in start if each.sample.form is start[0].sample.form]
        return Walk(prober, mark, start, list(filter(None, map(prober.sample_of, donors))))


def _takes(trace: Trace, mark: int) -> bool:
    """And can start a walk. A call that crashed has no comparisons to go by."""
    return mark in trace.marks and bool(trace.sites)


def _cost(holder: Holder) -> int:
    return holder.steps + holder.memory
