"""Convolution, depthwise convolution and transpose convolution."""

from dataclasses import replace
from typing import Any

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn import _reference, _shapes
from npucheck.apis.cmsis_nn._arithmetic import Quantization
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, context, dims, element, queried
from npucheck.apis.cmsis_nn._optional import Defaulted
from npucheck.apis.cmsis_nn._scales import draw_limits
from npucheck.apis.cmsis_nn._weighted import Weights
from npucheck.core._case import Array
from npucheck.core._requirement import RULING, Level
from npucheck.kernel import Call, Family, Input, Output, Scalar, Scratch, Struct
from npucheck.kernel._arguments import Either
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._rules import Special
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Argument

_INPUT_DIMS, _OUTPUT_DIMS = dims("n", "h", "w", "ci"), dims("n", "oh", "ow", "co")
_WORKLOAD = {"n": 1, "h": 8, "w": 8, "ci": 16, "kh": 3, "kw": 3, "stride_h": 1, "stride_w": 1}
_WORKLOAD |= {"same": True, "pad_h": 0, "pad_w": 0}
_UNDILATED = {"dilation_h": 1, "dilation_w": 1}


def _params(ctype: str, bits: int, **more: Any) -> Struct:
    fields: dict[str, Any] = {
        "input_offset": common.offset("input_offset", bits),
        "output_offset": common.offset("output_offset", bits, is_output=True),
        "stride": geometry.STRIDE,
        "padding": geometry.LEADING,
        "dilation": geometry.DILATION,
        "activation": Struct(**common.limits(bits)),
    }
    return Struct(ctype, **(fields | more))


def _layer(
    weights: Weights, leading: list[Argument], filter_dims: Struct, bias: Argument, slack: Any = "0"
) -> Family:
    """`slack` is how many elements may be read past those that go by the output channel."""
    words, ctype = f"4 * ({slack})", element(weights.bits)
    return replace(
        CMSIS,
        axes=geometry.AXES | {"ci": SIZE, "co": SIZE},
        args=[
            *leading,
            Struct("cmsis_nn_per_channel_quant_params", **common.per_channel(over_read=words)),
            *(_INPUT_DIMS, Input("x", ctype, "n h w ci")),
            *(filter_dims, weights.tensor(over_read=slack), dims(c="co"), bias),
            *(_OUTPUT_DIMS, Output("out", ctype, "n oh ow co")),
        ],
        unpassed=geometry.PADDING,
        derive=geometry.DERIVE,
        terms=geometry.TERMS,
        requires=[*geometry.REQUIRES_DILATED, geometry.FITS, weights.in_range],
        adjust=weights.scales,
        rules=[weights.headroom(), geometry.EXPLICIT_PADDING, common.null_bias()],
    )


def _convolution(kind: str) -> Kernel:
    symbol, weights = (
        f"arm_convolve_wrapper_{kind}",
        Weights(kind, ("co", "kh", "kw", "cg"), narrow_products=True),
    )
    params = _params("cmsis_nn_conv_params", weights.bits)
    # ExecuTorch gives the count of filters, and TFLite Micro 1.
    tells_filters = Defaulted("tells_filters", "bool")
    filter_dims = dims("co if tells_filters else 1", "kh", "kw", "cg")
    scratch = queried(f"{symbol}_get_buffer_size", params, _INPUT_DIMS, filter_dims, _OUTPUT_DIMS)
    bias: Argument = weights.bias()
    if kind == "s16":
        flag, narrow = (
            Scalar("is_int32_bias", "bool"),
            Input("bias32", "int32_t", "co", optional=True),
        )
        bias = Struct("cmsis_nn_bias_data", data=Either(flag, narrow, bias), is_int32_bias=flag)

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = _shapes.window(dice) | draw_limits(dice, weights.bits)
        if dice.chance(0.88):
            return drawn | _shapes.channels(dice, drawn, "ci", "co") | {"groups": 1}
        groups = dice.pick((2, 2, 3, 4, 8))
        return drawn | {"groups": groups} | {side: groups * dice.count(9) for side in ("ci", "co")}

    family = _layer(weights, [context(scratch), params], filter_dims, bias)
    grouped = "The input's channels may be split into groups, each with filters of its own."
    if kind != "s8":
        grouped += (
            " TFLite Micro passes groups on, while Arm documents them only for s8: a failure is a "
            "gap between the two projects."
        )
    return family.kernel(
        symbol,
        text="out is the convolution, for SAME or VALID and any stride, dilation and batch.",
        unpassed=[*geometry.PADDING, Scalar("groups", "int32_t", 1, SIZE[-1]), tells_filters],
        derive={**geometry.DERIVE, "cg": "ci // groups"},
        requires=["ci % groups == 0 == co % groups", *family.requires],  # type: ignore[misc]
        reference=weights.reference(
            lambda values, filters, bias, scaling: _reference.convolve(
                values["x"], filters, bias, scaling, geometry.window_in(values)
            )
        ),
        draw=draw,
        workload=_WORKLOAD | _UNDILATED | {"co": 16, "groups": 1},
        rules=[
            weights.headroom(),
            Special("groups", grouped, "groups > 1", Level.MUST, common.TFLM),
            geometry.EXPLICIT_PADDING,
            common.null_bias(is_documented=kind == "s16"),
        ],
    )


def _depthwise(symbol: str, kind: str) -> Kernel:
    weights = Weights(kind, ("kh", "kw", "co"), channels_last=True)
    params = _params("cmsis_nn_dw_conv_params", weights.bits, ch_mult="ch_mult")
    filter_dims, scratch, slack = dims(1, "kh", "kw", "co"), None, "0"
    if "wrapper" in symbol:
        scratch = queried(
            f"{symbol}_get_buffer_size", params, _INPUT_DIMS, filter_dims, _OUTPUT_DIMS
        )
        # What Arm's header allows its optimised kernels, for the shapes that go to them.
        slack = "3 * (co % 4 != 0 and ch_mult == n == dilation_h == dilation_w == 1)"

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = _shapes.window(dice) | draw_limits(dice, weights.bits)
        if dice.chance(0.6):
            return drawn | _shapes.channels(dice, drawn, "ci") | {"ch_mult": 1}
        one_channel = dice.chance(0.35)
        multiplier = _shapes.length(dice) if one_channel else dice.pick((2, 2, 3, 4, 4, 5, 8))
        return drawn | {"ci": 1 if one_channel else dice.count(9), "ch_mult": multiplier}

    bias = weights.bias(over_read=f"4 * ({slack})")
    return _layer(weights, [context(scratch), params], filter_dims, bias, slack).kernel(
        symbol,
        text="Output channel o is input channel o // ch_mult, convolved with its own filter.",
        axes=geometry.AXES | {"ci": SIZE, "ch_mult": range(1, 2049)},
        derive={**geometry.DERIVE, "co": "ci * ch_mult"},
        requires=[*geometry.REQUIRES_DILATED, "co < 2**15", geometry.FITS, weights.in_range],
        reference=weights.reference(
            lambda values, filters, bias, scaling: _reference.depthwise_convolve(
                values["x"], filters, bias, scaling, geometry.window_in(values)
            )
        ),
        draw=draw,
        workload=_WORKLOAD | _UNDILATED | {"ch_mult": 1},
    )


def _transposed(values: Values, filters: Array, bias: Array | None, scaling: Quantization) -> Array:
    return _reference.transpose_convolve(
        values["x"],
        filters,
        bias,
        scaling,
        stride=(values["stride_h"], values["stride_w"]),
        padding=(values["top"], values["left"]),
        output_size=(values["oh"], values["ow"]),
    )


def _draw_transposed(dice: Dice) -> dict[str, Any]:
    drawn = _shapes.window(dice, dilates=False) | draw_limits(dice, 8)
    for side in "hw":
        stride = drawn[f"stride_{side}"]
        trim = dice.pick((0, 0, dice.between(0, stride - 1))) if drawn["same"] else 0
        drawn |= {f"trim_{side}": trim} | ({} if dice.large else {side: dice.between(1, 5)})
    return drawn | _draw_extra(dice, drawn) | _shapes.channels(dice, drawn, "ci", "co")


def _draw_extra(dice: Dice, drawn: Values) -> dict[str, int]:
    """None, ExecuTorch's output padding, or what Keras adds."""
    if drawn["same"] or dice.chance(0.4):
        return {"extra_h": 0, "extra_w": 0, "tells_extra": 0}
    if drawn["pad_h"] or drawn["pad_w"] or dice.chance(0.5):
        extra = {f"extra_{side}": dice.between(0, drawn[f"stride_{side}"] - 1) for side in "hw"}
        return extra | {"tells_extra": 1}
    extra = {f"extra_{s}": max(0, drawn[f"stride_{s}"] - drawn[f"k{s}"]) for s in "hw"}
    return extra | {"tells_extra": 0}


# Keras's VALID output is never less than the input times the stride. That is an ordinary call.
_OUTPUT_PADDING = Special(
    "output-padding",
    "The result is also right with up to a stride less one of further rows and columns at the end.",
    "(extra_h or extra_w) and (tells_extra or pad_h or pad_w "
    "or (extra_h, extra_w) != (max(0, stride_h - kh), max(0, stride_w - kw)))",
    source=f"ExecuTorch; {RULING}",
)


def _transpose_convolution() -> Kernel:
    """With SAME the output is the input times the stride, less `trim`. Else it gains `extra`."""
    weights, filter_dims = Weights("s8", ("co", "kh", "kw", "ci")), dims("co", "kh", "kw", "ci")
    params = _params(
        "cmsis_nn_transpose_conv_params",
        8,
        dilation=Struct(h=1, w=1),
        padding_offsets=Struct(h="offset_h", w="offset_w"),
    )
    shapes = params, _INPUT_DIMS, filter_dims
    # TFLite Micro gives both a place in its arena, however small they are.
    scratch = Scratch(Call("arm_transpose_conv_s8_get_buffer_size", *shapes, _OUTPUT_DIMS))
    reverse = Scratch(
        Call("arm_transpose_conv_s8_get_reverse_conv_buffer_size", *shapes), name="reverse"
    )
    derive, requires = {}, [*geometry.REQUIRES, "n * oh * ow * kh * kw * ci <= 2**24"]
    for side, before in (("h", "top"), ("w", "left")):
        whole = f"({side} - 1) * stride_{side} + k{side}"
        unless_same = f"{whole} - 2 * pad_{side} + extra_{side}"
        derive[f"o{side}"] = f"{side} * stride_{side} - trim_{side} if same else {unless_same}"
        derive[f"cut_{side}"] = f"max(0, {whole} - o{side})"
        derive[before] = f"cut_{side} // 2 if same else pad_{side}"
        # ExecuTorch passes its output padding there, and TFLite Micro the padding at the far end.
        derive[f"offset_{side}"] = (
            f"extra_{side} if not same and (tells_extra or pad_h or pad_w) "
            f"else cut_{side} - {before}"
        )
        requires += [
            f"trim_{side} < (stride_{side} if same else 1)",
            f"extra_{side} < (1 if same else stride_{side})",
            f"max({whole}, o{side}) < 2**15",
        ]
    trims = [Scalar(f"trim_{side}", "int32_t", 0, 1023) for side in "hw"]
    extras = [Defaulted(f"extra_{side}", "int32_t", 0, 1023) for side in "hw"]
    leading = [context(scratch), context(reverse), params]
    return _layer(weights, leading, filter_dims, weights.bias()).kernel(
        "arm_transpose_conv_wrapper_s8",
        text="Input position i and tap k add to output position i * stride - padding + k.",
        unpassed=[*geometry.PADDING, *trims, *extras, Defaulted("tells_extra", "bool")],
        derive=derive,
        terms={},
        requires=[*requires, weights.in_range],
        reference=weights.reference(_transposed),
        draw=_draw_transposed,
        workload=_WORKLOAD
        | {"co": 8, "stride_h": 2, "stride_w": 2}
        | dict.fromkeys(("trim_h", "trim_w", "extra_h", "extra_w"), 0),
        rules=[
            weights.headroom(),
            _OUTPUT_PADDING,
            geometry.EXPLICIT_PADDING,
            common.null_bias(is_documented=True),
        ],
    )


KERNELS = [
    *map(_convolution, ("s8", "s16", "s4")),
    _depthwise("arm_depthwise_conv_wrapper_s8", "s8"),
    _depthwise("arm_depthwise_conv_s16", "s16"),
    _depthwise("arm_depthwise_conv_wrapper_s4", "s4"),
    _transpose_convolution(),
]
