"""Running the suite many times over, each time in a forked process that has the imports warm."""

import gc
import importlib
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from npucheck.core._catalog import API_NAMES, api_named
from npucheck.report._model import Report
from npucheck.runner._controller import run_tests
from npucheck.runner._run import Run
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally

T = TypeVar("T")
U = TypeVar("U")

# Hangs are common here, and no call of the sample comes near this.
HANG_SECONDS = 0.5
_TRIAL_SECONDS = 900


def run_suite(plan: Plan) -> tuple[Report, Tally]:
    with closing(Run(plan)) as run:
        run.start()
        if not run.tally.trouble:
            run_tests(run, lambda done, tests, cases: None)
        return run.finish(), run.tally


def in_parallel(trial: Callable[[T], U], subjects: Iterable[T], jobs: int) -> Iterator[U]:
    for api in API_NAMES:
        api_named(api)
    for module in ("_under_pytest", "_worker"):
        importlib.import_module(f"npucheck.runner.{module}")
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(jobs, maxtasksperchild=1) as pool:
        for pending in [pool.apply_async(trial, (subject,)) for subject in subjects]:
            yield pending.get(_TRIAL_SECONDS)
