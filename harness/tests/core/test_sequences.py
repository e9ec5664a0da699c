"""What the APIs with state share: cutting, shrinking, drawing and printing sequences."""

import numpy as np
import pytest

from npucheck.apis.npu_hal._requirements import CALL, HAL
from npucheck.core._case import Case, PreconditionError, once_per_case
from npucheck.core._judgement import Violation
from npucheck.search._dice import Dice
from npucheck.sequences._draw import APPLICATIONS_A_RUN, Application, state_machine
from npucheck.sequences._shrink import SequenceShrinker
from npucheck.sequences._steps import StepFailure, cut_after, follow, require, step
from npucheck.suite._examples import run_machine

CRASH = Violation(HAL.no_crash, "")


def sequence(*steps):
    return Case(CALL, {"steps": [step(each) if isinstance(each, str) else each for each in steps]})


def calls(case):
    return "".join(each["call"] for each in case.args["steps"])


def reduced(shrinker, case, fails):
    while smaller := next(filter(fails, shrinker(case, CRASH)), None):
        case = smaller
    return case


def test_a_sequence_is_cut_only_after_a_step_that_is_to_blame():
    case = sequence(*"abc")
    assert calls(cut_after(case, StepFailure(HAL.no_crash, "", step=1))) == "ab"
    assert cut_after(case, StepFailure(HAL.no_crash, "", step=2)) is case
    assert cut_after(case, CRASH) is case


def test_an_undefined_step_is_named_by_its_number():
    def advance(depth, given):
        require(given["call"] == "push" or depth > 0, "the stack is not empty")
        return depth + (1 if given["call"] == "push" else -1)

    assert follow([step("push"), step("push"), step("pop")], 0, advance) == 1
    with pytest.raises(PreconditionError, match="step 3: the stack is not empty"):
        follow([step("push"), step("pop"), step("pop")], 0, advance)


def test_calls_that_cancel_out_go_together():
    def fails(case):
        made = calls(case)
        return "x" in made and "y" in made and made.count("(") == made.count(")")

    assert calls(reduced(SequenceShrinker(lambda _: iter(())), sequence(*"(x)y"), fails)) == "xy"


def test_all_steps_of_a_handle_go_together_and_tensors_keep_one_shape():
    def fails(case):
        steps = case.args["steps"]
        jobs = [each["job"] for each in steps]
        assert len({each["x"].shape for each in steps}) <= 1
        return 1 in jobs and all(jobs.count(job) == 2 for job in jobs)

    case = sequence(*(step("run", job=job, x=np.ones((4, 3))) for job in (0, 1, 2, 0, 1, 2)))
    shrinker = SequenceShrinker(lambda _: iter(()), handles=("job",), alike=("x",))
    steps = reduced(shrinker, case, fails).args["steps"]
    assert [(each["job"], each["x"].shape) for each in steps] == [(1, (1, 1))] * 2


def test_a_state_machine_takes_every_action_and_follows_its_seed():
    class Stack(Application):
        actions = ("push", "pop")

        def push(self):
            self.steps.append(step("("))

        def pop(self):
            self.steps.append(step(")"))

        def finish(self):
            return sequence(*self.steps, "!")

    def made():
        cases, dice = [], Dice(1, 0)
        run_machine(lambda: state_machine(Stack, cases.append)(dice), 6, 5, 7)
        return list(map(calls, cases))

    first = made()
    assert first == made()
    assert len(first) >= 6 * APPLICATIONS_A_RUN
    assert {*"".join(first)} == {*"()!"}


def test_a_case_is_read_once_and_a_changed_one_afresh():
    readings = []
    read = once_per_case(lambda case, mark: readings.append(calls(case) + mark))
    case = sequence("a")
    for each, mark in ((case, "."), (case, "."), (case, "!"), (case.with_args({"steps": []}), "!")):
        read(each, mark)
    assert readings == ["a.", "a!", "!"]
