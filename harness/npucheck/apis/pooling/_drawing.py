"""Steers the shared draw to where pools go wrong: window corners, halves and saturation."""

import math
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT as LIMIT
from npucheck.apis.pooling._kernels import channel_sums
from npucheck.core._case import Array
from npucheck.search._contents import among, draw_tensor, integers
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Input
from npucheck.wire._recipes import Layer, Listed, cook

INT8 = np.dtype(np.int8)
SCALES = (1, 1, -1, 2, 127, 127, -128, -128, -127)

_ANY_BYTES = Input("X", "int8_t")
# The vendor's kernels work on groups of 16 or 32 channels, with a tail.
_CHANNELS = (4, 4, 4, 8, 12, 16, 16, 20, 24, 28, 32, 32, 36, 44, 48, 60, 64, 68, 96, 100, 128, 132)
# Window elements to a case: the device spends about ten instructions on each.
_MOST_WORK, _USUAL_WORK = 1_500_000, 20_000
_DILATIONS = (1, 0, 0, 2, 2, 3, -1, 256, 2**31 - 1, -(2**31))
_OUTPUTS = (-130, -129, -128, -127, -126, -2, -1, 0, 0, 1, 2, 126, 127, 128, 129)


class Motion(NamedTuple):
    """How the window moves down X, or across it."""

    window: int
    start: int
    stride: int
    outputs: int
    spare: int = 0

    @property
    def length(self) -> int:
        reach = self.start + (self.outputs - 1) * self.stride + self.window
        return max(reach, self.stride - 1) + self.spare

    def within(self, length: int) -> "Motion":
        return Motion(*self[:4], self.spare + length - self.length)


_GEOMETRY = [f"{name}_{side}" for side in ("down", "across") for name in Motion._fields]


def geometry(down: Motion, across: Motion, channels: int) -> dict[str, Any]:
    return dict(zip(_GEOMETRY, down + across, strict=True), channels=channels)


def windows(dice: Dice) -> Values:
    if dice.large or dice.chance(0.6):
        height, width, channels = _shape(dice, dice.budget // 2)
        down, across = _motion(dice, height), _motion(dice, width)
        work = _MOST_WORK if dice.large else _USUAL_WORK
        most = max(1, work // (down.window * across.window * channels))
        down = Motion(*down[:3], min(down.outputs, max(1, most // across.outputs))).within(height)
        across = Motion(*across[:3], min(across.outputs, most)).within(width)
    else:  # Small and square windows are what get fast paths.
        square = dice.pick(((2, 2), (2, 2), (2, 2), (3, 2), (3, 1), (2, 1), (3, 3), (1, 1)))
        is_square, furthest = dice.chance(0.6), dice.pick((0, 2, 2))
        down, across = (_few_windows(dice, square if is_square else None, furthest) for _ in "vh")
        channels = dice.pick(_CHANNELS)
        if down.length * across.length * channels > 4 * dice.budget:
            channels = dice.pick((4, 16))
    chosen = geometry(down, across, channels) | _surroundings(dice)
    is_dilated, varies = dice.chance(0.3), not chosen["varies_end"] and dice.chance(0.06)
    for side in "down", "across":
        chosen[f"dilation_{side}"] = dice.pick(_DILATIONS) if is_dilated else 1
        chosen[f"other_{side}"] = dice.pick(_DILATIONS) if varies else 1
    return chosen | {"varies_dilation": varies and not dice.large}


def peaks(values: Values, dice: Dice) -> Values:
    """Uniform noise would put 127 in every large window, and hide which pixels were read."""
    shape, area = values["_shapes"]["X"], values["window_down"] * values["window_across"]
    luck, level = dice.random.random(), dice.between(-120, 120)
    if luck < 0.4 and area <= 16:
        return {"X": draw_tensor(_ANY_BYTES, shape, dice)}
    if luck > 0.88:
        # With no -127, a window that strays cannot be taken for the other saturation mode.
        floor = among(dice, [-128], min(0.5 ** (1 / area), 0.996))
        layers = [noise(dice, -126, dice.pick((-125, 127))), floor]
    elif luck > 0.76:  # As after a ReLU, where a short cut may skip whole words.
        layers = [noise(dice, -126, -1), among(dice, [dice.pick((0, 0, -1, -128))], 0.7)]
    else:
        layers = [noise(dice, -128, level)]
        if dice.chance(0.5) and area < 1024:
            highs = [dice.between(level + 1, 125) for _ in range(6)]
            layers.append(among(dice, highs, min(0.5, 2 / area)))
        layers += (_corner(values, shape, dice) for _ in range(dice.between(1, 3)))
    return {"X": cook(layers, INT8, shape)}


def image(dice: Dice) -> Values:
    height, width, channels = _shape(dice, dice.budget * 3 // 4)
    scale = dice.pick(SCALES) if dice.chance(0.5) else dice.between(-128, 127)
    numbers = {"height": height, "width": width, "channels": channels, "scale": scale}
    return numbers | _surroundings(dice)


def arithmetic(values: Values, dice: Dice) -> Values:
    """Mostly a bias and a shift that keep the channels in range, and put one beside a half."""
    shape, scale, luck = values["_shapes"]["X"], values["scale"], dice.random.random()
    pixels = shape[0] * shape[1]
    if dice.chance(0.5):
        x = draw_tensor(_ANY_BYTES, shape, dice)
    else:  # In a narrow band, the loss of one pixel of many still shows.
        band = dice.pick(((-128, 127), (-128, 127), (-2, 2), (120, 127), (-128, -121)))
        x = cook([noise(dice, *band)], INT8, shape)
    if luck < 0.65:
        return {"X": x, **aimed(dice, x, scale, any_shift=dice.chance(0.3))}
    if luck < 0.77:  # A true mean, nearly.
        bias, shift = dice.pick((0, 0, dice.between(-999, 999))), (pixels * abs(scale)).bit_length()
    elif luck < 0.92:
        margin = dice.pick((0, 1, dice.count(1 + 128 * abs(scale) * pixels)))
        bias = dice.pick((1, -1)) * max(-LIMIT, LIMIT - margin)
        shift = dice.pick((24, 25, 31, dice.between(0, 31), dice.between(23, 31)))
    else:
        return {"X": x}
    return {"X": x, "bias": bias, "shift": shift}


def aimed(dice: Dice, x: Array, scale: int, *, any_shift: bool = False) -> dict[str, int]:
    sums = channel_sums(x).tolist()
    spread = abs(scale) * (max(sums) - min(sums))
    shift = min(31, max(0, spread.bit_length() - 8 + dice.pick((0, 1, 1, 2, 3))))
    shift = dice.edgy(0, 31) if any_shift else shift
    output = dice.pick(_OUTPUTS) if any_shift or dice.chance(0.3) else dice.between(-60, 60)
    reachable = max(1, LIMIT >> shift)
    output = max(1 - reachable, min(reachable, output))
    total = (output << shift) - (1 << shift >> 1) + dice.pick((0, 0, 0, -1, -1, 1))
    return {"bias": max(-LIMIT, min(LIMIT, total - scale * dice.pick(sums))), "shift": shift}


def noise(dice: Dice, low: int = -128, high: int = 127, order: int = 0) -> Layer:
    return integers(dice, INT8, low, high, 0, order)


def _surroundings(dice: Dice) -> dict[str, Any]:
    """What Y holds, what lies after X, and how many jobs there are, if the function takes any."""
    varies = not dice.large and dice.chance(0.05)
    return {
        "fill": dice.between(-126, 127),
        "past_end": -128 if varies else dice.pick((127, 127, -128, dice.between(-128, 127))),
        "varies_end": varies,
        "other_end": 127,
        "job_count": dice.between(2, 8) if dice.chance(0.25) else 1,
    }


def _shape(dice: Dice, size: int) -> tuple[int, int, int]:
    """At most `size` elements, or a few pixels if the channels are too many."""
    channels = dice.pick(_CHANNELS)
    if dice.chance(0.25 if dice.large else 0.02):
        channels = 4 * dice.count(size // 16)
    pixels = max(4, size // channels)
    first = dice.between(1, math.isqrt(pixels) + 1) if dice.chance(0.7) else dice.count(pixels)
    rest = max(1, pixels // first)
    second = dice.edgy(1, rest) if dice.chance(0.6) and not dice.large else dice.count(rest)
    return (first, second, channels) if dice.chance(0.5) else (second, first, channels)


def _motion(dice: Dice, length: int) -> Motion:
    window = min(length, dice.pick((1, 2, 2, 3, 3, dice.edgy(1, length), dice.between(1, 9))))
    spare = length - window
    start = min(spare, dice.pick((0, 0, 0, 1, dice.between(0, 3), dice.edgy(0, spare))))
    stride = min(length + 1, dice.pick((1, 1, 2, 3, window, window + 1, dice.edgy(1, length + 1))))
    fit = (spare - start) // stride + 1
    return Motion(window, start, stride, fit if dice.chance(0.75) else dice.edgy(1, fit))


def _few_windows(dice: Dice, step: tuple[int, int] | None, furthest_start: int) -> Motion:
    window, stride = step or (dice.between(1, 3), dice.between(1, 3))
    outputs, spare = dice.pick((1, 2, 2, 3, 4)), dice.pick((0, 0, 1, 2))
    return Motion(window, dice.between(0, furthest_start), stride, outputs, spare)


def _corner(values: Values, shape: tuple[int, ...], dice: Dice) -> Layer:
    """A peak on a corner of some window, or on the pixel just outside it."""
    place = 0
    for side, length in zip(("down", "across"), shape, strict=False):
        window, first = values[f"window_{side}"], values[f"start_{side}"]
        first += values[f"stride_{side}"] * dice.edgy(0, values[f"outputs_{side}"] - 1)
        at = first + dice.pick((0, 0, window - 1, window - 1, -1, window))
        place = place * length + at % length
    return Listed(place * shape[2] + dice.edgy(0, shape[2] - 1), [dice.between(126, 127)])
