"""A run that has no report leaves no earlier one in its place, and still gives its verdict."""

import os
import shutil
import subprocess
import sys

import pytest

from npucheck.core._paths import CONFORMANCE
from npucheck.report._load import load_report
from npucheck.report._output import PREVIOUS, retire_report, write_outputs
from ports import npucheck, write_port
from report import synthetic

RUN = ["run", "--effort=quick", "--only=process.quantize", "--out=out"]
PYTEST = [
    *(CONFORMANCE / "process", "-kquantize", "-pno:cacheprovider"),
    *("--npucheck-effort=quick", "--npucheck-out=out"),
]


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passed")
    write_outputs(synthetic.passing(), folder, synthetic.CASE_FILES)
    (folder / "notes.txt").write_text("mine")
    return folder


@pytest.fixture
def out(passed, tmp_path):
    return shutil.copytree(passed, tmp_path / "out")


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}


def assert_retired(out):
    assert files(out) == {PREVIOUS, "notes.txt", *synthetic.CASE_FILES}
    assert load_report(out / PREVIOUS) == synthetic.passing()


def run_pytest(folder, environment=None):
    command = [sys.executable, "-m", "pytest", *PYTEST]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )


@pytest.mark.parametrize(
    ("spoiled", "options"),
    [
        ("src/quantize.c", []),
        ("npucheck.toml", []),
        (None, ["--duration=1s"]),
        (None, ["--effort=huge"]),
        (None, ["--no-such-option", "--seed"]),
        (None, ["-j0", "--target"]),
    ],
)
def test_an_error_leaves_only_the_previous_report(out, tmp_path, spoiled, options):
    write_port(tmp_path)
    if spoiled:
        (tmp_path / spoiled).write_text("not this")
    assert npucheck(*RUN, *options, cwd=tmp_path).returncode == 2
    assert_retired(out)


def test_so_does_an_error_under_pytest(out, tmp_path):
    (tmp_path / "npucheck.toml").write_text("not this")
    assert run_pytest(tmp_path).returncode == 2
    assert_retired(out)


def test_so_does_a_kill(out, tmp_path):
    (tmp_path / "killer").write_text("#!/bin/sh\nkill -9 $PPID\n")
    (tmp_path / "killer").chmod(0o755)
    write_port(tmp_path, targets={"sim": {"compiler": "./killer"}})
    assert npucheck(*RUN, cwd=tmp_path).returncode == -9
    assert_retired(out)


def test_asking_for_help_touches_nothing(out, passed, tmp_path):
    assert npucheck(*RUN, "--help", cwd=tmp_path).returncode == 0
    assert files(out) == files(passed)


def test_runs_that_judge_nothing_do_not_push_out_the_previous_report(out):
    retire_report(out)
    retire_report(out)
    write_outputs(synthetic.report([], "incomplete").model_copy(update={"cases": 0}), out, {})
    retire_report(out)
    assert_retired(out)


def test_files_that_the_user_wrote_or_edited_are_kept(out):
    (out / "summary.md").write_text("edited")
    (out / PREVIOUS).write_text("mine")
    retire_report(out)
    assert (out / "summary.kept-1.md").read_text() == "edited"
    assert (out / "previous-report.kept-1.json").read_text() == "mine"
    assert not (out / "summary.md").exists()


FULL_DISK = """
import errno, pathlib

write_bytes = pathlib.Path.write_bytes

def write_unless_full(path, content):
    if "out" in path.parts and {full}:
        raise OSError(errno.ENOSPC, "No space left on device")
    return write_bytes(path, content)

pathlib.Path.write_bytes = write_unless_full
"""


def with_full_disk(folder, full="True"):
    (folder / "site").mkdir()
    (folder / "site" / "sitecustomize.py").write_text(FULL_DISK.format(full=full))
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder / "site"), *sys.path])}


@pytest.mark.parametrize("by_pytest", [False, True])
@pytest.mark.parametrize(
    ("bugs", "status", "verdict"), [([], 3, "partial"), (["BUG_TIES_TO_EVEN"], 1, "fails")]
)
def test_a_full_disk_does_not_lose_the_verdict(out, tmp_path, by_pytest, bugs, status, verdict):
    write_port(tmp_path, *bugs)
    shutil.rmtree(out / "cases")
    full = with_full_disk(tmp_path)
    done = run_pytest(tmp_path, full) if by_pytest else npucheck(*RUN, cwd=tmp_path, env=full)
    assert done.returncode == status
    assert f"Verdict: {verdict}" in done.stdout
    assert ("FAIL process.quantize.exact" in done.stdout) == bool(bugs)
    assert "The report could not be written: out cannot be written to (No space" in done.stdout
    assert "report.html" not in done.stdout
    assert "npucheck replay" not in done.stdout
    assert files(out) == {PREVIOUS, "notes.txt"}


def test_a_disk_that_fills_before_allures_results_keeps_the_rest(tmp_path):
    write_port(tmp_path)
    full = with_full_disk(tmp_path, "b'allure-results/' in content")
    done = npucheck(*RUN, cwd=tmp_path, env=full)
    assert (done.returncode, load_report(tmp_path / "out").verdict) == (3, "partial")
    assert "The report is written, but not Allure's results" in done.stdout
