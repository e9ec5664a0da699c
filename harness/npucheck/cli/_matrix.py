"""`npucheck run` on several targets: each in turn, then a matrix of them all."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from npucheck.cli._outputs import claim_out
from npucheck.cli._run import INTERRUPTED, run_target
from npucheck.config._config import load_config
from npucheck.config._user_paths import without_local_paths
from npucheck.core._errors import BenchError, NpucheckError, SetupError, explained
from npucheck.report._groups import groups
from npucheck.report._layers import conclusion
from npucheck.report._model import Report
from npucheck.report._site import check_matrix_dir, write_matrix
from npucheck.report._terminal import STYLES, print_groups, print_heading, print_line
from npucheck.report._text import printable, printable_lines
from npucheck.runner import _interrupts as interrupts
from npucheck.runner._ending import exit_status, print_ending
from npucheck.targets._settings import WITH_PORT
from npucheck.verdict._plan import Plan


def matrix_command(
    common: Plan, targets: Sequence[str], out: Path, console: Console, *, choose_workers: bool
) -> int:
    """Returns the worst status, which is the highest."""
    with interrupts.interruptible():
        config = load_config(common.config)
        plans = _plans(common, {name: config.target(name).kind for name in targets}, out)
        of_the_model = common.with_model_api(config)
        of_the_model.survey_model()
        of_the_model.whole_model()
        check_matrix_dir(out)
    matrix = _Matrix(targets, out, config.folder)
    for plan in plans:
        if not interrupts.asked():
            matrix.run(plan, console, choose_workers=choose_workers)
    matrix.print_verdicts(console)
    interrupts.answered()
    return matrix.status()


def _plans(common: Plan, kinds: dict[str, str], out: Path) -> list[Plan]:
    """--port goes to the targets that can take it."""
    if common.port is not None and not any(kind in WITH_PORT for kind in kinds.values()):
        raise SetupError("none of these targets has a port: did you mean --target serial?")
    return [
        common.model_copy(
            update={
                "target": name,
                "out": out / name,
                "matrix": "../" * len(Path(name).parts) + "index.html",
                "port": common.port if kind in WITH_PORT else None,
            }
        )
        for name, kind in kinds.items()
    ]


class _Matrix:
    """The page is written after each target, so that a kill loses only the rest."""

    def __init__(self, targets: Sequence[str], out: Path, config_folder: Path) -> None:
        self._out = out
        self._config_folder = config_folder
        self._statuses = dict.fromkeys(targets, BenchError.exit_status)
        self._reports: dict[str, Report] = {}
        self._without_report = dict.fromkeys(targets, "the run ended before this target's turn")
        self._write_error: SetupError | None = None

    def run(self, plan: Plan, console: Console, *, choose_workers: bool) -> None:
        target = plan.target
        try:
            claim_out(plan.out, [target])
            ended = run_target(plan, console, choose_workers=choose_workers)
        except KeyboardInterrupt:
            ended = None
        except (NpucheckError, OSError) as raised:
            error = explained(raised)
            self._record(target, error.exit_status, str(error))
            print_line(Text(printable_lines(f"{target}: {error}\n"), "red"), console)
            return
        if ended is None:
            self._record(target, BenchError.exit_status, INTERRUPTED)
            return
        run, self._reports[target] = ended
        lost = isinstance(run.write_error, SetupError)
        why = f"its report could not be written: {run.write_error}" if lost else None
        self._record(target, exit_status(*ended), why)
        print_ending(*ended, console)
        console.print()

    def status(self) -> int:
        return max(self._statuses.values()) or (BenchError.exit_status if self._write_error else 0)

    def print_verdicts(self, console: Console) -> None:
        if interrupts.asked() and not self._reports:
            print_line(f"Stopped: {INTERRUPTED} before any case was judged", console)
            return
        print_groups(groups(list(self._reports.values())), console, list(self._reports))
        print_heading("Targets", "default", console)
        width = max(len(printable(name)) for name in self._statuses)
        for name, status in self._statuses.items():
            if report := self._reports.get(name):
                outcome = (str(report.verdict), STYLES[report.verdict])
            else:
                why = self._without_report[name].partition("\n")[0].removesuffix(":")
                outcome = (f"no report: {printable(why)}", "yellow")
            label = f"  {printable(name):<{width}}  status {status}  "
            print_line(Text.assemble(label, outcome), console)
        for sentence in filter(None, map(conclusion, self._reports.values())):
            print_line(Text(printable(sentence), "bold"), console)
        if self._write_error:
            words = f"The matrix could not be written: {self._write_error}"
            print_line(Text(words, "bold yellow"), console)
        else:
            print_line(printable(f"Matrix: {self._out / 'index.html'}"), console)

    def _record(self, target: str, status: int, why_no_report: str | None) -> None:
        self._statuses[target] = status
        if why_no_report is None:
            del self._without_report[target]
        else:
            self._without_report[target] = why_no_report
        written = [each for name, each in self._reports.items() if name not in self._without_report]
        reasons = {
            name: without_local_paths(why, self._config_folder)
            for name, why in self._without_report.items()
        }
        try:
            write_matrix(written, reasons, self._out)
            self._write_error = None
        except SetupError as error:
            self._write_error = error
