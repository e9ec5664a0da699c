"""A failure as plain text, for the terminal, JUnit, Allure and Markdown."""

import itertools
import sys

from npucheck.report._arrays import comparison_lines
from npucheck.report._commands import FROM_WHERE
from npucheck.report._model import Failure, RequirementResult
from npucheck.report._notes import on_fill
from npucheck.report._outline import crash_lines, extent
from npucheck.report._text import printable, shortened

LABEL_WIDTH = 9


def evidence(failure: Failure) -> list[tuple[str, str]]:
    """The calls, the difference and the crash, as printable lines. A run of them has one label."""
    label = "call" if len(failure.calls) == 1 else "calls"
    lines = [(label, call) for call in failure.calls]
    lines += comparison_lines(failure) + crash_lines(failure)
    lines += [("note", note)] if (note := on_fill(failure)) else []
    return [
        ("" if number else label, printable(text))
        for label, run in itertools.groupby(lines, key=lambda line: line[0])
        for number, (_, text) in enumerate(run)
    ]


def evidence_text(result: RequirementResult, limit: int = sys.maxsize) -> str:
    """Empty if the requirement has no failure. `limit` never cuts the command short."""
    if not (failure := result.failure):
        return ""
    lines = evidence(failure)
    if result.verdict == "fail" and result.reason:
        lines.append(("waiver", printable(result.reason)))
    last = [("cases", extent(result)), ("replay", printable(failure.replay)), ("", FROM_WHERE)]
    return f"{shortened(_labelled(lines), limit)}\n{_labelled(last)}".lstrip("\n")


def _labelled(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<{LABEL_WIDTH}}{text}" for label, text in lines)
