"""What a report says of a model's layers, in words that every format shares."""

import math
from collections import Counter
from collections.abc import Collection, Iterable

from npucheck.report._model import LayerFailure, LayerResult, ModelInfo, Report, Verdict
from npucheck.report._text import counted, ranges

_CALLED_ALONE = (
    "Each layer was called alone, with its own shapes, weights and quantization. Its cost is that "
    "of one call, and its scratch what the implementation's size query gave."
)
_RUN_WHOLE = (
    "The whole model ran in the runtime, and each layer was judged on the inputs that it got."
)
_NO_RUNTIME = "The runtime itself did not run: npucheck made TFLite Micro's calls of CMSIS-NN."
_CAUSES = {
    "runs": "the runtime refuses it",
    "no-crash": "the runtime crashes on it",
    "no-hang": "the runtime hangs on it",
    "in-bounds": "the runtime writes outside its buffers",
    "reads-in-bounds": "the runtime reads outside its buffers",
    "inputs-intact": "the runtime writes to the model or its inputs",
    "repeatable": "the same inputs give other outputs the second time",
    "same-outputs": "its outputs depend on where its tensors lie in memory",
}
_OUTCOMES: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "waived": "had only waived failures",
}


def introduction(model: ModelInfo) -> str:
    return _RUN_WHOLE if model.runtime_ran else _CALLED_ALONE


def method(model: ModelInfo) -> str:
    """What ran. It has none of the model's own text."""
    if not model.runtime_ran:
        return _NO_RUNTIME
    own = f", {model.recorded_inputs:,} of them on your inputs" * bool(model.recorded_inputs)
    sentences = [f"The runtime made {counted(model.invokes, 'invoke')} of the whole model{own}."]
    if undefined := [each for each in model.layers if each.undefined_share]:
        most = _percent(max(each.undefined_share for each in undefined)).lower()
        sentences.append(
            f"In layer{'s' * (len(undefined) > 1)} {ranges([each.index for each in undefined])}, "
            f"some outputs ({most} at the most) have no defined value, as when a sum overflows. "
            "Those were not checked."
        )
    if model.smallest_arena is not None:
        sentences.append(
            f"The smallest arena is {model.smallest_arena:,} bytes."
            if model.smallest_arena
            else "It needs no arena."
        )
    if model.invoke_cost is not None:
        sentences.append(f"An invoke takes {model.invoke_cost:,} {model.invoke_cost_unit}.")
    return " ".join(sentences)


def conclusion(report: Report) -> str:
    """One plain sentence on whether a model that ran whole is safe, or else nothing."""
    if not (report.model and report.model.runtime_ran):
        return ""
    layers, target = report.model.layers, report.target.name
    first = next((each for each in layers if each.verdict == "fail"), None)
    failed = sorted((r for r in report.requirements if r.verdict == "fail"), key=lambda r: r.level)
    if first:
        why = f"layer {first.index} ({first.operator}) is the first that gives wrong values"
    elif failed:
        why = _CAUSES.get(failed[0].id.rpartition(".")[2], f"it breaks {failed[0].id}")
    elif report.verdict in ("conforms", "conforms-with-waivers"):
        but = ", but for the failures that you waived" * (report.verdict != "conforms")
        return f"This model is safe on {target} as far as tested: every layer was right{but}."
    else:
        left = sum(not each.checked for each in layers)
        why = f"{counted(left, 'layer')} went unchecked" if left else "not all of it was tested"
        if not left and any(each.undefined_share for each in layers):
            why = (
                "no layer was wrong, but on these inputs some of its outputs have no defined value"
            )
        return f"npucheck cannot say whether this model is safe on {target}: {why}."
    return f"This model is not safe on {target}: {why}."


def summary(model: ModelInfo) -> str:
    """It has none of the model's own text."""
    counts = Counter(layer.verdict for layer in model.layers)
    parts = [f"{counts[v]} {words}" for v, words in _OUTCOMES.items() if counts[v] or v == "pass"]
    if left := sum(count for verdict, count in counts.items() if verdict not in _OUTCOMES):
        parts.append(f"{left} {'was' if left == 1 else 'were'} not checked")
    words = f"Of the model's {counted(len(model.layers), 'layer')}, {', '.join(parts)}."
    if model.unchecked_share:
        words += f" {_percent(model.unchecked_share)} of its work is unchecked."
    return words


def _percent(share: float) -> str:
    """Never rounded to none or to all."""
    if share < 0.01:
        return "Under 1%"
    return f"{math.floor(100 * share) if share > 0.99 else round(100 * share)}%"


def unchecked(model: ModelInfo) -> list[tuple[str, str]]:
    """Layers in words, such as `RESHAPE (layers 3, 7-8)`, and why they were not checked."""
    return unchecked_groups(layer for layer in model.layers if layer.verdict not in _OUTCOMES)


def unchecked_groups(layers: Iterable[LayerResult]) -> list[tuple[str, str]]:
    groups: dict[tuple[str, str], list[int]] = {}
    for layer in layers:
        reason = layer.reason or "no reason was recorded"
        if layer.waiver:
            reason += f" (waived: {layer.waiver})"
        groups.setdefault((layer.operator, reason), []).append(layer.index)
    return [(in_words(operator, indices), why) for (operator, why), indices in groups.items()]


def in_words(operator: str, indices: Collection[int]) -> str:
    if not indices:
        return operator
    return f"{operator} ({'layers' if len(indices) > 1 else 'layer'} {ranges(indices)})"


def shapes(layer: LayerResult) -> str:
    return f"{', '.join(layer.inputs)} -> {', '.join(layer.outputs)}"


def figure(number: int | None) -> str:
    return "-" if number is None else f"{number:,}"


def cost_heading(model: ModelInfo) -> str:
    return (model.cost_unit or "cost").capitalize()


def extent(failure: LayerFailure) -> str:
    """It follows the requirement's id."""
    outcome = "is waived" if failure.verdict == "waived" else "fails"
    found = f": {failure.message}" if failure.message else ""
    return f"{outcome} in {counted(failure.cases, 'case')}{found}"


def table(model: ModelInfo) -> list[tuple[str, ...]]:
    """The headings, then a row for each layer. Columns after the fourth are figures."""
    if model.runtime_ran:
        rows = (
            (
                str(each.index),
                each.operator,
                ", ".join(each.outputs),
                each.verdict,
                figure(each.cases),
            )
            for each in model.layers
        )
        return [("Layer", "Operator", "Outputs", "Verdict", "Cases"), *rows]
    return [
        ("Layer", "Operator", "Function", "Verdict", "Cases", cost_heading(model), "Scratch bytes"),
        *(
            (
                *(str(each.index), each.operator, each.function or "-", each.verdict),
                *map(figure, (each.cases, each.cost, each.scratch_bytes)),
            )
            for each in model.layers
        ),
    ]
