"""From a run's failing replies to the requirements that answer for them.

Tests only count failures, by their kind. `resolve` decides once, at report time, so that no order
of tests, number of workers or early stop can change what they mean.

Rivals. One wrong answer can often be read as a breach of several requirements. The judge charges
one, and names the others as its rivals. A failure without rivals proves its requirement broken.
If all of a requirement's failures have a rival that is proven broken, that rival is blamed. The
requirement then neither fails nor passes, since a second bug may lie behind the first.

Waivers. A waiver takes its requirement's failures: those in the calls that its `when` names, or
else all. A `when` also says where its bug is not, so that bug is no rival in other calls. A waiver
with only a `case` takes failures only while they look like the saved one. That case also says how
often it was a rival to other requirements, and about as many of their failures are set aside. Such
a requirement is judged on its other cases.

Selection. A requirement that was not selected gets no verdict, but can be a rival.

Stopping early. A run may stop at a failure only if no later one could let the run pass, which is
what `Waivers.is_decisive` says.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from npucheck.report._likeness import merged, why_another
from npucheck.report._model import Crash, Footprint
from npucheck.verdict._plan import Plan

if TYPE_CHECKING:
    from npucheck.verdict._tally import Finding, Tally

_MOST_CRASHES_KEPT = 16
# A shadow may be twice what it was, and this many failures more, by chance.
_SPARE_FAILURES = 8


@dataclass(frozen=True)
class FailureKind:
    """A kind of failure. `waiver` is the place in `Plan.waivers` of the one that takes it.

    A `strange` one lacks something that all failures of its waiver's saved failure had.
    `confined_rivals` are the rivals with a waiver whose `when` names this call.
    """

    requirement: str
    waiver: int | None = None
    strange: bool = False
    rivals: tuple[str, ...] = ()
    confined_rivals: tuple[str, ...] = ()

    @property
    def slot(self) -> str:
        """Each slot gets a counterexample of its own."""
        if self.waiver is None:
            return self.requirement
        return f"{self.requirement} {self.waiver}{' strange' * self.strange}"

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
    traits: Counter[str] = field(default_factory=Counter)
    crashes: list[Crash] = field(default_factory=list)

    def add(self, other: "FailureCount") -> None:
        self.count += other.count
        self.traits.update(other.traits)
        self.crashes = _distinct([*self.crashes, *other.crashes])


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
    footprint: Footprint | None = None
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
    blames = {
        name: _blame(groups, proven, at_large, tally, plan)
        for name, groups in by_requirement.items()
    }
    for name, blame in blames.items():
        causes = {cause: blames[cause] for cause in blame.blamed_on}
        for footprint in filter(None, (cause.footprint for cause in causes.values())):
            footprint.shadows[name] = round(blame.set_aside / tally.checked[name], 4)
        is_waived = causes and not any(cause.fails for cause in causes.values())
        if is_waived and _is_known_shadow(name, blame, tally.checked[name], plan):
            blame.blamed_on = []
    return blames


def _is_known_shadow(name: str, blame: Blame, cases: int, plan: Plan) -> bool:
    known = [w.known for w in plan.waivers if w.requirement in blame.blamed_on and not w.when]
    shares = [each.shadows.get(name, 0) for each in known if each and each.misses]
    return (
        len(shares) == len(known) and blame.set_aside <= 2 * sum(shares) * cases + _SPARE_FAILURES
    )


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
    _show(blame, unwaived or waived, tally, plan)
    if unwaived:
        name = groups[0].kind.requirement
        if conditions := [w.when for w in plan.waivers if w.requirement == name and w.when]:
            blame.reason = f"It fails outside the waiver's condition, {' or '.join(conditions)}."
        return blame
    blame.reason = " ".join(dict.fromkeys(each.reason for each in waivers)) or None
    on_trial = [each for each in waived if plan.waivers[each.kind.waiver or 0].known]
    if on_trial and not _causes(on_trial, proven):
        return _tried(on_trial, tally, plan) or blame
    return blame


def _causes(groups: Sequence[FailureCount], proven: Collection[str]) -> list[str]:
    if not all(each.kind.rivals for each in groups):
        return []
    return sorted({rival for each in groups for rival in each.kind.rivals if rival in proven})


def _tried(groups: Sequence[FailureCount], tally: "Tally", plan: Plan) -> Blame | None:
    """A failure, if these failures are not those of the waivers' saved cases."""
    name = groups[0].kind.requirement
    waivers = [each for each in plan.waivers if each.requirement == name]
    known = merged([each.known for each in waivers if each.known])
    changes = [each.changed for each in waivers if each.known]
    blame = Blame(count=sum(each.count for each in groups), fails=True)
    _show(blame, groups, tally, plan)
    why = why_another(known, blame.footprint) if blame.footprint else None
    why = why or (changes[0] if all(changes) else None)
    if why is None or blame.footprint is None:
        return None
    by_size_alone = Footprint(size=known.size, size_unit=known.size_unit, reduced=known.reduced)
    strange = _best([each for each in groups if each.kind.strange], tally.findings)
    if strange and not why_another(by_size_alone, blame.footprint):
        _show(blame, groups, tally, plan, strange)
    blame.reason = (
        f"This is not the failure that the waiver's case shows: {why}. To excuse it too, add a "
        "waiver with this case, or say with `when` which calls are excused."
    )
    return blame


def _show(
    blame: Blame,
    groups: Sequence[FailureCount],
    tally: "Tally",
    plan: Plan,
    finding: "Finding | None" = None,
) -> None:
    blame.finding = finding = finding or _best(groups, tally.findings)
    if finding is None:
        return
    in_common = set(groups[0].kind.rivals).intersection(*(each.kind.rivals for each in groups))
    blame.rivals = sorted(in_common.intersection(tally.checked))
    # A failure with rivals may be another bug's, and a part of the tests is no fair sample.
    name = groups[0].kind.requirement
    is_whole = tally.ran_every_test and name not in tally.unfinished
    certain = [each for each in groups if is_whole and not each.kind.rivals]
    blame.footprint = Footprint(
        size=finding.failure.size,
        size_unit=finding.failure.size_unit,
        reduced=finding.reduced,
        crashes=_distinct([crash for each in groups for crash in each.crashes]),
        misses=sum(each.count for each in certain),
        cases=tally.checked[name],
        traits=dict(sorted(sum((each.traits for each in certain), Counter[str]()).items())),
        effort=plan.effort,
        target=plan.target,
    )


def _best(groups: Sequence[FailureCount], findings: Mapping[str, "Finding"]) -> "Finding | None":
    found = [findings[each.kind.slot] for each in groups if each.kind.slot in findings]
    return min(found, key=lambda finding: finding.rank, default=None)


def _distinct(crashes: Sequence[Crash]) -> list[Crash]:
    """One for each place, or each message where no place is known."""
    kept: dict[tuple[str, str, str], Crash] = {}
    for crash in sorted(crashes, key=lambda crash: crash.what):
        what = crash.what.partition(" at address")[0] if crash.kind in ("assert", "crash") else ""
        kept.setdefault((crash.kind, crash.function or "", what), crash)
    return [kept[key] for key in sorted(kept)[:_MOST_CRASHES_KEPT]]
