"""Valid calls at the edges of a fast path: in its window, its data, its tiles and its views."""

import itertools
from collections.abc import Iterator

from npucheck.apis.mask._call import MaskCall, dense_strides
from npucheck.apis.mask._codes import DTYPES
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from .strategies import Calls, PoolAxis, geometry_of
from .sweeps import HALVING, NO_WINDOW, VIEWS, viewed

_FAVOURED = (*HALVING[:2], (3, 1, 1))
# More than the on-chip buffer of any product holds.
_PAST_ON_CHIP_BYTES = 256 << 10
# The longest that PyTorch hands over.
_LONGEST_STRIDE = 2**31 - 1


def nearly_favoured(calls: Calls, dice: Dice) -> Iterator[Case]:
    """A favoured window in all but one of its six numbers, which its path may forget to check."""
    for dtype, window in itertools.product(calls.profile.dtypes, _FAVOURED):
        for field, step, axis in itertools.product(range(3), (-1, 1), range(2)):
            windows = [list(window), list(window)]
            windows[axis][field] += step
            kernel, stride, padding = windows[axis]
            if stride > 0 and 0 <= 2 * padding <= kernel:
                down, across = PoolAxis(6, *windows[0]), PoolAxis(dice.pick((32, 64)), *windows[1])
                geometry = geometry_of((1, 1), down, across)
                yield calls.case(dice, geometry, dtype, "telling")


def uniform_data(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Wide tensors that a scan would find to be of one sign, or to have dead channels."""
    for dtype, window in itertools.product(calls.profile.dtypes, (*_FAVOURED, NO_WINDOW)):
        for kind, channels in (("rectified", 3), ("negative", 1)):
            geometry = geometry_of((1, channels), PoolAxis(4, *window), PoolAxis(64, *window))
            yield calls.case(dice, geometry, dtype, kind)


def several_tiles(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Real windows over more rows, more columns and more planes than one tile would take."""
    for dtype in calls.profile.dtypes:
        shapes = []
        for window in HALVING[:2]:
            shapes += [((1, 1), 512 + dice.between(4, 9), 16, window)]
            shapes += [((1, 1), 4, 2048 + 16 * dice.between(1, 4), window)]
        side = dice.pick((28, 56))
        planes = _PAST_ON_CHIP_BYTES // (DTYPES[dtype].itemsize * side * side)
        shapes += [((2, planes // 2 + dice.between(1, 3)), side, side, HALVING[0])]
        for leading, height, width, window in shapes:
            geometry = geometry_of(leading, PoolAxis(height, *window), PoolAxis(width, *window))
            yield calls.case(dice, geometry, dtype, "telling")


def extreme_windows(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Windows large enough for a running maximum, and strides that overflow a 32-bit sum."""
    for dtype, kernel in itertools.product(calls.profile.dtypes, (15, 17, 33)):
        window = (kernel, 1, kernel // 2)
        geometry = geometry_of((1, 1), PoolAxis(3, *window), PoolAxis(kernel + 7, *window))
        if calls.allows(geometry):
            yield calls.case(dice, geometry, dtype, "telling")
    axes = (PoolAxis(5, 3, _LONGEST_STRIDE, 1), PoolAxis(4, 2, 2))
    for (down, across), ceil_mode in itertools.product((axes, axes[::-1]), (False, True)):
        geometry = geometry_of((1, 2), down, across, ceil_mode)
        if calls.allows(geometry):
            yield calls.case(dice, geometry, calls.dtype(dice), "mixed")


def ragged_views(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Views of an image whose rows end inside a vector, and inside a window."""
    for dtype, window in itertools.product(calls.profile.dtypes, HALVING[:2]):
        kernel, _, padding = window
        odd = (kernel - 2 * padding + 1) % 2
        for kind, key in itertools.product(VIEWS, ("selfDescriptor", "out")):
            width = dice.pick((34, 38, 42, 66)) + odd
            channels = 3 if kind == "channels-last" else 2
            down, across = PoolAxis(4 + odd, *window), PoolAxis(width, *window)
            geometry = geometry_of((1, channels), down, across, ceil_mode=True)
            if calls.allows(geometry):
                yield viewed(dice, calls.case(dice, geometry, dtype, "telling"), kind, [key])


def overlapping_views(calls: Calls, dice: Dice) -> Iterator[Case]:
    """Rows, channels or images of self that share some of their storage, as `unfold` makes."""
    windows = (*HALVING[:2], NO_WINDOW)
    for dtype, axis in itertools.product(calls.profile.dtypes, range(3)):
        window = dice.pick(windows)
        geometry = geometry_of((2, 2), PoolAxis(4, *window), PoolAxis(32, *window))
        case = calls.case(dice, geometry, dtype, "mixed")
        strides = list(dense_strides(geometry.shape))
        strides[axis] //= dice.pick((2, 4))
        # With room for a dense tensor, to take it for one shows as wrong data, not as a crash.
        storage = case.args["self"].ravel()
        case = case.with_args({"selfDescriptor": {"strides": strides, "storage": storage.size}})
        yield case.with_args({"self": MaskCall(case.args).input.within(storage).copy()})
