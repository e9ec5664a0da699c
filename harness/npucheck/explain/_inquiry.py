"""Experiments that find the condition of one failure.

Each round fits a rule to all that is known, and then tests it: with calls inside it that are unlike
those that failed, with calls that break one of its clauses, with calls at its thresholds, and with
calls like those that it gets wrong.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from npucheck.core._case import Array, Case
from npucheck.core._symptom import WITH_A_PLACE
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._fit import fit
from npucheck.explain._rule import Atom, Facts, Rule, is_met, names_in, value_of, without
from npucheck.explain._variation import Variant, Variation
from npucheck.search._dice import Dice

_REDRAWS, _NEIGHBOURS, _MOST_TRIES_OF_A_NUMBER, _OFFSPRING = 8, 40, 8, 32
_ROUNDS, _INSIDE, _FOR_EACH_CLAUSE, _FOR_EACH_THRESHOLD, _FOR_SURPRISES = 8, 20, 5, 5, 10
_FOR_ALL_CLAUSES = 20
_ROUNDS_TO_CONFIRM = 2
_OWN_FAILURES, _MOST_COPIES, _FAILURES_FOR_A_PASS, _STEERED_FAILURES = 80, 3, 7, 10
_SURE = 15
_LARGE_CALL = 32 << 10
# Of a fit's failures and passes: inside the rule, one clause away from it, and further.
_SAMPLE = (100, 300), (100, 260), (200, 260)

# Sends them, as far as the allowance goes, and gives what is known of those that ran.
Experiment = Callable[[Sequence[Variant]], list[Call]]


class Inquiry:
    """The calls that `taken` gives are another bug's, and tell it nothing."""

    def __init__(
        self, calls: Calls, sign: Sign, seed: Call, taken: Callable[[], Array], dice: Dice
    ) -> None:
        assert calls.describer
        self.rule: Rule = ()
        self.depends_on_data = False
        # Wrong outputs all look alike, and so do refusals. For them an `or` could join two bugs.
        self.is_one_bug = sign.symptom not in ("wrong-output", "refusal")
        self._calls, self._sign, self.seed, self._dice = calls, sign, seed, dice
        self._describer, self._place, self._taken = calls.describer, calls.all.index(seed), taken
        # The numbers that seem not to matter.
        self._idle: list[str] = []

    def run(self, experiment: Experiment) -> bool:
        """False if the failure does not recur by itself."""
        forms = self._plain_forms(self.seed.failures[self._sign].case)
        recurring = (c for c in forms if any(map(self._shows, experiment([Variant(c, True)]))))
        if (model := next(recurring, None)) is None:
            return False
        variation = self._variation(model)
        redrawn = (variation.redrawn(model) for _ in range(_REDRAWS))
        ran = experiment([Variant(case, False) for case in redrawn if case])
        failed = sum(map(self._shows, ran))
        self.depends_on_data = 2 * failed < sum(self._calls.tells(call, self._sign) for call in ran)
        variation.keeps_data = self.depends_on_data and variation.may_keep_data
        self._spread_out(variation, model, experiment)
        self.refit()
        self._test_in_rounds(variation, experiment, _ROUNDS)
        return True

    def reach(self) -> int:
        """How many failures a guess takes in, before any experiment."""
        self.refit()
        guess, self.rule = self.rule, ()
        inside = self._calls.meeting(guess) & self._calls.random
        failed, passed = ((inside & each).sum() for each in self._evidence())
        return int(failed - passed)

    def confirm(self, experiment: Experiment) -> None:
        """In place of `run`, for a rule that was fitted to the experiments of other inquiries."""
        variation = self._variation(next(self._plain_forms(self.seed.failures[self._sign].case)))
        self._test_in_rounds(variation, experiment, _ROUNDS_TO_CONFIRM, takes_all=True)

    def refit(self, *, takes_all: bool = False, only_floors: bool = False) -> None:
        """Most experiments lie inside the rule, and would outweigh the few against it."""
        calls, (failing, passing) = self._calls, self._evidence()
        steered = np.flatnonzero(failing & calls.drawn & ~calls.random)
        heard = failing.copy()
        heard[np.setdiff1d(steered, _spread(steered, _STEERED_FAILURES))] = False
        distances = np.minimum((~calls.holding(self.rule)).sum(axis=0), 2)
        if not self.rule:
            distances = np.where(calls.drawn, 2, 0)
        parts = [np.array([self._place])]
        for distance, (most_failures, most_passes) in enumerate(_SAMPLE):
            failed, passed = (
                np.flatnonzero(each & (distances == distance)) for each in (heard, passing)
            )
            in_step = len(passed) * most_failures // max(most_failures, len(failed))
            parts.append(_spread(failed[failed != self._place], most_failures))
            parts.append(_spread(passed, min(most_passes, in_step)))
        # Only the random failures are a fair sample. While the rule can afford to take more of
        # them in, they count several times.
        own, inside = np.flatnonzero(failing & calls.random), distances == 0
        is_precise = (heard & inside).sum() >= _FAILURES_FOR_A_PASS * (passing & inside).sum()
        copies = min(_MOST_COPIES, _OWN_FAILURES // (1 + len(own))) if is_precise else 0
        places = np.concatenate(parts + [own] * copies)
        self.rule = fit(
            self._describer,
            calls.columns(places),
            failing[places],
            0,
            () if only_floors else self.rule,
            of_data=self.depends_on_data,
            reach="all" if takes_all else "more" if is_precise else "sure",
            may_branch=self.is_one_bug and not only_floors,
            only_floors=only_floors,
        )

    def _variation(self, model: Case) -> Variation:
        donors = [call.facts for call in self._calls.among(self._calls.random)]
        variation = Variation(self._describer, self._dice, model, donors)
        variation.keeps_data = self.depends_on_data and variation.may_keep_data
        return variation

    def _test_in_rounds(
        self, variation: Variation, experiment: Experiment, most: int, *, takes_all: bool = False
    ) -> None:
        calm_rounds = 0
        for _ in range(most):
            before = self.rule
            if not experiment(list(filter(None, self._tests(variation)))):
                break
            self.refit(takes_all=takes_all)
            is_same = np.array_equal(self._calls.meeting(before), self._calls.meeting(self.rule))
            calm_rounds = calm_rounds + 1 if is_same else 0
            failed, passed = ((self._calls.meeting(self.rule) & e).sum() for e in self._evidence())
            is_simple = len(self.rule) < 2 and (self.depends_on_data or failed > _SURE * passed)
            if calm_rounds >= (1 if is_simple else 2):
                break

    def _evidence(self) -> tuple[Array, Array]:
        """The calls that failed, and those that passed."""
        free = ~self._taken()
        free[self._place] = True
        passing = self._calls.passing(self._sign, of_data=self.depends_on_data)
        return self._calls.failing(self._sign) & free, passing & free

    def _spread_out(self, variation: Variation, model: Case, experiment: Experiment) -> None:
        """Failures that were all much like the first would have much in common by chance.

        So each number is changed alone, and those that make no difference are then all changed.
        """
        facts, names = self.seed.facts, variation.changeable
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
                self._idle.append(name)
        bases = [self.seed, *failures]
        near = (
            self._near(variation, bases, 1 + n % 2) for n in range(self._few_to_fail(_OFFSPRING))
        )
        experiment(list(filter(None, near)))

    def _few(self, usual: int) -> int:
        return usual // 2 if self.seed.size > _LARGE_CALL else usual

    def _few_to_fail(self, usual: int) -> int:
        """A failure with a place stops the device, but no data can hide it."""
        return self._few(usual // 3 if self._sign.symptom in WITH_A_PLACE else usual)

    def _plain_forms(self, case: Case) -> Iterator[Case]:
        """A fence stops a call, which costs a restart and hides its answer."""
        case = replace(case, probe=None, repeat=self._sign.symptom == "unrepeatable")
        if self._sign.symptom != "stray-read" and case.fence != "none":
            yield replace(case, fence="none")
        yield case

    def _shows(self, call: Call) -> bool:
        return self._sign in call.failures

    def _near(
        self, variation: Variation, bases: Sequence[Call], changes: int, **how: Any
    ) -> Variant | None:
        base = min(self._dice.pick(bases), self._dice.pick(bases), key=lambda call: call.size)
        assert base.case
        return variation.near(base.case, base.facts, changes, **{"idle": self._idle, **how})

    def _tests(self, variation: Variation) -> Iterator[Variant | None]:
        calls, rule = self._calls, self.rule
        failing, passing = self._evidence()
        broken = len(rule) - calls.holding(rule).sum(axis=0)
        bases = calls.among(failing & (broken == 0)) or [self.seed]
        near, is_inside = partial(self._near, variation), partial(is_met, rule)
        # What the rule does not name should make no difference, so it may come from any drawn call.
        named = variation.behind(names_in(rule))
        idle = self._idle, [name for name in variation.changeable if name not in named]
        for clause in rule:
            others = without(rule, clause)
            for atom in (each for each in clause if each.is_threshold):
                short = passing & calls.meeting(others) & ~calls.meeting(((atom,),))
                yield from self._bisecting(variation, atom, others, bases, calls.among(short))
            # By each of its names, since a clause may be right about only some of them.
            names = variation.behind(names_in((clause,))) or [""]
            breaks_it = partial(_breaks_only, (clause,), others)
            first = self._dice.between(0, len(names) - 1)
            for number in range(self._few(max(_FOR_EACH_CLAUSE, _FOR_ALL_CLAUSES // len(rule)))):
                name = names[(first + number) % len(names)]
                changes = 1 + number % 3
                yield near(bases, changes, suits=breaks_it, among=[name], idle=idle[number % 2])
        for number in range(self._few_to_fail(_INSIDE)):
            yield near(bases, 1 + number % 3, suits=is_inside, idle=idle[number % 2])
        # One call that the rule gets wrong may be chance. If its neighbours agree, it is not.
        left_out = calls.among(failing & (broken == 1))
        taken_in = [call for call in calls.among(passing & (broken == 0)) if call.case]
        for number in range(self._few(_FOR_SURPRISES)):
            if number < 3 * len(left_out):
                yield near(left_out, 1, suits=lambda facts: not is_inside(facts))
            if number < 3 * len(taken_in) and not self.depends_on_data:
                yield near(taken_in, 1, suits=is_inside, idle=())

    def _bisecting(
        self, variation: Variation, atom: Atom, others: Rule, bases: list[Call], short: list[Call]
    ) -> Iterator[Variant | None]:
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
        near = partial(self._near, variation, changes=1, among=names_in(((atom,),)), idle=())
        # Far past it too, since a limit may only be where the failures so far happen to end.
        for base in nearest[:2]:
            breaks_it = partial(_breaks_only, ((atom,),), others)
            yield near([base], suits=breaks_it, ratio=self._dice.pick((1.5, 2.3)) ** -sign)
        if not short:
            return
        low, high = max(value(call.facts) for call in short), value(nearest[0].facts)
        limit, steps = sign * atom.right, range(1, _FOR_EACH_THRESHOLD - 1)
        between = (low + (high - low) * step / (len(steps) + 1) for step in steps)
        for wanted in (limit, limit - 1, *between):
            base = self._dice.pick(nearest)
            if low < wanted < high and value(base.facts):
                yield near(
                    [base],
                    suits=lambda facts: low < value(facts) < high and is_met(others, facts),
                    ratio=wanted / value(base.facts),
                )


def _breaks_only(broken: Rule, others: Rule, facts: Facts) -> bool:
    return not is_met(broken, facts) and is_met(others, facts)


def _spread(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
