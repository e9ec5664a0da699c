"""One call of one stage, as the judge sees it. Each stage's module has a subclass."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import StageScope
from npucheck.core._case import Array, PreconditionError, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Level, Requirement

Config: TypeAlias = Mapping[str, Any]
DType: TypeAlias = np.dtype[Any]

INT8: DType = np.dtype(np.int8)
UINT8: DType = np.dtype(np.uint8)
FLOAT32: DType = np.dtype(np.float32)
# In the order of syn_npu_dtype_t.
DTYPES: tuple[DType, ...] = (INT8, UINT8, np.dtype(np.int16), np.dtype(np.float16), FLOAT32)
# numpy is slow to give them.
NAMES = {dtype: dtype.name for dtype in DTYPES}

FLOAT_MAX = float(np.finfo(np.float32).max)
FLOAT_MIN = 2.0**-126
MAX_WORK = 2**24

# The choices on `exact` where the profile leaves it open.
_AGREES = "agrees with the released arithmetic"
_DIFFERS = "differs from the released arithmetic"

_FLOAT = struct.Struct("<f")


def single(value: float) -> float:
    """`value` as a C float holds it."""
    try:
        rounded: float = _FLOAT.unpack(_FLOAT.pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded


class Output(NamedTuple):
    """What a stage said of its output, and the bytes. The parts need not agree."""

    size: int
    dtype: str
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, result: Result) -> "Output":
        out, header = result["out"], result.get("header")
        if header is None:
            return cls(out.nbytes, NAMES.get(out.dtype) or out.dtype.name, out.shape, out.tobytes())
        return cls(header["size"], header["dtype"], tuple(header["shape"]), out.tobytes())


class Stage(ABC):
    """`config` is empty where the call has none.

    `flaw`, `limits`, `shape` and `work` cope with any input, given a config if one is required.
    `open_point` also needs one of the dtypes in `takes`, and `judge_output` a call with neither a
    flaw nor an open point.
    """

    scope: ClassVar[StageScope]
    takes: ClassVar[tuple[DType, ...]]
    takes_empty: ClassVar[bool] = False

    def __init__(self, data: Array, config: Config | None) -> None:
        self.data = data
        self.config = config or {}

    @classmethod
    def checked(cls, data: Array, config: Config | None) -> Self:
        """For the library's functions, which refuse what a device has to refuse."""
        stage = cls(data, config)
        flaw = stage.flaw() if data.dtype in cls.takes else cls.scope.input_dtype
        if flaw:
            raise PreconditionError(f"{flaw.id}: {flaw.text}")
        if not data.size and not cls.takes_empty:
            raise PreconditionError("the input must not be empty")
        stage.require_bounded()
        return stage

    def require_bounded(self) -> None:
        if max(self.data.size, self.work) > MAX_WORK:
            raise PreconditionError(
                "the input, the output and the work must be within 2^24 elements"
            )

    def flaw(self) -> Requirement | None:
        """The requirement that has this call refused."""
        return None

    @abstractmethod
    def open_point(self) -> Requirement | None:
        """The reason why any result is right."""

    def limits(self, profile: Profile) -> list[Requirement]:
        """The limits that the call is at (MUST), and the reasons why it may be refused (OPEN)."""
        return []

    def may_give_any_error(self, profile: Profile) -> bool:
        return any(limit.level is Level.OPEN for limit in self.limits(profile))

    def blame_for_refusal(self) -> Requirement | None:
        """A requirement that says more than `accepts` about this call being valid."""
        return None

    @property
    def dtype(self) -> DType:
        return FLOAT32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def needed(self) -> int:
        """The capacity that is exactly enough."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def most_needed(self) -> int:
        """A capacity that is enough whatever the input's values are."""
        return self.needed

    @property
    def work(self) -> int:
        """The elements of the largest array that the reference makes, besides the input's size."""
        return 0

    @abstractmethod
    def judge_output(
        self, result: Result, capacity: int, profile: Profile, judgement: Judgement
    ) -> None:
        """Judge a call that returned 0."""

    def judge_layout(self, output: Output, shape: tuple[int, ...], judgement: Judgement) -> None:
        scope, dtype = self.scope, NAMES[self.dtype]
        judgement.check(
            scope.dtype, output.dtype == dtype, f"the dtype is {output.dtype}, expected {dtype}"
        )
        judgement.check(
            scope.shape,
            output.shape == shape,
            lambda: f"the shape is {list(output.shape)}, expected {list(shape)}",
        )


class ArrayStage(Stage):
    """A stage whose output's geometry is known beforehand."""

    def judge_output(
        self, result: Result, capacity: int, profile: Profile, judgement: Judgement
    ) -> None:
        out, scope, shape = result["out"], self.scope, self.shape
        if out.shape == shape and out.dtype == self.dtype and "header" not in result:
            judgement.checked.update((scope.size, scope.dtype, scope.shape))
        else:
            output = Output.of(result)
            self.judge_layout(output, shape, judgement)
            whole = output.size == len(output.content) == self.needed
            why = f"the size is {output.size}, expected {self.needed}"
            if not judgement.check(scope.size, whole, why):
                return
            out = np.frombuffer(output.content, self.dtype).reshape(shape)
        self.judge_values(out, profile, judgement)

    @abstractmethod
    def judge_values(self, out: Array, profile: Profile, judgement: Judgement) -> None:
        """`out` has the right dtype and shape."""


def held_to(exact: Requirement, agrees: bool, profile: Profile, judgement: Judgement) -> bool:
    """Whether the profile demands `exact`. If it does not, note what the device does."""
    if profile.numerics == "exact":
        judgement.checked.add(exact)
        return True
    judgement.choose(exact, _AGREES if agrees else _DIFFERS)
    return False
