"""The two ways in which `indices` holds positions.

Positions are shaped (planes, outputs), and each is `row * width + column` in its own plane.
"""

import numpy as np

from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.apis.mask._profile import Layout
from npucheck.core._case import Array

LANES = 16
PADDING = -1
NOT_ONE_BIT = -2


def _blocks(geometry: PoolGeometry) -> tuple[int, int]:
    return geometry.planes // geometry.channels, -(-geometry.channels // LANES)


def meaningful_rows(geometry: PoolGeometry, layout: Layout) -> tuple[int, int, int]:
    """The bytes that carry meaning: so many rows, of this length, this far apart."""
    if layout == "bits":
        batches, blocks = _blocks(geometry)
        return batches * blocks * geometry.window_size, 2 * geometry.outputs, geometry.row_bytes
    size = 4 * geometry.planes * geometry.outputs if layout == "argmax32" else 0
    return 1, size, size


def _words(indices: Array, geometry: PoolGeometry) -> Array:
    """A view of a bit mask as (batch, block of channels, place in the window, output)."""
    rows, _, pitch = meaningful_rows(geometry, "bits")
    words = indices.reshape(-1)[: rows * pitch].view("<u2")
    shape = (*_blocks(geometry), geometry.window_size, pitch // 2)
    return words.reshape(shape)[..., : geometry.outputs]


def from_meaningful(data: bytes, geometry: PoolGeometry, layout: Layout) -> Array:
    """`indices` from its `meaningful_rows` alone, with every other bit zero."""
    indices = np.zeros(geometry.indices_shape, np.int8)
    if layout == "bits":
        words = _words(indices, geometry)
        words[...] = np.frombuffer(data, "<u2").reshape(words.shape)
        words[:, -1] &= 0xFFFF >> -geometry.channels % LANES
    else:
        indices.reshape(-1)[: len(data)] = np.frombuffer(data, np.int8)
    return indices


def encode(positions: Array, geometry: PoolGeometry, layout: Layout) -> Array:
    return from_meaningful(meaningful_bytes(positions, geometry, layout), geometry, layout)


def meaningful_bytes(positions: Array, geometry: PoolGeometry, layout: Layout) -> bytes:
    if layout == "argmax32":
        return positions.astype("<i4").tobytes()
    batches, blocks = _blocks(geometry)
    window = (geometry.window_size, geometry.outputs)
    hot = np.zeros((batches, blocks * LANES, *window), bool)
    chosen = positions.reshape(batches, geometry.channels, 1, geometry.outputs)
    hot[:, : geometry.channels] = chosen == geometry.window_table().T
    lanes_last = np.moveaxis(hot.reshape(batches, blocks, LANES, *window), 2, -1)
    return np.packbits(lanes_last, axis=-1, bitorder="little").tobytes()


def decode(indices: Array, geometry: PoolGeometry, layout: Layout, table: Array) -> Array:
    """Positions as they are stored. A bit mask may also give PADDING or NOT_ONE_BIT."""
    shape = (geometry.planes, geometry.outputs)
    indices = np.ascontiguousarray(indices)
    if layout == "argmax32":
        return indices.reshape(-1)[: 4 * shape[0] * shape[1]].view("<i4").reshape(shape)
    block, lane = np.divmod(np.arange(geometry.channels), LANES)
    hot = _words(indices, geometry)[:, block] >> lane.astype(np.uint16)[:, None, None] & 1
    positions = table[np.arange(geometry.outputs), hot.argmax(2)]
    return np.where(hot.sum(2) == 1, positions, NOT_ONE_BIT).reshape(shape)
