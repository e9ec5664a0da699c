"""A bug as Markdown, for whoever maintains the code: it needs no knowledge of npucheck."""

import re
import shlex
from collections.abc import Iterator

from npucheck.report._evidence import LABEL_WIDTH, evidence
from npucheck.report._markdown import escaped
from npucheck.report._model import Failure, Report
from npucheck.report._text import printable_lines, shortened

# GitHub takes 65,536 characters.
_LONGEST_BLOCK = 20_000


def tracker_report(
    report: Report, failure: Failure, title: str, when: str | None, *, runs_on: str | None
) -> str:
    """`runs_on` is the target of the run.sh beside it, if there is one."""
    return "\n\n".join(_paragraphs(report, failure, title, when, runs_on)) + "\n"


def _paragraphs(
    report: Report, failure: Failure, title: str, when: str | None, runs_on: str | None
) -> Iterator[str]:
    yield f"# {escaped(title)}"
    yield escaped(failure.message)
    if when:
        yield "It happens when:"
        yield _block(when)
    yield "## A call that shows it"
    yield _block("\n".join(f"{label:<{LABEL_WIDTH}}{text}" for label, text in evidence(failure)))
    if failure.in_c:
        yield _block(failure.in_c, "c")
    yield "## Where it was seen"
    build, target = report.build, report.target
    facts = {
        "Code": report.implementation.name,
        "Revision": report.implementation.revision or "not known",
        "Target": target.description,
        "Compiler": build.compiler if build else None,
        "Flags": shlex.join(build.flags) if build else None,
        "QEMU": report.versions.get("qemu"),
        "Found by": f"npucheck {report.versions.get('npucheck', '')}",
    }
    yield "\n".join(f"- {name}: {escaped(text)}" for name, text in facts.items() if text)
    if runs_on is None:
        return
    yield "## To reproduce it"
    yield "Take the attached folder, and give its script the folder of the sources:"
    yield _block("sh run.sh path/to/sources")
    yield (
        "It builds them with the compiler and flags in the script, and makes the call. It exits 1 "
        "while the bug is there, and 0 once it is fixed. `case.c` has all the data. It needs that "
        "compiler, the host's `cc` and, for an emulated core, QEMU. It does not need npucheck."
    )
    if runs_on != target.name:
        yield (
            f"The script runs on {escaped(runs_on)}, in place of {escaped(target.name)}. If the "
            "bug needs that firmware or chip, it passes regardless."
        )


def _block(text: str, language: str = "") -> str:
    text = printable_lines(shortened(text, _LONGEST_BLOCK))
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
