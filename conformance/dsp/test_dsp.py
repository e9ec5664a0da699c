"""The SynapticOS DSP HAL. Its strategies follow from its declarations."""

import pytest

from npucheck.apis.dsp._api import API, SOFTMAX, VENDORS_LOGITS
from npucheck.core._case import Case
from npucheck.kernel._judge import KernelScope
from npucheck.suite._declared import check_kernel
from npucheck.suite._suite import Suite, each_of


@pytest.mark.parametrize("scope", each_of(API.scopes.values()))
def test_kernel(suite: Suite, scope: KernelScope) -> None:
    if scope is SOFTMAX:
        suite.check(Case(scope.kernel.symbol, {"x": VENDORS_LOGITS}))
    check_kernel(suite, scope, cases=800)
