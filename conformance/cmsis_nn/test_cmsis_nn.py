"""CMSIS-NN. Its strategies follow from its declarations."""

import pytest

from npucheck.apis.cmsis_nn._api import API, CALLERS, CmsisClient
from npucheck.apis.cmsis_nn._callers import Callers
from npucheck.apis.cmsis_nn._paths import path_cases
from npucheck.apis.cmsis_nn._releases import is_tested
from npucheck.core._case import Case
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from npucheck.suite._declared import check_kernel
from npucheck.suite._suite import Suite, covers

_BESIDE_KERNELS = {each for own in CALLERS.values() for each in (own.host_size, own.glue)}
_KERNELS = [
    pytest.param(
        scope,
        marks=covers(*(requirement for requirement in scope if requirement not in _BESIDE_KERNELS)),
        id=scope.prefix,
    )
    for scope in API.scopes.values()
]
_HOSTED = [
    pytest.param(callers, marks=covers(callers.host_size), id=callers.scope.prefix)
    for callers in CALLERS.values()
    if callers.host_size
]


@pytest.mark.parametrize("scope", _KERNELS)
def test_kernel(suite: Suite, scope: KernelScope) -> None:
    kernel = scope.kernel
    if not is_tested(kernel.symbol, suite.profile("cmsis_nn").release):
        return
    suite.budget_the_link()
    listed = path_cases(kernel, suite.profile("cmsis_nn"), suite.dice(), few=suite.quick)
    # Convolutions have far more ways to go wrong than the rest.
    cases = 800 if {"kh", "co"} <= {*kernel.space.numbers} else 400
    if any(word in kernel.symbol for word in ("concatenation", "reshape", "relu")):
        cases = 80
    # A run then takes six minutes at 115200 baud.
    cases = cases // 6 if suite.slow_link else cases
    check_kernel(suite, scope, cases=cases, every_length=18, listed=listed)


@pytest.mark.parametrize("callers", _HOSTED)
def test_host_size_query(suite: Suite, callers: Callers) -> None:
    client, kernel = suite.client(API.client), callers.scope.kernel
    assert isinstance(client, CmsisClient)
    assert callers.host_size
    if not is_tested(kernel.symbol, client.profile.release):
        return
    if reason := client._why_no_host_size(kernel.symbol):
        suite.cannot_test(callers.host_size, reason)
        return

    def draw(dice: Dice) -> Case | None:
        case = draw_case(kernel, client.profile, dice)
        return case.with_args({"ask": "host"}) if case else None

    paths = path_cases(kernel, client.profile, suite.dice(), few=suite.quick or suite.slow_link)
    suite.sweep(case.with_args({"ask": "host"}) for case in paths)
    suite.explore(draw, cases=25 if suite.slow_link else 150)
