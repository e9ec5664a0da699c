"""A rule means the same to the learner as its text does to a waiver."""

import itertools

import numpy as np
import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.config._conditions import Condition, holds_for, named_values
from npucheck.config._waivers import Waiver
from npucheck.core._case import Case
from npucheck.core._catalog import Catalog, api_named
from npucheck.explain._atoms import Atoms
from npucheck.explain._facts import Describer
from npucheck.explain._fit import fit
from npucheck.explain._rule import Atom, expression, is_met
from npucheck.explain._variation import Variation
from npucheck.kernel._names import names_of
from npucheck.search._dice import Dice
from npucheck.search._draw import Wanted, draw_points

CONVOLVE = "arm_convolve_wrapper_s8"


def drawn(api, call, count):
    """A describer, cases, their facts, and those as columns."""
    names, profile = names_of(api, call), api.client._load_profile({}, None)
    points = draw_points(names.space, profile, [Wanted(Dice(1, 256))] * count)
    cases = [Case(call, point) for point in points if point]
    describer = Describer(names, profile, cases[0])
    facts = [describer.facts(describer.values(case)) for case in cases]
    columns = {name: np.array([each[name] for each in facts]) for name in describer.all}
    return describer, cases, facts, columns


@pytest.mark.parametrize(
    ("api", "call"),
    [("cmsis_nn", CONVOLVE), ("process", "syn_postprocess_softmax"), ("pooling", "maxpool2d_ext")],
)
def test_an_atom_is_a_condition_that_holds_for_the_same_calls(api, call):
    api = api_named(api)
    describer, cases, facts, columns = drawn(api, call, 12)
    atoms = Atoms(describer, columns, np.arange(len(cases)) < 6, 0, of_data=True)
    by_left = {
        (atom.left, atom.operator == "is" and atom.right): atom
        for atom in map(atoms.__getitem__, range(0, len(atoms.costs)))
        if len(atom.left[0]) == 1 == len(atom.left)
    }
    for atom in by_left.values():
        text = expression([((atom,),)])
        Waiver(function=call, symptom=["crash"], when=text, reason="r").check(Catalog())
        for case, own in itertools.islice(zip(cases, facts, strict=True), 4):
            values = named_values(api, case, describer.profile)
            numbers = {name: value for name, value in own.items() if np.isfinite(value)}
            assert Condition(text).holds(case, values) == atom.holds(own), text
            assert holds_for(text, numbers) == atom.holds(own), text


@pytest.mark.parametrize(
    "truth",
    ["bias is None and groups > 1", "stride_w > stride_h", "ci > 8 and oh * ow % 2 == 1"],
)
def test_a_condition_is_learned_from_the_calls_that_meet_it(truth):
    describer, cases, facts, columns = drawn(API, CONVOLVE, 500)
    values = (named_values(API, case, describer.profile) for case in cases)
    fails = np.array(list(map(Condition(truth).holds, cases, values)))
    rule = fit(describer, columns, fails, int(fails.argmax()))
    assert [is_met(rule, each) for each in facts] == fails.tolist()
    assert len(rule) == truth.count(" and ") + 1


def test_a_clause_of_another_bug_needs_no_evidence_for_each_of_its_ways():
    describer, _, _, columns = drawn(API, CONVOLVE, 500)
    path = (Atom((("ci",),), "<=", 16.0, cost=5), Atom((("stride_h",),), ">", 1000.0, cost=5))
    fails = (columns["ci"] <= 16) & (columns["stride_w"] > 1)
    learned = [
        expression([fit(describer, columns, fails, int(fails.argmax()), familiar=familiar)])
        for familiar in ((), [path])
    ]
    assert learned == [
        "ci <= 16 and stride_w > 1",
        "stride_w > 1 and (ci <= 16 or stride_h > 1000)",
    ]


def test_an_experiment_is_sent_as_its_saved_case_would_be():
    describer, cases, facts, _ = drawn(api_named("process"), "syn_postprocess_argmax", 12)
    variation = Variation(describer, Dice(1, 256), cases[0], facts, ())
    variation.data_decide = True
    made = [variation.near(case, own, 2) for case, own in zip(cases * 5, facts * 5, strict=True)]
    assert sum(variant.is_copy for variant in made if variant) > 20
    for case, _ in filter(None, made):
        saved = Case(case.call, dict(case.args))
        np.testing.assert_equal(
            *(describer.facts(describer.values(each)) for each in (case, saved))
        )


def test_calls_that_are_all_alike_give_an_empty_rule():
    describer, _, _, columns = drawn(API, CONVOLVE, 1)
    alike = {name: np.nan_to_num(column).repeat(4) for name, column in columns.items()}
    assert fit(describer, alike, np.arange(4) < 2, 0) == ()


def test_what_several_rules_share_is_said_once():
    a, b, c, d = ((Atom(((name,),), ">", 1.0),) for name in "abcd")
    assert expression([(a, b), (a, c, d)]) == "a > 1 and (b > 1 or (c > 1 and d > 1))"
    assert expression([(a, b), (a,)]) == "a > 1"
    assert expression([()]) == expression([(a,), ()]) == "True"
    assert expression([(a, b), (b, a), (c,), (c, d)]) == "(b > 1 and a > 1) or c > 1"


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"function": "arm_convolve_wrapper_s9", "symptom": "crash"}, CONVOLVE),
        ({"requirement": f"cmsis_nn.{CONVOLVE}.values", "symptom": "leak"}, "no such `symptom`"),
        ({"function": CONVOLVE, "symptom": "crash", "when": "rihgt > 1"}, "right"),
        ({"function": CONVOLVE}, "`function` and `symptom`"),
    ],
)
def test_a_mistake_in_a_waiver_names_its_cure(keys, cure):
    with pytest.raises(ValueError, match=cure):
        Waiver.model_validate(keys | {"reason": "r"}).check(Catalog())
