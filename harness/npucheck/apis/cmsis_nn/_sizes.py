"""Size queries that must give at least what a kernel's own query gives.

A case with `ask` calls such pairs of queries with its shapes, and does not call the kernel.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from npucheck.apis.cmsis_nn._common import dims
from npucheck.kernel import Call, Constant, Scalar, Struct, Value
from npucheck.kernel._kernel import Kernel
from npucheck.search._formula import Values
from npucheck.search._parameters import Argument

# By the suffix of its host queries, how C tells such a core. The first that holds counts.
CORES = {
    "mve": "defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 1)",
    "dsp": "defined(__ARM_FEATURE_DSP) && __ARM_FEATURE_DSP",
}
TFLM = "tflm"
_WITH_HOST_FORMS = (
    *(f"arm_convolve_wrapper_{kind}" for kind in ("s8", "s16", "s4")),
    *(f"arm_depthwise_conv_wrapper_{kind}" for kind in ("s8", "s4")),
    *(f"arm_{stem}_s{bits}" for stem in ("fully_connected", "avgpool") for bits in (8, 16)),
    "arm_transpose_conv_s8",
)
# The only fields of its parameters that TFLite Micro sets before it asks.
_SET_BY_TFLM = {
    "cmsis_nn_dw_conv_params": ("padding", "dilation"),
    "cmsis_nn_transpose_conv_params": ("stride",),
}
# They stand in for what the stack held. A query that reads them is unlikely to suit all.
_LEFTOVERS = (1, 4, 7)


@dataclass(frozen=True, eq=False)
class Pair:
    """`way` is a key of CORES for a host query, or TFLM. `label` names `other` in results."""

    way: str
    own: Call
    other: Call
    label: str

    @property
    def symbols(self) -> tuple[str, str]:
        return self.own.symbol, self.other.symbol

    @cached_property
    def numbers(self) -> list[Scalar | Value]:
        """In their order on the wire."""
        parts = (part for top in (*self.own.args, *self.other.args) for part in top._parts())
        return [part for part in dict.fromkeys(parts) if isinstance(part, Scalar | Value)]

    def words(self, values: Values) -> list[int]:
        return [
            int(values[number.name] if isinstance(number, Scalar) else number.formula(values))
            for number in self.numbers
        ]


def pairs_of(kernel: Kernel) -> list[Pair]:
    queries = [scratch.query for scratch in kernel.scratches if scratch.query]
    hosted = [q for q in queries if q.symbol.removesuffix("_get_buffer_size") in _WITH_HOST_FORMS]
    pairs = [
        Pair(core, own, Call(f"{own.symbol}_{core}", *own.args), f"{own.symbol}_{core}")
        for own in (*hosted, *_neighbours(kernel))
        for core in CORES
    ]
    return pairs + [pair for own in queries for pair in _as_tflm_asks(own)]


def _neighbours(kernel: Kernel) -> Iterator[Call]:
    """Queries of kernels that are not declared, which this one's shapes suit."""
    if kernel.symbol == "arm_depthwise_conv_s16":
        _, params, _, input_dims, _, filter_dims, _, _, _, output_dims, _ = kernel.args
        symbol = "arm_depthwise_conv_wrapper_s16_get_buffer_size"
        yield Call(symbol, params, input_dims, filter_dims, output_dims)
    if kernel.symbol == "arm_vector_sum_s8":  # It fills the buffer of an SVDF layer.
        yield Call("arm_svdf_s8_get_buffer_size", dims("co", "depth"))


def _as_tflm_asks(own: Call) -> Iterator[Pair]:
    if own.symbol == "arm_convolve_wrapper_s4_get_buffer_size":
        other = Call("arm_convolve_wrapper_s8_get_buffer_size", *own.args)
        yield Pair(TFLM, own, other, other.symbol)
    params, *shapes = own.args
    if isinstance(params, Struct) and (kept := _SET_BY_TFLM.get(params.ctype or "")):
        for leftover in _LEFTOVERS:
            fields: dict[str, Any] = {
                name: field if name in kept else _filled(field, leftover)
                for name, field in params.fields.items()
            }
            other = Call(own.symbol, Struct(params.ctype, **fields), *shapes)
            yield Pair(TFLM, own, other, f"{own.symbol}, with {leftover} in the unset parameters,")


def _filled(field: Argument, number: int) -> Argument:
    if not isinstance(field, Struct):
        return Constant(str(number))
    members: dict[str, Any] = dict.fromkeys(field.fields, Constant(str(number)))
    return Struct(**members)
