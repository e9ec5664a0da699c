"""What a pipeline of the binding's own stages gives. pipeline-application.h has their C."""

from collections.abc import Iterable, Sequence

import numpy as np

from npucheck.apis.npu_hal._inference import stub_output
from npucheck.apis.pipeline._steps import PLAIN_MARK, AddedStage
from npucheck.apis.process._stage import DTYPES, INT8, DType, Output
from npucheck.core._case import Array

_DTYPE_CODES = {dtype.name: code for code, dtype in enumerate(DTYPES)}


def output_of(tensor: Array) -> Output:
    return Output(tensor.nbytes, tensor.dtype.name, tensor.shape, tensor.tobytes())


def long_axes(shape: Iterable[int]) -> tuple[int, ...]:
    """The rank of a model's output is open, so axes of length 1 never count."""
    return tuple(length for length in shape if length != 1)


def _mixed(digest: int, *values: int) -> int:
    for value in values:
        digest = (digest ^ value) * 16777619 & 0xFFFFFFFF
    return digest


def digest_of(output: Output) -> int:
    return _mixed(1, _DTYPE_CODES.get(output.dtype, 0), *long_axes(output.shape), *output.content)


def mark(tensor: Array, *, tag: int = 0, times: int = 1) -> Array:
    """The output of the stage `mark`: `times` rows of int8, each as long as `tensor` in bytes."""
    digest, content = digest_of(output_of(tensor)), bytearray()
    for _ in range(times * tensor.nbytes):
        digest = _mixed(digest, tag + 1)
        content.append(digest >> 16 & 0xFF)
    return np.frombuffer(content, INT8).reshape(times, -1)


def run(tensor: Array, stages: Sequence[AddedStage], model_dtype: DType) -> Output | str:
    """The result of marks around the stand-in model, or the status with which one fails."""
    for stage in stages:
        config = stage.config or PLAIN_MARK
        if config["fails"]:
            return "EIO"
        if stage.name == "model":
            tensor = stub_output(tensor).view(model_dtype)
        else:
            tensor = mark(tensor, tag=config["tag"], times=config["times"])
    return output_of(tensor)
