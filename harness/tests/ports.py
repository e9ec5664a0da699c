"""A user's small C port, and the command line, for the tests of the harness."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import tomli_w

import warm
from npucheck.targets._platforms import CLANG, EMULATORS, VIRTUAL
from tools.proof.faults import program_fails

DATA = Path(__file__).parent / "data"
FIRST_APIS = ("npu_hal", "process", "pooling", "mask", "tidl")
COMMAND = warm.COMMAND
TARGETS = ["sim", *(pytest.param(name, marks=pytest.mark.qemu(name)) for name in EMULATORS)]
# A Cortex-M0 has no MPU.
FENCED = [each for each in TARGETS if "qemu-m0" not in str(each)]
# One of each kind of core.
CORES = [
    "sim",
    *(pytest.param(name, marks=pytest.mark.qemu(name)) for name in ("qemu-m33", "qemu-rv32")),
]
FRDM = pytest.param("frdm-mcxn947", marks=[pytest.mark.qemu, pytest.mark.target("frdm-mcxn947")])
CLANG_TARGETS = [
    pytest.param(f"{name}-clang", marks=[pytest.mark.qemu(name), pytest.mark.clang])
    for name in ("sim", "qemu-m55", "qemu-rv32")
]


def every_target(**settings):
    """The [targets] of a configuration that has those above, each with `settings`."""
    by_clang = {f"{name}-clang": {"kind": name, "compiler": CLANG, **settings} for name in VIRTUAL}
    return dict.fromkeys(VIRTUAL, settings) | by_clang


def write_port(folder, *defines, **tables):
    """Put the port in `folder`, with a configuration that has `tables` too, and return that."""
    (folder / "src").mkdir(parents=True, exist_ok=True)
    shutil.copy(DATA / "port" / "quantize.c", folder / "src")
    implementation = {
        "name": "port",
        "apis": ["process"],
        "sources": ["**/*.c"],
        "defines": list(defines),
        **tables.pop("implementation", {}),
    }
    config = folder / "npucheck.toml"
    config.write_text(tomli_w.dumps({"implementation": implementation, **tables}), encoding="utf-8")
    return config


def on_path():
    """The environment of a user who has activated ours."""
    return os.environ | {"PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"}


def npucheck(*arguments, cwd, env=None, fresh=False):
    done = warm.run(arguments, cwd=cwd, env=env, fresh=fresh)
    assert "Traceback" not in done.stdout + done.stderr
    return done


def quick_run(folder, *arguments):
    """The finished process, the report, and its requirements by id."""
    done = npucheck("run", "--effort=quick", "--seed=1", "--out=out", *arguments, cwd=folder)
    assert (folder / "out" / "report.json").exists(), done.stdout + done.stderr
    report = json.loads((folder / "out" / "report.json").read_text(encoding="utf-8"))
    return done, report, {each["id"]: each for each in report["requirements"]}


def failing(requirements):
    return {name for name, each in requirements.items() if each["verdict"] == "fail"}


def repro_of(folder, requirement):
    report = json.loads((folder / "out" / "report.json").read_text(encoding="utf-8"))
    (result,) = (each for each in report["requirements"] if each["id"] == requirement)
    return folder / "out" / result["failure"]["repro"]


def repro_fails(folder, requirement, target="sim"):
    """On the sources as they are now, less any --define. It spares run.sh's whole build."""
    return program_fails(repro_of(folder, requirement) / "case.c", folder / "npucheck.toml", target)


def run_script(repro, *arguments):
    """With nothing of ours in its environment."""
    return subprocess.run(
        [repro / "run.sh", *arguments],
        env={"PATH": os.defpath},
        cwd="/",
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
