"""The wheel has all that a run needs, under one top-level name."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ports import TARGETS, npucheck, repro_fails, write_port

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True, timeout=300)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site packages")
    return folder / "site packages"


def test_there_is_one_top_level_name(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == [
        "npucheck"
    ]


@pytest.mark.long
@pytest.mark.parametrize("target", TARGETS[:2])
def test_it_checks_sources_outside_the_checkout(installed, tmp_path, target):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    assert str(installed) in npucheck("cflags", cwd=tmp_path, env=environment).stdout
    arguments = ["--config", "npucheck.toml", "--target", target, "--effort=quick", "--seed=1"]
    done = npucheck("run", *arguments, cwd=tmp_path, env=environment)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "process.quantize.exact" in done.stdout


@pytest.mark.long
@pytest.mark.parametrize(
    "target", ["sim", pytest.param("qemu-m55", marks=pytest.mark.qemu("qemu-m55"))]
)
def test_the_example_of_an_own_kernel_needs_nothing_else(installed, tmp_path, target):
    shutil.copytree(CHECKOUT / "docs/examples/own-kernel", tmp_path, dirs_exist_ok=True)
    environment = {**os.environ, "PYTHONPATH": str(installed)}

    def run():
        arguments = [f"--target={target}", "--seed=1", "--out=out"]
        status = npucheck("run", *arguments, cwd=tmp_path, env=environment).returncode
        return status, json.loads((tmp_path / "out/report.json").read_text(encoding="utf-8"))

    status, report = run()
    assert (status, report["verdict"]) == (0, "conforms")
    assert report["cases"] >= 1000

    source = tmp_path / "dense.c"
    source.write_text(source.read_text().replace("sum > 127 ? 127", "sum > 128 ? 127"))
    status, report = run()
    [failed] = [each for each in report["requirements"] if each["verdict"] == "fail"]
    assert status == 1
    assert failed["failure"]["size"] <= 8
    assert repro_fails(tmp_path, failed["id"])
