"""The one loop: cases go in, and an outcome comes out for each, judged and counted."""

import bisect
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from npucheck.against._comparison import Comparison
from npucheck.against._sameness import Reply
from npucheck.core._case import Case, Result, tensors
from npucheck.explain._explainer import Explainer
from npucheck.report._model import LargestCall
from npucheck.search._placement import Placements
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer
from npucheck.suite._call_log import log_call
from npucheck.suite._causes import Causes
from npucheck.suite._crash_limits import CrashLimits, TestCutShortError
from npucheck.suite._link_budget import LinkBudget
from npucheck.suite._outcome import Judged, Outcome, Skipped
from npucheck.verdict import _skips as skips
from npucheck.verdict._blame import FailureKind
from npucheck.verdict._failing_case import FailingCase
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers

# The device works on one batch while the host judges the last and makes the next. To take a whole
# batch through each step in turn is also quicker, since that step's code stays in the caches.
_BATCH, _LONG_BATCH = 32, 128
_BYTES_OF_A_BATCH = 1 << 20
_CALLS_OF_A_BATCH = 4 * _BATCH
# While all passes, the host gets further ahead, so that one slow call does not hold it up.
_MOST_AHEAD, _MOST_BYTES_AHEAD = 4 * _LONG_BATCH, 8 * _BYTES_OF_A_BATCH


class Loop:
    """One test has one. `failing_cases` keeps the best case of each kind of failure, by its slot.

    What happens depends only on the cases and the seed, and never on how fast a reply comes.
    """

    def __init__(
        self, session: Session, plan: Plan, tally: Tally, waivers: Waivers, seed: int
    ) -> None:
        self.failing_cases: dict[str, tuple[FailureKind, FailingCase]] = {}
        self.link_budget: LinkBudget | None = None
        self.comparison: Comparison | None = None
        self.on_judged: Callable[[Request], None] = lambda request: None
        self._session = session
        self._plan = plan
        self._tally = tally
        self._waivers = waivers
        self._placements = Placements(seed, session.hello)
        self._causes = Causes(session, self._placements, waivers)
        self.explainer = Explainer(session, plan, seed)
        self._crash_limits = CrashLimits(
            session, plan, tally, self._placements, waivers, self.explainer
        )
        self._ranks: dict[str, tuple[int, int]] = {}
        self._passed_in_a_row = 0
        # These wait until nothing is in flight: for a probe, and for a longer deadline.
        self._to_probe: deque[Judged] = deque()
        self._overdue: deque[Case] = deque()

    def run(self, cases: Iterable[Case], *, place: bool = True) -> Iterator[Outcome]:
        """Cases are taken as the device has room, and one that is run again comes out late.

        With `place`, each gets addresses, a fence and garbage at random. May raise
        TestCutShortError.
        """
        self.explainer.are_steered = not place
        # On a link that may lose them, calls do not overlap.
        overlaps = self._session.target.reliable
        batch, memory, calls = list[Request](), 0, 0
        for case in cases:
            request = self._request(case, place=place)
            if isinstance(request, Skipped):
                self._tally.made[case.call] += 1
                self._tally.skip(case.call, request.reason)
                yield request
                continue
            batch.append(request)
            memory, calls = memory + request.memory, calls + len(request.messages)
            # Any sooner, and a short test is over before its first crash can steer a call.
            most = _LONG_BATCH if self._passed_in_a_row > 2 * _LONG_BATCH else _BATCH
            is_full = len(batch) >= most or memory > _BYTES_OF_A_BATCH or calls > _CALLS_OF_A_BATCH
            if is_full or not overlaps:
                self._post(batch)
                yield from self._judge_until(max(len(batch), self._ahead()) if overlaps else 0)
                batch, memory, calls = [], 0, 0
        self._post(batch)
        yield from self._judge_until(0)

    def prepared(self, case: Case) -> Request | None:
        """As `run` would send it unplaced, if it would. Nothing is counted."""
        admitted = self._crash_limits.admit(case)
        return self._prepared(admitted) if admitted else None

    def try_out(self, cases: Sequence[Case]) -> list[Judged | None]:
        """As they are, and uncounted. None stands for one that could not be judged."""
        session = self._session
        if not session.target.reliable or any(case.probe for case in cases):
            return [self._try(case, partial(session.run, case)) for case in cases]
        requests = list(map(self._prepared, cases))
        for request in filter(None, requests):
            session.post(request)
        session.link.send_unsent()
        return [self._judged(*session.collect()) if each else None for each in requests]

    def try_alone(self, request: Request) -> Judged | None:
        """As `try_out` does, for a case that has been prepared."""
        if request.case.probe:
            return self.try_out([request.case])[0]
        self._session.post(request)
        return self._judged(*self._session.collect())

    def try_afresh(self, earlier: Sequence[Case], case: Case) -> Judged | None:
        """Uncounted, on a device that has just started and then run the `earlier` cases."""
        return self._try(case, partial(self._session.replay, earlier, case))

    def count(self, case: Case) -> None:
        """One that an experiment found to fail. The test is over, so nothing cuts it short."""
        with suppress(TestCutShortError):
            list(self.run([case], place=False))

    def explain(self, tracer: Tracer | None) -> None:
        if not self.explainer.functions:
            return
        self._session.impatient = True
        try:
            self.explainer.explain(self, tracer, self._tally.cases.total())
        finally:
            self._session.impatient = False

    def _try(self, case: Case, run: Callable[[], Result]) -> Judged | None:
        with suppress(CannotRunError):
            result, latest = run(), self._session.latest
            # A probe sends other cases.
            request = latest if latest and latest.case is case else self._session.prepare(case)
            return self._judged(request, result)
        return None

    def _prepared(self, case: Case) -> Request | None:
        with suppress(CannotRunError):
            return self._session.prepare(case)
        return None

    def _judged(
        self, request: Request, result: Result, earlier: Callable[[], Sequence[Case]] = tuple
    ) -> Judged | None:
        if "unjudged" in result:
            return None
        client = request.client
        judgement = client._api.judge(request.case, result, client.profile)
        return Judged(request, result, judgement, earlier)

    def look_for_leaks(self) -> None:
        for leak in self._causes.leaks():
            self._count_and_go_on(leak)

    def _ahead(self) -> int:
        """How many may stay in flight. After a crash they are all sent again, and may all crash."""
        most = min(_MOST_AHEAD, self._passed_in_a_row // 2, self._session.waiting)
        latest = itertools.islice(reversed(self._session.in_flight), most)
        totals = itertools.accumulate(request.memory for request in latest)
        return bisect.bisect(list(totals), _MOST_BYTES_AHEAD)

    def _request(self, case: Case, *, place: bool) -> Request | Skipped:
        try:
            if place:
                case = self._placements.vary(case, self._session.client_for(case))
            if self._crash_limits.avoids(case):
                return Skipped(case, skips.AVOIDED)
            admitted = self._crash_limits.admit(case)
            if admitted is None:
                return Skipped(case, skips.KEPT_FAILING)
            request = self._session.prepare(admitted)
        except CannotRunError as error:
            return Skipped(case, skips.why_it_cannot_run(error))
        if self.link_budget and not self.link_budget.allows(request):
            return Skipped(case, skips.OVER_BUDGET)
        self._placements.note_sent(admitted)
        return request

    def _post(self, batch: Sequence[Request]) -> None:
        for request in batch:
            self._tally.made[request.case.call] += 1
            self._tally.digest += request.checksum
            self._session.post(request)
        self._session.link.send_unsent()
        for request in batch:
            self._note_size(request)
            request.client._api.foresee(request.case)

    def _note_size(self, request: Request) -> None:
        case, largest = request.case, self._tally.largest
        most = largest[case.call].bytes if case.call in largest else 0
        if request.memory > most:
            size = max(sum(buffer.size for buffer in call.buffers) for call in request.calls)
            if size > most:
                shapes = {name: list(array.shape) for name, array in tensors(case.args)}
                largest[case.call] = LargestCall(function=case.call, bytes=size, shapes=shapes)

    def _judge_until(self, waiting: int) -> list[Outcome]:
        """Until no more than `waiting` are in flight."""
        outcomes: list[Outcome] = []
        try:
            while self._session.waiting > (
                left := 0 if self._to_probe or self._overdue else waiting
            ):
                outcomes += self._judge_next(self._session.waiting - left)
            while self._overdue:
                outcomes += self._judge_patiently(self._overdue.popleft())
            while self._to_probe:
                probed = self._causes.probed(self._to_probe[0])
                self._to_probe.popleft()
                self._count_and_go_on(probed)
                outcomes.append(probed)
        finally:
            while self._to_probe:
                self._count(self._to_probe.popleft())
        return outcomes

    def _judge_next(self, most: int = 1) -> Sequence[Outcome]:
        """Up to `most` replies, ending at any crash, or once they fill a batch."""
        replies, calls = [], 0
        try:
            for _ in range(most):
                earlier = partial(self._session.history.first, self._session.history.count)
                request, result = self._session.collect()
                replies.append((request, result, earlier))
                calls += len(request.messages)
                if "crash" in result or calls > _CALLS_OF_A_BATCH:
                    break
        finally:  # Those that came before the device was lost, or before Ctrl-C, still count.
            judged = [self._judged(*reply) for reply in replies]
            outcomes: list[Outcome] = []
            for each, (request, result, _) in zip(judged, replies, strict=True):
                outcomes += self._record(each) if each else self._skip(request.case, result)
        return outcomes

    def _skip(self, case: Case, result: Result) -> Sequence[Outcome]:
        self._tally.skip(case.call, result["unjudged"])
        return [Skipped(case, result["unjudged"])]

    def _record(self, judged: Judged) -> Sequence[Outcome]:
        """Nothing, if the case has to be run again."""
        request, result = judged.request, judged.result
        case, client = request.case, request.client
        if "crash" in result and result["crash"].get("unsure"):
            if self._may_hang(case):
                return self._give_up_on(case)
            self._overdue.append(case)
            return ()
        if "crash" not in result:
            self._crash_limits.returned(case)
            scope, checked = judged.scope, judged.judgement.checked
            checked.add(scope.no_leak)
            if any(case.placement.offsets) and not judged.spoiled:
                checked.add(scope.alignment)
            if request.heap_growth > 0 and client._repeatable(case):
                self._causes.note_growth(judged)
        if judged.judgement.violations and self._causes.needs_a_probe(judged):
            kept = judged.earlier()  # Its probes could push these out of the history.
            self._to_probe.append(replace(judged, earlier=lambda: kept))
            return ()
        self._count_and_go_on(judged)
        return [judged]

    def _judge_patiently(self, case: Case) -> Sequence[Outcome]:
        """A call that ran past a short deadline gets the full one."""
        if self._may_hang(case):
            return self._give_up_on(case)
        self._session.impatient = False
        try:
            self._session.post(self._session.prepare(case))
            return self._judge_next()
        finally:
            self._session.impatient = True

    def _may_hang(self, case: Case) -> bool:
        """Whether one more hang would change nothing, since it is waived or already fails."""
        name = self._session.client_for(case)._api.calls[case.call].no_hang.id
        waived = self._waivers.waiver_for(name, case) is not None
        return waived or name in self._waivers.confirmed_hangs

    def _give_up_on(self, case: Case) -> Sequence[Outcome]:
        self._tally.skip(case.call, skips.LIKELY_HANG)
        if self.comparison:
            self.comparison.add_overdue(case)
        self._crash_limits.lost(case, {"kind": "hang"})
        return [Skipped(case, skips.LIKELY_HANG)]

    def _count(self, judged: Judged) -> list[FailureKind]:
        request, result, judgement = judged.request, judged.result, judged.judgement
        self.on_judged(request)
        if self.comparison:
            self.comparison.add(request, Reply(result, judgement), judged.earlier)
        kinds = self._waivers.record(self._tally, request.case, judgement)
        if kinds or self.explainer.functions:
            self.explainer.note(judged, kinds)
        waived = [each for each, kind in kinds.items() if kind.waiver is not None] if kinds else ()
        log_call(self._tally.calls, judged, waived)
        for requirement, kind in kinds.items():
            # Reduction is quicker from a small case, and an early one has less history.
            rank = kind.ambiguity, request.size.bit_length()
            if kind.slot not in self._ranks or rank < self._ranks[kind.slot]:
                self._ranks[kind.slot] = rank
                violation = judgement.violations[requirement]
                failing = FailingCase(judged.earlier(), request.case, result, violation)
                self.failing_cases[kind.slot] = kind, failing
        return list(kinds.values())

    def _count_and_go_on(self, judged: Judged) -> None:
        """Raises TestCutShortError if the test is not to."""
        kinds = self._count(judged)
        self._passed_in_a_row = 0 if kinds else self._passed_in_a_row + 1
        if not kinds:
            return
        if self._plan.fail_fast and any(map(self._waivers.is_decisive, kinds)):
            raise TestCutShortError("the run stopped at its first failure")
        runs = judged.result, *judged.result.get("unfenced", ())
        for crash in filter(None, (run.get("crash") for run in runs)):
            if crash["kind"] == "hang":
                self._waivers.confirmed_hangs.update(
                    kind.requirement for kind in kinds if kind.waiver is None
                )
            self._crash_limits.lost(judged.case, crash)
