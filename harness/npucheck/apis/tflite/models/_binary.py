"""Operators on two tensors that broadcast: arithmetic, comparisons and logic."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    ROUNDOFF,
    Allowed,
    Evaluation,
    exactly,
    limits_of,
    no_reference_for,
    require_same_scales,
    require_small,
)
from npucheck.apis.tflite.models._operator import (
    DIMENSIONS,
    QUANTIZED,
    Declaration,
    Definition,
    Draft,
    Scale,
    activation,
    data,
    flag,
    number,
    quantization,
    quantized,
    shaped,
    zero_point,
)
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_NUMBERS = "int8 int16 int32 float32"
# The bits by which each side is shifted up, before the two are brought to one scale.
_HEADROOM = {"int8": 20, "int16": 15}
_HEADROOM_FOR_SQUARES = {"int8": 7, "int16": 0}
# A quantized comparison rounds each side to a multiple of this.
_COMPARED_TO = 2.0**-8
_FUSING = ("ADD", "SUB", "MUL", "DIV")
_TIED = ("MAXIMUM", "MINIMUM", "SELECT_V2", "LOGICAL_AND", "LOGICAL_OR")
_DIVIDING = ("DIV", "FLOOR_DIV", "FLOOR_MOD")
# Such that no result overflows.
_INT32_REACH = {"ADD": 2**30 - 1, "SUB": 2**30 - 1, "MUL": 46340, "SQUARED_DIFFERENCE": 23170}
_COMPARISONS = {
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
}


def _plain(function: Callable[..., Array], e: Evaluation, roundings: int = 1) -> Allowed:
    """In float32, or in int32 with no scales."""
    if e.layer.output.dtype == "float32":
        real = function(e.real(0), e.real(1))
        return e.near(real, roundings * ROUNDOFF * np.abs(real))
    if e.layer.output.is_quantized:
        raise UncheckableError("npucheck has no reference for it in int32 with a scale")
    result, (least, most) = function(e.centered(0), e.centered(1)), limits_of("int32")
    if not least <= result.min() <= result.max() <= most:
        raise UncheckableError("it overflows on this input, so no result is defined")
    return e.finished(np.asarray(result))


def _on_one_scale(e: Evaluation, headroom: int) -> tuple[Array, Array, float]:
    """Both sides, and the scale that they had before they were shifted up."""
    scales = [e.layer.input(place).scale for place in (0, 1)]
    common = 2 * max(scales)
    one, other = (
        e.numerics.rescaled(e.centered(place) << headroom, e.numerics.ratio([scale], common))
        for place, scale in enumerate(scales)
    )
    return one, other, common


def _add(function: Callable[..., Array], e: Evaluation) -> Allowed:
    if (dtype := e.dtype(0, 1, among=_NUMBERS)) not in QUANTIZED:
        return _plain(function, e)
    one, other, common = _on_one_scale(e, _HEADROOM[dtype])
    ratio = e.numerics.ratio([common], 2 ** _HEADROOM[dtype] * e.layer.output.scale)
    return e.finished(e.numerics.rescaled(function(one, other), ratio))


def _multiply(e: Evaluation) -> Allowed:
    if e.dtype(0, 1, among=_NUMBERS) not in QUANTIZED:
        return _plain(np.multiply, e)
    ratio = e.numerics.ratio([e.layer.input(0).scale, e.layer.input(1).scale], e.layer.output.scale)
    return e.finished(e.numerics.rescaled(e.centered(0) * e.centered(1), ratio))


def _squared_difference(e: Evaluation) -> Allowed:
    if (dtype := e.dtype(0, 1, among=_NUMBERS)) not in QUANTIZED:
        return _plain(lambda one, other: (one - other) ** 2, e, 4)
    headroom = _HEADROOM_FOR_SQUARES[dtype]
    one, other, common = _on_one_scale(e, headroom)
    ratio = e.numerics.ratio([common, common], 4**headroom * e.layer.output.scale)
    return e.finished(e.numerics.rescaled((one - other) ** 2, ratio))


def _divide(e: Evaluation) -> Allowed:
    dtype = e.dtype(0, 1, among=_NUMBERS)
    if dtype == "float32":
        return _plain(np.divide, e, 4)  # It may multiply by a reciprocal.
    if not e.centered(1).all():
        raise UncheckableError("it divides by zero on this input")
    if dtype == "int32":
        return _plain(lambda one, other: (one - np.fmod(one, other)) // other, e)
    return e.near(e.real(0) / e.real(1), 0, 1)


def _floor_divide(e: Evaluation) -> Allowed:
    """A quotient just below a whole number may be rounded up to it first."""
    e.dtype(0, 1, among="float32")
    real = e.real(0) / e.real(1)
    error = 2 * ROUNDOFF * np.abs(real) * (real != np.rint(real))
    low, high = np.floor(real - error), np.floor(real + error)
    return e.between(low - np.abs(low) * ROUNDOFF, high + np.abs(high) * ROUNDOFF)


def _floor_modulo(e: Evaluation) -> Allowed:
    e.dtype(0, 1, among="float32")
    return _plain(np.mod, e)


def _choose(function: Callable[..., Array], e: Evaluation) -> Allowed:
    e.dtype(0, 1, among=f"{_NUMBERS} int64 bool")
    require_same_scales(e.layer.input(0), e.layer.input(1), e.layer.output)
    return exactly(function(e.array(0), e.array(1)))


def _compare(function: Callable[..., Array], e: Evaluation) -> Allowed:
    one, other = e.layer.input(0), e.layer.input(1)
    if one.dtype != other.dtype:
        raise no_reference_for(one, other)
    if not one.is_quantized:
        return exactly(function(e.array(0), e.array(1)))
    difference = e.real(0) - e.real(1)
    strict, tied = function(difference, 0), function(0, 0)
    is_near = np.abs(difference) <= 1.5 * _COMPARED_TO
    # With one scale both sides are rounded alike, so their order is kept.
    other_way = np.where(is_near, tied, strict) if one.scale == other.scale else strict ^ is_near
    return Allowed(np.asarray(strict & other_way), np.asarray(strict | other_way))


def _prelu(e: Evaluation) -> Allowed:
    x, slopes, out = e.layer.input(0), e.layer.input(1), e.layer.output
    if e.dtype(0) == "float32":
        e.dtype(1)
        return _plain(lambda x, slope: np.where(x >= 0, x, x * slope), e)
    centered, numerics = e.centered(0), e.numerics
    above = numerics.rescaled(centered, numerics.ratio([x.scale], out.scale))
    ratio = numerics.ratio([x.scale, slopes.scale], out.scale)
    below = numerics.rescaled(np.minimum(centered, 0) * e.centered(1), ratio)
    return e.finished(np.where(centered >= 0, above, below))


def _select(e: Evaluation) -> Allowed:
    e.dtype(1, 2, among=f"{_NUMBERS} int64 bool")
    require_same_scales(e.layer.input(1), e.layer.input(2), e.layer.output)
    return exactly(np.where(e.array(0), e.array(1), e.array(2)))


def broadcast_parts(
    name: str, dtype: str, *bounds: float, axes: Sequence[str] = DIMENSIONS, then: str = ""
) -> list[Any]:
    """An input. `name_shared` has a bit for each of `axes` that it lacks, from the last."""
    bits = reversed(range(len(axes)))
    lengths = [f"({x}-1)*(1-({name}_shared>>{bit})%2)+1" for x, bit in zip(axes, bits, strict=True)]
    tensor = data(name, dtype, " ".join([*lengths, then]), *bounds)
    return [tensor, number(f"{name}_shared", 0, 2 ** len(axes) - 1), flag(f"{name}_short")]


def broadcast_shape(draft: Draft, name: str) -> Sequence[int]:
    """With `name_short`, it has no leading ones."""
    shape = list(draft[name].shape[6 - draft["rank"] :])
    while draft.values.get(f"{name}_short") and shape[:1] == [1]:
        del shape[0]
    return shape


def draw_shared(dice: Dice) -> int:
    """Often no axis, all but the last, or all."""
    return dice.pick((0, 0, 0, 30, 31, dice.between(0, 31), dice.between(0, 31)))


def _output(name: str, draft: Draft, x: Tensor, x2: Tensor) -> Tensor:
    """`gain` is about how much of the largest result the output's range leaves out."""
    shape = np.broadcast_shapes(x.shape, x2.shape)
    if name in _COMPARISONS:
        return quantized("bool", shape, None)
    if name in _TIED or not x.is_quantized:
        return draft.tensor("y", shape, like=x)
    reach = limits_of(x.dtype)[1] + 1
    larger = max(x.scale, x2.scale)
    scale = {
        "MUL": x.scale * x2.scale * reach,
        "DIV": x.scale / x2.scale / 16,
        "SQUARED_DIFFERENCE": 4 * larger**2 * reach,
        "PRELU": x.scale,
    }.get(name, 2 * larger)
    return quantized(x.dtype, shape, scale / draft["gain"], draft.values.get("y_zero", 0))


def _layer(name: str, draft: Draft) -> Layer:
    x = draft.x(broadcast_shape(draft, "x"))
    shape = broadcast_shape(draft, "x2")
    if name == "PRELU":
        own = quantized(
            "int8" if x.is_quantized else x.dtype,
            shape,
            draft.values.get("slope_scale"),
            draft.values.get("x2_zero", 0),
        )
    else:
        own = draft.tensor("x2", shape, like=x if name in _TIED or draft["same_scale"] else None)
    x2 = draft.input("x2", own, constant=draft["x2_constant"], tied=name in _TIED)
    options = {"FusedActivationFunction": draft["activation"]} if name in _FUSING else {}
    if name in ("ADD", "SUB"):
        options["PotScaleInt16"] = False
    inputs = [x2, x] if draft.values.get("swapped") else [x, x2]
    if name == "SELECT_V2":
        mask = quantized("bool", broadcast_shape(draft, "mask"), None)
        shape = np.broadcast_shapes(x.shape, x2.shape, mask.shape)
        return draft.layer([draft.input("mask", mask), *inputs], draft.tensor("y", shape, like=x))
    return draft.layer(inputs, _output(name, draft, x, x2), **options)


def _parts(name: str, dtype: str) -> list[Any]:
    parts: list[Any] = [number("x_shared", 0, 31), flag("x2_constant")]
    parts += [activation()] if name in _FUSING else []
    parts += broadcast_parts("mask", "bool") if name == "SELECT_V2" else []
    parts += [] if name in (*_DIVIDING, "PRELU") else [flag("swapped")]
    if name in _TIED:
        return parts
    if name != "PRELU":
        parts += [flag("same_scale"), *quantization(dtype, "x2")]
    elif dtype in QUANTIZED:
        parts += [Scale("slope_scale", 2.0**-11, 2.0**-6, (2.0**-9, 2.0**-7), 2.0**-7)]
        parts += zero_point(dtype, "x2")
    if dtype in QUANTIZED and name not in _COMPARISONS:
        parts += [Scale("gain", 1 / 8, 16, (1 / 2, 4), 1), *zero_point(dtype, "y")]
    return parts


def _declare(name: str, dtype: str) -> Declaration:
    reach = _INT32_REACH.get(name, 2**31 - 1)
    bounds = (-reach, reach) if dtype == "int32" else ()

    def draw(dice: Dice) -> dict[str, Any]:
        shared = draw_shared(dice)
        drawn = {"x_shared": 0, "x2_shared": shared, "x2_constant": dice.chance(0.25)}
        if name != "PRELU" and dice.chance(0.2):
            drawn["x_shared"] = dice.between(0, 31) & ~shared
        if name == "SELECT_V2":
            drawn["mask_shared"] = draw_shared(dice)
        if name not in (*_TIED, "PRELU"):
            drawn["same_scale"] = dice.chance(0.6 if name in _COMPARISONS else 0.15)
        return drawn

    of_x2 = "int8" if (name, dtype) == ("PRELU", "int16") else dtype
    parts = [*broadcast_parts("x2", of_x2, *bounds), *_parts(name, dtype)]
    chains = name not in _DIVIDING and dtype != "int32"
    declared = shaped(dtype, partial(_layer, name), parts, draw=draw, share=2, chains=chains)
    takes = declared.takes
    declared.parts = [broadcast_parts("x", dtype, *bounds)[0], *declared.parts[1:]]
    declared.takes = lambda shape: (pins := takes(shape)) and {**pins, "x_shared": 0}
    if name in _DIVIDING:
        declared.adjust, declared.requires = _without_zeros, [_divides_by_no_zero]
    elif name in _COMPARISONS:
        declared.adjust = _with_ties
    elif name == "PRELU":
        declared.requires = ["x_shared == 0"]
    return declared


def _divisor_zero(values: Values) -> Any:
    return values.get("x_zero" if values["same_scale"] else "x2_zero", 0)


def _is_near_zero(values: Values) -> Array:
    return np.asarray(np.abs(values["x2"].astype(np.float64) - _divisor_zero(values)) < 2.0**-10)


def _without_zeros(values: Values) -> Values:
    is_zero, zero = _is_near_zero(values), _divisor_zero(values)
    if not is_zero.any():
        return {}
    return {"x2": np.where(is_zero, zero - 1 if zero > 0 else zero + 1, values["x2"])}


def _divides_by_no_zero(values: Values) -> bool:
    """no divisor is zero"""
    return not _is_near_zero(values).any()


def _with_ties(values: Values, dice: Dice) -> Values:
    """Equal elements are what tells one comparison from the next."""
    x, x2 = values["x"], values["x2"]
    if dice.chance(0.5):
        return {}
    tied = x2.copy().reshape(-1)
    tied[::2] = np.resize(x, x2.size)[::2]
    return {"x2": tied.reshape(x2.shape)}


def _define(name: str, types: str, reference: Any) -> Definition:
    def guarded(e: Evaluation) -> Any:
        require_small(np.broadcast_shapes(*(each.shape for each in e.layer.inputs if each)))
        return reference(e)

    return Definition(types.split(), partial(_declare, name), guarded)


DEFINITIONS = {
    name: _define(name, types, reference)
    for name, types, reference in (
        ("ADD", _NUMBERS, partial(_add, np.add)),
        ("SUB", _NUMBERS, partial(_add, np.subtract)),
        ("MUL", _NUMBERS, _multiply),
        ("DIV", "int8 int32 float32", _divide),
        ("SQUARED_DIFFERENCE", _NUMBERS, _squared_difference),
        ("FLOOR_DIV", "float32", _floor_divide),
        ("FLOOR_MOD", "float32", _floor_modulo),
        ("MAXIMUM", _NUMBERS, partial(_choose, np.maximum)),
        ("MINIMUM", _NUMBERS, partial(_choose, np.minimum)),
        ("LOGICAL_AND", "bool", partial(_choose, np.logical_and)),
        ("LOGICAL_OR", "bool", partial(_choose, np.logical_or)),
        ("PRELU", "int8 int16 float32", _prelu),
        ("SELECT_V2", "int8 int16 float32", _select),
        *((name, _NUMBERS, partial(_compare, each)) for name, each in _COMPARISONS.items()),
    )
}
