"""Reading a report.json, which may come from anywhere."""

import gzip
import json
import zlib
from collections import Counter
from pathlib import Path

from npucheck.core._errors import SetupError
from npucheck.core._validation import parse
from npucheck.report._bugs import every_bug
from npucheck.report._model import Report
from npucheck.report._text import printable

SIZE_LIMIT = 32 * 2**20
REPRO_FILES = ("run.sh", "case.c", "harness.tar.gz", "report.md")
_CURE = "Give a report.json that `npucheck run` wrote, or its folder."


def load_report(path: Path) -> Report:
    """Read and check a report.json, given as the file, which may be gzipped, or as its folder."""
    file = report_file(path)
    try:
        report = parse(Report, _document(read_limited(file)))
        _check_consistent(report)
    except ValueError as error:
        raise SetupError(printable(f"{file}: {error}. {_CURE}")) from None
    for name in case_paths(report):
        if not (file.parent / name).resolve().is_relative_to(file.parent.resolve()):
            raise SetupError(
                printable(f"{file}: {name} links to a file outside the folder. Copy that file in.")
            )
    return report


def report_file(path: Path) -> Path:
    return path / "report.json" if path.is_dir() else path


def case_paths(report: Report) -> list[str]:
    """The files that a report refers to, relative to it."""
    bugs = list(every_bug(report))
    paths = [result.counterexample for result in report.requirements] + [bug.case for bug in bugs]
    failures = [r.failure for r in report.requirements if r.failure]
    failures += [bug.failure for bug in bugs if bug.failure]
    paths += (path for each in failures for path in (each.standalone, *each.attachments))
    folders = (each.repro for each in failures if each.repro)
    paths += (each.case for each in (report.against.changes if report.against else ()))
    paths += (f"{folder}/{name}" for folder in folders for name in REPRO_FILES)
    return list(dict.fromkeys(filter(None, paths)))


def read_limited(file: Path, *, unzip: bool = True) -> bytes:
    try:
        with (gzip.open if unzip and file.suffix == ".gz" else open)(file, "rb") as stream:
            content = stream.read(SIZE_LIMIT + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise SetupError(printable(f"{file}: not a whole gzip file. {_CURE}")) from None
    except OSError as error:
        raise SetupError(printable(f"{file}: {error.strerror}. {_CURE}")) from None
    if len(content) > SIZE_LIMIT:
        raise SetupError(printable(f"{file}: over the limit of {SIZE_LIMIT >> 20} MiB. {_CURE}"))
    return content


def _document(content: bytes) -> object:
    try:
        document = json.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise ValueError("it has no `format` number, so it is not a report")
    if version > 1:
        raise ValueError(f"format {version} is newer than this npucheck reads; upgrade npucheck")
    return document


def _check_consistent(report: Report) -> None:
    """Refuse what the schema allows but no run writes, since a page would hide or misstate it."""
    apis = [api.name for api in report.apis]
    for name, count in Counter(apis + [result.id for result in report.requirements]).items():
        if count > 1:
            raise ValueError(f"{name} is listed {count} times")
    ids = {result.id for result in report.requirements}
    for bug in every_bug(report):
        if not (bug.requirements and ids.issuperset(bug.requirements)):
            raise ValueError(f"the bug {bug.id} breaks no requirement that is listed")
    for result in report.requirements:
        if result.api not in apis:
            raise ValueError(f"{result.id} belongs to {result.api}, which is not in `apis`")
        if result.verdict == "fail" and report.verdict not in ("fails", "incomplete"):
            raise ValueError(f"the verdict is {report.verdict}, yet {result.id} fails")
