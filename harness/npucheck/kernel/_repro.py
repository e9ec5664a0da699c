"""A declared kernel's call as a person would write it in C, for a bug report."""

import math
from typing import Any

from npucheck.cases._c_text import c_array, c_float, c_type
from npucheck.core._case import Case
from npucheck.kernel._arguments import Enumerator, Scratch, Unless
from npucheck.kernel._c_call import CallWriter
from npucheck.kernel._client import buffers_of
from npucheck.kernel._kernel import Kernel
from npucheck.search._c_types import CType
from npucheck.search._parameters import Scalar, Tensor, Value

_MOST_VALUES = 256


def call_in_c(kernel: Kernel, case: Case, profile: object) -> str:
    """Empty for a case that is several calls, or whose structs are filled from tensors."""
    if kernel.jobs or kernel.gets_copies:
        return ""
    writer = _PlainWriter(kernel, case, profile)
    call = writer.prepare()
    return "\n".join([*writer.lines, f"{call};"])


class _PlainWriter(CallWriter):
    def __init__(self, kernel: Kernel, case: Case, profile: object) -> None:
        super().__init__(kernel)
        self._values = values = kernel.space.values(case.args, profile)
        self._buffers = dict(zip(kernel.buffers, buffers_of(kernel, values), strict=True))
        self._declared: set[Tensor | Scratch] = set()
        numbers = [*(values[each.name] for each in kernel.space.scalars), *values["_passed"]]
        self._numbers = dict(zip(kernel.numbers, numbers, strict=True))

    def unless(self, argument: Unless) -> str:
        return "NULL" if self._numbers[argument.is_null] else self.expression(argument.pointer)

    def enumerator(self, argument: Enumerator) -> str:
        return argument.names[int(self._numbers[argument.place])]

    def number(self, argument: Scalar | Value) -> str:
        label = argument.name if isinstance(argument, Scalar) else argument.formula.text
        literal = _literal(argument.ctype, self._numbers[argument])
        is_labelled = argument in self.kernel.args and label.isidentifier()
        return f"/* {label} */ {literal}" if is_labelled else literal

    def pointer(self, buffer: Tensor | Scratch) -> str:
        kernel, name = self.kernel, buffer.name
        if name == self._values["null"] or self._values.get(name, 0) is None:
            return "NULL"
        if (
            self._values["in_place"]
            and kernel.shared
            and buffer is kernel.buffers[kernel.shared[0]]
        ):
            return self.pointer(kernel.buffers[kernel.shared[1]])
        if buffer not in self._declared:
            self._declared.add(buffer)
            self.lines += self._declaration(buffer)
        return name

    def size(self, buffer: Tensor | Scratch) -> str:
        self.pointer(buffer)
        return f"{buffer.name}_size" if isinstance(buffer, Scratch) else f"sizeof {buffer.name}"

    def _declaration(self, buffer: Tensor | Scratch) -> list[str]:
        name, size = buffer.name, self._buffers[buffer].size
        if isinstance(buffer, Scratch):
            asked = self.asked_size(buffer) or size
            return [f"size_t {name}_size = {asked};", f"void *{name} = malloc({name}_size);"]
        if not buffer.is_read:
            return [f"{buffer.ctype.name} {name}[{math.prod(self._values['_shapes'][name])}];"]
        array = self._values[name]
        if array.size > _MOST_VALUES:
            return [f"{c_type(array.dtype)} {name}[{array.size}] = {{/* see case.c */}};"]
        return [c_array(name, array).removeprefix("static const ")]


def _literal(ctype: CType, value: Any) -> str:
    if ctype.is_float:
        return c_float(value, "f" if ctype.word_count == 1 else "")
    if value == -(2**63):
        return "INT64_MIN"
    return f"{value}u" if value >= 2**63 else str(int(value))
