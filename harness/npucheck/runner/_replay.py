"""Saved cases on a device: for `replay`, for waivers, and first of all in each run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from npucheck.cases._files import Record, read_records
from npucheck.core._case import Case, PreconditionError, Result
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.search._placement import other_placements
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.verdict._failing_case import FailingCase


class UnfitCaseError(SetupError):
    """A well-formed case that this device or profile cannot take."""


@dataclass(frozen=True)
class Replayed:
    """`earlier` are the cases that the device had run since it started."""

    record: Record
    earlier: tuple[Case, ...]
    result: Result
    judgement: Judgement
    failing_cases: list[FailingCase]


def replay_file(session: Session, path: Path) -> Iterator[Replayed]:
    """Run a file's cases in order on a device that has just started.

    In a saved failure only the last line is judged: the others are the calls that lead up to it.
    """
    is_saved_failure = False
    for record in read_records(path, session.config.apis):
        is_saved_failure |= bool(record.requirement)
        if record.api in session.hello.apis:
            session.client(record.api)  # Its first questions must not count among the calls.
    session.reboot()
    for record in read_records(path, session.config.apis):
        history = tuple(session.history)
        earlier = history if record.requirement else ()
        try:
            case, result = record.case, session.run(record.case)
            if record.requirement:
                case, result = _as_it_shows_here(session, earlier, record, result)
        except (PreconditionError, CannotRunError) as error:
            raise UnfitCaseError(f"{path}: line {record.line} cannot be run: {error}") from None
        if record.requirement or not is_saved_failure:
            judgement = session.judge(case, result)
            violations = judgement.violations.values()
            failing_cases = [FailingCase(earlier, case, result, v) for v in violations]
            yield Replayed(replace(record, case=case), history, result, judgement, failing_cases)


def _as_it_shows_here(
    session: Session, earlier: Sequence[Case], record: Record, result: Result
) -> tuple[Case, Result]:
    """A saved failure passes only if no set-up around its call brings it out."""

    def run(case: Case) -> Result:
        return session.replay(earlier, case) if earlier else session.run(case)

    def shows(case: Case, result: Result) -> bool:
        return any(r.id == record.requirement for r in session.judge(case, result).violations)

    def probed(case: Case, result: Result) -> tuple[Case, Result]:
        is_stray = session.latest and session.latest.stray and not (earlier or case.probe)
        probe = "access" if is_stray else record.case.probe
        if probe == case.probe or not session.judge(case, result).violations:
            return case, result
        case = replace(case, probe=probe)
        return case, run(case)

    saved = probed(record.case, result)
    if shows(*saved) or not session.client_for(record.case)._repeatable(record.case):
        return saved
    buffers = max(len(call.buffers) for call in session.prepare(record.case).calls)
    for case in other_placements(record.case, buffers, session.hello):
        with suppress(CannotRunError):
            if shows(*(found := probed(case, run(case)))):
                return found
    return saved
