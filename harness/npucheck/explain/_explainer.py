"""Parts one test's failures into bugs: by sign, then by condition, and then by path.

The most harmful sign goes first, so that what follows from it is not taken for a bug of its own.
Within a sign, the smallest failure that no condition covers gets an inquiry, until none is left.
All that is spent goes by counts and never by time, so a seed always gives the same bugs.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, permutations
from typing import Protocol

from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement
from npucheck.core._symptom import Symptom, symptom_under
from npucheck.explain._calls import Call, Calls, Sign, by_harm
from npucheck.explain._facts import Describer
from npucheck.explain._inquiry import Inquiry, joint_rule
from npucheck.explain._paths import Paths
from npucheck.explain._rule import Rule, clause_holds, is_met, names_in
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
    "stray-write": {"stray-write", "changed-input", "wrong-output", "crash", "hang"},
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
_MOST_INQUIRIES_OF_A_SIGN = 5
_SHARE_OF_STRAGGLERS, _FAR_LARGER = 0.16, 100
_FAILURES_FOR_EACH_PASS = 5
_LEAST_SHARE_ALONE = 0.3
_FAILED_EXPERIMENTS_FOR_A_LEAD = 6
# The allowance is in plain calls. A crash or a hang costs a restart, and a large call its size.
_LEAST_ALLOWANCE, _FOR_AN_INQUIRY, _FOR_A_LOOK = 600, 450, 100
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

    def way_round(self, case: Case, requirement: str) -> Callable[[Case], bool] | None:
        """Which calls would break it as the last did, if those so far make that plain."""
        calls, symptom = self.functions.get(case.call), symptom_under(requirement)
        if not (calls and calls.describer):
            return None
        failures = ((call, sign) for call in reversed(calls.all) for sign in call.kinds)
        seed, sign = next(((c, s) for c, s in failures if s.symptom == symptom), (None, None))
        if not (seed and sign):
            return None
        inquiry = Inquiry(calls, sign, seed, lambda call: False, self._dice)
        inquiry.refit()
        inside = [sign in c.failures for c in calls.all if is_met(inquiry.rule, c.facts)]
        is_precise = sum(inside) >= _LEAST_PRECISION_TO_AVOID * len(inside)
        if not is_precise or len(inside) > _MOST_SHARE_TO_AVOID * len(calls.all):
            return None
        return lambda other: other.call == case.call and is_met(inquiry.rule, calls.facts_of(other))

    def explain(self, bench: Bench, tracer: Tracer | None, cases: int) -> None:
        """With about as many experiments as the test had `cases`."""
        self._allowance = max(_LEAST_ALLOWANCE, cases)
        paths = Paths(self._session, tracer)
        for function, calls in list(self.functions.items()):
            done: set[Sign] = set()
            while calls.describer and (sign := self._next_sign(calls, done)):
                done.add(sign)
                if not self._why_no_inquiry(calls, sign):
                    self._explain_sign(function, calls, sign, bench, paths)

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
        self, function: str, calls: Calls, sign: Sign, bench: Bench, paths: Paths
    ) -> None:
        def is_taken(call: Call) -> bool:
            if sign in call.kinds and not self._is_open(call, sign):
                return True
            rivals = self._of(calls, sign)
            return any(s.owns(call.facts) for s in rivals) or bool(
                self._cause_of(calls, call, sign)
            )

        tried: set[Call] = set()
        for _ in range(_MOST_INQUIRIES_OF_A_SIGN):
            left = [
                c for c in calls.all if sign in c.failures and c not in tried and not is_taken(c)
            ]
            seeds = [call for call in left if sign in call.kinds]
            if not seeds and len(left) >= _FAILED_EXPERIMENTS_FOR_A_LEAD and tried:
                seeds = self._promoted(calls, min(left, key=lambda call: call.size), sign, bench)
            if not tried:  # Each sign gets a look, whatever the earlier ones have spent.
                self._allowance = max(self._allowance, _FOR_A_LOOK)
            if not seeds or self._allowance < _FOR_A_LOOK:
                break
            seed = _next_seed(calls, seeds, sign)
            tried.add(seed)
            inquiry = Inquiry(calls, sign, seed, is_taken, self._dice)
            floor = max(0, self._allowance - _FOR_AN_INQUIRY)
            self._session.reboot()
            if inquiry.run(partial(self._experiment, calls, bench, floor)):
                self._add(Suspect(function, calls, sign), inquiry, paths)
            elif not self._of(calls, sign) and len(tried) > 1:
                break
        if tried and not self._of(calls, sign):
            why = "it depends on earlier calls, or on chance"
            self._suspects.append(Suspect(function, calls, sign, why_no_condition=why))
        self._settle(calls, sign, paths)

    def _settle(self, calls: Calls, sign: Sign, paths: Paths) -> None:
        """Each rule was learned before the later ones were known."""
        for suspect in self._of(calls, sign):
            if not suspect.depends_on_data:
                suspect.drop_idle_clauses()
        self._drop_the_needless(self._of(calls, sign))
        for suspect in self._of(calls, sign):
            if suspect.rules and suspect.is_rough:
                suspect.keep_what_is_needed()
        for part, whole in permutations(self._of(calls, sign), 2):
            if {part, whole} <= {*self._suspects} and _is_a_corner_of(whole, part):
                self._suspects.remove(part)
        for suspect in self._of(calls, sign):
            suspect.branches = self._own_branches(suspect, paths)

    def _promoted(self, calls: Calls, experiment: Call, sign: Sign, bench: Bench) -> list[Call]:
        """Experiments met what the test did not, so one of them becomes a case of the run."""
        before = len(calls.all)
        bench.count(experiment.failures[sign].case)
        return [call for call in calls.all[before:] if self._is_open(call, sign)]

    def _experiment(
        self, calls: Calls, bench: Bench, floor: float, variants: Sequence[Variant]
    ) -> list[Call]:
        ran: list[Call] = []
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
                    call.is_experiment, call.is_copy = True, variant.is_copy
                    calls.add(call)
                    ran.append(call)
        return ran

    def _add(self, new: Suspect, inquiry: Inquiry, paths: Paths) -> None:
        new.rules, new.depends_on_data = [inquiry.rule], inquiry.depends_on_data
        if new.is_rough:  # Then nothing sets its failures apart from the others that are left.
            inquiry.refit(takes_all=True)
            new.rules = [inquiry.rule]
        known = self._of(new.calls, new.sign)
        for old in sorted(known, key=lambda each: -_kinship(each, new)):
            is_one = self._is_same_bug(old, new, paths)
            # A rough condition would take a sharp one in, and lose nothing by it.
            if is_one is False or (is_one is None and new.is_rough and _is_plain(old)):
                continue
            if joint := joint_rule(old, new, is_one=bool(is_one)):
                old.rules = joint
                return
            if _is_straggler(old, new, is_one=bool(is_one)):
                old.stragglers.append(inquiry.rule)
                return
            if is_one:
                old.rules.append(inquiry.rule)
                return
        self._suspects.append(new)

    def _drop_the_needless(self, suspects: list[Suspect]) -> None:
        """An early rule may have caught only a corner of what later ones say better."""
        for suspect in list(suspects):
            calls, others = suspect.calls.all, [each for each in suspects if each is not suspect]
            if _is_plain(suspect):
                others = [each for each in others if not each.is_rough]
            own = [c.facts for c in calls if suspect.sign in c.failures and suspect.names(c.facts)]
            shared = {each: sum(map(each.names, own)) for each in others}
            alone = sum(not any(each.names(facts) for each in others) for facts in own)
            if others and alone < _LEAST_SHARE_ALONE * len(own):
                max(shared, key=shared.__getitem__).stragglers += suspect.rules + suspect.stragglers
                suspects.remove(suspect)
                self._suspects.remove(suspect)

    def _is_same_bug(self, one: Suspect, other: Suspect, paths: Paths) -> bool | None:
        """Of one sign. A place in the code tells, or else a branch that only failing calls take."""
        if one.sign.symptom in ("crash", "stray-read", "undefined-behaviour"):
            return True
        first, second = (self._own_branches(each, paths) for each in (one, other))
        if first and second:
            return first <= second or second <= first
        if one.sign.symptom == "stray-write" and _kinship(one, other):
            return True
        are_of_data = one.depends_on_data and other.depends_on_data and _kinship(one, other) > 0
        is_vague = are_of_data or (one.is_rough and other.is_rough)
        return (is_vague and _usual_requirement(one) == _usual_requirement(other)) or None

    def _own_branches(self, suspect: Suspect, paths: Paths) -> set[int]:
        """The passes that are nearest to its condition say the most."""
        if not suspect.is_narrow:
            return set()
        calls, sign = suspect.calls, suspect.sign
        failing = [c for c in calls.all if sign in c.failures and suspect.names(c.facts)]
        passing = [c for c in calls.all if c.case and calls.tells(c, sign) and not c.failures]
        outside = [call for call in passing if not suspect.names(call.facts)]
        outside.sort(key=lambda call: min(_broken(rule, call) for rule in suspect.rules))
        return paths.only_of(failing, outside)

    def _of(self, calls: Calls, sign: Sign, waiver: int | None = None) -> list[Suspect]:
        return [s for s in self._suspects if (s.calls, s.sign, s.waiver) == (calls, sign, waiver)]

    def _cause_of(self, calls: Calls, call: Call, sign: Sign) -> Suspect | None:
        """The bug of another sign that this failure follows from."""
        waiver = self._waiver_of(call, sign)
        for suspect in self._suspects:
            follows = _FOLLOWS.get(suspect.sign.symptom)
            if suspect.calls is not calls or suspect.sign == sign or suspect.waiver != waiver:
                continue
            if waiver is not None:
                return suspect
            if follows and sign.symptom in follows | _FOLLOW_ANY_OF_THOSE:
                is_unplaced = sign == Sign(suspect.sign.symptom)
                is_shown = is_unplaced or suspect.sign in call.failures
                if suspect.owns(call.facts) if suspect.rules else is_shown:
                    return suspect
        return None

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


def _next_seed(calls: Calls, seeds: Sequence[Call], sign: Sign) -> Call:
    """The smallest, but first of a requirement that nearly all of its calls break.

    That is a plain bug, which a vague one would otherwise take in.
    """
    failed = Counter(call.kinds[sign][0].requirement for call in seeds)
    passes = (call for call in calls.all if not call.is_experiment and calls.tells(call, sign))
    passed = Counter(name for call in passes for name in call.checked)
    plain = [
        name
        for name, count in failed.items()
        if count >= _FAILURES_FOR_EACH_PASS * (passed[name] + 1)
    ]
    return min(seeds, key=lambda call: (call.kinds[sign][0].requirement not in plain, call.size))


def _is_plain(suspect: Suspect) -> bool:
    return suspect.is_narrow and not (suspect.is_rough or suspect.depends_on_data)


def _kinship(one: Suspect, other: Suspect) -> int:
    """How many names their conditions share."""
    first, second = ({n for rule in each.rules for n in names_in(rule)} for each in (one, other))
    return len(first & second)


def _usual_requirement(suspect: Suspect) -> list[str]:
    own = (call for call in suspect.calls.all if suspect.names(call.facts))
    broken = Counter(kind.requirement for call in own for kind in call.kinds.get(suspect.sign, ()))
    return [name for name, _ in broken.most_common(1)]


def _is_straggler(old: Suspect, new: Suspect, *, is_one: bool) -> bool:
    """A few failures that are much like a bug's are likelier its own than another's."""
    drawn = [c for c in old.calls.all if old.sign in c.failures and not c.is_experiment]
    known = [call.size for call in drawn if old.names(call.facts)]
    more = [call.size for call in drawn if new.names(call.facts) and not old.names(call.facts)]
    clauses = {str(atom) for rule in old.rules for clause in rule for atom in clause}
    shares_a_clause = any(str(clause[0]) in clauses for clause in new.rules[0])
    is_far_larger = min(more, default=0) > _FAR_LARGER * min(known, default=0)
    is_alike = is_one or (shares_a_clause and not is_far_larger)
    return is_alike and len(more) <= _SHARE_OF_STRAGGLERS * len(known)


def _is_a_corner_of(vague: Suspect, narrow: Suspect) -> bool:
    """Where the data decide, a few calls with like numbers may fail often, but not always."""
    return (
        vague.rules == [()]
        and narrow.is_narrow
        and not narrow.is_sure
        and _usual_requirement(narrow) == _usual_requirement(vague)
        and _drawn_failures(narrow) <= _SHARE_OF_STRAGGLERS * _drawn_failures(vague)
    )


def _drawn_failures(suspect: Suspect) -> int:
    return sum(suspect.sign in c.kinds and suspect.names(c.facts) for c in suspect.calls.all)


def _broken(rule: Rule, call: Call) -> int:
    return sum(not clause_holds(clause, call.facts) for clause in rule)


def _cost(answered: Answered | None) -> float:
    if answered is None:
        return 1
    crash = answered.result.get("crash", {})
    extra = _FOR_A_HANG if crash.get("kind") == "hang" else _FOR_A_CRASH if crash else 0
    return 1 + extra + answered.request.memory / _BYTES_OF_A_CALL
