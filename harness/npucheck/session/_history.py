"""The cases that have run since a device last started, as far back as is worth keeping."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from npucheck.core._case import Case

_MOST_CASES = 4096
_MOST_BYTES = 12 << 20


class History:
    def __init__(self) -> None:
        self._entries: deque[tuple[Case, int]] = deque()
        self._bytes = 0
        self.count = 0

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Case]:
        return (case for case, _ in self._entries)

    @property
    def last(self) -> Case | None:
        return self._entries[-1][0] if self._entries else None

    def first(self, count: int) -> tuple[Case, ...]:
        """Those that are still kept, of the first `count` that were added."""
        kept = max(0, len(self) - (self.count - count))
        return tuple(map(itemgetter(0), islice(self._entries, kept)))

    def add(self, case: Case, size: int) -> None:
        self._entries.append((case, size))
        self._bytes += size
        self.count += 1
        while len(self._entries) > _MOST_CASES or self._bytes > _MOST_BYTES:
            self._bytes -= self._entries.popleft()[1]
