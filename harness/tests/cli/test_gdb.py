"""`replay --gdb`, with a real gdb that reads its commands from a pipe."""

import os
import select
import signal
import subprocess

import numpy as np
import pytest

from npucheck.apis.pipeline._requirements import CALL
from npucheck.cases._files import case_line
from npucheck.core._paths import FIXTURES
from npucheck.oracle import Case
from ports import COMMAND, npucheck, write_port
from processes import commands_with, wait_until

pytestmark = pytest.mark.gdb
TARGETS = [
    "sim",
    *(pytest.param(name, marks=pytest.mark.qemu(name)) for name in ("qemu-m33", "qemu-rv32")),
]
HAL = """
#include <errno.h>
#include <synaptic/syn_hal_npu.h>
int up;
int syn_hal_npu_init(void) { return up++ ? -EALREADY : 0; }
void syn_hal_npu_deinit(void) { up = 0; }
int syn_hal_npu_load_model(const uint8_t *model, size_t size)
{
    return model && size != 2 ? 0 : -EINVAL;
}
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my pört, 'v2'"


def quantize(scale, zero_point=0, count=2):
    config = {"scale": scale, "zero_point": zero_point}
    args = {"in": np.full(count, 8, np.float32), "config": config, "capacity": count}
    return case_line(Case("syn_preprocess_quantize_int8", args))


def start(folder, target, cases):
    (folder / "cases.jsonl").write_text(cases)
    return subprocess.Popen(
        [*COMMAND, "replay", "cases.jsonl", "--gdb", "--target", target],
        cwd=folder,
        env={**os.environ, "MARK": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, folder, *commands):
    said = process.communicate("".join(f"{each}\n" for each in commands), timeout=200)[0]
    wait_until(lambda: not commands_with(f"MARK={folder}"))
    assert "Traceback" not in said
    return said


def read_until(process, words):
    said = ""
    while words not in said:
        assert select.select([process.stdout], [], [], 60)[0], said
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, said
        said += byte.decode("latin-1")


@pytest.mark.parametrize("target", TARGETS)
def test_it_stops_in_the_call_that_fails_after_its_history(folder, target):
    write_port(folder, "BUG_STALE_SCALE", implementation={"optimization": "-O0"})
    cases = quantize(1.0, count=9000) + quantize(1.0) + quantize(2.0, 7) + quantize(4.0)
    process = start(folder, target, cases)
    said = finish(
        process,
        folder,
        "backtrace 1",
        "print *(syn_quantize_config_t *)config",
        "print quantize::first_scale",
        "print (unsigned)deadline_ms",
    )
    assert "line 3: gdb stops at the call that fails" in said
    assert "#0  quantize (" in said
    assert "$1 = {scale = 2, zero_point = 7}" in said
    assert "$2 = 1\n" in said
    assert "$3 = 0\n" in said
    assert "const syn_quantize_config_t *q = config;" in said
    assert process.returncode == 1


def test_it_stops_at_the_step_of_a_sequence_that_fails(folder):
    settings = {"apis": ["npu_hal"], "optimization": "-O0"}
    write_port(folder, implementation=settings, profile={"npu_hal": {"name": "stub"}})
    (folder / "hal.c").write_text(HAL)
    loads = [{"call": "load_model", "data": np.ones(size, np.uint8)} for size in (1, 2, 3)]
    case = Case("syn_hal_npu", {"steps": [{"call": "init"}, *loads, {"call": "deinit"}]})
    said = finish(start(folder, "sim", case_line(case)), folder, "backtrace 1")
    assert "step 3, load_model" in said
    assert "#0  syn_hal_npu_load_model (model=" in said
    assert "size=2)" in said


@pytest.mark.long
def test_it_stops_at_the_step_that_fails_where_a_sequence_is_one_request(folder):
    sources = [
        "refuse.c",
        *(f"{FIXTURES}/{api}/sample/*.c" for api in ("pipeline", "npu_hal", "process")),
    ]
    wrapped = ["-Wl,--wrap=syn_pipeline_add_model"]
    write_port(
        folder, implementation={"apis": ["pipeline"], "sources": sources, "ldflags": wrapped}
    )
    (folder / "refuse.c").write_text("int __wrap_syn_pipeline_add_model(void) { return -5; }")
    steps = [{"call": call} for call in ("create", "add_model", "destroy")]
    said = finish(start(folder, "sim", case_line(Case(CALL, {"steps": steps}))), folder, "bt 1")
    assert "#0  __wrap_syn_pipeline_add_model (" in said


@pytest.mark.parametrize("target", TARGETS[:2])
def test_ctrl_c_is_for_gdb_and_finds_a_hang(folder, target):
    write_port(folder, "TRAPS", targets={target: {"timeout": 0.1}})
    process = start(folder, target, quantize(1.0, 5))
    process.stdin.write("continue\n")
    process.stdin.flush()
    read_until(process, "gdb stops at")
    read_until(process, "trap 5")
    os.killpg(process.pid, signal.SIGINT)
    said = finish(process, folder, "backtrace", "print 6 * 7")
    assert "SIGINT" in said
    assert "in quantize (" in said
    assert "$1 = 42" in said
    assert process.returncode == 1


@pytest.mark.parametrize("target", TARGETS[:2])
def test_sigterm_leaves_no_child(folder, target):
    write_port(folder)
    process = start(folder, target, quantize(1.0))
    read_until(process, "since nothing fails here")
    read_until(process, "(gdb)")
    process.terminate()
    process.wait(100)
    finish(process, folder)
    assert process.returncode == 3


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--target=serial"], 2, "--gdb works on the sim and in QEMU"),
        (["--target=sim", "--target=qemu-m3"], 2, "one case file and one target"),
        (["--target=qemu-m3"], 3, "needs arm-none-eabi-gdb or gdb-multiarch"),
    ],
)
def test_what_cannot_be_debugged_is_said(folder, arguments, status, words):
    write_port(folder)
    (folder / "cases.jsonl").write_text(quantize(1.0))
    bare = {**os.environ, "PATH": str(folder)}
    done = npucheck("replay", "cases.jsonl", "--gdb", *arguments, cwd=folder, env=bare)
    assert done.returncode == status
    assert words in done.stderr
