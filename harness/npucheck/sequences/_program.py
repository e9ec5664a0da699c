"""Failing sequences as C that makes the same calls, with a function for each sequence."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Generic, TypeVar, cast

from npucheck.core._case import Case
from npucheck.core._client import ProfileT
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Scope
from npucheck.sequences._steps import BEFORE_STEPS, Step, StepFailure

FailureT = TypeVar("FailureT", bound=StepFailure)

_NOTE = """\
/* A digest of the answers, by which two runs are compared. */
static uint32_t transcript;

static void note(const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        transcript = transcript * 257 + ((const uint8_t *)bytes)[i];
    }
}"""

_RUN_AGAIN = """\
const uint32_t first_run = transcript;
transcript = 0;
{}();
CHECK(transcript == first_run, "the two runs %s", "differ");"""


def c_function(head: str, lines: Iterable[str]) -> str:
    return "\n".join([head, "{", textwrap.indent("\n".join(lines), "    "), "}"])


class SequenceWriter(ABC, Generic[ProfileT, FailureT]):
    """Writes one sequence. Each step leaves what it returned in the C variable `status`.

    Only the last sequence has a `violation`. That is also its `failure` if a step is to blame.
    """

    scope: ClassVar[Scope]

    def __init__(
        self, cases: Sequence[Case], number: int, violation: Violation | None, profile: ProfileT
    ) -> None:
        self.cases, self.number, self.case = cases, number, cases[number]
        self.steps: Sequence[Step] = self.case.args["steps"]
        self.profile = profile
        self.broken = violation.requirement if violation else None
        self.failure = cast(FailureT, violation) if isinstance(violation, StepFailure) else None
        self._definitions: list[str] = []

    @classmethod
    def c_parts(
        cls, cases: Sequence[Case], violation: Violation, profile: ProfileT
    ) -> tuple[str, str]:
        definitions: list[str] = []
        names = [f"sequence_{number + 1}" for number in range(len(cases))]
        for number, name in enumerate(names):
            writer = cls(cases, number, violation if name == names[-1] else None, profile)
            function = c_function(f"static void {name}(void)", writer._lines())
            definitions += [*writer._definitions, function]
        body = [f"{name}();" for name in names]
        if violation.requirement is cls.scope.repeatable:
            body.append(_RUN_AGAIN.format(names[-1]))
        return "\n\n".join(dict.fromkeys(definitions)), "\n".join(body)

    def define(self, text: str) -> None:
        """At file scope, and only once however often it is asked for."""
        self._definitions.append(text)

    @abstractmethod
    def opening(self) -> Iterable[str]:
        """What brings the code to the state in which a sequence starts."""

    @abstractmethod
    def call(self, number: int, step: Step) -> Iterable[str]: ...

    @abstractmethod
    def check(self, failure: FailureT) -> Iterable[str]:
        """It comes just after the step that failed."""

    @abstractmethod
    def answers(self, number: int, step: Step) -> Iterable[str]:
        """A pointer and a length for all that the step gave besides `status`."""

    def closing(self) -> Iterable[str]:
        return ()

    def _lines(self) -> Iterator[str]:
        yield "reset();"
        yield from self.opening()
        yield from self._check_if_at(BEFORE_STEPS)
        for number, step in enumerate(self.steps):
            yield from ("", f"/* step {number + 1} */")
            yield from self.call(number, step)
            yield from self._check_if_at(number)
            if self.broken is self.scope.repeatable:
                self.define(_NOTE)
                answers = "&status, sizeof status", *self.answers(number, step)
                yield from (f"note({answer});" for answer in answers)
        yield from self.closing()

    def _check_if_at(self, number: int) -> Iterable[str]:
        return self.check(self.failure) if self.failure and self.failure.step == number else ()
