"""The HAL's state machine: one table of rules, and what follows from it.

A rule applies when the call is its own, the state is one of its `phases`, and each word of `when`
is true of the state (`HalState.traits`) or of the arguments (`_steps.traits`). Then:

- If any refusal that is not OPEN applies, the call has to fail with the code of one of them.
- Otherwise the first other rule that applies gives the status and the next phase.
- An OPEN refusal that applies may be taken in place of either. A refusal changes nothing.

ERROR is the one loose end: any call that does work may leave it for IDLE. Since OPEN points allow
several outcomes, the model follows a set of states, which each observation narrows.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

from npucheck.apis.npu_hal import _requirements as r
from npucheck.core._requirement import Level, Requirement

OFF, IDLE, BUSY, ERROR, SUSPENDED = "UNINITIALISED", "IDLE", "BUSY", "ERROR", "SUSPENDED"
OK = "OK"
ANY_ERROR = "any error"

# In the order of syn_npu_state_t.
REPORTED_STATES = _ON = (IDLE, BUSY, ERROR, SUSPENDED)
_ALL = (OFF, *_ON)
_USABLE = (IDLE, ERROR, SUSPENDED)


class CallRule(NamedTuple):
    """`to` is the next phase, where that is the point of the call."""

    call: str
    phases: tuple[str, ...]
    when: str
    status: str
    requirement: Requirement
    to: str | None = None

    @property
    def refuses(self) -> bool:
        return self.status != OK and self.to is None


RULES = (
    CallRule("init", (OFF,), "", OK, r.INIT_OK, IDLE),
    CallRule("init", _ON, "", "EALREADY", r.INIT_ALREADY),
    CallRule("deinit", (IDLE, SUSPENDED), "", OK, r.DEINIT_UNINITIALISES, OFF),
    CallRule("deinit", (ERROR,), "", OK, r.ERROR_RECOVERS, OFF),
    CallRule("deinit", (OFF,), "", OK, r.DEINIT_TWICE),
    CallRule("get_caps", _ALL, "null", "EINVAL", r.CAPS_NULL),
    CallRule("get_caps", (OFF,), "", OK, r.CAPS_BEFORE_INIT),
    CallRule("get_caps", _ON, "", OK, r.CAPS_OK),
    CallRule("get_state", (OFF,), "", OK, r.STATE_UNINITIALISED),
    CallRule("get_state", _ON, "", OK, r.STATE_CURRENT),
    CallRule("load_model", _ALL, "null", "EINVAL", r.LOAD_NULL),
    CallRule("load_model", _ALL, "empty", "EINVAL", r.LOAD_EMPTY),
    CallRule("load_model", (OFF,), "", "EPERM", r.LOAD_UNINITIALISED),
    CallRule("load_model", (BUSY,), "", "EBUSY", r.LOAD_BUSY),
    CallRule("load_model", _ALL, "too-large", "ENOMEM", r.LOAD_TOO_LARGE),
    CallRule("load_model", _ALL, "too-large not-a-model", ANY_ERROR, r.LOAD_TOO_LARGE),
    CallRule("load_model", (SUSPENDED,), "", ANY_ERROR, r.SUSPEND_TRANSFERS),
    CallRule("load_model", (ERROR,), "", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("load_model", (IDLE,), "at-limit", OK, r.LOAD_AT_LIMIT),
    CallRule("load_model", _USABLE, "", OK, r.LOAD_OK),
    CallRule("set_input", _ALL, "null", "EINVAL", r.INPUT_NULL),
    CallRule("set_input", _ALL, "empty", "EINVAL", r.INPUT_EMPTY),
    CallRule("set_input", _ALL, "index", "EINVAL", r.INPUT_INDEX),
    CallRule("set_input", _ALL, "no-model", "EPERM", r.INPUT_NO_MODEL),
    CallRule("set_input", _ALL, "model-cleared", "EPERM", r.DEINIT_CLEARS_MODEL),
    CallRule("set_input", (BUSY,), "", "EBUSY", r.INPUT_BUSY),
    CallRule("set_input", _ALL, "too-large", "ENOMEM", r.INPUT_TOO_LARGE),
    CallRule("set_input", _ALL, "too-large wrong-size", "EINVAL", r.INPUT_TOO_LARGE),
    CallRule("set_input", (SUSPENDED,), "", ANY_ERROR, r.SUSPEND_TRANSFERS),
    CallRule("set_input", (ERROR,), "", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("set_input", (IDLE,), "at-limit", OK, r.INPUT_AT_LIMIT),
    CallRule("set_input", _USABLE, "", OK, r.INPUT_OK),
    CallRule("invoke", _ALL, "no-model", "EPERM", r.INVOKE_NO_MODEL),
    CallRule("invoke", _ALL, "model-cleared", "EPERM", r.DEINIT_CLEARS_MODEL),
    CallRule("invoke", (BUSY,), "", "EBUSY", r.INVOKE_BUSY),
    CallRule("invoke", (SUSPENDED,), "", ANY_ERROR, r.INVOKE_SUSPENDED),
    CallRule("invoke", (ERROR,), "", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("invoke", (IDLE,), "model no-input", ANY_ERROR, r.INVOKE_NO_INPUT),
    CallRule("invoke", (IDLE,), "fault", ANY_ERROR, r.ERROR_ENTERED, ERROR),
    CallRule("invoke", (IDLE,), "recovered", OK, r.ERROR_RECOVERS, IDLE),
    CallRule("invoke", (IDLE, ERROR), "", OK, r.INVOKE_OK, IDLE),
    CallRule("invoke_async", (OFF, *_USABLE), "no-async", "ENOTSUP", r.ASYNC_UNSUPPORTED),
    CallRule("invoke_async", (BUSY,), "no-async", "ENOTSUP", r.ASYNC_BUSY),
    CallRule("invoke_async", (BUSY,), "", "EBUSY", r.ASYNC_BUSY),
    CallRule("invoke_async", _ALL, "async no-model", ANY_ERROR, r.ASYNC_NOT_READY),
    CallRule("invoke_async", _ALL, "async model-cleared", ANY_ERROR, r.ASYNC_NOT_READY),
    CallRule("invoke_async", (SUSPENDED,), "async", ANY_ERROR, r.ASYNC_NOT_READY),
    CallRule("invoke_async", (ERROR,), "async", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("invoke_async", (IDLE,), "async model no-input", ANY_ERROR, r.INVOKE_NO_INPUT),
    CallRule("invoke_async", (IDLE, ERROR), "", OK, r.ASYNC_OK, IDLE),
    CallRule("get_output", _ALL, "null", "EINVAL", r.OUTPUT_NULL),
    CallRule("get_output", _ALL, "index", "EINVAL", r.OUTPUT_INDEX),
    CallRule("get_output", (OFF,), "", "EPERM", r.OUTPUT_UNINITIALISED),
    CallRule("get_output", (BUSY,), "", "EBUSY", r.OUTPUT_BUSY),
    CallRule("get_output", (SUSPENDED,), "", ANY_ERROR, r.SUSPEND_TRANSFERS),
    CallRule("get_output", (ERROR,), "", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("get_output", (IDLE,), "no-output", ANY_ERROR, r.OUTPUT_NONE),
    CallRule("get_output", _ALL, "short", ANY_ERROR, r.OUTPUT_SIZE_SHORT),
    CallRule("get_output", _USABLE, "", OK, r.OUTPUT_OK),
    CallRule("suspend", (OFF,), "", "EPERM", r.SUSPEND_UNINITIALISED),
    CallRule("suspend", (ERROR,), "", ANY_ERROR, r.ERROR_WAY_OUT),
    CallRule("suspend", (IDLE, ERROR), "", OK, r.SUSPEND_OK, SUSPENDED),
    CallRule("suspend", (SUSPENDED,), "", OK, r.SUSPEND_TWICE),
    CallRule("resume", (OFF,), "", "EPERM", r.RESUME_UNINITIALISED),
    CallRule("resume", (IDLE, ERROR), "", "EINVAL", r.RESUME_NOT_SUSPENDED),
    CallRule("resume", (SUSPENDED,), "", OK, r.RESUME_OK, IDLE),
)

_RUNS = ("invoke", "invoke_async")
_LOOKS = ("get_caps", "get_state")


class HalState(NamedTuple):
    """`model` is a trait. `input` and `output` are true where the HAL surely holds one.

    `health` is "failed" from a hardware fault until an inference works or deinit is called, and
    "recovered" from that deinit until an inference works.
    """

    phase: str = OFF
    model: str = "no-model"
    input: bool = False
    output: bool = False
    health: str = ""

    @property
    def traits(self) -> set[str]:
        lacks = {"no-input": not self.input, "no-output": not self.output}
        return {self.model, self.health, *filter(lacks.__getitem__, lacks)}


States = frozenset[HalState]

START: States = frozenset({HalState()})
# All that is known once the device has left the model.
UNKNOWN: States = START | {
    HalState(phase, model) for phase, model in product(_USABLE, ("model", "no-model"))
}


class Move(NamedTuple):
    """`rule` allows it. `tests` is the requirement that any other status would have broken."""

    before: HalState
    rule: CallRule
    after: HalState
    tests: Requirement

    def allows(self, status: str) -> bool:
        wanted = self.rule.status
        return status == wanted or (wanted == ANY_ERROR and status.startswith("E"))


@cache
def moves(states: States, call: str, traits: frozenset[str]) -> tuple[Move, ...]:
    """Everything that a call may do from any of `states`."""
    return tuple(each for state in sorted(states) for each in _moves(state, call, traits))


@cache
def after(states: States, call: str, traits: frozenset[str]) -> States:
    return frozenset(move.after for move in moves(states, call, traits))


def _moves(state: HalState, call: str, traits: frozenset[str]) -> Iterable[Move]:
    true = traits | state.traits
    rules = [
        rule
        for rule in RULES
        if rule.call == call and state.phase in rule.phases and true.issuperset(rule.when.split())
    ]
    optional = [rule for rule in rules if rule.refuses and rule.requirement.level is Level.OPEN]
    binding = [rule for rule in rules if rule.refuses and rule not in optional]
    binding = binding or [rule for rule in rules if not rule.refuses][:1]
    requirements = {rule.requirement for rule in binding}
    tests = requirements.pop() if len(requirements) == 1 else r.SEVERAL_ERRORS
    for rule in binding + optional:
        for after in _next_states(state, rule):
            yield Move(state, rule, after, tests)


def _next_states(state: HalState, rule: CallRule) -> list[HalState]:
    after = state if rule.refuses else _effect(state, rule)._replace(phase=rule.to or state.phase)
    if after.phase == ERROR and state.phase != ERROR:
        return [after, after._replace(model="no-model")]
    if after.phase == ERROR and rule.call not in _LOOKS:
        return [after, after._replace(phase=IDLE)]
    if rule.requirement is r.RESUME_OK and state.health == "failed":
        return [after, after._replace(phase=ERROR)]
    return [after]


def _effect(state: HalState, rule: CallRule) -> HalState:
    if rule.call == "deinit":
        return HalState(
            model="no-model" if state.model == "no-model" else "model-cleared",
            health="recovered" if state.health else "",
        )
    if rule.call == "load_model":
        return state._replace(model="model", input=False, output=False)
    if rule.call == "set_input":
        return state._replace(input=True, output=False)
    if rule.to == ERROR:
        return state._replace(input=False, output=False, health="failed")
    if rule.call in _RUNS:
        return state._replace(output=state.input, health="")
    return state


def while_running(states: States) -> States:
    return frozenset(state._replace(phase=BUSY) for state in states)


def can_run(states: States) -> bool:
    """Whether an invoke is sure to start an inference."""
    return all(state.phase == IDLE and state.model == "model" and state.input for state in states)


def edges(phase: str, rule: CallRule) -> tuple[tuple[str, str, str], ...]:
    """The arrows of the state diagram that taking `rule` from `phase` goes along."""
    if rule.to is None or rule.call == "invoke_async" or (phase == ERROR and rule.to != OFF):
        return ()
    if rule.call == "invoke":
        return (phase, "invoke", BUSY), (BUSY, "done" if rule.status == OK else "fault", rule.to)
    return ((phase, rule.call, rule.to),)


TRANSITIONS = tuple(
    dict.fromkeys(edge for rule in RULES for phase in rule.phases for edge in edges(phase, rule))
)
