"""The bounds on float results, and builds with and without the float kernels."""

from pathlib import Path

import numpy as np
import pytest
import tomli_w

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._bounds import FLOAT16, FLOAT32
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.cmsis_nn._floats import KERNELS
from npucheck.core._case import Case, PreconditionError
from npucheck.kernel._expected import expected_outputs
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from ports import quick_run


def is_allowed(call, args, out):
    case = Case(call, args)
    API.require_defined(case, Profile())
    return not API.judge(case, {"status": "OK", "out": out}, Profile()).violations


def dense(x, weights, **more):
    args = {"x": np.float16([x]), "weights": np.float16(weights).reshape(1, -1, 1), "bias": None}
    return args | {"co": 1, "packed": 0, "act_min": -65504.0, "act_max": 65504.0} | more


@pytest.mark.parametrize("form", [FLOAT16, FLOAT32])
def test_a_sum_in_its_own_type_lies_within_its_bounds_in_any_order(form):
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 8, (2, 500, 24)).astype(form.dtype)
    low, high = form.linear(np.vecdot, x, weights)
    products = np.sort(x * weights)
    for ordered in (products, products[:, ::-1]):
        totals = np.add.accumulate(ordered, axis=1, dtype=form.dtype)[:, -1]
        assert ((low <= totals) & (totals <= high)).all()
    assert (products[:, :-1].sum(axis=1, dtype=float) < low).all()


def test_zeros_cost_no_rounding_and_a_clamp_leaves_no_leeway():
    name, sparse = "arm_fully_connected_f16", dense([3] * 1000, [0] * 998 + [1, 2])
    allowed = [is_allowed(name, sparse, np.float16([[out]])) for out in (9, 9.008, 9.03)]
    assert allowed == [True, True, False]
    clamped = sparse | {"act_max": 6.0}
    assert [is_allowed(name, clamped, np.float16([[out]])) for out in (6, 5.996)] == [True, False]


def test_a_sum_that_may_overflow_is_never_sent():
    with pytest.raises(PreconditionError, match="overflow"):
        is_allowed("arm_fully_connected_f16", dense([8] * 2000, [8, -8] * 1000), None)


def test_a_subnormal_is_never_sent():
    with pytest.raises(PreconditionError, match="subnormal"):
        is_allowed("arm_fully_connected_f16", dense([1e-5], [8]), None)


def test_a_softmax_may_stop_at_a_negligible_exponential():
    args = {"x": np.float32([[-99, 0]])}
    allowed = [is_allowed("arm_softmax_f32", args, np.float32([[p, 1]])) for p in (0, 2e-35, 1e-12)]
    assert allowed == [True, True, False]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.symbol)
def test_the_rounded_reference_passes_and_half_of_it_mostly_fails(kernel):
    dice, caught = Dice(0, 512), 0
    for _ in range(8):
        case = draw_case(kernel, Profile(), dice)
        expected = expected_outputs(kernel, kernel.reference, case.args.known)
        for factor in (1, 0.5):
            result = {
                e.name: (factor * expected[e.name]).astype(e.ctype.dtype) for e in kernel.outputs
            }
            fails = bool(API.judge(case, result, Profile()).violations)
            assert not (fails and factor == 1)
            caught += fails
    assert caught >= 4


def test_a_type_is_listed_only_if_the_build_has_it(tmp_path):
    fixtures = Path(__file__).parents[3] / "firmware_fixtures" / "cmsis_nn"
    implementation = {"apis": ["cmsis_nn"], "sources": [str(fixtures / "sample" / "float16.c")]}
    implementation |= {"include": [str(fixtures / "include")], "defines": ["ARM_NN_ENABLE_F16=1"]}
    implementation["optimization"] = "-O0"
    (tmp_path / "npucheck.toml").write_text(tomli_w.dumps({"implementation": implementation}))
    only = [f"--only=cmsis_nn.arm_{name}" for name in ("svdf_f", "elementwise_add_f")]
    done, _, requirements = quick_run(tmp_path, "-j1", *only)
    assert done.returncode == 0
    assert requirements["cmsis_nn.arm_svdf_f16.values"]["verdict"] == "pass"
    assert requirements["cmsis_nn.arm_elementwise_add_f16.values"]["verdict"] == "pass"
    assert not [name for name in requirements if "_f32" in name]
