"""Cases of one fixed shape, through npucheck and through a bare echo."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.process import _api as process
from npucheck.apis.process._drawing import layout
from npucheck.apis.process._profile import Profile as ProcessProfile
from npucheck.apis.process._stage import FLOAT32
from npucheck.config._config import load_config
from npucheck.core._case import Case
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from npucheck.session._launch import build_for
from npucheck.session._session import Session
from npucheck.suite._suite import Suite
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.wire._calls import with_deadline
from npucheck.wire._frames import Kind

_ECHOES_IN_FLIGHT = 48


@dataclass(frozen=True)
class Workload:
    """Everything but the shape is drawn afresh for each case, as in a run."""

    name: str
    make: Callable[[Dice], Case | None]
    cases: int


def _declared(symbol: str) -> Callable[[Dice], Case | None]:
    kernel = API.scopes[symbol].kernel
    return partial(draw_case, kernel, Profile(), pinned=kernel.family.workload)


def _quantize(dice: Dice) -> Case:
    kernel = process.API.judges["syn_preprocess_quantize_int8"].kernel
    case = draw_case(kernel, ProcessProfile(), dice, layout([200], FLOAT32) | {"spare": 0})
    assert case
    return case


QUANTIZE = Workload("quantize, 200 floats", _quantize, 8000)
ADD = Workload("add, 200 elements", _declared("arm_elementwise_add_s8"), 8000)
CONVOLUTION = Workload("convolution, 8x8x16 by 16 3x3", _declared("arm_convolve_wrapper_s8"), 600)


@contextmanager
def sample_on(target: str) -> Iterator[Session]:
    config = load_config()
    with Session(config, target, build_for(config, target)) as session:
        yield session


def requests(session: Session, count: int, workload: Workload = QUANTIZE) -> list[bytes]:
    """Whole CALL messages, with a deadline of five seconds."""
    dice = Dice(1, 1024)
    cases = filter(None, (workload.make(dice) for _ in range(count)))
    return [with_deadline(session.prepare(case).messages[0], 5) for case in cases]


def judged_rate(session: Session, workload: Workload, seed: int) -> float:
    """Generation, transport and oracle, by the same code as in a run."""
    tally = Tally()
    suite = Suite(session, Plan(seed=seed), "benchmark", tally)
    started = time.perf_counter()
    suite.explore(workload.make, cases=workload.cases, large=0)
    suite.drain()
    assert not tally.failed
    return tally.cases.total() / (time.perf_counter() - started)


def bare_rate(session: Session, workload: Workload, kind: Kind) -> float:
    """Ready-made requests, overlapped as in a run: the most that the link or device can do."""
    link, messages = session.link, requests(session, _ECHOES_IN_FLIGHT, workload)
    started = time.perf_counter()
    for message in messages:
        link.post(message, kind)
    for number in range(workload.cases + len(messages)):
        message = messages[number % len(messages)]
        assert link.collect(10) == message or kind == Kind.CALL
        if number < workload.cases:
            link.post(message, kind)
            if number % _ECHOES_IN_FLIGHT == _ECHOES_IN_FLIGHT // 2:
                link.send_unsent()
    return (workload.cases + len(messages)) / (time.perf_counter() - started)
