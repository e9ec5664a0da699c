"""Guidance for cases that are drawn by hand-written code, and so have no numbers to set.

What is varied is the *tape* of random numbers behind a case, so every case is one that its strategy
could have drawn. For each comparison that only went one way, it keeps the tape that came closest.
"""

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from npucheck.core._case import Case
from npucheck.guidance._prober import Bench, cost_of
from npucheck.guidance._watch import Watch
from npucheck.search._dice import Dice
from npucheck.wire._traces import Trace

_BATCH = 12
_FRESH_BATCHES, _BATCHES_FOR_A_GOAL, _BATCHES_ON_A_PATH = 4, 8, 6
_BUDGET, _EARNED = 400, 250
_MOST_FINDS_REWARDED = 12
_MOST_STEPS = 4_000_000
_BYTES_OF_A_CASE = (256, 1024, 4096)


class _Tape(random.Random):
    """It gives the `numbers`, and adds to them when they run out."""

    def __init__(self, numbers: list[float], more: Callable[[], float]) -> None:
        super().__init__(0)
        self.numbers, self.used, self._more = numbers, 0, more

    def random(self) -> float:
        if self.used == len(self.numbers):
            self.numbers.append(self._more())
        self.used += 1
        return self.numbers[self.used - 1]

    def getrandbits(self, k: int, /) -> int:
        return int(self.random() * 2**k)


class _Bred(NamedTuple):
    """`changed` are the places in which its tape differs from its parent's."""

    tape: list[float]
    changed: Sequence[int]
    case: Case
    trace: Trace


class Breeder:
    def __init__(
        self, watch: Watch, bench: Bench, dice: Dice, make: Callable[[Dice], Case | None]
    ) -> None:
        self._watch = watch
        self._reach = watch.reach
        self._bench = bench
        self._dice = dice
        self._make = make
        self._kept: list[_Bred] = []
        self._finds: list[tuple[int, _Bred]] = []
        self._spent = 0.0

    def breed(self, effort: float) -> None:
        self._watch.catch_up()
        tried, walked = set[int](), 0
        for _ in range(_FRESH_BATCHES if effort >= 1 and self._open_sites() else 0):
            self._kept += self._children([], ())
        while not self._watch.has_given_up:
            if self._spent > effort * (
                _BUDGET + _EARNED * min(len(self._finds), _MOST_FINDS_REWARDED)
            ):
                return
            sites = [site for site in self._open_sites() if site not in tried]
            if walked < len(self._finds):
                self._walk(*self._finds[walked])
                walked += 1
            elif sites and self._kept:
                tried.add(sites[-1])
                self._climb(sites[-1])
            else:
                return

    def _open_sites(self) -> list[int]:
        reach = self._reach
        return [s for s in reach.marks_at if reach.goes_one_way(s) and reach.unreached_after(s)]

    def _climb(self, site: int) -> None:
        """It gives up at once on a comparison that is the same in every case."""

        def distance(bred: _Bred) -> float:
            seen = bred.trace.comparison(site)
            return abs(seen.gap) if seen and math.isfinite(seen.gap) else math.inf

        distances = [each for each in map(distance, self._kept) if each < math.inf]
        if not distances or (len(distances) > _BATCH and len(set(distances)) == 1):
            return
        best, telling = min(self._kept, key=distance), list[int]()
        for _ in range(_BATCHES_FOR_A_GOAL):
            for child in self._children(best.tape, telling):
                if distance(best) != distance(child) < math.inf:
                    telling += child.changed
                best = min(child, best, key=distance)
            if not self._reach.goes_one_way(site):
                return

    def _walk(self, mark: int, start: _Bred) -> None:
        """Has a new path judged on other calls."""
        for _ in range(_BATCHES_ON_A_PATH):
            on_path = [each for each in self._children(start.tape, ()) if mark in each.trace.marks]
            self._judge(on_path)
            start = self._dice.pick(on_path or [start])

    def _children(self, tape: list[float], telling: Sequence[int]) -> list[_Bred]:
        dice, made = self._dice, []
        for _ in range(_BATCH):
            numbers, changed = list(tape), []
            for _ in range(dice.pick((1, 1, 2, 3)) if tape else 0):
                place = (
                    dice.pick(telling)
                    if telling and dice.chance(0.6)
                    else int(len(tape) * dice.share())
                )
                if place < len(numbers):
                    near = (numbers[place] + (dice.share() - 0.5) / 8) % 1
                    numbers[place] = near if dice.chance(0.3) else dice.share()
                    changed.append(place)
            luck = _Tape(numbers, dice.share)
            taped = Dice(luck.getrandbits(32), luck.choice(_BYTES_OF_A_CASE))
            taped.random, taped.share = luck, luck.random
            case = self._make(taped)
            self._spent += 1
            if case and (request := self._bench.request(case)):
                made.append((numbers[: luck.used], changed, case, request))
        traces = self._watch.trace([each[-1] for each in made], _MOST_STEPS, operands=True)
        children = [_Bred(*each[:-1], trace) for each, trace in zip(made, traces, strict=True)]
        new = []
        for child in children:
            self._spent += cost_of(child.trace) - 1
            paths = len(self._reach.paths)
            if self._reach.is_new(child.trace) or child.trace.crashed:
                new.append(child)
            self._finds += [(mark, child) for mark in self._reach.paths[paths:][-1:]]
        self._kept += new
        self._judge(new)
        return children

    def _judge(self, bred: Sequence[_Bred]) -> None:
        self._spent += len(bred)
        with self._watch.knowing((each.case, each.trace) for each in bred):
            self._bench.judge([each.case for each in bred])
