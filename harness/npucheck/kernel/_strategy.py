"""Cases for a declared kernel, from nothing but its declaration."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from npucheck.core._case import Case, PreconditionError
from npucheck.core._dice import Dice
from npucheck.kernel._data import draw_scalar, draw_tensor, edges
from npucheck.kernel._formula import Values
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._space import Args, Space, TooLargeError

_TRIES = 30
_TRIES_BEFORE_GIVING_UP = 3000
# The product of all axes is about the steps that a call takes.
_MOST_WORK = 1 << 21
_WORK_PER_BYTE = 64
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
            return _attempt(kernel, profile, dice, pinned, {} if attempt > 2 else wished)
        except PreconditionError:
            continue
    return None


def sweep_cases(
    kernel: Kernel, profile: object, dice: Dice, longest: int, every_length: int
) -> Iterator[Case]:
    """Each axis at every short length and around each power of two, and each scalar's edges."""
    space = kernel.space
    pins: list[dict[str, Any]] = [{axis: lengths[0] for axis, lengths in space.axes.items()}]
    for axis, lengths in space.axes.items():
        around = [length + step for length in _GEAR_CHANGES for step in (-1, 0, 1)]
        around = [n for n in around if n <= 1025 or n % 2 or len(space.axes) <= 2]
        wanted = {*lengths[:every_length], *lengths[-2:]}
        wanted |= {space.at_most(axis, length) for length in around}
        pins += [{axis: length} for length in sorted(wanted) if length <= longest]
    for each in space.scalars:
        few = not each.ctype.is_float and each.high - each.low < every_length
        values = each.choices or (range(each.low, each.high + 1) if few else edges(each))
        pins += [{each.name: value} for value in values]
    # Several times, since one call may be refused for another reason.
    pins += [{"null": name, "in_place": False} for name in nullable(kernel)] * 8
    pins += [{"in_place": True}] * bool(kernel.shared)
    drawable = filter(kernel.steering.could_draw, pins)
    yield from filter(None, (draw_case(kernel, profile, dice, pinned) for pinned in drawable))


def first_case(kernel: Kernel, profile: object) -> Case:
    """Raises SetupError if the declaration seems to allow no call at all."""
    dice, reasons = Dice(0, 1024), Counter[str]()
    for _ in range(_TRIES_BEFORE_GIVING_UP):
        try:
            return _attempt(kernel, profile, dice, {}, {})
        except PreconditionError as error:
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


def _attempt(kernel: Kernel, profile: object, dice: Dice, pinned: Values, wished: Values) -> Case:
    space, steering = kernel.space, kernel.steering
    fixed = {**steering.drawn(profile, dice, pinned), **pinned}
    numbers = {**_draw_axes(space, dice, fixed), **fixed}
    for each in space.scalars:
        if each.name not in fixed:
            keep = each.name in wished and dice.chance(0.5)
            numbers[each.name] = wished[each.name] if keep else draw_scalar(each, dice)
    budget = dice.budget * (1 if dice.large else max(1, len(space.axes) - 1))
    # What `draw` chose may pass the budget, but not without limit.
    longest = max((pinned[axis] for axis in space.axes if axis in pinned), default=0)
    uncut = fixed if steering.binds else pinned
    for kept, most in ((fixed, budget), (uncut, max(budget, 24 * dice.budget) + 8 * longest)):
        values = _within_budget(
            space, numbers, [a for a in space.axes if a not in kept], most, dice
        )
        if values and space.size(values) <= most:
            break
    if values is None:
        raise TooLargeError("the call is of a size that can be run")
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


def _draw_axes(space: Space, dice: Dice, fixed: Values) -> dict[str, int]:
    """One or two axes are long, so that each in turn gets past its vector width."""
    names = list(space.axes)
    long = {dice.pick(names), dice.pick(names)} if names else set()
    lengths = {}
    for axis, allowed in space.axes.items():
        if axis in fixed:
            continue
        if len(allowed) <= 8 or dice.chance(0.04):
            lengths[axis] = allowed[dice.edgy(0, min(len(allowed), 8) - 1)]
        else:
            limit = (
                dice.budget if axis in long else dice.pick((1, 3, 5, 9, 20)) * max(1, allowed[0])
            )
            lengths[axis] = space.at_most(axis, dice.count(min(limit, allowed[-1])))
    return lengths


def _within_budget(
    space: Space, numbers: dict[str, Any], free: list[str], budget: int, dice: Dice
) -> dict[str, Any] | None:
    """Cut the longest of the `free` axes in `numbers` until the call is small enough, if it can be.

    None if it stays too large to run at all.
    """
    most_work = min(_MOST_WORK, budget * _WORK_PER_BYTE)
    while True:
        cuttable = [axis for axis in free if numbers[axis] > max(1, space.axes[axis][0])]
        values = None
        if math.prod([numbers[a] for a in space.axes]) <= (
            most_work if cuttable else 4 * _MOST_WORK
        ):
            with suppress(TooLargeError):
                values = space.derived(numbers)
        if not cuttable or (values and space.size(values) <= budget):
            return values
        axis = max(cuttable, key=lambda axis: numbers[axis] * dice.random.random())
        shorter = max(1, int(numbers[axis] * dice.random.uniform(0.3, 0.8)))
        numbers[axis] = space.at_most(axis, shorter)
