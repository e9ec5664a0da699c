"""What the oracle knows of one API, and the checks that all APIs share."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from npucheck.oracle._case import Case, Result, first_disagreement
from npucheck.oracle._judgement import Judgement
from npucheck.oracle._requirement import Requirement, Scope

# The one list to edit when adding an API. Everything else is found by these names.
API_NAMES = ("npu_hal", "process", "pooling", "mask", "tidl")

ProfileT = TypeVar("ProfileT")


@dataclass(frozen=True)
class Api(Generic[ProfileT]):
    """`calls` gives the scope of each name that a case may have as its `call`.

    `require_defined` raises PreconditionError for a case that must never be sent. `compare` judges
    a result that came back whole. `inapplicable` gives the requirements that a profile rules out,
    with the reason, and `opened` those that `compare` then treats as OPEN. `transitions` is the
    state diagram, if any: (from, event, to), which a judge marks as reached by joining with "|".
    """

    name: str
    title: str
    calls: Mapping[str, Scope]
    require_defined: Callable[[Case, ProfileT], None]
    compare: Callable[[Case, Result, ProfileT, Judgement], None]
    inapplicable: Callable[[ProfileT], Mapping[Requirement, str]] = lambda profile: {}
    opened: Callable[[ProfileT], frozenset[Requirement]] = lambda profile: frozenset()
    transitions: tuple[tuple[str, str, str], ...] = ()

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        scopes = dict.fromkeys(self.calls.values())
        return tuple(each for scope in scopes for each in scope)

    def judge(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        """Judge the result of a case that `require_defined` accepts."""
        scope = self.calls[case.call]
        judgement = Judgement()
        if "crash" in result:
            crash = result["crash"]
            broken = {"hang": scope.no_hang, "memory": scope.in_bounds}
            judgement.fail(broken.get(crash["kind"], scope.no_crash), crash["what"])
            return judgement
        judgement.checked.update(
            (scope.no_crash, scope.no_hang, scope.in_bounds, scope.inputs_intact)
        )
        if "overrun" in result:
            judgement.fail(scope.in_bounds, f"wrote outside {', '.join(result['overrun'])}")
        if "changed" in result:
            judgement.fail(scope.inputs_intact, f"changed {', '.join(result['changed'])}")
        if "again" in result:
            place = first_disagreement({**result, "again": None}, result["again"])
            judgement.check(scope.repeatable, not place, f"{place} differs on the second call")
        with np.errstate(all="ignore"):
            self.compare(case, result, profile, judgement)
        return judgement


@cache
def api_named(name: str) -> Api[Any]:
    api: Api[Any] = importlib.import_module(f"npucheck.oracle.{name}._judge").API
    return api


@cache
def api_of_call(call: str) -> Api[Any] | None:
    return next((api for api in map(api_named, API_NAMES) if call in api.calls), None)
