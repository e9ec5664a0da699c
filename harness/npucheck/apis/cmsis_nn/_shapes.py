"""Shapes by family. A library chooses its path by shape, so none of them is left to chance."""

from collections.abc import Sequence
from typing import Any

from npucheck.search._dice import Dice

PADDINGS = ("same", "valid", "explicit")
SIDES = (
    ("h", "kh", "stride_h", "dilation_h", "pad_h"),
    ("w", "kw", "stride_w", "dilation_w", "pad_w"),
)
_VECTOR_WIDTHS = (4, 8, 16, 32, 48, 64)
# A block of 124 channels is what one of Arm's depthwise kernels works on.
_LONG = (124, 128, 248, 256, 512, 1024)
_FILTERS = (
    *[(1, 1)] * 4,
    *[(3, 3)] * 4,
    *((1, 0), (1, 0), (1, 0), (0, 1)),
    *((2, 2), (5, 5), (7, 7), (10, 4)),
    *[(0, 0)] * 5,
)


def length(dice: Dice, *, may_be_long: bool = True) -> int:
    """A count of channels or a depth: small, or beside a vector width or a block's size."""
    luck = dice.share()
    if luck < 0.45:
        return dice.between(1, 9)
    if luck > 0.9 and may_be_long and dice.budget >= 1024:
        return dice.pick(_LONG) + dice.pick((-1, 0, 0, 1, 3, 4, 8))
    return max(
        1, dice.pick(_VECTOR_WIDTHS[: 2 + dice.budget // 128]) + dice.pick((-1, 0, 0, 0, 1, 2, 3))
    )


def window(dice: Dice, *, dilates: bool = True) -> dict[str, Any]:
    """A filter, how it moves, its padding, and mostly an image of a few windows."""
    kind = dice.pick(_FILTERS)
    taps = [each or dice.pick((2, 3, 4, 5, dice.between(1, 9), dice.count(17))) for each in kind]
    strides = dice.pick(((1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (1, 2), (2, 1), None, None))
    strides = strides or (dice.between(1, 4), dice.pick((1, 2, 3, 4, 5, taps[1])))
    dilations = (1, 1)
    if dilates and dice.chance(0.22):
        dilations = dice.pick(((2, 2), (1, 2), (2, 1), (dice.between(1, 4), dice.between(1, 4))))
    padding = dice.pick(("same", "same", "valid", *PADDINGS))
    drawn = placed(dice, taps, strides, dilations, padding)
    drawn["n"] = dice.pick((1, 1, 1, 1, 2, 3))
    for side in "hw":
        if dice.large or dice.chance(0.15):
            del drawn[side]
    if not dilates:
        del drawn["dilation_h"], drawn["dilation_w"]
    if kind[0] == 1 and kind[1] != 1 and dice.chance(0.7):  # A signal in time.
        drawn |= {"h": 1, "pad_h": 0}
    return drawn


def placed(
    dice: Dice,
    taps: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: str,
    most_steps: int = 5,
) -> dict[str, Any]:
    """That filter, on an image over which it takes a few steps."""
    drawn: dict[str, Any] = {"same": padding == "same"}
    for axis, (side, kernel, stride, dilation, pad) in enumerate(SIDES):
        drawn[kernel], drawn[stride] = taps[axis], strides[axis]
        span = (taps[axis] - 1) * dilations[axis] + 1
        drawn[pad] = dice.between(0, span - 1) if padding == "explicit" else 0
        least = 1 if padding == "same" and dice.chance(0.3) else max(1, span - 2 * drawn[pad])
        steps = min(most_steps, dice.pick((0, 2, 3, 5)))
        drawn[side] = least + dice.between(0, steps * strides[axis])
        drawn[dilation] = dilations[axis]
    return drawn


def channels(dice: Dice, drawn: dict[str, Any], *names: str) -> dict[str, int]:
    """For those `names` that are not left to the budget. At most one is long."""
    pixels = drawn.get("h", 4) * drawn.get("w", 4) * drawn.get("kh", 1) * drawn.get("kw", 1)
    if dice.large or pixels > 2000:
        return {}
    long = dice.pick(names) if pixels <= 400 else None
    return {name: length(dice, may_be_long=name == long) for name in names if dice.chance(0.7)}
