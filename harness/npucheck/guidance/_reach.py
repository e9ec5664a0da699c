"""What one test's calls have reached, and the calls that did."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from npucheck.build._branches import CodeMap
from npucheck.core._case import Case
from npucheck.wire._traces import (
    EQUAL,
    GREATER,
    LESS,
    Trace,
    entries_of,
    is_branch,
    relation_of,
    row_of,
    sequel_of,
    site_of,
)

# After so many judged calls a path is thought to have shown any wrong sum.
WELL_TRIED = 40
_LOOKED_AHEAD = 8
_MOST_ORDINARY = 200
_MOST_SEARCHES, _KEYS_TO_TELL_BY = 40, 3


class Holder(NamedTuple):
    """A judged call, with the steps that it took and the bytes of its buffers."""

    steps: int
    memory: int
    case: Case


class Reach:
    """`holders` has the first judged calls with each mark. Other calls only add to `seen`.

    `ordinary` is a share of the first of any kind.
    """

    def __init__(self, code: CodeMap) -> None:
        self.seen: set[int] = set()
        self.holders: dict[int, list[Holder]] = {}
        self.judged: Counter[int] = Counter()
        self.marks_at: dict[int, list[int]] = {}
        self.ordinary: list[Holder] = []
        self.paths: list[int] = []
        self.least_steps = math.inf
        self._searches: dict[int, set[int]] = {}
        self._settled: set[int] = set()
        self._settled_at: dict[int, int] = {}
        self._count = 0
        self._code = code
        self._taken: set[int] = set()

    def is_new(self, trace: Trace) -> bool:
        """Notes its marks."""
        self._note_searches(trace)
        if self.seen.issuperset(trace.marks):
            return False
        for mark in trace.marks:
            if mark not in self.seen:
                self._note(mark)
        return True

    def add_judged(self, holder: Holder, trace: Trace) -> None:
        self._note_searches(trace)
        self._count += 1
        self.least_steps = min(self.least_steps, trace.steps or math.inf)
        if len(self.ordinary) < _MOST_ORDINARY and self._count % 4 == 0:
            self.ordinary.append(holder)
        if self._settled.issuperset(trace.marks):
            return
        self.is_new(trace)
        for mark in set(trace.marks) - self._settled:
            self.judged[mark] += 1
            holders = self.holders.setdefault(mark, [])
            if not trace.crashed:
                holders.append(holder)
            if self.judged[mark] >= WELL_TRIED:
                self._settled.add(mark)
                self._settled_at[mark] = self._count

    @property
    def branches(self) -> Iterator[int]:
        """The addresses of those that a judged call took."""
        return (mark >> 32 for mark in self.judged if is_branch(mark))

    def relations(self, site: int) -> set[int]:
        return set(map(relation_of, self.marks_at.get(site, ())))

    def is_in_most_calls(self, site: int) -> bool:
        return any(
            self._settled_at.get(mark, math.inf) < 2 * WELL_TRIED for mark in self.marks_at[site]
        )

    def is_well_tried(self, site: int) -> bool:
        return not self._settled.isdisjoint(self.marks_at[site])

    def goes_one_way(self, site: int) -> bool:
        return len(set(map(sequel_of, self.marks_at[site]))) == 1

    def is_an_order(self, site: int) -> bool:
        """Whether it tells less from greater, as a test of equality does not. It may, if it has
        only ever found less.
        """
        marks = self.marks_at[site]
        less, greater = (
            {sequel_of(m) for m in marks if relation_of(m) == r} for r in (LESS, GREATER)
        )
        return bool(less) and less != greater

    def unreached_after(self, site: int) -> int:
        """The first run of branches that no call took, if it starts just after the site."""
        here, function = self._code.number_of(site >> 32), self._code.function_at(site >> 32)
        taken = [
            n in self._taken for n in range(here + 1, min(here + _LOOKED_AHEAD, function.stop))
        ]
        rest = taken[1:] if taken[:1] == [True] else taken
        return [*rest, True].index(True)

    def is_rare(self, mark: int) -> bool:
        """Whether fewer than about one in eight of the judged calls have it."""
        calls = self._settled_at.get(mark)
        return self.judged[mark] > 0 and (calls is None or calls > 8 * WELL_TRIED)

    def share(self, mark: int) -> float:
        """Of the judged calls, those that have it."""
        return self.judged[mark] / max(1, self._settled_at.get(mark, self._count))

    def rarity(self, mark: int) -> tuple[int, int]:
        return -self.judged[mark], self._settled_at.get(mark, 0)

    def by_rarity(self, paths: Iterable[int]) -> list[list[int]]:
        """In groups that the same calls took, rarest first. A fast path is a long group."""
        groups: dict[tuple[tuple[int, int], int], list[int]] = {}
        for mark in paths:
            if holders := self.holders.get(mark):
                groups.setdefault((self.rarity(mark), id(holders[0].case)), []).append(mark)
        return sorted(groups.values(), key=lambda each: self.rarity(each[0]), reverse=True)

    def rarest_site(self, trace: Trace) -> int:
        """The last of those that fewest judged calls came to, or 0: a crash leaves none."""
        return max(
            reversed(trace.sites),
            key=lambda site: min(map(self.rarity, self.marks_at[site])),
            default=0,
        )

    def holders_at(self, site: int) -> list[Holder]:
        return [each for mark in self.marks_at[site] for each in self.holders.get(mark, ())]

    def likely_tables(self) -> Iterator[int]:
        """The sites whose entries mostly stayed the same while the key differed."""
        for site, searches in self._searches.items():
            most = max(Counter(map(entries_of, searches)).values())
            if most >= max(_KEYS_TO_TELL_BY, len(searches) / 2):
                yield site

    def _note_searches(self, trace: Trace) -> None:
        for search in trace.searches:
            searches = self._searches.setdefault(site_of(search), set())
            if len(searches) < _MOST_SEARCHES:
                searches.add(search)

    def _note(self, mark: int) -> None:
        """A path is a branch, or a row of a table that was found."""
        self.seen.add(mark)
        if is_branch(mark):
            self.paths.append(mark)
            self._taken.add(self._code.number_of(mark >> 32))
        else:
            (marks := self.marks_at.setdefault(site_of(mark), [])).append(mark)
            is_a_second_way = len(marks) > 1 and sequel_of(mark) not in map(sequel_of, marks[:-1])
            if row_of(mark) and (relation_of(mark) == EQUAL or is_a_second_way):
                self.paths.append(mark)
