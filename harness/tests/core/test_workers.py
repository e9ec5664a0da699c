"""Several workers and hosts, and what is left behind when a run is stopped."""

import getpass
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from ports import TARGETS, quick_run, write_port
from processes import commands_with, wait_until
from tools.proof.planting import listed, plant

APIS = ["npu_hal", "pooling"]
CAUGHT = (signal.SIGINT, signal.SIGHUP)
# The command line, with a line of progress as soon as the first of its many tests is over.
TALKATIVE = """
import npucheck.cli._run
npucheck.cli._run._LOG_EVERY_SECONDS = 0
import npucheck.__main__
"""


def outcome(report):
    verdicts = [(each["id"], each["verdict"], each["cases"]) for each in report["requirements"]]
    return report["case_digest"], report["cases"], verdicts


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A folder with a faulty sample, and its outcome on one worker."""
    folder = tmp_path_factory.mktemp("workers")
    plant(
        folder,
        APIS,
        listed("faults", ["pooling"])[0].edits,
        {"pooling": {"symmetric_saturation": True}},
    )
    done, report, _ = quick_run(folder)
    assert done.returncode == 1
    return folder, outcome(report)


def elsewhere(alone, tmp_path, *arguments):
    folder, expected = alone
    report = quick_run(tmp_path, "--config", folder / "npucheck.toml", *arguments)[1]
    return outcome(report), expected


@pytest.mark.long
def test_a_seed_gives_the_same_cases_and_verdicts_on_two_workers(alone, tmp_path):
    got, expected = elsewhere(alone, tmp_path, "-j2")
    assert got == expected


def test_a_run_leaves_the_folders_that_the_users_tests_have_kept(tmp_path, monkeypatch):
    kept = {tmp_path / f"pytest-of-{getpass.getuser()}" / f"pytest-{n}" for n in range(3)}
    for folder in kept:
        folder.mkdir(0o700, parents=True)
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path))
    write_port(tmp_path)
    assert quick_run(tmp_path, "-j2", "--only=process.quantize")[0].returncode == 0
    assert set(tmp_path.glob("pytest-of-*/*")) == kept


@pytest.mark.long
def test_another_seed_gives_other_cases(alone, tmp_path):
    got, expected = elsewhere(alone, tmp_path, "--seed=2")
    assert got[0] != expected[0]


@pytest.mark.long
def test_a_worker_may_be_behind_a_socket(alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        address = f"127.0.0.1:{vacant.getsockname()[1]}"
    serve = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    log = tmp_path / "server.log"
    with log.open("w") as output, subprocess.Popen(serve, cwd="/", stdout=output) as server:
        try:
            wait_until(lambda: "Accept loop" in log.read_text())
            got, expected = elsewhere(alone, tmp_path, f"--tx=socket={address}", "--tx=popen")
        finally:
            server.kill()
    assert got == expected


@pytest.mark.long
@pytest.mark.parametrize("target", TARGETS[:2])
@pytest.mark.parametrize(
    ("stop", "jobs"),
    [(signal.SIGHUP, 1), (signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGKILL, 2)],
    ids=str,
)
def test_nothing_outlives_a_stopped_run(tmp_path, target, stop, jobs):
    plant(tmp_path, ["process"])
    mark, log = f"MARK={tmp_path}", tmp_path / "log"
    command = [sys.executable, "-c", TALKATIVE, "run", f"--target={target}", f"-j{jobs}"]
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--effort=quick", "--rounds=3", "--out=out"],
            cwd=tmp_path,
            env={**os.environ, "MARK": str(tmp_path)},
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in CAUGHT],
        ) as run,
    ):
        try:
            wait_until(lambda: " left" in log.read_text())
            # A device restarts before each test, so at any one moment there may be none.
            wait_until(lambda: any(b".elf\0" in each for each in commands_with(mark)))
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
            if jobs == 1:
                # An impatient user keeps pressing.
                wait_until(lambda: run.send_signal(stop) or run.poll() is not None)
            status = run.wait(120)
        finally:
            run.kill()
    wait_until(lambda: not commands_with(mark))
    if stop in CAUGHT:
        report = json.loads((tmp_path / "out" / "report.json").read_text())
        assert (status, report["verdict"]) == (3, "incomplete")
        assert report["cases"] > 0
        assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("target", TARGETS[:2])
def test_a_device_that_is_stuck_dies_with_a_killed_host(tmp_path, target):
    script = f"""
import os, psutil
from npucheck.device import open_device
with open_device({str(plant(tmp_path, ["pooling"]))!r}, {target!r}):
    (device,) = psutil.Process().children()
    device.suspend()
    os.kill(os.getpid(), 9)
"""
    environment = {**os.environ, "MARK": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, timeout=120, check=False)
    assert done.returncode == -signal.SIGKILL
    wait_until(lambda: not commands_with(f"MARK={tmp_path}"))
