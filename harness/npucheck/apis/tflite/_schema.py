"""The cases and their results, as a case file has them."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from npucheck.apis.tflite._requirements import CALLS, MODEL_CALL, SCOPES, UNUSUAL
from npucheck.core._validation import Table
from npucheck.kernel._schema import table_of


class _Settings(Table):
    arena: int | None = Field(default=None, ge=0, le=1 << 30)
    guarded: bool = False
    only: Literal["load", "plain"] | None = None


class _Step(Table):
    operator: str
    point: dict[str, Any]
    sources: dict[str, Any]
    is_output: bool


class _Graph(_Settings):
    steps: list[_Step] = Field(min_length=1, max_length=64)


class _File(_Settings):
    file: np.ndarray
    inputs: list[np.ndarray]


class _Refusal(Table):
    step: str
    status: int
    reason: str


class _Result(Table):
    outputs: list[np.ndarray] | None = None
    inner: list[np.ndarray] | None = None
    refused: _Refusal | None = None
    arena_used: int = 0


class Schemas(Mapping[str, tuple[type[Table], type[Table]]]):
    """An operator's is made when it is wanted, since that declares its spaces."""

    def __getitem__(self, call: str) -> tuple[type[Table], type[Table]]:
        scope = SCOPES.get(call.removesuffix(UNUSUAL))
        if scope is None:
            return (_File if call == MODEL_CALL else _Graph), _Result
        fields: dict[str, Any] = {"type": (str, ...)}
        fields |= {
            name: (each.annotation, each.default) for name, each in _Settings.model_fields.items()
        }
        for space in (each.space for each in scope.operators):
            fields |= dict.fromkeys(space.stored, (int | float | bool | None, None))
            fields |= {each.name: (np.ndarray | None, None) for each in space.inputs}
        return table_of(fields), _Result

    def __iter__(self) -> Iterator[str]:
        return iter(CALLS)

    def __len__(self) -> int:
        return len(CALLS)
