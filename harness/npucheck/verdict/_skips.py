"""The cases that were made but not judged, and whether a function is left with too few.

A function needs at least half of its cases judged. A share, unlike a count, asks the same of a
quick run as of a soak, and of a function with two possible calls as of one with millions.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from npucheck.core._requirement import Level, Requirement, Scope
from npucheck.kernel._judge import KernelScope
from npucheck.report._model import SkippedCases
from npucheck.report._text import counted
from npucheck.session._request import CannotRunError
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally

NOT_DRAWN = "no call could be drawn that meets the ranges and `requires`"
TOO_LARGE = "too large for the target"
OVER_BUDGET = "over the serial link's budget"
REFUSED = "the function refused a valid call"
NO_REFERENCE = "its reference function refused the call, or failed"
# The user has ruled these out, so they are shown but are no part of the whole.
RULED_OUT = "no call could be drawn with one of the lengths or values that are always tried"
KEPT_FAILING = "left out after crashes that are waived or not selected"
MOSTLY_CRASHED = "left out, since most models of their type crashed"
AVOIDED = "left out, since they meet the condition of a bug that crashes or hangs"
LIKELY_HANG = "not waited for, since the function is known to hang"
NOT_IMPLEMENTED = "a function that it needs is not implemented"
REFUSED_AS_WAIVED = "the function refused a call that a waiver's `when` names"

_EXCUSED = (
    RULED_OUT,
    KEPT_FAILING,
    MOSTLY_CRASHED,
    AVOIDED,
    LIKELY_HANG,
    NOT_IMPLEMENTED,
    REFUSED_AS_WAIVED,
)
_ONLY_VALUES_LOST = (REFUSED, NO_REFERENCE, REFUSED_AS_WAIVED)
_CURES = {
    NOT_DRAWN: "Put the condition in the axes' ranges, or meet it with `draw` or `adjust`.",
    TOO_LARGE: "Use a target with more memory.",
    OVER_BUDGET: "Run it on the sim or in QEMU.",
    REFUSED: "Fix that, or name those calls in a waiver's `when`.",
    NO_REFERENCE: "Fix the reference, or keep those calls out with `requires`.",
}


def are_enough(judged: int, skipped: int) -> bool:
    return judged >= skipped


def why_it_cannot_run(error: CannotRunError) -> str:
    """The same words for all cases that one thing kept out."""
    words = str(error)
    if words.startswith("the case needs"):
        return TOO_LARGE
    if words.startswith(("the implementation has no", "the agent has no binding")):
        return NOT_IMPLEMENTED
    return words


@dataclass(frozen=True)
class Skips:
    """What became of one function's cases."""

    function: str
    scope: Scope
    judged: int
    reasons: Counter[str]

    @property
    def _losses(self) -> Counter[str]:
        return Counter({why: n for why, n in self.reasons.items() if why not in _EXCUSED})

    @property
    def too_few(self) -> bool:
        return not are_enough(self.judged, self._losses.total())

    @property
    def cause(self) -> str:
        why, count = self._losses.most_common(1)[0]
        cases = counted(self.judged + self._losses.total(), "case")
        return f"only {self.judged:,} of {cases} of {self.function} were judged ({count:,}: {why})"

    @property
    def cure(self) -> str:
        return _CURES.get(self._losses.most_common(1)[0][0], "")

    @property
    def mostly_unsent(self) -> bool:
        unanswered = sum(self.reasons[why] for why in _ONLY_VALUES_LOST)
        unsent = sum(n for why, n in self._losses.items() if why not in _ONLY_VALUES_LOST)
        return not are_enough(self.judged + unanswered, unsent)

    @property
    def unproven(self) -> list[Requirement]:
        """If there are too few. A call with no answer to compare still shows a crash, say."""
        return list(self.scope) if self.mostly_unsent else _about_answers(self.scope)

    @property
    def owed(self) -> list[Requirement]:
        """To waive all of these is to accept the gap."""
        if isinstance(self.scope, KernelScope) and self.scope.values:
            return [self.scope.values]
        return _about_answers(self.scope) or list(self.scope)

    def row(self, *, too_few: bool) -> SkippedCases:
        reasons = sorted(self.reasons.items(), key=lambda pair: (-pair[1], pair[0]))
        return SkippedCases(
            function=self.function, judged=self.judged, reasons=dict(reasons), too_few=too_few
        )


def skips_by_function(
    scopes: Iterable[tuple[str, Scope]], tally: Tally, plan: Plan
) -> Iterator[Skips]:
    """For each function that has any. Calls that share their requirements count as one."""
    calls_of: dict[Scope, list[str]] = {}
    for call, scope in scopes:
        calls_of.setdefault(scope, []).append(call)
    for scope, calls in calls_of.items():
        made = sum(tally.made[call] for call in calls)
        reasons = sum((tally.skipped.get(call, Counter()) for call in calls), Counter[str]())
        reasons += _refusals(scope, tally, plan)
        reasons += Counter({NO_REFERENCE: _without_reference(scope, made - reasons.total(), tally)})
        if made and reasons:
            name = calls[0] if len(calls) == 1 else scope.prefix
            yield Skips(name, scope, max(0, made - reasons.total()), reasons)


def _about_answers(scope: Scope) -> list[Requirement]:
    return [
        requirement
        for requirement in scope
        if requirement not in scope.basics
        and requirement.id != _succeeds(scope)
        and requirement.level is not Level.OPEN
    ]


def _succeeds(scope: Scope) -> str:
    """Where there is no such requirement, a refusal is judged as a wrong answer."""
    return f"{scope.prefix}.succeeds"


def _refusals(scope: Scope, tally: Tally, plan: Plan) -> Counter[str]:
    refusals: Counter[str] = Counter()
    for failures in tally.failures.values():
        kind = failures.kind
        if kind.requirement == _succeeds(scope):
            is_named = kind.waiver is not None and plan.waivers[kind.waiver].when
            refusals[REFUSED_AS_WAIVED if is_named else REFUSED] += failures.count
    return refusals


def _without_reference(scope: Scope, accepted: int, tally: Tally) -> int:
    """Of the calls that a kernel `accepted`, those with no answer of its twin to compare."""
    if not (isinstance(scope, KernelScope) and scope.twin_scope and scope.values):
        return 0
    if scope.values.id in tally.unfinished:  # Some were still in flight.
        return 0
    failed = tally.failed
    if not (scope.twin_scope.succeeds or any(failed[r.id] for r in scope.twin_scope)):
        return 0
    own_faults = {scope.no_crash, scope.no_hang, scope.in_bounds, scope.reads_in_bounds}
    own_faults |= {scope.alignment, *filter(None, [scope.in_place])}
    return accepted - tally.checked[scope.values.id] - sum(failed[r.id] for r in own_faults)
