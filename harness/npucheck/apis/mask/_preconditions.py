"""Calls that have no defined result, and so are never sent."""

import numpy as np

from npucheck.apis.mask._call import INT_ARRAYS, AclTensor, MaskCall, call_of
from npucheck.apis.mask._codes import DTYPES
from npucheck.apis.mask._geometry import PoolGeometry, narrowed
from npucheck.apis.mask._profile import Profile
from npucheck.apis.mask._refusals import refusals
from npucheck.apis.mask._requirements import CEIL_DROP
from npucheck.core._case import Array, Case, PreconditionError

MAX_ELEMENTS = 1 << 24
MAX_LENGTH = 8
MAX_OTHERS = 64
_INT64_END = 1 << 63
FLOAT16_MAX = 65504.0
# Past these the vendor's bit-mask kernels fail in some way that phase 1 does not report.
BIT_KERNEL_WINDOW = 255
BIT_KERNEL_STRIDE = 127
BIT_KERNEL_STRIDE_AREA = 7931

_LOWEST = {
    "float32": float.fromhex("-0x1.fffffep127"),
    "float16": -FLOAT16_MAX,
    "bfloat16": float.fromhex("-0x1.fep127"),
}


def require_defined(case: Case, profile: Profile) -> None:
    call = call_of(case)
    if len(call.others) > MAX_OTHERS:
        raise PreconditionError(f"among may have up to {MAX_OTHERS} others")
    if sorted(call.order) != sorted([*range(len(call.others) + 1)] * 2):
        raise PreconditionError(f"among.order must name each of 0 to {len(call.others)} twice")
    for each in (call, *call.others):
        _require_call(each, profile)


def _require_call(call: MaskCall, profile: Profile) -> None:
    _require_expressible(call)
    geometry = call.geometry
    if reasons := refusals(call, profile):
        if reasons[0].requirement is CEIL_DROP and (why := unsupported_geometry(geometry, profile)):
            raise PreconditionError(why)
        return
    if geometry.window_size * geometry.row_bytes > MAX_ELEMENTS:
        raise PreconditionError(f"one plane of indices has more than {MAX_ELEMENTS} elements")
    if call.input.format == "NHWC":
        raise PreconditionError("the document does not allow NHWC, and phase 1 does not refuse it")
    four_d_nd = call.input.format == "ND" != call.usual_format
    if four_d_nd and profile.uses_bit_kernels(geometry.window_size):
        raise PreconditionError("4-D ND is not known to run where the vendor writes a bit mask")
    if why := unsupported_geometry(geometry, profile):
        raise PreconditionError(why)
    if call.out.is_view and _overlaps(call.out):
        raise PreconditionError("the strides of out make its elements overlap or interleave")
    if call.input.is_view and _overlaps(call.input):
        read_back = call.input.within(call.input.stored(call.values))
        if read_back.tobytes() != call.values.tobytes():
            raise PreconditionError("elements of self that share storage must be equal")
    require_values(call.values, call.input.dtype, geometry, profile)


def unsupported_geometry(geometry: PoolGeometry, profile: Profile) -> str | None:
    if profile.product == "inference" and geometry.drops_window:
        return "the inference product does not support a ceilMode stride that drops a window"
    sh, sw = geometry.stride
    if profile.uses_bit_kernels(geometry.window_size) and (
        geometry.window_size > BIT_KERNEL_WINDOW
        or max(sh, sw) > BIT_KERNEL_STRIDE
        or sh * sw > BIT_KERNEL_STRIDE_AREA
    ):
        return (
            f"the bit-mask kernels take windows of up to {BIT_KERNEL_WINDOW} elements, and strides "
            f"of up to {BIT_KERNEL_STRIDE} whose product is at most {BIT_KERNEL_STRIDE_AREA}"
        )
    return None


def require_values(values: Array, dtype: str, geometry: PoolGeometry, profile: Profile) -> None:
    if not values.size:
        return
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float32, copy=False)
    least = wide.min()
    if not least > -np.inf:
        raise PreconditionError("self must hold no NaN and no -Inf")
    if profile.narrows(dtype):
        if max(-least, wide.max()) > FLOAT16_MAX:
            raise PreconditionError("the training product needs FLOAT within the range of FLOAT16")
        wide, least, dtype = narrowed(wide), np.float16(least), "float16"
    if float(least) == _LOWEST[dtype] and pads_with_lowest(geometry, profile):
        raise PreconditionError("a bit mask pads with the lowest finite value, so self must not")
    if least <= 0:
        _require_unmixed_zeros(wide, geometry)


def pads_with_lowest(geometry: PoolGeometry, profile: Profile) -> bool:
    return profile.uses_bit_kernels(geometry.window_size) or profile.mask_layout == "bits"


def _require_unmixed_zeros(wide: Array, geometry: PoolGeometry) -> None:
    bits = wide.view(np.int32)
    if bits.min() != -(1 << 31) or bits.all():  # -0 is the least int32
        return
    table = geometry.window_table()
    windows = bits.reshape(geometry.planes, -1).take(table, 1)
    minus, plus = (((windows == zero) & (table >= 0)).any(2) for zero in (-(1 << 31), 0))
    if (minus & plus).any():
        raise PreconditionError("no window may hold both +0 and -0")


def _require_expressible(call: MaskCall) -> None:
    if call.input.dtype not in DTYPES:
        raise PreconditionError(f"self is {call.input.dtype}; choose from {', '.join(DTYPES)}")
    for name in INT_ARRAYS:
        values = call.args[name] or [0]
        if len(values) > MAX_LENGTH or not -_INT64_END <= min(values) <= max(values) < _INT64_END:
            raise PreconditionError(f"{name} may have up to {MAX_LENGTH} int64 values")
    for name, tensor in (("self", call.input), ("out", call.out), ("indices", call.indices)):
        if len(tensor.shape) > MAX_LENGTH:
            raise PreconditionError(f"{name} has more than {MAX_LENGTH} axes")
        if max(tensor.size, tensor.storage, *tensor.shape) > MAX_ELEMENTS:
            raise PreconditionError(f"{name} has more than {MAX_ELEMENTS} elements")
        if not tensor.is_view:
            continue
        if len(tensor.strides) != len(tensor.shape) or min((tensor.offset, *tensor.strides)) < 0:
            raise PreconditionError(f"{name} needs a stride for each axis, and nothing negative")
        if tensor.extent > tensor.storage:
            raise PreconditionError(f"the view of {name} reaches past its storage")


def _overlaps(tensor: AclTensor) -> bool:
    """False when each stride steps over all that the shorter ones reach."""
    reach = 0
    for step, size in sorted(zip(tensor.strides, tensor.shape, strict=True)):
        if size > 1 and step <= reach:
            return tensor.size > 0
        reach += (size - 1) * step
    return False
