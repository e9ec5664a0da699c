"""Each way in which a framework calls is sent, and cases that name none of them still run."""

import json
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.cmsis_nn._paths import path_cases
from npucheck.core._case import Case, PreconditionError
from npucheck.search._dice import Dice
from ports import failing, npucheck, quick_run

SAMPLE = Path(__file__).parents[3] / "firmware_fixtures" / "cmsis_nn"
DENSE = "cmsis_nn.arm_fully_connected_s8"
FLUSHED = "np.all(multiplier == 0) and np.all(shift == 0)"
WANTED = {
    "arm_convolve_wrapper_s8": [
        "co > 1 and tells_filters",
        "co > 1 and not tells_filters",
        "pad_h == (kh - 1) * dilation_h >= kh",
    ],
    "arm_depthwise_conv_wrapper_s8": ["pad_w >= kw"],
    "arm_transpose_conv_wrapper_s8": [
        "not same and kh < stride_h and oh == h * stride_h and offset_h == 0",
        "pad_h and offset_w == extra_w > 0",
    ],
    "arm_avgpool_s8": ["tells_size", "not tells_size"],
    "arm_fully_connected_wrapper_s8": ["filter_offset < 0", "filter_offset > 0"],
    "arm_batch_matmul_s8": ["adj_x and not adj_y", "adj_y and not adj_x", FLUSHED],
    "arm_fully_connected_s16": [FLUSHED],
    "arm_elementwise_add_s8": [FLUSHED, "multiplier1 == 0", "multiplier2 == 0"],
    "arm_elementwise_mul_s16": [FLUSHED],
    "arm_softmax_s16": [FLUSHED],
}


def write_port(folder, *defines):
    implementation = {
        "name": "port",
        "apis": ["cmsis_nn"],
        "sources": [str(Path(__file__).parent / "data" / "port.c")],
        "include": [str(SAMPLE / "include"), str(SAMPLE / "sample")],
        "defines": list(defines),
    }
    text = tomli_w.dumps({"implementation": implementation})
    (folder / "npucheck.toml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("symbol", WANTED)
def test_each_form_of_call_is_sent(symbol):
    kernel, unseen = API.scopes[symbol].kernel, WANTED[symbol]
    for case in path_cases(kernel, Profile(), Dice(0, 1024), few=False):
        values = {**kernel.space.values(case.args, Profile()), "np": np}
        unseen = [form for form in unseen if not eval(form, values)]
    assert unseen == []


@pytest.mark.parametrize(
    ("symbol", "multiplier", "shift"),
    [("arm_softmax_s8", 0, 0), ("arm_softmax_s16", 0, 1), ("arm_softmax_s16", 1, 0)],
)
def test_a_scale_that_no_quantizer_makes_is_refused(symbol, multiplier, shift):
    x = np.zeros((1, 2), symbol.replace("arm_softmax_s", "int"))
    case = Case(symbol, {"x": x, "multiplier": multiplier, "shift": shift})
    with pytest.raises(PreconditionError, match="multiplier"):
        API.require_defined(case, Profile())


@pytest.mark.parametrize(
    ("defines", "broken"),
    [
        ([], set()),
        (["IGNORES_FILTER_OFFSET"], {f"{DENSE}.filter-offset"}),
        (["TRUSTS_SIZE"], {f"{DENSE}.succeeds"}),
    ],
)
def test_a_port_fails_only_for_the_form_that_it_gets_wrong(tmp_path, defines, broken):
    write_port(tmp_path, *defines)
    _, _, requirements = quick_run(tmp_path, "--reduce-for=1s")
    assert failing(requirements) == broken
    assert requirements[f"{DENSE}.values"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("target", "define", "verdict"),
    [
        pytest.param("qemu-m4", "HOST_BYTES=2", "fail", marks=pytest.mark.qemu("qemu-m4")),
        pytest.param("qemu-m55", "HOST_BYTES=2", "fail", marks=pytest.mark.qemu("qemu-m55")),
        pytest.param("qemu-m4", "HOST_BYTES=8", "pass", marks=pytest.mark.qemu("qemu-m4")),
        ("sim", "HOST_BYTES=2", "not-tested"),
        ("sim", "NO_HOST_QUERIES", "not-tested"),
    ],
)
def test_a_host_query_is_held_against_its_own_core(tmp_path, target, define, verdict):
    write_port(tmp_path, define)
    name, where = f"{DENSE}.host-size", f"--target={target}"
    _, _, requirements = quick_run(tmp_path, where, f"--only={name}", "--reduce-for=1s")
    assert requirements[name]["verdict"] == verdict
    if verdict == "fail":
        suffix = {"qemu-m4": "_dsp", "qemu-m55": "_mve"}[target]
        assert f"{suffix} gives 2 bytes" in requirements[name]["failure"]["message"]
        assert npucheck("replay", where, f"out/cases/{name}.jsonl", cwd=tmp_path).returncode == 1


def test_a_case_that_leaves_out_the_defaulted_numbers_gets_the_real_size(tmp_path):
    def tensor(value):
        return {"dtype": "int8", "shape": [1, 1], "data": [value]}

    args = {"x": tensor(2), "weights": tensor(3), "bias": None, "multiplier": 2**30, "shift": 1}
    args |= {"input_offset": 0, "output_offset": 0, "act_min": -128, "act_max": 127}
    write_port(tmp_path, "TRUSTS_SIZE", "IGNORES_FILTER_OFFSET")
    for more, status in (({}, 0), ({"tells_size": 0}, 1), ({"filter_offset": 7}, 1)):
        line = json.dumps({"call": "arm_fully_connected_s8", "args": args | more})
        (tmp_path / "case.jsonl").write_text(line, encoding="utf-8")
        assert npucheck("replay", "case.jsonl", cwd=tmp_path).returncode == status


def test_the_fence_goes_most_often_to_the_data_and_not_to_the_scales_before_it():
    kernel = API.scopes["arm_convolve_wrapper_s8"].kernel
    assert kernel.buffers[API.client._main_input(API.client, kernel.symbol)].name == "x"
