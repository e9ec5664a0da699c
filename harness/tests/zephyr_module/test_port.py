"""The module's port in QEMU: through semihosting on `m3`, and through the shell's UART on `m33`."""

import numpy as np
import pytest

from bench.rig.command import run, seen_here
from npucheck.clients.npu_hal import NpuHalClient
from npucheck.device import open_device
from npucheck.oracle import Case

pytestmark = [pytest.mark.qemu, pytest.mark.cmake, pytest.mark.target("zephyr")]


@pytest.fixture(scope="module", params=["m3", "m33"])
def board(request):
    return request.param


@pytest.fixture(scope="module")
def device(project, board):
    with open_device(project.folder, board) as device:
        yield device


def call(device, function):
    return device.run(Case(f"app_{function}", {"x": np.arange(8, dtype=np.int8)}))


def line_of(project, mark):
    lines = (project.folder / "src" / "kernels.c").read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"/* {mark} */" in line)


def test_main_and_the_hooks_run_in_order_and_again_after_a_reboot(device, board):
    main = b"m" if board == "m33" else b""
    for _ in range(2):
        device.reboot()
        assert call(device, "boot")["y"].tobytes().rstrip(b"\0") == main + b"osr"
        assert call(device, "boot")["y"].tobytes().rstrip(b"\0") == main + b"osrr"


@pytest.mark.parametrize(
    ("function", "kind", "what"),
    [
        ("divide", "crash", "division by zero"),
        ("overread", "memory", "at offset 16 of x"),
        ("assert", "assert", "assertion failed"),
        ("spin", "hang", "did not return"),
    ],
)
def test_a_fault_is_told_with_its_function_and_line(project, device, function, kind, what):
    crash = device._session.locate(call(device, function)["crash"])
    place = (crash.function, crash.file, crash.line)
    assert place == (f"app_{function}", "src/kernels.c", line_of(project, function))
    assert crash.kind == kind
    assert what in crash.what
    assert call(device, "copy")["y"].tolist() == list(range(8))


def test_the_deferred_log_comes_with_a_crash_and_the_applications_hook_does_not(device):
    log = "\n".join(call(device, "divide")["crash"]["log"])
    assert "about to divide" in log
    assert "halts" not in log


def test_a_full_stack_and_a_wait_for_ever_are_told(device):
    assert call(device, "recurse")["crash"]["kind"] == "stack-overflow"
    blocked = call(device, "block")["crash"]
    assert blocked["what"].startswith("the call did not return")
    assert device._session.locate(blocked).function in (None, "app_block")


def test_null_is_fenced_where_the_vectors_lie_and_a_large_model_has_a_stand_in(project):
    with open_device(project.folder, "m3") as device:
        crash = device._session.locate(call(device, "null")["crash"])
        assert (crash.function, crash.line) == ("app_null", line_of(project, "null"))
        steps = [{"call": "init"}, {"call": "load_model", "size": 300_000}]
        assert device.client(NpuHalClient).run(steps)["steps"][-1]["status"] == "OK"


def test_the_timer_in_qemu_meets_every_instruction(project):
    def sees_busy(data):
        start = [{"call": "init"}, {"call": "load_model"}]
        invoke = {"call": "invoke", "data": data, "during": {"call": "get_state"}}
        return hal.run([*start, invoke])["steps"][-1]

    with open_device(project.folder, "m3") as device:
        hal = device.client(NpuHalClient)
        for size in range(1, 17):
            assert "during" in sees_busy(np.zeros(size, np.uint8))
        hidden = sees_busy(np.uint8([0xFF]))
        assert "during" not in hidden
        assert hidden["swept"]


def test_a_run_reports_the_real_build(project):
    only = [f"--only=kernels.app_{name}." for name in ("copy", "leak")]
    only.append("--only=npu_hal.suspend.ok")
    outcome = run(project.folder, "--target", "m3", "--reduce-for", "0", *only)
    verdicts, report = outcome.verdicts, outcome.report

    assert {v for id, v in seen_here(verdicts).items() if ".app_copy." in id} == {"pass"}, (
        outcome.output
    )
    assert [id for id, v in verdicts.items() if v == "fail"] == ["kernels.app_leak.no-leak"]
    assert verdicts["npu_hal.suspend.ok"] == "not-implemented"
    assert report["target"]["nature"] == "emulated"
    assert report["build"]["id"].encode() in (project.folder / "m3/zephyr/zephyr.elf").read_bytes()
    assert "arm-none-eabi-gcc" in report["build"]["compiler"]
    # The kernels' own, and not the rest of the image's.
    assert report["build"]["optimization"] == "-O1"
    assert "-mcpu=cortex-m3" in report["build"]["flags"]
    assert str(project.folder) not in str(report)
    cost = next(each for each in report["costs"] if each["function"] == "app_copy")
    assert cost["unit"] == "instructions"
    assert 5 < cost["count"] < 1000
