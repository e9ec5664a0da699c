"""Case files: one JSON object a line, for saved failures and for results recorded elsewhere."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import ml_dtypes
import numpy as np
from pydantic import Field

from npucheck.core._case import (
    CONTROLS,
    DEPENDS_ON,
    PLAIN,
    UNDISTURBED,
    Array,
    Case,
    Fence,
    Probe,
    Result,
)
from npucheck.core._catalog import Catalog
from npucheck.core._errors import SetupError, unknown
from npucheck.core._symptom import Symptom
from npucheck.core._validation import Table, parse
from npucheck.wire._calls import FULL_ALIGNMENT, Placement

FORMAT = 1
MOST_ELEMENTS = 1 << 22
LONGEST_LINE = 16 << 20
_MOST_AXES = 8
_MOST_AS_DECIMALS = 4096

_WHOLE = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_DTYPES: dict[str, np.dtype[Any]] = {
    **{name: np.dtype(name) for name in (*_WHOLE, "bool", "float16", "float32", "float64")},
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
}


class _Placement(Table):
    fenced: int = Field(default=0, ge=0)
    offsets: list[Annotated[int, Field(ge=0, lt=FULL_ALIGNMENT)]] = Field(default_factory=list)
    tight: bool = False
    garbage: int = Field(default=PLAIN.garbage, ge=0, le=255)
    apart: bool = False
    protected: bool = True
    unsettled: int = Field(default=PLAIN.unsettled, ge=0, le=255)
    interrupts: int = Field(default=0, ge=0, le=255)


class SavedBug(Table):
    """What a waiver with this case excuses."""

    symptom: list[Symptom] = Field(min_length=1)
    when: str | None = None


class Line(Table):
    format: int = FORMAT
    api: str | None = None
    call: str
    args: dict[str, Any]
    result: dict[str, Any] | None = None
    profile: dict[str, Any] = Field(default_factory=dict)
    note: str = ""
    fence: Fence = "end"
    repeat: bool = False
    placement: _Placement | None = None
    probe: Probe | None = None
    requirement: str | None = None
    build: str | None = None
    bug: SavedBug | None = None
    # Earlier releases wrote this in place of `bug`.
    footprint: dict[str, Any] | None = None


class _Crash(Table):
    kind: str
    what: str


class _Trouble(Table):
    """The keys that the harness adds to any result."""

    crash: _Crash | None = None
    overrun: list[str] = Field(default_factory=list)
    changed: list[str] = Field(default_factory=list)
    again: dict[str, Any] | None = None
    aligned: list[dict[str, Any]] | None = None
    unfenced: list[dict[str, Any]] | None = Field(default=None, min_length=1, max_length=1)
    leaked: int | None = None
    culprit: str | None = None
    overrun_at: int | None = Field(default=None, alias="overrun-at")
    convention: str | None = Field(default=None, alias="calling-convention")
    undefined: str | None = Field(default=None, alias="undefined-behaviour")
    undisturbed: list[dict[str, Any]] | None = Field(default=None, alias="when-undisturbed")
    depends_on: str | None = Field(default=None, alias="depends-on")


_TROUBLE_KEYS = [field.alias or name for name, field in _Trouble.model_fields.items()]


@dataclass(frozen=True)
class Record:
    """`requirement`, `build`, `footprint` and `bug` are for the last line of a saved failure."""

    line: int
    api: str
    case: Case
    result: Result | None
    profile: Mapping[str, Any]
    requirement: str | None
    build: str | None
    footprint: Mapping[str, Any] | None = None
    bug: SavedBug | None = None


def read_records(path: Path, apis: Catalog | None = None) -> Iterator[Record]:
    """Stream a file's cases. Raises SetupError at a malformed line, or if there is none."""
    number = found = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise ValueError(
                        f"the line is over {LONGEST_LINE >> 20} MB; record less at once"
                    )
                if line.strip():
                    found += 1
                    yield _record(number, line, apis or Catalog())
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(
            f"{path}: not UTF-8 at or after line {number + 1}; save it as UTF-8"
        ) from None
    except json.JSONDecodeError as error:
        raise SetupError(
            f"{path}: line {number}, column {error.pos + 1}: not JSON ({error.msg}). "
            "Each line must hold one whole object."
        ) from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: line {number}: {error}") from None
    if not found:
        raise SetupError(f"{path}: the file holds no case. Each line must hold one JSON object.")


def case_line(case: Case, **more: Any) -> str:
    """One line of a case file. `more` gives its other keys, of which empty ones are left out."""
    setup: dict[str, Any] = {
        "fence": case.fence if case.fence != "end" else None,
        "repeat": case.repeat,
    }
    placement = {k: v for k, v in case.placement._asdict().items() if v != getattr(PLAIN, k)}
    setup |= {"placement": placement, "probe": case.probe}
    extras = {key: value for key, value in (setup | more).items() if value}
    line = {"format": FORMAT, "call": case.call, "args": case.args, **extras}
    return json.dumps(line, default=_as_json, separators=(",", ":")) + "\n"


def record_in(text: str, apis: Catalog) -> Record:
    """Of one line. Raises ValueError."""
    return _record(1, text, apis)


def _record(number: int, text: str, apis: Catalog) -> Record:
    fields = json.loads(text)
    if isinstance(fields, dict) and fields.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this npucheck reads format {FORMAT} only; upgrade it")
    line = parse(Line, fields)
    if line.api is not None and line.api not in apis:
        cure = "If a file of yours declares it, pass the --config that lists that file."
        raise ValueError(f"{unknown('API', line.api, apis)} {cure}")
    api = apis.of_call(line.call, line.api)
    if api is None:
        raise ValueError(
            unknown("call", line.call, (call for each in apis.values() for call in each.calls))
        )
    args_schema, result_schema = api.schemas[line.call]
    args = with_tensors(line.args, "args")
    _check(args_schema, args, "args")
    result = with_tensors(line.result, "result")
    if result is not None:
        _check_result(result_schema, result, "result")
    placement = PLAIN
    if given := line.placement:
        placement = Placement(**given.model_dump())._replace(offsets=tuple(given.offsets))
    case = Case(line.call, args, line.fence, line.repeat, placement=placement, probe=line.probe)
    saved = line.requirement, line.build, line.footprint, line.bug
    return Record(number, api.name, case, result, line.profile, *saved)


def _check_result(schema: type[Table], result: Result, place: str) -> None:
    trouble = {key: result[key] for key in _TROUBLE_KEYS if key in result}
    _check(_Trouble, trouble, place)
    if None in trouble.values():
        raise ValueError(f"{place}: leave out a key rather than make it null")
    if (UNDISTURBED in trouble) != (DEPENDS_ON in trouble):
        raise ValueError(f"{place}: {UNDISTURBED} and {DEPENDS_ON} only go together")
    if "crash" not in trouble and "culprit" not in trouble:
        _check(schema, {k: v for k, v in result.items() if k not in trouble}, place)
    for key in CONTROLS:
        for index, control in enumerate(result.get(key, [])):
            _check_result(schema, control, f"{place}.{key}.{index}")


def _check(schema: type[Table], table: object, place: str) -> None:
    try:
        parse(schema, table)
    except ValueError as error:
        raise ValueError(f"in {place}, {error}") from None


def with_tensors(value: Any, place: str) -> Any:
    if isinstance(value, list):
        return [with_tensors(item, f"{place}.{index}") for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if "dtype" in value and ("data" in value or "hex" in value):
        try:
            return _tensor(parse(_Tensor, value))
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
    return {key: with_tensors(item, f"{place}.{key}") for key, item in value.items()}


class _Tensor(Table):
    dtype: str
    shape: list[int] = Field(max_length=_MOST_AXES)
    data: list[Any] | None = None
    hex: str | None = None


def _tensor(tensor: _Tensor) -> Array:
    if tensor.dtype not in _DTYPES:
        raise ValueError(unknown("dtype", tensor.dtype, _DTYPES))
    dtype, count = _DTYPES[tensor.dtype], math.prod(tensor.shape)
    if min(tensor.shape, default=0) < 0:
        raise ValueError(f"shape {tensor.shape} has a negative length")
    if max([count, *tensor.shape]) > MOST_ELEMENTS:
        raise ValueError(f"shape {tensor.shape} is past the limit of {MOST_ELEMENTS:,} elements")
    if (tensor.data is None) == (tensor.hex is None):
        raise ValueError("give either data or hex")
    if tensor.hex is not None:
        raw = bytearray.fromhex(tensor.hex)
        if len(raw) != count * dtype.itemsize:
            raise ValueError(
                f"hex has {len(raw)} bytes, but the shape needs {count * dtype.itemsize}"
            )
        return np.frombuffer(raw, dtype).reshape(tensor.shape)
    assert tensor.data is not None
    if len(tensor.data) != count:
        raise ValueError(f"data has {len(tensor.data)} values, but the shape needs {count}")
    allowed = {int} if tensor.dtype in _WHOLE else {bool} if dtype.kind == "b" else {int, float}
    if not allowed.issuperset(map(type, tensor.data)):
        stray = next(value for value in tensor.data if type(value) not in allowed)
        raise ValueError(f"data is a flat list of {tensor.dtype} values, and {stray!r:.40} is none")
    try:
        with np.errstate(over="ignore"):
            wide = np.array(tensor.data, dtype if dtype.kind in "iub" else np.float64)
            return wide.astype(dtype).reshape(tensor.shape)
    except OverflowError:
        raise ValueError(f"data holds a value outside the range of {tensor.dtype}") from None


def _as_json(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{type(value).__name__} is not plain data")
    head = {"dtype": value.dtype.name, "shape": list(value.shape)}
    with np.errstate(invalid="ignore"):
        finite = np.isfinite(value).all()
    if value.size > _MOST_AS_DECIMALS or not finite:
        return head | {"hex": value.tobytes().hex()}
    if value.dtype.kind in "iub":
        return head | {"data": value.reshape(-1).tolist()}
    # The fewest digits that still give the same value, where numpy knows them.
    exact = value if value.dtype.kind == "f" else value.astype(np.float32)
    return head | {"data": [float(str(element)) for element in exact.flat]}
