"""Moves a point as little as it takes to meet `requires`.

A point is a call's axes and scalars, by name. Each round takes the first clause that it breaks,
and moves one of that clause's numbers to the nearest value that meets it. A clause is a black box
but for the numbers written in it and, in a comparison, the gap between its sides.
"""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from npucheck.search._clauses import Clause
from npucheck.search._contents import draw_scalar
from npucheck.search._dice import Dice
from npucheck.search._parameters import Scalar

Numbers: TypeAlias = dict[str, Any]

_ROUNDS_PER_CLAUSE = 4
_NEAR, _FAR = 16, 160
_MOST_HINTS = 6
_LARGEST_DIVIDEND = 1 << 22
_USUAL_MULTIPLES = (2, 4, 8, 16, 32, 64)
_JOINT_TRIES = 64


class Solver:
    def __init__(
        self,
        clauses: Sequence[Clause],
        axes: Mapping[str, Sequence[int]],
        scalars: Iterable[Scalar],
    ) -> None:
        self.clauses = clauses
        self.floats: dict[str, Scalar] = {}
        self.domains: dict[str, Sequence[Any]] = dict(axes)
        for scalar in scalars:
            if scalar.choices:
                self.domains[scalar.name] = sorted(scalar.choices)
            elif scalar.ctype.is_float:
                self.floats[scalar.name] = scalar
            else:
                self.domains[scalar.name] = range(scalar.low, scalar.high + 1)

    def repair(
        self, point: Numbers, free: Collection[str], dice: Dice, ceilings: Mapping[str, int]
    ) -> bool:
        """Changes only what is `free`, and takes no axis past its ceiling. False if it failed."""
        search, moves = _Search(self, point, dice, ceilings), Counter[str]()
        for _ in range(_ROUNDS_PER_CLAUSE * len(self.clauses) + 1):
            broken = next((clause for clause in self.clauses if not clause.holds(point)), None)
            if broken is None:
                return True
            names = [name for name in broken.roots if name in free]
            dice.random.shuffle(names)
            # What has just been moved comes last, or two clauses would pull it to and fro.
            names.sort(key=moves.__getitem__)
            moved = next((name for name in names if search.move_one(broken, name)), None)
            if moved is None and not (len(names) > 1 and search.move_all(broken, names)):
                return False
            moves.update([moved] if moved else names)
        return False


class _Search:
    def __init__(
        self, solver: Solver, point: Numbers, dice: Dice, ceilings: Mapping[str, int]
    ) -> None:
        self._solver = solver
        self._point = point
        self._dice = dice
        self._domains = dict(solver.domains)
        for axis, ceiling in ceilings.items():
            self._domains[axis] = self._domains[axis][: place_in(self._domains[axis], ceiling) + 1]

    def move_one(self, clause: Clause, name: str) -> bool:
        """To a value that also keeps the clauses that hold now, if there is one."""
        point, start = self._point, self._point[name]
        kept = [each for each in self._solver.clauses if name in each.roots and each.holds(point)]
        second_best = None
        for value in self._candidates(clause, name, start):
            point[name] = value
            if clause.holds(point):
                if all(each.holds(point) for each in kept):
                    return True
                second_best = value if second_best is None else second_best
        point[name] = start if second_best is None else second_best
        return second_best is not None

    def move_all(self, clause: Clause, names: Sequence[str]) -> bool:
        """Where no one number will do. Each then goes back as far as it may."""
        point, start = self._point, dict(self._point)
        names = [name for name in names if name in self._domains]
        for values in self._joint_candidates(clause, names, start):
            point.update(zip(names, map(self._snapped, names, values), strict=True))
            if clause.holds(point):
                for name in names:
                    found, point[name] = point[name], start[name]
                    if not (clause.holds(point) or self.move_one(clause, name)):
                        point[name] = found
                return True
        point.update(start)
        return False

    def _candidates(self, clause: Clause, name: str, start: Any) -> Iterator[Any]:
        """Those that are quickest to find come first."""
        others = [self._point[root] for root in clause.roots if root != name]
        if scalar := self._solver.floats.get(name):
            drawn = (draw_scalar(scalar, self._dice) for _ in range(_NEAR))
            hinted = [sign * hint for hint in (*others, *clause.constants) for sign in (1, -1)]
            for value in itertools.chain(drawn, map(scalar.ctype.held, hinted)):
                if scalar.low <= value <= scalar.high:
                    yield value
            return
        domain = self._domains[name]
        place = place_in(domain, start)
        yield from _outwards(domain, place, 0, _NEAR)
        if (crossing := self._crossing(clause, name, place)) is not None:
            yield from _outwards(domain, crossing, 0, 2)
        hints = {self._snapped(name, hint) for hint in _hints(start, others, clause.constants)}
        yield from sorted(hints, key=lambda value: (abs(value - start), value))
        yield from _outwards(domain, place, _NEAR, _FAR)

    def _crossing(self, clause: Clause, name: str, place: int) -> int | None:
        """Where the sides of a comparison change over, by bisection."""
        domain = self._domains[name]

        def is_greater(index: int) -> bool | None:
            gap = clause.gap({**self._point, name: domain[index]})
            return None if gap is None else gap > 0

        here = is_greater(place)
        for far in (0, place_in(domain, domain[-1])) if here is not None else ():
            if is_greater(far) != here:
                near = place
                while abs(far - near) > 1:
                    middle = (near + far) // 2
                    near, far = (middle, far) if is_greater(middle) == here else (near, middle)
                return far
        return None

    def _joint_candidates(
        self, clause: Clause, names: Sequence[str], start: Numbers
    ) -> Iterator[Sequence[int]]:
        dice, written = self._dice, [int(each) for each in clause.constants if each >= 1]
        for unit in sorted({*written, *_USUAL_MULTIPLES}):
            yield [max(unit, start[name] // unit * unit) for name in names]
        for name in names:
            yield [start[name]] * len(names)
        for _ in range(_JOINT_TRIES if written else 0):
            yield [dice.pick(written) for _ in names]
        for _ in range(_JOINT_TRIES):
            scale = 2.0 ** dice.between(-8, 8)
            yield [int(max(1, start[name]) * scale * dice.random.random()) for name in names]

    def _snapped(self, name: str, value: int) -> Any:
        domain = self._domains[name]
        return domain[place_in(domain, value)]


def _hints(start: Any, others: Sequence[Any], constants: Sequence[float]) -> Iterator[int]:
    """The values that equalities, multiples and limits are likely to ask for."""
    start = int(start)
    known = [int(each) for each in (*others, *constants) if math.isfinite(each)]
    for number in known:
        yield from (number - 1, number, number + 1, -number)
    known = known[:_MOST_HINTS]
    for one, other in itertools.permutations(known, 2):
        yield from (one + other, one - other, one * other, one // (other or 1))
    yield math.prod(known[: len(others)])
    for unit in filter(None, {*known, math.lcm(*known)}):
        below = start // unit * unit
        yield from (base + rest for base in (below, below + unit) for rest in (0, *known))
    for number in (each for each in known if 0 < each <= _LARGEST_DIVIDEND):
        for divisor in range(1, math.isqrt(number) + 1):
            if number % divisor == 0:
                yield from (divisor, number // divisor)
    for bits in range(max(start.bit_length(), 17) + 1):
        yield from (1 << bits, start >> bits, start << bits)


def place_in(domain: Sequence[Any], value: Any) -> int:
    """Of the greatest value up to `value`, or else of the least. A range may overflow `len`."""
    if isinstance(domain, range):
        last = domain[-1]
        inside = last if value > last else value
        return int((inside - domain.start) // domain.step) if inside > domain.start else 0
    return max(0, bisect.bisect_right(domain, value) - 1)


def _outwards(domain: Sequence[Any], place: int, nearest: int, farthest: int) -> Iterator[Any]:
    above = domain[place + nearest : place + farthest]
    below = domain[max(0, place - farthest) : max(0, place - nearest)][::-1]
    pairs = itertools.zip_longest(above, below)
    return (value for pair in pairs for value in pair if value is not None)
