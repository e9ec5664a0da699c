"""pytest as twister starts it, and its JUnit file as twister reads it."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

from npucheck import _twister

pytestmark = [pytest.mark.qemu, pytest.mark.cmake, pytest.mark.target("zephyr")]

TWISTERS_PLUGIN = """
from pathlib import Path
from types import SimpleNamespace as Record

def pytest_addoption(parser):
    parser.addoption("--twister-harness", action="store_true")
    for name in ("--build-dir", "--twister-config"):
        parser.addoption(name)

def pytest_configure(config):
    if config.option.twister_harness:
        device = Record(build_dir=Path(config.option.build_dir), serial="/dev/one")
    else:
        ports = [Record(port="/dev/one"), Record(port="/dev/other")]
        device = Record(build_dir=Path(config.option.twister_config).parent, serial_configs=ports)
    vars(device).update(type={kind!r}, id="PROBE1")
    config.twister_harness_config = Record(devices=[device])
"""
OPTIONS = {
    "3.7": ("--twister-harness", "--build-dir={}"),
    "4.4": ("--twister-config={}/twister_pytest_config.yaml",),
}


def arguments(pytester, project, build, release, kind):
    pytester.makepyfile(twister_plugin=TWISTERS_PLUGIN.format(kind=kind))
    return [
        *(each.format(build) for each in OPTIONS[release]),
        *("-s", "-v", "--junit-xml=report.xml", project.folder / "npucheck.toml"),
        *("-p", "twister_plugin", "-p", "no:pytest_embedded"),  # That has a --build-dir too.
    ]


def twister(pytester, project, build, selection, release="4.4"):
    """Each case's name, and the tag and message of its first child."""
    pytester.runpytest_subprocess(
        *arguments(pytester, project, build, release, "qemu"),
        *("--npucheck-effort=quick", "--npucheck-seed=1", "-k", selection),
        timeout=600,
    )
    cases = ElementTree.parse(pytester.path / "report.xml").iter("testcase")
    return {
        case.get("name"): (case[0].tag, case[0].get("message")) if len(case) else None
        for case in cases
    }


def test_each_requirement_is_a_test_case(pytester, project):
    selection = "app_leak or npu_hal.suspend.ok or run-completes"
    cases = twister(pytester, project, project.folder / "m3", selection)
    assert cases["run-completes"] is None
    assert cases["kernels.app_leak.values"] is None
    assert cases["kernels.app_leak.no-leak"][0] == "failure"
    assert "heap" in cases["kernels.app_leak.no-leak"][1]
    assert cases["npu_hal.suspend.ok"][0] == "skipped"
    assert cases["npu_hal.suspend.ok"][1].startswith("not-implemented: ")
    assert (project.folder / "m3" / "npucheck-report" / "report.html").exists()

    replay = re.search(r"^replay +(.*)", cases["kernels.app_leak.no-leak"][1], re.MULTILINE)[1]
    done = subprocess.run(replay, shell=True, capture_output=True, text=True, timeout=600)
    assert (done.returncode, "no-leak" in done.stdout) == (1, True), done.stdout + done.stderr


def test_a_run_that_cannot_start_is_never_green(pytester, project):
    [(tag, message)] = twister(pytester, project, pytester.path, "app_copy.values", "3.7").values()
    assert tag == "failure"
    assert "is not a Zephyr build folder" in message


@pytest.mark.parametrize("release", OPTIONS)
def test_a_boards_port_and_probe_are_twisters(pytester, project, monkeypatch, release):
    started = []

    def run(command, env, **_):
        started.append((command[-1], env["NPUCHECK_ZEPHYR_PROBE"], env["NPUCHECK_ZEPHYR_BUILD"]))
        return subprocess.CompletedProcess(command, 3, stderr=b"no board")

    monkeypatch.setattr(_twister.subprocess, "run", run)
    pytester.syspathinsert()
    words = arguments(pytester, project, pytester.path, release, "hardware")
    pytester.runpytest_inprocess(*words, "-k", "run-completes").assert_outcomes(failed=1)
    assert started == [("--port=/dev/one", "PROBE1", str(pytester.path))]
