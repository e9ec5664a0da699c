"""What the cases of both operators share: image shapes, jobs, and runs that must agree."""

import math
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from npucheck.apis.pooling._arguments import Job, is_ext, job_args, over_read, y_shape
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

# The vendor's kernels work on groups of 16 or 32 channels, with a tail.
CHANNEL_EDGES = (4, 8, 12, 16, 20, 24, 28, 32, 36, 44, 48, 52, 60, 64, 68, 92, 96, 100, 128, 132)

# None leaves the choice to each case.
channel_counts = st.sampled_from((None, None, None, 4, 4, 8, 12, 16, 20, 28, 32, 36, 60, 64, 68))

STRETCHES = ("square", "tall", "wide", "deep")


def image_shape(dice: Dice, size: int, channels: int | None) -> tuple[int, int, int]:
    """A shape of at most `size` elements, or of a few pixels if the channels are too many."""
    if dice.large or dice.chance(0.04):
        return stretched(dice, size, dice.pick(STRETCHES))
    channels = channels or dice.pick(CHANNEL_EDGES)
    pixels = max(4, size // channels)
    side = math.isqrt(pixels)
    first = dice.between(1, side + 1) if dice.chance(0.7) else dice.count(pixels)
    second = dice.edgy(1, pixels // first) if dice.chance(0.6) else dice.count(pixels // first)
    return (first, second, channels) if dice.chance(0.5) else (second, first, channels)


def stretched(dice: Dice, size: int, stretch: str) -> tuple[int, int, int]:
    """About `size` elements, spent on one axis so that its counters and strides grow large."""
    words = max(4, size // 4)
    few = dice.between(1, 2)
    if stretch == "deep":
        other = dice.between(1, 2)
        return few, other, 4 * _nearly(dice, words // (few * other))
    if stretch == "square":
        depth = dice.pick((1, 1, 2, 5, 9)) if words > 256 else 1
        side = math.isqrt(words // depth)
        return _nearly(dice, side), _nearly(dice, side), 4 * depth
    length = _nearly(dice, words // few)
    return (length, few, 4) if stretch == "tall" else (few, length, 4)


def _nearly(dice: Dice, limit: int) -> int:
    return dice.between(limit - limit // 16, limit)


def with_flat_patches(dice: Dice, image: Array) -> Array:
    """Whole words, pixels or rows of one value, as after a ReLU, which a short cut may skip."""
    units = image.reshape(-1, dice.pick((4, 4, image.shape[2], image[0].size)))
    flat = dice.rng.random(len(units)) < dice.pick((0.2, 0.5, 0.9))
    units[flat] = dice.pick((0, 0, -128, -128, -1, 127))
    return units.reshape(image.shape)


def finished(dice: Dice, call: str, args: dict[str, Any], *, tiled: bool = False) -> Case:
    """Add what surrounds the call: its jobs, what Y holds, and what lies after X."""
    case = Case(call, args)
    args["fill"] = dice.between(-126, 127)
    if call.endswith("_ext"):
        shape = y_shape(case)
        args.update(job_args(tiling(dice, shape) if tiled else [one_job(dice, shape)]))
    if over_read(case):
        args["past_end"] = dice.pick((127, 127, -128, dice.between(-128, 127)))
    return case


def with_jobs(case: Case, jobs: Sequence[Job]) -> Case:
    former = ("jobs", "job_params", "chan_start", "chan_count")
    args = {key: value for key, value in case.args.items() if key not in former}
    return Case(case.call, args | job_args(jobs))


def with_other_end(case: Case) -> Case:
    return case.with_args({"past_end": -128, "also_with": {"past_end": 127}})


def _units(shape: Sequence[int]) -> list[int]:
    return [*shape[:-1], shape[-1] // 4]


def _in_channels(start: Sequence[int], size: Sequence[int]) -> Job:
    return [*start[:-1], 4 * start[-1]], [*size[:-1], 4 * size[-1]]


def one_job(dice: Dice, shape: Sequence[int]) -> Job:
    start, size = [], []
    for length in _units(shape):
        first = 0 if dice.chance(0.3) else dice.edgy(0, length - 1)
        start.append(first)
        size.append(length - first if dice.chance(0.35) else dice.edgy(1, length - first))
    return _in_channels(start, size)


def tiling(dice: Dice, shape: Sequence[int]) -> list[Job]:
    """Y cut into boxes again and again, in a random order."""
    boxes = [([0] * len(shape), _units(shape))]
    for _ in range(dice.between(1, 7)):
        start, size = dice.pick(boxes)
        if axes := [axis for axis, length in enumerate(size) if length > 1]:
            axis = dice.pick(axes)
            cut = dice.between(1, size[axis] - 1)
            boxes.append((rest_start := list(start), rest_size := list(size)))
            size[axis] = cut
            rest_start[axis] += cut
            rest_size[axis] -= cut
    dice.random.shuffle(boxes)
    return [_in_channels(*box) for box in boxes]


def with_one_element_changed(dice: Dice, case: Case) -> Case:
    """A sibling that a cache keyed on the parameters or on part of X would get wrong."""
    x = case.args["X"].copy()
    at = dice.edgy(0, x.size - 1)
    x.flat[at] = 127 if x.flat[at] < 100 else -128
    return case.with_args({"X": x})


def job_starts(channels: int) -> list[int]:
    """First channels that put a job out of step with the vendor's groups, in each way."""
    return sorted({first for first in (4, 16, channels - 12, channels - 4) if 0 < first < channels})


def whole_and_far_end(case: Case) -> list[Case]:
    """An `_ext` case with the largest job size, and with the largest start if that is large."""
    if not is_ext(case):
        return [case]
    units = _units(y_shape(case))
    jobs = [_in_channels([0] * len(units), units)]
    if max(y_shape(case)) > 255:
        jobs.append(_in_channels([length - 1 for length in units], [1] * len(units)))
    return [case.with_args(job_args([job])) for job in jobs]
