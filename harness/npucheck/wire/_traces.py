"""What a traced agent answers a call with. firmware_fixtures/trace/trace.c is the other end.

A *branch* is a stretch of code that is entered only at its start, and a *site* is one comparison.
A *mark* is one thing that a call did: it took a branch, or found some relation at a site and went
on to some branch. Marks and sites are numbers, with an address in the image as their upper half.
"""

import re
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

LESS, EQUAL, GREATER = range(3)
MOST_TABLES = 16

_CONSTANT, _REAL, _ROW = 16, 32, 64
_HEAD = struct.Struct("<III")
_TRAILER = struct.Struct("<I?B")
_OPERANDS = struct.Struct("<QIqq")
_AS_REALS = struct.Struct("<12xdd")
_SITE = 0xFFFFFFFFFF000000


class Comparison(NamedTuple):
    """The operands that came closest in one call. `digest` is of all that the site saw.

    `second` may be `constant`. A row is one case of a switch, or one entry of a table.
    """

    first: int | float
    second: int | float
    bits: int
    hits: int
    digest: int
    is_constant: bool
    is_row: bool

    @property
    def gap(self) -> int | float:
        return self.first - self.second

    @property
    def relation(self) -> int:
        return LESS if self.first < self.second else EQUAL if self.first == self.second else GREATER


class Trace:
    """`steps` counts the branches taken, each time. One that `crashed` has only branches.

    `searches` are the sites that held one operand still, as a search of a table does. Each also has
    a digest of that operand, and one of the entries.
    """

    def __init__(
        self,
        marks: list[int],
        steps: int = 0,
        operands: bytes = b"",
        searches: Sequence[int] = (),
        *,
        crashed: bool = False,
    ) -> None:
        self.marks = marks
        self.steps = steps
        self.searches = searches
        self.crashed = crashed
        self.operands = operands

    @property
    def branches(self) -> set[int]:
        """Their addresses."""
        return {mark >> 32 for mark in self.marks if is_branch(mark)}

    @cached_property
    def sites(self) -> dict[int, int]:
        """In the order of their first use, each with its place in any `operands`."""
        count = len(self.operands) // _OPERANDS.size
        heads = np.ndarray(count, "<u8", self.operands, strides=_OPERANDS.size)
        return dict(zip((heads & _SITE).tolist(), range(count), strict=True))

    def comparison(self, site: int) -> Comparison | None:
        if (place := self.sites.get(site)) is None:
            return None
        head, digest, first, second = _OPERANDS.unpack_from(self.operands, place * _OPERANDS.size)
        kind = head >> 8
        if kind & _REAL:
            first, second = _AS_REALS.unpack_from(self.operands, place * _OPERANDS.size)
        is_constant, is_row = bool(kind & _CONSTANT), bool(kind & _ROW)
        return Comparison(first, second, 8 * (kind & 15), head & 255, digest, is_constant, is_row)


def joined(parts: Sequence[Trace]) -> Trace:
    """Of the calls of one case. With none, it could not be made."""
    if len(parts) == 1:
        return parts[0]
    return Trace(
        list(dict.fromkeys(mark for part in parts for mark in part.marks)),
        sum(part.steps for part in parts),
        b"".join(part.operands for part in parts),
        parts[-1].searches if parts else (),
        crashed=not parts or parts[-1].crashed,
    )


def is_branch(mark: int) -> bool:
    return not mark & 0xFFFFFFFF


def site_of(mark: int) -> int:
    return mark & _SITE


def row_of(mark: int) -> int:
    """From 1, or 0 for a site that belongs to no switch or table."""
    return mark >> 24 & 255


def relation_of(mark: int) -> int:
    return mark >> 22 & 3


def sequel_of(mark: int) -> int:
    """Tells apart the branches that may follow a site."""
    return mark & 0x3FFFFF


def entries_of(search: int) -> int:
    return search >> 10 & 0x3FFF


def trailer(most_steps: int, tables: Sequence[int] = (), *, operands: bool = False) -> bytes:
    """Follows a CALL message. `tables` are the sites whose rows are to be told apart."""
    addresses = struct.pack(f"<{len(tables)}I", *(site >> 32 for site in tables))
    return addresses + _TRAILER.pack(most_steps, operands, len(tables))


def decode_trace(body: bytes) -> Trace:
    """Raises ValueError or struct.error if `body` is none."""
    steps, count, searches = _HEAD.unpack_from(body)
    marks = np.frombuffer(body, "<u8", count + searches, _HEAD.size).tolist()
    return Trace(marks[:count], steps, body[_HEAD.size + 8 * len(marks) :], marks[count:])


def crashed_trace(branches: str) -> Trace:
    """From that field of a crash report. The code under test may have garbled it."""
    digits = "".join(re.findall("[0-9a-f]{8}", branches))
    addresses = np.frombuffer(bytes.fromhex(digits), ">u4").astype(np.uint64)
    return Trace((addresses << 32).tolist(), crashed=True)
