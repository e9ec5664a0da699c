"""Saved cases on a device: for `replay`, for waivers, and first of all in each run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from npucheck.cases._files import Record, read_records
from npucheck.core._case import Case, PreconditionError, Result
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.suite._reduce import Sighting


class UnfitCaseError(SetupError):
    """A well-formed case that this device or profile cannot take."""


@dataclass(frozen=True)
class Replayed:
    """`earlier` are the cases that the device had run since it started."""

    record: Record
    earlier: tuple[Case, ...]
    result: Result
    judgement: Judgement
    sightings: list[Sighting]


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
            result = session.run(record.case)
        except (PreconditionError, CannotRunError) as error:
            raise UnfitCaseError(f"{path}: line {record.line} cannot be run: {error}") from None
        if record.requirement or not is_saved_failure:
            judgement = session.judge(record.case, result)
            violations = judgement.violations.values()
            sightings = [Sighting(earlier, record.case, result, v) for v in violations]
            yield Replayed(record, history, result, judgement, sightings)
