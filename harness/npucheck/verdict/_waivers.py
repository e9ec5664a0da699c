"""Sorts each failure into its kind: which waiver takes it, and what else may explain it."""

from npucheck.config._conditions import Condition, named_values
from npucheck.core._case import Case
from npucheck.core._judgement import Judgement, Violation
from npucheck.core._requirement import Requirement
from npucheck.core._symptom import symptom_of, symptom_under
from npucheck.session._session import Session
from npucheck.verdict._blame import FailureCount, FailureKind
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally


class Waivers:
    """`confirmed_hangs` are the requirements with an unexcused hang that was waited out in full."""

    def __init__(self, plan: Plan, session: Session) -> None:
        self.confirmed_hangs: set[str] = set()
        self._plan = plan
        self._session = session
        self._conditions = {w.source: Condition(w.when) for w in plan.waivers if w.when}
        self._by_requirement: dict[str, list[int]] = {}
        # For each function, one waiver in force for each of the configuration's.
        self._by_call: dict[str, dict[int, int]] = {}
        for number, waiver in enumerate(plan.waivers):
            self._by_requirement.setdefault(waiver.requirement, []).append(number)
            for call in waiver.calls:
                self._by_call.setdefault(call, {})[waiver.source] = number
        self._latest: tuple[Case | None, dict[int, bool]] = None, {}

    def record(
        self, tally: Tally, case: Case, judgement: Judgement
    ) -> dict[Requirement, FailureKind]:
        """Count a judged case, and give the kinds of its failures."""
        tally.count(self._session.client_for(case)._api.name, judgement)
        if case.call in self._by_call:
            for source, number in self._by_call[case.call].items():
                tally.beside_waiver[source] += 1
                tally.under_waiver[source] += self._names(number, case)
        if not judgement.violations:
            return {}
        kinds = {each: self.kind(case, v) for each, v in judgement.violations.items()}
        for kind in kinds.values():
            tally.add_failures(FailureCount(kind, 1))
        return kinds

    def kind(self, case: Case, violation: Violation) -> FailureKind:
        name, symptom = violation.requirement.id, symptom_of(violation)
        able = (n for n in self._by_requirement.get(name, ()) if self._plan.waivers[n].has(symptom))
        waiver = next((number for number in able if self._names(number, case)), None)
        rivals = tuple(sorted({each.id for each in violation.alternatives}))
        confined = tuple(each for each in rivals if self.confines(each, case) is not None)
        return FailureKind(name, waiver, rivals, confined)

    def waiver_for(self, requirement: str, case: Case, *, only_reads: bool = False) -> int | None:
        return next((n for n in self._able(requirement, only_reads) if self._names(n, case)), None)

    def confines(self, requirement: str, case: Case, *, only_reads: bool = False) -> int | None:
        """The waiver of `requirement` that has a `when`, and one that names this call."""
        numbers = (n for n in self._able(requirement, only_reads) if self._plan.waivers[n].when)
        return next((number for number in numbers if self._names(number, case)), None)

    def _able(self, requirement: str, only_reads: bool) -> list[int]:
        """A waiver for a read never excuses a write."""
        symptoms = symptom_under(requirement), symptom_under(requirement, only_reads=only_reads)
        numbers = self._by_requirement.get(requirement, ())
        return [n for n in numbers if any(map(self._plan.waivers[n].has, symptoms))]

    def is_decisive(self, failure: FailureKind) -> bool:
        """True if the run fails whatever else it finds: by this failure, or by what explains it."""
        return failure.waiver is None and all(
            self._plan.selects_id(name)
            and (name == failure.requirement or name not in self._by_requirement)
            for name in (failure.requirement, *failure.rivals)
        )

    def _names(self, number: int, case: Case) -> bool:
        waiver = self._plan.waivers[number]
        if waiver.function not in (None, case.call):
            return False
        if waiver.when is None:
            return True
        if self._latest[0] is not case:
            self._latest = case, {}
        answers = self._latest[1]
        if waiver.source not in answers:
            client = self._session.client_for(case)
            try:
                values = named_values(client._api, case, client.profile)
                answers[waiver.source] = self._conditions[waiver.source].holds(case, values)
            except ValueError as error:
                mistake = f"for {waiver.requirement}, when = {waiver.when!r:.200}: {error}"
                self._session.link.notices.add(
                    f"Some calls were not excused. In the waiver {mistake}"
                )
                answers[waiver.source] = False
        return answers[waiver.source]
