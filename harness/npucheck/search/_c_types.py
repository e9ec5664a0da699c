"""The C types that a declaration can name."""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from npucheck.core._case import is_real
from npucheck.core._errors import unknown
from npucheck.search._origin import Origin


@dataclass(frozen=True)
class CType:
    """One that `follows_pointers` is as wide as a pointer, and holds 32 bits on any target."""

    name: str
    dtype: np.dtype[Any]
    follows_pointers: bool = False

    @cached_property
    def is_float(self) -> bool:
        return is_real(self.dtype)

    @cached_property
    def limits(self) -> tuple[Any, Any]:
        if self.is_float:
            most = float(self.finfo.max)
            return -most, most
        if self.dtype.kind == "b":
            return 0, 1
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    @cached_property
    def least_normal(self) -> float:
        return float(self.finfo.smallest_normal)

    @cached_property
    def finfo(self) -> Any:
        return ml_dtypes.finfo(self.dtype)  # type: ignore[no-untyped-call]

    @cached_property
    def word_count(self) -> int:
        return 2 if self.dtype.itemsize == 8 else 1

    def require_passable(self, origin: Origin) -> None:
        if self.dtype == ml_dtypes.bfloat16:
            raise origin.mistake("only arrays can be bfloat16, since few compilers pass one alone")

    @cached_property
    def exact_type(self) -> type | None:
        """The Python type whose values `held` leaves as they are."""
        return {"i": int, "u": int, "b": bool}.get(self.dtype.kind)

    def held(self, value: Any) -> Any:
        """What a variable of this type holds, once it is given `value`."""
        if type(value) is self.exact_type:
            return value
        if self.dtype.kind == "b":
            return bool(value)
        if type(value) is float and self.is_float and abs(value) <= self.limits[1]:
            return float(self.dtype.type(value))
        with np.errstate(over="ignore"):
            return self.dtype.type(value).item()

    def words(self, value: Any) -> tuple[int, ...]:
        if self.is_float:
            packed = struct.pack("<d" if self.word_count == 2 else "<f", value)
            return struct.unpack(f"<{self.word_count}I", packed)
        return (value, value >> 32) if self.word_count == 2 else (value,)


_FIXED = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
_OTHERS = {
    **{"float": "float32", "double": "float64", "bool": "bool"},
    **{"_Float16": "float16", "__bf16": "bfloat16"},
    **{"signed char": "int8", "unsigned char": "uint8", "short": "int16"},
    **{"unsigned short": "uint16", "int": "int32", "unsigned": "uint32", "unsigned int": "uint32"},
    **{"long long": "int64", "unsigned long long": "uint64"},
}
_AS_WIDE_AS_POINTERS = {"size_t": "uint32", "long": "int32", "unsigned long": "uint32"}
_TYPES = {
    each.name: each
    for each in (
        *(CType(f"{name}_t", np.dtype(name)) for name in _FIXED),
        *(CType(name, np.dtype(dtype)) for name, dtype in _OTHERS.items()),
        *(CType(name, np.dtype(dtype), True) for name, dtype in _AS_WIDE_AS_POINTERS.items()),
    )
}
_BY_NUMPY_NAME = {each.dtype.name: each for each in reversed(_TYPES.values())}
_OTHER_SPELLINGS = {
    **{f"{name} int": name for name in _TYPES if name.endswith(("short", "long"))},
    **{"signed": "int", "signed int": "int", "_Bool": "bool"},
    **{"__fp16": "_Float16", "float16_t": "_Float16", "bfloat16_t": "__bf16"},
    **{"ptrdiff_t": "long", "ssize_t": "long", "intptr_t": "long", "uintptr_t": "size_t"},
}
_QUALIFIERS = ("const", "volatile")


def c_type_named(written: Any, origin: Origin) -> CType:
    """From a C name, or a numpy dtype."""
    if isinstance(written, np.dtype) or (
        isinstance(written, type) and issubclass(written, np.generic)
    ):
        written = np.dtype(written).name
    words = str(getattr(written, "__name__", written)).split()
    name = " ".join(word for word in words if word not in _QUALIFIERS)
    found = _TYPES.get(_OTHER_SPELLINGS.get(name, name)) or _BY_NUMPY_NAME.get(name)
    if found is None:
        cure = "For a typedef, give the type that it stands for, and for an enum, int."
        cure = "For a pointer, give the element's type." if "*" in name else cure
        raise origin.mistake(f"{unknown('C type', name, _TYPES)} {cure}")
    return found
