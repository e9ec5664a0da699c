"""Operators that carry a state from one invoke to the next: SVDF and the LSTM."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from tflite import ActivationFunctionType as Activation

from npucheck.apis.cmsis_nn._bounds import next_cell, product_of
from npucheck.apis.cmsis_nn._recurrence import aged, by_unit
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    ROUNDOFF,
    Allowed,
    Evaluation,
    exactly,
    limits_of,
    no_reference_for,
    require_same_scales,
    require_small,
    sum_error,
)
from npucheck.apis.tflite.models._operator import (
    SIZE,
    Declaration,
    Definition,
    Draft,
    Scale,
    activation,
    channels,
    data,
    flag,
    number,
    quantization,
    quantized,
    zero_point,
)
from npucheck.apis.tflite.models._unary import logistic
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.search._parameters import Argument, Input, Scalar

_NARROW_STATE = "int8 with int8 state"

# The places of an LSTM's inputs. The gates go in the order input, forget, cell and output.
_FROM_INPUT, _FROM_HIDDEN, _BIASES, _HIDDEN, _CELL = 1, 5, 12, 18, 19
_MOST_STEPS = 4096
_EXTRAS = (9, 10, 11, 16, 17, 20, 21, 22, 23)
# A quantized gate's sum is an int16 of this scale.
_GATE_STEP, _GATE_REACH = 2.0**-12, 8
# How far a logistic function and a tanh may be off, for quantized layers and for floats.
_CURVE_ERRORS = {True: (8 * 2.0**-15, 16 * 2.0**-15), False: (12 * ROUNDOFF, 12 * ROUNDOFF)}
_CURVES: dict[int, Callable[[Array], Array]] = {
    Activation.TANH: np.tanh,
    Activation.RELU_N1_TO_1: lambda x: x.clip(-1, 1),
    Activation.RELU6: lambda x: x.clip(0, 6),
}
# Added to a pair of bounds, it moves them apart.
_APART = np.array([-1, 1]).reshape(2, 1, 1)


def _real_state(e: Evaluation, tensor: Tensor, shape: tuple[int, ...]) -> Array:
    """The bounds of the numbers that it stands for, which are 0 after a load."""
    return np.reshape(e.state[tensor], (2, *shape)) if tensor in e.state else np.zeros((2, *shape))


def _real_limits(tensor: Tensor) -> tuple[float, float]:
    if not tensor.is_quantized:
        return -math.inf, math.inf
    low, high = ((each - tensor.zero_point) * tensor.scale for each in limits_of(tensor.dtype))
    return low, high


def _svdf(e: Evaluation) -> Allowed:
    """Each filter keeps its last few sums over the features, and weighs them by their age."""
    x, features, times, state = map(e.layer.input, (0, 1, 2, 4))
    if e.dtype(0, 1, among="int8 float32") == "float32":
        e.dtype(2, 4, among="float32")
    elif times.dtype != state.dtype or features.scales.size > 1:
        raise no_reference_for(x, times, state)
    require_small((x.shape[0], max(times.size, features.shape[0])))
    if not x.is_quantized or e.numerics.close:
        return _real_svdf(e)
    numerics, shape = e.numerics, (x.shape[0], *times.shape)
    ratio = numerics.ratio([x.scale, features.scale], state.scale)
    newest = numerics.rescaled(e.centered(0) @ e.centered(1).T, ratio)
    least, most = (each - state.zero_point for each in limits_of(state.dtype))
    older = e.state[state].low if state in e.state else np.zeros(shape, np.int64)
    memory = aged(older, newest.clip(least, most))
    e.state[state] = exactly(memory)
    sums = _by_unit(e, memory * e.centered(2)) + (e.array(3) if e.layer.optional(3) else 0)
    ratio = numerics.ratio([state.scale, times.scale], e.layer.output.scale)
    return e.requantized(sums, ratio)


def _by_unit(e: Evaluation, products: Array) -> Array:
    return by_unit(products, e.layer.option("Rank"))


def _real_svdf(e: Evaluation) -> Allowed:
    x, features, times, state = e.real(0), e.real(1), e.real(2), e.layer.input(4)
    error: Any = sum_error(x.shape[1], np.abs(x) @ np.abs(features).T)
    bias: Any = e.array(3).astype(np.float64) if e.layer.optional(3) else 0
    if state.is_quantized:
        error, bias = state.scale, bias * state.scale * e.layer.input(2).scale
    newest = np.clip(x @ features.T + _APART * error, *_real_limits(state))
    older = _real_state(e, state, (len(x), *times.shape))
    low, high = aged(older, newest)
    e.state[state] = Allowed(low, high)
    magnitude = _by_unit(e, np.maximum(-low, high) * np.abs(times)) + np.abs(bias)
    error = sum_error(e.layer.option("Rank") * times.shape[1] + 1, magnitude)
    error += _by_unit(e, (high - low) / 2 * np.abs(times))
    return e.near(_by_unit(e, (low + high) / 2 * times) + bias, error)


def _lstm(e: Evaluation) -> Allowed:
    """Bounds on the real-valued result. Only those of the cell are carried from step to step.

    The hidden state is the output, so it is taken from the device.
    """
    layer, dtype = e.layer, e.dtype(0, _HIDDEN)
    hidden, cell, y = layer.input(_HIDDEN), layer.input(_CELL), layer.output
    _require_plain_lstm(e, dtype)
    order = (0, 1, 2) if layer.option("TimeMajor") else (1, 0, 2)
    x = e.real(0).transpose(order)
    shape, is_quantized = (x.shape[1], y.shape[2]), dtype != "float32"
    if len(x) > _MOST_STEPS:
        raise UncheckableError(f"too large: it has over {_MOST_STEPS:,} steps")
    gates = _Gates(e)
    h, c = _real_state(e, hidden, shape)[0], _real_state(e, cell, shape)
    given = e.known[y].transpose(order) if y in e.known else None
    least, most = _real_limits(cell)
    if (clip := layer.option("CellClip")) > 0:
        least, most = max(least, -clip), min(most, clip)
    # What two products lose by rounding, and the clip by being a whole number of steps.
    rounding = 2 * cell.scale if is_quantized else 0
    found = []
    for step, features in enumerate(x):
        *moving, shown = gates.at(features, h)
        c = next_cell(moving, c, (least, most), ROUNDOFF, rounding)
        low, high = product_of(shown, gates.curve(c) + _APART * _CURVE_ERRORS[is_quantized][1])
        found.append(e.between(low - 8 * ROUNDOFF, high + 8 * ROUNDOFF, 1, Activation.NONE))
        h = (found[-1].value if given is None else given[step]).astype(np.float64)
        h = (h - y.zero_point) * y.scale if is_quantized else h
    e.state[hidden], e.state[cell] = exactly(h), Allowed(*c)
    return Allowed(*(np.stack(each).transpose(order) for each in zip(*found, strict=True)))


def _require_plain_lstm(e: Evaluation, dtype: str) -> None:
    layer = e.layer
    if any(map(layer.optional, _EXTRAS)) or layer.option("DiagonalRecurrentTensors"):
        raise UncheckableError("it has peepholes, a projection or layer normalization")
    if layer.option("FusedActivationFunction") not in (
        _CURVES if dtype == "float32" else [Activation.TANH]
    ):
        raise UncheckableError("npucheck has no reference for it with this activation")
    weights, cell = layer.input(_FROM_INPUT + 1), layer.input(_CELL)
    expected = ("float32", "float32") if dtype == "float32" else ("int8", "int16")
    if (weights.dtype, cell.dtype) != expected or weights.scales.size > 1:
        raise no_reference_for(layer.input(0), weights, cell)
    require_same_scales(layer.input(_HIDDEN), layer.output)
    if layer.output not in e.known and not e.simulates:
        raise UncheckableError("an LSTM can only be judged with its own output in view")


class _Gates:
    """An LSTM's weights, side by side. With no input gate, that is 1 less the forget gate."""

    def __init__(self, e: Evaluation) -> None:
        x, gates = e.layer.input(0), range(0 if e.layer.optional(_FROM_INPUT) else 1, 4)
        self._count, self._dtype = len(gates), x.dtype
        self._weights = [
            np.concatenate([e.real(first + gate) for gate in gates]).T
            for first in (_FROM_INPUT, _FROM_HIDDEN)
        ]
        biases = [e.array(_BIASES + gate).astype(np.float64) for gate in gates]
        if x.is_quantized:
            scales = [x.scale * e.layer.input(_FROM_INPUT + gate).scale for gate in gates]
            biases = [bias * scale for bias, scale in zip(biases, scales, strict=True)]
        self._bias = np.concatenate(biases)
        require_small((x.size // x.shape[2], self._weights[0].shape[1]))
        self.curve = _CURVES[e.layer.option("FusedActivationFunction")]

    def at(self, x: Array, h: Array) -> list[Array]:
        """The bounds of the input, forget, cell and output gates."""
        sums = self._sums(x, h).reshape(2, len(x), self._count, -1).transpose(2, 0, 1, 3)
        of_logistic, of_tanh = _CURVE_ERRORS[self._dtype != "float32"]
        gates = list(logistic(sums) + _APART * of_logistic)
        gates[-2] = self.curve(sums[-2]) + _APART * of_tanh
        return gates if self._count == 4 else [1 - gates[0][::-1] + _APART * of_logistic, *gates]

    def _sums(self, x: Array, h: Array) -> Array:
        one, other = x @ self._weights[0] + self._bias, h @ self._weights[1]
        if self._dtype == "float32":
            magnitude = np.abs(x) @ np.abs(self._weights[0]) + np.abs(h) @ np.abs(self._weights[1])
            error = sum_error(x.shape[1] + h.shape[1] + 1, magnitude + np.abs(self._bias))
            return np.asarray(one + other + _APART * error)
        # Runtimes saturate the first part, or both parts, or only their sum.
        first, second = (each.clip(-_GATE_REACH, _GATE_REACH) for each in (one, other))
        ways = np.array([one + other, first + other, first + second])
        ways = np.concatenate([ways, ways.clip(-_GATE_REACH, _GATE_REACH)])
        rounding = _GATE_STEP * (2 if self._dtype == "int8" else 4)
        return np.asarray(np.array([ways.min(axis=0), ways.max(axis=0)]) + _APART * rounding)


def _stored(array: Array, scale: float | None) -> Tensor:
    tensor = quantized(array.dtype.name, array.shape, scale)
    tensor.data = array
    return tensor


def _variable(dtype: str, shape: tuple[int, ...], scale: float | None, zero: int = 0) -> Tensor:
    tensor = quantized(dtype, shape, scale, zero)
    tensor.is_variable = True
    return tensor


def _svdf_layer(draft: Draft) -> Layer:
    """The two gains say how well the sums fill the state, and then the output."""
    x, times = draft.x((draft["n"], draft["c"])), draft["times"]
    y = draft.tensor("y", (draft["n"], draft["units"]))
    of_features = of_times = of_state = of_bias = None
    bias = draft["bias"]
    if x.is_quantized:
        reach, terms = limits_of(times.dtype.name)[1], draft["memory"] * draft["rank"]
        of_state = 16 / reach
        of_features = 16 * draft["state_gain"] / (x.scale * 2**14 * draft["c"] ** 0.5)
        of_times = y.scale * 32 * draft["gain"] / (min(reach, 511) * terms**0.5)
        of_bias = float(np.float32(of_state) * np.float32(of_times))
        bias = None if bias is None else np.rint(bias * 16 * y.scale / of_bias).astype(np.int32)
        if draft["activation"] != Activation.RELU or y.zero_point != -128:
            draft.unusual = "it is a quantized SVDF whose output's range is not that of a RELU"
    zero = draft.values.get("state_zero", 0)
    state = _variable(times.dtype.name, (draft["n"], times.size), of_state, zero)
    inputs = [x, _stored(draft["features"], of_features), _stored(times, of_times)]
    rest = [None if bias is None else _stored(bias, of_bias), state]
    options = {"Rank": draft["rank"], "FusedActivationFunction": draft["activation"]}
    return draft.layer([*inputs, *rest], y, **options)


def _declare_svdf(types: str) -> Declaration:
    dtype = types.split()[0]
    of_times = {"int8": ("int16", 511), _NARROW_STATE: ("int8", 127)}.get(types, (dtype, 2))
    most = 127 if dtype == "int8" else 2
    parts: list[Argument] = [
        data("x", dtype, "n c"),
        Input("features", dtype, "units*rank c", -most, most),
        Input("times", of_times[0], "units*rank memory", -of_times[1], of_times[1]),
        Input("bias", "float", "units", -2, 2, optional=True),
        *(activation(), *quantization(dtype, "x"), *quantization(dtype, "y")),
    ]
    if dtype == "int8":
        parts += [Scale(name, 1 / 4, 8, (1, 4), 1) for name in ("state_gain", "gain")]
        parts += zero_point(of_times[0], "state")

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = {"n": dice.pick((1, 1, 2, 3)), "rank": dice.pick((1, 1, 2, 3))}
        drawn |= {"memory": dice.count(10), "c": channels(dice, 8), "invokes": dice.between(3, 5)}
        if dtype == "int8" and dice.chance(0.75):
            drawn |= {"activation": Activation.RELU, "y_zero": -128}
        return drawn | {"units": channels(dice, drawn["rank"] * max(drawn["c"], 16))}

    # No sum over so many products overflows.
    axes = {"n": range(1, 5), "c": SIZE, "units": SIZE, "rank": range(1, 4), "memory": range(1, 33)}

    def takes(shape: tuple[int, ...]) -> dict[str, int] | None:
        return dict(zip("nc", shape, strict=True)) if len(shape) == 2 else None

    return Declaration(axes, parts, _svdf_layer, draw, takes)


def _lstm_layer(draft: Draft) -> Layer:
    """`gain` is about the size of a gate's sum. `coupled` gates leave out the input gate."""
    n, steps, units, dtype = draft["n"], draft["steps"], draft["units"], draft.dtype
    outer = (steps, n) if draft["time_major"] else (n, steps)
    x, reach = draft.x((*outer, draft["c"])), 0 if dtype == "float32" else limits_of(dtype)[1] + 1
    scale = draft["y_span"] / reach if reach else None
    y = quantized(dtype, (*outer, units), scale, draft.values.get("y_zero", 0))
    inputs: list[Tensor | None] = [x, *[None] * 23]
    for gate in range(1 if draft["coupled"] else 0, 4):
        scales: list[Any] = [None] * 3
        bias = draft["bias"][gate]
        if reach:
            size = draft["gain"] * (1 + gate / 7) / (reach * 32)
            scales = [size / (x.scale * draft["c"] ** 0.5), size / (y.scale * units**0.5)]
            scales.append(float(np.float32(scales[0])) * x.scale)
            bias = np.rint(bias / scales[2]).astype(np.int32 if dtype == "int8" else np.int64)
        inputs[_FROM_INPUT + gate] = _stored(draft["weights"][gate], scales[0])
        inputs[_FROM_HIDDEN + gate] = _stored(draft["recurrent"][gate], scales[1])
        inputs[_BIASES + gate] = _stored(bias, scales[2])
    inputs[_HIDDEN] = _variable(dtype, (n, units), scale, y.zero_point)
    cell_scale = 2.0 ** -draft["cell_bits"] if reach else None
    inputs[_CELL] = _variable("int16" if reach else dtype, (n, units), cell_scale)
    options = {"CellClip": draft["cell_clip"], "TimeMajor": draft["time_major"]}
    curve = draft.values.get("activation", Activation.TANH)
    if curve != Activation.TANH:
        draft.unusual = "it is an LSTM whose activation is not tanh"
    layer = draft.layer(inputs, y, FusedActivationFunction=curve, **options)
    if reach:
        unused = (quantized("float32", [0], None) for _ in range(4))
        layer.intermediates = *unused, draft.tensor("", [0], like=y)
    return layer


def _declare_lstm(dtype: str) -> Declaration:
    kind, most = ("float", 1) if dtype == "float32" else ("int8", 127)
    parts: list[Argument] = [
        data("x", dtype, "n steps c", *((-4, 4) if dtype == "float32" else ())),
        Input("weights", kind, "4 units c", -most, most),
        Input("recurrent", kind, "4 units units", -most, most),
        Input("bias", "float", "4 units", -2, 2),
        *(flag("time_major"), flag("coupled"), *quantization(dtype, "x")),
        Scalar("cell_clip", "float", choices=(0, 10, 10, 1, 0.4)),
    ]
    if dtype == "float32":
        parts.append(Scalar("activation", "int32_t", choices=[*[Activation.TANH] * 9, *_CURVES]))
    else:
        parts += [Scale("gain", 1 / 4, 4, (1 / 2, 2), 1), Scale("y_span", 1 / 4, 2, (1 / 2, 1), 1)]
        parts += [number("cell_bits", 9, 15), *zero_point(dtype, "y")]

    def draw(dice: Dice) -> dict[str, Any]:
        drawn = {"n": dice.pick((1, 1, 2, 3)), "steps": dice.pick((1, 1, 2, 3, 4))}
        drawn |= {
            "c": channels(dice, 32),
            "units": channels(dice, 64),
            "coupled": dice.chance(0.08),
        }
        return drawn | ({"y_zero": dice.between(-8, 8)} if dtype == "int8" else {})

    def takes(shape: tuple[int, ...]) -> dict[str, Any] | None:
        if len(shape) != 3:
            return None
        return dict(zip(("n", "steps", "c"), shape, strict=True), time_major=False)

    axes = {"n": range(1, 5), "steps": range(1, 9), "c": range(1, 258), "units": range(1, 66)}
    return Declaration(axes, parts, _lstm_layer, draw, takes)


DEFINITIONS = {
    "SVDF": Definition(("int8", _NARROW_STATE, "float32"), _declare_svdf, _svdf),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Definition(("int8", "int16", "float32"), _declare_lstm, _lstm),
}
