"""A declared kernel's requirements, and the judging of one of its results."""

from collections.abc import Mapping

import numpy as np

from npucheck.core._case import Array, Case, Result, is_real
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Level, Requirement, Scope
from npucheck.kernel._expected import bound_of, expected_outputs, without_ignored
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._own_judge import Judge
from npucheck.kernel._recheck import Recheck
from npucheck.kernel._rules import AllowedStatus, Alternative, Finer, Refusal, Rule, Special
from npucheck.kernel._unwritten import note_unwritten
from npucheck.search._formula import Formula, Values
from npucheck.search._space import Point

__all__ = ["OK", "KernelScope", "expected_outputs"]

OK = "OK"


class KernelScope(Scope, Judge):
    """`values` is None for a kernel with no reference, and `succeeds` for one with no status."""

    def __init__(self, api: str, kernel: Kernel, document: str) -> None:
        family, twin = kernel.family, kernel.twin
        aligned = [
            f"{t.name} to {t.align} bytes" for t in kernel.space.tensors if t.states_alignment
        ]
        super().__init__(
            f"{api}.{family.name or kernel.symbol}",
            document=family.source or document,
            needs=kernel.own_symbols,
            alignment=f"aligned as declared ({', '.join(aligned)})" if aligned else None,
            reads_apart=family.lenient,
        )
        self.kernel = kernel
        self.scope = self
        self.succeeds = self.values = self.in_place = self.blocks = None
        self.twin_scope: KernelScope | None = None
        self.is_twin = False
        self.recheck: Recheck | None = None
        if kernel.status or kernel.checked_steps:
            rule = self.should if family.lenient else self.must
            self.succeeds = rule("succeeds", "A valid call returns success.")
        twin_symbols = tuple(s for s in twin.own_symbols if s not in self.needs) if twin else ()
        if kernel.outputs and (twin or kernel.reference):
            self.values = self.must(
                "values", family.text or _usual_text(kernel), needs=twin_symbols
            )
            if kernel.shared and not any(rule.when == "in_place" for rule in family.rules):
                output, source = (kernel.buffers[index].name for index in kernel.shared)
                text = f"The result is also right when {output} is the same memory as {source}."
                self.in_place = self.must("in-place", text, needs=twin_symbols)
        if kernel.stream and kernel.outputs:
            text = "The result is the same however the stream is cut into blocks."
            self.blocks = self.must("blocks", text, needs=twin_symbols)
        self.rules = [_Ruled(rule, self) for rule in family.rules]
        self._refusals = [each for each in self.rules if isinstance(each.rule, Refusal)]
        self._is_exact = self.values and not (kernel.ignoring or any(kernel.tolerances.values()))

    def inapplicable(self, profile: object) -> dict[Requirement, str]:
        return {
            each.requirement: "the profile turns it off"
            for each in self.rules
            if each.when.names == ("profile",) and not each.when({"profile": profile})
        }

    def exact_outputs(self, values: Values) -> dict[str, Array]:
        reference = self.kernel.reference
        may_refuse = self._refusals and any(each.when(values) for each in self._refusals)
        if may_refuse or not (reference and self._is_exact):
            return {}
        return expected_outputs(self.kernel, reference, values)

    def foresee(self, case: Case) -> None:
        if isinstance(point := case.args, Point):
            point.foreseen = self.exact_outputs(point.known)

    def compare(self, case: Case, result: Result, profile: object, judgement: Judgement) -> None:
        values = self.kernel.space.values(case.args, profile)
        bearing = [each for each in self.rules if each.when.on_values(values)]
        status = result.get("status", OK)
        for each in bearing:
            if isinstance(each.rule, AllowedStatus) and status in (OK, each.rule.status):
                judgement.choose(each.requirement, f"returns {self._named(status)}")
                status = OK
        refusals = [(e.requirement, e.rule.status) for e in bearing if isinstance(e.rule, Refusal)]
        if demanded := [(requirement, code) for requirement, code in refusals if code]:
            # Where several errors hold at once, any of their codes is right.
            right = any(status == code if code else status != OK for _, code in refusals)
            judgement.check(
                demanded[0][0],
                right,
                f"returned {self._named(status)}, expected {self._named(demanded[0][1])}",
            )
            return
        if refusals and status != OK:
            judgement.checked.update(requirement for requirement, _ in refusals)
            return
        if self.succeeds and not judgement.check(
            self.succeeds, status == OK, lambda: f"returned {self._named(status)}"
        ):
            return
        if (self.values or self.blocks) and result.get("twin", {}).get("status", OK) == OK:
            foreseen = None
            if isinstance(point := case.args, Point):
                foreseen, point.foreseen = point.foreseen, None
            self._compare_values(values, result, bearing, judgement, foreseen)

    def _named(self, status: str) -> str:
        return self.kernel.status.names.get(status, status) if self.kernel.status else status

    def _compare_values(
        self,
        values: Values,
        result: Result,
        bearing: list["_Ruled"],
        judgement: Judgement,
        foreseen: dict[str, Array] | None,
    ) -> None:
        kernel = self.kernel
        actual = _outputs_in(result, kernel, values)
        if kernel.reference:
            expected = foreseen or expected_outputs(kernel, kernel.reference, values)
        else:
            expected = _outputs_in(result.get("twin", {}), kernel, values)
        for each in bearing:
            expected = each.chosen(expected, actual, values, judgement)
        special = [e.requirement for e in bearing if isinstance(e.rule, (Special, Refusal))]
        special += [self.in_place] if self.in_place and values["in_place"] else []
        if self.blocks and kernel.stream and kernel.stream.is_cut(values):
            special.append(self.blocks)
        if not (special or self.values):
            return
        blamed, *others = [*special, self.values] if self.values else special
        if not _agree(blamed, actual, expected, kernel.tolerances, values, judgement):
            if self.recheck:
                self.recheck.require_same(kernel, values, expected)
            note_unwritten(kernel, judgement, blamed, actual, expected)
            if self.twin_scope or kernel.control is kernel:
                others.append((self.twin_scope or self).repeatable)
            if others:
                judgement.add_alternatives(blamed, others)
            return
        judgement.checked.update(others)
        for each in bearing:
            if isinstance(each.rule, Finer):
                finer = expected_outputs(kernel, each.reference, values) if each.reference else None
                tolerances = dict.fromkeys(actual, each.tolerance)
                _agree(each.requirement, actual, finer or expected, tolerances, values, judgement)


class _Ruled:
    def __init__(self, rule: Rule, scope: KernelScope) -> None:
        kernel, names = scope.kernel, [*scope.kernel.space.names, "null", "in_place", "expected"]
        self.rule = rule
        self._kernel = kernel
        self.requirement = scope.add(rule.name, Level(rule.level), rule.text, rule.source)
        self.when = Formula(rule.when, rule.name, kernel.origin)
        self.when.require_names(names)
        self.reference = kernel.space.formula(getattr(rule, "reference", None), rule.name, names)
        self.tolerance = kernel.space.formula(
            getattr(rule, "tolerance", 0) or None, rule.name, names
        )

    def chosen(
        self,
        usual: dict[str, Array],
        actual: dict[str, Array],
        values: Values,
        judgement: Judgement,
    ) -> dict[str, Array]:
        """The answer to expect: an Alternative's, if the device gave that."""
        if not (isinstance(self.rule, Alternative) and self.reference):
            return usual
        answers = usual, expected_outputs(self._kernel, self.reference, values)
        given = [
            all(np.array_equal(each[name], actual[name]) for name in actual) for each in answers
        ]
        if given[0] != given[1]:
            judgement.choose(self.requirement, self.rule.choices[given[1]])
        return answers[given[1]]


def _outputs_in(result: Result, kernel: Kernel, values: Values) -> dict[str, Array]:
    for output in kernel.outputs:
        array, shape = result.get(output.name), values["_shapes"][output.name]
        if array is None or (array.dtype, array.shape) != (output.ctype.dtype, shape):
            raise ValueError(f"the result needs {output.name}: {output.ctype.dtype}{list(shape)}")
    outputs = {output.name: result[output.name] for output in kernel.outputs}
    return without_ignored(kernel, outputs, values) if kernel.ignoring else outputs


def _agree(
    requirement: Requirement,
    actual: Mapping[str, Array],
    expected: Mapping[str, Array],
    tolerances: Mapping[str, Formula | None],
    values: Values,
    judgement: Judgement,
) -> bool:
    for name, found in actual.items():
        tolerance, wanted = tolerances[name], expected[name]
        if tolerance is None and not is_real(found.dtype):
            agrees = judgement.equal(
                requirement, name, found, wanted.astype(found.dtype, copy=False)
            )
        else:
            wanted = (wanted if tolerance else wanted.astype(found.dtype)).astype(np.float64)
            bound = bound_of(tolerance, wanted, values) if tolerance else 0.0
            agrees = _within(requirement, name, found, wanted, bound, judgement)
        if not agrees:
            return False
    return True


def _within(
    requirement: Requirement,
    name: str,
    found: Array,
    wanted: Array,
    bound: Array | float,
    judgement: Judgement,
) -> bool:
    """Any NaN agrees with any other, and an infinity with itself."""
    is_finite = np.isfinite(wanted)
    if is_finite.all():
        return judgement.within(requirement, name, found, wanted, bound)
    alike = ~is_finite & ((found == wanted) | (np.isnan(found) & np.isnan(wanted)))
    bounds = np.where(is_finite, bound, 0)
    wrong = ~(alike | (np.abs(found - wanted) <= bounds))
    if wrong.any():
        return judgement.differ(requirement, Difference(name, wanted, found, wrong, bounds))
    return judgement.within(
        requirement, name, found[is_finite], wanted[is_finite], bounds[is_finite]
    )


def _usual_text(kernel: Kernel) -> str:
    names = " and ".join(each.name for each in kernel.outputs)
    verb = "agrees" if len(kernel.outputs) == 1 else "agree"
    leeway = "to within the tolerance" if any(kernel.tolerances.values()) else "exactly"
    return (
        f"{names} {verb} with {kernel.twin.symbol if kernel.twin else 'the reference'}, {leeway}."
    )
