"""The layers of real networks, for which implementations have fast paths of their own."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from npucheck.apis.pooling._arguments import Job, is_ext, job_args, y_shape
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from . import averages, maxima, strategies
from .maxima import Axis

# A window's height and width, then its strides. The first few are by far the most common.
Window = tuple[int, int, int, int]
_COMMON_WINDOWS: tuple[Window, ...] = ((2, 2, 2, 2), (3, 3, 2, 2), (3, 3, 1, 1), (2, 2, 1, 1))
_RARER_WINDOWS: tuple[Window, ...] = (
    *((side, side, 1, 1) for side in (1, 5, 7, 9, 13)),
    *((side, side, 2, 2) for side in (1, 4, 5, 7)),
    *((side, side, side, side) for side in (3, 4, 7, 8)),
    (5, 5, 3, 3),
    # Audio and sensor networks pool along one axis.
    *((1, side, 1, stride) for side, stride in ((2, 2), (3, 2), (3, 1), (4, 4))),
    *((side, 1, stride, 1) for side, stride in ((2, 2), (3, 2), (3, 1), (4, 4))),
)
_WIDTHS = (7, 8, 13, 14, 16, 26, 28, 32, 48, 55, 56, 64, 96, 112, 113, 128, 224)
_CHANNELS = (4, 8, 16, 24, 32, 40, 48, 64, 96, 128, 192, 256, 512)
# Of networks that join or split their branches, and so no multiple of a large tile.
_UNEVEN_CHANNELS = (116, 144, 232, 288, 320, 464, 528, 832, 1028)

# Whole feature maps of image classifiers and detectors, each of more than 2^16 bytes.
_MAPS = ((48, 48, 32), (56, 56, 24), (27, 27, 96), (13, 13, 512), (113, 113, 8), (96, 96, 16))

_WIDEST_LINES = ((416, 32), (224, 64), (112, 128), (56, 256), (28, 512))

_LAST_PLANES = (*((side, side) for side in (1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 14)), (25, 5), (1, 49))
_LAST_CHANNELS = (16, 32, 64, 96, 128, 256, 320, 512, 576, 1000, 1024, 1280, 2048)


def _shares(dice: Dice, shape: Sequence[int], axis: int) -> list[Job]:
    """Y divided along one axis, as a scheduler does among its threads."""
    length, unit = shape[axis], dice.pick((4, 16, 16, 32)) if axis == len(shape) - 1 else 1
    step = unit * -(-length // (unit * dice.between(2, 5)))
    jobs: list[Job] = []
    for first in range(0, length, step):
        start, size = [0] * len(shape), list(shape)
        start[axis], size[axis] = first, min(step, length - first)
        jobs.append((start, size))
    return jobs


def _scheduled(dice: Dice, case: Case) -> Case:
    """An `_ext` case with one thread's share or all of them, or else with the job that it has."""
    if not is_ext(case) or dice.chance(0.25):
        return case
    shape = y_shape(case)
    jobs = _shares(dice, shape, dice.pick([axis for axis in range(len(shape)) if shape[axis] > 1]))
    return strategies.with_jobs(case, jobs if dice.chance(0.3) else [dice.pick(jobs[-2:])])


def _max_layer(
    dice: Dice, call: str, shape: tuple[int, int, int], window: Window, start: int = 0
) -> Case:
    """Now and then Y stops short of the last windows that would fit."""
    down, across = (
        Axis(side, start, stride, (length - start - side) // stride + 1)
        for length, side, stride in zip(shape[:2], window[:2], window[2:], strict=True)
    )
    if dice.chance(0.3):
        across = across._replace(outputs=max(1, across.outputs - dice.between(1, 3)))
    return strategies.finished(dice, call, maxima.arguments(dice, shape, down, across))


def _strip(dice: Dice, call: str, window: Window, width: int, channels: int) -> Case:
    """A layer's whole width, and only a few of its rows."""
    rows = dice.pick((2, 2, 3)) if width * channels * window[2] < 4096 else dice.between(1, 2)
    start = int(dice.chance(0.15))
    height = start + window[0] + (rows - 1) * window[2] + int(dice.chance(0.25))
    shape = height, max(width, start + window[1]), channels
    return _scheduled(dice, _max_layer(dice, call, shape, window, start))


def max_strips(dice: Dice, call: str, most_bytes: int) -> Iterator[Case]:
    """Each window at each width, and with each channel count, in lines of up to `most_bytes`."""
    for window in _COMMON_WINDOWS + _RARER_WINDOWS:
        common = window in _COMMON_WINDOWS
        line = most_bytes if common else most_bytes // max(2, window[0])
        fitting = [
            (width, channels)
            for width, channels in product(_WIDTHS, _CHANNELS)
            if width >= window[1] and width * channels <= line
        ]
        chosen = set()
        for axis, values in enumerate((_WIDTHS, _CHANNELS)):
            for value in values:
                pairs = [pair for pair in fitting if pair[axis] == value]
                if pairs and (common or dice.chance(0.3)):
                    chosen.add(dice.pick(pairs))
        yield from (_strip(dice, call, window, *pair) for pair in sorted(chosen))


def small_layers(dice: Dice, call: str) -> Iterator[Case]:
    """Each window over a few pixels, for a run that can afford no more."""
    for window in _COMMON_WINDOWS + _RARER_WINDOWS:
        channels = 16 if window in _COMMON_WINDOWS else 4
        yield _strip(dice, call, window, window[1] + 2 * window[3], channels)


def cropped_layers(dice: Dice, call: str) -> Iterator[Case]:
    """Y narrower than X allows, where a fast path may work one width out from the other."""
    for window, (width, channels) in product(_COMMON_WINDOWS, ((32, 64), (64, 32), (112, 16))):
        down = Axis(window[0], 0, window[2], 2)
        across = Axis(
            window[1], 0, window[3], (width - window[1]) // window[3] - dice.between(0, 2)
        )
        args = maxima.arguments(dice, (down.reach, width, channels), down, across)
        yield strategies.whole_and_far_end(strategies.finished(dice, call, args))[0]


def lopsided_layers(dice: Dice, call: str) -> Iterator[Case]:
    """A common layer, and after it the same but for one number of one axis.

    A fast path may read one axis for both, and a kept plan may go by only some of the numbers.
    """
    for window, channels in product(_COMMON_WINDOWS, (16, 32)):
        usual = Axis(window[0], 0, window[2], 3), Axis(window[1], 0, window[3], dice.pick((16, 32)))
        shape = usual[0].reach + 3, usual[1].reach + usual[1].outputs, channels
        for which, field in product((0, 1), Axis._fields):
            value, axes = getattr(usual[which], field), list(usual)
            axes[which] = usual[which]._replace(**{field: value - 1 if value > 1 else value + 1})
            for down, across in usual, axes:
                case = strategies.finished(dice, call, maxima.arguments(dice, shape, down, across))
                yield strategies.whole_and_far_end(case)[0]


def tall_layers(dice: Dice, call: str) -> Iterator[Case]:
    """Each window down many rows, past the seams of bands and the wrap of a ring of lines."""
    for window in _COMMON_WINDOWS + _RARER_WINDOWS:
        common = window in _COMMON_WINDOWS
        rows = dice.between(260, 270) if common else dice.between(34, 40)
        shape = window[0] + (rows - 1) * window[2], window[1] + window[3], 16 if common else 8
        yield strategies.whole_and_far_end(_max_layer(dice, call, shape, window))[0]


def deep_layers(dice: Dice, call: str) -> Iterator[Case]:
    """The common windows where the last tile of channels is a partial one."""
    for window, channels in product(_COMMON_WINDOWS, _UNEVEN_CHANNELS):
        shape = window[0] + window[2], window[1] + window[3], channels
        yield _scheduled(dice, _max_layer(dice, call, shape, window))


def long_lines(dice: Dice, call: str) -> Iterator[Case]:
    """One row of the widest layers, which is what a line buffer has to hold."""
    for window, (width, channels) in product(_COMMON_WINDOWS[:2], _WIDEST_LINES):
        yield _scheduled(dice, _max_layer(dice, call, (window[0], width, channels), window))


def global_maxima(dice: Dice, call: str) -> Iterator[Case]:
    """One window over a whole plane, with channels enough for vectors."""
    for side, channels in product((4, 7, 8, 13, 14, 16, 17), (16, 64)):
        window = (side, side, stride := dice.pick((1, side)), stride)
        yield _scheduled(dice, _max_layer(dice, call, (side, side, channels), window))


def frames_in_turn(dice: Dice, call: str) -> Iterator[Case]:
    """Each job goes on where the last one ended, but in another image."""
    for window in _COMMON_WINDOWS[:3] * 8:
        shape = window[0] + 5 * window[2], window[1], dice.pick((4, 16))
        for row in range(6):
            case = _max_layer(dice, call, shape, window)
            yield case.with_args(job_args([((row, 0, 0), (1, 1, shape[2]))]))


def max_maps(dice: Dice, call: str) -> Iterator[Case]:
    """The common windows where offsets pass 2^16: in bytes, and then in pixels, of X and of Y."""
    is_ext_call = call.endswith("_ext")
    for window in _COMMON_WINDOWS:
        yield _scheduled(dice, _max_layer(dice, call, dice.pick(_MAPS), window))
        if window[2] > 1 or is_ext_call:
            side = dice.between(259, 270)
            case = _max_layer(dice, call, (side, side + 3, 4), window, dice.between(0, 1))
            yield _near_the_end(dice, case) if is_ext_call else case
        if is_ext_call:
            side = 48 * window[2] + dice.between(4, 9)
            yield _near_the_end(dice, _max_layer(dice, call, (side, side, 32), window))


def _near_the_end(dice: Dice, case: Case) -> Case:
    """A job of the last rows of Y, which has the largest offsets and little work."""
    rows, columns, channels = y_shape(case)
    start = rows - dice.between(6, 9), dice.pick((0, 0, 5)), 4 * dice.between(0, channels // 8)
    size = rows - start[0], columns - start[1], channels - start[2]
    return case.with_args(job_args([(start, size)]))


def _true_mean(dice: Dice, call: str, shape: tuple[int, int, int]) -> Case:
    """Activations after a ReLU, with the numbers that a converter would choose."""
    pixels = shape[0] * shape[1]
    shift = (pixels - 1).bit_length() + dice.pick((0, 6, 6) if pixels.bit_count() == 1 else (6,))
    scale = min(127, round(2**shift / pixels))
    gains = dice.rng.integers(1, 9, shape[2], np.int16)
    levels = dice.rng.integers(-24, 48, shape, np.int16) * gains
    x = (levels.clip(0, 255) - 128).astype(np.int8)
    bias = dice.pick((0, 0, 128 * (pixels * scale - 2**shift), dice.between(-20, 20) << shift))
    return strategies.finished(dice, call, {"X": x, "bias": bias, "scale": scale, "shift": shift})


def average_heads(dice: Dice, call: str, most_bytes: int) -> Iterator[Case]:
    """The pool before a classifier: few pixels, and many channels."""
    for plane, channels in product(_LAST_PLANES, _LAST_CHANNELS):
        size = plane[0] * plane[1] * channels
        if size <= most_bytes and dice.chance(most_bytes / 24 / size):
            make = _true_mean if dice.chance(0.6) else averages.noise
            yield _scheduled(dice, make(dice, call, (*plane, channels)))


def heads_at_the_limits(dice: Dice, call: str) -> Iterator[Case]:
    """Each plane with numbers that no converter would choose, which its own path has to take."""
    for plane in _LAST_PLANES:
        shape = (*plane, dice.pick((64, 128, 256)))
        yield from averages.at_the_limits(dice, call, shape)


def shallow_maps(dice: Dice, call: str) -> Iterator[Case]:
    """Many pixels of each count of channels so small that pixels may share a vector."""
    for channels in range(4, 32, 4):
        shape = dice.between(16, 22) * 2 + 1, dice.between(16, 22) * 2 + 1, channels
        yield _scheduled(dice, averages.noise(dice, call, shape))


def heads_in_turn(dice: Dice, call: str) -> Iterator[Case]:
    """Each job goes on where the last one ended, but in another image."""
    for plane, step in product(((2, 2), (4, 4), (7, 7)) * 2, (4, 16, 32)):
        numbers = {"bias": dice.between(-9, 9), "scale": dice.pick((1, -1))}
        for first in range(0, 3 * step, step):
            case = averages.noise(dice, call, (*plane, 3 * step))
            yield case.with_args(numbers | job_args([((first,), (step,))]))


def average_maps(dice: Dice, call: str) -> Iterator[Case]:
    """Whole maps, as squeeze-and-excite blocks pool them; and offsets past 2^16 in deep ones."""
    for shape in (*dice.random.sample(_MAPS, 3), (7, 7, 1280), (7, 7, 2048), (258, 257, 8)):
        make = _true_mean if dice.chance(0.5) else averages.noise
        yield _scheduled(dice, make(dice, call, shape))
