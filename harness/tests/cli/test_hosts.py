"""Other locales, and other systems than Linux."""

import json
import os
import subprocess
import sys

import pytest

from ports import COMMAND, write_port

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
RUN = ["run", "--effort=quick", "--seed=1", "--only=process.quantize.exact", "--reduce-for=1"]

# The libraries have to see the real platform, so they are imported first.
ELSEWHERE = """
import signal, sys, zoneinfo, numpy, platformdirs
sys.platform = {platform!r}
if sys.platform == "win32":
    sys.modules["fcntl"] = sys.modules["termios"] = None
    del signal.SIGHUP, signal.SIGKILL, signal.pthread_sigmask
"""


def finished(command, folder, variables=()):
    environment = os.environ | dict(variables)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300)
    said = (done.stdout + done.stderr).decode()
    assert "Traceback" not in said, said
    return done.returncode, said


def write_foreign_port(folder, *defines):
    names = {"name": "Zoë 核", "sources": ["größe/*.c"], "cflags": ['-DWHO="Zoë"']}
    write_port(folder, *defines, implementation=names)
    (folder / "src").rename(folder / "größe")


@pytest.mark.parametrize(("bugs", "status"), [([], 0), (["BUG_TIES_TO_EVEN"], 1)])
def test_any_name_works_in_an_ascii_locale(tmp_path, bugs, status):
    folder = tmp_path / "pört"
    write_foreign_port(folder, *bugs)
    done = finished([*COMMAND, *RUN, "--out=résumé"], folder, ASCII)
    assert done[0] == status, done[1]
    assert "Checking Zoë 核" in done[1]
    assert "résumé/report.html" in done[1]
    report = json.loads((folder / "résumé" / "report.json").read_bytes())
    assert report["implementation"]["name"] == "Zoë 核"


def test_a_closed_pipe_costs_neither_the_report_nor_the_status(tmp_path):
    write_port(tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *RUN, "--out=out"], cwd=tmp_path, stdout=writer, timeout=300)
    os.close(writer)
    assert (done.returncode, (tmp_path / "out" / "report.json").exists()) == (0, True)


def test_any_name_works_from_python_too(tmp_path):
    write_foreign_port(tmp_path / "pört")
    script = "from npucheck.device import open_device\nwith open_device() as d: d.reboot()"
    assert finished([sys.executable, "-c", script], tmp_path / "pört", ASCII) == (0, "")


def elsewhere(platform, script, folder, *arguments):
    script = ELSEWHERE.format(platform=platform) + script
    return finished([sys.executable, "-c", script, *arguments], folder)


@pytest.mark.parametrize(
    ("platform", "command", "status"),
    [("win32", "run", 2), ("win32", "cflags", 2), ("darwin", "run", 2), ("darwin", "cflags", 0)],
)
def test_another_system_gets_a_message(tmp_path, platform, command, status):
    done = elsewhere(platform, "import npucheck.__main__", tmp_path, command)
    assert (done[0], f"needs Linux, and this computer runs {platform}" in done[1]) == (
        status,
        bool(status),
    )


def test_there_the_public_modules_import_and_a_device_is_refused(tmp_path):
    script = """
import npucheck.clients.process, npucheck.kernel, npucheck.oracle.cmsis_nn
from npucheck.device import SetupError, open_device
try:
    open_device().__enter__()
except SetupError as error:
    print(error)
"""
    status, said = elsewhere("win32", script, tmp_path)
    assert (status, "WSL" in said) == (0, True)
