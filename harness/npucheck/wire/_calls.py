"""The one shape that every call has on the wire: some words and some buffers, there and back.

firmware_fixtures/agent/call.c is the other end, and docs/protocol.md has the layout.
"""

import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy.typing as npt

from npucheck.wire._hello import parse_fields
from npucheck.wire._recipes import Box, Layer, packed, recipe_of

MAX_WORDS = 64
MAX_BUFFERS = 24

SENT = 1
RETURNED = 2
CONSTANT = 4
QUERIED = 8
_RECIPE = 16
_KEPT = 32
_EXPECTED = 64
PREPARED = 128

RESET = 1
MEASURE = 4
FENCE_FLAGS = {"end": 0, "start": 2, "none": 8}
_UNPROTECTED = 16
_TERSE = 32
_APART = 64

# What an output or a scratch holds before the call.
UNWRITTEN = 0xCD

NO_REGISTER = 0
EVERY_REGISTER = 255

_MEASURED = 1
_NO_ROOM = 2
_WRONG_INPUT = 4
_AS_EXPECTED = -1

# No API asks for more, so a buffer that is aligned to this is as well aligned as can be.
FULL_ALIGNMENT = 64
# The offsets that give every buffer that alignment.
ALIGNED = (0,)
# What the agent spends on a buffer besides its bytes: guards on both sides, and alignment.
_BUFFER_OVERHEAD = 2 * 32 + 8 + FULL_ALIGNMENT

_CALL_HEAD = struct.Struct("<5B")
_BUFFER_HEAD = struct.Struct("<I5B")
_REPLY_HEAD = struct.Struct("<BIiIB")
_COST = struct.Struct("<QII")
_WORD = struct.Struct("<i")
# Shorter data is not worth a digest.
SHORTEST_ABRIDGED = 10
# A digest and a length.
_RECIPES_HEAD = 6


@dataclass(slots=True)
class Buffer:
    """Memory that the agent sets up between guards, and hands to the binding.

    Without `data` it holds `size` copies of `fill`. `slack` bytes after its end hold `fill` too:
    they may be read, but not written. `align` is all that the API promises of its address, up to
    FULL_ALIGNMENT.

    A terse call sends the `recipe` in place of the data. If the buffer comes to hold what is
    `expected`, only a digest comes back. `most_used` is set where the binding returns only a part.
    """

    name: str
    size: int
    flags: int
    data: bytes = b""
    fill: int = UNWRITTEN
    slack: int = 0
    align: int = 4
    recipe: bytes = b""
    expected: bytes = b""
    most_used: int | None = None

    def abridge(self, array: npt.NDArray[Any], around: Sequence[Layer | Box] = ()) -> None:
        """Say that the data is `array`, with whatever lies `around` it."""
        if len(self.data) >= SHORTEST_ABRIDGED:
            self.recipe = recipe_of(array, len(self.data) - _RECIPES_HEAD, around)

    def expect(self, data: bytes) -> None:
        if len(data) >= SHORTEST_ABRIDGED:
            self.expected = data

    @property
    def most_returned(self) -> int:
        return self.size if self.most_used is None else self.most_used

    @classmethod
    def input(
        cls, name: str, data: bytes, *, slack: int = 0, fill: int = UNWRITTEN, align: int = 4
    ) -> "Buffer":
        """Sent, and checked for change afterwards."""
        return cls(name, len(data), SENT | CONSTANT, data, fill, slack, align)

    @classmethod
    def output(cls, name: str, size: int, *, fill: int = UNWRITTEN, align: int = 4) -> "Buffer":
        """Returned, up to the length that the binding says was used."""
        return cls(name, size, RETURNED, fill=fill, align=align)

    @classmethod
    def in_out(cls, name: str, data: bytes, *, align: int = 4) -> "Buffer":
        return cls(name, len(data), SENT | RETURNED, data, align=align)

    @classmethod
    def scratch(cls, name: str, size: int, *, fill: int = UNWRITTEN, align: int = 4) -> "Buffer":
        """Neither sent nor returned."""
        return cls(name, size, 0, fill=fill, align=align)


class Spent(NamedTuple):
    """The cost of a call. Of a stack too shallow to measure, there is only a bound."""

    amount: int
    stack_bytes: int | None
    stack_under: int | None


class Placement(NamedTuple):
    """Where a call's buffers lie, and what else it finds around it.

    Buffer number `fenced` is the one next to the fence. `offsets` puts each buffer that far past a
    multiple of FULL_ALIGNMENT, as nearly as its own alignment allows, and starts again if it is too
    short. With none, the fenced buffer is aligned to a word and the others to two. With `tight`,
    the fenced one ignores both, and lies as near to the fence as it may. With `apart`,
    they lie as far from each other as they can. Unless it is `protected`, the call can write to
    its inputs and to the memory around them.

    `garbage` is the byte that the stack and fresh heap hold, and so does the `unsettled` register,
    which goes by its place in the agent's list. `interrupts` seeds their times, and 0 is none.
    """

    fenced: int = 0
    offsets: tuple[int, ...] = ()
    tight: bool = False
    garbage: int = 0xFF
    apart: bool = False
    protected: bool = True
    unsettled: int = EVERY_REGISTER
    interrupts: int = 0

    @property
    def flags(self) -> int:
        return (_APART if self.apart else 0) | (0 if self.protected else _UNPROTECTED)

    def addresses(self, buffers: Sequence[Buffer]) -> list[tuple[int, int]]:
        """For each buffer, a power of two and its address's remainder by that."""
        offsets = self.offsets
        if offsets:
            found = [
                (FULL_ALIGNMENT, offsets[index % len(offsets)] & -each.align)
                for index, each in enumerate(buffers)
            ]
        else:
            found = [(each.align if each.align > 8 else 8, 0) for each in buffers]
        if buffers and (self.tight or not offsets):
            fenced = self.fenced % len(buffers)
            found[fenced] = max(1 if self.tight else 4, buffers[fenced].align), 0
        return found

    def tail(self, buffers: Sequence[Buffer]) -> bytes:
        fenced = self.fenced % (len(buffers) or 1)
        return bytes((fenced, self.garbage, self.unsettled, self.interrupts))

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
        memory = 0
        for each in self.buffers:
            memory += each.size + each.slack + _BUFFER_OVERHEAD
        return memory


@dataclass(slots=True)
class Reply:
    """`words` are signed. `buffers` lines up with the call's; one not returned is empty.

    Without `had_room` the call was not made, since the scratch that it asked for does not fit
    or, without `had_inputs` too, since the agent could not make an input that was left out.
    `effects` are what the call did besides its answer, as docs/protocol.md lists them.
    """

    words: tuple[int, ...]
    buffers: list[bytes]
    changed: Sequence[str] = ()
    effects: Mapping[str, str] = field(default_factory=dict)
    cost: Spent | None = None
    heap_growth: int = 0
    seconds: float = 0
    had_room: bool = True
    had_inputs: bool = True


PLAIN = Placement()


def encode_call(call: Call, api_index: int, flags: int, placement: Placement = PLAIN) -> bytes:
    """A CALL message but for its deadline."""
    words, buffers = call.words, call.buffers
    parts = [
        _CALL_HEAD.pack(
            api_index, call.operation, flags | placement.flags, len(words), len(buffers)
        )
    ]
    if words:
        parts.append(_words(len(words)).pack(*[word & 0xFFFFFFFF for word in words]))
    for index, (align, offset) in enumerate(placement.addresses(buffers) if buffers else ()):
        each = buffers[index]
        head = _BUFFER_HEAD.pack(each.size, each.flags, each.fill, each.slack, align, offset)
        parts += head, each.data
    parts.append(placement.tail(buffers))
    return b"".join(parts)


@cache
def _words(count: int, code: str = "I") -> struct.Struct:
    return struct.Struct(f"<{count}{code}")


def encode_terse_call(
    call: Call, api_index: int, flags: int, placement: Placement, previous: Sequence[Buffer] = ()
) -> bytes:
    """With recipes and digests. What the agent kept of the `previous` call's inputs is left out."""
    words, buffers = call.words, call.buffers
    flags |= placement.flags | _TERSE
    parts = [
        _CALL_HEAD.pack(api_index, call.operation, flags, len(words), len(buffers)),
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
        parts += _BUFFER_HEAD.pack(each.size, how, each.fill, each.slack, *address), contents
    return b"".join([*parts, placement.tail(buffers)])


def _digest(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def with_deadline(message: bytes, seconds: float | None) -> bytes:
    """Completes what `encode_call` made."""
    return message + _WORD.pack(0 if seconds is None else max(1, round(1000 * seconds)))


def decode_reply(call: Call, body: bytes) -> Reply:
    """Raises struct.error if `body` cannot be the answer to `call`."""
    word_count, changed, growth, milliseconds, flags = _REPLY_HEAD.unpack_from(body)
    words = _words(word_count, "i").unpack_from(body, _REPLY_HEAD.size)
    if flags & (_NO_ROOM | _WRONG_INPUT):
        return Reply(words, [], had_room=False, had_inputs=not flags & _WRONG_INPUT)
    offset = _REPLY_HEAD.size + 4 * word_count
    buffers = []
    for buffer in call.buffers:
        data = b""
        if buffer.flags & RETURNED:
            (used,) = _WORD.unpack_from(body, offset)
            length = 4 if used == _AS_EXPECTED else used
            data, offset = body[offset + 4 : offset + 4 + length], offset + 4 + length
            if len(data) != length:
                raise struct.error("a buffer is cut short")
            if used == _AS_EXPECTED:
                # The agent was never told this digest, so its word alone is not taken.
                if not buffer.expected or data != _digest(buffer.expected[::-1]):
                    raise struct.error("the digest is not that of the expected output")
                data = buffer.expected
        buffers.append(data)
    cost = None
    if flags & _MEASURED:
        amount, stack, floor = _COST.unpack_from(body, offset)
        cost = Spent(amount, stack or None, floor + _WORD.size if floor and not stack else None)
        offset += _COST.size
    effects = parse_fields(body[offset:]) if len(body) > offset else {}
    names = _names(call, changed) if changed else ()
    return Reply(words, buffers, names, effects, cost, growth, milliseconds / 1000)


def _names(call: Call, bits: int) -> list[str]:
    """A bit past the buffers' own is set when a binding finds one of its structs altered."""
    names = [buffer.name for index, buffer in enumerate(call.buffers) if bits >> index & 1]
    return [*names, "a parameter struct"] if bits >> len(call.buffers) else names
