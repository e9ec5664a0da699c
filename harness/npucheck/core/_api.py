"""All that the harness knows of one API, and the checks that all APIs share."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic

import numpy as np

from npucheck.core._case import Case, Result, first_disagreement
from npucheck.core._client import Client, ProfileT
from npucheck.core._judgement import Judgement, Violation
from npucheck.core._requirement import Requirement, Scope
from npucheck.core._validation import Table
from npucheck.core._words import Size, call_in_words, elements_in


@dataclass(frozen=True)
class Api(Generic[ProfileT]):
    """`calls` gives the scope of each name that a case may have as its `call`.

    `require_defined` raises PreconditionError for a case that must never be sent. `compare` judges
    a result that came back whole. `inapplicable` gives the requirements that a profile rules out,
    with the reason, and `opened` those that `compare` then treats as OPEN. `transitions` is the
    state diagram, if any: (from, event, to), which a judge marks as reached by joining with "|".

    The rest treat a case as data. `schemas` gives each call's `args` and `result` as a file has
    them. `smaller` yields strictly simpler cases, boldest first, of which undefined ones are
    dropped. `c_parts` is C that makes the calls and checks the last: file-scope text, and the body
    of `main`. `describe` puts a case into words, a call to a line.

    `binding` writes the agent's C, where that is not among the fixtures. `check_image` may refuse
    a linked image, given the symbols that it has, with a SetupError.
    """

    name: str
    title: str
    calls: Mapping[str, Scope]
    require_defined: Callable[[Case, ProfileT], None]
    compare: Callable[[Case, Result, ProfileT, Judgement], None]
    client: type[Client[ProfileT]]
    schemas: Mapping[str, tuple[type[Table], type[Table]]]
    smaller: Callable[[Case, Violation], Iterator[Case]]
    c_parts: Callable[[Sequence[Case], Violation, ProfileT], tuple[str, str]]
    describe: Callable[[Case], list[str]] = call_in_words
    size: Callable[[Case], Size] = elements_in
    inapplicable: Callable[[ProfileT], Mapping[Requirement, str]] = lambda profile: {}
    opened: Callable[[ProfileT], frozenset[Requirement]] = lambda profile: frozenset()
    transitions: tuple[tuple[str, str, str], ...] = ()
    binding: Callable[[], str] | None = None
    check_image: Callable[[bytes, Collection[str]], None] = lambda image, symbols: None

    def __post_init__(self) -> None:
        self.client._api = self

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        scopes = dict.fromkeys(self.calls.values())
        return tuple(each for scope in scopes for each in scope)

    def generated_sources(self, profile: ProfileT) -> dict[str, str]:
        """The binding's C files that are not written by hand, by name."""
        binding = {f"{self.name}.c": self.binding()} if self.binding else {}
        return binding | self.client._binding_data(profile)

    def judge(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        """Judge the result of a case that `require_defined` accepts."""
        judgement = self._judge_alone(case, result, profile)
        if "unfenced" in result:
            return self._judge_access(case, result, profile) or judgement
        if "aligned" not in result:
            return judgement
        for control in result["aligned"]:
            if (regardless := self._judge_alone(case, control, profile)).violations:
                return regardless
        scope = self.calls[case.call]
        broken = judgement.violations
        if not broken or scope.in_bounds in broken or "culprit" in result:
            return judgement
        symptom, judgement = next(iter(judgement.violations.values())), Judgement()
        message = f"{symptom.message}, but only while a buffer is not aligned to 64 bytes"
        judgement.violations[scope.alignment] = replace(
            symptom, requirement=scope.alignment, message=message, alternatives=(), symptom=symptom
        )
        judgement.checked.add(scope.alignment)
        return judgement

    def _judge_access(self, case: Case, result: Result, profile: ProfileT) -> Judgement | None:
        """A stray access was a read if, with nothing to stop it, it left every guard intact."""
        scope, crash = self.calls[case.call], result.get("crash", {})
        if crash.get("kind") != "memory" or crash["what"].startswith("write"):
            return None
        (control,) = result["unfenced"]
        judgement = self._judge_alone(case, control, profile)
        if "crash" in control or scope.in_bounds in judgement.violations:
            return None
        judgement.fail(scope.reads_in_bounds, crash["what"].replace("access", "read", 1))
        return judgement

    def _judge_alone(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        scope = self.calls.get(result.get("culprit", "")) or self.calls[case.call]
        judgement = Judgement()
        if "crash" in result:
            crash = result["crash"]
            broken = {"hang": scope.no_hang, "memory": scope.in_bounds}
            judgement.fail(broken.get(crash["kind"], scope.no_crash), crash["what"])
            return judgement
        judgement.checked.update(
            (scope.no_crash, scope.no_hang, scope.in_bounds, scope.inputs_intact)
        )
        if case.fence != "none":
            judgement.checked.add(scope.reads_in_bounds)
        if "overrun" in result:
            judgement.fail(scope.in_bounds, f"wrote outside {', '.join(result['overrun'])}")
        if "changed" in result:
            judgement.fail(scope.inputs_intact, f"changed {', '.join(result['changed'])}")
        if "culprit" in result:
            return judgement
        if "leaked" in result:
            leaked = result["leaked"]
            judgement.check(scope.no_leak, not leaked, f"each call keeps {leaked} bytes of heap")
        if "again" in result:
            place = first_disagreement(_own_part(result), _own_part(result["again"]))
            judgement.check(scope.repeatable, not place, f"{place} differs on the second call")
        with np.errstate(all="ignore"):
            self.compare(case, result, profile, judgement)
        return judgement


def _own_part(result: Result) -> Result:
    return {
        key: value for key, value in result.items() if key not in ("again", "aligned", "leaked")
    }
