"""The float32 and float16 kernels. Their shapes are those of the integer kernels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn import _rearranging, _shapes
from npucheck.apis.cmsis_nn._bounds import FLOAT16, FLOAT32, Format, around
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, dims
from npucheck.apis.cmsis_nn._float_common import (
    HARD_SWISH,
    INPUT_DIMS,
    INTEGER,
    LEAKY_RELU,
    LOGISTIC,
    NHWC,
    NONE,
    RELU6,
    SOURCE,
    TANH,
    clamped,
    filter_params,
    float_input,
    float_kernel,
    limits,
    sized_context,
    taps_of,
    thinning,
)
from npucheck.apis.cmsis_nn._float_recurrent import lstm, svdf
from npucheck.apis.cmsis_nn._float_weighted import (
    convolution,
    dense,
    depthwise,
    matmul,
    transpose_convolution,
)
from npucheck.core._case import Array
from npucheck.kernel import Input, Output, Scalar
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Values


def _average(form: Format, values: Values) -> Array:
    x = values["x"].astype(np.float64)
    total, magnitude, terms, cells = (
        taps_of(values, each).sum(axis=(3, 4)) for each in (x, np.abs(x), x != 0, np.ones_like(x))
    )
    # The count, its reciprocal and the product with that are rounded too.
    return around(total / cells, form.error(magnitude / cells, terms + 3))


def _greatest(form: Format, values: Values) -> Array:
    return around(taps_of(values, values["x"].astype(np.float64), -np.inf).max(axis=(3, 4)), 0)


def _draw_signal(dice: Dice) -> dict[str, Any]:
    """Now and then one row under windows that do not overlap, which may have a path of its own."""
    if dice.large or dice.chance(0.85):
        return {}
    taps = dice.between(2, 4)
    drawn = _shapes.placed(dice, (1, taps), (1, taps), (1, 1), dice.pick(_shapes.PADDINGS))
    return drawn | {"h": 1}


def _pool(form: Format, stem: str, like: str, pooled: Callable[..., Array], **more: Any) -> Kernel:
    return float_kernel(
        form,
        stem,
        INTEGER[like],
        lambda values: clamped(pooled(form, values), values),
        args=[
            *(
                sized_context(),
                filter_params(form, "pool"),
                INPUT_DIMS,
                float_input(form, "x", "n h w ci"),
            ),
            *(dims(1, "kh", "kw"), dims("n", "oh", "ow", "ci")),
            Output("out", form.dtype, "n oh ow ci"),
        ],
        draw=_draw_signal,
        rules=[geometry.EXPLICIT_PADDING],
        **more,
    )


_VECTORS = replace(CMSIS, axes="n", workload={"n": 200})


def _pairwise(form: Format, name: str, word: str, operate: Callable[..., Array]) -> Kernel:
    def bounds(values: Values) -> Array:
        result = operate(values["x1"].astype(np.float64), values["x2"])
        return clamped(around(result, form.error(np.abs(result), 1)), values)

    return float_kernel(
        form,
        f"elementwise_{name}",
        _VECTORS,
        bounds,
        text=f"out is the {word} of x1 and x2, clamped.",
        args=[
            *(
                float_input(form, "x1", "n"),
                float_input(form, "x2", "n"),
                Output("out", form.dtype, "n"),
            ),
            *(*limits(form).values(), "n"),
        ],
        requires=["act_min <= act_max"],
    )


def _activated(form: Format, values: Values) -> Array:
    x, kind = values["x"].astype(np.float64), values["kind"]
    if kind in (LOGISTIC, TANH):
        return (form.tanh if kind == TANH else form.logistic)(around(x, 0))
    if kind == HARD_SWISH:
        return around(x * (x / 6 + 0.5).clip(0, 1), form.error(np.abs(x) * (x > -4), 4))
    if kind == LEAKY_RELU:
        leaked = values["slope"] * x.clip(None, 0)
        return around(x.clip(0) + leaked, form.error(np.abs(leaked), 1) * (x < 0))
    return around(x.clip(-np.inf if kind == NONE else 0, 6 if kind == RELU6 else np.inf), 0)


def _kernels(form: Format) -> Iterator[Kernel]:
    for declare in (convolution, depthwise, transpose_convolution, dense, matmul, svdf, lstm):
        yield declare(form)
    yield _pool(form, "max_pool", "arm_max_pool_s8", _greatest)
    yield _pool(
        *(form, "avg_pool", "arm_avgpool_s8", _average),
        text="out is the mean of the window's cells inside the image, clamped.",
        requires=["kh * kw <= 2048"],
        adjust=thinning(form, "x", "kh", "kw"),
    )
    yield _pairwise(form, "add", "sum", np.add)
    yield _pairwise(form, "mul", "product", np.multiply)
    yield float_kernel(
        *(form, "nn_activation", _VECTORS, partial(_activated, form)),
        text="out is the chosen activation of x.",
        args=[
            *(float_input(form, "x", "n"), Output("out", form.dtype, "n"), "n"),
            *(Scalar("kind", "int32_t", NONE, LEAKY_RELU), Scalar("slope", form.dtype, -2, 2)),
        ],
    )
    yield float_kernel(
        *(form, "softmax", CMSIS, lambda values: form.softmax(values["x"])),
        text="out is the softmax of each row.",
        axes={"rows": SIZE, "cols": SIZE if form is FLOAT32 else range(1, 258)},
        args=[
            *(Input("x", form.dtype, "rows cols"), "rows", "cols"),
            Output("out", form.dtype, "rows cols"),
        ],
        workload={"rows": 1, "cols": 100},
    )
    yield float_kernel(
        *(form, "batch_norm", _rearranging.FOUR_AXES),
        lambda values: form.linear(np.multiply, values["x"], values["scale"], values["bias"]),
        text="out is x times its channel's scale, plus its channel's bias.",
        args=[
            *(float_input(form, "x", "n h w c"), Output("out", form.dtype, "n h w c")),
            *(float_input(form, "scale", "c"), float_input(form, "bias", "c"), dims(*"nhwc"), NHWC),
        ],
    )
    yield from _rearranging.kernels_for(np.dtype(form.dtype).name, form.suffix, SOURCE)


BY_TYPE = {np.dtype(form.dtype).name: list(_kernels(form)) for form in (FLOAT32, FLOAT16)}
KERNELS = [kernel for kernels in BY_TYPE.values() for kernel in kernels]
