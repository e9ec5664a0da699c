import os
import shutil
import subprocess

import numpy as np
import pytest

from npucheck._config import load_config
from npucheck._paths import HEADER_FOLDERS
from npucheck.build._firmware import build
from npucheck.clients.process import ProcessClient
from npucheck.device import open_device
from ports import TARGETS, npucheck, write_port


@pytest.mark.parametrize("target", [*TARGETS, pytest.param("frdm-mcxn947", marks=pytest.mark.qemu)])
def test_our_own_c_builds_without_a_warning(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build(load_config(), target).warnings == []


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
