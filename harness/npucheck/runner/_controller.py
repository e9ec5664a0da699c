"""The pytest plugin that adds up the tests' tallies, and the isolated pytest behind `run`."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from npucheck.core._paths import CONFORMANCE
from npucheck.runner._interrupts import spare_workers
from npucheck.runner._run import Run
from npucheck.runner._worker_signals import WorkerSignals
from npucheck.runner._worker_stop import STOP_KEY, stop
from npucheck.verdict._plan import PLAN_KEY
from npucheck.verdict._tally import TALLY_JSON, TALLY_PROPERTY

if TYPE_CHECKING:
    from npucheck.runner._worker import Worker


_UNUSED_PLUGINS = (
    *("terminal", "cacheprovider", "logging", "faulthandler", "junitxml", "debugging", "doctest"),
    *("unittest", "unraisableexception", "threadexception", "warnings"),
    "tmpdir",  # It would delete the oldest of the folders that the user's own tests have kept.
)

# Tests done, tests in all, cases judged.
Progress = Callable[[int, int, int], None]


class Controller:
    def __init__(self, run: Run, progress: Progress = lambda done, tests, cases: None) -> None:
        self.run = run
        self.worker: Worker | None = None
        self._progress = progress
        self._session: pytest.Session | None = None
        self._counted: set[str] = set()
        self._at_work: list[Any] = []
        self._deselected = False

    def pytest_configure(self, config: pytest.Config) -> None:
        """Run the tests in this process, unless pytest-xdist is going to hand them out."""
        if config.getoption("tx", None):
            self.run.release_device()
        else:
            from npucheck.runner._worker import Worker

            self.worker = Worker(self.run.plan, self.run.session)
            config.pluginmanager.register(self.worker)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self._deselected |= bool(items)
        self.run.narrowed |= bool(items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[PLAN_KEY] = self.run.plan.model_dump_json(), bool(node.gateway.spec.popen)
        node.workerinput[STOP_KEY] = node.gateway.newchannel()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodeready(self, node: Any) -> None:
        self._at_work.append(node)
        spare_workers(True)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if node in self._at_work:
            self._at_work.remove(node)
        if error:
            self._stop(f"a worker was lost: {str(error).strip().splitlines()[-1]}")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._stop(f"the tests cannot be loaded: {report.longreprtext[-2000:]}")

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._stop(f"pytest failed: {excinfo.value!r}")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest stops a session that was asked to stop with a subclass.
        if excinfo.type is KeyboardInterrupt:
            self._stop("the run was interrupted")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Add what the tests that were under way have found."""
        try:
            answers = stop([node.workerinput[STOP_KEY] for node in self._at_work])
        finally:
            spare_workers(False)
        if self.worker and self.run.tally.trouble:
            answers.append(self.worker.tallies_as_json())
        for tallies in answers:
            if tallies is None:
                self.run.tally.notices.add(
                    "A worker did not answer when the run stopped, so its last test is left out."
                )
            for text in tallies or ():
                self._count(text)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.failed and report.keywords.get("covers"):
            self._stop(f"a test cannot be set up: {report.longreprtext[-2000:]}")
        text = dict(report.user_properties).get(TALLY_PROPERTY)
        if report.when != "call" or not isinstance(text, str) or self._session is None:
            return
        tally = self.run.tally
        self._count(text)
        if tally.errors and os.environ.get("NPUCHECK_DEBUG"):
            os.write(2, report.longreprtext.encode())
        done = len(self._counted)
        tally.ran_every_test = done == self._session.testscollected and not self._deselected
        self._progress(done, self._session.testscollected, tally.cases.total())
        if tally.trouble or (self.run.plan.fail_fast and report.failed):
            self._stop(tally.trouble)

    def _count(self, text: str) -> None:
        tally = TALLY_JSON.validate_json(text)
        if tally.serial not in self._counted:
            self._counted.add(tally.serial)
            self.run.tally.add(tally)

    def _stop(self, trouble: str | None) -> None:
        self.run.tally.trouble = self.run.tally.trouble or trouble
        if self._session:
            distributor = self._session.config.pluginmanager.get_plugin("dsession")
            (distributor or self._session).shouldstop = trouble or "failed"


def isolated_pytest(arguments: Sequence[str], plugins: Sequence[object]) -> int:
    """Take nothing from the pytest configuration, conftest or plugins of the working folder."""
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    isolation = [
        *(f"--config-file={os.devnull}", f"--rootdir={CONFORMANCE}", "--noconftest"),
        f"--confcutdir={CONFORMANCE}",  # Or it lists every folder above, at some cost.
        *("--disable-plugin-autoload", "-pnpucheck.runner._under_pytest"),
        *("--import-mode=importlib", "--assert=plain", "-s"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]
    return pytest.main([*isolation, *arguments], plugins=list(plugins))


def run_tests(run: Run, progress: Progress) -> None:
    plan = run.plan
    gateways = plan.hosts or ["popen"] * (plan.workers if plan.workers > 1 else 0)
    arguments = []
    if gateways:
        arguments += ["-pxdist.plugin", "--dist=worksteal", "--max-worker-restart=0"]
        arguments += [f"--tx={gateway}" for gateway in gateways]
    # pytest prints a traceback for a gateway that it cannot reach; the report says it better.
    with contextlib.redirect_stderr(
        sys.stderr if os.environ.get("NPUCHECK_DEBUG") else io.StringIO()
    ):
        status = isolated_pytest(arguments, [Controller(run, progress), WorkerSignals()])
    if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        run.tally.trouble = run.tally.trouble or f"pytest ended with {status!r}"
