"""The arguments that only a C function has: structs, scratch memory and constants."""

import copy
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from npucheck.search._c_types import CType, c_type_named
from npucheck.search._formula import Formula, Written
from npucheck.search._origin import Origin
from npucheck.search._parameters import (
    Argument,
    Scalar,
    Tensor,
    Value,
    checked_alignment,
    checked_name,
    dimensions_in,
)


def checked_symbol(symbol: object, origin: Origin) -> str:
    if not (isinstance(symbol, str) and re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII)):
        raise origin.mistake(f"{symbol!r} is not a C name")
    return symbol


def _checked_struct(ctype: object, origin: Origin) -> str:
    if not (isinstance(ctype, str) and re.fullmatch(r"(struct +)?[A-Za-z_]\w*", ctype, re.ASCII)):
        raise origin.mistake(f"{ctype!r:.60} is not the name of a C struct")
    return ctype


class Constant(Argument):
    """C text, such as `NULL` or the name of a flag in the header."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = str(text)


class Call:
    """Another C function that serves the kernel: a size query, or a step `before` it.

    A step that `fills` a scratch runs only if that has room, and the kernel may then only read it.
    One that `returns` a Status must succeed.
    """

    def __init__(
        self, symbol: str, *args: "Field", returns: Any = "int32_t", fills: "Scratch | None" = None
    ) -> None:
        self.fills = fills
        self.origin = Origin.of_caller()
        self.symbol = checked_symbol(symbol, self.origin)
        self.args = [as_argument(each, self.origin) for each in args]
        self.status = returns if isinstance(returns, Status) else None
        self.returns = self.status.ctype if self.status else c_type_named(returns, self.origin)


class Scratch(Argument):
    """Working memory, full of garbage. Its `size` in bytes is a formula, or a `Call` that asks."""

    def __init__(
        self,
        size: Written | Call,
        *,
        name: str = "scratch",
        align: int = 16,
        null_if_empty: bool = False,
    ) -> None:
        super().__init__()
        self.name = checked_name(name, self.origin)
        self.query = size if isinstance(size, Call) else None
        self.size = Formula(0 if isinstance(size, Call) else size, "a Scratch", self.origin)
        self.align = checked_alignment(align, self.origin)
        self.null_if_empty = null_if_empty

    def _parts(self) -> Iterator[Argument]:
        for each in self.query.args if self.query else ():
            yield from each._parts()
        yield self


class Typed(Scratch):
    """Memory for `count` structs, whose size only the compiler knows."""

    def __init__(self, ctype: str, count: Written, name: str, align: int) -> None:
        super().__init__(0, name=name, align=align)
        self.ctype = _checked_struct(ctype, self.origin)
        self.count = Value(count)

    def _parts(self) -> Iterator[Argument]:
        yield from (self.count, self)


class State(Typed):
    """A struct that is the function's own business. It holds garbage until a call `before` it."""

    def __init__(self, ctype: str, *, name: str = "state", align: int = 16) -> None:
        super().__init__(ctype, 1, name, align)


class StructArray(Typed):
    """Each field is a tensor of its own, whose shape starts with the array's.

    `field_bytes` is what each takes in one struct. Fields that are not given are zero.
    """

    def __init__(
        self,
        name: str,
        ctype: str,
        shape: str | Sequence[Written],
        /,
        *,
        align: int | None = None,
        **fields: Tensor,
    ) -> None:
        origin = Origin.of_caller()
        outer = dimensions_in(shape, name, origin)
        if not (outer and fields) or any(each.tree is None for each in outer):
            raise origin.mistake(f"{name} needs a shape in quotes, and at least one field")
        self.fields: dict[str, Tensor] = {}
        self.field_bytes: dict[str, int] = {}
        for member, field in fields.items():
            if not isinstance(field, Tensor) or field.optional or field.may_be:
                raise origin.mistake(f"{member} must be a plain Input, Output or InOut")
            if not all(each.text.isdigit() for each in field.shape):
                raise field.origin.mistake(f"give {field.name} its shape in one struct, in numbers")
            elements = math.prod(int(each.text) for each in field.shape)
            self.field_bytes[member] = elements * field.ctype.dtype.itemsize
            self.fields[member] = whole = copy.copy(field)
            whole.shape = [*outer, *field.shape]
        widest = max(field.align for field in fields.values())
        super().__init__(ctype, " * ".join(f"({e.text})" for e in outer), name, align or widest)
        self.is_written = any(field.is_written for field in fields.values())

    def _parts(self) -> Iterator[Argument]:
        yield from self.fields.values()
        yield from super()._parts()


class SizeOf(Argument):
    """The bytes that a `Scratch` was given."""

    def __init__(self, scratch: Scratch, ctype: Any = "int32_t") -> None:
        super().__init__()
        if not isinstance(scratch, Scratch):
            raise self.origin.mistake("SizeOf takes a Scratch. For any other size, use a Value")
        self.scratch = scratch
        self.ctype = c_type_named(ctype, self.origin)

    def _parts(self) -> Iterator[Argument]:
        yield from self.scratch._parts()
        yield self


class Struct(Argument):
    """With its C type it is passed by pointer, unless `by_value`. Without, it lies inside another.

    Fields that are not given are zero. The function may change it only if it is `writable`.
    """

    def __init__(
        self,
        ctype: str | None = None,
        /,
        *,
        by_value: bool = False,
        writable: bool = False,
        **fields: "Field",
    ) -> None:
        super().__init__()
        self.ctype = None if ctype is None else _checked_struct(ctype, self.origin)
        self.is_pointer = ctype is not None and not by_value
        self.writable = writable
        self.fields = {name: as_argument(each, self.origin) for name, each in fields.items()}

    def _parts(self) -> Iterator[Argument]:
        for each in self.fields.values():
            yield from each._parts()
        yield self


class Elements(Argument):
    """An array inside a struct, which is written as a list. With a `ctype`, a pointer to one."""

    def __init__(self, items: Sequence[Argument], ctype: str | None = None) -> None:
        super().__init__()
        self.ctype = ctype
        self.items = items

    def _parts(self) -> Iterator[Argument]:
        for each in self.items:
            yield from each._parts()
        yield self


class Either(Argument):
    """The first pointer where the flag is set, and else the second."""

    def __init__(self, flag: Scalar, if_set: Argument, otherwise: Argument) -> None:
        super().__init__()
        self.choice = flag, if_set, otherwise

    def _parts(self) -> Iterator[Argument]:
        for each in self.choice:
            yield from each._parts()
        yield self


class Unless(Argument):
    """A pointer that is NULL in the calls where a formula holds."""

    def __init__(self, is_null: str, pointer: Argument) -> None:
        super().__init__()
        self.is_null = Value(f"int({is_null})")
        self.pointer = pointer

    def _parts(self) -> Iterator[Argument]:
        yield from self.pointer._parts()
        yield from (self.is_null, self)


class Slice(Argument):
    """A pointer to one of a buffer's `count` equal parts, or NULL if the buffer is."""

    def __init__(self, buffer: Tensor | Scratch, number: int, count: int) -> None:
        super().__init__()
        self.buffer = buffer
        self.fraction = f"/ {count} * {number}"

    def _parts(self) -> Iterator[Argument]:
        yield from self.buffer._parts()
        yield self


class Enumerator(Argument):
    """The one of some C `names` that a scalar counts to."""

    def __init__(self, place: Scalar, names: Sequence[str]) -> None:
        super().__init__()
        self.place = place
        self.names = names

    def _parts(self) -> Iterator[Argument]:
        yield from (self.place, self)


class Status:
    """What a function returns, if that only says whether it worked. `names` are for messages."""

    def __init__(
        self,
        ctype: Any = "int",
        *,
        ok: int = 0,
        errno: bool = False,
        names: Mapping[int, str] | None = None,
    ) -> None:
        self.origin = Origin.of_caller()
        self.ctype: CType = c_type_named(ctype, self.origin)
        self.ok = int(ok)
        self.errno = errno
        if not isinstance(names, Mapping | None):
            raise self.origin.mistake('write names like {-1: "BAD_ARGUMENT"}')
        self.names = {str(code): str(name) for code, name in (names or {}).items()}


# Text and integers are short for a Value of type int32_t.
Field: TypeAlias = Argument | str | int | Sequence[Any]


def as_argument(field: object, origin: Origin) -> Argument:
    if isinstance(field, Argument):
        return field
    if isinstance(field, str | int):
        return Value(field)
    if isinstance(field, list | tuple):
        return Elements([as_argument(each, origin) for each in field])
    raise origin.mistake(
        f"{field!r:.60} is no argument. Use Input, Output, InOut, Scalar, Value, Constant, Struct, "
        "StructArray, State or Scratch"
    )
