"""The branches that calls take in the traced build, by which bugs are told apart."""

from collections.abc import Sequence
from contextlib import suppress

from npucheck.core._errors import BenchError
from npucheck.explain._calls import Call
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer

_FAILURES_TRACED, _PASSES_TRACED = 10, 60


class Paths:
    def __init__(self, session: Session, tracer: Tracer | None) -> None:
        self._session = session
        self._tracer = tracer
        self._taken: dict[Call, set[int]] = {}

    @property
    def are_traced(self) -> bool:
        return any(self._taken.values())

    def only_of(self, failing: Sequence[Call], passing: Sequence[Call]) -> set[int]:
        """Those that all of some failing calls take, and none of the first that pass."""
        smallest = sorted(failing, key=lambda call: call.size)[: 4 * _FAILURES_TRACED]
        failed = self._traced(smallest[:: -(-len(smallest) // _FAILURES_TRACED) or 1])
        passed = self._traced(passing[:_PASSES_TRACED]) if failed else []
        return set.intersection(*failed).difference(*passed) if passed else set()

    def _traced(self, calls: Sequence[Call]) -> list[set[int]]:
        cases = {call: call.case for call in calls if call.case and call not in self._taken}
        if self._tracer and cases:
            with suppress(CannotRunError, BenchError):
                traces = self._tracer.trace([*map(self._session.prepare, cases.values())])
                self._taken |= {c: each.branches for c, each in zip(cases, traces, strict=True)}
        return [self._taken[call] for call in calls if self._taken.get(call)]
