"""What a run does before its tests: put the waivers in force, and try the saved failures again."""

from pathlib import Path

from npucheck.cases._files import Record, SavedBug, read_records
from npucheck.config._conditions import Condition, named_values
from npucheck.config._waivers import Waiver
from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import SetupError, unknown
from npucheck.explain._explainer import Explainer
from npucheck.kernel._judge import KernelScope
from npucheck.runner._earlier_cases import condition_by_experiment, condition_by_size, symptoms_of
from npucheck.runner._replay import Replayed, UnfitCaseError, replay_file
from npucheck.session._session import Session
from npucheck.suite._outcome import Judged
from npucheck.verdict._finding import make_finding
from npucheck.verdict._plan import ActiveWaiver, Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers

# Behind a larger one, a smaller failure may be hiding.
_SMALL_ENOUGH = 64


class SavedFailures:
    """`passing` are the places of the waivers whose case no longer fails, and so do not apply."""

    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.passing: list[int] = []
        self._plan = plan
        self._tally = tally

    def try_all(self, session: Session, waivers: dict[int, Waiver]) -> None:
        """Fills in the plan's `waivers` and `already_reduced`."""
        plan, apis = self._plan, session.config.apis
        replays = []
        for source, waiver in waivers.items():
            if waiver.requirement and not waiver.excused(apis):
                ids = [each.id for api in apis.values() for each in api.requirements]
                mistake = unknown("requirement", waiver.requirement, ids)
                self._tally.notices.add(f"A waiver names an {mistake}")
            replays += self._put_in_force(session, source, waiver)
        if plan.model:  # Only its own layers count, and a saved failure may be another's.
            return
        for path in sorted(plan.out.glob("cases/*.jsonl")) if plan.out else []:
            is_ours = path.name.partition(".")[0] in apis
            is_wanted = not is_ours or plan.selects_id(path.stem)
            if is_wanted and not self._is_outdated(session, path):
                replays += self._replay(session, path) or []
        in_force = Waivers(plan, session)
        for replayed in replays:
            self._count(session, in_force, replayed)
        plan.already_reduced = {
            slot: finding.failure.size
            for slot, finding in self._tally.findings.items()
            if not finding.ambiguity and finding.failure.size < _SMALL_ENOUGH
        }

    def _put_in_force(self, session: Session, source: int, waiver: Waiver) -> list[Replayed]:
        apis, path = session.config.apis, session.config.waiver_case(waiver)
        records = list(read_records(path, apis)) if path else []
        if records:
            waiver = self._as_its_case_says(session, waiver, records[-1])
        excused = waiver.excused(apis)
        if not any(name.partition(".")[0] in self._plan.apis for name in excused):
            return []
        self._rehearse(session, waiver, records)
        is_selected = any(map(self._plan.selects_id, excused))
        replays = self._replay(session, path) if path and is_selected else None
        broken = {r.id for each in replays or [] for r in each.judgement.violations}
        if replays is not None and broken.isdisjoint(excused):
            self.passing.append(source)
            return replays
        self._plan.waivers += [
            ActiveWaiver(
                requirement=name,
                reason=waiver.reason,
                source=source,
                function=waiver.function,
                calls=calls,
                symptoms=waiver.symptom,
                when=waiver.when,
            )
            for name, calls in excused.items()
        ]
        return replays or []

    def _as_its_case_says(self, session: Session, waiver: Waiver, record: Record) -> Waiver:
        """With the symptom and the condition of the case's bug, unless it has its own."""
        if not (waiver.requirement or waiver.function or record.requirement):
            raise SetupError(
                f"{session.config.path}: [waivers] {waiver.case} is no saved failure, so say "
                "what it breaks: add the key `requirement`"
            )
        name = waiver.requirement or record.requirement or ""
        bug = record.bug or self._migrated(session, waiver, record, name)
        said: dict[str, object] = {"when": waiver.when or bug.when or "True"}
        if not waiver.symptom and (name == record.requirement or record.bug is None):
            said["symptom"] = bug.symptom
        scope = session.config.apis[record.api].calls[record.case.call]
        if not (waiver.requirement or waiver.function):
            is_declared = isinstance(scope, KernelScope)
            said |= {"function": record.case.call} if is_declared else {"requirement": name}
        return waiver.model_copy(update=said)

    def _migrated(self, session: Session, waiver: Waiver, record: Record, name: str) -> SavedBug:
        """For a case that was written by hand, or saved by an earlier release."""
        symptoms = symptoms_of(session, record, name)
        if waiver.when or record.api not in self._plan.apis:
            return SavedBug(symptom=symptoms)
        when = (
            condition_by_experiment(session, record.case, symptoms) if record.requirement else None
        )
        advice = (
            f"so each run works that out: `{when}`. If that is the bug you mean, add it as `when`."
            if when
            else "so its waiver is a wide one. Narrow it with a `when`."
        )
        self._tally.notices.add(f"{waiver.case} does not say when its bug happens, {advice}")
        return SavedBug(symptom=symptoms, when=when or condition_by_size(session, record))

    def _rehearse(self, session: Session, waiver: Waiver, records: list[Record]) -> None:
        """A mistake that only shows on a case should stop the run before it starts."""
        if waiver.when is None:
            return
        name, calls = next(iter(waiver.excused(session.config.apis).items()))
        client = session.client(name.partition(".")[0])
        cases = [case for _, case in client._workloads().values()] + [r.case for r in records]
        try:
            for case in (case for case in cases if case.call in calls):
                Condition(waiver.when).holds(case, named_values(client._api, case, client.profile))
        except ValueError as error:
            raise SetupError(f"{session.config.path}: [waivers] {waiver.mistake(error)}") from None

    def _is_outdated(self, session: Session, path: Path) -> bool:
        """The user may have changed a kernel's declaration since its failure was saved."""
        api, _, requirement = path.stem.partition(".")
        try:
            for _ in read_records(path, session.config.apis) if api not in API_NAMES else ():
                pass
        except SetupError:
            if not requirement:
                raise
            self._tally.notices.add(f"Skipped {path.name}: it does not fit today's declarations")
            return True
        return False

    def _replay(self, session: Session, path: Path) -> list[Replayed] | None:
        """None if the file cannot be run here."""
        try:
            replays = [r for r in replay_file(session, path) if r.record.api in self._plan.apis]
        except UnfitCaseError as error:
            self._tally.notices.add(f"Skipped {str(error).replace(str(path), path.name)}")
            return None
        for record, broken in ((each.record, each.judgement.violations) for each in replays):
            if record.requirement and record.requirement not in [each.id for each in broken]:
                same = record.build == session.hello.build_id
                outcome = "is intermittent: it passed on the same build" if same else "now passes"
                self._tally.notices.add(f"The saved failure {path.name} {outcome}.")
        return replays

    def _count(self, session: Session, in_force: Waivers, replayed: Replayed) -> None:
        record, plan, found = replayed.record, self._plan, Tally()
        kinds = in_force.record(found, record.case, replayed.judgement)
        if not kinds:
            self._tally.add(found)
            return
        findings = {}
        for failing in replayed.failing_cases:
            kind = kinds[failing.violation.requirement]
            if plan.selects_id(kind.requirement):
                finding = make_finding(failing, session, kind, reduced=False)
                findings[kind.slot] = found.findings[kind.slot] = finding
        explainer = Explainer(session, plan, seed=0)
        request = session.prepare(record.case)
        explainer.note(Judged(request, replayed.result, replayed.judgement, lambda: ()), kinds)
        for suspect in explainer.suspects():
            kind, failing = suspect.start()
            if kind.slot in findings:
                suspect.why_no_condition = "only a saved case showed it"
                bug = suspect.found(failing, findings[kind.slot], f"saved {len(self._tally.bugs)}")
                bug.ways = [[record.bug.when]] if record.bug and record.bug.when else []
                found.bugs.append(bug)
        self._tally.add(found)
