"""The pooling library, against worked examples and a pixel-by-pixel model."""

import numpy as np
import pytest

from npucheck.oracle import PreconditionError, pooling

LIMIT = 2**31 - 1


def pixels(*values):
    return np.repeat(np.array(values, np.int8), 4).reshape(1, -1, 4)


def test_windows_follow_start_and_stride():
    x = np.repeat(np.arange(20, dtype=np.int8), 4).reshape(4, 5, 4)
    y = pooling.maxpool2d(x, (2, 1), start=(1, 0), stride=(1, 2))
    assert y[..., 0].tolist() == [[10, 12, 14], [15, 17, 19]]
    assert pooling.maxpool2d(x, (2, 1), output_size=(1, 2))[..., 3].tolist() == [[5, 6]]


def test_a_view_pools_like_its_copy():
    x = np.random.default_rng(0).integers(-128, 128, (6, 7, 8), np.int8).transpose(1, 0, 2)[::-1]
    assert np.array_equal(pooling.maxpool2d(x, (3, 2)), pooling.maxpool2d(x.copy(), (3, 2)))


@pytest.mark.parametrize(("symmetric", "floor"), [(False, -128), (True, -127)])
def test_the_floor_follows_the_saturation_mode(symmetric, floor):
    assert pooling.maxpool2d(pixels(-128), (1, 1), symmetric=symmetric).flat[0] == floor
    assert pooling.avgpool2d_global(pixels(-128), 0, 2, 0, symmetric=symmetric)[0] == floor


def test_a_job_changes_only_its_region():
    x = np.ones((2, 2, 8), np.int8)
    y = pooling.maxpool2d_ext(np.zeros_like(x), x, (1, 1), (1, 0, 4), (1, 2, 4))
    assert y[1, :, 4:].all()
    assert y.sum() == 8
    vector = pooling.avgpool2d_global_ext(np.zeros(8, np.int8), x, 0, 1, 0, 4, 4)
    assert vector.tolist() == [0] * 4 + [4] * 4


@pytest.mark.parametrize(
    ("values", "bias", "shift", "expected"),
    [
        ([-1], 0, 1, 0),
        ([-3], 0, 1, -1),
        ([3], 0, 1, 2),
        ([5], 0, 0, 5),
        ([1], LIMIT, 24, 127),
        ([0], LIMIT, 31, 1),
        ([127] * 289, 0, 8, 127),
    ],
)
def test_worked_averages(values, bias, shift, expected):
    assert pooling.avgpool2d_global(pixels(*values), bias, 1, shift)[0] == expected


def step_by_step(column, bias, scale, shift):
    for value in column:
        bias = max(-LIMIT, min(LIMIT, bias + scale * value))
    return max(-128, min(127, (bias + 2**shift // 2) // 2**shift))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_accumulator_saturates_after_each_pixel(sign):
    rng = np.random.default_rng(1)
    out_and_back = [rng.integers(100, 128, (1500, 4)), rng.integers(-128, -100, (2500, 4))]
    x = np.concatenate(out_and_back).astype(np.int8).reshape(40, 100, 4)
    expected = [step_by_step(c, sign * LIMIT, sign * 127, 24) for c in x.reshape(-1, 4).T.tolist()]
    assert pooling.avgpool2d_global(x, sign * LIMIT, sign * 127, 24).tolist() == expected
    assert max(map(abs, expected)) < 127


def test_the_accumulator_can_meet_both_limits():
    column = [-128] * 1000 + [127] * 300_000 + [-128] * 140_000
    expected = step_by_step(column, LIMIT, -128, 24)
    assert pooling.avgpool2d_global(pixels(*column), LIMIT, -128, 24)[0] == expected == 9


X = np.zeros((2, 3, 4), np.int8)


@pytest.mark.parametrize(
    ("call", "precondition"),
    [
        (lambda: pooling.maxpool2d(X[..., :3], (1, 1)), "multiple of 4"),
        (lambda: pooling.maxpool2d(X.astype(int), (1, 1)), "int8"),
        (lambda: pooling.maxpool2d(X, (3, 1)), "inside X"),
        (lambda: pooling.maxpool2d(X, (1, 1), output_size=(2, 4)), "inside X"),
        (lambda: pooling.maxpool2d(X, (1, 1), start=(-1, 0)), "not negative"),
        (lambda: pooling.maxpool2d(X, (1, 1), stride=(0, 1)), "at least 1"),
        (lambda: pooling.maxpool2d(X, (1, 1), stride=(4, 1)), "plus 1"),
        (lambda: pooling.maxpool2d_ext(X, X, (1, 1), (1, 0, 0), (2, 1, 4)), "inside Y"),
        (lambda: pooling.avgpool2d_global(X, -(2**31), 1, 0), "bias"),
        (lambda: pooling.avgpool2d_global(X, 0, 1, 32), "shift"),
        (lambda: pooling.avgpool2d_global_ext(X[0, 0], X, 0, 1, 0, 2, 2), "multiples of 4"),
    ],
)
def test_an_undefined_call_names_its_precondition(call, precondition):
    with pytest.raises(PreconditionError, match=precondition):
        call()
