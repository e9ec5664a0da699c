"""One bug as the pages list it: in one run, or in several runs of one implementation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from npucheck.core._symptom import SYMPTOMS
from npucheck.report import _bugs as bugs
from npucheck.report._model import Bug, Report, RequirementResult, Verdict
from npucheck.report._outline import blockers
from npucheck.report._text import counted, listed, ranges

_RULES_NAMED = 3
_OUTCOMES: dict[Verdict, str] = {
    "fail": "Fails",
    "waived": "Waived",
    "error": "In error",
    "not-tested": "Not tested",
    "pass": "Not seen",
    "not-implemented": "Not implemented",
    "not-applicable": "Not applicable",
}


class Shown(NamedTuple):
    """A failing case. `name` is that of its anchor, and a lesser symptom's case has no `bug`."""

    name: str
    result: RequirementResult
    bug: Bug | None


@dataclass(frozen=True)
class Group:
    """`seen` has an item for each of `reports`. `lead` is the one that speaks for them all."""

    lead: Bug
    seen: list[Bug | None]
    reports: Sequence[Report]
    # Those of its requirements that no group before it has, and whose anchors it so holds.
    first_of: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        others = {each.function for each in self._all} - {self.lead.function}
        more = f" and {counted(len(others), 'other function')}" if others else ""
        return bugs.title(self.lead) + more

    @property
    def requirements(self) -> list[str]:
        return list(dict.fromkeys(name for bug in self._all for name in bug.requirements))

    @property
    def breaks(self) -> str:
        """Its requirements in brief, such as `Breaks values and groups (MUST).`"""
        own = self.requirements
        names = [*dict.fromkeys(name.rpartition(".")[2] for name in own)]
        if len(names) > _RULES_NAMED + 1:
            names[_RULES_NAMED:] = [f"{len(names) - _RULES_NAMED} more"]
        levels = {r.level for report in self.reports for r in report.requirements if r.id in own}
        return f"Breaks {listed(names)} ({', '.join(sorted(levels))})."

    @property
    def verdicts(self) -> list[Verdict | None]:
        """One for each run, or None where it lacks the requirement."""
        return [
            bug.verdict if bug else _without_the_bug(report, self.lead.requirements[0])
            for bug, report in zip(self.seen, self.reports, strict=True)
        ]

    def where(self, runs: Sequence[str]) -> list[str]:
        """A sentence on the runs in which it shows, then more on the others, given their names."""
        verdicts = self.verdicts
        if len(runs) > 2 and set(verdicts) == {self.lead.verdict}:
            return [f"{_OUTCOMES[self.lead.verdict]} on all {len(runs)} targets."]
        pairs = list(zip(runs, verdicts, strict=True))
        return [
            f"{words} on {listed(names)}."
            for verdict, words in _OUTCOMES.items()
            if (names := [name for name, given in pairs if given == verdict])
        ]

    def cases(self, run: int = 0) -> list[Shown]:
        """Its own in each function, and then those of other requirements that it breaks."""
        report, bug = self.reports[run], self.seen[run]
        results = {each.id: each for each in report.requirements}
        own = [bug, *bug.elsewhere] if bug else []
        shown = [Shown(each.id, _as_result(each, results), each) for each in own]
        every = list(bugs.every_bug(report))
        for name in dict.fromkeys(name for each in own for name in each.requirements):
            result = results[name]
            firsts = [b for b in every if name in b.requirements and b.verdict == result.verdict]
            is_ours = bool(firsts) and firsts[0].id in (each.id for each in own)
            if is_ours and all(each.id != name for each in every):
                shown.append(Shown(name, result, None))
        return shown

    @property
    def blocked(self) -> list[str]:
        """The requirements that it kept from being tested."""
        own = set(self.requirements)
        results = (result for report in self.reports for result in report.requirements)
        return list(dict.fromkeys(r.id for r in results if own.intersection(blockers(r))))

    @property
    def layers(self) -> list[int]:
        """Empty if the runs are of several models, whose layers' numbers would mix."""
        models = [report.model for report in self.reports if report.model]
        if len({model.sha256 for model in models}) != 1:
            return []
        own, layers = self.requirements, (layer for model in models for layer in model.layers)
        return sorted(
            {
                layer.index
                for layer in layers
                for each in layer.failures
                if each.requirement in own and each.verdict == self.lead.verdict
            }
        )

    @property
    def in_layers(self) -> str:
        layers = self.layers
        return f"In layer{'s' * (len(layers) > 1)} {ranges(layers)}." if layers else ""

    @property
    def in_brief(self) -> list[str]:
        """The sentences that follow its title in plain text."""
        condition = bugs.condition(self.lead) if self.lead.when else None
        sentences = [condition, self.breaks, self.in_layers]
        if blocked := self.blocked:
            sentences.append(f"It keeps {counted(len(blocked), 'requirement')} from being tested.")
        return list(filter(None, sentences))

    @property
    def _all(self) -> Iterator[Bug]:
        return (each for bug in filter(None, self.seen) for each in (bug, *bug.elsewhere))


def groups(reports: Sequence[Report], verdict: Verdict = "fail") -> list[Group]:
    """Of the bugs that fail some run or, for `waived`, that are only ever waived.

    The most harmful come first, and then those that show in more runs.
    """
    rows: list[list[Bug | None]] = []
    for run, report in enumerate(reports):
        for bug in bugs.bugs_in(report):
            row = next((row for row in rows if row[run] is None and _has(row, bug)), None)
            if row is None:
                row = [None for _ in reports]
                rows.append(row)
            row[run] = bug
    found = []
    for row in rows:
        lead = min(filter(None, row), key=lambda bug: bug.verdict != "fail")
        if lead.verdict == verdict:
            found.append(Group(lead, row, reports))
    if len(reports) > 1:
        found.sort(key=lambda g: (SYMPTOMS.index(g.lead.symptom), -g.verdicts.count(verdict)))
    taken = {name for row in rows for bug in filter(None, row) for name in _failing(bug, verdict)}
    for group in found:
        group.first_of.extend(name for name in group.requirements if name not in taken)
        taken.update(group.requirements)
    return found


def in_words(found: Sequence[Group]) -> str:
    verdict = found[0].lead.verdict
    names = {
        r.id for report in found[0].reports for r in report.requirements if r.verdict == verdict
    }
    names.intersection_update(name for group in found for name in group.requirements)
    if not names:
        return counted(len(found), "bug")
    return f"{counted(len(found), 'bug')}, in {counted(len(names), 'requirement')}"


def _failing(bug: Bug, verdict: Verdict) -> Iterator[str]:
    """Its requirements, if it is listed before all that have that verdict."""
    for each in (bug, *bug.elsewhere) if bug.verdict == "fail" != verdict else ():
        yield from each.requirements


def _has(row: Sequence[Bug | None], bug: Bug) -> bool:
    known = (each for other in filter(None, row) for each in (other, *other.elsewhere))
    return any(bugs.are_one(one, other) for one in known for other in (bug, *bug.elsewhere))


def _without_the_bug(report: Report, name: str) -> Verdict | None:
    verdict = next((each.verdict for each in report.requirements if each.id == name), None)
    return "pass" if verdict in ("fail", "waived") else verdict


def _as_result(bug: Bug, results: dict[str, RequirementResult]) -> RequirementResult:
    """Its first requirement, as if this were its only bug."""
    result = results[bug.requirements[0]]
    if not result.bugs:
        return result
    own: dict[str, object] = {"verdict": bug.verdict, "counterexample": bug.case}
    own |= {"failure": result.failure if bug.id == result.id and result.failure else bug.failure}
    own |= {"failed_cases": bug.failed_cases, "cases": bug.cases}
    own |= {} if result.verdict == bug.verdict else {"reason": None}
    return result.model_copy(update=own)
