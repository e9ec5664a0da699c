"""Writes a model as a flatbuffer, through the schema package."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import flatbuffers
import numpy as np
import tflite

from npucheck.apis.tflite.models._graph import Layer, Model, Tensor

_ALIGNMENT = 16
_SCHEMA_VERSION = 3
# Where a subgraph's table lists its outputs.
_OUTPUTS = 8
_FIRST_VERSIONS = {"BROADCAST_TO": 2}
# The tables of options that are not named after their operator.
_TABLES = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL"), "ReducerOptions"),
    "L2_NORMALIZATION": "L2NormOptions",
}


def write_model(model: Model) -> bytes:
    """Of one subgraph and built-in operators. Constants are aligned to 16 bytes in the file."""
    out = flatbuffers.Builder(1024)
    used = (x for each in model.layers for x in (*each.inputs, *each.outputs, *each.intermediates))
    tensors = dict.fromkeys((*model.inputs, *filter(None, used), *model.outputs))
    numbers: dict[Tensor | None, int] = {tensor: n for n, tensor in enumerate(tensors)} | {None: -1}
    names = list(dict.fromkeys(layer.operator for layer in model.layers))

    def listed(some: Iterable[Tensor | None]) -> int:
        return _integers(out, [numbers[tensor] for tensor in some])

    def operator(layer: Layer) -> int:
        fields = {"Inputs": listed(layer.inputs), "Outputs": listed(layer.outputs)}
        if layer.intermediates:
            fields["Intermediates"] = listed(layer.intermediates)
        fields |= _options(out, layer)
        return _table(out, "Operator", OpcodeIndex=names.index(layer.operator), **fields)

    buffers, written = [_table(out, "Buffer")], []
    for tensor in tensors:
        if tensor.data is not None:
            content = tensor.data.tobytes()
            out.Prep(_ALIGNMENT, len(content))
            buffers.append(_table(out, "Buffer", Data=out.CreateByteVector(content)))
        written.append(_tensor(out, tensor, 0 if tensor.data is None else len(buffers) - 1))
    graph = _table(
        out,
        "SubGraph",
        Tensors=_tables(out, written),
        Inputs=listed(model.inputs),
        Outputs=listed(model.outputs),
        Operators=_tables(out, [operator(layer) for layer in model.layers]),
    )
    codes = [_code(out, name) for name in names]
    root = _table(
        out,
        "Model",
        Version=_SCHEMA_VERSION,
        OperatorCodes=_tables(out, codes),
        Subgraphs=_tables(out, [graph]),
        Buffers=_tables(out, buffers),
    )
    out.Finish(root, b"TFL3")
    return bytes(out.Output())


def with_outputs(content: bytes, numbers: Sequence[int]) -> bytes:
    """A file that was read, with those of `Model.tensors` as its outputs, and no other change.

    The new list goes at the end, so all that the reader does not keep is still there.
    """
    graph = tflite.Model.GetRootAs(content).Subgraphs(0)._tab
    if not graph.Offset(_OUTPUTS):
        raise ValueError("the model has no outputs")
    field = graph.Pos + graph.Offset(_OUTPUTS)
    changed = bytearray(content + bytes(-len(content) % 4))
    struct.pack_into("<I", changed, field, len(changed) - field)
    return bytes(changed) + struct.pack(f"<I{len(numbers)}i", len(numbers), *numbers)


def _code(out: Any, name: str) -> int:
    code, version = getattr(tflite.BuiltinOperator, name), _FIRST_VERSIONS.get(name, 1)
    fields = {"BuiltinCode": code, "DeprecatedBuiltinCode": min(code, 127), "Version": version}
    return _table(out, "OperatorCode", **fields)


def _options(out: Any, layer: Layer) -> dict[str, int]:
    if not layer.options:
        return {}
    kind = _options_table(layer.operator)
    fields = {
        name: _integers(out, value) if isinstance(value, list | tuple | np.ndarray) else value
        for name, value in layer.options.items()
    }
    table = _table(out, kind, **fields)
    return {"BuiltinOptions": table, "BuiltinOptionsType": getattr(tflite.BuiltinOptions, kind)}


@cache
def _options_table(operator: str) -> str:
    wanted = _TABLES.get(operator, f"{operator.replace('_', '')}Options").lower()
    return next(str(name) for name in vars(tflite.BuiltinOptions) if name.lower() == wanted)


def _tensor(out: Any, tensor: Tensor, buffer: int) -> int:
    fields = {"Shape": _integers(out, tensor.shape)}
    if tensor.name:
        fields["Name"] = out.CreateString(tensor.name)
    if tensor.scales.size:
        fields["Quantization"] = _table(
            out,
            "QuantizationParameters",
            Scale=out.CreateNumpyVector(tensor.scales.astype(np.float32, copy=False)),
            ZeroPoint=out.CreateNumpyVector(tensor.zero_points.astype(np.int64, copy=False)),
            QuantizedDimension=tensor.axis,
        )
    kind = getattr(tflite.TensorType, tensor.dtype.upper())
    return _table(out, "Tensor", Buffer=buffer, Type=kind, IsVariable=tensor.is_variable, **fields)


def _integers(out: Any, values: Any) -> int:
    offset: int = out.CreateNumpyVector(np.array(values, np.int32))
    return offset


def _tables(out: Any, offsets: Sequence[int]) -> int:
    out.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        out.PrependUOffsetTRelative(offset)
    end: int = out.EndVector()
    return end


def _table(out: Any, kind: str, **fields: Any) -> int:
    getattr(tflite, f"{kind}Start")(out)
    for name, value in fields.items():
        getattr(tflite, f"{kind}Add{name}")(out, value)
    end: int = getattr(tflite, f"{kind}End")(out)
    return end
