"""From a layer's scales to its multipliers, shifts and clamps, in TFLite Micro's precision."""

import math
from typing import Any

import numpy as np
from tflite import ActivationFunctionType as Activation

from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError

_REAL_LIMITS = {
    Activation.RELU: (0, math.inf),
    Activation.RELU6: (0, 6),
    Activation.RELU_N1_TO_1: (-1, 1),
}


def fixed_point(real: Any, suffix: str = "") -> dict[str, Any]:
    """`real` is a number or an array. One that is too small for any shift becomes 0."""
    if not np.isfinite(real).all():
        raise UncheckableError("its scales give no finite multiplier")
    fraction, shift = np.frexp(np.asarray(real, np.float64))
    multiplier = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carry = multiplier == 2**31
    multiplier, shift = multiplier >> carry, shift + carry
    pair = {"multiplier": multiplier, "shift": shift}
    kept = {name: np.where(shift < -31, 0, each).astype(np.int32) for name, each in pair.items()}
    return {name + suffix: each if each.ndim else int(each) for name, each in kept.items()}


def per_channel(x: Tensor, weights: Tensor, out: Tensor, channels: int) -> dict[str, Any]:
    if weights.scales.size not in (1, channels):
        raise UncheckableError("its weights have neither one scale nor one for each channel")
    scales = np.broadcast_to(weights.scales.astype(np.float64), channels)
    return fixed_point(x.scale * scales / out.scale)


def per_tensor(x: Tensor, weights: Tensor, out: Tensor) -> dict[str, Any]:
    return fixed_point(x.scale * weights.scale / out.scale)


def per_tensor_in_floats(x: Tensor, weights: Tensor, out: Tensor) -> dict[str, Any]:
    """Some releases round the product of the two scales to single precision."""
    with np.errstate(over="ignore"):
        return fixed_point(float(np.float32(x.scale * weights.scale)) / out.scale)


def per_tensor_all_in_floats(x: Tensor, weights: Tensor, out: Tensor) -> dict[str, Any]:
    """An SVDF's quotient is in single precision too."""
    with np.errstate(over="ignore"):
        return fixed_point(np.float32(x.scale * weights.scale) / np.float32(out.scale))


def output_range(layer: Layer) -> dict[str, int]:
    """Its zero point, and what its fused activation leaves of its type."""
    out = layer.output
    whole = np.iinfo(out.dtype)
    real = _REAL_LIMITS.get(layer.option("FusedActivationFunction"), (-math.inf, math.inf))
    with np.errstate(over="ignore"):
        steps = (np.array(real, np.float32) / np.float32(out.scale)).astype(np.float64)
    low, high = (out.zero_point + np.trunc(steps + np.copysign(0.5, steps))).clip(
        whole.min, whole.max
    )
    return {"output_offset": out.zero_point, "act_min": int(low), "act_max": int(high)}
