"""A failure as people and files need it: words, pictures, a case file and a reproducer."""

from pathlib import Path

from npucheck.cases._files import SavedBug, case_line
from npucheck.core._case import CONTROLS, Result
from npucheck.core._catalog import API_NAMES
from npucheck.core._judgement import crash_behind
from npucheck.report._model import Failure
from npucheck.repro import case_program
from npucheck.session._session import Session
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._pictures import pictures_of
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Finding, FoundBug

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
    # The controller names the files, and adds the command: a worker may be in another folder.
    failure = describe_failure(failing, session, replay="")
    client = session.client_for(failing.case)
    attachments = client._api.attachments(failing.case, client.profile)
    return Finding(
        name,
        failure,
        case_file(failing, session),
        case_program(failing, session) if may_run else "",
        kind.ambiguity,
        reduced,
        {suffix: content.hex() for suffix, content in attachments.items()},
    )


def failure_named(finding: Finding, name: str, plan: Plan) -> Failure:
    """With the paths that its files have under that name."""
    failure = finding.failure.model_copy()
    failure.replay = plan.replay_command((plan.out or Path()) / case_path(name))
    failure.attachments = [f"cases/{name}{suffix}" for suffix in finding.attachments]
    return failure


def with_bug(text_of_case: str, found: FoundBug) -> str:
    """Only the whole run can tell what a case's bug is, so that is added last."""
    bug = SavedBug(symptom=found.symptoms, when=found.cover)
    return text_of_case.removesuffix("}\n") + f',"bug":{bug.model_dump_json(exclude_none=True)}}}\n'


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
        pictures=list(pictures_of(failing, session)),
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
