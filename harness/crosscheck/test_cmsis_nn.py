"""The oracle against TFLite Micro's reference kernels, bit for bit.

Each model goes through the reader and the translation behind `--model`, so those are proved too.
"""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._callers import as_meant
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.cmsis_nn._recurrence import curve
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.kernel._judge import expected_outputs
from npucheck.models._translation import translate
from tflite_builder import VALID, Operator, Tensor, build, constant, inputs_of
from tflite_layers import FORMS, values_for

MODELS_OF_EACH_FORM = 30


def by_tflite_micro(content, arrays):
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    for index, array in enumerate(arrays):
        interpreter.set_input(array, index)
    interpreter.invoke()
    return interpreter.get_output(0)


def by_the_oracle(content, arrays):
    (layer,) = parse_model(content, "model").layers
    given = iter(arrays)
    inputs = [
        replace(x, data=next(given).ravel()) if x and x.data is None and not x.is_variable else x
        for x in layer.inputs
    ]
    case = translate(replace(layer, inputs=tuple(inputs))).case
    kernel = API.scopes[case.call].kernel
    values = kernel.space.values(case.args, Profile())
    return expected_outputs(kernel, kernel.reference, as_meant(values))["out"]


def agreed_output(operator, arrays):
    content = build(operator)
    theirs = by_tflite_micro(content, arrays)
    np.testing.assert_array_equal(by_the_oracle(content, arrays).reshape(theirs.shape), theirs)
    return theirs


@pytest.mark.parametrize("form", FORMS)
def test_the_oracle_gives_what_tflite_micro_gives(form):
    rng = np.random.default_rng(zlib.crc32(form.encode()))
    unsaturated = []
    for _ in range(MODELS_OF_EACH_FORM):
        operator = FORMS[form](rng)
        arrays = [values_for(rng, each.dtype, each.shape) for each in inputs_of(operator)]
        if form == "batch_matmul-int16":  # Its sums would pass 32 bits.
            arrays = [each // 4 for each in arrays]
        out = agreed_output(operator, arrays)
        unsaturated.append(np.mean((out.min() < out) & (out < out.max())))
    assert np.mean(unsaturated) > 0.25


@pytest.mark.parametrize("activation", [1, 2, 3])
def test_a_transpose_convolution_means_its_fused_activation(activation):
    rng = np.random.default_rng(activation)
    for _ in range(10):
        operator = FORMS["transpose_convolution"](rng)
        operator.options["FusedActivationFunction"] = activation
        agreed_output(operator, [values_for(rng, "int8", operator.inputs[2].shape)])


def test_the_forms_reach_every_kernel_that_tflite_micro_calls():
    rng = np.random.default_rng(0)
    layers = (parse_model(build(make(rng)), "model").layers[0] for make in FORMS.values())
    unreached = set(API.scopes) - {translate(layer).case.call for layer in layers}
    never_a_layers = (
        "_f32",
        "_f16",
        "vector_sum",
        "relu",
        "activation",
        "concatenation",
        "reshape",
    )
    assert [name for name in unreached if not any(map(name.count, never_a_layers))] == [
        "arm_fully_connected_s8"
    ]


@pytest.mark.parametrize("form", ["svdf-int8", "svdf-int16"])
def test_an_svdf_carries_its_state_as_tflite_micro_does(form):
    rng = np.random.default_rng(0)
    for _ in range(5):
        content = build(FORMS[form](rng))
        interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
        case = translate(parse_model(content, "model").layers[0]).case
        kernel, args = API.scopes[case.call].kernel, dict(case.args)
        for _ in range(8):
            args["x"] = values_for(rng, "int8", args["x"].shape)
            interpreter.set_input(args["x"], 0)
            interpreter.invoke()
            ours = expected_outputs(kernel, kernel.reference, kernel.space.values(args, Profile()))
            np.testing.assert_array_equal(ours["out"], interpreter.get_output(0))
            args["state"] = ours["state"].astype(args["state"].dtype)


@pytest.mark.parametrize("name", ["LOGISTIC", "TANH"])
@pytest.mark.parametrize("left_shift", [0, 1])
def test_the_16_bit_curves_agree_on_every_input(name, left_shift):
    every = np.arange(-(2**15), 2**15).astype("i2")
    x, y = (Tensor("int16", every.shape, 2.0**power) for power in (left_shift - 12, -15))
    theirs = by_tflite_micro(build(Operator(name, [x], y)), [every])
    np.testing.assert_array_equal(curve(every, left_shift, is_tanh=name == "TANH"), theirs)


@pytest.mark.parametrize(
    ("name", "scales"), [("FULLY_CONNECTED", 1), ("FULLY_CONNECTED", 100), ("CONV_2D", 1)]
)
def test_multipliers_are_right_to_their_last_bits(name, scales):
    """Sums near 2^30 that lie beside a rounding step tell single precision from double."""
    rng = np.random.default_rng(scales)
    ones = (1, 1, 1) if name == "CONV_2D" else (1,)
    options = {"Padding": VALID, "StrideH": 1, "StrideW": 1} if name == "CONV_2D" else {}
    for _ in range(20):
        s_x, s_w, s_y = (rng.uniform(1, 2, 3) * [1e-3, 1e-4, 1]).astype("f4").tolist()
        sums = np.rint((np.arange(100) - 49.5) * s_y / (s_x * s_w)) + rng.integers(-4, 5, 100)
        x, y = Tensor("int8", (*ones, 1), s_x), Tensor("int8", (*ones, 100), s_y)
        weights = constant("int8", np.zeros((100, *ones)), [s_w] * scales)
        bias = constant("int32", sums, [s_x * s_w] * scales)
        agreed_output(Operator(name, [x, weights, bias], y, options), [np.zeros(x.shape, "i1")])


def test_the_multiplier_of_a_matrix_product_is_right_to_its_last_bits():
    """It has no bias, so the scales are chosen to put one large sum beside a rounding step."""
    rng = np.random.default_rng(0)
    depth = 30_000
    rhs = np.full((9, depth), 127)
    rhs[:, 0] = np.arange(9)
    lhs = np.full((1, depth), 127, "i1")
    lhs[0, 0] = 8
    for _ in range(20):
        s_x, s_w = rng.uniform(1e-3, 2e-3, 2).astype("f4").tolist()
        y = Tensor("int8", (1, 9), s_x * s_w * int(lhs[0] @ rhs[4]) / 100.5)
        inputs = [Tensor("int8", lhs.shape, s_x), constant("int8", rhs, s_w)]
        agreed_output(Operator("BATCH_MATMUL", inputs, y, {"AdjY": True}), [lhs])


@pytest.mark.parametrize("others", [1, 2, 5])
def test_the_16_bit_softmax_agrees_all_along_its_tables(others):
    """Beside a maximum, a value runs through the first table, and so the sum through the second."""
    below = np.arange(0, 65536, 3)
    rows = np.stack([np.zeros_like(below), *[below] * others], axis=1)
    x, y = Tensor("int16", rows.shape, 10 / 65535), Tensor("int16", rows.shape, 2**-15)
    agreed_output(Operator("SOFTMAX", [x], y, {"Beta": 1}), [(32767 - rows).astype("i2")])
