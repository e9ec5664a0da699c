"""Which requirement answers for a set of failures."""

from collections import Counter

import pytest

from npucheck.report._model import Failure
from npucheck.verdict._blame import FailureCount, FailureKind, resolve
from npucheck.verdict._plan import ActiveWaiver, Plan
from npucheck.verdict._tally import Finding, Tally

IN_DOUBT = FailureKind("a.special", rivals=("a.general",))
IN_A_NAMED_CALL = FailureKind("a.special", rivals=("a.general",), confined_rivals=("a.general",))
WAIVED = FailureKind("a.general", waiver=0)


@pytest.mark.parametrize(
    ("kinds", "when", "fails", "blamed_on"),
    [
        ([IN_DOUBT], None, True, []),
        ([IN_DOUBT, FailureKind("a.general")], None, False, ["a.general"]),
        ([IN_DOUBT, FailureKind("a.general"), FailureKind("a.special")], None, True, []),
        ([IN_DOUBT, FailureKind("a.general", rivals=("a.special",))], None, True, []),
        ([IN_DOUBT, WAIVED], None, False, ["a.general"]),
        ([IN_DOUBT, IN_A_NAMED_CALL, WAIVED], "n > 1", True, []),
        ([IN_A_NAMED_CALL, WAIVED], "n > 1", False, []),
        ([IN_A_NAMED_CALL], "n > 1", True, []),
    ],
)
def test_a_doubt_is_settled_the_same_in_any_order(kinds, when, fails, blamed_on):
    plan = Plan(waivers=[ActiveWaiver(requirement="a.general", reason="Known.", when=when)])
    for order in (kinds, kinds[::-1]):
        tally = Tally(checked=Counter({"a.special": 1000}))
        for kind in order:
            tally.add_failures(FailureCount(kind, 1))
        blame = resolve(tally, plan)["a.special"]
        assert (blame.fails, blame.blamed_on) == (fails, blamed_on)


@pytest.mark.parametrize(
    ("other", "rivals"), [(("a.general", "a.third"), ["a.general"]), (("a.third",), [])]
)
def test_a_rival_is_named_only_if_it_could_explain_every_miss(other, rivals):
    tally = Tally(checked=Counter(["a.special", "a.general", "a.third"]))
    for kind in (IN_DOUBT, FailureKind("a.special", rivals=other)):
        tally.add_failures(FailureCount(kind, 1))
    failure = Failure.model_construct(size=1, size_unit="elements", intermittent=False)
    tally.findings["a.special"] = Finding("a.special", failure, "", "", ambiguity=1, reduced=True)
    assert resolve(tally, Plan())["a.special"].rivals == rivals
