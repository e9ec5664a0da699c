"""Judges each layer on the inputs that the device gave it, so that no difference spreads."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.tflite._cases import Job, is_only_loaded, job_of
from npucheck.apis.tflite._client import CONVERSION, OUT_OF_MEMORY
from npucheck.apis.tflite._marks import GRAPHS, mark
from npucheck.apis.tflite._profile import Profile
from npucheck.apis.tflite._requirements import (
    GRAPH,
    GRAPH_CALL,
    MODEL,
    MODEL_CALL,
    REFUSALS,
    ROUNDING,
    RUNS,
    SAME_OUTPUTS,
    SCOPES,
    values_of,
)
from npucheck.apis.tflite._views import computed_tensors
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import CLOSE, VARIANTS, Allowed, Numerics, State
from npucheck.apis.tflite.models._operator import Operator
from npucheck.apis.tflite.models._reference import expect
from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Level, Requirement

_UNSUPPORTED = 1
_FAR_FROM_THE_USUAL = Numerics("single", "float")
_LARGEST_ORDINARY_FLOAT = 2.0**56
_STATUSES = {_UNSUPPORTED: "unsupported", OUT_OF_MEMORY: "out of memory"}

# The device's arrays at each invoke.
Invokes = Sequence[dict[Tensor, Array]]


class _Verdict(NamedTuple):
    """Of a layer under one variant. `allowed` goes by invoke and then by output."""

    numerics: Numerics
    allowed: list[tuple[Allowed, ...]]
    wrong: int


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    job = job_of(case)
    if is_only_loaded(case):
        return
    if refusal := result.get("refused"):
        _refused(case, job, result, refusal, judgement)
        return
    if case.call == MODEL_CALL:
        judgement.checked.add(RUNS)
    else:
        judgement.choose(REFUSALS, "ran")
    invokes = _by_invoke(job, result)
    verdicts = {}
    for layer, operator in zip(job.model.layers, job.operators, strict=True):
        subject = layer.index if case.call == MODEL_CALL else operator or ""
        try:
            if operator is None or layer.subgraph:
                raise UncheckableError(_why_no_reference(layer))
            if len(job.model.layers) > 1:
                _require_ordinary_floats(layer, invokes)
            verdict = verdicts[layer] = _best(layer, invokes, profile, job)
            undefined = _undefined_share(verdict)
        except UncheckableError as error:
            judgement.reached.add(mark(subject, "unjudged", str(error)))
            continue
        requirement = _requirement(job, operator)
        judgement.checked.add(requirement)
        if verdict.wrong:
            job.allowed = job.allowed or {}
            message, difference = _departure(layer, invokes, verdict, job)
            judgement.fail(requirement, message, difference)
            detail = f"{requirement.id} {message}" if case.call == MODEL_CALL else ""
            judgement.reached.add(mark(subject, "wrong", detail))
            continue
        judgement.reached.add(
            mark(subject, "right", f"{undefined:.3g}" * (case.call == MODEL_CALL))
        )
        # To try every variant is slow, so it is done for the few cases that are run twice.
        is_exact = not profile.is_close and all(each.is_exact for each in verdict.allowed[0])
        if is_exact and (case.repeat or verdict.numerics != VARIANTS[0]):
            for choice in _choices(layer, invokes, verdict.numerics):
                judgement.choose(ROUNDING, choice)
                judgement.reached.add(mark(subject, "variant", choice))
    if "inner" in result and not any(verdict.wrong for verdict in verdicts.values()):
        _compare_views(case, job, result["outputs"], invokes, verdicts, judgement)


def refusal_in_words(refusal: Result) -> str:
    status = _STATUSES.get(refusal["status"], "an error")
    return f"{refusal['step']}: {refusal['reason'] or status}"


def _requirement(job: Job, operator: Operator) -> Requirement:
    values = values_of(operator)
    return (
        SCOPES[operator.name].unusual_values
        if job.unusual and values.level is Level.MUST
        else values
    )


def _why_no_reference(layer: Layer) -> str:
    if layer.subgraph:
        return "it is in another subgraph, whose tensors cannot be read"
    return "npucheck has no reference for this operator"


def _require_ordinary_floats(layer: Layer, invokes: Invokes) -> None:
    """An earlier layer may give any, and even the square of such a number overflows."""
    floats = [each for each in layer.inputs if each and each.dtype == "float32"]
    for array in (known[each] for known in invokes for each in floats if each in known):
        if not (np.abs(array) < _LARGEST_ORDINARY_FLOAT).all():
            raise UncheckableError("its input was not a number, or was near the limit of a float")


def _undefined_share(verdict: _Verdict) -> float:
    """Of the outputs, those that may be anything. Raises UncheckableError if that is all."""
    bounded = [each for outputs in verdict.allowed for each in outputs if not each.is_exact]
    # A comparison of two numbers that are nearly equal may rightly go either way.
    bounded = [each for each in bounded if each.low.dtype != bool]
    if not (count := sum([int(np.count_nonzero(each.undefined)) for each in bounded])):
        return 0
    total = sum(each.low.size for outputs in verdict.allowed for each in outputs)
    if count == total:
        raise UncheckableError("no result is defined for its inputs")
    return count / total


def _refused(case: Case, job: Job, result: Result, refusal: Result, judgement: Judgement) -> None:
    words, operator = refusal_in_words(refusal), job.operators[0]
    if refusal["step"] == CONVERSION:
        # The runtime did not run, so this case is no evidence for it.
        judgement.checked.intersection_update(judgement.violations)
    if case.call == MODEL_CALL:
        if "outputs" in result:
            why = f"the model was refused with its inner tensors as outputs, in {words}"
            judgement.reached.update(mark(each.index, "unjudged", why) for each in job.model.layers)
        if "outputs" in result or "arena" not in case.args:
            judgement.check(RUNS, "outputs" in result, f"refused in {words}")
    elif case.call == GRAPH_CALL or operator is None:
        judgement.choose(REFUSALS, f"refused in {refusal['step']}")
        judgement.reached.add(mark(GRAPHS, "refused", words))
    elif refusal["step"] == "get_output" and refusal["status"] != _UNSUPPORTED:
        judgement.fail(_requirement(job, operator), f"the invoke succeeded, but not {words}")
        judgement.reached.add(mark(operator, "wrong"))
    else:
        judgement.choose(REFUSALS, f"refused in {refusal['step']}")
        # An arena that was chosen for being small says nothing about the operator.
        if "arena" not in case.args:
            judgement.reached.add(mark(operator, "refused", words))


def _by_invoke(job: Job, result: Result) -> Invokes:
    """Raises ValueError for a recorded result that does not fit the model."""
    model = job.model
    shown = computed_tensors(model) if "inner" in result else model.outputs
    outputs = result.get("outputs") or []
    arrays = result.get("inner") or outputs
    for tensors, given in ((shown, arrays), (model.outputs, outputs)):
        forms = [((job.invokes, *each.shape), _on_the_wire(each)) for each in tensors]
        if [(each.shape, each.dtype) for each in given] != forms:
            raise ValueError("each output has its tensor's type and shape, for each invoke")
    pairs = [*zip(model.inputs, job.inputs, strict=True), *zip(shown, arrays, strict=True)]
    return [
        {
            tensor: array[number, ...] != 0 if tensor.dtype == "bool" else array[number, ...]
            for tensor, array in pairs
        }
        for number in range(job.invokes)
    ]


def _on_the_wire(tensor: Tensor) -> str:
    return "uint8" if tensor.dtype == "bool" else tensor.dtype


def _under(
    numerics: Numerics, layer: Layer, invokes: Invokes, kept: dict[Any, Any] | None = None
) -> _Verdict:
    """Raises UncheckableError."""
    if not all(tensor in known for known in invokes for tensor in layer.outputs):
        raise UncheckableError("its outputs cannot be read")
    if kept is None:
        allowed = _allowed(numerics, layer, invokes)
    else:
        # A layer with a state may feed its output back.
        has_state = any(each and each.is_variable for each in layer.inputs)
        read = [*filter(None, layer.inputs), *(layer.outputs if has_state else ())]
        given = [known[each].tobytes() for known in invokes for each in read if each in known]
        if kept.get((layer, numerics), (None,))[0] != given:
            kept[layer, numerics] = given, _allowed(numerics, layer, invokes)
        allowed = kept[layer, numerics][1]
    wrong = 0
    for known, outputs in zip(invokes, allowed, strict=True):
        for tensor, each in zip(layer.outputs, outputs, strict=True):
            wrong += int(np.count_nonzero(each.wrong(known[tensor])))
    return _Verdict(numerics, allowed, wrong)


def _allowed(numerics: Numerics, layer: Layer, invokes: Invokes) -> list[tuple[Allowed, ...]]:
    state: State = {}
    allowed = []
    for known in invokes:
        outputs, state = expect(layer, known, numerics, state)
        allowed.append(outputs)
    return allowed


def _best(layer: Layer, invokes: Invokes, profile: Profile, job: Job) -> _Verdict:
    """Under the first variant that it passes, or else the nearest. Raises UncheckableError.

    What is exact is close enough too, though two roundings may take it further than 1.
    """
    verdicts, tensors = [], (*layer.inputs, *layer.outputs)
    for numerics in (CLOSE, *VARIANTS) if profile.is_close else VARIANTS:
        verdict = _under(numerics, layer, invokes, job.allowed)
        if not (verdict.wrong and any(each and each.is_quantized for each in tensors)):
            return verdict
        verdicts.append(verdict)
    return verdicts[0] if profile.is_close else min(verdicts, key=lambda each: each.wrong)


def _choices(layer: Layer, invokes: Invokes, best: Numerics) -> Iterator[str]:
    """What the outputs prove about the variant, which is mostly nothing."""
    try:
        if best == VARIANTS[0] and not _under(_FAR_FROM_THE_USUAL, layer, invokes).wrong:
            return
        verdicts = [_under(each, layer, invokes) for each in VARIANTS]
    except UncheckableError:
        return
    passed = [each.numerics for each in verdicts if not each.wrong]
    if len({each.rounding for each in passed}) == 1:
        yield f"{passed[0].rounding} rounding"
    precisions = {"double" if each.multiplier == "double" else "float" for each in passed}
    if len(precisions) == 1:
        yield f"multipliers in {precisions.pop()}"


def _departure(
    layer: Layer, invokes: Invokes, verdict: _Verdict, job: Job
) -> tuple[str, Difference]:
    """The first wrong output, in words and as arrays."""
    for number, (known, outputs) in enumerate(zip(invokes, verdict.allowed, strict=True), 1):
        for place, (tensor, allowed) in enumerate(zip(layer.outputs, outputs, strict=True)):
            name = f"output{place if len(outputs) > 1 else ''}"
            difference = _difference(name, known[tensor], allowed)
            if difference.wrong.any():
                where = f"layer {layer.index} ({layer.operator}): " * (len(job.model.layers) > 1)
                return f"{where}{difference}, at invoke {number}", difference
    raise AssertionError("a wrong layer has a wrong output")


def _difference(name: str, actual: Array, allowed: Allowed) -> Difference:
    wrong, expected, bound = allowed.wrong(actual), allowed.value, None
    if not (allowed.is_exact or np.array_equal(allowed.low, allowed.high)):
        middle = (allowed.low.astype(np.float64) + allowed.high) / 2
        expected, bound = np.atleast_1d(middle), np.atleast_1d(allowed.high - middle)
    arrays = (each.view(np.uint8) if each.dtype == bool else each for each in (expected, actual))
    expected, actual = map(np.atleast_1d, map(np.asarray, arrays))
    return Difference(name, expected, actual, np.atleast_1d(wrong), bound)


def _compare_views(
    case: Case,
    job: Job,
    outputs: Sequence[Array],
    invokes: Invokes,
    verdicts: dict[Layer, _Verdict],
    judgement: Judgement,
) -> None:
    """The model as it is must give what its views gave, or else what its last layers may."""
    requirement = SAME_OUTPUTS[MODEL if case.call == MODEL_CALL else GRAPH]
    judgement.checked.add(requirement)
    makers = {tensor: layer for layer in verdicts for tensor in layer.outputs}
    for place, (tensor, array) in enumerate(zip(job.model.outputs, outputs, strict=True)):
        for number, known in enumerate(invokes if tensor in invokes[0] else ()):
            actual = array[number, ...] != 0 if tensor.dtype == "bool" else array[number, ...]
            if actual.tobytes() == known[tensor].tobytes():
                continue
            allowed = Allowed(known[tensor], known[tensor])
            if layer := makers.get(tensor):
                allowed = verdicts[layer].allowed[number][layer.outputs.index(tensor)]
            difference = _difference(f"output{place}", actual, allowed)
            if difference.wrong.any():
                message = f"{difference}, at invoke {number + 1}, though each layer alone is right"
                judgement.fail(requirement, message, difference)
    if case.call == GRAPH_CALL:
        judgement.reached.add(mark(GRAPHS, "wrong" if judgement.violations else "right"))
