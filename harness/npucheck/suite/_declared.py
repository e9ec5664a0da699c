"""What every declared kernel is tested with."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_cases, sweep_cases
from npucheck.search._draw import Wanted
from npucheck.search._lengths import ANY_LENGTH
from npucheck.search._parameters import Tensor
from npucheck.suite._guidance import samples_of
from npucheck.suite._suite import Suite
from npucheck.verdict import _skips as skips
from npucheck.verdict._verdicts import has_no_reference

_CASES_BEFORE_A_GLANCE = 160
_STEERS_FOR_A_USER = 3
_CASES_LOOKED_AT = 60
_FEWEST_CALLS_TO_TELL_BY = 30
_LEAST_TELLING_SHARE = 0.1


class _Constant(NamedTuple):
    """A wrong answer that passes `by_tolerance`. Otherwise the constant is the right answer."""

    value: float
    by_tolerance: bool


def check_kernel(
    suite: Suite,
    scope: KernelScope,
    cases: int = 1500,
    every_length: int = 67,
    listed: Iterable[Case] = (),
) -> None:
    """`listed` are cases of the API's own."""
    kernel, profile = scope.kernel, suite.profile(scope.no_crash.api)
    suite.budget_the_link()
    longest = 1025 if suite.quick else ANY_LENGTH[-1]
    every_length = every_length // 4 if suite.quick else every_length
    swept = sweep_cases(kernel, profile, suite.dice(), longest, every_length)
    drawn = _drawn(suite, scope, cases if kernel.space.numbers or kernel.space.inputs else 20)
    sample_of = samples_of(
        kernel.symbol, kernel.space, profile, kernel.stream.axis if kernel.stream else None
    )
    if suite.guidance.is_tracing and not suite.quick:
        suite.sweep(itertools.islice(drawn, _CASES_BEFORE_A_GLANCE))
        suite.guidance.glance(sample_of)
    suite.sweep(itertools.chain(listed, suite.drawn(kernel.symbol, swept, skips.RULED_OUT), drawn))
    # No calls are listed for a user's kernel, so more is left to guidance.
    suite.guidance.steer(sample_of, times=_STEERS_FOR_A_USER if kernel.is_users else 1)


def explore_kernel(suite: Suite, scope: KernelScope, cases: int, large: int = 4) -> None:
    suite.sweep(_drawn(suite, scope, cases, large))


def _drawn(suite: Suite, scope: KernelScope, cases: int, large: int = 4) -> Iterator[Case]:
    """Hypothesis wishes for the scalars, unless a built-in `draw` has its own ideas."""
    kernel, profile = scope.kernel, suite.profile(scope.no_crash.api)
    scalars = [] if kernel.space.steering.draw and not kernel.is_users else kernel.space.scalars
    strategies = {}
    if scalars:
        from npucheck.suite._examples import values_of

        strategies = {scalar.name: values_of(scalar) for scalar in scalars}
    draws = suite.draws(cases, large, strategies)
    drawn = draw_cases(kernel, profile, (Wanted(dice, wished=wished) for dice, wished in draws))
    yield from suite.drawn(kernel.symbol, drawn, skips.NOT_DRAWN)


def warn_of_weak_checks(suite: Suite, scope: KernelScope) -> None:
    """A pass says little if the outputs hardly ever depend on the arithmetic."""
    kernel, profile, dice = scope.kernel, suite.profile(scope.no_crash.api), suite.dice()
    if not scope.values:
        if has_no_reference(scope):
            suite.tally.notices.add(f"{kernel.symbol} has no reference, so any answer passes.")
        return
    drawn = draw_cases(kernel, profile, [Wanted(dice)] * _CASES_LOOKED_AT)
    cases = suite.drawn(kernel.symbol, drawn, skips.NOT_DRAWN)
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
