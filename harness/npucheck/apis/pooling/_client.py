"""Calls to XMOS lib_nn's pooling functions on a device.

Images are int8 arrays of shape (height, width, channels). Pairs are (vertical, horizontal), and
triples (rows, columns, channels). Each call returns a dict whose `Y` is the whole output.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from npucheck.apis.pooling import _kernels, _preconditions
from npucheck.apis.pooling._profile import NO_SIZE_LIMIT, OPERATORS, Profile
from npucheck.core._case import Array, Case, Result
from npucheck.core._validation import Table, parse
from npucheck.kernel._client import KernelClient

DEFAULT_FILL = 85


class _ByOperator(Table):
    maxpool2d: bool = False
    avgpool2d_global: bool = False


class _ProfileTable(Table):
    symmetric_saturation: _ByOperator = _ByOperator.model_construct()
    max_size: Annotated[int, Field(ge=16, le=NO_SIZE_LIMIT)] = NO_SIZE_LIMIT

    @field_validator("symmetric_saturation", mode="before")
    @classmethod
    def _spread(cls, value: object) -> object:
        if isinstance(value, bool):
            return dict.fromkeys(OPERATORS, value)
        if not isinstance(value, Mapping):
            raise ValueError(f"should be true, false or a table of {' and '.join(OPERATORS)}")
        return value


class PoolingClient(KernelClient):
    """The four functions of nn_pooling.h."""

    _name = "pooling"

    def maxpool2d(
        self,
        x: Array,
        shape: Sequence[int],
        *,
        start: Sequence[int] = (0, 0),
        stride: Sequence[int] = (1, 1),
        output_size: Sequence[int] | None = None,
    ) -> Result:
        """`output_size` is Y's height and width: by default, as many windows as fit."""
        return self._run(Case("maxpool2d", _max_args(x, shape, start, stride, output_size)))

    def maxpool2d_ext(
        self,
        x: Array,
        shape: Sequence[int],
        job_start: Sequence[int],
        job_size: Sequence[int],
        *,
        start: Sequence[int] = (0, 0),
        stride: Sequence[int] = (1, 1),
        output_size: Sequence[int] | None = None,
        fill: int = DEFAULT_FILL,
    ) -> Result:
        """Run one job on a Y that holds `fill`."""
        args = _max_args(x, shape, start, stride, output_size)
        job = {"job_params": {"start": _integers(job_start), "size": _integers(job_size)}}
        return self._run(Case("maxpool2d_ext", args | job | {"fill": int(fill)}))

    def avgpool2d_global(self, x: Array, bias: int, scale: int, shift: int) -> Result:
        """For each channel, `bias + scale * sum(x)` over `2**shift`."""
        return self._run(Case("avgpool2d_global", _average_args(x, bias, scale, shift)))

    def avgpool2d_global_ext(
        self,
        x: Array,
        bias: int,
        scale: int,
        shift: int,
        chan_start: int,
        chan_count: int,
        *,
        fill: int = DEFAULT_FILL,
    ) -> Result:
        """Run one job on a Y that holds `fill`."""
        args = _average_args(x, bias, scale, shift)
        job = {"chan_start": int(chan_start), "chan_count": int(chan_count)}
        return self._run(Case("avgpool2d_global_ext", args | job | {"fill": int(fill)}))

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        stated = parse(_ProfileTable, table)
        symmetric = (name for name in OPERATORS if getattr(stated.symmetric_saturation, name))
        return Profile(frozenset(symmetric), stated.max_size)

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        return [f"CONFIG_SYMMETRIC_SATURATION_{name}=1" for name in sorted(profile.symmetric)]

    def _describe_profile(self) -> dict[str, Any]:
        profile = self.profile
        limit = {} if profile.max_size == NO_SIZE_LIMIT else {"max_size": profile.max_size}
        return {"symmetric_saturation": {op: op in profile.symmetric for op in OPERATORS}, **limit}

    def _only_dtype(self, call: str, argument: str) -> str:
        return "int8"

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        x = (np.arange(8 * 8 * 16) * 37).astype(np.int8).reshape(8, 8, 16)
        pool = _max_args(x, (2, 2), (0, 0), (2, 2), None)
        mean, fill = _average_args(x, 0, 1, 6), {"fill": DEFAULT_FILL}
        workloads = {
            "maxpool2d": ("8x8x16, 2x2 windows, stride 2", pool),
            "maxpool2d_ext": (
                "8x8x16, 2x2 windows, stride 2, half of the rows",
                pool | {"job_params": {"start": [0, 0, 0], "size": [2, 4, 16]}},
            ),
            "avgpool2d_global": ("8x8x16", mean),
            "avgpool2d_global_ext": (
                "8x8x16, 8 channels",
                mean | {"chan_start": 0, "chan_count": 8},
            ),
        }
        return {name: (words, Case(name, args | fill)) for name, (words, args) in workloads.items()}


def _integers(values: Sequence[int]) -> list[int]:
    return [int(value) for value in values]


def _max_args(
    x: Array,
    shape: Sequence[int],
    start: Sequence[int],
    stride: Sequence[int],
    output_size: Sequence[int] | None,
) -> dict[str, Any]:
    window = {"shape": _integers(shape), "start": _integers(start), "stride": _integers(stride)}
    _preconditions.require_image(x)
    _preconditions.require_window(x, **window)
    if output_size is None:
        output_size = _kernels.windows_that_fit(x, **window)
    height, width = _integers(output_size)
    return {
        "X": x,
        "y_params": {"height": height, "width": width, "channels": x.shape[2]},
        "pooling_window": window,
    }


def _average_args(x: Array, bias: int, scale: int, shift: int) -> dict[str, Any]:
    return {"X": x, "bias": int(bias), "scale": int(scale), "shift": int(shift)}
