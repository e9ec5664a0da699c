"""The float convolutions and matrix products."""

from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn._bounds import Format
from npucheck.apis.cmsis_nn._common import dims, queried
from npucheck.apis.cmsis_nn._float_common import (
    INPUT_DIMS,
    INTEGER,
    NHWC,
    OUTPUT_DIMS,
    SOURCE,
    clamped,
    filter_params,
    float_input,
    float_kernel,
    limits,
    sized_context,
    taps_of,
    thinning,
)
from npucheck.core._case import Array
from npucheck.kernel import Call, Output, Scalar, Scratch, Struct
from npucheck.kernel._arguments import Field
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._rules import Special
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_VECTOR_BYTES = 16
_PACKED = Special(
    "packed-weights",
    "The result is also right with the weights packed in blocks of output channels.",
    "packed",
    source=SOURCE,
)


def _packing(form: Format) -> dict[str, str]:
    """Packed weights have `lanes` output channels side by side. Plain ones have 1."""
    return {"lanes": f"{_VECTOR_BYTES // form.size} if packed else 1", "blocks": "-(-co // lanes)"}


def _unpacked(weights: Array, co: int, leading: int = 0) -> Array:
    """From blocks and lanes to output channels, which come after so many `leading` axes."""
    moved = np.moveaxis(weights, -1, leading + 1)
    joined = moved.reshape(*moved.shape[:leading], -1, *moved.shape[leading + 2 :])
    return np.asarray(joined.take(range(co), leading))


def _draw_packed(dice: Dice) -> dict[str, Any]:
    return {"packed": int(dice.chance(0.2))}


def _filter_tensors(form: Format, filter_dims: Struct, shape: str) -> list[Field]:
    return [
        *(
            INPUT_DIMS,
            float_input(form, "x", "n h w ci"),
            filter_dims,
            float_input(form, "weights", shape),
        ),
        *(dims(c="co"), float_input(form, "bias", "co", optional=True)),
        *(OUTPUT_DIMS, Output("out", form.dtype, "n oh ow co")),
    ]


def _convolved(form: Format, values: Values, filters: Array) -> Array:
    def total(x: Array, weights: Array) -> Array:
        return np.tensordot(taps_of(values, x), weights, ((3, 4, 5), (1, 2, 3)))

    return clamped(form.linear(total, values["x"], filters, values["bias"]), values)


_FILTER_RULES = [geometry.EXPLICIT_PADDING, common.null_bias(is_documented=True)]


def convolution(form: Format) -> Kernel:
    like, filter_dims = INTEGER["arm_convolve_wrapper_s8"], dims("co", "kh", "kw", "ci")
    packed = Scalar("packed", "int32_t", 0, 1)
    params = filter_params(form, "conv", dilation=geometry.DILATION, weight_format=packed)
    query = f"arm_convolve_wrapper_{form.suffix}_get_buffer_size"
    return float_kernel(
        form,
        "convolve_wrapper",
        replace(like, requires=[*geometry.REQUIRES_DILATED, geometry.FITS]),
        lambda values: _convolved(form, values, _unpacked(values["weights"], values["co"])),
        args=[
            *(sized_context(queried(query, params, INPUT_DIMS, filter_dims, OUTPUT_DIMS)), params),
            *_filter_tensors(form, filter_dims, "blocks kh kw ci lanes"),
        ],
        unpassed=geometry.PADDING,
        derive={**geometry.DERIVE, **_packing(form)},
        draw=_draw_packed,
        adjust=thinning(form, "weights", "kh", "kw", "ci"),
        workload={**like.workload, "packed": 0},
        rules=[_PACKED, *_FILTER_RULES],
    )


def depthwise(form: Format) -> Kernel:
    filter_dims = dims(1, "kh", "kw", "co")
    params = filter_params(form, "dw_conv", dilation=geometry.DILATION, ch_mult="ch_mult")
    query = f"arm_depthwise_conv_wrapper_{form.suffix}_get_buffer_size"

    def bounds(values: Values) -> Array:
        def total(x: Array, weights: Array) -> Array:
            by_input = weights.reshape(*weights.shape[:2], values["ci"], -1)
            sums = np.einsum("nyxijc,ijcm->nyxcm", taps_of(values, x), by_input)
            return np.asarray(sums.reshape(*sums.shape[:3], -1))

        return clamped(form.linear(total, values["x"], values["weights"], values["bias"]), values)

    return float_kernel(
        form,
        "depthwise_conv_wrapper",
        INTEGER["arm_depthwise_conv_wrapper_s8"],
        bounds,
        args=[
            *(sized_context(queried(query, params, INPUT_DIMS, filter_dims, OUTPUT_DIMS)), params),
            *_filter_tensors(form, filter_dims, "kh kw co"),
        ],
        adjust=thinning(form, "weights", "kh", "kw"),
        rules=_FILTER_RULES,
    )


def transpose_convolution(form: Format) -> Kernel:
    like, filter_dims = INTEGER["arm_transpose_conv_wrapper_s8"], dims("co", "kh", "kw", "ci")
    params = filter_params(form, "transpose_conv", dilation=Struct(h=1, w=1))
    stem, shapes = f"arm_transpose_conv_{form.suffix}_get", (params, INPUT_DIMS, filter_dims)
    reverse = Call(f"{stem}_reverse_conv_buffer_size", *shapes)
    return float_kernel(
        form,
        "transpose_conv_wrapper",
        like,
        lambda values: _convolved(form, values, values["weights"]),
        args=[
            sized_context(queried(f"{stem}_buffer_size", *shapes, OUTPUT_DIMS)),
            *(sized_context(Scratch(reverse, name="reverse", null_if_empty=True)), params),
            *(*_filter_tensors(form, filter_dims, "co kh kw ci"), NHWC),
        ],
        adjust=thinning(form, "weights", "kh", "kw", "ci"),
        rules=_FILTER_RULES,
    )


def dense(form: Format) -> Kernel:
    like = INTEGER["arm_fully_connected_s16"]
    params = Struct(
        f"cmsis_nn_fc_params_{form.suffix}",
        activation=Struct(**limits(form)),
        weight_format=Scalar("packed", "int32_t", 0, 1),
    )
    shapes = dims("n", c="depth"), dims("depth", c="co"), dims("n", c="co")
    query = f"arm_fully_connected_{form.suffix}_get_buffer_size"

    def bounds(values: Values) -> Array:
        weights = _unpacked(values["weights"], values["co"])
        return clamped(form.linear(np.inner, values["x"], weights, values["bias"]), values)

    return float_kernel(
        form,
        "fully_connected",
        like,
        bounds,
        text="out is each row of x times the weights, plus the bias, clamped.",
        args=[
            *(sized_context(queried(query, params, *shapes, NHWC)), params),
            *(shapes[0], float_input(form, "x", "n depth")),
            *(shapes[1], float_input(form, "weights", "blocks depth lanes")),
            *(dims(c="co"), float_input(form, "bias", "co", optional=True)),
            *(shapes[2], Output("out", form.dtype, "n co"), NHWC),
        ],
        derive=_packing(form),
        draw=_draw_packed,
        adjust=thinning(form, "weights", "depth"),
        workload={**like.workload, "packed": 0},
        rules=[_PACKED, common.null_bias(is_documented=True)],
    )


def matmul(form: Format) -> Kernel:
    """Unlike the integer kernel, it transposes, and has a side's rows in `c` and depth in `w`."""
    like = INTEGER["arm_batch_matmul_s16"]
    params = Struct(
        f"cmsis_nn_bmm_params_{form.suffix}",
        adj_x=Scalar("adj_x", "bool"),
        adj_y=Scalar("adj_y", "bool"),
        activation=Struct(**limits(form)),
        rhs_format=Scalar("packed", "int32_t", 0, 1),
    )
    shapes = [
        dims("lhs_n", "lhs_h", "depth", "rows"),
        dims("rhs_n", "rhs_h", "depth", "co"),
        dims("n", "h", "co", "rows"),
    ]
    lhs = ["lhs_n", "lhs_h", "depth if adj_x else rows", "rows if adj_x else depth"]
    rhs = ["rhs_n", "rhs_h", "depth if adj_y else blocks", "co if adj_y else depth", "lanes"]

    def bounds(values: Values) -> Array:
        left = values["lhs"].swapaxes(2, 3) if values["adj_x"] else values["lhs"]
        right = values["rhs"].swapaxes(2, 3) if values["adj_y"] else values["rhs"]
        columns = _unpacked(right, values["co"], 2).swapaxes(2, 3)
        return clamped(form.linear(np.matmul, left, columns), values)

    def draw(dice: Dice) -> dict[str, Any]:
        return {"packed": 1, "adj_x": 0, "adj_y": 0} if dice.chance(0.2) else {"packed": 0}

    query = queried(f"arm_batch_matmul_{form.suffix}_get_buffer_size", params, *shapes)
    return float_kernel(
        form,
        "batch_matmul",
        like,
        bounds,
        args=[
            *(sized_context(query), params, shapes[0], float_input(form, "lhs", lhs)),
            *(shapes[1], float_input(form, "rhs", rhs), shapes[2]),
            Output("out", form.dtype, "n h rows co"),
        ],
        derive={k: v for k, v in like.derive.items() if "act" not in k} | _packing(form),
        requires=["act_min <= act_max", "not (packed and (adj_x or adj_y))"],
        draw=draw,
        adjust=thinning(form, "rhs", "depth"),
        workload={**like.workload, "packed": 0, "adj_x": 0, "adj_y": 0},
        rules=[_PACKED],
    )
