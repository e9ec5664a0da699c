"""Addition, multiplication and softmax."""

import math
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _reference, _scales
from npucheck.apis.cmsis_nn._arithmetic import Quantization, softmax_tables
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, element, multiplier, offset, shift
from npucheck.core._case import Array, greatest
from npucheck.kernel import Constant, Input, Output, Scalar, Struct
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_VECTORS = replace(CMSIS, axes="n", requires="act_min <= act_max", workload={"n": 200})
_LOGITS = operator.itemgetter("x", "multiplier", "shift")
_FACTORS = operator.itemgetter("x1", "x2", "input_offset", "offset2")


def _inputs(bits: int) -> list[Input]:
    return [Input(name, element(bits), "n") for name in ("x1", "x2")]


def _outputs(bits: int, most_shift: int) -> list[Any]:
    scale = offset("output_offset", bits, is_output=True), multiplier(), shift(most=most_shift)
    return [Output("out", element(bits), "n"), *scale, *common.limits(bits).values(), "n"]


def _scale_for(dice: Dice, sums: Array, bits: int, most: int) -> dict[str, Any]:
    if _scales.is_flushed(dice):
        return {"multiplier": 0, "shift": 0}
    sizes = np.abs(sums)
    return {
        "multiplier": _scales.draw_multiplier(dice),
        "shift": _scales.draw_shifts(
            dice, float(sizes.sum()) / sizes.size, greatest(sizes), bits, most
        ),
    }


def _add(bits: int) -> Kernel:
    left_shift = 20 if bits == 8 else 15

    def side(values: Values, number: int) -> Quantization:
        scale = (values[f"{name}{number}"] for name in ("multiplier", "shift", "offset"))
        return Quantization(*scale, rounding=values["profile"].rounding)  # type: ignore[misc]

    def reference(values: Values) -> Array:
        sides = side(values, 1), side(values, 2)
        return _reference.add(
            values["x1"], values["x2"], *sides, left_shift, common.scaling(values)
        )

    def draw(dice: Dice) -> dict[str, Any]:
        """The frameworks scale the larger side by exactly a half, and the other by no more."""
        larger, other = dice.pick(((1, 2), (2, 1)))
        drawn = {
            f"multiplier{larger}": 2**30,
            f"shift{larger}": 0,
            f"multiplier{other}": 2**30,
            f"shift{other}": 0,
        }
        if _scales.is_flushed(dice):
            drawn[f"multiplier{other}"] = 0
        elif dice.chance(0.85):
            drawn[f"multiplier{other}"] = _scales.draw_multiplier(dice)
            drawn[f"shift{other}"] = dice.pick((-1, -1, -2, -3, dice.edgy(-31, -1)))
        return drawn | _scales.draw_limits(dice, bits)

    def scales(values: Values, dice: Dice) -> dict[str, Any]:
        sums = sum(
            (values[f"x{n}"] + float(values[f"offset{n}"]))
            * math.ldexp(values[f"multiplier{n}"], left_shift + values[f"shift{n}"] - 31)
            for n in (1, 2)
        )
        return _scale_for(dice, np.asarray(sums), bits, 0)

    sides = [
        (offset(f"offset{n}", bits), multiplier(f"multiplier{n}"), shift(f"shift{n}", 0))
        for n in (1, 2)
    ]
    return _VECTORS.kernel(
        f"arm_elementwise_add_s{bits}",
        text="out is the sum of the two sides, each rescaled, requantized and clamped.",
        args=[*_inputs(bits), *sides[0], *sides[1], left_shift, *_outputs(bits, 0)],
        requires=[
            "act_min <= act_max",
            *(f"shift{n} < 0 or multiplier{n} <= 2**30" for n in (1, 2)),
            common.is_quantized,
        ],
        reference=reference,
        draw=draw,
        adjust=scales,
    )


def _multiply(bits: int) -> Kernel:
    def products(values: Values) -> Array:
        x1, x2, first, second = _FACTORS(values)
        return np.asarray(np.abs((x1 + float(first)) * (x2 + float(second))))

    def peaks(values: Values) -> _scales.Peaks:
        shift = values["shift"]
        sources = *_FACTORS(values), shift
        return _scales.remembered(
            values, "peaks", sources, lambda: _scales.Peaks(products(values), None, shift)
        )

    def in_range(values: Values) -> bool:
        """The products times 2^shift stay inside 32 bits."""
        return peaks(values).are_in_range()

    return _VECTORS.kernel(
        f"arm_elementwise_mul_s{bits}",
        text="out is the product of the two sides with their offsets, requantized and clamped.",
        args=[
            *_inputs(bits),
            offset("input_offset", bits),
            offset("offset2", bits),
            *_outputs(bits, 30),
        ],
        requires=["act_min <= act_max", common.is_quantized, in_range],
        rules=[common.headroom(lambda values: peaks(values).may_fill_last_bit)],
        reference=lambda values: _reference.multiply(
            values["x1"], values["x2"], common.scaling(values), values["offset2"]
        ),
        draw=lambda dice: _scales.draw_limits(dice, bits),
        adjust=lambda values, dice: _scale_for(dice, products(values), bits, 30),
    )


_ROWS = replace(CMSIS, axes={"rows": SIZE, "cols": SIZE}, workload={"rows": 1, "cols": 100})


def _sum_is_defined(values: Values) -> bool:
    """A row's exponentials add up to less than 512."""
    if values["cols"] < 512:
        return True
    _, totals = _reference.softmax_terms(*_LOGITS(values))
    return bool(greatest(totals) < 2**28)


def _draw_softmax(dice: Dice, low: int, high: int) -> dict[str, Any]:
    """Real models' scales lie in that range."""
    drawn = {"multiplier": _scales.draw_multiplier(dice)}
    return drawn | {"shift": dice.between(low, high)} if dice.chance(0.8) else drawn


def _softmax_s8(symbol: str, bits: int) -> Kernel:
    def reference(values: Values) -> Array:
        x, multiplier, shift = _LOGITS(values)
        return _reference.softmax_s8(x, multiplier, shift, f"int{bits}")

    return _ROWS.kernel(
        symbol,
        text="out is the fixed-point softmax of each row.",
        returns=None,
        args=[
            *(Input("x", "int8_t", "rows cols"), "rows", "cols"),
            Scalar("multiplier", "int32_t", common.LEAST_MULTIPLIER, 2**31 - 1),
            *(Scalar("shift", "int32_t", 0, 31, plain=23), "diff_min"),
            Output("out", element(bits), "rows cols"),
        ],
        derive={"diff_min": _reference.least_difference},
        requires=_sum_is_defined,
        reference=reference,
        draw=lambda dice: _draw_softmax(dice, 18, 27),
    )


def _draw_softmax_s16(dice: Dice) -> dict[str, Any]:
    return {"multiplier": 0, "shift": 0} if _scales.is_flushed(dice) else _draw_softmax(dice, -3, 6)


def _softmax_s16(values: Values) -> Array:
    x, multiplier, shift = _LOGITS(values)
    return _reference.softmax_s16(x, multiplier, shift, values["profile"].rounding)


_EXP, _RECIPROCAL = (
    Constant(f"(const int16_t[]){{{', '.join(map(str, table))}}}") for table in softmax_tables()
)

KERNELS = [
    *(declare(bits) for declare in (_add, _multiply) for bits in (8, 16)),
    _softmax_s8("arm_softmax_s8", 8),
    _softmax_s8("arm_softmax_s8_s16", 16),
    _ROWS.kernel(
        "arm_softmax_s16",
        text="out is the softmax of each row, interpolated in TFLite Micro's two tables.",
        args=[
            *(Input("x", "int16_t", "rows cols"), "rows", "cols", multiplier(), shift(most=14)),
            Struct("cmsis_nn_softmax_lut_s16", exp_lut=_EXP, one_by_one_lut=_RECIPROCAL),
            Output("out", "int16_t", "rows cols"),
        ],
        requires=common.is_quantized,
        reference=_softmax_s16,
        draw=_draw_softmax_s16,
    ),
]
