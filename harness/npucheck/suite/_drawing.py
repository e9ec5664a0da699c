"""The cases of a built-in kernel that has its own judge and keys: swept, pinned and at random."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from npucheck.core._case import Case, PreconditionError
from npucheck.kernel._keys import KeyedSpace
from npucheck.kernel._own_judge import Judge
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted, draw_point, draw_points
from npucheck.search._formula import Values
from npucheck.search._space import Point
from npucheck.search._sweep import sweep_points
from npucheck.suite._guidance import samples_of
from npucheck.suite._suite import Suite
from npucheck.verdict import _skips as skips
from npucheck.wire._recipes import Listed, overlaid

_LONGEST_SWEPT = 1025
_LARGE_CASES = 4
_CHANCE_OF_A_RELATIVE = 0.2
_SHARES = (2**-16, 2**-10, 2**-6, 1)


class Drawing:
    """In a relative, a `nudged` scalar has moved, or two runs of `unit` elements have swapped."""

    def __init__(
        self, suite: Suite, judge: Judge, nudged: Sequence[str] = (), unit: int = 1
    ) -> None:
        space = judge.kernel.space
        assert isinstance(space, KeyedSpace)
        self.suite = suite
        self.space = space
        self.symbol = judge.kernel.symbol
        self.profile = suite.profile(judge.scope.no_crash.api)
        self.dice = suite.dice()
        self._nudged = nudged
        self._unit = unit
        suite.budget_the_link()

    def sweep(self, every_length: int, but: Collection[str] = ()) -> None:
        """Longer axes than this reaches are left to pins, which can keep the others short."""
        every_length = every_length // 4 if self.suite.quick else every_length
        points = sweep_points(
            self.space, self.profile, self.dice, _LONGEST_SWEPT, every_length, but=but
        )
        self.suite.sweep(self._cases(points, skips.RULED_OUT))

    def send(self, *pins: Iterable[Values]) -> None:
        """A case with each set of values, and the rest drawn."""
        points = (self.point(pinned) for each in pins for pinned in each)
        self.suite.sweep(self._cases(points, skips.RULED_OUT))

    def point(self, pinned: Values) -> Point | None:
        space = self.space
        if not all(each.name in pinned for each in space.inputs):
            return draw_point(space, self.profile, self.dice, pinned)
        try:  # With every tensor given, `adjust` has nothing to do.
            drawn = space.steering.drawn(self.profile, self.dice, pinned)
            return space.point_at({**space.plain, **drawn, **pinned}, self.profile)
        except PreconditionError:
            return None

    def explore(self, cases: int) -> None:
        draws = self.suite.draws(round(cases * (1 - _CHANCE_OF_A_RELATIVE)), _LARGE_CASES, {})
        points = draw_points(self.space, self.profile, (Wanted(dice) for dice, _ in draws))
        self.suite.sweep(case for point in points for case in self.family(point))
        self.suite.guidance.steer(samples_of(self.symbol, self.space, self.profile))

    def family(self, point: Point | None) -> Iterator[Case]:
        """It, and at times near relatives, which a cache or a kept plan may take for it."""
        yield from self._cases([point], skips.NOT_DRAWN)
        while point and self.dice.chance(_CHANCE_OF_A_RELATIVE):
            changed = {**point.known, **self._change(point.known, self.dice)}
            try:
                point = self.space.point_at(changed, self.profile)
            except PreconditionError:
                return
            yield Case(self.symbol, point)

    def _change(self, values: Values, dice: Dice) -> Values:
        if self._nudged and dice.chance(0.65):
            value = values[name := dice.pick(self._nudged)]
            step = value * dice.pick(_SHARES) if isinstance(value, float) else dice.pick((1, -1))
            return {name: value + step}
        array, unit = values[name := self.space.inputs[0].name], self._unit
        runs = array.reshape(-1, unit)
        one, other = dice.edgy(0, len(runs) - 1), dice.between(0, len(runs) - 1)
        swap = Listed(one * unit, runs[other]), Listed(other * unit, runs[one])
        return {name: overlaid(array, swap)}

    def _cases(self, points: Iterable[Point | None], why_none: str) -> Iterator[Case]:
        drawn = self.suite.drawn(self.symbol, points, why_none)
        return (Case(self.symbol, point) for point in drawn)
