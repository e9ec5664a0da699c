"""From a run's tally to a verdict on each requirement, each waiver and the whole."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from npucheck.config._waivers import Waiver
from npucheck.core._requirement import Level, Requirement, Scope
from npucheck.kernel._judge import KernelScope
from npucheck.report._model import Failure, RequirementResult, RunVerdict, Verdict, WaiverResult
from npucheck.report._outline import NOT_SELECTED
from npucheck.verdict._blame import Blame
from npucheck.verdict._finding import case_path, failure_named
from npucheck.verdict._plan import Plan
from npucheck.verdict._skips import Skips
from npucheck.verdict._tally import Tally

_IDS_NAMED = 4


@dataclass
class Circumstances:
    """`symbols` is None until the device has said which it has."""

    symbols: Collection[str] | None = None
    # Without one of these a requirement is not tested, but nothing is left to implement.
    hooks: set[str] = field(default_factory=set)
    inapplicable: dict[Requirement, str] = field(default_factory=dict)
    opened: set[Requirement] = field(default_factory=set)
    left_out: set[Requirement] = field(default_factory=set)
    # Functions that the code has, but that the agent cannot call, and why.
    unbound: dict[str, str] = field(default_factory=dict)
    # What the code has the symbols for, but always refused, and why.
    refused: dict[str, str] = field(default_factory=dict)
    # What this agent can show to be broken, at most, and never to hold.
    blind: dict[str, str] = field(default_factory=dict)
    # What too few of its function's cases were judged for, and why.
    unproven: dict[str, str] = field(default_factory=dict)


def requirement_result(
    requirement: Requirement, blame: Blame, tally: Tally, circumstances: Circumstances, plan: Plan
) -> RequirementResult:
    name = requirement.id
    if not plan.selects(requirement):
        blame, tally = Blame(), Tally()
    verdict, reason = _verdict(requirement, blame, tally, circumstances, plan)
    failure = failure_named(blame.finding, name, plan) if blame.finding else None
    if failure:
        failure.rivals = blame.rivals
    unjudged = blame.blamed_on and not blame.count
    return described(requirement, verdict, failure).model_copy(
        update={
            "counterexample": case_path(name) if failure else None,
            "level": (
                Level.OPEN if requirement in circumstances.opened else requirement.level
            ).value,
            "reason": reason,
            "cases": 0 if unjudged else tally.checked[name] - blame.set_aside,
            "failed_cases": blame.count,
            "choices": dict(sorted(tally.choices.get(name, {}).items())),
            "tolerance_used": tally.tolerance_used.get(name),
        }
    )


def described(
    requirement: Requirement, verdict: Verdict, failure: Failure | None
) -> RequirementResult:
    return RequirementResult(
        id=requirement.id,
        api=requirement.api,
        level=requirement.level.value,
        text=requirement.text,
        source=requirement.source,
        functions=list(requirement.needs),
        verdict=verdict,
        cases=1,
        failed_cases=1,
        failure=failure,
    )


def _verdict(
    requirement: Requirement, blame: Blame, tally: Tally, circumstances: Circumstances, plan: Plan
) -> tuple[Verdict, str | None]:
    name = requirement.id
    if blame.count:
        return ("fail" if blame.fails else "waived"), blame.reason
    for symbol in (each for each in requirement.needs if each in circumstances.unbound):
        return "not-tested", f"{symbol} cannot be called: {circumstances.unbound[symbol]}"
    if lack := _why_not_implemented(requirement, circumstances):
        return "not-implemented", lack
    if name in tally.errors:
        return "error", tally.errors[name]
    if blame.blamed_on:
        causes = ", ".join(blame.blamed_on)
        return (
            "not-tested",
            f"its wrong answers may come from the failure of {causes}; fix that first",
        )
    if requirement in circumstances.inapplicable and not tally.checked[name]:
        return "not-applicable", circumstances.inapplicable[requirement]
    if not plan.selects(requirement):
        return "not-tested", NOT_SELECTED
    if name not in tally.finished or name in tally.unfinished:
        unreached = "the run stopped early" if tally.trouble or plan.fail_fast else NOT_SELECTED
        return "not-tested", tally.untestable.get(name, unreached)
    if name in circumstances.unproven and name not in circumstances.blind:
        return "not-tested", circumstances.unproven[name]
    if name in tally.toothless:
        return "not-tested", tally.toothless[name]
    if tally.checked[name] == blame.set_aside or name in circumstances.blind:
        return "not-tested", tally.untestable.get(name, "no case reached it")
    return "pass", None


def _why_not_implemented(requirement: Requirement, circumstances: Circumstances) -> str | None:
    if circumstances.symbols is not None:
        missing = [symbol for symbol in requirement.needs if symbol not in circumstances.symbols]
        if not circumstances.hooks.issuperset(missing):
            return f"the implementation has no {', '.join(missing)}"
    return circumstances.refused.get(requirement.id)


def obstruction(
    results: Sequence[RequirementResult], behind: Mapping[str, list[str]], plan: Plan
) -> str | None:
    """Why a run in which nothing fails may not pass: an excused failure hid other requirements."""
    if any(result.verdict == "fail" for result in results):
        return None
    owed = {each.id for each in results if each.level != "OPEN"} - _given_up(plan)
    hidden = {name: causes for name, causes in behind.items() if name in owed}
    if not hidden:
        return None
    causes = sorted({cause for each in hidden.values() for cause in each})
    cure = (
        "Fix that, or give its waiver a `when` that names just the calls that fail, or waive "
        "these requirements too."
        if all(map(plan.selects_id, causes))
        else "Fix that, or select it too, to see how it fails."
    )
    culprit = f"the failure of {', '.join(causes)}" if causes else "a failure"
    names = ", ".join(list(hidden)[:_IDS_NAMED])
    if len(hidden) > _IDS_NAMED:
        names += f" and {len(hidden) - _IDS_NAMED} more"
    return f"{culprit} kept {names} from being tested. {cure}"


def too_few_cases(thin: Iterable[Skips], plan: Plan) -> Iterator[str]:
    """A sentence for each of these functions, unless its answers are waived whatever they are."""
    for skips in thin:
        is_selected = any(map(plan.selects, skips.unproven))
        if is_selected and not {requirement.id for requirement in skips.owed} <= _given_up(plan):
            yield f"{skips.cause}. {skips.cure}".rstrip()


def _given_up(plan: Plan) -> set[str]:
    return {each.requirement for each in plan.waivers if not each.when}


def has_no_reference(scope: KernelScope) -> bool:
    """A twin's values are compared, in the test of the kernel that it is the reference of."""
    return scope.values is None and bool(scope.kernel.outputs) and not scope.is_twin


def unchecked_values(scopes: Iterable[Scope], tally: Tally) -> Iterator[str]:
    """The kernels that were called, and whose answers nothing checked."""
    for scope in scopes:
        if not isinstance(scope, KernelScope) or not tally.made[scope.kernel.symbol]:
            continue
        if has_no_reference(scope) or (scope.values and scope.values.id in tally.toothless):
            yield scope.kernel.symbol


def hidden_behind(
    results: Sequence[RequirementResult],
    blames: Mapping[str, Blame],
    tally: Tally,
    plan: Plan,
    scopes: Iterable[Scope],
) -> Iterator[tuple[str, list[str]]]:
    """Each requirement that was not fully tested because of failures, and those."""
    scope_of = {each.id: scope for scope in scopes for each in scope}
    for result in results:
        name = result.id
        if result.verdict not in ("not-tested", "waived") or not plan.selects_id(name):
            continue
        causes = [each for each in blames if blames[each].count]
        nearby = [each for each in causes if scope_of.get(each) is scope_of[name]]
        unreached = not result.cases and name in tally.finished and name not in tally.untestable
        if name in blames and blames[name].blamed_on:
            yield name, blames[name].blamed_on
        elif not tally.trouble and (name in tally.unfinished or (unreached and nearby)):
            yield name, nearby or causes


def waiver_results(
    waivers: Mapping[int, Waiver], passing: Collection[int], tally: Tally, plan: Plan
) -> list[WaiverResult]:
    """They go by their source. `passing` are those whose saved cases no longer fail."""
    numbers = {each.kind.waiver for each in tally.failures.values()}
    used = [plan.waivers[number] for number in numbers if number is not None]
    # Of several that say the same, the first takes every failure.
    taken = {(each.requirement, each.when) for each in used}
    applied = {each.source for each in plan.waivers if (each.requirement, each.when) in taken}
    conditions = {each.source: each.when for each in plan.waivers}
    results = []
    for source, waiver in waivers.items():
        calls = tally.beside_waiver[source]
        result = WaiverResult(
            requirement=waiver.subject,
            reason=waiver.reason,
            case=waiver.case,
            when=conditions.get(source, waiver.when),
            status="applied" if source in applied else "matches-nothing",
            share=round(tally.under_waiver[source] / calls, 4) if calls else None,
        )
        if source in passing:
            result.status = "case-passes"
        results.append(result)
    return results


def run_verdict(
    results: Sequence[RequirementResult], tally: Tally, *, narrowed: bool
) -> RunVerdict:
    """A requirement that the bench cannot reach, for a stated reason, does not bar `conforms`."""
    verdicts = {result.verdict for result in results}
    if tally.trouble or tally.errors:
        return "incomplete"
    if "fail" in verdicts:
        return "fails"
    unexplained = any(
        result.verdict == "not-tested"
        and result.level != "OPEN"
        and (result.id not in tally.untestable or result.id in tally.unfinished)
        for result in results
    )
    if narrowed or unexplained or "not-implemented" in verdicts:
        return "partial"
    return "conforms-with-waivers" if "waived" in verdicts else "conforms"
