"""What a space is made of, besides its axes: scalars, tensors and values that follow."""

import keyword
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from npucheck.search._c_types import c_type_named
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Written
from npucheck.search._origin import Origin
from npucheck.search._specials import Special, special_values
from npucheck.wire._calls import FULL_ALIGNMENT
from npucheck.wire._recipes import Layer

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
    return sys.intern(name)  # It is looked up in every call's values.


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
        self.ctype.require_passable(self.origin)
        self.choices = tuple(map(self._number, choices))
        if plain is not None or self.choices:
            self.plain = self.choices[0] if plain is None else self._number(plain)


class Value(Argument):
    """A number that is worked out from axes and scalars, such as `n` or `rows * cols`."""

    def __init__(self, formula: Written, ctype: Any = "int32_t") -> None:
        super().__init__()
        self.formula = Formula(formula, "a Value", self.origin)
        self.ctype = c_type_named(ctype, self.origin)
        self.ctype.require_passable(self.origin)


class Tensor(_Ranged):
    """`shape` has a formula for each dimension, with spaces between them and none inside.

    `align` is the alignment that the function may rely on, if more than an element's, and
    `over_read` the bytes past the end that it may read.
    """

    is_read = is_written = optional = False
    may_be: str | None = None
    # Values outside its range that a case may hold all the same, though none is ever drawn.
    _also: tuple[int, ...] = ()
    # False where `adjust` always gives the contents, and so gets zeros.
    _is_drawn = True
    # Draws its contents, where the usual kinds of array would not do.
    _own_layers: Callable[[Dice], list[Layer]] | None = None
    # Says which elements of an output may hold anything.
    ignore: Formula | None = None
    # True where a call has a say in its dtype, and `ctype` is only a stand-in.
    has_any_type = False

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
        self.shape = dimensions_in(shape, name, self.origin)
        self.states_alignment = align is not None
        self.align = checked_alignment(align or self.ctype.dtype.itemsize, self.origin)
        self.over_read = Formula(over_read, f"the over_read of {name}", self.origin)
        if isinstance(over_read, int) and not 0 <= over_read <= _MOST_SLACK:
            raise self.origin.mistake(f"over_read may be from 0 to {_MOST_SLACK} bytes")


class Input(Tensor):
    """An array that the function reads. An `optional` one is sometimes NULL, and then None."""

    is_read = True

    def __init__(self, *given: Any, optional: bool = False, **named: Any) -> None:
        super().__init__(*given, **named)
        self.optional = optional


class _Written(Tensor):
    """`ignore` is a formula that is true for the elements which may hold anything afterwards."""

    is_written = True

    def __init__(self, *given: Any, ignore: Written | None = None, **named: Any) -> None:
        super().__init__(*given, **named)
        if ignore is not None:
            self.ignore = Formula(ignore, f"the `ignore` of {self.name}", self.origin)


class Output(_Written):
    """An array that the function fills. It `may_be` the same memory as the input of that name."""

    def __init__(self, *given: Any, may_be: str | None = None, **named: Any) -> None:
        super().__init__(*given, **named)
        self.may_be = may_be


class InOut(_Written):
    """An array that the function reads and then overwrites."""

    is_read = True


def dimensions_in(shape: str | Sequence[Written], name: str, origin: Origin) -> list[Formula]:
    dimensions = shape.replace(",", " ").split() if isinstance(shape, str) else shape
    return [Formula(each, f"a dimension of {name}", origin) for each in dimensions]


def checked_alignment(align: int, origin: Origin) -> int:
    if not (isinstance(align, int) and 0 < align <= FULL_ALIGNMENT and align.bit_count() == 1):
        raise origin.mistake(f"align must be a power of two, up to {FULL_ALIGNMENT}")
    return align
