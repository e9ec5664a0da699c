"""One bug while a test works it out: its sign, its rules and the calls that meet it."""

import math
from dataclasses import dataclass, field

from npucheck.config._conditions import about_as_large
from npucheck.core._case import Case
from npucheck.core._symptom import SYMPTOMS
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._rule import (
    Atom,
    Clause,
    Facts,
    Rule,
    expression,
    is_met,
    names_in,
    value_of,
)
from npucheck.report._model import Bug
from npucheck.verdict._blame import FailureCount, FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._tally import Finding, FoundBug

_LEAST_PRECISION, _FAILURES_THAT_WOULD_SHOW = 0.75, 6
_ABOUT_AS_OFTEN, _SURE_PRECISION = 0.8, 0.9
# A limit that has to move below this says little.
_SMALL = 8


@dataclass(eq=False)
class Suspect:
    """Its condition is that any of the `rules` holds. Without one it has all failures of its sign.

    `failures` are its own, and those of lesser signs that follow from it.
    """

    function: str
    calls: Calls
    sign: Sign
    waiver: int | None = None
    rules: list[Rule] = field(default_factory=list)
    # For the few failures that its condition leaves out.
    stragglers: list[Rule] = field(default_factory=list)
    why_no_condition: str | None = None
    depends_on_data: bool = False
    failures: list[tuple[Call, Sign]] = field(default_factory=list)
    branches: set[int] = field(default_factory=set)
    # The function's other bugs with this symptom, into which a reduction could slide.
    rivals: list["Suspect"] = field(default_factory=list)

    def names(self, facts: Facts) -> bool:
        return any(is_met(rule, facts) for rule in self.rules)

    @property
    def is_narrow(self) -> bool:
        return bool(self.rules) and () not in self.rules

    def owns(self, facts: Facts) -> bool:
        return self.names(facts) or any(is_met(rule, facts) for rule in self.stragglers)

    def passes(self, call: Call) -> bool:
        return self.calls.tells(call, self.sign, of_data=self.depends_on_data)

    def start(self) -> tuple[FailureKind, FailingCase]:
        """The failure to reduce: a sure and small one, and with its history if that may matter."""

        def rank(call: Call) -> tuple[int, ...]:
            kind = call.kinds[self.sign][0]
            is_unfit = not self.names(call.facts) if self.rules else not call.has_history
            is_shared = any(each.is_narrow and each.names(call.facts) for each in self.rivals)
            doubts = is_shared, kind.ambiguity, len(kind.rivals)
            return is_unfit, *doubts, call.size.bit_length()

        call = min((call for call, sign in self.failures if sign == self.sign), key=rank)
        return call.kinds[self.sign][0], call.failures[self.sign]

    def may_have(self, case: Case) -> bool:
        if not (self.rivals and self.rules):
            return True
        facts = self.calls.facts_of(case)
        others = (each for each in self.rivals if each.sign == self.sign and each.is_narrow)
        return self.names(facts) and not any(each.names(facts) for each in others)

    def has(self, found: FailingCase) -> bool:
        """Of a case that it `may_have`."""
        sign = self.calls.sign(found.violation, found.result)
        is_alike = not self.rivals or sign.detail in (self.sign.detail, "")
        return is_alike and sign.symptom == self.sign.symptom

    def found(self, reduced: FailingCase, finding: Finding, test: str) -> FoundBug:
        facts = self.calls.facts_of(reduced.case)
        self.rules = list(dict.fromkeys(map(self._as_declared, self.rules)))
        if self.rules and not self.names(facts):
            self.rules = _widened(self.rules, facts)
        counts: dict[FailureKind, FailureCount] = {}
        for call, sign in self.failures:
            for kind in call.kinds[sign]:
                count = 1 + self.calls.unkept.pop((sign, kind), 0)
                counts.setdefault(kind, FailureCount(kind)).count += count
        lesser = {sign.symptom for _, sign in self.failures} - {self.sign.symptom}
        bug = Bug(
            id="",
            function=self.function,
            symptom=self.sign.symptom,
            detail=self.sign.detail,
            also_shows=sorted(lesser, key=SYMPTOMS.index),
            verdict="fail",
            why_no_condition=self.why_no_condition,
            depends_on_data=self.depends_on_data,
            failed_cases=len({call for call, _ in self.failures}),
            numbers={name: value for name, value in facts.items() if abs(value) < 1e300},
        )
        cover = self.rules + self.stragglers
        if self.rules:
            self._measure(bug)
            cover = list(map(_with_room, cover)) if self.is_rough else cover
            for call, _ in self.failures:
                cover = _widened(cover, call.facts)
        if self.rules == [()] and self.is_rough:
            why = "it depends on the data" if self.depends_on_data else "no short one was found"
            bug.when, bug.why_no_condition, bug.tried, bug.confirmed = None, why, 0, 0
        cover = [] if () in cover and bug.when is None else cover
        covering = expression(cover) if cover else None
        if not cover and finding.reduced and not reduced.earlier:
            covering = about_as_large(reduced.case)
        branches = sorted(self.branches)
        return FoundBug(bug, [*counts.values()], finding, test, covering, self.waiver, branches)

    @property
    def is_rough(self) -> bool:
        """Many calls inside its condition pass, or too few were seen to tell."""
        confirmed, tried = self._precision()
        return confirmed < _LEAST_PRECISION * (tried + 1)

    @property
    def is_sure(self) -> bool:
        confirmed, tried = self._precision()
        return confirmed >= _SURE_PRECISION * tried

    def drop_idle_clauses(self) -> None:
        """Those without which its calls would fail about as often. Another bug's count too."""
        confirmed, tried = self._precision()
        told = [c for c in self.calls.all if self.sign in c.failures or self.passes(c)]
        for place, rule in enumerate(self.rules):
            for clause in rule:
                rest = tuple(each for each in self.rules[place] if each != clause)
                near = (c for c in told if is_met(rest, c.facts) and not is_met((clause,), c.facts))
                fails = [self.sign in call.failures for call in near]
                if rest and sum(fails) * tried >= _ABOUT_AS_OFTEN * confirmed * len(fails):
                    self.rules[place] = rest

    def keep_what_is_needed(self) -> None:
        """Of a rough condition, only the clauses that passes would hardly break by chance."""
        assert self.calls.describer
        (confirmed, tried), of_data = self._precision(), self.calls.describer.of_data
        failing = [
            c.facts for c in self.calls.all if self.sign in c.failures and self.owns(c.facts)
        ]
        passing = [call.facts for call in self.calls.all if self.passes(call)]

        def is_needed(clause: Clause, rule: Rule) -> bool:
            others = tuple(each for each in rule if each != clause)
            misses = sum(
                is_met(others, facts) and not is_met((clause,), facts) for facts in passing
            )
            broken = sum(not is_met((clause,), facts) for facts in failing)
            is_of_shape = of_data.isdisjoint(names_in((clause,)))
            expected = misses * (confirmed + 1) / (tried + 2)
            return is_of_shape and not broken and expected >= _FAILURES_THAT_WOULD_SHOW

        kept = (tuple(c for c in rule if is_needed(c, rule)) for rule in self.rules)
        self.rules = list(dict.fromkeys(kept))
        self.rules = [()] if () in self.rules else self.rules

    def _as_declared(self, rule: Rule) -> Rule:
        """A declaration that has a name for such data says it better than a few failures can."""
        assert self.calls.describer
        named = self.calls.describer.names.rules
        flags = tuple(c for c in rule if len(c) == 1 and str(c[0]) in named)
        return flags if flags and self.depends_on_data else rule

    def _precision(self) -> tuple[int, int]:
        """The fair calls inside its condition that failed, and all that could have."""
        inside = [call for call in self.calls.all if not call.is_copy and self.names(call.facts)]
        confirmed = sum(self.sign in call.failures for call in inside)
        return confirmed, confirmed + sum(map(self.passes, inside))

    def _measure(self, bug: Bug) -> None:
        bug.when = expression(self.rules)
        bug.confirmed, bug.tried = self._precision()
        bug.outside = len({call for call, _ in self.failures if not self.names(call.facts)})
        drawn = [self.names(call.facts) for call in self.calls.all if not call.is_experiment]
        bug.share = round(sum(drawn) / len(drawn), 4)


def _with_room(rule: Rule) -> Rule:
    """Where few calls fail, those of another seed may well be smaller."""

    def lowered(atom: Atom) -> Atom:
        is_floor = atom.is_threshold and atom.operator.startswith(">")
        limit = atom.right if is_floor and isinstance(atom.right, float) else 0
        return atom._replace(right=limit // 2) if limit > _SMALL else atom

    return tuple(tuple(map(lowered, clause)) for clause in rule)


def _widened(rules: list[Rule], facts: Facts) -> list[Rule]:
    """To take in one more call. The nearest rule's limits move, and its other false clauses go."""
    broken = [[clause for clause in rule if not is_met((clause,), facts)] for rule in rules]
    nearest = min(range(len(rules)), key=lambda place: len(broken[place]))
    kept = []
    for clause in rules[nearest]:
        atom = clause[0]
        if clause not in broken[nearest]:
            kept.append(clause)
        elif len(clause) == 1 and atom.is_threshold:
            value = float(value_of(atom.left, facts))
            if value > _SMALL and math.isfinite(value):
                kept.append((atom._replace(operator=f"{atom.operator[0]}=", right=value),))
    return [*rules[:nearest], tuple(kept), *rules[nearest + 1 :]]
