"""Calls that chance would hardly draw. Each pins some values, and the rest are drawn.

They have the sizes and settings of real models, for which stages have fast paths; lengths at which
a narrow counter wraps; and data that is regular in one part only, which misleads a short cut.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from npucheck.apis.process import _requirements as stages
from npucheck.apis.process._api import INPUT
from npucheck.apis.process._boxes import LAYOUTS, boxes, nudged
from npucheck.apis.process._distribution import MOST_CLASSES_IN_Q15
from npucheck.apis.process._drawing import byte_noise, frame_lengths, layout, magnitude
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, DType
from npucheck.core._case import Array
from npucheck.search._contents import among, floats, integers
from npucheck.search._dice import Dice
from npucheck.wire._recipes import Layer, Listed, cook

Pin: TypeAlias = dict[str, Any]
Pins: TypeAlias = Iterator[Pin]

BELOW_ANY_SCORE = -1e31

_CAMERAS = ((120, 160), (240, 320), (96, 96), (240, 240), (144, 176))
_CAMERA_WIDTHS = (96, 160, 176, 240, 256, 320, 640)
_WIDTHS = (28, 32, 48, 64, 96, 112, 128, 160, 192, 224, 240, 256, 300, 320, 416, 512, 640, 1024)
# By the number of channels.
_SIDES_PAST_16_BITS = {1: 264, 2: 192, 3: 160, 4: 136}
_CLASSES = (2, 3, 4, 8, 10, 12, 16, 21, 35, 80, 91, 100, 128, 521, 1000, 1001, 1024)
_TENSORS = ((1, 49, 10), (1, 28, 28, 1), (1, 32, 32, 3), (1, 96, 96, 1), (1, 96, 96, 3))
_UNLIKE = {"mean": [123.675, 116.28, 103.53, 90.0], "std": [58.395, 57.12, 57.375, 50.0]}
_STATISTICS = ((127.5, 127.5), (128.0, 128.0), (0.0, 255.0), (128.0, 1.0), (0.0, 1.0))
_SCALINGS: list[Pin] = [
    {"scale": scale, "zero_point": zero_point}
    for scale in (1 / 255, 1 / 256, 1 / 128, 1 / 127, 1 / 127.5, 1 / 16, 1.0)
    for zero_point in (-128, -1, 0, 127, 128)
]
_FILTERS = (
    *((10, 10), (13, 13), (16, 8), (20, 10), (20, 13), (23, 13), (24, 12), (26, 13)),
    *((32, 13), (32, 16), (40, 10), (40, 13), (40, 40), (64, 20), (80, 13), (128, 20)),
)
_OPAQUE = np.array([0, 0, 0, 255], np.uint8)


def shaped(shape: Sequence[int], dtype: DType, **config: Any) -> Pin:
    """With exactly enough room, and contents that are drawn."""
    pin = layout(shape, dtype) | {"missing": 0, "spare": 0, "has_config": bool(config)}
    for key, value in config.items():
        is_list = isinstance(value, list)
        pin |= {f"{key}_{n}": item for n, item in enumerate(value)} if is_list else {key: value}
    return pin


def given(data: Array, **config: Any) -> Pin:
    return shaped(data.shape, data.dtype, **config) | INPUT.numbers_of(data)


def _image(dice: Dice, sides: Sequence[int], depth: int, dtype: DType = UINT8) -> Array:
    return cook([byte_noise(dice, dtype)], dtype, (1, *sides, depth))


def _noise(dice: Dice, dtype: DType, count: int, *more: Layer) -> Array:
    """Its integers are all below 100."""
    under = integers(dice, INT8, -128, 99, 0) if dtype == INT8 else floats(dice, -4, 4)
    return cook([under, *more], dtype, (count,))


def _parts(dice: Dice, length: int) -> list[slice]:
    """The front, the back, the middle, and all but the last."""
    edge = dice.between(length // 8, length // 3) or 1
    return [slice(-edge), slice(edge, None), slice(edge, -edge), slice(-1)]


def _with_runs(dice: Dice, dtype: DType, *levels: float) -> Iterator[Array]:
    """With a long run of one value, as padding, silence, a mask or a ReLU leaves."""
    for length, level in product((300, 1100), levels):
        for part in _parts(dice, length):
            data = _noise(dice, dtype, length).copy()
            data[part] = level
            yield data


def _pictures(dice: Dice, most_channels: int) -> Iterator[Array]:
    """With bars, margins, grey areas, repeated lines or a channel at full scale."""
    for depth, axis, place in product(
        [n for n in (1, 3, 4) if n <= most_channels], (0, 1), range(4)
    ):
        noise = _image(dice, (dice.between(4, 6), dice.pick((96, 128, 160))), depth)[0]
        regular: list[Array | int] = [dice.pick((0, 0, 114, 128, 255)), noise[:1]]
        if depth > 1:
            regular.append(noise[..., :1] if depth == 3 else noise | _OPAQUE)
        for each in regular:
            part = (*[slice(None)] * axis, _parts(dice, noise.shape[axis])[place])
            picture = noise.copy()
            picture[part] = np.broadcast_to(each, noise.shape)[part]
            yield picture[None].view(dice.pick((UINT8, UINT8, INT8)))


def _drifting(pin: Pin, *names: str) -> Pins:
    """Numbers change a little, one at a time. A kept table may go by only some, or rounded ones."""
    yield pin
    for share, name in product((2**-16, 2**-10, 2**-6), names):
        value = pin[name]
        step = value * share if isinstance(value, float) else 1 + int(abs(value) * share)
        yield (pin := pin | {name: value + step})


def _scaling(dice: Dice) -> Pin:
    zero_point = dice.pick((-1, 1)) * dice.between(1, 127)
    return {"scale": magnitude(dice, -2, -1), "zero_point": zero_point}


def _rescaled(dice: Dice, dtype: DType) -> Pins:
    """The second size is large enough for a table to pay."""
    for count in 240, 4800:
        yield from _drifting(given(_noise(dice, dtype, count), **_scaling(dice)), *_SCALINGS[0])


def _resized(dice: Dice, before: Sequence[int], after: Sequence[int], *pixel: Any) -> Pin:
    return given(_image(dice, before, *pixel), w=after[1], h=after[0])


def _resize_sizes(dice: Dice, profile: Profile, limit: int) -> Pins:
    """Many pixels, and then one long side. A side is at most 65,535, so half of `limit` must do."""
    side, line = round(limit**0.5) + 1, max(300, limit // 2 + 7)
    for big in (side, side + 1), (1, line), (line, 1):
        small = [min(length, dice.between(3, 7)) for length in big]
        yield from (_resized(dice, small, big, 1), _resized(dice, big, small, 1))


def _resize_rules(dice: Dice, profile: Profile) -> Pins:
    """Every pair of short lengths; and factors of the sides, or of the gaps between pixels."""
    for before, after, turn in product(range(1, 6), range(1, 7), (1, -1)):
        yield _resized(dice, (2, before)[::turn], (dice.between(1, 3), after)[::turn], 1)
    depths = {1, min(3, profile.max_resize_channels)}
    for factor, of_gaps, depth in product((2, 3, 4, 8), (0, 1), depths):
        small = [dice.between(2, 3), dice.between(2, 4)]
        big = [(side - of_gaps) * factor + of_gaps for side in small]
        yield from (_resized(dice, small, big, depth), _resized(dice, big, small, depth))


def _resize_models(dice: Dice, profile: Profile) -> Pins:
    """One geometry comes with each kind of pixel in turn, which a kept table has to notice."""
    pixels = list(product(range(1, min(4, profile.max_resize_channels) + 1), (UINT8, INT8)))
    for ratio, of_gaps in product(((2, 1), (3, 1), (4, 1), (3, 2), (4, 3), (5, 3)), (0, 1)):
        units = dice.between(2, 3), dice.pick((16, 24, 32, 48, 56))
        sides = [[unit * term + of_gaps for unit in units] for term in ratio]
        for (before, after), pixel in product((sides, sides[::-1]), pixels):
            yield _resized(dice, before, after, *pixel)
    for width in _WIDTHS:
        lines = (dice.between(2, 4), dice.pick(_CAMERA_WIDTHS)), (dice.between(2, 4), width)
        yield from (
            _resized(dice, *lines, *each) for each in dice.random.sample(pixels, len(pixels))
        )
    for depth, dtype in pixels:  # More than 2^16 bytes going in, and then coming out.
        camera = dice.pick([(h, w) for h, w in _CAMERAS if h * w * depth > 2**16])
        yield _resized(dice, camera, [dice.pick((48, 96, 128))] * 2, depth, dtype)
        yield _resized(dice, (30, 40), [_SIDES_PAST_16_BITS[depth]] * 2, depth, dtype)
    for picture in _pictures(dice, profile.max_resize_channels):
        yield given(picture, w=dice.pick((32, 48, 64, 96)), h=dice.between(3, 7))


def _normalize_sizes(dice: Dice, profile: Profile, limit: int) -> Pins:
    for sides, depth in ((1, limit + 9), 1), ((limit // 3 + 9, 1), 3):
        yield given(_image(dice, sides, depth), channels=depth, **_UNLIKE)


def _normalize_models(dice: Dice, profile: Profile) -> Pins:
    """Past the 256 values of a channel at which a table starts to pay."""
    for depth, dtype in product((1, 2, 3, 4), (UINT8, INT8)):
        for mean, std in _STATISTICS:
            image = _image(dice, (dice.between(9, 12), dice.pick(_WIDTHS[1:5])), depth, dtype)
            yield given(image, mean=[mean] * 4, std=[std] * 4, channels=depth)
        image = _image(dice, [_SIDES_PAST_16_BITS[depth]] * 2, depth, dtype)
        yield given(image, channels=depth, **_UNLIKE)
    yield from (given(each, channels=each.shape[3], **_UNLIKE) for each in _pictures(dice, 4))
    names = [f"{key}_{channel}" for key in _UNLIKE for channel in range(4)]
    for depth, name in product((2, 3, 4), names):  # All channels share their numbers but one.
        alike = given(
            _image(dice, (16, 96), depth), mean=[127.5] * 4, std=[127.5] * 4, channels=depth
        )
        yield alike | {name: 57.12}
    for rows in 6, 120:
        yield from _drifting(given(_image(dice, (rows, 10), 4), channels=4, **_UNLIKE), *names)


def _scaled_sizes(dtype: DType) -> Callable[[Dice, Profile, int], Pins]:
    return lambda dice, _, limit: iter(
        [shaped([limit + dice.between(8, 40)], dtype, **_scaling(dice))]
    )


def _scaled_models(dtype: DType, *levels: float) -> Callable[[Dice, Profile], Pins]:
    def pins(dice: Dice, profile: Profile) -> Pins:
        yield from (shaped([1, dice.pick(_CLASSES[-4:])], dtype, **each) for each in _SCALINGS)
        for shape in _TENSORS:
            yield from (
                shaped(shape, dtype, **each) for each in (dice.pick(_SCALINGS), _scaling(dice))
            )
        config = _scaling(dice)
        runs = _with_runs(dice, dtype, *levels, config["zero_point"])
        yield from (given(data, **config) for data in runs)
        yield from _rescaled(dice, dtype)

    return pins


def _late_winners(dice: Dice, limit: int) -> Iterator[Array]:
    count = limit + dice.between(8, 40)
    for dtype in INT8, FLOAT32:
        yield _noise(dice, dtype, count, Listed(limit - 1, [125, 126]), Listed(count - 1, [127]))


def _levels(dice: Dice, limit: int) -> Iterator[Array]:
    """All but equal, so that every element adds to a total or lands in one bucket of a count.

    The counts are past each size at which a fixed-point total may run out of whole bits.
    """
    for size in (2**8, 5120) if limit == 2**8 else (2**10, 2**11, 2**13, 2**14, 2**16):
        count, level = size + dice.between(size // 32, size // 8), dice.random.uniform(-8, 8)
        yield cook([floats(dice, level, level + 1 / 64)], FLOAT32, (count,))
        top = dice.pick((127, 0, -127, dice.between(-127, 127)))
        yield cook([among(dice, [top]), among(dice, [top - 1], 1 / 64)], INT8, (count,))


def _softmax_sizes(dice: Dice, profile: Profile, limit: int) -> Pins:
    for data in _late_winners(dice, limit):
        yield given(data)
        if data.dtype == INT8:  # Nothing overflows only if the last few are found.
            yield given(data, scale=4.0, zero_point=-7)
    for data in _levels(dice, limit):
        if profile.numerics == "close" and data.size > MOST_CLASSES_IN_Q15:
            # The most equal shares that Q15 can hold, each exactly.
            yield given(np.full(2**15, 3, data.dtype))
            continue
        yield given(data)
        if data.dtype == INT8:
            yield given(data, scale=dice.pick((1 / 256, 0.05)), zero_point=dice.between(-128, 127))


def _softmax_models(dice: Dice, profile: Profile) -> Pins:
    for count in _CLASSES * 2:
        yield from (shaped([1, count], dtype) for dtype in (FLOAT32, INT8))
        yield shaped([1, count], INT8, **dice.pick(_SCALINGS))
    yield from (given(data) for data in _with_runs(dice, FLOAT32, 0.0, -1e4, -1e9))
    for data in _with_runs(dice, INT8, 0, -128):
        yield given(data, **dice.pick(({}, _scaling(dice))))
    yield from _rescaled(dice, INT8)


def _for_each_k(pins: Callable[..., Pins], *counts: int) -> Callable[..., Pins]:
    def with_k(dice: Dice, profile: Profile, *more: int) -> Pins:
        for k in sorted({min(k, profile.max_k) for k in counts}):
            yield from (pin | {"k": k, "has_config": True} for pin in pins(dice, profile, *more))

    return with_k


def _ranking_sizes(dice: Dice, profile: Profile, limit: int) -> Pins:
    return map(given, (*_late_winners(dice, limit), *_levels(dice, limit)))


def _ranking_models(dice: Dice, profile: Profile) -> Pins:
    """Also all the leaders side by side or a vector apart; and leaders that are zeros."""
    yield from (shaped([1, count], dtype) for count in _CLASSES * 2 for dtype in (FLOAT32, INT8))
    for count, pitch, dtype in product((300, 1100, 9000), (1, 8, 16), (INT8, FLOAT32)):
        places = dice.between(0, count - 18 * pitch) + pitch * dice.rng.permutation(18)
        leaders = (Listed(place, [127 - rank]) for rank, place in enumerate(places.tolist()))
        yield given(_noise(dice, dtype, count, *leaders))
    for count, sign in product((300, 1100, 9000), (1, -1)):
        order = sorted(dice.random.sample(range(count), 6))
        zeros = (Listed(place, [sign * (-1) ** n * 0.0]) for n, place in enumerate(order))
        yield given(cook([floats(dice, -2, -1), *zeros], FLOAT32, (count,)))


def _nms_rules(dice: Dice, profile: Profile) -> Pins:
    """As many boxes as the profile takes, all of them candidates."""
    count = profile.max_input_boxes
    config: Pin = {"iou_threshold": 0.5, "score_threshold": BELOW_ANY_SCORE, "max_boxes": 255}
    yield from (given(boxes(dice, count, kind, 0.5), **config) for kind in LAYOUTS)
    # The weakest box is a copy of the last one kept, so a long list has to be searched to its end.
    late = boxes(dice, min(count, 255), "apart", 0.5)
    late[:, 4] = -dice.rng.permutation(len(late)) / 256
    weakest = late[:, 4].argsort()[:2]
    late[weakest[0], :4], late[weakest, 5] = late[weakest[-1], :4], 0
    yield given(late, **config) | {"spare": 48}
    # In order either way but for one at an end, which a sort may miss.
    for direction, shift in product((1, -1), (-1, 0, 1)):
        rows = boxes(dice, min(count, dice.between(33, 40)), "apart", 0.5)
        rows[:, 4] = np.roll(np.arange(1, len(rows) + 1)[::direction], shift) / 64
        yield given(rows, **config)


def _nms_models(dice: Dice, profile: Profile) -> Pins:
    """Clusters around a few objects; and one object under many labels, about the origin."""
    rng, most = dice.rng, min(profile.max_input_boxes, 255)
    for frame, classes, iou in product((1, 96, 320, 640), (1, 20, 80), (0.45, 0.6)):
        count, least = min(most, dice.between(32, 200)), dice.pick((0.001, 0.25, 0.3, 0.5))
        objects = rng.random((count // 5 + 1, 5))[rng.integers(0, count // 5 + 1, count)]
        centres = objects[:, :2] + rng.normal(0, 0.03, (count, 2)) * objects[:, 2:4]
        halves = (objects[:, 2:4] * rng.uniform(0.5, 1, (count, 2)) + 0.02) / 4
        corners = np.hstack([centres - halves, centres + halves]) * frame
        # Some a step or two from the threshold, and some as near to one another.
        scores = rng.random(count, FLOAT32)
        scores[::7], scores[1::7] = least, scores.max()
        labels = np.floor(objects[:, 4] * classes + (rng.random(count) < 0.2)) % classes
        rows = np.column_stack([corners.round(dice.pick((0, 9, 9))), nudged(dice, scores), labels])
        kept = dice.pick((10, 20, 25, 100))
        yield given(rows.astype(FLOAT32), iou_threshold=iou, score_threshold=least, max_boxes=kept)
    for classes, side, corner in product((2, 9, most * 3 // 4 + 1, most), (1, 320), (0, -0.5, -1)):
        rows, iou = rng.random((most, 6)), dice.pick((0.05, 0.45))
        rows[:, :4] = (rows[:, :4] / 8 + [0, 0, 0.875, 0.875] + corner) * side
        rows[:, 5] = rng.permutation(most) % classes * dice.pick((1, 1, 16))
        yield given(rows.astype(FLOAT32), iou_threshold=iou, score_threshold=0.0, max_boxes=255)


def _clip(dice: Dice, count: int, frame_len: int, mel: int, coeffs: int, rate: int = 16000) -> Pin:
    samples = cook([floats(dice, -1, 1)], FLOAT32, (1, count))
    return given(samples, sample_rate_hz=rate, frame_len=frame_len, num_mel=mel, num_coeffs=coeffs)


def _mfcc_sizes(dice: Dice, profile: Profile, limit: int) -> Pins:
    """Many samples; and for the larger `limit`, many frames and many values in the output."""
    shortest, mel = profile.min_frame_len, min(3, profile.max_mel)
    n = max(shortest, min(profile.max_frame_len, 64))
    yield _clip(dice, (limit // n + 1) * n, n, mel, min(2, mel))
    if limit > 2**8:
        yield _clip(dice, 260 * shortest, shortest, mel, min(2, mel))
        n, mel = min(max(8, shortest), profile.max_frame_len), min(8, profile.max_mel)
        yield _clip(dice, n * min(limit // mel + dice.between(2, 9), 2**17 // n), n, mel, mel, 1000)


def _mfcc_rules(dice: Dice, profile: Profile) -> Pins:
    return (_clip(dice, n, n, profile.max_mel, profile.max_mel) for n in frame_lengths(profile))


def _mfcc_models(dice: Dice, profile: Profile) -> Pins:
    every, mel = frame_lengths(profile), min(20, profile.max_mel)
    lengths = [n for n in every if 128 <= n <= 2048]
    banks = [bank for bank in _FILTERS if bank[0] <= profile.max_mel]
    for rate, n, bank in product((8000, 16000, 22050, 44100, 48000), lengths, banks):
        yield _clip(dice, 2 * n if rate == 16000 else n, n, *bank, rate)
    yield from (_clip(dice, 16000, n, *dice.pick(banks)) for n in lengths if banks)
    for n in every[0], every[-1]:
        yield from _drifting(_clip(dice, n, n, mel, mel, 22050), "sample_rate_hz")
    # Whole-number samples, in frames that are silent in part, or like the last in part.
    n = every[-2:][0]
    for part, loudest in product(_parts(dice, n), (3, 32768)):
        frames = dice.rng.integers(-loudest, loudest, (4, n)).astype(FLOAT32)
        frames[1, part], frames[2, part] = frames[0, part], 0
        yield _clip(dice, 4 * n, n, mel, min(10, mel)) | INPUT.numbers_of(frames.reshape(1, -1))


class Plan(NamedTuple):
    """How a stage is tested. `sizes` go just past a limit, and a quick run leaves out `models`."""

    cases: int
    swept: Sequence[str]
    models: Callable[[Dice, Profile], Pins]
    sizes: Callable[[Dice, Profile, int], Pins] = lambda *_: iter(())
    rules: Callable[[Dice, Profile], Pins] = lambda *_: iter(())


_SIDES, _DEPTH = ("rows", "columns"), ("depth",)
PLANS = {
    stages.RESIZE: Plan(1900, _SIDES, _resize_models, _resize_sizes, _resize_rules),
    stages.NORMALIZE: Plan(1400, _SIDES, _normalize_models, _normalize_sizes),
    stages.QUANTIZE: Plan(
        1900, _DEPTH, _scaled_models(FLOAT32, 0.0, -0.0, 1e3, -1e3), _scaled_sizes(FLOAT32)
    ),
    stages.MFCC: Plan(1100, (), _mfcc_models, _mfcc_sizes, _mfcc_rules),
    stages.SOFTMAX: Plan(1500, _DEPTH, _softmax_models, _softmax_sizes),
    stages.ARGMAX: Plan(1200, _DEPTH, _ranking_models, _ranking_sizes),
    stages.TOP_K: Plan(
        1700,
        _DEPTH,
        _for_each_k(_ranking_models, 1, 3, 5, 16),
        _for_each_k(_ranking_sizes, 1, 255),
    ),
    stages.NMS: Plan(2450, (), _nms_models, rules=_nms_rules),
    stages.DEQUANTIZE: Plan(1000, _DEPTH, _scaled_models(INT8, 0, -128, 127), _scaled_sizes(INT8)),
}
