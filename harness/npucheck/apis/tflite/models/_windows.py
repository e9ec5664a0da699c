"""How a filter moves over an image, for convolutions and pools."""

from typing import Any

from tflite import Padding

from npucheck.apis.cmsis_nn._windows import Window, gathered, outputs, places
from npucheck.apis.tflite.models._graph import Layer, UncheckableError
from npucheck.apis.tflite.models._numerics import require_small
from npucheck.apis.tflite.models._operator import SIZE, Draft, Shape, activation, flag, number
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Scalar

AXES = {"n": range(1, 9), "h": SIZE, "w": SIZE, "c": SIZE, "kh": range(1, 33), "kw": range(1, 33)}
MOST_TAPS = 1 << 25
_FILTERS = (*[(1, 1), (3, 3)] * 3, (1, 0), (1, 0), (0, 1), (2, 2), (5, 5), (10, 4), *[(0, 0)] * 4)
_STRIDES = (*[(1, 1)] * 4, (2, 2), (2, 2), (1, 2), (2, 1), (0, 0), (0, 0))


def window_of(layer: Layer) -> Window:
    strides = layer.option("StrideH"), layer.option("StrideW")
    dilations = layer.options.get("DilationHFactor", 1), layer.options.get("DilationWFactor", 1)
    if min(*strides, *dilations) < 1:
        raise UncheckableError("a stride or a dilation is less than 1")
    return Window(
        strides, "same" if layer.option("Padding") == Padding.SAME else "valid", dilations
    )


def taps_of(x: Array, size: Shape, window: Window, outside: Any = 0) -> Array:
    """By batch, output row, output column, tap row, tap column and channel."""
    require_small([max(x.shape[1] * size[0], x.shape[2] * size[1])])
    rows, columns = (places(x.shape[1 + axis], size[axis], window, axis) for axis in (0, 1))
    require_small((len(x), rows.size, columns.size, x.shape[3]), MOST_TAPS)
    return gathered(x, rows, columns, outside)


def parts(*, dilates: bool) -> list[Scalar]:
    moves = ["stride", "dilation"] if dilates else ["stride"]
    steps = [number(f"{move}_{side}", 1, 8) for move in moves for side in "hw"]
    return [flag("same"), *steps, activation()]


def requires(*, dilates: bool) -> list[str]:
    spans = {x: f"(k{x} - 1) * dilation_{x} + 1" if dilates else f"k{x}" for x in "hw"}
    return [f"same or {side} >= {span}" for side, span in spans.items()]


def draw(dice: Dice, *, dilates: bool) -> dict[str, Any]:
    """A filter, how it moves, and an image over which it takes a few steps."""
    same, is_dilated = dice.chance(0.55), dilates and dice.chance(0.25)
    drawn = {"same": same, "n": dice.pick((1, 1, 1, 2, 3))}
    for side, taps, stride in zip("hw", dice.pick(_FILTERS), dice.pick(_STRIDES), strict=True):
        taps, stride = taps or dice.between(1, 5), stride or dice.between(1, 4)
        dilation = dice.between(1, 3) if is_dilated else 1
        least = 1 if same and dice.chance(0.4) else (taps - 1) * dilation + 1
        steps = 12 if dice.large else dice.pick((0, 1, 2, 4))
        drawn |= {f"k{side}": taps, f"stride_{side}": stride}
        drawn[side] = least + dice.between(0, steps * stride)
        if dilates:
            drawn[f"dilation_{side}"] = dilation
    if drawn["kh"] == 1 < drawn["kw"] and dice.chance(0.6):  # A signal in time.
        drawn["h"] = 1
    return drawn


def takes(shape: Shape) -> Values | None:
    return dict(zip("nhwc", shape, strict=True)) if len(shape) == 4 else None


def options(draft: Draft) -> dict[str, Any]:
    found = {"Padding": Padding.SAME if draft["same"] else Padding.VALID}
    found |= {"StrideH": draft["stride_h"], "StrideW": draft["stride_w"]}
    if "dilation_h" in draft.values:
        found |= {"DilationHFactor": draft["dilation_h"], "DilationWFactor": draft["dilation_w"]}
    return found | {"FusedActivationFunction": draft["activation"]}


def output_size(draft: Draft) -> list[int]:
    values = draft.values
    moves = {x: (values[f"stride_{x}"], values.get(f"dilation_{x}", 1)) for x in "hw"}
    return [outputs(values[x], values[f"k{x}"], *moves[x], values["same"], 0) for x in "hw"]
