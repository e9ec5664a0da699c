"""What the declarations of CMSIS-NN's families share."""

import operator
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import Field

from npucheck.apis.cmsis_nn._arithmetic import Quantization
from npucheck.apis.cmsis_nn._optional import Defaulted
from npucheck.core._requirement import RULING, Level
from npucheck.core._validation import Table
from npucheck.kernel import Call, Family, Input, Scalar, Scratch, SizeOf, Status, Struct
from npucheck.kernel._arguments import Either
from npucheck.kernel._arguments import Field as Member
from npucheck.kernel._rules import Special
from npucheck.search._derivation import is_float
from npucheck.search._formula import Values
from npucheck.search._parameters import Argument

T = TypeVar("T")

HEADER = "CMSIS-NN arm_nnfunctions.h"
TFLM = f"TFLite Micro's reference kernels; {RULING}"

# Several kernels hold a dimension in 16 bits.
SIZE = range(1, 2**15)
LEAST_MULTIPLIER = 2**30
# The release that the declarations follow.
LATEST = 7
_SCALES = (("multiplier", "shift"), ("multiplier1", "shift1"), ("multiplier2", "shift2"))


class Profile(Table):
    rounding: Literal["double", "single"] = "double"
    release: int = Field(default=LATEST, ge=4, le=LATEST)
    float32: bool = False
    float16: bool = False
    prefix: str = Field(default="arm_", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    unrenamed: list[str] = Field(default_factory=list)


CMSIS = Family(
    reference=None,
    returns=Status(
        "int32_t",
        names={
            -1: "ARM_CMSIS_NN_ARG_ERROR",
            -2: "ARM_CMSIS_NN_NO_IMPL_ERROR",
            -3: "ARM_CMSIS_NN_FAILURE",
        },
    ),
    header="arm_nnfunctions.h",
    source=TFLM,
    lenient=True,
)


def dims(n: Member = 1, h: Member = 1, w: Member = 1, c: Member = 1) -> Struct:
    return Struct("cmsis_nn_dims", n=n, h=h, w=w, c=c)


# ExecuTorch gives a context its buffer's size, and TFLite Micro 0.
_TELLS_SIZE = Defaulted("tells_size", "bool", plain=1)


def context(scratch: Scratch | None = None) -> Argument:
    if scratch is None:
        return Struct("cmsis_nn_context")
    sized = Struct("cmsis_nn_context", buf=scratch, size=SizeOf(scratch))
    return Either(_TELLS_SIZE, sized, Struct("cmsis_nn_context", buf=scratch))


def queried(symbol: str, *args: Member) -> Scratch:
    """As in the frameworks, a query that gives 0 is answered with NULL."""
    return Scratch(Call(symbol, *args), null_if_empty=True)


def element(bits: int) -> str:
    return f"int{bits}_t"


def offset(name: str, bits: int, *, is_output: bool = False) -> Scalar:
    """An input's is its zero point negated. Sixteen bits have none."""
    low, high = (0, 0) if bits == 16 else (-128, 127) if is_output else (-127, 128)
    return Scalar(name, "int32_t", low, high)


def limits(bits: int) -> dict[str, Any]:
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    return {
        "min": Scalar("act_min", "int32_t", low, high, plain=low),
        "max": Scalar("act_max", "int32_t", low, high, plain=high),
    }


def multiplier(name: str = "multiplier") -> Scalar:
    """It goes with the condition `is_quantized`."""
    return Scalar(name, "int32_t", 0, 2**31 - 1, plain=LEAST_MULTIPLIER)


def is_quantized(values: Values) -> bool:
    """A multiplier is at least 2^30, or else it and its shift are both 0."""
    # Only those that are single numbers. TFLite Micro passes the zeros for a scale below 2^-32.
    for name, its_shift in _SCALES:
        factor = values.get(name)
        if type(factor) is int and factor < LEAST_MULTIPLIER and (factor or values[its_shift]):
            return False
    return True


def shift(name: str = "shift", most: int = 30) -> Scalar:
    return Scalar(name, "int32_t", -31, most)


def per_channel(count: str = "co", over_read: Any = 0) -> dict[str, Any]:
    multipliers = Input("multiplier", "int32_t", [count], LEAST_MULTIPLIER, over_read=over_read)
    # TFLite Micro passes 0 for a scale below 2^-32, which the dead channels of real models have.
    multipliers._also = (0,)
    shifts = Input("shift", "int32_t", [count], -31, 30, over_read=over_read)
    multipliers._is_drawn = shifts._is_drawn = False
    return {"multiplier": multipliers, "shift": shifts}


def scaling(values: Values, *, wide: bool = False) -> Quantization:
    return Quantization(
        values["multiplier"],
        values["shift"],
        values.get("input_offset", 0),
        values.get("output_offset", 0),
        (values["act_min"], values["act_max"]),
        "wide" if wide else values["profile"].rounding,
    )


def without_subnormals(dtype: Any) -> Callable[[Values], bool]:
    """Arm's README rules them out, and Helium takes them for 0."""
    least = float(np.finfo(dtype).smallest_normal)

    def holds(values: Values) -> bool:
        """No float is subnormal."""
        sizes = (np.abs(each) for each in values.values() if is_float(each))
        return not any(np.any((size > 0) & (size < least)) for size in sizes)

    return holds


def once_per_call(work: Callable[[Values], T]) -> Callable[[Values], T]:
    """For what a call's condition, reference and tolerance all need. It keeps its last answer."""

    def kept(values: Values) -> T:
        given = [each for name, each in values.items() if name[0] != "_" and name != "expected"]
        known = values["_notes"].get(work)
        if not (known and len(known[0]) == len(given) and _are_same(known[0], given)):
            known = values["_notes"][work] = given, work(values)
        answer: T = known[1]
        return answer

    return kept


def _are_same(ones: list[Any], others: list[Any]) -> bool:
    return all(map(operator.is_, ones, others)) or all(map(_is_same, ones, others))


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) is not np.ndarray and one == other)


def bias_name(values: Values) -> str:
    return "bias32" if values.get("is_int32_bias") else "bias"


def null_bias(*, is_documented: bool = False) -> Special:
    def is_null(values: Values) -> bool:
        return values[bias_name(values)] is None

    level, source = (Level.MUST, HEADER) if is_documented else (Level.SHOULD, RULING)
    return Special("null-bias", "A null bias counts as zeros.", is_null, level, source)


def headroom(when: Callable[..., bool]) -> Special:
    """Apart from `values`, since no trained layer saturates so far and a user may waive it."""
    text = "The output is still clamped to the right end when a sum times 2^shift may pass 2^30."
    return Special("headroom", text, when, Level.MUST, TFLM)
