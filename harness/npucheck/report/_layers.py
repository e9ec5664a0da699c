"""What a report says of a model's layers, in words that every format shares."""

import math
from collections import Counter
from collections.abc import Collection, Iterable

from npucheck.report._model import LayerFailure, LayerResult, ModelInfo, Verdict
from npucheck.report._text import counted, ranges

INTRODUCTION = (
    "Each layer was called alone, with its own shapes, weights and quantization. Its cost is that "
    "of one call, and its scratch what the implementation's size query gave."
)
NO_RUNTIME = "The runtime itself did not run: npucheck made TFLite Micro's calls of CMSIS-NN."
_OUTCOMES: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "waived": "had only waived failures",
}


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
    """The headings, then a row for each layer. The last three columns are figures."""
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
