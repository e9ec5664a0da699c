import json
import shlex
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import tomli_w

from models.dense import dense
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from ports import failing, npucheck, quick_run
from tflite_builder import Operator, Tensor, build
from tflite_layers import FORMS

ROOT = Path(__file__).parents[3]
SAMPLE = ROOT / "firmware_fixtures" / "cmsis_nn"
DENSE = "cmsis_nn.arm_fully_connected_wrapper_s8"
HOSTILE = "<script>alert(1)</script>\x1b[2J|`x`"


def write_port(folder, *waivers, source="faulty_dense.c"):
    """By default it has fully connected layers and nothing else."""
    shutil.copy(Path(__file__).with_name("faulty_dense.c"), folder)
    implementation = {"name": "port", "apis": ["cmsis_nn"], "sources": [source]}
    implementation["include"] = [str(SAMPLE / "include"), str(SAMPLE / "sample")]
    tables = {"implementation": implementation, "waivers": list(waivers)}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(tables), encoding="utf-8")


def run_model(folder, layers, *arguments):
    (folder / "my nét.tflite").write_bytes(build(*layers))
    model = f"--model={folder / 'my nét.tflite'}"
    done, report, requirements = quick_run(folder, model, "--reduce-for=1s", *arguments)
    return done, report, requirements, report["model"]["layers"]


def broken(row):
    return {(each["requirement"], each["verdict"]) for each in row["failures"]}


@pytest.mark.long
def test_the_sample_passes_a_layer_of_every_form(tmp_path):
    rng = np.random.default_rng(5)
    write_port(tmp_path, source=str(SAMPLE / "sample" / "*.c"))
    # The sums of a 16-bit matrix product can pass 32 bits.
    forms = [name for name in FORMS if name != "batch_matmul-int16" and "no-bias" not in name]
    forms.append("convolution-s16-no-bias")
    dead_channel = dense(5, scale=[1e-12, 0.01, 0.01])
    layers = [*(FORMS[name](rng) for name in forms), dead_channel]
    done, report, requirements, rows = run_model(tmp_path, layers)
    assert [(row["verdict"], row["reason"]) for row in rows] == [("pass", None)] * len(layers)
    assert (done.returncode, report["verdict"]) == (0, "conforms")
    assert sum(row["cases"] for row in rows) == report["cases"]
    assert not [name for name in requirements if "explicit" in name or "vector_sum" in name]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    write_port(folder)
    layers = [dense(8, name=HOSTILE), dense(7), dense(9), dense(64, 1), dense(11)]
    layers.append(Operator("RESHAPE", [layers[0].output], Tensor("int8", (3,), 0.5, 5)))
    layers.append(FORMS["softmax-int8-int8"](np.random.default_rng(0)))
    layers += [dense(4000, 1, rows=1000), dense(8, bias=2**31 - 1)]
    return folder, *run_model(folder, layers, "-j2")


@pytest.mark.long
def test_each_failure_is_named_on_its_own_layer(faulty):
    _, done, report, requirements, rows = faulty
    assert (done.returncode, report["verdict"]) == (1, "fails")
    wrong, stray = {(f"{DENSE}.values", "fail")}, {(f"{DENSE}.reads-in-bounds", "fail")}
    assert list(map(broken, rows[:5])) == [set(), wrong, wrong, wrong, stray]
    assert [row["verdict"] for row in rows[:5]] == ["pass", *["fail"] * 4]
    assert failing(requirements) == {f"{DENSE}.values", f"{DENSE}.reads-in-bounds"}
    assert {name.split(".")[1] for name in requirements} == {row["function"] for row in rows} - {
        None
    }
    assert (rows[0]["scratch_bytes"], rows[3]["scratch_bytes"]) == (12, 4)


@pytest.mark.long
def test_a_layer_that_was_not_checked_says_why_in_every_format(faulty):
    folder, done, _, _, rows = faulty
    texts = [(folder / "out" / name).read_text("utf-8") for name in ("report.html", "summary.md")]
    reasons = "calls no CMSIS-NN kernel", "has no arm_softmax_s8", "too large", "defined ranges"
    for row, reason in zip(rows[5:], reasons, strict=True):
        assert row["verdict"] == ("not-implemented" if "has no" in reason else "not-tested")
        assert all(
            reason in text for text in (row["reason"], " ".join(done.stdout.split()), *texts)
        )
    assert (folder / "out" / "junit.xml").read_text("utf-8").count('classname="layers"') == 4
    for text in (done.stdout, *texts):
        assert "9 layers, 1 passed, 4 failed, 4 were not checked" in text
        assert "<script>alert" not in text
        assert "\x1b[2J" not in text


@pytest.mark.long
def test_the_report_fits_the_schema_and_its_case_replays(faulty):
    folder, _, report, requirements, rows = faulty
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text("utf-8")))
    assert rows[0]["name"] == HOSTILE
    for file in filter(Path.is_file, (folder / "out").rglob("*")):
        assert bytes(folder) not in file.read_bytes(), file
    result = requirements[f"{DENSE}.values"]
    assert result["failure"]["size"] < 2 * 64
    assert npucheck(*shlex.split(result["failure"]["replay"])[1:], cwd=folder).returncode == 1
    assert "--model 'my nét.tflite'" in report["command"]


@pytest.mark.long
def test_a_waiver_excuses_only_the_layers_that_it_names(tmp_path):
    wrong = {"requirement": f"{DENSE}.values", "reason": "known", "when": "x.shape[1] == 7"}
    write_port(tmp_path, wrong, {"requirement": f"{DENSE}.succeeds", "reason": "known"})
    done, _, _, rows = run_model(tmp_path, [dense(7), dense(9), dense(8), dense(13)])
    assert [row["verdict"] for row in rows] == ["waived", "fail", "pass", "not-tested"]
    assert "kept its values from being judged" in rows[3]["reason"]
    assert done.returncode == 1

    # The failure that was just saved in that folder is not this model's.
    done, report, _, _ = run_model(tmp_path, [dense(7), dense(8)])
    assert (done.returncode, report["verdict"]) == (0, "conforms-with-waivers")


def test_a_layer_that_cmsis_nn_computes_must_be_checked_or_waived(tmp_path):
    softmax = FORMS["softmax-int8-int8"](np.random.default_rng(0))
    layers = [dense(8), dense(4000, 1, rows=1000), softmax]
    large = {"operator": "FULLY_CONNECTED", "layers": [1], "reason": "runs on the NPU"}
    elsewhere = {"operator": "SOFTMAX", "reason": "known", "targets": ["qemu-m3"]}
    write_port(tmp_path, large | {"layers": [0]}, elsewhere)
    done, report, _, rows = run_model(tmp_path, layers)
    assert (done.returncode, report["verdict"]) == (3, "incomplete")
    assert "FULLY_CONNECTED (layer 1)" in report["incomplete_reason"]
    assert "SOFTMAX (layer 2)" in report["incomplete_reason"]
    assert [waiver["status"] for waiver in report["waivers"]] == ["matches-nothing"]
    work = [row["work"] for row in rows]
    assert report["model"]["unchecked_share"] == sum(work[1:]) / sum(work)
    for text in (done.stdout, (tmp_path / "out" / "report.html").read_text("utf-8")):
        assert "99% of its work is unchecked" in text
        assert "The runtime itself did not run" in text

    write_port(tmp_path, large, {"operator": "SOFTMAX", "reason": "our own code"})
    done, report, _, rows = run_model(tmp_path, layers)
    assert (done.returncode, report["verdict"]) == (0, "partial")
    assert [row["waiver"] for row in rows] == [None, "runs on the NPU", "our own code"]
    assert [waiver["status"] for waiver in report["waivers"]] == ["applied"] * 2

    done, report, _, _ = run_model(tmp_path, layers[2:])
    assert (done.returncode, report["cases"]) == (3, 0)


@pytest.mark.parametrize(
    ("waiver", "words"),
    [
        ({}, "or `requirement`"),
        ({"layers": [1]}, "needs their `operator`"),
        ({"operator": "SVDF", "requirement": f"{DENSE}.values"}, "two waivers"),
        ({"operator": "SVDF", "layers": [-1]}, "layers.0"),
    ],
)
def test_a_waiver_of_layers_that_makes_no_sense_is_refused(tmp_path, waiver, words):
    write_port(tmp_path, waiver | {"reason": "known"})
    with pytest.raises(SetupError, match=words):
        load_config(tmp_path)


@pytest.mark.qemu("qemu-m33")
def test_several_targets_give_costs_and_a_command_that_repeats_the_run(tmp_path):
    write_port(tmp_path)
    layers = [dense(8), dense(80), Operator("TANH", dense(4).inputs[:1], dense(4).output)]
    (tmp_path / "a net.tflite").write_bytes(build(*layers))
    targets = "--target=sim", "--target=qemu-m33"
    done = npucheck(
        "run", "--model", "a net.tflite", *targets, "--effort=quick", "--out=out", cwd=tmp_path
    )
    sim, core, again = (
        tmp_path / name / "report.json" for name in ("out/sim", "out/qemu-m33", "b")
    )
    sim, core = json.loads(sim.read_bytes()), json.loads(core.read_bytes())
    assert (done.returncode, sim["verdict"], core["verdict"]) == (0, "partial", "partial")
    small, large, none = (row["cost"] for row in core["model"]["layers"])
    assert 0 < 3 * small < large
    assert (none, sim["model"]["cost_unit"]) == (None, None)
    npucheck(*shlex.split(sim["command"])[1:], "--out=b", cwd=tmp_path)
    assert json.loads(again.read_bytes())["case_digest"] == sim["case_digest"]


def test_a_bad_file_exits_2_once_and_before_any_build(tmp_path):
    (tmp_path / "net.tflite").write_bytes(build(dense(8))[:200])
    done = npucheck("run", "--model=net.tflite", "--target=sim", "--target=qemu-m4", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("truncated")) == (2, "", 1)
