"""Which paths look like fast paths: those that are long, rare, and behind several conditions."""

import itertools
from collections.abc import Iterable, Sequence

from npucheck.build._branches import CodeMap
from npucheck.guidance._reach import WELL_TRIED, Reach
from npucheck.wire._traces import is_branch

_MOST_WORTH = 10
# In branches.
_WORTH_OF_A_ROW, _WORTH_OF_A_CONDITION, _WORTH_OF_A_FIND = 4, 1.5, 2
_LOOKED_BACK = 12
# A condition lets through at most this share of the calls that come to it.
_NARROWING = 0.85


class Worth:
    """It goes by the test's usual calls, since guidance makes a rare path common."""

    def __init__(self, reach: Reach, code: CodeMap) -> None:
        self._reach = reach
        self._code = code
        self._shares: dict[int, float] = {}
        self._shares_by_number: dict[int, float] = {}
        self._well_tried: set[int] = set()

    def note_usual(self, paths: Iterable[int]) -> None:
        for mark in itertools.filterfalse(self._shares.__contains__, paths):
            share = self._shares[mark] = self._reach.share(mark)
            if self._reach.judged[mark] >= WELL_TRIED:
                self._well_tried.add(mark)
            if is_branch(mark):
                self._shares_by_number[self._code.number_of(mark >> 32)] = share

    def of(self, group: Sequence[int]) -> float:
        """Of paths that the same calls took."""
        length = sum(1 if is_branch(mark) else _WORTH_OF_A_ROW for mark in group)
        if group[0] not in self._shares:
            return min(length + _WORTH_OF_A_FIND, _MOST_WORTH)
        conditions = max(map(self._conditions_before, filter(is_branch, group[:4])), default=0)
        worth = min(length + _WORTH_OF_A_CONDITION * conditions, _MOST_WORTH)
        return worth * (1 - self._shares[group[0]]) ** (4 if group[0] in self._well_tried else 2)

    def _conditions_before(self, mark: int) -> int:
        """Each is a branch just before it in the code, which more calls took.

        A branch that is itself such a step, to one that is rarer still, has none.
        """
        here, shares = self._code.number_of(mark >> 32), self._shares_by_number
        share = shares.get(here, 0)
        if shares.get(here + 1, 0) < _NARROWING * share:
            return 0
        first, count = max(self._code.function_at(mark >> 32).start, here - _LOOKED_BACK), 0
        for number in reversed(range(first, here)):
            if _NARROWING * shares.get(number, 0) > share:
                share, count = shares[number], count + 1
        return count
