"""What became of one case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement, Scope
from npucheck.session._request import Request


@dataclass(slots=True)
class Skipped:
    """`reason` is one of a few phrases, by which the report counts such cases."""

    case: Case
    reason: str


@dataclass(slots=True)
class Judged:
    """`earlier` gives what ran before it since the device started."""

    request: Request
    result: Result
    judgement: Judgement
    earlier: Callable[[], Sequence[Case]]

    @property
    def case(self) -> Case:
        return self.request.case

    @property
    def scope(self) -> Scope:
        return self.request.client._api.calls[self.request.case.call]

    @property
    def spoiled(self) -> set[Requirement]:
        """What it broke, less the requirements that leave the answer as it is."""
        broken = self.judgement.violations.keys()
        return broken - {self.scope.convention, self.scope.defined} if broken else set()

    @property
    def is_stray(self) -> bool:
        """Whether it was stopped at an access that it may not make."""
        return self.result.get("crash", {}).get("kind") in ("memory", "read-only")


Outcome: TypeAlias = Judged | Skipped
