"""calls.json: a checksum of each call that a run judged, and of how it failed. `diff` reads it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from npucheck.core._errors import SetupError
from npucheck.core._symptom import Symptom
from npucheck.report._load import read_limited, report_file
from npucheck.report._model import ChangeKind, Report

CALLS = "calls.json"
# For each function. It keeps the file of a soak within what `read_limited` takes.
MOST_PASSES, MOST_FAILURES = 16_000, 3_000


class Outcome(NamedTuple):
    """One symptom of a call: its `wrong` elements, and a checksum of them or of its message."""

    symptom: Symptom
    wrong: int
    checksum: int
    waived: bool


@dataclass
class FunctionCalls:
    passed: list[int] = field(default_factory=list)
    failed: dict[int, list[Outcome]] = field(default_factory=dict)

    def add(self, other: "FunctionCalls") -> None:
        self.passed += other.passed[: MOST_PASSES - len(self.passed)]
        self.failed.update(list(other.failed.items())[: MOST_FAILURES - len(self.failed)])


@dataclass
class Calls:
    """`run` ties it to its report."""

    run: str
    functions: dict[str, FunctionCalls]


class ChangedCount(NamedTuple):
    kind: ChangeKind
    function: str
    symptom: Symptom
    calls: int


_JSON = TypeAdapter(Calls)


def calls_json(report: Report, functions: dict[str, FunctionCalls]) -> bytes:
    return _JSON.dump_json(Calls(_name_of(report), functions))


def load_calls(path: Path, report: Report) -> dict[str, FunctionCalls] | None:
    """Those beside the report at `path`, if they are there and of that run."""
    file = report_file(path)
    try:
        calls = _JSON.validate_json(
            read_limited(file.with_name(file.name.replace("report", "calls")))
        )
    except (SetupError, ValidationError):
        return None
    return calls.functions if calls.run == _name_of(report) else None


def shared(old: FunctionCalls, new: FunctionCalls) -> set[int]:
    return {*old.passed, *old.failed} & {*new.passed, *new.failed}


def changes(
    function: str, old: FunctionCalls, new: FunctionCalls, *, with_waived: bool
) -> Iterator[ChangedCount]:
    counts = Counter[tuple[ChangeKind, Symptom]]()
    for call in shared(old, new):
        before, now = old.failed.get(call, []), new.failed.get(call, [])
        counted = [each for each in now if with_waived or not each.waived]
        if worse := [each for each in counted if not any(_covers(was, each) for was in before)]:
            counts["wrong-in-another-way" if before else "newly-wrong", worse[0].symptom] += 1
        elif before and not now:
            counts["fixed", before[0].symptom] += 1
    for (kind, symptom), count in sorted(counts.items()):
        yield ChangedCount(kind, function, symptom, count)


def _covers(old: Outcome, new: Outcome) -> bool:
    """Fewer wrong elements are taken for a partial fix."""
    is_same = (new.wrong, new.checksum) == (old.wrong, old.checksum)
    return new.symptom == old.symptom and (is_same or 0 < new.wrong < old.wrong)


def _name_of(report: Report) -> str:
    return f"{report.started} {report.seconds} {report.case_digest}"
