"""Steers the shared draw: each stage's sizes and config, and then contents to suit those.

It makes calls that a stage has to answer, or to refuse only for want of room.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npucheck.apis.process import _requirements as stages
from npucheck.apis.process._boxes import LAYOUTS, boxes
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._stage import DTYPES, FLOAT32, FLOAT_MAX, INT8, UINT8, DType
from npucheck.search._contents import among, draw_tensor, floats, integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Input
from npucheck.wire._recipes import Layer, Listed, cook

AXES = ("batch", "rows", "columns", "depth")

_KINDS = {dtype: kind for kind, dtype in enumerate(DTYPES)}
_BYTES = {dtype: Input("any", dtype) for dtype in (INT8, UINT8)}
_SCORES = [Input("any", "float", "", -most, most) for most in (1, 1, 1, 1e3, 1e-12, 1e33)]
_EDGE_FLOATS = (-FLOAT_MAX, -1e31, -3e9, -1, -0.0, 0, 1e-30, 1, 3e9, FLOAT_MAX)
_RATES = (8000, 16000, 16000, 11025, 22050, 32000, 44100, 48000, 96000, 192000, 1000)
_INT32_MAX, _UINT16_MAX = 2**31 - 1, 65535
# These keep a case within about 20 million instructions, with room to pass 65,536 elements.
_MAX_RESIZED, _MAX_SAMPLES, _MAX_COMPARISONS = 120_000, 90_000, 1_500_000


def layout(shape: Sequence[int], dtype: DType) -> dict[str, Any]:
    *_, batch, rows, columns, depth = 1, 1, 1, *shape
    lengths = {"batch": batch, "rows": rows, "columns": columns, "depth": depth}
    return {**lengths, "rank": len(shape), "kind": _KINDS[dtype]}


def _call(dice: Dice, shape: Sequence[int], dtype: DType, **config: Any) -> dict[str, Any]:
    """The room is mostly exactly enough, which puts the guard right after the output."""
    luck = dice.random.random()
    spare = 0 if luck < 0.55 else dice.count(48)
    if luck > 0.93 and not dice.large:
        spare = -dice.pick((1, 1, 4, dice.count(dice.budget)))
    return dict(layout(shape, dtype), missing=0, spare=spare, has_config=bool(config), **config)


def _any_shape(dice: Dice, count: int) -> list[int]:
    """So many elements, in one to four dimensions."""
    shape: list[int] = []
    for _ in range(0 if dice.chance(0.4) else dice.between(1, 3)):
        length = dice.between(1, 5)
        shape.append(1 if count % length else length)
        count //= shape[-1]
    shape.insert(dice.between(0, len(shape)), count)
    return shape


def _sides(dice: Dice, pixels: int) -> list[int]:
    """A height and a width of about `pixels` together."""
    short = dice.edgy(1, math.isqrt(pixels))
    sides = [short, min(pixels // short, _UINT16_MAX)]
    return sides if dice.chance(0.5) else sides[::-1]


def magnitude(dice: Dice, low: float, high: float) -> float:
    """From 10^low to 10^high, with four digits."""
    return float(f"{10 ** dice.random.uniform(low, high):.4g}")


def _bytes(values: Values, dice: Dice) -> Values:
    dtype, shape = DTYPES[values["kind"]], values["_shapes"]["in"]
    if dice.large or dice.chance(0.4):
        return {"in": cook([byte_noise(dice, dtype)], dtype, shape)}
    return {"in": draw_tensor(_BYTES[dtype], shape, dice)}


def byte_noise(dice: Dice, dtype: DType) -> Layer:
    return integers(dice, dtype, *_BYTES[dtype].ctype.limits, 0)


def _resize(dice: Dice, profile: Profile) -> Values:
    depth, luck = dice.edgy(1, profile.max_resize_channels), dice.random.random()
    if luck < 0.2 or dice.large:
        depth = min(depth, dice.pick((1, 1, 3)))
    pixels = max(4, min(dice.budget * 7 // 8 // depth, _MAX_RESIZED))
    if luck < 0.2:  # Long enough for a narrow coordinate to wrap, or a rounded step to drift.
        turn = dice.pick((1, -1))
        one = [1, min(dice.count(pixels), _UINT16_MAX)][::turn]
        other = [1, dice.between(2, min(pixels, 9) + 1)][::turn]
    elif luck < 0.4:
        h, w = one = _sides(dice, dice.count(pixels // 4))
        related = ([h, w], [w, h], [h, w + 1], [h + 1, w], [2 * h, 2 * w], [2 * h - 1, 2 * w - 1])
        other = [min(side, _UINT16_MAX) for side in dice.pick(related)]
    else:
        most = (pixels // 2, pixels // 2) if luck < 0.6 else (pixels // 16 + 3, pixels)
        one, other = (_sides(dice, dice.count(each)) for each in most)
    before, (h, w) = (one, other) if dice.chance(0.5) else (other, one)
    return _call(dice, [1, *before, depth], INT8 if dice.chance(0.25) else UINT8, w=w, h=h)


def _mean(dice: Dice) -> float:
    usual = (0.0, 127.5, 128.0, 123.675, 0.485, float(dice.between(-128, 255)))
    return dice.pick(usual) if dice.chance(0.5) else round(dice.random.uniform(-300, 300), 4)


def _std(dice: Dice) -> float:
    if dice.chance(0.5):
        return dice.pick((1.0, 127.5, 255.0, 58.395, 0.229, 128.0))
    size = magnitude(dice, -12, 12) if dice.chance(0.3) else magnitude(dice, -1, 2)
    return -size if dice.chance(0.15) else size


def _normalize(dice: Dice) -> Values:
    """Equal channels, and plain ones, are where implementations take short cuts."""
    depth = dice.pick((1, 1, 3)) if dice.large else dice.between(1, 4)
    config, count = dict[str, float](), dice.pick((depth, 4))
    for key, draw in ("mean", _mean), ("std", _std):
        items = [draw(dice)] * count if dice.chance(0.2) else [draw(dice) for _ in range(count)]
        config |= {f"{key}_{n}": items[n] if n < count else 0.0 for n in range(4)}
    if dice.chance(0.05):
        config |= {"mean_0": 0.0, "std_0": 1.0}
    sides = _sides(dice, dice.count(dice.budget // (5 * depth)))
    return _call(dice, [1, *sides, depth], dice.pick((UINT8, INT8)), channels=depth, **config)


def _scaling(dice: Dice, farthest: int) -> dict[str, Any]:
    luck = dice.random.random()
    if luck < 0.35:
        scale = 2.0 ** dice.between(-8, 3) if luck < 0.27 else 1.0
    elif luck < 0.55:
        scale = dice.pick((1 / 127, 1 / 255, 0.1, 0.05, 3.0))
    else:
        scale = magnitude(dice, -4, 2) if luck < 0.9 else magnitude(dice, -25, 25)
    return {"scale": scale, "zero_point": _zero_point(dice, farthest)}


def _zero_point(dice: Dice, farthest: int) -> int:
    luck = dice.random.random()
    if luck < 0.8:
        return 0 if luck < 0.25 else dice.edgy(-128, 127)
    reach = min(farthest, dice.pick((255, 1000, 70_000, 2**23, farthest)))
    return dice.edgy(-reach - (reach == _INT32_MAX), reach)


def _quantize(dice: Dice) -> Values:
    shape = _any_shape(dice, dice.count(dice.budget // 5))
    return _call(dice, shape, FLOAT32, **_scaling(dice, _INT32_MAX))


def _quantizable(values: Values, dice: Dice) -> Values:
    """Values that land inside int8 or just outside, on or beside ties, and far beyond."""
    scale, middle, shape = values["scale"], -values["zero_point"], values["_shapes"]["in"]
    layers = [floats(dice, (middle - 140) * scale, (middle + 140) * scale)]
    has_every_kind = values["_steps"] > 200
    if has_every_kind or dice.chance(0.6):
        middle, reach = (0, 2) if dice.chance(0.2) else (middle, 135)
        ties = [(middle + dice.between(-reach, reach) + 0.5) * scale for _ in range(8)]
        bits = np.array(ties, FLOAT32).view(np.int32)
        bits += [dice.pick((0, 0, 0, 0, 1, -1, -1, 2, -2)) for _ in range(8)]
        layers.append(among(dice, bits.view(FLOAT32).tolist(), dice.pick((0.3, 0.9))))
    if has_every_kind or dice.chance(0.2):
        # Beside each power of two at which a narrowed integer wraps.
        most = dice.pick((17, 33, 65, 199))
        steps = (dice.pick((1, -1)) * 2.0 ** dice.between(0, most) for _ in range(8))
        wild = [(step + dice.between(-128, 127)) * scale for step in steps]
        layers.append(among(dice, [min(FLOAT_MAX, max(-FLOAT_MAX, x)) for x in wild], 0.3))
    return {"in": cook(layers, FLOAT32, shape)}


def _dequantize(dice: Dice) -> Values:
    shape = _any_shape(dice, dice.count(dice.budget // 5))
    return _call(dice, shape, INT8, **_scaling(dice, 2**23))


def _softmax(dice: Dice) -> Values:
    dtype = dice.pick((FLOAT32, INT8))
    shape = _any_shape(dice, dice.count(dice.budget // (dtype.itemsize + 4)))
    scale = dice.pick((1 / 256, 0.1, 0.5, 1.0, 4.0, magnitude(dice, -3, 1)))
    call = _call(dice, shape, dtype, scale=scale, zero_point=_zero_point(dice, 1000))
    return call | {"has_config": dtype == INT8 and dice.chance(0.75)}


def _logits(values: Values, dice: Dice) -> Values:
    """Far from 0, and far apart, which is where a careless exponential overflows or underflows."""
    if DTYPES[values["kind"]] != FLOAT32:
        return _scores(values, dice)
    reach = dice.pick((0, 0.01, 1, 4, 4, 20, 20, 110, 300, 1e5)) / 2
    middle = dice.pick((0, 0, 0, 1, -1)) * dice.pick((30, 90, 120, 1e3, 1e6, 1e12, 3e38))
    layers = [floats(dice, middle - reach, middle + reach)]
    if dice.chance(0.25):
        outlier = middle + dice.pick((20, 100, 200, -200))
        layers.append(Listed(dice.edgy(0, values["_steps"] - 1), [outlier]))
    return {"in": cook(layers, FLOAT32, values["_shapes"]["in"])}


def _argmax(dice: Dice) -> Values:
    dtype = dice.pick((FLOAT32, INT8))
    count = dice.count(min((dice.budget - 8) // dtype.itemsize, _MAX_COMPARISONS // 8))
    return _call(dice, _any_shape(dice, count), dtype)


def _top_k(dice: Dice, profile: Profile) -> Values:
    dtype = dice.pick((FLOAT32, INT8))
    k = dice.edgy(1, min(profile.max_k, 16) if dice.large else profile.max_k)
    count = dice.count(min((dice.budget - 8 * k) // dtype.itemsize, _MAX_COMPARISONS // max(k, 8)))
    if not dice.large and (count == 1 or dice.chance(0.15)):
        count = max(1, k + dice.between(-2, 2))
    return _call(dice, _any_shape(dice, count), dtype, k=k)


def _scores(values: Values, dice: Dice) -> Values:
    """With ties and near-ties, sorted runs, and winners at the ends."""
    dtype, shape, count = DTYPES[values["kind"]], values["_shapes"]["in"], values["_steps"]
    if dtype == UINT8:
        return _bytes(values, dice)
    luck = dice.random.random()
    if luck < 0.5 and count and not dice.large:
        tensor = _BYTES[dtype] if dtype == INT8 else dice.pick(_SCORES)
        return {"in": draw_tensor(tensor, shape, dice)}
    if luck > 0.9 and dtype == FLOAT32:
        first = dice.pick((0, 0, 4))
        edges = _EDGE_FLOATS[first : first + dice.between(1, 8)]
        return {"in": cook([among(dice, edges)], dtype, shape)}
    # A few leaders that are equal, or differ in their last bit.
    order = dice.pick((0, 0, 1, -1))
    if dtype == INT8:
        best = dice.pick((127, dice.between(-100, 127)))
        layers, top, step = [integers(dice, INT8, -128, best - 3, 0, order)], best * 1.0, 1.0
    else:
        top = dice.pick((1.5, 1.5, -1.5, 0.75, 1536))
        layers, step = [floats(dice, top - 2, top - 0.01, order)], math.ulp(top) * 2**29
    for _ in range(dice.between(1, 6) if count else 0):
        place = dice.edgy(count - 1 - count // 16 if dice.large else 0, count - 1)
        layers.append(Listed(place, [top - step * dice.between(0, 2)]))
    return {"in": cook(layers, dtype, shape)}


def _nms(dice: Dice, profile: Profile) -> Values:
    most = min(profile.max_input_boxes, max(4, dice.budget // 36), 400)
    count = dice.edgy(1, most) if dice.chance(0.4) else dice.count(most)
    iou = dice.pick((0.0, 0.25, 0.25, 0.5, 0.5, 0.5, 1.0, 0.45, round(dice.random.random(), 3)))
    score = dice.pick((0.0, 0.0, 0.0, 0.125, 0.25, 0.5, 0.3, -4.0, round(dice.random.random(), 3)))
    kept = min(255, dice.pick((255, 128, count, dice.edgy(1, count + 1), dice.between(1, 4))))
    shape = [6 * count] if dice.chance(0.1) else dice.pick(([count, 6], [count, 6], [1, count, 6]))
    return _call(dice, shape, FLOAT32, iou_threshold=iou, score_threshold=score, max_boxes=kept)


def _boxes(values: Values, dice: Dice) -> Values:
    kind = dice.random.choices(LAYOUTS, (11, 7, 4, 2.5))[0]
    rows = boxes(dice, values["_steps"] // 6, kind, values["iou_threshold"])
    chosen = {"in": rows.reshape(values["_shapes"]["in"])}
    if dice.chance(0.15):
        return chosen | {"score_threshold": dice.pick(rows[:, 4].tolist())}
    return chosen


def frame_lengths(profile: Profile) -> list[int]:
    exponents = range(profile.min_frame_len.bit_length() - 1, profile.max_frame_len.bit_length())
    return [2**exponent for exponent in exponents]


def _mfcc(dice: Dice, profile: Profile) -> Values:
    samples = min(dice.budget // 5, _MAX_SAMPLES)
    lengths = [n for n in frame_lengths(profile) if n <= samples] or [profile.min_frame_len]
    n, mel = max(dice.pick(lengths), dice.pick(lengths)), dice.edgy(1, profile.max_mel)
    frames = dice.count(min(samples // n, 400))
    # Frames times filters times coefficients is the number of cosines that a plain DCT takes.
    most_coeffs = max(1, min(mel, 6000 // (frames * profile.max_mel), dice.budget // (8 * frames)))
    rate = dice.pick(_RATES) if dice.chance(0.85) else dice.between(500, 50_000) * 2
    config = {"frame_len": n, "num_mel": mel, "num_coeffs": dice.edgy(1, most_coeffs)}
    count = frames * n + (dice.edgy(1, n - 1) if dice.chance(0.4) else 0)
    return _call(dice, [1, count], FLOAT32, sample_rate_hz=rate, **config)


def _audio(values: Values, dice: Dice) -> Values:
    """Mostly broadband, since the allowed interval is wide for pure tones."""
    peak, luck = dice.pick((1, 1, 1, 0.05, 1e-3, 1e-4, 100, 32768)), dice.random.random()
    offset = dice.pick((1, 3)) * peak if luck > 0.9 else 0
    layers = [floats(dice, offset - peak, offset + peak)]
    if luck < 0.25:  # Clicks, and silent frames between them.
        layers.append(among(dice, [0.0], 1 - min(0.5, max(1 / 256, 1 / values["frame_len"]))))
    return {"in": cook(layers, FLOAT32, values["_shapes"]["in"])}


STEERING: dict[stages.StageScope, tuple[Callable[..., Values], Callable[..., Values]]] = {
    stages.RESIZE: (_resize, _bytes),
    stages.NORMALIZE: (_normalize, _bytes),
    stages.QUANTIZE: (_quantize, _quantizable),
    stages.MFCC: (_mfcc, _audio),
    stages.SOFTMAX: (_softmax, _logits),
    stages.ARGMAX: (_argmax, _scores),
    stages.TOP_K: (_top_k, _scores),
    stages.NMS: (_nms, _boxes),
    stages.DEQUANTIZE: (_dequantize, _bytes),
}
