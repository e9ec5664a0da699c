"""What one result showed: the requirements that it put to the test, and those that it broke."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from npucheck.core._case import Array, Result
from npucheck.core._requirement import Requirement


@dataclass(frozen=True)
class Difference:
    """An array that is not what it has to be. Every member has the shape of `actual`.

    `bound` is how far from `expected` each element may lie, and None means bit for bit. `roles`
    names each cell's part in a padded layout with one letter, for pictures, and `origin` is the
    place in it of the tensor's first element. `fill` is the byte that `actual` held before the
    call, where the binding puts it there.
    """

    name: str
    expected: Array
    actual: Array
    wrong: Array
    bound: Array | None = None
    roles: Array | None = None
    _: KW_ONLY
    origin: tuple[int, ...] = ()
    fill: int | None = None

    @property
    def first(self) -> tuple[int, ...]:
        return tuple(int(i) for i in np.unravel_index(self.wrong.argmax(), self.wrong.shape))

    def __str__(self) -> str:
        at = self.first
        leeway = (
            f" +- {float(self.bound[at]):.3g}" if self.bound is not None and self.bound[at] else ""
        )
        return (
            f"{self.name}[{', '.join(map(str, at))}] is {self.actual[at]!s}, expected "
            f"{self.expected[at]!s}{leeway} "
            f"({np.count_nonzero(self.wrong)} of {self.wrong.size} differ)"
        )


@dataclass(frozen=True)
class Violation:
    """`alternatives` are other requirements whose breach would explain the same result.

    `symptom` is how a breach of the alignment rule or the calling convention shows.
    `only_reads` marks a stray access that was shown to be a read.
    """

    requirement: Requirement
    message: str
    difference: Difference | None = None
    alternatives: tuple[Requirement, ...] = field(default=(), kw_only=True)
    symptom: "Violation | None" = field(default=None, kw_only=True)
    only_reads: bool = field(default=False, kw_only=True)


def crash_behind(violation: Violation, result: Result) -> dict[str, Any] | None:
    """The crash that this violation is, if any. A probe's result may hold two, or none."""
    shown = violation.symptom or violation
    crashes = (each.get("crash") for each in (result, *result.get("unfenced", ())))
    return next((crash for crash in crashes if crash and crash["what"] == shown.message), None)


class Judgement:
    """Filled in by an API's judge. Each checking method says whether its check held."""

    __slots__ = ("checked", "choices", "reached", "tolerance_used", "violations")

    def __init__(self) -> None:
        self.checked: set[Requirement] = set()
        self.violations: dict[Requirement, Violation] = {}
        self.choices: set[tuple[Requirement, str]] = set()
        self.tolerance_used: dict[Requirement, float] = {}
        self.reached: set[str] = set()

    def fail(
        self, requirement: Requirement, message: str, difference: Difference | None = None
    ) -> bool:
        self.checked.add(requirement)
        self.violations.setdefault(requirement, Violation(requirement, message, difference))
        return False

    def check(self, requirement: Requirement, holds: bool, why: str | Callable[[], str]) -> bool:
        """`why` explains a failure. Pass a function where it is costly to put into words."""
        self.checked.add(requirement)
        return bool(holds) or self.fail(requirement, why if isinstance(why, str) else why())

    def add_alternatives(
        self, requirement: Requirement, alternatives: Iterable[Requirement]
    ) -> None:
        """Say that a failure just recorded may as well be the doing of one of `alternatives`."""
        others = tuple(each for each in alternatives if each is not requirement)
        self.violations[requirement] = replace(self.violations[requirement], alternatives=others)

    def differ(self, requirement: Requirement, difference: Difference) -> bool:
        return self.fail(requirement, str(difference), difference)

    def equal(
        self,
        requirement: Requirement,
        name: str,
        actual: Array,
        expected: Array,
        roles: Array | None = None,
    ) -> bool:
        """Compare bit for bit. The arrays have the same shape and dtype."""
        self.checked.add(requirement)
        if actual.tobytes() == expected.tobytes():
            return True
        bits = f"u{actual.itemsize}"
        wrong = actual.view(bits) != expected.view(bits)
        return self.differ(requirement, Difference(name, expected, actual, wrong, roles=roles))

    def within(
        self,
        requirement: Requirement,
        name: str,
        actual: Array,
        expected: Array,
        bound: Array | float,
    ) -> bool:
        """Check `abs(actual - expected) <= bound`, which NaN failures, and note the share used."""
        self.checked.add(requirement)
        error = np.abs(actual - expected)
        inside = error <= bound
        if not inside.all():
            bounds = np.broadcast_to(bound, actual.shape)
            return self.differ(requirement, Difference(name, expected, actual, ~inside, bounds))
        used = float((error / (bound + 1e-300)).max(initial=0.0))
        self.tolerance_used[requirement] = max(used, self.tolerance_used.get(requirement, 0.0))
        return True

    def choose(self, requirement: Requirement, choice: str) -> None:
        """Record what the device does on an OPEN point, in one of a few fixed phrases."""
        self.checked.add(requirement)
        self.choices.add((requirement, choice))
