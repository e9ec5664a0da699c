"""A HAL whose inferences end in an interrupt, in QEMU, and its faulty twins."""

import pytest

from ports import DATA, failing, quick_run
from tools.proof.planting import plant

pytestmark = pytest.mark.qemu

PROFILE = {"name": "acme", "model_limit": 70000, "input_limit": 300, "async_works": True}


def run_twin(folder, twin, *arguments):
    plant(folder, ["npu_hal"], profiles={"npu_hal": PROFILE})
    hal = folder / "npu_hal" / "npu_hal.c"
    text = hal.read_text("utf-8")
    start, end = (
        text.index("int syn_hal_npu_invoke(void)"),
        text.index("int syn_hal_npu_get_output"),
    )
    timed = (DATA / "chip" / "timed_npu.c").read_text("utf-8")
    hal.write_text(f"{text[:start]}#define TWIN {twin}\n{timed}{text[end:]}", "utf-8")
    return quick_run(folder, "--target=qemu-m33", *arguments)


def test_it_conforms(tmp_path):
    done, report, requirements = run_twin(tmp_path, "SOUND")
    assert (done.returncode, report["verdict"]) == (0, "conforms"), done.stdout
    for name in ("invoke_async.callback", "invoke_async.busy", "invoke.shows-busy"):
        assert requirements[f"npu_hal.{name}"]["verdict"] == "pass"
    assert "syn_hal_npu_invoke" in {cost["function"] for cost in report["costs"]}


@pytest.mark.parametrize(
    "twin", ["NO_CALLBACK", "TWO_CALLBACKS", "CALLS_BACK_AGAIN_LATER", "WRONG_USER_DATA"]
)
def test_a_faulty_twin_fails_the_callback_and_nothing_else(tmp_path, twin):
    only = "--only=npu_hal.invoke_async.callback"
    _, _, requirements = run_twin(tmp_path, twin, only, "--reduce-for=0")
    assert failing(requirements) == {"npu_hal.invoke_async.callback"}
