"""[profile.tflite]."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from npucheck.apis.tflite._adapters import Adapter, operators_in, read_resolver
from npucheck.apis.tflite._converter import Converter
from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._operator import Operator
from npucheck.core._errors import unknown
from npucheck.core._validation import Argument, Table, parse

_MODELS, _CONVERTED_MODELS = 80, 4


class _Table(Table):
    adapter: Literal["tflm", "synaptic_npu"] | None = None
    resolver: Argument | None = None
    operators: list[str] | None = Field(default=None, min_length=1)
    numerics: Literal["exact", "close"] = "exact"
    models_per_type: int | None = Field(default=None, ge=1, le=100_000)
    spare_arena: int = Field(default=0, ge=0, le=1 << 24)
    converter: list[Argument] | None = Field(default=None, min_length=1)
    converter_timeout: float = Field(default=60, gt=0, le=86_400)
    model: Argument | None = None


@dataclass(frozen=True)
class Profile:
    """`model` is the file that goes in flash if it is large."""

    operators: tuple[Operator, ...]
    is_close: bool
    models_per_type: int
    spare_arena: int
    adapter: Adapter | None
    converter: Converter | None
    model: Path | None

    def described(self) -> dict[str, Any]:
        is_narrowed = len(self.operators) < len(OPERATORS)
        return {
            "adapter": self.adapter and self.adapter.name,
            "operators": [each.id for each in self.operators] if is_narrowed else "all",
            "numerics": "close" if self.is_close else "exact",
            "models_per_type": self.models_per_type,
            "converter": self.converter and Path(self.converter.command[0]).name,
        }


def load_profile(stated: Mapping[str, Any], folder: Path | None) -> Profile:
    """Raises ValueError."""
    table = parse(_Table, stated)
    if folder is None and (table.resolver or table.converter or table.model):
        raise ValueError("a recorded case may name no resolver, converter or model")
    if table.resolver and table.adapter != "tflm":
        raise ValueError('resolver: it goes with adapter = "tflm"')
    folder = folder or Path()
    calls = read_resolver(folder / table.resolver) if table.resolver else ()
    operators = operators_in(calls) if calls else list(OPERATORS.values())
    if table.operators:
        operators = list(dict.fromkeys(e for name in table.operators for e in _named(name)))
    converter = None
    if table.converter:
        converter = Converter(tuple(table.converter), folder, table.converter_timeout)
    return Profile(
        tuple(operators),
        table.numerics == "close",
        table.models_per_type or (_CONVERTED_MODELS if converter else _MODELS),
        table.spare_arena,
        Adapter(table.adapter, calls) if table.adapter else None,
        converter,
        folder / table.model if table.model else None,
    )


def _named(name: str) -> list[Operator]:
    """By an operator's name, a type, or both with a space between."""
    spellings = {
        each: (each.name, each.types, f"{each.name} {each.types}") for each in OPERATORS.values()
    }
    if found := [each for each, names in spellings.items() if name in names]:
        return found
    known = {each for names in spellings.values() for each in names}
    raise ValueError(f"operators: {unknown('operator', name, known)}")
