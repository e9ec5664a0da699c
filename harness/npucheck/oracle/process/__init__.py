"""The nine SynapticOS pre- and post-processors, as functions of numpy arrays.

Each raises PreconditionError where a device has to refuse the call. Scalar parameters are rounded
to float32 first, as they are in the C structures.
"""

from npucheck.oracle.process._elementwise import dequantize, normalize, quantize
from npucheck.oracle.process._mfcc import mfcc, mfcc_interval
from npucheck.oracle.process._nms import nms
from npucheck.oracle.process._ranking import argmax, top_k
from npucheck.oracle.process._resize import resize
from npucheck.oracle.process._softmax import softmax

__all__ = [
    "argmax",
    "dequantize",
    "mfcc",
    "mfcc_interval",
    "nms",
    "normalize",
    "quantize",
    "resize",
    "softmax",
    "top_k",
]
