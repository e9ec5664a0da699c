"""Fully connected layers, their kernel sums, and batched matrix products."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _reference, _scales, _shapes
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, context, dims, element, queried
from npucheck.apis.cmsis_nn._optional import Defaulted, given
from npucheck.apis.cmsis_nn._weighted import Weights
from npucheck.core._case import Array
from npucheck.core._requirement import RULING
from npucheck.kernel import Call, Input, Output, Scalar, Scratch, Struct
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._rules import Special
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_INPUT_DIMS, _FILTER_DIMS = dims("n", c="depth"), dims("depth", c="co")
_S8_QUERY = "arm_fully_connected_s8_get_buffer_size"
_PER_TENSOR = "cmsis_nn_per_tensor_quant_params"
_FACTORS = itemgetter("lhs", "rhs", "input_offset", "rhs_offset")
_SHARINGS = [(lhs, rhs) for lhs in range(4) for rhs in range(4) if not lhs & rhs]
_FILTER_OFFSET = Special(
    "filter-offset",
    "With one scale for the whole layer, the filter offset is added to every weight.",
    "filter_offset",
    source=f"TFLite Micro's CMSIS-NN kernels; {RULING}",
)


def _draw_sizes(dice: Dice, *names: str) -> dict[str, int]:
    return _shapes.channels(dice, {"h": 1, "w": 1}, *names)


def _dense(
    symbol: str, kind: str, scratch: Scratch | None, quant: Struct, **changes: Any
) -> Kernel:
    weights = Weights(kind, ("co", "depth"))
    bits, matrix, bias = weights.bits, weights.tensor(), weights.bias()
    fields: dict[str, Any] = {
        "input_offset": common.offset("input_offset", bits),
        "output_offset": common.offset("output_offset", bits, is_output=True),
        "activation": Struct(**common.limits(bits)),
    }
    requires: list[Any] = ["act_min <= act_max", common.is_quantized, weights.in_range]
    rules = [weights.headroom(), common.null_bias(is_documented="convolve" in symbol)]
    # The frameworks pass the other functions 0, or have no place for it.
    takes_offset = kind == "s8" and "convolve" not in symbol
    if takes_offset:
        fields["filter_offset"] = Defaulted("filter_offset", "int32_t", -127, 128)
        rules.insert(0, _FILTER_OFFSET)
    if "wrapper" in symbol:
        requires.append("not (per_channel and filter_offset)")
    params = Struct("cmsis_nn_fc_params", **fields)
    if "convolve" in symbol:
        params = Struct(
            "cmsis_nn_conv_params", **fields, stride=Struct(h=1, w=1), dilation=Struct(h=1, w=1)
        )
    before = []
    if scratch and scratch.query and scratch.query.symbol == _S8_QUERY:
        offsets = fields["input_offset"], fields["filter_offset"]
        summed = scratch, "depth", "co", matrix, *offsets, bias
        before.append(Call("arm_vector_sum_s8", *summed, fills=scratch))

    def draw(dice: Dice) -> dict[str, Any]:
        sizes = _draw_sizes(dice, "depth", "co")
        if "convolve" in symbol and "depth" in sizes:
            sizes["depth"] = -(-sizes["depth"] // 4) * 4
        if takes_offset and dice.chance(0.75):
            sizes["filter_offset"] = 0
        elif "wrapper" in symbol:
            sizes["per_channel"] = 0
        return sizes | _scales.draw_limits(dice, bits)

    family = replace(
        CMSIS,
        text="out is each row of x times the weights, plus the bias, requantized and clamped.",
        axes={"n": range(1, 1025), "depth": SIZE, "co": SIZE},
        args=[
            *(context(scratch), params, quant, _INPUT_DIMS, Input("x", element(bits), "n depth")),
            *(_FILTER_DIMS, matrix, dims(c="co"), bias),
            *(dims("n", c="co"), Output("out", element(bits), "n co")),
        ],
        before=before,
        requires=requires,
        reference=weights.reference(
            lambda values, *rest: _reference.fully_connected(values["x"], *rest)
        ),
        draw=draw,
        adjust=weights.scales,
        workload={"n": 1, "depth": 128, "co": 32} | ({"filter_offset": 0} if takes_offset else {}),
        rules=rules,
    )
    return family.kernel(symbol, **changes)


def _one_scale() -> Struct:
    return Struct(_PER_TENSOR, multiplier=common.multiplier(), shift=common.shift())


def _matmul(bits: int) -> Kernel:
    """In `lhs_shared` and `rhs_shared`, bit 1 broadcasts that side's batch and 2 its height."""
    wide, ctype = bits == 16, element(bits)
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    offsets: dict[str, Any] = {
        "input_offset": common.offset("input_offset", bits),
        "filter_offset": common.offset("rhs_offset", bits),
        "output_offset": common.offset("output_offset", bits, is_output=True),
    }
    output_dims = dims("n", "h", "rows", "co")
    # TFLite Micro asks before it stacks the matrices that share a right side.
    queried_dims = dims(
        given("query_n", otherwise="n"),
        given("query_h", otherwise="h"),
        given("query_rows", otherwise="rows"),
        "co",
    )

    def sums_of(values: Values) -> _scales.Sums:
        rows = values["rhs"].reshape(-1, values["depth"])
        return _scales.Sums(values["lhs"], values["input_offset"], rows, values["rhs_offset"])

    def reach(values: Values, sums: _scales.Sums | None = None) -> Array:
        sources = _FACTORS(values)
        return _scales.remembered(values, "reach", sources, lambda: (sums or sums_of(values)).reach)

    def in_range(values: Values) -> bool:
        """The sums, and the sums times 2^shift, stay inside 32 bits."""
        return _scales.Peaks(reach(values), None, values["shift"]).are_in_range(wide=wide)

    def scales(values: Values, dice: Dice) -> dict[str, Any]:
        loud = "loudest" in values
        data = {side: np.full_like(values[side], low) for side in ("lhs", "rhs") if loud}
        values = {**values, **data} if data else values
        reach(values, sums := sums_of(values))
        drawn = _scales.draw_scales(dice, sums, bits, bias_bits=0, shared=True, loud=loud)
        return data | {key: drawn[key][0] for key in ("multiplier", "shift")}

    def draw(dice: Dice) -> dict[str, Any]:
        lhs, rhs = dice.pick(_SHARINGS)
        outer = {axis: dice.between(1, 3) for axis in "nh"}
        return outer | _draw_sizes(dice, "depth", "co") | {"lhs_shared": lhs, "rhs_shared": rhs}

    return CMSIS.kernel(
        f"arm_batch_matmul_s{bits}",
        text="out is each row of lhs times each row of rhs, with batches and heights broadcast.",
        axes={"n": range(1, 1025), "h": range(1, 1025), "rows": SIZE, "co": SIZE, "depth": SIZE},
        unpassed=[Scalar(f"{side}_shared", "int32_t", 0, 3) for side in ("lhs", "rhs")],
        derive={
            **{
                f"{side}_{axis}": f"1 if {side}_shared & {bit} else {axis}"
                for side in ("lhs", "rhs")
                for axis, bit in (("n", 1), ("h", 2))
            },
            **{"act_min": low, "act_max": high},
        },
        args=[
            context(None if wide else queried(_S8_QUERY, queried_dims)),
            Struct(
                "cmsis_nn_bmm_params",
                # TFLite Micro passes the model's flags, having transposed the data already.
                adj_x=Defaulted("adj_x", "bool"),
                adj_y=Defaulted("adj_y", "bool"),
                fc_params=Struct(**offsets, activation=Struct(min=low, max=high)),
            ),
            _one_scale(),
            *(
                dims("lhs_n", "lhs_h", "rows", "depth"),
                Input("lhs", ctype, "lhs_n lhs_h rows depth"),
            ),
            *(dims("rhs_n", "rhs_h", "co", "depth"), Input("rhs", ctype, "rhs_n rhs_h co depth")),
            *(output_dims, Output("out", ctype, "n h rows co")),
        ],
        requires=["not lhs_shared & rhs_shared", common.is_quantized, in_range],
        reference=lambda values: _reference.batch_matmul(
            values["lhs"], values["rhs"], common.scaling(values, wide=wide), values["rhs_offset"]
        ),
        draw=draw,
        adjust=scales,
        workload={"n": 1, "h": 1, "rows": 16, "co": 16, "depth": 32},
        rules=[
            common.headroom(
                lambda values: _scales.Peaks(reach(values), None, values["shift"]).may_fill_last_bit
            )
        ],
    )


_EITHER_SCALE = Struct(
    "cmsis_nn_quant_params",
    **common.per_channel("co if per_channel else 1"),
    is_per_channel=Scalar("per_channel", "int32_t", 0, 1),
)

KERNELS = [
    _dense("arm_fully_connected_wrapper_s8", "s8", queried(_S8_QUERY, _FILTER_DIMS), _EITHER_SCALE),
    _dense("arm_fully_connected_s8", "s8", queried(_S8_QUERY, _FILTER_DIMS), _one_scale()),
    _dense(
        "arm_fully_connected_s16",
        "s16",
        queried("arm_fully_connected_s16_get_buffer_size", _FILTER_DIMS),
        _one_scale(),
    ),
    _dense("arm_fully_connected_s4", "s4", None, _one_scale()),
    # TFLite Micro calls it only for a fully connected layer, and with that layer's dims.
    _dense(
        "arm_convolve_1x1_s8_fast",
        "s8",
        queried("arm_convolve_1x1_s8_fast_get_buffer_size", _INPUT_DIMS),
        Struct("cmsis_nn_per_channel_quant_params", **common.per_channel()),
        axes={"n": range(1, 1025), "depth": range(4, 2**15, 4), "co": SIZE},
    ),
    CMSIS.kernel(
        "arm_vector_sum_s8",
        text="out is the bias, plus input_offset times each row's total of weight + filter_offset.",
        source=common.HEADER,
        axes={"depth": range(1, 2**14), "co": SIZE},
        args=[
            *(
                Output("out", "int32_t", "co"),
                "depth",
                "co",
                Input("weights", "int8_t", "co depth"),
            ),
            *(common.offset("input_offset", 8), common.offset("filter_offset", 8)),
            Input("bias", "int32_t", "co", -(2**30), 2**30, optional=True),
        ],
        reference=_reference.vector_sum,
        draw=lambda dice: _draw_sizes(dice, "depth", "co"),
        workload={"depth": 128, "co": 32},
        rules=[common.null_bias()],
    ),
    *map(_matmul, (8, 16)),
]
