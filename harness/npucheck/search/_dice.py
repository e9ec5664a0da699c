"""The random choices behind a case."""

import bisect
import random
from collections.abc import Sequence
from math import floor
from typing import TypeVar

import numpy as np

from npucheck.search._lengths import EDGES

T = TypeVar("T")


class Dice:
    """Scalars come from `random`, which is quicker for one value, and arrays from `rng`.

    `budget` is about how many bytes a case's buffers should add up to, at most. `large` marks the
    few cases that are there to fill it. With `terse`, long inputs should be such as a recipe gives.
    """

    __slots__ = ("_rng", "_seed", "budget", "large", "random", "share", "terse")

    def __init__(self, seed: int, budget: int, *, large: bool = False, terse: bool = False) -> None:
        self.random = random.Random(seed)
        # A number from 0 up to 1.
        self.share = self.random.random
        self._seed = seed
        self._rng: np.random.Generator | None = None
        self.budget = budget
        self.large = large
        self.terse = terse

    @property
    def rng(self) -> np.random.Generator:
        if self._rng is None:
            self._rng = np.random.default_rng(self._seed)
        return self._rng

    def with_budget(self, budget: int) -> "Dice":
        """It goes on with the same random numbers."""
        other = object.__new__(Dice)
        other.random, other.share, other._rng = self.random, self.share, self.rng
        other.budget, other.large, other.terse = budget, self.large, self.terse
        return other

    def chance(self, probability: float) -> bool:
        return self.share() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return choices[floor(self.share() * len(choices))]

    def between(self, low: int, high: int) -> int:
        """Any integer from `low` to `high`, both included."""
        return low + floor(self.share() * (high - low + 1))

    def edgy(self, low: int, high: int) -> int:
        """Like `between`, but one time in three at an end or next to it."""
        if self.chance(1 / 3):
            near = self.pick((low, low, low + 1, high - 1, high, high))
            return near if low < high else low
        return self.between(low, high)

    def count(self, limit: int) -> int:
        """A size from 1 to `limit`: of any magnitude, and often beside a power of two."""
        if limit <= 1:
            return 1
        if self.large:
            return self.between(limit - limit // 4, limit)
        if limit > EDGES[0] and self.chance(0.25):
            edge = self.pick(EDGES[: bisect.bisect_left(EDGES, limit)][-4:])
            return edge + self.between(-1, 1)
        return min(limit, floor((limit + 1) ** self.share() ** 0.6))
