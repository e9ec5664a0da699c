"""Each operator's reference against the wheels of TFLite Micro and LiteRT.

Both have faults, so a wheel may disagree only where `FAULTS` says why it is wrong. Each operator
must also be confirmed by one of them. For a longer run, set NPUCHECK_CROSSCHECK_MODELS.
"""

import multiprocessing
import os
import re
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from faulthandler import disable as stop_tracing_crashes

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime

from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._numerics import VARIANTS
from npucheck.apis.tflite.models._plans import build, draw_graph, single
from npucheck.apis.tflite.models._reference import FRESH, expect
from npucheck.apis.tflite.models._writing import write_model
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point

MODELS = int(os.environ.get("NPUCHECK_CROSSCHECK_MODELS", "8"))
BUDGETS = (128, 512, 2048)
DEADLINE = 60
IN_NEITHER = "depthwise_conv_2d-int16-with-int32-bias"
TANH = 4
MICRO, LITERT = "tflite-micro", "ai-edge-litert"


def has_activation(layer):
    return layer.option("FusedActivationFunction")


def has_zero_point(layer):
    return layer.inputs[0].zero_point


def has_int32_bias(layer):
    return layer.inputs[-1] and layer.inputs[-1].dtype == "int32"


def differ(one, other):
    return (one.scale, one.zero_point) != (other.scale, other.zero_point)


def clamps_above_the_least(layer):
    return layer.option("FusedActivationFunction") > (layer.output.zero_point == -128)


def always(_):
    return True


COMPARISON = "(NOT_)?EQUAL|(LESS|GREATER)(_EQUAL)?"
# The wheel, the operator, its output's or else its input's type, when, and what the wheel does.
FAULTS = [
    (MICRO, "ADD", "int32", has_activation, "ignores the fused activation"),
    (MICRO, "ADD_N|CUMSUM", "int8", has_zero_point, "starts the sum at minus the zero point"),
    (MICRO, "CUMSUM", "int8", lambda x: max(x.output.shape) > 16, "overflows in a long sum"),
    (MICRO, "DEPTHWISE_CONV_2D|TRANSPOSE_CONV", "int16", has_int32_bias, "reads it as int64"),
    (MICRO, "DEQUANTIZE", "float32", lambda x: x.inputs[0].scales.size > 1, "uses the first scale"),
    (MICRO, ".*LSTM", "float32", lambda x: has_activation(x) != TANH, "always uses tanh"),
    (MICRO, "GREATER", "int16", always, "never works out its multipliers"),
    (MICRO, "RELU6", "int8|int16", lambda x: differ(x.inputs[0], x.output), "does not rescale"),
    (
        MICRO,
        "SPACE_TO_BATCH_ND",
        "int8|float32",
        lambda x: x.inputs[2].data.any(),
        "pads with garbage",
    ),
    (MICRO, "SVDF", "int8", lambda x: x.inputs[4].zero_point, "adds the zero point after clamping"),
    (MICRO, "ZEROS_LIKE", "int8", has_zero_point, "writes 0, and not the zero point"),
    (LITERT, COMPARISON, "int16", lambda x: differ(*x.inputs), "ignores the scales"),
    (LITERT, COMPARISON, "int8", lambda x: max(y.scale for y in x.inputs) >= 1, "shifts wrongly"),
    (LITERT, "SVDF", "int8", lambda x: x.inputs[4].dtype == "int8", "reads the state as int16"),
    *(
        fault
        for wheel in (MICRO, LITERT)
        for fault in (
            (wheel, "DIV", "int8", always, "shifts a tiny quotient by 32 bits or more"),
            (wheel, "SVDF", "int8", clamps_above_the_least, "ignores the fused activation"),
        )
    ),
]
# Only one wheel has these, and half of their models avoid its fault.
AROUND_FAULTS = {
    **{f"{name}-int8": {"x_zero": 0} for name in ("add_n", "cumsum", "zeros_like")},
    "svdf-int8-with-int8-state": {"state_zero": 0},
}


def by_tflite_micro(content, inputs, outputs):
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    for arrays in zip(*inputs, strict=True):
        for index, array in enumerate(arrays):
            interpreter.set_input(np.array(array), index)
        interpreter.invoke()
        yield [interpreter.get_output(index) for index in range(outputs)]


def by_litert(content, inputs, _):
    kernels = OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    fed, given = interpreter.get_input_details(), interpreter.get_output_details()
    for arrays in zip(*inputs, strict=True):
        for tensor, array in zip(fed, arrays, strict=True):
            interpreter.set_tensor(tensor["index"], np.array(array))
        interpreter.invoke()
        yield [interpreter.get_tensor(tensor["index"]) for tensor in given]


def serve(run, pipe):
    stop_tracing_crashes()
    while True:
        request = pipe.recv()
        try:
            pipe.send(list(run(*request)))
        except (RuntimeError, ValueError):
            pipe.send(None)


class Wheel:
    """In a child process, since it may crash."""

    def __init__(self, name, run):
        self.name, self._run, self._child = name, run, None

    def outputs(self, model, inputs):
        """For each invoke, those of the model. None if it refused or crashed."""
        if not self._child:
            context = multiprocessing.get_context("fork")
            self._pipe, theirs = context.Pipe()
            self._child = context.Process(target=serve, args=(self._run, theirs), daemon=True)
            self._child.start()
            theirs.close()
        with suppress(EOFError, ConnectionError):
            self._pipe.send((write_model(model), inputs, len(model.outputs)))
            assert self._pipe.poll(DEADLINE), f"{self.name} hangs"
            return self._pipe.recv()
        return self.stop()

    def stop(self):
        if self._child:
            self._child.kill()
            self._child.join()
            self._pipe.close()
            self._child = None


@pytest.fixture(scope="module")
def wheels():
    both = Wheel(MICRO, by_tflite_micro), Wheel(LITERT, by_litert)
    yield both
    for wheel in both:
        wheel.stop()


def is_right(layer, invokes, numerics):
    state = FRESH
    for known in invokes:
        allowed, state = expect(layer, known, numerics, state)
        if any(x.wrong(known[y]).any() for x, y in zip(allowed, layer.outputs, strict=True)):
            return False
    return True


def is_a_known_fault(wheel, layer):
    dtype = (layer.inputs[0] if layer.outputs[0].dtype == "bool" else layer.outputs[0]).dtype
    return any(
        name == wheel.name
        and re.fullmatch(operator, layer.operator)
        and dtype in types
        and when(layer)
        for name, operator, types, when, _ in FAULTS
    )


def agreed_layers(wheel, plan):
    model, inputs, _ = build(plan)
    model = replace(model, outputs=tuple(y for layer in model.layers for y in layer.outputs))
    invokes = []
    for number, arrays in enumerate(wheel.outputs(model, inputs) or ()):
        known = {x: array[number, ...] for x, array in zip(model.inputs, inputs, strict=True)}
        for y, array in zip(model.outputs, arrays, strict=True):
            # LiteRT works out each shape for itself.
            assert array.shape == y.shape or (array.shape, y.shape) == ((1,), ()), plan
            known[y] = array.reshape(y.shape)
        invokes.append(known)
    if any(is_a_known_fault(wheel, layer) for layer in model.layers if layer.operator == "SVDF"):
        wheel.stop()  # It may have written past its state.
    agreed = 0
    for layer in model.layers if invokes else ():
        if any(is_right(layer, invokes, numerics) for numerics in VARIANTS):
            agreed += 1
        else:
            assert is_a_known_fault(wheel, layer), f"{wheel.name} disagrees on {layer} of {plan}"
    return agreed


def dice_for(name):
    for number in range(MODELS):
        yield number, Dice(zlib.crc32(name.encode()) + number, BUDGETS[number % len(BUDGETS)])


@pytest.mark.parametrize("name", OPERATORS)
def test_a_reference_allows_what_the_wheels_give(wheels, name):
    operator, agreed = OPERATORS[name], Counter()
    for number, dice in dice_for(name):
        pins = AROUND_FAULTS.get(name, {}) if number % 2 else {}
        plan = single(operator, draw_point(operator.space, None, dice, pins))
        agreed.update({wheel.name: agreed_layers(wheel, plan) for wheel in wheels})
    assert max(agreed.values()) >= MODELS // 4 or name == IN_NEITHER


def test_each_layer_of_a_graph_is_as_the_wheels_give(wheels):
    layers = agreed = 0
    for turn in range(5):
        for _, dice in dice_for(f"graph {turn}"):
            if plan := draw_graph(list(OPERATORS.values()), dice):
                layers += len(plan["steps"])
                agreed += max(agreed_layers(wheel, plan) for wheel in wheels)
    assert agreed > 0.8 * layers > 10 * MODELS
