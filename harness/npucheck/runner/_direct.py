"""A run that pytest itself was asked for, as in `pytest conformance`."""

import os
import secrets

import pytest
from rich.console import Console

from npucheck.core._errors import BenchError, NpucheckError
from npucheck.core._paths import default_out
from npucheck.report._output import retire_report
from npucheck.runner._controller import Controller
from npucheck.runner._ending import exit_status, print_ending
from npucheck.runner._run import Run
from npucheck.verdict._plan import Plan


def start_from_options(config: pytest.Config) -> None:
    option = config.option
    out = option.npucheck_out or default_out(option.npucheck_target)
    plan = Plan(
        config=option.npucheck_config,
        target=option.npucheck_target,
        effort=option.npucheck_effort,
        seed=secrets.randbelow(1 << 31) if option.npucheck_seed is None else option.npucheck_seed,
        workers=len(config.getoption("tx", None) or [None]),
        guide=os.environ.get("NPUCHECK_GUIDE") != "0",
        out=out,
    )
    try:
        retire_report(out)
        run = Run(plan)
        config.add_cleanup(run.close)
        run.start()
    except NpucheckError as error:
        pytest.exit(str(error), error.exit_status)
    except KeyboardInterrupt:
        pytest.exit("the run was interrupted", BenchError.exit_status)
    if run.tally.trouble:
        pytest.exit(run.tally.trouble, BenchError.exit_status)
    config.pluginmanager.register(Controller(run))
    config.pluginmanager.register(_Summary(run))


class _Summary:
    """What `npucheck run` does after pytest, for when pytest is run by itself."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._report = self._run.finish()
        session.exitstatus = exit_status(self._run, self._report) or session.exitstatus

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        console = Console(highlight=False)
        with console.capture() as captured:
            print_ending(self._run, self._report, console)
        terminalreporter.write(captured.get())
