"""Experiments that find the condition of one failure.

Each round fits a rule to all that is known, and then tests it: with calls inside it that are unlike
those that failed, with calls that break one of its clauses, and with calls at its thresholds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from npucheck.core._case import Case
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._fit import fit
from npucheck.explain._rule import (
    Atom,
    Facts,
    Rule,
    clause_holds,
    is_met,
    names_in,
    value_of,
)
from npucheck.explain._suspect import Suspect
from npucheck.explain._variation import Variant, Variation
from npucheck.search._dice import Dice

T = TypeVar("T")

_REDRAWS, _NEIGHBOURS, _MOST_TRIES_OF_A_NUMBER = 8, 48, 8
_GENERATIONS, _OFFSPRING = 2, 24
_ROUNDS, _INSIDE, _FOR_EACH_CLAUSE, _FOR_EACH_THRESHOLD = 6, 20, 5, 5
_LARGE_CALL = 32 << 10
_LEAST_KEPT_BY_A_JOINT_RULE = 0.95
_MOST_FAILURES, _MOST_PASSES = 190, 440

# Sends them, as far as the allowance goes, and gives what is known of those that ran.
Experiment = Callable[[Sequence[Variant]], list[Call]]


class Inquiry:
    """Calls that are `taken` by another bug tell it nothing."""

    def __init__(
        self, calls: Calls, sign: Sign, seed: Call, taken: Callable[[Call], bool], dice: Dice
    ) -> None:
        self.rule: Rule = ()
        self.depends_on_data = False
        self._calls, self._sign, self._seed, self._dice = calls, sign, seed, dice
        self._taken = taken
        self._failing: list[Call] = []
        self._passing: list[Call] = []
        self._sorted = 0

    def run(self, experiment: Experiment) -> bool:
        """False if the failure does not recur by itself."""
        describer, seed = self._calls.describer, self._seed
        assert describer
        model = next(
            (
                case
                for case in self._plain_forms(seed.failures[self._sign].case)
                if any(self._shows(call) for call in experiment([Variant(case, True)]))
            ),
            None,
        )
        if model is None:
            return False
        donors = [call.facts for call in self._calls.all if not call.is_experiment]
        variation = Variation(describer, self._dice, model, donors)
        redrawn = (variation.redrawn(model) for _ in range(_REDRAWS))
        ran = experiment([Variant(case, False) for case in redrawn if case])
        failed = sum(map(self._shows, ran))
        self.depends_on_data = 2 * failed < sum(self._calls.tells(call, self._sign) for call in ran)
        variation.keeps_data = self.depends_on_data and variation.may_keep_data
        self._spread_out(variation, model, experiment)
        self.refit()
        for number in range(_ROUNDS):
            before = self.rule
            if not experiment(list(filter(None, self._tests(variation)))):
                break
            self.refit()
            if number and self.rule == before:
                break
        return True

    def refit(self, *, takes_all: bool = False, may_branch: bool = False) -> None:
        """Wrong outputs all look alike, so for them an `or` could join two bugs."""
        may_branch = may_branch or self._sign.symptom != "wrong-output"
        assert self._calls.describer
        self._sort_new_calls()
        # With too few of them, a bug that most calls meet would look like a rare one.
        in_step = len(self._failing) * _MOST_PASSES // max(_MOST_PASSES, len(self._passing))
        most = min(max(_MOST_FAILURES, in_step), 5 * _MOST_FAILURES)
        failing = [self._seed, *_spread(self._failing, most)]
        passing = self._passing
        if len(passing) > _MOST_PASSES:
            # Those that are furthest from the rule say the least.
            columns = self._calls.columns(passing)
            held = sum((clause_holds(c, columns) for c in self.rule), np.zeros(len(passing)))
            order = np.argsort(held, kind="stable")
            nearest, others = order[-_MOST_PASSES // 2 :], np.sort(order[: -_MOST_PASSES // 2])
            places = [*nearest, *_spread(others.tolist(), _MOST_PASSES // 2)]
            passing = [passing[place] for place in places]
        fails = np.arange(len(failing) + len(passing)) < len(failing)
        columns = self._calls.columns(failing + passing)
        how = {"of_data": self.depends_on_data, "takes_all": takes_all, "may_branch": may_branch}
        self.rule = fit(self._calls.describer, columns, fails, 0, self.rule, **how)

    def _spread_out(self, variation: Variation, model: Case, experiment: Experiment) -> None:
        """Failures that were all much like the first would have much in common by chance.

        So each number is changed alone, and those that make no difference are then all changed.
        """
        facts, names = self._seed.facts, variation.changeable
        tries = min(_MOST_TRIES_OF_A_NUMBER, max(1, self._few(_NEIGHBOURS) // max(1, len(names))))
        near = (variation.near(model, facts, 1, among=[name]) for name in names * tries)
        ran = experiment(list(filter(None, near)))
        passes = [c for c in ran if self._calls.tells(c, self._sign, of_data=self.depends_on_data)]
        failures = list(filter(self._shows, ran))
        for name in filter(facts.__contains__, names):
            failed, passed = (
                sum(call.facts[name] != facts[name] for call in calls)
                for calls in (failures, passes)
            )
            if failed and not passed:
                variation.idle.append(name)
        bases = [self._seed, *failures]
        for _ in range(_GENERATIONS):
            chosen = (self._dice.pick(bases) for _ in range(self._few(_OFFSPRING)))
            near = (variation.near(c.failures[self._sign].case, c.facts, 2) for c in chosen)
            bases = list(filter(self._shows, experiment(list(filter(None, near))))) or bases

    def _few(self, usual: int) -> int:
        return usual // 2 if self._seed.size > _LARGE_CALL else usual

    def _plain_forms(self, case: Case) -> Iterator[Case]:
        """A fence stops a call, which costs a restart and hides its answer."""
        case = replace(case, probe=None, repeat=self._sign.symptom == "unrepeatable")
        if self._sign.symptom != "stray-read" and case.fence != "none":
            yield replace(case, fence="none")
        yield case

    def _shows(self, call: Call) -> bool:
        return self._sign in call.failures

    def _sort_new_calls(self) -> None:
        for call in self._calls.all[self._sorted :]:
            if call is self._seed or self._taken(call):
                continue
            if self._shows(call):
                self._failing.append(call)
            elif self._calls.tells(call, self._sign, of_data=self.depends_on_data):
                self._passing.append(call)
        self._sorted = len(self._calls.all)

    def _tests(self, variation: Variation) -> Iterator[Variant | None]:
        rule, dice = self.rule, self._dice
        bases = [self._seed, *(call for call in self._failing if is_met(rule, call.facts))]

        def near(changes: int, suits: Callable[[Facts], bool], **how: object) -> Variant | None:
            base = min(dice.pick(bases), dice.pick(bases), key=lambda call: call.size)
            case = base.failures[self._sign].case
            return variation.near(case, base.facts, changes, suits, **how)  # type: ignore[arg-type]

        for place, clause in enumerate(rule):
            others = rule[:place] + rule[place + 1 :]
            for atom in (each for each in clause if each.is_threshold):
                yield from self._bisecting(variation, atom, others, bases)
            breaks_it = partial(_breaks_only, rule[place : place + 1], others)
            for number in range(self._few(_FOR_EACH_CLAUSE)):
                yield near(1 + number % 3, breaks_it, among=names_in((clause,)))
        for number in range(self._few(_INSIDE)):
            yield near(1 + number % 4, partial(is_met, rule))

    def _bisecting(
        self, variation: Variation, atom: Atom, others: Rule, bases: list[Call]
    ) -> Iterator[Variant | None]:
        """Between the last call that passes and the first that fails, starting at the limit."""
        sign = 1 if atom.operator.startswith(">") else -1

        def value(facts: Facts) -> float:
            return float(sign * value_of(atom.left, facts))

        beyond = [base for base in bases if atom.holds(base.facts)]
        nearest = sorted(beyond, key=lambda call: value(call.facts))[:4]
        short = [c.facts for c in self._passing if not atom.holds(c.facts)]
        passing = [value(facts) for facts in short if is_met(others, facts)]
        if not (nearest and isinstance(atom.right, float)):
            return
        # Far past it too, since a limit may only be where the failures so far happen to end.
        for base in nearest[:2]:
            yield variation.near(
                base.failures[self._sign].case,
                base.facts,
                1,
                partial(_breaks_only, ((atom,),), others),
                among=names_in(((atom,),)),
                ratio=self._dice.pick((1.5, 2.3)) ** -sign,
            )
        if not passing:
            return
        low, high, limit = max(passing), value(nearest[0].facts), sign * atom.right
        steps = range(1, _FOR_EACH_THRESHOLD - 1)
        for wanted in (
            limit,
            limit - 1,
            *(low + (high - low) * n / (len(steps) + 1) for n in steps),
        ):
            base = self._dice.pick(nearest)
            if low < wanted < high and value(base.facts):
                yield variation.near(
                    base.failures[self._sign].case,
                    base.facts,
                    1,
                    lambda facts: low < value(facts) < high and is_met(others, facts),
                    among=names_in(((atom,),)),
                    ratio=wanted / value(base.facts),
                )


def joint_rule(old: Suspect, new: Suspect, *, is_one: bool) -> list[Rule] | None:
    """One rule that does as well as those of both. Unless they are known to be one bug, it must
    do so without an `or`, which could join any two."""
    calls, sign = old.calls, old.sign
    inside = [call for call in calls.all if old.names(call.facts) or new.names(call.facts)]
    failing = [call for call in inside if sign in call.failures]
    own = set(failing)
    inquiry = Inquiry(
        calls, sign, failing[0], lambda c: sign in c.failures and c not in own, Dice(0, 0)
    )
    inquiry.depends_on_data = old.depends_on_data
    inquiry.rule = old.rules[0] if is_one and is_met(old.rules[0], failing[0].facts) else ()
    inquiry.refit(takes_all=True, may_branch=is_one and not old.depends_on_data)
    if not is_one and any(len(clause) > 1 for clause in inquiry.rule):
        return None
    taken = {call for call in calls.all if is_met(inquiry.rule, call.facts)}
    for suspect in (old, new):
        kept = [call in taken for call in failing if suspect.names(call.facts)]
        if sum(kept) < _LEAST_KEPT_BY_A_JOINT_RULE * len(kept):
            return None
    more_passes = sum(old.passes(call) for call in taken.difference(inside))
    return (
        [inquiry.rule] if more_passes <= 1 + (1 - _LEAST_KEPT_BY_A_JOINT_RULE) * len(own) else None
    )


def _breaks_only(broken: Rule, others: Rule, facts: Facts) -> bool:
    return not is_met(broken, facts) and is_met(others, facts)


def _spread(items: list[T], most: int) -> list[T]:
    if len(items) <= most:
        return items
    return [items[place * len(items) // most] for place in range(most)]
