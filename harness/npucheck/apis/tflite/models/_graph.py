"""What npucheck keeps of a model: its layers, and their tensors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn._reference import unpack_s4
from npucheck.core._case import Array

_NONE = np.zeros(0)


class UncheckableError(Exception):
    """The layer cannot be checked. The message says why."""


@dataclass(eq=False, slots=True)
class Tensor:
    """`dtype` is the schema's name in lower case. Several `scales` run along the dimension `axis`.

    `data` has a constant's elements as the file has them, in any shape, and packed for int4. It is
    None for a tensor that is computed at run time. One that `is_variable` is a layer's state.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    scales: Array = field(default_factory=lambda: _NONE)
    zero_points: Array = field(default_factory=lambda: _NONE)
    data: Array | None = None
    axis: int = 0
    is_variable: bool = False
    is_sparse: bool = False

    @property
    def array(self) -> Array:
        """A constant's elements in its shape, with int4 as int8."""
        if self.data is None:
            raise UncheckableError("the contents of one of its inputs are not known")
        if self.dtype == "int4":
            return unpack_s4(self.data, self.shape)
        return self.data.reshape(self.shape)

    @property
    def is_quantized(self) -> bool:
        return self.scales.size > 0 and "int" in self.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> float:
        if not (self.scales.size and self.scales[0] > 0):
            raise UncheckableError("one of its tensors has no scale")
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points[0]) if self.zero_points.size else 0


@dataclass(eq=False, slots=True)
class Layer:
    """`operator` and the keys of `options` are the schema's names. An absent input is None.

    `intermediates` hold no data, only the scales of an LSTM's inner values.
    """

    index: int
    operator: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any]
    intermediates: tuple[Tensor, ...] = ()
    subgraph: int = 0

    @property
    def output(self) -> Tensor:
        if len(self.outputs) != 1:
            raise UncheckableError(f"it has {len(self.outputs)} outputs, and not one")
        return self.outputs[0]

    def optional(self, place: int) -> Tensor | None:
        return self.inputs[place] if place < len(self.inputs) else None

    def input(self, place: int) -> Tensor:
        if (tensor := self.optional(place)) is None:
            raise UncheckableError(f"its input {place} is missing")
        return tensor

    def option(self, name: str) -> Any:
        """TFLite Micro takes the options of a layer that has none to be zeros."""
        return self.options.get(name, 0)


@dataclass(frozen=True)
class Model:
    """`layers` are in the order in which they run, and those of further subgraphs come last.

    Only a model that was read has a `sha256`, and `tensors`: the first subgraph's, by number.
    """

    layers: tuple[Layer, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    tensors: tuple[Tensor, ...] = ()
    sha256: str = ""
