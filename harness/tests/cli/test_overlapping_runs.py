"""Runs that share an output folder, and have all started before the first ends."""

from npucheck.report._folder import Folder
from npucheck.report._load import load_report
from npucheck.report._output import PREVIOUS, retire_report, write_outputs
from report import synthetic


def seeds(folder):
    return {path.name: load_report(path).seed for path in folder.glob("*report*.json")}


def finish(folder, seed):
    write_outputs(synthetic.passing().model_copy(update={"seed": seed}), folder, {})


def test_no_report_is_lost(tmp_path):
    finish(tmp_path, 1)
    retire_report(tmp_path)
    finish(tmp_path, 2)
    assert seeds(tmp_path) == {"report.json": 2, PREVIOUS: 1}
    finish(tmp_path, 3)
    assert seeds(tmp_path) == {"report.json": 3, PREVIOUS: 2, "previous-report.kept-1.json": 1}


def test_another_runs_new_file_is_not_taken_for_the_users(tmp_path):
    early = Folder(tmp_path)
    Folder(tmp_path).write({"a": b"theirs"})
    early.write({"a": b"ours"})
    assert (tmp_path / "a").read_bytes() == b"ours"
