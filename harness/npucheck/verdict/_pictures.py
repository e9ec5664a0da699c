"""The arrays of a failure, each cut to the part that matters."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from npucheck.core._api import answer_in
from npucheck.core._case import Array, Case, Result, first_disagreement, tensors
from npucheck.core._judgement import Difference
from npucheck.report._model import Picture
from npucheck.session._session import Session
from npucheck.verdict._failing_case import FailingCase
from npucheck.wire._calls import SENT

_MOST_VALUES = 512
_MOST_INPUTS = 6
# Of a large input that is nearly all one value.
_MOST_LISTED, _MARGIN = 16, 8


def pictures_of(failing: FailingCase, session: Session) -> Iterator[Picture]:
    violation = failing.violation
    is_unrepeatable = violation.requirement.id.endswith(".repeatable") and not violation.difference
    difference = _of_two_calls(failing.result) if is_unrepeatable else violation.difference
    yield from input_pictures(failing.case, difference)
    if difference is None:
        return
    window = _around(difference.actual, int(difference.wrong.argmax()))
    expected = _picture(difference.name, "expected", difference.expected, window, difference)
    actual = _picture(difference.name, "actual", difference.actual, window, difference)
    if is_unrepeatable:
        expected.label, actual.label = "1st call", "2nd call"
    elif (byte := _fill_byte(failing.case, difference, session)) is not None:
        element = np.full(difference.actual.itemsize, byte, np.uint8)
        actual.fill = _in_words(element.view(difference.actual.dtype))[0]
    yield from (expected, actual)


def input_pictures(case: Case, difference: Difference | None) -> Iterator[Picture]:
    """Where there are too many, those that are all one value give way first."""
    inputs = [(name, array) for name, array in tensors(case.args) if array.size]
    inputs = inputs[-_MOST_INPUTS:] if "steps" in case.args else inputs
    ranks = sorted(range(len(inputs)), key=lambda n: (n > 0, not _unusual(inputs[n][1]).size))
    for name, array in (inputs[n] for n in sorted(ranks[:_MOST_INPUTS])):
        if array.size <= _MOST_VALUES:
            yield _picture(name, "input", array, slice(0, array.size))
        else:
            is_elementwise = difference is not None and difference.wrong.shape == array.shape
            wrong = int(difference.wrong.argmax()) if difference and is_elementwise else None
            yield _excerpt(name, array, wrong)


def _excerpt(name: str, array: Array, wrong: int | None) -> Picture:
    """Around the `wrong` element, or else where the most values differ from the commonest."""
    unusual = _unusual(array)
    ends = np.searchsorted(unusual, unusual + _MOST_VALUES // 2)
    densest = int(unusual[(ends - np.arange(unusual.size)).argmax()]) if unusual.size else 0
    window = _around(array, densest if wrong is None else wrong)
    is_inside = (window.start <= unusual) & (unusual < window.stop)
    if unusual.size <= _MOST_LISTED:
        marked = [*unusual[is_inside].tolist(), densest if wrong is None else wrong]
        start = max(window.start, min(marked) - _MARGIN) // _row(array) * _row(array)
        window = slice(start, min(window.stop, max(marked) + _MARGIN + 1))
    picture, outside = _picture(name, "input", array, window), unusual[~is_inside]
    if outside.size <= _MOST_LISTED:
        usual = np.delete(array.reshape(-1), unusual)[:1]
        picture.usual = _in_words(usual)[0]
        picture.others = list(zip(outside.tolist(), _in_words(array.flat[outside]), strict=True))
    return picture


def _unusual(array: Array) -> Array:
    """The flat indices of the elements that do not have the commonest value."""
    bits = np.ascontiguousarray(array).reshape(-1).view(f"u{array.itemsize}")
    values, counts = np.unique(bits, return_counts=True)
    return np.flatnonzero(bits != values[counts.argmax()])


def _row(array: Array) -> int:
    return array.shape[-1] if array.ndim and 0 < array.shape[-1] <= _MOST_VALUES // 4 else 1


def _around(array: Array, index: int) -> slice:
    """It starts with a whole row."""
    start = 0 if array.size <= _MOST_VALUES else max(0, index - _MOST_VALUES // 2)
    start = start // _row(array) * _row(array)
    return slice(start, start + _MOST_VALUES)


def _of_two_calls(result: Result) -> Difference | None:
    """The first array in which they differ."""
    again = dict(tensors(answer_in(result.get("again", {}))))
    for name, first in tensors(answer_in(result)):
        second = again.get(name)
        is_alike = second is not None and (first.shape, first.dtype) == (second.shape, second.dtype)
        if second is not None and is_alike and first_disagreement(first, second):
            bits = f"u{first.itemsize}"
            return Difference(name, first, second, first.view(bits) != second.view(bits))
    return None


def _fill_byte(case: Case, difference: Difference, session: Session) -> int | None:
    """What the array held before the call, if it was no input."""
    if difference.fill is not None:
        return difference.fill
    buffers = session.client_for(case)._encode(case)[-1].buffers
    blank = (each for each in buffers if each.name == difference.name and not each.flags & SENT)
    return next((each.fill for each in blank), None)


def _in_words(values: Array) -> list[str]:
    return [f"{each:.9g}" if values.dtype == np.float64 else str(each) for each in values]


def _picture(
    title: str,
    role: Literal["input", "expected", "actual"],
    array: Array,
    window: slice,
    marks: Difference | None = None,
) -> Picture:
    roles = None if marks is None else marks.roles
    return Picture(
        title=title,
        role=role,
        dtype=array.dtype.name,
        shape=list(array.shape),
        start=window.start,
        origin=[] if marks is None else list(marks.origin),
        values=_in_words(array.flat[window]),
        wrong=[] if marks is None else np.flatnonzero(marks.wrong.flat[window]).tolist(),
        cell_roles=None if roles is None else "".join(roles.astype("U1").flat[window]),
    )
