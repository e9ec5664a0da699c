"""What a conformance test works with: it makes cases, and the suite sends and judges them."""

import hashlib
import itertools
import random
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pytest

from npucheck.core._case import Case, Result
from npucheck.core._client import Client
from npucheck.core._requirement import Requirement, Scope
from npucheck.search._dice import Dice
from npucheck.session._request import CannotRunError, Request
from npucheck.session._session import Session
from npucheck.session._tracer import Tracer
from npucheck.suite._guidance import Guidance
from npucheck.suite._link_budget import LinkBudget
from npucheck.suite._loop import Loop
from npucheck.suite._outcome import Judged
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Tally
from npucheck.verdict._waivers import Waivers
from npucheck.wire._calls import MEASURE, Reply
from npucheck.wire._hello import Hello

# Hypothesis is slow to import, and many tests do without it.
if TYPE_CHECKING:
    from hypothesis import strategies as st
    from hypothesis.stateful import RuleBasedStateMachine

    from npucheck.models._whole import WholeModel

T = TypeVar("T")
ClientT = TypeVar("ClientT", bound=Client[Any])
Made = Case | list[Case] | None

_BUDGETS = (64, 128, 256, 256, 512, 1024, 2048, 4096)
_SLOW_BUDGETS = (64, 64, 128, 128, 256, 512)
_LARGE_BUDGETS = (1 << 20, 16 << 10, 384 << 10, 64 << 10)
_SLOW_LARGE_BUDGET = 3 << 10
_MOST_CASES_PER_EXAMPLE = 16
_FEWEST_EXAMPLES = 24
_QUICK_SHARE = 0.1

# The device idles whenever it has caught up, so submitted cases go many at a time.
_MOST_SUBMITTED = 256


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
        self,
        session: Session,
        plan: Plan,
        name: str,
        tally: Tally,
        waivers: Waivers | None = None,
        tracer: Tracer | None = None,
    ) -> None:
        self.tally = tally
        self._session = session
        self._plan = plan
        self._seeds = random.Random(hashlib.sha256(f"{plan.seed} {name}".encode()).digest())
        self.loop = Loop(session, plan, tally, waivers or Waivers(plan, session), self._next_seed())
        # Its seed is apart, so that the other cases are the same with and without it.
        self.guidance = Guidance(
            session, plan, self.loop, tracer, zlib.crc32(f"{plan.seed} {name}".encode())
        )
        self._submitted: list[Case] = []
        self._is_holding = False

    @property
    def hello(self) -> Hello:
        return self._session.hello

    @property
    def slow_link(self) -> bool:
        return self._session.target.bytes_per_second is not None

    @property
    def _keeps_cases_small(self) -> bool:
        return self.slow_link and self.loop.link_budget is None

    def budget_the_link(self) -> None:
        """On a slow link, draw cases of every size, and leave out those that cost it too much."""
        if self.slow_link and self.loop.link_budget is None:
            self.loop.link_budget = LinkBudget(self._session)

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

    def some(self, cases: Iterable[Case]) -> Iterator[Case]:
        """All of `cases` at standard effort, and a share of them at quick."""
        dice = self.dice()
        return (case for case in cases if not self.quick or dice.chance(_QUICK_SHARE))

    def whole_model(self) -> "WholeModel | None":
        """What `--model` names. The test then covers what that bears on, or else nothing."""
        self.tally.unfinished = (
            {each.id for each in self._whole.requirements} if self._whole else set()
        )
        return self._whole

    @cached_property
    def _whole(self) -> "WholeModel | None":
        return self._plan.whole_model()

    def prepare(self, case: Case) -> Request:
        """Raises PreconditionError for an undefined case, or CannotRunError."""
        return self._session.prepare(case)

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

    def skip(self, function: str, reason: str, count: int = 1) -> None:
        """Count cases that were wanted, and that will not be sent."""
        self.tally.made[function] += count
        self.tally.skip(function, reason, count)

    def drawn(self, function: str, made: Iterable[T | None], why_none: str) -> Iterator[T]:
        """Each None stands for a case that could not be drawn, and is counted as skipped."""
        for each in made:
            if each is None:
                self.skip(function, why_none)
            else:
                yield each

    def explore(
        self,
        make: Callable[..., Made],
        *,
        cases: int,
        large: int = 4,
        **strategies: "st.SearchStrategy[Any]",
    ) -> None:
        """Send about `cases` of `make(dice, **drawn)`, and `large` more that fill the target.

        If `make` gives None for a case that it could not draw, it tells `skip` of that itself.
        """
        self.sweep(self._made(make, self.draws(cases, large, strategies)))

    def draws(
        self, cases: int, large: int, strategies: Mapping[str, "st.SearchStrategy[Any]"]
    ) -> Iterator[tuple[Dice, dict[str, Any]]]:
        """For each case, dice with a budget, and a value from each strategy."""
        total = self.scaled(cases)
        batch = min(_MOST_CASES_PER_EXAMPLE, max(1, total // _FEWEST_EXAMPLES))
        count, seed = -(-total // batch), self._next_seed()
        examples: list[dict[str, Any]] = [{}] * count
        if strategies:
            from npucheck.suite._examples import draw_examples

            examples = draw_examples(strategies, count, seed)
        budgets = _SLOW_BUDGETS if self._keeps_cases_small else _BUDGETS
        dice = Dice(self._next_seed(), 0, terse=self.slow_link)
        for number, drawn in enumerate(examples):
            # In the middle, where the host has others to make while the device works on them.
            for budget in self._large_budgets(large) if number == len(examples) // 2 else ():
                roomy = Dice(self._next_seed(), budget, large=True, terse=self.slow_link)
                yield roomy, dice.pick(examples)
            for _ in range(batch):
                yield dice.with_budget(dice.pick(budgets)), drawn

    def sweep(self, cases: Iterable[Case]) -> None:
        """Send and judge them. One that cannot run here is skipped, and counted."""
        if self._is_holding:
            self._submitted += cases
            return
        submitted, self._submitted = self._submitted, []
        for _ in self.loop.run(itertools.chain(submitted, cases)):
            pass

    def machine(
        self, factory: Callable[[Dice], "RuleBasedStateMachine"], *, cases: int, steps: int
    ) -> None:
        """Send the sequences that a state machine submits, once Hypothesis has finished with it."""
        from npucheck.suite._examples import run_machine

        # Its first run is the simplest there is.
        dice, runs = self.dice(), max(2, self.scaled(cases))
        self._is_holding = True
        try:
            run_machine(lambda: factory(dice), runs, steps, self._next_seed())
        finally:
            self._is_holding = False
        self.drain()

    def submit(self, case: Case) -> None:
        """Add a case to the next sweep."""
        self._submitted.append(case)
        if len(self._submitted) >= _MOST_SUBMITTED:
            self.drain()

    def check(self, case: Case) -> Result | None:
        """The judged result, or None if it broke a requirement or could not run here."""
        self.drain()
        *_, outcome = self.loop.run([case], place=False)
        return outcome.result if isinstance(outcome, Judged) and not outcome.spoiled else None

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
        self.sweep(())

    def _next_seed(self) -> int:
        return self._seeds.getrandbits(63)

    def _large_budgets(self, count: int) -> list[int]:
        most = _SLOW_LARGE_BUDGET if self._keeps_cases_small else self.hello.arena_size * 7 // 8
        if self.quick:
            return [min(most, _LARGE_BUDGETS[1])] * min(count, 1)
        return [min(most, _LARGE_BUDGETS[n % len(_LARGE_BUDGETS)]) for n in range(count)]

    def _made(
        self, make: Callable[..., Made], draws: Iterable[tuple[Dice, Mapping[str, Any]]]
    ) -> Iterator[Case]:
        """A draw that makes several cases stands for as many draws."""
        count = 0
        for number, (dice, drawn) in enumerate(draws):
            if count <= number or dice.large:
                made = _listed(make(dice, **drawn))
                count += len(made)
                yield from made


def _listed(made: Made) -> list[Case]:
    if made is None:
        return []
    return [made] if isinstance(made, Case) else made
