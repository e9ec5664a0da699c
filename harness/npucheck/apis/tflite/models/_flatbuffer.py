"""Lays out a flatbuffer, several times quicker than that package's builder.

The schema package still says where each field goes, and what its type is.
"""

import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import tflite

ALIGNMENT = 16
_OFFSET = "UOffsetTRelative"
# By the builder's name for a type, a field of four bytes.
_FORMATS = {
    **{_OFFSET: "I", "Int32": "i", "Uint32": "I", "Float32": "f"},
    **{"Int8": "b3x", "Uint8": "B3x", "Bool": "?3x"},
}


class Flatbuffer:
    """It grows from the end, so a part is written before those that name it.

    Each method returns the part's distance from the end, by which others name it.
    """

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._size = 0
        self._vtables: dict[bytes, int] = {}

    def vector(self, content: bytes, count: int, alignment: int = 4) -> int:
        padding = bytes(-(self._size + len(content)) % alignment)
        return self._add(count.to_bytes(4, "little") + content + padding)

    def integers(self, values: Sequence[int]) -> int:
        return self._add(struct.pack(f"<I{len(values)}i", len(values), *values))

    def text(self, text: str) -> int:
        content = text.encode()
        return self.vector(content + b"\0", len(content))

    def tables(self, tables: Sequence[int]) -> int:
        first = self._size + 4 * len(tables)
        return self.integers([first - 4 * place - table for place, table in enumerate(tables)])

    def table(self, kind: str, **fields: Any) -> int:
        vtable, layout, offsets = _layout(kind, tuple(fields))
        if vtable not in self._vtables:
            self._vtables[vtable] = self._add(vtable)
        start, values = self._size + layout.size, list(fields.values())
        for place in offsets:
            values[place] = start - 4 * (place + 1) - values[place]
        return self._add(layout.pack(self._vtables[vtable] - start, *values))

    def finish(self, root: int, identifier: bytes) -> bytes:
        self._add(bytes(-(self._size + 8) % ALIGNMENT))
        self._add((self._size + 8 - root).to_bytes(4, "little") + identifier)
        return b"".join(reversed(self._parts))

    def _add(self, part: bytes) -> int:
        self._parts.append(part)
        self._size += len(part)
        return self._size


class _Layout(NamedTuple):
    vtable: bytes
    fields: struct.Struct
    # The places of the fields that name other parts.
    offsets: list[int]


class _Recorder:
    """Stands in for a builder, and notes the slot and the type of each field that is added."""

    def __init__(self) -> None:
        self.types: dict[int, str] = {}

    def __getattr__(self, method: str) -> Callable[..., None]:
        def note(slot: int, *_: object) -> None:
            self.types[slot] = method.removeprefix("Prepend").removesuffix("Slot")

        return note


@cache
def _layout(kind: str, names: tuple[str, ...]) -> _Layout:
    recorder = _Recorder()
    for name in names:
        getattr(tflite, f"{kind}Add{name}")(recorder, 0)
    types = list(recorder.types.values())
    fields = struct.Struct("<i" + "".join(_FORMATS[each] for each in types))
    starts = {slot: 4 * (place + 1) for place, slot in enumerate(recorder.types)}
    entries = [starts.get(slot, 0) for slot in range(max(starts, default=-1) + 1)]
    vtable = struct.pack(f"<{len(entries) + 2}H", 2 * len(entries) + 4, fields.size, *entries)
    offsets = [place for place, each in enumerate(types) if each == _OFFSET]
    return _Layout(vtable + bytes(len(vtable) % 4), fields, offsets)
