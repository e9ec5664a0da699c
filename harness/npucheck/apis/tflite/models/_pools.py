"""Average, max and L2 pooling."""

from typing import Any

import numpy as np

from npucheck.apis.tflite.models import _windows as windows
from npucheck.apis.tflite.models._graph import Layer
from npucheck.apis.tflite.models._numerics import (
    Allowed,
    Evaluation,
    require_same_scales,
    sum_error,
)
from npucheck.apis.tflite.models._operator import (
    Declaration,
    Definition,
    Draft,
    channels,
    data,
    quantization,
)
from npucheck.core._case import Array
from npucheck.search._dice import Dice

_TYPES = ("int8", "int16", "float32")
# From 259 cells up, 16 bits cannot hold a sum of int8.
_GLOBAL = ((7, 7), (8, 8), (25, 5), (17, 17))


def _cells(e: Evaluation, x: Array, outside: Any = 0) -> Array:
    e.dtype(0)
    require_same_scales(e.layer.input(0), e.layer.output)
    size = e.layer.option("FilterHeight"), e.layer.option("FilterWidth")
    return windows.taps_of(x, size, windows.window_of(e.layer), outside)


def _totals(e: Evaluation, x: Array) -> Array:
    return np.asarray(_cells(e, x).sum(axis=(3, 4), dtype=np.float64))


def _counts(e: Evaluation) -> Array:
    """Of each window's cells that lie inside the image."""
    return _totals(e, np.ones((1, *e.layer.input(0).shape[1:3], 1), np.int8))


def _average(e: Evaluation) -> Allowed:
    x, counts = e.array(0), _counts(e)
    mean = _totals(e, x) / counts
    if x.dtype.kind == "f":
        return e.near(mean, sum_error(int(counts.max()) + 1, _totals(e, np.abs(x))) / counts)
    return e.finished(np.trunc(mean + np.copysign(0.5, mean)) - e.layer.output.zero_point)


def _maximum(e: Evaluation) -> Allowed:
    x = e.array(0)
    largest = _cells(e, x, x.min()).max(axis=(3, 4)).astype(np.float64)
    if x.dtype.kind == "f":
        return e.near(largest, 0)
    return e.finished(largest - e.layer.output.zero_point)


def _root_mean_square(e: Evaluation) -> Allowed:
    e.dtype(0, among="float32")
    counts = _counts(e)
    totals = _totals(e, e.real(0) ** 2)
    squares, error = totals / counts, sum_error(int(counts.max()) + 6, totals) / counts
    return e.between(np.sqrt(np.maximum(squares - error, 0)), np.sqrt(squares + error))


def _layer(draft: Draft) -> Layer:
    x = draft.x([draft[axis] for axis in "nhwc"])
    y = draft.tensor("y", (draft["n"], *windows.output_size(draft), draft["c"]), like=x)
    size = {"FilterHeight": draft["kh"], "FilterWidth": draft["kw"]}
    return draft.layer([x], y, **windows.options(draft), **size)


def _draw(dice: Dice) -> dict[str, Any]:
    drawn = windows.draw(dice, dilates=False)
    if dice.chance(0.1):
        h, w = dice.pick(_GLOBAL)
        drawn |= {"h": h, "kh": h, "w": w, "kw": w, "same": False}
    return drawn | {"c": channels(dice, drawn["n"] * drawn["h"] * drawn["w"])}


def _declare(dtype: str) -> Declaration:
    parts = [data("x", dtype, "n h w c"), *quantization(dtype, "x"), *windows.parts(dilates=False)]
    requires = windows.requires(dilates=False)
    return Declaration(windows.AXES, parts, _layer, _draw, windows.takes, requires=requires)


DEFINITIONS = {
    "AVERAGE_POOL_2D": Definition(_TYPES, _declare, _average),
    "MAX_POOL_2D": Definition(_TYPES, _declare, _maximum),
    "L2_POOL_2D": Definition(["float32"], _declare, _root_mean_square),
}
