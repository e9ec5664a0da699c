"""A short way to write small .tflite models, even malformed ones.

    x = Tensor("int8", (1, 4), scale=0.5)
    y = Tensor("int8", (1, 4), scale=1 / 256, zero_point=-128)
    content = build(Operator("SOFTMAX", [x], y, {"Beta": 1.0}))

The model's inputs are the tensors with no data that no operator makes, in order of first use.
"""

from dataclasses import dataclass, field

import numpy as np
import tflite

from npucheck.apis.tflite.models._graph import Layer, Model
from npucheck.apis.tflite.models._operator import packed, quantized
from npucheck.apis.tflite.models._writing import write_model

SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID


@dataclass(eq=False)
class Tensor:
    """`scale` is a number, or one for each index of `axis`. The `data` of "int4" is not packed."""

    dtype: str
    shape: tuple
    scale: object = None
    zero_point: int = 0
    data: object = None
    axis: int = 0
    name: str = ""
    is_variable: bool = False


@dataclass
class Operator:
    """Names are the schema's, as in "CONV_2D" and {"StrideH": 2}. An absent input is None."""

    name: str
    inputs: list
    output: Tensor
    options: dict = field(default_factory=dict)


def constant(dtype, data, scale=None, **more):
    return Tensor(dtype, np.shape(data), scale, data=data, **more)


def inputs_of(*operators):
    made = [each.output for each in operators]
    used = dict.fromkeys(tensor for each in operators for tensor in each.inputs if tensor)
    return [t for t in used if t.data is None and not t.is_variable and t not in made]


def build(*operators):
    used = [tensor for each in operators for tensor in each.inputs if tensor]
    made = [each.output for each in operators]
    tensors = {each: _converted(each) for each in (*used, *made)}

    def some(chosen):
        return tuple(map(tensors.get, chosen))

    layers = [
        Layer(index, each.name, some(each.inputs), some([each.output]), each.options)
        for index, each in enumerate(operators)
    ]
    outputs = some(each for each in made if each not in used)
    return write_model(Model(tuple(layers), some(inputs_of(*operators)), outputs))


def _converted(given):
    tensor = quantized(given.dtype, given.shape, given.scale, given.zero_point)
    tensor.name, tensor.axis, tensor.is_variable = given.name, given.axis, given.is_variable
    if given.data is not None:
        data = np.asarray(given.data).astype(given.dtype.replace("int4", "int8"))
        tensor.data = packed(data) if given.dtype == "int4" else data
    return tensor
