"""An access outside the buffers: where it landed, and whose it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from npucheck.core._api import OUTSIDE_THE_BUFFERS
from npucheck.core._case import OVERRUN_AT, Result
from npucheck.report._text import counted
from npucheck.wire._calls import CONSTANT, PREPARED, QUERIED, Buffer, Call


@dataclass(frozen=True)
class Stray:
    """`offsets` say where it landed from the start of each buffer, and `owner` which of them the
    code meant to access, if that is known. `how` is `read`, `write` or `access`, and then any more
    that a sanitizer said.
    """

    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    sizes: Sequence[int]
    owner: int | None
    how: str
    is_in_a_struct: bool = False

    @classmethod
    def decode(cls, fields: Mapping[str, str], call: Call | None, how: str) -> "Stray":
        offsets, sizes, owners = (_numbers(fields, key) for key in ("offsets", "sizes", "buffer"))
        if call is None or not len(call.buffers) == len(offsets) == len(sizes):
            return cls((), (), (), None, how)
        owner = next((number for number in owners if 0 <= number < len(offsets)), None)
        return cls(call.buffers, offsets, sizes, owner, how, "struct" in fields)

    def as_crash(self) -> dict[str, Any]:
        """The `kind` and `what` of the crash that it was."""
        if self.is_in_a_struct and self.how == "write":
            return {"kind": "read-only", "what": "write to a parameter struct, which is an input"}
        if self.owner is None:
            # A sanitizer knows more of a variable or a heap block than we do.
            is_elsewhere = "," in self.how or not self.offsets
            what = self.how if is_elsewhere else f"{self.how} {OUTSIDE_THE_BUFFERS}"
            return {"kind": "memory", "what": what}
        buffer, size = self.buffers[self.owner], self.sizes[self.owner]
        offset = self.offsets[self.owner]
        place = f"{self.how} at offset {offset} of {buffer.name}"
        if self.how == "write" and buffer.flags & (CONSTANT | PREPARED) and 0 <= offset < size:
            return {"kind": "read-only", "what": f"{place}, which is an input and may lie in flash"}
        why = ", as its size query said" if buffer.flags & QUERIED else ""
        return {"kind": "memory", "what": f"{place}, which has {counted(size, 'byte')}{why}"}

    def near(self) -> str | None:
        """Where it landed, if that is all that is known."""
        if self.owner is not None or not self.offsets or "," in self.how:
            return None
        places = zip(self.offsets, self.sizes, self.buffers, strict=True)
        offset, size, buffer = min(places, key=lambda each: max(-each[0], each[0] - each[1]))
        return (
            f"at offset {offset} of {buffer.name}, the nearest, which has {counted(size, 'byte')}"
        )

    def as_overrun(self) -> Result:
        """For one that only changed a guard, and let the call go on."""
        if self.owner is None:
            return {"overrun": []}
        return {"overrun": [self.buffers[self.owner].name], OVERRUN_AT: self.offsets[self.owner]}

    def owned_by(self, owner: int | None) -> "Stray":
        return replace(self, owner=owner)


def _numbers(fields: Mapping[str, str], key: str) -> list[int]:
    return [int(word) for word in fields.get(key, "").split() if word.removeprefix("-").isdecimal()]
