"""A model file's layers, sorted into those that are calls of CMSIS-NN and those that are not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from npucheck.apis.tflite._files import read_content
from npucheck.apis.tflite.models._graph import Model, UncheckableError
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.core._errors import SetupError
from npucheck.core._requirement import Requirement
from npucheck.models._share import is_handed_over, work_of
from npucheck.models._translation import MOST_ELEMENTS, LayerCall, translate

_REASONS_NAMED = 5
# A small file can name large tensors many times over, and each use takes time and memory.
_MOST_ELEMENTS_IN_ALL = 1 << 28


@dataclass(frozen=True)
class Survey:
    """Every layer's index is a key of `calls` or of `reasons`."""

    name: str
    model: Model
    calls: dict[int, LayerCall]
    reasons: dict[int, str]

    @property
    def requirements(self) -> set[Requirement]:
        return {each for call in self.calls.values() for each in call.requirements}

    @cached_property
    def owed(self) -> frozenset[int]:
        """The layers that TFLite Micro hands to CMSIS-NN, whether or not they can be checked."""
        return frozenset(layer.index for layer in self.model.layers if is_handed_over(layer))

    @cached_property
    def work(self) -> Mapping[int, int]:
        """For every layer, an estimate of its multiply-accumulates or elements."""
        return {layer.index: work_of(layer) for layer in self.model.layers}


def survey_model(path: Path) -> Survey:
    """Raises SetupError, also for a model of which nothing could be checked."""
    survey = Survey(path.name, parse_model(read_content(path), str(path)), {}, {})
    used = (each for layer in survey.model.layers for each in layer.inputs if each)
    if sum(each.size for each in used if each.size <= MOST_ELEMENTS) > _MOST_ELEMENTS_IN_ALL:
        raise SetupError(
            f"{path}: too large: its layers' inputs may have {_MOST_ELEMENTS_IN_ALL:,} "
            "elements in all"
        )
    for layer in survey.model.layers:
        try:
            survey.calls[layer.index] = translate(layer)
        except UncheckableError as error:
            survey.reasons[layer.index] = str(error)
    if not survey.calls:
        raise SetupError(f"{path}: {_why_nothing(survey)}")
    return survey


def _why_nothing(survey: Survey) -> str:
    layers = survey.model.layers
    types = Counter(tensor.dtype for layer in layers for tensor in layer.outputs)
    for usual, _ in types.most_common(1):
        if "float" in usual or usual == "uint8":
            return (
                f"a {usual} model, and npucheck checks CMSIS-NN's int8 and int16 kernels. "
                "Convert it with full integer quantization."
            )
    causes = dict.fromkeys(
        f"\n  {each.operator!r}: {survey.reasons[each.index]}" for each in layers
    )
    return f"none of its layers can be checked:{''.join(list(causes)[:_REASONS_NAMED])}"
