"""The pytest plugin that runs conformance tests on one device."""

import gc
import importlib
import inspect
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

import pytest

from npucheck.against._baseline import open_baseline
from npucheck.against._comparison import Comparison
from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import NpucheckError
from npucheck.core._paths import CONFORMANCE
from npucheck.core._requirement import Requirement
from npucheck.guidance._corpus import name_in_corpus
from npucheck.report._text import printable
from npucheck.runner._against import has_a_baseline, record_changes
from npucheck.runner._findings import Findings
from npucheck.runner._interrupts import leave_to_controller
from npucheck.runner._reduce import Reducer
from npucheck.runner._worker_stop import STOP_KEY, WorkerStop
from npucheck.session._launch import build_for
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer
from npucheck.suite._crash_limits import TestCutShortError
from npucheck.suite._suite import Suite, each_of
from npucheck.targets._process import die_with_parent
from npucheck.verdict._plan import PLAN_KEY, Plan
from npucheck.verdict._tally import TALLY_JSON, TALLY_PROPERTY, Tally
from npucheck.verdict._waivers import Waivers

_ALLOCATIONS_BETWEEN_COLLECTIONS = 150_000
_FEW_TESTS = 4


def covered_by(item: pytest.Item) -> tuple[Requirement, ...]:
    return tuple(r for mark in item.iter_markers("covers") for r in mark.kwargs["requirements"])


def join_controller(config: pytest.Config, handed_over: Mapping[str, Any]) -> None:
    """Set this pytest-xdist worker up from what the controller sent."""
    if PLAN_KEY not in handed_over:
        raise pytest.UsageError("name the conformance folder on the command line")
    plan_json, is_local = handed_over[PLAN_KEY]
    if is_local:
        die_with_parent()
        leave_to_controller()
    number = int(handed_over["workerid"].removeprefix("gw"))
    worker = Worker(Plan.model_validate_json(plan_json), number=number)
    worker.stop.listen(handed_over[STOP_KEY], worker.tallies_as_json)
    config.pluginmanager.register(worker)


class Worker:
    """It keeps its tests' tallies, since an interrupt may come before they are reported."""

    def __init__(self, plan: Plan, session: Session | None = None, number: int = 0) -> None:
        self.plan = plan
        self.stop = WorkerStop()
        self._tallies: list[Tally] = []
        self._session = session
        self._number = number
        self._cleanup = ExitStack()
        self._reduced = dict(plan.already_reduced)
        self._trouble: NpucheckError | None = None

    def tallies_as_json(self) -> list[str]:
        return [TALLY_JSON.dump_json(tally).decode() for tally in self._tallies]

    def pytest_configure(self, config: pytest.Config) -> None:
        # `npucheck run` names no folder, since xdist would try to copy it to another host.
        if config.option.noconftest:
            folders = [api if api in API_NAMES else "declared" for api in self.plan.apis]
            if self.plan.model:
                folders = ["tflite/test_whole_model.py" if self.plan.runs_whole_model else "model"]
            config.args = [str(CONFORMANCE / folder) for folder in dict.fromkeys(folders)]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """A test that takes `own_kernel` is run for each kernel that the user has declared.

        One that takes `model_layer` is run for each layer of the model.
        """
        if "own_kernel" in metafunc.fixturenames:
            apis = self.plan.load_config().apis
            own = [apis[name] for name in self.plan.apis if name not in API_NAMES]
            scopes = [scope for api in own for scope in api.calls.values()]
            metafunc.parametrize("own_kernel", each_of(scopes))
        if "model_layer" in metafunc.fixturenames:
            from npucheck.suite._layers import each_layer

            survey = self.plan.survey_model()
            metafunc.parametrize("model_layer", each_layer(survey) if survey else [])

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [
            item
            for item in items
            if not covered_by(item)
            or self.plan.runs_whole_model
            or any(map(self.plan.selects, covered_by(item)))
        ]
        if len(items) > _FEW_TESTS:  # One of them will want it.
            importlib.import_module("npucheck.suite._examples")
        # All that is loaded stays for the whole run, so the collector need not look at it again.
        gc.freeze()
        # Cases leave next to no cycles, and those in flight would be looked over again and again.
        self._cleanup.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)

    def pytest_unconfigure(self) -> None:
        self._cleanup.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        covered = covered_by(pyfuncitem)
        if not covered:
            return None
        with self.stop.testing():
            tally = self._tally_test(pyfuncitem, covered)
        if tally.cases:
            gc.collect()  # A test's parts refer to each other, and hold its failing calls.
        self._set_outcome(tally)
        return True

    def _tally_test(self, item: pytest.Function, covered: tuple[Requirement, ...]) -> Tally:
        started = time.perf_counter()
        serial = f"{self._number}.{len(self._tallies)}"
        tally = Tally(unfinished={each.id for each in covered}, serial=serial)
        self._tallies.append(tally)
        try:
            self._run_test(item, covered, tally)
        except NpucheckError as error:
            self._trouble = error
            tally.trouble, tally.trouble_status = str(error), error.exit_status
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1].name
            reason = f"a bug in npucheck, in {where}: {error!r:.300}"
            tally.errors = dict.fromkeys(tally.unfinished or tally.finished, reason)
            raise
        finally:
            if self._session:
                tally.take_from(self._session.link)
            tally.seconds[covered[0].api] = time.perf_counter() - started
            item.user_properties.append((TALLY_PROPERTY, TALLY_JSON.dump_json(tally).decode()))
        return tally

    def _run_test(
        self, item: pytest.Function, covered: tuple[Requirement, ...], tally: Tally
    ) -> None:
        with self.stop.stoppable():
            session = self._open()
        if not any(session.hello.symbols.issuperset(each.needs) for each in covered):
            tally.unfinished.clear()
            return
        names = [name for name in inspect.signature(item.obj).parameters if name != "suite"]
        arguments = {name: item.funcargs[name] for name in names}
        name = f"{item.path.parent.name} {item.name}"
        suite = Suite(session, self.plan, name, tally, self._waivers, self._tracer)
        if self._baseline:
            suite.loop.comparison = Comparison(session, self._baseline, self.plan, tally.compared)
        findings = None
        try:
            try:
                with self.stop.stoppable():
                    test = partial(item.obj, suite=suite, **arguments)
                    self._draw_cases(item, session, suite, test)
                    suite.loop.explain(self._tracer)
            finally:
                findings = Findings(session, self.plan, self._waivers, suite.loop, self._reduced)
            with self.stop.stoppable():
                findings.reduce()
                if comparison := suite.loop.comparison:
                    reducer_of = partial(Reducer, session, suite.loop)
                    record_changes(comparison, session, self.plan, tally.compared, reducer_of)
        finally:
            # However the test ended, what it saw is kept.
            if findings:
                findings.add_to(tally)

    @cached_property
    def _baseline(self) -> Session | None:
        if not (self.plan.baseline and has_a_baseline(self.plan)):
            return None
        old = open_baseline(self.plan.baseline, self._open().config, self.plan)
        self._cleanup.callback(old.close)
        return old

    @cached_property
    def _waivers(self) -> Waivers:
        return Waivers(self.plan, self._open())

    def _draw_cases(
        self, item: pytest.Function, session: Session, suite: Suite, test: Callable[[], None]
    ) -> None:
        tally = suite.tally
        session.abandon()
        # No test then depends on which ran before it, and so on the number of workers.
        session.reboot()
        session.impatient = True
        api = covered_by(item)[0].api
        name = name_in_corpus(item.name, session.config.apis[api])
        try:
            suite.guidance.send_corpus(name, tally)
            for _ in self._rounds(len(item.session.items)):
                test()
                suite.drain()
            suite.loop.look_for_leaks()
        except TestCutShortError as reason:
            tally.untestable |= dict.fromkeys(tally.unfinished, str(reason))
            tally.compared.notes.add(f"Not all of {item.name} was compared: {reason}.")
            session.abandon()
        else:
            tally.finished, tally.unfinished = tally.unfinished, set()
        finally:
            session.impatient = False
        suite.guidance.finish(name, api, tally)

    @cached_property
    def _tracer(self) -> Tracer | None:
        """A worker on another host has none."""
        if not (self.plan.traced and self.plan.traced.exists()):
            return None
        tracer = Tracer(self._open().config, self.plan.target, self.plan.traced)
        self._cleanup.callback(tracer.close)
        return tracer

    def _rounds(self, tests: int) -> Iterator[None]:
        end = time.monotonic() + self.plan.duration * self.plan.workers / tests
        for _ in range(self.plan.rounds):
            yield
        while self.plan.effort == "soak" and time.monotonic() < end:
            yield

    def _open(self) -> Session:
        if self._trouble:
            raise self._trouble
        if self._session is None:
            config, plan = self.plan.load_config(), self.plan
            # A worker on another host builds its own.
            shared = plan.firmware if plan.firmware and plan.firmware.elf.exists() else None
            firmware = shared or build_for(config, plan.target)
            session = Session(config, plan.target, firmware, self._number, plan.workers)
            self._session = self._cleanup.enter_context(session)
            # A client's first questions must not use up a test's freshly booted device.
            for api in plan.apis:
                session.client(api)
        return self._session

    def _set_outcome(self, tally: Tally) -> None:
        if tally.trouble:
            pytest.fail(f"not tested: {tally.trouble}", pytrace=False)
        # A failing test may stop the run, so only a failure that settles the verdict fails one.
        kinds = [each.kind for each in tally.failures.values()]
        if decisive := {kind.requirement for kind in kinds if self._waivers.is_decisive(kind)}:
            pytest.fail("\n".join(_in_brief(n, tally) for n in sorted(decisive)), pytrace=False)
        if kinds:
            pytest.xfail("waived, or left to the report to decide")
        if not tally.cases:
            pytest.skip(next(iter(tally.untestable.values()), "not implemented, or not applicable"))


def _in_brief(name: str, tally: Tally) -> str:
    if name not in tally.findings:
        return f"{name}: fails as it did earlier in the run"
    failure = tally.findings[name].failure
    return "\n  ".join(map(printable, [f"{name}: {failure.message}", *failure.calls]))
