"""A declared kernel's failure as C that needs no harness."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from npucheck.cases._c_text import c_array, c_check, c_float, c_offset, c_placed
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.kernel._arguments import Scratch, Struct
from npucheck.kernel._c_call import CallWriter, declarations
from npucheck.kernel._client import buffers_of
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._rules import Refusal
from npucheck.search._c_types import CType
from npucheck.search._parameters import Scalar, Tensor, Value
from npucheck.wire._calls import CONSTANT, SENT


def c_parts(
    scopes: Mapping[str, KernelScope],
    renamed: Mapping[str, str],
    cases: Sequence[Case],
    violation: Violation,
    profile: object,
) -> tuple[str, str]:
    scope = next(each for each in scopes.values() if violation.requirement in each)
    kernels = [*(scopes[case.call].kernel for case in cases[:-1]), scope.kernel]
    top = list(dict.fromkeys(line for kernel in kernels for line in declarations(kernel)))
    top[:0] = (f"#define {ours} {theirs}" for ours, theirs in renamed.items())
    body = []
    for setup in dict.fromkeys(kernel.family.setup for kernel in kernels if kernel.family.setup):
        top.append(f"#pragma weak {setup}")
        body.append(f"if ({setup}) {{\n    {setup}();\n}}")
    for case in cases[:-1]:
        writer = _ProgramWriter(scopes[case.call], case, profile)
        call = writer.prepare()
        body.append(_block([*writer.lines, f"{call};"]))
    # A twin is called in the kernel's cases, but never in place.
    last = cases[-1].with_args({} if cases[-1].call == scope.kernel.symbol else {"in_place": False})
    if violation.requirement is scope.repeatable:
        body += _two_runs(scope, last, profile)
    else:
        writer = _ProgramWriter(scope, last, profile)
        writer.in_flash = violation.requirement is scope.inputs_intact
        body += _checked_run(writer, violation)
    return "\n".join(top), "\n".join(body)


class _ProgramWriter(CallWriter):
    in_flash = False

    def __init__(self, scope: KernelScope, case: Case, profile: object, fill: int = 0xCD) -> None:
        super().__init__(scope.kernel)
        self.scope = scope
        self.values = self.kernel.space.values(case.args, profile)
        self.buffers = dict(
            zip(self.kernel.buffers, buffers_of(self.kernel, self.values), strict=True)
        )
        self._case = case
        self._fill = f"{fill:#04x}"
        self._made: set[Tensor | Scratch] = set()
        numbers = [
            *(self.values[e.name] for e in self.kernel.space.scalars),
            *self.values["_passed"],
        ]
        self._numbers = dict(zip(self.kernel.numbers, numbers, strict=True))
        self.lines.append("reset();")

    def number(self, argument: Scalar | Value) -> str:
        label = argument.name if isinstance(argument, Scalar) else argument.formula.text
        literal = _literal(argument.ctype, self._numbers[argument])
        return (
            f"/* {label} */ {literal}"
            if argument in self.kernel.args and label.isidentifier()
            else literal
        )

    def pointer(self, buffer: Tensor | Scratch) -> str:
        kernel, name = self.kernel, buffer.name
        if name == self.values["null"] or self.values.get(name, 0) is None:
            return "NULL"
        if self.values["in_place"] and kernel.shared and buffer is kernel.buffers[kernel.shared[0]]:
            return self.pointer(kernel.buffers[kernel.shared[1]])
        if buffer not in self._made:
            self._made.add(buffer)
            self.lines += self._allocation(buffer)
        return f"{name}_data"

    def size(self, scratch: Scratch) -> str:
        self.pointer(scratch)
        return f"{scratch.name}_size"

    def reference(self, struct: Struct, name: str) -> str:
        """A write that leaves a struct as it was shows only in read-only memory."""
        if not (self.in_flash and struct.is_pointer) or struct.writable:
            return super().reference(struct, name)
        self.lines.append(f"{struct.ctype} *{name}_given = read_only(&{name}, sizeof {name});")
        return f"{name}_given"

    def prepare(self) -> str:
        call = super().prepare()
        if returned := self.kernel.returned:
            return f"*({returned.ctype.name} *){self.pointer(returned)} = {call}"
        return call

    def _allocation(self, buffer: Tensor | Scratch) -> list[str]:
        name, wire = buffer.name, self.buffers[buffer]
        offset = c_offset(self._case, self.kernel.buffers.index(buffer), wire.align)
        if isinstance(buffer, Scratch):
            size = self.call(buffer.query.symbol, buffer.query.args) if buffer.query else wire.size
            memory = c_placed("filled", offset, self._fill, f"{name}_size")
            memory = f"{name}_size ? {memory} : NULL" if buffer.null_if_empty else memory
            return [f"const size_t {name}_size = {size};", f"void *{name}_data = {memory};"]
        memory = c_placed("filled", offset, self._fill, wire.size + wire.slack)
        lines = [f"void *{name}_data = {memory};"]
        if self.in_flash and wire.flags & CONSTANT:
            lines = [f"void *{name}_data = read_only({name}_values, {wire.size});"]
            return [c_array(f"{name}_values", self.values[name]), *lines]
        if wire.flags & SENT:
            copy = f"memcpy({name}_data, {name}_values, {wire.size});"
            return [c_array(f"{name}_values", self.values[name]), *lines, copy]
        return lines


def _checked_run(writer: _ProgramWriter, violation: Violation) -> Iterator[str]:
    scope, kernel, requirement = writer.scope, writer.kernel, violation.requirement
    call = writer.prepare()
    yield from writer.lines
    filled = [step.fills for step in kernel.family.before if step.fills]
    sums = [
        (f"{e.name}_data", writer.size(e)) for e in filled if requirement is scope.inputs_intact
    ]
    yield from (f"const void *{name}_before = copy_of({name}, {size});" for name, size in sums)
    yield "fill_stack();"
    if requirement in scope.basics or not kernel.status:
        yield f"{call};"
    else:
        yield f"const long status = {call};"
        rules = [each.rule for each in scope.rules if each.requirement is requirement]
        refused = next((rule.status for rule in rules if isinstance(rule, Refusal)), "")
        wanted = f"-{refused}" if refused else kernel.status.ok
        if refused is None:  # Any error will do.
            yield f"if (status == {wanted})"
        else:
            yield f'CHECK(status == {wanted}, "returned %ld, expected {wanted}", status);'
    if difference := violation.difference:
        output = next(each for each in kernel.outputs if each.name == difference.name)
        yield c_check(difference, writer.pointer(output))
    elif requirement is scope.inputs_intact:
        yield from (_unchanged(name, f"{name}_before", size, name) for name, size in sums)


def _two_runs(scope: KernelScope, case: Case, profile: object) -> Iterator[str]:
    outputs, ok = scope.kernel.outputs, scope.kernel.status.ok if scope.kernel.status else 0
    yield f"const void *results[2][{len(outputs) + 1}];"
    for run, fill in enumerate((0xCD, 0x32)):
        writer = _ProgramWriter(scope, case, profile, fill)
        call = writer.prepare()
        status = f"(long[]){{{call}}}" if scope.kernel.status else f"({call}, (long[]){{0}})"
        kept = [f"results[{run}][{n}] = {writer.pointer(e)};" for n, e in enumerate(outputs, 1)]
        lines = ["fill_stack();", f"results[{run}][0] = copy_of({status}, sizeof(long));", *kept]
        yield _block([*writer.lines, *lines])
    yield _unchanged("results[0][0]", "results[1][0]", "sizeof(long)", "the status")
    for number, output in enumerate(outputs, 1):
        size = math.prod(writer.values["_shapes"][output.name]) * output.ctype.dtype.itemsize
        yield f"if (*(const long *)results[0][0] == {ok})"
        yield "    " + _unchanged(
            f"results[0][{number}]", f"results[1][{number}]", size, output.name
        )


def _unchanged(now: str, before: str, size: object, name: str) -> str:
    return f'CHECK(memcmp({now}, {before}, {size}) == 0, "%s changed", "{name}");'


def _block(lines: Sequence[str]) -> str:
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"


def _literal(ctype: CType, value: Any) -> str:
    if ctype.is_float:
        return c_float(value, "f" if ctype.word_count == 1 else "")
    if value == -(2**63):
        return "INT64_MIN"
    return f"{value}u" if value >= 2**63 else str(int(value))
