"""Average and max pooling."""

from collections.abc import Callable
from typing import Any

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn import _reference, _shapes
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, context, dims, element, queried
from npucheck.apis.cmsis_nn._scales import draw_limits
from npucheck.core._case import Array
from npucheck.kernel import Input, Output, Struct
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Values


def _pool(symbol: str, bits: int, function: Callable[..., Array], text: str) -> Kernel:
    scratch = queried(f"{symbol}_get_buffer_size", "ow", "ci") if "avg" in symbol else None
    activation = Struct(**common.limits(bits))

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = _shapes.window(dice, dilates=False) | draw_limits(dice, bits)
        if dice.chance(0.15):  # Global pooling. From 259 cells up, 16 bits cannot hold the sum.
            h, w = dice.pick(
                ((7, 7), (8, 8), (25, 5), (17, 17), (1, 300), (dice.count(24), dice.count(24)))
            )
            drawn |= {"h": h, "kh": h, "w": w, "kw": w, "same": False, "pad_h": 0, "pad_w": 0}
        return drawn | _shapes.channels(dice, drawn, "ci")

    def reference(values: Values) -> Array:
        size, limits = (values["kh"], values["kw"]), (values["act_min"], values["act_max"])
        return function(values["x"], size, geometry.window_in(values), limits)

    return CMSIS.kernel(
        symbol,
        text=text,
        axes=geometry.AXES | {"ci": SIZE},
        args=[
            context(scratch),
            Struct(
                "cmsis_nn_pool_params",
                stride=geometry.STRIDE,
                padding=geometry.LEADING,
                activation=activation,
            ),
            *(
                dims("n", "h", "w", "ci"),
                Input("x", element(bits), "n h w ci"),
                dims(1, "kh", "kw"),
            ),
            *(dims("n", "oh", "ow", "ci"), Output("out", element(bits), "n oh ow ci")),
        ],
        unpassed=geometry.PADDING,
        derive=geometry.DERIVE,
        requires=[*geometry.REQUIRES, "kh * kw < 2**15", geometry.FITS],
        reference=reference,
        draw=draw,
        workload={"n": 1, "h": 8, "w": 8, "ci": 16, "kh": 2, "kw": 2, "stride_h": 2, "stride_w": 2}
        | {"same": False, "pad_h": 0, "pad_w": 0},
        rules=[geometry.EXPLICIT_PADDING],
    )


_AVERAGE = (
    "out is the mean of the window's cells inside the image, with halves away from zero, clamped."
)
_MAXIMUM = "out is the largest of the window's cells inside the image, clamped."

KERNELS = [
    *(_pool(f"arm_avgpool_s{bits}", bits, _reference.average_pool, _AVERAGE) for bits in (8, 16)),
    *(_pool(f"arm_max_pool_s{bits}", bits, _reference.max_pool, _MAXIMUM) for bits in (8, 16)),
]
