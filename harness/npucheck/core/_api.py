"""All that the harness knows of one API, and the checks that all APIs share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

import numpy as np

from npucheck.core._case import (
    CONVENTION,
    DEPENDS_ON,
    OVERRUN_AT,
    UNDEFINED,
    UNDISTURBED,
    Case,
    Result,
    first_disagreement,
)
from npucheck.core._client import Client, ProfileT
from npucheck.core._judgement import Judgement, Violation
from npucheck.core._requirement import Requirement, Scope, is_stray_read
from npucheck.core._validation import Table
from npucheck.core._words import Size, call_in_words, elements_in

OUTSIDE_THE_BUFFERS = "outside the buffers (which one it overran is unknown)"
_NOT_THE_ANSWER = frozenset(
    {"again", "aligned", "leaked", "overrun", "changed"}
    | {CONVENTION, UNDEFINED, OVERRUN_AT, UNDISTURBED, DEPENDS_ON}
)


@dataclass(frozen=True)
class Api(Generic[ProfileT]):
    """`calls` gives the scope of each name that a case may have as its `call`.

    `require_defined` raises PreconditionError for a case that must never be sent. `compare` judges
    a result that came back whole, and `foresee` may work out the answer for it ahead.
    `inapplicable` gives the requirements that a profile rules out, with the reason, and `opened`
    those that `compare` then treats as OPEN. `transitions` is the state diagram, if any: (from,
    event, to), which a judge marks as reached by joining with "|".

    The rest treat a case as data. `schemas` gives each call's `args` and `result` as a file has
    them. `smaller` yields strictly simpler cases, boldest first, of which undefined ones are
    dropped. `describe` puts a case into words, a call to a line, and `in_c` into C that a person
    can read, if the API has a way.

    Requirements that are `left_out` are not even listed, unless they fail. `attachments` are
    further files of a saved failure, by their suffix.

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
    describe: Callable[[Case], list[str]] = call_in_words
    in_c: Callable[[Case, ProfileT], str] = lambda case, profile: ""
    size: Callable[[Case], Size] = elements_in
    inapplicable: Callable[[ProfileT], Mapping[Requirement, str]] = lambda profile: {}
    opened: Callable[[ProfileT], frozenset[Requirement]] = lambda profile: frozenset()
    left_out: Callable[[ProfileT], Collection[Requirement]] = lambda profile: ()
    attachments: Callable[[Case, ProfileT], Mapping[str, bytes]] = lambda case, profile: {}
    foresee: Callable[[Case], None] = lambda case: None
    transitions: tuple[tuple[str, str, str], ...] = ()
    binding: Callable[[ProfileT], str] | None = None
    check_image: Callable[[bytes, Collection[str]], None] = lambda image, symbols: None

    def __post_init__(self) -> None:
        self.client._api = self

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        scopes = dict.fromkeys(self.calls.values())
        return tuple(each for scope in scopes for each in scope)

    def generated_sources(self, profile: ProfileT) -> dict[str, str]:
        """The binding's C files that are not written by hand, by name."""
        binding = {f"{self.name}.c": self.binding(profile)} if self.binding else {}
        return binding | self.client._binding_data(profile)

    def judge(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        """Judge the result of a case that `require_defined` accepts."""
        judgement = self._judge_probed(case, result, profile)
        # These leave the answer as it is, and so have no part in what a probe finds.
        returned = result["unfenced"][0] if "unfenced" in result else result
        if "crash" not in returned:
            scope = self.calls[case.call]
            for requirement, key in ((scope.convention, CONVENTION), (scope.defined, UNDEFINED)):
                judgement.checked.add(requirement)
                if key in returned:
                    judgement.fail(requirement, returned[key])
        return judgement

    def _judge_probed(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        judgement, scope = self._judge_alone(case, result, profile), self.calls[case.call]
        if "unfenced" in result:
            return self._behind_a_read(case, result, profile, judgement)
        controls = result.get("aligned") or result.get(UNDISTURBED)
        if not controls:
            return judgement
        for control in controls:
            if (regardless := self._judge_alone(case, control, profile)).violations:
                return regardless
        if not judgement.violations or "culprit" in result:
            return judgement
        if UNDISTURBED in result:
            return _restated(judgement, f"but only {result[DEPENDS_ON]}", scope.convention)
        if scope.in_bounds in judgement.violations or scope.reads_in_bounds in judgement.violations:
            return judgement
        blamed = [scope.alignment]
        if result.get("crash", {}).get("kind") == "unaligned":
            blamed.append(scope.convention)
        return _restated(judgement, "but only while a buffer is not aligned to 64 bytes", *blamed)

    def _behind_a_read(
        self, case: Case, result: Result, profile: ProfileT, stopped: Judgement
    ) -> Judgement:
        """What the call went on to do once its reads were let through. A write outweighs them."""
        (control,) = result["unfenced"]
        judgement = self._judge_alone(case, control, profile)
        for requirement, violation in stopped.violations.items():
            judgement.checked.add(requirement)
            other = judgement.violations.get(requirement)
            if other is None or other.only_reads:
                judgement.violations[requirement] = violation
        return judgement

    @np.errstate(all="ignore")
    def _judge_alone(self, case: Case, result: Result, profile: ProfileT) -> Judgement:
        scope = self.calls.get(result.get("culprit", "")) or self.calls[case.call]
        judgement = Judgement()
        if crash := result.get("crash"):
            broken = scope.broken_by(crash)
            judgement.checked.add(broken)
            judgement.violations[broken] = Violation(
                broken, crash["what"], only_reads=is_stray_read(crash)
            )
            return judgement
        judgement.checked.update(
            (scope.no_crash, scope.no_hang, scope.in_bounds, scope.inputs_intact)
        )
        if case.fence != "none":
            judgement.checked.add(scope.reads_in_bounds)
        if "overrun" in result:
            judgement.fail(scope.in_bounds, _overrun_in_words(result))
        if "changed" in result:
            judgement.fail(scope.inputs_intact, f"changed {', '.join(result['changed'])}")
        if "culprit" in result:
            return judgement
        if "leaked" in result:
            leaked = result["leaked"]
            judgement.check(scope.no_leak, not leaked, f"each call keeps {leaked} bytes of heap")
        if "again" in result:
            place = first_disagreement(answer_in(result), answer_in(result["again"]))
            judgement.check(scope.repeatable, not place, lambda: _on_two_calls(result, place))
        self.compare(case, result, profile, judgement)
        return judgement


def answer_in(result: Result) -> Result:
    """Without what the harness has added."""
    return {key: value for key, value in result.items() if key not in _NOT_THE_ANSWER}


def _on_two_calls(result: Result, place: str | None) -> str:
    """A picture shows two arrays, so only other values are quoted."""
    values: list[Any] = [result, result["again"]]
    for key in (place or "").split(".")[1:]:
        levels: list[Any] = [
            dict(enumerate(each)) if isinstance(each, list) else each for each in values
        ]
        name = int(key) if key.isdecimal() else key
        values = [each.get(name) if isinstance(each, Mapping) else None for each in levels]
    is_plain = all(isinstance(each, str | int | float) for each in values)
    quoted = f": {values[0]}, then {values[1]}" if is_plain else ""
    return f"{place} differs on the second call{quoted}"


def _restated(judgement: Judgement, circumstance: str, *blamed: Requirement) -> Judgement:
    """The first violation, as a symptom of breaking the `blamed` requirements."""
    symptom, restated = next(iter(judgement.violations.values())), Judgement()
    for requirement in blamed:
        restated.checked.add(requirement)
        restated.violations[requirement] = Violation(
            requirement, f"{symptom.message}, {circumstance}", symptom.difference, symptom=symptom
        )
    return restated


def _overrun_in_words(result: Result) -> str:
    if not result["overrun"]:
        return f"wrote {OUTSIDE_THE_BUFFERS}"
    offset = f", at offset {result[OVERRUN_AT]}" if OVERRUN_AT in result else ""
    return f"wrote outside {', '.join(result['overrun'])}{offset}"
