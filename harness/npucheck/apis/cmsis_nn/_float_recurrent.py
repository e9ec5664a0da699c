"""SVDF and the LSTM in floats."""

from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import _recurrent
from npucheck.apis.cmsis_nn._bounds import Format, around
from npucheck.apis.cmsis_nn._common import SIZE
from npucheck.apis.cmsis_nn._float_common import (
    LOGISTIC,
    REACH,
    TANH,
    clamped,
    draw_limits,
    float_input,
    float_kernel,
    limits,
    sized_context,
    thinned,
)
from npucheck.apis.cmsis_nn._recurrence import GATES, aged, by_unit
from npucheck.core._case import Array
from npucheck.kernel import Constant, Input, Output, Scalar, Struct
from npucheck.kernel._arguments import Slice
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Values


def svdf(form: Format) -> Kernel:
    def bounds(values: Values) -> dict[str, Array]:
        newest = form.linear(np.inner, values["x"], values["feature_weights"])
        older = around(values["state"].astype(np.float64), 0)
        state = aged(older, clamped(newest, values, "state"))
        sums = form.loose_linear(
            lambda memory, weights: by_unit(memory * weights, values["rank"]),
            *(state, values["time_weights"], values["bias"]),
        )
        return {"state": state, "out": clamped(sums, values)}

    def adjust(values: Values, dice: Dice) -> dict[str, Array]:
        terms = {"feature_weights": values["features"]}
        terms["time_weights"] = values["memory"] * values["rank"]
        return {name: thinned(form, values[name], terms[name], dice) for name in terms}

    params = Struct(
        f"cmsis_nn_svdf_params_{form.suffix}",
        rank="rank",
        input_activation=Struct(**limits(form, "state")),
        output_activation=Struct(**limits(form)),
    )
    ctype = np.dtype(form.dtype).name
    return float_kernel(
        form,
        "svdf",
        _recurrent.SVDF,
        bounds,
        args=[
            *(sized_context(), *map(sized_context, _recurrent.svdf_scratch(form.size)), params),
            *_recurrent.svdf_tensors(ctype, ctype, ctype, *REACH),
        ],
        requires=["act_min <= act_max", "state_min <= state_max"],
        draw=lambda dice: _recurrent.draw_svdf(dice) | draw_limits(form, dice, "state"),
        adjust=adjust,
        rules=[common.null_bias(is_documented=True)],
    )


def lstm(form: Format) -> Kernel:
    tensors = {
        "input_weights": float_input(form, "input_weights", "4 units features"),
        "hidden_weights": float_input(form, "hidden_weights", "4 units units"),
        "bias": Input("bias", form.dtype, "4 units", -2, 2, optional=True),
    }
    gates: dict[str, Any] = {}
    for number, gate in enumerate(GATES):
        fields: dict[str, Any] = {
            name: Slice(tensors[name], number, len(GATES)) for name in tensors
        }
        kind = Constant(str(TANH if gate == "cell" else LOGISTIC))
        gates[f"{gate}_gate"] = Struct(**fields, activation_type=kind)

    def bounds(values: Values) -> Array:
        weights = np.concatenate([values["input_weights"], values["hidden_weights"]], axis=2)
        x = _recurrent.by_step(values["x"], values)
        found = form.lstm(x, weights, values["bias"], values["cell_clip"])
        return found if values["time_major"] else found.swapaxes(1, 2)

    def adjust(values: Values, dice: Dice) -> dict[str, Array]:
        """Gates that seldom saturate, and a state whose error does not grow much at each step."""
        chosen = {}
        loudness = float(np.abs(values["x"].astype(np.float64)).mean())
        for name, gain in (("input_weights", 4 / (loudness + 0.5)), ("hidden_weights", 1.5)):
            thin = thinned(form, values[name], values[name].shape[2], dice).astype(np.float64)
            scaled = thin * min(1, gain / (np.abs(thin).sum(axis=2).mean() + form.tiny))
            chosen[name] = scaled * (np.abs(scaled) >= form.tiny)
        return chosen

    clip = Scalar("cell_clip", form.dtype, choices=(0, 10, 1, 0.25))
    params = f"cmsis_nn_lstm_params_{form.suffix}"
    return float_kernel(
        form,
        "lstm_unidirectional",
        _recurrent.LSTM,
        bounds,
        axes={"n": range(1, 1025), "steps": range(1, 9), "features": SIZE, "units": range(1, 258)},
        args=[
            float_input(form, "x", [*_recurrent.OUTER, "features"]),
            Output("out", form.dtype, [*_recurrent.OUTER, "units"]),
            Struct(params, **_recurrent.LSTM_SIZES, cell_clip=clip, **gates),
            _recurrent.lstm_context(f"cmsis_nn_lstm_context_{form.suffix}", form.size),
        ],
        draw=_recurrent.draw_lstm,
        adjust=adjust,
        rules=[common.null_bias(is_documented=True)],
    )
