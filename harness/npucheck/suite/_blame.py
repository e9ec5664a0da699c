"""From the misses of a run to the requirements that answer for them.

A miss is one reply that broke one requirement. Tests only count misses, by their kind, and never
decide anything. `resolve` does that once, at report time, so no order of tests, number of workers
or early stop can change what a set of misses means.

Doubt. One wrong answer can often be read as a breach of several requirements. The judge charges
one, and declares the others as its rivals with `Judgement.doubt`. A miss without rivals is certain,
and proves its requirement broken. Misses that are all in doubt are put down to a proven rival, if
there is one; otherwise they stand. What is put down neither fails nor passes, since a second bug
may lie behind the first.

Waivers. A waiver takes the misses of its requirement: those in the calls that its `when` names, or
else all. A `when` also says where its bug is not. So a doubt in one of its calls is set aside, and
a doubt elsewhere cannot be put down to it. A waiver with only a `case` takes its misses on trial:
they fail after all if they are plainly another failure than the saved one. That failure also says
how many doubts it cast on other requirements, and about as many are set aside. A requirement with
misses set aside is judged on its other cases.

Selection. Misses of a requirement that was not selected get no verdict, but can explain a doubt.

Stopping early. A run may stop at a miss only if no later miss could let the run pass, which is what
`Excuses.is_decisive` says.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from npucheck.report._likeness import merged, why_another
from npucheck.report._model import Crash, Footprint
from npucheck.suite._plan import Plan

if TYPE_CHECKING:
    from npucheck.suite._tally import Finding, Tally

_MOST_CRASHES_KEPT = 16
# A shadow may be twice what it was, and this many misses more, by chance.
_SPARE_MISSES = 8


@dataclass(frozen=True)
class Miss:
    """A kind of miss. `waiver` is the place in `Plan.waivers` of the one that takes it.

    A `strange` one lacks something that all misses of its waiver's saved failure had.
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
    def doubt(self) -> int:
        """The lower, the better a counterexample it makes."""
        return bool(self.rivals) + bool(self.confined_rivals)

    def may_replace(self, other: "Miss") -> bool:
        return self.slot == other.slot and self.doubt <= other.doubt


@dataclass
class Misses:
    """All those of one kind."""

    kind: Miss
    count: int = 0
    traits: Counter[str] = field(default_factory=Counter)
    crashes: list[Crash] = field(default_factory=list)

    def add(self, other: "Misses") -> None:
        self.count += other.count
        self.traits.update(other.traits)
        self.crashes = _distinct([*self.crashes, *other.crashes])


@dataclass
class Blame:
    """What a requirement answers for: `count` misses, which fail the run or else are waived.

    `set_aside` more bore on it but say nothing, and `put_down_to` explains some of those. `rivals`
    are the other readings that all of the `count` allow.
    """

    count: int = 0
    fails: bool = False
    reason: str | None = None
    finding: "Finding | None" = None
    footprint: Footprint | None = None
    set_aside: int = 0
    put_down_to: list[str] = field(default_factory=list)
    rivals: list[str] = field(default_factory=list)


def resolve(tally: "Tally", plan: Plan) -> dict[str, Blame]:
    """For each requirement that had a miss."""
    by_requirement: dict[str, list[Misses]] = {}
    for _, misses in sorted(tally.misses.items()):
        by_requirement.setdefault(misses.kind.requirement, []).append(misses)
    certain = [each.kind for each in tally.misses.values() if not each.kind.rivals]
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
        causes = {cause: blames[cause] for cause in blame.put_down_to}
        for footprint in filter(None, (cause.footprint for cause in causes.values())):
            footprint.shadows[name] = round(blame.set_aside / tally.checked[name], 4)
        is_waived = causes and not any(cause.fails for cause in causes.values())
        if is_waived and _is_known_shadow(name, blame, tally.checked[name], plan):
            blame.put_down_to = []
    return blames


def _is_known_shadow(name: str, blame: Blame, cases: int, plan: Plan) -> bool:
    known = [w.known for w in plan.waivers if w.requirement in blame.put_down_to and not w.when]
    shares = [each.shadows.get(name, 0) for each in known if each and each.misses]
    return len(shares) == len(known) and blame.set_aside <= 2 * sum(shares) * cases + _SPARE_MISSES


def _blame(
    groups: Sequence[Misses], proven: set[str], at_large: set[str], tally: "Tally", plan: Plan
) -> Blame:
    blame = Blame()
    waived = [each for each in groups if each.kind.waiver is not None]
    unwaived = [
        each
        for each in groups
        if each.kind.waiver is None and proven.isdisjoint(each.kind.confined_rivals)
    ]
    if causes := _causes(unwaived, at_large):
        blame.put_down_to, unwaived = causes, []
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


def _causes(groups: Sequence[Misses], proven: Collection[str]) -> list[str]:
    if not all(each.kind.rivals for each in groups):
        return []
    return sorted({rival for each in groups for rival in each.kind.rivals if rival in proven})


def _tried(groups: Sequence[Misses], tally: "Tally", plan: Plan) -> Blame | None:
    """A failure, if these misses are not those of the waivers' saved cases."""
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
    groups: Sequence[Misses],
    tally: "Tally",
    plan: Plan,
    finding: "Finding | None" = None,
) -> None:
    blame.finding = finding = finding or _best(groups, tally.findings)
    if finding is None:
        return
    in_common = set(groups[0].kind.rivals).intersection(*(each.kind.rivals for each in groups))
    blame.rivals = sorted(in_common.intersection(tally.checked))
    # A miss in doubt may be another bug's, and a part of the tests is no fair sample.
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


def _best(groups: Sequence[Misses], findings: Mapping[str, "Finding"]) -> "Finding | None":
    found = [findings[each.kind.slot] for each in groups if each.kind.slot in findings]
    return min(found, key=lambda finding: finding.rank, default=None)


def _distinct(crashes: Sequence[Crash]) -> list[Crash]:
    """One for each place, or each message where no place is known."""
    kept: dict[tuple[str, str, str], Crash] = {}
    for crash in sorted(crashes, key=lambda crash: crash.what):
        what = crash.what.partition(" at address")[0] if crash.kind in ("assert", "crash") else ""
        kept.setdefault((crash.kind, crash.function or "", what), crash)
    return [kept[key] for key in sorted(kept)[:_MOST_CRASHES_KEPT]]
