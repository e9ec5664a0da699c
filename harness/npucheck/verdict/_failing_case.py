"""A failure as it was seen on the device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from npucheck.core._case import Case, Result
from npucheck.core._judgement import Violation

_RECENT_CASES = 8


@dataclass(frozen=True, eq=False)
class FailingCase:
    """A case that broke a requirement, and those that ran before it since the device started."""

    earlier: Sequence[Case]
    case: Case
    result: Result
    violation: Violation
    intermittent: bool = False

    def with_recent_history(self) -> "FailingCase":
        """For saving a failure whose cause has not been found."""
        return replace(self, earlier=self.earlier[-_RECENT_CASES:])
