"""Judges a pooling result, and blames each wrong element on one requirement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from npucheck.apis.pooling import _kernels
from npucheck.apis.pooling._kernels import ACCUMULATOR_LIMIT, saturate
from npucheck.apis.pooling._profile import Profile
from npucheck.apis.pooling._requirements import SCOPES, AverageScope, MaxScope, PoolScope
from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._own_judge import Judge
from npucheck.search._formula import Values

_MOTION = ("window", "start", "stride", "outputs")


@dataclass
class _Answer:
    """The right output before saturation, and the elements that put a special rule to the test."""

    unsaturated: Array
    special: dict[Requirement, Array] = field(default_factory=dict)
    totals: Array | None = None


class PoolJudge(Judge):
    scope: PoolScope

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.scope = SCOPES[kernel.symbol]

    def exact_outputs(self, values: Values) -> dict[str, Array]:
        return {"Y": self._expected(values, self._answer(values))[0]}

    def compare(self, case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
        values = self.kernel.space.values(case.args, profile)
        shape = values["_shapes"]["Y"]
        count, outputs = math.prod(shape), {}
        for name in ("Y", "Y_with", "Y_after") if case.args.get("also_with") else ("Y",):
            y = result.get(name)
            if not (isinstance(y, np.ndarray) and y.dtype == np.int8 and y.size == count):
                judgement.fail(self.scope.value, f"{name} should be {count} int8 values")
                return
            outputs[name] = y.reshape(shape)
        if len(outputs) == 1 or self._compare_runs(values, outputs, judgement):
            self._compare_values(values, outputs["Y"], judgement)

    def _answer(self, values: Values) -> _Answer:
        if isinstance(self.scope, AverageScope):
            return _average(values, self.scope)
        pairs = [(values[f"{name}_down"], values[f"{name}_across"]) for name in _MOTION]
        maxima = _kernels.maxima(values["X"], *pairs)
        return _Answer(maxima, {self.scope.saturation: maxima == -128})

    def _expected(self, values: Values, answer: _Answer) -> tuple[Array, Array | None]:
        """And the elements that the call is to write, unless that is all of them."""
        expected = saturate(answer.unsaturated, values["profile"].is_symmetric(self.kernel.symbol))
        covered = self.kernel.jobs.covered(values) if self.kernel.jobs else None
        if covered is not None:
            expected[~covered] = (values["fill"] + 128) % 256 - 128
        return expected, covered

    def _may_over_read(self, values: Values) -> bool:
        return bool(self.kernel.space.inputs[0].over_read(values))

    def _compare_runs(
        self, values: Values, outputs: dict[str, Array], judgement: Judgement
    ) -> bool:
        scope = self.scope
        if not judgement.equal(scope.repeatable, "Y_after", outputs["Y_after"], outputs["Y"]):
            return False
        if isinstance(scope, MaxScope) and not values["varies_end"]:
            return judgement.equal(scope.dilation, "Y_with", outputs["Y_with"], outputs["Y"])
        blamed = scope.over_read if self._may_over_read(values) else scope.in_bounds
        return judgement.equal(blamed, "Y_with", outputs["Y_with"], outputs["Y"])

    def _compare_values(self, values: Values, actual: Array, judgement: Judgement) -> None:
        scope, jobs, answer = self.scope, self.kernel.jobs, self._answer(values)
        expected, covered = self._expected(values, answer)
        if covered is not None:
            judgement.checked.add(scope.region)
        general = scope.tiling if jobs and values["job_count"] > 1 else scope.value
        if actual.tobytes() == expected.tobytes():
            judgement.checked.add(general)
            for rule, cells in answer.special.items():
                if np.count_nonzero(cells if covered is None else cells & covered):
                    judgement.checked.add(rule)
            return

        covered = np.ones(actual.shape, bool) if covered is None else covered
        wrong = actual != expected
        marked = partial(Difference, "Y", expected, actual, fill=values["fill"] & 0xFF)
        judgement.checked.update(
            rule
            for rule, cells in {**answer.special, general: covered}.items()
            if (cells & covered).any() and not (cells & covered & wrong).any()
        )
        if (wrong & ~covered).any():
            judgement.differ(scope.region, marked(wrong & ~covered))
        for rule, cells, rivals in self._blame(values, general, answer, actual, covered):
            if cells.any() and rule not in judgement.violations:
                judgement.differ(rule, marked(cells))
                judgement.add_alternatives(rule, rivals)

    def _blame(
        self,
        values: Values,
        general: Requirement,
        answer: _Answer,
        actual: Array,
        covered: Array,
    ) -> Iterator[tuple[Requirement, Array, list[Requirement]]]:
        """A rule, the wrong elements that count against it, and what else may have caused them."""
        scope, symmetric = self.scope, values["profile"].is_symmetric(self.kernel.symbol)
        wrong = covered & (actual != saturate(answer.unsaturated, symmetric))
        other_floor = wrong & (answer.unsaturated <= -128) & (actual <= -127)
        unexplained = wrong & ~other_floor
        plainer = [scope.value]
        explained, lookalikes = {}, {}
        if isinstance(scope, AverageScope):
            lookalikes = _explanations(values, scope, answer, actual, symmetric)
            for rule, cells in lookalikes.items():
                explained[rule] = unexplained & cells
                unexplained &= ~cells
            # It would explain any value at all.
            del lookalikes[scope.accumulator]
            sound = not unexplained.any() and _sum_is_sound(
                values, answer, actual, covered, symmetric
            )
        else:
            plainer += self._what_max_ignores(values, actual[wrong])
            sound = not (values["X"] == -127).any()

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

    def _what_max_ignores(self, values: Values, wrong: Array) -> Iterator[Requirement]:
        """The rules on what must not matter, where it could have led to these values."""
        scope, dilation = self.scope, (values["dilation_down"], values["dilation_across"])
        if isinstance(scope, MaxScope) and dilation != (1, 1):
            yield scope.dilation
        if self._may_over_read(values) and (wrong == values["past_end"]).all():
            yield scope.over_read


def _sum_is_sound(
    values: Values, answer: _Answer, actual: Array, covered: Array, symmetric: bool
) -> bool:
    """Whether this result shows that its misses do not come from summing wrongly.

    It can where the channels' totals are a few steps of the scale apart. Two right outputs that
    differ then pin the sum to a rounding boundary. Or else there is one unscaled pixel, and all
    that a sum can get wrong is to lose it or the bias.
    """
    assert answer.totals is not None
    x, bias, scale, shift = (values[key] for key in ("X", "bias", "scale", "shift"))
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


def _average(values: Values, scope: AverageScope) -> _Answer:
    totals, saturated = _kernels.accumulate(values["X"], values["bias"], values["scale"])
    shift = values["shift"]
    rounded = _kernels.rounding_shift(totals, shift)
    visible = np.abs(rounded) <= 127
    special = {scope.accumulator: saturated}
    if shift:
        half = 1 << (shift - 1)
        special[scope.halves_up] = visible & (totals & (2 * half - 1) == half)
        special[scope.rounding_overflow] = totals > ACCUMULATOR_LIMIT - half
    else:
        special[scope.shift_zero] = visible
    special[scope.saturation] = ~visible
    return _Answer(rounded, special, totals)


def _explanations(
    values: Values, scope: AverageScope, answer: _Answer, actual: Array, symmetric: bool
) -> dict[Requirement, Array]:
    """For each special rule, the elements that look as they would if it alone were broken."""
    assert answer.totals is not None
    totals, rounded, special = answer.totals, answer.unsaturated, answer.special
    shift = values["shift"]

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
