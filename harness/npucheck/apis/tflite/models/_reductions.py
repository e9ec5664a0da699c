"""Operators that combine the elements along some axes: reductions, running sums and softmax."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tflite import TensorType

from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    ROUNDOFF,
    Allowed,
    Evaluation,
    exactly,
    limits_of,
    require_same_scales,
    sum_error,
)
from npucheck.apis.tflite.models._operator import (
    DIMENSIONS,
    QUANTIZED,
    Declaration,
    Definition,
    Draft,
    Scale,
    Shape,
    axis_parts,
    constant,
    data,
    flag,
    number,
    quantized,
    shaped,
    zero_point,
)
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._parameters import Argument, Scalar

_ALL, _NARROW = ("int8", "int16", "float32"), ("int8", "float32")
# What rounding twice can be off by, with a little for the multiplier.
_ROUNDED_TWICE = 0.76
_LEAST_NORM = 1e-6
# In int8, a logit that is so far below its row's largest may give the least output.
_LEAST_CUT = 15.5
# The output's scale and zero point, which the specification fixes.
_FIXED = {
    ("SOFTMAX", "int8"): (2.0**-8, -128),
    ("SOFTMAX", "int8 to int16"): (2.0**-16, -32768),
    ("SOFTMAX", "int16"): (2.0**-15, 0),
    ("LOG_SOFTMAX", "int8"): (1 / 16, 127),
    ("L2_NORMALIZATION", "int8"): (2.0**-7, 0),
}


def _axes(e: Evaluation) -> tuple[int, ...]:
    places = range(len(e.layer.input(0).shape))
    return tuple({places[axis] for axis in e.integers(1)})


def _total(e: Evaluation, *, is_mean: bool) -> Allowed:
    dtype, x, axes = e.dtype(0), e.layer.input(0), _axes(e)
    if dtype in QUANTIZED and not is_mean:
        ratio = e.numerics.ratio([x.scale], e.layer.output.scale)
        return e.finished(e.numerics.rescaled(e.centered(0).sum(axes), ratio))
    real = e.real(0)
    total = real.sum(axes)
    count = real.size // total.size
    divisor = count if is_mean else 1
    if dtype in QUANTIZED:
        return e.near(total / divisor, 0, _ROUNDED_TWICE)
    return e.near(total / divisor, sum_error(count + 1, np.abs(real).sum(axes)) / divisor)


def _extreme(function: Callable[..., Array], e: Evaluation) -> Allowed:
    e.dtype(0, among="int8 int16 int32 float32 bool")
    require_same_scales(e.layer.input(0), e.layer.output)
    return exactly(function(e.array(0), _axes(e)))


def _place_of(function: Callable[..., Array], e: Evaluation) -> Allowed:
    """Of several that tie, the first."""
    (axis,) = _axes(e)
    return exactly(function(e.array(0), axis).astype(e.layer.output.dtype))


def _running_sum(e: Evaluation) -> Allowed:
    (axis,), real = _axes(e), e.real(0)

    def run(x: Array) -> Array:
        x = np.flip(x, axis) if e.layer.option("Reverse") else x
        sums = x.cumsum(axis) - (x if e.layer.option("Exclusive") else 0)
        return np.asarray(np.flip(sums, axis) if e.layer.option("Reverse") else sums)

    if e.dtype(0) in QUANTIZED:
        return e.near(run(real), 0, _ROUNDED_TWICE)
    magnitude = run(np.abs(real)) + np.abs(real) * ROUNDOFF
    return e.near(run(real), sum_error(real.shape[axis], magnitude))


def _add_all(e: Evaluation) -> Allowed:
    places = range(len(e.layer.inputs))
    dtype, terms = e.dtype(*places), np.stack([e.real(place) for place in places])
    if dtype in QUANTIZED:
        return e.near(terms.sum(0), 0, _ROUNDED_TWICE)
    return e.near(terms.sum(0), sum_error(len(terms), np.abs(terms).sum(0)))


def _exponents(e: Evaluation, beta: float) -> tuple[Array, Array, Array]:
    """Each element's distance below its row's largest, its exponential, and the row's total."""
    real = e.real(0) * beta
    below = real - real.max(-1, keepdims=True)
    powers = np.exp(below)
    return below, powers, powers.sum(-1, keepdims=True)


def _softmax(e: Evaluation) -> Allowed:
    x, y = e.layer.input(0), e.layer.output
    dtype = "int8" if (x.dtype, y.dtype) == ("int8", "int16") else e.dtype(0)
    below, powers, total = _exponents(e, e.layer.option("Beta"))
    shares, length = powers / total, x.shape[-1]
    if dtype == "float32":
        return e.near(shares, shares * ROUNDOFF * (24 + 2 * length - 4 * below))
    if dtype == "int8":  # Each term of the total is rounded to 19 bits.
        return e.near(shares, shares * (length + 2) * 2.0**-20, 1)
    # Two tables give the exponential and the reciprocal, each to about 2 in 2^15.
    errors = powers * 2.0**-13 + 2.0**-14
    in_all = errors.sum(-1, keepdims=True)
    error = (errors + shares * in_all) / np.maximum(total - in_all, 0.99) + shares * 2.0**-13
    return e.near(shares, error, 1)


def _log_softmax(e: Evaluation) -> Allowed:
    dtype, (below, _, total) = e.dtype(0, among="int8 float32"), _exponents(e, 1)
    real = below - np.log(total)
    if dtype == "int8":
        is_cut = below <= e.layer.input(0).scale - _LEAST_CUT
        return e.between(np.where(is_cut, -np.inf, real), real, 1)
    return e.near(real, ROUNDOFF * (24 + 2 * real.shape[-1] - 8 * real))


def _normalize(e: Evaluation) -> Allowed:
    dtype, real = e.dtype(0, among="int8 float32"), e.real(0)
    if e.layer.option("FusedActivationFunction"):
        raise UncheckableError("npucheck has no reference for it with a fused activation")
    squares = (real * real).sum(-1, keepdims=True)
    real = real / np.maximum(np.sqrt(squares), _LEAST_NORM)
    if dtype == "int8":
        return e.near(real, 0, 1)
    share = sum_error(real.shape[-1] + 7, squares) / np.maximum(squares, _LEAST_NORM**2)
    return e.near(real, np.abs(real) * share)


def _gain_parts(dtype: str) -> list[Argument]:
    if dtype not in QUANTIZED:
        return []
    return [flag("same_scale"), Scale("gain", 1 / 8, 8, (1 / 2, 3), 1), *zero_point(dtype, "y")]


def _output(draft: Draft, x: Tensor, shape: Shape, terms: int = 1) -> Tensor:
    """`gain` is the input's scale over the output's, once that has room for so many `terms`."""
    if draft.values.get("same_scale", True):
        return draft.tensor("y", shape, like=x)
    scale = x.scale * terms**0.75 / draft["gain"]
    return quantized(x.dtype, shape, scale, draft.values.get("y_zero", 0))


def _reduction(draft: Draft) -> Layer:
    """`reduced` has a bit for each axis, from the last, which is also what none stands for."""
    x, rank, keeps = draft.x(), draft["rank"], draft["keep_dims"]
    axes = [axis for axis in range(rank) if draft["reduced"] >> (rank - 1 - axis) & 1] or [rank - 1]
    shape = tuple(1 if n in axes else x.shape[n] for n in range(rank) if keeps or n not in axes)
    terms = x.size // int(np.prod(shape)) if draft.operator.name == "SUM" else 1
    listed = [axis - rank if draft["negative_axis"] else axis for axis in axes]
    listed = listed[::-1] if draft["backwards"] else listed
    if draft["repeats_axis"]:
        listed.append(axes[0])
        draft.unusual = "it lists an axis twice"
    given = listed[0] if len(listed) == 1 and draft["backwards"] else listed
    return draft.layer([x, constant(given)], _output(draft, x, shape, terms), KeepDims=keeps)


def _declare_reduction(dtype: str, *, rescales: bool = False) -> Declaration:
    parts: list[Argument] = [number("reduced", 0, 31), *(_gain_parts(dtype) if rescales else ())]
    parts += map(
        flag, ("keep_dims", "negative_axis", "backwards", "repeats_axis", "fed_parameters")
    )

    def draw(dice: Dice) -> dict[str, Any]:
        # 6 is the rows and columns of an image.
        reduced = dice.pick((6, 1 << dice.between(0, 3), dice.between(1, 31), dice.between(1, 31)))
        return {"reduced": reduced, "repeats_axis": dice.chance(0.04)}

    declared = shaped(dtype, _reduction, parts, ranks=(1, 5), draw=draw)
    if dtype == "int16" and rescales:
        declared.requires = [f"{' * '.join(DIMENSIONS)} <= {2**27 // limits_of(dtype)[1]}"]
    return declared


def _place(draft: Draft) -> Layer:
    x, axis = draft.x(), draft.axis(draft["rank"])
    shape, dtype = np.delete(x.shape, axis).tolist(), "int64" if draft["to_int64"] else "int32"
    inputs = [x, constant([axis] if draft["lists_axis"] else axis)]
    kind = getattr(TensorType, dtype.upper())
    return draft.layer(inputs, quantized(dtype, shape, None), OutputType=kind)


def _declare_place(dtype: str) -> Declaration:
    parts = [*axis_parts(), *map(flag, ("lists_axis", "to_int64", "fed_parameters"))]
    return shaped(
        dtype, _place, parts, ranks=(1, 5), draw=lambda dice: {"to_int64": dice.chance(0.1)}
    )


def _declare_running_sum(dtype: str) -> Declaration:
    def layer(draft: Draft) -> Layer:
        x, axis = draft.x(), draft.axis(draft["rank"])
        draft.unusual = "it is a quantized CUMSUM" if x.is_quantized else None
        y = _output(draft, x, x.shape, x.shape[axis])
        return draft.layer(
            [x, constant(axis)], y, Exclusive=draft["exclusive"], Reverse=draft["reverse"]
        )

    parts = [*axis_parts(), flag("exclusive"), flag("reverse"), *_gain_parts(dtype)]
    return shaped(dtype, layer, parts, ranks=(1, 5))


def _declare_add_all(dtype: str) -> Declaration:
    def layer(draft: Draft) -> Layer:
        x = draft.x()
        draft.unusual = "it is a quantized ADD_N" if x.is_quantized else None
        inputs = draft.several(x, x.shape, draft["count"])
        return draft.layer(inputs, _output(draft, x, x.shape, len(inputs)))

    parts = [data("x2", dtype, " ".join(DIMENSIONS)), number("count", 2, 6), *_gain_parts(dtype)]
    parts.append(flag("x2_constant"))
    return shaped(dtype, layer, parts, share=3)


def _along_rows(draft: Draft) -> Layer:
    x, operator = draft.x(), draft.operator
    scaling = _FIXED.get((operator.name, operator.types), (None,))
    y = quantized(operator.types.split()[-1], x.shape, *scaling)
    options = {"SOFTMAX": {"Beta": draft.values.get("beta")}}
    options["L2_NORMALIZATION"] = {"FusedActivationFunction": 0}
    return draft.layer([x], y, **options.get(operator.name, {}))


def _declare_rows(types: str, *parts: Scalar) -> Declaration:
    def draw(dice: Dice) -> dict[str, Any]:
        """At times a classifier's one long row."""
        if not dice.chance(0.08):
            return {}
        return dict.fromkeys(DIMENSIONS, 1) | {"c": dice.pick((256, 512, 1000, 1001))}

    return shaped(types.split()[0], _along_rows, parts, ranks=(1, 5), draw=draw)


def _declare_softmax(types: str) -> Declaration:
    return _declare_rows(types, Scalar("beta", "float", choices=(1, 1, 1, 1, 0.5, 2, 0.1, 3.3)))


_declare_total = partial(_declare_reduction, rescales=True)

DEFINITIONS = {
    "MEAN": Definition(_ALL, _declare_total, partial(_total, is_mean=True)),
    "SUM": Definition(_ALL, _declare_total, partial(_total, is_mean=False)),
    "REDUCE_MAX": Definition(_ALL, _declare_reduction, partial(_extreme, np.max)),
    "REDUCE_MIN": Definition(_ALL, _declare_reduction, partial(_extreme, np.min)),
    "REDUCE_ALL": Definition(["bool"], _declare_reduction, partial(_extreme, np.all)),
    "ARG_MAX": Definition(_NARROW, _declare_place, partial(_place_of, np.argmax)),
    "ARG_MIN": Definition(_NARROW, _declare_place, partial(_place_of, np.argmin)),
    "CUMSUM": Definition(_NARROW, _declare_running_sum, _running_sum),
    "ADD_N": Definition(_NARROW, _declare_add_all, _add_all),
    "SOFTMAX": Definition((*_ALL, "int8 to int16"), _declare_softmax, _softmax),
    "LOG_SOFTMAX": Definition(_NARROW, _declare_rows, _log_softmax),
    "L2_NORMALIZATION": Definition(_NARROW, _declare_rows, _normalize),
}
