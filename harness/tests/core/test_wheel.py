"""The wheel has all that a run needs, under one top-level name."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ports import TARGETS, npucheck, write_port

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


@pytest.mark.parametrize("target", TARGETS[:2])
def test_it_checks_sources_outside_the_checkout(installed, tmp_path, target):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    assert str(installed) in npucheck("cflags", cwd=tmp_path, env=environment).stdout
    arguments = ["--config", "npucheck.toml", "--target", target, "--effort=quick", "--seed=1"]
    done = npucheck("run", *arguments, cwd=tmp_path, env=environment)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "process.quantize.exact" in done.stdout
