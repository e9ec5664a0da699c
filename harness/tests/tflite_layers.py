"""Random layers of every form for which TFLite Micro calls CMSIS-NN: `FORMS[name](rng)`.

Their scales are such that most outputs lie between the limits, where a wrong sum shows.
"""

from functools import partial

import numpy as np
import tflite

from tflite_builder import SAME, VALID, Operator, Tensor, constant

# The types of the activations, the weights and the bias.
S8, S4 = ("int8", "int8", "int32"), ("int8", "int4", "int32")
S16, S16_NARROW = ("int16", "int8", "int64"), ("int16", "int8", "int32")


def values_for(rng, dtype, shape):
    most = _reach(dtype)
    return rng.integers(-most, most, shape).astype(dtype.replace("int4", "int8"))


def activations(rng, dtype, shape, span=None):
    """`span` is the real value that half of the type's range stands for."""
    scale = (span or rng.uniform(2, 12)) / _reach(dtype)
    return Tensor(dtype, tuple(shape), scale, int(rng.integers(-128, 128)) * (dtype == "int8"))


def convolution(types, rng, *, biased=True, groups=None):
    groups = groups or int(rng.choice([1, 1, 2, 3]))
    (n, per_group, co), (size, taps, out, options) = _sizes(rng, 2, 5, 4), _window(rng)
    x = activations(rng, types[0], (n, *size, groups * per_group))
    y, operands = _weighted(rng, types, x, (groups * co, *taps, per_group), (n, *out), biased)
    if types == S16_NARROW:
        options["QuantizedBiasType"] = tflite.TensorType.INT32
    return Operator("CONV_2D", [x, *operands], y, options)


def depthwise(types, rng, *, biased=True):
    (n, ci, times), (size, taps, out, options) = _sizes(rng, 2, 6, 3), _window(rng)
    x = activations(rng, types[0], (n, *size, ci))
    y, operands = _weighted(rng, types, x, (1, *taps, ci * times), (n, *out), biased, axis=3)
    return Operator("DEPTHWISE_CONV_2D", [x, *operands], y, options | {"DepthMultiplier": times})


def transpose_convolution(rng, *, biased=True):
    """With no fused activation, which TFLite Micro's call would drop. VALID is as in Keras."""
    n, h, w, ci, co, *strides = _sizes(rng, 2, 4, 4, 5, 5, 3, 3)
    taps, same = _sizes(rng, 5, 5), rng.random() < 0.5
    out = [
        length * stride - int(rng.integers(stride))
        if same
        else length * stride + max(k - stride, 0)
        for length, stride, k in zip((h, w), strides, taps, strict=True)
    ]
    x = activations(rng, "int8", (n, h, w, ci))
    y, (weights, *bias) = _weighted(rng, S8, x, (co, *taps, ci), (n, *out), biased)
    options = {"Padding": SAME if same else VALID, "StrideH": strides[0], "StrideW": strides[1]}
    inputs = [constant("int32", y.shape), weights, x, *bias]
    return Operator("TRANSPOSE_CONV", inputs, y, options)


def fully_connected(types, rng, *, biased=True, by_channel=False, image=False):
    n, depth, co = _sizes(rng, 3, 20, 12)
    rows, depth = ((n, 2), 4 * depth) if image else ((n,), depth)
    x = activations(rng, types[0], (*rows, depth))
    y, operands = _weighted(rng, types, x, (co + 1, depth), rows, biased, by_channel=by_channel)
    options = _activation(rng) | {"KeepNumDims": image}
    return Operator("FULLY_CONNECTED", [x, *operands], y, options)


def batch_matmul(dtype, rng):
    rows, depth, co = _sizes(rng, 5, 9, 5)
    *outers, outer = _broadcasting(rng, _sizes(rng, 3, 3)[: rng.integers(3)])
    flips = {"AdjX": rng.random() < 0.5, "AdjY": rng.random() < 0.5}
    lhs, rhs = (
        activations(rng, dtype, (*before, *(shape[::-1] if flip else shape)), 4)
        for before, shape, flip in zip(
            outers, [(rows, depth), (depth, co)], flips.values(), strict=True
        )
    )
    if rng.random() < 0.5:
        rhs.data = values_for(rng, dtype, rhs.shape) // (8 if dtype == "int16" else 1)
    y = activations(rng, dtype, (*outer, rows, co), rng.uniform(10, 20) * depth)
    return Operator("BATCH_MATMUL", [lhs, rhs], y, flips)


def pool(name, dtype, rng):
    (n, c), (size, taps, out, options) = _sizes(rng, 2, 5), _window(rng, dilates=False)
    x = activations(rng, dtype, (n, *size, c))
    y = Tensor(dtype, (n, *out, c), x.scale, x.zero_point)
    return Operator(name, [x], y, options | {"FilterHeight": taps[0], "FilterWidth": taps[1]})


def elementwise(name, dtype, rng):
    shape = _sizes(rng, 3, 9, 9)
    x1, x2 = (activations(rng, dtype, shape) for _ in range(2))
    y = activations(rng, dtype, shape, rng.uniform(8, 20 if name == "ADD" else 80))
    return Operator(name, [x1, x2], y, _activation(rng))


def softmax(source, dtype, rng):
    x = activations(rng, source, _sizes(rng, 3, 20, 40))
    steps = 2 * _reach(dtype) if source == "int8" else _reach(dtype)
    y = Tensor(dtype, x.shape, 1 / steps, -_reach(dtype) * (source == "int8"))
    return Operator("SOFTMAX", [x], y, {"Beta": rng.choice([1, rng.uniform(0.2, 3)])})


def extreme(name, rng):
    shapes = _broadcasting(rng, _any_shape(rng))
    x1, x2, y = (Tensor("int8", tuple(shape), 0.5, 3) for shape in shapes)
    return Operator(name, [x1, x2], y)


def pad(name, rng):
    x = activations(rng, "int8", _any_shape(rng))
    widths, alike = rng.integers(0, 3, (len(x.shape), 2)), {"zero_point": x.zero_point}
    y = Tensor("int8", tuple(widths.sum(axis=1) + x.shape), x.scale, **alike)
    filler = [constant("int8", values_for(rng, "int8", 1), x.scale, **alike)] * (name == "PADV2")
    return Operator(name, [x, constant("int32", widths), *filler], y)


def transpose(rng):
    x = activations(rng, "int8", _any_shape(rng))
    order = rng.permutation(len(x.shape))
    y = Tensor("int8", tuple(x.shape[axis] for axis in order), x.scale, x.zero_point)
    return Operator("TRANSPOSE", [x, constant("int32", order)], y)


_WEIGHTED = {
    **{f"convolution-{n}": partial(convolution, t) for n, t in (("s8", S8), ("s4", S4))},
    "convolution-s16": partial(convolution, S16),
    "convolution-s16-bias32": partial(convolution, S16_NARROW),
    **{
        f"{make.__name__}-{name}": partial(make, types)
        for make in (depthwise, fully_connected)
        for name, types in (("s8", S8), ("s16", S16), ("s4", S4))
    },
    "fully_connected-per-channel": partial(fully_connected, S8, by_channel=True),
    "fully_connected-image": partial(fully_connected, S8, image=True),
    "fully_connected-image-per-channel": partial(fully_connected, S8, image=True, by_channel=True),
    "transpose_convolution": transpose_convolution,
}


def svdf(of_state, rng):
    n, depth, units, rank, memory = _sizes(rng, 2, 9, 6, 3, 6)
    x, filters, most = (
        activations(rng, "int8", (n, depth)),
        units * rank,
        min(_reach(of_state), 512),
    )
    features = constant("int8", values_for(rng, "int8", (filters, depth)), 1 / 128 / depth**0.5)
    times = constant(of_state, rng.integers(-most, most, (filters, memory)), 1 / most / rank)
    state = Tensor(of_state, (n, filters * memory), 12 / _reach(of_state), is_variable=True)
    step = state.scale * times.scale
    bias = constant("int32", np.rint(rng.uniform(-2, 2, units) / step), step)
    y = activations(rng, "int8", (n, units))
    return Operator("SVDF", [x, features, times, bias, state], y, {"Rank": rank})


def lstm(types, rng):
    n, steps, depth, units = _sizes(rng, 3, 4, 9, 7)
    time_major, dtype = rng.random() < 0.5, types[0]
    outer = (steps, n) if time_major else (n, steps)
    x = activations(rng, dtype, (*outer, depth))
    scale, zero = (
        rng.uniform(0.5, 1.2) / _reach(dtype),
        int(rng.integers(-9, 9)) * (dtype == "int8"),
    )
    inputs = [x, *[None] * 23]
    for gate in range(4):
        for first, width, gain in ((1, depth, 1), (5, units, rng.choice([2, 2, 40]))):
            step = gain * rng.uniform(0.5, 1) / 128 / width**0.5
            inputs[first + gate] = constant("int8", values_for(rng, "int8", (units, width)), step)
        step = x.scale * inputs[1 + gate].scale
        inputs[12 + gate] = constant(types[2], np.rint(rng.uniform(-1, 1, units) / step), step)
    inputs[18] = Tensor(dtype, (n, units), scale, zero, is_variable=True)
    inputs[19] = Tensor("int16", (n, units), 2.0 ** rng.integers(-15, -8), is_variable=True)
    options = {"TimeMajor": time_major, "CellClip": rng.choice([0, 10, 0.6])}
    options["FusedActivationFunction"] = tflite.ActivationFunctionType.TANH
    y = Tensor(dtype, (*outer, units), scale, zero)
    return Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, options)


FORMS = {
    **_WEIGHTED,
    **{f"{name}-no-bias": partial(make, biased=False) for name, make in _WEIGHTED.items()},
    **{f"batch_matmul-{t}": partial(batch_matmul, t) for t in ("int8", "int16")},
    **{
        f"{name.lower()}-{dtype}": partial(make, name, dtype)
        for make, names in (
            (pool, ("AVERAGE_POOL_2D", "MAX_POOL_2D")),
            (elementwise, ("ADD", "MUL")),
        )
        for name in names
        for dtype in ("int8", "int16")
    },
    **{
        f"softmax-{source}-{dtype}": partial(softmax, source, dtype)
        for source, dtype in (("int8", "int8"), ("int8", "int16"), ("int16", "int16"))
    },
    **{name.lower(): partial(extreme, name) for name in ("MINIMUM", "MAXIMUM")},
    **{name.lower(): partial(pad, name) for name in ("PAD", "PADV2")},
    "transpose": transpose,
    **{f"svdf-{dtype}": partial(svdf, dtype) for dtype in ("int8", "int16")},
    **{f"lstm-{types[0]}": partial(lstm, types) for types in (S8, S16)},
}


def _reach(dtype):
    return 2 ** (int(dtype.removeprefix("int")) - 1)


def _sizes(rng, *limits):
    return [int(rng.integers(1, each + 1)) for each in limits]


def _any_shape(rng):
    return _sizes(rng, 4, 4, 4, 6)[rng.integers(4) :]


def _broadcasting(rng, shape):
    """Two shapes that broadcast to `shape`, and that."""
    sides = rng.integers(4, size=len(shape))
    return [
        [1 if s == side else n for s, n in zip(sides, shape, strict=True)] for side in (0, 1, 4)
    ]


def _activation(rng):
    return {"FusedActivationFunction": int(rng.choice([0, 0, 0, 1, 2, 3]))}


def _window(rng, *, dilates=True):
    same = rng.random() < 0.5
    options, sides = {"Padding": SAME if same else VALID} | _activation(rng), []
    for side in "HW":
        length, taps, stride, dilation = _sizes(rng, 7, 4, 3, 3 if dilates else 1)
        span = (taps - 1) * dilation + 1
        length += 0 if same else span - 1
        sides.append(
            (length, taps, -(-length // stride) if same else (length - span) // stride + 1)
        )
        options |= {f"Stride{side}": stride} | (
            {f"Dilation{side}Factor": dilation} if dilates else {}
        )
    return *zip(*sides, strict=True), options


def _weighted(rng, types, x, shape, pixels, biased, *, axis=0, by_channel=True):
    """The output, and the weights with their bias."""
    co = shape[axis]
    depth = np.prod(shape) // co
    scales = rng.uniform(0.5, 1.5, co if by_channel else 1) / _reach(types[1]) / np.sqrt(depth)
    weights = constant(types[1], values_for(rng, types[1], shape), scales, axis=axis)
    sums = np.rint(rng.uniform(-2, 2, co) / (scales * x.scale))
    bias = [constant(types[2], sums, scales * x.scale)] if biased else []
    return activations(rng, types[0], (*pixels, co)), [weights, *bias]
