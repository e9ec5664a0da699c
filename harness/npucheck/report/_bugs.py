"""A report's bugs, and whether two runs show the same one."""

from collections.abc import Iterator

from npucheck.core._symptom import symptom_under
from npucheck.report._model import Bug, Report, RequirementResult


def bugs_in(report: Report) -> list[Bug]:
    """A report of an earlier release has none, so each failure there stands for one."""
    broken = (each for each in report.requirements if each.verdict in ("fail", "waived"))
    return report.bugs or list(map(_bug_of, sorted(broken, key=lambda each: each.level != "MUST")))


def every_bug(report: Report) -> Iterator[Bug]:
    """With those that are listed under another, as its `elsewhere`."""
    for bug in bugs_in(report):
        yield from (bug, *bug.elsewhere)


def are_one(one: Bug, other: Bug) -> bool:
    """Whether bugs of two runs look like the same. Only sending one's calls to the other proves it.

    Their conditions may be worded otherwise, so each is tried on the other's case.
    """
    if (one.function, one.symptom) != (other.function, other.symptom):
        return False
    if one.when is None or other.when is None:
        return not set(one.requirements).isdisjoint(other.requirements)
    return one.when == other.when


def _bug_of(result: RequirementResult) -> Bug:
    scope, failure = result.id.rpartition(".")[0], result.failure
    only_reads = bool(failure and failure.crash and failure.message.startswith("read"))
    called = failure.calls[-1].partition("(")[0] if failure and len(failure.calls) == 1 else ""
    return Bug(
        id=result.id,
        function=called if called in result.functions else scope,
        symptom=symptom_under(result.id, only_reads=only_reads),
        verdict="fail" if result.verdict == "fail" else "waived",
        failed_cases=result.failed_cases,
        requirements=[result.id],
        case=result.counterexample,
        failure=failure,
    )
