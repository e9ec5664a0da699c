import json

import pytest

from npucheck.core._paths import CONFORMANCE
from ports import quick_run, write_port

USERS_TEST = """
import numpy as np
from npucheck.clients.process import ProcessClient

def test_halves_go_away_from_zero(device):
    result = device.client(ProcessClient).quantize(np.float32([2.5, -2.5]), scale=1)
    assert result["out"].tolist() == [3, -3]
"""


@pytest.mark.long
def test_a_user_can_write_tests_with_the_device_fixture(pytester):
    pytester.makepyfile(USERS_TEST)
    write_port(pytester.path)
    pytester.runpytest_subprocess(timeout=300).assert_outcomes(passed=1)
    write_port(pytester.path, "BUG_TIES_TO_EVEN")
    pytester.runpytest_subprocess(timeout=300).assert_outcomes(failed=1)


def test_other_pytest_runs_load_nothing_of_the_harness(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_modules():
            ours = sorted(name for name in sys.modules if name.startswith("npucheck"))
            assert ours == ["npucheck", "npucheck._plugin"]
        """
    )
    pytester.runpytest_subprocess(timeout=300).assert_outcomes(passed=1)


@pytest.mark.long
def test_the_conformance_tests_run_under_plain_pytest(pytester):
    write_port(pytester.path, "BUG_TIES_TO_EVEN")
    options = ["--npucheck-effort=quick", "--npucheck-seed=1", "--npucheck-out=out"]
    result = pytester.runpytest_subprocess(CONFORMANCE, "-pno:cacheprovider", *options, timeout=300)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["npucheck: using npucheck.toml", "*process.quantize.exact: *"])
    assert json.loads((pytester.path / "out" / "report.json").read_text())["verdict"] == "fails"


def test_run_takes_nothing_from_the_folders_pytest_set_up(tmp_path, monkeypatch):
    write_port(tmp_path)
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    before = {path.name for path in tmp_path.iterdir()}
    assert quick_run(tmp_path)[0].returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == before | {"out"}
