"""A family: what its kernels share. One more kernel is one more line."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from npucheck.core._errors import unknown
from npucheck.kernel._arguments import Call, Field, Status
from npucheck.kernel._keys import Keys
from npucheck.kernel._own_judge import Judge
from npucheck.kernel._rules import Rule
from npucheck.search._formula import USUAL_TIMEOUT, Values, Written
from npucheck.search._origin import Origin
from npucheck.search._parameters import Output, Scalar

if TYPE_CHECKING:
    from npucheck.kernel._kernel import Kernel

# While a user's file is being run, the kernels that it has declared.
DECLARED: ContextVar[list["Kernel"] | None] = ContextVar("declared", default=None)
# Unlike None, so that a reference which was forgotten is noticed.
_LEFT_OUT: Any = object()


@dataclass(frozen=True, kw_only=True)
class Family:
    """docs/own-kernels.md describes each field, but for the last group, which is private."""

    args: Sequence[Field] = ()
    axes: str | Mapping[str, Sequence[int] | None] = ""
    reference: "Callable[..., Any] | str | Kernel | None" = _LEFT_OUT
    tolerance: Written | Mapping[str, Written] | None = None
    returns: Status | Output | None = None
    derive: Mapping[str, Written] = field(default_factory=dict)
    requires: Written | Sequence[Written] = ()
    header: str | Sequence[str] = ()
    setup: str | None = None
    before: Sequence[Call] = ()
    stream: str | None = None
    longest_block: Written | None = None
    draw: Callable[..., Mapping[str, Any]] | None = None
    adjust: Callable[..., Mapping[str, Any]] | None = None
    text: str | None = None
    optional: bool = False
    timeout: float = USUAL_TIMEOUT

    name: str | None = None
    rules: Sequence[Rule] = ()
    source: str | None = None
    # Scalars that shape the call without being among its arguments.
    unpassed: Sequence[Scalar] = ()
    # A refusal and a stray read are then SHOULDs of their own.
    lenient: bool = False
    workload: Mapping[str, Any] = field(default_factory=dict)
    # Further names for a bug's condition. Unlike `derive`, they cost a passing call nothing.
    terms: Mapping[str, str] = field(default_factory=dict)
    keys: Keys | None = None
    judge: "Callable[[Kernel], Judge] | None" = None
    # Given a call's values, other scalars that must give the same answer, or none.
    varied: Callable[[Values], Values] | None = None
    origin: Origin = field(default_factory=Origin.of_caller)

    def kernel(self, symbol: str, **changes: Any) -> "Kernel":
        """Declare the C function `symbol`. `changes` replace any of the family's fields."""
        from npucheck.kernel._kernel import Kernel

        origin, known = Origin.of_caller(), [each.name for each in fields(self)]
        for key in changes.keys() - known:
            raise origin.mistake(unknown("keyword", key, known))
        family = replace(self, **changes, origin=origin) if changes else self
        if family.reference is _LEFT_OUT:
            raise origin.mistake(
                f"{symbol} has no `reference`. To leave its values unchecked, say reference=None"
            )
        kernel = Kernel(symbol, family, origin)
        if (declared := DECLARED.get()) is not None:
            declared.append(kernel)
        return kernel
