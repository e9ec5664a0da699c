"""Every format gives the verdicts of report.json, and keeps other people's text as text."""

import io
import json
import re
import socket
import sys
import unicodedata
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from npucheck.report._allure import allure_results
from npucheck.report._junit import junit_xml
from npucheck.report._load import load_report
from npucheck.report._markdown import escaped, summary_markdown
from npucheck.report._model import Verdict
from npucheck.report._output import write_outputs
from npucheck.report._terminal import print_summary
from npucheck.report._text import printable, ranges, share
from report import synthetic

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SHOWN = printable(synthetic.HOSTILE)
OUTCOMES = ("failure", "error", "skipped")
# Of what junit-10.xsd allows, the part that we may use: required and optional attributes, children.
JENKINS = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped timestamp", "properties testcase"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "time classname group", " ".join(OUTCOMES)),
    **dict.fromkeys(OUTCOMES, ("", "type message", "")),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder é")
    write_outputs(synthetic.hostile(), folder, synthetic.CASE_FILES)
    return folder


@pytest.fixture(scope="module")
def allure(out):
    results = [json.loads(f.read_bytes()) for f in out.glob("allure-results/*-result.json")]
    by_name = {result["name"]: result for result in results}
    assert len(by_name) == len(results)
    return by_name


def control_characters(text):
    return {char for char in text if unicodedata.category(char)[0] == "C"} - {"\n"}


def test_report_json_loses_nothing(out):
    assert load_report(out) == synthetic.hostile()


def test_allure_gives_each_requirement_the_status_of_its_verdict(allure):
    statuses = {"pass": "passed", "fail": "failed", "error": "broken"}
    requirements = synthetic.hostile().requirements
    assert {result.verdict for result in requirements} == set(get_args(Verdict))
    assert allure.keys() == {result.id for result in requirements}
    for result in requirements:
        assert allure[result.id]["status"] == statuses.get(result.verdict, "skipped")
        labels = {label["name"]: label["value"] for label in allure[result.id]["labels"]}
        own = {"api": result.api, "requirement": result.id, "level": result.level}
        assert labels.items() >= (own | {"verdict": result.verdict}).items()
    assert allure["process.resize.signed"]["statusDetails"]["message"] == f"waived: {SHOWN}"


def test_allure_attaches_only_the_reduced_case(out, allure):
    (attachment,) = allure["process.quantize.close"]["attachments"]
    (file,) = out.glob("allure-results/*-attachment*")
    assert file.name == attachment["source"]
    assert file.read_text() == synthetic.CASE_FILES[synthetic.CASE]


def test_allure_knows_a_requirement_by_the_ids_that_earlier_runs_gave_it():
    report = synthetic.passing()
    report.target.name, report.requirements[1:] = "sim", []
    report.requirements[0].id, report.requirements[0].api = "cmsis_nn.arm_pad_s8.values", "cmsis_nn"
    result = json.loads(next(allure_results(report, {}))[1])
    assert result["historyId"] == "3c6af30425db2f5a5de3f38cbff0fef5"
    assert result["testCaseId"] == "c1b0b6239164c5c3d861a945c6b78c3a"


def test_allure_environment_has_a_line_for_each_fact(out):
    lines = (out / "allure-results/environment.properties").read_text("utf-8").splitlines()
    facts = dict(line.split("=", 1) for line in lines)
    assert (facts["Verdict"], facts["Seed"]) == ("fails", "7")
    assert facts["Implementation"] == SHOWN.replace("\\", "\\\\")


def test_no_file_tells_of_this_machine_or_holds_a_control_character(out, allure):
    local = (sys.prefix, str(out.parent))
    for file in filter(Path.is_file, out.rglob("*")):
        text = file.read_bytes().decode()
        assert not [word for word in local if word in text], file
        assert not control_characters(text), file
    labels = [label["value"] for result in allure.values() for label in result["labels"]]
    assert socket.gethostname() not in labels


def test_junit_has_one_case_for_each_requirement(out):
    root = ElementTree.parse(out / "junit.xml").getroot()
    tags = {"pass": [], "fail": ["failure"], "error": ["error"]}
    cases = {case.get("name"): case for case in root.iter("testcase")}
    for result in synthetic.hostile().requirements:
        outcome = [child.tag for child in cases.pop(result.id)]
        assert outcome == tags.get(result.verdict, ["skipped"])
    assert list(cases) == ["run-completes"]
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["14", "4", "2"]
    assert sum(int(suite.get("skipped")) for suite in root) == 5
    assert root.get("name") == f"{SHOWN} on {SHOWN}"


@pytest.mark.parametrize(
    "report",
    [
        synthetic.hostile(),
        synthetic.of_a_model(synthetic.layer(0, verdict="not-tested")),
        synthetic.passing(seconds=123456.78912),
    ],
)
def test_junit_keeps_to_the_schema_of_jenkins(report):
    root = ElementTree.fromstring(junit_xml(report))
    assert root.tag == "testsuites"
    for element in root.iter():
        required, optional, children = (set(names.split()) for names in JENKINS[element.tag])
        assert required <= element.attrib.keys() <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+(\.\d{0,3})?", element.get("time", "0"))
        assert element.tag in OUTCOMES or not (element.text or "").strip()


@pytest.mark.parametrize(("verdict", "errors"), [("conforms", "0"), ("incomplete", "1")])
def test_junit_is_green_only_for_a_run_that_finished(verdict, errors):
    root = ElementTree.fromstring(junit_xml(synthetic.passing(verdict=verdict)))
    assert root.get("errors") == errors


def test_markdown_names_all_that_did_not_pass():
    report = synthetic.failing()
    summary = summary_markdown(report)
    assert summary.startswith("## npucheck: Fails\n")
    assert "| **All** | 3 | 4 | 1 | 1 | 1 | 2 | 1 | 3,600 |" in summary
    assert all(result.id in summary for result in report.requirements if result.verdict != "pass")


def test_hostile_text_adds_no_markup_to_markdown():
    def elements(report):
        report.incomplete_reason = report.incomplete_reason or "Stopped."
        page = ElementTree.fromstring(f"<body>{MARKDOWN.render(summary_markdown(report))}</body>")
        return [element.tag for element in page.iter()]

    assert elements(synthetic.hostile()) == elements(synthetic.failing())


@pytest.mark.parametrize("text", [synthetic.HOSTILE, "_a_ __b__ snake_case ~~c~~ \\*d\\* &lt;"])
def test_escaped_markdown_reads_as_the_original(text):
    paragraph = ElementTree.fromstring(MARKDOWN.render(escaped(text)))
    assert paragraph.text.replace("\u200b", "") == printable(text)


def test_markdown_fits_in_a_comment_however_much_fails():
    failures = [
        synthetic.failed(f"process.f{n}.requirement-{n}", "m" * 900, calls=["c" * 900] * 20)
        for n in range(350)
    ]
    summary = summary_markdown(synthetic.report(failures, "fails"))
    assert len(summary) < 65536
    assert "requirement-349" in summary
    assert f"{failures[0]['failure']['replay']}\n" in summary


def test_the_terminal_gets_no_control_character_and_reads_no_markup():
    console = Console(file=io.StringIO(), color_system=None)
    print_summary(synthetic.hostile(), console, Path("[bold]\x1b"))
    assert not control_characters(console.file.getvalue())
    assert f"Tested {SHOWN} on {SHOWN}" in console.file.getvalue()


def test_printable_spells_out_only_what_cannot_be_seen():
    assert printable("é 漢\u00a0\\") == "é 漢\u00a0\\"
    assert printable("\x1b\n\u202e\udc80") == "\\x1b\\n\\u202e\\udc80"


def test_figures_in_words():
    assert ranges([9, 3, 4, 5, 11, 12]) == "3-5, 9, 11-12"
    assert share(1999, 2000) == "1,999 of 2,000 (99%)"
