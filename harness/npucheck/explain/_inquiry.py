"""Experiments that find the condition of one failure.

Each round fits a rule to all that is known, and then tests it: at first with calls near those that
failed, and once it holds there, far from them. The last rounds test only its exceptions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from npucheck.core._case import Array, Case
from npucheck.explain._calls import Call, Calls, Sign
from npucheck.explain._fit import Reach, fit
from npucheck.explain._probes import LARGE_CALL, Probes
from npucheck.explain._rule import Clause, Rule, is_met, without
from npucheck.explain._variation import Variant, Variation
from npucheck.search._dice import Dice

_REDRAWS, _ROUNDS, _ROUNDS_TO_CONFIRM, _ROUNDS_FOR_EXCEPTIONS = 8, 8, 1, 4
_OWN_FAILURES, _MOST_COPIES, _STEERED_FAILURES = 80, 3, 10
_PRECISE, _FAIRLY_PRECISE, _FAILURES_AGAINST_A_PASS = 0.875, 0.8, 4
_MANY_LEFT_OUT, _LEFT_OUT_FOR_EACH = 20, 5
_WIDER_REACHES: tuple[Reach, ...] = ("all", "every")
_FAR_LARGER, _MANY_FAILURES, _FEW_PASSES = 4, 80, 3
# Of a fit's failures and passes: inside the rule, one clause away from it, and further.
_SAMPLE = (100, 300), (100, 260), (200, 260)

# Sends them, as far as the allowance goes, and gives what is known of those that ran.
Experiment = Callable[[Iterable[Variant | None]], list[Call]]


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
        # The rules of other bugs, which its experiments keep out of.
        self.known: Sequence[Rule] = ()
        # The clauses of the function's other bugs, whatever their signs.
        self.familiar: Sequence[Clause] = ()
        # While its exceptions are tested, the clauses that all of its failures meet.
        self._core: Rule = ()

    def run(self, experiment: Experiment) -> bool:
        """False if the failure does not recur by itself."""
        forms = self._plain_forms(self.seed.failures[self._sign].case)
        recurring = (c for c in forms if any(map(self._shows, experiment([Variant(c, True)]))))
        if (model := next(recurring, None)) is None:
            return False
        probes = self._probes(model)
        ran = experiment(probes.variation.redrawn(model) for _ in range(_REDRAWS))
        failed = sum(map(self._shows, ran))
        self.depends_on_data = 2 * failed < sum(self._calls.tells(call, self._sign) for call in ran)
        probes.variation.data_decide = self.depends_on_data
        ran = experiment(probes.neighbours(model))
        passes = [c for c in ran if self._calls.tells(c, self._sign, of_data=self.depends_on_data)]
        experiment(probes.offspring(list(filter(self._shows, ran)), passes))
        self.refit()
        self._test_in_rounds(probes, experiment, _ROUNDS)
        for reach in _WIDER_REACHES:
            if self._is_a_corner():
                self.refit(reach)
        self._test_the_exceptions(probes, experiment)
        return True

    def guess(self) -> tuple[Rule, int]:
        """Before any experiment, and how many more failures than passes it takes in."""
        self.refit()
        guess, self.rule = self.rule, ()
        inside = self._calls.meeting(guess) & self._calls.random
        failed, passed = ((inside & each).sum() for each in self._evidence())
        return guess, int(failed - passed)

    def confirm(self, experiment: Experiment) -> None:
        """In place of `run`, for a rule that was fitted to the experiments of other inquiries."""
        probes = self._probes(next(self._plain_forms(self.seed.failures[self._sign].case)))
        self._test_in_rounds(probes, experiment, _ROUNDS_TO_CONFIRM, "all")
        self._test_the_exceptions(probes, experiment)

    def refit(self, reach: Reach | None = None, *, only_floors: bool = False) -> None:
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
        own = np.flatnonzero(heard & calls.random)
        is_precise = self._precision(heard, passing) >= _PRECISE
        copies = min(_MOST_COPIES, _OWN_FAILURES // (1 + len(own))) if is_precise else 0
        places = np.concatenate(parts + [own] * copies)
        fitted = partial(
            fit,
            self._describer,
            calls.columns(places),
            failing[places],
            0,
            () if only_floors else self.rule,
            of_data=self.depends_on_data,
            may_branch=cache(lambda clause: not only_floors and self._may_branch(clause)),
            only_floors=only_floors,
            familiar=() if self.depends_on_data else self.familiar,
        )
        outside = ~calls.meeting(self.rule)
        self.rule = fitted(reach=reach or ("more" if is_precise else "sure"))
        # If many of the calls that it has taken in pass, their failures may be another bug's.
        was_greedy = is_precise and not (reach or self.depends_on_data)
        if was_greedy and self._precision(heard & outside, passing & outside) < _FAIRLY_PRECISE:
            self.rule = fitted(reach="sure")
        # Experiments seek passes out, and so make them seem common where they are not.
        for clause in self.rule:
            rest = without(self.rule, clause)
            near = calls.meeting(rest) & ~calls.meeting(self.rule)
            failed, passed = ((near & each & calls.random).sum() for each in (failing, passing))
            is_refuted = failed >= _FAILURES_AGAINST_A_PASS * (passed + 1)
            # So many random calls would show an exception that mattered and was not exact.
            inside = (calls.meeting(self.rule) & failing & calls.random).sum()
            is_petty = inside > _MANY_FAILURES and passed <= _FEW_PASSES and (near & failing).any()
            is_lone = len(clause) == 1 and not self.is_one_bug and clause not in self.familiar
            if is_refuted or (is_petty and is_lone and calls.is_usual(clause)):
                self.rule = rest

    def _precision(self, failing: Array, passing: Array) -> float:
        inside = self._calls.meeting(self.rule)
        return float(1 - (passing & inside).sum() / max(1, ((failing | passing) & inside).sum()))

    def _is_a_corner(self) -> bool:
        """The commonest bug goes first, so a rule for few of its requirement's failures only says
        where they are surest."""
        calls, sign = self._calls, self._sign
        own = self.seed.kinds[sign][0].requirement
        named = [
            is_met(self.rule, call.facts)
            for call in calls.among(self._evidence()[0] & calls.random)
            if any(kind.requirement == own for kind in call.kinds.get(sign, ()))
        ]
        return named.count(False) > max(_MANY_LEFT_OUT, _LEFT_OUT_FOR_EACH * named.count(True))

    def _may_branch(self, clause: Clause) -> bool:
        is_exception = bool(self._core) and self._calls.is_usual(clause)
        return self.is_one_bug or (is_exception and all(atom.is_plain for atom in clause))

    def _test_the_exceptions(self, probes: Probes, experiment: Experiment) -> None:
        """The clauses that few calls meet say which bug it is. The others only except some calls.

        So a failure that meets the first is this bug's, and an exception that leaves it out is
        wrong: it is needless, too strict, or has an exception of its own.
        """
        before = self.rule
        if self.depends_on_data or self._precision(*self._evidence()) < _FAIRLY_PRECISE:
            return
        self._core = tuple(clause for clause in before if not self._calls.is_usual(clause))
        if self._core:
            probes.variation.roams = True
            self._test_in_rounds(probes, experiment, _ROUNDS_FOR_EXCEPTIONS, "every")
        # Then it took in another bug after all.
        if self._precision(*self._evidence()) < _FAIRLY_PRECISE:
            self.rule = before
        self._core = ()

    def _probes(self, model: Case) -> Probes:
        donors = [call.facts for call in self._calls.among(self._calls.random)]
        variation = Variation(self._describer, self._dice, model, donors, self.known)
        variation.data_decide = self.depends_on_data
        return Probes(self._calls, self._sign, self.seed, variation, self._dice)

    def _test_in_rounds(
        self, probes: Probes, experiment: Experiment, most: int, reach: Reach | None = None
    ) -> None:
        """Until one that roams changes nothing, and leaves no new failure to follow up."""
        for _ in range(most):
            before = self.rule
            if not (ran := experiment(probes.of_rule(before, self._core, *self._evidence()))):
                break
            self.refit(reach)
            inside = self._calls.meeting(self.rule)
            # A remainder fits by chance more easily than a limit does.
            firm = self._core or tuple(c for c in self.rule if not any(atom.modulus for atom in c))
            leads = self._evidence()[0] & self._calls.meeting(firm) & ~inside
            has_lead = firm and leads[-len(ran) :].any()
            if np.array_equal(self._calls.meeting(before), inside) and not has_lead:
                if probes.variation.roams or self.depends_on_data:
                    break
                probes.variation.roams = True

    def _evidence(self) -> tuple[Array, Array]:
        """The calls that failed, and those that passed."""
        free = ~self._taken()
        # A bug that takes a far larger call is another.
        largest = max(LARGE_CALL, _FAR_LARGER * self.seed.size)
        is_alike = self._calls.at_most(largest) | self._calls.meeting(self.rule)
        free &= is_alike | ~self._calls.failing(self._sign)
        free[self._place] = True
        passing = self._calls.passing(self._sign, of_data=self.depends_on_data)
        failing = self._calls.failing(self._sign) & self._calls.meeting(self._core)
        return failing & free, passing & free

    def _plain_forms(self, case: Case) -> Iterator[Case]:
        """A fence stops a call, which costs a restart and hides its answer."""
        case = replace(case, probe=None, repeat=self._sign.symptom == "unrepeatable")
        if self._sign.symptom != "stray-read" and case.fence != "none":
            yield replace(case, fence="none")
        yield case

    def _shows(self, call: Call) -> bool:
        return self._sign in call.failures


def _spread(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
