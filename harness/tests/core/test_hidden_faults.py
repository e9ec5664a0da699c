"""Faults that a plain call does not show, and correct code that looks like them."""

import shutil

import numpy as np
import pytest

from npucheck.device import open_device
from npucheck.oracle import Case
from ports import DATA, TARGETS, failing, npucheck, quick_run, repro_fails, write_port

ONLY = "--only=process.quantize"
M33 = pytest.param("qemu-m33", marks=pytest.mark.qemu)


def port_with_hook(folder, *defines, **tables):
    config = write_port(folder, *defines, **tables)
    shutil.copy(DATA / "hook.c", folder / "src")
    return config


def quantize(*values):
    args = {"in": np.float32(values), "config": {"scale": 1.0, "zero_point": 0}, "capacity": 8}
    return Case("syn_preprocess_quantize_int8", args)


def shown_by_its_files(folder, result, target):
    """The saved case fails, and so does the reproducer; and both pass on the port with no bug."""
    case_file = folder / "out" / result["counterexample"]
    assert not result["failure"]["intermittent"]
    for fails in (True, False):
        assert npucheck("replay", case_file, f"--target={target}", cwd=folder).returncode == fails
        assert repro_fails(folder, result["id"], target) == fails
        write_port(folder)


@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.long
def test_a_death_at_the_hundredth_call_is_the_codes(tmp_path, target):
    port_with_hook(tmp_path, "DIES_AT=100")
    done, _, requirements = quick_run(tmp_path, ONLY, f"--target={target}", "--reduce-for=0")
    assert (done.returncode, failing(requirements)) == (1, {"process.quantize.no-crash"})
    result = requirements["process.quantize.no-crash"]
    assert result["failure"]["size"] > 50
    shown_by_its_files(tmp_path, result, target)


def test_a_thread_that_prints_garbles_nothing(tmp_path):
    port_with_hook(tmp_path, "CHATTERS")
    done, report, _ = quick_run(tmp_path, ONLY, "--effort=standard")
    assert (done.returncode, report["link"]["restarts"]) == (0, 0)


def test_a_slow_call_gets_a_notice_and_is_judged(tmp_path):
    targets = {"sim": {"timeout": 0.1}}
    write_port(tmp_path, "SLOW_MICROSECONDS=250000", "BUG_TIES_TO_EVEN", targets=targets)
    _, report, requirements = quick_run(tmp_path, ONLY, "--reduce-for=0")
    assert failing(requirements) == {"process.quantize.exact"}
    assert any("is slow" in notice and "`timeout`" in notice for notice in report["notices"])


@pytest.mark.long
def test_a_slow_call_is_not_taken_for_the_hang_beside_it(tmp_path):
    write_port(tmp_path, "SLOW_MICROSECONDS=250000", "BUG_HANGS", targets={"sim": {"timeout": 0.1}})
    result = quick_run(tmp_path, ONLY)[2]["process.quantize.no-hang"]
    assert result["failure"]["size"] > 20
    assert "within 0.5 s" in result["failure"]["message"]
    assert "`timeout` in [targets.sim]" in result["failure"]["message"]
    shown_by_its_files(tmp_path, result, "sim")


@pytest.mark.qemu
@pytest.mark.long
def test_a_hang_with_interrupts_off_is_a_hang_at_the_first_try(tmp_path):
    targets = {"qemu-m33": {"timeout": 0.1}}
    config = port_with_hook(tmp_path, "MASKS_INTERRUPTS", "BUG_HANGS", targets=targets)
    with open_device(config, "qemu-m33") as device:
        case = quantize(*range(21)).with_args({"capacity": 21})
        crash = device.run(case)["crash"]
        assert (crash["kind"], "interrupts off" in crash["what"]) == ("hang", True)
        device.check(quantize(1))


@pytest.mark.parametrize(
    ("leak", "target"),
    [
        ("1", "sim"),
        ("count!=table_count", "sim"),
        pytest.param("1", "qemu-m3", marks=pytest.mark.qemu("qemu-m3")),
    ],
)
@pytest.mark.long
def test_a_leak_is_reported(tmp_path, leak, target):
    write_port(tmp_path, f"BUG_LEAKS=({leak})")
    requirements = quick_run(tmp_path, ONLY, f"--target={target}", "--reduce-for=2")[2]
    assert failing(requirements) == {"process.quantize.no-leak"}
    shown_by_its_files(tmp_path, requirements["process.quantize.no-leak"], target)


def test_a_cache_is_no_leak(tmp_path):
    port_with_hook(tmp_path, "CACHES")
    assert quick_run(tmp_path, ONLY)[2]["process.quantize.no-leak"]["verdict"] == "pass"


@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.parametrize("unset", ["on_stack[3]", "*on_heap"])
def test_memory_that_is_never_set_holds_nan(tmp_path, unset, target):
    config = write_port(tmp_path, f"BUG_UNSET={unset}")
    with open_device(config, target) as device, pytest.raises(AssertionError, match="close"):
        device.check(quantize(5, 6))


@pytest.mark.long
@pytest.mark.parametrize(
    ("buffer", "target"), [("in", "sim"), pytest.param("out", "qemu-m33", marks=M33.marks)]
)
def test_a_need_for_alignment_fails_that_rule_alone(tmp_path, buffer, target):
    write_port(tmp_path, f"BUG_NEEDS_ALIGNED={buffer}")
    requirements = quick_run(tmp_path, ONLY, f"--target={target}")[2]
    assert failing(requirements) == {"process.quantize.alignment"}
    result = requirements["process.quantize.alignment"]
    assert (result["level"], result["failure"]["size"]) == ("SHOULD", 1)
    assert npucheck("judge", f"out/{result['counterexample']}", cwd=tmp_path).returncode == 1
    shown_by_its_files(tmp_path, result, target)


@pytest.mark.qemu
def test_the_output_takes_its_turn_at_the_fence(tmp_path):
    write_port(tmp_path, "BUG_READS_OUTPUT_ON")
    requirements = quick_run(tmp_path, ONLY, "--target=qemu-m33")[2]
    assert failing(requirements) == {"process.quantize.in-bounds"}
    assert "of out" in requirements["process.quantize.in-bounds"]["failure"]["message"]
