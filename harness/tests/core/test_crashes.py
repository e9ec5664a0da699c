"""Each way of going wrong is told apart and placed, and the device then carries on."""

import numpy as np
import pytest

from npucheck.device import open_device
from npucheck.oracle import Case
from npucheck.session._crash import locate
from ports import CLANG_TARGETS, DATA, FENCED, every_target, write_port

SOURCE = (DATA / "port" / "quantize.c").read_text().splitlines()


UNSANITIZED = ["unsanitized", pytest.param("unsanitized-clang", marks=pytest.mark.clang)]


@pytest.fixture(scope="module", params=[*FENCED, *CLANG_TARGETS, *UNSANITIZED])
def trapped(request, tmp_path_factory):
    targets = every_target(timeout=0.1)
    targets["unsanitized"] = {**targets["sim"], "kind": "sim", "sanitizers": False}
    targets["unsanitized-clang"] = {**targets["sim-clang"], "sanitizers": False}
    config = write_port(tmp_path_factory.mktemp("port"), "TRAPS", targets=targets)
    with open_device(config, request.param) as device:
        yield device
        device.check(trap(0))


def trap(which, fence="end"):
    args = {"in": np.float32([1, 2]), "config": {"scale": 1.0, "zero_point": which}, "capacity": 2}
    return Case("syn_preprocess_quantize_int8", args, fence)


@pytest.mark.parametrize(
    ("case", "kind", "words", "comment"),
    [
        (trap(1), "memory", "at offset 8 of in", "over-read"),
        (trap(2, "start"), "memory", "at offset -1 of in", "under-read"),
        (trap(4), "assert", "which != 4", "assertion"),
        (trap(5), "hang", "did not return", "hang"),
        (trap(7), "crash", "", "illegal"),
        (trap(9), "crash", "0x10", "null"),
        (trap(15), "memory", "of in", "in the library"),
        (trap(16), "crash", "", "null call"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_crash_is_placed(trapped, case, kind, words, comment):
    crash = locate(trapped.run(case)["crash"], trapped._session.elf)
    assert (crash.kind, crash.function, crash.file) == (kind, "trap", "src/quantize.c")
    assert f"/* {comment} */" in SOURCE[crash.line - 1]
    assert words in crash.what
    assert f"trap {case.args['config']['zero_point']}" in crash.log


@pytest.mark.parametrize(
    ("which", "words"),
    [(3, "in-bounds"), (6, "stack overflowed"), (8, r"exit\(\)"), (10, "inputs-intact")],
)
def test_other_trouble_fails_its_requirement(trapped, which, words):
    with pytest.raises(AssertionError, match=words):
        trapped.check(trap(which))


def test_malloc_and_printf_work(trapped):
    trapped.check(trap(11))
    assert trapped.log[-1] == "trap 11"


@pytest.mark.qemu
def test_the_fault_status_is_decoded(tmp_path):
    with open_device(write_port(tmp_path, "TRAPS"), "qemu-m33") as device:
        assert device.run(trap(7))["crash"]["fault_status"][0].startswith("UNDEFINSTR")
        assert device.run(trap(17))["crash"]["fault_status"][0].startswith("DIVBYZERO")


@pytest.mark.qemu("qemu-m0")
def test_a_core_with_no_mpu_still_tells_its_crashes_apart(tmp_path):
    config = write_port(tmp_path, "TRAPS", targets=every_target(timeout=0.1))
    with open_device(config, "qemu-m0") as device:
        for which, kind in ((4, "assert"), (5, "hang"), (7, "crash"), (16, "crash")):
            crash = locate(device.run(trap(which))["crash"], device._session.elf)
            assert (crash.kind, crash.function) == (kind, "trap")
        for which, words in ((3, "in-bounds"), (6, "stack overflowed"), (10, "inputs-intact")):
            with pytest.raises(AssertionError, match=words):
                device.check(trap(which))


def test_on_the_sim_a_deadlock_is_a_hang_and_a_sleep_is_left_whole(tmp_path):
    with open_device(write_port(tmp_path, "TRAPS", targets={"sim": {"timeout": 1}})) as device:
        crash = locate(device.run(trap(13))["crash"], device._session.elf)
        assert (crash.kind, crash.function) == ("hang", "trap")
        assert "/* deadlock */" in SOURCE[crash.line - 1]
        device.check(trap(14))


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_a_change_to_the_last_byte_of_an_input_is_seen(trapped, length):
    case = trap(18)
    case.args.update({"in": np.ones(length, np.float32), "capacity": length})
    assert f"offset {4 * length - 1} of in, which is an input" in trapped.run(case)["crash"]["what"]
    case.placement = case.placement._replace(protected=False)
    assert trapped.run(case)["changed"] == ["in"]
