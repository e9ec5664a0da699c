"""Which requirement answers for a set of misses."""

from collections import Counter

import pytest

from npucheck.report._model import Failure, Footprint
from npucheck.suite._blame import Miss, Misses, resolve
from npucheck.suite._plan import Excuse, Plan
from npucheck.suite._tally import Finding, Tally

IN_DOUBT = Miss("a.special", rivals=("a.general",))
IN_A_NAMED_CALL = Miss("a.special", rivals=("a.general",), confined_rivals=("a.general",))
WAIVED = Miss("a.general", waiver=0)


@pytest.mark.parametrize(
    ("kinds", "when", "fails", "put_down_to"),
    [
        ([IN_DOUBT], None, True, []),
        ([IN_DOUBT, Miss("a.general")], None, False, ["a.general"]),
        ([IN_DOUBT, Miss("a.general"), Miss("a.special")], None, True, []),
        ([IN_DOUBT, Miss("a.general", rivals=("a.special",))], None, True, []),
        ([IN_DOUBT, WAIVED], None, False, ["a.general"]),
        ([IN_DOUBT, IN_A_NAMED_CALL, WAIVED], "n > 1", True, []),
        ([IN_A_NAMED_CALL, WAIVED], "n > 1", False, []),
        ([IN_A_NAMED_CALL], "n > 1", True, []),
    ],
)
def test_a_doubt_is_settled_the_same_in_any_order(kinds, when, fails, put_down_to):
    plan = Plan(waivers=[Excuse(requirement="a.general", reason="Known.", when=when)])
    for order in (kinds, kinds[::-1]):
        tally = Tally(checked=Counter({"a.special": 1000}))
        for kind in order:
            tally.add_misses(Misses(kind, 1))
        blame = resolve(tally, plan)["a.special"]
        assert (blame.fails, blame.put_down_to) == (fails, put_down_to)


@pytest.mark.parametrize(("doubts", "is_hidden"), [(60, False), (300, True)])
def test_a_waivers_case_explains_about_as_many_doubts_as_it_did(doubts, is_hidden):
    known = Footprint(size=1, size_unit="elements", misses=50, shadows={"a.special": 0.05})
    plan = Plan(waivers=[Excuse(requirement="a.general", reason="Known.", known=known)])
    tally = Tally(checked=Counter({"a.special": 1000}))
    tally.add_misses(Misses(WAIVED, 50))
    tally.add_misses(Misses(IN_DOUBT, doubts))
    blame = resolve(tally, plan)["a.special"]
    assert (blame.set_aside, bool(blame.put_down_to)) == (doubts, is_hidden)


@pytest.mark.parametrize(
    ("other", "rivals"), [(("a.general", "a.third"), ["a.general"]), (("a.third",), [])]
)
def test_a_rival_is_named_only_if_it_could_explain_every_miss(other, rivals):
    tally = Tally(checked=Counter(["a.special", "a.general", "a.third"]))
    for kind in (IN_DOUBT, Miss("a.special", rivals=other)):
        tally.add_misses(Misses(kind, 1))
    failure = Failure.model_construct(size=1, size_unit="elements", intermittent=False)
    tally.findings["a.special"] = Finding(failure, "", "", doubt=1, reduced=True)
    assert resolve(tally, Plan())["a.special"].rivals == rivals
