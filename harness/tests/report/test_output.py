"""`--out` loses nothing: neither the user's files, nor an earlier report."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from npucheck.core._errors import SetupError
from npucheck.report._folder import MANIFEST, Folder
from npucheck.report._load import load_report
from npucheck.report._output import check_out_dir, write_outputs
from report import synthetic


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_second_run_removes_only_its_own_stale_results(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    write_outputs(synthetic.failing(), tmp_path, synthetic.CASE_FILES)
    theirs = ["notes.txt", "cases/mine.jsonl", "allure-results/mine-result.json"]
    for name in theirs:
        (tmp_path / name).write_text("mine")
    check_out_dir(tmp_path)
    write_outputs(synthetic.passing(), tmp_path, {})
    assert [(tmp_path / name).read_text() for name in theirs] == ["mine"] * 3
    assert (tmp_path / synthetic.CASE).read_text() == synthetic.CASE_FILES[synthetic.CASE]
    assert len(list(tmp_path.glob("allure-results/*-result.json"))) == 3 + 1
    assert not list(tmp_path.glob("allure-results/*-attachment*"))
    assert load_report(tmp_path).verdict == "conforms"


def test_two_runs_at_once_leave_one_whole_report(tmp_path):
    with ThreadPoolExecutor() as pool:
        reports = (synthetic.passing(), synthetic.failing())
        list(pool.map(lambda report: write_outputs(report, tmp_path, {}), reports))
    results = list(tmp_path.glob("allure-results/*-result.json"))
    assert len(results) == len(load_report(tmp_path).requirements)


def test_a_run_with_no_requirements_is_still_written(tmp_path):
    write_outputs(synthetic.report([], "incomplete"), tmp_path, {})
    assert load_report(tmp_path).verdict == "incomplete"


def test_checking_creates_nothing(tmp_path):
    check_out_dir(tmp_path / "not" / "yet")
    assert not contents(tmp_path)


@pytest.mark.parametrize("name", ["report.json", "summary.md", "cases", "allure-results"])
def test_a_foreign_file_in_the_way_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(SetupError, match=f"{name} .* Move it, or choose another folder"):
        check_out_dir(tmp_path)


def test_a_file_that_appears_during_the_run_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(SetupError, match="was not written by npucheck"):
        write_outputs(synthetic.passing(), tmp_path, {})
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["mine"]


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_a_file_is_not_a_folder(tmp_path, out):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="file is not a folder"):
        check_out_dir(tmp_path / out)


def test_an_edited_case_is_kept_beside_the_new_one(tmp_path):
    def save(content):
        folder = Folder(tmp_path)
        folder.keep_if_foreign("a.jsonl", content)
        folder.write({"a.jsonl": content})

    (tmp_path / "a.jsonl").write_bytes(b"the user's")
    save(b"first")
    save(b"second")
    (tmp_path / "a.jsonl").write_bytes(b"edited")
    save(b"third")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("a*")} == {
        "a.kept-1.jsonl": b"the user's",
        "a.kept-2.jsonl": b"edited",
        "a.jsonl": b"third",
    }


@pytest.mark.parametrize(
    ("trouble", "seen"),
    [(OSError(errno.ENOSPC, "No space"), SetupError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_trouble_in_mid_write_leaves_the_earlier_files(tmp_path, monkeypatch, trouble, seen):
    Folder(tmp_path).write({"a": b"old", "b": b"old"})
    before, write_bytes = contents(tmp_path), Path.write_bytes

    def write_half(path, content):
        if content == b"new b":
            write_bytes(path, content[:2])
            raise trouble
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(seen):
        Folder(tmp_path).write({"a": b"new a", "b": b"new b"})
    assert contents(tmp_path) == before


def test_a_manifest_cannot_name_files_outside_its_folder(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"allure-results/../../mine": 0}))
    with pytest.raises(SetupError, match="is damaged"):
        check_out_dir(tmp_path)
