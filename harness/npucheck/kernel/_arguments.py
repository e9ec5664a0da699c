"""The arguments that only a C function has: structs, scratch memory and constants."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from npucheck.search._c_types import CType, c_type_named
from npucheck.search._formula import Formula, Written
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Scalar, Value, checked_alignment, checked_name


def checked_symbol(symbol: object, origin: Origin) -> str:
    if not (isinstance(symbol, str) and re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII)):
        raise origin.mistake(f"{symbol!r} is not a C name")
    return symbol


class Constant(Argument):
    """C text, such as `NULL` or the name of a flag in the header."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = str(text)


class Call:
    """Another C function that serves the kernel: a size query, or a step `before` it.

    A step that `fills` a scratch runs only if that has room, and the kernel may then only read it.
    """

    def __init__(
        self, symbol: str, *args: "Field", returns: Any = "int32_t", fills: "Scratch | None" = None
    ) -> None:
        self.fills = fills
        self.origin = Origin.of_caller()
        self.symbol = checked_symbol(symbol, self.origin)
        self.args = [as_argument(each, self.origin) for each in args]
        self.returns = c_type_named(returns, self.origin)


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
        if ctype is not None and not re.fullmatch(r"(struct +)?[A-Za-z_]\w*", str(ctype), re.ASCII):
            raise self.origin.mistake(f"{ctype!r} is not the name of a C struct")
        self.ctype = ctype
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


class Enumerator(Argument):
    """The one of some C `names` that a scalar counts to."""

    def __init__(self, place: Scalar, names: Sequence[str]) -> None:
        super().__init__()
        self.place = place
        self.names = names

    def _parts(self) -> Iterator[Argument]:
        yield from (self.place, self)


class Status:
    """What a function returns, if that only says whether it worked."""

    def __init__(self, ctype: Any = "int", *, ok: int = 0, errno: bool = False) -> None:
        self.origin = Origin.of_caller()
        self.ctype: CType = c_type_named(ctype, self.origin)
        self.ok = int(ok)
        self.errno = errno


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
        f"{field!r:.60} is no argument. Use Input, Output, InOut, Scalar, Value, Constant, Struct "
        "or Scratch"
    )
