"""A declared kernel's failure as C that needs no harness."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from npucheck.cases._c_text import c_array, c_check, c_float, c_offset, c_placed
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.kernel._arguments import Call, Enumerator, Scratch, Struct, Unless
from npucheck.kernel._c_call import COPYING, CallWriter, declarations
from npucheck.kernel._client import buffers_of
from npucheck.kernel._expected import ignored
from npucheck.kernel._jobs import FilledOutput, JobNumber
from npucheck.kernel._judge import OK
from npucheck.kernel._own_judge import ANY_ERROR, WITH, Judge
from npucheck.search._c_types import CType
from npucheck.search._formula import Values
from npucheck.search._parameters import Scalar, Tensor, Value
from npucheck.wire._calls import CONSTANT, MAX_BUFFERS, PREPARED, SENT

_SAME_ADDRESS = """
/* As under npucheck, an input of one size keeps its address, which a cache may go by. */
static inline void *in_slot(int slot, const void *data, size_t size)
{
    static struct { void *start; size_t size; } slots[64];

    if (!slots[slot].start || slots[slot].size != size) {
        slots[slot].start = filled(0, slots[slot].size = size);
    }
    return memcpy(slots[slot].start, data, size);
}"""


def c_parts(
    judges: Mapping[str, Judge],
    renamed: Mapping[str, str],
    cases: Sequence[Case],
    violation: Violation,
    profile: object,
) -> tuple[str, str]:
    judge = next(each for each in judges.values() if violation.requirement in each.scope)
    earlier = [case for case in cases[:-1] if case.call in judges]
    kernels = [*(judges[case.call].kernel for case in earlier), judge.kernel]
    top = list(dict.fromkeys(line for kernel in kernels for line in declarations(kernel)))
    top[:0] = [COPYING] if any(kernel.gets_copies for kernel in kernels) else []
    top[:0] = (f"#define {ours} {theirs}" for ours, theirs in renamed.items())
    body = []
    for setup in dict.fromkeys(kernel.family.setup for kernel in kernels if kernel.family.setup):
        top.append(f"#pragma weak {setup}")
        body.append(f"if ({setup}) {{\n    {setup}();\n}}")
    is_about_inputs = violation.requirement is judge.scope.inputs_intact
    in_slots = bool(earlier) and not is_about_inputs
    for case in earlier:
        for writer in _writers(judges[case.call], case, profile, in_slots=in_slots):
            call = writer.prepare()
            body.append(_block([*writer.lines, f"{call};"]))
    # A twin is called in the kernel's cases, but never in place.
    last = cases[-1].with_args({} if cases[-1].call == judge.kernel.symbol else {"in_place": False})
    writers = _writers(judge, last, profile, in_slots=in_slots)
    if violation.requirement is judge.scope.repeatable and not violation.difference:
        again = _ProgramWriter(judge, last, writers[0].values, in_slots=in_slots, flipped=True)
        body += [*_runs([writers[0], again]), *_agreement(writers[0], 1)]
    elif len(writers) > 1 and not is_about_inputs:
        body += _varied_runs(writers, violation)
    else:
        for writer in writers:
            writer.in_flash = is_about_inputs
            lines = list(_checked_run(writer, violation))
            body += [_block(lines)] if len(writers) > 1 else lines
    if any("in_slot(" in lines for lines in body):
        top.append(_SAME_ADDRESS)
    return "\n".join(top), "\n".join(body)


def _writers(
    judge: Judge, case: Case, profile: object, *, in_slots: bool
) -> list["_ProgramWriter"]:
    """One for each run of the case."""
    values, varied = judge.kernel.space.values(case.args, profile), judge.kernel.family.varied
    changes = varied(values) if varied else {}
    runs = [values, {**values, **changes}, values] if changes else [values]
    return [_ProgramWriter(judge, case, each, in_slots=in_slots) for each in runs]


class _ProgramWriter(CallWriter):
    """With `in_slots` inputs lie where an earlier call's did. `flipped` gives other garbage."""

    in_flash = False

    def __init__(
        self, judge: Judge, case: Case, values: Values, *, in_slots: bool, flipped: bool = False
    ) -> None:
        super().__init__(judge.kernel)
        self.judge = judge
        self.values = values
        self.buffers = dict(zip(self.kernel.buffers, buffers_of(self.kernel, values), strict=True))
        self._case = case
        self._in_slots = in_slots
        self._flipped = flipped
        self._made: set[Tensor | Scratch] = set()
        self._job: Sequence[int] = ()
        numbers = [*(values[each.name] for each in self.kernel.space.scalars), *values["_passed"]]
        self._numbers = dict(zip(self.kernel.numbers, numbers, strict=True))
        self.lines.append("reset();")

    def job_number(self, argument: JobNumber) -> str:
        return str(self._job[argument.column])

    def unless(self, argument: Unless) -> str:
        return "NULL" if self._numbers[argument.is_null] else self.expression(argument.pointer)

    def enumerator(self, argument: Enumerator) -> str:
        return argument.names[int(self._numbers[argument.place])]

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

    def size(self, buffer: Tensor | Scratch) -> str:
        self.pointer(buffer)
        return (
            f"{buffer.name}_size" if isinstance(buffer, Scratch) else str(self.buffers[buffer].size)
        )

    def checked(self, step: Call, call: str) -> str:
        assert step.status
        return f'CHECK({call} == {step.status.ok}, "%s failed", "{step.symbol}");'

    def reference(self, struct: Struct, name: str) -> str:
        """A write that leaves a struct as it was shows only in read-only memory."""
        if not (struct.is_pointer and (self.in_flash or self._in_slots)) or struct.writable:
            return super().reference(struct, name)
        if self._in_slots:
            structs = [each for each in self.kernel.parts if isinstance(each, Struct)]
            return f"in_slot({MAX_BUFFERS + structs.index(struct)}, &{name}, sizeof {name})"
        self.lines.append(f"{struct.ctype} *{name}_given = read_only(&{name}, sizeof {name});")
        return f"{name}_given"

    def prepare(self) -> str:
        jobs = self.values[self.kernel.jobs.name].tolist() if self.kernel.jobs else [()]
        for job in jobs[:-1]:
            self._job = job
            call = super().prepare()
            self.lines.append(f"{call};")
            self.structs.clear()
        self._job = jobs[-1]
        call = super().prepare()
        for scratch in self.kernel.prepared if self.in_flash else ():
            self.lines.append(f"mprotect({scratch.name}_data, {self.size(scratch)}, PROT_READ);")
        if self.kernel.gets_copies:
            kept = self.kernel.status or self.kernel.returned
            calls = self.around(
                ["fill_stack();", f"last = {call};" if kept else f"{call};"], "last"
            )
            self.lines += [f"{kept.ctype.name} last = 0;", calls] if kept else [calls]
            call = "last" if kept else "(void)0"
        if returned := self.kernel.returned:
            return f"*({returned.ctype.name} *){self.pointer(returned)} = {call}"
        return call

    def _allocation(self, buffer: Tensor | Scratch) -> list[str]:
        name, wire = buffer.name, self.buffers[buffer]
        index = self.kernel.buffers.index(buffer)
        offset = c_offset(self._case, index, wire.align)
        is_flipped = self._flipped and not isinstance(buffer, FilledOutput)
        fill = f"{wire.fill ^ 0xFF if is_flipped else wire.fill:#04x}"
        if isinstance(buffer, Scratch):
            size = self.asked_size(buffer) or wire.size
            room = f"{name}_size + {wire.slack}" if wire.slack else f"{name}_size"
            memory = c_placed("filled", offset, fill, room)
            if self.in_flash and wire.flags & PREPARED:
                memory = f"own_pages({name}_size)"
            memory = f"{name}_size ? {memory} : NULL" if buffer.null_if_empty else memory
            return [f"const size_t {name}_size = {size};", f"void *{name}_data = {memory};"]
        memory = c_placed("filled", offset, fill, wire.size + wire.slack)
        lines = [f"void *{name}_data = {memory};"]
        if not wire.flags & SENT:
            return lines
        if self.in_flash and wire.flags & CONSTANT:
            lines = [f"void *{name}_data = read_only({name}_values, {wire.size});"]
        elif self._in_slots and wire.flags & CONSTANT and not (offset or wire.slack):
            lines = [f"void *{name}_data = in_slot({index}, {name}_values, {wire.size});"]
        else:
            lines.append(f"memcpy({name}_data, {name}_values, {wire.size});")
        return [c_array(f"{name}_values", self.values[name]), *lines]


def _checked_run(writer: _ProgramWriter, violation: Violation) -> Iterator[str]:
    scope, kernel, requirement = writer.judge.scope, writer.kernel, violation.requirement
    call = writer.prepare()
    yield from writer.lines
    yield "fill_stack();"
    checks = []
    if difference := violation.difference:
        output = next(each for each in kernel.buffers if each.name == difference.name)
        checks.append(c_check(difference, writer.pointer(output)))
    if requirement in scope.basics or not kernel.status:
        yield from (f"{call};", *checks)
        return
    wanted, ok = writer.judge.wanted(writer.values, violation), kernel.status.ok
    if (room := kernel.room) and room.described_by in writer.structs:
        checks += room.checks_in_c(writer.structs[room.described_by], wanted)
    error = "status < 0" if kernel.status.errno else f"status != {ok}"
    tests = {OK: f"status == {ok}", ANY_ERROR: error}
    holds = " || ".join(tests.get(each, f"status == -{each}") for each in wanted.statuses)
    yield f"const long status = {call};"
    yield f'CHECK({holds}, "returned %ld, expected {" or ".join(wanted.statuses)}", status);'
    if checks:
        yield f"if (status == {ok}) {_block(checks)}"


def _runs(writers: Sequence[_ProgramWriter]) -> Iterator[str]:
    """`results[run]` keeps the status, and then each output."""
    kernel = writers[0].kernel
    yield f"const void *results[{len(writers)}][{len(kernel.outputs) + 1 + bool(kernel.room)}];"
    for run, writer in enumerate(writers):
        call = writer.prepare()
        status = f"(long[]){{{call}}}" if kernel.status else f"({call}, (long[]){{0}})"
        kept = [f"copy_of({status}, sizeof(long))", *map(writer.pointer, kernel.outputs)]
        if kernel.room and (struct := writer.structs.get(kernel.room.described_by)):
            kept.append(f"copy_of(&{struct}, sizeof {struct})")
        lines = (f"results[{run}][{number}] = {each};" for number, each in enumerate(kept))
        yield _block([*writer.lines, "fill_stack();", *lines])


def _agreement(writer: _ProgramWriter, other: int) -> Iterator[str]:
    """Of the first of `_runs`, which `writer` wrote, and an `other`."""
    kernel, checks = writer.kernel, []
    yield _unchanged("results[0][0]", f"results[{other}][0]", "sizeof(long)", "the status")
    for number, output in enumerate(kernel.outputs, 1):
        for start, size in _stretches_that_matter(output, writer.values):
            first, second = (
                f"(const char *)results[{run}][{number}] + {start}" for run in (0, other)
            )
            checks.append(_unchanged(first, second, size, output.name))
    if (room := kernel.room) and room.described_by in writer.structs:
        pointers = f"*one = results[0][1], *other = results[{other}][1]"
        checks.append(f"const {room.descriptor.ctype} {pointers};")
        checks.append(f'CHECK({room.sameness_in_c("one", "other")}, "the outputs differ");')
    ok = kernel.status.ok if kernel.status else 0
    yield f"if (!failures && *(const long *)results[0][0] == {ok}) {_block(checks)}"


def _stretches_that_matter(output: Tensor, values: Values) -> list[tuple[int, int]]:
    """The start and the size of each, in bytes."""
    shape, width = values["_shapes"][output.name], output.ctype.dtype.itemsize
    if output.ignore is None:
        return [(0, math.prod(shape) * width)]
    matters = ~ignored(output.ignore, shape, values).reshape(-1)
    ends = np.flatnonzero(np.diff(matters, prepend=False, append=False)).reshape(-1, 2) * width
    return [(start, stop - start) for start, stop in ends.tolist()]


def _varied_runs(writers: Sequence[_ProgramWriter], violation: Violation) -> Iterator[str]:
    """The call, the same with changes that must not matter, and the call again."""
    for later in writers[1:]:
        later.lines.clear()  # Nothing is reset between them.
    yield from _runs(writers)
    if difference := violation.difference:
        names = [each.name for each in writers[0].kernel.outputs]
        if difference.name in names:
            yield c_check(difference, f"results[0][{names.index(difference.name) + 1}]")
        else:
            yield from _agreement(writers[0], 1 if difference.name.endswith(WITH) else 2)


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
