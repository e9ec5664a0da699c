import gzip
import json

import pytest

from npucheck.core._errors import SetupError
from npucheck.report._json import report_json
from npucheck.report._load import SIZE_LIMIT, load_report
from report import synthetic


def refusal(folder, content):
    (folder / "report.json").write_bytes(content)
    with pytest.raises(SetupError, match=r"report\.json: ") as caught:
        load_report(folder)
    return str(caught.value)


def edited(**changes):
    return json.dumps(synthetic.failing().model_dump() | changes).encode()


def test_a_bom_crlf_and_later_additions_change_nothing(tmp_path):
    file = tmp_path / "my run é.json"
    text = report_json(synthetic.failing()).replace("{", '{"added_later": 1,', 1)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_report(file) == synthetic.failing()


def test_a_missing_report_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"report\.json: No such file"):
        load_report(tmp_path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "line 1: not valid JSON"),
        (b'{\n"format": 1,\n', "line 3: not valid JSON"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "not a report"),
        (b'{"format": 2}', "upgrade npucheck"),
        (edited(cases=-1), "cases: "),
        (edited(seconds=float("nan")), "seconds: "),
        (edited(verdict="conforms"), "the verdict is conforms, yet process.topk.ties fails"),
        (edited(apis=[]), "not in `apis`"),
        (edited(requirements=[synthetic.requirement("tidl.a")] * 2), "tidl.a is listed 2 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_content_is_explained(tmp_path, content, words):
    assert words in refusal(tmp_path, content)


def test_a_huge_file_is_refused(tmp_path):
    assert "limit of 32 MiB" in refusal(tmp_path, b" " * (SIZE_LIMIT + 1))


@pytest.mark.parametrize(
    "path", ["../x.jsonl", "cases/../../x", "/x", "C:/x", "..\\x", "javascript:x", "a\x00", ""]
)
def test_a_counterexample_cannot_lead_outside(tmp_path, path):
    requirements = [synthetic.requirement("tidl.a", "fail", counterexample=path)]
    message = refusal(tmp_path, edited(requirements=requirements))
    assert "requirements.0.counterexample" in message


def test_nor_can_a_link(tmp_path):
    (run := tmp_path / "run").mkdir()
    (run / "cases").symlink_to(tmp_path)
    assert "outside the folder" in refusal(run, edited())


def test_a_gzipped_report_opens_unless_it_is_cut_short(tmp_path):
    file, packed = tmp_path / "r.json.gz", gzip.compress(report_json(synthetic.failing()).encode())
    file.write_bytes(packed)
    assert load_report(file) == synthetic.failing()
    for damaged in (packed[:200], b"{}"):
        file.write_bytes(damaged)
        with pytest.raises(SetupError, match="not a whole gzip file"):
            load_report(file)
