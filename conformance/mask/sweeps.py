"""Valid calls that chance would seldom draw.

Kernels have a path of their own for each data type, and within it for the windows and sizes that
real networks use.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npucheck.apis.mask._call import MaskCall, as_other, dense_strides
from npucheck.apis.mask._codes import DTYPES
from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.search._lengths import NETWORK_CHANNELS, NETWORK_SIDES, NETWORK_WIDTHS
from npucheck.wire._recipes import Listed, overlaid

from .strategies import Calls, PoolAxis, geometry_of

# Kernel, stride and padding.
_Window = tuple[int, int, int]
HALVING = ((2, 2, 0), (3, 2, 1), (3, 2, 0))
_COMMON = (*HALVING, (3, 1, 1), (1, 1, 0), (1, 2, 0), (2, 1, 0))
_RARER = (
    *((2, 2, 1), (2, 1, 1), (3, 1, 0), (3, 3, 0), (4, 4, 0), (4, 2, 1), (5, 1, 2), (5, 2, 2)),
    *((5, 3, 0), (7, 1, 0), (7, 1, 3), (7, 2, 3), (7, 7, 0), (8, 8, 0), (9, 1, 4), (13, 1, 6)),
)
NO_WINDOW = (1, 1, 0)

VIEWS = ("channels-last", "some-channels", "pitched", "cropped", "shifted")
_PAST_16_BITS = 1 << 16

_MOST_BYTES = 1 << 20


def every_small_axis(calls: Calls, dice: Dice, limit: int) -> Iterator[Case]:
    """Each combination of small size, kernel, stride, padding and ceilMode, on each axis."""
    point = PoolAxis(1, 1, 1)
    for ceil_mode in (False, True):
        domain = itertools.product(range(1, 8), range(1, 6), range(1, 5), range(3))
        axes = [
            axis
            for axis in itertools.starmap(PoolAxis, domain)
            if 2 * axis.padding <= axis.kernel
            and calls.allows(geometry_of((1,), axis, point, ceil_mode))
        ]
        downs, acrosses = (dice.random.sample(axes, len(axes)) for _ in range(2))
        for down, across in itertools.islice(zip(downs, acrosses, strict=True), limit // 2):
            geometry = geometry_of((1, 1), down, across, ceil_mode)
            yield calls.plain(dice, geometry, calls.dtype(dice))


def past_counter_limits(calls: Calls, dice: Dice) -> Iterator[Case]:
    """For each thing that an implementation counts, more than 8 bits and 16 bits of it."""
    *dtypes, narrowest = calls.profile.dtypes
    limits = [
        (narrowest, 256),
        *((each, 4096) for each in (*dtypes, narrowest)),
        (narrowest, 65536),
    ]
    for dtype, limit in limits:
        count, side = limit + dice.between(20, 40), math.isqrt(limit) + dice.between(1, 3)
        point, pairs = PoolAxis(1, 1, 1), PoolAxis(2, 2, 1)
        sparse = PoolAxis(count, 3, min(61, count // 8), 1)
        wide = PoolAxis(side, min(side, 15), min(side, 15))
        leaping = PoolAxis(2 * count + 2, 2, count)
        shapes = (
            ((1, 1), point, leaping),
            ((1, 1), leaping, point),
            ((1, 1), PoolAxis(side, 2, 5), PoolAxis(side + 5, 3, 4, 1)),
            ((1, 1), point, sparse),
            ((1, 1), sparse, point),
            ((1, 1), PoolAxis(side, 1, 1), PoolAxis(side + 1, 2, 1)),
            ((1, 1), PoolAxis(side, 1, 1), PoolAxis(side, 1, 1)),
            ((1, 1), wide, wide),
            ((1, 1), PoolAxis(side, side, 1), PoolAxis(side + 1, side, 1)),
            ((1, min(count, 4100)), point, pairs),
            ((min(count, 4100), 1), pairs, point),
            ((3, 17), PoolAxis(side // 4, 2, 2), PoolAxis(side // 8, 2, 2)),
        )
        for shape in shapes:
            geometry = geometry_of(*shape)
            if calls.allows(geometry) and calls.fits(geometry, DTYPES[dtype].itemsize, _MOST_BYTES):
                case = calls.plain(dice, geometry, dtype, "mixed")
                # So that the last window selects the last element that it has.
                last = Listed(math.prod(geometry.shape) - 3, [50, 60, 70])
                yield case.with_args({"self": overlaid(case.args["self"], [last])})


def network_shapes(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Real windows over real widths, channel counts and planes. The other axes are short."""
    for dtype in calls.profile.dtypes:
        for geometry in _network_geometries(dice):
            if calls.allows(geometry) and calls.fits(geometry, DTYPES[dtype].itemsize, _MOST_BYTES):
                yield calls.case(dice, geometry, dtype, "telling")


def _network_geometries(dice: Dice) -> Iterator[PoolGeometry]:
    widths: Sequence[int]
    for window in _COMMON:
        modes = (False, True) if window in HALVING else (dice.chance(0.3),)
        for width, ceil_mode in itertools.product(NETWORK_WIDTHS, modes):
            yield _strip(dice, window, width, ceil_mode)
        for channels in NETWORK_CHANNELS:
            side = dice.pick((4, 7, 8) if channels < 96 else (4,))
            yield _square(dice, (dice.pick((1, 1, 2)), channels), side, window)
        # Many channels and a wide plane at once, as in an early layer.
        for widths in ((28, 32), (56, 64, 112)):
            yield _strip(dice, window, dice.pick(widths), dice.chance(0.3), blocked=True)
        for side in NETWORK_SIDES:
            yield _square(dice, (1, max(1, 56 // side)), side, window)
    for window in _RARER:
        for widths in ((7, 8, 13, 14), (16, 20, 28, 32), (56, 112, 224)):
            width = max(window[0], dice.pick(widths))
            yield _strip(dice, window, width, dice.chance(0.3), blocked=width < 16)
    for window in HALVING:
        # A plane that is too large for one tile, and then another.
        yield _square(dice, dice.pick(((1, 2), (2, 1))), 112, window)
        # Pooling along one axis only, as for audio and text.
        for width in (dice.pick(NETWORK_WIDTHS[:9]), dice.pick(NETWORK_WIDTHS[9:])):
            short = PoolAxis(dice.pick((1, 1, 4)), *NO_WINDOW)
            yield geometry_of((1, 3), short, PoolAxis(width, *window), dice.chance(0.3))
            yield geometry_of((1, 3), PoolAxis(width, *window), short, dice.chance(0.3))
    yield _square(dice, (1, 1), 224, dice.pick(HALVING))
    # Global pooling, whose stride is of no account.
    for side, channels in itertools.product((7, 8, 14, 28), (3, 32)):
        yield _square(dice, (dice.pick((1, 2)), channels), side, (side, dice.pick((1, side)), 0))
    for batch in (4, 8, 32):
        yield _square(dice, (batch, 3), 4, dice.pick(_COMMON))


def _strip(
    dice: Dice, window: _Window, width: int, ceil_mode: bool, *, blocked: bool = False
) -> PoolGeometry:
    """A few rows of windows. With `blocked` the channels fill whole blocks of 16."""
    kernel, stride, _ = window
    height = kernel + dice.between(stride + 1, 3 * stride + 1)
    leading = dice.pick(((1, 1), (1, 2), (2, 1), (2,))) if width < 100 else (1, 1)
    if blocked:
        height, leading = kernel + stride, (1, dice.pick((16, 32)) if kernel < 7 else 16)
    return geometry_of(leading, PoolAxis(height, *window), PoolAxis(width, *window), ceil_mode)


def _square(dice: Dice, leading: Sequence[int], side: int, window: _Window) -> PoolGeometry:
    axis = PoolAxis(side, *window)
    return geometry_of(leading, axis, axis, dice.chance(0.3))


def network_views(calls: Calls, dice: Dice) -> Iterator[Case]:
    """The views that a framework hands over, on the windows most likely to have a fast path."""
    windows = (*HALVING[:2], NO_WINDOW)
    sides = (("selfDescriptor",), ("out",), ("selfDescriptor", "out"))

    def dense(dtype: str, window: _Window, channels: int, width: int) -> Case:
        geometry = geometry_of((2, channels), PoolAxis(4, *window), PoolAxis(width, *window))
        return calls.case(dice, geometry, dtype, "telling")

    for dtype, window in itertools.product(calls.profile.dtypes, windows):
        for kind, keys in itertools.product(VIEWS, sides):
            sizes = (16, 8) if kind == "channels-last" else dice.pick(((3, 32), (16, 8), (2, 64)))
            yield viewed(dice, dense(dtype, window, *sizes), kind, keys)
        yield from (_expanded(dense(dtype, window, 3, 16), axis) for axis in (0, 1))


def viewed(dice: Dice, case: Case, kind: str, keys: Sequence[str]) -> Case:
    call = MaskCall(case.args)
    shapes = {"selfDescriptor": call.input.shape, "out": call.out.shape}
    return case.with_args({key: _network_view(dice, kind, shapes[key]) for key in keys})


def _expanded(case: Case, axis: int) -> Case:
    """Every image, or every channel, is the same storage."""
    first = case.args["self"].take([0], axis)
    strides = list(dense_strides(first.shape))
    strides[axis] = 0
    repeated = first.repeat(case.args["self"].shape[axis], axis)
    return case.with_args({"self": repeated, "selfDescriptor": {"strides": strides}})


def _network_view(dice: Dice, kind: str, shape: tuple[int, ...]) -> dict[str, Any]:
    batch, channels, height, width = shape
    if kind == "shifted":
        return {"offset": dice.pick((1, 2, 3, 4, 8, dice.between(5, 31)))}
    if kind == "channels-last":
        image, row, column, channel = dense_strides((batch, height, width, channels))
        return {"strides": [image, channel, row, column]}
    whole, corner = {
        "some-channels": ((batch, 2 * channels, height, width), (0, channels, 0, 0)),
        "pitched": ((batch, channels, height, width + 16 - width % 16), (0, 0, 0, 0)),
        "cropped": ((batch, channels, height + 2, width + 4), (0, 0, 1, dice.between(1, 3))),
    }[kind]
    strides = dense_strides(whole)
    offset = int(np.dot(strides, corner))
    return {"strides": list(strides), "offset": offset, "storage": math.prod(whole)}


def large_planes(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Planes past 16 bits, with each data type, each layout of the mask and each mode."""
    views = itertools.cycle(dice.random.sample(((), (), ("selfDescriptor",), ("out",)), 4))
    for dtype, ceil_mode in itertools.product(calls.profile.dtypes, (False, True)):
        windows = [dice.pick(HALVING)]
        if ceil_mode:
            windows += [(1, 2, 0)]
        elif dtype != calls.profile.dtypes[-1]:  # which has these in past_counter_limits
            windows += [NO_WINDOW, (2, 1, 0)]
        for window in windows:
            # With ceilMode the last window hangs over the edge.
            side = 260 + (window[0] + 1) % 2 + (window[0] == 1)
            axis = PoolAxis(side, *window)
            geometry = geometry_of((1, 1), axis, axis._replace(size=side + 2), ceil_mode)
            if calls.allows(geometry):
                case = calls.case(dice, geometry, dtype, "telling")
                yield viewed(dice, case, "cropped", next(views))


def far_views(calls: Calls, dice: Dice) -> Iterator[Case]:
    """A few elements whose offset, or one of whose strides, is past 16 bits."""
    for key in ("selfDescriptor", "out"):
        axes = itertools.cycle(dice.random.sample(range(4), 4))
        for dtype, window in itertools.product(calls.profile.dtypes, (NO_WINDOW, HALVING[0])):
            side = PoolAxis(2 * window[1] if key == "out" else 2, *window)
            geometry = geometry_of((2, 2), side, side, dice.chance(0.5))
            case = calls.case(dice, geometry, dtype, "mixed")
            call = MaskCall(case.args)
            strides = list((call.out if key == "out" else call.input).strides)
            far = _PAST_16_BITS + 32
            yield case.with_args({key: {"offset": far}})
            strides[next(axes)] = far
            yield case.with_args({key: {"strides": strides}})


def network_pairs(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Two layers that would take the same fast path, whose executors are alive together."""
    for dtype, window in itertools.product(calls.profile.dtypes, _COMMON):
        ceil_mode = dice.chance(0.3)
        pair = [_strip(dice, window, width, ceil_mode) for width in dice.pick(((16, 32), (28, 56)))]
        if all(map(calls.allows, pair)):
            cases = [calls.plain(dice, geometry, dtype, "telling") for geometry in pair]
            for case, other in itertools.permutations(cases):
                order = dice.pick(([0, 1, 0, 1], [0, 1, 1, 0]))
                yield case.with_args({"among": {"others": [as_other(other.args)], "order": order}})
