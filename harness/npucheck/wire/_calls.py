"""The one shape that every call has on the wire: some words and some buffers, there and back.

firmware_fixtures/agent/call.c is the other end, and docs/protocol.md has the layout.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

MAX_WORDS = 64
MAX_BUFFERS = 7

SENT = 1
RETURNED = 2
CONSTANT = 4

RESET = 1
MEASURE = 4
FENCE_FLAGS = {"end": 0, "start": 2, "none": 8}

# Set in a reply's `changed` when a binding finds one of its own structs altered.
_STRUCT_BIT = 1 << MAX_BUFFERS

# What the agent spends on a buffer besides its bytes: guards on both sides, and alignment.
_BUFFER_OVERHEAD = 2 * 32 + 8

_CALL_HEAD = struct.Struct("<5B")
_BUFFER_HEAD = struct.Struct("<IBBB")
_REPLY_HEAD = struct.Struct("<4B")
_FLOAT = struct.Struct("<f")
_WORD = struct.Struct("<i")


@dataclass(slots=True)
class Buffer:
    """Memory that the agent sets up between guards, word-aligned, and hands to the binding.

    Without `data` it holds `size` copies of `fill`. `slack` bytes after its end hold `fill` too:
    they may be read, but not written.
    """

    name: str
    size: int
    flags: int
    data: bytes = b""
    fill: int = 0xCD
    slack: int = 0

    @classmethod
    def input(cls, name: str, data: bytes, *, slack: int = 0, fill: int = 0xCD) -> "Buffer":
        """Sent, and checked for change afterwards."""
        return cls(name, len(data), SENT | CONSTANT, data, fill, slack)

    @classmethod
    def output(cls, name: str, size: int, *, fill: int = 0xCD) -> "Buffer":
        """Returned, up to the length that the binding says was used."""
        return cls(name, size, RETURNED, fill=fill)

    @classmethod
    def in_out(cls, name: str, data: bytes) -> "Buffer":
        return cls(name, len(data), SENT | RETURNED, data)

    @classmethod
    def scratch(cls, name: str, size: int, *, fill: int = 0xCD) -> "Buffer":
        """Neither sent nor returned."""
        return cls(name, size, 0, fill=fill)


@dataclass(slots=True)
class Call:
    """`words` are 32-bit integers of either sign. The first buffer is the one that is fenced."""

    operation: int
    words: Sequence[int] = ()
    buffers: Sequence[Buffer] = ()

    @property
    def memory(self) -> int:
        """The bytes of the agent's arena that this call takes."""
        return sum(buffer.size + buffer.slack + _BUFFER_OVERHEAD for buffer in self.buffers)


@dataclass(slots=True)
class Reply:
    """`words` are signed. `buffers` lines up with the call's; one not returned is empty."""

    words: tuple[int, ...]
    buffers: list[bytes]
    overrun: list[str]
    changed: list[str]
    cost: tuple[int, int] | None


def float_word(value: float) -> int:
    """The bits of a float32, to send as a word."""
    word: int = _WORD.unpack(_FLOAT.pack(value))[0]
    return word


def encode_call(call: Call, api_index: int, flags: int) -> bytes:
    """All but the first byte of a CALL message, which is its deadline in tenths of a second."""
    words = call.words
    parts = [
        _CALL_HEAD.pack(api_index, call.operation, flags, len(words), len(call.buffers)),
        struct.pack(f"<{len(words)}I", *[word & 0xFFFFFFFF for word in words]),
    ]
    for buffer in call.buffers:
        parts += (
            _BUFFER_HEAD.pack(buffer.size, buffer.flags, buffer.fill, buffer.slack),
            buffer.data,
        )
    return b"".join(parts)


def decode_reply(call: Call, body: bytes) -> Reply:
    """Raises struct.error if `body` is too short to be the answer to `call`."""
    word_count, overrun, changed, measured = _REPLY_HEAD.unpack_from(body)
    words = struct.unpack_from(f"<{word_count}i", body, _REPLY_HEAD.size)
    offset = _REPLY_HEAD.size + 4 * word_count
    buffers = []
    for buffer in call.buffers:
        data = b""
        if buffer.flags & RETURNED:
            (used,) = _WORD.unpack_from(body, offset)
            (data,) = struct.unpack_from(f"{used}s", body, offset + 4)
            offset += 4 + used
        buffers.append(data)
    cost = struct.unpack_from("<QI", body, offset) if measured else None
    return Reply(words, buffers, _names(call, overrun), _names(call, changed), cost)


def _names(call: Call, bits: int) -> list[str]:
    if not bits:
        return []
    names = [buffer.name for index, buffer in enumerate(call.buffers) if bits >> index & 1]
    return [*names, "a parameter struct"] if bits & _STRUCT_BIT else names
