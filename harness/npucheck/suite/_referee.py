"""Judges one test's replies as they come, and keeps the best sighting of each failure.

A miss may be the doing of an interrupt, an undefined register or the buffers' addresses, so the
first of its kind is probed for those before it is counted, and a stray access for whose it is. A
call that missed a short deadline gets the full one, unless a hang is what is expected of it. Cases
during which the heap grew are probed for a leak at the test's end.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from npucheck.core._case import Case, Probe, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement
from npucheck.session._probes import ALIGNED
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.suite._blame import Miss
from npucheck.suite._casualties import Casualties, TestCutShortError
from npucheck.suite._excuses import Excuses
from npucheck.suite._plan import Plan
from npucheck.suite._reduce import Sighting
from npucheck.suite._setups import Setups
from npucheck.suite._tally import Tally

# A cache stops growing and a leak does not, so the latest cases are kept, and the smallest tried.
_GROWERS_KEPT = 32
_GROWERS_PROBED = 6


@dataclass(slots=True)
class _Judged:
    """`earlier` is what ran before it since the device started, and is None until it is wanted."""

    request: Request
    result: Result
    judgement: Judgement
    earlier: Sequence[Case] | None = None


class Referee:
    def __init__(
        self, session: Session, plan: Plan, tally: Tally, setups: Setups, excuses: Excuses
    ) -> None:
        self.sightings: dict[str, tuple[Miss, Sighting]] = {}
        self.casualties = Casualties(session, plan, tally, setups, excuses)
        self._excuses = excuses
        self._session = session
        self._plan = plan
        self._tally = tally
        self._setups = setups
        self._ranks: dict[str, tuple[int, int]] = {}
        self._suspects: deque[_Judged] = deque()
        # What was seen to be broken whatever the addresses, the registers and the interrupts.
        self._broken_anyway: set[Requirement] = set()
        self._growers: dict[tuple[str, int | None], deque[tuple[int, Case | None, Case]]] = {}
        self._overdue: deque[Case] = deque()

    def judge_until(self, waiting: int) -> Result | None:
        """Judge until no more than `waiting` are in flight. Gives the last result, if it passed."""
        passed = None
        try:
            while self._session.waiting > (0 if self._suspects or self._overdue else waiting):
                passed = self._judge_next()
            while self._overdue:
                passed = self._judge_patiently(self._overdue.popleft())
            while self._suspects:
                explained = self._suspects[0]
                with suppress(CannotRunError):  # At other addresses, its scratch may not fit.
                    explained = self._explained(explained)
                self._suspects.popleft()
                self._count_and_go_on(explained)
        finally:
            while self._suspects:
                self._count(self._suspects.popleft())
        return passed

    def look_for_leaks(self) -> None:
        for growers in self._growers.values():
            for _, previous, case in sorted(growers, key=lambda each: each[0])[:_GROWERS_PROBED]:
                self._session.reboot()
                if previous:
                    self._session.run(previous)
                probed = self._probe(case, "leak")
                if probed.result.get("leaked"):
                    self._count_and_go_on(probed)
                    break

    def _judge_patiently(self, case: Case) -> Result | None:
        if self._may_hang(case):
            self.casualties.lost(case, {"kind": "hang"})
            return None
        self._session.impatient = False
        try:
            self._session.post(self._session.prepare(case))
            return self._judge_next()
        finally:
            self._session.impatient = True

    def _may_hang(self, case: Case) -> bool:
        """Whether one more hang would change nothing, since it is waived or already fails."""
        name = self._session.client_for(case)._api.calls[case.call].no_hang.id
        waived = self._excuses.waiver_for(name, case) is not None
        return waived or name in self._excuses.confirmed_hangs

    def _judge_next(self) -> Result | None:
        previous = self._session.history.last
        request, result = self._session.collect()
        case, client = request.case, request.client
        if "unjudged" in result:
            self._tally.skip(case.call, result["unjudged"])
            return None
        if "crash" in result and result["crash"].get("unsure"):
            if self._may_hang(case):
                self.casualties.lost(case, result["crash"])
            else:
                self._overdue.append(case)
            return None
        judged = _Judged(request, result, client._api.judge(case, result, client.profile))
        if "crash" not in result:
            self.casualties.returned(case)
            scope = client._api.calls[case.call]
            judged.judgement.checked.add(scope.no_leak)
            if any(case.placement.offsets) and not _broken(judged):
                judged.judgement.checked.add(scope.alignment)
            if request.heap_growth > 0 and client._repeatable(case):
                group = case.call, self._excuses.confines(scope.no_leak.id, case)
                growers = self._growers.setdefault(group, deque(maxlen=_GROWERS_KEPT))
                same_call = previous if previous and previous.call == case.call else None
                growers.append((request.size, same_call, case))
        if judged.judgement.violations and (_is_stray(judged) or self._may_be_setup(judged)):
            judged.earlier = self._earlier(judged)
            self._suspects.append(judged)
            return None
        self._count_and_go_on(judged)
        return None if judged.judgement.violations and _broken(judged) else result

    def _may_be_setup(self, judged: _Judged) -> bool:
        case, client = judged.request.case, judged.request.client
        scope, broken = client._api.calls[case.call], _broken(judged)
        return (
            broken.isdisjoint((scope.in_bounds, scope.no_hang))
            and not broken <= self._broken_anyway
            and client._repeatable(case)
        )

    def _explained(self, suspect: _Judged) -> _Judged:
        case = suspect.request.case
        if _is_stray(suspect):
            probed = self._probe(case, "access")
            return probed if _is_stray(probed) else suspect
        if not self._may_be_setup(suspect):
            return suspect
        scope, placement = suspect.request.client._api.calls[case.call], case.placement
        questions: list[tuple[Probe, Requirement, set[str]]] = []
        if self._session.hello.registers and (placement.unsettled or placement.interrupts):
            questions.append(("convention", scope.convention, self._setups.disturbable))
        if placement.offsets != ALIGNED:
            questions.append(("alignment", scope.alignment, self._setups.misaligning))
        for probe, requirement, spared in questions:
            probed = self._probe(case, probe)
            violation = probed.judgement.violations.get(requirement)
            if violation and violation.symptom:
                # Outside a waiver's condition, the set-up has yet to be shown not to matter.
                if self._excuses.confines(requirement.id, case) is None:
                    spared.add(case.call)
                return probed
        self._broken_anyway.update(suspect.judgement.violations)
        return suspect

    def _probe(self, case: Case, probe: Probe) -> _Judged:
        repeat = case.repeat and probe == "convention"
        case, earlier = replace(case, repeat=repeat, probe=probe), tuple(self._session.history)
        result = self._session.run(case)
        judgement = self._session.judge(case, result)
        return _Judged(self._session.prepare(case), result, judgement, earlier)

    def _earlier(self, judged: _Judged) -> Sequence[Case]:
        if judged.earlier is not None:
            return judged.earlier
        if "crash" in judged.result:
            return self._session.before_crash
        return tuple(self._session.history)[:-1]

    def _count(self, judged: _Judged) -> list[Miss]:
        request, result, judgement = judged.request, judged.result, judged.judgement
        kinds = self._excuses.record(self._tally, request.case, result, judgement)
        for requirement, kind in kinds.items():
            # Reduction is quicker from a small case, and an early one has less history.
            rank = kind.doubt, request.size.bit_length()
            if kind.slot not in self._ranks or rank < self._ranks[kind.slot]:
                self._ranks[kind.slot] = rank
                violation = judgement.violations[requirement]
                seen = Sighting(self._earlier(judged), request.case, result, violation)
                self.sightings[kind.slot] = kind, seen
        return list(kinds.values())

    def _count_and_go_on(self, judged: _Judged) -> None:
        """Raises TestCutShortError if the test is not to."""
        kinds = self._count(judged)
        if self._plan.fail_fast and any(map(self._excuses.is_decisive, kinds)):
            raise TestCutShortError("the run stopped at its first failure")
        for crash in filter(None, (each.get("crash") for each in _runs_in(judged.result))):
            if crash["kind"] == "hang":
                self._excuses.confirmed_hangs.update(
                    kind.requirement for kind in kinds if kind.waiver is None
                )
            self.casualties.lost(judged.request.case, crash)


def _broken(judged: _Judged) -> set[Requirement]:
    """Less those that leave the answer as it is."""
    scope = judged.request.client._api.calls[judged.request.case.call]
    return judged.judgement.violations.keys() - {scope.convention, scope.defined}


def _is_stray(judged: _Judged) -> bool:
    return judged.result.get("crash", {}).get("kind") in ("memory", "read-only")


def _runs_in(result: Result) -> list[Result]:
    return [result, *result.get("unfenced", ())]
