"""Reads a .tflite file, which may be anything, through the schema package.

That package reads lazily and verifies nothing. So all that is used later is read here, and every
count is bounded before it is looped over.
"""

import hashlib
import math
import struct
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import tflite
from flatbuffers.number_types import Uint8Flags

from npucheck.apis.tflite.models._graph import Layer, Model, Tensor
from npucheck.core._case import Array
from npucheck.core._errors import SetupError

SIZE_LIMIT = 64 << 20
MOST_LAYERS = 2000
_MOST_TENSORS = 20_000
_MOST_OPERANDS = 256
_MOST_DIMENSIONS = 16
_LONGEST_NAME = 200
_SCHEMA_VERSION = 3
# Where a table lists that string. The package would cut a truncated one short in silence.
_TENSOR_NAME, _CUSTOM_CODE, _METADATA_NAME = 10, 6, 4
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_TYPES = {name: np.dtype(name) for name in ("bool", "float16", "float32", *_INTEGERS)}
_CURE = "Copy or convert it again"
# The tables of options that are not named after their operator.
_TABLES = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL"), "ReducerOptions"),
    "L2_NORMALIZATION": "L2NormOptions",
}


class _RefusedError(Exception):
    """Its message follows the file's name."""


def _names_in(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name[0] != "_"}


_OPERATORS, _TYPES, _OPTION_TABLES = map(
    _names_in, (tflite.BuiltinOperator, tflite.TensorType, tflite.BuiltinOptions)
)


def parse_model(content: bytes, name: str) -> Model:
    """Raises SetupError."""
    try:
        if content[4:8] != b"TFL3":
            raise _RefusedError(
                "not a TFLite model, since bytes 4 to 7 are not TFL3. Give --model the .tflite "
                "file that the converter wrote"
            )
        if len(content) > SIZE_LIMIT:
            raise _RefusedError(f"over the limit of {SIZE_LIMIT >> 20} MiB for a model")
        model = _model(tflite.Model.GetRootAs(content))
    except _RefusedError as error:
        raise SetupError(f"{name}: {error}.") from None
    except (struct.error, IndexError, TypeError, ValueError, OverflowError):
        raise SetupError(
            f"{name}: truncated or damaged, since a part of it lies outside its "
            f"{len(content):,} bytes. {_CURE}."
        ) from None
    return replace(model, sha256=hashlib.sha256(content).hexdigest())


def _model(model: Any) -> Model:
    if model.Version() != _SCHEMA_VERSION:
        raise _damaged(f"its schema's version is {model.Version()}, and not {_SCHEMA_VERSION}")
    for each in _tables(model, "Metadata", _MOST_TENSORS):
        if _text(each, _METADATA_NAME) == "COMPRESSION_METADATA":
            raise _RefusedError("its weights are compressed. Give the model as it was before that")
    buffers = list(map(_buffer, _tables(model, "Buffers", 2 * _MOST_TENSORS)))
    operators = list(map(_operator_name, _tables(model, "OperatorCodes", MOST_LAYERS)))
    graphs = _tables(model, "Subgraphs", MOST_LAYERS)
    for part, most in (("Operators", MOST_LAYERS), ("Tensors", _MOST_TENSORS)):
        _require_few(sum(getattr(graph, f"{part}Length")() for graph in graphs), part, most)
    layers: list[Layer] = []
    every: list[Tensor] = []
    for number, graph in enumerate(graphs):
        tensors = [_tensor(each, buffers) for each in _tables(graph, "Tensors", _MOST_TENSORS)]
        every += tensors
        for each in _tables(graph, "Operators", MOST_LAYERS):
            layers.append(_layer(len(layers), number, each, operators, tensors))
    if not layers:
        raise _RefusedError("it has no layers")
    _require_few(sum(each.scales.size for each in every), "scales", SIZE_LIMIT // 4)
    for tensor in every:
        if not (np.isfinite(tensor.scales) & (tensor.scales >= 0)).all():
            raise _damaged(f"tensor {tensor.name!r} has impossible scales")
    main = every[: graphs[0].TensorsLength()]
    inputs, outputs = (_ends(graphs[0], side, main) for side in ("Inputs", "Outputs"))
    return Model(tuple(layers), inputs, outputs, tuple(main))


def _ends(graph: Any, side: str, tensors: list[Tensor]) -> tuple[Tensor, ...]:
    numbers = _vector(graph, side)
    _require_few(numbers.size, side, _MOST_TENSORS)
    if not all(0 <= each < len(tensors) for each in numbers):
        raise _damaged(f"one of its {side.lower()} is a tensor that the file lacks")
    return tuple(tensors[each] for each in numbers)


def _layer(
    index: int, subgraph: int, table: Any, operators: list[str], tensors: list[Tensor]
) -> Layer:
    inputs, outputs, inner = (_vector(table, x) for x in ("Inputs", "Outputs", "Intermediates"))
    _require_few(max(inputs.size, outputs.size, inner.size), "tensors in one layer", _MOST_OPERANDS)
    known = all(-1 <= each < len(tensors) for each in (*inputs, *outputs, *inner))
    if not known or table.OpcodeIndex() >= len(operators):
        raise _damaged(f"layer {index} names a tensor or an operator that the file lacks")
    return Layer(
        index,
        operators[table.OpcodeIndex()],
        tuple(tensors[each] if each >= 0 else None for each in inputs),
        tuple(tensors[each] for each in outputs if each >= 0),
        _options(table, operators[table.OpcodeIndex()]),
        tuple(tensors[each] for each in inner if each >= 0),
        subgraph,
    )


@cache
def options_table(operator: str) -> str:
    """Empty if it has none."""
    wanted = _TABLES.get(operator, f"{operator.replace('_', '')}Options").lower()
    return next((name for name in _OPTION_TABLES.values() if name.lower() == wanted), "")


def _options(table: Any, operator: str) -> dict[str, Any]:
    """A runtime ignores those of another operator."""
    kind, stored = _OPTION_TABLES.get(table.BuiltinOptionsType(), ""), table.BuiltinOptions()
    if stored is None or kind != options_table(operator) or not hasattr(tflite, kind):
        return {}
    options = getattr(tflite, kind)()
    options.Init(stored.Bytes, stored.Pos)
    numbers, vectors = _fields(kind)
    found = {name: getattr(options, name)() for name in numbers}
    found |= {name: _vector(options, name) for name in vectors}
    return {name: value for name, value in found.items() if not isinstance(value, bytes | None)}


@cache
def _fields(kind: str) -> tuple[list[str], list[str]]:
    """Those of a table of options that are single values, and those that are vectors."""
    members = vars(getattr(tflite, kind))
    names = [name for name in members if hasattr(tflite, f"{kind}Add{name}")]
    vectors = [name for name in names if f"{name}AsNumpy" in members]
    return [name for name in names if f"{name}Length" not in members], vectors


def _operator_name(table: Any) -> str:
    code = max(table.BuiltinCode(), table.DeprecatedBuiltinCode())
    if code == tflite.BuiltinOperator.CUSTOM:
        return f"CUSTOM {_text(table, _CUSTOM_CODE)}".strip()
    return _OPERATORS.get(code, f"operator {code}")


def _buffer(table: Any) -> Array:
    if table.Offset() > 1:
        raise _RefusedError(
            "its weights lie outside the flatbuffer, where TFLite Micro cannot read them. "
            "Convert it without buffer offsets"
        )
    return _vector(table, "Data")


def _tensor(table: Any, buffers: list[Array]) -> Tensor:
    name, dimensions = _text(table, _TENSOR_NAME), _vector(table, "Shape")
    if dimensions.size > _MOST_DIMENSIONS or (dimensions < 0).any():
        raise _damaged(f"tensor {name!r} has an impossible shape")
    if table.Buffer() >= len(buffers):
        raise _damaged(f"tensor {name!r} names a buffer that the file lacks")
    shape, stored = tuple(dimensions.tolist()), buffers[table.Buffer()]
    dtype, is_sparse = _TYPES.get(table.Type(), "unknown").lower(), table.Sparsity() is not None
    data = None
    if stored.size and (dtype in _NUMPY_TYPES or dtype == "int4") and not is_sparse:
        element, count = _NUMPY_TYPES.get(dtype, np.dtype(np.int8)), math.prod(shape)
        needed = (count + 1) // 2 if dtype == "int4" else count * element.itemsize
        if stored.size < needed:
            raise _damaged(f"tensor {name!r} has {stored.size:,} of its {needed:,} bytes")
        data = stored[:needed].view(element)
    quantization = table.Quantization()
    scales, zero_points = (
        _vector(quantization, part) if quantization else np.zeros(0)
        for part in ("Scale", "ZeroPoint")
    )
    axis = quantization.QuantizedDimension() if quantization else 0
    is_variable = table.IsVariable()
    return Tensor(name, dtype, shape, scales, zero_points, data, axis, is_variable, is_sparse)


def _tables(table: Any, part: str, most: int) -> list[Any]:
    count = getattr(table, f"{part}Length")()
    _require_few(count, part, most)
    return [getattr(table, part)(index) for index in range(count)]


def _vector(table: Any, part: str) -> Array:
    found = getattr(table, f"{part}AsNumpy")()
    return found if isinstance(found, np.ndarray) else np.zeros(0, np.uint8)


def _text(table: Any, slot: int) -> str:
    place = table._tab.Offset(slot)
    stored = table._tab.GetVectorAsNumpy(Uint8Flags, place) if place else b""
    return bytes(stored[:_LONGEST_NAME]).decode(errors="replace")


def _require_few(count: int, what: str, most: int) -> None:
    if count > most:
        raise _RefusedError(
            f"damaged or too large: it lists {count:,} {what.lower()}, and the limit is {most:,}"
        )


def _damaged(why: str) -> _RefusedError:
    return _RefusedError(f"damaged: {why}. {_CURE}")
