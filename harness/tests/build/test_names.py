"""The code under test may use any name."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from npucheck.build._firmware import build
from npucheck.build._linker import Linker
from npucheck.config._config import load_config
from npucheck.core._paths import FIXTURES
from npucheck.device import open_device
from npucheck.oracle import Case
from ports import CLANG_TARGETS, CORES, DATA, FRDM, every_target, quick_run, write_port


@pytest.mark.parametrize("target", [*CORES, FRDM])
def test_our_symbols_are_prefixed_or_give_way(tmp_path, monkeypatch, target):
    ours = []
    link = Linker.image
    monkeypatch.setattr(Linker, "image", lambda *given: ours.extend(given[1]) or link(*given))
    monkeypatch.chdir(tmp_path)
    build(load_config(None if target == "sim" else write_port(tmp_path)), target)
    listed = subprocess.check_output(["nm", "--extern-only", "--defined-only", *ours], text=True)
    strong = re.findall(r"^\w+ [^WV] (\S+)$", listed, re.MULTILINE)
    assert "npucheck_serve" in strong
    assert [name for name in strong if not re.match("(__odr_asan.)?npucheck_", name)] == []


def test_the_symbols_of_our_linker_scripts_are_prefixed():
    scripts = [path for path in FIXTURES.glob("ports/*/*.ld") if path.name != "overrides.ld"]
    names = re.findall(r"^\s*(\w+) = ", "".join(path.read_text() for path in scripts), re.MULTILINE)
    assert "npucheck_stack_top" in names
    assert [name for name in names if not name.startswith("npucheck_")] == []


@pytest.mark.parametrize("target", CORES + CLANG_TARGETS[:2])
def test_a_boards_own_glue_is_set_aside(tmp_path, target):
    config = write_port(tmp_path, "TRAPS", targets=every_target())
    shutil.copy(DATA / "projects" / "board_support.c", tmp_path)
    args = {"in": np.float32([1]), "config": {"scale": 1.0, "zero_point": 4}, "capacity": 1}
    with open_device(config, target) as device:
        device.reboot()
        assert "set up 3 4 1" in device.log
        assert device.run(Case("syn_preprocess_quantize_int8", args))["crash"]["kind"] == "assert"


@pytest.mark.qemu
def test_leaks_are_not_said_to_be_tested_on_a_heap_that_we_cannot_count(tmp_path):
    write_port(tmp_path, "BUG_LEAKS=1")
    (tmp_path / "pool.c").write_text(
        "void *malloc(unsigned size) { static long long pool[8]; return pool + size % 2; }\n"
    )
    name = "process.quantize.no-leak"
    requirements = quick_run(tmp_path, "--target=qemu-m33", f"--only={name}")[2]
    assert requirements[name]["verdict"] == "not-tested"


@pytest.mark.long
def test_with_coverage_a_crash_outside_the_configurations_folder_is_placed(tmp_path):
    (tmp_path / "tests").mkdir()
    config = write_port(tmp_path, "BUG_READS_ON", implementation={"sources": ["../src/*.c"]})
    config.rename(tmp_path / "tests" / config.name)
    name = "process.quantize.in-bounds"
    _, report, requirements = quick_run(tmp_path / "tests", "--coverage", f"--only={name}")
    assert requirements[name]["failure"]["crash"]["file"] == "../src/quantize.c"
    assert [each["file"] for each in report["coverage"]] == ["../src/quantize.c"]
