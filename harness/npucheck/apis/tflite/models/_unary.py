"""Operators on each element of one tensor: activations, functions, and changes of type."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tflite import ActivationFunctionType as Activation
from tflite import TensorType

from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    ROUNDOFF,
    Allowed,
    Evaluation,
    either,
    exactly,
    limits_of,
    no_reference_for,
)
from npucheck.apis.tflite.models._operator import (
    QUANTIZED,
    Declaration,
    Definition,
    Draft,
    Scale,
    flag,
    quantization,
    quantized,
    shaped,
    zero_point,
)
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._parameters import Argument, Scalar

_ALL = ("int8", "int16", "float32")
# The output's scale and zero point, where the specification fixes them.
_FIXED = {
    ("LOGISTIC", "int8"): (2.0**-8, -128),
    ("TANH", "int8"): (2.0**-7, 0),
    ("LOGISTIC", "int16"): (2.0**-15, 0),
    ("TANH", "int16"): (2.0**-15, 0),
}
_ALL_BUT = 1.01e-3
_DOMAINS = {"EXP": (-80, 80), "SQRT": (0, 100), **dict.fromkeys(("LOG", "RSQRT"), (2.0**-20, 100))}
_REQUANTIZED = (
    *("int8", "int8 to int16", "int8 to int32", "int8 to uint8", "uint8 to int8"),
    *("int16", "int16 to int8", "int16 to int32", "int32 to int8", "int32 to int16"),
)
_CASTS = (
    *("int8 to int32", "int8 to float32", "int16 to int32", "int16 to float32", "int32 to int8"),
    *(
        "int32 to float32",
        "float32 to int16",
        "float32 to int32",
        "bool to int32",
        "bool to float32",
    ),
)


def logistic(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


class _Function(NamedTuple):
    """A float's error is `relative` roundings of the result, and `absolute` roundings of 1.

    `steps` is the error in each quantized type, in steps of the output.
    """

    real: Callable[[Array], Array]
    relative: int = 0
    absolute: int = 0
    steps: tuple[int, ...] = ()

    @property
    def types(self) -> list[str]:
        return [*QUANTIZED[: len(self.steps)], "float32"]

    def reference(self, e: Evaluation) -> Allowed:
        dtype, x = e.dtype(0, among=" ".join(self.types)), e.real(0)
        real = self.real(x)
        if dtype == "float32":
            return e.near(real, ROUNDOFF * (self.relative * np.abs(real) + self.absolute))
        if np.isnan(real).any():
            raise UncheckableError("it is not defined for this input")
        # A scale that is all but a power of two may be taken for that power.
        octave = math.log2(e.layer.input(0).scale)
        is_taken = dtype == "int16" and abs(octave - round(octave)) < _ALL_BUT
        other = self.real(x * 2 ** (round(octave) - octave)) if is_taken else real
        steps = self.steps[QUANTIZED.index(dtype)]
        return e.between(np.minimum(real, other), np.maximum(real, other), steps)


_FUNCTIONS = {
    "CEIL": _Function(np.ceil),
    "FLOOR": _Function(np.floor),
    "ROUND": _Function(np.rint),
    "NEG": _Function(np.negative),
    "SQUARE": _Function(np.square, 1),
    "SQRT": _Function(np.sqrt, 4),
    "RSQRT": _Function(lambda x: 1 / np.sqrt(x), 8, 0, (1,)),
    "EXP": _Function(np.exp, 8),
    "LOG": _Function(np.log, 8, 2),
    "SIN": _Function(np.sin, 8, 2),
    "COS": _Function(np.cos, 8, 2),
    "ELU": _Function(lambda x: np.where(x < 0, np.expm1(x), x), 8, 4, (1,)),
    "HARD_SWISH": _Function(lambda x: x * np.clip(x + 3, 0, 6) / 6, 8, 8, (1,)),
    # In 16 bits these are tables of 256 entries, with straight lines between them.
    "LOGISTIC": _Function(logistic, 8, 4, (1, 3)),
    "TANH": _Function(np.tanh, 8, 4, (1, 5)),
}


def _rescaled(e: Evaluation, centered: Array, *factors: float) -> Array:
    ratio = e.numerics.ratio([e.layer.input(0).scale, *factors], e.layer.output.scale)
    return e.numerics.rescaled(centered, ratio)


def _clamp(activation: int, e: Evaluation) -> Allowed:
    if e.dtype(0) == "float32":
        return e.near(np.clip(e.real(0), *e.limits(activation)), 0)
    return e.finished(_rescaled(e, e.centered(0)), activation)


def _absolute(e: Evaluation) -> Allowed:
    if e.dtype(0) == "float32":
        return e.near(np.abs(e.real(0)), 0)
    return e.finished(_rescaled(e, np.abs(e.centered(0))))


def _leaky_relu(e: Evaluation) -> Allowed:
    alpha = e.layer.option("Alpha")
    if e.dtype(0) == "float32":
        real = np.where(e.array(0) > 0, 1, alpha) * e.real(0)
        return e.near(real, ROUNDOFF * np.abs(real))
    x = e.centered(0)
    above = _rescaled(e, x)
    found = e.finished(np.where(x >= 0, above, _rescaled(e, x, alpha)))
    if alpha >= 0 or e.numerics.close:
        return found
    # The sign may be changed after the rounding.
    return either(found, e.finished(np.where(x >= 0, above, -_rescaled(e, x, -alpha))))


def _logical_not(e: Evaluation) -> Allowed:
    e.dtype(0, among="bool")
    return exactly(np.logical_not(e.array(0)))


def _require_one_scale(*tensors: Tensor) -> None:
    if any(each.scales.size != 1 or each.dtype in ("int4", "int64") for each in tensors):
        raise UncheckableError("npucheck has a reference only for one scale, and 8 to 32 bits")


def _quantize(e: Evaluation) -> Allowed:
    """A float that lies halfway, to within its precision, may go either way."""
    _require_one_scale(e.layer.output)
    if e.layer.input(0).dtype == "float32":
        return e.near(e.real(0), 4 * ROUNDOFF * np.nan_to_num(np.abs(e.real(0))), 0.5)
    _require_one_scale(e.layer.input(0))
    return e.finished(_rescaled(e, e.centered(0)))


def _dequantize(e: Evaluation) -> Allowed:
    x = e.layer.input(0)
    if e.layer.output.dtype != "float32":
        raise no_reference_for(x, e.layer.output)
    if x.dtype == "float16":
        return e.near(e.array(0).astype(np.float64), 0)
    return e.near(e.real(0), 2 * ROUNDOFF * np.abs(e.real(0)))


def _cast(e: Evaluation) -> Allowed:
    x, dtype = e.array(0), e.layer.output.dtype
    if "int" in dtype:
        least, most = limits_of(dtype)
        if not least <= x.min().item() <= x.max().item() <= most:
            raise UncheckableError("a value does not fit the new type, so no result is defined")
    return exactly(x.astype(dtype))


def _layer(draft: Draft) -> Layer:
    """`gain` is the input's scale over the output's."""
    name, x = draft.operator.name, draft.x()
    if not x.is_quantized or draft.values.get("same_scale"):
        y = draft.tensor("y", x.shape, like=x)
    elif (name, x.dtype) in _FIXED:
        y = quantized(x.dtype, x.shape, *_FIXED[name, x.dtype])
    else:
        scale = x.scale**-0.5 / 256 if name == "RSQRT" else x.scale
        y = quantized(x.dtype, x.shape, scale / draft["gain"], draft.values.get("y_zero", 0))
    return draft.layer([x], y, **({"Alpha": draft["alpha"]} if name == "LEAKY_RELU" else {}))


def _declare(name: str, dtype: str) -> Declaration:
    parts: list[Argument] = []
    if dtype in QUANTIZED and (name, dtype) not in _FIXED:
        parts += [Scale("gain", 1 / 8, 8, (1 / 2, 3), 1), *zero_point(dtype, "y")]
        parts += [] if name == "RSQRT" else [flag("same_scale")]
    if name == "LEAKY_RELU":
        parts.append(Scalar("alpha", "float", choices=(0.5, 0.2, 0.01, 0.1, 0.3, 0, 1, 2.5, -0.25)))
    bounds = _DOMAINS.get(name, ()) if dtype == "float32" else ()
    declared = shaped(dtype, _layer, parts, bounds=bounds, chains=name not in _DOMAINS)
    if (name, dtype) == ("RSQRT", "int8"):
        draw = declared.draw
        declared.draw = lambda dice: draw(dice) | {"x_zero": -128}
        declared.requires = ["x_zero == -128"]
    return declared


def _declare_conversion(types: str) -> Declaration:
    """With a `gain` of 1, the ranges of the two types stand for the same numbers."""
    old, new = types.split()[0], types.split()[-1]
    bits = {"int8": 8, "uint8": 8, "int16": 16, "int32": 22}

    def layer(draft: Draft) -> Layer:
        x = draft.x()
        if "gain" not in draft.values:
            return draft.layer([x], draft.tensor("y", x.shape, new))
        scale = x.scale * 2.0 ** (bits[old] - bits[new]) / draft["gain"]
        return draft.layer([x], quantized(new, x.shape, scale, draft.values.get("y_zero", 0)))

    parts: list[Argument] = [*quantization(new, "y")]
    if old != "float32":
        parts = [Scale("gain", 1 / 8, 8, (1 / 2, 2), 1), *zero_point(new, "y")]
    if old == "int32":
        parts.append(Scale("x_scale", 2.0**-24, 2.0**-14, (2.0**-22, 2.0**-17), 2.0**-18))
    bounds = {"int32": (-(2**21), 2**21), "float32": (-3, 3)}.get(old, ())
    return shaped(old, layer, parts, bounds=bounds, chains=not bounds)


def _dequantize_layer(draft: Draft) -> Layer:
    """A converter that quantizes only the weights gives them a scale for each channel."""
    x = draft.tensor("x", draft.shape)
    if draft.values.get("by_channel") and x.size > 1:
        axis = int(np.argmax(x.shape))
        x = quantized(x.dtype, x.shape, x.scale * (1 + np.arange(x.shape[axis]) % 5 / 4))
        x.axis, draft.unusual = axis, "its input has a scale for each channel, and is no constant"
    return draft.layer([draft.input("x", x)], quantized("float32", x.shape, None))


def _declare_dequantize(types: str) -> Declaration:
    dtype = types.split()[0]
    if dtype != "int8":
        return shaped(dtype, _dequantize_layer)

    def draw(dice: Dice) -> dict[str, Any]:
        return {"by_channel": dice.chance(0.15)}

    return shaped(dtype, _dequantize_layer, [flag("by_channel")], draw=draw)


def _declare_cast(types: str) -> Declaration:
    old, _, new = types.split()
    kinds = [getattr(TensorType, each.upper()) for each in (old, new)]

    def layer(draft: Draft) -> Layer:
        x = draft.input("x", quantized(old, draft.shape, None))
        return draft.layer(
            [x], quantized(new, x.shape, None), InDataType=kinds[0], OutDataType=kinds[1]
        )

    bounds: Any = limits_of(new) if types == "int32 to int8" else ()
    declared = shaped(old, layer, bounds=bounds, chains=old == "bool")
    unused = ("x_scale", "x_zero")
    declared.parts = [each for each in declared.parts if getattr(each, "name", "") not in unused]
    return declared


DEFINITIONS = {
    **{
        name: Definition(function.types, partial(_declare, name), function.reference)
        for name, function in _FUNCTIONS.items()
    },
    "RELU": Definition(_ALL, partial(_declare, "RELU"), partial(_clamp, Activation.RELU)),
    "RELU6": Definition(_ALL, partial(_declare, "RELU6"), partial(_clamp, Activation.RELU6)),
    "ABS": Definition(_ALL, partial(_declare, "ABS"), _absolute),
    "LEAKY_RELU": Definition(_ALL, partial(_declare, "LEAKY_RELU"), _leaky_relu),
    "LOGICAL_NOT": Definition(["bool"], partial(_declare, "LOGICAL_NOT"), _logical_not),
    "QUANTIZE": Definition(
        ("float32 to int8", "float32 to int16", *_REQUANTIZED), _declare_conversion, _quantize
    ),
    "DEQUANTIZE": Definition(
        ("int8 to float32", "uint8 to float32", "int16 to float32"),
        _declare_dequantize,
        _dequantize,
    ),
    "CAST": Definition(_CASTS, _declare_cast, _cast),
}
