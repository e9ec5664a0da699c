"""An operator in one type: the space of its layers, and how a point of that becomes a layer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from npucheck.apis.cmsis_nn._shapes import length
from npucheck.apis.tflite.models._graph import Layer, Tensor
from npucheck.apis.tflite.models._numerics import Allowed, Evaluation
from npucheck.core._case import Array, PreconditionError
from npucheck.search._dice import Dice
from npucheck.search._formula import Values, Written
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Input, Scalar
from npucheck.search._space import Space

Shape: TypeAlias = tuple[int, ...]

# The axes of a tensor of any rank. One of a lower rank has only the last of them.
DIMENSIONS = ("outer", "n", "h", "w", "c")
SIZE = range(1, 1026)
QUANTIZED = ("int8", "int16")
_RANKS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5)
_INVOKES = range(1, 9)
# The scale at which a type's range stands for 1, and the least and the most that it may stand for.
_STEPS = {"int8": 2.0**-8, "uint8": 2.0**-8, "int16": 2.0**-16}
_SPANS = (1 / 8, 512)


class Scale(Scalar):
    """A positive float, drawn evenly over the octaves of `usual`, and at times of all its range."""

    def __init__(
        self, name: str, low: float, high: float, usual: tuple[float, float], plain: float
    ) -> None:
        super().__init__(name, "float", low, high, plain=plain)
        self.usual = usual

    def drawn(self, dice: Dice) -> float:
        low, high = (self.low, self.high) if dice.chance(0.12) else self.usual
        octave = dice.random.uniform(math.log2(low), math.log2(high))
        # A power of two makes ties in rounding.
        value = 2.0 ** (round(octave) if dice.chance(0.15) else octave)
        return float(min(max(value, self.low), self.high))


@dataclass
class Declaration:
    """The parts of a `Space`, which also gets the axis `invokes`, and `layer` to build a point.

    `takes` gives the numbers to pin so that the input `x` has a given shape, or None if it cannot.
    """

    axes: Mapping[str, Sequence[int]]
    parts: Sequence[Argument]
    layer: Callable[["Draft"], Layer]
    draw: Callable[[Dice], dict[str, Any]]
    takes: Callable[[Shape], Values | None] = lambda _: None
    derive: Mapping[str, Written] = field(default_factory=dict)
    requires: Sequence[Written] = ()
    adjust: Written | None = None


class Definition(NamedTuple):
    """One of the schema's operators. `declare` is given each of its `types`."""

    types: Sequence[str]
    declare: Callable[[str], Declaration]
    reference: Callable[[Evaluation], Allowed | list[Allowed]]


class Operator:
    """`name` is the schema's. `types` are like "int8 to int16" or "int8 with int4 weights".

    `id` is both, as in "conv_2d-int8-with-int4-weights". `dtype` is the type of its main input.
    Its `space` takes None for a profile.
    """

    def __init__(self, name: str, types: str, declare: Callable[[str], Declaration]) -> None:
        self.name = name
        self.types = types
        self.id = "-".join([name.lower(), *types.split()])
        self.dtype = types.split()[0]
        self._declare = declare

    @cached_property
    def declaration(self) -> Declaration:
        return self._declare(self.types)

    @cached_property
    def space(self) -> Space:
        declared = self.declaration
        scales = [part for part in declared.parts if isinstance(part, Scale)]
        has_parameters = any(getattr(x, "name", "") == "fed_parameters" for x in declared.parts)

        def draw(dice: Dice) -> dict[str, Any]:
            drawn = {scale.name: scale.drawn(dice) for scale in scales}
            if has_parameters:
                drawn["fed_parameters"] = dice.chance(0.04)
            return {"invokes": 2, **drawn, **declared.draw(dice)}

        return Space(
            {"invokes": _INVOKES, **declared.axes},
            declared.parts,
            declared.derive,
            declared.requires,
            Origin.of_caller(),
            draw=draw,
            adjust=declared.adjust,
        )


class Draft:
    """One point, on its way to a layer. `draft[name]` is one of its values.

    `given` are tensors of a graph, which stand in for the point's own inputs of those names. The
    others go into `fed`, with their arrays. `unusual` says why no converter emits such a layer.
    """

    def __init__(self, operator: Operator, args: Values, given: Mapping[str, Tensor]) -> None:
        self.operator = operator
        self.dtype = operator.dtype
        self.values = operator.space.values(args, None)
        self.given = given
        self.inputs: dict[str, Tensor] = {}
        self.fed: dict[Tensor, Array] = {}
        self.unusual: str | None = None

    def build(self) -> Layer:
        """With `fed_parameters`, its axes, sizes and the like are inputs, and not constants."""
        layer = self.operator.declaration.layer(self)
        for tensor in layer.inputs if self.values.get("fed_parameters") else ():
            if tensor and tensor.data is not None and tensor.dtype in ("int32", "int64"):
                self.fed[tensor], tensor.data = np.stack([tensor.array] * self["invokes"]), None
                self.unusual = "its parameters are computed at run time"
        return layer

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def shape(self) -> Shape:
        """Of the main input, for a declaration that is `shaped`."""
        return self.by_axis("")

    def by_axis(self, prefix: str) -> tuple[Any, ...]:
        """The values named `prefix` and an axis, for each axis that the main input has."""
        return tuple(self.values[prefix + axis] for axis in DIMENSIONS[5 - self["rank"] :])

    def axis(self, rank: int) -> int:
        """What `axis_parts` say, for a tensor of that rank. It may be negative."""
        place: int = rank - 1 - self["axis_from_end"] % rank
        return place - rank if self["negative_axis"] else place

    def tensor(
        self, name: str, shape: Sequence[int], dtype: str = "", like: Tensor | None = None
    ) -> Tensor:
        """Quantized `like` another, or else by the values `name_scale` and `name_zero`, if any."""
        if like:
            return Tensor("", like.dtype, tuple(shape), like.scales, like.zero_points)
        scale, zero = self.values.get(f"{name}_scale"), self.values.get(f"{name}_zero", 0)
        return quantized(dtype or self.dtype, shape, scale, zero)

    def input(
        self, name: str, own: Tensor, *, constant: bool = False, tied: bool = False
    ) -> Tensor:
        """`own`, with the point's array. If `tied`, a stand-in must be quantized as that is."""
        array = self.values[name]
        if constant:
            own.data = array[0].view(own.dtype)
            return own
        tensor = self.inputs[name] = self.given.get(name, own)
        if tensor is own:
            self.fed[own] = _recast(array, (len(array), *own.shape), own.dtype)
        elif _form(tensor, tied) != _form(own, tied) or not _is_usual(tensor):
            raise PreconditionError(f"the tensor that is given for {name} suits it")
        return tensor

    def x(self, shape: Sequence[int] | None = None) -> Tensor:
        """The main input."""
        return self.input("x", self.tensor("x", self.shape if shape is None else shape))

    def several(self, x: Tensor, shape: Sequence[int], count: int) -> list[Tensor]:
        """`x`, and more like it of that `shape`. They are cut from `x2`. The fourth is `x`."""
        found, size = [x], math.prod(shape)
        for place in range(1, count):
            own = self.tensor("", shape, like=x)
            if place == 1 and own.shape == x.shape:
                found.append(self.input("x2", own, constant=self["x2_constant"], tied=True))
            elif place == 3:
                found.append(x)
            else:
                rows = self["x2"].reshape(self["invokes"], -1)
                array = rows.take(np.arange(place, place + size) % rows.shape[1], axis=1)
                self.fed[own] = array.reshape(-1, *shape).view(x.dtype)
                found.append(own)
        return found

    def layer(self, inputs: Sequence[Tensor | None], *outputs: Tensor, **options: Any) -> Layer:
        return Layer(0, self.operator.name, tuple(inputs), outputs, options)


def quantized(dtype: str, shape: Sequence[int], scale: Any, zero: int = 0) -> Tensor:
    """`scale` is None, a number, or an array with one for each channel."""
    if scale is None:
        return Tensor("", dtype, tuple(shape))
    scales = np.array(scale, np.float32, ndmin=1)
    return Tensor("", dtype, tuple(shape), scales, np.array([zero] * len(scales)))


def constant(values: Any, dtype: str = "int32") -> Tensor:
    array = np.array(values, dtype)
    return Tensor("", dtype, array.shape, data=array)


def packed(weights: Array) -> Array:
    """From int8 to int4: two to a byte, with the low half first."""
    halves = np.append(weights, np.zeros(weights.size % 2, np.int8)) & 15
    return np.asarray(halves[::2] | halves[1::2] << 4)


def flag(name: str) -> Scalar:
    return Scalar(name, "bool")


def number(name: str, low: int, high: int) -> Scalar:
    return Scalar(name, "int32_t", low, high)


def activation() -> Scalar:
    """The schema's numbers for none, RELU, RELU_N1_TO_1 and RELU6."""
    return Scalar("activation", "int32_t", choices=(0, 0, 0, 1, 2, 3))


def axis_parts() -> list[Scalar]:
    return [number("axis_from_end", 0, 4), flag("negative_axis")]


def zero_point(dtype: str, name: str) -> list[Scalar]:
    """The specification gives int16 none."""
    limits = {"int8": (-128, 127), "uint8": (0, 255)}
    return [number(f"{name}_zero", *limits[dtype])] if dtype in limits else []


def quantization(dtype: str, name: str) -> list[Scalar]:
    """A type's range mostly stands for 1 to 32, which is what trained layers have."""
    if dtype not in _STEPS:
        return []
    step = _STEPS[dtype]
    scale = Scale(f"{name}_scale", step * _SPANS[0], step * _SPANS[1], (step, step * 32), step * 16)
    return [scale, *zero_point(dtype, name)]


def data(name: str, dtype: str, shape: str, *bounds: float) -> Input:
    """An input, with a first dimension for the invokes."""
    if dtype == "bool":
        return Input(name, "uint8", f"invokes {shape}", 0, 1)
    return Input(name, dtype, f"invokes {shape}", *bounds)


def shaped(
    dtype: str,
    layer: Callable[[Draft], Layer],
    parts: Sequence[Argument] = (),
    *,
    ranks: tuple[int, int] = (0, 5),
    bounds: Sequence[float] = (),
    draw: Callable[[Dice], dict[str, Any]] = lambda _: {},
    share: int = 1,
    chains: bool = True,
) -> Declaration:
    """For an operator whose main input `x` has any shape, and that `share` of the budget.

    Its `rank` is `least_rank`, or more if its axes need that, so any lengths make a legal point.
    One that `chains` is defined for all values, and so may take another layer's output.
    """
    usual = [rank for rank in _RANKS if ranks[0] <= rank <= ranks[1]]

    def drawn(dice: Dice) -> dict[str, Any]:
        return _pins(_lengths(dice, dice.pick(usual), share)) | draw(dice)

    def takes(shape: Shape) -> Values | None:
        return _pins(shape) if chains and ranks[0] <= len(shape) <= ranks[1] else None

    x = data("x", dtype, " ".join(DIMENSIONS), *bounds)
    needed = "5 if outer > 1 else 4 if n > 1 else 3 if h > 1 else 2 if w > 1 else int(c > 1)"
    return Declaration(
        {axis: SIZE if place < ranks[1] else [1] for place, axis in enumerate(DIMENSIONS[::-1])},
        [x, number("least_rank", *ranks), *quantization(dtype, "x"), *parts],
        layer,
        drawn,
        takes,
        {"rank": f"max(least_rank, {needed})"},
    )


def channels(dice: Dice, others: int) -> int:
    """A length that fits the budget, when each channel has so many `others`."""
    room = min(SIZE[-1], max(4, dice.budget // others))
    if dice.large:
        return dice.count(room)
    wanted = length(dice)
    return wanted if wanted <= room else dice.between(1, room)


def _pins(shape: Sequence[int]) -> dict[str, Any]:
    lengths = (1,) * (5 - len(shape)) + tuple(shape)
    return dict(zip(DIMENSIONS, lengths, strict=True), least_rank=len(shape))


def _lengths(dice: Dice, rank: int, share: int) -> list[int]:
    """Short ones, and one that may be long: mostly the last."""
    lengths = [dice.pick((1, 2, 2, 3, 3, 4, 5)) for _ in range(rank)]
    if rank:
        place = rank - 1 if dice.chance(0.6) else dice.between(0, rank - 1)
        lengths[place] = channels(dice, share * math.prod(lengths) // lengths[place])
    return lengths


def _form(tensor: Tensor, with_scale: bool) -> tuple[Any, ...]:
    scale = (tensor.scale, tensor.zero_point) if with_scale and tensor.is_quantized else None
    return tensor.dtype, tensor.shape, tensor.is_quantized, scale


def _is_usual(tensor: Tensor) -> bool:
    """Whether it is quantized as an input of its type could be drawn."""
    if not tensor.is_quantized:
        return True
    step = _STEPS[tensor.dtype]
    is_centered = tensor.dtype != "int16" or not tensor.zero_point
    return is_centered and step * _SPANS[0] <= tensor.scale <= step * _SPANS[1]


def _recast(array: Array, shape: Shape, dtype: str) -> Array:
    """Unlike `reshape`, this keeps the array's recipe."""
    if isinstance(array.base, bytes) and len(array.base) == array.nbytes:
        return np.ndarray(shape, dtype, array.base)
    return array.reshape(shape).view(dtype)
