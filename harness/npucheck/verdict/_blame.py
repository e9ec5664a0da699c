"""From a run's failing replies to the requirements that answer for them.

Tests only count failures, by their kind. `resolve` decides once, at report time, so that no order
of tests, number of workers or early stop can change what they mean.

Rivals. One wrong answer can often be read as a breach of several requirements. The judge charges
one, and names the others as its rivals. A failure without rivals proves its requirement broken.
If all of a requirement's failures have a rival that is proven broken, that rival is blamed. The
requirement then neither fails nor passes, since a second bug may lie behind the first.

Waivers. A waiver takes the failures that have its symptom: those in the calls that its `when`
names, or else all. A `when` also says where its bug is not, so that bug is no rival in other
calls.

Selection. A requirement that was not selected gets no verdict, but can be a rival.

Stopping early. A run may stop at a failure only if no later one could let the run pass, which is
what `Waivers.is_decisive` says.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from npucheck.report._model import Verdict
from npucheck.verdict._plan import Plan

if TYPE_CHECKING:
    from npucheck.verdict._tally import Finding, Tally


@dataclass(frozen=True)
class FailureKind:
    """A kind of failure. `waiver` is the place in `Plan.waivers` of the one that takes it.

    `confined_rivals` are the rivals with a waiver whose `when` names this call.
    """

    requirement: str
    waiver: int | None = None
    rivals: tuple[str, ...] = ()
    confined_rivals: tuple[str, ...] = ()

    @property
    def slot(self) -> str:
        """Each slot gets a counterexample of its own."""
        if self.waiver is None:
            return self.requirement
        return f"{self.requirement} {self.waiver}"

    @property
    def ambiguity(self) -> int:
        """The lower, the better a counterexample it makes."""
        return bool(self.rivals) + bool(self.confined_rivals)

    def may_replace(self, other: "FailureKind") -> bool:
        return self.slot == other.slot and self.ambiguity <= other.ambiguity


@dataclass
class FailureCount:
    """All those of one kind."""

    kind: FailureKind
    count: int = 0


@dataclass
class Blame:
    """What a requirement answers for: `count` failures, which fail the run or else are waived.

    `set_aside` more bore on it but say nothing, and `blamed_on` explains some of those. `rivals`
    are the other readings that all of the `count` allow.
    """

    count: int = 0
    fails: bool = False
    reason: str | None = None
    finding: "Finding | None" = None
    set_aside: int = 0
    blamed_on: list[str] = field(default_factory=list)
    rivals: list[str] = field(default_factory=list)


def resolve(tally: "Tally", plan: Plan) -> dict[str, Blame]:
    """For each requirement that had a failure."""
    by_requirement: dict[str, list[FailureCount]] = {}
    for _, failures in sorted(tally.failures.items()):
        by_requirement.setdefault(failures.kind.requirement, []).append(failures)
    certain = [each.kind for each in tally.failures.values() if not each.kind.rivals]
    proven = {kind.requirement for kind in certain}
    at_large = {
        kind.requirement
        for kind in certain
        if kind.waiver is None or plan.waivers[kind.waiver].when is None
    }
    return {
        name: _blame(groups, proven, at_large, tally, plan)
        for name, groups in by_requirement.items()
    }


def answer_for(kind: FailureKind, blames: Mapping[str, Blame], plan: Plan) -> tuple[str, Verdict]:
    """The requirement that answers for such a failure, as `resolve` has it, and its verdict.

    A requirement may fail in one call while a waiver's `when` excuses it in another.
    """
    name = kind.requirement
    confined = [each for each in kind.confined_rivals if each in blames and blames[each].count]
    if kind.waiver is not None:
        return name, "waived"
    if confined:
        return confined[0], "waived"
    name = max(blames[name].blamed_on or [name], key=lambda each: blames[each].fails)
    if not blames[name].fails:
        return name, "waived"
    return name, "fail" if plan.selects_id(name) else "not-tested"


def _blame(
    groups: Sequence[FailureCount], proven: set[str], at_large: set[str], tally: "Tally", plan: Plan
) -> Blame:
    blame = Blame()
    waived = [each for each in groups if each.kind.waiver is not None]
    unwaived = [
        each
        for each in groups
        if each.kind.waiver is None and proven.isdisjoint(each.kind.confined_rivals)
    ]
    if causes := _causes(unwaived, at_large):
        blame.blamed_on, unwaived = causes, []
    blame.count = sum(each.count for each in unwaived or waived)
    blame.set_aside = sum(each.count for each in groups) - sum(
        each.count for each in unwaived + waived
    )
    blame.fails = bool(unwaived)
    waivers = [plan.waivers[n] for n in sorted({each.kind.waiver or 0 for each in waived})]
    if shown := unwaived or waived:
        blame.finding = _best(shown, tally.findings)
        in_common = set(tally.checked).intersection(*(each.kind.rivals for each in shown))
        blame.rivals = sorted(in_common)
    if unwaived:
        name = groups[0].kind.requirement
        if conditions := [w.when for w in plan.waivers if w.requirement == name and w.when]:
            blame.reason = f"It fails outside the waiver's condition, {' or '.join(conditions)}."
        return blame
    blame.reason = " ".join(dict.fromkeys(each.reason for each in waivers)) or None
    return blame


def _causes(groups: Sequence[FailureCount], proven: Collection[str]) -> list[str]:
    if not all(each.kind.rivals for each in groups):
        return []
    return sorted({rival for each in groups for rival in each.kind.rivals if rival in proven})


def _best(groups: Sequence[FailureCount], findings: Mapping[str, "Finding"]) -> "Finding | None":
    found = [findings[each.kind.slot] for each in groups if each.kind.slot in findings]
    return min(found, key=lambda finding: finding.rank, default=None)
