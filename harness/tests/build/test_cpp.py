"""C++ sources build on every core, with their constructors run."""

import shutil

import numpy as np
import pytest
import tomli_w

from npucheck.build._firmware import build
from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.device import open_device
from npucheck.oracle import Case
from ports import (
    CLANG_TARGETS,
    CORES,
    DATA,
    every_target,
    failing,
    quick_run,
    repro_fails,
    repro_of,
    run_script,
)

DECLARATION = """
from npucheck.kernel import Family, Input, Output, Value

args = [Input("x", "int8_t", "n"), Output("y", "{}", "n"), Value("n", "int32_t")]
Family(axes={{"n": None}}, args=args, reference=lambda x: 2 * x.astype(int)).kernel("scale")
"""


def write_project(folder, output="int16_t", **keys):
    shutil.copy(DATA / "projects" / "scaler.cpp", folder / "scaler.c")
    (folder / "mine.py").write_text(DECLARATION.format(output))
    implementation = {"apis": ["mine.py"], "cpp_sources": ["scaler.c"], **keys}
    tables = {"implementation": implementation, "targets": every_target()}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(tables))
    return folder / "npucheck.toml"


@pytest.mark.parametrize("target", CORES + CLANG_TARGETS)
def test_constructors_run_at_every_boot(tmp_path, target):
    with open_device(write_project(tmp_path, cflags=["-std=c99", "-Werror"]), target) as device:
        for _ in range(2):
            device.reboot()
            assert device.log[-1] == "started 13 42 0"
            assert device.run(Case("scale", {"x": np.int8([-3, 100])}))["y"].tolist() == [-6, 200]


@pytest.mark.parametrize("target", ["sim", CLANG_TARGETS[0]])
def test_the_signature_is_checked_even_if_the_flags_strip_the_image(tmp_path, target):
    config = write_project(tmp_path, "int32_t", cflags=["-g0"], ldflags=["-s"])
    with pytest.raises(SetupError, match=r"argument 2 of scale is int16_t \* in its source"):
        build(load_config(config), target)


@pytest.mark.target("qemu-m3")  # It runs on the sim, but is too slow for every commit.
def test_a_reproducer_builds_cpp_with_the_users_flags(tmp_path):
    write_project(tmp_path, cflags=["-std=c89", "-Werror"])
    (name,) = failing(quick_run(tmp_path, "--define=WRONG")[2])
    assert run_script(repro_of(tmp_path, name)).returncode == 1
    assert not repro_fails(tmp_path, name)


@pytest.mark.parametrize(
    ("name", "target", "words"),
    [
        ("more.c", "sim", "list it in `cpp_sources`"),
        pytest.param("more.cc", "qemu-rv32", "no C.. library", marks=pytest.mark.qemu("qemu-rv32")),
    ],
)
def test_a_missing_cpp_header_is_explained(tmp_path, name, target, words):
    (tmp_path / name).write_text("#include <vector>\n")
    with pytest.raises(SetupError, match=words):
        build(load_config(write_project(tmp_path, sources=[name])), target)


@pytest.mark.parametrize("target", CORES[:2])
def test_a_constructor_may_log_and_its_crash_is_placed(tmp_path, target):
    (tmp_path / "early.c").write_text(
        "#define CONFIG_ASSERT 1\n#include <zephyr/kernel.h>\n__attribute__((constructor)) "
        'static void early(void) { printk("up\\n"); __ASSERT(0, "%d", 1); }\n'
    )
    config = write_project(tmp_path, sources=["early.c"])
    with pytest.raises(SetupError, match=r"fails at boot: .*early\.c:3"):
        open_device(config, target).__enter__()
