"""A HAL whose inferences end in an interrupt, in QEMU, and its faulty twins."""

import json

import pytest

from bench.rig.command import configure
from ports import DATA, failing, npucheck, quick_run
from tools.proof.planting import plant

pytestmark = pytest.mark.qemu

PROFILE = {"name": "acme", "model_limit": 70000, "input_limit": 300, "async_works": True}
FAULTY = ["NO_CALLBACK", "TWO_CALLBACKS", "CALLS_BACK_AGAIN_LATER", "WRONG_USER_DATA"]


@pytest.fixture
def project(tmp_path):
    """Each twin is a target."""
    plant(tmp_path, ["npu_hal"], profiles={"npu_hal": PROFILE})
    hal = tmp_path / "npu_hal" / "npu_hal.c"
    text = hal.read_text("utf-8")
    start, end = (
        text.index("int syn_hal_npu_invoke(void)"),
        text.index("int syn_hal_npu_get_output"),
    )
    timed = (DATA / "chip" / "timed_npu.c").read_text("utf-8")
    hal.write_text(f"{text[:start]}{timed}{text[end:]}", "utf-8")
    for twin in ["SOUND", *FAULTY]:
        configure(tmp_path, twin, kind="qemu-m33", defines=[f"TWIN={twin}"])
    return tmp_path


@pytest.mark.long
def test_it_conforms(project):
    done, report, requirements = quick_run(project, "--target=SOUND")
    assert (done.returncode, report["verdict"]) == (0, "conforms"), done.stdout
    for name in ("invoke_async.callback", "invoke_async.busy", "invoke.shows-busy"):
        assert requirements[f"npu_hal.{name}"]["verdict"] == "pass"
    assert "syn_hal_npu_invoke" in {cost["function"] for cost in report["costs"]}


@pytest.mark.long
def test_each_faulty_twin_fails_the_callback_and_nothing_else(project):
    callback = "npu_hal.invoke_async.callback"
    options = ["--effort=quick", "--seed=1", "--out=out", "--reduce-for=0", f"--only={callback}"]
    npucheck("run", *options, *(f"--target={twin}" for twin in FAULTY), cwd=project)
    for twin in FAULTY:
        report = json.loads((project / "out" / twin / "report.json").read_text("utf-8"))
        assert failing({each["id"]: each for each in report["requirements"]}) == {callback}, twin
