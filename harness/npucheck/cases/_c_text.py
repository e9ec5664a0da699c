"""Values as C source, for the stand-alone programs that show a failure.

Besides the standard headers, an API's `c_parts` may use what `standalone.c.j2` defines:

    void reset(void)                            runs the `npucheck_reset` hook, if there is one
    void *copy_of(const void *data, size_t n)   an exact-size heap copy, for the sanitizer to guard
    void *filled(int byte, size_t n)            the same, holding one repeated byte
    filled_at(offset, ...), copy_at(offset, ...)   the same, at `c_offset` past an aligned address
    void *read_only(const void *data, size_t n)    a copy that cannot be written
    void *own_pages(size_t n)                   beside `read_only`: memory for `mprotect`
    double from_bits(uint16_t bits, int fraction)  a 16-bit float, with so many bits of fraction
    CHECK(condition, format, ...)               prints and counts a failure; `main` then returns 1
"""

import math
import textwrap
from typing import Literal

import numpy as np

from npucheck.core._case import Array, Case, is_real
from npucheck.core._judgement import Difference

_BYTES_A_LINE = 24
_ESCAPES = [f"\\{byte:03o}" for byte in range(256)]


def c_type(dtype: np.dtype[np.generic]) -> str:
    """16-bit floats have no C type, so they go by their bits."""
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    return {2: "uint16_t", 4: "float", 8: "double"}[dtype.itemsize]


def c_offset(case: Case, buffer: int, align: int) -> int:
    """How far past an aligned address the case puts its buffer of that number."""
    offsets = case.placement.offsets
    return offsets[buffer % len(offsets)] & -align if offsets and not case.placement.tight else 0


def c_placed(maker: Literal["filled", "copy"], offset: int, *arguments: object) -> str:
    """A call of `filled` or `copy_of`, or of its `_at` form where there is an offset."""
    name = f"{maker}_at" if offset else {"copy": "copy_of"}.get(maker, maker)
    return f"{name}({', '.join(map(str, [offset, *arguments] if offset else arguments))})"


def c_float(value: float, suffix: str = "f") -> str:
    if math.isnan(value):
        return "NAN"
    if math.isinf(value):
        return "INFINITY" if value > 0 else "-INFINITY"
    return f"{np.float32(value) if suffix else float(value)!s}{suffix}"


def c_array(name: str, array: Array) -> str:
    """A flat `static const` array. An empty one gets one element, as C demands."""
    kind = c_type(array.dtype)
    if kind in ("float", "double"):
        items = [c_float(value, "f" if kind == "float" else "") for value in array.flat]
    elif array.dtype.kind in "iu":
        items = [str(value) for value in array.flat]
    else:
        items = [f"0x{bits:04x}" for bits in array.view(np.uint16).flat]
    values = ", ".join(items) or "0"
    if len(values) > 60:
        values = "\n" + textwrap.indent(textwrap.fill(values, 88), "    ") + "\n"
    return f"static const {kind} {name}[] = {{{values}}};"


def c_bytes(name: str, content: bytes) -> str:
    """A source file with them as a string, which compiles far faster than a list of numbers."""
    text, width = "".join(map(_ESCAPES.__getitem__, content)), 4 * _BYTES_A_LINE
    return "\n".join(
        [
            "#ifdef __GNUC__",
            '#pragma GCC diagnostic ignored "-Woverlength-strings"',
            "#endif",
            f"_Alignas(64) const unsigned char {name}[] =",
            *(f'"{text[at : at + width]}"' for at in range(0, len(text), width)),
            ";\n",
        ]
    )


def c_check(difference: Difference, pointer: str) -> str:
    """Check the first wrong element of the array at `pointer`, laid out as `difference.actual`."""
    at, index = difference.first, int(difference.wrong.argmax())
    dtype = difference.actual.dtype
    actual = f"((const {c_type(dtype)} *){pointer})[{index}]"
    expected = difference.expected[at]
    if difference.bound is not None and is_real(dtype) and dtype.itemsize == 2:
        actual = f"from_bits({actual}, {10 if dtype == np.float16 else 7})"
    if difference.bound is not None and not np.isfinite(expected):
        wanted = c_float(expected, "")
        holds = f"isnan({actual})" if np.isnan(expected) else f"{actual} == {wanted}"
    elif difference.bound is not None:
        wanted = c_float(expected, "")
        holds = f"fabs({actual} - {wanted}) <= {c_float(difference.bound[at], '')}"
    elif c_type(dtype) == "float":
        wanted = c_float(expected)
        holds = f"memcmp(&{actual}, &(float){{{wanted}}}, sizeof(float)) == 0"
    else:
        wanted = str(expected if dtype.kind in "iu" else expected.view(np.uint16))
        holds = f"{actual} == {wanted}"
    message = f'"{difference.name}[{index}] is %.9g, expected {wanted}"'
    return f"CHECK({holds},\n      {message}, (double){actual});"
