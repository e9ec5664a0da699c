"""The C that calls a declared kernel. The binding and a bug report both come from it."""

import itertools
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from npucheck.kernel._arguments import (
    Call,
    Constant,
    Either,
    Elements,
    Enumerator,
    Scratch,
    SizeOf,
    Slice,
    Struct,
    StructArray,
    Typed,
    Unless,
)
from npucheck.kernel._jobs import JobNumber
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._stream import TURNS, Stream
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Scalar, Tensor, Value

_LONGEST_LINE = 92

# For kernels that are handed copies: the blocks of a stream, or the fields of a StructArray.
COPYING = """\
/* Puts a block at the end of a window, behind garbage. */
static inline void *npucheck_lend(void *window, size_t room, size_t align, const void *stream,
                                  size_t start, size_t size)
{
    if (!stream) {
        return NULL;
    }
    memset(window, 0x4B, room);
    window = (char *)window + ((room - size) & ~(align - 1));
    return memcpy(window, (const char *)stream + start, size);
}

/* What the function did to a copy, it does to the original, even if that is an input. */
static inline void npucheck_take_back(void *original, size_t start, const void *copy, size_t size)
{
    if (original && memcmp((char *)original + start, copy, size) != 0) {
        memcpy((char *)original + start, copy, size);
    }
}"""


class CallWriter(ABC):
    """Gathers `lines`. A subclass says where the numbers and the buffers come from."""

    prefix = ""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.lines: list[str] = []
        self.structs: dict[Struct, str] = {}
        self._references: dict[Struct, str] = {}
        self._struct_numbers = itertools.count(1)

    @abstractmethod
    def number(self, argument: Scalar | Value) -> str: ...

    @abstractmethod
    def pointer(self, buffer: Tensor | Scratch) -> str: ...

    @abstractmethod
    def size(self, buffer: Tensor | Scratch) -> str: ...

    def checked(self, step: Call, call: str) -> str:
        """The statement that makes a call which must succeed."""
        return f"{call};"

    def job_number(self, argument: JobNumber) -> str:
        return f"({argument.ctype.name}){self.prefix}job[{argument.column}]"

    def unless(self, argument: Unless) -> str:
        return f"({self.number(argument.is_null)} ? NULL : {self.expression(argument.pointer)})"

    def enumerator(self, argument: Enumerator) -> str:
        return f"(const int[]){{{', '.join(argument.names)}}}[{self.number(argument.place)}]"

    def add(self, text: str, origin: Origin) -> None:
        self.lines.append(text)

    def reference(self, struct: Struct, name: str) -> str:
        """How the variable `name` is passed."""
        return f"&{name}" if struct.is_pointer else name

    def callee(self) -> str:
        return self.kernel.symbol

    def expression(self, argument: Argument) -> str:
        """It may first add the lines that the expression needs."""
        match argument:
            case Scalar() | Value():
                return self.number(argument)
            case Tensor() | Scratch():
                return self.pointer(argument)
            case SizeOf():
                return f"({argument.ctype.name}){self.size(argument.scratch)}"
            case Elements():
                cast = f"(const {argument.ctype}[])" if argument.ctype else ""
                return f"{cast}{{{', '.join(map(self.expression, argument.items))}}}"
            case Either():
                return "{} ? (const void *){} : {}".format(*map(self.expression, argument.choice))
            case Slice():
                whole, size = self.pointer(argument.buffer), self.size(argument.buffer)
                return f"({whole} ? (void *)((char *){whole} + {size} {argument.fraction}) : NULL)"
            case Unless():
                return self.unless(argument)
            case Enumerator():
                return self.enumerator(argument)
            case JobNumber():
                return self.job_number(argument)
            case Struct():
                return self._struct(argument)
        assert isinstance(argument, Constant)
        return argument.text

    def call(self, symbol: str, args: Sequence[Argument]) -> str:
        return _listed(f"{symbol}(", [self.expression(each) for each in args], ")")

    def prepare(self) -> str:
        """Add all that comes before the kernel's call, and return that call."""
        call = _listed(f"{self.callee()}(", list(map(self._passed, self.kernel.args)), ")")
        for array in self.kernel.struct_arrays:
            self._fill(array)
        for step in self.kernel.family.before:
            condition = f"if ({self.size(step.fills)}) " if step.fills else ""
            made = self.call(step.symbol, step.args)
            statement = self.checked(step, made) if step.status else f"{made};"
            self.add(f"{condition}{statement}", step.origin)
        return call

    def around(self, statements: Sequence[str], status: str) -> str:
        """C that runs `statements`, which make the call and set `status`, as often as is needed."""
        stream, arrays = self.kernel.stream, self.kernel.struct_arrays
        lines = [self._each_block(stream, statements, status)] if stream else list(statements)
        take_back = "npucheck_take_back({tensor}, {start}, {member}, {size});"
        lines += (self._each_struct(array, take_back) for array in arrays)
        return "\n".join(lines)

    def asked_size(self, scratch: Scratch) -> str | None:
        """The expression for a size that only the C knows."""
        if isinstance(scratch, Typed):
            return f"sizeof({scratch.ctype}) * {self.number(scratch.count)}"
        return self.call(scratch.query.symbol, scratch.query.args) if scratch.query else None

    def watched_structs(self) -> list[str]:
        return [
            name for each, name in self.structs.items() if each.is_pointer and not each.writable
        ]

    def _passed(self, argument: Argument) -> str:
        """As an argument of the kernel itself."""
        if stream := self.kernel.stream:
            if isinstance(argument, Tensor) and argument in stream.windows:
                return f"{self.prefix}{argument.name}_here"
            if isinstance(argument, Value) and argument in stream.counts:
                share = f"{self.number(argument)} / {self.number(stream.total)}"
                return f"({argument.ctype.name})({share} * {self.prefix}length)"
        return self.expression(argument)

    def _each_block(self, stream: Stream, statements: Sequence[str], status: str) -> str:
        start, length, turn = (self.prefix + name for name in ("start", "length", "turn"))
        total, longest = (f"(int32_t){self.number(n)}" for n in (stream.total, stream.longest))
        body = [
            f"{length} = ((const int32_t *){self.pointer(stream.lengths)})[{turn}++ % {TURNS}];",
            f"{length} = {length} && {length} < {longest} ? {length} : {longest};",
            f"{length} = {length} < {total} - {start} ? {length} : {total} - {start};",
        ]
        after, streams = [], dict[str, str]()
        for tensor, window in stream.windows.items():
            step, here = f"{self.prefix}{tensor.name}_step", self._passed(tensor)
            streams[tensor.name] = whole = self.pointer(tensor)
            offset, size = f"{start} * {step}", f"{length} * {step}"
            place = [self.pointer(window), self.size(window), str(window.align)]
            lent = _listed("npucheck_lend(", [*place, whole, offset, size], ")")
            if source := tensor.may_be:
                lent = f"{whole} == {streams[source]} ? {self.prefix}{source}_here : {lent}"
            body.append(f"const size_t {step} = {self.size(tensor)} / {total};")
            body.append(f"void *{here} = {lent};")
            after.append(f"npucheck_take_back({whole}, {offset}, {here}, {size});")
        if self.kernel.status:
            after.append(f"if ({status} != {self.kernel.status.ok}) {_block(['break;'])}")
        head = f"int32_t {start} = 0, {turn} = 0, {length}; {start} < {total}; {start} += {length}"
        return f"for ({head}) {_block([*body, *statements, *after])}"

    def _fill(self, array: StructArray) -> None:
        for member, size in array.field_bytes.items():
            holds = f"sizeof((({array.ctype} *)0)->{member}) == {size}"
            why = f"{member} in {array.ctype} does not have the {size} bytes that are declared"
            self.add(f'_Static_assert({holds}, "{why}");', array.fields[member].origin)
        why = f"{array.ctype} needs more alignment than its declared fields. Give it align="
        self.add(
            f'_Static_assert(_Alignof({array.ctype}) <= {array.align}, "{why}");', array.origin
        )
        self.add(f"memset({self.pointer(array)}, 0, {self.size(array)});", array.origin)
        copy = "memcpy({member}, (const char *){tensor} + {start}, {size});"
        self.add(self._each_struct(array, copy), array.origin)

    def _each_struct(self, array: StructArray, statement: str) -> str:
        """A loop with the `statement` for each field."""
        index = f"{self.prefix}index"
        body = [
            statement.format(
                member=f"&(({array.ctype} *){self.pointer(array)})[{index}].{member}",
                tensor=self.pointer(array.fields[member]),
                start=f"{index} * {size}",
                size=size,
            )
            for member, size in array.field_bytes.items()
        ]
        count = f"(size_t){self.number(array.count)}"
        return f"for (size_t {index} = 0; {index} < {count}; {index}++) {_block(body)}"

    def _struct(self, struct: Struct) -> str:
        if struct not in self.structs:
            fields = [f".{name} = {self.expression(each)}" for name, each in struct.fields.items()]
            if struct.ctype is None:
                return f"{{{', '.join(fields or ['0'])}}}"
            self.structs[struct] = name = f"{self.prefix}struct_{next(self._struct_numbers)}"
            self.add(_listed(f"{struct.ctype} {name} = {{", fields or ["0"], "};"), struct.origin)
            self._references[struct] = self.reference(struct, name)
        return self._references[struct]


def declarations(kernel: Kernel) -> Iterator[str]:
    """Its headers, or else prototypes made from the declaration."""
    yield from (f'#include "{header}"' for header in kernel.headers)
    if not kernel.headers:
        returned = kernel.status or kernel.returned
        yield _prototype(returned.ctype.name if returned else "void", kernel.symbol, kernel.args)
        for call in kernel.calls:
            yield _prototype(_return_type(kernel, call), call.symbol, call.args)
        if kernel.family.setup:
            yield f"void {kernel.family.setup}(void);"


def _return_type(kernel: Kernel, call: Call) -> str:
    return "void" if call in kernel.family.before and not call.status else call.returns.name


def _prototype(returned: str, symbol: str, args: Sequence[Argument]) -> str:
    types = [
        each.ctype.name if isinstance(each, Scalar | Value | SizeOf) else "const void *"
        for each in args
    ]
    for index, each in enumerate(args):
        if isinstance(each, Scratch) or (isinstance(each, Tensor) and each.is_written):
            types[index] = "void *"
    return _listed(f"{returned} {symbol}(", types or ["void"], ");")


def _block(lines: Sequence[str]) -> str:
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"


def _listed(opening: str, items: Sequence[str], closing: str) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= _LONGEST_LINE:
        return line
    return opening + ",".join(f"\n    {item}" for item in items) + closing
