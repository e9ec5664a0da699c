"""Arrays aimed at ties, limits and changes of sign."""

import numpy as np

from npucheck.apis.process._stage import FLOAT32, FLOAT_MAX, INT8, DType
from npucheck.core._case import Array
from npucheck.search._dice import Dice

_EDGE_BYTES = np.array([0, 0, 1, 127, 127, 128, 128, 129, 254, 255, 255], np.uint8)
_EDGE_FLOATS = np.array([-FLOAT_MAX, -1e31, -3e9, -1, -0.0, 0, 1e-30, 1, 3e9, FLOAT_MAX], FLOAT32)

BELOW_ANY_SCORE = -1e31


def whole_numbers(dice: Dice, count: int, below: int) -> Array:
    """Like `rng.integers`, at a quarter of its cost."""
    return (dice.rng.random(count) * below).astype(np.intp)


def magnitude(dice: Dice, low: float, high: float) -> float:
    """From 10^low to 10^high, with four digits."""
    return float(f"{10 ** dice.random.uniform(low, high):.4g}")


def nudged(dice: Dice, values: Array) -> Array:
    """Each non-zero float32 moved by up to two steps in its last place."""
    steps = (whole_numbers(dice, values.size, 5) - 2).astype(np.int32).reshape(values.shape)
    moved: Array = (values.view(np.int32) + steps * (values != 0)).view(FLOAT32)
    return moved


def nearly_sorted(dice: Dice, values: Array) -> Array:
    """In either order, and half of the time with one element moved to an end."""
    ordered = np.sort(values)[:: dice.pick((1, -1))].copy()
    if dice.chance(0.5):
        place = dice.between(0, len(ordered) - 1)
        part, shift = dice.pick(((slice(place, None), -1), (slice(place + 1), 1)))
        ordered[part] = np.roll(ordered[part], shift)
    return ordered


def any_shape(dice: Dice, flat: Array) -> Array:
    """The same elements in one to four dimensions."""
    if dice.chance(0.4):
        return flat
    shape, rest = [], flat.size
    for _ in range(dice.between(1, 3)):
        length = dice.pick([length for length in (1, 2, 3, 4, 5) if rest % length == 0])
        shape.append(length)
        rest //= length
    shape.insert(dice.between(0, len(shape)), rest)
    return flat.reshape(shape)


def byte_values(dice: Dice, count: int, dtype: DType) -> Array:
    roll = dice.random.random()
    if roll < 0.55 or dice.large:
        values = whole_numbers(dice, count, 256)
    elif roll < 0.75:
        values = _EDGE_BYTES[whole_numbers(dice, count, len(_EDGE_BYTES))]
    else:
        spread = dice.pick((1, 2, 4, 16, 128))
        start = dice.pick((0, 128 - spread, 128, 256 - spread, dice.between(0, 256 - spread)))
        values = whole_numbers(dice, count, spread) + start
    return values.astype(np.uint8).view(dtype)


def scores(dice: Dice, count: int, dtype: DType) -> Array:
    """With ties and near-ties, sorted runs, and winners at the ends."""
    values = byte_values(dice, count, INT8) if dtype == INT8 else _float_scores(dice, count)
    roll = dice.random.random()
    if dice.large:
        # Noise would put the first of the highest bytes near the start.
        values = np.minimum(values, 100) if dtype == INT8 else values
        values[count - 1 - whole_numbers(dice, 3, count // 16 + 1)] = 127 if dtype == INT8 else 2e38
    elif roll < 0.2:
        values = nearly_sorted(dice, values)
    elif roll < 0.55:
        best, place = values.argmax(), max(0, dice.pick((0, count - 1, count - 1, count - 2)))
        values[best], values[place] = values[place], values[best]
    return values


def photo_finish(dice: Dice, count: int, dtype: DType) -> Array:
    """Noise with a few leaders anywhere in it, which are equal or differ in their last bit."""
    places = dice.rng.permutation(count)[: dice.between(2, 12)]
    if dtype == INT8:
        best = dice.pick((127, dice.between(-100, 127)))
        values: Array = dice.rng.integers(-128, best - 2, count, np.int8)
        values[places] = best - whole_numbers(dice, len(places), 3)
        return values
    values = (dice.rng.random(count) - dice.pick((0, 0, 2))).astype(FLOAT32)
    values[places] = nudged(dice, np.full(len(places), values.max() + 0.01, FLOAT32))
    return values


def level(dice: Dice, count: int, dtype: DType) -> Array:
    """All but equal, so that every element adds to a total or lands in one bucket of a count."""
    if dtype == FLOAT32:
        return (dice.random.uniform(-8, 8) + dice.rng.random(count) / 64).astype(FLOAT32)
    values = np.full(count, dice.pick((127, 0, -127, dice.between(-127, 127))), INT8)
    values[whole_numbers(dice, count // 64 + 1, count)] -= 1
    return values


def _float_scores(dice: Dice, count: int) -> Array:
    roll = dice.random.random()
    if roll < 0.1:
        low = dice.pick((0, 0, 4))
        span = dice.between(1, len(_EDGE_FLOATS) - low)
        edges: Array = _EDGE_FLOATS[whole_numbers(dice, count, span) + low]
        return edges
    if roll < 0.4:
        values = whole_numbers(dice, count, dice.count(count + 1)) / 8 + 0.125
    else:
        values = dice.rng.random(count)
    values = (values - dice.pick((0, 0.5))) * dice.pick((1, 1, -1, -1e3, 1e3, 1e-12, -1e33))
    narrowed = values.astype(FLOAT32)
    return nudged(dice, narrowed) if roll < 0.22 else narrowed


def logits(dice: Dice, count: int) -> Array:
    """Far from 0, and far apart, which is where a careless exponential overflows or underflows."""
    spread = dice.pick((0, 0.01, 1, 4, 4, 20, 20, 110, 300, 1e5))
    offset = dice.pick((0, 0, 0, 1, -1)) * dice.pick((30, 90, 120, 1e3, 1e6, 1e12, 3e38))
    values = (dice.rng.random(count) - 0.5) * spread + offset
    if dice.chance(0.25):
        values[dice.pick((0, -1, dice.between(0, count - 1)))] += dice.pick((20, 100, 200, -200))
    return values.astype(FLOAT32)


def quantizable(dice: Dice, count: int, scale: float, zero_point: int) -> Array:
    """Mostly values that land inside int8 or just outside, many of them on or beside a tie."""
    roll, noise = dice.random.random(), dice.rng.random(count)
    if roll < 0.3:
        steps = noise * 280 - (140 + zero_point)
    elif roll < 0.72:
        steps = np.floor(noise * 540) / 2 - (135 + zero_point)
    elif roll < 0.82:
        steps = np.floor(noise * 9) / 2 - 2
    else:
        # Beside each power of two at which a narrowed integer wraps, and far beyond.
        powers = np.exp2(whole_numbers(dice, count, dice.pick((18, 34, 66, 200))))
        steps = np.copysign(powers, noise - 0.5) + (np.floor(noise * 4096) % 256 - 128)
        wild: Array = np.clip(steps * scale, -FLOAT_MAX, FLOAT_MAX)
        return wild.astype(FLOAT32)
    values: Array = (steps * scale).astype(FLOAT32)
    return nudged(dice, values) if roll > 0.6 else values


def of_every_kind(dice: Dice, count: int, scale: float, zero_point: int) -> Array:
    """Several draws of `quantizable`, shuffled, so that one long call has ties and overflows."""
    draws = [quantizable(dice, count // 12 + 1, scale, zero_point) for _ in range(12)]
    return dice.rng.permutation(np.concatenate(draws))[:count]


def audio(dice: Dice, count: int, frame_len: int) -> Array:
    """Mostly broadband, since the allowed interval is wide for pure tones."""
    roll = dice.random.random()
    samples = dice.rng.random(count) * 2 - 1
    if roll < 0.15:
        impulses = np.zeros(count)
        impulses[dice.edgy(0, frame_len - 1) :: frame_len] = 1
        samples *= impulses
    elif roll < 0.25:
        samples += dice.pick((1, 3)) * np.cos(np.arange(count) * dice.pick((0, 0.3, 2, np.pi)))
    elif roll < 0.35:
        gains = np.array([0, 1e-3, 1, 1])[whole_numbers(dice, count // frame_len + 1, 4)]
        samples *= gains.repeat(frame_len)[:count]
    return (samples * dice.pick((1, 1, 1, 0.05, 1e-3, 1e-4, 100, 32768))).astype(FLOAT32)


def detections(dice: Dice, count: int, frame: int, classes: int, least_score: float) -> Array:
    """A detector's output: clusters of boxes around a few objects, in a square of side `frame`."""
    objects = dice.rng.random((count // 5 + 1, 5))
    rows = objects[whole_numbers(dice, count, len(objects))]
    centres = rows[:, :2] + dice.rng.normal(0, 0.03, (count, 2)) * rows[:, 2:4]
    halves = (rows[:, 2:4] * dice.rng.uniform(0.5, 1, (count, 2)) + 0.02) / 4
    corners = np.hstack([centres - halves, centres + halves]) * frame
    if frame > 1 and dice.chance(0.3):
        corners = np.round(corners)
    scores = dice.rng.random(count).astype(FLOAT32)
    # Some a step or two from the threshold, and some as near to one another.
    scores[::7] = nudged(dice, np.full(len(scores[::7]), least_score, FLOAT32))
    scores[1::7] = nudged(dice, np.full(len(scores[1::7]), scores.max(), FLOAT32))
    labels = np.floor(rows[:, 4] * classes + (dice.rng.random(count) < 0.2)) % classes
    return np.column_stack([corners, scores, labels]).astype(FLOAT32)


def boxes(dice: Dice, count: int, layout: str, iou_threshold: float) -> Array:
    """`[count, 6]`. Scores are eighths or near them, and so are the usual score thresholds."""
    rows = dice.rng.random((count, 6))
    corners, sizes = rows[:, :2], rows[:, 2:4]
    if layout == "grid":
        # Whole coordinates make IoUs that equal the threshold, copies, and boxes with no area.
        corners[:] = np.floor(corners * dice.pick((1, 2, 3, 6)))
        sizes[:] = np.floor(sizes * dice.pick((2, 3, 4))) + dice.pick((0, 1, 1, 1))
    elif layout == "crowd":
        corners *= dice.pick((0.3, 1, 3))
        sizes += dice.pick((0.05, 1))
    elif layout == "chain":
        # Each box overlaps the next by just above or just below the threshold.
        misses = (corners[:, 1] - 0.5) * dice.pick((2e-5, 1e-3, 0.1))
        overlaps = np.clip(iou_threshold + misses, -0.5, 1)
        corners[:, 0], corners[:, 1] = np.cumsum((1 - overlaps) / (1 + overlaps)), 0
        sizes[:] = 1
    else:
        corners[:] = dice.rng.permutation(count)[:, None] * 2.0
        sizes += 0.9
    corners -= dice.pick((0, 0, 2, 40))
    sizes += corners
    rows[:, :4] *= dice.pick((1, 1, 1, 16, 2**-4, 2**-12, 2**12))
    if dice.chance(0.5):
        rows[:, :4] = rows[:, [1, 0, 3, 2]]
    first, step = dice.pick(((0, 1), (0, 1), (0, 1), (-1, 1), (1, 32), (3, 256), (0, 65536)))
    rows[:, 5] = np.floor(rows[:, 5] * dice.pick((1, 1, 2, 3, 20))) * step + first
    tied = dice.chance(0.5)
    if tied:
        rows[:, 4] = np.floor(rows[:, 4] * dice.pick((3, 9, 9))) / 8
    if dice.chance(0.15):
        rows[:, 4] = rows[:, 4] * 16 - 8
    if dice.chance(0.1):
        rows[:, 4] *= dice.pick((1e-12, 100, 1e6, 1e30))
    if dice.chance(0.2):
        rows[:, 4] = nearly_sorted(dice, rows[:, 4])
    narrowed = rows.astype(FLOAT32)
    if tied and dice.chance(0.25):
        narrowed[:, 4] = nudged(dice, narrowed[:, 4].copy())
    return narrowed
