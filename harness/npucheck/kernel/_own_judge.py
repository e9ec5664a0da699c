"""What the rest of a declared API asks of a kernel's judge. Not public."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement, Scope
from npucheck.search._formula import Values

if TYPE_CHECKING:
    from npucheck.kernel._kernel import Kernel

# After an output's name: what a call with the changes of `Family.varied` gave, and what the first
# call gave when it was then made again.
WITH, AFTER = "_with", "_after"


class Judge(ABC):
    """A built-in kernel may have one of its own, in place of a reference and rules."""

    kernel: "Kernel"
    scope: Scope

    @abstractmethod
    def compare(self, case: Case, result: Result, profile: Any, judgement: Judgement) -> None: ...

    @abstractmethod
    def exact_outputs(self, values: Values) -> dict[str, Array]:
        """The only right answer to this call, or nothing if it has no such one."""

    def foresee(self, case: Case) -> None:  # noqa: B027
        """It may do ahead some of the work of `compare`."""

    def inapplicable(self, profile: Any) -> dict[Requirement, str]:
        return {}
