"""Crashes and overdue calls in one test, and what is done so that they do not end it.

Each costs a restart. Going on for a while lets a second bug show; going on for ever is no use. But
where the calls that are lost can be named, the test goes on without them: by a waiver's `when`, by
a condition that those so far make plain, or as the calls of a function that was not selected.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from npucheck.core._case import Case
from npucheck.core._requirement import Scope, is_stray_read
from npucheck.core._symptom import symptom_under
from npucheck.explain._explainer import Explainer
from npucheck.search._placement import Placements
from npucheck.session._session import Session
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers

_MOST_CRASHES = 100
_MOST_HANGS = 8
_MOST_CONDITIONS_AVOIDED = 4
# A `when` that names many calls that return is too wide to go by, so it only buys patience.
_PATIENCE_WITH_A_WIDE_CONDITION = 5
# So that a stray access other than a waived one has a chance to show.
_WAIVED_STRAYS_BEFORE_UNFENCING = 32
# So that one stray read does not hide the next: beside one buffer, and in all.
_READS_PAST_A_BUFFER, _MOST_STRAY_READS = 4, 36


class TestCutShortError(Exception):
    """The test has seen enough failures."""

    __test__ = False


class CrashLimits:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        tally: Tally,
        placements: Placements,
        waivers: Waivers,
        explainer: Explainer,
    ) -> None:
        self._session = session
        self._plan = plan
        self._tally = tally
        self._placements = placements
        self._waivers = waivers
        self._explainer = explainer
        self._avoided: list[Callable[[Case], bool]] = []
        # By group of calls: a waiver's number, a function's name, or None for all the others.
        self._crashes: Counter[int | str | None] = Counter()
        self._hangs: Counter[int | str | None] = Counter()
        self._returns: Counter[int | str | None] = Counter()
        self._left_out: set[int | str] = set()
        # A waiver whose calls are let through, and whether that is only for their reads.
        self._unfenced: set[tuple[int | None, bool]] = set()
        self._strays: Counter[str] = Counter()
        # By function: which buffer of how many lay beside the fence, at each stray read.
        self._reads: dict[str, Counter[tuple[int, int]]] = {}
        self._known_reads: list[Callable[[Case], bool]] = []
        self._known_buffers: set[tuple[str, int, int]] = set()
        self._turns: Counter[str] = Counter()

    def avoids(self, case: Case) -> bool:
        return bool(self._avoided) and any(meets(case) for meets in self._avoided)

    def admit(self, case: Case) -> Case | None:
        """The case as it is to be sent, if it is."""
        if self._left_out and not self._left_out.isdisjoint(self._groups(case)):
            return None
        case = self._placements.spare(case)
        if case.call in self._reads and case.fence != "none":
            case = self._past_known_reads(case)
        if self._unfenced:
            scope = self._scope(case)
            for requirement in {scope.in_bounds, scope.reads_in_bounds, scope.inputs_intact}:
                for only_reads in (True, False):
                    waiver = self._waivers.confines(requirement.id, case, only_reads=only_reads)
                    if (waiver, only_reads) in self._unfenced:
                        case = _let_through(
                            case, requirement is not scope.inputs_intact, not only_reads
                        )
        return case

    def returned(self, case: Case) -> None:
        if self._plan.waivers:
            self._returns.update(self._groups(case))

    def lost(self, case: Case, crash: Mapping[str, Any]) -> None:
        """Raises TestCutShortError if that is one too many."""
        scope, kind = self._scope(case), crash["kind"]
        broken = scope.broken_by(crash)
        waiver = self._waivers.confines(broken.id, case, only_reads=is_stray_read(crash))
        if is_stray_read(crash) and self._looks_past_a_read(case, broken.id):
            return
        if kind in ("memory", "read-only"):
            self._unfence(case, crash, waiver)
        group = waiver if any(map(self._plan.selects, scope)) else case.call
        self._crashes[group] += 1
        self._hangs[group] += kind == "hang"
        crashes, hangs = self._crashes[group], self._hangs[group]
        excess = max(crashes / _MOST_CRASHES, hangs / _MOST_HANGS)
        if excess < 1 or group in self._left_out:
            return
        if isinstance(group, str):
            self._left_out.add(group)
        elif group is not None and crashes >= self._returns[group]:
            self._left_out.add(group)
            self._tally.notices.add(
                f"The calls that the waiver for {broken.id} names kept failing, so not all of "
                f"them were sent: {self._plan.waivers[group].when}"
            )
        elif group is None and self._finds_a_way_round(case, broken.id):
            self._crashes[None] = self._hangs[None] = 0
        elif group is None or excess >= _PATIENCE_WITH_A_WIDE_CONDITION:
            losses = f"{hangs} calls were overdue" if kind == "hang" else f"{crashes} crashes"
            raise TestCutShortError(f"its test stopped after {losses}")

    def _finds_a_way_round(self, case: Case, broken: str) -> bool:
        """Only where the run fails anyway, since the condition is a guess."""
        fails = self._plan.selects_id(broken) and self._waivers.waiver_for(broken, case) is None
        if self.avoids(case):  # It was already on its way.
            return True
        if not fails or len(self._avoided) == _MOST_CONDITIONS_AVOIDED:
            return False
        if meets := self._explainer.way_round(case, symptom_under(broken)):
            self._avoided.append(meets)
        return meets is not None

    def _unfence(self, case: Case, crash: Mapping[str, Any], waiver: int | None) -> None:
        """A read lifts only the fence, so that every write still shows."""
        only_reads = is_stray_read(crash)
        if waiver is not None:
            self._unfenced.add((waiver, only_reads))
            return
        broken = self._scope(case).broken_by(crash)
        self._strays[case.call] += 1
        waived = self._waivers.waiver_for(broken.id, case, only_reads=only_reads) is not None
        if waived and self._strays[case.call] < _WAIVED_STRAYS_BEFORE_UNFENCING:
            return
        if crash["kind"] == "memory":
            self._placements.straying.add(case.call)
        if not only_reads:
            self._placements.writing.add(case.call)

    def _looks_past_a_read(self, case: Case, broken: str) -> bool:
        """Whether the fence can stay for other buffers or, under a sanitizer, for other calls."""
        is_waived = self._waivers.waiver_for(broken, case, only_reads=True) is not None
        is_enough = self._strays[case.call] >= _MOST_STRAY_READS
        if is_waived or is_enough or not self._plan.reduce_seconds:
            return False
        self._strays[case.call] += 1
        reads = self._reads.setdefault(case.call, Counter())
        if "sanitizer" not in self._session.hello.features:
            count = len(self._session.prepare(case).calls[-1].buffers) or 1
            buffer = case.placement.fenced % count, count
            reads[buffer] += 1
            # One that is seldom read past keeps its turn, since it costs few restarts.
            is_usual = reads[buffer] * count * _READS_PAST_A_BUFFER >= self._turns[case.call]
            if is_usual and reads[buffer] >= _READS_PAST_A_BUFFER:
                self._known_buffers.add((case.call, *buffer))
        else:
            is_due = self._strays[case.call] % (3 * _READS_PAST_A_BUFFER) == 0
            meets = self._explainer.way_round(case, "stray-read") if is_due else None
            self._known_reads += [meets] if meets else []
        return True

    def _past_known_reads(self, case: Case) -> Case:
        """The fence goes beside each of the other buffers in turn."""
        if any(meets(case) for meets in self._known_reads):
            return replace(case, fence="none")
        known = [(place, count) for call, place, count in self._known_buffers if call == case.call]
        for _ in range(_MOST_STRAY_READS):
            fenced = self._turns[case.call] = self._turns[case.call] + 1
            if all(fenced % count != place for place, count in known):
                return replace(case, placement=case.placement._replace(fenced=fenced))
        return replace(case, fence="none")

    def _groups(self, case: Case) -> list[int | str]:
        scope = self._scope(case)
        ways = (scope.no_crash, scope.no_hang, scope.in_bounds, scope.reads_in_bounds)
        waivers = {self._waivers.confines(each.id, case, only_reads=True) for each in ways}
        return [case.call, *(each for each in waivers if each is not None)]

    def _scope(self, case: Case) -> Scope:
        return self._session.client_for(case)._api.calls[case.call]


def _let_through(case: Case, past_the_fence: bool, writes: bool) -> Case:
    placement = case.placement._replace(protected=False) if writes else case.placement
    return replace(case, fence="none" if past_the_fence else case.fence, placement=placement)
