"""From a layer to the case that TFLite Micro's call of CMSIS-NN is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from npucheck.apis.cmsis_nn._api import API, CALLERS
from npucheck.apis.cmsis_nn._callers import drops_something
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.cmsis_nn._sizes import TFLM
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.core._case import Case, PreconditionError
from npucheck.core._requirement import Requirement
from npucheck.models._operators import BINDERS, Binding
from npucheck.search._formula import Values
from npucheck.search._space import Space

MOST_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class LayerCall:
    """In `case`, zeros stand in for the arrays that are `fed`, which are computed at run time.

    `values` has its args and the numbers that follow from them. `variants` are changes to the args
    that some builds of TFLite Micro make, and so is `rescaled`, which only moves a multiplier's
    last bits. `requirements` are those that such a call bears on.
    """

    case: Case
    fed: Mapping[str, Tensor]
    values: Values
    variants: Sequence[Mapping[str, Any]]
    requirements: tuple[Requirement, ...]
    rescaled: Mapping[str, Any]


def translate(layer: Layer) -> LayerCall:
    """Raises UncheckableError. Whether the sums stay in range is left to each case's inputs."""
    binding = _bind(layer)
    scope = API.scopes[binding.symbol]
    space = scope.kernel.space
    args = space.args(binding.values | {"tells_size": 0, "tells_filters": 0})
    try:
        values = _derived(space, args) | args
    except PreconditionError as error:
        raise UncheckableError(outside_the_ranges(error)) from None
    _require_output(layer, binding, values["_shapes"]["out"])
    callers = CALLERS[binding.symbol]
    usual = values | {"profile": Profile()}
    idle = [callers.host_size, *(rule.requirement for rule in scope.rules if not rule.when(usual))]
    if not (drops_something(args) or callers.asked(TFLM)):
        idle.append(callers.glue)
    return LayerCall(
        Case(binding.symbol, args),
        {name: each for name, each in binding.operands.items() if each.data is None},
        values,
        binding.variants,
        tuple(each for each in scope if each not in idle),
        binding.rescaled,
    )


def outside_the_ranges(error: PreconditionError) -> str:
    return f"outside the defined ranges, whose condition is: {error}"


def _bind(layer: Layer) -> Binding:
    if layer.operator not in BINDERS:
        raise UncheckableError("TFLite Micro calls no CMSIS-NN kernel for this operator")
    for tensor in filter(None, (*layer.inputs, *layer.outputs)):
        if tensor.is_sparse or not tensor.size:
            raise UncheckableError("one of its tensors is sparse or empty")
        if tensor.size > MOST_ELEMENTS:
            raise UncheckableError(f"too large: a tensor may have {MOST_ELEMENTS:,} elements")
    return BINDERS[layer.operator](layer)


def _derived(space: Space, args: Values) -> dict[str, Any]:
    """A file may hold any number, so the scalars are checked before a formula sees them."""
    for each in space.scalars:
        if not each.low <= args[each.name] <= each.high:
            raise PreconditionError(f"{each.name} is from {each.low} to {each.high}")
    return space.derived(space.numbers_in(args))


def _require_output(layer: Layer, binding: Binding, shape: tuple[int, ...]) -> None:
    """The call is made with the dims that follow from its input, so they must be the model's."""
    stated, is_image = layer.output, "same" in binding.values
    if stated.size != math.prod(shape) or (is_image and stated.shape != shape):
        raise UncheckableError(
            f"its output is {list(stated.shape)}, and only the natural {list(shape)} is defined"
        )
