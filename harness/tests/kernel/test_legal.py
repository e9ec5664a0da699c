"""No call undoes what a user's `draw` and `adjust` set up."""

import pytest

from kernel.projects import scope_of, write_project
from npucheck.core._case import PreconditionError
from npucheck.kernel._strategy import draw_case, sweep_cases
from npucheck.search._dice import Dice
from npucheck.shrink._legal import simpler_legal_args
from ports import failing, npucheck, quick_run

FAMILY = """Family(axes={"n": range(1, 300), "m": range(1, 40)}, reference=None, %s,
    args=[Input("x", "int16_t", "n"), Input("at", "uint16_t", "m"), Output("y", "int16_t", "m"),
          Scalar("k", "int", 0, 300)]).kernel("pick")
"""
# What steers, what it makes true of x, at and k, and the fewest elements that a failure has.
SET_UP = {
    "sorted": ('adjust=lambda x: {"x": np.sort(x)}', lambda x, at, k: (x[:-1] <= x[1:]).all(), 6),
    "rising": (
        'adjust=lambda x: {"x": np.cumsum(x % 5 + 1)}',
        lambda x, at, k: (x[:-1] < x[1:]).all(),
        6,
    ),
    "wraps": (
        'adjust=lambda x: {"x": np.cumsum(abs(x))}',
        lambda x, at, k: (x[:-1] <= x[1:]).all(),
        6,
    ),
    "indices": (
        'adjust=lambda rng, n, m: {"at": rng.integers(0, n, m)}',
        lambda x, at, k: at.max() < len(x),
        6,
    ),
    "scalar": (
        'adjust=lambda rng, n: {"k": rng.integers(1, n + 1)}',
        lambda x, at, k: 1 <= k <= len(x),
        6,
    ),
    "tied": (
        'adjust=lambda x, m: {"at": np.full(m, x[-1] % 7 + 1)}',
        lambda x, at, k: (at == x[-1] % 7 + 1).all(),
        6,
    ),
    "drawn": (
        'draw=lambda rng: {"m": (m := rng.integers(1, 9)), "n": 4 * m, "k": m + 1}',
        lambda x, at, k: len(x) == 4 * len(at) == 4 * (k - 1),
        10,
    ),
}


def cases_of(kernel):
    dice = Dice(1, 512)
    drawn = filter(None, (draw_case(kernel, None, dice) for _ in range(100)))
    return [*filter(None, sweep_cases(kernel, None, dice, 1025, 16)), *drawn]


@pytest.mark.parametrize(("steering", "is_legal", "fewest"), SET_UP.values(), ids=SET_UP)
def test_every_call_is_legal_and_a_failure_still_gets_small(tmp_path, steering, is_legal, fewest):
    kernel = scope_of(tmp_path, FAMILY % steering).kernel
    cases = cases_of(kernel)
    assert all(is_legal(case.args["x"], case.args["at"], case.args["k"]) for case in cases)

    def fails(args):
        try:
            kernel.space.values(args, None)
        except PreconditionError:
            return False
        assert is_legal(args["x"], args["at"], args["k"])
        return len(args["x"]) >= 5 and args["x"][-1] != 0

    args = max((dict(case.args) for case in cases if fails(case.args)), key=lambda a: a["x"].size)
    while simpler := next(filter(fails, simpler_legal_args(kernel.space, args, None)), None):
        args = simpler
    assert args["x"].size + args["at"].size == fewest


def test_what_only_steers_now_and_then_leaves_the_limits_to_be_tried(tmp_path):
    steering = 'draw=lambda rng: {"k": 7} if rng.random() < 0.8 else {}'
    kernel = scope_of(tmp_path, FAMILY % steering).kernel
    assert {0, 7, 300} <= {case.args["k"] for case in cases_of(kernel)}
    assert kernel.space.steering.always_drawn == []


SEARCH = """Family(axes={"n": range(1, 200)}, adjust=lambda x: {"x": np.sort(x)},
    args=[Input("x", "int8_t", "n"), Value("n", "int"), Scalar("key", "int8_t")],
    returns=Output("below", "int"), reference=lambda x, key: np.sum(x < key)).kernel("search")
"""
SEARCH_C = """#include <stdint.h>
int search(const int8_t *x, int n, int8_t key)
{
    int low = 0, high = %s;
    while (low < high) {
        int mid = (low + high) / 2;
        if (x[mid] < key) low = mid + 1; else high = mid;
    }
    return low;
}
"""


def test_correct_code_passes_the_saved_failure(tmp_path):
    write_project(tmp_path, SEARCH, SEARCH_C % "n > 8 ? n - 1 : n")
    _, report, requirements = quick_run(tmp_path)
    assert failing(requirements) == {"k.search.values"}
    assert len(report["bugs"]) == 1
    assert requirements["k.search.values"]["failure"]["size"] == 9
    (tmp_path / "k.c").write_text(SEARCH_C % "n")
    assert npucheck("replay", "out/cases/k.search.values.jsonl", cwd=tmp_path).returncode == 0
