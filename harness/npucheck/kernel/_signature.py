"""Holds a declaration against the C function's type, which the image's debug information gives.

The compiler would convert a wrong argument in silence, and the function would get the blame. Nor
can types be compared by name, since `int32_t` is `int` on one target and `long` on another.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from npucheck.kernel._arguments import (
    Call,
    Constant,
    Elements,
    Scratch,
    SizeOf,
    Struct,
    StructArray,
    Typed,
)
from npucheck.kernel._binding import type_variable
from npucheck.kernel._debug_info import (
    bare_type,
    functions_in,
    innermost,
    is_called,
    is_const,
    is_pointer,
    is_prototyped,
    kind_of,
    length_of,
    name_of,
    parameters_of,
    size_of,
    spelled,
    type_of,
)
from npucheck.kernel._kernel import Kernel
from npucheck.search._c_types import CType
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Scalar, Tensor, Value

Mismatch = tuple[Origin, str]


def check_signatures(kernels: Sequence[Kernel], image: bytes) -> list[Kernel]:
    """Raises SetupError. Gives the kernels that call a function whose type the image lacks."""
    names = {type_variable(s) for k in kernels if k.headers for s in k.own_symbols}
    names |= {s for k in kernels for s in (*k.own_symbols, k.family.setup) if s}
    entries = functions_in(image, names)
    for kernel in kernels:
        for place, problem in _kernel_mismatches(kernel, entries):
            raise place.mistake(problem)
    return [k for k in kernels if not all(_type_of(k, s, entries) for s in k.own_symbols)]


def _type_of(kernel: Kernel, symbol: str, entries: dict[str, Any]) -> tuple[Any, str] | None:
    """The function's type, and where that is from."""
    if kernel.headers and is_prototyped(entries.get(type_variable(symbol))):
        return entries[type_variable(symbol)], "the header"
    return (entries[symbol], "its source") if is_prototyped(entries.get(symbol)) else None


def _kernel_mismatches(kernel: Kernel, entries: dict[str, Any]) -> Iterator[Mismatch]:
    called = [(kernel.symbol, kernel.args, kernel.origin)]
    called += [(call.symbol, call.args, call.origin) for call in kernel.calls]
    called += [(kernel.family.setup, [], kernel.family.origin)] if kernel.family.setup else []
    queries = {each.query.symbol: each.query for each in kernel.scratches if each.query}
    for symbol, args, place in called:
        if (known := _type_of(kernel, symbol, entries)) is None:
            continue
        function, where = known
        parameters = parameters_of(function)
        if len(parameters) != len(args):
            yield (
                place,
                f"{symbol} takes {len(parameters)} arguments in {where}, and {len(args)} here",
            )
        for number, (argument, parameter) in enumerate(zip(args, parameters, strict=False), 1):
            what, actual = f"argument {number} of {symbol}", type_of(parameter)
            yield from _mismatches(argument, actual, what, where)
            # With no header to give its type, a Constant is passed as a pointer.
            if isinstance(argument, Constant) and not kernel.headers and not is_pointer(actual):
                yield argument.origin, f"{what} is {spelled(actual)}. Use a Value, or a `header`"
        yield from _exchanged(symbol, args, entries.get(symbol))
        if symbol == kernel.symbol:
            yield from _return_mismatches(kernel, type_of(function), where)
        elif step := next((e for e in kernel.checked_steps if e.symbol == symbol), None):
            if not _is_number(type_of(function), step.returns):
                found = f"{symbol} returns {spelled(type_of(function))} in {where}"
                yield step.origin, f"{found}, and {step.returns.name} here"
        elif symbol in queries:
            yield from _size_mismatches(kernel, queries[symbol], type_of(function), where)


def _exchanged(symbol: str, args: Sequence[Argument], definition: Any) -> Iterator[Mismatch]:
    """Arguments of one type can only be told apart by name, where the declaration uses the C's."""
    theirs = [name_of(each) for each in parameters_of(definition)] if definition else []
    ours = [e.formula.text if isinstance(e, Value) else getattr(e, "name", None) for e in args]
    misplaced = {their: our for their, our in zip(theirs, ours, strict=False) if their != our}
    for their, our in misplaced.items():
        # They are out of order only if the names lead round in a circle.
        name = our
        for _ in misplaced:
            name = name if name == their else misplaced.get(name or "")
        if name == their:
            index = theirs.index(their)
            problem = f"argument {index + 1} of {symbol} is {their} in its source, and {our} here"
            yield args[index].origin, f"{problem}. Put them in order, or else rename one"


def _size_mismatches(kernel: Kernel, query: Call, actual: Any, where: str) -> Iterator[Mismatch]:
    """A header's type is converted. Without one, only a narrower integer is read rightly."""
    bare, words = bare_type(actual), f"{query.symbol} returns {spelled(actual)} in {where}"
    if bare is None or kind_of(bare) not in ("i", "u"):
        yield query.origin, f"{words}, and a Scratch needs a number of bytes"
    elif not kernel.headers and (
        query.returns.is_float or size_of(bare) < _size_here(query.returns, bare)
    ):
        yield query.origin, f"{words}, and {query.returns.name} here. Give it `returns=`"


def _return_mismatches(kernel: Kernel, actual: Any, where: str) -> Iterator[Mismatch]:
    declared, words = (
        kernel.status or kernel.returned,
        f"{kernel.symbol} returns {spelled(actual)}",
    )
    if declared is None and bare_type(actual) is not None:
        cure = 'returns=Status(), or an Output such as returns=Output("sum", "int32_t")'
        yield kernel.family.origin, f"{words} in {where}. Add {cure}"
    elif declared and not _is_number(actual, declared.ctype):
        yield declared.origin, f"{words} in {where}, and {declared.ctype.name} here"


def _mismatches(argument: Argument, actual: Any, what: str, where: str) -> Iterator[Mismatch]:
    bare = bare_type(actual)
    tag = bare.tag if bare else None
    target = type_of(bare) if tag in ("DW_TAG_pointer_type", "DW_TAG_array_type") else None
    match argument:
        case Scalar() | Value() | SizeOf():
            fits, declared = _is_number(actual, argument.ctype), argument.ctype.name
        case Tensor():
            writable = not (argument.is_written and is_const(target))
            elements = innermost(target)
            fits = tag == "DW_TAG_pointer_type" and writable
            fits = fits and (elements is None or _is_element(elements, argument))
            declared = f"an {type(argument).__name__} of {argument.ctype.name}"
        case Typed():
            fits, declared = tag == "DW_TAG_pointer_type", f"{argument.ctype} *"
            fits = fits and (bare_type(target) is None or is_called(target, argument.ctype))
            yield from _in_fields(argument, bare_type(target), what, where) if fits else ()
        case Scratch():
            fits, declared = tag == "DW_TAG_pointer_type", "a Scratch"
        case Elements():
            fits = tag == "DW_TAG_array_type" and len(argument.items) <= length_of(bare)
            declared = f"a list of {len(argument.items)}"
            for index, item in enumerate(argument.items if fits else ()):
                yield from _mismatches(item, target, f"element {index} of {what}", where)
        case Struct():
            fits = (tag == "DW_TAG_pointer_type") == argument.is_pointer
            declared = f"{argument.ctype or 'a struct'}{' *' * argument.is_pointer}"
            struct = bare_type(target) if argument.is_pointer else bare
            if fits and struct is not None:
                fits = is_called(target, argument.ctype) if argument.is_pointer else True
                members = {name_of(each): each for each in struct.iter_children()}
                for name, field in argument.fields.items():
                    if fits and name in members:
                        yield from _in_member(field, members[name], f"{name} in {what}", where)
        case _:
            fits, declared = isinstance(argument, Constant), ""
    if not fits:
        yield argument.origin, f"{what} is {spelled(actual)} in {where}, and {declared} here"


def _in_fields(typed: Typed, struct: Any, what: str, where: str) -> Iterator[Mismatch]:
    fields = typed.fields if isinstance(typed, StructArray) else {}
    for member in struct.iter_children() if struct is not None else ():
        if tensor := fields.get(name_of(member)):
            held = innermost(type_of(member))
            if held is not None and not _is_element(held, tensor):
                found = f"{name_of(member)} in {what} holds {spelled(held)} in {where}"
                yield tensor.origin, f"{found}, and {tensor.ctype.name} here"


def _in_member(field: Argument, member: Any, what: str, where: str) -> Iterator[Mismatch]:
    yield from _mismatches(field, type_of(member), what, where)
    if isinstance(field, Scalar) and (width := member.attributes.get("DW_AT_bit_size")):
        span = 1 << width.value
        least = -span // 2 if kind_of(bare_type(type_of(member))) == "i" else 0
        if field.low < least or field.high >= least + span:
            holds = f"{what} holds {least} to {least + span - 1} in {where}"
            yield field.origin, f"{holds}, and {field.low} to {field.high} here"


def _is_element(actual: Any, tensor: Tensor) -> bool:
    """An enum's width counts here, bytes of 0 and 1 stand for bool, and bits for a short float."""
    if tensor.ctype.is_float and tensor.ctype.dtype.itemsize == 2:
        return kind_of(actual) in ("f", "u", "i") and size_of(actual) == 2
    if kind_of(actual) == "b":
        return tensor.ctype.dtype == "uint8" and (tensor.high <= 1 or not tensor.is_read)
    return _is_number(actual, tensor.ctype) and size_of(actual) == tensor.ctype.dtype.itemsize


def _is_number(actual: Any, ctype: CType) -> bool:
    bare = bare_type(actual)
    if bare is not None and bare.tag == "DW_TAG_enumeration_type":
        # Its width is the target's choice.
        return not ctype.is_float and (ctype.word_count == 1 or size_of(bare) == 8)
    if bare is None or bare.tag != "DW_TAG_base_type":
        return False
    # So is the sign of a plain char.
    kinds = "iu" if name_of(bare) == "char" else kind_of(bare)
    return size_of(bare) == _size_here(ctype, bare) and ctype.dtype.kind in kinds


def _size_here(ctype: CType, entry: Any) -> int:
    return int(entry.cu["address_size"] if ctype.follows_pointers else ctype.dtype.itemsize)
