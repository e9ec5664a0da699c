"""Calls that a stage has to answer, or to refuse only for want of room or at a limit."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import (
    ARGMAX,
    DEQUANTIZE,
    MFCC,
    NMS,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
    SOFTMAX,
    TOP_K,
)
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, Config, DType
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from . import values
from .calls import call, family

RESIZE_KINDS = ("any", "up", "down", "related", "line")
BOX_LAYOUTS = ("grid", "crowd", "chain", "apart")

_INT32_MAX = 2**31 - 1
_UINT16_MAX = 65535
_RATES = (8000, 16000, 16000, 11025, 22050, 32000, 44100, 48000, 96000, 192000, 1000)
# These keep a case within about 20 million instructions, with room to pass 65,536 elements.
_MAX_RESIZED = 120_000
_MAX_SAMPLES = 90_000
_MAX_COMPARISONS = 1_500_000


def _sides(dice: Dice, pixels: int) -> list[int]:
    """A height and a width of about `pixels` together."""
    short = dice.edgy(1, math.isqrt(pixels))
    sides = [short, min(pixels // short, _UINT16_MAX)]
    return sides if dice.chance(0.5) else sides[::-1]


def _resize_sides(dice: Dice, kind: str, pixels: int) -> tuple[list[int], list[int]]:
    if kind == "line":
        # Long enough for a narrow coordinate to wrap, or a rounded step to drift.
        lengths = [min(dice.count(pixels), _UINT16_MAX), dice.between(2, min(pixels, 9) + 1)]
        before, after = lengths[:: dice.pick((1, -1))]
        return ([1, before], [1, after]) if dice.chance(0.5) else ([before, 1], [after, 1])
    if kind == "related":
        h, w = _sides(dice, dice.count(pixels // 4))
        related = ([h, w], [w, h], [h, w + 1], [h + 1, w], [2 * h, 2 * w], [2 * h - 1, 2 * w - 1])
        one, other = [h, w], [min(side, _UINT16_MAX) for side in dice.pick(related)]
        return (one, other) if dice.chance(0.5) else (other, one)
    if kind == "any":
        return _sides(dice, dice.count(pixels // 2)), _sides(dice, dice.count(pixels // 2))
    small, big = _sides(dice, dice.count(pixels // 16 + 3)), _sides(dice, dice.count(pixels))
    return (small, big) if kind == "up" else (big, small)


def resize_cases(dice: Dice, profile: Profile, kind: str) -> list[Case]:
    channels = dice.edgy(1, profile.max_resize_channels)
    if kind == "line" or dice.large:
        channels = min(channels, dice.pick((1, 1, 3)))
    pixels = max(4, min(dice.budget * 7 // 8 // channels, _MAX_RESIZED))
    (rows, columns), (h, w) = _resize_sides(dice, kind, pixels)
    dtype = INT8 if dice.chance(0.25) else UINT8
    image = values.byte_values(dice, rows * columns * channels, dtype)
    image = image.reshape(1, rows, columns, channels)
    cases = family(
        dice,
        RESIZE,
        image,
        {"w": w, "h": h},
        lambda: {"w": dice.between(1, w + 1), "h": dice.between(1, h + 1)},
    )
    if not dice.large and dice.chance(0.1):
        turned = image.reshape(1, columns, rows, channels)
        cases.append(call(RESIZE, turned, cases[-1].args["config"]))
    return cases


def small_resizes(dice: Dice) -> Iterator[Case]:
    """Every pair of short lengths, along each axis."""
    for before, after in product(range(1, 6), range(1, 7)):
        other = dice.between(1, 3)
        image = values.byte_values(dice, before * 2, UINT8)
        yield call(RESIZE, image.reshape(1, 2, before, 1), {"w": after, "h": other})
        yield call(RESIZE, image.reshape(1, before, 2, 1), {"w": other, "h": after})


def whole_factor_resizes(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Up and down by a factor of the sides or of the gaps between pixels, as fast paths go."""
    depths = sorted({1, min(3, profile.max_resize_channels)})
    for factor, of_gaps, channels in product((2, 3, 4, 8), (0, 1), depths):
        small = [dice.between(2, 3), dice.between(2, 4)]
        big = [(side - of_gaps) * factor + of_gaps for side in small]
        for (rows, columns), (h, w) in (small, big), (big, small):
            image = values.whole_numbers(dice, rows * columns * channels, 256).astype(UINT8)
            yield call(RESIZE, image.reshape(1, rows, columns, channels), {"w": w, "h": h})


def _statistics(dice: Dice, channels: int) -> Config:
    def mean() -> float:
        usual = (0.0, 127.5, 128.0, 123.675, 0.485, float(dice.between(-128, 255)))
        return dice.pick(usual) if dice.chance(0.5) else round(dice.random.uniform(-300, 300), 4)

    def std() -> float:
        if dice.chance(0.5):
            return dice.pick((1.0, 127.5, 255.0, 58.395, 0.229, 128.0))
        size = (
            values.magnitude(dice, -12, 12) if dice.chance(0.3) else values.magnitude(dice, -1, 2)
        )
        return -size if dice.chance(0.15) else size

    # Equal channels, and plain ones, are where implementations take short cuts.
    means = [mean()] * 4 if dice.chance(0.2) else [mean() for _ in range(4)]
    stds = [std()] * 4 if dice.chance(0.2) else [std() for _ in range(4)]
    if dice.chance(0.05):
        means[0], stds[0] = 0.0, 1.0
    if dice.chance(0.5):
        means[channels:] = stds[channels:] = [0.0] * (4 - channels)
    return {"mean": means, "std": stds, "channels": channels}


def normalize_cases(dice: Dice, channels: int) -> list[Case]:
    channels = dice.pick((1, 1, channels)) if dice.large else channels
    h, w = _sides(dice, dice.count(dice.budget // (5 * channels)))
    image = values.byte_values(dice, h * w * channels, dice.pick((UINT8, INT8)))
    image = image.reshape(1, h, w, channels)
    cases = family(
        dice, NORMALIZE, image, _statistics(dice, channels), lambda: _statistics(dice, channels)
    )
    if not dice.large and dice.chance(0.1):
        other = image.view(INT8 if image.dtype == UINT8 else UINT8)
        cases.append(call(NORMALIZE, other, cases[-1].args["config"]))
    return cases


def _scale(dice: Dice) -> float:
    roll = dice.random.random()
    if roll < 0.35:
        return 2.0 ** dice.between(-8, 3) if roll < 0.27 else 1.0
    if roll < 0.55:
        return dice.pick((1 / 127, 1 / 255, 0.1, 0.05, 3.0))
    return values.magnitude(dice, -4, 2) if roll < 0.9 else values.magnitude(dice, -25, 25)


def _zero_point(dice: Dice, most: int) -> int:
    roll = dice.random.random()
    if roll < 0.8:
        return 0 if roll < 0.25 else dice.edgy(-128, 127)
    reach = min(most, dice.pick((255, 1000, 70_000, 2**23, most)))
    return dice.edgy(-reach - (reach == _INT32_MAX), reach)


def _quantization(dice: Dice) -> Config:
    return {"scale": _scale(dice), "zero_point": _zero_point(dice, _INT32_MAX)}


def quantize_of_length(dice: Dice, length: int) -> Case:
    """One valid call, with exactly enough room."""
    config = _quantization(dice)
    data = values.quantizable(dice, length, config["scale"], config["zero_point"])
    return Case(QUANTIZE.symbol, {"in": data, "config": config, "capacity": length})


def quantize_cases(dice: Dice) -> list[Case]:
    args = quantize_of_length(dice, dice.count(dice.budget // 5)).args
    data = values.any_shape(dice, args["in"])
    return family(dice, QUANTIZE, data, args["config"], lambda: _quantization(dice))


def _dequantization(dice: Dice) -> Config:
    return {"scale": _scale(dice), "zero_point": _zero_point(dice, 2**23)}


def dequantize_cases(dice: Dice) -> list[Case]:
    data = values.any_shape(dice, values.byte_values(dice, dice.count(dice.budget // 5), INT8))
    return family(dice, DEQUANTIZE, data, _dequantization(dice), lambda: _dequantization(dice))


def _logit_scaling(dice: Dice) -> Config | None:
    if dice.chance(0.25):
        return None
    scale = dice.pick((1 / 256, 0.1, 0.5, 1.0, 4.0, values.magnitude(dice, -3, 1)))
    return {"scale": scale, "zero_point": _zero_point(dice, 1000)}


def softmax_cases(dice: Dice, dtype: DType) -> list[Case]:
    count = dice.count(dice.budget // (dtype.itemsize + 4))
    if dtype == FLOAT32:
        return family(dice, SOFTMAX, values.any_shape(dice, values.logits(dice, count)), None)
    data = values.any_shape(dice, values.scores(dice, count, INT8))
    return family(dice, SOFTMAX, data, _logit_scaling(dice), lambda: _logit_scaling(dice))


def argmax_cases(dice: Dice, dtype: DType) -> list[Case]:
    count = dice.count(min((dice.budget - 8) // dtype.itemsize, _MAX_COMPARISONS // 8))
    return family(dice, ARGMAX, values.any_shape(dice, values.scores(dice, count, dtype)), None)


def top_k_cases(dice: Dice, profile: Profile, dtype: DType) -> list[Case]:
    most = min(profile.max_k, 16) if dice.large else profile.max_k
    k = dice.edgy(1, most)
    count = dice.count(min((dice.budget - 8 * k) // dtype.itemsize, _MAX_COMPARISONS // max(k, 8)))
    if not dice.large and (count == 1 or dice.chance(0.15)):
        count = max(1, k + dice.between(-2, 2))
    data = values.any_shape(dice, values.scores(dice, count, dtype))
    return family(dice, TOP_K, data, {"k": k}, lambda: {"k": dice.edgy(1, most)})


def _suppression(dice: Dice, count: int) -> Config:
    iou = dice.pick((0.0, 0.25, 0.25, 0.5, 0.5, 0.5, 1.0, 0.45, round(dice.random.random(), 3)))
    score = dice.pick((0.0, 0.0, 0.0, 0.125, 0.25, 0.5, 0.3, -4.0, round(dice.random.random(), 3)))
    most = dice.pick((255, 128, count, dice.edgy(1, count + 1), dice.between(1, 4)))
    return {"iou_threshold": iou, "score_threshold": score, "max_boxes": min(most, 255)}


def nms_cases(dice: Dice, profile: Profile, layout: str) -> list[Case]:
    most = min(profile.max_input_boxes, max(4, dice.budget // 36), 400)
    count = dice.edgy(1, most) if dice.chance(0.4) else dice.count(most)
    config = _suppression(dice, count)
    boxes = values.boxes(dice, count, layout, config["iou_threshold"])
    if dice.chance(0.15):
        config = {**config, "score_threshold": float(dice.pick(boxes[:, 4].tolist()))}
    boxes = boxes.reshape(dice.pick(((-1, 6), (-1, 6), (-1, 6), (-1,), (1, -1, 6))))
    return family(dice, NMS, boxes, config, lambda: _suppression(dice, count))


def full_nms_cases(dice: Dice, profile: Profile) -> Iterator[Case]:
    """As many boxes as the profile takes, all of them candidates."""
    count = profile.max_input_boxes
    config = {"iou_threshold": 0.5, "score_threshold": values.BELOW_ANY_SCORE, "max_boxes": 255}
    for layout in BOX_LAYOUTS:
        yield call(NMS, values.boxes(dice, count, layout, 0.5), config)
    # The weakest box is a copy of the last one kept, so a long list has to be searched to its end.
    late = values.boxes(dice, min(count, 255), "apart", 0.5)
    late[:, 4] = -dice.rng.permutation(len(late)) / 256
    weakest = late[:, 4].argsort()[:2]
    late[weakest[0], :4], late[weakest, 5] = late[weakest[-1], :4], 0
    yield call(NMS, late, config, spare=48)


def nearly_sorted_nms_cases(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Boxes that are all kept, in order either way but for one at an end, which a sort may miss."""
    count = min(profile.max_input_boxes, dice.between(33, 40))
    config = {"iou_threshold": 0.5, "score_threshold": 0.0, "max_boxes": 255}
    for direction, shift in product((1, -1), (-1, 0, 1)):
        boxes = values.boxes(dice, count, "apart", 0.5)
        boxes[:, 4] = np.roll(np.arange(1, count + 1)[::direction], shift) / 64
        yield call(NMS, boxes, config)


def _mfcc_plan(dice: Dice, frame_len: int, mel_range: tuple[int, int], most_coeffs: int) -> Config:
    num_mel = dice.edgy(*mel_range)
    return {
        "sample_rate_hz": dice.pick(_RATES) if dice.chance(0.85) else dice.between(500, 50_000) * 2,
        "frame_len": frame_len,
        "num_mel": num_mel,
        "num_coeffs": dice.edgy(1, min(num_mel, most_coeffs)),
    }


def frame_lengths(profile: Profile) -> list[int]:
    exponents = range(profile.min_frame_len.bit_length() - 1, profile.max_frame_len.bit_length())
    return [2**exponent for exponent in exponents]


def mfcc_cases(dice: Dice, profile: Profile) -> list[Case]:
    samples = min(dice.budget // 5, _MAX_SAMPLES)
    lengths = [n for n in frame_lengths(profile) if n <= samples] or [profile.min_frame_len]
    frame_len = max(dice.pick(lengths), dice.pick(lengths))
    frames = dice.count(min(samples // frame_len, 400))
    # Frames times filters times coefficients is the number of cosines that a plain DCT takes.
    most_coeffs = max(1, min(6000 // (frames * profile.max_mel), dice.budget // (8 * frames)))
    config = _mfcc_plan(dice, frame_len, (1, profile.max_mel), most_coeffs)
    count = frames * frame_len + (dice.edgy(1, frame_len - 1) if dice.chance(0.4) else 0)

    def another() -> Config:
        shorter = dice.pick([n for n in lengths if frame_len // 4 <= n <= frame_len])
        coeffs = config["num_coeffs"]
        return _mfcc_plan(dice, shorter, (coeffs, profile.max_mel), coeffs)

    return family(dice, MFCC, values.audio(dice, count, frame_len)[None], config, another)


def each_frame_length(dice: Dice, profile: Profile) -> Iterator[Case]:
    """With the most filters and coefficients."""
    mel = profile.max_mel
    for frame_len in frame_lengths(profile):
        config = {**_mfcc_plan(dice, frame_len, (mel, mel), mel), "num_coeffs": mel}
        yield call(MFCC, values.audio(dice, frame_len, frame_len)[None], config)
