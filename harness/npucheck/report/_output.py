"""Writing a run's report in every format."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from npucheck.core._errors import BenchError, SetupError
from npucheck.report._allure import allure_results
from npucheck.report._calls import CALLS
from npucheck.report._folder import Folder
from npucheck.report._html import report_page
from npucheck.report._json import report_json
from npucheck.report._junit import junit_xml
from npucheck.report._load import load_report
from npucheck.report._markdown import summary_markdown
from npucheck.report._model import Report
from npucheck.report._site import matrix_files

PREVIOUS = "previous-report.json"
_ALLURE = "allure-results"
_FORMATS: dict[str, Callable[[Report], str]] = {
    "report.json": report_json,
    "report.html": report_page,
    "junit.xml": junit_xml,
    "summary.md": summary_markdown,
}


def retire_report(out: Path) -> None:
    """Leave nothing in `out` that could be taken for the report of the run that is starting.

    This comes before all that can fail, since a run that is killed cannot clear up. Only
    report.json is kept, as `PREVIOUS`, with its calls: the rest is drawn from it, and a glob in a
    CI job would find a junit.xml under any name or folder.
    """
    folder = Folder(out)
    if not _report_files(folder):
        return
    try:
        with folder.alone():
            renamed = (
                {"report.json": PREVIOUS, CALLS: f"previous-{CALLS}"}
                if _is_worth_keeping(out)
                else {}
            )
            folder.withdraw(_report_files(folder), renamed)
    except SetupError as error:
        raise SetupError(f"{error} The report there is from an earlier run.") from None


def _make_way(folder: Folder, out: Path) -> None:
    """Nobody has had time to read either earlier report, so neither is lost."""
    if _is_worth_keeping(out):
        folder.set_aside(PREVIOUS)
        folder.withdraw(["report.json"], {"report.json": PREVIOUS})


def _report_files(folder: Folder) -> list[str]:
    ours = folder.ours()
    allure = [name for name in ours if name.startswith(f"{_ALLURE}/")]
    return [name for name in (*_FORMATS, CALLS) if name in ours] + matrix_files(ours) + allure


def _is_worth_keeping(out: Path) -> bool:
    """A run that judged nothing, as for a missing tool, does not push out one that did."""
    try:
        return load_report(out).cases > 0
    except SetupError:
        return not (out / PREVIOUS).exists()


def check_out_dir(out: Path) -> None:
    """Raise SetupError now, and not after the run, if the report could not be written to `out`."""
    Folder(out).check([*_FORMATS, f"{_ALLURE}/environment.properties"], ["cases", "repro", _ALLURE])


def write_outputs(
    report: Report, out: Path, case_files: Mapping[str, str | bytes], matrix: str | None = None
) -> None:
    """`case_files` maps paths such as `cases/<id>.jsonl` to their contents. Earlier cases stay.

    Raises SetupError if there is no report, and BenchError if it only lacks Allure's results.
    """
    folder = Folder(out)
    with folder.alone():
        texts = {name: each for name, each in case_files.items() if isinstance(each, str)}
        cases = {name: each for name, each in case_files.items() if isinstance(each, bytes)}
        cases |= {name: text.encode() for name, text in texts.items()}
        writers = dict(_FORMATS)
        writers["report.html"] = partial(report_page, site_index=matrix)
        formats = {name: render(report).encode() for name, render in writers.items()}
        if "report.json" in folder.ours():  # Of a run that ended while this one went on.
            _make_way(folder, out)
        for name, content in cases.items():
            folder.keep_if_foreign(name, content)
        # Allure has many files, so the rest is made safe first, with no stale results beside it.
        folder.write(cases | formats, stale_under=_ALLURE)
        try:
            (out / "cases").mkdir(exist_ok=True)
            results = allure_results(report, texts)
            folder.write({f"{_ALLURE}/{name}": text.encode() for name, text in results})
        except (SetupError, OSError) as error:
            raise BenchError(f"The report is written, but not Allure's results: {error}") from None
