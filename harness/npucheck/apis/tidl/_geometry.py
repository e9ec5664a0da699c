"""Where the cells of a padded buffer lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npucheck.core._case import Array, PreconditionError
from npucheck.wire._recipes import Box


def require(holds: bool, precondition: str) -> None:
    if not holds:
        raise PreconditionError(f"tidl requires that {precondition}")


def require_shape(shape: Sequence[int]) -> None:
    require(len(shape) == 4, "a tensor has the shape (batch, channels, height, width)")
    require(min(shape) >= 1, "every size of a tensor is at least 1")


class PaddedGeometry(NamedTuple):
    """The methods that take a flat, contiguous buffer return views of it.

    `extra_batch_pitch` counts the unused cells after the last channel of each image.
    """

    shape: tuple[int, ...]
    pad_h: int
    pad_w: int
    channel_pitch: int
    extra_batch_pitch: int = 0

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        pad_h: int,
        pad_w: int,
        extra_pitch: int = 0,
        extra_batch_pitch: int = 0,
    ) -> "PaddedGeometry":
        lines = shape[2] + 2 * pad_h + (pad_w > 0)
        return cls(
            tuple(shape), pad_h, pad_w, lines * (shape[3] + pad_w) + extra_pitch, extra_batch_pitch
        )

    @classmethod
    def checked(
        cls,
        shape: Sequence[int],
        pad_h: int,
        pad_w: int,
        channel_pitch: int | None,
        batch_pitch: int | None,
    ) -> "PaddedGeometry":
        require_shape(shape)
        require(min(pad_h, pad_w) >= 0, "padding is not negative")
        geometry = cls.of(shape, pad_h, pad_w)
        if channel_pitch is not None:
            least = geometry.plane
            require(channel_pitch >= least, f"the channel pitch is at least {least}")
            geometry = geometry._replace(channel_pitch=channel_pitch)
        if batch_pitch is not None:
            least = geometry.batch_pitch
            require(batch_pitch >= least, f"the batch pitch is at least {least}")
            geometry = geometry._replace(extra_batch_pitch=batch_pitch - least)
        return geometry

    @property
    def padding(self) -> tuple[int, int]:
        return self.pad_h, self.pad_w

    @property
    def extra_pitch(self) -> int:
        """How far the channel pitch is above the default."""
        lines = self.shape[2] + 2 * self.pad_h + (self.pad_w > 0)
        return self.channel_pitch - lines * self.line_pitch

    @property
    def line_pitch(self) -> int:
        return self.shape[3] + self.pad_w

    @property
    def batch_pitch(self) -> int:
        return self.shape[1] * self.channel_pitch + self.extra_batch_pitch

    @property
    def plane(self) -> int:
        """The cells that one channel uses: its rows, and the right padding of the last."""
        return (self.shape[2] + 2 * self.pad_h) * self.line_pitch + self.pad_w

    @property
    def size(self) -> int:
        return self.shape[0] * self.batch_pitch

    def _box(self, buffer: Array, top: int, left: int, height: int, width: int) -> Array:
        (batch, channels, _, active_width), pad_h, pad_w, pitch, gap = self
        item, line = buffer.itemsize, active_width + pad_w
        offset = ((pad_h + top) * line + pad_w + left) * item
        strides = (channels * pitch + gap) * item, pitch * item, line * item, item
        return np.ndarray((batch, channels, height, width), buffer.dtype, buffer, offset, strides)

    def _channels(self, buffer: Array) -> Array:
        """As (batch, channels, channel pitch)."""
        batch, channels = self.shape[:2]
        images = buffer.reshape(batch, -1)[:, : channels * self.channel_pitch]
        return images.reshape(batch, channels, -1)

    def active(self, buffer: Array) -> Array:
        return self._box(buffer, 0, 0, self.shape[2], self.shape[3])

    def x_cells(self, buffer: Array) -> Array:
        return self._box(buffer, 0, self.shape[3], self.shape[2], self.pad_w)

    def rows(self, buffer: Array, *, with_x_cells: bool) -> Array:
        width = self.line_pitch if with_x_cells else self.shape[3]
        return self._box(buffer, 0, 0, self.shape[2], width)

    def surroundings(self, buffer: Array, pad_h: int, pad_w: int) -> Array:
        """The active cells and a border around them, which the padding must have room for."""
        _, _, height, width = self.shape
        return self._box(buffer, -pad_h, -pad_w, height + 2 * pad_h, width + 2 * pad_w)

    def box(self, pad_h: int, pad_w: int) -> Box:
        """The `surroundings`, for a recipe."""
        batch, channels, height, width = self.shape
        offset = (self.pad_h - pad_h) * self.line_pitch + self.pad_w - pad_w
        shape = batch, channels, height + 2 * pad_h, width + 2 * pad_w
        return Box(offset, shape, (self.batch_pitch, self.channel_pitch, self.line_pitch, 1))

    def pack(self, tensor: Array) -> Array:
        buffer = np.zeros(self.size, tensor.dtype)
        self.active(buffer)[...] = tensor
        return buffer

    def roles(self) -> Array:
        letters = np.full(self.size, ".")
        self._channels(letters)[..., : self.plane] = "y"
        self.x_cells(letters)[...] = "x"
        self.active(letters)[...] = "A"
        return letters

    def in_lines(self, buffer: Array, filler: object) -> Array:
        """As (batch, channels, lines, line pitch) for drawing, with each row at a line's start.

        `filler` completes the first line and the last.
        """
        before = -self.pad_w % self.line_pitch
        after = -(before + self.channel_pitch) % self.line_pitch
        whole = np.full(
            (*self.shape[:2], before + self.channel_pitch + after), filler, buffer.dtype
        )
        whole[..., before : before + self.channel_pitch] = self._channels(buffer)
        return whole.reshape(*self.shape[:2], -1, self.line_pitch)

    @property
    def lines_above(self) -> int:
        """Those that `in_lines` has before the first row."""
        return self.pad_h + (self.pad_w > 0)
