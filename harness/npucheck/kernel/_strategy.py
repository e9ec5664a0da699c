"""Cases for a declared kernel, from nothing but its declaration."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from npucheck.core._case import Case, PreconditionError
from npucheck.core._dice import Dice
from npucheck.kernel._data import draw_scalar, draw_tensor, edges
from npucheck.kernel._formula import Values
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._reach import MOST_BYTES, large_products, listed_combinations
from npucheck.kernel._sizing import draw_axes, sized
from npucheck.kernel._space import ANY_LENGTH, Args

_TRIES = 30
_TRIES_BEFORE_GIVING_UP = 3000
_REPAIRS_BEFORE_GIVING_UP = 100
_GEAR_CHANGES = (96, 128, 256, 512, 1024, 4096, 32768, 65536)
_WORKLOAD_ELEMENTS = 1024
_NOTHING: Values = {}


def draw_case(
    kernel: Kernel,
    profile: object,
    dice: Dice,
    pinned: Values = _NOTHING,
    wished: Values = _NOTHING,
) -> Case | None:
    """`pinned` values are kept, and `wished` ones only while they do. None if nothing fits."""
    for attempt in range(_TRIES):
        try:
            # A repaired point tends to lie on the edge of a condition, so chance goes first.
            solves = kernel.is_users and (attempt > 0 or dice.large)
            wishes = wished if attempt <= 2 else _NOTHING
            return _attempt(kernel, profile, dice, pinned, wishes, solves=solves)
        except PreconditionError:
            continue
    return None


def sweep_cases(
    kernel: Kernel, profile: object, dice: Dice, longest: int, every_length: int
) -> Iterator[Case | None]:
    """Each axis at every short length and around each power of two, and each scalar's edges.

    A user's kernel also gets large products of axes, and the combinations of its listed sizes.
    None stands for one that could not be drawn.
    """
    space = kernel.space
    shortest = {axis: lengths[0] for axis, lengths in space.axes.items()}
    pins: list[dict[str, Any]] = [shortest]
    if kernel.is_users and not shortest.items() <= space.smallest.items():
        pins = [{axis: space.smallest[axis] for axis in space.axes}]
    for axis, lengths in space.axes.items():
        around = [length + step for length in _GEAR_CHANGES for step in (-1, 0, 1)]
        around = [n for n in around if n <= 1025 or n % 2 or len(space.axes) <= 2]
        wanted = {*lengths[:every_length], *lengths[-2:]}
        wanted |= {space.at_most(axis, length) for length in around}
        pins += [{axis: length} for length in sorted(wanted) if length <= longest]
    for each in space.scalars:
        few = not each.ctype.is_float and each.high - each.low < every_length
        values = each.choices or (range(each.low, each.high + 1) if few else edges(each))
        specials = [value for kind in each.specials for value in kind]
        pins += [{each.name: value} for value in (*values, *specials)]
    # Several times, since one call may be refused for another reason.
    pins += [{"null": name, "in_place": False} for name in nullable(kernel)] * 8
    pins += [{"in_place": True}] * bool(kernel.shared)
    few = longest < ANY_LENGTH[-1]
    # A built-in API chooses its own large calls, where its kernels change their ways.
    if kernel.is_users:
        pins += listed_combinations(space, dice, longest, few=few)
    for pinned in pins:
        is_drawable = kernel.steering.could_draw(pinned)
        yield draw_case(kernel, profile, dice, pinned) if is_drawable else None
    if kernel.is_users:
        roomy = Dice(dice.random.getrandbits(63), MOST_BYTES, large=True, terse=dice.terse)
        for wished in large_products(space, dice, longest, few=few):
            yield draw_case(kernel, profile, roomy, wished=wished)


def first_case(kernel: Kernel, profile: object) -> Case:
    """Raises SetupError if the declaration seems to allow no call at all."""
    dice, reasons = Dice(0, 1024), Counter[str]()
    for attempt in range(_TRIES_BEFORE_GIVING_UP):
        solves = attempt < _REPAIRS_BEFORE_GIVING_UP
        try:
            return _attempt(kernel, profile, dice, {}, {}, solves=solves)
        except PreconditionError as error:
            if solves:  # What chance alone breaks is not what stands in the way.
                reasons[str(error)] += 1
    raise kernel.family.origin.mistake(
        f"no call of {kernel.symbol} could be drawn; most broke '{reasons.most_common(1)[0][0]}'. "
        "Narrow the ranges, compute a dependent value with `derive`, or choose it in `draw`"
    )


def workload(kernel: Kernel, profile: object) -> tuple[str, Case] | None:
    """A fixed, middling call, whose cost is reported."""
    space = kernel.space
    side = 2 ** round(math.log2(_WORKLOAD_ELEMENTS) / max(len(space.axes), 1))
    sizes = {axis: space.at_most(axis, side) for axis in space.axes} | dict(kernel.family.workload)
    for pinned in (sizes, {}):
        options = {"null": None, "in_place": False}
        if case := draw_case(kernel, profile, Dice(0, 4096), pinned | options):
            values = space.values(case.args, profile)
            return ", ".join(f"{axis}={values[axis]}" for axis in space.axes) or "one call", case
    return None


def nullable(kernel: Kernel) -> list[str]:
    """The tensors that may be sent as NULL, to see the call refused."""
    refuses = any(rule.when == "null" for rule in kernel.family.rules)
    return [each.name for each in kernel.space.tensors if each is not kernel.returned] * refuses


def _attempt(
    kernel: Kernel, profile: object, dice: Dice, pinned: Values, wished: Values, *, solves: bool
) -> Case:
    space, steering = kernel.space, kernel.steering
    fixed = {**steering.drawn(profile, dice, pinned), **pinned}
    is_aimed = not wished.keys().isdisjoint(space.axes)
    if is_aimed:
        point = {**{axis: wished[axis] for axis in space.axes}, **fixed}
    else:
        point = {**draw_axes(space, dice, fixed, by_place=kernel.is_users), **fixed}
    for each in space.scalars:
        if each.name not in fixed:
            keep = each.name in wished and dice.chance(0.5)
            point[each.name] = wished[each.name] if keep else draw_scalar(each, dice)
    values = sized(kernel, point, dice, fixed, pinned, solves=solves, is_aimed=is_aimed)
    derived = dict(values)
    for tensor in space.inputs:
        absent = tensor.optional and dice.chance(0.25)
        shape = values["_shapes"][tensor.name]
        if pinned.get(tensor.name) is None:
            values[tensor.name] = None if absent else draw_tensor(tensor, shape, dice)
    values.setdefault("in_place", bool(kernel.shared) and dice.chance(0.25))
    for name, value in steering.adjusted(values, dice).items():
        values[name] = value if steering.binds else pinned.get(name, value)
    args = Args(space.args(values))
    args.known = space.values(dict(args), profile, derived)
    if kernel.twin:
        kernel.twin.space.values(dict(args), profile)
    return Case(kernel.symbol, args)
