"""Tries a user's declaration on a few calls, so that most mistakes show before any build."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from npucheck.core._case import Case
from npucheck.core._errors import SetupError, unknown
from npucheck.core._judgement import Judgement
from npucheck.core._validation import Table
from npucheck.kernel._client import buffers_of
from npucheck.kernel._expected import ignored
from npucheck.kernel._judge import KernelScope, expected_outputs
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._strategy import draw_case, first_case
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values
from npucheck.search._origin import Origin

_TRIAL_CASES = 24

Mistakes = Iterator[tuple[Origin, str]]


def try_out(scope: KernelScope) -> None:
    """Raises SetupError."""
    kernel = scope.kernel
    try:
        for place, problem in _mistakes(scope):
            raise place.mistake(problem)
    except SetupError:
        raise
    except Exception as error:
        raise kernel.family.origin.mistake(
            f"a formula of {kernel.symbol}, or its `draw` or `adjust`, gave a value of the wrong "
            f"kind ({type(error).__name__}: {error})"
        ) from error


def _mistakes(scope: KernelScope) -> Mistakes:
    kernel, profile, dice = scope.kernel, Table(), Dice(0, 256)
    yield from _without_effect(kernel)
    first = first_case(kernel, profile)
    cases = [first, *filter(None, (draw_case(kernel, profile, dice) for _ in range(_TRIAL_CASES)))]
    for case in cases:
        values = kernel.space.values(case.args, profile)
        yield from _in_conditions(kernel, values)
        yield from _in_buffers(kernel, values)
        if kernel.reference:
            one, other = (expected_outputs(kernel, kernel.reference, values) for _ in range(2))
            if any(one[name].tobytes() != other[name].tobytes() for name in one):
                problem = f"the reference of {kernel.symbol} gave two answers to one call"
                yield kernel.reference.origin, problem
    if scope.values and all(_anything_passes(scope, case, profile) for case in cases):
        problem = f"no answer of {kernel.symbol} could fail: its tolerance allows every value"
        yield kernel.family.origin, f"{problem}, or its outputs are empty or ignored"


def _without_effect(kernel: Kernel) -> Mistakes:
    family, outputs = kernel.family, [each.name for each in kernel.outputs]
    if (kernel.reference or kernel.twin) and not outputs:
        yield family.origin, f"{kernel.symbol} has a reference, but no Output or InOut to compare"
    for name in family.tolerance if isinstance(family.tolerance, Mapping) else ():
        if name not in outputs:
            yield family.origin, f"the tolerance is for an {unknown('output', str(name), outputs)}"
    for each in kernel.space.scalars:
        in_range = each.low <= each.plain <= each.high
        if not (each.plain in each.choices if each.choices else in_range):
            yield each.origin, f"plain={each.plain} is not among the values of {each.name}"


def _in_conditions(kernel: Kernel, values: Values) -> Mistakes:
    """A tuple or a string is always true, so it would keep no call out."""
    origin, written = kernel.family.origin, kernel.family.requires
    conditions: Any = written if isinstance(written, list | tuple) else [written]
    for condition in conditions:
        found = Formula(condition, "a condition in `requires`", origin)(values)
        if not isinstance(found, int | float | np.generic | np.ndarray):
            problem = f"a condition in `requires` gave {found!r:.40}, and not true or false"
            yield origin, f'{problem}. Write several as a list: ["a > 1", "b > 1"]'


def _in_buffers(kernel: Kernel, values: Values) -> Mistakes:
    for each in kernel.space.inputs:
        if values[each.name] is None and not each.optional:
            yield kernel.family.origin, f"`adjust` gave None for {each.name}, which is not optional"
    for each in kernel.space.tensors:
        slack = each.over_read(values)
        if not isinstance(slack, int | np.integer) or slack < 0:
            yield each.origin, f"{each.over_read.role} is {slack!r:.40}, not whole bytes"
    for each in kernel.outputs:
        if each.ignore:
            ignored(each.ignore, values["_shapes"][each.name], values)
    buffers_of(kernel, {**values, "in_place": bool(kernel.shared)})


def _anything_passes(scope: KernelScope, case: Case, profile: Table) -> bool:
    """Whether both the least and the greatest value of its type would do for every element."""
    shapes, judgement = scope.kernel.space.values(case.args, profile)["_shapes"], Judgement()
    outputs = scope.kernel.outputs
    least, greatest = (
        {e.name: np.full(shapes[e.name], e.ctype.limits[end], e.ctype.dtype) for e in outputs}
        for end in (0, 1)
    )
    twin = {name: np.zeros_like(array) for name, array in least.items()}
    with np.errstate(all="ignore"):
        for result in (least, greatest):
            scope.compare(case, {**result, "twin": twin}, profile, judgement)
    return not judgement.violations
