"""A sequence is a case whose `steps` each hold a function's short name as `call`, and arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from npucheck.core._case import Case, PreconditionError
from npucheck.core._judgement import Violation
from npucheck.core._words import Size, call_in_words

Step: TypeAlias = Mapping[str, Any]
StateT = TypeVar("StateT")

# The number of the calls that bring the code to the state in which a sequence starts.
BEFORE_STEPS = -1


@dataclass(frozen=True)
class StepFailure(Violation):
    """The answer to step number `step`, counted from 0, is wrong."""

    step: int = BEFORE_STEPS


def step(call: str, **arguments: Any) -> Step:
    return {"call": call, **arguments}


def without(given: Step, *keys: str) -> Step:
    return {key: value for key, value in given.items() if key not in keys}


def follow(
    steps: Sequence[Step], state: StateT, advance: Callable[[StateT, Step], StateT]
) -> StateT:
    """The model's state after them. A PreconditionError from `advance` gets the step's number."""
    for number, each in enumerate(steps, 1):
        try:
            state = advance(state, each)
        except PreconditionError as error:
            raise PreconditionError(f"step {number}: {error}") from None
    return state


def require(holds: bool, precondition: str) -> None:
    if not holds:
        raise PreconditionError(precondition)


def cut_after(case: Case, violation: Violation) -> Case:
    """Without the steps after the one that failed. It is `case` itself if there are none."""
    steps = case.args["steps"]
    if isinstance(violation, StepFailure) and violation.step + 1 < len(steps):
        return case.with_args({"steps": steps[: violation.step + 1]})
    return case


def size(case: Case) -> Size:
    return len(case.args["steps"]), "calls"


def _as_a_call(given: Step) -> str:
    return call_in_words(Case(given["call"], without(given, "call")))[0]


def steps_in_words(case: Case, describe: Callable[[Step], str] = _as_a_call) -> list[str]:
    return [f"{number}. {describe(each)}" for number, each in enumerate(case.args["steps"], 1)]
