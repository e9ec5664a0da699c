"""From the tallies of a model's layers to their rows in the report."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.tflite.models._graph import Layer, Tensor
from npucheck.config._waivers import Waiver
from npucheck.models._survey import Survey
from npucheck.models._translation import LayerCall
from npucheck.report._layers import in_words, unchecked_groups
from npucheck.report._model import LayerFailure, LayerResult, ModelInfo, Verdict, WaiverResult
from npucheck.report._outline import NOT_SELECTED
from npucheck.verdict._blame import Blame, answer_for
from npucheck.verdict._plan import Plan
from npucheck.verdict._skips import are_enough
from npucheck.verdict._tally import LayerNotes, Tally
from npucheck.wire._hello import Hello

_PAIRS = {
    "window": ("FilterHeight", "FilterWidth"),
    "stride": ("StrideH", "StrideW"),
    "dilation": ("DilationHFactor", "DilationWFactor"),
}
_PADDINGS = {0: "SAME", 1: "VALID"}
_ACTIVATIONS = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6", 4: "TANH", 5: "SIGN_BIT"}


def judge_layers(
    survey: Survey, tally: Tally, blames: Mapping[str, Blame], plan: Plan, hello: Hello | None
) -> ModelInfo:
    tallies = {each.layer.index: each for each in tally.of_layers if each.layer}
    rows = []
    for layer in survey.model.layers:
        row, call = (
            unchecked_layer(layer, survey.reasons.get(layer.index)),
            survey.calls.get(layer.index),
        )
        row.work = survey.work[layer.index]
        is_left_out = call is not None and not any(map(plan.selects, call.requirements))
        row.owed = layer.index in survey.owed and not is_left_out
        if call:
            row.function = call.case.call
            if (own := tallies.get(layer.index)) and own.layer:
                _fill(row, own, own.layer, blames, plan)
            else:
                row.verdict, row.reason = _why_untried(call, plan, hello)
        rows.append(row)
    unit = hello.cost_unit if hello and any(row.cost is not None for row in rows) else None
    unchecked = sum(survey.work[row.index] for row in rows if not row.checked)
    return ModelInfo.model_validate(
        {
            "file": survey.name,
            "sha256": survey.model.sha256,
            "cost_unit": unit,
            "layers": rows,
            "unchecked_share": unchecked / max(1, sum(survey.work.values())),
        }
    )


def waive_layers(model: ModelInfo, waivers: Iterable[Waiver], plan: Plan) -> list[WaiverResult]:
    """Note its waiver in each unchecked layer that has one, and say how the waivers fared."""
    results = []
    for waiver in waivers:
        if not (waiver.operator and waiver.holds_on(plan.target)):
            continue
        named = [row for row in model.layers if waiver.names_layer(row.operator, row.index)]
        excused = [row for row in named if not row.checked]
        for row in excused:
            row.waiver = row.waiver or waiver.reason
        results.append(
            WaiverResult(
                requirement=in_words(waiver.operator, waiver.layers or ()),
                reason=waiver.reason,
                status="applied" if excused else "matches-nothing",
            )
        )
    return results


def layers_owed(model: ModelInfo) -> list[str]:
    """A sentence for each kind of layer that keeps the run from passing."""
    owed = [row for row in model.layers if row.owed and not (row.checked or row.waiver)]
    computer = "The runtime" if model.runtime_ran else "CMSIS-NN"
    return [
        f"{computer} computes {which}, which went unchecked: {reason}. To accept that, add a "
        "waiver with its `operator`."
        for which, reason in unchecked_groups(owed)
    ]


def unchecked_layer(layer: Layer, reason: str | None) -> LayerResult:
    def shapes(tensors: tuple[Tensor | None, ...]) -> list[str]:
        return [f"{each.dtype}{list(each.shape)}" for each in tensors if each]

    return LayerResult(
        index=layer.index,
        operator=layer.operator,
        name=layer.outputs[0].name if layer.outputs else "",
        inputs=shapes(layer.inputs),
        outputs=shapes(layer.outputs),
        settings=_settings(layer.options),
        verdict="not-tested",
        reason=reason,
        checked=False,
    )


def _settings(options: Mapping[str, Any]) -> str:
    """Heights come before widths."""
    words = []
    for name, (height, width) in _PAIRS.items():
        if height in options and (name != "dilation" or options[height] * options[width] > 1):
            words.append(f"{name} {options[height]}x{options[width]}")
    if padding := _PADDINGS.get(options.get("Padding", -1)):
        words.append(f"{padding} padding")
    if activation := _ACTIVATIONS.get(options.get("FusedActivationFunction", 0)):
        words.append(activation)
    return ", ".join(words)


def _why_untried(call: LayerCall, plan: Plan, hello: Hello | None) -> tuple[Verdict, str]:
    needs = call.requirements[0].needs
    if hello and (missing := [symbol for symbol in needs if symbol not in hello.symbols]):
        return "not-implemented", f"the implementation has no {', '.join(missing)}"
    selected = any(map(plan.selects, call.requirements))
    return "not-tested", "the run stopped early" if selected else NOT_SELECTED


def _fill(
    row: LayerResult, own: Tally, notes: LayerNotes, blames: Mapping[str, Blame], plan: Plan
) -> None:
    row.cases = own.cases.total()
    row.cost, row.stack_bytes, row.stack_under = notes.cost, notes.stack_bytes, notes.stack_under
    row.scratch_bytes = notes.scratch_bytes
    row.failures = _failures(own, notes, blames, plan)
    verdicts = {each.verdict for each in row.failures}
    row.reason = next(_gaps(own, notes, row.function or ""), None)
    compared = _compared(own, row.function or "")
    row.checked = "fail" in verdicts or (
        compared > 0 and are_enough(compared, notes.inputs - compared) and not own.unfinished
    )
    if "fail" in verdicts:
        row.verdict = "fail"
    elif own.errors:
        row.verdict = "error"
    elif "not-tested" in verdicts:
        row.reason = "it broke a requirement that was not selected"
    elif not row.reason:
        row.verdict = "waived" if verdicts else "pass"


def _gaps(own: Tally, notes: LayerNotes, symbol: str) -> Iterator[str]:
    """What kept the layer from being judged on all of its inputs."""
    judged = own.cases.total()
    yield from own.errors.values()
    if notes.obstacle:
        unjudged = f"for {notes.inputs - judged} of its {notes.inputs} inputs, " * bool(judged)
        yield unjudged + notes.obstacle
    if own.unfinished:
        yield own.untestable.get(min(own.unfinished), "the run stopped early")
    if judged < notes.inputs:
        yield f"only {judged} of its {notes.inputs} inputs were judged"
    compared = _compared(own, symbol)
    if not compared or not are_enough(compared, judged - compared):
        yield "another failure kept its values from being judged"


def _compared(own: Tally, symbol: str) -> int:
    """The inputs on which the layer's answer was judged."""
    scope = API.scopes[symbol]
    of_values = filter(None, (scope.values, *(each.requirement for each in scope.rules)))
    return max((own.checked[requirement.id] for requirement in of_values), default=0)


def _failures(
    own: Tally, notes: LayerNotes, blames: Mapping[str, Blame], plan: Plan
) -> list[LayerFailure]:
    found: dict[tuple[str, Verdict], LayerFailure] = {}
    for _, failures in sorted(own.failures.items()):
        name, verdict = key = answer_for(failures.kind, blames, plan)
        message = notes.messages.get(failures.kind.slot)
        first = LayerFailure(requirement=name, verdict=verdict, cases=0, message=message)
        found.setdefault(key, first).cases += failures.count
    return list(found.values())
