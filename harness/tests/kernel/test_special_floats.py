"""NaN, the infinities, subnormals and -0.0, where a declaration asks for them."""

import json

import numpy as np
import pytest

from kernel.projects import scope_of, write_project
from npucheck.core._case import Case, PreconditionError
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from ports import failing, npucheck, quick_run, repro_fails

RELU = """Family(axes={"n": range(1, 257)}, reference=lambda x, leak: np.where(x < 0, x * leak, x),
    args=[Input("x", "%(type)s", "n", %(x)s), Output("y", "%(type)s", "n"), Value("n", "int"),
          Scalar("leak", "%(type)s", 0, 1, %(leak)s)],
    tolerance="1e-6 * abs(x).max() * leak + 1e-30", %(more)s).kernel("relu")
"""
RELU_C = """void relu(const float *x, float *y, int n, float leak)
{ for (int i = 0; i < n; i++) y[i] = %s; }
"""
RIGHT = "x[i] < 0 ? x[i] * leak : x[i]"
SOME_NAN = 'adjust=lambda rng, x: {"x": np.where(rng.random(x.shape) < 0.1, np.nan, x)}'


def relu(**parts):
    return RELU % ({"type": "float", "x": "", "leak": "", "more": ""} | parts)


def kinds_in(values):
    tiny = np.finfo(values.dtype).smallest_normal
    found = {
        "nan": np.isnan(values),
        "inf": values == np.inf,
        "-inf": values == -np.inf,
        "subnormal": (values != 0) & (abs(values) < tiny),
        "-0.0": (values == 0) & np.signbit(values),
    }
    return {kind for kind, places in found.items() if places.any()}


@pytest.mark.parametrize(
    ("parts", "kinds"),
    [
        ({}, set()),
        ({"x": "special=True"}, {"nan", "inf", "-inf", "subnormal", "-0.0"}),
        ({"x": 'special="subnormal -0.0"', "type": "double"}, {"subnormal", "-0.0"}),
        ({"x": '1, 2, special=["inf", "-0.0"]'}, {"inf", "-0.0"}),
        ({"more": SOME_NAN}, {"nan"}),
    ],
)
def test_just_what_is_asked_for_is_sent(tmp_path, parts, kinds):
    kernel, dice = scope_of(tmp_path, relu(**parts)).kernel, Dice(1, 256)
    inputs = [draw_case(kernel, None, dice).args["x"] for _ in range(200)]
    assert kinds_in(np.concatenate(inputs)) == kinds
    assert any(not kinds_in(x) for x in inputs)


def test_a_case_with_another_special_value_is_undefined(tmp_path):
    space = scope_of(tmp_path, relu(x='special=["inf"]')).kernel.space
    assert space.values({"x": np.float32([np.inf]), "leak": 0}, None)["n"] == 1
    for args in ({"x": np.float32([np.nan])}, {"x": np.float32([np.inf, 101])}, {"leak": np.inf}):
        with pytest.raises(PreconditionError):
            space.values({"x": np.float32([1]), "leak": 0} | args, None)


@pytest.mark.parametrize(
    ("x", "y", "agrees"),
    [
        (np.nan, -np.nan, True),
        (np.nan, 0, False),
        (1, np.nan, False),
        (np.inf, np.inf, True),
        (np.inf, -np.inf, False),
        (np.inf, np.nan, False),
    ],
)
def test_nan_agrees_with_nan_alone(tmp_path, x, y, agrees):
    scope, judgement = scope_of(tmp_path, relu(x="special=True")), Judgement()
    case = Case("relu", {"x": np.float32([x, 2]), "leak": 0.5})
    with np.errstate(all="ignore"):
        scope.compare(case, {"y": np.float32([y, 2])}, None, judgement)
    assert (not judgement.violations) == agrees


def test_a_nan_that_agrees_is_shown_as_one(tmp_path):
    scope, judgement = scope_of(tmp_path, relu(x="special=True")), Judgement()
    case = Case("relu", {"x": np.float32([np.nan, 2]), "leak": 0.5})
    scope.compare(case, {"y": np.float32([np.nan, 3])}, None, judgement)
    difference = judgement.violations[scope.values].difference
    assert (difference.first, str(difference.actual[0])) == ((1,), "nan")


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"x": 'special=["NaN"]'}, "unknown kind of special value"),
        ({"x": "special=True", "type": "int8_t"}, "is for floats"),
    ],
)
def test_mistakes(tmp_path, parts, words):
    with pytest.raises(SetupError, match=f"line 3: .*{words}"):
        scope_of(tmp_path, relu(**parts))


@pytest.mark.parametrize(
    ("parts", "wrong"),
    [
        ({"more": SOME_NAN}, "x[i] >= 0 ? x[i] : x[i] < 0 ? x[i] * leak : 0"),
        ({"x": "special=True"}, f"x[i] > 1e38f ? 1e38f : {RIGHT}"),
        ({"leak": 'special=["nan"]'}, f"leak != leak ? x[i] : {RIGHT}"),
    ],
    ids=["adjusted", "input", "scalar"],
)
@pytest.mark.long
def test_a_failure_is_reduced_saved_and_replayed(tmp_path, parts, wrong):
    write_project(tmp_path, relu(**parts), RELU_C % wrong)
    _, report, requirements = quick_run(tmp_path)
    assert failing(requirements) == {"k.relu.values"}
    assert requirements["k.relu.values"]["failure"]["size"] == 1
    json.dumps(report, allow_nan=False)
    saved = "out/cases/k.relu.values.jsonl"
    assert npucheck("replay", saved, cwd=tmp_path).returncode == 1
    assert repro_fails(tmp_path, "k.relu.values")

    (tmp_path / "k.c").write_text(RELU_C % RIGHT)
    assert not repro_fails(tmp_path, "k.relu.values")
    done, report, _ = quick_run(tmp_path)
    assert done.returncode == 0
    assert "The saved failure k.relu.values.jsonl now passes." in report["notices"]
