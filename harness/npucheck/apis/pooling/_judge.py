"""Judges a pooling result, and lays each wrong element at the door of one requirement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from npucheck.apis.pooling import _arguments, _kernels, _preconditions
from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT, saturate
from npucheck.apis.pooling._preconditions import require
from npucheck.apis.pooling._profile import Profile
from npucheck.apis.pooling._requirements import SCOPES, AverageScope, MaxScope, PoolScope
from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement

_MOST_WORK = 2**24
_MOST_JOBS = 4096


@dataclass
class _Answer:
    """The right output before saturation, and the elements that put a special rule to the test."""

    unsaturated: Array
    special: dict[Requirement, Array] = field(default_factory=dict)
    totals: Array | None = None


def _window(case: Case) -> tuple[Any, Any, Any]:
    window = case.args["pooling_window"]
    return window["shape"], window["start"], window["stride"]


def require_defined(case: Case, profile: Profile) -> None:
    x = case.args["X"]
    _preconditions.require_image(x)
    require(x.size <= _MOST_WORK, "X has at most 2^24 elements")
    shape = _arguments.y_shape(case)
    if _arguments.is_max(case):
        window = _window(case)
        require(shape[2] == x.shape[2], "Y has as many channels as X")
        _preconditions.require_window(x, *window)
        _preconditions.require_output(x, *window, shape[:2])
        work = math.prod(shape) * math.prod(window[0])
        require(work <= _MOST_WORK, "the windows hold at most 2^24 elements in all")
    else:
        _preconditions.require_arithmetic(case.args["bias"], case.args["scale"], case.args["shift"])
    require(
        _arguments.largest_size(case) <= profile.max_size,
        f"no size or stride is above {profile.max_size}, the profile's max_size",
    )
    jobs = _arguments.jobs(case)
    require(len(jobs) <= _MOST_JOBS, f"a case has at most {_MOST_JOBS} jobs")
    for start, size in jobs:
        _preconditions.require_job(shape, start, size)


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    scope = SCOPES[case.call]
    shape = _arguments.y_shape(case)
    count = math.prod(shape)
    outputs = {}
    for name in _arguments.runs(case):
        y = result.get(name)
        if not (isinstance(y, np.ndarray) and y.dtype == np.int8 and y.size == count):
            judgement.fail(scope.value, f"{name} should be {count} int8 values")
            return
        outputs[name] = y.reshape(shape)
    if len(outputs) == 1 or _compare_runs(case, scope, outputs, judgement):
        _compare_values(case, scope, outputs["Y"], profile.is_symmetric(case.call), judgement)


def _compare_runs(
    case: Case, scope: PoolScope, outputs: dict[str, Array], judgement: Judgement
) -> bool:
    if not judgement.equal(scope.repeatable, "Y_after", outputs["Y_after"], outputs["Y"]):
        return False
    if isinstance(scope, MaxScope) and "dilation" in case.args["also_with"]:
        return judgement.equal(scope.dilation, "Y_with", outputs["Y_with"], outputs["Y"])
    blamed = scope.over_read if _arguments.over_read(case) else scope.in_bounds
    return judgement.equal(blamed, "Y_with", outputs["Y_with"], outputs["Y"])


def _compare_values(
    case: Case, scope: PoolScope, actual: Array, symmetric: bool, judgement: Judgement
) -> None:
    if isinstance(scope, AverageScope):
        answer = _average(case, scope)
    else:
        answer = _Answer(_kernels.maxima(case.args["X"], *_window(case), actual.shape[:2]))
    unsaturated = answer.unsaturated
    answer.special[scope.saturation] = (unsaturated <= -128) | (unsaturated > 127)
    expected = saturate(unsaturated, symmetric)

    jobs = _arguments.jobs(case)
    covered = np.full(actual.shape, not jobs)
    for job in jobs:
        covered[_kernels.region(*job)] = True
    if jobs and not covered.all():
        expected[~covered] = _arguments.fill(case)
        judgement.checked.add(scope.region)
    general = scope.tiling if len(jobs) > 1 else scope.value
    if actual.tobytes() == expected.tobytes():
        judgement.checked.add(general)
        judgement.checked.update(
            rule for rule, cells in answer.special.items() if np.count_nonzero(cells & covered)
        )
        return

    wrong = actual != expected
    marked = partial(Difference, "Y", expected, actual, fill=_arguments.fill(case) & 0xFF)
    judgement.checked.update(
        rule
        for rule, cells in {**answer.special, general: covered}.items()
        if (cells & covered).any() and not (cells & covered & wrong).any()
    )
    if (wrong & ~covered).any():
        judgement.differ(scope.region, marked(wrong & ~covered))
    for rule, cells, rivals in _blame(case, general, answer, actual, covered, symmetric):
        if cells.any() and rule not in judgement.violations:
            judgement.differ(rule, marked(cells))
            judgement.add_alternatives(rule, rivals)


def _blame(
    case: Case,
    general: Requirement,
    answer: _Answer,
    actual: Array,
    covered: Array,
    symmetric: bool,
) -> Iterator[tuple[Requirement, Array, list[Requirement]]]:
    """A rule, the wrong elements that count against it, and what else may have caused them."""
    scope = SCOPES[case.call]
    wrong = covered & (actual != saturate(answer.unsaturated, symmetric))
    other_floor = wrong & (answer.unsaturated <= -128) & (actual <= -127)
    unexplained = wrong & ~other_floor
    plainer = [scope.value]
    explained, lookalikes = {}, {}
    if isinstance(scope, AverageScope):
        lookalikes = _explanations(case, scope, answer, actual, symmetric)
        for rule, cells in lookalikes.items():
            explained[rule] = unexplained & cells
            unexplained &= ~cells
        # It would explain any value at all.
        del lookalikes[scope.accumulator]
        sound = not unexplained.any() and _sum_is_sound(case, answer, actual, covered, symmetric)
    else:
        plainer += _what_max_ignores(case, scope, actual[wrong])
        sound = not (case.args["X"] == -127).any()

    def rivals(cells: Array) -> list[Requirement]:
        special = [rule for rule, its in lookalikes.items() if its[cells].all()]
        if general is not scope.value:
            special.append(scope.region)  # One job may have written over another's.
        return special if sound else plainer + special

    # Nothing but its saturation lets a symmetric build give -128.
    yield scope.saturation, other_floor, [] if symmetric else rivals(other_floor)
    # Beside a miss that no special rule explains, those that one would are taken for chance.
    if unexplained.any():
        yield general, unexplained, plainer
    else:
        yield from ((rule, cells, rivals(cells)) for rule, cells in explained.items())


def _what_max_ignores(case: Case, scope: PoolScope, misses: Array) -> Iterator[Requirement]:
    """The rules on what must not matter, where it could have led to these values."""
    run = _arguments.runs(case)["Y"]
    if isinstance(scope, MaxScope) and list(run["dilation"]) != _arguments.NO_DILATION:
        yield scope.dilation
    if _arguments.over_read(case) and (misses == run["past_end"]).all():
        yield scope.over_read


def _sum_is_sound(
    case: Case, answer: _Answer, actual: Array, covered: Array, symmetric: bool
) -> bool:
    """Whether this result shows that its misses do not come from summing wrongly.

    It can where the channels' totals are a few steps of the scale apart. Two right outputs that
    differ then pin the sum to a rounding boundary. Or else there is one unscaled pixel, and all
    that a sum can get wrong is to lose it or the bias.
    """
    assert answer.totals is not None
    x, bias, scale, shift = (case.args[key] for key in ("X", "bias", "scale", "shift"))
    if not 0 < np.ptp(answer.totals[covered]) <= 3 * abs(scale):
        return False
    right = covered & (actual == saturate(answer.unsaturated, symmetric))
    if len(np.unique(actual[right])) > 1:
        return True
    if x.size > x.shape[2] or scale != 1:
        return False
    for term in (np.full(x.size, bias, np.int64), x.ravel().astype(np.int64)):
        if (actual == saturate(_kernels.rounding_shift(term, shift), symmetric))[covered].all():
            return False
    return True


def _average(case: Case, scope: AverageScope) -> _Answer:
    args = case.args
    totals, saturated = _kernels.accumulate(args["X"], args["bias"], args["scale"])
    shift = args["shift"]
    rounded = _kernels.rounding_shift(totals, shift)
    visible = np.abs(rounded) <= 127
    special = {scope.accumulator: saturated}
    if shift:
        half = 1 << (shift - 1)
        special[scope.halves_up] = visible & (totals & (2 * half - 1) == half)
        special[scope.rounding_overflow] = totals > ACCUMULATOR_LIMIT - half
    else:
        special[scope.shift_zero] = visible
    return _Answer(rounded, special, totals)


def _explanations(
    case: Case, scope: AverageScope, answer: _Answer, actual: Array, symmetric: bool
) -> dict[Requirement, Array]:
    """For each special rule, the elements that look as they would if it alone were broken."""
    assert answer.totals is not None
    totals, rounded, special = answer.totals, answer.unsaturated, answer.special
    shift = case.args["shift"]

    def looks_like(*candidates: Array) -> Array:
        matches: Array = np.any([actual == saturate(each, symmetric) for each in candidates], 0)
        return matches

    saturated = special[scope.accumulator]
    found = {scope.accumulator: saturated}
    if shift:
        nudged = totals + (1 << (shift - 1))
        found[scope.halves_up] = (nudged % (1 << shift) == 0) & looks_like(rounded - 1)
        if (found[scope.halves_up] & (actual != saturate(rounded, symmetric)) & ~saturated).any():
            found[scope.accumulator] = saturated & ~found[scope.halves_up]
        found[scope.rounding_overflow] = special[scope.rounding_overflow] & looks_like(
            nudged.astype(np.int32) >> shift, np.minimum(nudged, ACCUMULATOR_LIMIT) >> shift
        )
    else:
        # `1 << (shift - 1)` is 2^31 on processors that take a shift count modulo 32.
        found[scope.shift_zero] = looks_like(
            totals + 1, totals + 2**31, totals - 2**31, (totals + 2**31).astype(np.int32)
        )
    found[scope.saturation] = special[scope.saturation] & (
        looks_like(rounded.astype(np.int8), rounded.astype(np.int16))
        | (np.abs(saturate(rounded, symmetric).astype(int) - actual) == 1)
    )
    return found
