"""A run parts its failures into bugs, and each bug's waiver excuses that bug and no other."""

import json
import shutil

import pytest

from kernel.projects import HALF, write_project
from ports import CORES, DATA, npucheck, quick_run

DECLARATION = """Family(axes={"rows": range(1, 65), "n": None}, reference=lambda x: x >> 1,
    args=[Input("x", "int16_t", "rows n"), Output("y", "int16_t", "rows n"), Value("rows", "int"),
          Value("n", "int"), Input("mask", "int8_t", "rows", optional=True)]).kernel("half")
"""
CODE = """#include <stdint.h>
__attribute__((noinline)) void peek(const volatile int8_t *at) { (void)*at; }
void half(const int16_t *x, int16_t *y, int rows, int n, const int8_t *mask)
{
    for (int i = 0; i < rows * n; i++) y[i] = x[i] >> 1;
#ifdef TAIL
    if (n % 4 == 3)
        y[n - 1] ^= 1;
#endif
#ifdef LONG
    if (n > 100)
        y[0] ^= 2;
#endif
#ifdef OVERRUN
    if (rows == 2 && !mask) y[rows * n] = y[0] ^= 4;
#endif
#ifdef SCATTERED
    if (n % 2 ? n % 7 != 0 : rows % 5 % 2 && n % 11 != 0) y[0] ^= 1;
#endif
#ifdef RARE
    if (n > 1 && (x[n - 1] & 31) == 21) y[0] ^= 8;
#endif
#ifdef GUARDED
    if (n % 4 == 3 && rows < 24) y[0] ^= 1;
#endif
#ifdef WAYS
    if (n % 4 == 3 && (rows <= 16 || !mask)) y[0] ^= 1;
#endif
#ifdef CORNER
    if (n < 3 || (rows * 7 + n * 13) % 11 < 4) y[0] ^= 1;
#endif
#ifdef READS
    if (mask) peek(mask + rows + 3);
    else if (rows > 4) (void)((const volatile int16_t *)x)[rows * n + 1];
#endif
#ifdef CRASH
    if (n % 2 == 0) __builtin_trap();
#endif
}
"""
THREE = ("--define=TAIL", "--define=LONG", "--define=OVERRUN")


def run(folder, *arguments, waivers=""):
    write_project(folder, DECLARATION, CODE)
    with (folder / "npucheck.toml").open("a") as config:
        config.write(waivers)
    shutil.rmtree(folder / "out", ignore_errors=True)
    return quick_run(folder, "--reduce-for=2", *arguments)


def in_brief(report):
    return [(bug["symptom"], bug["when"], bug["verdict"]) for bug in report["bugs"]]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    return folder, *run(folder, *THREE, "--guide")


def test_each_bug_has_its_own_condition_and_case(three):
    folder, done, report, requirements = three
    assert in_brief(report) == [
        ("stray-write", "rows == 2 and mask is None", "fail"),
        ("wrong-output", "n % 4 == 3", "fail"),
        ("wrong-output", "n > 100", "fail"),
    ]
    overrun, tail, long = report["bugs"]
    assert [bug["numbers"]["n"] for bug in report["bugs"]] == [1, 3, 101]
    assert all(bug["confirmed"] == bug["tried"] > 20 for bug in (tail, long))
    assert (tail["lines"], long["lines"]) == (["k.c:8"], ["k.c:12"])
    assert overrun["requirements"] == ["k.half.in-bounds", "k.half.values"]
    assert sorted(requirements["k.half.values"]["bugs"]) == sorted(b["id"] for b in report["bugs"])
    assert "Failed: 3 bugs, in 2 requirements" in done.stdout
    assert all((folder / "out" / bug["repro"] / "run.sh").exists() for bug in report["bugs"])
    for name in ("junit.xml", "summary.md", "report.html"):
        assert "n &gt; 100" in (folder / "out" / name).read_text()
    for define, status in (("TAIL", 0), ("LONG", 1)):
        replayed = npucheck("replay", f"out/{long['case']}", f"--define={define}", cwd=folder)
        assert replayed.returncode == status


def test_a_second_run_finds_the_same_bugs_beside_its_saved_cases(three, tmp_path):
    shutil.copytree(three[0], tmp_path, dirs_exist_ok=True)
    assert in_brief(quick_run(tmp_path, "--reduce-for=2", *THREE)[1]) == in_brief(three[2])


def test_the_offered_waivers_pass_another_seed(three, tmp_path):
    waivers = "".join(bug["waiver"] for bug in three[2]["bugs"])
    done, report, _ = run(tmp_path, *THREE, "--seed=2", waivers=waivers)
    assert (done.returncode, report["verdict"]) == (0, "conforms-with-waivers")
    assert sorted(in_brief(report)) == [(*bug[:2], "waived") for bug in in_brief(three[2])]
    assert all(0 < waiver["share"] < 0.5 for waiver in report["waivers"])
    assert "of the calls: `n > 100`" in " ".join(done.stdout.split())


@pytest.mark.parametrize("by_case", [False, True])
def test_a_waiver_excuses_no_other_bug_of_its_function(three, tmp_path, by_case):
    tail = three[2]["bugs"][1]
    shutil.copy(three[0] / "out" / tail["case"], tmp_path / "known.jsonl")
    waiver = '[[waivers]]\ncase = "known.jsonl"\nreason = "Known."\n' if by_case else tail["waiver"]
    done, report, _ = run(tmp_path, *THREE[:2], waivers=waiver)
    assert done.returncode == 1
    assert in_brief(report) == [
        ("wrong-output", "n > 100", "fail"),
        ("wrong-output", "n % 4 == 3", "waived"),
    ]


@pytest.mark.long
def test_a_common_crash_does_not_hide_the_next_bug(tmp_path):
    _, report, requirements = run(tmp_path, "--define=CRASH", "--define=LONG", "--effort=standard")
    assert [bug["symptom"] for bug in report["bugs"]] == ["wrong-output", "crash"]
    assert report["bugs"][1]["when"] == "n % 2 == 0"
    assert requirements["k.half.repeatable"]["verdict"] == "pass"
    assert any("condition of a bug" in why for why in report["skipped"][0]["reasons"])


def test_without_experiments_a_failure_is_still_a_bug(tmp_path):
    (bug,) = run(tmp_path, *THREE[:2], "--reduce-for=0")[1]["bugs"]
    assert (bug["when"], bug["why_no_condition"]) == (None, "--reduce-for is 0")


PAIRS = """#include <stdint.h>
void half(const int16_t *x, int16_t *y, int n)
{
    for (int i = 0; i < n; i++) y[i] = x[i] >> 1;
    if (n % 2) (void)((volatile const int16_t *)x)[n];
#ifdef OVERRUN
    if (n == 16) y[n] = 0;
#endif
}
"""


@pytest.mark.long
def test_a_case_of_an_earlier_release_keeps_its_symptom(tmp_path):
    write_project(tmp_path, f'{HALF}HALF.kernel("half")', PAIRS)
    shutil.copy(DATA / "earlier-cases" / "reads-a-pair.jsonl", tmp_path / "known.jsonl")
    assert "bug" not in json.loads((tmp_path / "known.jsonl").read_text())
    with (tmp_path / "npucheck.toml").open("a") as config:
        config.write('[[waivers]]\nrequirement = "k.half.in-bounds"\nreason = "r"\n')
        config.write('case = "known.jsonl"\n')
    done, report, _ = quick_run(tmp_path, "--reduce-for=0")
    assert (done.returncode, report["waivers"][0]["status"]) == (0, "applied")
    assert any("works that out: `n % 2 == 1`" in notice for notice in report["notices"])
    done, report, _ = quick_run(tmp_path, "--reduce-for=1", "--define=OVERRUN")
    assert (done.returncode, in_brief(report)[0]) == (1, ("stray-write", "n == 16", "fail"))


@pytest.mark.parametrize(("defines", "status"), [(THREE[:1], 0), (THREE[:2], 1)])
def test_a_case_of_an_earlier_release_excuses_no_other_bug(three, tmp_path, defines, status):
    line = json.loads((three[0] / "out" / three[2]["bugs"][1]["case"]).read_text())
    del line["bug"]
    (tmp_path / "known.jsonl").write_text(json.dumps(line))
    waiver = '[[waivers]]\nrequirement = "k.half.values"\ncase = "known.jsonl"\nreason = "r"\n'
    done, report, _ = run(tmp_path, *defines, "--reduce-for=0", waivers=waiver)
    assert (done.returncode, in_brief(report)[-1][1:]) == (status, ("n % 4 == 3", "waived"))


def test_a_bug_with_no_short_condition_is_listed_once(tmp_path):
    done, report, _ = run(tmp_path, "--define=SCATTERED")
    assert [bug["when"] for bug in report["bugs"]] in (["True"], [None])
    assert "In every call" not in done.stdout


def test_a_condition_is_not_just_the_corner_where_a_bug_is_surest(tmp_path):
    bugs = run(tmp_path, "--define=CORNER")[1]["bugs"]
    assert all(2 * bug["outside"] < bug["failed_cases"] for bug in bugs)


def test_an_exception_to_an_exception_is_part_of_one_condition(tmp_path):
    (bug,) = run(tmp_path, "--define=WAYS")[1]["bugs"]
    assert bug["when"] == "n % 4 == 3 and (rows <= 16 or mask is None)"


def test_a_waiver_leaves_out_what_keeps_few_calls_out(tmp_path):
    bugs = run(tmp_path, "--define=GUARDED")[1]["bugs"]
    assert "rows" in bugs[0]["when"]
    assert all('when = "n % 4 == 3"' in bug["waiver"] for bug in bugs)


def test_a_plain_bug_does_not_take_in_a_rare_one_of_the_data(tmp_path):
    bugs = run(tmp_path, "--define=TAIL", "--define=RARE")[1]["bugs"]
    assert [bug["depends_on_data"] for bug in bugs] == [False, True]
    assert 'when = "n % 4 == 3"' in bugs[0]["waiver"]


@pytest.mark.parametrize("target", CORES[:2])
@pytest.mark.long
def test_a_common_stray_read_does_not_hide_the_next(tmp_path, target):
    _, report, _ = run(tmp_path, "--define=READS", f"--target={target}")
    found = sorted((bug["detail"], bug["when"].split(" and ")[0]) for bug in report["bugs"])
    assert found == [("half", "rows > 4"), ("peek", "mask is not None")]


def test_a_failure_that_was_not_selected_takes_no_bug_with_it(tmp_path):
    (bug,) = run(tmp_path, "--define=OVERRUN", "--only=k.half.values", "--reduce-for=0")[1]["bugs"]
    assert (bug["symptom"], bug["requirements"]) == ("wrong-output", ["k.half.values"])
