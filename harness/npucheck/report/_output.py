"""Writing a run's report in every format."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from npucheck.report._allure import allure_results
from npucheck.report._folder import Folder
from npucheck.report._html import report_page
from npucheck.report._json import report_json
from npucheck.report._junit import junit_xml
from npucheck.report._markdown import summary_markdown
from npucheck.report._model import Report

_ALLURE = "allure-results"
_FORMATS = {
    "report.json": report_json,
    "report.html": report_page,
    "junit.xml": junit_xml,
    "summary.md": summary_markdown,
}


def check_out_dir(out: Path) -> None:
    """Raise SetupError now, and not after the run, if the report could not be written to `out`."""
    Folder(out).check([*_FORMATS, f"{_ALLURE}/environment.properties"], ["cases", _ALLURE])


def write_outputs(report: Report, out: Path, case_files: Mapping[str, str]) -> None:
    """`case_files` maps paths such as `cases/<id>.jsonl` to their text. Earlier cases stay."""
    folder = Folder(out)
    with folder.alone(), ThreadPoolExecutor() as background:
        allure = background.submit(allure_results, report, case_files)
        cases = {name: text.encode() for name, text in case_files.items()}
        formats = {name: render(report).encode() for name, render in _FORMATS.items()}
        for name, content in cases.items():
            folder.keep_if_foreign(name, content)
        # Allure takes longest, so the rest is made safe first, with no stale results beside it.
        folder.write(cases | formats, stale_under=_ALLURE)
        folder.write({f"{_ALLURE}/{name}": text.encode() for name, text in allure.result().items()})
        (out / "cases").mkdir(exist_ok=True)
