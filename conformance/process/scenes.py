"""Inputs with the regularity of real data, which noise lacks and short cuts look for.

Each is regular in one part only, so a short cut that looks at too little of it goes wrong.
"""

from collections.abc import Callable, Iterator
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
    StageScope,
)
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, Config
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

from . import values
from .calls import call
from .strategies import frame_lengths

_LENGTHS = (300, 1100, 9000)
_OPAQUE = np.array([0, 0, 0, 255], np.uint8)


def _parts(dice: Dice, length: int) -> list[slice]:
    """The front, the back, the middle, and all but the last."""
    edge = dice.between(length // 8, length // 3) or 1
    return [slice(-edge), slice(edge, None), slice(edge, -edge), slice(-1)]


def _pictures(dice: Dice, most_channels: int) -> Iterator[Array]:
    """With bars, margins, grey areas, repeated lines or a channel at full scale."""
    for channels, axis, place in product((1, 3, 4), (0, 1), range(4)):
        if channels > most_channels:
            continue
        shape = dice.between(4, 6), dice.pick((96, 128, 160)), channels
        noise = dice.rng.integers(0, 256, shape, np.uint8)
        regular: list[Array | int] = [dice.pick((0, 0, 114, 128, 255)), noise[:1]]
        if channels > 1:
            regular.append(noise[..., :1] if channels == 3 else noise | _OPAQUE)
        for each in regular:
            part = (*[slice(None)] * axis, _parts(dice, shape[axis])[place])
            picture = noise.copy()
            picture[part] = np.broadcast_to(each, shape)[part]
            yield picture[None].view(dice.pick((UINT8, UINT8, INT8)))


def _with_runs(dice: Dice, make: Callable[[int], Array], *levels: float) -> Iterator[Array]:
    """With a long run of one value, as padding, silence, a mask or a ReLU leaves."""
    for length, level in product(_LENGTHS[:2], levels):
        for part in _parts(dice, length):
            data = make(length)
            data[part] = level
            yield data


def _resize(dice: Dice, profile: Profile) -> Iterator[Case]:
    for picture in _pictures(dice, profile.max_resize_channels):
        yield call(RESIZE, picture, {"w": dice.pick((32, 48, 64, 96)), "h": dice.between(3, 7)})


def _normalize(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Also with statistics that all channels share but one."""
    unlike = {"mean": [123.7, 116.3, 103.5, 90.0], "std": [58.4, 57.1, 57.4, 50.0]}
    for picture in _pictures(dice, 4):
        yield call(NORMALIZE, picture, {**unlike, "channels": picture.shape[3]})
    for channels, (key, numbers) in product((2, 3, 4), unlike.items()):
        for odd in range(channels):
            config: Config = {"mean": [127.5] * 4, "std": [127.5] * 4, "channels": channels}
            config[key][odd] = numbers[odd]
            yield call(
                NORMALIZE, dice.rng.integers(0, 256, (1, 16, 96, channels), np.uint8), config
            )


def _scaling(dice: Dice) -> Config:
    zero_point = dice.pick((-1, 1)) * dice.between(1, 127)
    return {"scale": values.magnitude(dice, -2, -1), "zero_point": zero_point}


def _bytes(dice: Dice) -> Callable[[int], Array]:
    return lambda length: dice.rng.integers(-128, 128, length, np.int8)


def _floats(dice: Dice) -> Callable[[int], Array]:
    return lambda length: dice.rng.standard_normal(length, np.float32)


def _quantize(dice: Dice, profile: Profile) -> Iterator[Case]:
    for data in _with_runs(dice, _floats(dice), 0.0, -0.0, 1.0, 1e3, -1e3):
        yield call(QUANTIZE, data, _scaling(dice))


def _dequantize(dice: Dice, profile: Profile) -> Iterator[Case]:
    config = _scaling(dice)
    for data in _with_runs(dice, _bytes(dice), 0, -128, 127, config["zero_point"]):
        yield call(DEQUANTIZE, data, config)


def _softmax(dice: Dice, profile: Profile) -> Iterator[Case]:
    for data in _with_runs(dice, _floats(dice), 0.0, -1e4, -1e9):
        yield call(SOFTMAX, data, None)
    for data in _with_runs(dice, _bytes(dice), 0, -128):
        yield call(SOFTMAX, data, dice.pick((None, _scaling(dice))))


def _heat_maps(dice: Dice) -> Iterator[Array]:
    """All the leaders side by side or a vector apart; and leaders that are zeros of each sign."""
    for length, pitch in product(_LENGTHS, (1, 1, 8, 16)):
        places = dice.between(0, length - 18 * pitch) + pitch * dice.rng.permutation(18)
        levels = dice.rng.integers(-128, 100, length, np.int8)
        levels[places] = 127 - np.arange(18)
        yield from (levels, (levels / 128).astype(FLOAT32))
    for length, sign in product(_LENGTHS, (1, -1)):
        scores = -1 - dice.rng.random(length, np.float32)
        scores[np.sort(dice.rng.permutation(length)[:6])] = [sign * 0.0, -sign * 0.0] * 3
        yield scores


def _argmax(dice: Dice, profile: Profile) -> Iterator[Case]:
    return (call(ARGMAX, scores, None) for scores in _heat_maps(dice))


def _top_k(dice: Dice, profile: Profile) -> Iterator[Case]:
    for scores, k in product(_heat_maps(dice), (5, 16)):
        yield call(TOP_K, scores, {"k": min(k, profile.max_k)})


def _nms(dice: Dice, profile: Profile) -> Iterator[Case]:
    """One object under many labels, anywhere about the origin. Only its own label hides a box."""
    count = min(profile.max_input_boxes, 255)
    for classes, side, corner in product(
        (2, 9, count * 3 // 4 + 1, count), (1, 320), (0, -0.5, -1)
    ):
        boxes = dice.rng.random((count, 6))
        boxes[:, :4] = (boxes[:, :4] / 8 + [0, 0, 0.875, 0.875] + corner) * side
        boxes[:, 5] = dice.rng.permutation(count) % classes * dice.pick((1, 1, 16))
        config = {
            "iou_threshold": dice.pick((0.05, 0.45)),
            "score_threshold": 0.0,
            "max_boxes": 255,
        }
        yield call(NMS, boxes.astype(FLOAT32), config)


def _mfcc(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Whole-number samples, in frames that are silent in part, or like the last in part."""
    n, mel = frame_lengths(profile)[-2:][0], min(20, profile.max_mel)
    config = {"sample_rate_hz": 16000, "frame_len": n, "num_mel": mel, "num_coeffs": min(10, mel)}
    for part, loudest in product(_parts(dice, n), (3, 32768)):
        frames = dice.rng.integers(-loudest, loudest, (4, n)).astype(FLOAT32)
        frames[1, part], frames[2, part] = frames[0, part], 0
        yield call(MFCC, frames.reshape(1, -1), config)


_SCENES: dict[StageScope, Callable[[Dice, Profile], Iterator[Case]]] = {
    RESIZE: _resize,
    NORMALIZE: _normalize,
    QUANTIZE: _quantize,
    MFCC: _mfcc,
    SOFTMAX: _softmax,
    ARGMAX: _argmax,
    TOP_K: _top_k,
    NMS: _nms,
    DEQUANTIZE: _dequantize,
}


def scene_cases(scope: StageScope, dice: Dice, profile: Profile) -> Iterator[Case]:
    return _SCENES[scope](dice, profile)
