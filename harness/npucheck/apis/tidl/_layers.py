"""What users say of their TIDL layers: the entries of the C table, and the profile's functions."""

import runpy
from collections.abc import Collection, Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from npucheck.apis.tidl._functions import BUILT_IN, ELEMENT_TYPES
from npucheck.apis.tidl._profile import CustomLayer, NamedFunction, SizeRule
from npucheck.apis.tidl._runs import FIELDS, FORCED, TABLE_CALL
from npucheck.core._case import Array
from npucheck.core._errors import SetupError, unknown
from npucheck.core._validation import Table, parse

MOST_LAYERS = 64
NAME_BYTES = 63
TYPE_BITS = {np.dtype(name): 1 << number for number, name in ELEMENT_TYPES.items()}

_MODES = ("reference", "optimized", "statistics")
_LARGEST_LEAST_SIZE = 4096
_NO_LIMIT = 2**31 - 1


class _ProfileTable(Table):
    functions: dict[str, str] = Field(default_factory=dict)


def load_functions(table: Mapping[str, Any], folder: Path | None) -> dict[str, NamedFunction]:
    functions = {}
    for layer, name in parse(_ProfileTable, table).functions.items():
        try:
            functions[layer] = _load_function(name, folder)
        except ValueError as error:
            raise ValueError(f"functions.{layer}: {error}") from None
    return functions


def _load_function(name: str, folder: Path | None) -> NamedFunction:
    if name in BUILT_IN:
        return NamedFunction(name, BUILT_IN[name])
    file, _, symbol = name.rpartition(":")
    if not file:
        raise ValueError(
            f"{unknown('function', name, BUILT_IN)} Or name one of your own, as 'file.py:function'"
        )
    if folder is None:
        raise ValueError(
            f"a recorded case may not name code to run; use one of {', '.join(BUILT_IN)}"
        )
    path = folder / file.replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"there is no file {path}; paths are relative to the configuration")
    try:
        names = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from None
    if not callable(names.get(symbol)):
        known = [key for key, value in names.items() if callable(value)]
        raise ValueError(f"{path}: {unknown('function', symbol, known)}")
    return NamedFunction(name, names[symbol])


def built_in(layer: str, name: str) -> NamedFunction:
    if name not in BUILT_IN:
        problem = unknown("built-in function", name, BUILT_IN)
        raise SetupError(f"{TABLE_CALL}(), layer '{layer}', .computes: {problem}")
    return NamedFunction(name, BUILT_IN[name])


def without_mode(layer: str) -> str:
    """The adapter for TIDL_customLayerProcess names its entries as layer@mode."""
    base, _, mode = layer.rpartition("@")
    return base if mode in _MODES else layer


def modes_in_words(layers: Collection[str]) -> dict[str, str]:
    described = {}
    for base in dict.fromkeys(without_mode(name) for name in layers if without_mode(name) != name):
        tested = [mode for mode in _MODES if f"{base}@{mode}" in layers]
        untested = " or ".join(mode for mode in _MODES if mode not in tested)
        described[base] = " and ".join(tested) + (f", not {untested}" if untested else "")
    return described


def for_layer(function: NamedFunction, layer: CustomLayer) -> NamedFunction:
    """Wrap a user's function so that its own mistakes are not taken for the layer's."""
    if function.name in BUILT_IN:
        return function

    def compute(x: Array) -> Array:
        place = f"profile.tidl: {function.name}, given {x.dtype} of shape {list(x.shape)},"
        try:
            y = function.compute(x.copy())
        except (Exception, SystemExit) as error:
            raise SetupError(f"{place} raises {type(error).__name__}: {error}") from None
        wanted = layer.output_dtype(x.dtype)
        if not isinstance(y, np.ndarray) or y.ndim != 4:
            raise SetupError(f"{place} has to return an array of (batch, channels, height, width)")
        if y.dtype != wanted:
            raise SetupError(f"{place} returns {y.dtype}; end it with .astype(np.{wanted})")
        return y

    for dtype in layer.input_types:
        compute(np.ones(layer.nearest_shape((1, 2, 4, 5)), dtype))
    return NamedFunction(function.name, compute)


def read_entry(index: int, name: str, words: Sequence[int], taken: Container[str]) -> CustomLayer:
    """`words` are as `describe` in bindings/tidl.c gives them."""

    def require(holds: object, cure: str) -> None:
        if not holds:
            raise SetupError(f"{TABLE_CALL}(), entry {index} ({name!r}): {cure}")

    require(name and name.isprintable(), "give it a name of printable characters")
    require(len(name.encode()) <= NAME_BYTES, f"give it a name of at most {NAME_BYTES} bytes")
    require(name not in taken, "give it a name that no other layer has")
    has_process, input_bits, output_bit = words[7:10]
    require(has_process, "set .process")
    every_type = sum(TYPE_BITS.values())
    require(not input_bits & ~every_type, "make .input_types of NPUCHECK_TIDL_ types, joined by |")
    require(output_bit in (0, *TYPE_BITS.values()), "make .output_type one NPUCHECK_TIDL_ type")
    require(min(words[10:14]) >= 0, "a .max_ size is positive, or 0 for no limit")
    limits = tuple(limit or _NO_LIMIT for limit in words[10:14])

    given = [SizeRule(*words[first : first + 3]) for first in (14, 17, 20)]
    sizes = (SizeRule(), *(rule if any(rule) else SizeRule() for rule in given))
    require(
        all(rule.times >= 0 and rule.over > 0 for rule in sizes),
        "in an output size, `times` is not negative and `over` is at least 1",
    )
    require(
        all(
            rule(min(limit, _LARGEST_LEAST_SIZE)) >= 1
            for rule, limit in zip(sizes, limits, strict=True)
        ),
        f"no input within its limits, and {_LARGEST_LEAST_SIZE} on each axis, gives an output",
    )
    return CustomLayer(
        index=index,
        params=dict(zip(FIELDS, words[:7], strict=True)) | ({FORCED: 1} if words[23:] else {}),
        input_types=tuple(t for t, bit in TYPE_BITS.items() if bit & (input_bits or every_type)),
        output_type=next((t for t, bit in TYPE_BITS.items() if bit == output_bit), None),
        sizes=sizes,
        limits=limits,
    )
