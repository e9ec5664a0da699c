"""Makes a failure small: fewer earlier calls, then less and plainer data."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from npucheck.core._case import PLAIN, Case, PreconditionError
from npucheck.core._judgement import Violation
from npucheck.kernel._names import names_of
from npucheck.search._space import Point
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.shrink._values import sublists
from npucheck.suite._loop import Loop
from npucheck.suite._outcome import Judged
from npucheck.verdict._failing_case import FailingCase
from npucheck.wire._calls import ALIGNED

_TRIES_BEFORE_INTERMITTENT = 3
_MOST_EARLIER_CASES_SHRUNK = 3
# A large case takes long to finish. But once so many cuts have failed, its size is settled.
_CUTS_THAT_SETTLE_A_SIZE, _LARGE = 64, 1 << 14


class Reducer:
    """`best` is at all times a real failure, so a run that is cut short still has one.

    It counts as intermittent until it has been seen to fail every time that it is replayed. A
    failure that `suits` turns down is no candidate, and a case that `may_suit` turns down is not
    sent. `finished` says that more time would not have made the case much smaller.
    """

    def __init__(
        self,
        session: Session,
        loop: Loop,
        failing: FailingCase,
        seconds: float,
        suits: Callable[[FailingCase], bool] = lambda failing: True,
        may_suit: Callable[[Case], bool] = lambda case: True,
    ) -> None:
        self.finished = False
        self._suits = suits
        self._may_suit = may_suit
        self._vain_cuts = 0
        self._size_when_halved = math.inf
        self._seen = failing
        self.best = replace(failing.with_recent_history(), intermittent=True)
        self._loop = loop
        self._session = session
        self._requirement = failing.violation.requirement
        self._seconds = seconds
        self._deadline = 0.0
        self._passed: set[int] = set()
        self._needs_restarts = True

    def run(self) -> None:
        self._deadline = time.monotonic() + self._seconds
        is_hang = self._seen.result.get("crash", {}).get("kind") == "hang"
        self._session.impatient = is_hang
        try:
            if not self._make_it_recur():
                return
            recurred = self.best
            self._improve(self._with_fewer_earlier)
            self._improve(self._with_plain_setup)
            self._make_it_smaller()
            self._improve(self._with_smaller_earlier)
            in_time, smallest = time.monotonic() <= self._deadline, self.best.case
            settled = in_time or self._vain_cuts >= _CUTS_THAT_SETTLE_A_SIZE
            if not is_hang:
                self._pin_addresses()
                self._find_whose_overrun()
        finally:
            self._session.impatient = False
        # A case that missed the short deadline may only be slow, and any may have failed by luck.
        for candidate in dict.fromkeys((self.best, recurred)):
            tries = range(1 if is_hang else _TRIES_BEFORE_INTERMITTENT)
            if all(self._fails(candidate.earlier, candidate.case) for _ in tries):
                self.best = replace(self.best, intermittent=False)
                self.finished = settled and self.best.case.args is smallest.args
                return
        if is_hang:
            self.best = replace(self._seen.with_recent_history(), intermittent=True)

    def _make_it_recur(self) -> bool:
        """Alone if it can, or else after as little of what came before it as will do."""
        history, case = self._seen.earlier, self._seen.case
        lengths = [0, *(4**n for n in range(8) if 4**n < len(history)), len(history)]
        lengths += [0] * (_TRIES_BEFORE_INTERMITTENT - 1)
        return any(self._fails(history[len(history) - length :], case) for length in lengths)

    def _make_it_smaller(self) -> None:
        """With no restart between steps, unless what comes of that needs the calls before it."""
        before, self._needs_restarts = self.best, False
        self._improve(self._with_smaller_case)
        self._needs_restarts = True
        if self.best is not before and not self._fails(self.best.earlier, self.best.case):
            self.best = before
            self._passed.clear()
            self._improve(self._with_smaller_case)

    def _improve(self, candidates: Callable[[], Iterator[tuple[Sequence[Case], Case]]]) -> None:
        """What has just failed to help seldom does so now, and waits for the next pass."""
        start = 0
        while True:
            for place, (earlier, case) in islice(enumerate(candidates()), start, None):
                if time.monotonic() > self._deadline:
                    return
                if self._is_better(earlier, case):
                    # A timid step that works twice would crawl on, so a bolder one goes first.
                    start = max(0, place - 1) if place == start else place
                    break
            else:
                if not start:
                    return
                start = 0

    def _is_better(self, earlier: Sequence[Case], case: Case) -> bool:
        api = self._session.client_for(case)._api
        size = api.size(self.best.case)[0]
        if 2 * size <= self._size_when_halved:
            self._size_when_halved, self._vain_cuts = size, 0
        is_cut = api.size(case)[0] < size
        if is_cut and size > _LARGE and self._vain_cuts >= 2 * _CUTS_THAT_SETTLE_A_SIZE:
            return False
        with suppress(PreconditionError):
            case = self._checked_once(case)
            if self._still_fails(earlier, case):
                return True
        self._vain_cuts += is_cut
        return False

    def _checked_once(self, case: Case) -> Case:
        """Each step would otherwise check its tensors again. Raises PreconditionError."""
        client = self._session.client_for(case)
        if isinstance(case.args, Point) or not (names := names_of(client._api, case.call)):
            return case
        point = Point(case.args)
        point.known = names.space.values(case.args, client.profile)
        return replace(case, args=point)

    def _with_fewer_earlier(self) -> Iterator[tuple[Sequence[Case], Case]]:
        return ((earlier, self.best.case) for earlier in sublists(self.best.earlier))

    def _with_plain_setup(self) -> Iterator[tuple[Sequence[Case], Case]]:
        case = self.best.case
        if case.repeat:
            yield self.best.earlier, replace(case, repeat=False)
        if case.fence != "end":
            yield self.best.earlier, replace(case, fence="end")
        for field in PLAIN._fields if case.placement != PLAIN else ():
            plainer = case.placement._replace(**{field: getattr(PLAIN, field)})
            if plainer != case.placement:
                yield self.best.earlier, replace(case, placement=PLAIN)
                yield self.best.earlier, replace(case, placement=plainer)

    def _pin_addresses(self) -> None:
        """If the failure needs certain addresses, spell them out, for the reader and the C."""
        earlier, case = self.best.earlier, self.best.case
        calls = [call for call in self._session.prepare(case).calls if call.buffers]
        if not calls:
            return

        def fails_at(offsets: Sequence[int]) -> bool:
            placement = case.placement._replace(offsets=tuple(offsets), tight=False)
            return self._fails(earlier, replace(case, placement=placement))

        before = self.best
        if fails_at(ALIGNED):
            self.best = before
            return
        for call in reversed(calls):
            offsets = case.placement.remainders(call.buffers, at_end=case.fence == "end")
            if fails_at(offsets):
                for index in [index for index, offset in enumerate(offsets) if offset]:
                    if fails_at(fewer := [*offsets[:index], 0, *offsets[index + 1 :]]):
                        offsets = fewer
                return

    def _find_whose_overrun(self) -> None:
        best = self.best
        if "overrun" in best.result and not (best.earlier or best.case.probe):
            self._fails((), replace(best.case, probe="access"))

    def _with_smaller_case(self) -> Iterator[tuple[Sequence[Case], Case]]:
        best = self.best
        api = self._session.client_for(best.case)._api
        for case in api.smaller(best.case, best.violation.symptom or best.violation):
            yield best.earlier, case

    def _with_smaller_earlier(self) -> Iterator[tuple[Sequence[Case], Case]]:
        earlier = self.best.earlier
        if any(old.placement != PLAIN or old.fence != "end" for old in earlier):
            yield [Case(old.call, old.args, repeat=old.repeat) for old in earlier], self.best.case
        for index, old in enumerate(earlier if len(earlier) <= _MOST_EARLIER_CASES_SHRUNK else []):
            api = self._session.client_for(old)._api
            for new in api.smaller(old, Violation(self._requirement, "")):
                yield [*earlier[:index], new, *earlier[index + 1 :]], self.best.case

    def _still_fails(self, earlier: Sequence[Case], case: Case) -> bool:
        """Most candidates pass, and for a lone case that shows without the cost of a restart."""
        try:
            requests = [self._session.prepare(each) for each in (*earlier, case)]
        except (PreconditionError, CannotRunError):
            return False
        identity = hash(tuple(message for request in requests for message in request.messages))
        if identity in self._passed or not self._may_suit(case):
            return False
        # A leak no longer shows once it has used the heap up.
        if earlier or not self._session.history or case.probe == "leak":
            return self._fails(earlier, case)
        judged = self._loop.try_alone(requests[-1])
        if judged and self._requirement in judged.judgement.violations:
            return self._fails(earlier, case) if self._needs_restarts else self._takes((), judged)
        self._passed.add(identity)
        return False

    def _fails(self, earlier: Sequence[Case], case: Case) -> bool:
        judged = self._loop.try_afresh(earlier, case)
        return bool(judged and self._takes(earlier, judged))

    def _takes(self, earlier: Sequence[Case], judged: Judged) -> bool:
        """As the best so far, if it fails in a way that suits."""
        if not (violation := judged.judgement.violations.get(self._requirement)):
            return False
        found = FailingCase(earlier, judged.case, judged.result, violation, intermittent=True)
        if not self._suits(found):
            return False
        self.best = found
        return True
