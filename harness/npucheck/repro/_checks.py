"""How a reproducer tells that a wrong answer is gone, though it has no judge.

The checks are found by experiment: change the bytes of the replies, and ask the real judge. That
works alike for every API. A wrong array or status gives checks for the right value. For the rest,
such as a wrong choice of boxes, a reproducer can only see whether the wrong answer is still given.
"""

import itertools
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Literal, NamedTuple

import numpy as np

from npucheck.core._errors import BenchError
from npucheck.core._judgement import Difference, Judgement, Violation
from npucheck.core._requirement import Requirement
from npucheck.session._request import Request
from npucheck.wire._calls import Reply

# In place of a buffer's number: a reply's words.
NUMBERS = -1
_MOST_ELEMENTS = 8
_MOST_PLACES_TRIED = 32
_MOST_PIECES = 64
_MOST_BYTES_SEARCHED = 256
_STATUSES = range(-150, 17)
_LEAST, _GREATEST = -(2**31), 2**31 - 1
_ABSURD = (-987_654, 987_654)


class Place(NamedTuple):
    """Some bytes of the reply to one of a case's calls."""

    call: int
    buffer: int
    offset: int
    size: int


@dataclass(frozen=True)
class Check:
    """As in firmware_fixtures/repro/check.h."""

    name: str
    place: Place
    test: Literal["BETWEEN", "NOT_AS_BEFORE", "LONGER", "AS_IN_CALL"] = "BETWEEN"
    type: str = "SIGNED"
    low: float = 0
    high: float = 0
    other: int = 0


class Answer:
    """The replies to one case, which break `requirement`."""

    def __init__(self, request: Request, requirement: Requirement) -> None:
        self._request = request
        self._requirement = requirement
        self.violation = self._violation(request.replies)

    def watched(self) -> list[str]:
        """The side effects that are the failure, if it is nothing else."""
        replies = self._request.replies
        if self._violation([replace(each, changed=(), effects={}) for each in replies]):
            return []
        names = {"offsets": "STRAY_WRITE", "register": "SPOILED_REGISTER", "undefined": "UNDEFINED"}
        kept = {
            name: [
                replace(each, changed=(), effects=_with_only(key, each, names)) for each in replies
            ]
            for key, name in names.items()
        }
        kept["CHANGED_INPUT"] = [replace(each, effects={}) for each in replies]
        return [name for name, those in kept.items() if self._violation(those)]

    def ways(self) -> list[list[Check]]:
        """The bug is gone once all the checks of any one of these hold."""
        assert self.violation
        scope = self._request.client._api.calls[self._request.case.call]
        if self._requirement is scope.repeatable and (checks := self._of_two_runs()):
            return [checks]
        if self.violation.difference and (checks := self._of_an_array(self.violation.difference)):
            ways = [checks, *([each] for each in self._refusals(checks[0].place.call))]
            settled = list(self._places_of(self.violation.difference.actual.tobytes()))
        else:
            ways = [[each] for each in [*self._of_numbers()] or self._unchanged()]
            settled = [check.place for (check,) in ways if check.test == "BETWEEN"]
        if self._request.client._packs_answers:
            ways += ([each] for each in self._other_courses(settled))
        return ways

    def _of_an_array(self, difference: Difference) -> list[Check]:
        actual = np.ascontiguousarray(difference.actual)
        right, wrong = actual.copy(), difference.wrong
        with np.errstate(all="ignore"):
            expected = difference.expected[wrong]
            is_rounded = actual.dtype.kind in "iu" and expected.dtype.kind == "f"
            right[wrong] = np.rint(expected) if is_rounded else expected
        indices = np.flatnonzero(wrong)
        indices = indices[np.unique(np.linspace(0, indices.size - 1, _MOST_ELEMENTS).astype(int))]

        def is_marked(replies: Sequence[Reply], index: int) -> bool:
            found = self._violation(replies)
            now = found.difference if found else None
            is_same = now and (now.name, now.wrong.shape) == (difference.name, wrong.shape)
            return bool(now and is_same and now.wrong.flat[index])

        for whole in itertools.islice(self._places_of(actual.tobytes()), _MOST_PLACES_TRIED):
            fixed = _patched(self._request.replies, whole, right.tobytes())
            if is_marked(fixed, indices[0]):
                continue
            checks, size = [], actual.itemsize
            for index in indices.tolist():
                place = whole._replace(offset=whole.offset + index * size, size=size)
                if (other := self._source_of_expected(place, fixed, is_marked, index)) is not None:
                    checks.append(Check(self._name(place), place, "AS_IN_CALL", other=other))
                    continue
                # Where a value far from the expected one will do too, that is only an example.
                far = bytes(byte ^ 0x60 for byte in _read(fixed, place))
                if self._violation(_patched(fixed, place, far)):
                    checks.append(_element_check(difference, index, place))
            return checks
        return []

    def _source_of_expected(
        self,
        place: Place,
        fixed: Sequence[Reply],
        is_marked: Callable[[Sequence[Reply], int], bool],
        index: int,
    ) -> int | None:
        """Another call of the case, if the judge only asks that this one agrees with it."""
        replies = self._request.replies
        for whole in self._parts():
            other = place._replace(call=whole.call)
            is_alike = whole.buffer == place.buffer and _read(replies, other) == _read(fixed, place)
            if is_alike and not is_marked(_patched(replies, other, _read(replies, place)), index):
                found = self._violation(_patched(replies, other, _read(replies, place)))
                return None if found and not found.difference else whole.call
        return None

    def _refusals(self, call: int) -> Iterator[Check]:
        """The statuses that would be as right as the right values."""
        for place in (each for each in self._words() if each.call == call):
            for status in (*self._request.client._statuses(), 1):
                judgement = self._judge(self._with_word(place, status))
                if judgement and not judgement.violations:
                    yield Check("the status", place, low=status, high=status)

    def _other_courses(self, settled: Sequence[Place]) -> Iterator[Check]:
        """Right code may give another status at an earlier step, which moves all that follows."""
        for place in self._packed_statuses():
            if any(_overlap(place, other) for other in settled):
                continue
            if any(self._is_news(self._with_word(place, value)) for value in (0, -1)):
                yield _not_as_before(self._name(place), self._request.replies, place)

    def _of_numbers(self) -> Iterator[Check]:
        """For a word that the message quotes: the values that would not be complained of."""
        assert self.violation
        words = _tokens(self.violation.message)
        quoted = [int(each) for each in words if re.fullmatch(r"-?\d{1,9}", each)]
        near = (number + step for number in quoted for step in (-1, 0, 1))
        values = sorted({_LEAST, *_STATUSES, *near, *self._request.client._statuses(), _GREATEST})

        def changes(place: Place, value: int) -> int | None:
            """In how many words the complaint then differs. None if it is gone, or another."""
            found = self._violation(self._with_word(place, value))
            now = _tokens(found.message) if found else []
            return sum(map(str.__ne__, words, now)) if len(now) == len(words) else None

        def is_right(place: Place, value: int) -> bool:
            """With success in place of an error, the rest of this answer may well be wrong."""
            if value == 0:
                return changes(place, value) not in (0, 1)
            return not self._violation(self._with_word(place, value))

        places = [at for at in self._words() if any(changes(at, n) == 1 for n in _ABSURD)]
        places = places or [at for at in self._packed_errnos() if changes(at, _ABSURD[0]) == 1]
        for place in places:
            name = self._name(place)
            verdicts = [(is_right(place, n), n) for n in values]
            for are_right, run in itertools.groupby(verdicts, itemgetter(0)):
                if are_right:
                    those = [value for _, value in run]
                    yield Check(name, place, low=those[0], high=those[-1])

    def _of_two_runs(self) -> list[Check]:
        """Of the bytes in which the runs differ, the first that make the judge object."""
        replies, count = self._request.replies, len(self._request.calls)
        if len(replies) != 2 * count:
            return []
        same = [*replies[:count], *replies[:count]]
        for whole in (each for each in self._parts() if each.call >= count):
            first, second = (
                np.frombuffer(_read(each, whole), np.uint8) for each in (same, replies)
            )
            if first.size != second.size:
                continue
            for offset in np.flatnonzero(first != second)[:_MOST_PIECES].tolist():
                place = whole._replace(offset=offset, size=1)
                if self._violation(_patched(same, place, _read(replies, place))):
                    return [Check(self._name(place), place, "AS_IN_CALL", other=place.call - count)]
        return []

    def _unchanged(self) -> list[Check]:
        """Of the pieces of the answer that the complaint depends on, or else of all of it."""
        replies, places = self._request.replies, []
        for whole in self._parts():
            step = 4 * -(-whole.size // (4 * _MOST_PIECES))
            for offset in range(0, whole.size, step):
                place = whole._replace(offset=offset, size=min(step, whole.size - offset))
                flipped = bytes(byte ^ 0x41 for byte in _read(replies, place))
                if self._is_news(_patched(replies, place, flipped)):
                    places.append(place)
        # It may come of a buffer in which any other bytes would be just as wrong.
        if all(each.buffer == NUMBERS for each in places):
            places = list(self._parts())
        checks = [_not_as_before(self._name(each), replies, each) for each in reversed(places)]
        return [*checks, *self._longer()]

    def _longer(self) -> Iterator[Check]:
        """For an answer that may be wrong by what it lacks, such as a name or a dimension."""
        replies = self._request.replies
        for call, reply in enumerate(replies):
            for buffer in range(NUMBERS, len(reply.buffers)):
                end = Place(call, buffer, len(_whole(reply, buffer)), 1)
                longer = _patched(replies, end, b"AAAA")
                if self._judge(longer) and self._is_news(longer):
                    yield Check(self._name(end), end, "LONGER")

    def _is_news(self, replies: Sequence[Reply]) -> bool:
        """Whether the complaint is then gone, or another."""
        assert self.violation
        found = self._violation(replies)
        return found is None or found.message != self.violation.message

    def _parts(self) -> Iterator[Place]:
        for call, reply in enumerate(self._request.replies):
            sizes = [4 * len(reply.words), *map(len, reply.buffers)]
            yield from (Place(call, n, 0, size) for n, size in enumerate(sizes, NUMBERS) if size)

    def _words(self) -> Iterator[Place]:
        for whole in (each for each in self._parts() if each.buffer == NUMBERS):
            yield from (whole._replace(offset=at, size=4) for at in range(0, whole.size, 4))

    def _packed_errnos(self) -> Iterator[Place]:
        """Those that a binding returns inside a buffer, which show by their names."""
        absurd = self._request.client._hello.status_name(_ABSURD[0])
        for place in self._packed_statuses():
            found = self._violation(self._with_word(place, _ABSURD[0]))
            if found and absurd in found.message:
                yield place

    def _packed_statuses(self) -> Iterator[Place]:
        """Any four bytes of a buffer that could be one."""
        for whole in (each for each in self._parts() if each.buffer != NUMBERS):
            for offset in range(whole.size - 3)[:_MOST_BYTES_SEARCHED]:
                place = whole._replace(offset=offset, size=4)
                if struct.unpack("<i", _read(self._request.replies, place))[0] in _STATUSES:
                    yield place

    def _places_of(self, data: bytes) -> Iterator[Place]:
        for whole in self._parts():
            content = _read(self._request.replies, whole)
            at = content.find(data) if whole.buffer != NUMBERS else -1
            while at >= 0:
                yield whole._replace(offset=at, size=len(data))
                at = content.find(data, at + 1)
        # The judge may have blanked the elements that can be anything.
        yield from (each for each in self._parts() if each.size == len(data))

    def _name(self, place: Place) -> str:
        calls = self._request.calls
        if place.buffer == NUMBERS:
            return f"result {place.offset // 4 + 1} of call {place.call % len(calls) + 1}"
        return f"{calls[place.call % len(calls)].buffers[place.buffer].name}, byte {place.offset}"

    def _with_word(self, place: Place, value: int) -> list[Reply]:
        return _patched(self._request.replies, place, struct.pack("<i", value))

    def _judge(self, replies: Sequence[Reply]) -> Judgement | None:
        """None for replies that no agent would give."""
        request = replace(self._request, replies=list(replies))
        try:
            result = request.result()
            if "unjudged" in result:
                return None
            return request.client._api.judge(request.case, result, request.client.profile)
        except (BenchError, ValueError, LookupError, TypeError, struct.error):
            return None

    def _violation(self, replies: Sequence[Reply]) -> Violation | None:
        judgement = self._judge(replies)
        return judgement.violations.get(self._requirement) if judgement else None


def premise(request: Request) -> Check:
    """Holds once the numbers that its first call gives are other ones."""
    place = Place(0, NUMBERS, 0, 4 * len(request.replies[0].words))
    return _not_as_before(request.case.call, request.replies, place)


def _not_as_before(name: str, replies: Sequence[Reply], place: Place) -> Check:
    return Check(name, place, "NOT_AS_BEFORE", other=zlib.crc32(_read(replies, place)))


def _with_only(key: str, reply: Reply, keys: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in reply.effects.items() if name == key or name not in keys}


def _overlap(one: Place, other: Place) -> bool:
    is_beside = one.offset + one.size <= other.offset or other.offset + other.size <= one.offset
    return one[:2] == other[:2] and not is_beside


def _tokens(message: str) -> list[str]:
    return re.findall(r"[-+]?\w+", message)


def _read(replies: Sequence[Reply], place: Place) -> bytes:
    return _whole(replies[place.call], place.buffer)[place.offset : place.offset + place.size]


def _whole(reply: Reply, buffer: int) -> bytes:
    if buffer == NUMBERS:
        return struct.pack(f"<{len(reply.words)}i", *reply.words)
    return bytes(reply.buffers[buffer])


def _patched(replies: Sequence[Reply], place: Place, data: bytes) -> list[Reply]:
    reply = replies[place.call]
    whole = _whole(reply, place.buffer)
    whole = whole[: place.offset] + data + whole[place.offset + place.size :]
    if place.buffer == NUMBERS:
        reply = replace(reply, words=struct.unpack(f"<{len(whole) // 4}i", whole))
    else:
        buffers = [*reply.buffers[: place.buffer], whole, *reply.buffers[place.buffer + 1 :]]
        reply = replace(reply, buffers=buffers)
    return [*replies[: place.call], reply, *replies[place.call + 1 :]]


def _element_check(difference: Difference, index: int, place: Place) -> Check:
    dtype, expected = difference.actual.dtype, difference.expected.flat[index]
    at = ", ".join(map(str, np.unravel_index(index, difference.actual.shape)))
    name = f"{difference.name}[{at}]"
    kind = {"i": "SIGNED", "u": "UNSIGNED", "b": "UNSIGNED", "f": "FLOAT"}.get(dtype.kind, "BFLOAT")
    kind = "BFLOAT" if dtype.name == "bfloat16" else kind
    value = float(expected) if "FLOAT" in kind else expected.item()
    if difference.bound is not None:
        bound = float(difference.bound.flat[index]) if np.isfinite(value) else 0
        return Check(name, place, type=kind, low=value - bound, high=value + bound)
    if "FLOAT" in kind and not abs(value) > 0:  # To compare zeros or NaNs, take their bits.
        name, kind = f"the bits of {name}", "UNSIGNED"
        value = int.from_bytes(np.asarray(expected, dtype).tobytes(), "little")
    return Check(name, place, type=kind, low=value, high=value)
