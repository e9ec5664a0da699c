"""The judge on written-out histories: every legal race passes, and each wrong answer is named."""

import json
import re

import numpy as np
import pytest

from npucheck.apis.pipeline._api import API
from npucheck.core._paths import FIXTURES
from npucheck.oracle import Case, PreconditionError
from npucheck.oracle.pipeline import Profile, mark
from ports import npucheck

SUBMIT = {"call": "submit", "in": np.int8([1, 2])}
BUILT = [{"call": "create"}, {"call": "add_model"}, {"call": "build"}]
SCORES = np.int8([0, 0, 0, 127, 0, 0, 0, 0, 0, 0])
EVENTS = {"poll": {"call": "wait", "ms": 0}, "result": {"call": "get_result"}}
SCALE = {"scale": 0.5, "zero_point": 0}
DEQUANTIZE = {"call": "add_postprocess", "stage": "dequantize", "config": SCALE}


def broken(steps, answers, **profile):
    case = Case("pipeline.sequence", {"steps": steps})
    API.require_defined(case, Profile(**profile))
    judgement = API.judge(case, {"steps": answers}, Profile(**profile))
    return [each.id.removeprefix("pipeline.") for each in judgement.violations]


def broken_by_life(history):
    events = [each.split(":") for each in history.split()]
    steps = [EVENTS.get(name, {"call": name}) for name, _ in events]
    answers = [{"status": status, "out": SCORES} for _, status in events]
    return broken([*BUILT, SUBMIT, *steps], [{}] * 4 + answers)


@pytest.mark.parametrize(
    "history",
    [
        "result:OK result:ENOENT",
        "result:OK result:OK wait:ENOENT",
        "poll:EAGAIN result:EBUSY poll:EAGAIN result:OK",
        "cancel:EALREADY poll:EAGAIN wait:OK",
        "cancel:EBUSY cancel:OK result:EBUSY wait:ECANCELED result:ECANCELED",
        "cancel:OK cancel:EALREADY result:EBUSY wait:ECANCELED",
        "cancel:OK cancel:OK poll:EAGAIN wait:ECANCELED",
        "destroy:OK wait:ENOENT",
        "destroy:OK wait:ENODEV result:ENODEV",
        "destroy:OK poll:EAGAIN wait:OK result:OK",
    ],
)
def test_whenever_a_job_runs_it_is_not_accused(history):
    assert broken_by_life(history) == []


@pytest.mark.parametrize(
    ("history", "requirement"),
    [
        ("wait:EAGAIN", "job.finishes"),
        ("wait:OK result:EBUSY", "job.finishes"),
        ("wait:OK wait:ENOENT", "job.finishes"),
        ("poll:ETIMEDOUT", "job.unfinished"),
        ("cancel:OK wait:OK", "job.cancel"),
        ("cancel:OK cancel:EALREADY wait:OK", "job.cancel"),
        ("cancel:EBUSY wait:ECANCELED", "job.cancel"),
        ("wait:OK cancel:OK", "job.cancel-finished"),
        ("result:OK result:ENOENT result:OK", "job.unknown"),
        ("destroy:OK wait:EAGAIN", "job.destroy"),
        ("wait:OK destroy:OK result:ECANCELED", "job.destroy"),
    ],
)
def test_a_history_that_no_timing_explains_is_wrong(history, requirement):
    assert broken_by_life(history) == [requirement]


def test_a_limit_is_the_profile_s():
    steps, answers = [*BUILT, SUBMIT, {**SUBMIT, "job": 1}], [{}] * 4 + [{"status": "refused"}]
    assert broken(steps, answers, max_jobs=1) == []
    assert broken(steps, answers, max_jobs=2) == ["limit.jobs"]


@pytest.mark.parametrize(
    ("before", "refused", "expected"),
    [
        (3, None, []),
        (3, 2, ["limit.stages"]),
        (3, 3, ["limit.stages"]),
        (3, 4, ["limit.stages"]),
        (4, 3, []),  # The last place is kept for the model.
        (4, 4, []),
        (4, 5, []),  # Only `build` counts the stages.
    ],
)
def test_too_many_stages_may_be_refused_by_any_call_that_shows_it(before, refused, expected):
    adds = [*[{"call": "add_preprocess", "stage": "mark"}] * before, *BUILT[1:]]
    adds = adds if refused is None else adds[: refused + 1]
    answers = [{"status": "ENOMEM" if at == refused else "OK"} for at in range(len(adds))]
    assert broken([BUILT[0], *adds], [{}, *answers], max_stages=4) == expected


def test_a_timeout_is_not_taken_for_the_error_of_a_stage_with_no_config():
    steps = [*BUILT[:2], {**DEQUANTIZE, "config": None}, BUILT[2], SUBMIT, {"call": "wait"}]
    answers = [*[{}] * 4, {"one_by_one": {"status": "EINVAL"}}]
    assert broken(steps, [*answers, {"status": "EFAULT"}]) == []
    assert broken(steps, [*answers, {"status": "EAGAIN"}]) == ["job.finishes"]


def test_built_in_stages_are_held_to_their_own_results_and_not_to_the_oracle_s():
    steps = [*BUILT[:2], DEQUANTIZE, BUILT[2], SUBMIT, {"call": "wait"}, EVENTS["result"]]

    def answers(alone, together):
        return [*[{}] * 4, {"one_by_one": alone}, {}, {"out": together}]

    odd = np.full(10, 7, np.float32)
    assert broken(steps, answers({"status": "OK", "out": odd}, odd.reshape(1, 10))) == []
    assert broken(steps, answers({"status": "OK", "out": odd}, odd + 1)) == ["stage.config"]
    assert broken(steps, answers({"status": "ENOTSUP"}, odd)) == []


def test_a_mark_shows_its_tag_and_the_order_and_shape_of_its_input():
    data = np.int8([[1, 2], [3, 4]])
    others = [mark(data, tag=1), mark(data[::-1]), mark(data.reshape(4)), mark(data.view(np.uint8))]
    assert all(each.tolist() != mark(data).tolist() for each in others)
    assert mark(data[None]).tolist() == mark(data).tolist()


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([*BUILT, SUBMIT, {"call": "change_configs"}], "step 5: configs change only after"),
        ([*BUILT, SUBMIT, SUBMIT], "a number of its own"),
        ([*BUILT, SUBMIT, {"call": "submit", "job": 1, "in": np.int8([1])}], "one shape"),
        ([BUILT[0], {**DEQUANTIZE, "call": "add_preprocess"}], "not added by add_preprocess"),
        ([*BUILT[:2], DEQUANTIZE, BUILT[2], SUBMIT, {**SUBMIT, "job": 1}], "after a full wait"),
    ],
)
def test_a_sequence_that_races_with_itself_is_never_sent(steps, words):
    with pytest.raises(PreconditionError, match=words):
        broken(steps, [])


def test_the_manual_s_case_is_judged_and_a_mistake_in_it_is_named(tmp_path):
    page = (FIXTURES.parent / "docs" / "apis" / "pipeline.md").read_text(encoding="utf-8")
    line = json.dumps(json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]))
    lines = [line, line.replace("127", "126"), line.replace('"wait"', '"wait", "pipe": 1')]
    (tmp_path / "dump.jsonl").write_text("\n".join(lines), encoding="utf-8")
    done = npucheck("judge", "dump.jsonl", cwd=tmp_path)
    assert "line 1" not in done.stdout
    assert "line 2: pipeline.stage.own (SHOULD)" in done.stdout
    assert (done.returncode, "wait takes no 'pipe'" in done.stderr) == (2, True)
