"""Resizing an image, between its pixels or from the nearest."""

from typing import Any

import numpy as np

from npucheck.apis.tflite.models import _windows as windows
from npucheck.apis.tflite.models._graph import Layer, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    ROUNDOFF,
    Allowed,
    Evaluation,
    either,
    exactly,
    require_same_scales,
    require_small,
)
from npucheck.apis.tflite.models._operator import (
    SIZE,
    Declaration,
    Definition,
    Draft,
    channels,
    constant,
    data,
    flag,
    number,
    quantization,
)
from npucheck.core._case import Array
from npucheck.search._dice import Dice

# A quantized layer steps through its input in multiples of this.
_STEP = 2.0**-10
_CORNERS, _CENTERS = 1, 2


def _spans(e: Evaluation, axis: int) -> tuple[int, int, int]:
    """So many pixels of the input go to so many of the output, which has so many in all."""
    require_same_scales(e.layer.input(0), e.layer.output)
    old, new = e.layer.input(0).shape[axis], e.layer.output.shape[axis]
    require_small(map(max, e.layer.input(0).shape, e.layer.output.shape))
    if e.integers(1)[axis - 1] != new:
        raise UncheckableError("its output is not of the size that it asks for")
    return (
        (old - 1, new - 1, new) if e.layer.option("AlignCorners") and new > 1 else (old, new, new)
    )


def _bilinear(e: Evaluation) -> Allowed:
    """A place that is off by some share of a pixel is off by that share of the steepest slope."""
    is_float, x = e.dtype(0) == "float32", e.real(0)
    offset = 0.5 if e.layer.option("HalfPixelCenters") else 0
    real, error = x, 16 * ROUNDOFF * np.abs(x).max(axis=(1, 2), keepdims=True)
    for axis in (1, 2):
        old, new, count = _spans(e, axis)
        step, last, shape = old / new, x.shape[axis] - 1, (-1, *[1] * (3 - axis))
        steps = np.arange(count) + offset
        places = np.minimum(np.maximum(steps * step - offset, 0), last)
        before = places.astype(int)
        share = (places - before).reshape(shape)
        after = real.take(np.minimum(before + 1, last), axis)
        real = real.take(before, axis) * (1 - share) + after * share
        drift = 4 * ROUNDOFF * (steps * step + 1)
        if not is_float:
            drift = steps * abs(round(step / _STEP) * _STEP - step) + offset * _STEP
        slope = np.abs(np.diff(x, axis=axis)).max(axis=(1, 2), keepdims=True, initial=0)
        error = error + drift.reshape(shape) * slope
    return e.near(real, error, 0.5)


def _nearest(e: Evaluation) -> Allowed:
    """Where a place lies just between two pixels, float32 and exact arithmetic may differ."""
    e.dtype(0)
    offset = 0.5 if e.layer.option("HalfPixelCenters") else 0
    rounding = 0.5 if e.layer.option("AlignCorners") else 0
    in_floats = exact = e.array(0)
    for axis in (1, 2):
        old, new, count = _spans(e, axis)
        steps = np.arange(count) + offset

        def taken(x: Array, places: Array, axis: int = axis) -> Array:
            return x.take((places.astype(np.float64) + rounding).astype(int), axis, mode="clip")

        in_floats = taken(in_floats, steps.astype(np.float32) * np.float32(old / new))
        exact = taken(exact, steps * old / new)
    if np.array_equal(in_floats, exact):
        return exactly(exact)
    return either(exactly(in_floats), exactly(exact))


def _layer(draft: Draft) -> Layer:
    x, size = draft.x([draft[axis] for axis in "nhwc"]), (draft["oh"], draft["ow"])
    y = draft.tensor("y", (draft["n"], *size, draft["c"]), like=x)
    corners, centers = draft["alignment"] == _CORNERS, draft["alignment"] == _CENTERS
    return draft.layer([x, constant(size)], y, AlignCorners=corners, HalfPixelCenters=centers)


def _draw(dice: Dice) -> dict[str, Any]:
    drawn, times = {"n": dice.pick((1, 1, 2))}, dice.pick((2, 0, 0))
    for side in "hw":
        drawn[side] = dice.count(8)
        drawn[f"o{side}"] = times * drawn[side] or dice.count(14)
    return drawn | {"c": channels(dice, max(drawn["h"] * drawn["w"], drawn["oh"] * drawn["ow"]))}


def _declare(dtype: str) -> Declaration:
    axes = {"n": range(1, 9), "c": SIZE} | dict.fromkeys(("h", "w", "oh", "ow"), range(1, 130))
    parts = [data("x", dtype, "n h w c"), *quantization(dtype, "x"), number("alignment", 0, 2)]
    parts.append(flag("fed_parameters"))
    return Declaration(
        axes, parts, _layer, _draw, windows.takes, requires=["n * oh * ow * c <= 2**14"]
    )


DEFINITIONS = {
    "RESIZE_BILINEAR": Definition(("int8", "float32"), _declare, _bilinear),
    "RESIZE_NEAREST_NEIGHBOR": Definition(("int8", "int16", "float32"), _declare, _nearest),
}
