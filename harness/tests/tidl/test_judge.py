"""Which requirement the TIDL judge blames, for results that no device gave."""

from pathlib import Path

import numpy as np
import pytest

from npucheck.apis.tidl._api import API
from npucheck.apis.tidl._runs import FIELDS, PARAMS_CALL, PROCESS_CALL
from npucheck.cases._files import read_records
from npucheck.clients.tidl import TidlClient
from npucheck.oracle import Case, PreconditionError, tidl

DOCS = Path(__file__).parents[3] / "docs" / "apis" / "tidl.md"
X = np.array([[[[-1, 2], [3, 4]]]], np.int8)
ZEROS = dict.fromkeys(FIELDS, 0)


def judged(case, result, function=None):
    profile = TidlClient._load_profile({"functions": {"mine": function} if function else {}}, None)
    API.require_defined(case, profile)
    return API.judge(case, result, profile)


def names(requirements):
    return {requirement.id.rpartition(".")[2] for requirement in requirements}


def ran(layouts, outputs, x=X, function=None, shape=None, **params):
    case = Case(PROCESS_CALL, {"layer": "mine", "input": x, "layouts": layouts})
    runs = [each if isinstance(each, dict) else {"status": 0, "output": each} for each in outputs]
    result = {"params": ZEROS | params, "output_shape": shape or list(x.shape), "runs": runs}
    return judged(case, result, function)


@pytest.mark.parametrize(
    ("params", "requirements"),
    [
        ({"padW": 3, "memOverlapType": 1}, set()),
        ({"doesLayerFillOutXPadding": 2}, {"flags-valid"}),
        ({"padH": -1}, {"pads-valid"}),
        ({"rsvdPassThrough": 1}, {"reserved-untouched"}),
    ],
)
def test_parameters(params, requirements):
    judgement = judged(Case(PARAMS_CALL, {"layer": "mine"}), {"params": ZEROS | params})
    assert names(judgement.violations) == requirements


@pytest.mark.parametrize(
    ("layout", "packing", "requirement"),
    [
        ({"pad": [1, 2]}, {"pad_h": 1, "pad_w": 2}, "more-padding"),
        ({"output_pad": [0, 1]}, {"pad_w": 1}, "output-padding"),
        ({"extra_pitch": [0, 3]}, {"channel_pitch": 7}, "channel-pitch"),
        ({"beyond": 127}, {}, "declared-padding"),
        ({"fill": 0}, {}, "writes-output"),
        ({"in_place": True}, {}, "in-place"),
        ({}, {}, "repeatable"),
    ],
)
def test_a_miss_is_blamed_on_what_changed(layout, packing, requirement):
    def judge(second):
        outputs = [X, tidl.pack(second, **({"pad_h": 0, "pad_w": 0} | packing))]
        return ran([{}, layout], outputs, memOverlapType=1, doesLayerChangePadding=1)

    assert not judge(X).violations
    assert requirement in names(judge(X).checked)
    assert names(judge(X + 1).violations) == {requirement}


def test_a_change_that_the_flags_rule_out_is_not_marked():
    judgement = ran([{}, {"in_place": True, "output_pad": [1, 1]}], [X, X])
    assert not names(judgement.checked) & {"in-place", "output-padding", "fills-x-padding"}


def test_later_layouts_are_not_blamed_for_the_same_bug():
    layouts = [{}, {"fill": 0}, {"fill": 0, "beyond": 1}]
    assert names(ran(layouts, [X, X + 1, X + 1]).violations) == {"writes-output"}


def rivals(judgement):
    return {
        names([rule]).pop(): names(violation.alternatives)
        for rule, violation in judgement.violations.items()
    }


def test_a_change_is_in_doubt_where_the_first_run_was_already_wrong():
    layouts, right = [{}, {"in_place": True}], tidl.relu(X)
    judgement = ran(layouts, [right, X], function="relu", memOverlapType=1)
    assert rivals(judgement) == {"in-place": {"repeatable"}}
    judgement = ran(layouts, [X, right], function="relu", memOverlapType=1)
    assert rivals(judgement) == {"function": set(), "in-place": {"function", "repeatable"}}
    judgement = ran(layouts, [np.full_like(X, 0x55), X], memOverlapType=1)
    assert rivals(judgement) == {"in-place": {"writes-output", "repeatable"}}


def test_a_repeat_that_agrees_rules_state_out():
    case = Case(PROCESS_CALL, {"layer": "mine", "input": X, "layouts": [{}, {"beyond": 1}]})
    runs = [{"status": 0, "output": output} for output in (X, X + 1)]
    result = {"params": ZEROS, "output_shape": list(X.shape), "runs": runs}
    assert rivals(judged(case, result)) == {"declared-padding": {"repeatable"}}
    assert rivals(judged(case, {**result, "again": result})) == {"declared-padding": set()}


def test_going_in_place_may_also_change_the_outputs_pitch():
    layouts = [{"extra_pitch": [0, 1]}, {"extra_pitch": [0, 1], "in_place": True}]
    first = tidl.pack(X, pad_h=0, pad_w=0, channel_pitch=5)
    judgement = ran(layouts, [first, X + 1], memOverlapType=1)
    assert rivals(judgement) == {"in-place": {"channel-pitch", "repeatable"}}


def test_x_padding_is_the_layers_only_if_it_says_so():
    output = tidl.pack(X, pad_h=1, pad_w=1)
    output[[0, 3, 9, 10, 14]] = 85
    assert not ran([{}], [output], padH=1, padW=1).violations
    (violation,) = ran(
        [{}], [output], padH=1, padW=1, doesLayerFillOutXPadding=1
    ).violations.values()
    drawn = violation.difference
    assert violation.requirement.id == "tidl.layer.fills-x-padding"
    lines = ["".join(line) for line in drawn.roles[0, 0]]
    assert lines == ["--y", "yyy", "AAx", "AAx", "yyy", "..-"]
    assert (np.argwhere(drawn.wrong) - drawn.origin).tolist() == [[0, 0, 1, 2]]
    assert "85 in output[0, 0, 1, 2], the padding after row 1" in violation.message


def test_x_cells_are_not_judged_where_the_inputs_held_garbage():
    clean = tidl.pack(X, pad_h=0, pad_w=1)
    copied = np.where(clean == 0, 127, clean).astype(np.int8)
    layouts = [{"pad": [0, 1]}, {"pad": [0, 1], "beyond": 127}]
    assert not ran(layouts, [clean, copied], doesLayerFillOutXPadding=1).violations
    assert "fills-x-padding" not in names(
        ran(layouts[1:], [copied], doesLayerFillOutXPadding=1).checked
    )
    judgement = ran(layouts, [copied, copied], doesLayerFillOutXPadding=1)
    assert names(judgement.violations) == {"fills-x-padding"}


def test_a_batch_pitch_is_tested_only_by_a_second_image():
    layouts, two = [{}, {"extra_batch_pitch": [0, 3]}], np.concatenate([X, X + 1])
    apart = tidl.pack(two, pad_h=0, pad_w=0, batch_pitch=7)
    assert apart.tolist() == [-1, 2, 3, 4, 0, 0, 0, 0, 3, 4, 5, 0, 0, 0]
    judgement = ran(layouts, [two, apart], two)
    assert not judgement.violations
    assert "batch-pitch" in names(judgement.checked)
    assert names(ran(layouts, [two, np.resize(two, 14)], two).violations) == {"batch-pitch"}
    assert "batch-pitch" not in names(ran(layouts, [X, apart[:7]]).checked)


def test_a_pitch_that_changes_with_the_padding_is_a_suspect_too():
    second = tidl.pack(X + 1, pad_h=1, pad_w=0, channel_pitch=9)
    judgement = ran([{}, {"pad": [1, 0], "extra_pitch": [1, 1]}], [X, second])
    assert rivals(judgement) == {"more-padding": {"channel-pitch", "repeatable"}}


def test_a_float_sum_may_round_another_way_in_each_layout():
    x = np.float32([[[[0.1, 0.7]]]])
    low, high, far = (tidl.box_sum(x) * np.float32(1 + n * 2**-23) for n in (-2, 4, 8))
    layouts = [{}, {"fill": 0}]
    assert not ran(layouts, [low, high], x, "box_sum").violations
    assert names(ran(layouts, [low, far], x, "box_sum").violations) == {"writes-output"}
    assert names(ran(layouts, [low, high], x).violations) == {"writes-output"}


def test_a_pitch_of_no_whole_lines_is_still_drawn_in_lines():
    output = tidl.pack(X, pad_h=0, pad_w=0, channel_pitch=5)
    (violation,) = ran([{"extra_pitch": [0, 1]}], [output], function="relu").violations.values()
    assert "".join(violation.difference.roles.flat) == "AAAA.-"
    assert "output[0, 0, 0, 0] is -1, where relu gives 0" in violation.message


def test_zero_padding_that_wins_a_maximum_is_flagged():
    x = np.array([[[[-1, -2, -3], [-4, -5, -6]]]], np.int8)
    for output, requirements in (([-1, -2], set()), ([0, 0], {"function"})):
        judgement = ran([{}], [np.int8(output)], x, "max_pool_padded", [1, 1, 1, 2])
        assert names(judgement.violations) == requirements


def test_a_float_sum_may_round_in_any_order_only_where_it_has_to():
    for values, nudge, failures in (
        ([0.1, 0.7], 2**-23, 0),
        ([0.1, 0.7], 1e-5, 1),
        ([1, 2], 2**-23, 1),
        ([0.7, 0], 2**-23, 1),
    ):
        x = np.array([[[values]]], np.float32)
        output = tidl.box_sum(x) * np.float32(1 + nudge)
        assert len(ran([{}], [output], x, "box_sum").violations) == failures


@pytest.mark.parametrize(
    ("outputs", "more", "requirement"),
    [
        ([{"status": -1}], {}, "succeeds"),
        ([{"status": 0, "output": X, "rsvdPassThrough": 0}], {}, "reserved-untouched"),
        ([X, X], {}, "succeeds"),
        ([np.zeros(4, np.complex128)], {}, "succeeds"),
        ([X], {"padW": 2**31 - 1, "padH": 2**31 - 1}, "succeeds"),
        ([X], {"shape": [2**31 - 1] * 4}, "succeeds"),
        ([X], {"function": "max_pool"}, "function"),
        ([np.full(4, np.nan, np.float32)], {"function": "relu"}, "function"),
    ],
)
def test_wild_results(outputs, more, requirement):
    assert names(ran([{}], outputs, **more).violations) == {requirement}


def test_a_built_in_function_is_not_defined_on_nan():
    with pytest.raises(PreconditionError, match="finite"):
        ran([{}], [X], np.full((1, 1, 1, 1), np.nan, np.float32), "relu")


def test_the_documented_single_run_conforms(tmp_path):
    (tmp_path / "run.jsonl").write_text(DOCS.read_text().partition("```json\n")[2].split("\n")[0])
    (record,) = read_records(tmp_path / "run.jsonl")
    judgement = judged(record.case, record.result, record.profile["functions"]["mine"])
    assert not judgement.violations
    assert names(judgement.checked) >= {"function", "fills-x-padding"}


@pytest.mark.parametrize(
    ("first", "second", "requirements"),
    [
        ([-0.0, 0.0], [0.0, -0.0], set()),
        ([-1e-45, 0.0], [-1e-45, 0.0], {"function"}),
        ([0.0, 0.0], [0.0, np.nan], {"writes-output"}),
    ],
)
def test_the_two_float_zeros_are_equal(first, second, requirements):
    x, outputs = np.float32([[[[-3, -0.0]]]]), [np.float32(first), np.float32(second)]
    assert names(ran([{}, {"fill": 7}], outputs, x, "relu").violations) == requirements
