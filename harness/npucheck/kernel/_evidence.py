"""Where no C signature can be read, a function's own answers must bear its declaration out.

With arguments in the wrong order, or of the wrong types, a call goes right only by accident: where
two numbers are equal, or no element is negative. So a few right answers to calls with no such
accident show that the declaration fits, and any other failure is then the function's.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from npucheck.core._case import Array, Case, Result, is_real
from npucheck.core._judgement import Difference, Judgement
from npucheck.kernel._expected import expected_outputs
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._strategy import draw_case
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.wire._calls import Placement

_DRAWN = 400
_FEWEST_TRIED, _MOST_TRIED = 12, 32
_RIGHT_ANSWERS = 3
_MOST_CRASHES = 12
# Lengths that leave no tail, and short ones: most bugs spare one kind or the other.
_LENGTHS = ((16, 32, 48, 64), (4, 8, 12, 16, 20, 24), (2, 3, 4, 5, 6, 7, 9), ())
_LEAST_RIGHT_SHARE = 7 / 8
_LEAST_SPREAD = 16


def require_evidence(
    scope: KernelScope,
    profile: object,
    run: Callable[[Case], tuple[Result, Judgement] | None],
    cure: str,
) -> None:
    """Raises SetupError. `run` gives None for a case that the device cannot take."""
    kernel, right, crashes, complaints = scope.kernel, 0, 0, []
    for case in _telling_cases(kernel, profile):
        if (outcome := run(case)) is None:
            continue
        result, judgement = outcome
        if complaint := _complaint(scope, result, judgement):
            complaints.append(complaint)
        else:
            right += 1
        if crash := result.get("crash"):
            crashes += _MOST_CRASHES if crash["kind"] == "hang" else 1
        if right == _RIGHT_ANSWERS:
            return
        if crashes >= _MOST_CRASHES:
            break
    if len(complaints) > right:
        raise kernel.origin.mistake(
            f"{kernel.symbol} failed {len(complaints)} of {len(complaints) + right} ordinary calls "
            f"({complaints[0]}). Either it or this declaration is wrong, and the declaration could "
            f"not be checked against its C signature. Compare the order and types of both. {cure}"
        )


def _complaint(scope: KernelScope, result: Result, judgement: Judgement) -> str | None:
    """A fault that leaves the values nearly right says nothing against the declaration."""
    for requirement, violation in judgement.violations.items():
        if "crash" in result or "culprit" in result or requirement is scope.succeeds:
            return violation.message
        if violation.difference and not _is_nearly_right(violation.difference):
            return violation.message
        if not scope.values and requirement in (scope.in_bounds, scope.inputs_intact):
            return violation.message
    return None


def _is_nearly_right(difference: Difference) -> bool:
    """But for a few elements, or for rounding."""
    with np.errstate(all="ignore"):
        expected = difference.expected.astype(np.float64)
        error, spread = np.abs(difference.actual - expected), np.ptp(expected)
        rounding = (
            spread / 1024 if is_real(difference.actual.dtype) else int(spread >= _LEAST_SPREAD)
        )
        return bool(np.mean(~difference.wrong | (error <= rounding)) >= _LEAST_RIGHT_SHARE)


def _telling_cases(kernel: Kernel, profile: object) -> Iterator[Case]:
    """The most telling of each kind of length, with nothing in the way of a stray access."""
    space, dice = kernel.space, Dice(0, 512)
    kinds: list[list[tuple[int, Case]]] = [[] for _ in _LENGTHS]
    for lengths, kind in zip(_LENGTHS, kinds, strict=True):
        for _ in range(_DRAWN // len(_LENGTHS)):
            axes = dice.random.sample(list(space.axes), min(len(space.axes), 3 if lengths else 0))
            pinned = {axis: space.at_most(axis, dice.pick(lengths)) for axis in axes}
            if case := draw_case(kernel, profile, dice, pinned | {"in_place": False}):
                kind.append((_accidents(kernel, space.values(case.args, profile)), case))
    counts = sorted(accidents for kind in kinds for accidents, _ in kind)
    most = max(counts[:_FEWEST_TRIED], default=0)
    best = [[case for accidents, case in kind if accidents <= most] for kind in kinds]
    mixed = (case for cases in itertools.zip_longest(*best) for case in cases if case)
    for case in itertools.islice(mixed, _MOST_TRIED):
        yield Case(case.call, case.args, "none", placement=Placement(offsets=(0,)))


def _accidents(kernel: Kernel, values: Values) -> int:
    """How many things about a call could hide a mistake in the declaration."""
    space = kernel.space
    numbers = [values[each.name] for each in space.scalars] + values["_passed"]
    count = len(numbers) - len(set(numbers)) + sum(values[axis] < 2 for axis in space.axes)
    count += sum(values[each.name] == 0 for each in space.scalars)
    for tensor in (each for each in space.inputs if not each._own_layers):
        array = values[tensor.name]
        count += array is None or _is_dull(array) or not _has_both_signs(array)
    if kernel.reference:
        count += sum(map(_is_dull, expected_outputs(kernel, kernel.reference, values).values()))
    return int(count)


def _is_dull(array: Array) -> bool:
    _, counts = np.unique(array, return_counts=True)
    return array.size < 2 or counts.max() > array.size / 2


def _has_both_signs(array: Array) -> bool:
    """By the top bit, which is where a signed type and an unsigned one differ."""
    return bool(1 / 3 <= np.mean(array.view(f"i{array.itemsize}") < 0) <= 2 / 3)
