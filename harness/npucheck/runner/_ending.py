"""How a run ends for whoever started it: the summary, and the exit status."""

from rich.console import Console
from rich.text import Text

from npucheck.core._errors import BenchError, SetupError
from npucheck.report._against import regressed
from npucheck.report._model import Report
from npucheck.report._terminal import print_line, print_summary
from npucheck.report._text import printable_lines
from npucheck.runner._run import Run


def exit_status(run: Run, report: Report) -> int:
    """A failure is one with or without its report, but a pass that left none is incomplete."""
    if regressed(report.against) if report.against else report.verdict == "fails":
        return 1
    if report.verdict == "incomplete":
        return run.tally.trouble_status
    return BenchError.exit_status if run.write_error else 0


def print_ending(run: Run, report: Report, console: Console) -> None:
    lost = isinstance(run.write_error, SetupError)
    shown = report.model_copy(deep=True)
    for result in shown.requirements:
        if result.failure and lost:
            result.failure.replay, result.failure.repro = "", None
            result.failure.attachments = []
    print_summary(shown, console, None if lost else run.plan.out)
    if run.write_error:
        words = str(run.write_error)
        if lost:
            words = f"The report could not be written: {words}\nTo repeat the run: {report.command}"
        print_line(Text(printable_lines(words), "bold yellow"), console)
