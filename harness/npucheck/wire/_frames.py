"""Frames: COBS between zero bytes, around a header, a body and a CRC-32.

Whatever lies between frames is the device's log. firmware_fixtures/agent/frame.c is the other end.
"""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

from cobs import cobs

_MAGIC = 0xA5
_HEAD = struct.Struct("<BBHII")
_CRC_SIZE = _BOOT_ID_SIZE = 4
# Added to the kind of a frame whose body follows it as it is.
_BARE = 0x40
# The CRC-32 of any message that ends in its own CRC-32.
_CRC_RESIDUE = 0x2144DF1C
LARGEST_FRAME = 4 << 20
# What a short frame has besides its body: with the first byte of COBS, and the two zeros.
FRAMING = _HEAD.size + _CRC_SIZE + 3


class Kind(IntEnum):
    HELLO = 1
    PUT = 2
    CALL = 3
    GET = 4
    ECHO = 5
    REBOOT = 6

    ANSWER = 0x81
    TAKEN = 0x82
    CRASHED = 0x83
    STRANGER = 0x84
    DAMAGED = 0x85
    REFUSED = 0x86


_BARE_ANSWER = Kind.ANSWER | _BARE
_KINDS = frozenset((*Kind, _BARE_ANSWER))


class Frame(NamedTuple):
    """`word` is an offset or a limit in a request, and the whole answer's size in a response."""

    kind: int
    sequence: int
    boot_id: int
    word: int = 0
    body: bytes = b""

    def encode(self) -> bytes:
        plain = _HEAD.pack(_MAGIC, self.kind, self.sequence, self.boot_id, self.word) + self.body
        return _framed(plain)

    def bare_head(self) -> bytes:
        """For a pipe, which loses nothing: the body follows whole, with neither COBS nor a CRC."""
        kind, sequence, boot_id, _, body = self
        return _framed(_HEAD.pack(_MAGIC, int(kind) | _BARE, sequence, boot_id, len(body)))


def _framed(plain: bytes) -> bytes:
    return b"\0%b\0" % cobs.encode(plain + zlib.crc32(plain).to_bytes(_CRC_SIZE, "little"))


class Damage:
    """What began as a frame, but is none."""


class FrameReader:
    """Splits a byte stream into frames, log text (bytes) and damaged frames."""

    def __init__(self) -> None:
        self._partial = bytearray()
        # The frame whose bare body is still to come.
        self._bare: Frame | None = None

    def feed(self, data: bytes) -> list[Frame | bytes | Damage]:
        items: list[Frame | bytes | Damage] = []
        stream, at = self._partial, 0
        stream += data
        while True:
            if self._bare:
                kind, sequence, boot_id, size, _ = self._bare
                end = at + size
                if len(stream) < end + _BOOT_ID_SIZE:
                    break
                body, at, self._bare = bytes(stream[at:end]), end + _BOOT_ID_SIZE, None
                is_whole = int.from_bytes(stream[end:at], "little") == boot_id
                items.append(
                    Frame(kind - _BARE, sequence, boot_id, size, body) if is_whole else Damage()
                )
            end = stream.find(0, at)
            if end == at:  # Each frame begins with a zero of its own.
                end = stream.find(0, at := at + 1)
            if end < 0:
                break
            if end > at:
                item = _decode(bytes(stream[at:end]))
                if type(item) is Frame and item.kind == _BARE_ANSWER:
                    self._bare = item
                else:
                    items.append(item)
            at = end + 1
        del stream[:at]
        if len(stream) > LARGEST_FRAME and not self._bare:
            items.append(_decode(self.flush()))
        return items

    @property
    def is_in_a_frame(self) -> bool:
        return _begins_a_frame(self._partial)

    def flush(self) -> bytes:
        """Take what has come since the last zero byte: the last words of a device that died."""
        partial = bytes(self._partial)
        was_bare, self._bare = self._bare, None
        self._partial.clear()
        return b"" if was_bare else partial


def _begins_a_frame(chunk: bytes | bytearray) -> bool:
    # No UTF-8 text has both an A5 in second place and one of our kinds after it.
    return len(chunk) >= 3 and chunk[1] == _MAGIC and chunk[2] in _KINDS


def _decode(chunk: bytes) -> Frame | bytes | Damage:
    if not _begins_a_frame(chunk):
        return chunk
    try:
        plain = cobs.decode(chunk)
    except cobs.DecodeError:
        plain = b""
    if len(plain) < _HEAD.size + _CRC_SIZE or zlib.crc32(plain) != _CRC_RESIDUE:
        return Damage()
    _, kind, sequence, boot_id, word = _HEAD.unpack_from(plain)
    return Frame(kind, sequence, boot_id, word, plain[_HEAD.size : -_CRC_SIZE])
