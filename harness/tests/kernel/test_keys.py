"""Kernels whose cases have nested keys: what is drawn can be stored, read again and reduced."""

from itertools import islice

import numpy as np
import pytest

from npucheck.core._case import Case, first_disagreement
from npucheck.core._catalog import api_named
from npucheck.core._judgement import Violation
from npucheck.core._validation import parse
from npucheck.kernel._jobs import FAR
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point

CALLS = pytest.mark.parametrize(
    ("api", "call"),
    [
        pytest.param(api, call, id=call)
        for api in map(api_named, ("pooling", "process"))
        for call in api.calls
    ],
)


def client_of(api):
    return api.client(None, None, api.client._load_profile({}, None))


def drawn(api, call, count, budget=512, **pinned):
    space, dice = api.judges[call].kernel.space, Dice(3, budget)
    return [
        Case(call, draw_point(space, client_of(api).profile, dice, pinned)) for _ in range(count)
    ]


@CALLS
def test_a_drawn_case_is_the_same_once_it_has_been_stored_and_read(api, call):
    client = client_of(api)
    for case in drawn(api, call, 40):
        stored = Case(call, dict(case.args))
        parse(api.schemas[call][0], stored.args)
        assert [each.buffers for each in client._encode(case)] == [
            each.buffers for each in client._encode(stored)
        ]
        space = api.judges[call].kernel.space
        again = space.point_at(space.flat(stored.args), client.profile)
        assert first_disagreement(dict(again), stored.args) is None


@CALLS
def test_the_call_whose_cost_is_reported_is_defined(api, call):
    client = client_of(api)
    _, case = client._workloads()[call]
    assert [each.buffers[0].size > 50 for each in client._encode(case)] == [True]


@CALLS
def test_reduction_ends_at_a_few_elements_through_cases_that_can_be_stored(api, call):
    failure = Violation(api.calls[call].no_crash, "")
    for case in drawn(api, call, 3):
        for _ in range(300):
            simpler = list(islice(api.smaller(case, failure), 1))
            if not simpler:
                break
            (case,) = simpler
            parse(api.schemas[call][0], case.args)
            api.require_defined(case, client_of(api).profile)
        assert not simpler
        assert api.size(case)[0] <= 4


@CALLS
def test_inputs_cross_a_serial_link_as_recipes(api, call):
    client, long, with_recipes = client_of(api), 0, 0
    for case in drawn(api, call, 30, budget=8192):
        calls = client._encode(case)
        assert client._abridge(case, calls)
        first = calls[0].buffers[0]
        long += first.size > 400
        with_recipes += first.size > 400 and 0 < len(first.recipe) < 200
    assert long
    assert with_recipes == (0 if call.endswith("nms") else long)


@pytest.mark.parametrize("call", ["maxpool2d_ext", "avgpool2d_global_ext"])
def test_several_jobs_cover_the_output_and_a_far_one_is_its_last_word(call):
    api = api_named("pooling")
    jobs = api.judges[call].kernel.jobs
    for case in drawn(api, call, 20, job_count=5):
        assert len(case.args["jobs"]) == 5
        assert jobs.covered(case.args.known) is None
    far = np.full((1, 2 * len(jobs.steps)), FAR, np.int32)
    (case,) = drawn(api, call, 1, job_count=1, jobs=far, channels=8)
    covered = jobs.covered(case.args.known).ravel()
    assert covered[-4:].all()
    assert covered.sum() == 4
