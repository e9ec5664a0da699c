"""A failure as a C program that needs no harness."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from npucheck.core._api import Api
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._paths import STANDALONE_OPENING


def standalone_program(
    api: Api[Any],
    cases: Sequence[Case],
    violation: Violation,
    profile: Any,
    command: str,
    seconds: int,
    *,
    on_host: bool,
) -> str:
    """`command` is for the comment that says how to build it."""
    last, scope = cases[-1], api.calls[cases[-1].call]
    leaks = violation.requirement is scope.no_leak
    # For a leak the calls are only made, as for a crash, and the template watches the heap.
    shown = Violation(scope.no_crash, "") if leaks else violation.symptom or violation
    file_scope, body = api.c_parts(cases, shown, profile)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), keep_trailing_newline=True
    )
    environment.filters["comment"] = _as_comment
    return environment.get_template("standalone.c.j2").render(
        opening=STANDALONE_OPENING,
        requirement=violation.requirement,
        message=violation.message,
        command=command,
        seconds=seconds,
        on_host=on_host,
        leaks=leaks,
        unseen=violation.requirement is scope.convention,
        read_only="read_only(" in body,
        short_floats="from_bits(" in body,
        garbage=last.placement.garbage,
        repeat=last.repeat,
        shifted="_at(" in file_scope + body,
        file_scope=file_scope,
        body=textwrap.dedent(body),
    )


def _as_comment(text: str) -> str:
    plain = "".join(character if character.isprintable() else "?" for character in text)
    return plain.replace("*/", "* /").replace("/*", "/ *")
