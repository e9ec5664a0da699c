"""All that a declaration allows is tried: what few draws would meet, and what is large."""

import itertools
import math

import pytest

from kernel.projects import scope_of, write_project
from npucheck.core._case import PreconditionError
from npucheck.kernel._strategy import draw_case, sweep_cases
from npucheck.search._dice import Dice
from npucheck.search._reach import combinations_left_out
from npucheck.shrink._legal import simpler_legal_args
from ports import failing, quick_run

FAMILY = """SHAPES = [(12, 100), (50, 7), (200, 33)]
Family(axes=%s, reference=None, requires=%s, derive={"o": "(a - b) // s + 1", "all": "a * b * c"},
    args=[Input("x", "int8_t", "a"), Input("w", "int8_t", "b"), Output("y", "int8_t", "c"),
          Scalar("s", "int", 1, 9), Scalar("big", "int64_t"), Scalar("f", "float")]).kernel("f")
"""
AXES = 'dict.fromkeys("abc", range(1, 2049))'
# Each with about the length of `a` that a failure from 40 on can be reduced to.
CONDITIONS = [
    ('["a % 8 == 0", "b % 16 == 0", "c % 8 == 0"]', 40),
    ('"a % 64 == 0 and b % 32 == 0 == c % 4"', 64),
    ("lambda a, b, c: a % 64 == 0 and b % 32 == 0 and c % 24 == 0", 64),
    ('"a == b == c"', 40),
    ("lambda a, b, c: a == b == c", 40),
    ('"a == 3 * b + 7"', 40),
    ("lambda a, b, c: a == b * c", 40),
    ('["a % b == 0", "a % c == 0", "b > 4", "c > b"]', 40),
    ('"a + b + c == 1000"', 250),
    ('["a * b == 4096", "c == 100"]', 64),
    ('"150 < a < b < c"', 151),
    ('["o == 7", "(a - b) % s == 0"]', 40),
    ('["all % 1024 == 0", "all >= 50000"]', 40),
    ('["a in (24, 100, 700)", "b & (b - 1) == 0"]', 100),
    ("lambda a, b: (a, b) in SHAPES", 50),
    ('["big % 4096 == 0", "abs(big) < a * 10**6", "0 < f < 0.5"]', 40),
]


def values_of(kernel, cases):
    return [kernel.space.values(dict(case.args), None) for case in cases]


@pytest.mark.parametrize(("requires", "least"), CONDITIONS)
def test_conditions_are_solved_and_a_failure_still_gets_small(tmp_path, requires, least):
    kernel, dice = scope_of(tmp_path, FAMILY % (AXES, requires)).kernel, Dice(1, 1024)
    cases = [draw_case(kernel, None, dice) for _ in range(100)]
    assert None not in cases
    shapes = {(each["a"], each["b"], each["c"]) for each in values_of(kernel, cases)}
    assert len(shapes) >= (8 if "4096" in requires else 20)

    def fails(args):
        try:
            return kernel.space.values(args, None)["a"] >= 40
        except PreconditionError:
            return False

    args = max((dict(case.args) for case in cases), key=lambda args: len(args["x"]))
    while simpler := next(filter(fails, simpler_legal_args(kernel.space, args, None)), None):
        args = simpler
    assert 40 <= len(args["x"]) <= 4 * least


IMAGE = """Family(axes=%s, reference=lambda x: np.maximum(x, 0), requires=%s,
    args=[Input("x", "int8_t", "h w c"), Output("y", "int8_t", "h w c"), "h", "w", "c"],
).kernel("relu")
"""


def swept_shapes(folder, axes, requires="()", seed=1):
    kernel = scope_of(folder, IMAGE % (axes, requires)).kernel
    cases = filter(None, sweep_cases(kernel, None, Dice(seed, 1024), 2**17, 8))
    return {case.args["x"].shape for case in cases}


@pytest.mark.parametrize("requires", ["()", '["h == w", "c % 16 == 0"]'])
@pytest.mark.parametrize("seed", range(3))
def test_products_pass_each_width_of_a_counter(tmp_path, requires, seed):
    shapes = swept_shapes(tmp_path, 'dict.fromkeys("hwc", range(1, 513))', requires, seed)
    bits = {math.prod(shape).bit_length() for shape in shapes}
    assert max(bits) >= 19
    assert len(bits & {16, 17, 18}) >= 2
    assert any(h * w >= 2**16 for h, w, _ in shapes)


def test_every_combination_of_listed_sizes(tmp_path):
    axes = {"h": [7, 14, 28, 56], "w": [7, 14, 28, 56], "c": [3, 32, 96, 128]}
    assert swept_shapes(tmp_path, axes) == set(itertools.product(*axes.values()))


@pytest.mark.parametrize(
    ("sizes", "words"),
    [([8, 16], ""), ([8, 512], "product is over"), (list(range(1, 14)), "2,197 combinations")],
)
def test_listed_sizes_that_are_left_out_are_named(tmp_path, sizes, words):
    space = scope_of(tmp_path, IMAGE % (dict.fromkeys("hwc", sizes), "()")).kernel.space
    left_out = combinations_left_out(space)
    assert words in left_out if words else left_out is None


RELU_C = """#include <stdint.h>
void relu(const int8_t *x, int8_t *y, int32_t h, int32_t w, int32_t c)
{ %s total = h * w * c; for (int i = 0; i < total; i++) y[i] = x[i] > 0 ? x[i] : 0; }
"""


@pytest.mark.parametrize(("counter", "broken"), [("uint16_t", {"k.relu.values"}), ("int", set())])
def test_a_narrow_count_of_a_tiled_image_is_caught(tmp_path, counter, broken):
    axes = {"h": range(1, 129), "w": range(1, 129), "c": range(1, 65)}
    tiled = '["h % 8 == 0", "w % 16 == 0", "c % 8 == 0"]'
    write_project(tmp_path, IMAGE % (axes, tiled), RELU_C % counter)
    done, report, requirements = quick_run(tmp_path, "--reduce-for=1")
    assert (done.returncode, failing(requirements) - {"k.relu.repeatable"}) == (len(broken), broken)
    assert report["cases"] > 150
    (largest,) = report["largest"]
    assert largest["bytes"] == 2 * math.prod(largest["shapes"]["x"]) > 2**17
    assert "Largest calls" in (tmp_path / "out" / "report.html").read_text("utf-8")
