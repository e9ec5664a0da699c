"""For each operator, the function that TFLite Micro calls, and the values that it passes.

Each gives more values than a case holds, by the names in the declarations of `apis/cmsis_nn`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import tflite

from npucheck.apis.cmsis_nn._recurrence import GATE_BITS, GATES
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.core._case import Array
from npucheck.models._quantization import (
    fixed_point,
    output_range,
    per_channel,
    per_tensor,
    per_tensor_all_in_floats,
    per_tensor_in_floats,
)
from npucheck.models._share import broadcasts

_KINDS = {
    ("int8", "int8", "int8"): "s8",
    ("int16", "int8", "int16"): "s16",
    ("int8", "int4", "int8"): "s4",
}


@dataclass
class Binding:
    """`operands` are the tensors behind the arrays that may be computed at run time.

    `variants` are changes to `values` that some builds of TFLite Micro make. `rescaled` has the
    multiplier and shift of those that work them out in single precision.
    """

    symbol: str
    values: dict[str, Any]
    operands: dict[str, Tensor]
    variants: list[dict[str, Any]] = field(default_factory=list)
    rescaled: dict[str, Any] = field(default_factory=dict)


def _convolution(layer: Layer) -> Binding:
    x, weights = layer.input(0), layer.input(1)
    kind, (co, kh, kw, per_group) = _kind(layer, x, weights), _ranked(weights, 4)
    values = _filtering(layer, x, weights, co) | {"kh": kh, "kw": kw}
    values["groups"] = values["ci"] // per_group
    binding = Binding(f"arm_convolve_wrapper_{kind}", values, {"x": x, "weights": weights})
    bias = layer.optional(2)
    if kind != "s16":
        values["bias"] = _bias(bias, "int32")
        return binding
    stated = layer.option("QuantizedBiasType") == tflite.TensorType.INT32
    narrow = values["is_int32_bias"] = bias.dtype == "int32" if bias else stated
    values["bias32"] = _bias(bias, "int32") if narrow else None
    values["bias"] = None if narrow else _bias(bias, "int64")
    if not (bias or narrow):
        # The kernel that is registered for all types ignores the option, unlike the 16-bit one.
        binding.variants.append({"is_int32_bias": True})
    return binding


def _depthwise(layer: Layer) -> Binding:
    x, weights = layer.input(0), layer.input(1)
    kind, (_, kh, kw, co) = _kind(layer, x, weights), _ranked(weights, 4)
    values = _filtering(layer, x, weights, co, (kh, kw, co)) | {"kh": kh, "kw": kw}
    values["ch_mult"] = layer.option("DepthMultiplier")
    values["bias"] = _bias(layer.optional(2), "int64" if kind == "s16" else "int32")
    symbol = "arm_depthwise_conv_s16" if kind == "s16" else f"arm_depthwise_conv_wrapper_{kind}"
    return Binding(symbol, values, {"x": x, "weights": weights})


def _transpose_convolution(layer: Layer) -> Binding:
    weights, x = layer.input(1), layer.input(2)
    _bits(layer, x, weights, among=(8,))
    values = _filtering(layer, x, weights, _ranked(weights, 4)[0])
    values["bias"] = _bias(layer.optional(3), "int32")
    output_size, filter_size = _ranked(layer.output, 4)[1:3], weights.shape[1:3]
    for side, length, taps in zip("hw", output_size, filter_size, strict=True):
        stride = values[f"stride_{side}"]
        spread = values[side] * stride
        values[f"trim_{side}"] = spread - length if values["same"] else 0
        values[f"extra_{side}"] = 0 if values["same"] else length - (spread - stride + taps)
    values = _without_activation(values)
    return Binding("arm_transpose_conv_wrapper_s8", values, {"x": x, "weights": weights})


def _fully_connected(layer: Layer) -> Binding:
    x, weights, out = layer.input(0), layer.input(1), layer.output
    kind, (co, depth) = _kind(layer, x, weights), _ranked(weights, 2)
    by_channel = weights.scales.size > 1
    if (by_channel and kind != "s8") or layer.option("WeightsFormat") or x.size % depth:
        raise UncheckableError("TFLite Micro refuses such weights when it is built with CMSIS-NN")
    if by_channel and weights.zero_points.any():
        raise UncheckableError(
            "its weights have a zero point and several scales, for which no result is defined"
        )
    if not -128 <= weights.zero_point <= 127:
        raise UncheckableError("its weights' zero point is outside their type")
    values = per_channel(x, weights, out, co) if by_channel else per_tensor(x, weights, out)
    rescaled = {} if by_channel else per_tensor_in_floats(x, weights, out)
    symbol = f"arm_fully_connected_{kind}"
    if kind == "s8":
        is_image = len(out.shape) > 2 and depth % 4 == 0
        symbol = "arm_convolve_1x1_s8_fast" if is_image else "arm_fully_connected_wrapper_s8"
        count = co if by_channel or is_image else 1
        values = {name: np.full(count, each, np.int32) for name, each in values.items()}
        rescaled = {name: np.full(count, each, np.int32) for name, each in rescaled.items()}
    if weights.zero_point:
        # The glue gives the other functions none.
        name = "filter_offset" if "wrapper" in symbol else "model_filter_offset"
        values[name] = -weights.zero_point
    values |= output_range(layer) | {
        "x": _array(x, (-1, depth)),
        "weights": _array(weights),
        "bias": _bias(layer.optional(2), "int64" if kind == "s16" else "int32"),
        "input_offset": -x.zero_point,
        "per_channel": int(by_channel),
        "co": co,
    }
    return Binding(symbol, values, {"x": x, "weights": weights}, rescaled=rescaled)


def _batch_matmul(layer: Layer) -> Binding:
    left, right = layer.input(0), layer.input(1)
    bits = _bits(layer, left, right)
    lhs, rhs = (_array(each, _four(each.shape)) for each in (left, right))
    lhs = lhs.swapaxes(2, 3) if layer.option("AdjX") else lhs
    rhs = rhs if layer.option("AdjY") else rhs.swapaxes(2, 3)
    unstacked = (*map(max, lhs.shape[:2], rhs.shape[:2]), lhs.shape[2])
    if min(len(left.shape), len(right.shape)) > 2 and rhs.shape[1] == 1:
        # The matrices that share one right side are stacked into one.
        lhs, rhs = (each.reshape(1, len(each), -1, each.shape[3]) for each in (lhs, rhs))
    outer, shared = _broadcast(lhs.shape[:2], rhs.shape[:2])
    values = per_tensor(left, right, layer.output) | {
        "lhs": np.ascontiguousarray(lhs),
        "rhs": np.ascontiguousarray(rhs),
        **dict(zip(("n", "h", "lhs_shared", "rhs_shared"), (*outer, *shared), strict=True)),
        "input_offset": -left.zero_point,
        "rhs_offset": -right.zero_point,
        "output_offset": layer.output.zero_point,
        "adj_x": bool(layer.option("AdjX")),
        "adj_y": bool(layer.option("AdjY")),
    }
    if bits == 8 and unstacked != (*outer, lhs.shape[2]):
        values |= zip(("query_n", "query_h", "query_rows"), unstacked, strict=True)
    rescaled = per_tensor_in_floats(left, right, layer.output)
    return Binding(f"arm_batch_matmul_s{bits}", values, {"lhs": left, "rhs": right}, [], rescaled)


def _pool(stem: str, layer: Layer) -> Binding:
    x = layer.input(0)
    symbol = f"{stem}_s{_bits(layer, x)}"
    size = {"kh": layer.option("FilterHeight"), "kw": layer.option("FilterWidth")}
    return Binding(symbol, _window(layer, x) | size, {"x": x})


def _two_vectors(stem: str, layer: Layer) -> Binding:
    one, other = layer.input(0), layer.input(1)
    symbol = f"{stem}_s{_bits(layer, one, other)}"
    if broadcasts(one, other):
        raise UncheckableError("it broadcasts, so TFLite Micro runs its own code and not CMSIS-NN")
    values = {"x1": _array(one, (-1,)), "x2": _array(other, (-1,)), "offset2": -other.zero_point}
    return Binding(symbol, values | output_range(layer), {"x1": one, "x2": other})


def _add(layer: Layer) -> Binding:
    binding, one, other = _two_vectors("arm_elementwise_add", layer), layer.input(0), layer.input(1)
    common, headroom = 2 * max(one.scale, other.scale), 2 ** (20 if one.dtype == "int8" else 15)
    binding.values |= {
        "offset1": -one.zero_point,
        **fixed_point(one.scale / common, "1"),
        **fixed_point(other.scale / common, "2"),
        **fixed_point(common / (headroom * layer.output.scale)),
    }
    return binding


def _multiply(layer: Layer) -> Binding:
    binding, one, other = _two_vectors("arm_elementwise_mul", layer), layer.input(0), layer.input(1)
    binding.values["input_offset"] = -one.zero_point
    binding.values |= fixed_point(one.scale * other.scale / layer.output.scale)
    return binding


def _softmax(layer: Layer) -> Binding:
    x = layer.input(0)
    widens = (x.dtype, layer.output.dtype) == ("int8", "int16")
    symbol = "arm_softmax_s8_s16" if widens else f"arm_softmax_s{_bits(layer, x)}"
    step = x.scale * layer.option("Beta")
    real = min(step * 2**26, 2**31 - 1) if x.dtype == "int8" else step / (10 / 65535)
    return Binding(symbol, {"x": _array(x, (-1, *x.shape[-1:]))} | fixed_point(real), {"x": x})


def _extreme(symbol: str, layer: Layer) -> Binding:
    operands = {"x1": layer.input(0), "x2": layer.input(1)}
    _bits(layer, *operands.values(), among=(8,))
    values: dict[str, Any] = {name: _array(x, _four(x.shape)) for name, x in operands.items()}
    shape, shared = _broadcast(values["x1"].shape, values["x2"].shape)
    values |= zip((*"nhwc", "x1_shared", "x2_shared"), (*shape, *shared), strict=True)
    return Binding(symbol, values, operands)


def _pad(layer: Layer) -> Binding:
    x, filler = layer.input(0), layer.optional(2)
    _bits(layer, x, *([filler] if filler else []), among=(8,))
    values: dict[str, Any] = {"x": _array(x, _four(x.shape))}
    values["pad_value"] = _numbers(filler, 1)[0] if filler else layer.output.zero_point
    widths = [0] * 2 * (4 - len(x.shape)) + _numbers(layer.input(1), 2 * len(x.shape))
    names = (f"{end}_{axis}" for axis in "nhwc" for end in ("before", "after"))
    return Binding("arm_pad_s8", values | dict(zip(names, widths, strict=True)), {"x": x})


def _transpose(layer: Layer) -> Binding:
    x, rank = layer.input(0), len(layer.input(0).shape)
    _bits(layer, x, among=(8,))
    shape = _four(x.shape[::-1])[::-1]
    order = [*_numbers(layer.input(1), rank), *range(rank, 4)]
    if sorted(order) != [0, 1, 2, 3]:
        raise UncheckableError("its order of axes is no permutation")
    digits = int("".join(str(each + 1) for each in order))
    values = {"x": _array(x, shape), "rank": rank, "order": digits}
    # The glue copies four dimensions, whatever the rank.
    return Binding("arm_transpose_s8", values, {"x": x}, [{"unset": 7}] if rank < 4 else [])


def _svdf(layer: Layer) -> Binding:
    x, features, times, state = map(layer.input, (0, 1, 2, 4))
    _bits(layer, x, features, among=(8,))
    if times.dtype != state.dtype or state.dtype not in ("int8", "int16"):
        raise _no_kernel_for(x, times, state)
    if state.zero_point:
        raise UncheckableError("its state has a zero point, which CMSIS-NN has no place for")
    (n, depth), (filters, memory), rank = _ranked(x, 2), _ranked(times, 2), layer.option("Rank")
    if rank < 1 or filters % rank:
        raise UncheckableError("its rank does not divide its filters")
    values = output_range(layer) | {
        **{"x": _array(x), "state": _array(state, (n, filters, memory))},
        **{"feature_weights": _array(features, (filters, depth)), "time_weights": _array(times)},
        **{"bias": _bias(layer.optional(3), "int32"), "units": filters // rank, "rank": rank},
        **{"input_zero": x.zero_point, "wide_limits": True},
        **per_tensor_all_in_floats(state, times, layer.output),
        **_prefixed("state_", per_tensor_all_in_floats(x, features, state)),
    }
    symbol = "arm_svdf_s8" if state.dtype == "int8" else "arm_svdf_state_s16_s8"
    return Binding(symbol, _without_activation(values), {"x": x, "state": state})


def _lstm(layer: Layer) -> Binding:
    x, hidden, cell = map(layer.input, (0, 18, 19))
    bits, time_major = _bits(layer, x, hidden), layer.option("TimeMajor")
    if any(map(layer.optional, (9, 10, 11, 16, 17, 20, 21, 22, 23))):
        raise UncheckableError("it has peepholes, a projection or layer normalization")
    if layer.option("FusedActivationFunction") != tflite.ActivationFunctionType.TANH:
        raise UncheckableError("its activation is not tanh")
    fraction, exponent = math.frexp(cell.scale)
    if cell.dtype != "int16" or fraction != 0.5:
        raise UncheckableError("its cell is not of 16 bits, with a power of two for its scale")
    outer, units = _ranked(x, 3)[:2], _ranked(hidden, 2)[1]
    clip = layer.option("CellClip") / cell.scale
    values = fixed_point(2.0**-30 / hidden.scale) | {
        **dict(zip(("steps", "n") if time_major else ("n", "steps"), outer, strict=True)),
        **{"x": _array(x), "time_major": int(time_major), "cell_power": exponent - 1},
        **{"input_offset": -x.zero_point, "output_offset": hidden.zero_point},
        "cell_clip": int(min(clip, 2**15 - 1)) if clip > 0 else 0,
        "bias": _by_gate(layer, 12, f"int{4 * bits}", (units,)),
        "input_weights": _by_gate(layer, 1, "int8", (units, x.shape[2])),
        "hidden_weights": _by_gate(layer, 5, "int8", (units, units)),
    }
    gate = replace(cell, scales=np.array([2.0**-GATE_BITS], np.float32))
    rescaled: dict[str, Any] = {}
    for side, data, first in (("x", x, 1), ("h", hidden, 5)):
        for number in range(len(GATES)):
            given = data, layer.input(first + number), gate
            values |= _prefixed(f"{side}_", per_tensor(*given), number)
            rescaled |= _prefixed(f"{side}_", per_tensor_in_floats(*given), number)
    return Binding(f"arm_lstm_unidirectional_s{bits}", values, {"x": x}, rescaled=rescaled)


def _by_gate(layer: Layer, first: int, dtype: str, shape: tuple[int, ...]) -> Array:
    tensors = [layer.input(first + number) for number in range(len(GATES))]
    if any((each.dtype, each.shape) != (dtype, shape) or each.scales.size > 1 for each in tensors):
        raise UncheckableError(f"its gates need tensors of {dtype}{list(shape)}, with one scale")
    return np.array([each.array for each in tensors])


def _prefixed(prefix: str, scale: dict[str, Any], suffix: object = "") -> dict[str, Any]:
    return {f"{prefix}{name}{suffix}": value for name, value in scale.items()}


def _without_activation(values: dict[str, Any]) -> dict[str, Any]:
    """Where the glue works out the limits as if the layer had no fused activation."""
    if (values["act_min"], values["act_max"]) == (-128, 127):
        return values
    meant = {"model_min": values["act_min"], "model_max": values["act_max"]}
    return values | meant | {"act_min": -128, "act_max": 127}


BINDERS: dict[str, Callable[[Layer], Binding]] = {
    "ADD": _add,
    "AVERAGE_POOL_2D": partial(_pool, "arm_avgpool"),
    "BATCH_MATMUL": _batch_matmul,
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _fully_connected,
    "MAXIMUM": partial(_extreme, "arm_maximum_s8"),
    "MAX_POOL_2D": partial(_pool, "arm_max_pool"),
    "MINIMUM": partial(_extreme, "arm_minimum_s8"),
    "MUL": _multiply,
    "PAD": _pad,
    "PADV2": _pad,
    "SOFTMAX": _softmax,
    "SVDF": _svdf,
    "TRANSPOSE": _transpose,
    "TRANSPOSE_CONV": _transpose_convolution,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _lstm,
}


def _window(layer: Layer, x: Tensor) -> dict[str, Any]:
    return output_range(layer) | {
        **dict(zip(("n", "h", "w", "ci"), _ranked(x, 4), strict=True)),
        "x": _array(x),
        "same": layer.option("Padding") == tflite.Padding.SAME,
        **{f"pad_{side}": 0 for side in "hw"},
        **{f"stride_{side}": layer.option(f"Stride{side.upper()}") for side in "hw"},
        **{f"dilation_{side}": layer.option(f"Dilation{side.upper()}Factor") for side in "hw"},
    }


def _filtering(
    layer: Layer, x: Tensor, weights: Tensor, co: int, shape: Sequence[int] | None = None
) -> dict[str, Any]:
    given = {"weights": _array(weights, shape), "co": co, "input_offset": -x.zero_point}
    return _window(layer, x) | per_channel(x, weights, layer.output, co) | given


def _array(tensor: Tensor, shape: Sequence[int] | None = None) -> Array:
    """Zeros stand in for one that is computed at run time. Four-bit weights stay flat."""
    if tensor.dtype == "int4":
        return np.zeros((tensor.size + 1) // 2, np.int8) if tensor.data is None else tensor.data
    flat = np.zeros(tensor.size, tensor.dtype) if tensor.data is None else tensor.data
    try:
        return flat.reshape(tensor.shape if shape is None else shape)
    except ValueError:
        raise UncheckableError("its tensors' shapes do not fit each other") from None


def _bias(tensor: Tensor | None, dtype: str) -> Array | None:
    if tensor and tensor.dtype != dtype:
        raise UncheckableError(
            f"its bias is {tensor.dtype}, which TFLite Micro's glue would pass on as {dtype}"
        )
    if tensor and tensor.data is None:
        raise UncheckableError("its bias is computed at run time")
    return tensor.data if tensor else None


def _numbers(tensor: Tensor, count: int) -> list[int]:
    if tensor.data is None or tensor.data.size != count:
        raise UncheckableError("its parameters are not constants that suit its input")
    return [int(each) for each in tensor.data]


def _ranked(tensor: Tensor, rank: int) -> tuple[int, ...]:
    if len(tensor.shape) != rank:
        raise UncheckableError(f"a tensor has {len(tensor.shape)} dimensions, and not {rank}")
    return tensor.shape


def _four(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) > 4:
        raise UncheckableError("a tensor has more than CMSIS-NN's four dimensions")
    return (1,) * (4 - len(shape)) + shape


def _broadcast(one: Sequence[int], other: Sequence[int]) -> tuple[list[int], list[int]]:
    """The common shape and, for each side, a bit for each axis along which it is repeated."""
    shape = list(map(max, one, other))
    return shape, [
        sum(1 << axis for axis, length in enumerate(side) if length < shape[axis])
        for side in (one, other)
    ]


def _kind(layer: Layer, x: Tensor, weights: Tensor) -> str:
    if kind := _KINDS.get((x.dtype, weights.dtype, layer.output.dtype)):
        return kind
    raise _no_kernel_for(x, weights, layer.output)


def _bits(layer: Layer, *inputs: Tensor, among: tuple[int, ...] = (8, 16)) -> int:
    for bits in among:
        if all(each.dtype == f"int{bits}" for each in (*inputs, layer.output)):
            return bits
    raise _no_kernel_for(*inputs, layer.output)


def _no_kernel_for(*tensors: Tensor) -> UncheckableError:
    types = " with ".join(dict.fromkeys(each.dtype for each in tensors))
    return UncheckableError(f"TFLite Micro has no integer CMSIS-NN kernel for it in {types}")
