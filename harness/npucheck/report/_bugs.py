"""A report's bugs in words, and whether two runs show the same one."""

from collections.abc import Iterator

from npucheck.config._conditions import holds_for
from npucheck.core._symptom import Symptom, symptom_under
from npucheck.report._arrays import compared
from npucheck.report._model import Bug, Report, RequirementResult
from npucheck.report._text import percent, shortened

_LEAST_PRECISION, _NEARLY_ALL = 0.6, 0.9
_TITLES: dict[Symptom, str] = {
    "stray-write": "Stray write in",
    "changed-input": "Changed input in",
    "wrong-output": "Wrong output from",
    "crash": "Crash in",
    "hang": "Hang in",
    "broken-convention": "Broken calling convention in",
    "unrepeatable": "Unrepeatable output from",
    "needs-alignment": "Need for alignment in",
    "refusal": "Refusal of a valid call by",
    "leak": "Leak in",
    "stray-read": "Stray read in",
    "undefined-behaviour": "Undefined behaviour in",
}
_CRASHES = {"stack-overflow": "Stack overflow", "assert": "Failed assertion"}


def bugs_in(report: Report) -> list[Bug]:
    """A failure that none answers for, as in a report of an earlier release, stands for one."""
    broken = (r for r in report.requirements if r.verdict in ("fail", "waived") and not r.bugs)
    stand_ins: dict[object, Bug] = {}
    for bug in map(_bug_of, sorted(broken, key=lambda each: each.level != "MUST")):
        crash = bug.failure and bug.failure.crash
        place = (
            (crash.file, crash.line, bug.symptom, bug.verdict) if crash and crash.line else bug.id
        )
        if (first := stand_ins.setdefault(place, bug)) is not bug:
            first.elsewhere.append(bug)
    return [*report.bugs, *stand_ins.values()]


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
    if one.when == other.when:
        return True
    return holds_for(one.when, other.numbers) and holds_for(other.when, one.numbers)


def title(bug: Bug) -> str:
    failure, opening = bug.failure, _TITLES[bug.symptom]
    if bug.symptom == "wrong-output" and failure and not compared(failure):
        return f"{bug.function}: {shortened(failure.message, 100)}"
    if failure and failure.crash and failure.crash.kind in _CRASHES:
        opening = f"{_CRASHES[failure.crash.kind]} in"
    return f"{opening} {bug.function}"


def condition(bug: Bug) -> str | None:
    """When it happens, as a sentence."""
    if bug.when is None:
        return bug.why_no_condition and f"It has no condition, since {bug.why_no_condition}."
    if bug.when == "True":
        calls = "every call" if bug.confirmed >= _NEARLY_ALL * bug.tried else "most calls"
        is_narrowed = bug.detail in bug.requirements
        return f"In {calls}{' that its requirement is about' if is_narrowed else ''}."
    return f"{'Only when' if _is_rough(bug) else 'When'} `{bug.when}`."


def support(bug: Bug) -> str | None:
    """How far its condition can be trusted, and how usual its calls are."""
    if not bug.tried:
        return None
    words = f"{bug.confirmed:,} of {bug.tried:,} such calls failed"
    if bug.share is not None and bug.when != "True":
        words += f", and {percent(bug.share)} of the run's random calls of {bug.function} are such"
    if bug.outside:
        words += f". Of its failures, {bug.outside:,} lay outside that condition"
    return f"{words}. It depends on the data." if bug.depends_on_data else f"{words}."


def waivers(bug: Bug) -> str:
    """To paste, for all of its functions."""
    return "\n".join(each.waiver for each in (bug, *bug.elsewhere) if each.waiver)


def _is_rough(bug: Bug) -> bool:
    return bug.confirmed < _LEAST_PRECISION * bug.tried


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
