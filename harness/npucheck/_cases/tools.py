"""What is done with a case as data, by its API's package `npucheck._cases.<api>`."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from npucheck._validation import Table
from npucheck.oracle._case import Case, tensors
from npucheck.oracle._judgement import Violation

_VALUES_SHOWN = 24


def _module(api: str, job: str) -> Any:
    return importlib.import_module(f"npucheck._cases.{api}.{job}")


def schemas(api: str) -> Mapping[str, tuple[type[Table], type[Table]]]:
    """For each call, what its `args` and its `result` look like in a file."""
    found: Mapping[str, tuple[type[Table], type[Table]]] = _module(api, "schema").SCHEMAS
    return found


def smaller(api: str, case: Case, violation: Violation) -> Iterator[Case]:
    """Strictly simpler cases, boldest first. Undefined ones are dropped by the caller."""
    yield from _module(api, "shrink").smaller(case, violation)


def c_parts(api: str, cases: Sequence[Case], violation: Violation, profile: Any) -> tuple[str, str]:
    """C that makes the calls and checks the last: file-scope text, and the body of `main`."""
    parts: tuple[str, str] = _module(api, "repro").c_parts(cases, violation, profile)
    return parts


def describe(api: str, case: Case) -> list[str]:
    """The case in words, a call to a line."""
    own = getattr(_module(api, "shrink"), "describe", None)
    return list(own(case)) if own else [f"{case.call}({_in_words(case.args)[1:-1]})"]


def size(api: str, case: Case) -> tuple[int, Literal["elements", "calls"]]:
    own = getattr(_module(api, "shrink"), "size", None)
    found: tuple[int, Literal["elements", "calls"]] = (
        own(case) if own else (sum(array.size for _, array in tensors(case.args)), "elements")
    )
    return found


def _in_words(value: Any) -> str:
    if isinstance(value, np.ndarray):
        shown = ", ".join(map(str, value.flat[:_VALUES_SHOWN]))
        more = ", ..." if value.size > _VALUES_SHOWN else ""
        return f"{value.dtype.name}{list(value.shape)} {{{shown}{more}}}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}={_in_words(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_in_words, value)) + "]"
    if isinstance(value, float) and abs(value) < 3e38 and float(np.float32(value)) == value:
        return str(np.float32(value))
    return "NULL" if value is None else str(value)
