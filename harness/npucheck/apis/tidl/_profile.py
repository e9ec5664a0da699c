"""The layers under test, and the functions that they claim to compute."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from npucheck.apis.tidl._functions import Function

DType: TypeAlias = np.dtype[np.generic]


class SizeRule(NamedTuple):
    """`struct npucheck_tidl_size`."""

    times: int = 1
    plus: int = 0
    over: int = 1

    def __call__(self, size: int) -> int:
        return (size * self.times + self.plus) // self.over

    @property
    def least(self) -> int:
        """The smallest input size that gives an output."""
        return max(1, -((self.plus - self.over) // self.times)) if self.times else 1


@dataclass(frozen=True)
class CustomLayer:
    """An entry of the device's table. `sizes` and `limits` cover the four axes."""

    index: int
    params: Mapping[str, int]
    input_types: tuple[DType, ...]
    output_type: DType | None
    sizes: tuple[SizeRule, ...]
    limits: tuple[int, ...]

    def output_shape(self, shape: Sequence[int]) -> list[int]:
        return [rule(size) for rule, size in zip(self.sizes, shape, strict=True)]

    @cached_property
    def growth(self) -> int:
        """About how many output elements there are for each of the input, and at least 1."""
        shape = self.nearest_shape((1, 2, 8, 8))
        return max(1, math.prod(self.output_shape(shape)) // math.prod(shape))

    def output_dtype(self, input_type: DType) -> DType:
        return input_type if self.output_type is None else self.output_type

    def nearest_shape(self, shape: Sequence[int]) -> list[int]:
        """The input shape closest to `shape` that the layer takes."""
        axes = zip(shape, self.sizes, self.limits, strict=True)
        return [min(limit, max(size, rule.least)) for size, rule, limit in axes]


class NamedFunction(NamedTuple):
    name: str
    compute: Function


@dataclass(frozen=True)
class Profile:
    """Both go by the layer's name. `layers` is empty until a device has been asked."""

    functions: Mapping[str, NamedFunction] = field(default_factory=dict)
    layers: Mapping[str, CustomLayer] = field(default_factory=dict)
