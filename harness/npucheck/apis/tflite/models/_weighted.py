"""Sums of products with weights: convolutions, fully connected layers and matrix products."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tflite import TensorType

from npucheck.apis.cmsis_nn._windows import gathered, leading, transposed_places
from npucheck.apis.tflite.models import _windows as windows
from npucheck.apis.tflite.models._binary import broadcast_parts, draw_shared
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    Allowed,
    Evaluation,
    either,
    limits_of,
    no_reference_for,
    require_small,
    sum_error,
)
from npucheck.apis.tflite.models._operator import (
    DIMENSIONS,
    QUANTIZED,
    SIZE,
    Declaration,
    Definition,
    Draft,
    Scale,
    Shape,
    activation,
    channels,
    constant,
    data,
    flag,
    number,
    packed,
    quantization,
    quantized,
    shaped,
    zero_point,
)
from npucheck.core._case import Array
from npucheck.search._contents import integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Argument, Input
from npucheck.wire._recipes import cook

_NARROW_BIAS, _INT4 = "int16 with int32 bias", "int8 with int4 weights"
_TYPES = ("int8", _INT4, "int16", _NARROW_BIAS, "float32")
# For each type of data, those that its weights and its bias may have.
_OPERANDS = {
    "int8": (("int8", "int4"), ("int32",)),
    "int16": (("int8", "int4", "int16"), ("int64", "int32")),
    "float32": (("float32",), ("float32",)),
}
# No sum of so many products of int16 and int8 overflows 32 bits, even with a bias.
_DEEPEST_IN_32_BITS = 480
_DEEPEST = 1 << 14
_LARGEST_BIAS = {"int32": 2**26, "int64": 2**30}


def _weighted(
    e: Evaluation, places: Sequence[int], terms: int, product: Callable[[Array, Array], Array]
) -> Allowed:
    """`places` are those of the data, the weights and the bias. Channels come last."""
    x, weights, bias = (
        e.layer.input(places[0]),
        e.layer.input(places[1]),
        e.layer.optional(places[2]),
    )
    of_weights, of_bias = _OPERANDS[e.dtype(places[0])]
    if weights.dtype not in of_weights or (bias and bias.dtype not in of_bias):
        raise no_reference_for(x, weights, bias)
    offsets = e.array(places[2]).reshape(-1) if bias else 0
    if x.dtype == "float32":
        one, other = e.real(places[0]), e.real(places[1])
        magnitude = product(np.abs(one), np.abs(other)) + np.abs(offsets)
        return e.near(product(one, other) + offsets, sum_error(terms + 1, magnitude))
    if weights.scales.size > 1 and weights.zero_points.any():
        raise UncheckableError("its weights have several scales and a zero point")
    # In float64, which is far quicker, and exact for sums below 2^53.
    one = e.array(places[0]).astype(np.float64) - x.zero_point
    other = e.array(places[1]).astype(np.float64) - weights.zero_point
    sums = product(one, other).astype(np.int64) + offsets
    scales = weights.scales.astype(np.float64) if weights.scales.size > 1 else weights.scale
    ratio = e.numerics.ratio([x.scale, scales], e.layer.output.scale)
    if x.dtype == "int8" or e.numerics.close:
        found = e.requantized(sums, ratio)
    else:
        found = e.finished(e.numerics.rescaled(sums, ratio, wide=True))
        # With no int64 bias to say so, a runtime may keep the sums in 32 bits or in 64.
        if not (bias and bias.dtype == "int64") and np.abs(sums).max() < 2**31:
            found = either(found, e.requantized(sums, ratio))
    if e.numerics.rounding == "single" and e.layer.operator == "FULLY_CONNECTED":
        # LiteRT rounds the real-valued product, with halves away from zero.
        real = sums * ratio
        return either(found, e.finished(np.trunc(real + np.copysign(0.5, real))))
    return found


def _filtered(taps: Array, filters: Array) -> Array:
    require_small((*taps.shape[:3], len(filters)))
    groups = taps.shape[5] // filters.shape[3]
    by_group = taps.reshape(-1, math.prod(filters.shape[1:3]), groups, filters.shape[3])
    rows = by_group.transpose(2, 0, 1, 3).reshape(groups, len(by_group), -1)
    sums = rows @ filters.reshape(groups, len(filters) // groups, -1).swapaxes(1, 2)
    return np.asarray(sums.swapaxes(0, 1).reshape(*taps.shape[:3], -1))


def _convolution(e: Evaluation) -> Allowed:
    window, shape = windows.window_of(e.layer), e.layer.input(1).shape

    def product(x: Array, filters: Array) -> Array:
        return _filtered(windows.taps_of(x, shape[1:3], window), filters)

    return _weighted(e, (0, 1, 2), math.prod(shape[1:]), product)


def _depthwise(e: Evaluation) -> Allowed:
    window, (_, kh, kw, co) = windows.window_of(e.layer), e.layer.input(1).shape

    def product(x: Array, filters: Array) -> Array:
        by_output = filters.transpose(3, 1, 2, 0)
        return _filtered(windows.taps_of(x, (kh, kw), window), by_output)

    if co % e.layer.input(0).shape[3]:
        raise UncheckableError("its output's channels are no multiple of its input's")
    return _weighted(e, (0, 1, 2), kh * kw, product)


def _transpose_convolution(e: Evaluation) -> Allowed:
    window, shape, out = windows.window_of(e.layer), e.layer.input(1).shape, e.layer.output.shape
    require_small((len(e.array(2)), *out[1:3], *shape[1:3], e.array(2).shape[3]), windows.MOST_TAPS)

    def places(length: int, axis: int) -> Array:
        given = shape[1 + axis], window.stride[axis]
        before = leading(out[1 + axis], *given, 1, window.padding == "same", 0)
        return transposed_places(length, *given, out[1 + axis], before)

    def product(x: Array, filters: Array) -> Array:
        return _filtered(gathered(x, places(x.shape[1], 0), places(x.shape[2], 1)), filters)

    return _weighted(e, (2, 1, 3), math.prod(shape[1:]), product)


def _fully_connected(e: Evaluation) -> Allowed:
    (co, depth), rows = e.layer.input(1).shape, e.layer.output.shape[:-1]
    if e.layer.option("WeightsFormat"):
        raise UncheckableError("its weights are shuffled")
    require_small((e.layer.input(0).size // depth, co))
    return _weighted(
        e, (0, 1, 2), depth, lambda x, w: (x.reshape(-1, depth) @ w.T).reshape(*rows, co)
    )


def _batch_matmul(e: Evaluation) -> Allowed:
    flips = e.layer.option("AdjX"), e.layer.option("AdjY")

    def product(*sides: Array) -> Array:
        left, right = (
            x.swapaxes(-1, -2) if flip else x for x, flip in zip(sides, flips, strict=True)
        )
        return np.asarray(left @ right)

    shapes = [e.layer.input(place).shape for place in (0, 1)]
    matrices = math.prod(np.broadcast_shapes(shapes[0][:-2], shapes[1][:-2]))
    if matrices * shapes[0][flips[0] - 2] * shapes[1][-1 - flips[1]] != e.layer.output.size:
        raise UncheckableError("its output's shape does not follow from its inputs'")
    return _weighted(e, (0, 1, 2), shapes[0][-1 - flips[0]], product)


def _bias_type(types: str) -> str:
    return {"int16": "int64", "float32": "float32"}.get(types, "int32")


def _multiplier(dtype: str) -> Scale:
    """The product of the data's and the weights' scales, over the output's."""
    return Scale("multiplier", 2.0**-26, 2 if dtype == "int8" else 0.99, (2.0**-10, 0.5), 0.5)


def _parts(types: str, weights_shape: str, outputs: str) -> list[Argument]:
    """A channel's scale is the `multiplier`'s times its `share`. With none there is one scale."""
    dtype, bias_type = types.split()[0], _bias_type(types)
    parts: list[Argument] = [flag("lists_bias"), flag("fed_weights")]
    if dtype == "float32":
        weights = Input("weights", dtype, weights_shape, -2, 2)
        return [weights, Input("bias", dtype, outputs, optional=True), *parts]
    most, largest = 7 if types == _INT4 else 127, _LARGEST_BIAS[bias_type]
    bias = Input("bias", bias_type, outputs, -largest, largest, optional=True)
    bias._is_drawn = False
    return [
        *(Input("weights", "int8", weights_shape, -most, most), bias),
        Input("shares", "float", outputs, 1 / 4, 1, optional=True),
        *(*quantization(dtype, "y"), _multiplier(dtype), *parts),
    ]


def _reach(array: Array, zero: int = 0) -> int:
    return max(1, int(array.max()) - zero, zero - int(array.min()))


def _fitted_multiplier(dtype: str, usual_sum: float, dice: Dice) -> float:
    """One that leaves most outputs between the limits, where a wrong sum shows."""
    multiplier = limits_of(dtype)[1] / usual_sum * 2 ** dice.random.uniform(-1.5, 1)
    multiplier = 2.0 ** round(math.log2(multiplier)) if dice.chance(0.15) else multiplier
    return min(max(multiplier, 2.0**-26), 1.9 if dtype == "int8" else 0.98)


def _calibrated(types: str, values: Values, dice: Dice) -> Values:
    usual = _reach(values["x"], values.get("x_zero", 0)) * _reach(values["weights"])
    usual = int(usual * math.sqrt(values["depth"]))
    found: dict[str, Any] = {"multiplier": _fitted_multiplier(types.split()[0], usual, dice)}
    if (bias := values["bias"]) is not None:
        most = min(usual // dice.pick((2, 2, 16)) + 1, _LARGEST_BIAS[_bias_type(types)])
        layer = integers(dice, bias.dtype, -most, most, bias.size)
        found["bias"] = cook([layer], bias.dtype, bias.shape)
    return found


def _operands(draft: Draft, x: Tensor, shape: Shape, axis: int = 0) -> tuple[list[Any], Tensor]:
    """The weights and any bias, and the output, of that `shape`."""
    y, array, bias = draft.tensor("y", shape), draft["weights"], draft["bias"]
    types, scales = draft.operator.types, None
    if x.is_quantized:
        shares = 1 if draft["shares"] is None else draft["shares"]
        scales = np.float32(draft["multiplier"] * y.scale / x.scale) * shares
    weights = quantized("int4" if types == _INT4 else array.dtype.name, array.shape, scales)
    weights.axis = axis if weights.scales.size > 1 else 0
    if types == _INT4:
        weights.data = packed(array)
    elif draft["fed_weights"]:
        draft.fed[weights] = np.stack([np.roll(array, n) for n in range(draft["invokes"])])
        if x.is_quantized and draft.operator.name != "FULLY_CONNECTED":
            draft.unusual = "its quantized filter is computed at run time"
    else:
        weights.data = array
    if types == _NARROW_BIAS:
        draft.unusual = "it has an int32 bias with int16 data"
    if bias is None:
        if draft.operator.name in ("CONV_2D", "DEPTHWISE_CONV_2D"):
            draft.unusual = "it is a convolution with no bias"
        return [weights, None] if draft["lists_bias"] else [weights], y
    offsets = quantized(_bias_type(types), bias.shape, None if scales is None else scales * x.scale)
    offsets.data = bias
    return [weights, offsets], y


def _bias_option(draft: Draft) -> dict[str, int]:
    return {"QuantizedBiasType": TensorType.INT32} if draft.operator.types == _NARROW_BIAS else {}


def _weighted_declaration(types: str, declared: Declaration, depth: str) -> Declaration:
    """Adds what all with weights and a bias share. `depth` counts the products in one sum."""
    draw = declared.draw
    declared.draw = lambda dice: draw(dice) | {"fed_weights": dice.chance(0.06)}
    declared.derive = {**declared.derive, "depth": depth}
    deepest = _DEEPEST_IN_32_BITS if types == _NARROW_BIAS else _DEEPEST
    declared.requires = [*declared.requires, f"depth <= {deepest}"]
    if types == "int16":
        declared.requires.append(f"bias is not None or depth <= {_DEEPEST_IN_32_BITS}")
    if types != "float32":

        def adjust(values: Values, dice: Dice) -> Values:
            return _calibrated(types, values, dice)

        declared.adjust = adjust
    return declared


def _draw_filters(dice: Dice, *, dilates: bool = True) -> dict[str, Any]:
    drawn = windows.draw(dice, dilates=dilates)
    pixels, taps = drawn["n"] * drawn["h"] * drawn["w"], drawn["kh"] * drawn["kw"]
    c = channels(dice, max(pixels, 2 * taps))
    return drawn | {"c": c, "co": channels(dice, max(pixels, taps * c // 2))}


def _declare_convolution(types: str) -> Declaration:
    """`c` and `co` are the channels of one group."""

    def layer(draft: Draft) -> Layer:
        n, groups = draft["n"], draft["groups"]
        x = draft.x((n, draft["h"], draft["w"], groups * draft["c"]))
        operands, y = _operands(draft, x, (n, *windows.output_size(draft), groups * draft["co"]))
        return draft.layer([x, *operands], y, **windows.options(draft), **_bias_option(draft))

    dtype = types.split()[0]
    parts = [data("x", dtype, "n h w groups*c"), *quantization(dtype, "x")]
    declared = Declaration(
        windows.AXES | {"co": SIZE, "groups": range(1, 5)},
        [*parts, *_parts(types, "groups*co kh kw c", "groups*co"), *windows.parts(dilates=True)],
        layer,
        lambda dice: (
            _draw_filters(dice) | {"groups": dice.between(2, 3) if dice.chance(0.1) else 1}
        ),
        lambda shape: (pins := windows.takes(shape)) and {**pins, "groups": 1},
        requires=windows.requires(dilates=True),
    )
    return _weighted_declaration(types, declared, "kh * kw * c")


def _declare_depthwise(types: str) -> Declaration:
    def layer(draft: Draft) -> Layer:
        x, times = draft.x([draft[axis] for axis in "nhwc"]), draft["depth_multiplier"]
        shape = draft["n"], *windows.output_size(draft), draft["c"] * times
        operands, y = _operands(draft, x, shape, axis=3)
        return draft.layer([x, *operands], y, **windows.options(draft), DepthMultiplier=times)

    def draw(dice: Dice) -> dict[str, Any]:
        drawn, times = windows.draw(dice, dilates=True), dice.pick((1, 1, 1, 1, 2, 3, 4, 8))
        c = channels(dice, times * max(drawn["h"] * drawn["w"], drawn["kh"] * drawn["kw"]))
        return drawn | {"c": 1 if times > 1 and dice.chance(0.3) else c, "depth_multiplier": times}

    dtype, outputs = types.split()[0], "c*depth_multiplier"
    parts = [data("x", dtype, "n h w c"), *quantization(dtype, "x")]
    declared = Declaration(
        windows.AXES | {"depth_multiplier": range(1, 17)},
        [*parts, *_parts(types, f"1 kh kw {outputs}", outputs), *windows.parts(dilates=True)],
        layer,
        draw,
        windows.takes,
        requires=windows.requires(dilates=True),
    )
    return _weighted_declaration(types, declared, "kh * kw")


def _declare_transpose_convolution(types: str) -> Declaration:
    """The output is any image of which a convolution would make the input."""

    def layer(draft: Draft) -> Layer:
        x = draft.x([draft[axis] for axis in "nhwc"])
        shape = draft["n"], draft["oh"], draft["ow"], draft["co"]
        (weights, *bias), y = _operands(draft, x, shape)
        options = windows.options(draft) | _bias_option(draft)
        return draft.layer([constant(shape), weights, x, *bias], y, **options)

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = _draw_filters(dice, dilates=False)
        drawn |= {side: dice.between(1, 8 if dice.large else 4) for side in "hw"}
        return drawn | {f"odd_{side}": dice.pick((0, 0, dice.between(0, 7))) for side in "hw"}

    dtype = types.split()[0]
    parts = [data("x", dtype, "n h w c"), *quantization(dtype, "x")]
    parts += [number("odd_h", 0, 7), number("odd_w", 0, 7)]
    size = "X * stride_X - odd_X % stride_X if same else (X - 1) * stride_X + kX + odd_X % stride_X"
    declared = Declaration(
        windows.AXES | {"co": SIZE},
        [*parts, *_parts(types, "co kh kw c", "co"), *windows.parts(dilates=False)],
        layer,
        draw,
        windows.takes,
        {f"o{side}": size.replace("X", side) for side in "hw"},
        ["n * oh * ow * max(co, kh * kw * c // 16) <= 2**14"],
    )
    return _weighted_declaration(types, declared, "kh * kw * c")


def _declare_fully_connected(types: str) -> Declaration:
    """With `flattens`, one sum runs over the last two axes."""

    def layer(draft: Draft) -> Layer:
        x, keeps = draft.x(), draft["keep_dims"] and not draft["flattens"]
        rows = x.shape[:-1] if keeps else (x.size // draft["depth"],)
        operands, y = _operands(draft, x, (*rows, draft["co"]))
        options = {"FusedActivationFunction": draft["activation"], "KeepNumDims": keeps}
        return draft.layer([x, *operands], y, **options, **_bias_option(draft))

    parts = [*_parts(types, "co depth", "co"), activation(), flag("keep_dims"), flag("flattens")]
    declared = shaped(types.split()[0], layer, parts, ranks=(1, 5))
    declared.axes = {**declared.axes, "co": SIZE}
    draw = declared.draw

    def with_outputs(dice: Dice) -> dict[str, Any]:
        drawn = draw(dice) | {"flattens": dice.chance(0.15)}
        rows = math.prod(drawn[axis] for axis in DIMENSIONS[:-1])
        return drawn | {"co": channels(dice, max(rows, drawn["c"]) // 2 + 1)}

    declared.draw = with_outputs
    return _weighted_declaration(types, declared, "w * c if flattens else c")


def _declare_batch_matmul(dtype: str) -> Declaration:
    """`x` has `w` rows of `c`, and `x2` `c` rows of `co`. Either may be stored transposed."""

    def side(draft: Draft, name: str, flip: bool, *, constant: bool = False) -> Tensor:
        shape = list(draft[name].shape[6 - draft["rank"] :])
        while draft[f"{name}_short"] and len(shape) > 2 and shape[0] == 1:
            del shape[0]
        shape[-2:] = shape[:-3:-1] if flip else shape[-2:]
        return draft.input(name, draft.tensor(name, shape), constant=constant)

    def layer(draft: Draft) -> Layer:
        x = side(draft, "x", draft["adj_x"])
        x2 = side(draft, "x2", draft["adj_y"], constant=draft["x2_constant"])
        shape = *np.broadcast_shapes(x.shape[:-2], x2.shape[:-2]), draft["w"], draft["co"]
        scale = x.scale * x2.scale / draft["multiplier"] if x.is_quantized else None
        y = quantized(dtype, shape, scale, draft.values.get("y_zero", 0))
        return draft.layer([x, x2], y, AdjX=draft["adj_x"], AdjY=draft["adj_y"])

    def draw(dice: Dice) -> dict[str, Any]:
        shared = draw_shared(dice) % 8
        drawn = {"x_shared": dice.pick((0, 0, dice.between(0, 7) & ~shared)), "x2_shared": shared}
        return drawn | {"co": channels(dice, 64), "x2_constant": dice.chance(0.3)}

    def adjust(values: Values, dice: Dice) -> Values:
        one, other = (_reach(values[name], values.get(f"{name}_zero", 0)) for name in ("x", "x2"))
        return {"multiplier": _fitted_multiplier(dtype, one * other * values["c"] ** 0.5, dice)}

    # A product of two int16 nearly fills the 32 bits in which a runtime may add them up.
    bounds = (-255, 255) if dtype == "int16" else ()
    parts: list[Argument] = [
        *broadcast_parts("x2", dtype, *bounds, axes=DIMENSIONS[:3], then="c co"),
        *quantization(dtype, "x2"),
        *map(flag, ("adj_x", "adj_y", "x2_constant")),
    ]
    scalars: list[Argument] = [_multiplier(dtype), *zero_point(dtype, "y")]
    declared = shaped(
        dtype,
        layer,
        parts + (scalars if dtype in QUANTIZED else []),
        ranks=(2, 5),
        draw=draw,
        share=2,
    )
    takes, x = declared.takes, broadcast_parts("x", dtype, axes=DIMENSIONS[:3], then="w c")
    declared.parts = [*x, *declared.parts[1:]]
    declared.axes = {**declared.axes, "co": SIZE}
    pins = {"x_shared": 0, "x_short": False, "adj_x": False}
    declared.takes = lambda shape: (taken := takes(shape)) and {**taken, **pins}
    declared.requires = ["c <= 256"] if dtype == "int16" else []
    declared.adjust = adjust if dtype in QUANTIZED else None
    return declared


DEFINITIONS = {
    "CONV_2D": Definition(_TYPES, _declare_convolution, _convolution),
    "DEPTHWISE_CONV_2D": Definition(_TYPES, _declare_depthwise, _depthwise),
    "TRANSPOSE_CONV": Definition(
        ("int8", "int16", _NARROW_BIAS, "float32"),
        _declare_transpose_convolution,
        _transpose_convolution,
    ),
    "FULLY_CONNECTED": Definition(_TYPES, _declare_fully_connected, _fully_connected),
    "BATCH_MATMUL": Definition(("int8", "int16", "float32"), _declare_batch_matmul, _batch_matmul),
}
