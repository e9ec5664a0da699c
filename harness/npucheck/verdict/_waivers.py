"""Sorts each failure into its kind: which waiver takes it, and what else may explain it."""

from collections import Counter

from npucheck.config._conditions import Condition
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement, Violation, crash_behind
from npucheck.core._requirement import Requirement
from npucheck.report._likeness import is_new_crash, merged, shared_traits
from npucheck.report._model import Crash
from npucheck.session._session import Session
from npucheck.verdict._blame import FailureCount, FailureKind
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._traits import traits_of


class Waivers:
    """`confirmed_hangs` are the requirements with an unexcused hang that was waited out in full."""

    def __init__(self, plan: Plan, session: Session) -> None:
        self.confirmed_hangs: set[str] = set()
        self._plan = plan
        self._session = session
        self._places: dict[tuple[int, ...], str | None] = {}
        self._conditions = {n: Condition(w.when) for n, w in enumerate(plan.waivers) if w.when}
        self._for_reads = {n for n, waiver in enumerate(plan.waivers) if waiver.only_reads}
        self._by_requirement: dict[str, list[int]] = {}
        # One on trial takes only what the others leave.
        for number, waiver in sorted(enumerate(plan.waivers), key=lambda each: bool(each[1].known)):
            self._by_requirement.setdefault(waiver.requirement, []).append(number)
        self._known = {
            name: merged(footprints)
            for name, numbers in self._by_requirement.items()
            if (footprints := [known for n in numbers if (known := plan.waivers[n].known)])
        }

    def record(
        self, tally: Tally, case: Case, result: Result, judgement: Judgement
    ) -> dict[Requirement, FailureKind]:
        """Count a judged case, and give the kinds of its failures."""
        tally.count(self._session.client_for(case)._api.name, judgement)
        if not judgement.violations:
            return {}
        kinds = {each: self.kind(case, result, v) for each, v in judgement.violations.items()}
        for requirement, kind in kinds.items():
            violation = judgement.violations[requirement]
            crashes = [crash] if (crash := self._crash(result, violation)) else []
            traits = Counter(traits_of(case, violation))
            tally.add_failures(FailureCount(kind, 1, traits, crashes))
        return kinds

    def kind(self, case: Case, result: Result, violation: Violation) -> FailureKind:
        name = violation.requirement.id
        waiver = self.waiver_for(name, case, only_reads=violation.only_reads)
        rivals = tuple(sorted({each.id for each in violation.alternatives}))
        confined = tuple(each for each in rivals if self.confines(each, case) is not None)
        strange = False
        if waiver is not None and self._plan.waivers[waiver].known:
            known, crash = self._known[name], self._crash(result, violation)
            strange = (
                is_new_crash(crash, known, self._plan.target)
                if crash
                else not shared_traits(known, self._plan.target).keys()
                <= traits_of(case, violation)
            )
        return FailureKind(name, waiver, strange, rivals, confined)

    def waiver_for(self, requirement: str, case: Case, *, only_reads: bool = False) -> int | None:
        numbers = self._able(requirement, only_reads)
        return next((n for n in numbers if n not in self._conditions or self._holds(n, case)), None)

    def confines(self, requirement: str, case: Case, *, only_reads: bool = False) -> int | None:
        """The waiver of `requirement` that has a `when`, and one that names this call."""
        numbers = self._able(requirement, only_reads)
        return next((n for n in numbers if n in self._conditions and self._holds(n, case)), None)

    def _able(self, requirement: str, only_reads: bool) -> list[int]:
        """A waiver for a read never excuses a write."""
        numbers = self._by_requirement.get(requirement, ())
        return [n for n in numbers if only_reads or n not in self._for_reads]

    def is_decisive(self, failure: FailureKind) -> bool:
        """True if the run fails whatever else it finds: by this failure, or by what explains it."""
        return failure.waiver is None and all(
            self._plan.selects_id(name)
            and (name == failure.requirement or name not in self._by_requirement)
            for name in (failure.requirement, *failure.rivals)
        )

    def _holds(self, number: int, case: Case) -> bool:
        try:
            return self._conditions[number].holds(case)
        except ValueError as error:
            mistake = self._plan.waivers[number].mistake(error)
            self._session.link.notices.add(f"Some calls were not excused. In the waiver {mistake}")
            return False

    def _crash(self, result: Result, violation: Violation) -> Crash | None:
        if not (crash := crash_behind(violation, result)):
            return None
        trace = () if crash["kind"] == "hang" else tuple(crash["trace"])
        if trace not in self._places:
            self._places[trace] = self._session.locate(crash).function if trace else None
        return Crash(kind=crash["kind"], what=crash["what"], function=self._places[trace])
