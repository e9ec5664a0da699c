"""Max-pool cases: windows of every reach, over images where each pixel can matter."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.pooling._arguments import is_ext, job_args, over_read
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

from . import strategies

# Window elements to a case: the device spends about ten instructions on each.
_MOST_WORK = 1_500_000
_USUAL_WORK = 20_000

_JUNK = (0, 0, 2, 2, 3, -1, 256, 2**31 - 1, -(2**31))


class Axis(NamedTuple):
    """How the window moves along the rows, or along the columns."""

    shape: int
    start: int
    stride: int
    outputs: int

    @property
    def reach(self) -> int:
        return self.start + (self.outputs - 1) * self.stride + self.shape


def _axis(dice: Dice, length: int) -> Axis:
    shape = min(length, dice.pick((1, 2, 2, 3, 3, dice.edgy(1, length), dice.between(1, 9))))
    spare = length - shape
    start = min(spare, dice.pick((0, 0, 0, 1, dice.between(0, 3), dice.edgy(0, spare))))
    stride = min(length + 1, dice.pick((1, 1, 2, 3, shape, shape + 1, dice.edgy(1, length + 1))))
    fit = (spare - start) // stride + 1
    return Axis(shape, start, stride, fit if dice.chance(0.75) else dice.edgy(1, fit))


def _axes(dice: Dice, height: int, width: int, channels: int) -> tuple[Axis, Axis]:
    down, across = _axis(dice, height), _axis(dice, width)
    most = _MOST_WORK if dice.large else _USUAL_WORK
    affordable = max(1, most // (down.shape * across.shape * channels))
    rows = min(down.outputs, max(1, affordable // across.outputs))
    return down._replace(outputs=rows), across._replace(outputs=min(across.outputs, affordable))


def _small_layer(
    dice: Dice, sides: Sequence[int], strides: Sequence[int], channels: int | None
) -> tuple[tuple[int, int, int], Axis, Axis]:
    """An image made to fit a few windows. Small and square ones are what get fast paths."""
    shifted = dice.chance(0.6)
    down, across = (
        Axis(side, dice.between(0, 2) if shifted else 0, stride, dice.pick((1, 2, 2, 3, 4)))
        for side, stride in zip(sides, strides, strict=True)
    )
    height, width = (max(a.reach + dice.pick((0, 0, 1, 2)), a.stride - 1) for a in (down, across))
    channels = channels or dice.pick((16, 32, 64, dice.pick(strategies.CHANNEL_EDGES)))
    # A whole group of channels is worth going over the budget for.
    if height * width * channels > 4 * dice.budget:
        channels = 16 if height * width * 16 <= 2 * dice.budget else 4
    return (height, width, channels), down, across


def _geometry(dice: Dice, channels: int | None) -> tuple[tuple[int, int, int], Axis, Axis]:
    if dice.large or dice.chance(0.6):
        shape = strategies.image_shape(dice, dice.budget // 2, channels)
        return shape, *_axes(dice, *shape)
    if dice.chance(0.6):
        side, stride = dice.pick(((2, 2), (2, 2), (2, 2), (3, 2), (3, 1), (2, 1), (3, 3), (1, 1)))
        return _small_layer(dice, (side, side), (stride, stride), channels)
    numbers = [dice.between(1, 3) for _ in range(4)]
    return _small_layer(dice, numbers[:2], numbers[2:], channels)


def _image(dice: Dice, shape: tuple[int, int, int], down: Axis, across: Axis) -> Array:
    """Uniform noise would put 127 in every large window, and hide which pixels were read."""
    rng = dice.rng
    area = down.shape * across.shape
    kind = dice.pick(("noise", "negative", "floor", "sparse", "corners", "corners", "patches"))
    if kind == "patches":
        noise = rng.integers(-126, dice.pick((0, 0, 128)), shape, np.int8)
        return strategies.with_flat_patches(dice, noise)
    if kind == "floor":
        # With no -127, a window that strays cannot be taken for the other saturation mode.
        image = rng.integers(-126, dice.pick((-124, 128)), shape, np.int8)
        image[rng.random(shape, np.float32) * area > 1 - 0.5 / area] = -128
        return image
    if kind in ("noise", "negative") and area <= 16:
        return rng.integers(-128, 128 if kind == "noise" else dice.pick((0, 2)), shape, np.int8)
    level = dice.between(-120, 120)
    image = rng.integers(-128, level, shape, np.int8)
    if kind == "corners":
        # A peak on a corner of some window, or on the pixel just outside it.
        count = shape[2] * max(1, down.outputs * across.outputs // 2)
        rows, columns = (
            axis.start
            + axis.stride * rng.integers(0, axis.outputs, count)
            + np.array([0, 0, axis.shape - 1, axis.shape - 1, -1, axis.shape])[
                rng.integers(0, 6, count)
            ]
            for axis in (down, across)
        )
        places = (rows % shape[0] * shape[1] + columns % shape[1]) * shape[2]
        places += np.arange(count) % shape[2]
    else:
        places = rng.integers(0, image.size, 2 * image.size // area)
    image.reshape(-1)[places] = rng.integers(level, 128, len(places), np.int8)
    return image


def arguments(dice: Dice, shape: tuple[int, int, int], down: Axis, across: Axis) -> dict[str, Any]:
    return {
        "X": _image(dice, shape, down, across),
        "y_params": {"height": down.outputs, "width": across.outputs, "channels": shape[2]},
        "pooling_window": {
            "shape": [down.shape, across.shape],
            "start": [down.start, across.start],
            "stride": [down.stride, across.stride],
        },
    }


def max_case(dice: Dice, call: str, channels: int | None, tiled: bool = False) -> list[Case]:
    args = arguments(dice, *_geometry(dice, channels))
    if dice.chance(0.3):
        args["pooling_window"]["dilation"] = [dice.pick(_JUNK), dice.pick(_JUNK)]
    case = strategies.finished(dice, call, args, tiled=tiled)
    if dice.large or dice.chance(0.8):
        return [case]
    if dice.chance(0.5):
        return [case, _sibling(dice, case)]
    if over_read(case) and dice.chance(0.5):
        return [strategies.with_other_end(case)]
    other = [dice.pick((1, *_JUNK)), dice.pick(_JUNK)]
    return [case.with_args({"also_with": {"dilation": other}})]


def _sibling(dice: Dice, case: Case) -> Case:
    """The same call but for one number, which a stale plan or cached result would miss."""
    window = case.args["pooling_window"]
    lowest = {"shape": 1, "start": 0, "stride": 1}
    choices = [(key, axis) for key in lowest for axis in (0, 1) if window[key][axis] > lowest[key]]
    if not choices or dice.chance(0.3):
        return strategies.with_one_element_changed(dice, case)
    key, axis = dice.pick(choices)
    pair = list(window[key])
    pair[axis] -= 1
    return case.with_args({"pooling_window": window | {key: pair}})


def channel_cases(dice: Dice, call: str) -> Iterator[Case]:
    """Each channel count, with a window on X's last pixel, where a read past the end would be."""
    down, across = Axis(1, 0, 1, 1), Axis(2, 0, 1, 1)
    for channels in strategies.CHANNEL_EDGES:
        case = strategies.finished(dice, call, arguments(dice, (1, 2, channels), down, across))
        if not is_ext(case):
            yield case
            continue
        for first in (0, *strategies.job_starts(channels)):
            yield case.with_args(job_args([((0, 0, first), (1, 1, channels - first))]))


def rule_cases(dice: Dice, call: str) -> Iterator[Case]:
    """One of each rare kind, so that the shortest run has them too."""
    down, across = Axis(2, 0, 1, 2), Axis(2, 0, 1, 2)
    for channels, tiled in product((4, 12, 36), (False, True)):
        args = arguments(dice, (3, 3, channels), down, across)
        args["X"][:2, :2, ::2] = -128
        case = strategies.finished(dice, call, args, tiled=tiled)
        yield strategies.with_other_end(case)
    for dilation in ([2, 1], [1, 2], [0, 0]):
        case = strategies.finished(dice, call, arguments(dice, (4, 4, 8), down, across))
        yield case.with_args({"also_with": {"dilation": dilation}})


def slope_cases(dice: Dice, call: str) -> Iterator[Case]:
    """Long windows over values that only rise or only fall, the worst case of a running maximum."""
    for side, stride, turned in product((5, 9, 13, 20, 40, 70, 140), (1, 2), (False, True)):
        along, other = Axis(side, 0, stride, dice.between(20, 40)), Axis(1, 0, 1, 2)
        steps = np.arange(along.reach)[:, None] * [1, -1, 1, -1] + [-128, 127, -90, 90]
        x = np.stack([steps, steps[::-1]]).clip(-128, 127).astype(np.int8)
        x = np.tile(x.swapaxes(0, 1) if turned else x, dice.pick((1, 4))).copy()
        down, across = (along, other) if turned else (other, along)
        args = arguments(dice, x.shape, down, across) | {"X": x}
        yield strategies.whole_and_far_end(strategies.finished(dice, call, args))[0]


def long_cases(dice: Dice, call: str, far: int) -> Iterator[Case]:
    """Each size in turn is `far`, and each other number nearly so: a narrow variable would wrap."""
    motions = [
        Axis(far - 1, 0, 1, 2),
        Axis(2, far - 3, 1, 2),
        Axis(2, 0, far - 2, 2),
        Axis(1, 0, 1, far),
        Axis(2, (far - 2) % 8, 8, (far - 2) // 8 + 1),
    ]
    across = Axis(1, 0, 1, 1)
    geometries = [((2, 1, far // 4 * 4), Axis(2, 0, 1, 1), across)]
    for motion in motions:
        geometries += [
            ((motion.reach, 1, 4), motion, across),
            ((1, motion.reach, 4), across, motion),
        ]
    geometries.append(((1, far, 4), across, Axis(far, 0, far, 1)))
    geometries.append(((far, 1, 4), Axis(far, 0, far, 1), across))
    side = math.isqrt(far) + 2
    whole, each = Axis(side, 0, 1, 1), Axis(1, 0, 1, side)
    geometries += [((side, side, 4), whole, whole), ((side, side, 4), each, each)]
    # A line of more than `far` bytes, in X and in Y.
    geometries += [((3, far // 4 + 2, 4), Axis(2, 0, 1, 2), Axis(1, 0, 1, far // 4 + 2))]
    for shape, rows, columns in geometries:
        args = arguments(dice, shape, rows, columns)
        # The last pixel of the first window holds the peak of half of the channels.
        np.minimum(args["X"], 126, out=args["X"])
        args["X"][rows.start + rows.shape - 1, columns.start + columns.shape - 1, ::2] = 127
        case = strategies.finished(dice, call, args)
        yield from strategies.whole_and_far_end(case)
