"""A run passes only if enough of each function's cases were judged, and counts the others."""

import json
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
import tomli_w

from npucheck.core._requirement import Scope
from npucheck.verdict import _skips as skips
from ports import quick_run, write_port
from tools.proof.uart import behind_a_port

SCHEMA = json.loads((Path(__file__).parents[3] / "docs/report.schema.json").read_text("utf-8"))
SOURCE = """
#include <stddef.h>
#include <stdint.h>
int plain(const int16_t *x, int16_t *y, int n)
{
    if (n > PLAIN_LIMIT) return -1;
    for (int i = 0; i < n; i++) y[i] = x[i] >> 1;
    return 0;
}
int half(const int16_t *x, int16_t *y, int n)
{
    if (n > HALF_LIMIT) return -1;
    for (int i = 0; i < n; i++) y[i] = (x[i] >> 1) ^ WRONG;
    return 0;
}
size_t scratch_size(int n) { return n > 2 ? 1u << 28 : 16; }
int greedy(const int16_t *x, int16_t *y, int n, void *scratch) { return half(x, y, n); }
int zero(const int16_t *x, int16_t *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = 0;
    return 0;
}
"""
DECLARATIONS = """
from npucheck.kernel import Call, Family, Input, Output, Scratch, Status, Value

n = Value("n", "int")
ARGS = [Input("x", "int16_t", "n"), Output("y", "int16_t", "n"), n]
F = Family(axes={"n": None}, args=ARGS, returns=Status("int"), reference=lambda x: x >> 1)
"""


def project(folder, kernels, *waivers, **macros):
    macros = {"PLAIN_LIMIT": 1 << 20, "HALF_LIMIT": 1 << 20, "WRONG": 0} | macros
    defines = "".join(f"#define {name} {value}\n" for name, value in macros.items())
    (folder / "k.c").write_text(defines + SOURCE)
    (folder / "k.py").write_text(DECLARATIONS + kernels)
    tables = {
        "implementation": {"apis": ["k.py"], "sources": ["*.c"]},
        "targets": {"sim": {}},
        "waivers": [{"reason": "known"} | waiver for waiver in waivers],
    }
    (folder / "npucheck.toml").write_text(tomli_w.dumps(tables))


def run(folder, *arguments):
    done, report, requirements = quick_run(folder, "--reduce-for=0.2s", *arguments)
    verdicts = {name: result["verdict"] for name, result in requirements.items()}
    return done, report, verdicts


def assert_too_few(done, report, function, reason):
    assert (done.returncode, report["verdict"]) == (3, "incomplete"), done.stdout
    assert f"of {function} were judged" in report["incomplete_reason"]
    assert reason in report["incomplete_reason"]
    (row,) = (row for row in report["skipped"] if row["too_few"])
    assert row["function"] == function
    assert sum(count for why, count in row["reasons"].items() if reason in why) > row["judged"]
    return row


RARE = 'F.kernel("half", requires=lambda x: x.sum() % 500 == 77)\n'


def test_a_condition_that_few_calls_meet_is_incomplete_in_every_format(tmp_path):
    project(tmp_path, RARE)
    done, report, verdicts = run(tmp_path)
    row = assert_too_few(done, report, "half", skips.NOT_DRAWN)
    assert "pass" not in verdicts.values()
    assert row["judged"] == report["cases"]
    jsonschema.validate(report, SCHEMA)
    words = f"{row['reasons'][skips.NOT_DRAWN]}: no call could be drawn"
    assert words in done.stdout
    assert words in (tmp_path / "out/report.html").read_text("utf-8")
    assert "### Skipped cases" in (tmp_path / "out/summary.md").read_text("utf-8")
    assert 'type="incomplete"' in (tmp_path / "out/junit.xml").read_text("utf-8")


def test_a_failure_among_too_few_cases_still_fails(tmp_path):
    project(tmp_path, RARE, WRONG=1)
    done, report, verdicts = run(tmp_path)
    assert (done.returncode, report["verdict"], verdicts["k.half.values"]) == (1, "fails", "fail")


def test_waiving_a_functions_values_accepts_the_gap(tmp_path):
    project(tmp_path, RARE + 'F.kernel("plain")', {"requirement": "k.half.values"})
    done, report, verdicts = run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "partial")
    assert verdicts["k.half.values"] == "not-tested"


def test_a_common_condition_a_tiny_space_and_a_constant_answer_conform(tmp_path):
    kernels = """
F.kernel("half", requires=lambda x: x.sum() % 3 == 0)
F.kernel("plain", axes={"n": [1]}, args=[Input("x", "int16_t", "n", 0, 1), *ARGS[1:]])
F.kernel("zero", reference=lambda x: 0 * x, tolerance=1)
"""
    project(tmp_path, kernels)
    done, report, _ = run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "conforms"), done.stdout


def test_a_twin_that_refuses_leaves_the_values_untested(tmp_path):
    project(tmp_path, 'F.kernel("half", reference="plain")', PLAIN_LIMIT=4)
    done, report, verdicts = run(tmp_path, "--only=k.half")
    assert_too_few(done, report, "half", skips.NO_REFERENCE)
    assert (verdicts["k.half.values"], verdicts["k.half.no-crash"]) == ("not-tested", "pass")

    project(tmp_path, 'F.kernel("half", reference="plain")')
    done, report, verdicts = run(tmp_path, "--only=k.half")
    assert (done.returncode, verdicts["k.half.values"], report["skipped"]) == (0, "pass", [])


def test_a_waived_refusal_of_most_calls_is_incomplete_until_they_are_named(tmp_path):
    waiver = {"requirement": "k.half.succeeds"}
    project(tmp_path, 'F.kernel("half")', waiver, HALF_LIMIT=4)
    done, report, _ = run(tmp_path)
    assert_too_few(done, report, "half", skips.REFUSED)

    project(tmp_path, 'F.kernel("half")', waiver | {"when": "x.size > 4"}, HALF_LIMIT=4)
    done, report, _ = run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "conforms-with-waivers")
    assert list(report["skipped"][0]["reasons"]) == [skips.REFUSED_AS_WAIVED]


def test_cases_that_do_not_fit_the_target(tmp_path):
    project(tmp_path, 'F.kernel("greedy", args=[*ARGS, Scratch("min(n, 64) << 18")])')
    done, report, _ = run(tmp_path)
    assert_too_few(done, report, "greedy", skips.TOO_LARGE)


def test_scratch_that_does_not_fit_the_target(tmp_path):
    scratch = 'Scratch(Call("scratch_size", n, returns="size_t"))'
    project(tmp_path, f'F.kernel("greedy", args=[*ARGS, {scratch}])')
    done, report, _ = run(tmp_path)
    assert_too_few(done, report, "greedy", "scratch")


def test_cases_that_do_not_fit_a_serial_links_budget(tmp_path):
    kernels = """
F.kernel("half", axes={"n": range(4000, 4100)}, tolerance=1)
F.kernel("plain", axes={"n": range(700, 800)}, tolerance=1)
"""
    project(tmp_path, kernels)
    with behind_a_port(tmp_path / "npucheck.toml") as port:
        done, report, verdicts = run(tmp_path, "--target=serial", f"--port={port}")
    assert_too_few(done, report, "half", skips.OVER_BUDGET)
    assert verdicts["k.plain.values"] == "pass"


def test_a_run_with_no_case_is_incomplete(tmp_path):
    write_port(tmp_path)
    done, report, _ = run(tmp_path, "--only=process.nms")
    assert (done.returncode, report["verdict"]) == (3, "incomplete")
    assert report["incomplete_reason"].startswith("no case was judged: the implementation has no")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [("reference=None", "has no reference"), ("tolerance=20000", "would pass if it were all")],
)
def test_values_that_nothing_checked_make_a_run_partial(tmp_path, keywords, words):
    project(tmp_path, f'F.kernel("half", {keywords})', WRONG=1)
    done, report, verdicts = run(tmp_path)
    assert (done.returncode, report["verdict"]) == (0, "partial")
    assert verdicts.get("k.half.values") != "pass"
    pages = [(tmp_path / "out" / name).read_text("utf-8") for name in ("report.html", "summary.md")]
    assert report["unchecked_values"] == ["half"]
    for text in (done.stdout, *pages):
        assert words in text
        assert "Nothing checked the values of" in text


@pytest.mark.parametrize(
    ("judged", "reasons", "too_few"),
    [
        (1, {}, False),
        (10, {skips.TOO_LARGE: 10}, False),
        (10, {skips.TOO_LARGE: 6, skips.NOT_DRAWN: 5}, True),
        (10, {skips.RULED_OUT: 99, skips.KEPT_FAILING: 99, skips.NOT_IMPLEMENTED: 99}, False),
    ],
)
def test_half_is_enough_of_the_cases_that_the_user_has_not_ruled_out(judged, reasons, too_few):
    scope = Scope("k.f", document="", needs=())
    assert skips.Skips("f", scope, judged, Counter(reasons)).too_few == too_few
