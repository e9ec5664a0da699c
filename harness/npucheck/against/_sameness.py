"""Whether one build's failure of a call is one that another build has too."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npucheck.core._case import Array, Result
from npucheck.core._judgement import Difference, Judgement, Violation
from npucheck.core._requirement import Scope
from npucheck.core._symptom import symptom_of

# A wrong float may move by this share of itself, as when a sum is taken in another order.
_ROUNDING = 1e-4
_PLACE = re.compile(r"\S+:\d+")
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")


class Reply(NamedTuple):
    """What one build made of one call."""

    result: Result
    judgement: Judgement


def is_known(violation: Violation, others: Sequence[Reply], scope: Scope) -> bool:
    """`others` are of the same call on the other build, perhaps over several kinds of garbage.

    An answer that changes with the garbage was never right, and any other is no worse.
    """
    if violation.difference:
        return _are_known(violation.difference, others, scope)
    alike = [
        each
        for reply in others
        for each in reply.judgement.violations.values()
        if symptom_of(each) == symptom_of(violation)
    ]
    manners = {manner(each, scope) for each in alike}
    is_unsteady = (
        len({_all_manners(each, scope) for each in others if "crash" not in each.result}) > 1
    )
    return manner(violation, scope) in manners or bool(alike and is_unsteady)


def manner(violation: Violation, scope: Scope) -> str:
    """Its message, less the lines, addresses and offsets that any edit may move."""
    if violation.requirement not in scope.basics and "crash" not in violation.requirement.id:
        return violation.message
    return _NUMBER.sub("N", _PLACE.sub("", violation.message))


def _all_manners(reply: Reply, scope: Scope) -> frozenset[str]:
    return frozenset(manner(each, scope) for each in reply.judgement.violations.values())


def _are_known(difference: Difference, others: Sequence[Reply], scope: Scope) -> bool:
    """Element by element, so that to fix some of them is no new failure."""
    found = [(each, *_counterpart(difference, each)) for each in others]
    answers = [(reply, actual, wrong) for reply, actual, wrong in found if actual is not None]
    if not answers:
        return False
    same = np.array([_are_close(difference, actual) for _, actual, _ in answers])
    wrong = np.array([marks for _, _, marks in answers])
    values = np.array([actual for _, actual, _ in answers])
    is_unsteady = ~wrong.all(axis=0) | (values != values[0]).any(axis=0)
    # With undefined behaviour, any edit may lead the compiler to another wrong value.
    if any(scope.defined in reply.judgement.violations for reply, _, _ in answers):
        is_unsteady[...] = True
    known = same.any(axis=0) | (wrong.any(axis=0) & is_unsteady)
    return bool(known[difference.wrong].all())


def _counterpart(difference: Difference, reply: Reply) -> tuple[Array | None, Array]:
    """The same array from the other build, and which of its elements are known to be wrong."""
    shape, dtype = difference.actual.shape, difference.actual.dtype
    for violation in reply.judgement.violations.values():
        other = violation.difference
        if other and (other.name, other.actual.shape) == (difference.name, shape):
            return np.atleast_1d(other.actual).reshape(shape), other.wrong
    # It was right there, or the judge stopped before it.
    for result in (reply.result, *reply.result.get("unfenced", ())):
        array = result.get(difference.name)
        if isinstance(array, np.ndarray) and (array.shape, array.dtype) == (shape, dtype):
            return array, np.zeros(shape, bool)
    is_right = not reply.judgement.violations
    return difference.expected.astype(dtype) if is_right else None, np.zeros(shape, bool)


def _are_close(difference: Difference, other: Array) -> Array:
    if difference.bound is None:
        bits = f"u{other.itemsize}"
        return np.asarray(difference.actual.view(bits) == other.view(bits))
    with np.errstate(all="ignore"):
        now, before = difference.actual.astype(float), other.astype(float)
        was_wrong = ~(np.abs(before - difference.expected) <= difference.bound)
        leeway = 0 if other.dtype.kind in "iu" else difference.bound + _ROUNDING * np.abs(before)
        is_near = (now == before) | (np.abs(now - before) <= leeway) & np.isfinite(before)
        return np.asarray(was_wrong & (is_near | np.isnan(now) & np.isnan(before)))
