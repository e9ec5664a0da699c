"""Judges a sequence by walking the state machine beside it.

After a failure nothing is assumed: the walk goes on from every state, and narrows again with each
answer. So one bug neither fails the steps after it nor hides the bugs that they show.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from npucheck.apis.npu_hal import _machine as machine
from npucheck.apis.npu_hal import _requirements as r
from npucheck.apis.npu_hal._contents import Contents
from npucheck.apis.npu_hal._ledger import Ledger
from npucheck.apis.npu_hal._machine import BUSY, ERROR, OFF, OK, SUSPENDED, Move, States
from npucheck.apis.npu_hal._profile import CAPABILITIES, Profile
from npucheck.apis.npu_hal._steps import input_of, traits
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Level, Requirement
from npucheck.sequences._steps import Step

Answer = Mapping[str, Any]


class _Lesson(NamedTuple):
    """What an answer that the machine allows goes to show. `rule` is the one that it followed."""

    states: States
    rule: Requirement | None = None
    checked: frozenset[Requirement] = frozenset()
    choices: frozenset[tuple[Requirement, str]] = frozenset()
    reached: frozenset[str] = frozenset()


def _shows(move: Move, state: str | None) -> bool:
    return state is None or move.after.phase in (OFF, state)


def _keeps_state(move: Move) -> Requirement:
    """The requirement that is broken if the status is right and the state after it is not."""
    if move.before.phase == move.after.phase == SUSPENDED:
        return r.SUSPEND_HOLDS
    if move.before.phase == BUSY:
        return r.INVOKE_UNDISTURBED
    return r.REFUSAL_HARMLESS if move.rule.refuses else move.tests


@cache
def _learn(
    states: States, call: str, notable: frozenset[str], status: str, state: str | None
) -> _Lesson | None:
    allowed = machine.moves(states, call, notable)
    fitting = [each for each in allowed if each.allows(status) and _shows(each, state)]
    if not fitting:
        return None
    after = frozenset(each.after for each in fitting)
    phases = {each.phase for each in states}
    if len(phases) > 1:
        return _Lesson(after)
    taken, phase = fitting[0], phases.pop()
    checked = set()
    if all(each.tests is taken.tests and not _is_open(each) for each in allowed):
        checked.add(taken.tests)
    if state and phase not in (OFF, ERROR) and _keeps_state(taken) is not taken.tests:
        checked.add(_keeps_state(taken))
    return _Lesson(
        after,
        taken.rule.requirement,
        frozenset(each for each in checked if each.level is not Level.OPEN),
        frozenset(_choices(allowed, taken, state)),
        frozenset("|".join(edge) for edge in machine.edges(phase, taken.rule)),
    )


def _is_open(move: Move) -> bool:
    return move.rule.requirement.level is Level.OPEN


def _choices(
    allowed: Sequence[Move], taken: Move, state: str | None
) -> list[tuple[Requirement, str]]:
    """The OPEN points of the machine. Those of the data are left to `Contents`."""
    call, refused = taken.rule.call, taken.rule.refuses
    if state and taken.after.phase == OFF:
        named = state in machine.REPORTED_STATES
        return [(r.STATE_UNINITIALISED, state if named else "no state of the enum")]
    points = {each.rule.requirement for each in allowed if _is_open(each)}
    if all(each.rule.refuses for each in allowed):
        return []
    if state and r.ERROR_WAY_OUT in points:
        return [(r.ERROR_WAY_OUT, f"{call} {'stays in' if state == ERROR else 'leaves'} ERROR")]
    if call == "get_output" and (r.OUTPUT_SIZE_SHORT in points or not taken.before.output):
        return []
    points &= {r.SUSPEND_TRANSFERS, r.INVOKE_NO_INPUT}
    return [(each, f"{call} {'fails' if refused else 'works'}") for each in points]


class _Walk:
    def __init__(self, profile: Profile, judgement: Judgement) -> None:
        self._profile = profile
        self._judgement = judgement
        self._ledger = Ledger(judgement)
        self._contents = Contents(profile, self._ledger)
        self._states = machine.START
        # What the next init puts to the test, if the HAL should be uninitialised by then.
        self._off_by: Requirement | None = r.DEINIT_UNINITIALISES
        # What a callback that comes late would break.
        self._last_async = r.ASYNC_NO_CALLBACK

    def start(self, start: str) -> None:
        if start == "power-on":
            self._off_by = r.INIT_POWER_ON
        elif start == "unknown":
            self._off_by = None
            self._lose_track()
        else:
            blamed = r.DEINIT_UNINITIALISES if start in (OK, "EALREADY") else r.INIT_OK
            if not self._ledger.expect(blamed, "status", start, OK):
                self._lose_track()

    def step(self, number: int, step: Step, answer: Answer) -> bool:
        """Says whether the rest of the sequence can be judged."""
        self._ledger.step = number
        if "during" in step and not self._interrupted(step, answer):
            return False
        if step.get("fault") and not machine.can_run(self._states):
            return False
        followed = self._call(step, answer)
        self._callbacks(step, answer)
        if step["call"] == "deinit" and r.DEINIT_UNINITIALISES in self._judgement.violations:
            self._lose_track()
        # A fault that did not strike may still be armed.
        return followed or not step.get("fault")

    def _lose_track(self) -> None:
        self._states = machine.UNKNOWN
        self._contents.forget()

    def _interrupted(self, step: Step, answer: Answer) -> bool:
        ledger = self._ledger
        taken = self._call(input_of(step), {"status": answer.get("input_status", OK)})
        if not taken or not machine.can_run(self._states):
            return False
        ledger.call = "invoke"
        if "during" not in answer:
            if answer.get("swept"):
                what = "an interrupt at each of its instructions never saw BUSY"
                ledger.fail(r.INVOKE_SHOWS_BUSY, what)
            return True
        ledger.passed(r.INVOKE_SHOWS_BUSY)
        resting, self._states = self._states, machine.while_running(self._states)
        ledger.during = True
        followed = self._call(step["during"], answer["during"])
        ledger.during = False
        self._states = resting
        return followed

    def _call(self, step: Step, answer: Answer) -> bool:
        call = self._ledger.call = step["call"]
        status, state = str(answer.get("status", OK)), answer.get("state")
        notable = traits(step, self._profile)
        lesson = _learn(self._states, call, notable, status, state)
        if lesson is None:
            self._explain(step, answer, machine.moves(self._states, call, notable))
            self._lose_track()
            return False
        self._states = lesson.states
        if call != "deinit":
            self._judgement.checked |= lesson.checked
        self._judgement.reached |= lesson.reached
        for choice in lesson.choices:
            self._judgement.choose(*choice)
        if step.get("fault"):
            self._contents.forget()
        elif status != OK:
            self._contents.refused(lesson.rule)
        else:
            self._worked(step, answer, lesson)
        return True

    def _worked(self, step: Step, answer: Answer, lesson: _Lesson) -> None:
        self._contents.worked(step, answer)
        if step["call"] == "get_caps":
            self._capabilities(answer)
        elif step["call"] == "deinit":
            # Its effect shows only at the next init.
            self._off_by = next(iter(lesson.checked), r.DEINIT_UNINITIALISES)
        elif step["call"] == "init":
            self._ledger.passed(self._off_by or r.INIT_POWER_ON)

    def _explain(self, step: Step, answer: Answer, allowed: Sequence[Move]) -> None:
        status, state = str(answer.get("status", OK)), answer.get("state")
        fitting = [each for each in allowed if each.allows(status)]
        if fitting:
            key, actual, wanted = "state", state, {each.after.phase for each in fitting}
            suspects = [_keeps_state(each) for each in fitting]
        else:
            key, actual, wanted = "status", status, {each.rule.status for each in allowed}
            suspects = [self._blame_status(step, status, each) for each in allowed]
        if len(set(suspects)) == 1 or not self._judgement.violations:
            self._ledger.expect(suspects[0], key, actual, *sorted(wanted))

    def _blame_status(self, step: Step, status: str, move: Move) -> Requirement:
        if move.tests is r.INIT_OK and status == "EALREADY":
            return self._off_by or r.INIT_OK
        lost_model = status == "EPERM" and move.before.model == "model"
        if move.rule.status != OK and not (lost_model and step["call"] != "get_output"):
            return move.tests
        if "during" in step:
            return r.INVOKE_UNDISTURBED
        return self._contents.suspect(step, status) or move.tests

    def _capabilities(self, answer: Answer) -> None:
        off = all(state.phase == OFF for state in self._states)
        requirement = r.CAPS_BEFORE_INIT if off else r.CAPS_VALUES
        for key in CAPABILITIES:
            if (wanted := getattr(self._profile, key)) is not None:
                self._ledger.expect(requirement, key, answer.get(key), wanted)
        self._ledger.choose(r.CAPS_SCRATCH, f"{answer.get('scratch_size')} bytes")

    def _callbacks(self, step: Step, answer: Answer) -> None:
        ledger, count = self._ledger, answer.get("callbacks", 0)
        asked = step.get("during", step)["call"] == "invoke_async"
        if step["call"] == "invoke_async" and answer.get("status") == OK:
            self._last_async = r.ASYNC_CALLBACK
            if self._profile.async_works and ledger.expect(r.ASYNC_CALLBACK, "callbacks", count, 1):
                ledger.expect(
                    r.ASYNC_CALLBACK, "callback_status", answer.get("callback_status"), OK
                )
                ledger.expect(r.ASYNC_CALLBACK, "user_data", answer.get("user_data"), "same")
        elif asked:
            self._last_async = r.ASYNC_NO_CALLBACK
            ledger.expect(r.ASYNC_NO_CALLBACK, "callbacks", count, 0)
        elif count:
            ledger.expect(self._last_async, "callbacks", count, 0)


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    steps, answers = case.args["steps"], result["steps"]
    if len(answers) != len(steps):
        judgement.fail(r.HAL.no_hang, f"{len(answers)} answers to {len(steps)} calls")
    walk = _Walk(profile, judgement)
    walk.start(result.get("start", OK))
    for number, (step, answer) in enumerate(zip(steps, answers, strict=False)):
        if not walk.step(number, step, answer):
            break


def inapplicable(profile: Profile) -> dict[Requirement, str]:
    ruled_out: dict[Requirement, str] = {}

    def rule_out(reason: str, *requirements: Requirement) -> None:
        ruled_out.update(dict.fromkeys(requirements, f"the profile {reason}"))

    if profile.async_works:
        rule_out("says that async works", r.ASYNC_UNSUPPORTED)
    else:
        rule_out("has no working async", r.ASYNC_OK, r.ASYNC_CALLBACK, r.ASYNC_NOT_READY)
    if not profile.golden:
        rule_out("has no golden files", r.INVOKE_GOLDEN)
    if not profile.model:
        rule_out("has no model of its own", r.INVOKE_SAME_ANSWER)
    else:
        rule_out("has a model of its own", r.INVOKE_WINNER, r.INVOKE_ZEROS)
        if len(profile.model) != profile.model_limit:
            rule_out("has a model that is smaller than the limit", r.LOAD_AT_LIMIT)
        else:
            rule_out("has a model of exactly the limit, which has a rule of its own", r.LOAD_OK)
    if profile.input_size or profile.input_limit == 1:
        rule_out("allows one size of input", r.INPUT_REPLACES)
    if profile.input_size not in (None, profile.input_limit):
        rule_out("has an input_size that is smaller than the limit", r.INPUT_AT_LIMIT)
    return ruled_out
