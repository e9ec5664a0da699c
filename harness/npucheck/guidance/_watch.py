"""Runs a test's judged calls again on the traced device, to see what they reached."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from npucheck.core._case import Case
from npucheck.guidance._reach import Holder, Reach
from npucheck.session._request import Request
from npucheck.session._tracer import MOST_STEPS, Tracer
from npucheck.wire._traces import Trace

_BATCH, _GROUP = 32, 8
# Large calls seldom reach what small ones do not, and take most of the time.
_MOST_MEMORY = 24 << 10
_STEPS_AT_FIRST, _STEPS_FOR_EACH_CALL = 500_000, 2_000
_STEPS_OF_A_LONG_CALL = 4_000_000
_MOST_CRASHES = 24


class Watch:
    """Unless it is to trace `every_call`, it takes the smaller ones, as far as its budget goes.

    `tables` are the sites whose rows are told apart.
    """

    def __init__(self, tracer: Tracer, *, every_call: bool) -> None:
        self.code = tracer.code
        self.reach = Reach(tracer.code)
        self.tables: list[int] = []
        self._known: dict[int, Trace] = {}
        self._tracer = tracer
        self._every_call = every_call
        self._waiting: list[Request] = []
        self._steps_left = _STEPS_AT_FIRST
        self._crashes = 0
        tracer.reboot()

    @property
    def has_given_up(self) -> bool:
        """Each crash costs a restart."""
        return self._crashes > _MOST_CRASHES

    @contextmanager
    def knowing(self, traces: Iterable[tuple[Case, Trace]]) -> Iterator[None]:
        """Those cases need not be traced again when they are judged."""
        self._known = {id(case.args): trace for case, trace in traces}
        try:
            yield
        finally:
            self._known = {}

    def note_judged(self, request: Request) -> None:
        if trace := self._known.get(id(request.case.args)):
            self.add_judged(request, trace)
        elif self._every_call or (request.memory <= _MOST_MEMORY and not self.has_given_up):
            self._waiting.append(request)
        if len(self._waiting) >= _BATCH:
            self.catch_up()

    def catch_up(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._steps_left += _STEPS_FOR_EACH_CALL * len(waiting)
        if not self._every_call:
            waiting.sort(key=lambda request: request.memory)
        for start in range(0, len(waiting), _GROUP):
            if start and self._steps_left < 0 and not self._every_call:
                break
            group = waiting[start : start + _GROUP]
            most_steps = MOST_STEPS if self._every_call else _STEPS_OF_A_LONG_CALL
            for request, trace in zip(group, self.trace(group, most_steps), strict=True):
                self._steps_left -= trace.steps
                self.add_judged(request, trace)

    def add_judged(self, request: Request, trace: Trace) -> None:
        self.reach.add_judged(Holder(trace.steps, request.memory, request.case), trace)

    def trace(
        self, requests: Sequence[Request], most_steps: int, *, operands: bool = False
    ) -> list[Trace]:
        traces = self._tracer.trace(
            requests, operands=operands, tables=self.tables, most_steps=most_steps
        )
        self._crashes += sum(trace.crashed and bool(trace.marks) for trace in traces)
        return traces
