"""What can be said of a sequence before it runs: whether it is defined, and its tensors' sizes.

It supposes that every limit is high enough, which gives the most that a sequence can do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from npucheck.apis.npu_hal._profile import STUB
from npucheck.apis.npu_hal._steps import CLASSES
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._steps import (
    ADDS,
    BUILT_IN,
    PLAIN_MARK,
    AddedStage,
    Pipe,
    may_submit,
    refusals,
)
from npucheck.apis.process._stage import DTYPES, FLOAT32, INT8, UINT8, Config, DType
from npucheck.core._case import Array, Case, PreconditionError, once_per_case
from npucheck.sequences._steps import Step, follow, require

MOST_BYTES = 1 << 16
# How the released pool is spent: on a stage's descriptor, and at least on its output.
_OVERHEAD = _LEAST_ROOM = 64
_MOST_GROWTH = 4
# These give records, which no stage takes.
_LAST_STAGES = ("argmax", "top-k", "nms")


@dataclass
class SequenceOutline:
    """`one_by_one` has the submits whose stages the binding also calls itself, and `broken` those
    with a built-in stage that has to refuse its config or input.

    `unproven` has the built-in stages that no job is sure to get through.
    """

    model_dtype: DType
    model_input: Array | None = None
    largest_result: int = 0
    work_bytes: int = 0
    pool_bytes: int = 0
    one_by_one: set[int] = field(default_factory=set)
    broken: set[int] = field(default_factory=set)
    unproven: set[int] = field(default_factory=set)

    @property
    def overfeeds_model(self) -> bool:
        """Whether the model's input is more than the smaller of the released backends takes."""
        return self.model_input is not None and self.model_input.nbytes > STUB.input_limit

    @property
    def may_be_refused_early(self) -> bool:
        return bool(self.unproven or self.broken or self.overfeeds_model)


def require_defined(case: Case, profile: Profile) -> None:
    outline_of(case)


@once_per_case
def outline_of(case: Case) -> SequenceOutline:
    """Raises PreconditionError."""
    steps = case.args["steps"]
    outline = SequenceOutline(UINT8 if any(step.get("unsigned") for step in steps) else INT8)
    follow(steps, 0, _Outliner(outline).take)
    return outline


class _Outliner:
    """`running` has the jobs that may be, with their pipelines. One that was `cut_short`, by a
    cancel or a destroy, may still be on the NPU after a wait.
    """

    def __init__(self, outline: SequenceOutline) -> None:
        self.outline = outline
        self.pipes: dict[int, Pipe] = {}
        self.running: dict[int, Pipe] = {}
        self.submitted: set[int] = set()
        self.cut_short = False

    def take(self, number: int, step: Step) -> int:
        """Gives the number of the next step."""
        call, slot, job = step["call"], step.get("pipe", 0), step.get("job", 0)
        pipe = self.pipes.get(slot)
        if call == "create":
            require(pipe is None, "a pipeline's number is free when it is created")
            self.pipes[slot] = Pipe()
        elif call in (*ADDS, "build"):
            if step.get("stage") in BUILT_IN:
                symbol = BUILT_IN[step["stage"]].scope.symbol
                require(call.removeprefix("add") in symbol, f"{symbol} is not added by {call}")
                self.outline.unproven.add(number)
            if pipe and not refusals(step, pipe):
                pipe.accept(number, step)
        elif call == "destroy":
            self.cut_short |= self.pipes.pop(slot, None) in self.running.values()
        elif call == "change_configs" and pipe:
            require(pipe not in self.running.values(), "configs change only after a full wait")
            pipe.change_configs()
        elif call == "submit":
            self._submit(number, step, pipe, job)
        elif call == "wait" and "ms" not in step:
            self.running.pop(job, None)
        self.cut_short |= call == "cancel"
        return number + 1

    def _submit(self, number: int, step: Step, pipe: Pipe | None, job: int) -> None:
        require(job not in self.submitted, "each job has a number of its own")
        _require_tensor(step["in"])
        self.submitted.add(job)
        if pipe and may_submit(step, pipe):
            if any(stage.name in BUILT_IN for stage in pipe.stages):
                idle = not self.running and not self.cut_short
                require(idle, "built-in stages run only after a full wait for every job")
                self.outline.one_by_one.add(number)
            _follow(number, step["in"], pipe.stages, self.outline)
            self.running[job] = pipe


def _follow(
    number: int, tensor: Array, stages: Sequence[AddedStage], outline: SequenceOutline
) -> None:
    work = 0
    for stage in stages:
        room = max(_LEAST_ROOM, _MOST_GROWTH * tensor.nbytes)
        require(stage is stages[-1] or stage.name not in _LAST_STAGES, f"{stage.name} comes last")
        out: Array | None = np.zeros(CLASSES, outline.model_dtype)
        if stage.name == "model":
            _note_model_input(tensor, outline)
        else:
            out = _output_like(stage.name, stage.config, tensor)
        if stage.later:
            other = _output_like(stage.name, stage.later, tensor)
            same = out is not None and other is not None and out.nbytes == other.nbytes
            require(same, "a `later` config is valid, and keeps the size of the stage's output")
        if out is None:
            outline.broken.add(number)
            outline.pool_bytes += _OVERHEAD + room
            work += room
            break
        if stage.name in (*BUILT_IN, "model"):
            room = max(_LEAST_ROOM, out.nbytes)
        outline.unproven.discard(stage.number)
        outline.pool_bytes += _OVERHEAD + room
        work += out.nbytes + 8
        tensor = out
        if stage.number >= next(each.number for each in stages if each.name == "model"):
            outline.largest_result = max(outline.largest_result, out.nbytes)
    if number in outline.one_by_one:
        outline.work_bytes = max(outline.work_bytes, work)


def _output_like(name: str, config: Config | None, tensor: Array) -> Array | None:
    """Zeros as large as the stage's output can be, or None if it has to refuse the call."""
    if name == "mark":
        times = (config or PLAIN_MARK)["times"]
        require(times * tensor.nbytes <= MOST_BYTES, f"a tensor has at most {MOST_BYTES} bytes")
        return np.zeros((times, tensor.nbytes), INT8)
    if name == "decode":
        require(tensor.dtype == FLOAT32 and tensor.size > 1, "decode takes float32 scores")
        return np.zeros((tensor.size // 2, 6), FLOAT32)
    stage = BUILT_IN[name](tensor, config)
    if (stage.scope.needs_config and not config) or tensor.dtype not in stage.takes or stage.flaw():
        return None
    require(stage.most_needed <= MOST_BYTES, f"a tensor has at most {MOST_BYTES} bytes")
    if point := stage.open_point():
        raise PreconditionError(f"the result of {name} is open: {point.id}")
    if name in _LAST_STAGES:
        return np.zeros(stage.most_needed, UINT8)
    return np.zeros(stage.shape, stage.dtype)


def _note_model_input(tensor: Array, outline: SequenceOutline) -> None:
    first = outline.model_input = tensor if outline.model_input is None else outline.model_input
    same = (first.shape, first.dtype) == (tensor.shape, tensor.dtype)
    require(same, "the model's input has one shape and dtype throughout a sequence")
    require(max(tensor.shape) <= 255, "no axis of the model's input is longer than 255")


def _require_tensor(tensor: Array) -> None:
    require(tensor.dtype in DTYPES, f"`in` has a syn_npu_dtype_t, and {tensor.dtype} is none")
    require(1 <= tensor.ndim <= 4, "`in` has from 1 to 4 dimensions")
    require(1 <= tensor.nbytes <= MOST_BYTES, f"`in` has from 1 to {MOST_BYTES} bytes")
