"""pytest as twister starts it, and its JUnit file as twister reads it."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

pytestmark = [pytest.mark.qemu, pytest.mark.cmake, pytest.mark.target("zephyr")]

TWISTERS_PLUGIN = """
def pytest_addoption(parser):
    parser.addoption("--twister-harness", action="store_true")
    for name in ("--build-dir", "--device-type", "--device-serial", "--device-id"):
        parser.addoption(name)
"""


def twister(pytester, project, build, selection):
    """Each case's name, and the tag and message of its first child."""
    pytester.makepyfile(twister_plugin=TWISTERS_PLUGIN)
    pytester.runpytest_subprocess(
        *("--twister-harness", "-s", "-v", f"--build-dir={build}", "--junit-xml=report.xml"),
        *(project.folder / "npucheck.toml", "--device-type=qemu", "-p", "twister_plugin"),
        *("--npucheck-effort=quick", "--npucheck-seed=1", "-k", selection),
        *("-p", "no:pytest_embedded"),  # It has a --build-dir too.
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
    [(tag, message)] = twister(pytester, project, pytester.path, "app_copy.values").values()
    assert tag == "failure"
    assert "is not a Zephyr build folder" in message
