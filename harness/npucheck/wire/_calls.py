"""The one shape that every call has on the wire: some words and some buffers, there and back.

firmware_fixtures/agent/call.c is the other end, and docs/protocol.md has the layout.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from npucheck.wire._recipes import packed

MAX_WORDS = 64
MAX_BUFFERS = 24

SENT = 1
RETURNED = 2
CONSTANT = 4
QUERIED = 8
_RECIPE = 16
_KEPT = 32
_EXPECTED = 64

RESET = 1
MEASURE = 4
FENCE_FLAGS = {"end": 0, "start": 2, "none": 8}
_PLACED = 16
_TERSE = 32

_MEASURED = 1
_NO_ROOM = 2
_WRONG_INPUT = 4
_AS_EXPECTED = -1

# No API asks for more, so a buffer that is aligned to this is as well aligned as can be.
FULL_ALIGNMENT = 64
# What the agent spends on a buffer besides its bytes: guards on both sides, and alignment.
_BUFFER_OVERHEAD = 2 * 32 + 8 + FULL_ALIGNMENT

_CALL_HEAD = struct.Struct("<5B")
_BUFFER_HEAD = struct.Struct("<IBBB")
_REPLY_HEAD = struct.Struct("<4B")
_PLACED_BUFFER_HEAD = struct.Struct("<IBBBBB")
_PLACED_REPLY_HEAD = struct.Struct("<BIIiIB")
_WORD = struct.Struct("<i")
# Shorter data is not worth a digest.
SHORTEST_ABRIDGED = 10


@dataclass(slots=True)
class Buffer:
    """Memory that the agent sets up between guards, and hands to the binding.

    Without `data` it holds `size` copies of `fill`. `slack` bytes after its end hold `fill` too:
    they may be read, but not written. `align` is all that the API promises of its address, up to
    FULL_ALIGNMENT. An agent without the feature `placement` aligns every buffer to a word.

    A terse call sends the `recipe` in place of the data. If the buffer comes to hold what is
    `expected`, only a digest comes back.
    """

    name: str
    size: int
    flags: int
    data: bytes = b""
    fill: int = 0xCD
    slack: int = 0
    align: int = 4
    recipe: bytes = b""
    expected: bytes = b""

    @classmethod
    def input(
        cls, name: str, data: bytes, *, slack: int = 0, fill: int = 0xCD, align: int = 4
    ) -> "Buffer":
        """Sent, and checked for change afterwards."""
        return cls(name, len(data), SENT | CONSTANT, data, fill, slack, align)

    @classmethod
    def output(cls, name: str, size: int, *, fill: int = 0xCD, align: int = 4) -> "Buffer":
        """Returned, up to the length that the binding says was used."""
        return cls(name, size, RETURNED, fill=fill, align=align)

    @classmethod
    def in_out(cls, name: str, data: bytes, *, align: int = 4) -> "Buffer":
        return cls(name, len(data), SENT | RETURNED, data, align=align)

    @classmethod
    def scratch(cls, name: str, size: int, *, fill: int = 0xCD, align: int = 4) -> "Buffer":
        """Neither sent nor returned."""
        return cls(name, size, 0, fill=fill, align=align)


class Spent(NamedTuple):
    """The cost of a call. Of a stack too shallow to measure, there is only a bound."""

    amount: int
    stack_bytes: int | None
    stack_under: int | None


class Placement(NamedTuple):
    """Where a call's buffers lie, and what the stack and fresh heap hold.

    Buffer number `fenced` is the one next to the fence. `offsets` puts each buffer that far past a
    multiple of FULL_ALIGNMENT, as nearly as its own alignment allows, and starts again if it is too
    short. With none, the fenced buffer is aligned to a word and the others to two. With `tight`,
    the fenced one ignores both, and lies as near to the fence as it may.
    """

    fenced: int = 0
    offsets: tuple[int, ...] = ()
    tight: bool = False
    garbage: int = 0xFF

    def addresses(self, buffers: Sequence[Buffer]) -> list[tuple[int, int]]:
        """For each buffer, a power of two and its address's remainder by that."""
        offsets = self.offsets
        if offsets:
            found = [
                (FULL_ALIGNMENT, offsets[index % len(offsets)] & -each.align)
                for index, each in enumerate(buffers)
            ]
        else:
            found = [(max(8, each.align), 0) for each in buffers]
        if buffers and (self.tight or not offsets):
            fenced = self.fenced % len(buffers)
            found[fenced] = max(1 if self.tight else 4, buffers[fenced].align), 0
        return found

    def tail(self, buffers: Sequence[Buffer]) -> bytes:
        return bytes((self.fenced % (len(buffers) or 1), self.garbage))

    def remainders(self, buffers: Sequence[Buffer], *, at_end: bool) -> list[int]:
        """The `offsets` that put the buffers just where this does, with the fence `at_end`."""
        found, fenced = self.addresses(buffers), self.fenced % len(buffers)
        # Only the fenced one has a known place. The others get the worst that they may have had.
        offsets = [offset or alignment % FULL_ALIGNMENT for alignment, offset in found]
        if found[fenced][0] < FULL_ALIGNMENT:
            length = buffers[fenced].size + buffers[fenced].slack if at_end else 0
            offsets[fenced] = -length % FULL_ALIGNMENT & -found[fenced][0]
        return offsets


@dataclass(slots=True)
class Call:
    """`words` are 32-bit integers of either sign.

    `culprit` is the function that the call is to, if that is not the one that its case is about.
    """

    operation: int
    words: Sequence[int] = ()
    buffers: Sequence[Buffer] = ()
    culprit: str = ""

    @property
    def memory(self) -> int:
        """The bytes of the agent's arena that this call takes."""
        return sum([each.size + each.slack + _BUFFER_OVERHEAD for each in self.buffers])


@dataclass(slots=True)
class Reply:
    """`words` are signed. `buffers` lines up with the call's; one not returned is empty.

    Without `had_room` the call was not made, since the scratch that it asked for does not fit
    or, without `had_inputs` too, since the agent could not make an input that was left out.
    """

    words: tuple[int, ...]
    buffers: list[bytes]
    overrun: list[str]
    changed: list[str]
    cost: Spent | None
    heap_growth: int = 0
    seconds: float = 0
    had_room: bool = True
    had_inputs: bool = True


def encode_call(
    call: Call, api_index: int, flags: int, placement: Placement | None = None
) -> bytes:
    """A CALL message but for its deadline. An agent without that feature gets no `placement`."""
    words, buffers = call.words, call.buffers
    flags |= _PLACED if placement else 0
    parts = [
        _CALL_HEAD.pack(api_index, call.operation, flags, len(words), len(buffers)),
        struct.pack(f"<{len(words)}I", *[word & 0xFFFFFFFF for word in words]),
    ]
    if placement is None:
        for each in buffers:
            parts += _BUFFER_HEAD.pack(each.size, each.flags, each.fill, each.slack), each.data
        return b"".join(parts)
    for each, address in zip(buffers, placement.addresses(buffers), strict=True):
        head = _PLACED_BUFFER_HEAD.pack(each.size, each.flags, each.fill, each.slack, *address)
        parts += head, each.data
    parts.append(placement.tail(buffers))
    return b"".join(parts)


def encode_terse_call(
    call: Call, api_index: int, flags: int, placement: Placement, previous: Sequence[Buffer] = ()
) -> bytes:
    """For an agent with `recipes`. What it kept of the `previous` call's inputs is left out."""
    words, buffers = call.words, call.buffers
    parts = [
        _CALL_HEAD.pack(
            api_index, call.operation, flags | _PLACED | _TERSE, len(words), len(buffers)
        ),
        packed((int(word) + 2**31) % 2**32 - 2**31 for word in words),
    ]
    kept = {index: each.data for index, each in enumerate(previous) if each.flags & CONSTANT}
    for index, address in enumerate(placement.addresses(buffers)):
        each = buffers[index]
        how, contents = each.flags, each.data
        if len(each.data) >= SHORTEST_ABRIDGED and kept.get(index) == each.data:
            how, contents = how ^ SENT | _KEPT, _digest(each.data)
        elif each.recipe:
            how = how ^ SENT | _RECIPE
            contents = _digest(each.data) + packed([len(each.recipe)]) + each.recipe
        if each.expected:
            how, contents = how | _EXPECTED, _digest(each.expected) + contents
        parts += _PLACED_BUFFER_HEAD.pack(each.size, how, each.fill, each.slack, *address), contents
    return b"".join([*parts, placement.tail(buffers)])


def _digest(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def with_deadline(message: bytes, seconds: float | None) -> bytes:
    """Completes what `encode_call` made. Without placement, the longest deadline is 25.5 s."""
    if seconds is None:
        return b"\0" + message + _WORD.pack(0) * bool(message[2] & _PLACED)
    if message[2] & _PLACED:
        return b"\0" + message + _WORD.pack(max(1, round(1000 * seconds)))
    return min(255, max(1, round(10 * seconds))).to_bytes() + message


def decode_reply(call: Call, body: bytes, *, placed: bool = False) -> Reply:
    """Raises struct.error if `body` cannot be the answer to `call`."""
    head, growth, milliseconds = _PLACED_REPLY_HEAD if placed else _REPLY_HEAD, 0, 0
    if placed:
        word_count, overrun, changed, growth, milliseconds, flags = head.unpack_from(body)
    else:
        word_count, overrun, changed, flags = head.unpack_from(body)
    words = struct.unpack_from(f"<{word_count}i", body, head.size)
    if flags & (_NO_ROOM | _WRONG_INPUT):
        return Reply(words, [], [], [], None, had_room=False, had_inputs=not flags & _WRONG_INPUT)
    offset = head.size + 4 * word_count
    buffers = []
    for buffer in call.buffers:
        data = b""
        if buffer.flags & RETURNED:
            (used,) = _WORD.unpack_from(body, offset)
            length = 4 if used == _AS_EXPECTED else used
            (data,) = struct.unpack_from(f"{length}s", body, offset + 4)
            offset += 4 + length
            if used == _AS_EXPECTED:
                # The agent was never told this digest, so its word alone is not taken.
                if not buffer.expected or data != _digest(buffer.expected[::-1]):
                    raise struct.error("the digest is not that of the expected output")
                data = buffer.expected
        buffers.append(data)
    cost = _spent(body[offset:]) if flags & _MEASURED else None
    overran, altered = _names(call, overrun), _names(call, changed)
    return Reply(words, buffers, overran, altered, cost, growth, milliseconds / 1000)


def _spent(tail: bytes) -> Spent:
    amount, stack = struct.unpack_from("<QI", tail)
    floor = int.from_bytes(tail[12:16], "little")  # An older agent does not send it.
    return Spent(amount, stack or None, floor + _WORD.size if floor and not stack else None)


def _names(call: Call, bits: int) -> list[str]:
    """A bit past the buffers' own is set when a binding finds one of its structs altered."""
    if not bits:
        return []
    names = [buffer.name for index, buffer in enumerate(call.buffers) if bits >> index & 1]
    return [*names, "a parameter struct"] if bits >> len(call.buffers) else names
