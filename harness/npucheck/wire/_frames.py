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
_CRC_SIZE = 4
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


class Frame(NamedTuple):
    """`word` is an offset or a limit in a request, and the whole answer's size in a response."""

    kind: int
    sequence: int
    boot_id: int
    word: int = 0
    body: bytes = b""

    def encode(self) -> bytes:
        plain = _HEAD.pack(_MAGIC, self.kind, self.sequence, self.boot_id, self.word) + self.body
        return b"\0%b\0" % cobs.encode(plain + zlib.crc32(plain).to_bytes(_CRC_SIZE, "little"))


class Damage:
    """What began as a frame, but is none."""


class FrameReader:
    """Splits a byte stream into frames, log text (bytes) and damaged frames."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[Frame | bytes | Damage]:
        *whole, rest = data.split(b"\0")
        if whole and self._partial:
            whole[0] = self.flush() + whole[0]
        self._partial += rest
        if len(self._partial) > LARGEST_FRAME:
            whole.append(self.flush())
        return [_decode(chunk) for chunk in whole if chunk]

    @property
    def is_in_a_frame(self) -> bool:
        return _begins_a_frame(self._partial)

    def flush(self) -> bytes:
        """Take what has come since the last zero byte: the last words of a device that died."""
        partial = bytes(self._partial)
        self._partial.clear()
        return partial


def _begins_a_frame(chunk: bytes | bytearray) -> bool:
    # No UTF-8 text has both an A5 in second place and one of our kinds after it.
    return len(chunk) >= 3 and chunk[1] == _MAGIC and (chunk[2] & 0x7F) <= Kind.REBOOT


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
