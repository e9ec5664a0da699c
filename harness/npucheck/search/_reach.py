"""The large calls that a user's declaration allows, which chance would hardly ever draw."""

import itertools
import math
from collections.abc import Iterator, Sequence

from npucheck.search._dice import Dice
from npucheck.search._solver import place_in
from npucheck.search._space import Space

# About the memory of the largest target.
MOST_BYTES = 1 << 20
MOST_COMBINATIONS = 2048
# Any more could take an emulated core so long that it would seem to hang.
MOST_LISTED_STEPS = 1 << 25
_FEW_COMBINATIONS = 64
_FEW_LISTED_STEPS = 1 << 21
_SHORT_LIST = 8
# Where a 16-bit count wraps, and on up to the largest call that is made.
_WRAP = 1 << 16
_PRODUCTS = (1 << 12, 1 << 15, _WRAP, _WRAP, 1 << 17, 1 << 18, 1 << 20, 1 << 23)
_MOST_PAIRS = 15


def large_products(
    space: Space, dice: Dice, longest: int, *, few: bool
) -> Iterator[dict[str, int]]:
    """The axes of each tensor, all axes and each two, grown together while the rest stay short."""
    groups = {tuple(space.axes_of(tensor)): None for tensor in space.tensors}
    if not few:
        groups[tuple(space.axes)] = None
    wanted = [(group, product) for group in groups for product in ((_WRAP,) if few else _PRODUCTS)]
    if not few:
        pairs = list(itertools.combinations(space.axes, 2))
        wanted += [
            (pair, _WRAP) for pair in dice.random.sample(pairs, min(len(pairs), _MOST_PAIRS))
        ]
    for group, product in wanted:
        if len(group) > 1:
            short = {axis: space.at_most(axis, dice.between(1, 3)) for axis in space.axes}
            yield short | _grown(space, group, product, longest, dice)


def listed_axes(space: Space) -> dict[str, Sequence[int]]:
    return {
        axis: lengths
        for axis, lengths in space.axes.items()
        if axis in space.listed or 1 < len(lengths) <= _SHORT_LIST
    }


def listed_combinations(
    space: Space, dice: Dice, longest: int, *, few: bool
) -> Iterator[dict[str, int]]:
    """Every one, or a sample where there are too many."""
    listed = listed_axes(space)
    count = math.prod(map(len, listed.values()))
    most = _FEW_COMBINATIONS if few else MOST_COMBINATIONS
    if count <= most:
        combinations = list(itertools.product(*listed.values())) if listed else []
    else:
        drawn = (tuple(map(dice.pick, listed.values())) for _ in range(most))
        combinations = list(dict.fromkeys(drawn))
    most_steps = _FEW_LISTED_STEPS if few else MOST_LISTED_STEPS
    for lengths in sorted(combinations, key=math.prod):
        if math.prod(lengths) <= most_steps and not (few and max(lengths) > longest):
            yield dict(zip(listed, lengths, strict=True))


def combinations_left_out(space: Space) -> str | None:
    """Which, if not even a standard run tries every combination of listed sizes."""
    listed = listed_axes(space).values()
    if (count := math.prod(map(len, listed))) > MOST_COMBINATIONS:
        return f"of their {count:,} combinations a run tries up to {MOST_COMBINATIONS:,}"
    if math.prod(lengths[-1] for lengths in listed) > MOST_LISTED_STEPS:
        return f"those whose product is over {MOST_LISTED_STEPS:,} are left out"
    return None


def _grown(
    space: Space, group: Sequence[str], product: float, longest: int, dice: Dice
) -> dict[str, int]:
    """Until their product is just past `product`, or none can be longer."""
    places = dict.fromkeys(group, 0)
    lasts = {axis: place_in(space.axes[axis], longest) for axis in group}
    while math.prod(space.axes[axis][places[axis]] for axis in group) <= product:
        if not (growing := [axis for axis in group if places[axis] < lasts[axis]]):
            break
        axis = dice.pick(growing)
        places[axis] = min(lasts[axis], places[axis] + 1 + dice.between(0, places[axis] // 2))
    return {axis: space.axes[axis][places[axis]] for axis in group}
