"""A failure as people and files need it: words, pictures, a case file and a reproducer."""

import json
from collections.abc import Iterator
from typing import Literal

import numpy as np

from npucheck.cases._files import case_line
from npucheck.core._case import CONTROLS, Array, Case, Result, tensors
from npucheck.core._catalog import API_NAMES
from npucheck.core._judgement import Difference, crash_behind
from npucheck.report._likeness import shared_traits
from npucheck.report._model import Failure, Footprint, Picture
from npucheck.repro import case_program
from npucheck.session._session import Session
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._tally import Finding
from npucheck.wire._calls import SENT

_MOST_VALUES = 512
_MOST_INPUTS = 3
_MOST_CALLS_SHOWN = 16


def case_path(requirement_id: str) -> str:
    return f"cases/{requirement_id}.jsonl"


def repro_path(name: str) -> str:
    return f"repro/{name}"


def make_finding(
    failing: FailingCase,
    session: Session,
    kind: FailureKind,
    *,
    reduced: bool,
    may_run: bool = True,
) -> Finding:
    """Unless it `may_run` the case again, it has no reproducer."""
    name = failing.violation.requirement.id
    # The controller adds the replay command: a worker may be in another folder.
    failure = describe_failure(failing, session, replay="")
    client = session.client_for(failing.case)
    attachments = client._api.attachments(failing.case, client.profile)
    failure.attachments = [f"cases/{name}{suffix}" for suffix in attachments]
    return Finding(
        failure,
        case_file(failing, session),
        case_program(failing, session) if may_run else "",
        kind.ambiguity,
        reduced,
        {suffix: content.hex() for suffix, content in attachments.items()},
    )


def with_footprint(text_of_case: str, footprint: Footprint) -> str:
    """Only the whole run can tell what a failure's cases had in common, so that is added last."""
    brief = footprint.model_copy(update={"traits": shared_traits(footprint, footprint.target)})
    text = json.dumps(brief.model_dump(exclude_defaults=True), separators=(",", ":"))
    return text_of_case.removesuffix("}\n") + f',"footprint":{text}}}\n'


def describe_failure(failing: FailingCase, session: Session, replay: str) -> Failure:
    cases = [*failing.earlier, failing.case]
    apis = [session.client_for(case)._api for case in cases]
    calls = [line for api, case in zip(apis, cases, strict=True) for line in api.describe(case)]
    size, unit = apis[-1].size(failing.case)
    if failing.earlier:
        size, unit = len(calls), "calls"
    placement = failing.case.placement
    if any(placement.offsets) and not placement.tight:
        calls[-1] += f" with its buffers at {list(placement.offsets)} bytes past a multiple of 64"
    if len(calls) > _MOST_CALLS_SHOWN:
        calls = [f"({len(calls) - _MOST_CALLS_SHOWN} earlier calls)", *calls[-_MOST_CALLS_SHOWN:]]
    crash = crash_behind(failing.violation, failing.result)
    return Failure(
        message=failing.violation.message,
        calls=calls,
        in_c=apis[-1].in_c(failing.case, session.client_for(failing.case).profile) or None,
        size=size,
        size_unit=unit,
        intermittent=failing.intermittent,
        replay=replay,
        pictures=list(_pictures(failing, session)),
        crash=session.locate(crash) if crash else None,
    )


def case_file(failing: FailingCase, session: Session) -> str:
    requirement = failing.violation.requirement
    last = case_line(
        failing.case,
        profile=session.config.profile_tables.get(requirement.api),
        result=_in_brief(failing.result),
        requirement=requirement.id,
        api=None if requirement.api in API_NAMES else requirement.api,
        note=failing.violation.message,
        build=session.hello.build_id,
    )
    return "".join(map(case_line, failing.earlier)) + last


def _in_brief(result: Result) -> Result:
    """Of a crash, a case file keeps what it takes to judge it."""
    brief = dict(result)
    if "crash" in result:
        brief["crash"] = {key: result["crash"][key] for key in ("kind", "what")}
    for key in result.keys() & CONTROLS:
        brief[key] = list(map(_in_brief, result[key]))
    return brief


def _pictures(failing: FailingCase, session: Session) -> Iterator[Picture]:
    inputs = [(name, array) for name, array in tensors(failing.case.args) if array.size]
    for name, array in inputs[-_MOST_INPUTS:]:
        yield _picture(name, "input", array, None)
    difference = failing.violation.difference
    if difference is not None:
        yield _picture(difference.name, "expected", difference.expected, difference)
        actual = _picture(difference.name, "actual", difference.actual, difference)
        if (byte := _fill_byte(failing.case, difference, session)) is not None:
            element = np.full(difference.actual.itemsize, byte, np.uint8)
            actual.fill = _in_words(element.view(difference.actual.dtype))[0]
        yield actual


def _fill_byte(case: Case, difference: Difference, session: Session) -> int | None:
    """What the array held before the call, if it was no input."""
    if difference.fill is not None:
        return difference.fill
    buffers = session.client_for(case)._encode(case)[-1].buffers
    blank = (each for each in buffers if each.name == difference.name and not each.flags & SENT)
    return next((each.fill for each in blank), None)


def _in_words(values: Array) -> list[str]:
    return [f"{each:.9g}" if values.dtype == np.float64 else str(each) for each in values]


def _picture(
    title: str, role: Literal["input", "expected", "actual"], array: Array, marks: Difference | None
) -> Picture:
    """A long array is cut to the whole rows around its first difference."""
    start = 0
    if marks is not None and array.size > _MOST_VALUES:
        row = array.shape[-1] if array.shape[-1] <= _MOST_VALUES // 4 else 1
        start = max(0, int(marks.wrong.argmax()) - _MOST_VALUES // 2) // row * row
    window = slice(start, start + _MOST_VALUES)
    roles = None if marks is None else marks.roles
    return Picture(
        title=title,
        role=role,
        dtype=array.dtype.name,
        shape=list(array.shape),
        start=start,
        origin=[] if marks is None else list(marks.origin),
        values=_in_words(array.flat[window]),
        wrong=[] if marks is None else np.flatnonzero(marks.wrong.flat[window]).tolist(),
        cell_roles=None if roles is None else "".join(roles.astype("U1").flat[window]),
    )
