"""Parts one test's failures into bugs: by sign, then by condition, and then by path.

The most harmful sign goes first, so that what follows from it is not taken for a bug of its own.
Within a sign, the smallest failure that no condition covers gets an inquiry, until none is left.
All that is spent goes by counts and never by time, so a seed always gives the same bugs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement
from npucheck.core._symptom import WITH_A_PLACE, Symptom
from npucheck.explain._calls import Call, Calls, Sign, by_harm
from npucheck.explain._facts import Describer
from npucheck.explain._inquiry import Inquiry
from npucheck.explain._parting import joined, settled
from npucheck.explain._paths import Paths
from npucheck.explain._rule import Rule, clause_holds, is_met
from npucheck.explain._suspect import Suspect
from npucheck.explain._variation import Variant
from npucheck.kernel._names import names_of
from npucheck.search._dice import Dice
from npucheck.session._request import Request
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._plan import Plan

# What else a call may show because of each.
_FOLLOWS: dict[Symptom, set[Symptom]] = {
    "stray-write": {
        "stray-write",
        "changed-input",
        "wrong-output",
        "crash",
        "hang",
        "undefined-behaviour",
    },
    "changed-input": {"wrong-output"},
    "wrong-output": {"wrong-output"},
    "crash": {"crash"},
}
_FOLLOW_ANY_OF_THOSE: set[Symptom] = {"unrepeatable", "stray-read"}
_NOT_BY_THE_CALL: dict[Symptom, str] = {
    "needs-alignment": "it depends on where the buffers lie",
    "broken-convention": "it is about registers and the stack",
    "leak": "it takes many calls to show",
}
_MOST_INQUIRIES_OF_A_SIGN = 6
_FAILURES_FOR_EACH_PASS = 5
_MOST_SEEDS, _FOR_A_SEED = 4, 20
_FAILED_EXPERIMENTS_FOR_A_LEAD = 6
# The allowance is in plain calls. A crash or a hang costs a restart, and a large call its size.
_LEAST_ALLOWANCE, _FOR_AN_INQUIRY, _FOR_A_LOOK = 600, 800, 100
_FOR_EACH_CASE, _SHARE_FOR_LATER_SIGNS = 2, 0.4
_FOR_A_CRASH, _FOR_A_HANG, _BYTES_OF_A_CALL = 4, 60, 48 << 10
_LEAST_PRECISION_TO_AVOID, _MOST_SHARE_TO_AVOID = 0.8, 0.9


class Answered(Protocol):
    """A call and what came of it."""

    request: Request
    result: Result
    judgement: Judgement

    @property
    def earlier(self) -> Callable[[], Sequence[Case]]: ...


class Bench(Protocol):
    def try_out(self, cases: Sequence[Case]) -> Sequence[Answered | None]:
        """Uncounted, and in order. None stands for one that was not judged."""

    def count(self, case: Case) -> None:
        """Run it as one of the test's own cases."""


class Explainer:
    """It keeps nothing until a call fails."""

    def __init__(self, session: Session, plan: Plan, seed: int) -> None:
        self.functions: dict[str, Calls] = {}
        # Whether the calls that it is now told of were made from others.
        self.are_steered = False
        self._session = session
        self._plan = plan
        self._dice = Dice(seed, 1024, terse=not session.target.reliable)
        self._suspects: list[Suspect] = []
        self._ranks: dict[tuple[str, Sign, str], tuple[int, int]] = {}
        self._allowance = 0.0

    def note(self, answered: Answered, kinds: dict[Requirement, FailureKind]) -> None:
        """Of each counted case, once any has failed."""
        case = answered.request.case
        kinds = {each: kind for each, kind in kinds.items() if self._plan.selects(each)}
        if kinds and case.call not in self.functions:
            self.functions[case.call] = self._first_calls(answered.request)
        calls = self.functions.get(case.call)
        if calls is None or not (kinds or (calls.describer and not calls.is_full)):
            return
        call = calls.described(answered.request, answered.result, answered.judgement)
        call.is_steered = self.are_steered
        for requirement, kind in kinds.items():
            sign = calls.sign(answered.judgement.violations[requirement], answered.result)
            call.kinds.setdefault(sign, []).append(kind)
            # An early failure has less history to keep.
            key, rank = (case.call, sign, kind.slot), (kind.ambiguity, call.size.bit_length())
            if key not in self._ranks or rank < self._ranks[key]:
                self._ranks[key], call.has_history = rank, True
        if call.has_history:
            earlier = answered.earlier()
            call.failures = {s: replace(f, earlier=earlier) for s, f in call.failures.items()}
        calls.add(call)

    def way_round(self, case: Case, symptom: Symptom) -> Callable[[Case], bool] | None:
        """Which calls would show it as the last did, if those so far make that plain."""
        calls = self.functions.get(case.call)
        if not (calls and calls.describer):
            return None
        failures = ((call, sign) for call in reversed(calls.all) for sign in call.kinds)
        seed, sign = next(((c, s) for c, s in failures if s.symptom == symptom), (None, None))
        if not (seed and sign):
            return None
        inquiry = Inquiry(calls, sign, seed, lambda: np.zeros_like(calls.drawn), self._dice)
        inquiry.refit()
        inside = calls.failing(sign)[calls.meeting(inquiry.rule)]
        is_precise = inside.sum() >= _LEAST_PRECISION_TO_AVOID * len(inside)
        if not is_precise or len(inside) > _MOST_SHARE_TO_AVOID * len(calls.all):
            return None
        return lambda other: other.call == case.call and is_met(inquiry.rule, calls.facts_of(other))

    def explain(self, bench: Bench, tracer: Tracer | None, cases: int) -> None:
        """With experiments in proportion to the test's `cases`."""
        self._allowance = max(_LEAST_ALLOWANCE, _FOR_EACH_CASE * cases)
        paths = Paths(self._session, tracer)
        for function, calls in list(self.functions.items()):
            done: set[Sign] = set()
            while calls.describer and (sign := self._next_sign(calls, done)):
                done.add(sign)
                if not self._why_no_inquiry(calls, sign):
                    is_last = self._next_sign(calls, done) is None
                    self._explain_sign(function, calls, sign, bench, paths, is_last=is_last)

    def suspects(self) -> list[Suspect]:
        """They share all failures among them, however far `explain` came."""
        for function, calls in self.functions.items():
            failures = [(call, sign) for call in calls.all for sign in call.kinds]
            for wanted in by_harm(sign for _, sign in failures):
                own = [call for call, sign in failures if sign == wanted]
                # One that nothing explains makes a suspect, which the others may then belong to.
                for call in sorted(own, key=lambda c: bool(self._cause_of(calls, c, wanted))):
                    self._owner(function, calls, call, wanted).failures.append((call, wanted))
        found = [s for s in self._suspects if any(sign == s.sign for _, sign in s.failures)]
        for suspect in found:
            alike = (s for s in found if s.calls is suspect.calls and s is not suspect)
            suspect.rivals = [each for each in alike if each.sign.symptom == suspect.sign.symptom]
            causes = self._possible_causes(suspect.calls, suspect.sign)
            suspect.causes = [rule for each in causes for rule in each.rules + each.stragglers]
        return found

    def _first_calls(self, request: Request) -> Calls:
        case, client = request.case, request.client
        names = names_of(client._api, case.call)
        is_wanted = self._plan.reduce_seconds > 0 and not self._plan.model
        describer = Describer(names, client.profile, case) if names and is_wanted else None
        return Calls(self._session, client._api.calls[case.call], describer)

    def _why_no_inquiry(self, calls: Calls, sign: Sign) -> str | None:
        if self._plan.model:
            return "only the model's own layers were tried"
        if not self._plan.reduce_seconds:
            return "--reduce-for is 0"
        if calls.describer is None:
            return "this API's calls have no named numbers"
        return _NOT_BY_THE_CALL.get(sign.symptom)

    def _is_open(self, call: Call, sign: Sign) -> bool:
        """A failure that could fail the run. Nothing is spent on the others."""
        kinds = call.kinds.get(sign, ())
        return any(kind.waiver is None and not kind.confined_rivals for kind in kinds)

    def _next_sign(self, calls: Calls, done: set[Sign]) -> Sign | None:
        own = (sign for call in calls.all for sign in call.kinds if self._is_open(call, sign))
        return next((sign for sign in by_harm(own) if sign not in done), None)

    def _explain_sign(
        self, function: str, calls: Calls, sign: Sign, bench: Bench, paths: Paths, *, is_last: bool
    ) -> None:
        def taken() -> Array:
            owners = self._of(calls, sign) + self._possible_causes(calls, sign)
            found = calls.meeting(*(r for each in owners for r in each.rules + each.stragglers))
            for place in np.flatnonzero(calls.failing(sign) & ~found):
                call = calls.all[place]
                is_closed = sign in call.kinds and not self._is_open(call, sign)
                found[place] = is_closed or any(
                    _follows(call, sign, o) for o in owners if not o.rules
                )
            return found

        # Each sign gets a look, whatever the earlier ones have spent, and leaves some for the next.
        look = _FOR_A_LOOK if sign.symptom == "hang" else _FOR_AN_INQUIRY / 2
        # These may be several bugs, and their experiments cost no restart.
        if sign.symptom in ("wrong-output", "refusal"):
            look = max(look, min(2 * _FOR_AN_INQUIRY, calls.drawn.sum()))
        self._allowance = max(self._allowance, look)
        reserve = 0 if is_last else _SHARE_FOR_LATER_SIGNS * self._allowance
        tried: set[Call] = set()
        for _ in range(_MOST_INQUIRIES_OF_A_SIGN):
            left = [c for c in calls.among(calls.failing(sign) & ~taken()) if c not in tried]
            seeds = [call for call in left if sign in call.kinds]
            if not seeds and len(left) >= _FAILED_EXPERIMENTS_FOR_A_LEAD and tried:
                seeds = self._promoted(calls, min(left, key=lambda call: call.size), sign, bench)
            if not seeds or (tried and self._allowance < reserve + _FOR_A_LOOK):
                break
            inquiry = _most_promising(
                calls, sign, _likely_seeds(calls, seeds, sign), taken, self._dice
            )
            tried.add(inquiry.seed)
            owners = self._of(calls, sign) + self._possible_causes(calls, sign)
            inquiry.known = [rule for each in owners if each.is_plain for rule in each.rules]
            plain = (each for each in self._suspects if each.calls is calls and each.is_plain)
            inquiry.familiar = [c for each in plain for rule in each.rules for c in rule]
            floor = max(0, self._allowance - _FOR_AN_INQUIRY)
            self._session.reboot()
            if inquiry.run(partial(self._experiment, calls, sign, bench, floor)):
                new = _suspect_of(function, calls, sign, inquiry)
                experiment = partial(self._experiment, calls, sign, bench, 0)
                all_of_them = joined(self._of(calls, sign), new, paths, experiment, self._dice)
                self._replace(calls, sign, all_of_them)
            elif not self._of(calls, sign) and len(tried) > 1:
                break
        self._replace(calls, sign, settled(self._of(calls, sign), paths))
        if tried and not self._of(calls, sign):
            why = "it depends on earlier calls, or on chance"
            self._suspects.append(Suspect(function, calls, sign, why_no_condition=why))

    def _replace(self, calls: Calls, sign: Sign, suspects: list[Suspect]) -> None:
        old = self._of(calls, sign)
        self._suspects = [each for each in self._suspects if each not in old] + suspects

    def _promoted(self, calls: Calls, experiment: Call, sign: Sign, bench: Bench) -> list[Call]:
        """Experiments met what the test did not, so one of them becomes a case of the run."""
        before = len(calls.all)
        bench.count(experiment.failures[sign].case)
        return [call for call in calls.all[before:] if self._is_open(call, sign)]

    def _experiment(
        self, calls: Calls, sign: Sign, bench: Bench, floor: float, wanted: Iterable[Variant | None]
    ) -> list[Call]:
        ran: list[Call] = []
        variants = list(filter(None, wanted)) if self._allowance > floor else []
        while variants and self._allowance > floor:
            # Few at first, since each may hang.
            count = 1 if self._session.hanging else 16
            batch, variants = variants[:count], variants[count:]
            for variant, answered in zip(
                batch, bench.try_out([v.case for v in batch]), strict=True
            ):
                self._allowance -= _cost(answered)
                if answered:
                    call = calls.described(answered.request, answered.result, answered.judgement)
                    call.case, call.aim, call.is_copy = variant.case, sign, variant.is_copy
                    calls.add(call)
                    ran.append(call)
        return ran

    def _of(self, calls: Calls, sign: Sign, waiver: int | None = None) -> list[Suspect]:
        return [s for s in self._suspects if (s.calls, s.sign, s.waiver) == (calls, sign, waiver)]

    def _possible_causes(self, calls: Calls, sign: Sign) -> list[Suspect]:
        return [
            each
            for each in self._suspects
            if each.calls is calls and each.sign != sign and each.waiver is None
            if (follows := _FOLLOWS.get(each.sign.symptom))
            if sign.symptom in follows | _FOLLOW_ANY_OF_THOSE
        ]

    def _cause_of(self, calls: Calls, call: Call, sign: Sign) -> Suspect | None:
        """The bug of another sign that this failure follows from."""
        if (waiver := self._waiver_of(call, sign)) is not None:
            alike = (s for s in self._suspects if s.calls is calls and s.waiver == waiver)
            return next((each for each in alike if each.sign != sign), None)
        return next(
            (s for s in self._possible_causes(calls, sign) if _follows(call, sign, s)), None
        )

    def _waiver_of(self, call: Call, sign: Sign) -> int | None:
        number = call.kinds[sign][0].waiver if sign in call.kinds else None
        return None if number is None else self._plan.waivers[number].source

    def _owner(self, function: str, calls: Calls, call: Call, sign: Sign) -> Suspect:
        waiver = self._waiver_of(call, sign)
        own = self._of(calls, sign, waiver)
        own.sort(key=lambda each: each.rules == [()])
        named = (each for each in own if not each.rules or each.names(call.facts))
        owning = (each for each in own if each.owns(call.facts))
        if suspect := next(chain(named, owning), None) or self._cause_of(calls, call, sign):
            return suspect
        if own:
            return min(own, key=lambda each: min(_broken(rule, call) for rule in each.rules))
        why = self._why_no_inquiry(calls, sign) or "no experiments were left for it"
        self._suspects.append(Suspect(function, calls, sign, waiver, why_no_condition=why))
        return self._suspects[-1]


def _most_promising(
    calls: Calls, sign: Sign, seeds: list[Call], taken: Callable[[], Array], dice: Dice
) -> Inquiry:
    """A common bug goes first, since its failures would lead the inquiry of a rare one astray.

    The smallest failures may all be one bug's, so each guess starts outside the earlier ones.
    """
    count = 1 if sign.symptom in WITH_A_PLACE else min(_MOST_SEEDS, 1 + len(seeds) // _FOR_A_SEED)
    reaches: dict[Inquiry, int] = {}
    while seeds and len(reaches) < count:
        inquiry = Inquiry(calls, sign, seeds[len(reaches) * len(seeds) // (4 * count)], taken, dice)
        guess, reaches[inquiry] = inquiry.guess() if count > 1 else ((), 0)
        seeds = [call for call in seeds if not is_met(guess, call.facts)]
    return max(reaches, key=reaches.__getitem__)


def _likely_seeds(calls: Calls, seeds: Sequence[Call], sign: Sign) -> list[Call]:
    """By size, and if there are any, only those of a requirement that nearly all calls break.

    That is a plain bug, which a vague one would otherwise take in.
    """
    failed = Counter(call.kinds[sign][0].requirement for call in seeds)
    passes = calls.among(calls.drawn & calls.passing(sign, of_data=True))
    passed = Counter(name for call in passes for name in call.checked)
    telling = Counter(name for call in passes if calls.tells(call, sign) for name in call.checked)
    plain = [
        name
        for name, count in failed.items()
        if count >= max(passed[name], _FAILURES_FOR_EACH_PASS * (telling[name] + 1))
    ]
    first = [call for call in seeds if call.kinds[sign][0].requirement in plain] or seeds
    return sorted(first, key=lambda call: call.size)


def _suspect_of(function: str, calls: Calls, sign: Sign, inquiry: Inquiry) -> Suspect:
    new = Suspect(function, calls, sign, rules=[inquiry.rule])
    new.depends_on_data = inquiry.depends_on_data
    if new.is_rough:  # Then nothing sets its failures apart from the others that are left.
        # If the data decide, other numbers may only keep one failure's data in place.
        inquiry.refit("all", only_floors=new.depends_on_data)
        new.rules = [inquiry.rule]
    return new


def _follows(call: Call, sign: Sign, cause: Suspect) -> bool:
    if cause.rules:
        return cause.owns(call.facts)
    return sign == Sign(cause.sign.symptom) or cause.sign in call.failures


def _broken(rule: Rule, call: Call) -> int:
    return sum(not clause_holds(clause, call.facts) for clause in rule)


def _cost(answered: Answered | None) -> float:
    if answered is None:
        return 1
    crash = answered.result.get("crash", {})
    extra = _FOR_A_HANG if crash.get("kind") == "hang" else _FOR_A_CRASH if crash else 0
    return 1 + extra + answered.request.memory / _BYTES_OF_A_CALL
