"""Writes a model as a flatbuffer."""

from collections.abc import Iterable

import numpy as np
import tflite

from npucheck.apis.tflite.models._flatbuffer import ALIGNMENT, Flatbuffer
from npucheck.apis.tflite.models._graph import Layer, Model, Tensor
from npucheck.apis.tflite.models._reading import options_table

_SCHEMA_VERSION = 3
_FIRST_VERSIONS = {"BROADCAST_TO": 2}


def write_model(model: Model) -> bytes:
    """Of one subgraph and built-in operators. Constants are aligned to 16 bytes in the file."""
    out = Flatbuffer()
    used = (x for each in model.layers for x in (*each.inputs, *each.outputs, *each.intermediates))
    tensors = dict.fromkeys((*model.inputs, *filter(None, used), *model.outputs))
    numbers: dict[Tensor | None, int] = {tensor: n for n, tensor in enumerate(tensors)} | {None: -1}
    names = list(dict.fromkeys(layer.operator for layer in model.layers))

    def listed(some: Iterable[Tensor | None]) -> int:
        return out.integers([numbers[tensor] for tensor in some])

    def operator(layer: Layer) -> int:
        fields = {"Inputs": listed(layer.inputs), "Outputs": listed(layer.outputs)}
        if layer.intermediates:
            fields["Intermediates"] = listed(layer.intermediates)
        fields |= _options(out, layer)
        return out.table("Operator", OpcodeIndex=names.index(layer.operator), **fields)

    buffers, written = [out.table("Buffer")], []
    for tensor in tensors:
        if tensor.data is not None:
            content = tensor.data.tobytes()
            buffers.append(out.table("Buffer", Data=out.vector(content, len(content), ALIGNMENT)))
        written.append(_tensor(out, tensor, 0 if tensor.data is None else len(buffers) - 1))
    graph = out.table(
        "SubGraph",
        Tensors=out.tables(written),
        Inputs=listed(model.inputs),
        Outputs=listed(model.outputs),
        Operators=out.tables([operator(layer) for layer in model.layers]),
    )
    codes = [_code(out, name) for name in names]
    root = out.table(
        "Model",
        Version=_SCHEMA_VERSION,
        OperatorCodes=out.tables(codes),
        Subgraphs=out.tables([graph]),
        Buffers=out.tables(buffers),
    )
    return out.finish(root, b"TFL3")


def _code(out: Flatbuffer, name: str) -> int:
    code, version = getattr(tflite.BuiltinOperator, name), _FIRST_VERSIONS.get(name, 1)
    fields = {"BuiltinCode": code, "DeprecatedBuiltinCode": min(code, 127), "Version": version}
    return out.table("OperatorCode", **fields)


def _options(out: Flatbuffer, layer: Layer) -> dict[str, int]:
    if not layer.options:
        return {}
    kind = options_table(layer.operator)
    fields = {
        name: out.integers(list(value)) if isinstance(value, list | tuple | np.ndarray) else value
        for name, value in layer.options.items()
    }
    table = out.table(kind, **fields)
    return {"BuiltinOptions": table, "BuiltinOptionsType": getattr(tflite.BuiltinOptions, kind)}


def _tensor(out: Flatbuffer, tensor: Tensor, buffer: int) -> int:
    kind = getattr(tflite.TensorType, tensor.dtype.upper())
    fields = {"Shape": out.integers(tensor.shape), "Type": kind, "Buffer": buffer}
    if tensor.name:
        fields["Name"] = out.text(tensor.name)
    if tensor.is_variable:
        fields["IsVariable"] = True
    if tensor.scales.size:
        scales, zeros = tensor.scales.astype("<f4"), tensor.zero_points.astype("<i8")
        fields["Quantization"] = out.table(
            "QuantizationParameters",
            Scale=out.vector(scales.tobytes(), len(scales)),
            ZeroPoint=out.vector(zeros.tobytes(), len(zeros), zeros.itemsize),
            QuantizedDimension=tensor.axis,
        )
    return out.table("Tensor", **fields)
