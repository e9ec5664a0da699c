"""The SynapticOS DSP HAL. Its strategies follow from its declarations."""

from collections.abc import Iterator

import numpy as np
import pytest

from npucheck.apis.dsp._api import API, SOFTMAX, VENDORS_LOGITS
from npucheck.core._case import Array, Case
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._strategy import draw_cases
from npucheck.search._draw import Wanted
from npucheck.suite._declared import check_kernel
from npucheck.suite._suite import Suite, each_of

# Well over 2^16 elements, which a random draw only now and then has.
_LARGE_MATRICES = [(300, 300), (40, 2000), (2000, 40)] * 2


def _logits(suite: Suite) -> Iterator[Array]:
    """Level inputs make the largest totals. Q15 holds 2^15 equal shares exactly, and no more."""
    yield VENDORS_LOGITS
    if suite.slow_link:
        return
    yield np.full(2**15, 3, np.float32)
    if suite.profile("dsp").numerics == "exact" and not suite.quick:
        for count in 20_000, 70_000:
            yield suite.dice().rng.random(count, np.float32) / 64


@pytest.mark.parametrize("scope", each_of(API.scopes.values()))
def test_kernel(suite: Suite, scope: KernelScope) -> None:
    if scope is SOFTMAX:
        suite.sweep(Case(scope.kernel.symbol, {"x": x}) for x in _logits(suite))
    check_kernel(suite, scope, cases=800)
    if "rows" in scope.kernel.space.axes and not suite.quick:
        wanted = (
            Wanted(suite.dice(), {"rows": rows, "cols": cols}) for rows, cols in _LARGE_MATRICES
        )
        suite.sweep(filter(None, draw_cases(scope.kernel, suite.profile("dsp"), wanted)))
