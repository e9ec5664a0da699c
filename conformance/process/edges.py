"""Fixed calls for what chance might miss: each flaw, open point, limit and convention."""

from collections.abc import Callable
from typing import Any

import numpy as np

from npucheck.apis.process._boxes import boxes as drawn_boxes
from npucheck.apis.process._judge import POINTERS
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
from npucheck.apis.process._stage import DTYPES, FLOAT32, FLOAT_MAX, INT8, UINT8, Config, DType
from npucheck.apis.process._stages import STAGES
from npucheck.core._case import Array
from npucheck.search._dice import Dice

from .pins import BELOW_ANY_SCORE, Pin, Pins, given

_NOT_FINITE = (np.nan, np.inf, -np.inf)
# Near the ends of float32, with reciprocals and int8 multiples that are still normal numbers.
_FAR_SCALES = (2.0**-120, 2.0**118)


class Variations:
    """Calls that differ from one plain, valid call."""

    def __init__(self, dice: Dice, scope: StageScope, data: Array, config: Config | None) -> None:
        self.dice, self.scope, self.data, self.config = dice, scope, data, config or {}
        self.plain = given(data, **self.config)

    def of(self, data: Array | None = None, **fields: Any) -> Pin:
        """With plenty of room, so that nothing but the change can be the reason for a refusal."""
        data = self.data if data is None else data
        return given(data, **{**self.config, **fields}) | {"spare": 16 * data.size + 128}

    def shaped(self, *shape: int, dtype: DType | None = None, **fields: Any) -> Pin:
        return self.of(
            self.dice.rng.integers(0, 100, shape).astype(dtype or self.data.dtype), **fields
        )

    def refused(self) -> Pins:
        """Each pointer null, and each other dtype."""
        yield from (self.of() | {"missing": number + 1} for number in range(len(POINTERS)))
        takes = STAGES[self.scope.symbol].takes
        yield from (self.of(self.data.astype(dtype)) for dtype in DTYPES if dtype not in takes)
        yield from (self.of() | {"has_config": False}, self.plain | {"spare": -1})

    def common(self) -> Pins:
        """The plain call follows each refusal, to show whatever the error path left behind."""
        needed = STAGES[self.scope.symbol](self.data, self.config).needed
        short = [self.plain | {"spare": size - needed} for size in (0, needed // 4)]
        for pin in (*self.refused(), *short):
            yield from (pin, self.plain)
        # Capacities that become too small when they are narrowed.
        yield from (self.plain | {"spare": size - needed} for size in (256, 1024, 65536))

    def not_finite(self, **fields: Any) -> Pins:
        for value in _NOT_FINITE:
            for where in (slice(0, 1), slice(-2, None), slice(4, None, 6), slice(None)):
                data = self.data.copy()
                data.reshape(-1)[where] = value
                yield self.of(data, **fields)


def _floats(*items: Any) -> Array:
    return np.array(items, FLOAT32)


def _resize(dice: Dice, profile: Profile) -> Pins:
    image = dice.rng.integers(0, 256, 6, np.uint8).reshape(1, 2, 3, 1)
    vary = Variations(dice, RESIZE, image, {"w": 4, "h": 3})
    yield from vary.common()
    yield from (vary.of(w=0), vary.of(h=0), vary.of(w=0, h=0))
    for shape in (6,), (1, 6), (1, 2, 3), (2, 3, 1), (2, 2, 3, 1):
        yield vary.shaped(*shape)
    yield from (vary.shaped(1, 0, 3, 1), vary.shaped(1, 2, 0, 1), vary.shaped(1, 2, 3, 0))
    limit = profile.max_resize_channels
    yield from (vary.shaped(1, 2, 2, count, w=3, h=1) for count in (limit, limit + 1, limit + 256))
    yield vary.of(np.array([-128, 127, 90, -7], INT8).reshape(1, 2, 2, 1))
    # Output sizes that wrap to a small number in 8 or 16 bits.
    for w, h in (16, 17), (256, 256), (65535, 2):
        yield vary.of(w=w, h=h) | {"spare": 64 - w * h}


def _normalize(dice: Dice, profile: Profile) -> Pins:
    image = dice.rng.integers(0, 256, 6, np.uint8).reshape(1, 1, 2, 3)
    stds = [58.4, 57.1, 57.4, 50.0]
    config = {"mean": [123.7, 116.3, 103.5, 90.0], "std": stds, "channels": 3}
    vary = Variations(dice, NORMALIZE, image, config)
    yield from vary.common()
    for actual in range(1, 5):
        for stated in (0, 1, 2, 3, 4, 5, 255):
            yield vary.shaped(1, 2, 3, actual, channels=stated)
        for channel in range(4):
            zeroed = [*stds[:channel], dice.pick((0.0, -0.0)), *stds[channel + 1 :]]
            yield vary.shaped(1, 1, 2, actual, channels=actual, std=zeroed)
    for actual, stated in (5, 5), (5, 4), (8, 8), (259, 3):
        yield vary.shaped(1, 1, 1, actual, channels=stated)
    yield from (vary.shaped(*shape) for shape in ((3,), (2, 3), (1, 2, 3), (2, 1, 2, 3)))
    yield from (vary.shaped(1, 0, 2, 3), vary.shaped(1, 2, 2, 0, channels=0))
    yield vary.of(std=[1e-38] * 4)
    yield vary.shaped(1, 1, 2, 3, dtype=INT8)


def _quantize(dice: Dice, profile: Profile) -> Pins:
    data = _floats(0.25, -0.25, 0.75, -1.25, 20.1, -33.4)
    vary = Variations(dice, QUANTIZE, data, {"scale": 0.5, "zero_point": 0})
    yield from vary.common()
    yield from (vary.of(scale=0.0), vary.of(scale=-0.0), vary.of(scale=-0.5), vary.shaped(0))
    yield from vary.not_finite()
    yield from (vary.of(data * scale, scale=scale) for scale in _FAR_SCALES)
    sizes = _floats(126.5, 127.5, 128.5, 256, 32768, 65536, 2**31 - 128, 2**31, 2**32, FLOAT_MAX)
    for zero_point in 0, 10, -10, 127, -128, 2**31 - 1, -(2**31):
        for scale in 1.0, 2.0**-20:
            yield vary.of(np.concatenate([sizes, -sizes]), scale=scale, zero_point=zero_point)


def _dequantizing(vary: Variations) -> Pins:
    yield from vary.common()
    yield from (vary.of(scale=scale) for scale in (0.0, -0.5, 3e38, 1e-42, *_FAR_SCALES))
    yield from (vary.of(zero_point=2**23 + 1), vary.of(zero_point=-(2**30)), vary.shaped(0))


def _dequantize(dice: Dice, profile: Profile) -> Pins:
    levels = np.array([-128, -1, 0, 5, 127], INT8)
    vary = Variations(dice, DEQUANTIZE, levels, {"scale": 0.1, "zero_point": 3})
    yield from _dequantizing(vary)
    yield from (vary.of(zero_point=point) for point in (-128, 127, 2**23, -(2**23)))
    yield vary.of(np.arange(-128, 128).astype(INT8))


def _softmax(dice: Dice, profile: Profile) -> Pins:
    levels = np.array([-128, -1, 0, 5, 127], INT8)
    vary = Variations(dice, SOFTMAX, levels, {"scale": 0.1, "zero_point": 3})
    yield from _dequantizing(vary)
    # The bound takes rounding errors to be small, so far zero points get an exact product.
    yield from (vary.of(scale=2.0**-6, zero_point=point) for point in (70_000, -(2**23)))
    vary = Variations(dice, SOFTMAX, _floats(0.5, -1, 3, 2, 0.1), None)
    yield from vary.common()
    yield from vary.not_finite()
    yield from (vary.of(scale=0.5, zero_point=1), vary.shaped(4, dtype=UINT8), vary.shaped(0))
    yield from (vary.of(_floats(x, x)) for x in (100, -120, FLOAT_MAX, -FLOAT_MAX))
    yield vary.of(_floats(FLOAT_MAX, -FLOAT_MAX))


def _ranking(vary: Variations) -> Pins:
    yield from vary.common()
    yield from vary.not_finite()
    yield from (vary.shaped(4, dtype=UINT8), vary.shaped(0), vary.shaped(0, dtype=INT8))
    yield from (vary.of(np.full(4, -128, INT8)), vary.of(np.full(4, -FLOAT_MAX, FLOAT32)))
    yield vary.of(_floats(-FLOAT_MAX, -3e38, -FLOAT_MAX))


def _argmax(dice: Dice, profile: Profile) -> Pins:
    yield from _ranking(Variations(dice, ARGMAX, _floats(5, 9, 9, 1, 9), None))


def _top_k(dice: Dice, profile: Profile) -> Pins:
    limit = profile.max_k
    vary = Variations(dice, TOP_K, _floats(5, 9, 7, 1, 9), {"k": min(3, limit)})
    yield from _ranking(vary)
    yield from (vary.of(k=0), vary.shaped(1, k=limit))
    for k in sorted({limit, min(limit + 1, 255), min(2 * limit + 1, 255), 255}):
        yield from (vary.shaped(count, dtype=INT8, k=k) for count in (2, k, k + 3))


def _nms(dice: Dice, profile: Profile) -> Pins:
    boxes = _floats(
        (0, 0, 1, 1, 0.5, 0),  # an IoU of exactly a half with the next
        (0, 0, 2, 1, 0.75, 0),
        (0, 0, 2, 1, 0.75, 1),
        (0, 0, 2, 1.25, 0.625, 1),
        (1, 0, 1, 1, 0.25, 0),
        (5, 5, 6, 6, 0.125, 0),
    )
    config = {"iou_threshold": 0.5, "score_threshold": 0.25, "max_boxes": 8}
    vary = Variations(dice, NMS, boxes[: profile.max_input_boxes], config)
    yield from vary.common()
    yield from vary.not_finite()
    yield from (vary.of(max_boxes=count) for count in (0, 1, 2))
    yield from (vary.of(iou_threshold=value) for value in (0.0, 1.0, -0.5, 1.5))
    yield from (vary.shaped(*shape) for shape in ((1,), (5,), (7,), (9,), (2, 4), (2, 5)))
    yield from (vary.of(boxes[:0]), given(boxes[:0], **config), vary.of(score_threshold=2.0))
    yield from (vary.of(boxes[:, [2, 1, 0, 3, 4, 5]]), vary.of(boxes[:, [2, 3, 0, 1, 4, 5]]))
    yield from (vary.of(boxes[[4, 4]]), vary.of(boxes * 1e30))
    for count in profile.max_input_boxes + 1, profile.max_input_boxes + 2:
        apart = drawn_boxes(dice, count, "apart", 0.5)
        every_box = {"score_threshold": BELOW_ANY_SCORE, "max_boxes": 255}
        yield given(apart, **config | every_box)


def _mfcc(dice: Dice, profile: Profile) -> Pins:
    n, longest, mel = profile.min_frame_len, profile.max_frame_len, profile.max_mel
    counts = {"num_mel": min(3, mel), "num_coeffs": min(2, mel)}
    samples = dice.rng.standard_normal((1, 2 * n)).astype(FLOAT32)
    vary = Variations(dice, MFCC, samples, {"sample_rate_hz": 8000, "frame_len": n, **counts})
    yield from vary.common()
    yield from vary.not_finite()
    yield from (vary.of(samples * 0), vary.of(samples * 1e30), vary.of(sample_rate_hz=0))
    yield from (vary.of(num_coeffs=0), vary.of(num_mel=0), vary.of(num_mel=0, num_coeffs=0))
    yield from (vary.of(num_coeffs=counts["num_mel"] + 1), vary.of(num_coeffs=255))
    yield from (vary.shaped(1, n - 1), vary.shaped(1, 1), vary.shaped(1, 0))
    yield from (vary.shaped(2 * n), vary.shaped(2, n), vary.shaped(1, n, 1))
    odd = {0, 3, n + 1, n * 3 // 2, 2 * n - 1, 3 * n, 5 * n, longest * 3 // 4}
    for frame_len in sorted(odd | {1, n // 2, n, 2 * longest}):
        if frame_len <= 65535:
            yield vary.shaped(1, max(frame_len, n), frame_len=frame_len)
    for num_mel in sorted({mel, min(mel + 1, 255), 255}):
        yield vary.of(num_mel=num_mel)


_EDGES: dict[StageScope, Callable[[Dice, Profile], Pins]] = {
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


def edge_cases(scope: StageScope, dice: Dice, profile: Profile) -> Pins:
    return _EDGES[scope](dice, profile)


def trivial_cases(scope: StageScope, dice: Dice, profile: Profile) -> Pins:
    """Calls with so little to do that a short cut may get ahead of the checks, each spoiled too."""
    unit = {"scale": 1.0, "zero_point": 0}
    unchanged = {"mean": [0.0] * 4, "std": [1.0] * 4, "channels": 1}
    rules = {"iou_threshold": 0.5, "score_threshold": 0.0, "max_boxes": 4}
    n, two_boxes = profile.min_frame_len, (min(2, profile.max_input_boxes), 6)
    one_term = {"sample_rate_hz": 8000, "frame_len": n, "num_mel": 1, "num_coeffs": 1}
    trivial: dict[StageScope, list[tuple[tuple[int, ...], Config | None]]] = {
        RESIZE: [
            ((1, 2, 3, 1), {"w": 3, "h": 2}),
            ((1, 2, 3, 1), {"w": 1, "h": 1}),
            ((1, 1, 1, 1), {"w": 3, "h": 2}),
        ],
        NORMALIZE: [((1, 1, 1, 1), unchanged), ((1, 2, 2, 1), unchanged)],
        QUANTIZE: [((1,), unit), ((4,), unit)],
        MFCC: [((1, n), one_term)],
        SOFTMAX: [((1,), None)],
        ARGMAX: [((1,), None)],
        TOP_K: [((1,), {"k": profile.max_k}), ((4,), {"k": 1})],
        NMS: [
            ((1, 6), rules),
            (two_boxes, {**rules, "max_boxes": 1}),
            (two_boxes, {**rules, "iou_threshold": 1.0}),
        ],
        DEQUANTIZE: [((1,), unit), ((4,), unit)],
    }
    for shape, config in trivial[scope]:
        rising = np.arange(np.prod(shape)) + dice.between(1, 9)
        data = rising.astype(STAGES[scope.symbol].takes[0]).reshape(shape)
        vary = Variations(dice, scope, data, config)
        for key, value in vary.config.items():
            yield vary.of(None, **{key: [0.0] * 4 if isinstance(value, list) else type(value)()})
        yield from (*vary.refused(), vary.plain)
