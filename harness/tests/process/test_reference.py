"""The library's functions against answers worked out by calculation."""

import numpy as np
import pytest

from npucheck.oracle import PreconditionError, process


def floats(*items):
    return np.array(items, np.float32)


@pytest.mark.parametrize(
    ("dtype", "row", "width", "expected"),
    [
        (np.uint8, [0, 120], 4, [0, 40, 80, 120]),
        (np.uint8, [0, 2], 4, [0, 1, 1, 2]),
        (np.int8, [-10, 20], 4, [-10, 0, 10, 20]),
        (np.uint8, [7, 50, 90], 1, [7]),
        (np.uint8, [7], 3, [7, 7, 7]),
    ],
)
def test_resize_aligns_corners_on_both_axes(dtype, row, width, expected):
    image = np.array(row, dtype)
    assert process.resize(image.reshape(1, 1, -1, 1), h=1, w=width).ravel().tolist() == expected
    assert process.resize(image.reshape(1, -1, 1, 1), h=width, w=1).ravel().tolist() == expected


def test_normalize_goes_by_channel():
    image = np.array([[[[10, 20], [30, 40]]]], np.uint8)
    assert process.normalize(image, mean=[10, 0], std=[2, -4]).ravel().tolist() == [0, -5, 10, -10]


@pytest.mark.parametrize(
    ("values", "scale", "zero_point", "expected"),
    [
        ([0.875, -0.875], 0.5, 0, [2, -2]),
        ([2.5, -2.5, 0.49999997], 1, 0, [3, -3, 0]),
        ([3e9, -3e9, 120], 1, 10, [127, -128, 127]),
        ([3e38, -3e38], 1e-3, 0, [127, -128]),
        ([-(2.0**31)], 1, 2**31 - 1, [-1]),
    ],
)
def test_quantize(values, scale, zero_point, expected):
    assert (
        process.quantize(floats(*values), scale=scale, zero_point=zero_point).tolist() == expected
    )


def test_dequantize_does_not_wrap():
    levels = np.array([-128, 127], np.int8)
    assert process.dequantize(levels, scale=0.5, zero_point=127).tolist() == [-127.5, 0]


@pytest.mark.parametrize("logit", [100, -120])
def test_softmax_far_from_zero(logit):
    assert process.softmax(floats(logit, logit)).tolist() == [0.5, 0.5]


def test_ranking_ties_and_the_lowest_int8():
    assert process.top_k(floats(5, 9, 9, 1, 9), k=2).tolist() == [1, 2]
    assert process.top_k(np.array([-128, 3], np.int8), k=5).tolist() == [1, 0]
    assert process.argmax(np.array([[-128, 3], [3, 0]], np.int8)) == 1


@pytest.mark.parametrize("k", [1, 7, 40, 1999, 2000, 2001])
def test_ranking_of_many_scores_with_ties_at_the_cut(k):
    scores = np.random.default_rng(k).integers(-128, 128, 2000, np.int8)
    order = sorted(range(2000), key=lambda index: -int(scores[index]))
    assert process.top_k(scores, k=k).tolist() == order[:k]


@pytest.mark.parametrize(
    ("other", "threshold", "count"),
    [((5, 5, 6, 6), 0, 2), ((0, 0, 2, 1), 0.5, 1), ((0, 0, 1, 1), 0.5, 2), ((0, 0, 1, 1), 0.4, 1)],
)
def test_nms_suppresses_only_above_the_threshold(other, threshold, count):
    boxes = floats((0, 0, 2, 1, 0.5, 0), (*other, 0.5, 0))
    kept = process.nms(boxes, iou_threshold=threshold, score_threshold=0.5, max_boxes=4)
    assert kept.tolist() == boxes[:count].tolist()


def test_mfcc_of_a_louder_impulse_changes_only_the_first_coefficient():
    plan = {"sample_rate_hz": 8000, "frame_len": 64, "num_mel": 8, "num_coeffs": 4}
    samples = np.zeros((1, 130), np.float32)
    samples[0, [32, 96]] = 1, 2
    quiet, loud = process.mfcc(samples, **plan)
    assert loud - quiet == pytest.approx([8 * np.log(4), 0, 0, 0], abs=1e-4)
    low, high = process.mfcc_interval(samples, **plan)
    assert (low[0] < quiet).all()
    assert (quiet < high[0]).all()
    assert (high - low).max() < 0.01


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: process.quantize(floats(1), scale=0), "zero-scale"),
        (lambda: process.dequantize(floats(1), scale=1), "input-dtype"),
        (lambda: process.argmax(floats()), "empty"),
        (lambda: process.resize(np.zeros((1, 1, 1, 1), np.uint8), h=65535, w=65535), r"2\^24"),
    ],
)
def test_refusals_name_the_reason(attempt, words):
    with pytest.raises(PreconditionError, match=words):
        attempt()
