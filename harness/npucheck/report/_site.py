"""A static site of several runs: a requirement-by-target matrix, each run's page, and badges."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from npucheck.core._catalog import API_NAMES, api_named
from npucheck.core._errors import SetupError
from npucheck.report._commands import FROM_WHERE, from_here, quoted
from npucheck.report._folder import Folder
from npucheck.report._html import render, report_page
from npucheck.report._json import report_json
from npucheck.report._load import REPRO_FILES, case_paths, load_report, read_limited, report_file
from npucheck.report._matrix import Run, matrix_page
from npucheck.report._model import Report, RunVerdict
from npucheck.report._outline import RUN_VERDICTS

_RUNS = "runs"
_INDEX = "index.html"
_BADGE = "badge.svg"
_IN_A_SITE = (
    f"{FROM_WHERE} In a fresh checkout, first save any case file that it names under that path."
)
_FROM_HERE = (
    "Run it from the folder in which this site was made. This report is too old to say where its "
    "run was started, so check --config."
)


def write_site(reports: Sequence[Path], out: Path) -> None:
    """Each of `reports` is a report.json or its folder. Runs of an earlier site in `out` go."""
    if not reports:
        raise SetupError("Name at least one run: a report.json, or its folder.")
    runs: list[Run] = []
    files: dict[str, bytes] = {}
    for path in reports:
        report = load_report(path)
        name = _free_name(report, [run.name for run in runs])
        folder = f"{_RUNS}/{name}"
        cases = dict(_case_files(report, report_file(path).parent))
        run = Run(_linking_only(report, cases), name, f"{folder}/report.html", _IN_A_SITE)
        if report.folder is None:
            run = replace(run, report=_brought_up(run.report, out / folder), from_where=_FROM_HERE)
        runs.append(run)
        own = {
            **cases,
            "report.json": report_json(report).encode(),
            "report.html": report_page(run.report, "../../index.html", run.from_where).encode(),
            _BADGE: _badge(_for_a_badge(report)),
        }
        files |= {f"{folder}/{name}": content for name, content in own.items()}
    Folder(out).write(front(runs, {}) | files, stale_under=_RUNS)


def check_matrix_dir(out: Path) -> None:
    Folder(out).check([_INDEX, _BADGE])


def write_matrix(reports: Sequence[Report], without_report: Mapping[str, str], out: Path) -> None:
    """The front of a site alone, for reports that lie in `out`/TARGET.

    `without_report` says why, for each of the run's other targets.
    """
    runs = [
        Run(each, each.target.name, f"{quote(each.target.name)}/report.html") for each in reports
    ]
    folder = Folder(out)
    with folder.alone():
        # First, since a page that cannot be replaced must not stay.
        folder.withdraw([name for name in folder.ours() if name in (_INDEX, _BADGE)], {})
        folder.write(front(runs, without_report), stale_under=_RUNS)


def front(runs: Sequence[Run], without_report: Mapping[str, str]) -> dict[str, bytes]:
    """The matrix and the badge, by the names of their files."""
    verdicts: list[RunVerdict] = [_for_a_badge(run.report) for run in runs]
    if without_report:
        verdicts.append("incomplete")
    return {
        _INDEX: matrix_page(runs, dict(without_report)).encode(),
        _BADGE: _badge(min(verdicts, key=list(RUN_VERDICTS).index)),
    }


def matrix_files(names: Collection[str]) -> list[str]:
    """Those of a folder's files that are a run's matrix. A site has its own copies of its runs."""
    is_site = any(name.startswith(f"{_RUNS}/") for name in names)
    return [name for name in names if name in (_INDEX, _BADGE) and not is_site]


def _free_name(report: Report, taken: Collection[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", report.target.name.lower()).strip("-")[:40] or "run"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _linking_only(whole: Report, files: Collection[str]) -> Report:
    """A report that names no file but these, so that its page has no dead link."""
    report = whole.model_copy(deep=True)
    for result in report.requirements:
        if result.counterexample not in files:
            result.counterexample = None
        if result.failure and result.failure.standalone not in files:
            result.failure.standalone = None
        if result.failure and any(f"{result.failure.repro}/{n}" not in files for n in REPRO_FILES):
            result.failure.repro = None
        if result.failure:
            result.failure.attachments = [e for e in result.failure.attachments if e in files]
    return report


def _brought_up(old: Report, folder: Path) -> Report:
    """An older report, with the C functions that it lacks, and replays of the cases in `folder`."""
    report = old.model_copy(deep=True)
    known = (api_named(api.name) for api in report.apis if api.name in API_NAMES)
    needs = {each.id: each.needs for api in known for each in api.requirements}
    for result in report.requirements:
        result.functions = result.functions or list(needs.get(result.id, ()))
        if (failure := result.failure) and (case := result.counterexample):
            copy = quoted(from_here(folder / case))
            failure.replay = failure.replay.replace(f" {quoted(case)}", f" {copy}", 1)
    return report


def _case_files(report: Report, source: Path) -> Iterator[tuple[str, bytes]]:
    for name in case_paths(report):
        # A report.json may travel alone, and a page or its script must not pass for a case.
        is_known = (
            name.endswith((".jsonl", ".c", ".tflite", ".npz")) or Path(name).name in REPRO_FILES
        )
        if is_known and (source / name).is_file():
            yield name, read_limited(source / name, unzip=False)


def _for_a_badge(report: Report) -> RunVerdict:
    """It has room for one word, and a failure matters more than the early stop that followed."""
    failed = any(result.verdict == "fail" for result in report.requirements)
    return "fails" if failed else report.verdict


def _badge(verdict: RunVerdict) -> bytes:
    return render("badge.svg", verdict=verdict, words=RUN_VERDICTS[verdict].lower()).encode()
