"""The reference as a library. `npucheck.oracle.tidl` publishes it, and has its conventions."""

from collections.abc import Sequence

from npucheck.apis.tidl._functions import box_sum, max_pool, relu
from npucheck.apis.tidl._geometry import PaddedGeometry, require
from npucheck.core._case import Array

__all__ = ["box_sum", "cell_roles", "max_pool", "pack", "relu", "unpack"]


def pack(
    tensor: Array,
    *,
    pad_h: int,
    pad_w: int,
    channel_pitch: int | None = None,
    batch_pitch: int | None = None,
) -> Array:
    """The flat buffer that holds `tensor`, with every other cell zero.

    The default `channel_pitch` is that of TIDL's import tool: a plane in whole lines. The default
    `batch_pitch` is channels times channel pitch.
    """
    return PaddedGeometry.checked(tensor.shape, pad_h, pad_w, channel_pitch, batch_pitch).pack(
        tensor
    )


def unpack(
    buffer: Array,
    shape: Sequence[int],
    *,
    pad_h: int,
    pad_w: int,
    channel_pitch: int | None = None,
    batch_pitch: int | None = None,
) -> Array:
    """The active cells of a buffer, as a new tensor of `shape`."""
    geometry = PaddedGeometry.checked(shape, pad_h, pad_w, channel_pitch, batch_pitch)
    require(buffer.size >= geometry.size, f"the buffer has at least {geometry.size} elements")
    return geometry.active(buffer.ravel()).copy()


def cell_roles(
    shape: Sequence[int],
    *,
    pad_h: int,
    pad_w: int,
    channel_pitch: int | None = None,
    batch_pitch: int | None = None,
) -> Array:
    """A letter for each cell of the flat buffer.

    `A` is active, `x` the padding after an active row, `y` the other padding and `.` unused.
    """
    return PaddedGeometry.checked(shape, pad_h, pad_w, channel_pitch, batch_pitch).roles()
