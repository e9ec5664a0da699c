"""SVDF and the LSTM in integers, with the LSTM's kernel sums and the activations."""

from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _scales, _shapes
from npucheck.apis.cmsis_nn._arithmetic import Quantization, clamped, requantize
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, context, dims, element, queried
from npucheck.apis.cmsis_nn._recurrence import GATES, Lstm, aged, by_unit, curve, products
from npucheck.core._case import Array, greatest
from npucheck.core._requirement import Level
from npucheck.kernel import Call, Constant, InOut, Input, Output, Scalar, Scratch, Struct
from npucheck.kernel._arguments import Field, Slice
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._rules import Alternative, Special
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_BATCHES = range(1, 1025)
_SIDES = {"x": "input", "h": "hidden"}
_MOST_GATE_SHIFT = 7
# By side, the names of each gate's multiplier and shift.
_MULTIPLIERS, _SHIFTS = (
    {side: [f"{side}_{what}{number}" for number in range(len(GATES))] for side in _SIDES}
    for what in ("multiplier", "shift")
)
_OF_THE_GATES = itemgetter("x", "input_offset", "input_weights", "output_offset", "hidden_weights")


def _multiplier(name: str) -> Scalar:
    return Scalar(name, "int32_t", common.LEAST_MULTIPLIER)


def _scale(name: str) -> Struct:
    fields: dict[str, Any] = {"multiplier": _multiplier(f"{name}multiplier")}
    return Struct("cmsis_nn_per_tensor_quant_params", **fields, shift=common.shift(f"{name}shift"))


def _fits(reach: Array, shift: Any) -> bool:
    """Sums of that size stay inside 32 bits, and once shifted inside 31."""
    peaks = _scales.Peaks(reach, None, shift)
    return peaks.are_in_range() and not peaks.may_fill_last_bit


def _typical(sums: Array) -> float:
    return float(np.abs(sums).sum()) / sums.size


def _shift_for(dice: Dice, typical: float, reach: float, bits: int, most: int = 30) -> int:
    return int(_scales.draw_shifts(dice, typical, 2.0 * reach, bits, most))


def _reach(x: Array, offset: int, weights: Array) -> Array:
    """The most that the products can total, in any order, and with the offset apart."""
    sizes = np.abs(weights.astype(np.float64)).swapaxes(-1, -2)
    return np.asarray((np.abs(x.astype(np.float64)) + float(abs(offset))) @ sizes)


def svdf_tensors(ctype: str, of_state: str, of_bias: str, *limits: float) -> list[Field]:
    """The arguments that follow the parameters."""
    return [
        *(dims("n", "features"), Input("x", ctype, "n features", *limits)),
        *(dims("n", "filters * memory"), InOut("state", of_state, "n filters memory", *limits)),
        dims("filters", "features"),
        Input("feature_weights", ctype, "filters features", *limits),
        *(dims("filters", "memory"), Input("time_weights", of_state, "filters memory", *limits)),
        *(dims("units"), Input("bias", of_bias, "units", *limits, optional=True)),
        *(dims("n", "units"), Output("out", ctype, "n units")),
    ]


def svdf_scratch(size: int) -> list[Scratch]:
    """As TFLite Micro sizes them, since they have no query."""
    return [
        Scratch(f"{size} * n * {axis}", name=f"by_{axis[:-1]}") for axis in ("filters", "units")
    ]


def draw_svdf(dice: Dice) -> dict[str, Any]:
    drawn = {
        "n": dice.pick((1, 1, 2, 3)),
        "rank": dice.pick((1, 1, 2, 3)),
        "memory": dice.count(18),
    }
    return drawn | _shapes.channels(dice, {"h": 4, "w": 4}, "features", "units")


SVDF = replace(
    CMSIS,
    text="Each filter's state drops its oldest sum and gains the newest. out weighs them by age.",
    axes={"n": _BATCHES, "features": SIZE, "units": SIZE, "rank": range(1, 9), "memory": _BATCHES},
    derive={"filters": "units * rank"},
    workload={"n": 1, "features": 32, "units": 32, "rank": 1, "memory": 8},
    rules=[common.null_bias()],
)


def _newest(values: Values) -> Array:
    """Before they saturate."""
    x, weights = values["x"], values["feature_weights"]
    zero, *scale = map(values.get, ("input_zero", "state_multiplier", "state_shift"))
    rounding = values["profile"].rounding
    return _scales.remembered(
        values,
        "newest",
        (x, weights, zero, *scale, rounding),
        lambda: requantize(
            products(x.astype(np.int64) - zero, weights), scale[0], scale[1], rounding
        ),
    )


def _next_state(values: Values) -> Array:
    state = values["state"]
    return aged(state.astype(np.int64), clamped(_newest(values), None, state.dtype))


def _svdf_outputs(values: Values) -> dict[str, Array]:
    state, bias = _next_state(values), 0 if values["bias"] is None else values["bias"]
    sums = by_unit(state * values["time_weights"], values["rank"]) + bias
    return {"state": state, "out": common.scaling(values).finish(sums, np.dtype(np.int8))}


def _feature_reach(values: Values) -> Array:
    sources = values["x"], values["input_zero"], values["feature_weights"]
    return _scales.remembered(values, "reach", sources, lambda: _reach(*sources))


def _svdf_in_range(values: Values) -> bool:
    """The sums stay inside 32 bits, and the sums times 2^shift inside 31."""
    if not _fits(_feature_reach(values), values["state_shift"]):
        return False
    bias = 0 if values["bias"] is None else np.abs(values["bias"].astype(np.int64))
    reach = by_unit(np.abs(_next_state(values) * values["time_weights"]), values["rank"])
    return _fits(reach + bias, values["shift"])


def _svdf_scales(values: Values, dice: Dice) -> dict[str, Any]:
    x, zero, weights = values["x"], values["input_zero"], values["feature_weights"]
    sums, bits = products(x.astype(np.int64) - zero, weights), 8 * values["state"].itemsize
    shift = _shift_for(dice, _typical(sums), greatest(_feature_reach(values)), bits)
    chosen: dict[str, Any] = {"state_shift": shift}
    # Two full 16-bit numbers leave no room to add.
    excess = 2 * bits + (values["memory"] * values["rank"]).bit_length() - 32
    chosen["time_weights"] = times = values["time_weights"] >> max(0, excess)
    newest = clamped(requantize(sums, values["state_multiplier"], shift), None, times.dtype)
    terms = aged(values["state"].astype(np.int64), newest) * times
    typical, reach = (
        _typical(by_unit(terms, values["rank"])),
        by_unit(np.abs(terms), values["rank"]),
    )
    most = int(typical) + 1
    if values["bias"] is not None:
        chosen["bias"] = dice.rng.integers(-most, most + 1, values["units"])
    return chosen | {"shift": _shift_for(dice, typical, greatest(reach) + most, 8)}


def _overflows_the_state(values: Values) -> bool:
    return bool(values["wide_limits"]) and np.abs(_newest(values) + 0.5).max() > 128


def _svdf(symbol: str, bits: int) -> Kernel:
    tensors = svdf_tensors("int8_t", element(bits), "int32_t")
    zero, reach = Scalar("input_zero", "int32_t", -128, 127), str(2 ** (bits - 1))
    leading: list[Field] = list(map(context, svdf_scratch(4)))
    changes: dict[str, Any] = {}
    if bits == 8:
        sums = queried(f"{symbol}_get_buffer_size", tensors[4])
        leading.insert(0, context(sums))
        summed = sums, "features", "filters", tensors[5], "-input_zero", 0, Constant("NULL")
        text = (
            "The state saturates at 8 bits when input_activation has the limits of 16, as TFLite "
            "Micro passes them. A failure is a gap between the two projects."
        )
        saturates = Special("state-saturates", text, _overflows_the_state, Level.MUST, common.TFLM)
        reach = "(32768 if wide_limits else 128)"
        changes = {
            "before": [Call("arm_vector_sum_s8", *summed, fills=sums)],
            "unpassed": [Scalar("wide_limits", "bool")],
            "rules": [saturates, *SVDF.rules],
        }
    params = Struct(
        "cmsis_nn_svdf_params",
        rank="rank",
        input_offset=zero,
        output_offset=common.offset("output_offset", 8, is_output=True),
        input_activation=Struct(min=f"-{reach}", max=f"{reach} - 1"),
        output_activation=Struct(**common.limits(8)),
    )
    return SVDF.kernel(
        symbol,
        args=[*leading, params, _scale("state_"), _scale(""), *tensors],
        requires=["act_min <= act_max", "filters < 2**15", _svdf_in_range],
        reference=_svdf_outputs,
        draw=lambda dice: (
            draw_svdf(dice)
            | _scales.draw_limits(dice, 8)
            | {name: _scales.draw_multiplier(dice) for name in ("multiplier", "state_multiplier")}
        ),
        adjust=_svdf_scales,
        **changes,
    )


def draw_lstm(dice: Dice) -> dict[str, Any]:
    drawn = {"n": dice.pick((1, 1, 2, 3)), "steps": dice.pick((1, 2, 2, 3, 4))}
    if dice.large:
        return drawn
    # One is short, so that the weights of eight matrices fit a small target.
    drawn |= {"features": dice.between(1, 9), "units": dice.between(1, 9)}
    return drawn | {dice.pick(("features", "units")): _shapes.length(dice, may_be_long=False)}


LSTM = replace(
    CMSIS,
    text="out is the hidden state after each time step, from a state of zeros.",
    axes={"n": _BATCHES, "steps": _BATCHES, "features": SIZE, "units": range(1, 513)},
    workload={"n": 1, "steps": 4, "features": 16, "units": 16},
)
LSTM_SIZES: dict[str, Any] = {
    "time_major": Scalar("time_major", "int32_t", 0, 1),
    **{"batch_size": "n", "time_steps": "steps", "input_size": "features", "hidden_size": "units"},
}
OUTER = ["steps if time_major else n", "n if time_major else steps"]


def lstm_context(ctype: str, size: int) -> Struct:
    names = ("temp1", "temp2", "cell_state")
    fields: dict[str, Any] = {name: Scratch(f"{size} * n * units", name=name) for name in names}
    return Struct(ctype, writable=True, **fields)


def by_step(array: Array, values: Values) -> Array:
    """With the steps as its first axis. It is its own inverse."""
    return array if values["time_major"] else array.swapaxes(0, 1)


def _by_gate(values: Values, names: list[str]) -> Array:
    return np.array([values[name] for name in names])[:, None]


def _run_lstm(values: Values) -> list[Array]:
    rounding = values["profile"].rounding
    from_input, from_hidden = (
        Quantization(
            *(_by_gate(values, _MULTIPLIERS[side]), _by_gate(values, _SHIFTS[side])),
            input_offset=values["input_offset"],
            rounding="wide" if values["x"].itemsize == 2 else rounding,
        )
        for side in _SIDES
    )
    layer = Lstm(
        values["input_weights"],
        values["hidden_weights"],
        values["bias"],
        from_input,
        from_hidden,
        values["cell_power"],
        values["cell_clip"],
        Quantization(
            values["multiplier"], values["shift"], 0, values["output_offset"], None, rounding
        ),
    )
    return [by_step(outputs, values) for outputs in layer.run(by_step(values["x"], values))]


def _gate_reaches(values: Values) -> dict[str, Array]:
    """By gate and unit, the most that each side's sums can be."""
    x, offset, weights, zero, hidden_weights = sources = _OF_THE_GATES(values)

    def reaches() -> tuple[Array, Array]:
        loudest = np.abs(x.astype(np.int64)).max(axis=(0, 1))
        hidden = np.full(values["units"], 2 ** (8 * x.itemsize - 1))
        return _reach(loudest, offset, weights), _reach(hidden, zero, hidden_weights)

    of_x, of_h = _scales.remembered(values, "reach", sources, reaches)
    return {"x": of_x + np.abs(values["bias"].astype(np.float64)), "h": of_h}


def _lstm_in_range(values: Values) -> bool:
    """The sums stay inside 32 bits, and the sums times 2^shift inside 31."""
    reaches = _gate_reaches(values)
    return all(_fits(reaches[side], _by_gate(values, _SHIFTS[side])) for side in _SIDES)


def _lstm_scales(values: Values, dice: Dice) -> dict[str, Any]:
    """Such that each side moves a gate's sum by about 1, and the output fills its type."""
    x, units = values["x"], values["units"]
    bits = 8 * x.itemsize
    hidden = dice.rng.integers(-(2 ** (bits - 3)), 2 ** (bits - 3), units)
    sums = {
        "x": products(x[0].astype(np.int64) + values["input_offset"], values["input_weights"]),
        "h": products(hidden[None], values["hidden_weights"]),
    }
    typical = {side: np.abs(each).sum((0, 2)) / each[:, 0].size for side, each in sums.items()}
    most = typical["x"].astype(np.int64)[:, None] + 1
    chosen: dict[str, Any] = {"bias": dice.rng.integers(-most, most + 1, (len(GATES), units))}
    reaches, gate_bits = _gate_reaches({**values, **chosen}), dice.pick((13, 14, 14, 14, 16))
    for side in _SIDES:
        sizes = typical[side].tolist(), reaches[side].max(1).tolist()
        for multiplier, shift, usual, reach in zip(
            _MULTIPLIERS[side], _SHIFTS[side], *sizes, strict=True
        ):
            chosen[shift] = _shift_for(dice, usual, reach, gate_bits, _MOST_GATE_SHIFT)
            chosen[multiplier] = _scales.draw_multiplier(dice)
    chosen["multiplier"] = _scales.draw_multiplier(dice)
    return chosen | {"shift": bits - 31 + dice.pick((0, 0, 1, 1, 2))}


def _lstm(bits: int) -> Kernel:
    weights = {
        "x": Input("input_weights", "int8_t", "4 units features"),
        "h": Input("hidden_weights", "int8_t", "4 units units"),
    }
    bias = Input("bias", element(4 * bits), "4 units")
    bias._is_drawn = False
    sums = {side: Scratch(f"{2 * bits} * units", name=f"{_SIDES[side]}_sums") for side in _SIDES}
    gates: dict[str, Any] = {}
    for number, gate in enumerate(GATES):
        fields: dict[str, Any] = {"bias": Slice(bias, number, len(GATES))}
        for side, word in _SIDES.items():
            fields[f"{word}_multiplier"] = _multiplier(_MULTIPLIERS[side][number])
            fields[f"{word}_shift"] = common.shift(_SHIFTS[side][number], _MOST_GATE_SHIFT)
            fields[f"{word}_weights"] = Slice(weights[side], number, len(GATES))
            fields[f"{word}_effective_bias"] = Slice(sums[side], number, len(GATES))
        gates[f"{gate}_gate"] = Struct(**fields, activation_type=Constant(str(int(gate == "cell"))))
    input_offset = common.offset("input_offset", bits)
    params = Struct(
        "cmsis_nn_lstm_params",
        **LSTM_SIZES,
        input_offset=input_offset,
        forget_to_cell_multiplier=2**30,
        forget_to_cell_shift=-14,
        input_to_cell_multiplier=2**30,
        input_to_cell_shift="-29 - cell_power",
        cell_clip=Scalar("cell_clip", "int32_t", 0, 2**15 - 1),
        cell_scale_power=Scalar("cell_power", "int32_t", -15, -9, plain=-12),
        output_multiplier=_multiplier("multiplier"),
        output_shift=common.shift(most=-1),
        output_offset=common.offset("output_offset", bits, is_output=True),
        **gates,
    )
    summer, no_offset = ("arm_vector_sum_s8", [0]) if bits == 8 else ("arm_vector_sum_s8_s64", [])
    summed: dict[str, list[Field]] = {
        "x": ["features", "4 * units", weights["x"], input_offset, *no_offset, bias],
        "h": ["units", "4 * units", weights["h"], "-output_offset", *no_offset, Constant("NULL")],
    }
    run = common.once_per_call(_run_lstm)

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = {"cell_clip": dice.pick((0, 0, 2**15 - 1, dice.count(2**14)))}
        is_centered = bits == 8 and dice.chance(0.7)
        return (
            draw_lstm(dice)
            | drawn
            | ({"output_offset": dice.between(-8, 8)} if is_centered else {})
        )

    return LSTM.kernel(
        f"arm_lstm_unidirectional_s{bits}",
        args=[
            Input("x", element(bits), [*OUTER, "features"]),
            Output("out", element(bits), [*OUTER, "units"]),
            *(params, lstm_context("cmsis_nn_lstm_context", 2)),
        ],
        before=[Call(summer, sums[side], *summed[side], fills=sums[side]) for side in _SIDES],
        requires=[_lstm_in_range],
        reference=lambda values: run(values)[0],
        draw=draw,
        adjust=_lstm_scales,
        rules=[
            Alternative(
                "gate-saturation",
                "The hidden state's part of a gate's sum may saturate before it is added, as in "
                "TFLite Micro, or only with the whole sum.",
                lambda values: len(run(values)) > 1,
                reference=lambda values: run(values)[1],
                choices=("saturates each part", "saturates only with the sum"),
            )
        ],
    )


def _wide_sums(weights: Array, bias: Array | None, input_offset: int) -> Array:
    return np.asarray(input_offset * weights.sum(axis=1) + (0 if bias is None else bias))


def _rectifier(symbol: str, bits: int, most: int | None) -> Kernel:
    return CMSIS.kernel(
        symbol,
        text=f"x becomes itself, clamped to 0 {f'and {most}' if most else 'from below'}.",
        source=common.HEADER,
        returns=None,
        axes={"n": range(1, 2**16)},
        args=[InOut("x", element(bits), "n"), "n"],
        reference=lambda x: x.clip(0, most),
        workload={"n": 200},
    )


KERNELS = [
    _svdf("arm_svdf_s8", 8),
    _svdf("arm_svdf_state_s16_s8", 16),
    *map(_lstm, (8, 16)),
    CMSIS.kernel(
        "arm_vector_sum_s8_s64",
        text="out is the bias, plus input_offset times each row's total of weights.",
        source=common.HEADER,
        axes={"columns": range(1, 2**14), "co": SIZE},
        args=[
            *(Output("out", "int64_t", "co"), "columns", "co"),
            *(Input("weights", "int8_t", "co columns"), common.offset("input_offset", 8)),
            Input("bias", "int64_t", "co", -(2**46), 2**46, optional=True),
        ],
        reference=_wide_sums,
        workload={"columns": 128, "co": 32},
        rules=[common.null_bias()],
    ),
    CMSIS.kernel(
        "arm_nn_activation_s16",
        text="out is the logistic function or tanh of x, interpolated in TFLite Micro's table.",
        source=common.HEADER,
        axes="n",
        args=[
            *(Input("x", "int16_t", "n"), Output("out", "int16_t", "n"), "n"),
            *(Scalar("left_shift", "int32_t", -3, 2), Scalar("is_tanh", "int32_t", 0, 1)),
        ],
        reference=lambda x, left_shift, is_tanh: curve(x, left_shift, is_tanh=is_tanh),
        workload={"n": 200},
    ),
    _rectifier("arm_relu_q7", 8, None),
    _rectifier("arm_relu_q15", 16, None),
    _rectifier("arm_relu6_s8", 8, 6),
]
