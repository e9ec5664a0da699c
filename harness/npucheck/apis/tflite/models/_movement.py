"""Operators that only move data. A number that is too large for its axis is cut down to fit."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from tflite import TensorType

from npucheck.apis.tflite.models._graph import Layer, Tensor
from npucheck.apis.tflite.models._moves import MOVES
from npucheck.apis.tflite.models._numerics import (
    VARIANTS,
    Allowed,
    Evaluation,
    exactly,
    no_reference_for,
    require_same_scales,
)
from npucheck.apis.tflite.models._operator import (
    DIMENSIONS,
    SIZE,
    Declaration,
    Definition,
    Draft,
    axis_parts,
    channels,
    constant,
    data,
    flag,
    number,
    quantization,
    quantized,
    shaped,
)
from npucheck.search._dice import Dice
from npucheck.search._parameters import Argument

_ORDERS = [list(itertools.permutations(range(rank))) for rank in range(6)]
_MOST_OUTPUTS = 12
_NARROW, _USUAL = "int8 float32", "int8 int16 float32"
_WIDE = f"{_USUAL} int32"


def _reference(e: Evaluation) -> list[Allowed]:
    passed, move = MOVES[e.layer.operator]
    tensors = [*filter(None, e.layer.inputs[passed]), *e.layer.outputs]
    if len({each.dtype for each in tensors}) > 1 or tensors[0].dtype == "int4":
        raise no_reference_for(*tensors)
    require_same_scales(*tensors)
    moved = move(e)
    return [exactly(each) for each in (moved if isinstance(moved, list) else [moved])]


def _moved(draft: Draft, like: Tensor, inputs: Sequence[Tensor], **options: Any) -> Layer:
    """The layer, whose outputs have the shapes that its reference gives."""
    layer = draft.layer(inputs, **options)
    blanks = {each: np.zeros(each.shape, each.dtype) for each in inputs if each.data is None}
    moved = MOVES[layer.operator][1](Evaluation(layer, blanks, VARIANTS[0], {}))
    arrays = moved if isinstance(moved, list) else [moved]
    layer.outputs = tuple(draft.tensor("y", each.shape, like=like) for each in arrays)
    return layer


def _bits(draft: Draft, name: str) -> list[bool]:
    """For each axis. The last axis has the lowest bit."""
    return [bool(draft[name] >> place & 1) for place in reversed(range(draft["rank"]))]


def _signed(draft: Draft, axes: Sequence[int]) -> list[int]:
    return [axis - draft["rank"] if draft["negative_axis"] else axis for axis in axes]


def _reshape(draft: Draft) -> Layer:
    """`joined` axes become one with the one before. The shape is an input, an option or both."""
    x, shape = draft.x(), list[int]()
    for length, is_joined in zip(x.shape, _bits(draft, "joined"), strict=True):
        shape.append(length * shape.pop() if is_joined and shape else length)
    shape = shape[::-1] if draft["backwards"] else shape
    stated = [-1, *shape[1:]] if draft["infers"] and shape else shape
    inputs = [x] if draft["given_as"] == 2 and shape else [x, constant(stated)]
    options = {"NewShape": stated} if draft["given_as"] and shape else {}
    return draft.layer(inputs, draft.tensor("y", shape, like=x), **options)


def _squeeze(draft: Draft) -> Layer:
    x = draft.x()
    ones = [axis for axis, length in enumerate(x.shape) if length == 1]
    axes = [axis for axis in ones if _bits(draft, "chosen")[axis]]
    y = draft.tensor("y", np.delete(x.shape, axes or ones).tolist(), like=x)
    return draft.layer([x], y, SqueezeDims=_signed(draft, axes))


def _expand(draft: Draft) -> Layer:
    x, axis = draft.x(), draft.axis(draft["rank"] + 1)
    shape = list(x.shape)
    shape.insert(axis % (len(shape) + 1), 1)
    given = constant([axis] if draft["lists_axis"] else axis)
    return draft.layer([x, given], draft.tensor("y", shape, like=x))


def _transpose(draft: Draft) -> Layer:
    x, orders = draft.x(), _ORDERS[draft["rank"]]
    return _moved(draft, x, [x, constant(orders[draft["order"] % len(orders)])])


def _reverse(draft: Draft) -> Layer:
    x = draft.x()
    axes = np.flatnonzero(_bits(draft, "chosen")).tolist() or [draft["rank"] - 1]
    return _moved(draft, x, [x, constant(_signed(draft, axes))])


def _concatenate(draft: Draft) -> Layer:
    x, axis = draft.x(), draft.axis(draft["rank"])
    shape = list(x.shape)
    shape[axis] = max(1, shape[axis] - draft["shorter"])
    return _moved(draft, x, draft.several(x, shape, draft["count"]), Axis=axis)


def _pack(draft: Draft) -> Layer:
    x, count = draft.x(), draft["count"]
    inputs, axis = draft.several(x, x.shape, count), draft.axis(draft["rank"] + 1)
    return _moved(draft, x, inputs, ValuesCount=count, Axis=axis)


def _unpack(draft: Draft) -> Layer:
    x, axis = draft.x(), draft.axis(draft["rank"])
    return _moved(draft, x, [x], Num=x.shape[axis], Axis=axis)


def _split(draft: Draft) -> Layer:
    x, axis = draft.x(), draft.axis(draft["rank"])
    count = max(n for n in range(1, draft["count"] + 1) if x.shape[axis] % n == 0)
    return _moved(draft, x, [constant(axis), x], NumSplits=count)


def _split_unevenly(draft: Draft) -> Layer:
    """Each part is longer than the one before, and the last takes what is left."""
    x, axis = draft.x(), draft.axis(draft["rank"])
    ends = itertools.accumulate(range(draft["first"], draft["first"] + draft["count"] - 1))
    sizes = np.diff([0, *(end for end in ends if end < x.shape[axis]), x.shape[axis]])
    if draft["infers"]:
        sizes[draft["first"] % len(sizes)] = -1
    return _moved(draft, x, [x, constant(sizes), constant(axis)], NumSplits=len(sizes))


def _kept(draft: Draft) -> list[tuple[int, int]]:
    """For each axis, the start and the end of what is left between `before` and `after`."""
    kept = []
    for length, before, after in zip(*map(draft.by_axis, ("", "before_", "after_")), strict=True):
        start = min(before, length - 1)
        kept.append((start, max(start + 1, length - after)))
    return kept


def _index_type(draft: Draft) -> str:
    return "int64" if draft.values.get("wide_indices") else "int32"


def _slice(draft: Draft) -> Layer:
    x, kept, dtype = draft.x(), _kept(draft), _index_type(draft)
    sizes = [
        -1 if draft["infers"] and end == length else end - start
        for (start, end), length in zip(kept, x.shape, strict=True)
    ]
    return _moved(
        draft, x, [x, constant([start for start, _ in kept], dtype), constant(sizes, dtype)]
    )


def _strided_slice(draft: Draft) -> Layer:
    x, rank, rows = draft.x(), draft["rank"], []
    masks = {name: draft[name] % 2**rank for name in ("begin_mask", "end_mask", "shrink_mask")}
    is_offset = draft["offset"] and not any(masks.values())
    for axis, (start, end) in enumerate(_kept(draft)):
        length, stride = x.shape[axis], draft.by_axis("stride_")[axis]
        shift = length if draft["from_end"] and not is_offset else 0
        if masks["shrink_mask"] >> axis & 1:
            rows.append((start - shift, start - shift + 1, 1))
        elif is_offset:
            rows.append((start, end - start, stride))
        elif draft["backwards"] >> axis & 1:
            rows.append((end - 1 - shift, start - 1 - shift if start else -length - 1, -stride))
        else:
            rows.append((start - shift, end - shift if end < length else end + shift, stride))
    # No converter masks the start or the end of an axis that it takes one element of.
    begin, end = (masks[name] & ~masks["shrink_mask"] for name in ("begin_mask", "end_mask"))
    options = {"BeginMask": begin, "EndMask": end, "ShrinkAxisMask": masks["shrink_mask"]}
    if draft["ellipsis"] and not is_offset:
        rows[0] = 0, 0, 1
        options = {name: mask & ~1 for name, mask in options.items()} | {"EllipsisMask": 1}
        draft.unusual = "it has an ellipsis, which converters write out"
    elif draft["new_axis"] and rank < 5 and not is_offset:
        rows.insert(0, (0, 0, 1))
        options = {name: mask << 1 for name, mask in options.items()} | {"NewAxisMask": 1}
        draft.unusual = "it adds an axis, for which converters use a RESHAPE"
    return _moved(
        draft, x, [x, *map(constant, zip(*rows, strict=True))], **options, Offset=is_offset
    )


def _pad(draft: Draft) -> Layer:
    x, widths = draft.x(), np.transpose([draft.by_axis("before_"), draft.by_axis("after_")])
    inputs, options = [x, constant(widths, _index_type(draft))], {}
    if draft.operator.name == "PADV2":
        inputs.append(_filler(draft, x))
    elif draft.operator.name == "MIRROR_PAD":
        options["Mode"] = int(draft["symmetric"])
        room = np.array(x.shape)[:, None] - 1 + options["Mode"]
        inputs[1] = constant(np.minimum(widths, room), _index_type(draft))
    return _moved(draft, x, inputs, **options)


def _filler(draft: Draft, like: Tensor) -> Tensor:
    return draft.input("filler", draft.tensor("", (), like=like), constant=not draft["fed_filler"])


def _indices(draft: Draft, shape: Sequence[int], lengths: Any) -> Tensor:
    """Taken from `picks`, and constant or fed."""
    picks, dtype = draft["picks"], _index_type(draft)
    places = np.arange(math.prod(shape))
    array = (picks.take(places % picks.shape[1], 1) + places // picks.shape[1]).reshape(-1, *shape)
    array = (array % lengths).astype(dtype)
    if not draft["fed_indices"]:
        return constant(array[0], dtype)
    indices = quantized(dtype, shape, None)
    draft.fed[indices] = array
    return indices


def _table(draft: Draft) -> Tensor:
    is_constant = draft["x_constant"] and draft["fed_indices"]
    return draft.input("x", draft.tensor("x", draft.shape), constant=is_constant)


def _index_shape(draft: Draft) -> tuple[int, ...]:
    return (2, draft["count"])[2 - draft["index_rank"] :]


def _gather(draft: Draft) -> Layer:
    x, axis = _table(draft), draft.axis(draft["rank"])
    shared = min(draft["batch_dims"], axis % draft["rank"])
    indices = _indices(draft, x.shape[:shared] + _index_shape(draft), x.shape[axis])
    return _moved(draft, x, [x, indices], Axis=axis, BatchDims=shared)


def _gather_places(draft: Draft) -> Layer:
    x = _table(draft)
    lengths = x.shape[: draft["depth"]]
    return _moved(draft, x, [x, _indices(draft, (*_index_shape(draft), len(lengths)), lengths)])


def _look_up(draft: Draft) -> Layer:
    table = _table(draft)
    if table.zero_point:
        draft.unusual = "its table has a zero point"
    return _moved(draft, table, [_indices(draft, [draft["count"]], table.shape[0]), table])


def _update(draft: Draft) -> Layer:
    x = draft.x()
    update = draft.several(x, [end - start for start, end in _kept(draft)], 2)[1]
    return _moved(draft, x, [x, update, _indices(draft, [len(x.shape)], np.add(x.shape, 1))])


def _broadcast(draft: Draft) -> Layer:
    x = draft.x()
    shape = [draft["times"]] * min(draft["more_axes"], 5 - len(x.shape))
    pairs = zip(x.shape, _bits(draft, "chosen"), strict=True)
    shape += [
        draft["times"] if length == 1 and is_chosen else length for length, is_chosen in pairs
    ]
    return _moved(draft, x, [x, constant(shape, _index_type(draft))])


def _fill(draft: Draft) -> Layer:
    value = draft.input("filler", draft.tensor("x", ()))
    return _moved(draft, value, [constant(draft.shape, _index_type(draft)), value])


def _zeros(draft: Draft) -> Layer:
    x = draft.x()
    draft.unusual = "it is a quantized ZEROS_LIKE" if x.is_quantized else None
    return _moved(draft, x, [x])


def _shape(draft: Draft) -> Layer:
    x = draft.x()
    return draft.layer([x], quantized("int32", [len(x.shape)], None), OutType=TensorType.INT32)


def _by_axis(prefix: str, low: int, high: int) -> list[Argument]:
    return [number(prefix + axis, low, high) for axis in DIMENSIONS]


def _parts(dtype: str) -> dict[str, Callable[[], Sequence[Argument]]]:
    """By name, the parts that the declarations are made of. Any other name is a flag."""
    numbers = {
        **dict.fromkeys(("joined", "chosen", "begin_mask", "end_mask", "shrink_mask"), (0, 31)),
        **{"given_as": (0, 2), "order": (0, 119), "shorter": (0, 4), "first": (1, 4)},
        **{"batch_dims": (0, 2), "index_rank": (0, 2), "depth": (1, 5), "count": (1, 12)},
        **{"times": (1, 5), "more_axes": (0, 2)},
    }
    return {
        **{name: partial(_one_number, name, *ends) for name, ends in numbers.items()},
        "axis": axis_parts,
        "x2": lambda: [data("x2", dtype, " ".join(DIMENSIONS)), flag("x2_constant")],
        "filler": lambda: [data("filler", dtype, "1")],
        "margins": lambda: [*_by_axis("before_", 0, 4), *_by_axis("after_", 0, 4)],
        "strides": lambda: [*_by_axis("stride_", 1, 4), number("backwards", 0, 31)],
        "picks": lambda: [data("picks", "int32", "8", 0, 1023), flag("fed_indices")],
    }


def _one_number(name: str, low: int, high: int) -> list[Argument]:
    return [number(name, low, high)]


def _usual(dice: Dice, name: str) -> Any:
    """For the scalars that real layers mostly leave plain, or else None."""
    if name.startswith(("before_", "after_")):
        return dice.pick((0, 0, 0, 1, 1, 2) if name[-2:] in ("_h", "_w") else (0, 0, 0, 0, 1, 2))
    if name.startswith("stride_"):
        return dice.pick((1, 1, 1, 2, 3))
    if name in ("wide_indices", "ellipsis", "new_axis", "fed_filler"):
        return dice.chance(0.08)
    if name in ("x2_constant", "x_constant"):
        return dice.chance(0.25)
    if name.endswith("_mask") or name == "batch_dims":
        return None if dice.chance(0.3) else 0
    return dice.pick((1, 2, 2, 2, 3, 3, 4, None)) if name == "count" else None


def _declare(
    layer: Callable[[Draft], Layer], names: str, ranks: tuple[int, int], share: int, dtype: str
) -> Declaration:
    known, parts = _parts(dtype), list[Any]()
    for name in [*names.split(), *([] if layer in _WITHOUT_PARAMETERS else ["fed_parameters"])]:
        parts += known[name]() if name in known else [flag(name)]

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = {part.name: _usual(dice, part.name) for part in parts}
        return {name: value for name, value in drawn.items() if value is not None}

    declared = shaped(dtype, layer, parts, ranks=ranks, draw=draw, share=share)
    if layer is _unpack:
        lengths = ", ".join(DIMENSIONS[::-1])
        declared.requires = [f"({lengths})[axis_from_end % rank] <= {_MOST_OUTPUTS}"]
    return declared


def _declare_blocks(name: str, dtype: str) -> Declaration:
    """`h` and `w` count the blocks. A `flat` image has no width."""
    to_batch = "BATCH" in name
    blocks = ("block_h", "block_w") if to_batch else ("block", "block")
    size = [f"{side}*{block}" for side, block in zip("hw", blocks, strict=True)]
    margins = [f"{end}_{side}" for side in "hw" for end in ("before", "after")]
    cut = [f"{length}-before_{side}-after_{side}" for length, side in zip(size, "hw", strict=True)]
    shape = {
        "SPACE_TO_DEPTH": f"n {size[0]} {size[1]} c",
        "DEPTH_TO_SPACE": "n h w c*block*block",
        "SPACE_TO_BATCH_ND": f"n {cut[0]} {cut[1]} c",
        "BATCH_TO_SPACE_ND": "n*block_h*block_w h w c",
    }[name]

    def layer(draft: Draft) -> Layer:
        if not to_batch:
            x = draft.x(draft["x"].shape[1:])
            return _moved(draft, x, [x], BlockSize=draft["block"])
        block, widths = [draft[each] for each in blocks], [draft[each] for each in margins]
        is_flat = draft["flat"] and draft["w"] * block[1] == 1
        sides = 1 if is_flat else 2
        x = draft.x(np.delete(draft["x"].shape, [0, 3] if is_flat else [0]).tolist())
        inputs = [x, constant(block[:sides]), constant(np.reshape(widths, (2, 2))[:sides])]
        return _moved(draft, x, inputs)

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = {axis: dice.between(1, 3) for axis in ("h", "w", *dict.fromkeys(blocks))}
        drawn |= {"n": dice.pick((1, 1, 2)), "c": channels(dice, 32)}
        if to_batch:
            drawn |= {each: dice.pick((0, 0, 1, 2)) for each in margins}
            if dice.chance(0.25):
                drawn |= {"flat": True, "w": 1, "block_w": 1, "before_w": 0, "after_w": 0}
        return drawn

    axes = dict.fromkeys(("n", *blocks), range(1, 5)) | dict.fromkeys("hw", range(1, 33))
    parts = [data("x", dtype, shape), *quantization(dtype, "x")]
    parts += [flag("flat"), *(number(each, 0, 4) for each in margins)] if to_batch else []
    requires = [f"{length} > 0" for length in cut] if to_batch else []
    return Declaration(axes | {"c": SIZE}, parts, layer, draw, requires=requires)


_WITHOUT_PARAMETERS = (
    _squeeze,
    _concatenate,
    _pack,
    _unpack,
    _zeros,
    _shape,
    _look_up,
    _update,
    _gather,
    _gather_places,
)
_SLICING = "margins strides begin_mask end_mask shrink_mask from_end offset ellipsis new_axis"
_PICKING = "picks count x_constant wide_indices"
# The types, the layer, its parts, its ranks, and how many times its input the work is.
_DECLARED = {
    "RESHAPE": (f"{_WIDE} bool", _reshape, "joined backwards infers given_as", (0, 5), 1),
    "SQUEEZE": (_WIDE, _squeeze, "chosen negative_axis", (1, 5), 1),
    "EXPAND_DIMS": (_WIDE, _expand, "axis lists_axis", (0, 4), 1),
    "TRANSPOSE": (_USUAL, _transpose, "order", (1, 5), 1),
    "REVERSE_V2": (_WIDE, _reverse, "chosen negative_axis", (1, 5), 1),
    "CONCATENATION": (f"{_WIDE} bool", _concatenate, "x2 axis count shorter", (1, 5), 3),
    "PACK": (_WIDE, _pack, "x2 axis count", (0, 4), 3),
    "UNPACK": (_WIDE, _unpack, "axis", (1, 5), 1),
    "SPLIT": (_WIDE, _split, "axis count", (1, 5), 1),
    "SPLIT_V": (_WIDE, _split_unevenly, "axis count first infers", (1, 5), 1),
    "SLICE": (f"{_WIDE} bool", _slice, "margins infers wide_indices", (1, 5), 1),
    "STRIDED_SLICE": (f"{_WIDE} bool", _strided_slice, _SLICING, (1, 5), 1),
    "PAD": (_WIDE, _pad, "margins wide_indices", (1, 5), 4),
    "PADV2": (_WIDE, _pad, "margins wide_indices filler fed_filler", (1, 5), 4),
    "MIRROR_PAD": (_NARROW, _pad, "margins wide_indices symmetric", (1, 5), 4),
    "GATHER": (_NARROW, _gather, f"{_PICKING} axis index_rank batch_dims", (1, 5), 3),
    "GATHER_ND": (_NARROW, _gather_places, f"{_PICKING} index_rank depth", (1, 5), 2),
    "EMBEDDING_LOOKUP": (_NARROW, _look_up, "picks count x_constant", (2, 4), 2),
    "DYNAMIC_UPDATE_SLICE": (_WIDE, _update, "x2 margins picks wide_indices", (1, 5), 2),
    "BROADCAST_TO": (_WIDE, _broadcast, "chosen times more_axes wide_indices", (1, 5), 16),
    "FILL": (_WIDE, _fill, "filler wide_indices", (1, 5), 1),
    "ZEROS_LIKE": ("int8 int32 float32", _zeros, "", (0, 5), 1),
    "SHAPE": (_NARROW, _shape, "", (1, 5), 4),
}

DEFINITIONS = {
    **{
        name: Definition(types.split(), partial(_declare, layer, names, ranks, share), _reference)
        for name, (types, layer, names, ranks, share) in _DECLARED.items()
    },
    **{
        name: Definition(_NARROW.split(), partial(_declare_blocks, name), _reference)
        for name in ("SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")
    },
}
