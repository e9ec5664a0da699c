"""What every declared kernel is tested with."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.kernel._arguments import Scalar, Tensor
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_case, sweep_cases
from npucheck.suite._suite import Suite

_CASES_LOOKED_AT = 60
_FEWEST_CALLS_TO_TELL_BY = 30
_LEAST_TELLING_SHARE = 0.1


def check_kernel(
    suite: Suite, scope: KernelScope, cases: int = 1500, every_length: int = 67
) -> None:
    kernel, profile = scope.kernel, suite.profile(scope.no_crash.api)
    suite.ration_bytes()
    longest = 1025 if suite.quick else 2**17
    every_length = every_length // 4 if suite.quick else every_length
    suite.sweep(sweep_cases(kernel, profile, suite.dice(), longest, every_length))
    scalars: dict[str, Any] = {each.name: _values_of(each) for each in kernel.space.scalars}
    if not (kernel.space.numbers or kernel.space.inputs):
        cases = 20
    make = partial(draw_case, kernel, profile)
    suite.explore(make, cases=cases, wished=st.fixed_dictionaries(scalars))


def warn_of_weak_checks(suite: Suite, scope: KernelScope) -> None:
    """A pass says little if the outputs hardly ever depend on the arithmetic."""
    kernel, profile, dice = scope.kernel, suite.profile(scope.no_crash.api), suite.dice()
    if not scope.values:
        if kernel.outputs and not scope.is_twin:
            suite.tally.notices.add(f"{kernel.symbol} has no reference, so any answer passes.")
        return
    cases = filter(None, (draw_case(kernel, profile, dice) for _ in range(_CASES_LOOKED_AT)))
    passed = [(case, result) for case in cases if (result := suite.check(case))]
    for output in kernel.outputs:
        calls = [(case, result) for case, result in passed if output.name in result]
        if calls and (weakness := _weakness(scope, output, calls, profile)):
            suite.tally.notices.add(f"In nearly every call of {kernel.symbol}, {weakness}")


def _weakness(
    scope: KernelScope, output: Tensor, calls: list[tuple[Case, Result]], profile: object
) -> str | None:
    name, fewest = output.name, _LEAST_TELLING_SHARE * len(calls)
    arrays = [result[name] for _, result in calls]
    if len(calls) < _FEWEST_CALLS_TO_TELL_BY:
        return None
    if sum(_has_middling_values(array, output.ctype.limits) for array in arrays) < fewest:
        return (
            f"{name} is saturated or has only one or two values. If it should not, steer its "
            "scalars with `draw` or `adjust`."
        )
    firsts = Counter(array.flat[0].item() for array in arrays if array.size)
    for constant in (0, *(value for value, _ in firsts.most_common(1))):
        caught = 0
        for case, result in calls:
            judgement, idle = Judgement(), np.full_like(result[name], constant)
            scope.compare(case, {**result, name: idle}, profile, judgement)
            caught += bool(judgement.violations)
        if caught < fewest:
            return (
                f"{name} would pass if it were all {constant}. Narrow the `tolerance`, or steer "
                "its inputs with `draw` or `adjust`."
            )
    return None


def _has_middling_values(array: Array, limits: tuple[float, float]) -> bool:
    values = np.unique(array)
    return len(values) > 2 or (array.size <= 2 and not np.isin(values, limits).all())


def _values_of(scalar: Scalar) -> st.SearchStrategy[Any]:
    if scalar.choices:
        return st.sampled_from(scalar.choices)
    if not scalar.ctype.is_float:
        return st.integers(scalar.low, scalar.high)
    # Numbers so small that a product underflows are the target's to treat as it likes.
    floats = st.floats(scalar.low, scalar.high, width=32 if scalar.ctype.word_count == 1 else 64)
    return floats.map(lambda value: value if abs(value) > 1e-12 else scalar.plain)
