"""What every declared kernel is tested with."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_case, sweep_cases
from npucheck.search._dice import Dice
from npucheck.search._parameters import Scalar, Tensor
from npucheck.suite._suite import Suite
from npucheck.verdict import _skips as skips
from npucheck.verdict._verdicts import has_no_reference

_CASES_LOOKED_AT = 60
_FEWEST_CALLS_TO_TELL_BY = 30
_LEAST_TELLING_SHARE = 0.1


class _Constant(NamedTuple):
    """A wrong answer that passes `by_tolerance`. Otherwise the constant is the right answer."""

    value: float
    by_tolerance: bool


def check_kernel(
    suite: Suite, scope: KernelScope, cases: int = 1500, every_length: int = 67
) -> None:
    kernel, profile = scope.kernel, suite.profile(scope.no_crash.api)
    suite.budget_the_link()
    longest = 1025 if suite.quick else 2**17
    every_length = every_length // 4 if suite.quick else every_length
    suite.sweep(
        _drawable(suite, scope, sweep_cases(kernel, profile, suite.dice(), longest, every_length))
    )
    if not (kernel.space.numbers or kernel.space.inputs):
        cases = 20
    make = partial(_draw, suite, scope)
    if kernel.space.steering.draw and not kernel.is_users:
        suite.explore(make, cases=cases)
    else:
        scalars: dict[str, Any] = {each.name: _values_of(each) for each in kernel.space.scalars}
        suite.explore(make, cases=cases, wished=st.fixed_dictionaries(scalars))


def warn_of_weak_checks(suite: Suite, scope: KernelScope) -> None:
    """A pass says little if the outputs hardly ever depend on the arithmetic."""
    kernel, profile, dice = scope.kernel, suite.profile(scope.no_crash.api), suite.dice()
    if not scope.values:
        if has_no_reference(scope):
            suite.tally.notices.add(f"{kernel.symbol} has no reference, so any answer passes.")
        return
    cases = filter(None, (_draw(suite, scope, dice) for _ in range(_CASES_LOOKED_AT)))
    passed = [(case, result) for case in cases if (result := suite.check(case))]
    for output in kernel.outputs:
        calls = [(case, result) for case, result in passed if output.name in result]
        if len(calls) < _FEWEST_CALLS_TO_TELL_BY:
            continue
        constant = _passing_constant(scope, output, calls, profile)
        if constant and constant.by_tolerance:
            suite.tally.notices.add(
                f"In nearly every call of {kernel.symbol}, {output.name} would pass if it were "
                f"all {constant.value}. Narrow the `tolerance`, or steer its inputs with `draw` "
                "or `adjust`."
            )
            for requirement in filter(None, (scope.values, scope.in_place)):
                suite.tally.toothless[requirement.id] = "a constant answer would pass"
        elif constant or _is_saturated(output, calls):
            suite.tally.notices.add(
                f"In nearly every call of {kernel.symbol}, {output.name} is saturated or has only "
                "one or two values. If it should not, steer its scalars with `draw` or `adjust`."
            )


def _drawable(suite: Suite, scope: KernelScope, cases: Iterable[Case | None]) -> Iterator[Case]:
    for case in cases:
        if case is None:
            suite.skip(scope.kernel.symbol, skips.RULED_OUT)
        else:
            yield case


def _draw(suite: Suite, scope: KernelScope, dice: Dice, **wishes: Any) -> Case | None:
    case = draw_case(scope.kernel, suite.profile(scope.no_crash.api), dice, **wishes)
    if case is None:
        suite.skip(scope.kernel.symbol, skips.NOT_DRAWN)
    return case


def _passing_constant(
    scope: KernelScope, output: Tensor, calls: list[tuple[Case, Result]], profile: object
) -> _Constant | None:
    """One that `output` could be full of in nearly every call, and pass."""
    name = output.name
    firsts = Counter(result[name].flat[0].item() for _, result in calls if result[name].size)
    for value in (0, *(value for value, _ in firsts.most_common(1))):
        caught = tolerated = 0
        for case, result in calls:
            judgement, idle = Judgement(), np.full_like(result[name], value)
            scope.compare(case, {**result, name: idle}, profile, judgement)
            if judgement.violations:
                caught += 1
            elif any(judgement.tolerance_used.values()):
                tolerated += 1
        if caught < _LEAST_TELLING_SHARE * len(calls):
            is_inexact = scope.kernel.tolerances[name] is not None
            return _Constant(value, is_inexact and 2 * tolerated > len(calls))
    return None


def _is_saturated(output: Tensor, calls: list[tuple[Case, Result]]) -> bool:
    limits = output.ctype.limits
    telling = sum(_has_middling_values(result[output.name], limits) for _, result in calls)
    return telling < _LEAST_TELLING_SHARE * len(calls)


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
