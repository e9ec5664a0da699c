"""Calls that chance would hardly draw. Each pins some values, and the rest are drawn.

They are the layers of real networks, for which code has fast paths, and the sizes and sums at which
a narrow variable wraps. A function that takes no jobs ignores those that are pinned.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from typing import Any, TypeAlias

import numpy as np

from npucheck.apis.pooling._drawing import INT8, SCALES, Motion, aimed, geometry, noise
from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT as LIMIT
from npucheck.core._case import Array
from npucheck.kernel._jobs import FAR
from npucheck.search._contents import among
from npucheck.search._dice import Dice
from npucheck.wire._recipes import Choice, Layer, Listed, cook

Pins: TypeAlias = Iterator[dict[str, Any]]

_ONE = Motion(1, 0, 1, 1)
# A window's side and its stride.
_COMMON = ((2, 2), (3, 2), (3, 1), (2, 1))
_RARER = (*product((1, 5, 7), (1, 2)), (9, 1), (13, 1), (4, 2), (3, 3), (4, 4), (8, 8), (5, 3))
_WIDTHS = (7, 8, 13, 14, 16, 26, 28, 32, 48, 55, 56, 64, 96, 112, 113, 128, 224)
_CHANNELS = (4, 8, 16, 24, 32, 40, 48, 64, 96, 128, 192, 256, 512)
# Of networks that join or split their branches, and so no multiple of a large tile.
_UNEVEN_CHANNELS = (116, 144, 232, 288, 320, 464, 528, 832, 1028)
_WIDEST_LINES = ((416, 32), (224, 64), (112, 128), (56, 256), (28, 512))
# Whole feature maps, each of more than 2^16 bytes.
_MAPS = ((48, 48, 32), (56, 56, 24), (27, 27, 96), (13, 13, 512), (113, 113, 8), (96, 96, 16))
_LAST_PLANES = (*((side, side) for side in (1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 14)), (25, 5), (1, 49))
_LAST_CHANNELS = (16, 32, 64, 96, 128, 256, 320, 512, 576, 1000, 1024, 1280, 2048)


def _job(*box: int) -> dict[str, Any]:
    plain = {"varies_end": False, "varies_dilation": False}
    return {"job_count": 1, "jobs": np.array([box], np.int32), **plain}


def _or_any_job(dice: Dice, pins: dict[str, Any]) -> dict[str, Any]:
    if dice.chance(0.5):
        del pins["jobs"], pins["job_count"]
    return pins


def _max(down: Motion, across: Motion, channels: int, start: Sequence[int] = (0, 0, 0)) -> Any:
    return geometry(down, across, channels) | _job(*start, FAR, FAR, FAR)


def _layer(dice: Dice, step: tuple[int, int], rows: int, width: int, channels: int) -> Any:
    """Now and then it starts a pixel in, or Y stops short of the last windows that would fit."""
    (window, stride), start = step, int(dice.chance(0.15))
    width = max(width, start + window)
    fit = (width - start - window) // stride + 1 - dice.pick((0, 0, 0, 0, 1, 2))
    across = Motion(window, start, stride, max(1, fit)).within(width)
    return _max(Motion(window, start, stride, rows, int(dice.chance(0.25))), across, channels)


def _job_starts(channels: int) -> list[int]:
    """First channels that put a job out of step with the vendor's groups, in each way."""
    return sorted(
        {first for first in (0, 4, 16, channels - 12, channels - 4) if 0 <= first < channels}
    )


def max_rules(dice: Dice, *, jobs: bool) -> Pins:
    """One of each rare kind, and windows on X's last pixel, where a read past it would be."""
    square = Motion(2, 0, 1, 2)
    for channels, count in product((4, 12, 36), (1, 3)):
        x = cook([noise(dice, -126), among(dice, [-128], 0.85)], INT8, (3, 3, channels))
        other_end = {"past_end": -128, "varies_end": True, "varies_dilation": False}
        yield geometry(square, square, channels) | other_end | {"X": x, "job_count": count}
    for down, across in (2, 1), (1, 2), (0, 0):
        other = {"other_down": down, "other_across": across, "varies_dilation": True}
        yield _max(square.within(4), square.within(4), 8) | other
    for channels in range(4, 136, 4):
        for first in _job_starts(channels) if jobs else [0]:
            yield _max(_ONE, Motion(2, 0, 1, 1), channels, (0, 0, first))
    for step in _COMMON + _RARER:
        yield _layer(dice, step, 2, step[0] + 2 * step[1], 16 if step in _COMMON else 4)
    yield from _lopsided(3, 4)


def _lopsided(outputs: int, channels: int) -> Pins:
    """A common layer, and after it the same but for one number of one axis.

    A fast path may read one axis for both, and a kept plan may go by only some of the numbers.
    """
    for (window, stride), axis, name in product(_COMMON, (0, 1), Motion._fields[:4]):
        usual = [Motion(window, 0, stride, count, count) for count in (3, outputs)]
        value, other = getattr(usual[axis], name), list(usual)
        changed = usual[axis]._replace(**{name: value - 1 if value > 1 else value + 1})
        other[axis] = changed.within(usual[axis].length)
        yield from (_max(down, across, channels) for down, across in (usual, other))


def far_windows(dice: Dice, far: int, *, jobs: bool) -> Pins:
    """Each size in turn is `far`, and each other number nearly so."""
    side = math.isqrt(far) + 2
    yield _max(Motion(2, 0, 1, 1), _ONE, far // 4 * 4)
    yield from (_max(each, each, 4) for each in (Motion(side, 0, 1, 1), Motion(1, 0, 1, side)))
    yield _max(Motion(2, 0, 1, 2), Motion(1, 0, 1, far // 4 + 2), 4)
    for motion in (
        *(Motion(far - 1, 0, 1, 2), Motion(far, 0, far, 1), Motion(1, 0, 1, far)),
        *(Motion(2, far - 3, 1, 2), Motion(2, 0, far - 2, 2)),
        Motion(2, (far - 2) % 8, 8, (far - 2) // 8 + 1),
    ):
        # The last pixel of the first window holds the peak of half of the channels.
        peak = Listed(4 * (motion.start + motion.window - 1), [127, -128, 127])
        for down, across in (motion, _ONE), (_ONE, motion):
            x = cook([noise(dice, -128, 126), peak], INT8, (down.length, across.length, 4))
            yield _max(down, across, 4) | {"X": x}
            if jobs and motion.outputs == far:
                yield _max(down, across, 4, (FAR, FAR, FAR)) | {"X": x}


def strips(dice: Dice) -> Pins:
    """A few rows of each window, at each width and with each channel count."""
    for step in _COMMON + _RARER:
        is_common = step in _COMMON
        line = 3072 if is_common else 3072 // max(2, step[0])
        fitting = [pair for pair in product(_WIDTHS, _CHANNELS) if math.prod(pair) <= line]
        for axis, sizes in enumerate((_WIDTHS, _CHANNELS)):
            for size in sizes if is_common else dice.random.sample(sizes, 4):
                if pairs := [pair for pair in fitting if pair[axis] == size]:
                    yield _or_any_job(
                        dice, _layer(dice, step, dice.between(1, 3), *dice.pick(pairs))
                    )
        # Past the seams of bands, and the wrap of a ring of lines.
        rows = dice.between(260, 270) if is_common else dice.between(34, 40)
        yield _layer(dice, step, rows, sum(step), 16 if is_common else 8)


def max_layers(dice: Dice, *, jobs: bool) -> Pins:
    for step in _COMMON:
        yield from (_layer(dice, step, 2, sum(step), channels) for channels in _UNEVEN_CHANNELS)
        yield from (_layer(dice, step, 1, *line) for line in _WIDEST_LINES if step[1] > 1)
        height, width, channels = dice.pick(_MAPS)
        yield _layer(dice, step, height // step[1], width, channels)
        for width, channels in (32, 64), (64, 32), (112, 16):
            across = Motion(step[0], 0, step[1], (width - step[0]) // step[1] - dice.between(0, 2))
            yield _max(Motion(step[0], 0, step[1], 2), across.within(width), channels)
        if jobs:  # The last rows have the largest offsets, and little work.
            whole = Motion(step[0], 0, step[1], dice.between(260, 270) // step[1])
            yield _max(whole, whole, 4, (whole.outputs - 7, dice.pick((0, 5)), 0))
            whole = Motion(step[0], 0, step[1], 50)
            yield _max(whole, whole, 32, (43, 0, dice.pick((0, 4, 16))))
            # Each job goes on where the last one ended, but in another image.
            for channels, row in product((4, 16) * 3, range(6)):
                frame = geometry(whole._replace(outputs=6), whole._replace(outputs=1), channels)
                yield frame | _job(row, 0, 0, 1, 1, FAR)
    for side, channels in product((4, 7, 8, 13, 14, 16, 17), (16, 64)):
        yield _max(plane := Motion(side, 0, dice.pick((1, side)), 1), plane, channels)
    for outputs, channels in (16, 32), (32, 16):
        yield from _lopsided(outputs, channels)
    # Values that only rise or only fall are the worst case of a running maximum.
    for side, stride, order in product((5, 9, 13, 20, 40, 70, 140), (1, 2), (1, -1)):
        along, channels = Motion(side, 0, stride, dice.between(20, 40)), dice.pick((4, 16))
        for down, across in (along, _ONE), (_ONE, along):
            x = cook([noise(dice, order=order)], INT8, (down.length, across.length, channels))
            yield _max(down, across, channels) | {"X": x}


def _average(x: Array, bias: int, scale: int, shift: int, first: int = 0) -> dict[str, Any]:
    sizes = dict(zip(("height", "width", "channels"), x.shape, strict=True))
    bias = max(-LIMIT, min(LIMIT, bias))
    return sizes | {"X": x, "bias": bias, "scale": scale, "shift": shift} | _job(first, FAR)


def _telling(dice: Dice, *shape: int, first: int = 0) -> dict[str, Any]:
    """Such that a change to any one pixel is likely to show."""
    is_wide = shape[0] * shape[1] < 200 or dice.chance(0.4)
    band = (-128, 127) if is_wide else dice.pick(((120, 127), (-128, -121)))
    x, scale = cook([noise(dice, *band)], INT8, shape), dice.pick((1, -1, dice.between(2, 127)))
    numbers = aimed(dice, x, scale)
    return _average(x, numbers["bias"], scale, numbers["shift"], first)


def _level(level: int, *shape: int, last: Sequence[int] = ()) -> Array:
    layers: list[Layer] = [Choice(0, [level]), Listed(math.prod(shape) - len(last), last)]
    return cook(layers, INT8, shape)


def sums(dice: Dice, copies: int, most_pixels: int, rebounds: int) -> Pins:
    """Rounding and saturation at their limits, in four channels or so many `copies` of those."""
    channels = 4 * copies
    steps = np.tile(np.array([[[-2, -1, 0, 1]]], np.int8), copies)
    for shift in range(32):
        half, odd = 1 << shift >> 1, 2 * dice.between(0, min(125, LIMIT >> shift)) + 1
        yield from (
            _average(steps, bias, 1, shift) for bias in (odd * half, -odd * half, LIMIT, -LIMIT)
        )
    yield from (_average(steps, bias, 1, 0) for bias in (-127, 127))
    for scale, level in product((-128, -127, -1, 1, 127), (-128, 127)):
        # The extreme products, cancelled by the bias so that every bit shows.
        for pixels in 1, 2, 5:
            bias = dice.between(-9, 9) - scale * level * pixels
            yield _average(_level(level, 1, pixels, channels), bias, scale, 0)
        # Just past a limit, where the accumulator seemed to have room.
        x = _level(level, dice.between(1, 3), dice.between(2, 7), channels)
        total = scale * level * (x.size // channels)
        yield _average(x, (LIMIT + 2) * (1 if total > 0 else -1) - total, scale, 25)
    # A plain mean of a power of two of pixels needs no scale and no bias.
    for shift, band in product(range(most_pixels.bit_length()), ((-128, -120), (120, 127))):
        x = cook([noise(dice, *band)], INT8, (1 << shift // 2, 1 << (shift + 1) // 2, channels))
        yield _average(x, 0, 1, shift)
    for signs in islice(cycle([(1, 1), (-1, -1), (-1, 1), (1, -1)]), rebounds):
        yield _rebound(dice, *signs, copies)


def _rebound(dice: Dice, sign: int, direction: int, copies: int) -> dict[str, Any]:
    """The accumulator is driven into a limit, and then back to the nearest rounding boundary.

    Only this shows where and when it saturated: the output moves in steps of 2^24 or more there.
    The way back is 2^24 - 1, which each scale divides, and the channels end on either side.
    The last two get there without saturating, which tells a wrong limit from a wrong sum or tie.
    """
    scale = direction * dice.pick((119, 117, 105))
    back = (2**24 - 1) // abs(scale)
    width, pushes, head_room = dice.pick((1, 3, 7, 37)), dice.between(1, 12), dice.between(0, 1)
    steps = -(-(pushes + back // 127 + 2) // width) * width - pushes
    ways = back + np.array([0, sign, -head_room, sign - head_room])
    returning = -(ways // steps + (np.arange(steps)[:, None] < ways % steps))
    pushing = dice.rng.integers(1, 128, (pushes, 4)) * [1, 1, 0, 0]
    x = (sign * direction * np.concatenate([pushing, returning])).astype(np.int8)
    x = np.tile(x.reshape((-1, width, 4) if dice.chance(0.7) else (width, -1, 4)), copies)
    return _average(x, sign * (LIMIT - head_room * abs(scale)), scale, 25)


def average_rules(dice: Dice, most_pixels: int, *, jobs: bool) -> Pins:
    """Jobs that end on X's last byte, and counts at which a sum made in blocks has seams."""
    for channels in range(4, 136, 4):
        for first in _job_starts(channels) if jobs else [0]:
            other_end = {"past_end": -128, "varies_end": channels in (4, 12, 20)}
            yield _telling(dice, 1, 2, channels, first=first) | other_end
    for power in range(2, most_pixels.bit_length()):
        side = 1 << (power // 2)
        for height, width in (1, 2**power - 1), (side, 2**power // side), (2**power + 1, 1):
            yield _telling(dice, height, width, 4)


def far_sums(dice: Dice, far: int, channels: int = 4) -> Pins:
    """Each size in turn is `far`. The sum lies on a half, so that one count lost anywhere shows."""
    side = math.isqrt(far) + 1
    for plane, level in product(((far, 1), (1, far), (side, side)), (127, -128)):
        x = _level(level, *plane, channels, last=[level - int(np.sign(level)), 0, ~level])
        scale = dice.pick((1, -1, 3, 127))
        yield _average(x, 128 - scale * level * math.prod(plane) - (level < 0), scale, 8)
    yield from (_telling(dice, 2, 1, far // 4 * 4, first=first) for first in (0, FAR))


def average_layers(dice: Dice, *, jobs: bool) -> Pins:
    for plane, channels in product(_LAST_PLANES, _LAST_CHANNELS):
        if dice.chance(5000 / math.prod(plane) / channels):
            yield _or_any_job(dice, _telling(dice, *plane, channels))
    # Numbers that no converter would choose, which each plane's own path has to take.
    for plane, sign in product(_LAST_PLANES, (1, -1)):
        x = cook([noise(dice)], INT8, (*plane, dice.pick((64, 128, 256))))
        bias = sign * (LIMIT - dice.between(0, 9))
        yield _average(x, bias, dice.pick(SCALES), dice.between(25, 31))
    for shape in (*dice.random.sample(_MAPS, 3), (7, 7, 1280), (7, 7, 2048), (258, 257, 8)):
        yield _telling(dice, *shape)
    # So few channels that pixels may share a vector.
    for channels in range(4, 32, 4):
        yield _telling(dice, dice.between(16, 22) * 2 + 1, dice.between(16, 22) * 2 + 1, channels)
    # So many pixels that they fill the accumulator by themselves, from 0 or from its far end.
    for level, bias in (-128, 0), (127, 0), (-128, -LIMIT), (127, LIMIT):
        band = sorted((level, level - int(np.sign(level))))
        x = cook([noise(dice, *band)], INT8, (dice.between(367, 370), 367, 4))
        yield _average(x, bias, -128, 25)
    # Each job goes on where the last one ended, but in another image.
    for side, step in product((2, 4, 7) * 2 if jobs else (), (4, 16, 32)):
        numbers = {"bias": dice.between(-9, 9), "scale": dice.pick((1, -1)), "shift": 3}
        for first in range(0, 3 * step, step):
            yield _telling(dice, side, side, 3 * step) | numbers | _job(first, step)
