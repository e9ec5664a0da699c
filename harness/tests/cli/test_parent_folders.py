"""A command in a subfolder tests the project's code, and not the sample."""

import shlex

import pytest

from npucheck.config._config import load_config
from npucheck.core._errors import SetupError
from npucheck.device import open_device
from ports import failing, npucheck, quick_run, write_port

USERS_TEST = """
import numpy as np
from npucheck.clients.process import ProcessClient

def test_halves_go_away_from_zero(device):
    result = device.client(ProcessClient).quantize(np.float32([2.5, -2.5]), scale=1)
    assert result["out"].tolist() == [3, -3]
"""


@pytest.fixture
def below(tmp_path, monkeypatch):
    folder = tmp_path / "models" / "small"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def test_a_run_uses_the_parents_file_and_its_replay_command_works(tmp_path, below):
    write_port(tmp_path, "BUG_TIES_TO_EVEN")
    done, _, requirements = quick_run(below, "--only=process.quantize.exact", "--reduce-for=1")
    assert done.stdout.startswith("Using ../../npucheck.toml\n")
    assert failing(requirements) == {"process.quantize.exact"}
    replay = shlex.split(requirements["process.quantize.exact"]["failure"]["replay"])[1:]
    assert "../../npucheck.toml" in replay
    assert npucheck(*replay, cwd=below).returncode == 1
    write_port(tmp_path)
    assert npucheck(*replay, cwd=below).returncode == 0


def test_the_nearest_file_counts_unless_it_hides_the_code(tmp_path, below):
    write_port(tmp_path)
    assert load_config().path == tmp_path / "npucheck.toml"
    nearer = write_port(below.parent)
    assert load_config().path == nearer
    nearer.write_text("[profile.process]\nnumerics = 'close'")
    with pytest.raises(SetupError, match=r"has no \[implementation\], and hides"):
        load_config()
    assert load_config(nearer).is_sample


def test_a_broken_link_is_not_passed_over(below):
    (below / "npucheck.toml").symlink_to("gone.toml")
    with pytest.raises(SetupError, match="No such file"):
        load_config()


def test_a_device_says_which_file_it_took(tmp_path, below, capsys):
    write_port(tmp_path)
    with open_device() as device:
        assert device.description == "port on sim, from ../../npucheck.toml"
    assert "from ../../npucheck.toml" in capsys.readouterr().err


def test_pytest_from_outside_takes_the_file_above_the_tests(pytester):
    pytester.makepyfile(**{"project/tests/test_it": USERS_TEST})
    write_port(pytester.path / "project", "BUG_TIES_TO_EVEN")
    result = pytester.runpytest_subprocess(timeout=300)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["npucheck: tested port on sim, from project/npucheck.toml"])
