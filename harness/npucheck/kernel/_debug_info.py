"""C functions and their types, as an image's debug information describes them."""

import io
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

# DWARF's encodings of base types, as numpy's kinds.
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u"}
_CPP_LANGUAGES = (0x04, 0x19, 0x1A, 0x21, 0x2A, 0x2B)
_QUALIFIERS = ("const", "volatile", "restrict", "atomic")
_ALIASES = ("DW_TAG_typedef", *(f"DW_TAG_{word}_type" for word in _QUALIFIERS))
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type")
_KEYWORDS = {"DW_TAG_structure_type": "struct ", "DW_TAG_enumeration_type": "enum "}
# They have none of the user's functions, and reading them would take most of the time.
_OF_THE_AGENT = tuple(f"npucheck-firmware/{folder}/" for folder in ("agent", "compat", "ports"))


class Linkage(Enum):
    C = auto()
    CPP = auto()
    STATIC = auto()


def functions_in(image: bytes, names: set[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for unit in _units(image):
        if name_of(unit.get_top_DIE()).startswith(_OF_THE_AGENT):
            continue
        for entry in _members(unit.get_top_DIE()):
            if not _is_definition(entry):
                continue
            if name_of(entry) in names and _linkage(entry) is Linkage.C:
                found[name_of(entry)] = entry
            is_binding = name_of(entry).startswith("npucheck_run_")
            for inner in entry.iter_children() if is_binding else ():
                if name_of(inner) in names:
                    found[name_of(inner)] = bare_type(type_of(bare_type(type_of(inner))))
        if len(found) == len(names):
            break
    return found


def linkages_in(image: bytes) -> dict[str, Linkage]:
    """Of the user's functions, also those that the linker left out since nothing calls them."""
    tops = (unit.get_top_DIE() for unit in _units(image))
    theirs = (top for top in tops if not name_of(top).startswith("npucheck-firmware/"))
    entries = (entry for top in theirs for entry in _members(top) if _is_definition(entry))
    return {name_of(entry): _linkage(entry) for entry in entries if name_of(entry)}


def _units(image: bytes) -> Iterator[Any]:
    from elftools.elf.elffile import ELFFile  # slow to import

    elf = ELFFile(io.BytesIO(image))
    if elf.has_dwarf_info():
        yield from elf.get_dwarf_info().iter_CUs()


def _is_definition(entry: Any) -> bool:
    return entry.tag == "DW_TAG_subprogram" and "DW_AT_declaration" not in entry.attributes


def _members(scope: Any) -> Iterator[Any]:
    for entry in scope.iter_children():
        yield from _members(entry) if entry.tag == "DW_TAG_namespace" else [entry]


def _linkage(function: Any) -> Linkage:
    attributes = _declaration(function).attributes
    symbol = attributes.get("DW_AT_linkage_name")
    if "DW_AT_external" not in attributes:
        return Linkage.STATIC
    return Linkage.CPP if symbol and symbol.value.startswith(b"_Z") else Linkage.C


def _declaration(entry: Any) -> Any:
    """In a namespace, gcc leaves a function's name and type with its declaration."""
    is_apart = "DW_AT_specification" in entry.attributes
    return entry.get_DIE_from_attribute("DW_AT_specification") if is_apart else entry


def is_prototyped(function: Any) -> bool:
    if function is None:
        return False
    language = function.cu.get_top_DIE().attributes.get("DW_AT_language")
    is_cpp = language is not None and language.value in _CPP_LANGUAGES
    return is_cpp or "DW_AT_prototyped" in function.attributes


def parameters_of(function: Any) -> list[Any]:
    return [each for each in function.iter_children() if each.tag == "DW_TAG_formal_parameter"]


def is_pointer(entry: Any) -> bool:
    return bool(bare_type(entry).tag == "DW_TAG_pointer_type")


def kind_of(entry: Any) -> str:
    """As numpy names it, or empty for what is no base type."""
    encoding = entry.attributes.get("DW_AT_encoding") if entry.tag == "DW_TAG_base_type" else None
    return _KINDS.get(encoding.value, "") if encoding else ""


def size_of(entry: Any) -> int:
    return int(entry.attributes["DW_AT_byte_size"].value)


def length_of(array: Any) -> int:
    """Of its first dimension. gcc gives the last index, and clang the count."""
    bounds = next(array.iter_children()).attributes
    if "DW_AT_upper_bound" in bounds:
        return int(bounds["DW_AT_upper_bound"].value) + 1
    return int(bounds["DW_AT_count"].value) if "DW_AT_count" in bounds else 0


def is_called(actual: Any, ctype: str | None) -> bool:
    """False only where both are plainly other types: a further typedef may join them."""
    names = set()
    while actual is not None:
        names.add(name_of(actual))
        actual = type_of(actual) if actual.tag in _ALIASES else None
    return ctype is None or ctype.split()[-1] in names


def is_const(entry: Any) -> bool:
    while entry is not None and entry.tag in _ALIASES and entry.tag != "DW_TAG_const_type":
        entry = type_of(entry)
    return entry is not None and entry.tag == "DW_TAG_const_type"


def innermost(entry: Any) -> Any:
    """A row of a matrix stands for its elements. None for void, and for a struct such as a pair."""
    entry = bare_type(entry)
    while entry is not None and entry.tag == "DW_TAG_array_type":
        entry = bare_type(type_of(entry))
    return None if entry is None or entry.tag in _STRUCTS else entry


def bare_type(entry: Any) -> Any:
    while entry is not None and entry.tag in _ALIASES:
        entry = type_of(entry)
    return entry


def type_of(entry: Any) -> Any:
    entry = _declaration(entry)
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


def name_of(entry: Any) -> str:
    name = _declaration(entry).attributes.get("DW_AT_name")
    return name.value.decode(errors="replace") if name else ""


def spelled(entry: Any) -> str:
    if entry is None:
        return "void"
    if name_of(entry):
        return f"{_KEYWORDS.get(entry.tag, '')}{name_of(entry)}"
    inner = spelled(type_of(entry))
    length = length_of(entry) if entry.tag == "DW_TAG_array_type" else 0
    forms = {"DW_TAG_pointer_type": f"{inner} *", "DW_TAG_array_type": f"{inner}[{length}]"}
    forms |= {"DW_TAG_const_type": f"const {inner}", "DW_TAG_structure_type": "a struct"}
    forms |= {"DW_TAG_enumeration_type": "an enum"}
    return forms.get(entry.tag, inner)
