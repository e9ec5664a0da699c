"""A sequence as one call, and its reply as answers. The other end is binding/pipeline.c."""

import struct
from collections.abc import Iterator
from io import BytesIO

import numpy as np

from npucheck.apis.pipeline._configs import config_words
from npucheck.apis.pipeline._outline import SequenceOutline, outline_of
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._steps import (
    ADDS,
    BUILT_IN,
    CALLS,
    JOB_CALLS,
    MODELS,
    MOST_JOBS,
    PLAIN_MARK,
    PRIORITIES,
    STAGE_NAMES,
    AddedStage,
)
from npucheck.apis.process._stage import DTYPES, INT8, UINT8
from npucheck.core._case import Array, Case, Result
from npucheck.sequences._steps import Step
from npucheck.wire._calls import Buffer, Call, Reply
from npucheck.wire._hello import Hello

_NO_STAGE, _MODEL = len(STAGE_NAMES), len(STAGE_NAMES) + 1
_NULLS = {None: 0, "in": 1, "output": 1, "in.data": 2}
_NO_PARAMS = 4
_CALLBACKS = {None: 0, "quick": 8, "slow": 24}
_RECORD_BYTES = 144
# For the model's output, before and after it runs.
_SPARE_WORK = 512
_ANSWER_BYTES = 64


def model_input(outline: SequenceOutline) -> Array:
    return np.zeros(1, INT8) if outline.model_input is None else outline.model_input


def encode(case: Case, profile: Profile) -> Call:
    steps, outline = case.args["steps"], outline_of(case)
    words = [word for each in enumerate(steps) for word in _words(*each, outline, profile)]
    inputs = [
        Buffer.input(f"the input of step {number}", step["in"].tobytes(), align=step["in"].itemsize)
        for number, step in enumerate(steps, 1)
        if step["call"] == "submit"
    ]
    results = sum(step["call"] == "get_result" for step in steps) + len(outline.one_by_one)
    records = len(inputs) + sum(step["call"] in ADDS for step in steps)
    answers = 8 * len(steps) + 12 * len(inputs) + results * (_ANSWER_BYTES + _most(outline))
    work = outline.work_bytes + _SPARE_WORK if outline.one_by_one else 0
    buffers = (
        Buffer.input("the steps", struct.pack(f"<{len(words)}I", *(w & 0xFFFFFFFF for w in words))),
        Buffer.output("the answers", answers),
        Buffer.scratch("the configs and tensors", records * _RECORD_BYTES, align=8),
        Buffer.scratch("a stage's output", work, align=8),
    )
    model = [DTYPES.index(outline.model_dtype), *_geometry(model_input(outline))]
    return Call(0, [profile.wait_ms, *model], (*buffers, *inputs))


def _most(outline: SequenceOutline) -> int:
    return max(1, outline.largest_result)


def _geometry(tensor: Array) -> list[int]:
    return [tensor.nbytes, DTYPES.index(tensor.dtype), tensor.ndim, *tensor.shape]


def _words(number: int, step: Step, outline: SequenceOutline, profile: Profile) -> list[int]:
    call, which, flags, rest = step["call"], step.get("job", 0), _NULLS[step.get("null")], []
    if call == "add_model":
        which, flags = _MODEL, MODELS.index(step.get("model", MODELS[0]))
    elif call in ADDS:
        stage = AddedStage.by(number, step)
        which = STAGE_NAMES.index(stage.name) if stage.name else _NO_STAGE
        flags, rest = bool(stage.config) | bool(stage.later) << 1, list(_config_words(stage))
    elif call == "submit":
        has_params = "priority" in step or "callback" in step
        flags |= _CALLBACKS[step.get("callback")] if has_params else _NO_PARAMS
        priority = PRIORITIES.index(step.get("priority", "normal"))
        rest = [*_geometry(step["in"]), priority, _most(outline) * (number in outline.one_by_one)]
    elif call in JOB_CALLS:
        rest = [step.get("ms", profile.wait_ms) if call == "wait" else _most(outline)]
    return [CALLS.index(call) | step.get("pipe", 0) << 8 | which << 16 | flags << 24, *rest]


def _config_words(stage: AddedStage) -> Iterator[int]:
    for config in filter(None, (stage.config, stage.later)):
        if stage.name == "mark":
            yield from (config[key] for key in PLAIN_MARK)
        else:
            yield from config_words(BUILT_IN[stage.name].scope.symbol, config)


class _Answers:
    def __init__(self, content: bytes, hello: Hello) -> None:
        self._stream, self._hello = BytesIO(content), hello

    def word(self) -> int:
        return int.from_bytes(self._stream.read(4), "little")

    def status(self) -> Result:
        status = int.from_bytes(self._stream.read(4), "little", signed=True)
        return {"status": self._hello.status_name(status)}

    def handle(self) -> Result:
        return {"status": "OK" if self.word() else "refused"}

    def outcome(self) -> Result:
        answer = self.status()
        if answer["status"] == "OK":
            size, code, ndim, *shape, length = (self.word() for _ in range(8))
            dtype = DTYPES[code].name if code < len(DTYPES) and ndim <= len(shape) else "unknown"
            answer["header"] = {"size": size, "dtype": dtype, "shape": shape[:ndim]}
            answer["out"] = np.frombuffer(self._stream.read(length), UINT8)
        return answer


def decode(case: Case, reply: Reply, hello: Hello) -> Result:
    started, registered, model = map(hello.status_name, reply.words)
    if started != "OK":
        return {"unjudged": f"the NPU HAL does not start with any bytes as its model ({started})"}
    if registered != "OK":
        return {"model": registered, "steps": []}
    steps, one_by_one = case.args["steps"], outline_of(case).one_by_one
    read = _Answers(reply.buffers[1], hello)
    answers: list[Result] = []
    for number, step in enumerate(steps):
        call = step["call"]
        answer: Result = {"one_by_one": read.outcome()} if number in one_by_one else {}
        if call in ("create", "submit"):
            answer |= read.handle()
        elif call not in ("destroy", "change_configs"):
            answer |= read.outcome() if call == "get_result" else read.status()
        if call == "submit" and (earlier := read.word()) < MOST_JOBS:
            answer["same_id_as"] = earlier
        answers.append(answer)
    called = {step.get("job", 0): at for at, step in enumerate(steps) if "callback" in step}
    for _, at in sorted(called.items()):
        calls, same_id, digest = read.word(), read.word(), read.word()
        answers[at]["callback"] = {"calls": calls, "same_id": bool(same_id), "digest": digest}
    return {"model": model, "steps": answers}
