import json
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from npucheck.report._json import report_json, schema_json
from npucheck.report._load import load_report, read_limited
from ports import npucheck, on_path
from report import synthetic
from tools.proof.planting import listed, plant_change

ROOT = Path(__file__).parents[3]
SCHEMA = (ROOT / "docs/report.schema.json").read_text("utf-8")


def validate(text):
    jsonschema.validate(json.loads(text), json.loads(SCHEMA))


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA) == json.loads(schema_json()), (
        "run: python -m npucheck.report._json > docs/report.schema.json"
    )


def test_the_schema_takes_every_part_of_a_report_and_no_unknown_verdict():
    text = report_json(synthetic.failing())
    validate(text)
    with pytest.raises(jsonschema.ValidationError):
        validate(text.replace('"waived"', '"forgiven"'))


@pytest.mark.long
def test_real_reports_fit_the_schema_and_the_formats_agree_on_two_workers(tmp_path):
    (fault,) = (each for each in listed("faults", ["process"]) if each.id == "quantize-truncates")
    out = tmp_path / "out"
    options = ["--only", "process.quantize", "--effort", "quick", "--seed", "1", "-j", "2"]
    options += ["--config", plant_change(tmp_path / "code", fault), "--out", out]
    run = npucheck("run", *options, cwd=tmp_path, env=on_path(), fresh=True)
    assert run.returncode == 1, run.stderr
    published = {*ROOT.glob("reports/**/report.json*")} - {*ROOT.glob("reports/local/**/*.json*")}
    for file in (out / "report.json", *published):
        validate(read_limited(file))

    failed = {result.id for result in load_report(out).requirements if result.verdict == "fail"}
    assert failed >= set(fault.fails)
    result = next(each for each in load_report(out).requirements if each.failure)
    assert result.functions == ["syn_preprocess_quantize_int8"]
    assert result.failure.pictures[-1].fill == "-51"
    allure = [json.loads(file.read_bytes()) for file in out.glob("allure-results/*-result.json")]
    statuses = {"pass": "passed", "fail": "failed"}
    assert {result["name"]: result["status"] for result in allure} == {
        each.id: statuses.get(each.verdict, "skipped") for each in load_report(out).requirements
    }
    junit = ElementTree.parse(out / "junit.xml")
    assert failed == {case.get("name") for case in junit.iterfind(".//testcase[failure]")}
    for text, pattern in (
        ((out / "report.html").read_text("utf-8"), r'<tr id="(\S+)" class="fail"'),
        ((out / "summary.md").read_text("utf-8"), r"#### (\S+)"),
        (run.stdout, r"FAIL (\S+)"),
    ):
        assert failed == set(re.findall(pattern, text))
    for file in filter(Path.is_file, out.rglob("*")):
        assert not [path for path in (tmp_path, ROOT) if bytes(path) in file.read_bytes()], file
