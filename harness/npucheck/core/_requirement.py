"""Requirements: the statements that a run gives verdicts on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Level(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    OPEN = "OPEN"


@dataclass(frozen=True, eq=False)
class Requirement:
    """One testable statement. `needs` lists the C symbols without which it is not implemented."""

    id: str
    level: Level
    text: str
    source: str
    needs: tuple[str, ...]

    @property
    def api(self) -> str:
        return self.id.partition(".")[0]


RULING = "npucheck ruling"


def is_stray_read(crash: Mapping[str, Any]) -> bool:
    return bool(crash["kind"] == "memory" and crash["what"].startswith("read"))


class Scope:
    """The requirements of one function, or of a few that only work together.

    Every scope starts with those that hold for all code. `alignment` is for an API whose document
    says how its buffers are aligned. With `reads_apart`, a stray read is a SHOULD of its own.
    A scope that `is_twin` is that of a function which another is compared with.
    """

    is_twin = False

    def __init__(
        self,
        prefix: str,
        *,
        document: str,
        needs: tuple[str, ...],
        alignment: str | None = None,
        reads_apart: bool = False,
    ) -> None:
        self.prefix = prefix
        self.document = document
        self.needs = needs
        self._requirements: list[Requirement] = []
        self.no_crash = self._basic("no-crash", "No call crashes or overflows the stack.")
        self.no_hang = self._basic("no-hang", "Every call returns.")
        touched = "written" if reads_apart else "read or written"
        self.in_bounds = self._basic("in-bounds", f"Nothing outside the buffers is {touched}.")
        self.reads_in_bounds = self.in_bounds
        if reads_apart:
            self.reads_in_bounds = self.should(
                "reads-in-bounds", "Nothing outside the buffers is read."
            )
        self.inputs_intact = self._basic("inputs-intact", "No input or configuration is changed.")
        self.repeatable = self._basic("repeatable", "The same call gives the same answer.")
        if alignment:
            self.alignment = self.must("alignment", f"Any buffer that is {alignment} will do.")
        else:
            self.alignment = self.should(
                "alignment", "A buffer need only be aligned as its elements are."
            )
        self.no_leak = self.should("no-leak", "Repeated calls do not use up the heap.")
        self.convention = self._basic(
            "calling-convention",
            "Every call keeps the rules for registers, rounding modes, the stack and, if its build "
            "forbids them, unaligned accesses.",
        )
        self.defined = self.should(
            "no-undefined-behaviour",
            "No call overflows a signed integer, shifts by a type's width or more, or divides by "
            "zero.",
        )
        self.basics = tuple(self._requirements)

    def broken_by(self, crash: Mapping[str, Any]) -> Requirement:
        """A stray access is a read only if that was shown."""
        if is_stray_read(crash):
            return self.reads_in_bounds
        by_kind = {"hang": self.no_hang, "memory": self.in_bounds, "read-only": self.inputs_intact}
        return by_kind.get(crash["kind"], self.no_crash)

    def __iter__(self) -> Iterator[Requirement]:
        return iter(self._requirements)

    def add(
        self, name: str, level: Level, text: str, source: str, needs: tuple[str, ...] = ()
    ) -> Requirement:
        """Declare `<prefix>.<name>`. `needs` adds to the scope's own symbols."""
        requirement = Requirement(f"{self.prefix}.{name}", level, text, source, self.needs + needs)
        self._requirements.append(requirement)
        return requirement

    def must(
        self, name: str, text: str, source: str | None = None, needs: tuple[str, ...] = ()
    ) -> Requirement:
        return self.add(name, Level.MUST, text, source or self.document, needs)

    def should(
        self, name: str, text: str, source: str = RULING, needs: tuple[str, ...] = ()
    ) -> Requirement:
        return self.add(name, Level.SHOULD, text, source, needs)

    def open(
        self, name: str, text: str, source: str = RULING, needs: tuple[str, ...] = ()
    ) -> Requirement:
        return self.add(name, Level.OPEN, text, source, needs)

    def _basic(self, name: str, text: str) -> Requirement:
        return self.must(name, text, RULING)
