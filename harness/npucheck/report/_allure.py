"""allure-results/: one result for each requirement, in Allure's documented format.

The suite's own pytest items are not requirements, so a pytest plug-in could not write these.
"""

import datetime
import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from npucheck.report._evidence import evidence_text
from npucheck.report._markdown import escaped
from npucheck.report._model import Report, RequirementResult
from npucheck.report._outline import environment, reason
from npucheck.report._text import counted, printable

_SEVERITIES = {"MUST": "critical", "SHOULD": "normal", "OPEN": "trivial"}
_STATUSES = {"pass": "passed", "fail": "failed", "error": "broken"}


def allure_results(report: Report, case_files: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The name and the text of each file."""
    for requirement in report.requirements:
        result = _result(report, requirement)
        if case := case_files.get(requirement.counterexample or ""):
            source = f"{result['uuid']}-attachment.jsonl"
            result["attachments"] = [
                {"name": "Reduced case", "source": source, "type": "text/plain"}
            ]
            yield source, case
        yield f"{result['uuid']}-result.json", json.dumps(result)
    properties = (
        "{}={}\n".format(label.replace(" ", "."), value.replace("\\", "\\\\"))
        for label, value in environment(report).items()
    )
    yield "environment.properties", "".join(properties)


def _result(report: Report, result: RequirementResult) -> dict[str, Any]:
    target, scope = printable(report.target.name), result.id.rpartition(".")[0]
    full_name = f"{result.api}#{result.id}"
    milliseconds = int(1000 * datetime.datetime.fromisoformat(report.started).timestamp())
    paragraphs = [
        f"{result.level}: {result.text}",
        f"Source: {result.source}. Judged in {counted(result.cases, 'case')}.",
        *(f"Chose: {choice} ({counted(n, 'case')})" for choice, n in result.choices.items()),
    ]
    labels = {
        "api": result.api,
        "requirement": result.id,
        "level": result.level,
        "verdict": result.verdict,
        # Allure's own views group and filter by these.
        "parentSuite": result.api,
        "suite": scope,
        "epic": result.api,
        "feature": scope,
        "severity": _SEVERITIES[result.level],
        "tag": result.level,
    }
    fields = {
        "name": result.id,
        "fullName": full_name,
        "titlePath": [result.api, scope],
        # Not random, so that a folder under version control keeps its file names.
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"npucheck:{target}/{result.id}")),
        # Allure finds a requirement's earlier runs by these, so they must never change.
        "historyId": _digest(full_name + repr(target)),
        "testCaseId": _digest(full_name),
        "status": _STATUSES.get(result.verdict, "skipped"),
        "description": "\n\n".join(map(escaped, paragraphs)),
        "parameters": [{"name": "target", "value": repr(target)}],
        "labels": [{"name": name, "value": value} for name, value in labels.items()],
        "start": milliseconds,
        "stop": milliseconds,
    }
    if result.verdict == "pass":
        return fields
    message = printable(f"{result.verdict}: {reason(result)}")
    return fields | {"statusDetails": {"message": message, "trace": evidence_text(result)}}


def _digest(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
