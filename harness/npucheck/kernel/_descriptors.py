"""Tensors that go by a C struct, which gives their type and shape. Not public.

The struct has the members `data`, `size` (in bytes), `dtype`, `ndim` and `shape`.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, create_model, model_validator

from npucheck.core._case import Array, PreconditionError, Result
from npucheck.core._validation import Table
from npucheck.kernel._arguments import Constant, Enumerator, Scratch, SizeOf, Struct, Unless
from npucheck.kernel._arguments import Field as Member
from npucheck.kernel._keys import Key, Types
from npucheck.kernel._schema import Fields, table_of
from npucheck.search._formula import Values
from npucheck.search._parameters import Input, Scalar, Value
from npucheck.wire._calls import RETURNED, Buffer
from npucheck.wire._recipes import reshaped

Uint32 = Annotated[int, Field(ge=0, lt=2**32)]
_UNSET_LENGTH = "0xEEEEEEEEu"


class Header(Table):
    """What a function said of its output, where an array cannot show it."""

    size: Uint32
    dtype: str
    shape: list[Uint32]


@dataclass(frozen=True)
class Descriptor:
    """`enumerators` has the C name of each dtype. `unset` is one that no output has.

    `axes` name the lengths of an input. One of a lower rank has the first of them 1.
    """

    ctype: str
    enumerators: Mapping[np.dtype[Any], str]
    unset: str
    axes: Sequence[str]
    others: Mapping[str, Member]

    @property
    def derive(self) -> dict[str, str]:
        """For the Family. The scalar `rank` is raised to take in each axis that is not 1."""
        count = len(self.axes)
        needed = (f"{count - place} * ({axis} != 1)" for place, axis in enumerate(self.axes))
        return {"ndim": f"max(rank, {', '.join(needed)})"}


class AnyInput(Input, Key):
    """Its dtype goes by the scalar `kind`, and `adjust` gives its contents. It is its own Key."""

    has_any_type = True
    _is_drawn = False

    def __init__(self, name: str, descriptor: Descriptor) -> None:
        super().__init__("any", "uint8_t", descriptor.axes)
        self.name = name  # It may be a keyword.
        self.descriptor = descriptor
        self.dtypes = list(descriptor.enumerators)

    def struct(self, data_is_null: str) -> Struct:
        descriptor, count = self.descriptor, len(self.descriptor.axes)
        lengths = f"({', '.join(descriptor.axes)}{', 0' * count})"
        widths = tuple(dtype.itemsize for dtype in self.dtypes)
        kind = Scalar("kind", "uint8_t", 0, len(widths) - 1)
        return Struct(
            descriptor.ctype,
            data=Unless(data_is_null, self),
            size=Value(f"{' * '.join(descriptor.axes)} * {widths}[kind]", "size_t"),
            dtype=Enumerator(kind, list(descriptor.enumerators.values())),
            ndim=Value("ndim", "uint8_t"),
            shape=[Value(f"{lengths}[{count + n} - ndim]", "uint32_t") for n in range(count)],
            **descriptor.others,  # type: ignore[arg-type]
        )

    def dress(self, buffer: Buffer, values: Values) -> None:
        buffer.align = values[self.name].itemsize

    def array(self, values: Values) -> Array:
        """With its own rank."""
        array: Array = values[self.name]
        return array.reshape(array.shape[-values["ndim"] :])

    def numbers_of(self, array: Array) -> dict[str, Any]:
        """Raises PreconditionError."""
        most = len(self.shape)
        if array.dtype not in self.dtypes:
            names = ", ".join(dtype.name for dtype in self.dtypes)
            raise PreconditionError(f"`{self.name}` must be one of {names}, and not {array.dtype}")
        if not 1 <= array.ndim <= most:
            raise PreconditionError(f"`{self.name}` must have from 1 to {most} dimensions")
        padded = reshaped(array, (1,) * (most - array.ndim) + array.shape)
        lengths = dict(zip(self.descriptor.axes, padded.shape, strict=True))
        kind = self.dtypes.index(array.dtype)
        return {**lengths, self.name: padded, "kind": kind, "rank": array.ndim, "ndim": array.ndim}

    def read(self, key: str, table: Values, values: dict[str, Any]) -> None:
        values.update(self.numbers_of(table[key]))

    def write(self, key: str, values: Values, table: dict[str, Any]) -> None:
        table[key] = self.array(values)

    def fields(self, key: str, types: Types) -> Fields:
        return {key: (np.ndarray, ...)}


class Room(Scratch):
    """The buffer of an output whose size, dtype and shape the function sets, if it succeeds.

    With `records`, which are a key and a structured dtype, a result has a list of those instead.
    """

    def __init__(
        self,
        name: str,
        size: str,
        descriptor: Descriptor,
        align: int,
        records: tuple[str, np.dtype[Any]] | None = None,
    ) -> None:
        super().__init__(size, name=name, align=align)
        self.descriptor = descriptor
        self.records = records
        self._dtypes = list(descriptor.enumerators)
        self._names = [dtype.name for dtype in self._dtypes]

    def struct(self, data_is_null: str) -> Struct:
        """Whatever the function fails to set shows."""
        self.described_by = Struct(
            self.descriptor.ctype,
            writable=True,
            data=Unless(data_is_null, self),
            size=SizeOf(self, "size_t"),
            dtype=Constant(self.descriptor.unset),
            shape=[Constant(_UNSET_LENGTH)] * len(self.descriptor.axes),
            **self.descriptor.others,  # type: ignore[arg-type]
        )
        return self.described_by

    def dress(self, buffer: Buffer, values: Values) -> None:
        buffer.flags = RETURNED

    def reply_in_c(self, struct: str, buffer: str, succeeded: str) -> Iterator[str]:
        """The size, the dtype's place in the list, and each length. `decoded` reads them."""
        most, names = len(self.descriptor.axes), self.descriptor.enumerators.values()
        place = "".join(f"{struct}.dtype == {name} ? {n} : " for n, name in enumerate(names))
        yield f"{buffer}.used = {succeeded} ? {struct}.size : 0;"
        yield f"npucheck_give({struct}.size < UINT32_MAX ? (uint32_t){struct}.size : UINT32_MAX);"
        yield f"npucheck_give({place}{len(names)});"
        # A rank that is too high has to show, though the shape has no more to give.
        for axis in range(most + 1):
            length = f"{struct}.shape[{axis}]" if axis < most else _UNSET_LENGTH
            yield f"if ({struct}.ndim > {axis}) {{ npucheck_give({length}); }}"

    def decoded(self, words: Sequence[int], content: bytes) -> Result:
        size, code, *shape = [word & 0xFFFFFFFF for word in words]
        dtype = self._dtypes[code] if code < len(self._dtypes) else None
        content = content[:size]
        is_whole = dtype is not None and size == len(content) == math.prod(shape) * dtype.itemsize
        if is_whole and not self.records:
            # An empty output may still have dimensions that numpy refuses.
            with suppress(ValueError):
                return {self.name: np.ndarray(shape, dtype, content)}
        header = {
            "size": size,
            "dtype": "unknown" if dtype is None else self._names[code],
            "shape": shape,
        }
        if not self.records:
            return {self.name: np.frombuffer(content, np.uint8), "header": header}
        key, record = self.records
        rows = np.frombuffer(content, record, len(content) // record.itemsize).tolist()
        listed = [dict(zip(record.names or (), row, strict=True)) for row in rows]
        return {key: listed, "header": header}

    def result_schema(self) -> type[Table]:
        key: str = self.name
        kind: Any = np.ndarray
        if self.records:
            key, record = self.records
            row = {n: (float if record[n].kind == "f" else Uint32, ...) for n in record.names or ()}
            kind = list[table_of(row)]  # type: ignore[misc]
        fields: dict[str, Any] = {"content": (kind | None, Field(None, alias=key))}
        return create_model("Declared", __base__=_Result, **fields)


def _named_status(status: str) -> str:
    if not re.fullmatch(r"OK|E[A-Z0-9]+|\+[0-9]+", status):
        raise ValueError('write "OK", or the errno\'s name without its sign, such as "EINVAL"')
    return status


class _Result(Table):
    status: Annotated[str, AfterValidator(_named_status)]
    header: Header | None = None
    content: Any = None

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.status == "OK" and self.content is None:
            key = type(self).model_fields["content"].alias
            raise ValueError(f"a result with status OK needs `{key}`; add it")
        return self
