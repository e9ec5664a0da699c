"""One model with other outputs, through which the four functions can read its inner tensors.

Offsets in a flatbuffer only point forwards. So a few new tables, put in front of a file, make
another model that shares all of the weights, and one copy in flash serves for every view.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import tflite

from npucheck.apis.tflite._converter import Converter
from npucheck.apis.tflite.models._graph import Model, Tensor

_ALIGNMENT = 16
_VERSION = 3
# Where a table's list of fields has these. A view drops the metadata, which may hold a memory plan.
_CODES, _BUFFERS = 6, 12
_TENSORS, _INPUTS, _LAYERS = 4, 6, 10
_MODEL_FIELDS = struct.pack("<8H", 14, 20, 4, 8, 12, 0, 16, 0)
_GRAPH_FIELDS = struct.pack("<6H", 12, 20, 4, 8, 12, 16)


class View(NamedTuple):
    """A model within `Views.content`."""

    start: int
    size: int
    outputs: tuple[Tensor, ...]


class Views(NamedTuple):
    """Each of the `splits` is some views that show every computed tensor between them."""

    content: bytes
    plain: View
    splits: list[list[View]]


def views_of(
    content: bytes, model: Model, most_bytes: Sequence[float], converter: Converter | None
) -> Views:
    """A split for each of `most_bytes`, a view's outputs in all. Raises ConversionError.

    `model.tensors` has to be in the file's order, if any tensor is hidden.
    """
    computed = computed_tensors(model)
    splits = []
    if not set(computed) <= set(model.outputs):
        splits = [_grouped(computed, most) for most in most_bytes[: 1 if converter else None]]
    numbers = {tensor: number for number, tensor in enumerate(model.tensors)}
    whole = converter.convert(content) if converter else content
    # By their outputs: how far before the end each starts, and its size.
    places = {model.outputs: (len(whole), len(whole))}
    for group in dict.fromkeys(group for split in splits for group in split):
        outputs = [numbers[tensor] for tensor in group]
        if converter:
            own = converter.convert(_in_front(content, 0, outputs) + content)
            whole = own + bytes(-len(own) % _ALIGNMENT) + whole
        else:
            own = whole = _in_front(content, len(whole) - len(content), outputs) + whole
        places[group] = len(whole), len(own)

    def view(outputs: tuple[Tensor, ...]) -> View:
        return View(len(whole) - places[outputs][0], places[outputs][1], outputs)

    return Views(whole, view(model.outputs), [list(map(view, split)) for split in splits])


def computed_tensors(model: Model) -> list[Tensor]:
    outputs = (each for layer in model.layers if not layer.subgraph for each in layer.outputs)
    return [each for each in dict.fromkeys(outputs) if each.dtype in ELEMENT_BYTES]


ELEMENT_BYTES = {"bool": 1, "float16": 2, "float32": 4, "float64": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def bytes_of(tensor: Tensor) -> int:
    return tensor.size * ELEMENT_BYTES.get(tensor.dtype, 1)


def _grouped(tensors: Sequence[Tensor], most_bytes: float) -> list[tuple[Tensor, ...]]:
    groups: list[list[Tensor]] = []
    room = 0.0
    for tensor in tensors:
        if not groups or bytes_of(tensor) > room:
            groups.append([])
            room = most_bytes
        groups[-1].append(tensor)
        room -= bytes_of(tensor)
    return list(map(tuple, groups))


def _in_front(content: bytes, gap: int, outputs: Sequence[int]) -> bytes:
    """What makes a model with those outputs, if `content` follows it after `gap` bytes."""
    old = tflite.Model.GetRootAs(content)
    old_graphs = [old.Subgraphs(n)._tab for n in range(old.SubgraphsLength())]
    model_fields, graph_fields = 8, 8 + len(_MODEL_FIELDS)
    model = graph_fields + len(_GRAPH_FIELDS)
    graphs = model + 20
    graph = graphs + 4 + 4 * len(old_graphs)
    listed = graph + 20
    head = bytearray(-(-(listed + 4 + 4 * len(outputs)) // _ALIGNMENT) * _ALIGNMENT)
    base = len(head) + gap

    def point(start: int, *targets: int) -> None:
        for at, target in zip(range(start, len(head), 4), targets, strict=False):
            struct.pack_into("<I", head, at, target - at)

    def of(table: tflite.Model, field: int) -> int:
        return int(base + table.Indirect(table.Pos + table.Offset(field)))

    head[4:model] = b"TFL3" + _MODEL_FIELDS + _GRAPH_FIELDS
    point(0, model)
    struct.pack_into("<iI", head, model, model - model_fields, _VERSION)
    point(model + 8, of(old._tab, _CODES), graphs, of(old._tab, _BUFFERS))
    struct.pack_into("<I", head, graphs, len(old_graphs))
    point(graphs + 4, graph, *(base + each.Pos for each in old_graphs[1:]))
    struct.pack_into("<i", head, graph, graph - graph_fields)
    first = old_graphs[0]
    point(graph + 4, of(first, _TENSORS), of(first, _INPUTS), listed, of(first, _LAYERS))
    struct.pack_into(f"<I{len(outputs)}i", head, listed, len(outputs), *outputs)
    return bytes(head)
