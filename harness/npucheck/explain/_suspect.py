"""One bug while a test works it out: its sign, its rules and the calls that meet it."""

import math
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from npucheck.config._conditions import about_as_large
from npucheck.core._case import Array, Case
from npucheck.core._symptom import SYMPTOMS
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._rule import (
    Clause,
    Facts,
    Rule,
    expression,
    in_words,
    is_met,
    names_in,
    value_of,
    without,
)
from npucheck.report._model import Bug
from npucheck.verdict._blame import FailureCount, FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._tally import Finding, FoundBug

_LEAST_PRECISION, _FAILURES_THAT_WOULD_SHOW = 0.75, 6
_SURE_PRECISION, _PASSES_THAT_BEAR_OUT_A_CLAUSE = 0.9, 3
# A limit that has to move below this says little.
_SMALL = 8
_HARDLY_WIDER, _LITTLE_WIDER = 1.25, 1.6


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
    # The rules of the worse bugs that its sign can follow from.
    causes: list[Rule] = field(default_factory=list)

    def names(self, facts: Facts) -> bool:
        return any(is_met(rule, facts) for rule in self.rules)

    @property
    def is_narrow(self) -> bool:
        return bool(self.rules) and () not in self.rules

    def owns(self, facts: Facts) -> bool:
        return self.names(facts) or any(is_met(rule, facts) for rule in self.stragglers)

    @property
    def inside(self) -> Array:
        return self.calls.meeting(*self.rules)

    @property
    def owned(self) -> Array:
        return self.calls.meeting(*self.rules, *self.stragglers)

    @property
    def passing(self) -> Array:
        return self.calls.passing(self.sign, of_data=self.depends_on_data)

    @property
    def drawn_failures(self) -> Array:
        return self.inside & self.calls.drawn & self.calls.failing(self.sign)

    @property
    def distances(self) -> Array:
        """For each call, how many clauses of the nearest rule it breaks."""
        broken: Array = np.min([(~self.calls.holding(rule)).sum(0) for rule in self.rules], axis=0)
        return broken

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
        cover = self.cover()
        if self.rules == [()] and self.is_rough:
            why = "it depends on the data" if self.depends_on_data else "no short one was found"
            bug.why_no_condition, cover = why, []
        elif self.rules:
            self._measure(bug)
        ways = in_words(cover)
        if not cover and finding.reduced and not reduced.earlier:
            ways = [[each] for each in filter(None, [about_as_large(reduced.case)])]
        branches = sorted(self.branches)
        return FoundBug(bug, [*counts.values()], finding, test, ways, self.waiver, branches)

    def cover(self) -> list[Rule]:
        """For its waiver, which has to hold on other seeds too. It has only what passes bore out,
        and takes in the failures that lie just outside it and belong to no rival."""
        if not self.rules:
            return []
        calls = self.calls
        cover = [self._trimmed(self._loosened(rule)) for rule in self.rules + self.stragglers]
        for call, _ in self.failures:
            cover = _widened(cover, call.facts)
        theirs = (rule for each in self.rivals for rule in each.rules + each.stragglers)
        unowned = calls.failing(self.sign) & ~calls.meeting(*theirs, *self.causes)
        for call in calls.among(unowned & (self.distances == 1)):
            if min(map(len, wider := _widened(cover, call.facts))) > 1:
                cover = wider
        return calls.widest(cover)

    @property
    def is_plain(self) -> bool:
        return self.is_narrow and not (self.is_rough or self.depends_on_data)

    @property
    def is_rough(self) -> bool:
        """Many calls inside its condition pass, or too few were seen to tell."""
        confirmed, tried = self._precision()
        return confirmed < _LEAST_PRECISION * (tried + 1)

    @property
    def is_sure(self) -> bool:
        confirmed, tried = self._precision()
        return confirmed >= _SURE_PRECISION * tried

    def keep_what_is_needed(self) -> None:
        """Of rough rules, only the clauses that no failure breaks, and that many passes do.

        Calls that have a failure's own tensors count too, since they show what its shape needs.
        """
        calls, rule = self.calls, tuple(dict.fromkeys(chain(*self.rules)))
        failing = calls.failing(self.sign) & self.owned
        failed, passed = (self.inside & failing).sum(), (self.inside & self.passing).sum()
        holds = map(np.all, calls.holding(rule)[:, failing])
        rule = tuple(clause for clause in compress(rule, holds) if not self._is_of_data(clause))
        for clause in rule:
            expected = self._near_misses(clause, rule).sum() * (failed + 1) / (failed + passed + 2)
            rule = rule if expected >= _FAILURES_THAT_WOULD_SHOW else without(rule, clause)
        self.rules = [rule]

    def drop_wrong_exceptions(self, theirs: list[Rule]) -> None:
        """Those that keep few calls out, of which many fail and meet no rule of `theirs`."""
        calls = self.calls
        left_out = calls.failing(self.sign) & ~calls.meeting(*self.rules, *theirs)
        for place, rule in enumerate(self.rules):
            most = _HARDLY_WIDER * calls.meeting(rule)[calls.random].sum()
            for clause in filter(calls.is_usual, rule):
                inside = calls.meeting(rest := without(self.rules[place], clause))
                failed, passed = inside & left_out, self._near_misses(clause, self.rules[place])
                is_wrong = failed.sum() > max(2, passed.sum() / 3)
                if rest and is_wrong and inside[calls.random].sum() <= most:
                    self.rules[place] = rest
                    left_out &= ~inside

    def _near_misses(self, clause: Clause, rule: Rule) -> Array:
        """The passes that break only that clause."""
        return self.passing & self.calls.meeting(without(rule, clause)) & ~self.calls.meeting(rule)

    def _is_of_data(self, clause: Clause) -> bool:
        assert self.calls.describer
        return not self.calls.describer.of_data.isdisjoint(names_in((clause,)))

    def _trimmed(self, rule: Rule) -> Rule:
        """Without the clauses that keep few calls out. A path may have a way in that none took."""
        most = _LITTLE_WIDER * self.calls.meeting(rule)[self.calls.random].sum()
        for clause in rule:
            rest = without(rule, clause)
            if rest and 0 < self.calls.meeting(rest)[self.calls.random].sum() <= most:
                rule = rest
        return rule

    def _loosened(self, rule: Rule) -> Rule:
        """A limit moves to the nearest pass. Where few calls fail, it moves further."""
        kept = []
        for clause in rule:
            misses, atom = self._near_misses(clause, rule), clause[0]
            is_doubtful = self._is_of_data(clause) and not self.is_sure
            if is_doubtful or misses.sum() < _PASSES_THAT_BEAR_OUT_A_CLAUSE:
                continue
            is_floor = len(clause) == 1 and atom.is_threshold and atom.operator.startswith(">")
            if is_floor and isinstance(atom.right, float) and atom.right > _SMALL:
                passed = float(np.nan_to_num(value_of(atom.left, self.calls.columns(misses))).max())
                limit = atom.right // 2 if self.is_rough else passed
                clause = (atom._replace(operator=">", right=limit),)
            kept.append(clause)
        return tuple(kept)

    def _as_declared(self, rule: Rule) -> Rule:
        """A declaration that has a name for such data says it better than a few failures can."""
        assert self.calls.describer
        named = self.calls.describer.names.rules
        flags = tuple(c for c in rule if len(c) == 1 and str(c[0]) in named)
        return flags if flags and self.depends_on_data else rule

    def _precision(self) -> tuple[int, int]:
        """The fair calls inside its condition that failed, and all that could have."""
        inside = self.inside & self.calls.fair
        confirmed = int((inside & self.calls.failing(self.sign)).sum())
        return confirmed, confirmed + int((inside & self.passing).sum())

    def _measure(self, bug: Bug) -> None:
        bug.when = expression(self.rules)
        bug.confirmed, bug.tried = self._precision()
        bug.outside = len({call for call, _ in self.failures if not self.names(call.facts)})
        bug.share = round(float(self.inside[self.calls.random].mean()), 4)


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
