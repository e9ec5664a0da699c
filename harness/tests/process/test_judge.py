"""Verdicts on right and wrong results, each blamed on the one requirement that it breaks."""

from pathlib import Path

import numpy as np
import pytest

from npucheck.apis.process._api import API
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._stages import STAGES
from npucheck.cases._files import read_records
from npucheck.oracle import Case, PreconditionError, process

RECORDED = Path(__file__).parent.parent / "data" / "recorded"
SYMBOLS = {scope.prefix.removeprefix("process."): symbol for symbol, scope in API.calls.items()}
EXACT, CLOSE = Profile(), Profile(numerics="close")


def floats(*items):
    return np.array(items, np.float32)


def judge(stage, data, config, result, capacity=4096, profile=EXACT):
    if isinstance(result, np.ndarray):
        result = {"status": "OK", "out": result}
    elif isinstance(result, str):
        result = {"status": result}
    case = Case(SYMBOLS[stage], {"in": data, "config": config, "capacity": capacity})
    API.require_defined(case, profile)
    return API.judge(case, result, profile)


def missed(*args, **kwargs):
    return {each.id.split(".")[2] for each in judge(*args, **kwargs).violations}


def test_the_released_code_conforms():
    records = list(read_records(RECORDED / "conforming" / "synaptic-process.jsonl"))
    assert {record.case.call for record in records} == set(STAGES)
    for record in records:
        assert not API.judge(record.case, record.result, EXACT).violations, record.line


def test_the_known_faults_are_found():
    records = read_records(RECORDED / "violating" / "found-in-released-code.jsonl")
    found = [
        [each.id for each in API.judge(record.case, record.result, EXACT).violations]
        for record in records
        if record.case.call in STAGES
    ]
    assert found == [["process.resize.signed"], ["process.quantize.saturates"]]


@pytest.mark.parametrize(
    ("out", "exact", "close"),
    [
        ([3, 1, 127], set(), set()),
        ([2, 1, 127], {"exact"}, set()),
        ([3, 0, 127], {"close"}, {"close"}),
        ([3, 1, 44], {"saturates"}, {"saturates"}),
        ([2, 1, 44], {"exact", "saturates"}, {"saturates"}),
    ],
)
def test_quantize(out, exact, close):
    call = (
        "quantize",
        floats(2.5, 0.9, 300),
        {"scale": 1.0, "zero_point": 0},
        np.array(out, np.int8),
    )
    assert missed(*call) == exact
    assert missed(*call, profile=CLOSE) == close


@pytest.mark.parametrize(
    ("out", "expected"),
    [([0, 1, 1, 2], set()), ([0, 0, 1, 2], {"exact"}), ([0, 1, 4, 2], {"close"})],
)
def test_resize(out, expected):
    image, out = (np.array(row, np.uint8).reshape(1, 1, -1, 1) for row in ([0, 2], out))
    assert missed("resize", image, {"w": 4, "h": 1}, out) == expected


@pytest.mark.parametrize(
    ("out", "expected"),
    [(0.5, set()), (0.5001, {"exact"}), (0.502, {"close"}), (np.nan, {"close"})],
)
def test_softmax(out, expected):
    assert missed("softmax", floats(100, 100), None, floats(out, 0.5)) == expected


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([(1, 9), (2, 9), (0, 5)], set()),
        ([(2, 9), (1, 9), (0, 5)], {"ties"}),
        ([(1, 9), (2, 9), (4, 5)], {"ties"}),
        ([(0, 5), (2, 9), (1, 9)], {"order"}),
        ([(1, 9), (1, 9), (0, 5)], {"highest"}),
        ([(1, 9), (2, 9), (2**32 - 1, 5)], {"highest"}),
        ([(1, 9), (2, 9), (0, np.nan)], {"scores"}),
        ([], {"output-size"}),
    ],
)
def test_top_k(records, expected):
    result = {"status": "OK", "classifications": [{"index": i, "score": s} for i, s in records]}
    assert missed("top-k", floats(5, 9, 9, 1, 5), {"k": 3}, result) == expected


BOXES = floats(
    (0, 0, 20, 10, 0.9, 0),
    (0, 0, 10, 10, 0.8, 0),  # an IoU of exactly a half with box 0
    (0, 0, 20, 11, 0.7, 0),  # suppressed by box 0
    (0, 0, 20, 10, 0.6, 1),
    (50, 0, 60, 10, 0.5, 0),
    (70, 0, 80, 10, 0.5, 0),
    (90, 0, 99, 10, 0.25, 0),
    (90, 20, 99, 30, 0.1, 0),
)
RULES = {"iou_threshold": 0.5, "score_threshold": 0.25, "max_boxes": 8}


@pytest.mark.parametrize(
    ("kept", "expected"),
    [
        ([0, 1, 3, 4, 5, 6], set()),
        ([0, 3, 4, 5, 6], {"equal-iou"}),
        ([0, 1, 3, 4, 5], {"equal-score"}),
        ([0, 3, 4, 5], {"equal-iou", "equal-score"}),
        ([0, 1, 3, 5, 4, 6], {"ties"}),
        ([6, 5, 4, 3, 1, 0], {"order"}),
        ([0, 1, 2, 3, 4, 5, 6], {"suppresses"}),
        ([0, 1, 4, 5, 6], {"per-class"}),
        ([0, 1, 3, 5, 6], {"greedy"}),
        ([0, 1, 3, 4, 5, 6, 7], {"score-threshold"}),
        ([0, 0, 1, 3, 4, 5, 6], {"copies"}),
    ],
)
def test_nms(kept, expected):
    assert missed("nms", BOXES, RULES, BOXES[kept]) == expected


@pytest.mark.parametrize("kept", [[0], [0, 1]])
def test_an_iou_that_float32_cannot_settle_may_go_either_way(kept):
    boxes = floats((0, 0, 5, 1, 0.9, 0), (0, 0, 1, 1, 0.8, 0))
    assert not missed("nms", boxes, {**RULES, "iou_threshold": 0.2}, boxes[kept])


@pytest.mark.parametrize(
    ("result", "expected"),
    [("ENOMEM", set()), (BOXES[:2], set()), (BOXES[:1], {"greedy"}), ("EIO", {"short-capacity"})],
)
def test_nms_with_room_for_two(result, expected):
    assert missed("nms", BOXES, RULES, result, capacity=50) == expected


PLAN = {"sample_rate_hz": 8000, "frame_len": 8, "num_mel": 4, "num_coeffs": 2}


@pytest.mark.parametrize(
    ("changes", "capacity", "status", "expected"),
    [
        ({"frame_len": 12}, 64, "EINVAL", set()),
        ({"frame_len": 12}, 64, "EIO", {"error-code"}),
        ({"frame_len": 12}, 64, "+1", {"power-of-two"}),
        ({"frame_len": 12}, 0, "ENOMEM", set()),
        ({"frame_len": 3}, 64, "EIO", set()),
        ({"num_coeffs": 5}, 64, "EIO", {"excess-coeffs"}),
        ({"num_mel": 33}, 64, "E77", set()),
        ({"frame_len": 16, "num_mel": 32}, 64, "EINVAL", {"mel-limit"}),
        ({"frame_len": 16}, 64, "EINVAL", {"accepts"}),
        ({}, 16, "ENOMEM", {"exact-capacity"}),
        ({}, 15, "ENOMEM", set()),
        ({}, 15, "EINVAL", {"short-capacity"}),
    ],
)
def test_statuses(changes, capacity, status, expected):
    samples = np.ones((1, 16), np.float32)
    assert missed("mfcc", samples, {**PLAN, **changes}, status, capacity) == expected


def test_the_mfcc_tolerance_is_used_from_the_true_value():
    """The last filter ends on a loud bin and holds no other, so its interval is lopsided."""
    samples = floats([3e4, -2e4, 1e4, -3e4, 2e4, -1e4, 3e4, -2e4])
    plan = {"sample_rate_hz": 48000, "frame_len": 8, "num_mel": 27, "num_coeffs": 1}
    true, (low, high) = process.mfcc(samples, **plan), process.mfcc_interval(samples, **plan)
    assert high - true > 100 * (true - low)

    def used(out):
        (share,) = judge("mfcc", samples, plan, out.astype(np.float32)).tolerance_used.values()
        return share

    assert used(true) < 0.01
    assert used((true + low) / 2) == pytest.approx(0.5, abs=0.01)
    assert used((true + high) / 2) == pytest.approx(0.5, abs=0.01)
    assert missed("mfcc", samples, plan, (high + 0.01).astype(np.float32)) == {"values"}


def test_an_open_point_is_recorded_and_never_failed():
    judgement = judge("softmax", floats(np.nan, 1), None, floats(7))
    assert not judgement.violations
    assert [(point.id, choice) for point, choice in judgement.choices] == [
        ("process.softmax.not-finite", "returns a result")
    ]


def test_wild_outputs_are_verdicts_and_not_exceptions():
    rng = np.random.default_rng(1)
    records = read_records(RECORDED / "conforming" / "synaptic-process.jsonl")
    for record in (record for record in records if record.result["status"] == "OK"):
        size = int(rng.choice([1, 23, 2**32 - 1]))
        header = {"size": size, "dtype": "unknown", "shape": [2**32 - 1] * int(rng.integers(6))}
        out = rng.integers(256, size=24).astype(np.uint8)
        result = {"status": "OK", "out": out, "classifications": [], "header": header}
        assert API.judge(record.case, result, EXACT).violations


def test_too_much_work_is_refused_before_it_starts():
    with pytest.raises(PreconditionError, match=r"2\^24"):
        judge("nms", np.zeros((3000, 6), np.float32), RULES, "EINVAL")


@pytest.mark.parametrize(
    ("share", "verdict"),
    [
        (1 / 5000, set()),
        (6 / 32768, set()),  # rounded down to Q15
        (1 / 904, {"sums-to-one"}),
        (0, {"sums-to-one"}),
    ],
)
def test_softmax_as_a_whole(share, verdict):
    out = np.full(5000, share, np.float32)
    assert missed("softmax", np.zeros(5000, np.int8), None, out, 20000, CLOSE) == verdict


@pytest.mark.parametrize(
    ("logits", "out", "verdict"),
    [
        ([0, -30], [1, -0.0], set()),
        ([0, -30], [1, -1e-4], {"not-negative"}),
        ([0] * 40000, [2**-15] * 40000, set()),
        ([0] * 40000, [0] * 40000, {"sums-to-one"}),
    ],
    ids=lambda value: str(len(value)),
)
def test_softmax_is_never_negative_nor_all_zeros(logits, out, verdict):
    assert missed("softmax", np.int8(logits), None, np.float32(out), 4 * len(out), CLOSE) == verdict
