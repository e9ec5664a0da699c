"""Failures that may share a cause, in one run or in several runs of one implementation.

Two requirements are joined only by something that a report shows, and a group says what that was.
So a group is a lead to follow: it may hold two bugs, and one bug may show as two groups.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from npucheck.report._arrays import compared
from npucheck.report._model import Report, RequirementResult, Verdict
from npucheck.report._outline import blockers, crash_place, reason
from npucheck.report._text import counted, listed, ranges, shortened

_RULES_NAMED = 3
_IN_DOUBT = "share wrong answers that could be blamed on either"
_CRASHES = {
    "hang": "Hang",
    "stack-overflow": "Stack overflow",
    "assert": "Failed assertion",
}
# A run's verdict on a group is the first of these that it gave to any member.
_OUTCOMES: dict[Verdict, str] = {
    "fail": "Fails",
    "waived": "Waived",
    "error": "In error",
    "not-tested": "Not tested",
    "pass": "Passes",
    "not-implemented": "Not implemented",
    "not-applicable": "Not applicable",
}


@dataclass(frozen=True)
class Member:
    """`results` has an item for each run. `shown` is the first with the group's verdict."""

    shown: RequirementResult
    results: list[RequirementResult | None]


@dataclass(frozen=True)
class Group:
    """`evidence` says why the members are together, and `blocked` what they kept from testing."""

    members: list[Member]
    evidence: list[str]
    blocked: list[str]
    layers: list[int]

    @property
    def lead(self) -> RequirementResult:
        return self.members[0].shown

    @property
    def title(self) -> str:
        failure, function = self.lead.failure, _function(self.lead)
        if failure and (crash := failure.crash):
            access = re.match(r"(read|write)\b", failure.message)
            stray = f"Stray {access[0] if access else 'memory access'}"
            what = stray if crash.kind == "memory" else _CRASHES.get(crash.kind, "Crash")
            return f"{what} in {crash.function or function}"
        if failure and compared(failure):
            return f"Wrong output from {function}"
        return f"{function}: {shortened(reason(self.lead), 100)}"

    @property
    def breaks(self) -> str:
        """Its requirements in brief, such as `Breaks values and groups (MUST).`"""
        names = [*dict.fromkeys(each.shown.id.rpartition(".")[2] for each in self.members)]
        if len(names) > _RULES_NAMED + 1:
            names[_RULES_NAMED:] = [f"{len(names) - _RULES_NAMED} more"]
        functions = [*dict.fromkeys(_function(each.shown) for each in self.members)]
        place = f" in {len(functions)} functions" if functions[2:] else f" in {listed(functions)}"
        if not functions[1:] and functions[0] in re.split("[ :]", self.title):
            place = ""
        levels = ", ".join(dict.fromkeys(each.shown.level for each in self.members))
        return f"Breaks {listed(names)}{place} ({levels})."

    @property
    def verdicts(self) -> list[Verdict | None]:
        """One for each run, or None where it has none of the members."""
        by_run = zip(*(member.results for member in self.members), strict=True)
        given = ({each.verdict for each in results if each} for results in by_run)
        return [next((each for each in _OUTCOMES if each in verdicts), None) for verdicts in given]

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

    @property
    def in_layers(self) -> str:
        return f"In layer{'s' * (len(self.layers) > 1)} {ranges(self.layers)}." * bool(self.layers)

    @property
    def in_brief(self) -> list[str]:
        """The sentences that follow its title in plain text."""
        blocked = f"It keeps {counted(len(self.blocked), 'requirement')} from being tested."
        sentences = (self.breaks, self.in_layers, *self.evidence, blocked * bool(self.blocked))
        return list(filter(None, sentences))


def groups(reports: Sequence[Report], verdict: Verdict = "fail") -> list[Group]:
    """Of the requirements that fail in some run or, for `waived`, that are only ever waived.

    Those with a MUST come first, and then those that show in more runs.
    """
    members = _members(reports, verdict)
    links = _links(members)
    joined = {name: frozenset([name]) for name in members}
    for names in links.values():
        together = frozenset().union(*(joined[name] for name in names))
        joined |= dict.fromkeys(together, together)
    found = [
        Group(
            members=[member for name, member in members.items() if name in names],
            evidence=_evidence(links, names),
            blocked=_blocked(reports, names),
            layers=_layers(reports, names, verdict),
        )
        for names in dict.fromkeys(joined.values())
    ]
    return sorted(
        found, key=lambda each: (each.lead.level != "MUST", -each.verdicts.count(verdict))
    )


def in_words(found: Sequence[Group]) -> str:
    requirements = counted(sum(len(group.members) for group in found), "requirement")
    if all(len(group.members) == 1 for group in found):
        return requirements
    return f"{requirements}, in {counted(len(found), 'group')} by likely cause"


def _members(reports: Sequence[Report], verdict: Verdict) -> dict[str, Member]:
    by_id = [{result.id: result for result in report.requirements} for report in reports]
    results = [result for report in reports for result in report.requirements]
    failing = {each.id for each in results if each.verdict == "fail" != verdict}
    members: dict[str, Member] = {}
    for result in sorted(results, key=lambda result: result.level != "MUST"):
        if result.verdict == verdict and result.id not in failing:
            members.setdefault(result.id, Member(result, [run.get(result.id) for run in by_id]))
    return members


def _links(members: dict[str, Member]) -> dict[tuple[str, Hashable], list[str]]:
    """By each clue that several members have, those members."""
    sharing: dict[tuple[str, Hashable], dict[str, None]] = {}
    for name, member in members.items():
        shows = tuple(bool(result and result.failure) for result in member.results)
        for run, result in enumerate(member.results):
            for clue in _clues(result, run, shows) if result else ():
                sharing.setdefault(clue, {})[name] = None
            for rival in result.failure.rivals if result and result.failure else ():
                if rival in members and (other := members[rival].results[run]) and other.failure:
                    sharing[_IN_DOUBT, frozenset((name, rival))] = dict.fromkeys((name, rival))
    return {clue: list(names) for clue, names in sharing.items() if len(names) > 1}


def _clues(
    result: RequirementResult, run: int, shows: tuple[bool, ...]
) -> Iterator[tuple[str, Hashable]]:
    """Each in words that follow "They", and with all else that has to be equal.

    `shows` has an item for each run.
    """
    if not (failure := result.failure):
        return
    if failure.calls and "..." not in "".join(failure.calls):
        yield "reduce to the same case", (run, result.api, *failure.calls)
    if not (crash := failure.crash):
        wording = frozenset(re.findall(r"\b[A-Za-z_]\w+", failure.message))
        clue = "are in one function and look alike, but may be several bugs"
        # The weakest clue, so it gives way where the two differ in the targets that show them.
        yield clue, (run, _scope(result.id), wording, shows)
    elif crash.kind in ("hang", "stack-overflow"):
        # These stop at whichever line the time or the stack runs out.
        if crash.function:
            yield f"stop in {crash.function}", crash.kind
    elif crash.function or crash.line:
        yield f"stop {crash_place(crash)}", crash.kind


def _evidence(links: dict[tuple[str, Hashable], list[str]], names: frozenset[str]) -> list[str]:
    """A clue that only some of the members have names them, and is said once for the most."""
    own = [(words, sharing) for (words, _), sharing in links.items() if sharing[0] in names]
    cut = len(_scope(min(names))) + 1 if len(set(map(_scope, names))) == 1 else 0
    sentences = (
        f"They {words}."
        if len(sharing) == len(names)
        else f"The failures of {listed([name[cut:] for name in sharing])} {words}."
        for words, sharing in own
        if not any(words == same and set(sharing) < set(more) for same, more in own)
    )
    return list(dict.fromkeys(sentences))


def _blocked(reports: Iterable[Report], names: frozenset[str]) -> list[str]:
    results = (result for report in reports for result in report.requirements)
    return list(dict.fromkeys(each.id for each in results if names.intersection(blockers(each))))


def _layers(reports: Sequence[Report], names: frozenset[str], verdict: Verdict) -> list[int]:
    """Empty if the runs are of several models, whose layers' numbers would mix."""
    models = [report.model for report in reports if report.model]
    if len({model.sha256 for model in models}) != 1:
        return []
    return sorted(
        {
            layer.index
            for model in models
            for layer in model.layers
            for each in layer.failures
            if each.requirement in names and each.verdict == verdict
        }
    )


def _function(result: RequirementResult) -> str:
    """The C function, if the case is one call of it, and else our name for it."""
    calls = result.failure.calls if result.failure else []
    called = re.match(r"\w+(?=\()", calls[0]) if len(calls) == 1 else None
    return called[0] if called and called[0] in result.functions else _scope(result.id)


def _scope(name: str) -> str:
    return name.rpartition(".")[0]
