"""CMSIS-NN. Its strategies follow from its declarations."""

import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._paths import path_cases
from npucheck.kernel._judge import KernelScope
from npucheck.suite._declared import check_kernel
from npucheck.suite._suite import Suite, each_of


@pytest.mark.parametrize("scope", each_of(API.scopes.values()))
def test_kernel(suite: Suite, scope: KernelScope) -> None:
    kernel = scope.kernel
    suite.ration_bytes()
    suite.sweep(path_cases(kernel, suite.profile("cmsis_nn"), suite.dice(), few=suite.quick))
    # Convolutions have far more ways to go wrong than the rest.
    cases = 800 if {"kh", "co"} <= {*kernel.space.numbers} else 400
    # A run then takes five minutes at 115200 baud.
    check_kernel(suite, scope, cases=cases // 6 if suite.slow_link else cases, every_length=18)
