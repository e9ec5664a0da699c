"""What the rest of a declared API asks of a kernel's judge. Not public."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement, Violation
from npucheck.core._requirement import Requirement, Scope
from npucheck.search._formula import Values

if TYPE_CHECKING:
    from npucheck.kernel._kernel import Kernel

# After an output's name: what a call with the changes of `Family.varied` gave, and what the first
# call gave when it was then made again.
WITH, AFTER = "_with", "_after"
ANY_ERROR = "an error"


class Wanted(NamedTuple):
    """What stand-alone C is to check, besides the array that a violation may say is wrong.

    `statuses` are OK, names of errnos, or ANY_ERROR. The rest is about an output's descriptor, and
    its content where that is `known`.
    """

    statuses: Sequence[str] = ()
    size: int | None = None
    dtype: str | None = None
    shape: Sequence[int] | None = None
    content: Array | None = None
    known: Array | None = None


class Judge(ABC):
    """A built-in kernel may have one of its own, in place of a reference and rules."""

    kernel: "Kernel"
    scope: Scope

    @abstractmethod
    def compare(self, case: Case, result: Result, profile: Any, judgement: Judgement) -> None: ...

    @abstractmethod
    def exact_outputs(self, values: Values) -> dict[str, Array]:
        """The only right answer to this call, or nothing if it has no such one."""

    def inapplicable(self, profile: Any) -> dict[Requirement, str]:
        return {}

    def wanted(self, values: Values, violation: Violation) -> Wanted:
        return Wanted()
