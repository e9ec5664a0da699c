"""Which experiments would best test a rule.

They are calls inside it that are unlike those that failed, calls that break one of its clauses,
calls at its thresholds, and calls like those that it gets wrong.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from npucheck.core._case import Array, Case
from npucheck.core._symptom import WITH_A_PLACE
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._rule import Atom, Clause, Facts, Rule, is_met, names_in, value_of, without
from npucheck.explain._variation import Variant, Variation
from npucheck.search._dice import Dice

LARGE_CALL = 32 << 10
_NEIGHBOURS, _MOST_TRIES_OF_A_NUMBER, _OFFSPRING = 40, 8, 32
_INSIDE, _FOR_A_CONSTANT, _FOR_SURPRISES = 20, 6, 10
_FOR_EACH_CLAUSE, _FOR_ALL_CLAUSES, _FOR_AN_EXCEPTION = 5, 20, 16
_STEPS_OF_A_BISECTION, _LATEST_PASSES = 4, 6
_CHANCE_OF_A_DRAWN_BASE, _MANY_PASSES = 0.35, 0.15

_Variants = Iterator[Variant | None]


class Probes:
    """None stands for an experiment that could not be made up."""

    def __init__(
        self, calls: Calls, sign: Sign, seed: Call, variation: Variation, dice: Dice
    ) -> None:
        self.variation = variation
        self._calls, self._sign, self._seed, self._dice = calls, sign, seed, dice
        # The numbers that seem not to matter.
        self._idle: list[str] = []

    def neighbours(self, model: Case) -> _Variants:
        """Of the first failure, with each number changed alone."""
        names = self.variation.changeable
        tries = min(_MOST_TRIES_OF_A_NUMBER, max(1, self._few(_NEIGHBOURS) // max(1, len(names))))
        for name in names * tries:
            yield self.variation.near(model, self._seed.facts, 1, among=[name])

    def offspring(self, failures: list[Call], passes: list[Call]) -> _Variants:
        """Of those neighbours, with all numbers changed that made no difference.

        Failures that were all much like the first would have much in common by chance.
        """
        facts = self._seed.facts
        for name in filter(facts.__contains__, self.variation.changeable):
            failed, passed = (
                any(call.facts[name] != facts[name] for call in calls)
                for calls in (failures, passes)
            )
            if failed and not passed:
                self._idle.append(name)
        for number in range(self._few_to_fail(_OFFSPRING)):
            yield self._near([self._seed, *failures], 1 + number % 2, idle=self._idle)

    def of_rule(self, rule: Rule, core: Rule, failing: Array, passing: Array) -> _Variants:
        """The clauses of a `core` are not in doubt, so the others are tested harder."""
        calls = self._calls
        broken = len(rule) - calls.holding(rule).sum(axis=0)
        bases = calls.among(failing & (broken == 0)) or [self._seed]
        count = (
            _FOR_AN_EXCEPTION
            if core
            else max(_FOR_EACH_CLAUSE, _FOR_ALL_CLAUSES // max(1, len(rule)))
        )
        for clause in (each for each in rule if each not in core):
            others = without(rule, clause)
            missed = calls.among(passing & (broken == 1) & calls.meeting(others))
            for atom in (each for each in clause if each.is_threshold):
                short = passing & calls.meeting(others) & ~calls.meeting(((atom,),))
                yield from self._bisecting(atom, others, bases, calls.among(short))
            # Another way in is as likely to lie beside a pass as beside a failure.
            missed = [call for call in missed if call.case and core]
            yield from self._breaking(clause, others, (bases, missed or bases), count)
        yield from self._inside(rule, bases)
        # One call that the rule gets wrong may be chance. If its neighbours agree, it is not.
        left_out = calls.among(failing & (broken == 1))
        taken_in = [call for call in calls.among(passing & (broken == 0)) if call.case]
        # Passes that are many need no company, and would only crowd the failures out.
        if self.variation.data_decide or len(taken_in) > _MANY_PASSES * len(bases):
            taken_in = []
        for number in range(self._few(_FOR_SURPRISES)):
            if number < 3 * len(left_out):
                yield self._near(
                    left_out, 1, lambda facts: not is_met(rule, facts), idle=self._idle
                )
            if number < 3 * len(taken_in):
                yield self._near(taken_in, 1, partial(is_met, rule))

    def _breaking(
        self, clause: Clause, others: Rule, bases: tuple[list[Call], list[Call]], count: int
    ) -> _Variants:
        """By each of its names, since a clause may be right about only some of them."""
        names = names_in((clause,))
        first = self._dice.between(0, len(names) - 1)
        breaks_it = partial(_breaks_only, (clause,), others)
        for number in range(self._few(count)):
            behind = self.variation.behind([names[(first + number) % len(names)]])
            among, idle = [self._dice.pick(behind or [""])], self._free(number)
            yield self._near(bases[number % 2], 1 + number % 3, breaks_it, among=among, idle=idle)

    def _inside(self, rule: Rule, bases: list[Call]) -> _Variants:
        is_inside = partial(is_met, rule)
        for number in range(self._few_to_fail(_INSIDE)):
            yield self._near(bases, 1 + number % 3, is_inside, idle=self._free(number))
        # A value that all failures have may be a clause that is missing.
        for name in self.variation.changeable if self.variation.roams else ():
            values = {call.facts.get(name) for call in bases}
            if name not in names_in(rule) and len(values) == 1 and None not in values:
                for number in range(self._few_to_fail(_FOR_A_CONSTANT)):
                    yield self._near(bases, 1 + number % 2, is_inside, among=[name])

    def _bisecting(
        self, atom: Atom, others: Rule, bases: list[Call], short: list[Call]
    ) -> _Variants:
        """Between the last call that passes and the first that fails, starting at the limit.

        `short` are the passes that fall short of it.
        """
        sign = 1 if atom.operator.startswith(">") else -1

        def value(facts: Facts) -> float:
            return float(sign * value_of(atom.left, facts))

        beyond = [base for base in bases if atom.holds(base.facts)]
        nearest = sorted(beyond, key=lambda call: value(call.facts))[:4]
        if not (nearest and isinstance(atom.right, float)):
            return
        names = names_in(((atom,),))
        # Far past it too, since a limit may only be where the failures so far happen to end.
        for base in nearest[:2]:
            breaks_it, ratio = (
                partial(_breaks_only, ((atom,),), others),
                self._dice.pick((1.5, 2.3)),
            )
            yield self._near([base], 1, breaks_it, among=names, ratio=ratio**-sign)
        if not short:
            return
        low, high = max(value(call.facts) for call in short), value(nearest[0].facts)
        # And back by each factor, since a product may only stand in for some of them.
        factors = self.variation.behind(names)
        latest = [call for call in short if call.case and value(call.facts)][-_LATEST_PASSES:]
        for name in factors if factors[1:] and latest else ():
            base, meets_it = self._dice.pick(latest), partial(is_met, (*others, (atom,)))
            yield self._near([base], 1, meets_it, among=[name], ratio=high / value(base.facts))

        def is_between(facts: Facts) -> bool:
            return low < value(facts) < high and is_met(others, facts)

        limit, steps = sign * atom.right, _STEPS_OF_A_BISECTION
        for wanted in (
            limit,
            limit - 1,
            *(low + (high - low) * n / steps for n in range(1, steps)),
        ):
            base = self._dice.pick(nearest)
            if low < wanted < high and value(base.facts):
                yield self._near(
                    [base], 1, is_between, among=names, ratio=wanted / value(base.facts)
                )

    def _free(self, number: int) -> list[str]:
        """What a rule allows should make no difference, so it may come from any drawn call."""
        return self.variation.changeable if number % 2 or self.variation.roams else self._idle

    def _near(
        self,
        bases: Sequence[Call],
        changes: int,
        suits: Callable[[Facts], bool] = lambda facts: True,
        **how: Any,
    ) -> Variant | None:
        """To roam, it keeps one number, of which a rare value is as likely as a common one."""
        dice, name = self._dice, ""
        if dice.chance(_CHANCE_OF_A_DRAWN_BASE):  # Experiments share their ancestors' quirks.
            bases = [call for call in bases if not call.is_experiment] or bases
        if self.variation.roams:
            name = dice.pick(self.variation.changeable or [""])
            value = dice.pick([*dict.fromkeys(call.facts.get(name) for call in bases)])
            bases = [call for call in bases if call.facts.get(name) == value] or bases
        base = min(dice.pick(bases), dice.pick(bases), key=lambda call: call.size)
        assert base.case
        return self.variation.near(base.case, base.facts, changes, suits, kept=name, **how)

    def _few(self, usual: int) -> int:
        return usual // 2 if self._seed.size > LARGE_CALL else usual

    def _few_to_fail(self, usual: int) -> int:
        """A failure with a place stops the device, but no data can hide it."""
        return self._few(usual // 3 if self._sign.symptom in WITH_A_PLACE else usual)


def _breaks_only(broken: Rule, others: Rule, facts: Facts) -> bool:
    return not is_met(broken, facts) and is_met(others, facts)
