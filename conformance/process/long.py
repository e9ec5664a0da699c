"""Calls with just over `limit` of whatever a stage counts, where a narrow counter wraps."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from npucheck.apis.process._distribution import MOST_CLASSES_IN_Q15
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import (
    ARGMAX,
    DEQUANTIZE,
    MFCC,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
    SOFTMAX,
    TOP_K,
    StageScope,
)
from npucheck.apis.process._stage import FLOAT32, INT8, UINT8, Config
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from . import values
from .calls import call
from .strategies import quantize_of_length


def long_cases(scope: StageScope, dice: Dice, profile: Profile, limit: int) -> Iterator[Case]:
    count = limit + dice.between(8, 40)
    noise = values.whole_numbers(dice, count, 200) - 128
    if scope is RESIZE:
        yield from _long_resizes(dice, limit)
    elif scope is NORMALIZE:
        config = {"mean": [1.5, 20.0, 30.0, 0.0], "std": [2.0, 3.0, 5.0, 0.0]}
        pixels = noise.astype(UINT8)
        yield call(scope, pixels.reshape(1, 1, -1, 1), {**config, "channels": 1})
        yield call(scope, pixels[count % 3 :].reshape(1, -1, 1, 3), {**config, "channels": 3})
    elif scope is QUANTIZE:
        yield quantize_of_length(dice, count)
    elif scope is DEQUANTIZE:
        yield call(scope, noise.astype(INT8), {"scale": 0.1, "zero_point": -7})
    elif scope is MFCC:
        yield from _long_mfccs(dice, profile, limit)
    elif scope in (SOFTMAX, ARGMAX, TOP_K):
        noise[[-1, limit, limit - 1]] = 127, 126, 125
        configs: list[Config | None] = [None]
        if scope is TOP_K:
            configs = [{"k": k} for k in sorted({1, min(4, profile.max_k), min(16, profile.max_k)})]
        for top, dtype in product(configs, (INT8, FLOAT32)):
            yield call(scope, noise.astype(dtype), top)
        if scope is SOFTMAX:
            # Here the last few are so far ahead that nothing overflows only if they are found.
            yield call(scope, noise.astype(INT8), {"scale": 2.0, "zero_point": -7})
            yield call(scope, noise.astype(FLOAT32) * 2, None)


def level_cases(scope: StageScope, dice: Dice, profile: Profile, count: int) -> Iterator[Case]:
    """About `count` scores that are all but equal, which is when a total or a tally is largest."""
    count += dice.between(count // 32, count // 8)
    if scope is SOFTMAX and profile.numerics == "close" and count > MOST_CLASSES_IN_Q15:
        # The most equal shares that Q15 can hold, each exactly.
        yield from (call(scope, np.full(2**15, 3, dtype), None) for dtype in (INT8, FLOAT32))
    elif scope is SOFTMAX:
        scaling = {"scale": dice.pick((1 / 256, 0.05)), "zero_point": dice.between(-128, 127)}
        for dtype, config in (INT8, scaling), (INT8, None), (FLOAT32, None):
            yield call(scope, values.level(dice, count, dtype), config)
    elif scope in (ARGMAX, TOP_K):
        top = {"k": profile.max_k} if scope is TOP_K else None
        yield from (call(scope, values.level(dice, count, each), top) for each in (INT8, FLOAT32))


def _long_resizes(dice: Dice, limit: int) -> Iterator[Case]:
    """Many pixels, and then one long side. A side is at most 65,535, so half of `limit` must do."""
    side, line = round(limit**0.5) + 1, 300 if limit <= 300 else limit // 2 + 7
    for big in (side, side + 1), (1, line), (line, 1):
        small = tuple(min(length, dice.between(3, 7)) for length in big)
        for (rows, columns), (h, w) in (small, big), (big, small):
            image = values.whole_numbers(dice, rows * columns, 256).astype(UINT8)
            yield call(RESIZE, image.reshape(1, rows, columns, 1), {"w": w, "h": h})


def many_coefficients(dice: Dice, profile: Profile) -> Case:
    """An MFCC whose output has more than 2^16 values, from as few samples as will do."""
    n, count = min(max(8, profile.min_frame_len), profile.max_frame_len), min(8, profile.max_mel)
    frames = min(2**16 // count + dice.between(2, 9), 2**17 // n)
    config = {"sample_rate_hz": 1000, "frame_len": n, "num_mel": count, "num_coeffs": count}
    return call(MFCC, dice.rng.standard_normal((1, frames * n)).astype(FLOAT32), config)


def _long_mfccs(dice: Dice, profile: Profile, limit: int) -> Iterator[Case]:
    """Many samples; and for the larger `limit`, which a slow link skips, over 256 frames."""
    counts = {"num_mel": min(3, profile.max_mel), "num_coeffs": min(2, profile.max_mel)}
    shortest = profile.min_frame_len
    middling = max(shortest, min(profile.max_frame_len, 64))
    plans = [(middling, limit // middling + 1)] + ([(shortest, 260)] if limit > 256 else [])
    for frame_len, frames in plans:
        samples = dice.rng.standard_normal((1, frames * frame_len)).astype(FLOAT32)
        yield call(MFCC, samples, {"sample_rate_hz": 16000, "frame_len": frame_len, **counts})
