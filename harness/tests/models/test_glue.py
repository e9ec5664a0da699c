"""A layer is called as TFLite Micro's glue calls it, and judged by what the model means."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tflite
import tomli_w

from models.dense import dense
from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.kernel._expected import expected_outputs
from npucheck.models._inputs import layer_cases
from npucheck.models._translation import translate
from npucheck.search._dice import Dice
from ports import failing, npucheck, quick_run
from tflite_builder import VALID, Operator, Tensor, build, constant
from tflite_layers import FORMS

SAMPLE = Path(__file__).parents[3] / "firmware_fixtures" / "cmsis_nn"
ACTIVATION = tflite.ActivationFunctionType
GLUE = "TFLite Micro's glue is at fault"


def call_of(operator):
    return translate(parse_model(build(operator), "net").layers[0])


def upsampling(activation, zero_point=0):
    """As Keras makes it: VALID, with a filter shorter than its stride."""
    x, y = Tensor("int8", (1, 2, 2, 1), 0.1), Tensor("int8", (1, 4, 4, 1), 0.1, zero_point)
    inputs = [constant("int32", y.shape), constant("int8", np.ones((1, 1, 1, 1)), 1.0), x]
    options = {"Padding": VALID, "StrideH": 2, "StrideW": 2, "FusedActivationFunction": activation}
    return Operator("TRANSPOSE_CONV", inputs, y, options)


def with_zero_point(form):
    layer = FORMS[form](np.random.default_rng(1))
    layer.inputs[1].zero_point = 3
    return layer


def run_model(folder, layers, *edits):
    """On the sample, with each edit's first text in that file replaced by its second."""
    shutil.copytree(SAMPLE / "sample", folder / "src")
    for name, old, new in edits:
        path = folder / "src" / name
        path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    implementation = {"name": "port", "apis": ["cmsis_nn"], "sources": ["src/*.c"]}
    text = tomli_w.dumps({"implementation": implementation})
    (folder / "npucheck.toml").write_text(text, encoding="utf-8")
    (folder / "net.tflite").write_bytes(build(*layers))
    done, report, requirements = quick_run(folder, "--model=net.tflite", "--reduce-for=1s")
    return done, requirements, report["model"]["layers"]


@pytest.mark.long
def test_what_the_glue_drops_fails_the_layer_and_is_put_down_to_the_glue(tmp_path):
    dropping = ("fully_connected-image", "fully_connected-s16", "fully_connected-s4")
    wrong = [upsampling(ACTIVATION.RELU6), *map(with_zero_point, dropping)]
    right = [
        upsampling(ACTIVATION.NONE),
        upsampling(ACTIVATION.RELU, zero_point=-128),
        with_zero_point("fully_connected-s8"),
        dense(5, scale=1e-12),
    ]
    done, requirements, rows = run_model(tmp_path, wrong + right)
    assert done.returncode == 1
    assert [row["verdict"] for row in rows] == ["fail"] * len(wrong) + ["pass"] * len(right)
    assert failing(requirements) == {f"cmsis_nn.{row['function']}.glue" for row in rows[:4]}
    messages = [row["failures"][0]["message"] for row in rows[:4]]
    assert all(message.startswith(GLUE) for message in messages)
    assert "fused activation" in messages[0]
    assert "zero point" in messages[1]
    saved = "out/cases/cmsis_nn.arm_transpose_conv_wrapper_s8.glue.jsonl"
    assert npucheck("replay", saved, cwd=tmp_path).returncode == 1


@pytest.mark.long
def test_scratch_that_the_glue_sizes_too_small_fails_the_layer(tmp_path):
    rng = np.random.default_rng(2)
    layers = [FORMS[form](rng) for form in ("convolution-s4", "depthwise-s8", "convolution-s8")]
    four_bits_need_more = (
        "convolve.c",
        "{\n    return column_bytes(",
        "{\n    return 9 + column_bytes(",
    )
    reads_the_stride = "depthwise.c", "return 0;", "return params->stride.w < 4 ? 8 : 0;"
    _, requirements, rows = run_model(tmp_path, layers, four_bits_need_more, reads_the_stride)
    assert [row["verdict"] for row in rows] == ["fail", "fail", "pass"]
    assert failing(requirements) == {f"cmsis_nn.{row['function']}.glue" for row in rows[:2]}
    assert all("too little scratch" in row["failures"][0]["message"] for row in rows[:2])


@pytest.mark.parametrize("form", ["convolution-s8", "average_pool_2d-int8", "batch_matmul-int8"])
def test_a_layer_gives_no_size_and_no_count_of_filters(form):
    args = call_of(FORMS[form](np.random.default_rng(0))).case.args
    assert (args["tells_size"], args.get("tells_filters", 0)) == (0, 0)


def test_a_matrix_product_keeps_its_flags_and_asks_before_stacking():
    lhs, rhs = Tensor("int8", (3, 5, 2), 0.1), Tensor("int8", (1, 5, 4), 0.1)
    layer = Operator("BATCH_MATMUL", [lhs, rhs], Tensor("int8", (3, 2, 4), 1.0), {"AdjX": True})
    args = call_of(layer).case.args
    assert (args["adj_x"], args["adj_y"], args["lhs"].shape) == (True, False, (1, 1, 6, 5))
    assert (args["query_n"], args["query_h"], args["query_rows"]) == (1, 3, 2)


def test_a_multiplier_is_tried_as_worked_out_in_either_precision():
    x_scale, weights_scale = np.float32(0.1), np.float32(0.01)
    products = float(x_scale) * float(weights_scale), float(x_scale * weights_scale)
    cases = layer_cases(call_of(dense(4)), Dice(0, 0), 2, 0)
    sent = {int(case.args["multiplier"][0]) for case in cases}
    assert sent == {round(product / 0.5 * 2**39) for product in products}
    assert len(sent) == 2


def test_an_svdf_means_its_fused_activation():
    layer = FORMS["svdf-int16"](np.random.default_rng(0))
    layer.options["FusedActivationFunction"], layer.output.zero_point = 1, 100
    case = call_of(layer).case
    kernel = API.scopes[case.call].kernel
    dropped = expected_outputs(kernel, kernel.reference, kernel.space.values(case.args, Profile()))
    result = {"status": "OK", "out": dropped["out"], "state": dropped["state"].astype(np.int16)}
    assert [each.id for each in API.judge(case, result, Profile()).violations] == [
        "cmsis_nn.arm_svdf_state_s16_s8.glue"
    ]
