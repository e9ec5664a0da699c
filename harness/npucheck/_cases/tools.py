"""Finds the parts of case handling that differ by API, in `npucheck._cases.<api>`."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from npucheck._validation import Table
from npucheck.oracle._case import Case
from npucheck.oracle._judgement import Violation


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
