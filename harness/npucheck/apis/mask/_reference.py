"""The reference as a library. `npucheck.oracle.mask` publishes it, and has its conventions."""

import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np

from npucheck.apis.mask import _layouts
from npucheck.apis.mask._call import MaskCall
from npucheck.apis.mask._geometry import PoolGeometry, Pooling, narrowed
from npucheck.apis.mask._preconditions import require_values
from npucheck.apis.mask._profile import Product, Profile
from npucheck.apis.mask._refusals import refusals
from npucheck.core._case import Array, PreconditionError

__all__ = ["decode_mask", "encode_mask", "max_pool2d", "output_shapes"]

_Sizes = int | Sequence[int]


def max_pool2d(
    x: Array,
    kernel_size: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = 0,
    *,
    ceil_mode: bool = False,
    product: Product = "a2",
) -> tuple[Array, Array]:
    """Each window's maximum, and the int64 position of its first occurrence.

    `product` decides which of float32, float16 and bfloat16 `x` may be. On `training`, float32 is
    rounded to float16 before it is pooled.
    """
    if product not in ("a2", "training", "inference"):
        raise PreconditionError(f"product is {product!r}; choose a2, training or inference")
    profile = Profile(product)
    call = _valid_call(x, kernel_size, stride, padding, ceil_mode, profile)
    require_values(x, call.input.dtype, call.geometry, profile)
    pooling = Pooling(narrowed(x) if profile.narrows(call.input.dtype) else x, call.geometry)
    shape = call.geometry.out_shape
    return pooling.maxima.astype(x.dtype).reshape(shape), pooling.positions.reshape(shape)


def output_shapes(
    input_shape: Sequence[int],
    kernel_size: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = 0,
    *,
    ceil_mode: bool = False,
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shapes of `out` and of `indices`."""
    geometry = _geometry(input_shape, kernel_size, stride, padding, ceil_mode)
    return geometry.out_shape, geometry.indices_shape


def encode_mask(
    positions: Array,
    input_shape: Sequence[int],
    kernel_size: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = 0,
    *,
    ceil_mode: bool = False,
    layout: Literal["argmax32", "bits"],
) -> Array:
    """The int8 `indices` that selects `positions`, with zero in every bit that has no meaning."""
    geometry = _geometry(input_shape, kernel_size, stride, padding, ceil_mode)
    _require_layout(layout, geometry)
    if positions.shape != geometry.out_shape or positions.dtype.kind not in "iu":
        raise PreconditionError(f"positions must be integers of shape {geometry.out_shape}")
    flat = positions.reshape(geometry.planes, geometry.outputs)
    if not ((flat >= 0) & (flat[..., None] == geometry.window_table()).any(2)).all():
        raise PreconditionError("every position must lie in its own window")
    return _layouts.encode(flat, geometry, layout)


def decode_mask(
    indices: Array,
    input_shape: Sequence[int],
    kernel_size: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = 0,
    *,
    ceil_mode: bool = False,
    layout: Literal["argmax32", "bits"],
) -> Array:
    """The int64 positions that int8 `indices` selects, in the shape of `out`.

    `argmax32` gives what is stored. `bits` gives -1 where the mask selects padding, and -2 where
    it has no bit set, or several.
    """
    geometry = _geometry(input_shape, kernel_size, stride, padding, ceil_mode)
    _require_layout(layout, geometry)
    if indices.shape != geometry.indices_shape or indices.dtype != np.int8:
        raise PreconditionError(f"indices must be int8 of shape {geometry.indices_shape}")
    positions = _layouts.decode(indices, geometry, layout, geometry.window_table())
    return positions.astype(np.int64).reshape(geometry.out_shape)


def _valid_call(
    x: Array, kernel: _Sizes, stride: _Sizes, padding: _Sizes, ceil_mode: bool, profile: Profile
) -> MaskCall:
    sizes = {"kernelSize": kernel, "stride": stride, "padding": padding, "dilation": 1}
    args = {name: [*map(operator.index, np.ravel(size))] for name, size in sizes.items()}
    call = MaskCall({"self": x, "ceilMode": ceil_mode, **args})
    if reasons := refusals(call, profile):
        raise PreconditionError(f"the call is invalid: {reasons[0].why}")
    return call


def _geometry(
    shape: Sequence[int], kernel: _Sizes, stride: _Sizes, padding: _Sizes, ceil_mode: bool
) -> PoolGeometry:
    nothing = np.broadcast_to(np.float32(0), shape)
    return _valid_call(nothing, kernel, stride, padding, ceil_mode, Profile()).geometry


def _require_layout(layout: str, geometry: PoolGeometry) -> None:
    if layout not in ("argmax32", "bits"):
        raise PreconditionError(f"layout is {layout!r}; choose argmax32 or bits")
    if layout == "argmax32" and not geometry.holds_argmax32:
        raise PreconditionError("argmax32 does not fit in the indices of this 1x1 kernel")
