"""Where a call's values lie in a case, for a built-in API whose cases have nested keys. Not public.

A *layout* is the name of a value, a list of layouts, or a dict of keys and layouts. In a dict, a
`Key` may stand for a layout, and then decides for itself which keys it reads and writes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from npucheck.core._case import PreconditionError, first_disagreement
from npucheck.core._judgement import Difference
from npucheck.kernel._schema import Fields, table_of, type_of
from npucheck.search._formula import Values
from npucheck.search._parameters import Tensor
from npucheck.search._space import Point, Space
from npucheck.shrink._point import simpler_args

Layout: TypeAlias = "str | list[Any] | dict[str, Any]"
Table: TypeAlias = dict[str, Any]
Types: TypeAlias = Mapping[str, Any]

# Any 32 bits. What else an axis or a derived number has to be is a precondition.
_WHOLE = Annotated[int, Field(ge=-(2**31), lt=2**32)]
_PLAIN = frozenset({str, list, dict})


class Key(ABC):
    @abstractmethod
    def read(self, key: str, table: Values, values: Table) -> None: ...

    @abstractmethod
    def write(self, key: str, values: Values, table: Table) -> None: ...

    @abstractmethod
    def fields(self, key: str, types: Types) -> Fields: ...


@dataclass(frozen=True)
class Default(Key):
    """A key that is left out when it holds what is `usual`."""

    layout: Layout
    usual: object

    def read(self, key: str, table: Values, values: Table) -> None:
        _read(self.layout, table.get(key, self.usual), values)

    def write(self, key: str, values: Values, table: Table) -> None:
        if (stored := _written(self.layout, values)) != self.usual:
            table[key] = stored

    def fields(self, key: str, types: Types) -> Fields:
        return {key: (type_for(self.layout, types), None)}


@dataclass(frozen=True)
class Present(Key):
    """A key that is there if the scalar `flag` is set, and else is left out or `is_null`."""

    flag: str
    layout: Layout
    is_null: bool = False

    def read(self, key: str, table: Values, values: Table) -> None:
        values[self.flag] = table.get(key) is not None
        if values[self.flag]:
            _read(self.layout, table[key], values)

    def write(self, key: str, values: Values, table: Table) -> None:
        if values[self.flag]:
            table[key] = _written(self.layout, values)
        elif self.is_null:
            table[key] = None

    def fields(self, key: str, types: Types) -> Fields:
        kind = type_for(self.layout, types)
        return {key: (kind | None, ...) if self.is_null else (kind, None)}


@dataclass(frozen=True)
class Named(Key):
    """The scalar `number` counts the `words` from 1. With 0 the key is left out."""

    number: str
    words: Sequence[str]

    def read(self, key: str, table: Values, values: Table) -> None:
        values[self.number] = self.words.index(table[key]) + 1 if table.get(key) else 0

    def write(self, key: str, values: Values, table: Table) -> None:
        if number := values[self.number]:
            table[key] = self.words[number - 1]

    def fields(self, key: str, types: Types) -> Fields:
        return {key: (Literal[tuple(self.words)] | None, None)}


@dataclass(frozen=True)
class Rows(Key):
    """The int32 `tensor`, as a list with a table for each row. `row` lays out the `columns`.

    A lone row goes under the key `alone`, or else has its keys among the others.
    """

    tensor: str
    columns: Sequence[str]
    row: dict[str, Any]
    alone: str | None = None

    def read(self, key: str, table: Values, values: Table) -> None:
        lone_keys = [self.alone] if self.alone else list(self.row)
        given = {each for each in (key, *lone_keys) if each in table}
        if given not in ({key}, set(lone_keys)):
            either = " with ".join(map(repr, lone_keys))
            raise PreconditionError(f"a case has to give either {either} or {key!r}")
        rows = []
        for stored in table.get(key) or [table[self.alone] if self.alone else table]:
            numbers: Table = {}
            _read(self.row, stored, numbers)
            rows.append([numbers[column] for column in self.columns])
        values[self.tensor] = np.array(rows, np.int64).clip(max=2**31 - 1).astype(np.int32)

    def write(self, key: str, values: Values, table: Table) -> None:
        rows = [
            _written(self.row, dict(zip(self.columns, row, strict=True)))
            for row in values[self.tensor].tolist()
        ]
        if len(rows) > 1:
            table[key] = rows
        else:
            table.update({self.alone: rows[0]} if self.alone else rows[0])

    def fields(self, key: str, types: Types) -> Fields:
        row = type_for(self.row, types)
        lone = {self.alone: self.row} if self.alone else self.row
        fields = {name: (type_for(layout, types), None) for name, layout in lone.items()}
        return fields | {key: (Annotated[list[row], Field(min_length=1)], None)}  # type: ignore[valid-type]


@dataclass(frozen=True)
class Keys:
    """`infer` gives the numbers that a stored case only implies, or raises PreconditionError.

    `later` has the values that depend on a call's tensors. Each is worked out last, in a call that
    is drawn, read or reduced.
    """

    layout: dict[str, Any]
    infer: Callable[[Values], Values]
    later: Mapping[str, Callable[[Values], Any]] = field(default_factory=dict)


class KeyedSpace(Space):
    """Its cases have their args as `keys` lays them out. All other args are flat, as in a Space."""

    def __init__(self, keys: Keys, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.keys = keys
        self.numbers += [name for name in keys.later if name not in self.names]
        self.plain = {each.name: each.plain for each in self.scalars}

    def values(self, args: Values, profile: object) -> Values:
        if isinstance(args, Point):
            return args.known
        return super().values(self.flat(args), profile)

    def point(self, values: Table, changes: Values, profile: object) -> Point:
        return self.point_of(super().point(values, changes, profile).known)

    def point_at(self, flat: Values, profile: object) -> Point:
        """Raises PreconditionError."""
        return self.point_of(super().values(flat, profile))

    def flat(self, args: Values) -> Table:
        """Raises PreconditionError."""
        values = dict(self.plain)
        _read(self.keys.layout, args, values)
        return self.args(values | dict(self.keys.infer(values)))

    def simpler(self, args: Values, wrong: Difference | None) -> Iterator[Values]:
        """As `simpler_args`, less the changes to values that this case has no key for."""
        flat = self.flat(args)
        seen = [self._stored(flat)]
        for simpler in simpler_args(self, flat, wrong):
            with suppress(PreconditionError):
                stored = self._stored(simpler)
                if all(first_disagreement(stored, each) for each in seen):
                    seen[1:] = [stored]
                    yield stored

    def schema(self) -> Fields:
        types: dict[str, Any] = {each.name: type_of(each) for each in self.scalars}
        return _fields(self.keys.layout, types | {each.name: np.ndarray for each in self.inputs})

    def point_of(self, values: Values) -> Point:
        point = Point(_written(self.keys.layout, values))
        point.known = values
        return point

    def _stored(self, flat: Values) -> Values:
        values = self.unconditioned(flat, None)
        self._finish(values)
        return dict(self.point_of(values))

    def _finish(self, values: Any) -> None:
        for name, work_out in self.keys.later.items():
            values[name] = work_out(values)

    def _require_legal(self, values: Values) -> None:
        self._finish(values)
        super()._require_legal(values)

    def _require_fit(self, tensors: Iterable[Tensor], values: Values) -> None:
        super()._require_fit([each for each in tensors if not each.has_any_type], values)


def type_for(layout: Layout, types: Types) -> Any:
    """The items of a list have one type."""
    if isinstance(layout, str):
        return types.get(layout, _WHOLE)
    if isinstance(layout, dict):
        return table_of(_fields(layout, types))
    item, length = type_for(layout[0], types), len(layout)
    return Annotated[list[item], Field(min_length=length, max_length=length)]  # type: ignore[valid-type]


def _fields(layout: dict[str, Any], types: Types) -> Fields:
    fields: dict[str, tuple[Any, Any]] = {}
    for key, part in layout.items():
        is_key = isinstance(part, Key)
        fields |= part.fields(key, types) if is_key else {key: (type_for(part, types), ...)}
    return fields


def _read(layout: Layout, stored: Any, values: Table) -> None:
    if isinstance(layout, str):
        values[layout] = stored
    elif isinstance(layout, list):
        for part, item in zip(layout, stored, strict=True):
            _read(part, item, values)
    else:
        for key, part in layout.items():
            if type(part) in _PLAIN:
                _read(part, stored[key], values)
            else:
                part.read(key, stored, values)


@lru_cache(maxsize=256)
def _in_fewest_digits(float32: float) -> float:
    return float(str(np.float32(float32)))


def _written(layout: Layout, values: Values) -> Any:
    if isinstance(layout, str):
        value = values[layout]
        return _in_fewest_digits(value) if type(value) is float and value else value
    if isinstance(layout, list):
        return [_written(part, values) for part in layout]
    table: Table = {}
    for key, part in layout.items():
        if type(part) in _PLAIN:
            table[key] = _written(part, values)
        else:
            part.write(key, values, table)
    return table
