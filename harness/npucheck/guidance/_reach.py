"""What one test's calls have reached, and the calls that did."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from npucheck.core._case import Case
from npucheck.wire._traces import (
    EQUAL,
    SEARCHES,
    Trace,
    is_branch,
    relation_of,
    row_of,
    sequel_of,
    site_of,
)

# After so many judged calls a path is thought to have shown any wrong sum.
WELL_TRIED = 40


class Holder(NamedTuple):
    """A judged call, with the steps that it took and the bytes of its buffers."""

    steps: int
    memory: int
    case: Case


class Reach:
    """`holders` has the first judged calls with each mark. Other calls only add to `seen`.

    `searches` are the sites that may search a table, and have yet to be looked into.
    """

    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.holders: dict[int, list[Holder]] = {}
        self.judged: Counter[int] = Counter()
        self.marks_at: dict[int, list[int]] = {}
        self.paths: list[int] = []
        self.searches: list[int] = []
        self._settled: set[int] = set()

    def is_new(self, trace: Trace) -> bool:
        """Notes its marks."""
        if self.seen.issuperset(trace.marks):
            return False
        for mark in trace.marks:
            if mark not in self.seen:
                self._note(mark)
        return True

    def add_judged(self, holder: Holder, trace: Trace) -> None:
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

    @property
    def branches(self) -> Iterator[int]:
        """The addresses of those that a judged call took."""
        return (mark >> 32 for mark in self.judged if is_branch(mark))

    def relations(self, site: int) -> set[int]:
        return set(map(relation_of, self.marks_at.get(site, ())))

    def goes_one_way(self, site: int) -> bool:
        return len(set(map(sequel_of, self.marks_at[site]))) == 1

    def holders_at(self, site: int) -> list[Holder]:
        return [each for mark in self.marks_at[site] for each in self.holders.get(mark, ())]

    def _note(self, mark: int) -> None:
        """A path is a branch, or a row of a table that was found."""
        self.seen.add(mark)
        if is_branch(mark):
            self.paths.append(mark)
        elif relation_of(mark) == SEARCHES:
            self.searches.append(mark)
        else:
            self.marks_at.setdefault(site_of(mark), []).append(mark)
            if row_of(mark) and relation_of(mark) == EQUAL:
                self.paths.append(mark)
