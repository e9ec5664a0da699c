"""The client's decoding and profile, and the strategies' promise to send only defined cases."""

from itertools import islice, product

import numpy as np
import pytest

from conformance.process import edges
from conformance.process.pins import given
from npucheck.apis.process._api import API
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._stage import DTYPES
from npucheck.clients.process import ProcessClient
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.core._validation import parse
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.wire._calls import Reply

SCOPES = pytest.mark.parametrize("scope", API.calls.values(), ids=lambda scope: scope.prefix)


def case_of(symbol, pin):
    space = API.judges[symbol].kernel.space
    return Case(symbol, dict(space.point_at(space.plain | pin, Profile())))


def edge_cases(scope):
    return [case_of(scope.symbol, pin) for pin in edges.edge_cases(scope, Dice(1, 256), Profile())]


def smaller(case):
    return API.smaller(case, Violation(API.calls[case.call].accepts, ""))


@SCOPES
def test_edge_cases_and_their_reductions_can_be_saved(scope):
    for case in edge_cases(scope):
        API.require_defined(case, Profile())
        for each in (case, *islice(smaller(case), 7)):
            parse(API.schemas[case.call][0], each.args)


@SCOPES
def test_reduction_comes_to_an_end(scope):
    *_, case = edge_cases(scope)
    for _ in range(200):
        case = next(smaller(case), None)
        if case is None:
            return
    pytest.fail("still finding simpler cases after 200 steps")


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ((0, -1, 0, 4), b"1234"),
        ((0, 4, 5, 4), b"1234"),
        ((0, 4, 0, -2, -2), b"1234"),
        ((0, 0, 0, 0, 2**31 - 1, 2**31 - 1, 2**31 - 1), b""),
    ],
)
def test_geometry_that_makes_no_tensor_is_kept_as_a_header(words, content):
    case = case_of("syn_preprocess_quantize_int8", given(np.ones(4, np.float32), scale=1.0))
    client = API.client(None, None, Profile())
    result = client._decode(case, [Reply(words, [b"", content])])
    parse(API.schemas[case.call][1], result)
    assert np.array_equal(result["out"], list(content))
    assert result["header"]["size"] == words[1] % 2**32
    assert API.judge(case, result, Profile()).violations


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"numeric": "close"}, "Did you mean 'numerics'"),
        ({"max_frame_len": 500}, "powers of two"),
        ({"min_frame_len": 1024}, "above max_frame_len"),
        ({"max_k": 256}, "max_k"),
    ],
)
def test_a_bad_profile_is_explained(table, words):
    with pytest.raises(ValueError, match=words):
        ProcessClient._load_profile(table, None)


@SCOPES
def test_an_input_of_any_dtype_is_drawn_as_that_or_not_at_all(scope):
    """The explainer and guidance ask for `adjust` on calls that `draw` would not make."""
    space = API.judges[scope.symbol].kernel.space
    for (kind, dtype), seed in product(enumerate(DTYPES), range(6)):
        point = draw_point(space, Profile(), Dice(seed, 256), {"kind": kind})
        assert point is None or point["in"].dtype == dtype
