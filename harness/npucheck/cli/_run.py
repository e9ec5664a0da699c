"""`npucheck run` on one target."""

import importlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from rich import progress as bars
from rich.console import Console

from npucheck.cli._workers import default_workers
from npucheck.config._config import SAMPLE_NOTICE
from npucheck.core._errors import BenchError
from npucheck.report._model import Report
from npucheck.report._terminal import print_line
from npucheck.report._text import duration, printable
from npucheck.runner import _interrupts as interrupts
from npucheck.runner._ending import exit_status, print_ending
from npucheck.runner._run import Run
from npucheck.verdict._plan import Plan

INTERRUPTED = "the run was interrupted"
_LOG_EVERY_SECONDS = 5


def run_command(plan: Plan, console: Console, *, choose_workers: bool) -> int:
    ended = run_target(plan, console, choose_workers=choose_workers)
    if ended:
        print_ending(*ended, console)
    else:
        print_line(f"Stopped: {INTERRUPTED} before any case was judged", console)
    interrupts.answered()
    return exit_status(*ended) if ended else BenchError.exit_status


def run_target(plan: Plan, console: Console, *, choose_workers: bool) -> tuple[Run, Report] | None:
    """Test, and write the report. None if an interrupt came before there was any result.

    With `choose_workers`, the plan's number of workers gives way to one that suits the run.
    """
    with interrupts.interruptible():
        run = Run(plan)
    with closing(run):
        if run.tests_the_sample:
            print_line(SAMPLE_NOTICE, console)
        name = printable(run.implementation_name)
        print_line(f"Checking {name} on {plan.target}: {plan.effort}, seed {plan.seed}", console)
        try:
            with interrupts.interruptible():
                _test(run, console, choose_workers=choose_workers)
        except KeyboardInterrupt:
            run.tally.trouble = INTERRUPTED
            if not (run.tally.cases.total() or run.tally.failed):
                return None
        return run, run.finish()


def _test(run: Run, console: Console, *, choose_workers: bool) -> None:
    with console.status("Building and starting the target"), ThreadPoolExecutor() as pool:
        # It loads while the build waits for the compiler.
        pool.submit(importlib.import_module, "pytest")
        run.start()
    for note in run.config.profile_notes:
        print_line(printable(note), console)
    if not run.tally.trouble:
        from npucheck.runner._controller import run_tests

        if choose_workers:
            run.plan.workers = default_workers(run)
        with _progress(console) as progress:
            run_tests(run, progress)


@contextmanager
def _progress(console: Console) -> Iterator[Callable[[int, int, int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    started = last_line = time.monotonic()
    columns = bars.BarColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=None)

        def update(done: int, tests: int, cases: int) -> None:
            nonlocal last_line
            now = time.monotonic()
            left = duration((now - started) * (tests - done) / done)
            text = f"{done} of {tests} tests, {cases:,} cases, about {left} left"
            bar.update(task, completed=done, total=tests, description=text)
            if not console.is_terminal and done < tests and now - last_line > _LOG_EVERY_SECONDS:
                last_line = now
                print_line(text, console)

        yield update
