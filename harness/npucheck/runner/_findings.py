"""At a test's end: a reduced case for each bug, and for each requirement that still lacks one."""

from typing import NamedTuple

from npucheck.explain._suspect import Suspect
from npucheck.runner._reduce import Reducer
from npucheck.session._session import Session
from npucheck.suite._loop import Loop
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._finding import make_finding
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers


class _Reduction(NamedTuple):
    reducer: Reducer
    suspect: Suspect | None


class Findings:
    """`reduced` has the size of the smallest case so far, by slot. A worker's tests share it."""

    def __init__(
        self, session: Session, plan: Plan, waivers: Waivers, loop: Loop, reduced: dict[str, int]
    ) -> None:
        self._session = session
        self._plan = plan
        self._waivers = waivers
        self._loop = loop
        self._reduced = reduced
        self._ended: set[Reducer] = set()
        self._reductions: list[_Reduction] = []
        served: set[tuple[str, int]] = set()
        for suspect in loop.explainer.suspects():
            kind, seen = suspect.start()
            self._add(kind, seen, suspect)
            served.add((kind.slot, kind.ambiguity))
        kinds = [kind for kind, _ in loop.failing_cases.values()]
        proven = {kind.requirement for kind in kinds if kind.waiver is None and not kind.rivals}
        for kind, seen in loop.failing_cases.values():
            # No report shows the case of a requirement that another answers for.
            is_blamed = kind.waiver is None and not proven.isdisjoint(kind.rivals)
            is_shown = plan.selects_id(kind.requirement) and not is_blamed
            is_wanted = is_shown and self._is_new(kind, seen)
            if is_wanted and (kind.slot, kind.ambiguity) not in served:
                self._add(kind, seen, None)

    def reduce(self) -> None:
        for reducer, _ in self._reductions:
            reducer.run()
            self._ended.add(reducer)

    def add_to(self, tally: Tally) -> None:
        """However far `reduce` came."""
        for reducer, suspect in self._reductions:
            best = reducer.best
            kind = self._waivers.kind(best.case, best.violation)
            has_ended = reducer in self._ended
            finding = make_finding(
                best, self._session, kind, reduced=reducer.finished, may_run=has_ended
            )
            if best.intermittent and not has_ended:
                finding.failure.intermittent, finding.failure.unconfirmed = False, True
            tally.add_finding(kind.slot, finding)
            if suspect:
                tally.bugs.append(suspect.found(best, finding, tally.serial))
            if not (best.intermittent or kind.ambiguity):
                size = finding.failure.size
                self._reduced[kind.slot] = min(size, self._reduced.get(kind.slot, size))

    def _is_new(self, kind: FailureKind, seen: FailingCase) -> bool:
        size, _ = self._session.client_for(seen.case)._api.size(seen.case)
        return kind.slot not in self._reduced or 2 * size < self._reduced[kind.slot]

    def _add(self, kind: FailureKind, seen: FailingCase, suspect: Suspect | None) -> None:
        def suits(found: FailingCase) -> bool:
            is_alike = self._waivers.kind(found.case, found.violation).may_replace(kind)
            return is_alike and (suspect is None or suspect.has(found))

        # An earlier test's case stands for a bug that nothing tells from that one.
        is_known = not ((suspect and (suspect.rules or suspect.rivals)) or self._is_new(kind, seen))
        seconds = 0 if is_known else self._plan.reduce_seconds
        may_suit = suspect.may_have if suspect else lambda case: True
        reducer = Reducer(self._session, self._loop, seen, seconds, suits, may_suit)
        self._reductions.append(_Reduction(reducer, suspect))
