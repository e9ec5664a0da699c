"""The client and the binding together, against the sample on the sim."""

import numpy as np
import pytest

from npucheck.apis.npu_hal._requirements import HAL
from npucheck.clients.npu_hal import NpuHalClient
from npucheck.core._judgement import Violation
from npucheck.device import open_device
from npucheck.oracle import Case
from npucheck.oracle.npu_hal import stub_output
from npucheck.repro import case_program
from npucheck.verdict._failing_case import FailingCase
from ports import quick_run
from tools.proof.planting import Edit, plant

INIT, LOAD, INVOKE, READ = (
    {"call": name} for name in ("init", "load_model", "invoke", "get_output")
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    with open_device(plant(tmp_path_factory.mktemp("hal") / "sample", ["npu_hal"])) as device:
        yield device


def test_typed_calls_go_on_from_one_another(sample):
    sample.reboot()
    npu = sample.client(NpuHalClient)
    assert npu.invoke()["status"] == "EPERM"
    assert npu.init() == {"status": "OK", "state": "IDLE"}
    assert npu.get_caps()["name"] == "stub"
    assert npu.load_model(b"tiny")["status"] == "OK"
    assert npu.set_input(b"frame", index=1)["status"] == "EINVAL"
    assert npu.set_input(b"frame")["status"] == npu.invoke()["status"] == "OK"
    assert npu.suspend()["state"] == npu.get_state()["state"] == "SUSPENDED"
    assert npu.resume()["state"] == "IDLE"
    assert npu.get_output()["output"].tolist() == stub_output(b"frame").tolist()
    assert npu.invoke_async()["status"] == "ENOTSUP"
    npu.deinit()
    assert npu.get_output()["status"] == "EPERM"


def test_only_the_first_sequence_after_a_boot_is_at_power_on(sample):
    sample.client(NpuHalClient)
    sample.reboot()
    case = Case("syn_hal_npu", {"steps": [INIT], "power_on": True})
    assert [sample.check(case)["start"] for _ in range(2)] == ["power-on", "OK"]


def test_the_chain_gets_one_inference_where_the_input_fits(sample):
    npu = sample.client(NpuHalClient)
    assert npu._inference_case(bytes(1025)) is None
    output = npu._inference_output(sample.check(npu._inference_case(b"\xff" * 1024)))
    assert output.dtype == np.int8
    assert output.argmax() == 255 * 1024 % 10


def real_npu(folder):
    """A HAL that takes only one model, which is too long for one frame and scales its scores."""
    model = np.random.default_rng(1).integers(0, 256, 70000, np.uint8)
    model[-1] = 3
    folder.mkdir(parents=True)
    (folder / "model.bin").write_bytes(model.tobytes())
    (folder / "a.in").write_bytes(bytes([1] * 48))
    (folder / "a.out").write_bytes(bytes([0] * 8 + [3, 0]))
    check = f"""unsigned sum = 0;
    for (size_t i = 0; i < model_size; i++) sum += model_data[i];
    if (sum != {model.sum()}) return -EINVAL;
    model = model_data;"""
    changes = {"model = model_data;": check, "] = CERTAIN;": "] = (int8_t)model[69999];"}
    edits = [Edit(file="npu_hal/npu_hal.c", old=old, new=new) for old, new in changes.items()]
    golden = [{"input": "a.in", "output": "a.out"}]
    profile = {"model": "model.bin", "input_size": 48, "golden": golden}
    return plant(folder, ["npu_hal"], edits, {"npu_hal": profile})


def test_a_model_of_exactly_the_limit_leaves_nothing_untested(tmp_path):
    config = real_npu(tmp_path / "real")
    text = config.read_text("utf-8").replace("input_size =", "model_limit = 70000\ninput_size =")
    config.write_text(text.replace("defines = [", 'defines = ["SAMPLE_NPU_MODEL_LIMIT=70000",', 1))
    done, _, requirements = quick_run(config.parent, "--only=npu_hal.load_model.")
    assert done.returncode == 0, done.stdout
    verdicts = [requirements[f"npu_hal.load_model.{end}"]["verdict"] for end in ("at-limit", "ok")]
    assert verdicts == ["pass", "not-applicable"]


def test_a_model_file_is_there_after_each_boot(tmp_path):
    golden = {"call": "set_input", "data": np.ones(48, np.uint8)}
    case = Case("syn_hal_npu", {"steps": [INIT, LOAD, golden, INVOKE, READ]})
    with open_device(real_npu(tmp_path / "real")) as device:
        for _ in range(2):
            assert device.check(case)["steps"][-1]["output"][8] == 3
            device.reboot()


def test_the_reproducer_makes_as_many_calls_as_the_device_did(sample):
    steps = {"steps": [INIT, LOAD, INVOKE]}
    earlier = [Case("syn_hal_npu", steps, repeat=True), Case("syn_hal_npu", steps)]
    result = {"crash": {"kind": "crash", "what": "crashed"}}
    failing = FailingCase(earlier, earlier[1], result, Violation(HAL.no_crash, "crashed"))
    calls = len(sample._session.prepare(earlier[1]).calls)
    assert f".call_count = {4 * calls}," in case_program(failing, sample._session)
