"""What each layer of a model is tested with."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.core._case import Case, PreconditionError
from npucheck.kernel._client import queried_bytes
from npucheck.kernel._kernel import Kernel
from npucheck.models._inputs import layer_cases, typical_case
from npucheck.models._survey import Survey
from npucheck.models._translation import LayerCall, outside_the_ranges
from npucheck.session._request import CannotRunError
from npucheck.suite._suite import Suite, covers
from npucheck.verdict import _skips as skips
from npucheck.verdict._tally import LayerNotes
from npucheck.wire._calls import Placement

_INPUTS, _FEW_INPUTS = 16, 4


def each_layer(survey: Survey) -> list[Any]:
    """Parameters that make a test of each layer that is a call."""
    return [
        pytest.param((index, call), marks=covers(*call.requirements), id=str(index))
        for index, call in survey.calls.items()
    ]


def check_layer(suite: Suite, index: int, call: LayerCall) -> None:
    notes = suite.tally.layer = suite.tally.layer or LayerNotes(index)
    # Only the random ones have recipes.
    driving = _FEW_INPUTS if suite.quick or suite.slow_link else _INPUTS
    count = _FEW_INPUTS if suite.quick else _INPUTS
    typical, kernel = typical_case(call), API.scopes[call.case.call].kernel
    try:
        if not notes.inputs:
            for case in _defined(suite, _fenced_in_turn(typical, kernel), notes):
                suite.check(case)
        for case in _defined(suite, layer_cases(call, suite.dice(), count, driving), notes):
            suite.submit(case)
        with suppress(PreconditionError):
            if reply := suite.measure(replace(typical, fence="none")):
                notes.scratch_bytes = queried_bytes(kernel, reply)
                notes.cost, notes.stack_bytes, notes.stack_under = reply.cost or (None, None, None)
    except CannotRunError as error:
        notes.obstacle = f"too large for the target: {error}"
        suite.drain()  # Those before it are still judged.
    finally:
        for kind, seen in suite.loop.failing_cases.values():
            notes.messages[kind.slot] = seen.violation.message
    for requirement in call.requirements if notes.obstacle else ():
        suite.cannot_test(requirement, "the layers that bear on it could not be checked")


def _fenced_in_turn(case: Case, kernel: Kernel) -> Iterator[Case]:
    """A layer has too few cases to leave to chance which buffer lies beside the fence."""
    for number in range(len(kernel.buffers)):
        placed = replace(case, placement=Placement(fenced=number, tight=True))
        yield from (replace(placed, fence="end"), replace(placed, fence="start"))


def _defined(suite: Suite, cases: Iterable[Case], notes: LayerNotes) -> Iterator[Case]:
    """Counts them all, and notes why any is left out. Raises CannotRunError."""
    for case in cases:
        notes.inputs += 1
        try:
            suite.require_fit(case)
        except PreconditionError as error:
            notes.obstacle = outside_the_ranges(error)
            suite.skip(case.call, "outside the defined ranges")
        except CannotRunError as error:
            suite.skip(case.call, skips.why_it_cannot_run(error))
            raise
        else:
            yield case
