"""Cases for a declared kernel, from nothing but its declaration."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from npucheck.core._case import Case, PreconditionError
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._stream import LENGTHS, UNCUT
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted, draw_point, draw_points, try_point
from npucheck.search._formula import NOTHING, Values
from npucheck.search._sweep import sweep_points

_TRIES_BEFORE_GIVING_UP = 3000
_REPAIRS_BEFORE_GIVING_UP = 100
_WORKLOAD_ELEMENTS = 1024


def draw_case(
    kernel: Kernel, profile: object, dice: Dice, pinned: Values = NOTHING, wished: Values = NOTHING
) -> Case | None:
    point = draw_point(kernel.space, profile, dice, pinned, wished)
    return None if point is None else Case(kernel.symbol, point)


def draw_cases(kernel: Kernel, profile: object, wanted: Iterable[Wanted]) -> Iterator[Case | None]:
    for point in draw_points(kernel.space, profile, wanted):
        yield None if point is None else Case(kernel.symbol, point)


def sweep_cases(
    kernel: Kernel, profile: object, dice: Dice, longest: int, every_length: int
) -> Iterator[Case | None]:
    # Several times, since one call may be refused for another reason.
    nulls = [{"null": name, "in_place": False} for name in nullable(kernel)] * 8
    for point in sweep_points(kernel.space, profile, dice, longest, every_length, nulls):
        yield None if point is None else Case(kernel.symbol, point)


def first_case(kernel: Kernel, profile: object) -> Case:
    """Raises SetupError if the declaration seems to allow no call at all."""
    dice, reasons = Dice(0, 1024), Counter[str]()
    for attempt in range(_TRIES_BEFORE_GIVING_UP):
        solves = attempt < _REPAIRS_BEFORE_GIVING_UP
        try:
            return Case(kernel.symbol, try_point(kernel.space, profile, dice, solves=solves))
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
        options: dict[str, object] = {"null": None, "in_place": False}
        options |= {LENGTHS: UNCUT} if kernel.stream else {}
        if case := draw_case(kernel, profile, Dice(0, 4096), pinned | options):
            values = space.values(case.args, profile)
            return ", ".join(f"{axis}={values[axis]}" for axis in space.axes) or "one call", case
    return None


def nullable(kernel: Kernel) -> list[str]:
    """The tensors that may be sent as NULL, to see the call refused."""
    refuses = any(rule.when == "null" for rule in kernel.family.rules)
    if not refuses:
        return []
    return [tensor.name for tensor in kernel.space.tensors if tensor is not kernel.returned]
