"""The float32 and float16 kernels. Their shapes are those of the integer kernels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from npucheck.apis.cmsis_nn import _common as common
from npucheck.apis.cmsis_nn import (
    _convolutions,
    _matrices,
    _pools,
    _rearranging,
    _recurrent,
    _shapes,
)
from npucheck.apis.cmsis_nn import _geometry as geometry
from npucheck.apis.cmsis_nn._bounds import FLOAT16, FLOAT32, Format, around
from npucheck.apis.cmsis_nn._common import CMSIS, SIZE, dims, queried
from npucheck.apis.cmsis_nn._recurrence import GATES, aged, by_unit
from npucheck.apis.cmsis_nn._windows import gathered, places, transposed_places
from npucheck.core._case import Array
from npucheck.core._requirement import RULING
from npucheck.kernel import Call, Constant, Family, Input, Output, Scalar, Scratch, SizeOf, Struct
from npucheck.kernel._arguments import Field, Slice
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._rules import Special
from npucheck.search._contents import among
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values
from npucheck.wire._recipes import overlaid

_SOURCE = f"CMSIS-NN arm_nnfunctions_flt.h; {RULING}"
_REACH = -8, 8
_NHWC = Constant("0")
_VECTOR_BYTES = 16
# In a sum of more terms than this, rounding could hide the loss of one.
_MOST_TERMS = {FLOAT16: 16, FLOAT32: 1024}
_NONE, _LOGISTIC, _TANH, _RELU, _RELU6, _HARD_SWISH, _LEAKY_RELU = range(32, 39)
_INTEGER = {
    kernel.symbol: kernel.family
    for module in (_convolutions, _matrices, _pools)
    for kernel in module.KERNELS
}
_INPUT_DIMS, _OUTPUT_DIMS = dims("n", "h", "w", "ci"), dims("n", "oh", "ow", "co")
_PACKED = Special(
    "packed-weights",
    "The result is also right with the weights packed in blocks of output channels.",
    "packed",
    source=_SOURCE,
)


def _context(scratch: Scratch | None = None) -> Struct:
    """With its size, which the float kernels read."""
    fields: dict[str, Any] = {"buf": scratch, "size": SizeOf(scratch)} if scratch else {}
    return Struct("cmsis_nn_context", **fields)


def _input(form: Format, name: str, shape: Any, **named: Any) -> Input:
    return Input(name, form.dtype, shape, *_REACH, **named)


def _limits(form: Format, name: str = "act") -> dict[str, Any]:
    reach = -form.largest, form.largest
    return {
        end: Scalar(f"{name}_{end}", form.dtype, *reach, plain=plain)
        for end, plain in zip(("min", "max"), reach, strict=True)
    }


def _draw_limits(form: Format, dice: Dice, name: str = "act") -> dict[str, float]:
    """None, as most layers have; a ReLU's; or any."""
    whole, some = (-form.largest, form.largest), sorted(dice.between(-64, 64) / 8 for _ in range(2))
    low, high = dice.pick((*[whole] * 6, (0, form.largest), (0, 6), some, some))
    return {f"{name}_min": low, f"{name}_max": high}


def _clamped(bounds: Array, values: Values, name: str = "act") -> Array:
    return np.asarray(bounds.clip(values[f"{name}_min"], values[f"{name}_max"]))


def _thinned(form: Format, array: Array, terms: int, dice: Dice) -> Array:
    """With so many zeros that few of a sum's `terms` are left, and its bounds stay narrow."""
    kept = max(1 / 256, _MOST_TERMS[form] / terms)
    return (
        array if kept >= 1 or dice.chance(0.05) else overlaid(array, [among(dice, [0], 1 - kept)])
    )


def _kernel(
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
        chosen = (shapes({"dice": dice}) if shapes else {}) | _draw_limits(form, dice) | draw(dice)
        return {name: value for name, value in chosen.items() if name in kernel.space.numbers}

    conditions = like.requires if isinstance(like.requires, list) else [like.requires]
    fields: dict[str, Any] = {
        "source": _SOURCE,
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


def _packing(form: Format) -> dict[str, str]:
    """Packed weights have `lanes` output channels side by side. Plain ones have 1."""
    return {"lanes": f"{_VECTOR_BYTES // form.size} if packed else 1", "blocks": "-(-co // lanes)"}


def _unpacked(weights: Array, co: int, leading: int = 0) -> Array:
    """From blocks and lanes to output channels, which come after so many `leading` axes."""
    moved = np.moveaxis(weights, -1, leading + 1)
    joined = moved.reshape(*moved.shape[:leading], -1, *moved.shape[leading + 2 :])
    return np.asarray(joined.take(range(co), leading))


def _draw_packed(dice: Dice) -> dict[str, Any]:
    return {"packed": int(dice.chance(0.2))}


def _thinning(form: Format, name: str, *axes: str) -> Callable[..., dict[str, Array]]:
    return lambda values, dice: {
        name: _thinned(form, values[name], math.prod(values[axis] for axis in axes), dice)
    }


def _taps(values: Values, x: Array, outside: Any = 0) -> Array:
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


def _filter_params(form: Format, name: str, **more: Any) -> Struct:
    fields: dict[str, Any] = {"stride": geometry.STRIDE, "padding": geometry.LEADING, **more}
    return Struct(
        f"cmsis_nn_{name}_params_{form.suffix}", **fields, activation=Struct(**_limits(form))
    )


def _filter_tensors(form: Format, filter_dims: Struct, shape: str) -> list[Field]:
    return [
        *(_INPUT_DIMS, _input(form, "x", "n h w ci"), filter_dims, _input(form, "weights", shape)),
        *(dims(c="co"), _input(form, "bias", "co", optional=True)),
        *(_OUTPUT_DIMS, Output("out", form.dtype, "n oh ow co")),
    ]


def _convolved(form: Format, values: Values, filters: Array) -> Array:
    def total(x: Array, weights: Array) -> Array:
        return np.tensordot(_taps(values, x), weights, ((3, 4, 5), (1, 2, 3)))

    return _clamped(form.linear(total, values["x"], filters, values["bias"]), values)


_FILTER_RULES = [geometry.EXPLICIT_PADDING, common.null_bias(is_documented=True)]


def _convolution(form: Format) -> Kernel:
    like, filter_dims = _INTEGER["arm_convolve_wrapper_s8"], dims("co", "kh", "kw", "ci")
    packed = Scalar("packed", "int32_t", 0, 1)
    params = _filter_params(form, "conv", dilation=geometry.DILATION, weight_format=packed)
    query = f"arm_convolve_wrapper_{form.suffix}_get_buffer_size"
    return _kernel(
        form,
        "convolve_wrapper",
        replace(like, requires=[*geometry.REQUIRES_DILATED, geometry.FITS]),
        lambda values: _convolved(form, values, _unpacked(values["weights"], values["co"])),
        args=[
            *(_context(queried(query, params, _INPUT_DIMS, filter_dims, _OUTPUT_DIMS)), params),
            *_filter_tensors(form, filter_dims, "blocks kh kw ci lanes"),
        ],
        unpassed=geometry.PADDING,
        derive={**geometry.DERIVE, **_packing(form)},
        draw=_draw_packed,
        adjust=_thinning(form, "weights", "kh", "kw", "ci"),
        workload={**like.workload, "packed": 0},
        rules=[_PACKED, *_FILTER_RULES],
    )


def _depthwise(form: Format) -> Kernel:
    filter_dims = dims(1, "kh", "kw", "co")
    params = _filter_params(form, "dw_conv", dilation=geometry.DILATION, ch_mult="ch_mult")
    query = f"arm_depthwise_conv_wrapper_{form.suffix}_get_buffer_size"

    def bounds(values: Values) -> Array:
        def total(x: Array, weights: Array) -> Array:
            by_input = weights.reshape(*weights.shape[:2], values["ci"], -1)
            sums = np.einsum("nyxijc,ijcm->nyxcm", _taps(values, x), by_input)
            return np.asarray(sums.reshape(*sums.shape[:3], -1))

        return _clamped(form.linear(total, values["x"], values["weights"], values["bias"]), values)

    return _kernel(
        form,
        "depthwise_conv_wrapper",
        _INTEGER["arm_depthwise_conv_wrapper_s8"],
        bounds,
        args=[
            *(_context(queried(query, params, _INPUT_DIMS, filter_dims, _OUTPUT_DIMS)), params),
            *_filter_tensors(form, filter_dims, "kh kw co"),
        ],
        adjust=_thinning(form, "weights", "kh", "kw"),
        rules=_FILTER_RULES,
    )


def _transpose_convolution(form: Format) -> Kernel:
    like, filter_dims = _INTEGER["arm_transpose_conv_wrapper_s8"], dims("co", "kh", "kw", "ci")
    params = _filter_params(form, "transpose_conv", dilation=Struct(h=1, w=1))
    stem, shapes = f"arm_transpose_conv_{form.suffix}_get", (params, _INPUT_DIMS, filter_dims)
    reverse = Call(f"{stem}_reverse_conv_buffer_size", *shapes)
    return _kernel(
        form,
        "transpose_conv_wrapper",
        like,
        lambda values: _convolved(form, values, values["weights"]),
        args=[
            _context(queried(f"{stem}_buffer_size", *shapes, _OUTPUT_DIMS)),
            *(_context(Scratch(reverse, name="reverse", null_if_empty=True)), params),
            *(*_filter_tensors(form, filter_dims, "co kh kw ci"), _NHWC),
        ],
        adjust=_thinning(form, "weights", "kh", "kw", "ci"),
        rules=_FILTER_RULES,
    )


def _dense(form: Format) -> Kernel:
    like = _INTEGER["arm_fully_connected_s16"]
    params = Struct(
        f"cmsis_nn_fc_params_{form.suffix}",
        activation=Struct(**_limits(form)),
        weight_format=Scalar("packed", "int32_t", 0, 1),
    )
    shapes = dims("n", c="depth"), dims("depth", c="co"), dims("n", c="co")
    query = f"arm_fully_connected_{form.suffix}_get_buffer_size"

    def bounds(values: Values) -> Array:
        weights = _unpacked(values["weights"], values["co"])
        return _clamped(form.linear(np.inner, values["x"], weights, values["bias"]), values)

    return _kernel(
        form,
        "fully_connected",
        like,
        bounds,
        text="out is each row of x times the weights, plus the bias, clamped.",
        args=[
            *(_context(queried(query, params, *shapes, _NHWC)), params),
            *(shapes[0], _input(form, "x", "n depth")),
            *(shapes[1], _input(form, "weights", "blocks depth lanes")),
            *(dims(c="co"), _input(form, "bias", "co", optional=True)),
            *(shapes[2], Output("out", form.dtype, "n co"), _NHWC),
        ],
        derive=_packing(form),
        draw=_draw_packed,
        adjust=_thinning(form, "weights", "depth"),
        workload={**like.workload, "packed": 0},
        rules=[_PACKED, common.null_bias(is_documented=True)],
    )


def _matmul(form: Format) -> Kernel:
    """Unlike the integer kernel, it transposes, and has a side's rows in `c` and depth in `w`."""
    like = _INTEGER["arm_batch_matmul_s16"]
    params = Struct(
        f"cmsis_nn_bmm_params_{form.suffix}",
        adj_x=Scalar("adj_x", "bool"),
        adj_y=Scalar("adj_y", "bool"),
        activation=Struct(**_limits(form)),
        rhs_format=Scalar("packed", "int32_t", 0, 1),
    )
    shapes = [
        dims("lhs_n", "lhs_h", "depth", "rows"),
        dims("rhs_n", "rhs_h", "depth", "co"),
        dims("n", "h", "co", "rows"),
    ]
    lhs = ["lhs_n", "lhs_h", "depth if adj_x else rows", "rows if adj_x else depth"]
    rhs = ["rhs_n", "rhs_h", "depth if adj_y else blocks", "co if adj_y else depth", "lanes"]

    def bounds(values: Values) -> Array:
        left = values["lhs"].swapaxes(2, 3) if values["adj_x"] else values["lhs"]
        right = values["rhs"].swapaxes(2, 3) if values["adj_y"] else values["rhs"]
        columns = _unpacked(right, values["co"], 2).swapaxes(2, 3)
        return _clamped(form.linear(np.matmul, left, columns), values)

    def draw(dice: Dice) -> dict[str, Any]:
        return {"packed": 1, "adj_x": 0, "adj_y": 0} if dice.chance(0.2) else {"packed": 0}

    query = queried(f"arm_batch_matmul_{form.suffix}_get_buffer_size", params, *shapes)
    return _kernel(
        form,
        "batch_matmul",
        like,
        bounds,
        args=[
            *(_context(query), params, shapes[0], _input(form, "lhs", lhs)),
            *(shapes[1], _input(form, "rhs", rhs), shapes[2]),
            Output("out", form.dtype, "n h rows co"),
        ],
        derive={k: v for k, v in like.derive.items() if "act" not in k} | _packing(form),
        requires=["act_min <= act_max", "not (packed and (adj_x or adj_y))"],
        draw=draw,
        adjust=_thinning(form, "rhs", "depth"),
        workload={**like.workload, "packed": 0, "adj_x": 0, "adj_y": 0},
        rules=[_PACKED],
    )


def _average(form: Format, values: Values) -> Array:
    x = values["x"].astype(np.float64)
    total, magnitude, terms, cells = (
        _taps(values, each).sum(axis=(3, 4)) for each in (x, np.abs(x), x != 0, np.ones_like(x))
    )
    # The count, its reciprocal and the product with that are rounded too.
    return around(total / cells, form.error(magnitude / cells, terms + 3))


def _greatest(form: Format, values: Values) -> Array:
    return around(_taps(values, values["x"].astype(np.float64), -np.inf).max(axis=(3, 4)), 0)


def _draw_signal(dice: Dice) -> dict[str, Any]:
    """Now and then one row under windows that do not overlap, which may have a path of its own."""
    if dice.large or dice.chance(0.85):
        return {}
    taps = dice.between(2, 4)
    drawn = _shapes.placed(dice, (1, taps), (1, taps), (1, 1), dice.pick(_shapes.PADDINGS))
    return drawn | {"h": 1}


def _pool(form: Format, stem: str, like: str, pooled: Callable[..., Array], **more: Any) -> Kernel:
    return _kernel(
        form,
        stem,
        _INTEGER[like],
        lambda values: _clamped(pooled(form, values), values),
        args=[
            *(_context(), _filter_params(form, "pool"), _INPUT_DIMS, _input(form, "x", "n h w ci")),
            *(dims(1, "kh", "kw"), dims("n", "oh", "ow", "ci")),
            Output("out", form.dtype, "n oh ow ci"),
        ],
        draw=_draw_signal,
        rules=[geometry.EXPLICIT_PADDING],
        **more,
    )


_VECTORS = replace(CMSIS, axes="n", workload={"n": 200})


def _pairwise(form: Format, name: str, word: str, operate: Callable[..., Array]) -> Kernel:
    def bounds(values: Values) -> Array:
        result = operate(values["x1"].astype(np.float64), values["x2"])
        return _clamped(around(result, form.error(np.abs(result), 1)), values)

    return _kernel(
        form,
        f"elementwise_{name}",
        _VECTORS,
        bounds,
        text=f"out is the {word} of x1 and x2, clamped.",
        args=[
            *(_input(form, "x1", "n"), _input(form, "x2", "n"), Output("out", form.dtype, "n")),
            *(*_limits(form).values(), "n"),
        ],
        requires=["act_min <= act_max"],
    )


def _activated(form: Format, values: Values) -> Array:
    x, kind = values["x"].astype(np.float64), values["kind"]
    if kind in (_LOGISTIC, _TANH):
        return (form.tanh if kind == _TANH else form.logistic)(around(x, 0))
    if kind == _HARD_SWISH:
        return around(x * (x / 6 + 0.5).clip(0, 1), form.error(np.abs(x) * (x > -4), 4))
    if kind == _LEAKY_RELU:
        leaked = values["slope"] * x.clip(None, 0)
        return around(x.clip(0) + leaked, form.error(np.abs(leaked), 1) * (x < 0))
    return around(x.clip(-np.inf if kind == _NONE else 0, 6 if kind == _RELU6 else np.inf), 0)


def _svdf(form: Format) -> Kernel:
    def bounds(values: Values) -> dict[str, Array]:
        newest = form.linear(np.inner, values["x"], values["feature_weights"])
        older = around(values["state"].astype(np.float64), 0)
        state = aged(older, _clamped(newest, values, "state"))
        sums = form.loose_linear(
            lambda memory, weights: by_unit(memory * weights, values["rank"]),
            *(state, values["time_weights"], values["bias"]),
        )
        return {"state": state, "out": _clamped(sums, values)}

    def adjust(values: Values, dice: Dice) -> dict[str, Array]:
        terms = {"feature_weights": values["features"]}
        terms["time_weights"] = values["memory"] * values["rank"]
        return {name: _thinned(form, values[name], terms[name], dice) for name in terms}

    params = Struct(
        f"cmsis_nn_svdf_params_{form.suffix}",
        rank="rank",
        input_activation=Struct(**_limits(form, "state")),
        output_activation=Struct(**_limits(form)),
    )
    ctype = np.dtype(form.dtype).name
    return _kernel(
        form,
        "svdf",
        _recurrent.SVDF,
        bounds,
        args=[
            *(_context(), *map(_context, _recurrent.svdf_scratch(form.size)), params),
            *_recurrent.svdf_tensors(ctype, ctype, ctype, *_REACH),
        ],
        requires=["act_min <= act_max", "state_min <= state_max"],
        draw=lambda dice: _recurrent.draw_svdf(dice) | _draw_limits(form, dice, "state"),
        adjust=adjust,
        rules=[common.null_bias(is_documented=True)],
    )


def _lstm(form: Format) -> Kernel:
    tensors = {
        "input_weights": _input(form, "input_weights", "4 units features"),
        "hidden_weights": _input(form, "hidden_weights", "4 units units"),
        "bias": Input("bias", form.dtype, "4 units", -2, 2, optional=True),
    }
    gates: dict[str, Any] = {}
    for number, gate in enumerate(GATES):
        fields: dict[str, Any] = {
            name: Slice(tensors[name], number, len(GATES)) for name in tensors
        }
        kind = Constant(str(_TANH if gate == "cell" else _LOGISTIC))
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
            thin = _thinned(form, values[name], values[name].shape[2], dice).astype(np.float64)
            scaled = thin * min(1, gain / (np.abs(thin).sum(axis=2).mean() + form.tiny))
            chosen[name] = scaled * (np.abs(scaled) >= form.tiny)
        return chosen

    clip = Scalar("cell_clip", form.dtype, choices=(0, 10, 1, 0.25))
    params = f"cmsis_nn_lstm_params_{form.suffix}"
    return _kernel(
        form,
        "lstm_unidirectional",
        _recurrent.LSTM,
        bounds,
        axes={"n": range(1, 1025), "steps": range(1, 9), "features": SIZE, "units": range(1, 258)},
        args=[
            _input(form, "x", [*_recurrent.OUTER, "features"]),
            Output("out", form.dtype, [*_recurrent.OUTER, "units"]),
            Struct(params, **_recurrent.LSTM_SIZES, cell_clip=clip, **gates),
            _recurrent.lstm_context(f"cmsis_nn_lstm_context_{form.suffix}", form.size),
        ],
        draw=_recurrent.draw_lstm,
        adjust=adjust,
        rules=[common.null_bias(is_documented=True)],
    )


def _kernels(form: Format) -> Iterator[Kernel]:
    for declare in (
        _convolution,
        _depthwise,
        _transpose_convolution,
        _dense,
        _matmul,
        _svdf,
        _lstm,
    ):
        yield declare(form)
    yield _pool(form, "max_pool", "arm_max_pool_s8", _greatest)
    yield _pool(
        *(form, "avg_pool", "arm_avgpool_s8", _average),
        text="out is the mean of the window's cells inside the image, clamped.",
        requires=["kh * kw <= 2048"],
        adjust=_thinning(form, "x", "kh", "kw"),
    )
    yield _pairwise(form, "add", "sum", np.add)
    yield _pairwise(form, "mul", "product", np.multiply)
    yield _kernel(
        *(form, "nn_activation", _VECTORS, partial(_activated, form)),
        text="out is the chosen activation of x.",
        args=[
            *(_input(form, "x", "n"), Output("out", form.dtype, "n"), "n"),
            *(Scalar("kind", "int32_t", _NONE, _LEAKY_RELU), Scalar("slope", form.dtype, -2, 2)),
        ],
    )
    yield _kernel(
        *(form, "softmax", CMSIS, lambda values: form.softmax(values["x"])),
        text="out is the softmax of each row.",
        axes={"rows": SIZE, "cols": SIZE if form is FLOAT32 else range(1, 258)},
        args=[
            *(Input("x", form.dtype, "rows cols"), "rows", "cols"),
            Output("out", form.dtype, "rows cols"),
        ],
        workload={"rows": 1, "cols": 100},
    )
    yield _kernel(
        *(form, "batch_norm", _rearranging.FOUR_AXES),
        lambda values: form.linear(np.multiply, values["x"], values["scale"], values["bias"]),
        text="out is x times its channel's scale, plus its channel's bias.",
        args=[
            *(_input(form, "x", "n h w c"), Output("out", form.dtype, "n h w c")),
            *(_input(form, "scale", "c"), _input(form, "bias", "c"), dims(*"nhwc"), _NHWC),
        ],
    )
    yield from _rearranging.kernels_for(np.dtype(form.dtype).name, form.suffix, _SOURCE)


BY_TYPE = {np.dtype(form.dtype).name: list(_kernels(form)) for form in (FLOAT32, FLOAT16)}
KERNELS = [kernel for kernels in BY_TYPE.values() for kernel in kernels]
