"""Whole runs on the sample's interpreter, as it is and with changes."""

import re
import shutil
import tomllib

import numpy as np
import pytest
import tomli_w

from npucheck.apis.tflite.models._graph import Layer, Model
from npucheck.apis.tflite.models._operator import quantized
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.apis.tflite.models._writing import write_model
from npucheck.core._paths import FIXTURES
from ports import DATA, failing, npucheck, quick_run, repro_fails
from tools.proof.planting import Edit, plant

DOCS = FIXTURES.parent / "docs"
NET = DOCS / "examples/model/net.tflite"
WRONG_SOFTMAX = Edit(file="tflite/operators.c", old="float_in(each->options, 0) *", new="4 *")
REFUSED_SOFTMAX = Edit(file="tflite/operators.c", old="(scale.shift < 0)", new="(scale.shift % 2)")
CONVERTER = ["sh", "-c", '(printf NNNNNNNNNNNNNNNN; cat "$0") > "$1"', "{input}", "{output}"]


def project(folder, *edits, **profile):
    return plant(folder, ["tflite"], edits, {"tflite": profile}).parent


def acme(folder, **profile):
    project(folder, **profile)
    (folder / "tflite/interpreter.c").rename(folder / "tflite/interpreter.inc")
    for name in ("acme.c", "acme.h"):
        shutil.copy(DATA / "runtime" / name, folder)


def dense(path, depth, units, then=None, bias=None):
    """A fully connected layer, and one of the operator `then` after it."""
    x, y, z = (quantized("int8", (1, length), 0.5) for length in (depth, units, units))
    weights = quantized("int8", (units, depth), 2.0**-12)
    weights.data = np.random.default_rng(1).integers(-127, 128, weights.shape, np.int8)
    layers = [Layer(0, "FULLY_CONNECTED", (x, weights, bias), (y,), {})]
    layers += [Layer(1, then, (y,), (z,), {})] if then else []
    path.write_bytes(write_model(Model(tuple(layers), (x,), layers[-1].outputs)))
    return path


@pytest.mark.long
def test_a_failure_is_saved_as_a_small_model_and_refusals_are_counted(tmp_path):
    project(tmp_path, WRONG_SOFTMAX, operators=["SOFTMAX int8", "SOFTMAX int16", "ABS"])
    done, report, results = quick_run(tmp_path, "--only=tflite.softmax", "--only=tflite.abs")
    assert failing(results) == {"tflite.softmax.int8"}
    assert re.search(r"SOFTMAX +int8: \d+ wrong; int16: refused", done.stdout)
    rows = {(row["operator"], row["types"]): row for row in report["operators"]}
    assert rows["SOFTMAX", "int16"]["refusals"] == {"load: only int8 is supported": 8}
    for name in ("softmax.int16", "abs.no-crash"):
        assert results[f"tflite.{name}"]["verdict"] == "not-implemented"
    assert "only int8 is supported" in (tmp_path / "out/report.html").read_text()

    saved = tmp_path / "out/cases/tflite.softmax.int8"
    (layer,) = parse_model(saved.with_suffix(".int8.tflite").read_bytes(), "saved").layers
    arrays = np.load(f"{saved}.npz")
    assert layer.operator == "SOFTMAX"
    assert arrays["input0"].size == arrays["expected0"].size <= 4
    assert npucheck("judge", f"{saved}.jsonl", cwd=tmp_path).returncode == 1
    again = npucheck("run", f"--model={saved}.tflite", f"--inputs={saved}.npz", cwd=tmp_path)
    assert again.returncode == 1


@pytest.mark.target("qemu-m4")  # It runs on the sim, but is too slow for every commit.
def test_against_says_which_models_are_now_refused(tmp_path):
    project(tmp_path / "old", operators=["SOFTMAX int8"])
    project(tmp_path / "new", REFUSED_SOFTMAX, operators=["SOFTMAX int8"])
    _, report, _ = quick_run(tmp_path / "new", "--only=tflite.softmax", "--against=../old")
    (note,) = report["against"]["notes"]
    assert "passed tflite.softmax.int8 in that revision" in note


@pytest.mark.long
def test_the_first_layer_that_departs_is_named_and_saved_alone(tmp_path):
    project(tmp_path, WRONG_SOFTMAX)
    done, report, _ = quick_run(tmp_path, f"--model={NET}")
    assert [each["verdict"] for each in report["model"]["layers"]] == ["pass", "fail", "pass"]
    assert done.stdout.endswith(
        "This model is not safe on sim: layer 1 (SOFTMAX) is the first that gives wrong values.\n"
    )
    saved = (tmp_path / "out/cases/tflite.softmax.int8.tflite").read_bytes()
    assert [each.operator for each in parse_model(saved, "saved").layers] == ["SOFTMAX"]
    assert repro_fails(tmp_path, "tflite.softmax.int8")


def test_a_layer_with_no_reference_makes_the_run_incomplete(tmp_path):
    as_a_copy = Edit(
        file="tflite/operators.c", old="[27] = svdf,", new="[27] = svdf, [13] = reshape,"
    )
    project(tmp_path, as_a_copy)
    model = dense(tmp_path / "net.tflite", 4, 4, "LOCAL_RESPONSE_NORMALIZATION")
    done, report, _ = quick_run(tmp_path, f"--model={model}")
    assert (done.returncode, report["verdict"]) == (3, "incomplete")
    assert done.stdout.endswith("safe on sim: 1 layer went unchecked.\n")


def test_a_model_whose_sums_overflow_is_not_called_safe(tmp_path):
    bias = quantized("int32", (2,), 2.0**-13)
    bias.data = np.array([2**31 - 1, 0], np.int32)
    model = dense(tmp_path / "net.tflite", 4, 2, bias=bias)
    done, report, _ = quick_run(project(tmp_path), f"--model={model}")
    assert 0 < report["model"]["layers"][0]["undefined_share"] <= 0.5
    assert report["verdict"] == "partial"
    assert done.stdout.endswith("some of its outputs have no defined value.\n")


def test_refusing_the_users_model_fails(tmp_path):
    model = dense(tmp_path / "net.tflite", 4, 4, "ABS")
    _, _, results = quick_run(project(tmp_path), f"--model={model}")
    assert failing(results) == {"tflite.model.runs"}
    assert results["tflite.model.runs"]["failure"]["message"] == "refused in load: no such operator"


@pytest.mark.qemu("qemu-m3")
def test_a_model_larger_than_ram_runs_from_flash_and_one_with_large_tensors_exits_2(tmp_path):
    model = dense(project(tmp_path) / "net.tflite", 320, 256, "RESHAPE")
    _, report, _ = quick_run(tmp_path, f"--model={model}", "--target=qemu-m3")
    assert report["verdict"] == "conforms"
    assert 320 + 256 < report["model"]["smallest_arena"] < 8192
    assert report["model"]["invoke_cost"] > 320 * 256
    dense(model, 30_000, 1)
    done = npucheck("run", f"--model={model}", "--target=qemu-m3", cwd=tmp_path)
    assert done.returncode == 2
    assert "net.tflite: too large for this target" in done.stdout + done.stderr


def test_the_manuals_adapter_conforms(tmp_path):
    acme(tmp_path, operators=["ADD int8", "SVDF int8"])
    (code,) = re.findall(r"```c\n(.*?)```", (DOCS / "apis/tflite.md").read_text(), re.DOTALL)
    (tmp_path / "adapter.c").write_text(code)
    assert quick_run(tmp_path)[1]["verdict"] == "conforms"


@pytest.mark.long
def test_an_npu_hal_runs_converted_models_and_refuses_all_others(tmp_path):
    acme(tmp_path, adapter="synaptic_npu", operators=["ADD int8"], converter=CONVERTER)
    shutil.copy(DATA / "runtime/npu_hal.c", tmp_path)
    _, report, _ = quick_run(tmp_path)
    assert report["verdict"] == "conforms"
    assert {row["operator"] for row in report["operators"] if row["right"]} == {
        *("ADD", "several layers")
    }
    assert npucheck("export-agent", "agent", cwd=tmp_path).returncode == 0
    header = (tmp_path / "agent/npucheck_build.h").read_text()
    assert "NPUCHECK_HAS_npucheck_runtime_unload 1" in header
    assert (tmp_path / "agent/adapters/npucheck_synaptic_npu.c").is_file()
    shutil.rmtree(tmp_path / "agent")

    config = tomllib.loads((tmp_path / "npucheck.toml").read_text())
    del config["profile"]["tflite"]["converter"]
    (tmp_path / "npucheck.toml").write_text(tomli_w.dumps(config))
    _, report, _ = quick_run(tmp_path)
    assert report["verdict"] == "incomplete"
    assert "syn_hal_npu_load_model returned -22" in report["incomplete_reason"]
