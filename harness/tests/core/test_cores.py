"""Each emulated core has the instructions, the timer and the measures that the manual promises."""

import shutil

import numpy as np
import pytest

from npucheck.device import open_device
from npucheck.oracle import Case
from npucheck.session._crash import locate
from ports import CLANG_TARGETS, DATA, TARGETS, every_target, failing, quick_run, write_port


def on(target, *rest):
    marks = [pytest.mark.qemu(target.removesuffix("-clang"))]
    return pytest.param(target, *rest, marks=marks + [pytest.mark.clang] * ("clang" in target))


@pytest.mark.parametrize("target", TARGETS[1:] + CLANG_TARGETS[1:])
def test_the_port_measures_and_interrupts_exactly(tmp_path, target):
    config = write_port(tmp_path, targets=every_target(optimization="-O3"))
    shutil.copy(DATA / "cores" / "services.c", tmp_path)
    with open_device(config, target) as device:
        device.reboot()
        pairs = (line.split("=") for line in device.log if "=" in line)
        found = {name: int(value) for name, value in pairs}
    # A tick is shorter than an instruction, but need not divide it.
    assert abs(found.pop("instructions") - 1000) <= 1
    assert 10_000 <= found.pop("delay") <= 11_000
    assert 1000 <= found.pop("stack") <= 1040
    assert found.pop("readable") >= 2 << 20
    assert found == {
        "unset": 0x42,
        "places": 33,
        "unrepeated": 0,
        "wrong": 0,
        "held": 1,
        "leaked": 0,
        "calloc": 0,
        "errno": 1,
    }


@pytest.mark.parametrize("target", [on("qemu-m33"), on("qemu-m4"), on("qemu-m55")])
def test_a_reboot_restores_what_the_code_wrote_over_its_own_constants(tmp_path, target):
    (tmp_path / "npucheck.toml").write_text(
        '[implementation]\napis = ["spoil.py"]\nsources = ["spoil.c"]\n'
    )
    (tmp_path / "spoil.c").write_text(
        "static const int table[] = {7, 8};\n"
        "void spoil(int *y) { int *volatile first = (int *)table; *y = (*first)++; }\n"
    )
    (tmp_path / "spoil.py").write_text(
        "from npucheck.kernel import Family, Output\n"
        'Family(args=[Output("y", "int", [1])], reference=None).kernel("spoil")\n'
    )
    with open_device(tmp_path, target) as device:
        answers = [device.run(Case("spoil", {}))["y"].item() for _ in range(2)]
        device.reboot()
        assert [*answers, device.run(Case("spoil", {}))["y"].item()] == [7, 8, 7]


@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        on("qemu-m4", "DSP"),
        on("qemu-m4-clang", "DSP"),
        on("qemu-m33", "DSP"),
        on("qemu-m55", "HELIUM"),
        on("qemu-m55-clang", "HELIUM"),
        on("qemu-rv32-clang", "RVV"),
    ],
)
def test_wide_instructions_run_and_stop_at_the_fence(tmp_path, target, instructions):
    config = write_port(tmp_path, instructions, targets=every_target())
    shutil.copy(DATA / "cores" / "dot.c", tmp_path / "src" / "quantize.c")
    values = np.arange(100, 122, dtype=np.int16)

    def square(count):
        config = {"scale": 1.0, "zero_point": count}
        args = {"in": values.view(np.float32), "config": config, "capacity": 11}
        return Case("syn_preprocess_quantize_int8", args, "end")

    with open_device(config, target) as device:
        assert "crash" not in device.run(square(22))
        assert int(device.log[-1]) == (values.astype(int) ** 2).sum()
        crash = locate(device.run(square(24))["crash"], device._session.elf)
    assert (crash.kind, crash.function, crash.file) == ("memory", "dot", "src/quantize.c")
    assert "at offset 44 of in" in crash.what


@pytest.mark.qemu("qemu-m0")
def test_a_cortex_m0_faults_on_a_word_at_an_odd_address(tmp_path):
    shutil.copytree(DATA / "cores" / "unaligned", tmp_path, dirs_exist_ok=True)
    results = quick_run(tmp_path, "--target=qemu-m0", "--reduce-for=0")[2]
    assert failing(results) == {"kernels.dot_s8.alignment", "kernels.dot_s8.calling-convention"}
    crash = results["kernels.dot_s8.alignment"]["failure"]["crash"]
    assert (crash["kind"], crash["file"], crash["line"]) == ("unaligned", "dot.c", 11)
