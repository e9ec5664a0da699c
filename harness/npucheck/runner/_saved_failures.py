"""What a run does before its tests: put the waivers in force, and try the saved failures again."""

import math
import re
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from npucheck.cases._files import Record, read_records
from npucheck.config._conditions import Condition
from npucheck.config._waivers import Waiver
from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import SetupError, unknown
from npucheck.core._requirement import is_stray_read
from npucheck.report._likeness import LEAST_TELLING_SIZE, far_smaller, guessed_footprint
from npucheck.report._model import Footprint
from npucheck.runner._reduce import Reducer, replay
from npucheck.runner._replay import Replayed, UnfitCaseError, replay_file
from npucheck.session._session import Session
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._finding import describe_failure, make_finding
from npucheck.verdict._plan import ActiveWaiver, Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


class SavedFailures:
    """`passing` are the waivers whose saved case no longer fails, and which so do not apply."""

    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.passing: list[Waiver] = []
        self._plan = plan
        self._tally = tally

    def try_all(self, session: Session, waivers: list[Waiver]) -> None:
        """Fills in the plan's `waivers` and `already_reduced`."""
        plan, apis = self._plan, session.config.apis
        replays = []
        for waiver in waivers:
            if not waiver.calls(apis):
                ids = [each.id for api in apis.values() for each in api.requirements]
                mistake = unknown("requirement", waiver.requirement, ids)
                self._tally.notices.add(f"A waiver names an {mistake}")
            replays += self._put_in_force(session, waiver)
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
        # Behind a large one, a smaller failure may be hiding.
        plan.already_reduced = {
            slot: finding.failure.size
            for slot, finding in self._tally.findings.items()
            if not finding.ambiguity and finding.failure.size < LEAST_TELLING_SIZE
        }

    def _put_in_force(self, session: Session, waiver: Waiver) -> list[Replayed]:
        path = session.config.waiver_case(waiver)
        self._rehearse(session, waiver, path)
        active = ActiveWaiver(**waiver.model_dump())
        if path is None or not self._plan.selects_id(waiver.requirement):
            self._plan.waivers.append(active)
            return []
        replays = self._replay(session, path)
        shown = [
            (replayed.record, failing)
            for replayed in replays or []
            for failing in replayed.failing_cases
            if failing.violation.requirement.id == waiver.requirement
        ]
        if replays is not None and not shown:
            self.passing.append(waiver)
            return replays
        *_, last = read_records(path, session.config.apis)
        active = active.model_copy(update={"only_reads": _is_for_reads(session, last, shown)})
        if waiver.when is not None:
            self._plan.waivers.append(active)
            return replays or []
        for record, failing in shown:
            known = self._footprint(session, waiver, record, failing)
            changed = (
                _change(session, record, failing) if known.target == self._plan.target else None
            )
            self._plan.waivers.append(
                active.model_copy(update={"known": known, "changed": changed})
            )
        if not shown:
            self._plan.waivers.append(
                active.model_copy(update={"known": _saved_footprint(session, last)})
            )
        return replays or []

    def _rehearse(self, session: Session, waiver: Waiver, path: Path | None) -> None:
        """A mistake that only shows on a case should stop the run before it starts."""
        apis, calls = session.config.apis, waiver.calls(session.config.apis)
        if waiver.when is None or not calls:
            return
        workloads = session.client(waiver.requirement.partition(".")[0])._workloads()
        cases = [case for _, case in workloads.values()]
        cases += [record.case for record in read_records(path, apis)] if path else []
        try:
            for case in (case for case in cases if case.call in calls):
                Condition(waiver.when).holds(case)
        except ValueError as error:
            raise SetupError(f"{session.config.path}: [waivers] {waiver.mistake(error)}") from None

    def _footprint(
        self, session: Session, waiver: Waiver, record: Record, failing: FailingCase
    ) -> Footprint:
        """A saved failure is not reduced again: with a new bug in the code, it would become that.

        One that was written by hand or left unreduced has to be, before its size says anything.
        """
        if saved := _saved_footprint(session, record):
            known = saved
        else:
            known = guessed_footprint(describe_failure(failing, session, ""))
            known.reduced &= bool(record.requirement and record.footprint is None)
            crash = (record.result or {}).get("crash")
            if known.crashes and crash and "assert" in (crash["kind"], known.crashes[0].kind):
                known.crashes = [known.crashes[0].model_copy(update=crash)]
        if record.build == session.hello.build_id:
            # Nothing is new in this code, so a smaller case is the same bug, reduced further.
            return known.model_copy(update={"reduced": False})
        if known.reduced or known.size < LEAST_TELLING_SIZE:
            return known
        reducer = Reducer(session, failing, self._plan.reduce_seconds)
        reducer.run()
        least = describe_failure(reducer.best, session, "")
        if far_smaller(least.size, known.size):
            self._tally.notices.add(
                f"The case of the waiver for {waiver.requirement} is far larger than it need be, "
                "so it says little about which failure is meant. Use the one from this run."
            )
        update = {"size": least.size, "size_unit": least.size_unit, "reduced": reducer.finished}
        return known.model_copy(update=update)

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
        record, found = replayed.record, Tally()
        kinds = in_force.record(found, record.case, replayed.result, replayed.judgement)
        saved = _saved_footprint(session, record)
        for failing in replayed.failing_cases:
            kind = kinds[failing.violation.requirement]
            if self._plan.selects_id(kind.requirement):
                reduced = bool(saved and saved.reduced and record.requirement == kind.requirement)
                finding = make_finding(failing, session, kind, reduced=reduced)
                found.findings[kind.slot] = finding
        self._tally.add(found)


def _is_for_reads(
    session: Session, record: Record, shown: list[tuple[Record, FailingCase]]
) -> bool:
    """By what its case did when it was saved, if that was known, since it may have got worse."""
    crash = (record.result or {}).get("crash")
    if record.result and crash and is_stray_read(crash):
        violations = session.judge(record.case, record.result).violations.items()
        return any(v.only_reads for each, v in violations if each.id == record.requirement)
    return bool(shown) and all(failing.violation.only_reads for _, failing in shown)


def _change(session: Session, record: Record, failing: FailingCase) -> str | None:
    """What a bug in memory or timing answers may change with any edit, so those are left out."""
    requirement, now = failing.violation.requirement, failing.violation.message
    scope = session.config.apis[record.api].calls[record.case.call]
    if not record.result or requirement in scope.basics or record.build == session.hello.build_id:
        return None
    before = session.judge(record.case, record.result).violations.get(requirement)
    if before is None or _says_the_same(before.message, now):
        return None
    # So may an answer that is made of what the memory held.
    for garbage in (0x00, 0x4B):
        case = replace(record.case, placement=record.case.placement._replace(garbage=garbage))
        judged = session.judge(case, replay(session, failing.earlier, case))
        if requirement not in judged.violations or judged.violations[requirement].message != now:
            return None
    return f"that case gave '{before.message}', and now gives '{now}'"


def _says_the_same(one: str, other: str) -> bool:
    pairs = zip(_NUMBER.findall(one), _NUMBER.findall(other), strict=True)
    return _NUMBER.split(one) == _NUMBER.split(other) and all(
        math.isclose(float(a), float(b), rel_tol=1e-3, abs_tol=1e-5) for a, b in pairs
    )


def _saved_footprint(session: Session, record: Record) -> Footprint | None:
    """None if the case has none, or has been edited since."""
    try:
        footprint = Footprint.model_validate(record.footprint)
    except ValidationError:
        return None
    size = session.config.apis[record.api].size(record.case)
    fits = footprint.size_unit == "calls" or size == (footprint.size, footprint.size_unit)
    return footprint if fits else None
