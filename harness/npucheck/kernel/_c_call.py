"""The C that calls a declared kernel. The binding and the stand-alone program both come from it."""

import itertools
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
    Struct,
    Unless,
)
from npucheck.kernel._jobs import JobNumber
from npucheck.kernel._kernel import Kernel
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Scalar, Tensor, Value

_LONGEST_LINE = 92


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
    def size(self, scratch: Scratch) -> str: ...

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
        call = self.call(self.callee(), self.kernel.args)
        for step in self.kernel.family.before:
            condition = f"if ({self.size(step.fills)}) " if step.fills else ""
            self.add(f"{condition}{self.call(step.symbol, step.args)};", step.origin)
        return call

    def watched_structs(self) -> list[str]:
        return [
            name for each, name in self.structs.items() if each.is_pointer and not each.writable
        ]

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
    return "void" if call in kernel.family.before else call.returns.name


def _prototype(returned: str, symbol: str, args: Sequence[Argument]) -> str:
    types = [
        each.ctype.name if isinstance(each, Scalar | Value | SizeOf) else "const void *"
        for each in args
    ]
    for index, each in enumerate(args):
        if isinstance(each, Scratch) or (isinstance(each, Tensor) and each.is_written):
            types[index] = "void *"
    return _listed(f"{returned} {symbol}(", types or ["void"], ");")


def _listed(opening: str, items: Sequence[str], closing: str) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= _LONGEST_LINE:
        return line
    return opening + ",".join(f"\n    {item}" for item in items) + closing
