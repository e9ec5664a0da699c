"""Writes small .tflite models, with nothing but the schema package.

    x = Tensor("int8", (1, 4), scale=0.5)
    y = Tensor("int8", (1, 4), scale=1 / 256, zero_point=-128)
    content = build(Operator("SOFTMAX", [x], y, {"Beta": 1.0}))

The model's inputs are the tensors with no data that no operator makes, in order of first use.
"""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import tflite

SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID

_OPTIONS = {
    "ADD": "AddOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MUL": "MulOptions",
    "SOFTMAX": "SoftmaxOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
}


@dataclass(eq=False)
class Tensor:
    """`scale` is a number, or one for each index of `axis`. The `data` of "int4" is not packed."""

    dtype: str
    shape: tuple
    scale: object = None
    zero_point: int = 0
    data: object = None
    axis: int = 0
    name: str = ""


@dataclass
class Operator:
    """Names are the schema's, as in "CONV_2D" and {"StrideH": 2}. An absent input is None."""

    name: str
    inputs: list
    output: Tensor
    options: dict = field(default_factory=dict)


def constant(dtype, data, scale=None, **more):
    return Tensor(dtype, np.shape(data), scale, data=data, **more)


def inputs_of(*operators):
    made = [each.output for each in operators]
    used = dict.fromkeys(tensor for each in operators for tensor in each.inputs if tensor)
    return [tensor for tensor in used if tensor.data is None and tensor not in made]


def build(*operators):
    out = flatbuffers.Builder()
    used = [tensor for each in operators for tensor in each.inputs if tensor]
    tensors = list(dict.fromkeys([*used, *(each.output for each in operators)]))
    names = list(dict.fromkeys(each.name for each in operators))

    def numbers(some):
        return _array(out, [tensors.index(each) if each else -1 for each in some], "<i4")

    def operator(each):
        fields = {"Inputs": numbers(each.inputs), "Outputs": numbers([each.output])}
        if kind := _OPTIONS.get(each.name):
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, kind)
            fields["BuiltinOptions"] = _table(out, kind, **each.options)
        return _table(out, "Operator", OpcodeIndex=names.index(each.name), **fields)

    buffers = [_table(out, "Buffer"), *(_buffer(out, each) for each in tensors)]
    graph = _table(
        out,
        "SubGraph",
        Tensors=_tables(out, [_tensor(out, each, n) for n, each in enumerate(tensors, 1)]),
        Inputs=numbers(inputs_of(*operators)),
        Outputs=numbers([each.output for each in operators if each.output not in used]),
        Operators=_tables(out, list(map(operator, operators))),
    )
    codes = [
        _table(out, "OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=min(code, 127))
        for code in (getattr(tflite.BuiltinOperator, name) for name in names)
    ]
    parts = {"OperatorCodes": codes, "Subgraphs": [graph], "Buffers": buffers}
    root = _table(out, "Model", Version=3, **{k: _tables(out, v) for k, v in parts.items()})
    out.Finish(root, b"TFL3")
    return bytes(out.Output())


def _buffer(out, tensor):
    if tensor.data is None:
        return _table(out, "Buffer")
    data = np.asarray(tensor.data).astype(tensor.dtype.replace("int4", "int8")).reshape(-1)
    if tensor.dtype == "int4":
        halves = np.append(data, [0] * (data.size % 2)).astype(np.uint8) & 15
        data = halves[::2] | halves[1::2] << 4
    out.Prep(16, data.nbytes)
    return _table(out, "Buffer", Data=out.CreateByteVector(data.tobytes()))


def _tensor(out, tensor, buffer):
    fields = {"Shape": _array(out, tensor.shape, "<i4"), "Name": out.CreateString(tensor.name)}
    if tensor.scale is not None:
        scales = np.atleast_1d(tensor.scale)
        fields["Quantization"] = _table(
            out,
            "QuantizationParameters",
            Scale=_array(out, scales, "<f4"),
            ZeroPoint=_array(out, [tensor.zero_point] * len(scales), "<i8"),
            QuantizedDimension=tensor.axis,
        )
    kind = getattr(tflite.TensorType, tensor.dtype.upper())
    return _table(out, "Tensor", Type=kind, Buffer=buffer, **fields)


def _array(out, values, dtype):
    return out.CreateNumpyVector(np.array(values, dtype))


def _tables(out, offsets):
    out.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        out.PrependUOffsetTRelative(offset)
    return out.EndVector()


def _table(out, kind, **fields):
    getattr(tflite, f"{kind}Start")(out)
    for name, value in fields.items():
        getattr(tflite, f"{kind}Add{name}")(out, value)
    return getattr(tflite, f"{kind}End")(out)
