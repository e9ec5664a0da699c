from npucheck.report._groups import groups
from npucheck.report._html import report_page
from npucheck.report._matrix import Run, matrix_page
from npucheck.report._model import Bug
from npucheck.report._outline import blockers, reason
from report import synthetic
from report.synthetic import failed, requirement

WRONG = "out[0] is 1, expected 2"


def run(*results, name="sim"):
    return synthetic.report(list(results), "fails", target=synthetic.target(name))


def miss(name, message=WRONG, **more):
    return failed(name, message, **{"calls": [f"{name}()"], **more})


def with_bugs(name, *conditions):
    """Each is a bug's `when`, and the `n` of its case."""
    report = run(miss("a.f.x"), name=name)
    (result,) = report.requirements
    result.bugs = ["a.f.x"]
    common = {"function": "f", "symptom": "wrong-output", "verdict": "fail"}
    bugs = [
        Bug(
            id=f"a.f.x.{n}",
            when=when,
            numbers={"n": n},
            requirements=["a.f.x"],
            failure=result.failure.model_copy(update={"replay": f"replay {name} {n}"}),
            **common,
        )
        for when, n in conditions
    ]
    return report.model_copy(update={"bugs": bugs})


def test_the_matrix_has_a_row_and_a_command_for_each_bug_of_a_function():
    reports = [with_bugs("sim", ("n > 99", 100)), with_bugs("m55", ("n < 4", 1), ("n >= 100", 101))]
    assert [(g.lead.when, g.where(["sim", "m55"])) for g in groups(reports)] == [
        ("n > 99", ["Fails on sim and m55."]),
        ("n < 4", ["Fails on m55.", "Not seen on sim."]),
    ]
    page = matrix_page([Run(each, each.target.name, None) for each in reports], {})
    assert all(words in page for words in ("replay m55 1<", "replay sim 100"))


def test_a_condition_stays_text():
    page = report_page(with_bugs("sim", ("<b>` <i>", 1)))
    assert "<i>" not in page
    assert "&lt;i&gt;" in page


def test_in_an_older_report_each_failure_is_a_bug():
    reports = [
        run(miss("a.f.x"), requirement("a.f.y"), miss("a.f.z", verdict="waived")),
        run(miss("a.f.x"), miss("a.f.y"), requirement("a.f.z"), name="m55"),
    ]
    assert [group.where(["sim", "m55"]) for group in groups(reports)] == [
        ["Fails on sim and m55."],
        ["Fails on m55.", "Not seen on sim."],
    ]
    (waived,) = groups(reports, "waived")
    assert waived.verdicts == ["waived", "pass"]


def test_the_page_names_the_rivals_of_a_failure_in_doubt_even_if_they_pass():
    page = report_page(run(miss("a.f.x", rivals=["a.f.y"]), requirement("a.f.y"), miss("a.h.x")))
    assert page.count("could also come from breaking") == 1
    assert "from breaking <code>a.f.y</code>." in page


def test_an_older_report_names_the_blocking_failure_only_in_its_reason():
    words = "its misses are put down to a.f.x, a.f.z; mend that first"
    report = run(miss("a.f.x"), requirement("a.f.y", "not-tested", reason=words))
    assert blockers(report.requirements[1]) == ["a.f.x", "a.f.z"]
    assert groups([report])[0].blocked == ["a.f.y"]
    assert reason(report.requirements[1]).startswith(
        "its wrong answers may come from the failure of a.f.x, a.f.z;"
    )
