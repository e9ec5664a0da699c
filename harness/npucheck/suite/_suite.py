"""What a conformance test works with: it makes cases, and the suite sends and judges them."""

import hashlib
import random
import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine

from npucheck.core._case import Case, Result, tensors
from npucheck.core._client import Client
from npucheck.core._dice import Dice
from npucheck.core._requirement import Requirement, Scope
from npucheck.report._model import LargestCall
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.suite import _skips as skips
from npucheck.suite._drawing import draw_examples, run_machine
from npucheck.suite._excuses import Excuses
from npucheck.suite._plan import Plan
from npucheck.suite._ration import Ration
from npucheck.suite._referee import Referee
from npucheck.suite._setups import Setups
from npucheck.suite._tally import Tally
from npucheck.wire._calls import MEASURE, Reply
from npucheck.wire._hello import Hello

ClientT = TypeVar("ClientT", bound=Client[Any])
Made = Case | list[Case] | None

_BUDGETS = (64, 128, 256, 256, 512, 1024, 2048, 4096)
_SLOW_BUDGETS = (64, 64, 128, 128, 256, 512)
_LARGE_BUDGETS = (1 << 20, 16 << 10, 384 << 10, 64 << 10)
_SLOW_LARGE_BUDGET = 3 << 10
_MOST_CASES_PER_EXAMPLE = 16
_FEWEST_EXAMPLES = 24
_QUICK_SHARE = 0.1

# Enough in flight to keep the device busy while the host makes and judges other cases.
_WINDOW = 48
_LARGE_WINDOW = 2
_LARGE_REQUEST = 32 << 10


def covers(*parts: Scope | Requirement) -> pytest.MarkDecorator:
    """Tag a test with the requirements that it is there to put to the test."""
    requirements = [r for part in parts for r in (part if isinstance(part, Scope) else [part])]
    return pytest.mark.covers(requirements=tuple(requirements))


def each_of(scopes: Iterable[Scope]) -> list[Any]:
    """Parameters that make a test of each scope, which it covers."""
    return [pytest.param(scope, marks=covers(scope), id=scope.prefix) for scope in scopes]


class Suite:
    """One test's use of the device. Its cases depend on the seed and the test's name alone."""

    def __init__(
        self, session: Session, plan: Plan, name: str, tally: Tally, excuses: Excuses | None = None
    ) -> None:
        self.tally = tally
        self._session = session
        self._plan = plan
        self._seeds = random.Random(hashlib.sha256(f"{plan.seed} {name}".encode()).digest())
        self._setups = Setups(self._next_seed(), session.hello)
        self.referee = Referee(
            session, plan, tally, self._setups, excuses or Excuses(plan, session)
        )
        self._held: list[Case] | None = None
        self._ration: Ration | None = None

    @property
    def hello(self) -> Hello:
        return self._session.hello

    @property
    def slow_link(self) -> bool:
        return self._session.target.bytes_per_second is not None

    @property
    def _keeps_cases_small(self) -> bool:
        return self.slow_link and self._ration is None

    def ration_bytes(self) -> None:
        """On a slow link, draw cases of every size, and leave out those that cost it too much."""
        if self.slow_link and self._ration is None:
            self._ration = Ration(self._session)

    @property
    def quick(self) -> bool:
        return self._plan.effort == "quick"

    def has_api(self, name: str) -> bool:
        return name in self._plan.apis

    def client(self, kind: type[ClientT]) -> ClientT:
        return cast(ClientT, self._session.client(kind._name))

    def profile(self, api: str) -> Any:
        return self._session.client(api).profile

    def dice(self) -> Dice:
        return Dice(
            self._next_seed(), 256 if self._keeps_cases_small else 1024, terse=self.slow_link
        )

    def scaled(self, standard: int) -> int:
        return max(1, round(standard * _QUICK_SHARE)) if self.quick else standard

    def require_fit(self, case: Case) -> None:
        """Raises PreconditionError for an undefined case, or CannotRunError."""
        self._session.prepare(case)

    def fits(self, case: Case) -> bool:
        try:
            self.require_fit(case)
        except CannotRunError:
            return False
        return True

    def cannot_test(self, requirement: Requirement, reason: str) -> None:
        """Say why, should no case at all reach `requirement`."""
        self.tally.untestable[requirement.id] = reason

    def skip(self, function: str, reason: str) -> None:
        """Count a case that was wanted, and that will not be sent."""
        self.tally.made[function] += 1
        self.tally.skip(function, reason)

    def explore(
        self,
        make: Callable[..., Made],
        *,
        cases: int,
        large: int = 4,
        **strategies: st.SearchStrategy[Any],
    ) -> None:
        """Send about `cases` of `make(dice, **drawn)`, and `large` more that fill the target.

        If `make` gives None for a case that it could not draw, it tells `skip` of that itself.
        """
        total = self.scaled(cases)
        batch = min(_MOST_CASES_PER_EXAMPLE, max(1, total // _FEWEST_EXAMPLES))
        examples = draw_examples(strategies, -(-total // batch), self._next_seed())
        budgets = _SLOW_BUDGETS if self._keeps_cases_small else _BUDGETS
        made = 0
        for number, (seed, drawn) in enumerate(examples, 1):
            dice = Dice(self._next_seed() ^ seed, 0, terse=self.slow_link)
            for _ in range(batch):
                if made >= number * batch:
                    break
                dice.budget = dice.pick(budgets)
                made += self._submit_all(make(dice, **drawn))
        for budget in self._large_budgets(large):
            dice = Dice(self._next_seed(), budget, large=True, terse=self.slow_link)
            self._submit_all(make(dice, **dice.pick(examples)[1]))

    def sweep(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self.submit(case)

    def machine(
        self, factory: Callable[[Dice], RuleBasedStateMachine], *, cases: int, steps: int
    ) -> None:
        """Send the sequences that a state machine submits, once Hypothesis has finished with it."""
        dice = self.dice()
        held: list[Case] = []
        self._held = held
        try:
            run_machine(lambda: factory(dice), self.scaled(cases), steps, self._next_seed())
        finally:
            self._held = None
        self.sweep(held)

    def submit(self, case: Case) -> None:
        """Send a case, to be judged when its answer comes. One that cannot run here is skipped."""
        if self._held is not None:
            self._held.append(case)
        elif request := self._prepare(case, vary=True):
            self._post(request)
            small = max(request.size, request.calls[0].memory) < _LARGE_REQUEST
            window = (_WINDOW if small else _LARGE_WINDOW) * self._session.target.reliable
            if self._session.waiting > window:
                self.referee.judge_until(window // 2)

    def check(self, case: Case) -> Result | None:
        """The judged result, or None if it broke a requirement or could not run here."""
        self.drain()
        request = self._prepare(case)
        if request is None:
            return None
        self._post(request)
        return self.referee.judge_until(0)

    def measure(self, case: Case) -> Reply | None:
        """The last reply, unjudged, with its cost if the target counts. Raises as `require_fit`."""
        self.drain()
        counts = self.hello.cost_unit in ("instructions", "cycles")
        self._session.post(self._session.prepare(case, MEASURE * counts))
        request, result = self._session.collect()
        if "unjudged" in result:
            self.skip(case.call, result["unjudged"])
            raise CannotRunError(result["unjudged"])
        return None if "crash" in result else request.replies[-1]

    def drain(self) -> None:
        self.referee.judge_until(0)

    def _next_seed(self) -> int:
        return self._seeds.getrandbits(63)

    def _large_budgets(self, count: int) -> list[int]:
        most = _SLOW_LARGE_BUDGET if self._keeps_cases_small else self.hello.arena_size * 7 // 8
        if self.quick:
            return [min(most, _LARGE_BUDGETS[1])] * min(count, 1)
        return [min(most, _LARGE_BUDGETS[n % len(_LARGE_BUDGETS)]) for n in range(count)]

    def _submit_all(self, made: Made) -> int:
        cases = [] if made is None else [made] if isinstance(made, Case) else made
        self.sweep(cases)
        return len(cases)

    def _prepare(self, case: Case, *, vary: bool = False) -> Request | None:
        try:
            if vary:
                case = self._setups.vary(case, self._session.client_for(case))
            admitted = self.referee.casualties.admit(case)
            if admitted is None:
                self.skip(case.call, skips.KEPT_FAILING)
                return None
            request = self._session.prepare(admitted)
        except CannotRunError as error:
            self.skip(case.call, skips.why_it_cannot_run(error))
            return None
        if self._ration and not self._ration.grant(request):
            self.skip(case.call, skips.OVER_BUDGET)
            return None
        return request

    def _post(self, request: Request) -> None:
        self.tally.made[request.case.call] += 1
        self._note_size(request)
        self.tally.digest += sum(map(zlib.crc32, request.messages))
        if request.case.repeat:
            self._setups.repeated.add(request.case.call)
        if any(request.case.placement.offsets):
            self._setups.shifted.add(request.case.call)
        self._session.post(request)

    def _note_size(self, request: Request) -> None:
        case, largest = request.case, self.tally.largest
        size = max(sum([buffer.size for buffer in call.buffers]) for call in request.calls)
        if size > (largest[case.call].bytes if case.call in largest else 0):
            shapes = {name: list(array.shape) for name, array in tensors(case.args)}
            largest[case.call] = LargestCall(function=case.call, bytes=size, shapes=shapes)
