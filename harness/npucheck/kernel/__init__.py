"""Declare a C function once, and npucheck derives the rest. docs/own-kernels.md is the guide.

SCALE = Family(
    axes="n",
    args=[Input("x", "int8_t", "n"), Output("y", "int16_t", "n"), Value("n", "size_t"),
          Scalar("gain", "int8_t")],
    reference=lambda x, gain: x * gain,
)
SCALE.kernel("scale_s8")
"""

from npucheck.kernel._arguments import (
    Call,
    Constant,
    Scratch,
    SizeOf,
    State,
    Status,
    Struct,
    StructArray,
)
from npucheck.kernel._family import Family
from npucheck.search._parameters import InOut, Input, Output, Scalar, Value

__all__ = [
    "Call",
    "Constant",
    "Family",
    "InOut",
    "Input",
    "Output",
    "Scalar",
    "Scratch",
    "SizeOf",
    "State",
    "Status",
    "Struct",
    "StructArray",
    "Value",
]
