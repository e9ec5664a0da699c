import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import tomli_w

from npucheck.build._firmware import build
from npucheck.clients.process import ProcessClient
from npucheck.config._config import load_config
from npucheck.core._paths import HEADER_FOLDERS
from npucheck.device import open_device
from ports import (
    CLANG_TARGETS,
    FRDM,
    TARGETS,
    every_target,
    failing,
    npucheck,
    quick_run,
    repro_fails,
    repro_of,
    run_script,
    write_port,
)


@pytest.mark.parametrize("target", [*TARGETS, *CLANG_TARGETS, FRDM])
def test_our_own_c_builds_without_a_warning(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "npucheck.toml").write_text(tomli_w.dumps({"targets": every_target()}))
    assert build(load_config(), target).warnings == []


@pytest.mark.qemu("qemu-m3")
def test_build_says_what_the_image_takes(tmp_path):
    def figures(text):
        write_port(tmp_path, implementation={"ldflags": ["-Wl,-u,table,-u,room"]})
        (tmp_path / "more.c").write_text(text)
        said = npucheck("build", "--target=qemu-m3", cwd=tmp_path).stdout.partition("Flash")[2]
        return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", said)]

    small = figures("const char table[16] = {1}; char room[16];")
    large = figures("const char table[4112] = {1}; char room[1040];")
    assert [b - a for a, b in zip(small, large, strict=True)] == [4096, 1024, 0, 0, -1024, 0]
    assert (small[2], small[3], small[5]) == (8192, 6144, 65536)


def test_an_image_with_synapticos_stub_says_so(tmp_path):
    write_port(tmp_path)
    (tmp_path / "syn_hal_npu_stub.c").write_text("int stubbed;")
    (notice,) = quick_run(tmp_path, "--only=process.quantize.no-crash")[1]["notices"]
    assert "software stub for the NPU. So" in notice


def test_the_build_follows_content_and_not_place(tmp_path):
    def build_id(folder, header):
        config = write_port(folder, implementation={"cflags": ["-includechoice.h"]})
        (folder / "choice.h").write_text(header)
        return build(load_config(config), "sim").build_id

    first = build_id(tmp_path / "one", "")
    assert build_id(tmp_path / "twö words", "") == first
    assert build_id(tmp_path / "one", "#define BUG_TIES_TO_EVEN\n") != first


def test_the_users_header_wins(tmp_path):
    write_port(tmp_path, implementation={"include": ["include"]})
    (tmp_path / "include" / "synaptic").mkdir(parents=True)
    (tmp_path / "include" / "synaptic" / "syn_process.h").write_text("#error mine was read\n")
    done = npucheck("build", cwd=tmp_path)
    assert done.returncode == 2
    assert "mine was read" in done.stderr


@pytest.mark.parametrize("library", ["libport.a", "libport.so"])
def test_the_code_may_come_as_a_library(tmp_path, library):
    config = write_port(tmp_path, implementation={"sources": [library]})
    compile_it = ["cc", "-fPIC", *(f"-I{folder}" for folder in HEADER_FOLDERS), "src/quantize.c"]
    if library.endswith(".so"):
        steps = [[*compile_it, "-shared", f"-Wl,-soname,{library}", "-lm", "-o", library]]
    else:
        steps = [[*compile_it, "-c"], ["ar", "rcs", library, "quantize.o"]]
    for step in steps:
        subprocess.run(step, cwd=tmp_path, check=True, timeout=120)
    with open_device(config) as device:
        result = device.client(ProcessClient).quantize(np.float32([2.5]), scale=1)
    assert result["out"].tolist() == [3]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"apis": ["process", "pooling"]}, "define none of its symbols"),
        ({"defines": ["roundf=not_there"], "cflags": ["-fno-builtin"]}, "not_there"),
        ({"defines": ["BUG_AT_BOOT"]}, "fails at boot"),
    ],
)
def test_code_that_cannot_be_tested_exits_2(tmp_path, changes, words):
    write_port(tmp_path, implementation=changes)
    done = npucheck("run", cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize("command", ["run", "build"])
def test_a_missing_tool_exits_3_with_its_install_line(tmp_path, command):
    done = npucheck(command, "--target=qemu-m33", cwd=tmp_path, env={**os.environ, "PATH": ""})
    assert done.returncode == 3
    assert "apt-get install" in done.stdout + done.stderr


def test_build_writes_the_image(tmp_path):
    write_port(tmp_path)
    assert npucheck("build", "--out", "here", cwd=tmp_path).returncode == 0
    assert shutil.which(tmp_path / "here" / "agent.elf")
    assert npucheck("build", "--out", "here", cwd=tmp_path).returncode == 0

    (tmp_path / "agent.elf").write_text("mine")
    assert npucheck("build", "--out", ".", cwd=tmp_path).returncode == 2
    assert (tmp_path / "agent.elf").read_text() == "mine"


REAL_WORLD_C = """
#include <assert.h>
#include <time.h>
__attribute__((section(".dtcm_data"), aligned(64))) volatile int ready = 5;
__attribute__((section("npu_arena"))) volatile int calls;
void npucheck_setup(void) { assert(ready == 5 && calls++ == 0); clock(); time(0); }
"""


@pytest.mark.parametrize(
    ("target", "flag"),
    [
        ("sim", "-fstack-protector-all"),
        pytest.param("qemu-m3", "-fstack-protector-all", marks=pytest.mark.qemu("qemu-m3")),
        pytest.param("qemu-m33", "-mfloat-abi=softfp", marks=pytest.mark.qemu),
        pytest.param("qemu-m33", "-mfloat-abi=soft", marks=pytest.mark.qemu),
        pytest.param("qemu-rv32", "-fstack-protector-all", marks=pytest.mark.qemu("qemu-rv32")),
        pytest.param("qemu-rv32", "-march=rv32gcv", marks=pytest.mark.qemu("qemu-rv32")),
        pytest.param(
            "qemu-rv32", "-march=rv32imac -mabi=ilp32", marks=pytest.mark.qemu("qemu-rv32")
        ),
    ],
)
def test_named_sections_several_mains_and_the_users_flags_just_work(tmp_path, target, flag):
    config = write_port(tmp_path, implementation={"cflags": flag.split()})
    (tmp_path / "setup.c").write_text(REAL_WORLD_C)
    for name in ("app.c", "demo.c"):
        (tmp_path / name).write_text("int main(void) { return 0; }\n")
    with open_device(config, target) as device:
        for _ in range(2):
            device.reboot()
            result = device.client(ProcessClient).quantize(np.float32([2.5]), scale=1)
            assert result["out"].tolist() == [3]


@pytest.mark.target("qemu-m3")  # It runs on the sim, but is too slow for every commit.
def test_a_reproducer_works_with_a_shared_library(tmp_path):
    flags = [f"-I{tmp_path}/src", "-I/home/someone/sdk"]
    write_port(tmp_path, implementation={"sources": ["libport.so"], "cflags": flags})
    compile_it = ["cc", "-fPIC", "-shared", *(f"-I{folder}" for folder in HEADER_FOLDERS)]
    compile_it += ["src/quantize.c", "-lm", "-o", "libport.so"]
    subprocess.run([*compile_it, "-DBUG_TIES_TO_EVEN"], cwd=tmp_path, check=True, timeout=120)
    _, report, requirements = quick_run(tmp_path)
    assert report["build"]["flags"][-2:] == ["-I./src", "-I.../sdk"]

    (name,) = failing(requirements)
    assert run_script(repro_of(tmp_path, name)).returncode == 1
    subprocess.run(compile_it, cwd=tmp_path, check=True, timeout=120)
    assert not repro_fails(tmp_path, name)
