"""Calls that phase 1 has to refuse.

Each flaw spoils one thing in a valid call. The shapes of out and indices follow the spoilt
parameters, so that no other check can stand in for a missing one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from npucheck.apis.mask._call import POINTERS, MaskCall
from npucheck.apis.mask._codes import DTYPES, PRIVATE_FORMATS
from npucheck.apis.mask._geometry import PoolGeometry, mask_row_bytes
from npucheck.apis.mask._profile import Profile
from npucheck.apis.mask._refusals import refusals
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from .strategies import Calls

Changes = Mapping[str, Any]
# Gives every way of spoiling a call in one respect.
Flaw = Callable[[MaskCall, Profile], Iterator[Changes]]

# Added to a value, this leaves the low 32 bits as they were.
_WRAP = 1 << 32


def _set(pair: Sequence[int], axis: int, value: int) -> list[int]:
    return [value if at == axis else old for at, old in enumerate(pair)]


def _shaped(geometry: PoolGeometry) -> Changes:
    return {
        "out": {"shape": list(geometry.out_shape)},
        "indices": {"shape": list(geometry.indices_shape)},
    }


def _for_out(call: MaskCall, shape: Sequence[int]) -> Changes:
    """A shape for out, and the shape of indices that would go with it."""
    *leading, rows, columns = shape
    indices = [*leading, call.geometry.window_size, mask_row_bytes(rows * columns)]
    return {"out": {"shape": list(shape)}, "indices": {"shape": indices}}


def null_pointers(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    return ({name: None} for name in POINTERS)


def kernel_lengths(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    kernel = call.geometry.kernel
    for values in ([], [*kernel, 1], [*kernel, kernel[1]], [*kernel, *kernel]):
        yield {"kernelSize": values}


def other_lengths(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    for name, pair in (("stride", geometry.stride), ("padding", geometry.padding)):
        yield from ({name: [*pair, *more]} for more in (pair[1:], pair))
    yield from ({"dilation": [1] * length} for length in (0, 3, 4))
    yield {"padding": []}


def kernels(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    kernel, others = call.geometry.kernel, {"stride": list(call.geometry.stride), "padding": [0]}
    for value in (0, -1):
        yield {"kernelSize": [value], **others}
        yield from ({"kernelSize": _set(kernel, axis, value), **others} for axis in (0, 1))
    for axis in (0, 1):
        yield {"kernelSize": _set(kernel, axis, kernel[axis] - _WRAP), **_shaped(call.geometry)}


def strides(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    stride = geometry.stride
    yield from ({"stride": [value]} for value in (0, -1))
    for axis in (0, 1):
        yield from ({"stride": _set(stride, axis, value)} for value in (0, -1))
        # So long that there is one window, if the division truncates.
        shape = _set(geometry.out_shape, len(geometry.shape) - 2 + axis, 1)
        yield {"stride": _set(stride, axis, -100), **_for_out(call, shape)}
        yield {"stride": _set(stride, axis, stride[axis] - _WRAP), **_shaped(geometry)}
        # As if 0 stood for the default.
        like_kernel = _set(stride, axis, geometry.kernel[axis])
        shapes = _shaped(MaskCall({**call.args, "stride": like_kernel}).geometry)
        yield {"stride": _set(stride, axis, 0), **shapes}


def paddings(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    kernel, padding = call.geometry.kernel, call.geometry.padding
    yield from ({"padding": [value]} for value in (-1, min(kernel) // 2 + 1))
    for axis in (0, 1):
        for value in (-1, kernel[axis] // 2 + 1, kernel[axis] // 2 + 1, kernel[axis]):
            yield {"padding": _set(padding, axis, value)}
        yield {"padding": _set(padding, axis, padding[axis] + _WRAP), **_shaped(call.geometry)}


def dilations(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    for value in (0, 2, -1, 1 + _WRAP):
        yield from ({"dilation": values} for values in ([value], [value, 1], [1, value]))
    for dilation in ([2, 1], [1, 2], [2, 2], [0, 1], [1, 0]):
        spans = [
            step * (size - 1) + 1 for step, size in zip(dilation, geometry.kernel, strict=True)
        ]
        dilated = PoolGeometry(
            geometry.shape, spans, geometry.stride, geometry.padding, geometry.ceil_mode
        )
        yield {"dilation": dilation, **_for_out(call, dilated.out_shape)}


def dtypes(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    for name in ("float32", "float16", "bfloat16", "float64", "int8", "uint8", "int16", "int32"):
        if name not in profile.dtypes:
            yield {"self": np.ones(call.values.shape, DTYPES[name])}
        yield {"out": {"dtype": name}}
    for name in ("uint8", "int16", "uint16", "int32", "int64", "float32", "float16"):
        yield {"indices": {"dtype": name}}


def formats(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    for name in PRIVATE_FORMATS:
        yield {"selfDescriptor": {"format": name}}
    for name in ("NCHW", "ND", "NHWC", "NC1HWC0"):
        yield {"out": {"format": name}}
    yield {"selfDescriptor": {"format": "FRACTAL_NZ"}, "out": {"format": call.usual_format}}


def ranks(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    *leading, height, width = call.values.shape
    five = (*[1] * (3 - len(leading)), *leading, height, width)
    for shape in ((width,), (height, width), five, (*five[1:3], 1, height, width)):
        for name in ("ND", "NCHW"):
            yield {"self": np.ones(shape, call.values.dtype), "selfDescriptor": {"format": name}}


def empty_axes(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    shape = call.values.shape
    for axis in range(len(shape) - 3, len(shape)):
        empty = np.ones(_set(shape, axis, 0), call.values.dtype)
        yield {"self": empty}
        # Padding alone makes room for a window.
        yield {"self": empty, "kernelSize": [2], "padding": [1], "ceilMode": False}


def empty_outputs(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    for axis, size in enumerate((geometry.height, geometry.width)):
        step = geometry.stride[axis]
        fitting = size + 2 * geometry.padding[axis] + (step - 1 if geometry.ceil_mode else 0)
        for excess in (1, step + 1):
            kernel = _set(geometry.kernel, axis, fitting + excess)
            changes = {"kernelSize": kernel, "stride": list(geometry.stride)}
            yield changes
            # What a division that truncates would expect.
            spoilt = MaskCall({**call.args, **changes})
            one_window = _set(spoilt.out.shape, len(geometry.shape) - 2 + axis, 1)
            yield {**changes, **_for_out(spoilt, one_window)}


def _near(shape: tuple[int, ...]) -> Iterator[list[int]]:
    for axis, size in enumerate(shape):
        yield from (_set(shape, axis, max(0, size + error)) for error in (1, -1))
    yield [*shape[:-2], shape[-1], shape[-2]]
    yield [*shape[-3::-1], *shape[-2:]]
    yield from ([1, *shape], [*shape[1:]], [*shape, 1])


def out_shapes(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    other_mode = MaskCall({**call.args, "ceilMode": not geometry.ceil_mode}).out.shape
    for shape in (*_near(geometry.out_shape), other_mode, geometry.formula_shape):
        yield {"out": {"shape": list(shape)}}
        yield _for_out(call, shape)


def indices_shapes(call: MaskCall, profile: Profile) -> Iterator[Changes]:
    geometry = call.geometry
    *leading, window, row = geometry.indices_shape
    rows = (row - 32, row + 32, row // 2, (geometry.outputs // 16 + 1) * 32)
    for shape in (
        *_near(geometry.indices_shape),
        *([*leading, window, size] for size in rows),
        [*leading[:-1], -(-geometry.channels // 16), window, row],
        list(geometry.out_shape),
    ):
        yield {"indices": {"shape": shape}}


FLAWS: tuple[Flaw, ...] = (
    null_pointers,
    kernel_lengths,
    other_lengths,
    kernels,
    strides,
    paddings,
    dilations,
    dtypes,
    formats,
    ranks,
    empty_axes,
    empty_outputs,
    out_shapes,
    indices_shapes,
)


def _sound(dice: Dice, calls: Calls) -> Case:
    """Sometimes with N = 0, where an early return could skip the checks."""
    case = calls.any(dice, dice.pick(("small", "small", "small", "square", "pointwise")), "ramp")
    values = case.args["self"]
    return case.with_args({"self": values[:0]}) if values.ndim == 4 and dice.chance(0.1) else case


def one_flaw(dice: Dice, calls: Calls, flaw: Flaw) -> list[Case]:
    """Sometimes just after the sound call, whose verdict must not be remembered."""
    sound = _sound(dice, calls)
    choices = [*flaw(MaskCall(sound.args), calls.profile)]
    spoilt = (sound.with_args(changes) for changes in dice.random.sample(choices, 3))
    cases = [case for case in spoilt if refusals(MaskCall(case.args), calls.profile)]
    return [sound, *cases] if dice.chance(0.3) else cases


def every_flaw(dice: Dice, calls: Calls, sound: Case, most: int) -> Iterator[Case]:
    """Up to `most` spoilt forms of `sound` for each requirement that some flaw breaks."""
    call = MaskCall(sound.args)
    by_requirement: dict[object, list[Case]] = {}
    for flaw in FLAWS:
        for changes in flaw(call, calls.profile):
            case = sound.with_args(changes)
            if len(reasons := refusals(MaskCall(case.args), calls.profile)) == 1:
                by_requirement.setdefault(reasons[0].requirement, []).append(case)
    for cases in by_requirement.values():
        yield from dice.random.sample(cases, min(most, len(cases)))


def null_and_flaw(dice: Dice, calls: Calls, pointer: str, flaw: Flaw) -> Case:
    """Two flaws with different codes, which show the order of the checks."""
    sound = _sound(dice, calls)
    changes = dice.pick([*flaw(MaskCall(sound.args), calls.profile)])
    return sound.with_args({**changes, pointer: None})
