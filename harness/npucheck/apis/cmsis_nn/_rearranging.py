"""Kernels that only choose or move values: minimum, maximum, pad, transpose and concatenation."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn._common import (
    CMSIS,
    HEADER,
    SIZE,
    TFLM,
    context,
    dims,
    without_subnormals,
)
from npucheck.core._case import Array
from npucheck.kernel import Family, InOut, Input, Output, Scalar, Struct, Value
from npucheck.kernel._arguments import Elements, as_argument
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_AXES = "nhwc"
FOUR_AXES = replace(
    CMSIS, axes=dict.fromkeys(_AXES, SIZE), workload={"n": 1, "h": 8, "w": 8, "c": 16}
)
# The digits of an order give, for each of the output's axes, the input's, counting from 1.
_ORDERS = [int("".join(digits)) for digits in itertools.permutations("1234")]
_ORDERS_BY_RANK = [[n for n in _ORDERS if str(n)[rank:] == "1234"[rank:]] for rank in range(5)]


def _tensor(name: str, ctype: str, prefix: str = "") -> tuple[Input, Struct]:
    shape = [f"{prefix}{axis}" for axis in _AXES]
    return Input(name, ctype, shape), dims(*shape)


def _few(dice: Dice) -> dict[str, int]:
    """Several axes above 1 at once, which sizes drawn one by one seldom give."""
    return {axis: dice.between(1, 4) for axis in _AXES if not dice.large and dice.chance(0.7)}


def _draw_sharing(dice: Dice) -> dict[str, int]:
    sides = [dice.pick((0, 0, 1, 2)) for _ in _AXES]
    if dice.chance(0.2):
        sides = [dice.pick((0, 1, 2))] * len(_AXES)
    return _few(dice) | {
        f"x{side}_shared": sum(1 << bit for bit, each in enumerate(sides) if each == side)
        for side in (1, 2)
    }


def _extreme(
    family: Family, ctype: str, symbol: str, function: Callable[[Array, Array], Array], word: str
) -> Kernel:
    """Bits 1, 2, 4 and 8 of `x1_shared` give that input a size of 1 along n, h, w and c."""
    return family.kernel(
        symbol,
        text=f"out is the {word} of x1 and x2, each broadcast along its axes of size 1.",
        unpassed=[Scalar(f"{name}_shared", "int32_t", 0, 15) for name in ("x1", "x2")],
        derive={
            f"{name}_{axis}": f"1 if {name}_shared & {1 << bit} else {axis}"
            for name in ("x1", "x2")
            for bit, axis in enumerate(_AXES)
        },
        requires=[
            "not x1_shared & x2_shared",
            *([] if ctype == "int8_t" else [without_subnormals(ctype)]),
        ],
        args=[
            *(context(), *_tensor("x1", ctype, "x1_"), *_tensor("x2", ctype, "x2_")),
            *(Output("out", ctype, list(_AXES)), dims(*_AXES)),
        ],
        reference=lambda values: function(values["x1"], values["x2"]),
        draw=_draw_sharing,
        workload={**FOUR_AXES.workload, "x1_shared": 0, "x2_shared": 0},
    )


def _padded(values: Values) -> Array:
    widths = [(values[f"before_{axis}"], values[f"after_{axis}"]) for axis in _AXES]
    return np.pad(values["x"], widths, constant_values=values["pad_value"])


def _draw_padding(dice: Dice) -> dict[str, int]:
    padded = dice.pick(("hw", "hw", "c", "w", "h", "n", "wc", _AXES, _AXES))
    return _few(dice) | {
        f"{end}_{axis}": dice.pick((0, 1, 1, 2, 3, 17 if len(padded) == 1 else 0))
        * (axis in padded)
        for end in ("before", "after")
        for axis in _AXES
    }


def _draw_order(dice: Dice) -> dict[str, Any]:
    rank = dice.pick((1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4))
    order = dice.pick(_ORDERS_BY_RANK[rank])
    return _few(dice) | dict.fromkeys(_AXES[rank:], 1) | {"rank": rank, "order": order}


def _source(place: int) -> str:
    return f"order // {10 ** (3 - place)} % 10 - 1"


def _ranked_dims(prefix: str) -> Struct:
    """ExecuTorch has 1 for the axes past the rank, and TFLite Micro leaves them unset."""

    def length(place: int) -> Value:
        name = prefix + _AXES[place]
        return Value(
            lambda values: values[name] if place < values["rank"] else values.get("unset", 1)
        )

    return dims(*map(length, range(len(_AXES))))


def _pad(family: Family, ctype: str, suffix: str) -> Kernel:
    x, x_dims = _tensor("x", ctype)
    return family.kernel(
        f"arm_pad_{suffix}",
        text="out is x, with pad_value before and after it along each axis.",
        args=[
            *(
                x,
                Output("out", ctype, [f"before_{axis} + {axis} + after_{axis}" for axis in _AXES]),
            ),
            *(Scalar("pad_value", ctype), x_dims),
            *(
                dims(*(Scalar(f"{end}_{axis}", "int32_t", 0, 1024) for axis in _AXES))
                for end in ("before", "after")
            ),
        ],
        reference=_padded,
        draw=_draw_padding,
        workload={**family.workload}
        | {f"{end}_{axis}": int(axis in "hw") for end in ("before", "after") for axis in _AXES},
    )


def _transpose(family: Family, ctype: str, suffix: str) -> Kernel:
    x, out = _tensor("x", ctype)[0], Output("out", ctype, [f"out_{axis}" for axis in _AXES])
    rank, sources = Scalar("rank", "int32_t", 1, 4), [f"from_{axis}" for axis in _AXES]
    x_dims, out_dims = _ranked_dims(""), _ranked_dims("out_")
    if suffix == "s8":
        listed = Elements([as_argument(each, x.origin) for each in sources], "uint32_t")
        params = Struct("cmsis_nn_transpose_params", num_dims=rank, permutations=listed)
        args = [x, out, x_dims, out_dims, params]
    else:
        params = Struct(f"cmsis_nn_transpose_params_{suffix}", num_dims=rank, perm=sources)
        args = [context(), params, x_dims, x, out_dims, out]
    return family.kernel(
        f"arm_transpose_{suffix}",
        text="out is x with its first `rank` axes in the given order.",
        unpassed=[Scalar("order", "int32_t", choices=_ORDERS)],
        derive={f"from_{axis}": _source(place) for place, axis in enumerate(_AXES)}
        | {f"out_{axis}": f"(n, h, w, c)[from_{axis}]" for axis in _AXES},
        requires=[
            f"rank > {place} or ({axis} == 1 and from_{axis} == {place})"
            for place, axis in enumerate(_AXES)
        ],
        args=args,
        reference=lambda values: values["x"].transpose([values[name] for name in sources]),
        draw=_draw_order,
        workload={**family.workload, "rank": 4, "order": 1423},
    )


def _concatenation(family: Family, ctype: str, suffix: str, place: int) -> Kernel:
    """Arm calls the axes w, z, y and x, from the outermost."""
    axis, before = _AXES[place], Scalar("before", "int32_t", 0, 1024)
    whole = f"before + {axis} + after"

    def reference(values: Values) -> Array:
        out: Array = values["out"].copy()
        out.swapaxes(0, place)[values["before"] :][: values[axis]] = values["x"].swapaxes(0, place)
        return out

    return family.kernel(
        f"arm_concatenation_{suffix}_{'wzyx'[place]}",
        text=f"x is copied into out, `before` places along {axis}. The rest of out is kept.",
        returns=None,
        unpassed=[Scalar("after", "int32_t", 0, 1024)],
        args=[
            *(_tensor("x", ctype)[0], *reversed(_AXES)),
            InOut("out", ctype, [whole if each == axis else each for each in _AXES]),
            *([whole] if place else []),
            before,
        ],
        reference=reference,
        draw=lambda dice: _few(dice) | {end: dice.count(20) - 1 for end in ("before", "after")},
        workload={**family.workload, "before": 1, "after": 1},
    )


def kernels_for(ctype: str, suffix: str, source: str) -> Iterator[Kernel]:
    family = replace(FOUR_AXES, source=source, tolerance=0)
    yield _extreme(family, ctype, f"arm_minimum_{suffix}", np.minimum, "lesser")
    yield _extreme(family, ctype, f"arm_maximum_{suffix}", np.maximum, "greater")
    yield _pad(family, ctype, suffix)
    yield _transpose(family, ctype, suffix)
    family = replace(family, source=HEADER) if suffix == "s8" else family
    yield from (_concatenation(family, ctype, suffix, place) for place in reversed(range(4)))
    yield family.kernel(
        f"arm_reshape_{suffix}",
        text="out is a copy of x.",
        returns=None,
        axes="n",
        args=[Input("x", ctype, "n"), Output("out", ctype, "n"), "n"],
        reference=lambda values: values["x"],
        workload={"n": 1024},
    )


KERNELS = list(kernels_for("int8_t", "s8", TFLM))
