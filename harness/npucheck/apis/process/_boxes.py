"""Boxes for NMS. They depend on one another, so no recipe can give them."""

import numpy as np

from npucheck.apis.process._stage import FLOAT32
from npucheck.core._case import Array
from npucheck.search._dice import Dice

LAYOUTS = ("grid", "crowd", "chain", "apart")


def nudged(dice: Dice, values: Array) -> Array:
    """Each non-zero float32 moved by up to two steps in its last place."""
    steps = (dice.rng.random(values.shape) * 5).astype(np.int32) - 2
    moved: Array = (values.view(np.int32) + steps * (values != 0)).view(FLOAT32)
    return moved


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
        rows[:, 4] = np.roll(np.sort(rows[:, 4])[:: dice.pick((1, -1))], dice.between(-1, 1))
    narrowed = rows.astype(FLOAT32)
    if tied and dice.chance(0.25):
        narrowed[:, 4] = nudged(dice, narrowed[:, 4].copy())
    return narrowed
