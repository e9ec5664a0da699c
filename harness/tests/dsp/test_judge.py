"""What each profile allows, and which requirement a failure is blamed on."""

import numpy as np
import pytest

from npucheck.apis.dsp._api import API
from npucheck.apis.dsp._profile import Profile
from npucheck.kernel._strategy import sweep_cases
from npucheck.oracle import Case, dsp
from npucheck.search._dice import Dice

SOFTWARE, CLOSE = Profile(), Profile(numerics="close")
POWERQUAD = Profile.model_validate({"name": "powerquad"})


def misses(function, args, result, profile=SOFTWARE):
    result = {"status": result} if isinstance(result, str) else {"status": "OK", "out": result}
    judgement = API.judge(Case(f"syn_hal_dsp_{function}", args), result, profile)
    return [f"{each.id.split('.')[-1]} {each.level}" for each in judgement.violations]


def test_a_key_overrides_the_named_profile():
    profile = Profile.model_validate({"name": "powerquad", "fft_step": 0.001})
    assert (profile.fft_step, profile.float_sums, profile.numerics) == (0.001, True, "exact")


@pytest.mark.parametrize(
    ("x", "out", "profile", "expected"),
    [
        (3, -1, SOFTWARE, []),
        (3, -2, SOFTWARE, ["exact SHOULD"]),
        (3, -2, POWERQUAD, ["exact SHOULD"]),
        (3, -2, CLOSE, []),
        (3, -3, CLOSE, ["values MUST"]),
        (0, 1, CLOSE, ["values MUST"]),
        (255, -127, CLOSE, ["values MUST"]),
    ],
)
def test_normalize_may_round_either_way_but_no_more(x, out, profile, expected):
    args = {"x": np.uint8([x]), "scale": -0.625, "zero_point": 0}
    assert misses("normalize_int8", args, np.int8([out]), profile) == expected


def test_only_float_sums_may_lose_what_float32_does():
    # The sum is 2^15 + 1, of which float32 loses the 1 and can then fall short of 2^15.
    args = {"a": np.int16([[32767, 1, -32767, 2]]), "b": np.int16([32767, 1, 32767, 16384])}
    assert misses("mat_mult_q15", args, np.int16([0]), CLOSE) == ["values MUST"]
    assert misses("mat_mult_q15", args, np.int16([0]), POWERQUAD) == []
    assert misses("mat_mult_q15", args, np.int16([3]), POWERQUAD) == ["values MUST"]


@pytest.mark.parametrize(
    ("bits", "profile", "passes"),
    [(24, SOFTWARE, True), (13, SOFTWARE, False), (13, POWERQUAD, True), (7, POWERQUAD, False)],
)
def test_the_fft_bound_follows_the_profile(bits, profile, passes):
    x = np.full((8, 2), 2 / 3, np.float32)
    out = dsp.fft(np.rint(x * 2**bits) / 2**bits).astype(np.float32)
    assert misses("fft_f32", {"x": x}, out, profile) == ([] if passes else ["values MUST"])


@pytest.mark.parametrize(
    ("n", "status", "expected"),
    [
        (12, "EINVAL", []),
        (12, "ENOTSUP", ["power-of-two SHOULD"]),
        (1025, "ENOTSUP", []),
        (1025, "OK", ["power-of-two SHOULD"]),
        (1024, "ENOTSUP", ["succeeds MUST"]),
    ],
)
def test_any_error_will_do_only_past_the_limit(n, status, expected):
    assert misses("fft_f32", {"x": np.zeros((n, 2), np.float32)}, status) == expected


def test_what_the_vendors_tests_leave_out_is_no_must():
    no_columns = {"a": np.zeros((1, 0), np.int16), "b": np.int16([])}
    assert misses("mat_mult_q15", no_columns, "OK") == ["no-columns SHOULD"]
    in_place = {"x": np.float32([5]), "in_place": True}
    assert misses("softmax_f32", in_place, np.float32([5])) == ["in-place SHOULD"]
    assert misses("init", {}, "EALREADY") == []
    assert misses("init", {}, "EIO") == ["succeeds MUST"]


def test_a_null_pointer_is_never_sent_in_place():
    cases = sweep_cases(API.scopes["syn_hal_dsp_softmax_f32"].kernel, SOFTWARE, Dice(0, 64), 4, 4)
    assert {case.args.get("in_place") for case in cases if case.args.get("null")} == {None}


@pytest.mark.parametrize(
    ("x", "out", "expected"),
    [
        ([0, -30], [1, -0.0], []),
        ([0, -30], [1, -1e-6], ["not-negative SHOULD"]),
        ([0] * 5000, [6 / 32768] * 5000, []),
        ([0] * 5000, [5 / 32768] * 5000, ["sums-to-one SHOULD"]),
        ([0] * 40000, [0] * 40000, ["sums-to-one SHOULD"]),
        ([1, 2, 3], [0.0900, 0.2447, 0.6652], []),
        ([1, 2, 3], [0.0905, 0.2452, 0.6657], ["small-sum SHOULD"]),
    ],
    ids=lambda value: str(value[:3]),
)
def test_softmax_as_a_whole(x, out, expected):
    assert misses("softmax_f32", {"x": np.float32(x)}, np.float32(out), CLOSE) == expected
