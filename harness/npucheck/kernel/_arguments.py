"""The kinds of argument that a C function can be declared with."""

import keyword
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from npucheck.kernel._c_types import CType, c_type_named
from npucheck.kernel._formula import Formula, Written
from npucheck.kernel._origin import Origin
from npucheck.kernel._specials import Special, special_values
from npucheck.wire._calls import FULL_ALIGNMENT

_USUAL_FLOATS = (-100.0, 100.0)
_MOST_SLACK = 255
# Names that a case, a result or a formula has a use of its own for.
RESERVED = (
    *("null", "in_place", "profile", "expected", "rng", "dice", "np", "status", "twin"),
    *("crash", "overrun", "changed", "again", "aligned", "unfenced", "leaked"),
    *("culprit", "unjudged"),
)


def checked_name(name: object, origin: Origin) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
        raise origin.mistake(f"{name!r} cannot be a name. Use letters, digits and underscores")
    if keyword.iskeyword(name) or name in RESERVED:
        raise origin.mistake(f"'{name}' is taken by Python or by npucheck. Choose another name")
    return name


def checked_symbol(symbol: object, origin: Origin) -> str:
    if not (isinstance(symbol, str) and re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII)):
        raise origin.mistake(f"{symbol!r} is not a C name")
    return symbol


class Argument:
    def __init__(self) -> None:
        self.origin = Origin.of_caller()

    def _parts(self) -> Iterator["Argument"]:
        """Whatever it is made from, and then itself."""
        yield self


class _Ranged(Argument):
    """Something that npucheck draws, from `low` to `high`. A failure is shrunk towards `plain`.

    `specials` are the floats that are drawn besides, such as NaN, in a list for each kind.
    """

    def __init__(
        self, name: str, ctype: Any, low: float | None, high: float | None, special: Special
    ) -> None:
        super().__init__()
        self.name = checked_name(name, self.origin)
        self.ctype = c_type_named(ctype, self.origin)
        least, most = self.ctype.limits
        usual = _USUAL_FLOATS if self.ctype.is_float else (least, most)
        self.low = self._number(usual[0] if low is None else low)
        self.high = self._number(usual[1] if high is None else high)
        if self.low > self.high:
            raise self.origin.mistake(f"{name} would run from {self.low} down to {self.high}")
        self.plain = min(max(self._number(0), self.low), self.high)
        self.specials = special_values(special, self.ctype, self.low, self.high, self.origin)

    def _number(self, value: Any) -> Any:
        least, most = self.ctype.limits
        kinds = (int, np.integer, *((float, np.floating) if self.ctype.is_float else ()))
        if not (isinstance(value, kinds) and least <= value <= most):
            raise self.origin.mistake(f"{self.name}: {value!r} is no value of {self.ctype.name}")
        return float(self.ctype.dtype.type(value)) if self.ctype.is_float else int(value)


class Scalar(_Ranged):
    """A number that npucheck draws: any from `low` to `high`, or one of `choices`."""

    def __init__(
        self,
        name: str,
        ctype: Any,
        low: float | None = None,
        high: float | None = None,
        *,
        choices: Sequence[float] = (),
        plain: float | None = None,
        special: Special = False,
    ) -> None:
        if len(choices):
            low, high = min(choices), max(choices)
        super().__init__(name, ctype, low, high, special)
        self.choices = tuple(map(self._number, choices))
        if plain is not None or self.choices:
            self.plain = self.choices[0] if plain is None else self._number(plain)


class Value(Argument):
    """A number that is worked out from axes and scalars, such as `n` or `rows * cols`."""

    def __init__(self, formula: Written, ctype: Any = "int32_t") -> None:
        super().__init__()
        self.formula = Formula(formula, "a Value", self.origin)
        self.ctype = c_type_named(ctype, self.origin)


class Constant(Argument):
    """C text, such as `NULL` or the name of a flag in the header."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = str(text)


class Tensor(_Ranged):
    """`shape` has a formula for each dimension, with spaces between them and none inside.

    `align` is the alignment that the function may rely on, if more than an element's, and
    `over_read` the bytes past the end that it may read.
    """

    is_read = is_written = optional = False
    may_be: str | None = None
    # Values outside its range that a case may hold all the same, though none is ever drawn.
    _also: tuple[int, ...] = ()

    def __init__(
        self,
        name: str,
        ctype: Any,
        shape: str | Sequence[Written] = "",
        low: float | None = None,
        high: float | None = None,
        *,
        align: int | None = None,
        over_read: Written = 0,
        special: Special = False,
    ) -> None:
        super().__init__(name, ctype, low, high, special)
        if self.ctype.follows_pointers or self.ctype.dtype.kind == "b":
            raise self.origin.mistake(f"{name}: give its elements a fixed width, as uint32_t has")
        dimensions = shape.replace(",", " ").split() if isinstance(shape, str) else shape
        self.shape = [Formula(each, f"a dimension of {name}", self.origin) for each in dimensions]
        self.states_alignment = align is not None
        self.align = _checked_alignment(align or self.ctype.dtype.itemsize, self.origin)
        self.over_read = Formula(over_read, f"the over_read of {name}", self.origin)
        if isinstance(over_read, int) and not 0 <= over_read <= _MOST_SLACK:
            raise self.origin.mistake(f"over_read may be from 0 to {_MOST_SLACK} bytes")


class Input(Tensor):
    """An array that the function reads. An `optional` one is sometimes NULL, and then None."""

    is_read = True

    def __init__(self, *given: Any, optional: bool = False, **named: Any) -> None:
        super().__init__(*given, **named)
        self.optional = optional


class Output(Tensor):
    """An array that the function fills. It `may_be` the same memory as the input of that name."""

    is_written = True

    def __init__(self, *given: Any, may_be: str | None = None, **named: Any) -> None:
        super().__init__(*given, **named)
        self.may_be = may_be


class InOut(Tensor):
    """An array that the function reads and then overwrites."""

    is_read = is_written = True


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
        self.align = _checked_alignment(align, self.origin)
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


def _checked_alignment(align: int, origin: Origin) -> int:
    if not (isinstance(align, int) and 0 < align <= FULL_ALIGNMENT and align.bit_count() == 1):
        raise origin.mistake(f"align must be a power of two, up to {FULL_ALIGNMENT}")
    return align
