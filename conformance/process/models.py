"""The sizes and settings of real models, for which stages have fast paths of their own."""

from collections.abc import Callable, Iterator, Sequence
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
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, Config, DType
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

from . import values
from .calls import call, drifting
from .strategies import frame_lengths

_CAMERAS = ((120, 160), (240, 320), (96, 96), (240, 240), (144, 176))
_CAMERA_WIDTHS = (96, 160, 176, 240, 256, 320, 640)
_MODEL_SIDES = (28, 32, 48, 64, 96, 112, 128, 160, 192, 224)
_DISPLAY_WIDTHS = (240, 256, 300, 320, 416, 512, 640, 1024)
_RATIOS = ((2, 1), (3, 1), (4, 1), (3, 2), (4, 3), (5, 3))
# By the number of channels.
_SIDES_PAST_16_BITS = {1: 264, 2: 192, 3: 160, 4: 136}
_CLASSES = (2, 3, 4, 8, 10, 12, 16, 21, 35, 80, 91, 100, 128, 521, 1000, 1001, 1024)
_STATISTICS = (
    ([127.5] * 4, [127.5] * 4),
    ([128.0] * 4, [128.0] * 4),
    ([0.0] * 4, [255.0] * 4),
    ([128.0] * 4, [1.0] * 4),
    ([0.0] * 4, [1.0] * 4),
    ([123.675, 116.28, 103.53, 0.0], [58.395, 57.12, 57.375, 255.0]),
    ([104.0, 117.0, 123.0, 0.0], [1.0] * 4),
)
_QUANTIZATIONS: tuple[Config, ...] = tuple(
    {"scale": scale, "zero_point": zero_point}
    for scale in (1 / 255, 1 / 256, 1 / 128, 1 / 127, 1 / 127.5, 1 / 16, 1.0)
    for zero_point in (-128, -1, 0, 127, 128)
)
_RATES = (8000, 16000, 22050, 44100, 48000)
_FILTERS = ((10, 10), (13, 13), (16, 8), (20, 10), (20, 13), (23, 13), (24, 12), (26, 13))
_WIDE_FILTERS = ((32, 13), (32, 16), (40, 10), (40, 13), (40, 40), (64, 20), (80, 13), (128, 20))


def _image(dice: Dice, rows: int, columns: int, channels: int, dtype: DType) -> Array:
    return dice.rng.integers(0, 256, (1, rows, columns, channels), np.uint8).view(dtype)


def _resize(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    depths = [depth for depth in (1, 2, 3, 4) if depth <= profile.max_resize_channels]
    pixels = list(product(depths, (UINT8, INT8)))

    def resized(before: Sequence[int], after: Sequence[int], kind: tuple[int, DType]) -> Case:
        image = _image(dice, before[0], before[1], *kind)
        return call(RESIZE, image, {"w": after[1], "h": after[0]})

    # Whole lines, and just enough of them for the same ratio down the image. One geometry comes
    # with each kind of pixel in turn, which a table that is kept between calls has to notice.
    for ratio, of_gaps in product(_RATIOS if whole else _RATIOS[:1], (0, 1)):
        units = dice.between(2, 3), dice.pick((16, 24, 32, 48, 56)) if whole else 8
        sides = [[unit * term + of_gaps for unit in units] for term in ratio]
        for (before, after), kind in product((sides, sides[::-1]), pixels):
            yield resized(before, after, kind)
    if not whole:
        return
    for w in _MODEL_SIDES + _DISPLAY_WIDTHS:
        lines = (dice.between(2, 4), dice.pick(_CAMERA_WIDTHS)), (dice.between(2, 4), w)
        yield from (resized(*lines, kind) for kind in dice.random.sample(pixels, len(pixels)))
    for kind in pixels:
        # More than 2^16 bytes going in, and then coming out.
        camera = dice.pick([(h, w) for h, w in _CAMERAS if h * w * kind[0] > 2**16])
        yield resized(camera, [dice.pick((48, 96))] * 2, kind)
        yield resized((30, 40), [_SIDES_PAST_16_BITS[kind[0]]] * 2, kind)
    for side, channels in product((96, 128, 224), {1, min(3, depths[-1])}):
        yield resized(dice.pick(_CAMERAS), (side, side), (channels, UINT8))


def _normalize(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for channels, dtype in product((1, 2, 3, 4), (UINT8, INT8)):
        for mean, std in _STATISTICS:
            # Past the 256 values of a channel at which a table starts to pay.
            rows, columns = (dice.between(9, 12), dice.pick(_MODEL_SIDES[1:5])) if whole else (1, 8)
            config = {"mean": mean, "std": std, "channels": channels}
            yield call(NORMALIZE, _image(dice, rows, columns, channels, dtype), config)
        if whole:
            mean, std = _STATISTICS[-2]
            side = _SIDES_PAST_16_BITS[channels]
            config = {"mean": mean, "std": std, "channels": channels}
            yield call(NORMALIZE, _image(dice, side, side, channels, dtype), config)


def _tensor_shapes(dice: Dice, whole: bool) -> Iterator[tuple[tuple[int, ...], Config]]:
    for config in _QUANTIZATIONS:
        yield (1, dice.pick(_CLASSES[-4:] if whole else _CLASSES[:7])), config
    for shape in (
        (1, 49, 10),
        (1, 28, 28, 1),
        (1, 32, 32, 3),
        (1, 96, 96, 1),
        (1, 96, 96, 3),
    ) * whole:
        yield shape, dice.pick(_QUANTIZATIONS)
        yield shape, {"scale": values.magnitude(dice, -3, 0), "zero_point": dice.between(-128, 127)}


def _quantize(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for shape, config in _tensor_shapes(dice, whole):
        data = values.of_every_kind(
            dice, int(np.prod(shape)), config["scale"], config["zero_point"]
        )
        yield call(QUANTIZE, data.reshape(shape), config)


def _dequantize(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for shape, config in _tensor_shapes(dice, whole):
        yield call(DEQUANTIZE, dice.rng.integers(-128, 128, shape, np.int8), config)


def _class_counts(whole: bool) -> tuple[int, ...]:
    return _CLASSES if whole else _CLASSES[:7]


def _softmax(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for count in _class_counts(whole):
        for _ in range(1 + whole):
            yield call(SOFTMAX, values.logits(dice, count)[None], None)
            for config in None, dice.pick(_QUANTIZATIONS):
                yield call(SOFTMAX, values.scores(dice, count, INT8)[None], config)


def _ranked(dice: Dice, whole: bool) -> Iterator[Array]:
    for count, dtype in product(_class_counts(whole), (FLOAT32, INT8)):
        yield values.photo_finish(dice, count, dtype)[None]
        if whole:
            yield values.scores(dice, count, dtype)[None]


def _argmax(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for _ in range(1 + 2 * whole):
        yield from (call(ARGMAX, scores, None) for scores in _ranked(dice, whole))


def _top_k(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for k in (1, 2, 3, 5, 10) if whole else (5,):
        config = {"k": min(k, profile.max_k)}
        yield from (call(TOP_K, scores, config) for scores in _ranked(dice, whole))


def _nms(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    for frame, classes, iou in product((1, 96, 320, 640), (1, 20, 80), (0.45, 0.6)[: 1 + whole]):
        count = min(profile.max_input_boxes, dice.between(32, 200) if whole else 8)
        config = {
            "iou_threshold": dice.pick((iou, iou, 0.3, 0.5, 0.7)),
            "score_threshold": dice.pick((0.001, 0.25, 0.3, 0.5)),
            "max_boxes": dice.pick((10, 20, 25, 100)),
        }
        boxes = values.detections(dice, count, frame, classes, config["score_threshold"])
        yield call(NMS, boxes, config)


def _mfcc(dice: Dice, profile: Profile, whole: bool) -> Iterator[Case]:
    def clip(rate: int, frame_len: int, filters: tuple[int, int], samples: int) -> Case:
        plan = {"sample_rate_hz": rate, "frame_len": frame_len}
        config = {**plan, "num_mel": filters[0], "num_coeffs": filters[1]}
        return call(MFCC, values.audio(dice, samples, frame_len)[None], config)

    lengths = [n for n in frame_lengths(profile) if 128 <= n <= (2048 if whole else 256)]
    banks = [bank for bank in _FILTERS + _WIDE_FILTERS if bank[0] <= profile.max_mel]
    if not (lengths and banks):
        return
    if not whole:
        yield from (clip(16000, lengths[-1], bank, lengths[-1]) for bank in banks[3::4])
        return
    for rate, frame_len, bank in product(_RATES, lengths, banks):
        yield clip(rate, frame_len, bank, frame_len * (2 if rate == 16000 else 1))
    yield from (clip(16000, frame_len, dice.pick(banks), 16000) for frame_len in lengths)


_MODELS: dict[StageScope, Callable[[Dice, Profile, bool], Iterator[Case]]] = {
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


def recalibrated_cases(scope: StageScope, dice: Dice, profile: Profile) -> Iterator[Case]:
    """One tensor under a config whose numbers change a little, one at a time.

    A table that is kept between calls may go by only some of them, or by rounded ones. The second
    size is large enough for a table to pay.
    """
    scaling: Config = {"scale": values.magnitude(dice, -2, -1), "zero_point": dice.between(-9, 9)}
    for count in 240, 4800:
        levels = dice.rng.integers(-128, 128, count, np.int8)
        if scope is NORMALIZE:
            config = {"mean": [120.0, 110.0, 100.0, 90.0], "std": [50.0, 55.0, 60.0, 65.0]}
            yield from drifting(scope, levels.reshape(1, -1, 10, 4), {**config, "channels": 4})
        elif scope is QUANTIZE:
            yield from drifting(scope, ((levels + 0.5) * scaling["scale"]).astype(FLOAT32), scaling)
        elif scope in (SOFTMAX, DEQUANTIZE):
            yield from drifting(scope, levels, scaling)
        elif scope is MFCC:
            n, mel = frame_lengths(profile)[-1 if count > 240 else 0], min(20, profile.max_mel)
            plan = {"sample_rate_hz": 22050, "frame_len": n, "num_mel": mel, "num_coeffs": mel}
            yield from drifting(scope, dice.rng.standard_normal((1, n)).astype(FLOAT32), plan)


def model_cases(scope: StageScope, dice: Dice, profile: Profile, *, whole: bool) -> Iterator[Case]:
    """Unless `whole`, only the settings are real, and the tensors are small."""
    return _MODELS[scope](dice, profile, whole)
