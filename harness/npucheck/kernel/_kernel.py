"""One declared C function, checked for sense, with all that can be looked up about it."""

import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from npucheck.core._errors import unknown
from npucheck.kernel._arguments import (
    Call,
    Constant,
    Either,
    Elements,
    Enumerator,
    Scratch,
    SizeOf,
    Slice,
    Status,
    Struct,
    StructArray,
    Typed,
    Unless,
    as_argument,
    checked_symbol,
)
from npucheck.kernel._descriptors import AnyInput, Room
from npucheck.kernel._jobs import Filled, JobNumber, Jobs
from npucheck.kernel._keys import KeyedSpace
from npucheck.kernel._stream import Stream, Window
from npucheck.search._formula import Formula
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Output, Scalar, Tensor, Value
from npucheck.search._space import Space
from npucheck.wire._calls import MAX_BUFFERS, MAX_WORDS

if TYPE_CHECKING:
    from npucheck.kernel._family import Family

# Every call starts with the kernel's number, and then the bits that say which pointers are special.
LEADING_WORDS = 2


class Kernel:
    """`buffers` and `numbers` are in their order on the wire. A `twin` is a reference in C."""

    def __init__(self, symbol: str, family: "Family", origin: Origin) -> None:
        self.symbol = checked_symbol(symbol, origin)
        self.family = family
        self.origin = origin
        self._require_right_kinds()
        place = family.origin
        self.args = [as_argument(each, place) for each in family.args]
        self.headers = [family.header] if isinstance(family.header, str) else list(family.header)
        self.status = family.returns if isinstance(family.returns, Status) else None
        self.returned = family.returns if isinstance(family.returns, Output) else None
        tops = [*self.args, *(each for call in family.before for each in call.args)]
        tops += [*family.unpassed, *([self.returned] if self.returned else [])]
        self.stream = self._stream()
        tops += [self.stream] if self.stream else []
        self.parts = list(dict.fromkeys(part for top in tops for part in top._parts()))
        tensors = [each for each in self.parts if isinstance(each, Tensor)]
        self.scratches = [each for each in self.parts if isinstance(each, Scratch)]
        self.struct_arrays = [each for each in self.scratches if isinstance(each, StructArray)]
        self.checked_steps = [step for step in family.before if step.status]
        # What the function may only read, once it has been filled.
        self.prepared: list[Scratch] = [step.fills for step in family.before if step.fills]
        self.prepared += [each for each in self.struct_arrays if not each.is_written]
        self.jobs = next((each for each in tensors if isinstance(each, Jobs)), None)
        self.room = next((each for each in self.scratches if isinstance(each, Room)), None)
        self.buffers: list[Tensor | Scratch] = [
            *sorted(tensors, key=lambda tensor: (tensor is self.jobs, not tensor.is_read)),
            *self.scratches,
        ]
        # Those that have a say in how their buffers are set up.
        self.dressed = [
            (index, each)
            for index, each in enumerate(self.buffers)
            if isinstance(each, Filled | AnyInput | Room | Window)
        ]
        self.outputs = [each for each in tensors if each.is_written]
        self.numbers: list[Scalar | Value] = [
            *(each for each in self.parts if isinstance(each, Scalar)),
            *(each for each in self.parts if isinstance(each, Value)),
        ]
        self.calls = [*(each.query for each in self.scratches if each.query), *family.before]
        many = isinstance(family.requires, list | tuple)
        requires: Any = family.requires if many else [family.requires]
        self.is_users = not place.is_built_in
        make_space: Callable[..., Space] = (
            partial(KeyedSpace, family.keys) if family.keys else Space
        )
        self.space = make_space(
            family.axes,
            self.parts,
            family.derive,
            requires,
            place,
            family.timeout,
            draw=family.draw,
            adjust=family.adjust,
        )
        for each in self.scratches:
            each.size.require_names(self.space.numbers)
        self.ignoring = [each for each in self.outputs if each.ignore]
        for output in self.outputs:
            if output.ignore:
                output.ignore.require_names(self.space.names)
        self.twin = self._twin()
        if self.twin:
            self.space.narrower.append(self.twin.space)
        self.reference = (
            None if self.twin else self.space.formula(family.reference, "the reference")
        )
        # The kernel whose answer this one's is held against, on the device.
        self.control = self if self.stream and family.reference is None else self.twin
        self.tolerances = {each.name: self._tolerance(each) for each in self.outputs}
        self._require_sense()

    @property
    def gets_copies(self) -> bool:
        return bool(self.stream or self.struct_arrays)

    @cached_property
    def has_plain_words(self) -> bool:
        """Whether each of its numbers is a word as it is."""
        return all(e.ctype.word_count == 1 and not e.ctype.is_float for e in self.numbers)

    @cached_property
    def packing(self) -> struct.Struct:
        """Lays its numbers out in whole words."""
        codes = {"f": "fd", "i": "iq", "u": "IQ", "b": "I"}
        ctypes = (each.ctype for each in self.numbers)
        return struct.Struct("<" + "".join(codes[e.dtype.kind][e.word_count - 1] for e in ctypes))

    @cached_property
    def own_symbols(self) -> tuple[str, ...]:
        """The function, and those that serve it."""
        return tuple(dict.fromkeys([self.symbol, *(call.symbol for call in self.calls)]))

    @cached_property
    def shared(self) -> tuple[int, int] | None:
        """The numbers of the output and the input that are one buffer when it runs in place."""
        names = [each.name for each in self.buffers]
        pairs = [(names.index(o.name), names.index(o.may_be)) for o in self.outputs if o.may_be]
        return pairs[0] if pairs else None

    @cached_property
    def number(self) -> int:
        """A digest of all that the binding does, so that a stale one is never called."""
        called = [(self.symbol, self.args), *((call.symbol, call.args) for call in self.calls)]
        text = " ".join(f"{name}({' '.join(map(self._outline, args))})" for name, args in called)
        returned = self._outline(self.returned) if self.returned else bool(self.status)
        if stream := self.stream:
            cut = (*stream.counts, *stream.windows, stream.longest)
            text += f" <{' '.join(map(self._outline, cut))}>"
        text += "".join(f" {step.symbol}?" for step in self.checked_steps)
        return zlib.crc32(f"{text} {returned} {self.shared}".encode())

    def _outline(self, argument: Argument) -> str:
        match argument:
            case Struct():
                fields = (f"{name}={self._outline(each)}" for name, each in argument.fields.items())
                return f"{argument.is_pointer:d}{argument.writable:d}{{{' '.join(fields)}}}"
            case Elements():
                return f"[{' '.join(map(self._outline, argument.items))}]"
            case Either():
                return f"({' '.join(map(self._outline, argument.choice))})"
            case Unless():
                return f"{self._outline(argument.is_null)}?{self._outline(argument.pointer)}"
            case Enumerator():
                return f"{self._outline(argument.place)}{list(argument.names)}"
            case JobNumber():
                return f"job#{argument.column}"
            case Scalar() | Value():
                return f"{argument.ctype.dtype.name}#{self.numbers.index(argument)}"
        return self._outline_of_memory(argument)

    def _outline_of_memory(self, argument: Argument) -> str:
        match argument:
            case Slice():
                return f"{self._outline(argument.buffer)}{argument.fraction}"
            case Tensor():
                return f"{argument.ctype.dtype.name}*{self.buffers.index(argument)}"
            case Typed():
                members = argument.fields if isinstance(argument, StructArray) else {}
                fields = (f" {name}={self._outline(each)}" for name, each in members.items())
                return f"{argument.ctype}*{self.buffers.index(argument)}{''.join(fields)}"
            case Scratch():
                return f"{argument.null_if_empty:d}*{self.buffers.index(argument)}"
            case SizeOf():
                return f"size#{self.buffers.index(argument.scratch)}"
        assert isinstance(argument, Constant)
        return argument.text

    def _stream(self) -> Stream | None:
        family = self.family
        if family.stream is None:
            if family.longest_block is not None:
                raise family.origin.mistake('`longest_block` needs a `stream`, such as stream="n"')
            return None
        axes = (
            family.axes.replace(",", " ").split() if isinstance(family.axes, str) else family.axes
        )
        if family.stream not in axes:
            raise family.origin.mistake(f"`stream` is an {unknown('axis', family.stream, axes)}")
        return Stream(family.stream, family.longest_block, self.args, family.derive, family.origin)

    def _twin(self) -> "Kernel | None":
        reference = self.family.reference
        if isinstance(reference, str):
            tolerance = self.family.tolerance if self.stream else None
            plain = replace(self.family, reference=None, tolerance=tolerance, name=None, text=None)
            return Kernel(reference, plain, self.origin)
        return reference if isinstance(reference, Kernel) else None

    def _tolerance(self, output: Tensor) -> Formula | None:
        written = self.family.tolerance
        if isinstance(written, Mapping):
            written = written.get(output.name)
        is_compared = self.control or self.family.reference is not None
        if written is None and output.ctype.is_float and is_compared:
            raise self.family.origin.mistake(
                f"{output.name} holds floats, so say how close it must be: tolerance=1e-5, "
                'tolerance="1e-6 * abs(expected) + 1e-9", or tolerance=0 for exactly equal'
            )
        return self.space.formula(written or None, "the tolerance", [*self.space.names, "expected"])

    def _require_right_kinds(self) -> None:
        family = self.family
        kinds: dict[str, tuple[Any, str]] = {
            "args": (list | tuple, "a list of the function's arguments"),
            "axes": (str | Mapping, 'names such as "rows cols", or a dict of names and ranges'),
            "returns": (
                Status | Output | None,
                'Status(), or an Output such as Output("sum", "int")',
            ),
            "derive": (Mapping, "a dict of names and formulas"),
            "header": (str | list | tuple, "a file name, or a list of them"),
            "before": (list | tuple, "a list of Calls"),
            "stream": (str | None, "the name of an axis"),
            "text": (str | None, "a sentence"),
            "optional": (bool, "True or False"),
            "timeout": (int | float, "a number of seconds"),
        }
        for key, (kind, words) in kinds.items():
            if not isinstance(getattr(family, key), kind):
                raise family.origin.mistake(f"`{key}` must be {words}")
        if not all(isinstance(each, Call) for each in family.before):
            raise family.origin.mistake("`before` must be a list of Calls")
        if not family.timeout > 0:
            raise family.origin.mistake("`timeout` must be more than 0 seconds")
        if family.setup is not None:
            checked_symbol(family.setup, family.origin)

    def _require_sense(self) -> None:
        for place, problem in self._nonsense():
            raise place.mistake(problem)

    def _nonsense(self) -> Iterator[tuple[Origin, str]]:
        place = self.family.origin
        words = LEADING_WORDS + sum(each.ctype.word_count for each in self.numbers)
        if len(self.buffers) > MAX_BUFFERS or words > MAX_WORDS:
            most = f"{MAX_BUFFERS} arrays and {MAX_WORDS - LEADING_WORDS} 32-bit numbers"
            yield place, f"{self.symbol} has too many arguments: the limit is {most}"
        if not self.outputs and not self.status:
            yield place, f"{self.symbol} has no Output, InOut or `returns`, so nothing to check"
        if self.returned:
            self.returned.ctype.require_passable(self.returned.origin)
        if self.returned and self.returned.shape:
            yield self.returned.origin, "a returned value has no shape"
        if len({each.name for each in self.buffers}) < len(self.buffers):
            yield place, "two arrays have one name. Give each Scratch a `name` of its own"
        yield from self._nonsense_in_arguments()
        if self.stream:
            steps = [each for call in self.calls for each in call.args]
            yield from self.stream.nonsense(self.space, self.args, steps)

    def _nonsense_in_arguments(self) -> Iterator[tuple[Origin, str]]:
        place = self.family.origin
        for each in (*self.args, *(each for call in self.calls for each in call.args)):
            if isinstance(each, Elements) or (isinstance(each, Struct) and not each.ctype):
                yield each.origin, "only inside a struct can this go without a C type or an Input"
        if not self.headers and any(isinstance(each, Struct | Typed) for each in self.parts):
            yield place, "a Struct needs the `header` that defines it"
        for header in self.headers:
            if not (isinstance(header, str) and header.isprintable()) or '"' in header:
                yield place, f"{header!r} is not the name of a header"
        inputs = {each.name for each in self.space.inputs if not each.is_written}
        sharing = [each for each in self.outputs if each.may_be]
        for each in sharing:
            if each.may_be not in inputs or len(sharing) > 1:
                yield each.origin, "`may_be` names an Input, and only one Output can have it"
            elif self.stream and (each in self.stream.windows) != any(
                tensor.name == each.may_be for tensor in self.stream.windows
            ):
                yield each.origin, f"{each.name} and {each.may_be} must both be streams, or neither"
        if self.twin and _interface(self.twin) != _interface(self):
            yield self.origin, f"{self.twin.symbol} must have the same axes, scalars and tensors"
        if self.twin and self.twin.symbol == self.symbol:
            yield self.origin, f"{self.symbol} cannot be its own reference"


def _interface(kernel: Kernel) -> set[tuple[str, str]]:
    named = [*kernel.space.scalars, *kernel.space.tensors]
    return {(n, "axis") for n in kernel.space.axes} | {(e.name, e.ctype.dtype.name) for e in named}
