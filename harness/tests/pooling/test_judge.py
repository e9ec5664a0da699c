"""Which requirement the pooling judge blames, for recorded results and for made-up ones."""

import json
from pathlib import Path

import numpy as np
import pytest

from npucheck.apis.pooling._api import API
from npucheck.cases._files import read_records
from npucheck.clients.pooling import PoolingClient
from npucheck.core._errors import SetupError
from npucheck.oracle import Case, PreconditionError

RECORDED = Path(__file__).parents[1] / "data" / "recorded"
DOCS = Path(__file__).parents[3] / "docs" / "apis" / "pooling.md"
LIMIT = 2**31 - 1


def judged(case, result, **table):
    profile = PoolingClient._load_profile(table, None)
    API.require_defined(case, profile)
    return API.judge(case, result, profile)


def client():
    return API.client(None, None, PoolingClient._load_profile({}, None))


def names(requirements):
    return {requirement.id.rpartition(".")[2] for requirement in requirements}


def blamed(case, symmetric=False, **outputs):
    result = {key: np.array(values, np.int8) for key, values in outputs.items()}
    return names(judged(case, result, symmetric_saturation=symmetric).violations)


def average(values, bias=0, scale=1, shift=0, call="avgpool2d_global", **more):
    x = np.array(values, np.int8).reshape(1, 1, -1)
    return Case(call, {"X": x, "bias": bias, "scale": scale, "shift": shift, **more})


def maximum(values, call="maxpool2d", **more):
    args = {
        "X": np.array(values, np.int8).reshape(1, 1, -1),
        "y_params": {"height": 1, "width": 1, "channels": len(values)},
        "pooling_window": {"shape": [1, 1], "start": [0, 0], "stride": [1, 1]},
    }
    return Case(call, args | more)


def verdicts_of(path):
    records = [record for record in read_records(path) if record.api == "pooling"]
    return [names(judged(r.case, r.result, **r.profile).violations) for r in records]


def test_the_released_codes_right_results_conform():
    assert verdicts_of(RECORDED / "conforming" / "lib-nn-pooling.jsonl") == [set()] * 48


def test_the_released_codes_wrong_results_are_flagged():
    found = verdicts_of(RECORDED / "violating" / "found-in-released-code.jsonl")
    assert found == [{"saturation"}, {"accumulator-saturation"}]


def test_the_released_codes_over_read_is_flagged():
    job = {"start": [0, 0, 4], "size": [1, 1, 28]}
    case = maximum([0] * 32, "maxpool2d_ext", job_params=job, fill=0)
    (call,) = client()._encode(case)
    assert call.buffers[0].slack == 0
    crash = {"crash": {"kind": "memory", "what": "read past X"}}
    assert names(judged(case, crash).violations) == {"in-bounds"}


@pytest.mark.parametrize(
    ("make", "channels", "slack"), [(maximum, 16, 28), (average, 16, 0), (average, 20, 12)]
)
def test_x_has_exactly_the_allowed_slack(make, channels, slack):
    (call,) = client()._encode(make([0] * channels))
    assert call.buffers[0].slack == slack


@pytest.mark.parametrize(
    ("case", "y", "requirements"),
    [
        (average([-3, -1, 1, 3], shift=1), [-1, 0, 1, 2], set()),
        (average([-3, -1, 1, 3], shift=1), [-2, -1, 1, 2], {"halves-up"}),
        (average([2, 3, 4, 5], shift=2), [0, 0, 1, 1], {"average"}),
        (average([1, 2, 3, 4]), [2, 3, 4, 5], {"shift-zero"}),
        (average([1, 2, 3, 4]), [1, 2, 3, 9], {"average"}),
        (average([0] * 4, bias=LIMIT, shift=25), [-64] * 4, {"rounding-overflow"}),
        (average([1] * 4, bias=LIMIT, shift=24), [-128] * 4, {"accumulator-saturation"}),
        (average([100, 0, 0, 0], scale=4, shift=1), [-56, 0, 0, 0], {"saturation"}),
        (average([-128, 0, 0, 0]), [-127, 0, 0, 0], {"saturation"}),
        (maximum([-128, 1, 2, 3]), [-127, 1, 2, 4], {"saturation", "maximum"}),
        (maximum([-128, -5, 2, 3]), [0, 0, 2, 3], {"maximum"}),
    ],
)
def test_a_miss_is_blamed_on_the_rule_that_explains_it(case, y, requirements):
    assert blamed(case, Y=y) == requirements


def test_a_wrong_tie_rule_is_told_from_a_wrong_accumulator_limit():
    # Every channel ends on -127.5, and only the first saturates on the way.
    x = np.repeat(np.int8([0, *[127] * 1405, 46]), 4).reshape(1, -1, 4)
    x[0, 0, 0] = -1
    case = average([0] * 4, bias=-LIMIT, scale=47, shift=24).with_args({"X": x})
    assert blamed(case, Y=[-127] * 4) == set()
    assert blamed(case, Y=[-128] * 4) == {"halves-up"}
    assert blamed(case, Y=[-128, -127, -127, -127]) == {"accumulator-saturation"}


def rivals(case, y, symmetric=False):
    judgement = judged(case, {"Y": np.array(y, np.int8)}, symmetric_saturation=symmetric)
    return {
        names([rule]).pop(): names(violation.alternatives)
        for rule, violation in judgement.violations.items()
    }


STEPS = [-2, -1, 0, 1]
DILATED = {"shape": [1, 1], "start": [0, 0], "stride": [1, 1], "dilation": [2, 1]}


@pytest.mark.parametrize(
    ("case", "y", "expected"),
    [
        # Nothing here shows that the sum is right.
        (average([-30, 40, 80, 2], shift=2), [-8, 10, 20, 1], {"halves-up": {"average"}}),
        (average([9, 20, 30, 40], bias=-1), [9, 20, 30, 40], {"shift-zero": {"average"}}),
        (maximum([-128, -127, 2, 3]), [-127, -127, 2, 3], {"saturation": {"maximum"}}),
        # These are what losing the bias gives, and losing the pixel.
        (average([-3, *STEPS[:3]], LIMIT, shift=31), [0] * 4, {"rounding-overflow": {"average"}}),
        (average(STEPS, bias=127), [127] * 4, {"shift-zero": {"average"}}),
        # The neighbours of the half are right.
        (average(STEPS, bias=-24, shift=4), [-2, -2, -2, -1], {"halves-up": set()}),
        (average(STEPS, bias=9), [8, 9, 10, 11], {"shift-zero": set()}),
        (maximum([-128, 1, 2, 3]), [-127, 1, 2, 3], {"saturation": set()}),
        (
            average(STEPS, bias=-126),
            [-127, -126, -125, -124],
            {"saturation": {"shift-zero"}, "shift-zero": set()},
        ),
        (maximum([0] * 32, pooling_window=DILATED), [9] * 32, {"maximum": {"dilation-ignored"}}),
        (maximum([0] * 4, past_end=9), [0, 0, 0, 9], {"maximum": {"over-read-ignored"}}),
        (maximum([0] * 4, past_end=9), [0, 0, 0, 8], {"maximum": set()}),
    ],
)
def test_a_miss_is_in_doubt_unless_the_result_rules_out_the_other_causes(case, y, expected):
    assert rivals(case, y) == expected


def test_a_symmetric_build_has_no_excuse_for_minus_128():
    case = maximum([-128, -127, 2, 3])
    assert rivals(case, [-128, -127, 2, 3], symmetric=True) == {"saturation": set()}


def test_a_rule_whose_elements_are_wrong_is_not_passed():
    judgement = judged(average([2, 4, 8, 12], shift=2), {"Y": np.int8([9, 9, 9, 9])})
    assert names(judgement.violations) == {"average"}
    assert "halves-up" not in names(judgement.checked)


def test_saturation_is_set_by_operator():
    only_average = {"avgpool2d_global": True}
    assert blamed(maximum([-128] * 4), only_average, Y=[-128] * 4) == set()
    assert blamed(average([-128] * 4), only_average, Y=[-128] * 4) == {"saturation"}


def test_jobs():
    spans = [{"chan_start": 4, "chan_count": 4}, {"chan_start": 0, "chan_count": 4}]
    one = average([7] * 8, call="avgpool2d_global_ext", fill=200, **spans[0])
    assert blamed(one, Y=[-56] * 4 + [7] * 4) == set()
    assert blamed(one, Y=[7] * 8) == {"job-region"}
    both = average([7] * 8, call="avgpool2d_global_ext", fill=0, jobs=spans)
    assert blamed(both, Y=[7] * 4 + [0] * 4) == {"tiling"}
    assert rivals(both, [7] * 4 + [0] * 4) == {"tiling": {"average"}}
    assert rivals(both, [7] * 4 + [8] * 4) == {"shift-zero": {"average", "job-region"}}


def test_state_is_told_from_a_change_that_must_not_matter():
    right, wrong = [1, 2, 3, 4], [1, 2, 3, 9]
    dilated = maximum(right, also_with={"dilation": [2, 2]})
    other_end = maximum(right, also_with={"past_end": 9})
    assert blamed(dilated, Y=right, Y_with=wrong, Y_after=right) == {"dilation-ignored"}
    assert blamed(other_end, Y=wrong, Y_with=right, Y_after=wrong) == {"over-read-ignored"}
    assert blamed(dilated, Y=right, Y_with=wrong, Y_after=wrong) == {"repeatable"}


def test_only_what_a_case_exercises_is_marked():
    judgement = judged(average([4, 8, 12, 16], shift=2), {"Y": np.array([1, 2, 3, 4], np.int8)})
    assert names(judgement.checked) - names(API.calls["avgpool2d_global"].basics) == {"average"}


@pytest.mark.parametrize("y", [None, np.zeros(3, np.int8), np.full(4, np.nan), np.zeros((0, 4))])
def test_a_wild_result_is_a_miss(y):
    assert names(judged(maximum([0] * 4), {"Y": y}).violations) == {"maximum"}


def test_too_much_work_is_refused():
    case = maximum([0] * 4).with_args(
        {
            "X": np.zeros((200, 200, 4), np.int8),
            "y_params": {"height": 100, "width": 100, "channels": 4},
            "pooling_window": {"shape": [100, 100], "start": [0, 0], "stride": [1, 1]},
        }
    )
    with pytest.raises(PreconditionError, match=r"2\*\*24"):
        judged(case, {})


@pytest.mark.parametrize(
    ("value", "message"), [(1, "true, false or a table"), ({"maxpool": True}, "mean 'maxpool2d'")]
)
def test_a_bad_profile_is_explained(value, message):
    with pytest.raises(ValueError, match=message):
        PoolingClient._load_profile({"symmetric_saturation": value}, None)


def documented_line():
    return DOCS.read_text().partition("```json\n")[2].partition("\n")[0]


def test_the_documented_line_conforms(tmp_path):
    (tmp_path / "case.jsonl").write_text(documented_line())
    assert verdicts_of(tmp_path / "case.jsonl") == [set()]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"fill": 0}, "give either"),
        ({"fill": 0, "chan_start": 0, "chan_count": None}, "chan_count: Input should be"),
    ],
)
def test_an_ext_line_needs_a_job(tmp_path, more, message):
    line = json.loads(documented_line())
    line["call"] += "_ext"
    line["args"] |= more
    (tmp_path / "case.jsonl").write_text(json.dumps(line))
    with pytest.raises((SetupError, PreconditionError), match=message):
        verdicts_of(tmp_path / "case.jsonl")
