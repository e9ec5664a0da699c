"""Violations that say which step went wrong."""

from typing import Any

from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement
from npucheck.sequences._steps import BEFORE_STEPS, StepFailure


class Ledger:
    """A judgement, and the place in the sequence that it has got to."""

    def __init__(self, judgement: Judgement) -> None:
        self.judgement = judgement
        self.step = BEFORE_STEPS
        self.call = "init"
        self.during = False
        self.passed = judgement.checked.add
        self.choose = judgement.choose

    def fail(
        self,
        requirement: Requirement,
        what: str,
        difference: Difference | None = None,
    ) -> None:
        place = "before step 1" if self.step == BEFORE_STEPS else f"step {self.step + 1}"
        message = f"{place}, {self.call}{' while BUSY' if self.during else ''}: {what}"
        failure = StepFailure(requirement, message, difference, self.step)
        self.passed(requirement)
        self.judgement.violations.setdefault(requirement, failure)

    def expect(self, requirement: Requirement, key: str, actual: Any, *allowed: Any) -> bool:
        self.passed(requirement)
        if actual not in allowed:
            wanted = " or ".join(map(_shown, allowed))
            self.fail(requirement, f"{key} is {_shown(actual)}, expected {wanted}")
        return actual in allowed


def _shown(value: Any) -> str:
    return ascii(value) if isinstance(value, str) and not value.isprintable() else str(value)
