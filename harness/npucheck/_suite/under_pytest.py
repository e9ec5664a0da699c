"""Sets a pytest run of the conformance tests up, whoever started it."""

import secrets
from pathlib import Path

import pytest
from rich.console import Console

from npucheck._errors import NpucheckError
from npucheck._paths import CONFORMANCE
from npucheck._suite.controller import PLAN_KEY, Controller
from npucheck._suite.plan import Plan
from npucheck._suite.run import EXIT_STATUS, Run
from npucheck._suite.worker import Worker
from npucheck.report._terminal import print_summary
from npucheck.targets._process import die_with_parent


@pytest.fixture
def suite() -> None:
    """Only a name for pytest to find: the worker passes the real one when it calls the test."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "covers: the requirements that a conformance test is for")
    handed_over = getattr(config, "workerinput", None)
    if handed_over is not None:
        if PLAN_KEY not in handed_over:
            raise pytest.UsageError("name the conformance folder on the command line")
        if handed_over["npucheck-is-local"]:
            die_with_parent()
        plan = Plan.model_validate_json(handed_over[PLAN_KEY])
        number = int(handed_over["workerid"].removeprefix("gw"))
        config.pluginmanager.register(Worker(plan, number=number))
        _find_tests(config, plan)
        return
    plugins = config.pluginmanager.get_plugins()
    controller = next((each for each in plugins if isinstance(each, Controller)), None)
    if controller is None and not (config.option.collectonly or config.option.help):
        controller = _start_from_options(config)
    if controller:
        controller.attach(config)
        _find_tests(config, controller.run.plan)


def _find_tests(config: pytest.Config, plan: Plan) -> None:
    if config.option.noconftest:
        config.args = [str(CONFORMANCE / api) for api in plan.apis]


def _start_from_options(config: pytest.Config) -> Controller:
    option = config.option
    plan = Plan(
        config=option.npucheck_config,
        target=option.npucheck_target,
        effort=option.npucheck_effort,
        seed=secrets.randbelow(1 << 31) if option.npucheck_seed is None else option.npucheck_seed,
        workers=len(config.getoption("tx", None) or [None]),
        out=option.npucheck_out or Path("reports/local") / option.npucheck_target,
    )
    try:
        run = Run(plan)
        config.add_cleanup(run.close)
        run.start()
    except NpucheckError as error:
        pytest.exit(str(error), error.exit_status)
    if run.tally.trouble:
        pytest.exit(run.tally.trouble, EXIT_STATUS["incomplete"])
    controller = Controller(run)
    config.pluginmanager.register(controller)
    config.pluginmanager.register(_Summary(run))
    return controller


class _Summary:
    """What `npucheck run` does after pytest, for when pytest is run by itself."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._report = self._run.finish()
        session.exitstatus = EXIT_STATUS.get(self._report.verdict, session.exitstatus)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        console = Console(highlight=False)
        with console.capture() as captured:
            print_summary(self._report, console, self._run.plan.out)
        terminalreporter.write(captured.get())
