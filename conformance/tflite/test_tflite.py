"""Generated models: each operator alone, small graphs, and arenas that are too small."""

import pytest

from npucheck.apis.tflite._requirements import GRAPH, SCOPES, SMALL_ARENA, OperatorScope
from npucheck.suite._runtime import check_graphs, check_operator, check_small_arenas
from npucheck.suite._suite import Suite, covers


@covers(GRAPH)
def test_graphs(suite: Suite) -> None:
    check_graphs(suite)


@pytest.mark.parametrize(
    "scope",
    [
        pytest.param(each, marks=covers(each, each.unusual), id=each.name)
        for each in SCOPES.values()
    ],
)
def test_operator(suite: Suite, scope: OperatorScope) -> None:
    check_operator(suite, scope)


@covers(SMALL_ARENA)
def test_small_arenas(suite: Suite) -> None:
    check_small_arenas(suite)
