"""What a TIDL case looks like in a file."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from npucheck.apis.tidl import _runs
from npucheck.core._validation import Table

_Int = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_Byte = Annotated[int, Field(ge=0, le=255)]
_Pair = Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=2, max_length=2)]
_Size = Annotated[int, Field(ge=1, lt=2**31)]


class _Layout(Table):
    pad: _Pair = Field(default_factory=list)
    output_pad: _Pair = Field(default_factory=list)
    extra_pitch: _Pair = Field(default_factory=list)
    extra_batch_pitch: _Pair = Field(default_factory=list)
    beyond: _Byte = 0
    fill: _Byte = _runs.DEFAULT_FILL
    in_place: bool = False


class _TableEntry(Table):
    index: Annotated[int, Field(ge=0, lt=2**32)]


class _EntryResult(Table):
    name: str
    computes: str
    words: list[_Int]


class _Layer(Table):
    layer: str


class _Process(_Layer):
    input: np.ndarray
    layouts: list[_Layout] = Field(default_factory=list, min_length=1, max_length=64)
    rsvdPassThrough: _Int = _runs.DEFAULT_PASS_THROUGH


class _Params(Table):
    customLayerType: _Int
    padW: _Int
    padH: _Int
    memOverlapType: _Int
    forceInPlace: _Int = 0
    doesLayerChangePadding: _Int
    doesLayerFillOutXPadding: _Int
    rsvdPassThrough: _Int


class _ParamsResult(Table):
    params: _Params


class _RunResult(Table):
    status: _Int
    output: np.ndarray | None = None
    rsvdPassThrough: _Int | None = None

    @model_validator(mode="after")
    def _require_output(self) -> Self:
        if self.status == 0 and self.output is None:
            raise ValueError("a run that returned 0 needs 'output', its whole padded buffer")
        return self


class _ProcessResult(_ParamsResult):
    output_shape: list[_Size] = Field(min_length=4, max_length=4)
    runs: list[_RunResult] = Field(min_length=1)


SCHEMAS: dict[str, tuple[type[Table], type[Table]]] = {
    _runs.TABLE_CALL: (_TableEntry, _EntryResult),
    _runs.PARAMS_CALL: (_Layer, _ParamsResult),
    _runs.PROCESS_CALL: (_Process, _ProcessResult),
}
