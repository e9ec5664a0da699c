"""A reproducer's case.c: a failure's calls as the agent gets them, and what to check."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from npucheck.cases._c_text import c_array, c_comment, c_string
from npucheck.core._case import Array, Case, Result, tensors
from npucheck.core._errors import BenchError
from npucheck.core._judgement import Violation, crash_behind
from npucheck.core._paths import STANDALONE_OPENING
from npucheck.repro._checks import Answer, Check, premise
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import PATIENCE, Session
from npucheck.wire._calls import RETURNED, Call, encode_call, with_deadline

_TRIES = 3
_MOST_AS_DECIMALS = 1 << 14
_LONGEST_COMMENT = 2000


class Failing(Protocol):
    """A case that broke a requirement, after `earlier` ones since the device started."""

    @property
    def earlier(self) -> Sequence[Case]: ...
    @property
    def case(self) -> Case: ...
    @property
    def result(self) -> Result: ...
    @property
    def violation(self) -> Violation: ...


def case_program(failing: Failing, session: Session) -> str:
    """Unless it crashed, the case is run once more. Empty if its failure does not recur then."""
    case, shown = replace(failing.case, probe=None), failing.violation.symptom or failing.violation
    earlier, judged = list(failing.earlier), [case]
    watched, ways = ["STRAY_WRITE", "CHANGED_INPUT"], list[list[Check]]()
    try:
        if crash := crash_behind(failing.violation, failing.result):
            if crash is not failing.result.get("crash"):  # It lies behind a read of the fence.
                judged = [replace(case, fence="none")]
            watched = watched if crash["kind"] in ("memory", "read-only") else []
        elif failing.case.probe == "leak":
            watched = ["LEAK"]
            if earlier and earlier[-1].call == case.call:
                judged.insert(0, earlier.pop())
        elif found := _recurrence(failing, shown, session):
            judged, answer = [found[0]], found[1]
            watched = answer.watched()
            ways = [] if watched else answer.ways()
        else:
            return ""
        return _Writer(session).program(failing.violation, earlier, judged, watched, ways)
    except (BenchError, CannotRunError):
        return ""


def _recurrence(failing: Failing, shown: Violation, session: Session) -> tuple[Case, Answer] | None:
    case = replace(failing.case, probe=None)
    case = replace(case, fence="none") if "unfenced" in failing.result else case
    for _ in range(_TRIES):
        session.reboot()
        for each in failing.earlier:
            session.run(replace(each, probe=None))
        if "crash" not in session.run(case):
            assert session.latest
            if (answer := Answer(session.latest, shown.requirement)).violation:
                return case, answer
    return None


class _Writer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._seconds = PATIENCE * session.settings.timeout
        self._arrays: dict[bytes, tuple[str, str]] = {}
        self._calls: list[str] = []
        self._booted: set[str] = set()

    def program(
        self,
        violation: Violation,
        earlier: Sequence[Case],
        judged: Sequence[Case],
        watched: Sequence[str],
        ways: Sequence[Sequence[Check]],
    ) -> str:
        premises = list(self._premises(judged[-1]))
        for case in earlier:
            self._add(case)
        first, *_ = starts = [self._add(case) for case in judged]
        checks = [_check(way, each, starts[-1]) for way, those in enumerate(ways) for each in those]
        requirement, registers = violation.requirement, self._session.hello.registers
        members = [
            ".calls = calls",
            f".call_count = {len(self._calls)}",
            f".first_judged = {first}",
            *([".checks = checks", f".check_count = {len(checks)}"] if checks else []),
            *([".premises = premises", f".premise_count = {len(premises)}"] if premises else []),
            f".watched = {' | '.join(watched) or 0}",
            f".seconds = {math.ceil(self._seconds)}",
            f".registers = {_names(registers if 'SPOILED_REGISTER' in watched else ())}",
        ]
        opening = (
            f"{STANDALONE_OPENING} of {c_comment(requirement.id)}. run.sh builds and runs it.\n"
            f" *\n *   Required: {c_comment(requirement.text)}\n"
            f" *   Seen: {c_comment(violation.message)}\n */\n"
            '#include "check.h"'
        )
        parts = [opening, "\n".join(text for _, text in self._arrays.values())]
        parts.append(_table("static const struct call calls[]", self._calls))
        parts += [_table("static const struct check checks[]", checks)] if checks else []
        parts += [_table("static const struct check premises[]", premises)] if premises else []
        parts.append(_table("const struct reproducer reproducer", members))
        return "\n\n".join(filter(None, parts)) + "\n"

    def _premises(self, case: Case) -> Iterator[str]:
        session = self._session
        for asked in session.client_for(case)._premises(case):
            if "crash" not in session.run(asked):
                assert session.latest
                yield _check(0, premise(session.latest), self._add(asked))

    def _add(self, case: Case) -> int:
        """Returns the number of its first call."""
        request = self._session.prepare(case)
        api = request.client._api
        if api.name not in self._booted:
            self._booted.add(api.name)
            for call in request.client._boot_calls():
                message = encode_call(call, self._session.hello.apis.index(api.name), 0)
                self._calls.append(f"/* Set-up. */\n{self._call(request, call, message)}")
        first = len(self._calls)
        for call, message in zip(request.calls * 2, request.messages, strict=False):
            self._calls.append(self._call(request, call, message))
        words = [c_comment(line[:_LONGEST_COMMENT]) for line in api.describe(case)]
        lines = [part for line in words for part in textwrap.wrap(line, 90, subsequent_indent="  ")]
        self._calls[first] = "/* {} */\n{}".format("\n * ".join(lines), self._calls[first])
        return first

    def _call(self, request: Request, call: Call, message: bytes) -> str:
        pieces = ",\n  ".join(self._pieces(request, call, with_deadline(message, self._seconds)))
        names = _names([each.name for each in call.buffers])
        returned = sum(1 << n for n, each in enumerate(call.buffers) if each.flags & RETURNED)
        return (
            f"{{(const struct piece[]){{\n  {pieces},\n  {{NULL, 0}}}},\n {names}, {returned:#x}}}"
        )

    def _pieces(self, request: Request, call: Call, message: bytes) -> Iterator[str]:
        """The tensors in it are given as arrays, which a reader can make out."""
        arrays = {array.tobytes(): array for _, array in tensors(request.case.args)}
        for buffer in call.buffers:
            data = bytes(buffer.data)
            if data in arrays and data and data in message:
                before, _, message = message.partition(data)
                yield f"BYTES({c_string(before)})"
                yield f"ARRAY({self._array(buffer.name, arrays[data])})"
        yield f"BYTES({c_string(message)})"

    def _array(self, name: str, array: Array) -> str:
        data = array.tobytes()
        if data not in self._arrays:
            name = "".join(c if c.isalnum() and c.isascii() else "_" for c in name)
            name = f"{name}_{len(self._arrays) + 1}"
            is_plain = array.dtype.kind in "iu" or (
                array.dtype.kind == "f" and np.isfinite(array).all()
            )
            if is_plain and array.size <= _MOST_AS_DECIMALS:
                text = c_array(name, array)
            else:
                text = f"static const unsigned char {name}[{len(data)}] =\n    {c_string(data)};"
            self._arrays[data] = name, text
        return self._arrays[data][0]


def _names(names: Sequence[str]) -> str:
    quoted = [c_string(name.encode(), as_text=True) for name in names]
    return f"(const char *const[]){{{', '.join([*quoted, 'NULL'])}}}"


def _check(way: int, check: Check, first: int) -> str:
    call, buffer, offset, size = check.place
    name = c_string(check.name.encode(), as_text=True)
    text = f"{{{way}, {name}, .call = {first + call}, .buffer = {buffer}, .offset = {offset}, "
    text += f".size = {size},\n .test = {check.test}, "
    if check.test == "BETWEEN":
        low, high = _number(check.low), _number(check.high)
        return f"{text}.type = {check.type}, .low = {low}, .high = {high}}}"
    return f"{text}.other = {check.other + (first if check.test == 'AS_IN_CALL' else 0)}u}}"


def _number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:d}" if abs(value) < 2**31 else f"{value}.0L"
    if math.isfinite(value):
        return repr(value)
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


def _table(head: str, rows: Sequence[str]) -> str:
    body = textwrap.indent("".join(f"{row},\n" for row in rows), "    ")
    return f"{head} = {{\n{body}}};"
