"""What a sequence and its result look like in a file."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from npucheck.apis.pipeline._configs import config_schema
from npucheck.apis.pipeline._requirements import CALL
from npucheck.apis.pipeline._steps import (
    BUILT_IN,
    CALLS,
    MOST_JOBS,
    MOST_PIPES,
    MOST_STEPS,
    STAGE_NAMES,
)
from npucheck.core._errors import unknown
from npucheck.core._validation import Table, parse
from npucheck.kernel._descriptors import Header, Uint32

_STAGE_KEYS = {"pipe", "stage", "config", "later"}
_KEYS = {
    "add_preprocess": _STAGE_KEYS,
    "add_postprocess": _STAGE_KEYS,
    "add_model": {"pipe", "model", "unsigned"},
    "submit": {"pipe", "job", "in", "priority", "callback", "null"},
    "wait": {"job", "ms"},
    "cancel": {"job"},
    "get_result": {"job", "null"},
}
_REQUIRED = {"add_preprocess": "stage", "add_postprocess": "stage", "submit": "in"}
_POINTERS = {"submit": ("in", "in.data"), "get_result": ("output",)}

_JobNumber = Annotated[int, Field(ge=0, lt=MOST_JOBS)]


class _Mark(Table):
    tag: Annotated[int, Field(ge=0, le=255)] = 0
    times: Annotated[int, Field(ge=1, le=4)] = 1
    fails: bool = False
    slow: bool = False


@cache
def _config_schema(stage: str | None) -> Any:
    if stage in BUILT_IN:
        return config_schema(BUILT_IN[stage].scope.symbol)
    return _Mark if stage == "mark" else None


class _Step(Table):
    call: str
    pipe: Annotated[int, Field(ge=0, lt=MOST_PIPES)] = 0
    job: _JobNumber = 0
    stage: str | None = None
    config: dict[str, Any] | None = None
    later: dict[str, Any] = Field(default_factory=dict)
    model: Literal["registered", "invalid", "unregistered"] = "registered"
    unsigned: bool = False
    data: np.ndarray = Field(None, alias="in")  # type: ignore[arg-type]
    priority: Literal["best_effort", "normal", "realtime"] = "normal"
    callback: Literal["quick", "slow"] = "quick"
    ms: Annotated[int, Field(ge=0, le=100)] = 0
    null: str = ""

    @model_validator(mode="after")
    def _keys_suit_the_call(self) -> Self:
        call = self.call
        if call not in CALLS:
            raise ValueError(unknown("call", call, CALLS))
        keys = {"in" if key == "data" else key for key in self.model_fields_set}
        for key in sorted(keys - {"call", *_KEYS.get(call, {"pipe"})}):
            raise ValueError(f"{call} takes no '{key}'; remove it")
        if _REQUIRED.get(call, "call") not in keys:
            raise ValueError(f"{call} needs '{_REQUIRED[call]}'; add it")
        if "null" in keys and self.null not in _POINTERS[call]:
            raise ValueError(unknown("pointer", self.null, _POINTERS[call]))
        if self.stage not in (None, *STAGE_NAMES):
            raise ValueError(unknown("stage", str(self.stage), STAGE_NAMES))
        if "later" in keys and self.config is None:
            raise ValueError("'later' needs a 'config' to take the place of; add one")
        for key in ["config"] * (self.config is not None) + ["later"] * ("later" in keys):
            if (schema := _config_schema(self.stage)) is None:
                raise ValueError(f"this stage takes no '{key}'; remove it")
            try:
                parse(schema, getattr(self, key))
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        return self


class _Args(Table):
    steps: Annotated[list[_Step], Field(max_length=MOST_STEPS)]


class _Outcome(Table):
    status: str = "OK"
    header: Header | None = None
    out: np.ndarray | None = None


class _OneByOne(_Outcome):
    status: str

    @model_validator(mode="after")
    def _has_output(self) -> Self:
        if self.status == "OK" and self.out is None:
            raise ValueError("with status OK it needs `out`; add it")
        return self


class _Callback(Table):
    calls: Uint32
    same_id: bool
    digest: Uint32


class _Answer(_Outcome):
    same_id_as: _JobNumber = 0
    one_by_one: _OneByOne = Field(None)  # type: ignore[assignment]
    callback: _Callback = Field(None)  # type: ignore[assignment]


class _Result(Table):
    model: str = "OK"
    steps: list[_Answer]


SCHEMAS = {CALL: (_Args, _Result)}
