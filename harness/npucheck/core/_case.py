"""A case is plain data: dicts, lists, numbers, strings and numpy arrays."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Concatenate, Literal, ParamSpec, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from npucheck.wire._calls import PLAIN as PLAIN
from npucheck.wire._calls import Placement

P = ParamSpec("P")
T = TypeVar("T")

Array: TypeAlias = npt.NDArray[Any]

# What came back: an API's own keys, and those of docs/case-files.md that the harness may add.
Result: TypeAlias = dict[str, Any]

Fence: TypeAlias = Literal["end", "start", "none"]
ENDS: tuple[Fence, Fence] = ("end", "start")
Probe: TypeAlias = Literal["alignment", "leak", "access", "convention", "lanes"]

# Keys of a result that no argument can have as its name. These two say what went wrong.
CONVENTION, UNDEFINED = "calling-convention", "undefined-behaviour"
# The offset of the write that `overrun` names.
OVERRUN_AT = "overrun-at"
# From the probe `convention`: the result with no garbage and no interrupts, and what changes it.
UNDISTURBED, DEPENDS_ON = "when-undisturbed", "depends-on"
# The keys under which a probe lists the results of the same call in other circumstances.
CONTROLS = ("aligned", "unfenced", UNDISTURBED)


class PreconditionError(ValueError):
    """The call is undefined, so no result is right or wrong. The message names the precondition."""


@dataclass(slots=True, eq=False)
class Case:
    """One call, or one sequence of calls.

    `fence` is the end of one buffer that touches unreadable memory; with "none" a stray access
    stops nothing. With `repeat` the case is run twice and the answers must agree. A `probe` runs it
    several times, to tell whether it depends on the buffers' addresses or on what the calling
    convention leaves open, whether it leaks, or what its stray access does and to which buffer.
    """

    call: str
    args: Mapping[str, Any]
    fence: Fence = "end"
    repeat: bool = False
    _: KW_ONLY
    placement: Placement = PLAIN
    probe: Probe | None = None
    _worked_out: tuple[Any, Any] | None = field(default=None, init=False, repr=False)

    def with_args(self, changes: Mapping[str, Any]) -> "Case":
        return replace(self, args={**self.args, **changes})


def once_per_case(work: Callable[Concatenate[Case, P], T]) -> Callable[Concatenate[Case, P], T]:
    """A case is read several times on its way to the device and back. It keeps the last reading."""

    def kept(case: Case, /, *args: P.args, **kwargs: P.kwargs) -> T:
        question = work, args, kwargs
        if case._worked_out is None or case._worked_out[0] != question:
            case._worked_out = question, work(case, *args, **kwargs)
        answer: T = case._worked_out[1]
        return answer

    return kept


def is_real(dtype: np.dtype[Any]) -> bool:
    """Whether it is a float of any width. numpy does not count bfloat16 as one."""
    return dtype.kind == "f" or (dtype.kind == "V" and dtype.name == "bfloat16")


def least(array: Array) -> Any:
    """As a Python number. It is far quicker than `min` on the short arrays of most calls."""
    return array.item(array.argmin())


def greatest(array: Array) -> Any:
    return array.item(array.argmax())


def tensors(value: object, name: str = "") -> Iterator[tuple[str, Array]]:
    """Every array inside plain data, with its dotted name."""
    if isinstance(value, np.ndarray):
        yield name, value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors(item, f"{name}.{key}" if name else str(key))


def first_disagreement(one: Any, other: Any, name: str = "result") -> str | None:
    """The dotted name of the first place where two pieces of plain data differ in any bit."""
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        same_kind = one.shape == other.shape and one.dtype == other.dtype
        return None if same_kind and one.tobytes() == other.tobytes() else name
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        pairs = [(key, one.get(key), other.get(key)) for key in {**one, **other}]
    elif isinstance(one, list | tuple) and isinstance(other, list | tuple):
        if len(one) != len(other):
            return name
        pairs = [(index, a, b) for index, (a, b) in enumerate(zip(one, other, strict=True))]
    else:
        return None if repr(one) == repr(other) else name
    return next(filter(None, (first_disagreement(a, b, f"{name}.{k}") for k, a, b in pairs)), None)
