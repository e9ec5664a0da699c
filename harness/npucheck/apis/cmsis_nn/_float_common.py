"""What the float kernels share: arguments, limits, and a declaration made from bounds."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _convolutions, _matrices, _pools
from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn._bounds import FLOAT16, FLOAT32, Format
from npucheck.apis.cmsis_nn._common import dims
from npucheck.apis.cmsis_nn._windows import gathered, places, transposed_places
from npucheck.core._case import Array
from npucheck.core._requirement import RULING
from npucheck.kernel import Constant, Family, Input, Scalar, Scratch, SizeOf, Struct
from npucheck.kernel._kernel import Kernel
from npucheck.search._contents import among
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values
from npucheck.wire._recipes import overlaid

SOURCE = f"CMSIS-NN arm_nnfunctions_flt.h; {RULING}"
REACH = -8, 8
NHWC = Constant("0")
# In a sum of more terms than this, rounding could hide the loss of one.
_MOST_TERMS = {FLOAT16: 16, FLOAT32: 1024}
NONE, LOGISTIC, TANH, RELU, RELU6, HARD_SWISH, LEAKY_RELU = range(32, 39)
INTEGER = {
    kernel.symbol: kernel.family
    for module in (_convolutions, _matrices, _pools)
    for kernel in module.KERNELS
}
INPUT_DIMS, OUTPUT_DIMS = dims("n", "h", "w", "ci"), dims("n", "oh", "ow", "co")


def sized_context(scratch: Scratch | None = None) -> Struct:
    """With its size, which the float kernels read."""
    fields: dict[str, Any] = {"buf": scratch, "size": SizeOf(scratch)} if scratch else {}
    return Struct("cmsis_nn_context", **fields)


def float_input(form: Format, name: str, shape: Any, **named: Any) -> Input:
    return Input(name, form.dtype, shape, *REACH, **named)


def limits(form: Format, name: str = "act") -> dict[str, Any]:
    reach = -form.largest, form.largest
    return {
        end: Scalar(f"{name}_{end}", form.dtype, *reach, plain=plain)
        for end, plain in zip(("min", "max"), reach, strict=True)
    }


def draw_limits(form: Format, dice: Dice, name: str = "act") -> dict[str, float]:
    """None, as most layers have; a ReLU's; or any."""
    whole, some = (-form.largest, form.largest), sorted(dice.between(-64, 64) / 8 for _ in range(2))
    low, high = dice.pick((*[whole] * 6, (0, form.largest), (0, 6), some, some))
    return {f"{name}_min": low, f"{name}_max": high}


def clamped(bounds: Array, values: Values, name: str = "act") -> Array:
    return np.asarray(bounds.clip(values[f"{name}_min"], values[f"{name}_max"]))


def thinned(form: Format, array: Array, terms: int, dice: Dice) -> Array:
    """With so many zeros that few of a sum's `terms` are left, and its bounds stay narrow."""
    kept = max(1 / 256, _MOST_TERMS[form] / terms)
    return (
        array if kept >= 1 or dice.chance(0.05) else overlaid(array, [among(dice, [0], 1 - kept)])
    )


def float_kernel(
    form: Format,
    symbol: str,
    like: Family,
    bounds: Callable[[Values], Array | dict[str, Array]],
    *,
    requires: Sequence[Any] = (),
    draw: Callable[[Dice], dict[str, Any]] = lambda dice: {},
    **changes: Any,
) -> Kernel:
    """`bounds` are those of `out`, or else by output. `draw` has its say after that of `like`."""

    @common.once_per_call
    def allowed(values: Values) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            found = bounds(values)
        return found if isinstance(found, dict) else {"out": found}

    def is_defined(values: Values) -> bool:
        """No sum can overflow."""
        return not any(np.isnan(each).any() for each in allowed(values).values())

    def tolerance(name: str, values: Values) -> Array:
        low, high = allowed(values)[name]
        # The last term is for the rounding of the middle itself.
        return np.asarray((high - low) / 2 + (high > low) * np.abs(high + low) * 2.0**-51)

    shapes = Formula(like.draw, "`draw`", like.origin) if like.draw else None

    def drawn(dice: Dice) -> dict[str, Any]:
        chosen = (shapes({"dice": dice}) if shapes else {}) | draw_limits(form, dice) | draw(dice)
        return {name: value for name, value in chosen.items() if name in kernel.space.numbers}

    conditions = like.requires if isinstance(like.requires, list) else [like.requires]
    fields: dict[str, Any] = {
        "source": SOURCE,
        "before": (),
        "requires": [
            *(each for each in conditions if isinstance(each, str)),
            *requires,
            common.without_subnormals(form.dtype),
            is_defined,
        ],
        "reference": lambda values: {name: b.mean(axis=0) for name, b in allowed(values).items()},
        "tolerance": {
            "out": lambda values: tolerance("out", values),
            "state": lambda values: tolerance("state", values),
        },
        "draw": drawn,
        "adjust": None,
        "rules": [],
    }
    kernel = like.kernel(f"arm_{symbol}_{form.suffix}", **(fields | changes))
    return kernel


def thinning(form: Format, name: str, *axes: str) -> Callable[..., dict[str, Array]]:
    return lambda values, dice: {
        name: thinned(form, values[name], math.prod(values[axis] for axis in axes), dice)
    }


def taps_of(values: Values, x: Array, outside: Any = 0) -> Array:
    """By batch, output row, output column, tap row, tap column and channel."""
    if "trim_h" in values:
        rows, columns = (
            transposed_places(*(values[name] for name in (s, f"k{s}", f"stride_{s}", f"o{s}", pad)))
            for s, pad in (("h", "top"), ("w", "left"))
        )
    else:
        window = geometry.window_in(values)
        rows, columns = (places(values[s], values[f"k{s}"], window, a) for a, s in enumerate("hw"))
    return gathered(x, rows, columns, outside)


def filter_params(form: Format, name: str, **more: Any) -> Struct:
    fields: dict[str, Any] = {"stride": geometry.STRIDE, "padding": geometry.LEADING, **more}
    return Struct(
        f"cmsis_nn_{name}_params_{form.suffix}", **fields, activation=Struct(**limits(form))
    )
