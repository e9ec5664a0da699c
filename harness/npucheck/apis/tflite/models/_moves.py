"""What the operators that only move data give. `_movement` declares them."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from tflite import MirrorPadMode

from npucheck.apis.tflite.models._graph import UncheckableError
from npucheck.apis.tflite.models._numerics import Evaluation, require_small
from npucheck.core._case import Array

Move: TypeAlias = Callable[[Evaluation], Array | list[Array]]


def _require_inside(indices: Array, lengths: Any) -> None:
    if ((indices < 0) | (indices >= lengths)).any():
        raise UncheckableError("an index is out of range, so no result is defined")


def _all(e: Evaluation) -> list[Array]:
    return [e.array(place) for place in range(len(e.layer.inputs))]


def _reshape(e: Evaluation) -> Array:
    return e.array(0).reshape(e.layer.output.shape)


def _concatenate(e: Evaluation) -> Array:
    if e.layer.option("FusedActivationFunction"):
        raise UncheckableError("npucheck has no reference for it with a fused activation")
    return np.concatenate(_all(e), e.layer.option("Axis"))


def _split(e: Evaluation) -> list[Array]:
    require_small([count := e.layer.option("NumSplits")])
    return np.split(e.array(1), count, e.integers(0)[0])


def _split_unevenly(e: Evaluation) -> list[Array]:
    x, sizes, (axis,) = e.array(0), e.integers(1), e.integers(2)
    sizes = [x.shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes]
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def _slice(e: Evaluation) -> Array:
    pairs = zip(e.integers(1), e.integers(2), strict=True)
    cuts = (slice(begin, None if size == -1 else begin + size) for begin, size in pairs)
    return e.array(0)[tuple(cuts)]


def _strided_slice(e: Evaluation) -> Array:
    """The masks are how TensorFlow writes down a Python index."""
    index: list[Any] = []
    for place, (begin, end, stride) in enumerate(zip(*map(e.integers, (1, 2, 3)), strict=True)):
        masks = ("Ellipsis", "NewAxis", "ShrinkAxis", "Begin", "End")
        rest, is_new, shrinks, no_begin, no_end = (
            e.layer.option(f"{mask}Mask") >> place & 1 for mask in masks
        )
        if rest or is_new:
            index.append(... if rest else None)
        elif shrinks:
            index.append(0 if no_begin else begin)
        else:
            end += begin if e.layer.option("Offset") else 0
            index.append(slice(None if no_begin else begin, None if no_end else end, stride))
    return np.asarray(e.array(0)[tuple(index)])


def _padded(x: Array, widths: Array, filler: Any) -> Array:
    shape = widths.sum(axis=1) + x.shape
    require_small(shape)
    padded = np.full(shape, filler, x.dtype)
    padded[tuple(map(slice, widths[:, 0], widths[:, 0] + x.shape))] = x
    return padded


def _pad(e: Evaluation) -> Array:
    filler = e.array(2).item() if e.layer.optional(2) else e.layer.input(0).zero_point
    return _padded(e.array(0), e.array(1), filler)


def _mirror(e: Evaluation) -> Array:
    x, repeats_edge = e.array(0), e.layer.option("Mode") == MirrorPadMode.SYMMETRIC
    _require_inside(e.array(1).T, np.add(x.shape, repeats_edge))
    require_small(e.array(1).sum(axis=1) + x.shape)
    for axis, (before, after) in enumerate(e.array(1).tolist()):
        last = x.shape[axis] - 1
        places = np.arange(-before, last + 1 + after)
        places = np.where(places < 0, -places - repeats_edge, places)
        x = x.take(np.where(places > last, 2 * last + repeats_edge - places, places), axis)
    return x


def _gather(e: Evaluation) -> Array:
    x, indices, shared = e.array(0), e.array(1), e.layer.option("BatchDims")
    axis = range(x.ndim)[e.layer.option("Axis")]
    shared += indices.ndim if shared < 0 else 0
    shape = *x.shape[:axis], *indices.shape[shared:], *x.shape[axis + 1 :]
    require_small(shape)
    _require_inside(indices, x.shape[axis])
    batches = math.prod(x.shape[:shared])
    by_batch = x.reshape(batches, -1, x.shape[axis], math.prod(x.shape[axis + 1 :]))
    return np.take_along_axis(by_batch, indices.reshape(batches, 1, -1, 1), 2).reshape(shape)


def _gather_places(e: Evaluation) -> Array:
    x, indices = e.array(0), e.array(1)
    require_small((*indices.shape[:-1], *x.shape[indices.shape[-1] :]))
    _require_inside(indices, x.shape[: indices.shape[-1]])
    return np.asarray(x[tuple(np.moveaxis(indices, -1, 0))])


def _look_up(e: Evaluation) -> Array:
    indices, table = e.array(0), e.array(1)
    require_small((indices.size, *table.shape[1:]))
    _require_inside(indices, len(table))
    return table.take(indices, 0)


def _update(e: Evaluation) -> Array:
    """A start is moved so that the update fits."""
    x, update = e.array(0).copy(), e.array(1)
    starts = np.clip(e.array(2), 0, np.subtract(x.shape, update.shape))
    x[tuple(map(slice, starts, starts + update.shape))] = update
    return x


def _broadcast(x: Array, shape: list[int]) -> Array:
    require_small(shape)
    return np.broadcast_to(x, shape)


def _space_to_depth(e: Evaluation) -> Array:
    (n, h, w, c), block = e.array(0).shape, e.layer.option("BlockSize")
    blocks = e.array(0).reshape(n, h // block, block, w // block, block, c)
    return blocks.swapaxes(2, 3).reshape(n, h // block, w // block, -1)


def _depth_to_space(e: Evaluation) -> Array:
    (n, h, w, _), block = e.array(0).shape, e.layer.option("BlockSize")
    blocks = e.array(0).reshape(n, h, w, block, block, -1)
    return blocks.swapaxes(2, 3).reshape(n, h * block, w * block, -1)


def _space_to_batch(e: Evaluation) -> Array:
    x, block = e.array(0), e.integers(1)
    widths = np.array([[0, 0], *e.array(2), [0, 0]])
    x = _padded(x, widths, e.layer.input(0).zero_point)
    places = [tuple(map(slice, start, [None] * len(block), block)) for start in _starts(block)]
    if any(length % each for length, each in zip(x.shape[1:-1], block, strict=True)):
        raise UncheckableError("its padded input is no multiple of its block")
    return np.concatenate([x[:, *place] for place in places])


def _batch_to_space(e: Evaluation) -> Array:
    x, block = e.array(0), e.integers(1)
    batches = x.reshape(math.prod(block), -1, *x.shape[1:])
    whole = np.empty((batches.shape[1], *np.multiply(x.shape[1:-1], block), x.shape[-1]), x.dtype)
    for start, batch in zip(_starts(block), batches, strict=True):
        whole[:, *map(slice, start, [None] * len(block), block)] = batch
    return whole[:, *(slice(before, -after or None) for before, after in e.array(2).tolist())]


def _starts(block: list[int]) -> list[tuple[int, ...]]:
    require_small([*block, 64])
    return list(np.ndindex(*block))


# With each, the inputs whose elements it passes on, as a slice of the layer's.
_FIRST, _SECOND, _EVERY = slice(1), slice(1, 2), slice(None)
MOVES: dict[str, tuple[slice, Move]] = {
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), (_FIRST, _reshape)),
    "TRANSPOSE": (_FIRST, lambda e: e.array(0).transpose(e.integers(1))),
    "REVERSE_V2": (_FIRST, lambda e: np.flip(e.array(0), tuple(e.integers(1)))),
    "CONCATENATION": (_EVERY, _concatenate),
    "PACK": (_EVERY, lambda e: np.stack(_all(e), e.layer.option("Axis"))),
    "UNPACK": (_FIRST, lambda e: list(np.moveaxis(e.array(0), e.layer.option("Axis"), 0))),
    "SPLIT": (_SECOND, _split),
    "SPLIT_V": (_FIRST, _split_unevenly),
    "SLICE": (_FIRST, _slice),
    "STRIDED_SLICE": (_FIRST, _strided_slice),
    **dict.fromkeys(("PAD", "PADV2"), (slice(0, 3, 2), _pad)),
    "MIRROR_PAD": (_FIRST, _mirror),
    "GATHER": (_FIRST, _gather),
    "GATHER_ND": (_FIRST, _gather_places),
    "EMBEDDING_LOOKUP": (_SECOND, _look_up),
    "DYNAMIC_UPDATE_SLICE": (slice(2), _update),
    "BROADCAST_TO": (_FIRST, lambda e: _broadcast(e.array(0), e.integers(1))),
    "FILL": (_SECOND, lambda e: _broadcast(e.array(1), e.integers(0))),
    "ZEROS_LIKE": (_FIRST, lambda e: np.full_like(e.array(0), e.layer.input(0).zero_point)),
    "SHAPE": (slice(0), lambda e: np.array(e.layer.input(0).shape, e.layer.output.dtype)),
    "SPACE_TO_DEPTH": (_FIRST, _space_to_depth),
    "DEPTH_TO_SPACE": (_FIRST, _depth_to_space),
    "SPACE_TO_BATCH_ND": (_FIRST, _space_to_batch),
    "BATCH_TO_SPACE_ND": (_FIRST, _batch_to_space),
}
