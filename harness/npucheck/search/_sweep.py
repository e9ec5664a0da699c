"""The points of a space that every run tries."""

from collections.abc import Collection, Iterator, Sequence

from npucheck.search._contents import edges
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted, draw_point, draw_points
from npucheck.search._formula import Values
from npucheck.search._lengths import ANY_LENGTH, around_edges
from npucheck.search._reach import MOST_BYTES, large_products, listed_combinations
from npucheck.search._space import Point, Space


def sweep_points(
    space: Space,
    profile: object,
    dice: Dice,
    longest: int,
    every_length: int,
    more: Sequence[Values] = (),
    but: Collection[str] = (),
) -> Iterator[Point | None]:
    """Each axis at every short length and around each edge, each scalar's edges, and `more` pins.

    A user's space also gets large products of axes, and the combinations of its listed sizes. A
    built-in API chooses its own large calls. None stands for a point that could not be drawn.
    The axes and scalars in `but` get no turn.
    """
    few = longest < ANY_LENGTH[-1]
    pins = [*_of_axes(space, longest, every_length), *_of_scalars(space, every_length), *more]
    pins = [pinned for pinned in pins if len(pinned) != 1 or pinned.keys().isdisjoint(but)]
    if space.can_run_in_place:
        pins.append({"in_place": True})
    if space.is_users:
        pins += listed_combinations(space, dice, longest, few=few)
    drawable = list(filter(space.steering.could_draw, pins))
    yield from [None] * (len(pins) - len(drawable))
    yield from draw_points(space, profile, (Wanted(dice, pinned) for pinned in drawable))
    if space.is_users:
        roomy = Dice(dice.random.getrandbits(63), MOST_BYTES, large=True, terse=dice.terse)
        for wished in large_products(space, dice, longest, few=few):
            yield draw_point(space, profile, roomy, wished=wished)


def _of_axes(space: Space, longest: int, every_length: int) -> Iterator[Values]:
    shortest = {axis: lengths[0] for axis, lengths in space.axes.items()}
    if space.is_users and not shortest.items() <= space.smallest.items():
        shortest = {axis: space.smallest[axis] for axis in space.axes}
    yield shortest
    around = around_edges(sparing=len(space.axes) > 2)
    for axis, lengths in space.axes.items():
        wanted = {*lengths[:every_length], *lengths[-2:]}
        wanted |= {space.at_most(axis, length) for length in around}
        yield from ({axis: length} for length in sorted(wanted) if length <= longest)


def _of_scalars(space: Space, every_value: int) -> Iterator[Values]:
    for scalar in space.scalars:
        has_few = not scalar.ctype.is_float and scalar.high - scalar.low < every_value
        usual = scalar.choices or (range(scalar.low, scalar.high + 1) if has_few else edges(scalar))
        specials = [value for kind in scalar.specials for value in kind]
        yield from ({scalar.name: value} for value in (*usual, *specials))
