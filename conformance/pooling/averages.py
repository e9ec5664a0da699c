"""Global-average cases, aimed at rounding boundaries and at the limits of the accumulator."""

import math
from collections.abc import Iterator
from itertools import cycle, islice, product
from typing import Any

import numpy as np

from npucheck.apis.pooling._arguments import is_ext, job_args, over_read
from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT as LIMIT
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

from . import strategies

_SCALES = (1, 1, -1, 2, 127, 127, -128, -128, -127)
_OUTPUTS = (-130, -129, -128, -127, -126, -2, -1, 0, 0, 1, 2, 126, 127, 128, 129)


def _balanced(dice: Dice, shape: tuple[int, int, int]) -> Array:
    """Pixels that nearly cancel, so that no shift is needed and the loss of any one shows."""
    pixels = dice.rng.integers(-127, 128, (shape[0] * shape[1], shape[2]), np.int8)
    pairs = (len(pixels) - 1) // 2
    pixels[pairs : 2 * pairs] = -pixels[:pairs]
    pixels[2 * pairs :] //= 3
    return dice.rng.permutation(pixels).reshape(shape)


def _image(dice: Dice, shape: tuple[int, int, int]) -> Array:
    if dice.chance(0.2):
        return _balanced(dice, shape)
    low, high = dice.pick(
        ((-128, 127), (-128, 127), (-128, 127), (-2, 2), (120, 127), (-128, -121), (0, 127))
    )
    if dice.chance(0.15):
        return np.where(dice.rng.integers(0, 2, shape, np.int8), np.int8(low), np.int8(high))
    image = dice.rng.integers(low, high, shape, np.int8, endpoint=True)
    return strategies.with_flat_patches(dice, image) if dice.chance(0.15) else image


def _clamped(bias: int) -> int:
    return max(-LIMIT, min(LIMIT, bias))


def _aimed(dice: Dice, x: Array, scale: int) -> tuple[int, int]:
    """A bias and shift that keep most channels in range, and put one beside a half."""
    sums = x.sum(axis=(0, 1), dtype=np.int64).tolist()
    spread = abs(scale) * (max(sums) - min(sums))
    shift = min(31, max(0, spread.bit_length() - 8 + dice.pick((0, 1, 1, 2, 3))))
    if dice.chance(0.3):
        shift = dice.edgy(0, 31)
    output = dice.pick(_OUTPUTS) if dice.chance(0.5) else dice.between(-60, 60)
    reachable = max(1, LIMIT >> shift)
    output = max(1 - reachable, min(reachable, output))
    total = (output << shift) - (1 << shift >> 1) + dice.pick((0, 0, 0, -1, -1, 1))
    return _clamped(total - scale * dice.pick(sums)), shift


def _arithmetic(dice: Dice, x: Array, scale: int) -> tuple[int, int]:
    kind = dice.random.random()
    pixels = x.shape[0] * x.shape[1]
    if kind < 0.65:
        return _aimed(dice, x, scale)
    if kind < 0.77:
        # A true mean, nearly.
        return dice.pick((0, 0, dice.between(-999, 999))), (pixels * abs(scale)).bit_length()
    if kind < 0.92:
        margin = dice.pick((0, 1, dice.count(1 + 128 * abs(scale) * pixels)))
        return dice.pick((1, -1)) * _clamped(LIMIT - margin), dice.pick(
            (24, 25, 31, dice.between(0, 31), dice.between(23, 31))
        )
    return dice.pick((1, -1)) * dice.count(LIMIT), dice.edgy(0, 31)


def _args(dice: Dice, shape: tuple[int, int, int]) -> dict[str, Any]:
    x = _image(dice, shape)
    scale = dice.pick(_SCALES) if dice.chance(0.5) else dice.between(-128, 127)
    scale = 0 if dice.chance(0.02) else scale
    bias, shift = _arithmetic(dice, x, scale)
    return {"X": x, "bias": bias, "scale": scale, "shift": shift}


def average_case(dice: Dice, call: str, channels: int | None, tiled: bool = False) -> list[Case]:
    shape = strategies.image_shape(dice, dice.budget * 3 // 4, channels)
    case = strategies.finished(dice, call, _args(dice, shape), tiled=tiled)
    if dice.large or dice.chance(0.85):
        return [case]
    if over_read(case) and dice.chance(0.4):
        return [strategies.with_other_end(case)]
    return [case, _sibling(dice, case)]


def _sibling(dice: Dice, case: Case) -> Case:
    """The same call but for one number, which a stale plan or cached result would miss."""
    args = case.args
    changes = {
        "bias": _clamped(args["bias"] + (1 << args["shift"])),
        "scale": ~args["scale"],
        "shift": args["shift"] ^ 1,
    }
    key = dice.pick((*changes, "X"))
    if key == "X":
        return strategies.with_one_element_changed(dice, case)
    return case.with_args({key: changes[key]})


def _plain(dice: Dice, call: str, x: Array, bias: int, scale: int, shift: int) -> list[Case]:
    args = {"X": x, "bias": bias, "scale": scale, "shift": shift}
    return strategies.whole_and_far_end(strategies.finished(dice, call, args))


def noise(dice: Dice, call: str, shape: tuple[int, int, int]) -> Case:
    """A case in which a change to any one element is likely to show."""
    x = _balanced(dice, shape)
    return _plain(dice, call, x, dice.between(-9, 9), dice.pick((1, -1)), 0)[0]


def channel_cases(dice: Dice, call: str) -> Iterator[Case]:
    """Each channel count, with jobs that end on X's last byte, where a read past it would be."""
    for channels in strategies.CHANNEL_EDGES:
        case = noise(dice, call, (1, 2, channels))
        yield strategies.with_other_end(case) if channels in (4, 12, 20) else case
        if is_ext(case):
            for first in strategies.job_starts(channels):
                yield case.with_args(job_args([((first,), (channels - first,))]))


def count_cases(dice: Dice, call: str, most: int) -> Iterator[Case]:
    """Pixel counts beside each power of two up to `most`, where a sum made in blocks has seams."""
    for power in range(2, most.bit_length()):
        side = 1 << (power // 2)
        for height, width in ((1, 2**power - 1), (side, 2**power // side), (2**power + 1, 1)):
            yield noise(dice, call, (height, width, 4))


def shift_cases(dice: Dice, call: str) -> Iterator[Case]:
    """Every shift, on both sides of a half of each sign, and at both ends of the accumulator."""
    x = np.array([[[-2, -1, 0, 1]]], np.int8)
    for shift in range(32):
        half = 1 << shift >> 1
        odd = 2 * dice.between(0, min(125, LIMIT >> shift)) + 1
        for bias in (odd * half, -odd * half, LIMIT, -LIMIT):
            yield from _plain(dice, call, x, bias, 1, shift)
    for bias in (-127, 127):
        yield from _plain(dice, call, x, bias, 1, 0)


def product_cases(dice: Dice, call: str) -> Iterator[Case]:
    """The extreme products, alone and in short runs, cancelled by the bias so every bit shows."""
    for scale, level, pixels in product((-128, -127, -1, 1, 127), (-128, 127), (1, 2, 5)):
        x = np.full((1, pixels, 4), level, np.int8)
        yield from _plain(dice, call, x, dice.between(-9, 9) - scale * level * pixels, scale, 0)


def headroom_cases(dice: Dice, call: str) -> Iterator[Case]:
    """Extreme pixels that take the accumulator just past a limit, where it seemed to have room."""
    for scale, level in product((-128, -1, 1, 127), (-128, 127)):
        x = np.full((dice.between(1, 3), dice.between(2, 7), 4), level, np.int8)
        total = scale * level * (x.size // 4)
        bias = (LIMIT + 2) * (1 if total > 0 else -1) - total
        yield from _plain(dice, call, x, bias, scale, 25)


def at_the_limits(dice: Dice, call: str, shape: tuple[int, int, int]) -> Iterator[Case]:
    """Noise that starts beside each end of the accumulator, and then on a rounding boundary."""
    x = dice.rng.integers(-128, 128, shape, np.int8)
    for sign in 1, -1:
        bias = sign * (LIMIT - dice.between(0, 9))
        yield _plain(dice, call, x, bias, dice.pick(_SCALES), dice.between(25, 31))[0]
    scale = dice.pick(_SCALES)
    bias, shift = _aimed(dice, x, scale)
    yield _plain(dice, call, x, bias, scale, shift)[0]


def plain_means(dice: Dice, call: str, most: int) -> Iterator[Case]:
    """A power of two of pixels, up to `most`, which needs no scale and no bias."""
    for shift in range(most.bit_length()):
        shape = 1 << shift // 2, 1 << (shift + 1) // 2, 4
        x = dice.rng.integers([-128, 120, -128, -8], [-120, 128, 128, 8], shape, np.int8)
        yield from _plain(dice, call, x, 0, 1, shift)


def widened(dice: Dice, case: Case) -> Case:
    """The same four channels many times over, so that vector code meets them, and not its tail."""
    x = np.tile(case.args["X"], dice.pick((4, 5, 8, 9)))
    case = case.with_args({"X": x})
    return strategies.with_jobs(case, [([0], [x.shape[2]])]) if is_ext(case) else case


def _run_summing_to(total: int, pixels: int) -> Array:
    run = np.full(pixels, total // pixels)
    run[: total % pixels] += 1
    return run


def rebound_cases(dice: Dice, call: str, count: int) -> Iterator[Case]:
    """The accumulator is driven into a limit, and then back to the nearest rounding boundary.

    Only this shows where and when it saturated: the output moves in steps of 2^24 or more there.
    The way back is 2^24 - 1, which each scale divides, and the channels end on either side.
    The last two get there without saturating, which tells a wrong limit from a wrong sum or tie.
    """
    for sign, direction in islice(cycle([(1, 1), (-1, -1), (-1, 1), (1, -1)]), count):
        scale = direction * dice.pick((119, 117, 105))
        back = (2**24 - 1) // abs(scale)
        width = dice.pick((1, 3, 7, 37))
        pushes = dice.between(1, 12)
        pixels = -(-(pushes + back // 127 + 2) // width) * width
        pushing = dice.rng.integers(1, 128, (pushes, 4)) * [1, 1, 0, 0]
        head_room = dice.between(0, 1)
        extras = (0, sign, -head_room, sign - head_room)
        returning = [-_run_summing_to(back + extra, pixels - pushes) for extra in extras]
        x = sign * direction * np.concatenate([pushing, np.transpose(returning)])
        shape = (-1, width, 4) if dice.chance(0.7) else (width, -1, 4)
        bias = sign * (LIMIT - head_room * abs(scale))
        yield from _plain(dice, call, x.astype(np.int8).reshape(shape), bias, scale, 25)


def long_cases(dice: Dice, call: str, far: int) -> Iterator[Case]:
    """Each size in turn is `far`, where a narrow counter or a narrow sum would wrap."""
    side = math.isqrt(far) + 1
    for shape, level in product(((far, 1, 4), (1, far, 4), (side, side, 4)), (127, -128)):
        x = np.full(shape, level, np.int8)
        x[-1, -1] = [level, level - np.sign(level), 0, ~level]
        scale = dice.pick((1, -1, 3, 127))
        # Exactly on a half, so that one count lost anywhere shows.
        bias = _clamped(128 - scale * level * shape[0] * shape[1] - (level < 0))
        yield from _plain(dice, call, x, bias, scale, 8)
    yield from strategies.whole_and_far_end(noise(dice, call, (2, 1, far // 4 * 4)))


def flood_cases(dice: Dice, call: str) -> Iterator[Case]:
    """So many pixels that they fill the accumulator by themselves, from 0 or from its far end."""
    for level, bias in ((-128, 0), (127, 0), (-128, -LIMIT), (127, LIMIT)):
        x = np.full((dice.between(366, 370), 366, 4), level, np.int8)
        x[..., 1:] -= np.sign(level) * np.array([1, 9, 60], np.int8)
        yield from _plain(dice, call, x, bias, -128, 25)
