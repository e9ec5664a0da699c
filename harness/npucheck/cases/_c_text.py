"""Values as C source."""

import math
import textwrap

import numpy as np

from npucheck.core._case import Array

_BYTES_A_LINE = 24
_ESCAPES = [f"\\{byte:03o}" for byte in range(256)]


def c_type(dtype: np.dtype[np.generic]) -> str:
    """16-bit floats have no C type, so they go by their bits."""
    if dtype.kind in "iu":
        return f"{dtype.name}_t"
    return {2: "uint16_t", 4: "float", 8: "double"}[dtype.itemsize]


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
    return "\n".join(
        [
            "#ifdef __GNUC__",
            '#pragma GCC diagnostic ignored "-Woverlength-strings"',
            "#endif",
            f"_Alignas(64) const unsigned char {name}[] =",
            c_string(content),
            ";\n",
        ]
    )


def c_string(content: bytes, *, as_text: bool = False) -> str:
    """A literal, on several lines if it is long."""
    if as_text:
        plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else _ESCAPES[b] for b in content)
        return f'"{"".join(plain)}"'
    text, width = "".join(map(_ESCAPES.__getitem__, content)), 4 * _BYTES_A_LINE
    return "\n    ".join(f'"{text[at : at + width]}"' for at in range(0, len(text) or 1, width))


def c_comment(text: str) -> str:
    """Made safe to stand inside one."""
    plain = "".join(character if character.isprintable() else "?" for character in text)
    return plain.replace("*/", "* /").replace("/*", "/ *")
