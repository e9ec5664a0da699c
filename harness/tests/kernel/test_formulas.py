"""A user's Python that hangs, or answers in two ways, is never blamed on the C."""

import time

import numpy as np
import pytest

from kernel.projects import HALF, HALF_C, scope_of, write_project
from npucheck.core._case import Case
from npucheck.core._errors import SetupError
from npucheck.core._judgement import Judgement
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from ports import failing, quick_run

LONG = np.arange(2000, dtype=np.int16)


def judged(scope, x, y):
    judgement = Judgement()
    scope.compare(Case("half", {"x": x}), {"y": y}, None, judgement)
    return judgement


@pytest.mark.parametrize(
    "wrong_in_long_calls",
    [
        "x * 0 if chance.random() < 0.02 else x >> 1",
        "x * 0 if chance.random() < 0.9 else x >> 1",
        "x * 0 if next(calls) > 20 else x >> 1",
        "memory.setdefault(n, x >> 1)",
        "np.add(sums, x >> 1, out=sums) % 100 if next(calls) else x >> 1",
    ],
    ids=["seldom", "mostly", "wears-out", "cache", "adds-up"],
)
def test_a_reference_with_two_answers(tmp_path, wrong_in_long_calls):
    scope = scope_of(
        tmp_path,
        "import itertools, random\n"
        "chance, calls, memory, sums = random.Random(1), itertools.count(), {}, np.zeros(2000)\n"
        f"def flaky(x, n): return x >> 1 if n != 2000 else ({wrong_in_long_calls})\n"
        f'{HALF}HALF.kernel("half", reference=flaky)',
    )

    def judge_right_answers():
        for x in (LONG + step for step in range(500)):
            assert not judged(scope, x, x >> 1).violations

    with pytest.raises(SetupError, match="the reference of half gave two answers"):
        judge_right_answers()


def test_a_tolerance_with_two_answers(tmp_path):
    tolerance = "lambda n: np.random.uniform(0, n // 2000)"
    scope = scope_of(tmp_path, f'{HALF}HALF.kernel("half", tolerance={tolerance})')
    with pytest.raises(SetupError, match="the tolerance of half gave two answers"):
        judged(scope, LONG, (LONG >> 1) + 1)


def test_a_steady_reference_still_blames_the_c(tmp_path):
    scope = scope_of(tmp_path, f'{HALF}HALF.kernel("half")')
    assert all(scope.values in judged(scope, LONG, LONG).violations for _ in range(5))


STUCK = """import time
def stuck(n, then):
    while n == 2000:
        try: %s
        except Exception: pass
    return then
"""


@pytest.mark.parametrize(
    ("keyword", "role", "idling"),
    [
        ("reference=lambda x, n: stuck(n, x >> 1)", "the reference", "time.sleep(60)"),
        ("reference=lambda x, n: stuck(n, x >> 1)", "the reference", "n += 0"),
        ("tolerance=lambda n: stuck(n, 0)", "the tolerance", "time.sleep(0.001)"),
        ("requires=lambda n: stuck(n, True)", "a condition in `requires`", "time.sleep(1)"),
        ("adjust=lambda n: stuck(n, {})", "`adjust`", "time.sleep(1)"),
        ("draw=lambda: stuck(2000, {})", "`draw`", "time.sleep(1)"),
    ],
)
def test_a_formula_that_does_not_return(tmp_path, keyword, role, idling):
    def use_it():
        kernel = f'HALF.kernel("half", timeout=0.1, {keyword})'
        scope = scope_of(tmp_path, STUCK % idling + HALF + kernel)
        x = draw_case(scope.kernel, None, Dice(0, 8192), {"n": 2000}).args["x"]
        judged(scope, x, x >> 1)

    with pytest.raises(SetupError, match=rf"k.py: line [456]: {role}.* did not return within"):
        use_it()


def test_a_large_call_has_longer_and_no_time_carries_over(tmp_path):
    slow = "lambda x, n: time.sleep({2**17: 0.7, 2000: 0.1}.get(n, 0)) or x >> 1"
    scope = scope_of(
        tmp_path, f'import time\n{HALF}HALF.kernel("half", timeout=0.3, reference={slow})'
    )
    for x in [np.zeros(2**17, np.int16), *[LONG] * 8]:
        assert not judged(scope, x, x >> 1).violations


def test_a_run_on_two_workers_ends_with_the_message(tmp_path):
    kernel = 'HALF.kernel("half", timeout=0.5, reference=lambda x, n: stuck(n + 975, x >> 1))'
    write_project(tmp_path, STUCK % "time.sleep(1)" + HALF + kernel, HALF_C)
    started = time.monotonic()
    done, report, requirements = quick_run(tmp_path, "-j2")
    assert (done.returncode, failing(requirements)) == (2, set())
    assert "did not return" in report["incomplete_reason"]
    assert time.monotonic() - started < 120
