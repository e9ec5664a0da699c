"""The adapters that come with npucheck, and the user's TFLM resolver, read from their source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._operator import Operator
from npucheck.core._client import AdapterSource
from npucheck.core._paths import FIXTURES

_FILES = {"tflm": "tflm.cc", "synaptic_npu": "synaptic_npu.c"}
_LARGEST_SOURCE = 4 << 20
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
# Such as AddConv2D() or AddConv2D(tflite::Register_CONV_2D_INT8()).
_ADDITION = re.compile(r"(?:\.|->)\s*(Add[A-Z]\w*)\s*\(\s*((?:\w*::)*Register_\w+\s*\(\s*\))?\s*\)")
_OF_ONE_TYPE = {"INT4": "int8 with int4 weights", "INT8": "int8", "INT16": "int16"}


@dataclass(frozen=True)
class Adapter:
    """`resolver` has the user's calls that register operators with TFLM, or none for all."""

    name: str
    resolver: tuple[str, ...] = ()

    def source(self) -> AdapterSource:
        file = _FILES[self.name]
        text = (FIXTURES / "tflite" / "adapters" / file).read_text("utf-8")
        if self.resolver:
            calls = "".join(f" \\\n    resolver.{call};" for call in self.resolver)
            text = (
                f"#define NPUCHECK_TFLM_OPERATORS {len(self.resolver)}\n"
                f"#define NPUCHECK_TFLM_RESOLVER{calls}\n\n{text}"
            )
        return AdapterSource(f"npucheck_{file}", text, ("DebugLog",) * (self.name == "tflm"))


def additions_in(source: str) -> tuple[str, ...]:
    """The first call for each operator, if the text uses a resolver at all."""
    calls: dict[str, str] = {}
    code = _COMMENT.sub(" ", source)
    for method, kernel in _ADDITION.findall(code) if "resolver" in code.lower() else ():
        calls.setdefault(method, f"{method}({''.join(kernel.split())})")
    return tuple(calls.values())


def read_resolver(path: Path) -> tuple[str, ...]:
    """Raises ValueError."""
    if not path.is_file() or path.stat().st_size > _LARGEST_SOURCE:
        raise ValueError(f"resolver: {path.name} is no file, or is over 4 MB")
    calls = additions_in(path.read_text("utf-8", "replace"))
    if not operators_in(calls):
        raise ValueError(
            f"resolver: {path.name} registers no operator that npucheck knows. Name the source "
            "that has calls such as resolver.AddConv2D()"
        )
    return calls


def operators_in(calls: Sequence[str]) -> list[Operator]:
    return [each for call in calls for each in _registered_by(call)]


def _registered_by(call: str) -> Iterator[Operator]:
    """A kernel for one type does not check that it is given that type, so it gets no other."""
    name = call.removeprefix("Add").partition("(")[0].upper()
    only = re.search(r"_(INT4|INT8|INT16)(?:REF)?\(", call)
    for operator in OPERATORS.values():
        is_taken = not only or operator.types == _OF_ONE_TYPE[only[1]]
        if operator.name.replace("_", "") == name and is_taken:
            yield operator
