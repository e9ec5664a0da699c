"""What can be said of a sequence before it runs, from the state machine alone."""

from collections.abc import Sequence
from functools import cache, partial

from npucheck.apis.npu_hal import _machine as machine
from npucheck.apis.npu_hal._machine import Move, States
from npucheck.apis.npu_hal._profile import Profile
from npucheck.apis.npu_hal._steps import MAX_BYTES, MAX_STEPS, SLOT_BYTES, input_of, size_of, traits
from npucheck.core._case import Case
from npucheck.sequences._steps import Step, follow, require

_NOT_WHILE_BUSY = ("init", "deinit", "suspend", "resume")


def advance(states: States, step: Step, profile: Profile) -> States:
    """The states that a correct HAL may be in after `step`. Raises PreconditionError."""
    return machine.after(states, step["call"], _checked_traits(states, step, profile))


def possible(states: States, step: Step, profile: Profile) -> tuple[Move, ...]:
    """What a correct HAL may do at `step`. Raises PreconditionError."""
    return machine.moves(states, step["call"], _checked_traits(states, step, profile))


def _checked_traits(states: States, step: Step, profile: Profile) -> frozenset[str]:
    if len(step) == 1 and step["call"] != "set_input":
        return traits(step, profile)
    if "during" in step:
        states = advance(states, input_of(step), profile)
        require(machine.can_run(states), "an interrupted invoke has to be sure to run")
        require(
            step["during"]["call"] not in _NOT_WHILE_BUSY,
            f"{step['during']['call']} is not called while BUSY",
        )
        advance(machine.while_running(states), step["during"], profile)
    elif step.get("fault"):
        require(machine.can_run(states), "an invoke with a fault has to be sure to run")
    notable = traits(step, profile)
    if step["call"] in ("load_model", "set_input"):
        _require_payload(step, profile)
    if "not-a-model" in notable or "wrong-size" in notable:
        require(
            bool(notable & {"null", "empty", "too-large"}),
            "the profile's model and input_size are the only ones that a real NPU has to take",
        )
    if step["call"] == "get_output":
        require(step.get("size", 0) <= profile.output_limit, "*size is at most the buffer's size")
    return notable


def _require_payload(step: Step, profile: Profile) -> None:
    size = size_of(step, profile)
    require(size <= MAX_BYTES, f"a model or input is at most {MAX_BYTES} bytes")
    require("data" not in step or step["data"].size <= size, "data is no longer than size")
    if step["call"] == "set_input":
        require("data" in step or "size" in step, "set_input has data or a size")
    elif "data" in step:
        require(size <= SLOT_BYTES, f"a model in a step is at most {SLOT_BYTES} bytes")


def require_defined(case: Case, profile: Profile) -> None:
    steps = case.args["steps"]
    require(len(steps) <= MAX_STEPS, f"a sequence has at most {MAX_STEPS} steps")
    follow(steps, machine.START, partial(advance, profile=profile))
    moved = sum([size_of(step, profile) for step in steps if "data" in step])
    require(moved <= MAX_BYTES, f"the inputs of a sequence add up to at most {MAX_BYTES} bytes")


def is_determined(steps: Sequence[Step], profile: Profile) -> bool:
    """Whether the sequence stays clear of all that may differ from one run to the next."""
    states = machine.START
    for step in steps:
        after = _surely_after(states, step["call"], traits(step, profile))
        if "during" in step or after is None:
            return False
        states = after
    return True


@cache
def _surely_after(states: States, call: str, notable: frozenset[str]) -> States | None:
    """None if the call may be taken or refused."""
    is_open = len({move.rule.refuses for move in machine.moves(states, call, notable)}) > 1
    return None if is_open else machine.after(states, call, notable)
