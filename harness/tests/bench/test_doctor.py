"""What a user is told when something is missing."""

import io
import shutil

import pytest
from rich.console import Console
from serial.tools.list_ports import comports

from bench.rig.command import configure, run
from npucheck.cli._doctor import doctor
from npucheck.config._config import load_config


def examine(folder, target):
    output = io.StringIO()
    if not (folder / "npucheck.toml").exists():
        configure(folder, "sim")
    status = doctor(Console(file=output), load_config(folder), target)
    return status, output.getvalue()


@pytest.mark.skipif(any(port.vid for port in comports()), reason="a real board may be attached")
def test_with_no_board_a_run_exits_3_and_says_what_to_do(tmp_path):
    outcome = run(tmp_path, "--target", "frdm-mcxn947", "--api", "tidl")
    assert outcome.status == 3
    before = outcome.output.partition("no board found. Connect its debug USB port")[0]
    assert before.endswith("seed 7 Incomplete: ")
    assert (outcome.report["verdict"], outcome.report["build"]) == ("incomplete", None)
    assert outcome.report["target"]["nature"] == "unknown"


def test_tools_for_other_targets_are_advice(tmp_path, monkeypatch):
    configure(tmp_path, "sim", compiler=shutil.which("cc"), sanitizers=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    status, said = examine(tmp_path, None)
    assert status == 0
    assert "note  emulator: qemu-system-arm is not installed" in said

    status, said = examine(tmp_path, "qemu-m3")
    assert status == 3
    assert "FAIL  compiler: arm-none-eabi-gcc is not installed" in said
    assert "apt-get install qemu-system-arm" in said


def test_no_host_compiler_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, said = examine(tmp_path, "sim")
    assert status == 3
    assert "apt-get install build-essential" in said


@pytest.mark.parametrize(
    ("settings", "cures"),
    [
        ({"kind": "serial"}, ["names no serial port"]),
        ({"kind": "serial", "port": "/dev/[red]\x1b"}, [r"there is no port /dev/[red]\x1b"]),
        ({"command": ["./firmware"]}, ["firmware is not a program"]),
        (
            {"kind": "pyocd", "chip": "none-such", "elf": "npucheck.toml", "probe": "NONE"},
            ["not an ELF file", "pyocd pack install none-such", "NONE is not attached"],
        ),
        ({"kind": "frdm-mcxn947", "pack": "npucheck.toml"}, ["toml is no CMSIS pack"]),
    ],
)
def test_each_problem_comes_with_its_cure(tmp_path, settings, cures):
    configure(tmp_path, "mine", **settings)
    status, said = examine(tmp_path, "mine")
    assert status == 3
    assert all(cure in said for cure in cures), said
