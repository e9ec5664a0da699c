"""What a layer may give, for any layer of any model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from npucheck.apis.tflite.models._catalog import DEFINITIONS
from npucheck.apis.tflite.models._graph import Layer, Model, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import (
    MOST_ELEMENTS,
    VARIANTS,
    Allowed,
    Evaluation,
    Numerics,
    State,
    exactly,
    limits_of,
    require_small,
)
from npucheck.core._case import Array

FRESH: State = {}


class Expectation(NamedTuple):
    """`outputs` go with the layer's, and `state` is for the next layer and the next invoke."""

    outputs: tuple[Allowed, ...]
    state: State


def expect(
    layer: Layer,
    known: Mapping[Tensor, Array],
    numerics: Numerics = VARIANTS[0],
    state: State = FRESH,
) -> Expectation:
    """Raises UncheckableError, which says why there is no reference.

    `known` has the device's arrays at this invoke, each in its tensor's shape: at least the layer's
    inputs that are neither constant nor variable. An LSTM needs its output too. It feeds that
    back, so each step is judged on what the last really gave, and its bounds stay narrow.

    A state belongs to one `numerics`. Start from `FRESH` after each load.
    """
    return _evaluated(Evaluation(layer, known, numerics, dict(state)))


def _evaluated(evaluation: Evaluation) -> Expectation:
    layer, numerics = evaluation.layer, evaluation.numerics
    if layer.operator not in DEFINITIONS:
        raise UncheckableError("npucheck has no reference for this operator")
    tensors = [tensor for tensor in (*layer.inputs, *layer.outputs) if tensor]
    sizes = [tensor.size for tensor in tensors]
    if any(tensor.is_sparse for tensor in tensors):
        raise UncheckableError("one of its tensors is sparse")
    require_small([max(sizes, default=0)])
    require_small([sum(sizes)], 4 * MOST_ELEMENTS)
    try:
        with np.errstate(all="ignore"):
            found = DEFINITIONS[layer.operator].reference(evaluation)
        outputs = [found] if isinstance(found, Allowed) else found
        pairs = zip(outputs, layer.outputs, strict=True)
        return Expectation(tuple(_fitted(*pair, numerics) for pair in pairs), evaluation.state)
    except (ValueError, IndexError, TypeError, ArithmeticError) as error:
        # A file may hold any shapes and options, and numpy is what finds that they make no sense.
        raise UncheckableError("its shapes and options do not fit each other") from error


def simulate(
    model: Model, inputs: Sequence[Array], numerics: Numerics = VARIANTS[0]
) -> Iterator[dict[Tensor, Array]]:
    """For each invoke, an allowed array for each computed tensor. Raises UncheckableError.

    `inputs` go with the model's, and each has a first dimension for the invokes.
    """
    state = FRESH
    for arrays in zip(*inputs, strict=True):
        known = dict(zip(model.inputs, map(np.asarray, arrays), strict=True))
        for layer in model.layers:
            outputs, state = _evaluated(Evaluation(layer, known, numerics, dict(state), True))
            known.update(zip(layer.outputs, (each.value for each in outputs), strict=True))
        yield known


def _fitted(allowed: Allowed, tensor: Tensor, numerics: Numerics) -> Allowed:
    low, high = allowed
    if low.shape != tensor.shape:
        if [n for n in low.shape if n != 1] != [n for n in tensor.shape if n != 1]:
            raise UncheckableError(
                f"its output is {list(tensor.shape)}, where its inputs give {list(low.shape)}"
            )
        low, high = low.reshape(tensor.shape), high.reshape(tensor.shape)
    if not allowed.is_exact:
        return Allowed(low, high)
    if numerics.close and tensor.is_quantized:
        least, most = limits_of(tensor.dtype)
        return Allowed(np.asarray(low - (low > least)), np.asarray(low + (low < most)))
    return exactly(low)
