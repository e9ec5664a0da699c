import pytest

from npucheck.report._groups import groups
from npucheck.report._html import report_page
from npucheck.report._outline import blockers, reason
from report import synthetic
from report.synthetic import crash, failed, requirement

WRONG, OTHER = "out[0] is 1, expected 2", "returned -3"


def run(*results, name="sim"):
    return synthetic.report(list(results), "fails", target=synthetic.target(name))


def miss(name, message=WRONG, **more):
    return failed(name, message, **{"calls": [f"{name}()"], **more})


@pytest.mark.parametrize(
    ("one", "other", "evidence"),
    [
        (miss("a.f.x", crash=crash("g", 7)), miss("a.h.x", crash=crash("g", 7)), "in g at k.c:7"),
        (miss("a.f.x", calls=["f(1)"]), miss("a.f.y", OTHER, calls=["f(1)"]), "the same case"),
        (miss("a.f.x", rivals=["a.f.y"]), miss("a.f.y", OTHER), "blamed on either"),
        (miss("a.f.x"), miss("a.f.y", "out[5] is -9, expected 0"), "may be several bugs"),
        (
            miss("a.f.x", crash=crash("g", 7, "hang")),
            miss("a.h.x", crash=crash("g", 9, "hang")),
            "They stop in g.",
        ),
    ],
)
def test_failures_are_joined_by_evidence_that_the_group_states(one, other, evidence):
    (group,) = groups([run(one, other)])
    (sentence,) = group.evidence
    assert evidence in sentence


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (miss("a.f.x"), miss("a.h.x")),
        (miss("a.f.x"), miss("a.f.y", OTHER)),
        (miss("a.f.x", crash=crash("g", 7)), miss("a.f.y", crash=crash("g", 8))),
        (miss("a.f.x", crash=crash(None, None)), miss("a.f.y", crash=crash(None, None))),
        (miss("a.f.x", calls=["f({1, ...})"]), miss("a.f.y", OTHER, calls=["f({1, ...})"])),
    ],
)
def test_without_evidence_they_stay_apart(one, other):
    assert [group.evidence for group in groups([run(one, other)])] == [[], []]


def test_evidence_that_is_true_of_only_some_members_names_them():
    results = miss("a.f.x", calls=["f(1)"]), miss("a.f.y", OTHER, calls=["f(1)"]), miss("a.f.z")
    (group,) = groups([run(*results)])
    assert group.evidence == [
        "The failures of x and y reduce to the same case.",
        "The failures of x and z are in one function and look alike, but may be several bugs.",
    ]


def test_alike_misses_of_a_function_are_apart_if_other_targets_show_them():
    reports = [
        run(miss("a.f.x"), requirement("a.f.y"), miss("a.f.z", verdict="waived")),
        run(miss("a.f.x"), miss("a.f.y"), requirement("a.f.z"), name="m55"),
    ]
    assert [group.where(["sim", "m55"]) for group in groups(reports)] == [
        ["Fails on sim and m55."],
        ["Fails on m55.", "Passes on sim."],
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
