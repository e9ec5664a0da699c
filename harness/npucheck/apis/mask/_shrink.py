"""Simpler forms of a mask case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.mask._call import INT_ARRAYS, Descriptor, MaskCall, dense_strides
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.shrink._values import plainer_values, shorter, sublists, toward

Args = Mapping[str, Any]

_OPTIONAL = (
    "among",
    "earlier",
    "selfDescriptor",
    "out",
    "indices",
    "workspaceSize",
    "executor",
    "phase2",
)
_PLAINEST_OTHER = {
    "shape": [1, 1, 1, 1],
    "dtype": "float32",
    **{name: [int(name != "padding")] for name in INT_ARRAYS},
    "ceilMode": False,
}


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    call = MaskCall(case.args)
    for args in _smaller_args(call, violation):
        yield replace(case, args=args)


def _smaller_args(call: MaskCall, violation: Violation) -> Iterator[Args]:
    args = call.args
    yield from (_without(args, key) for key in _OPTIONAL if key in args)
    yield from ({**args, "among": among} for among in _plainer_company(call))
    if args["self"] is not None:
        for changes in _smaller_inputs(call, violation):
            yield _refitted(call, changes)
    for changes in _plainer_parameters(call):
        yield _refitted(call, changes)
    for key, tensor in (("selfDescriptor", call.input), ("out", call.out)):
        for descriptor in _plainer_descriptors(args.get(key) or {}, tensor):
            yield {**args, key: descriptor}
    for count in toward(call.earlier_count or 1, 1):
        yield {**args, "earlier": {**args["earlier"], "count": count}}
    if "fill" in args:
        yield _without(args, "fill")
    if args["self"] is not None:
        yield from ({**args, "self": values} for values in _plainer_values(call.values))


def _without(table: Args, *keys: str) -> Args:
    return {key: value for key, value in table.items() if key not in keys}


def _plainer_company(call: MaskCall) -> Iterator[Args]:
    others = call.args["among"]["others"] if call.others else []
    for kept in sublists(range(1, len(others) + 1), least=1):
        numbers = {old: new for new, old in enumerate([0, *kept])}
        order = [numbers[old] for old in call.order if old in numbers]
        yield {"others": [others[old - 1] for old in kept], "order": order}
    for at, other in enumerate(others):
        if other != _PLAINEST_OTHER:
            plainer = [*others[:at], _PLAINEST_OTHER, *others[at + 1 :]]
            yield {"others": plainer, "order": call.order}


def _smaller_inputs(call: MaskCall, violation: Violation) -> Iterator[Args]:
    values, geometry = call.values, call.geometry
    if violation.difference is not None:
        *plane, row, column = violation.difference.first
        one_plane = values[tuple(slice(at, at + 1) for at in plane)]
        yield from _one_window(call, one_plane, row, column)
        if one_plane.size < values.size:
            yield {"self": one_plane}
    corner = values[(slice(2),) * values.ndim]
    if corner.size < values.size:
        yield {"self": corner}
    for axis in range(values.ndim):
        yield from ({"self": cut} for cut in shorter(values, axis))
    # A window that spans the plane has to shrink with it.
    for side in (0, 1) if values.ndim > 1 and _has_pairs(call) else ():
        for cut in shorter(values, values.ndim - 2 + side):
            kernel = list(geometry.kernel)
            kernel[side] -= values.shape[side - 2] - cut.shape[side - 2]
            if kernel[side] > 0:
                yield {"self": cut, **_with_kernel(call, kernel)}


def _has_pairs(call: MaskCall) -> bool:
    return all(len(call.args[name] or ()) == 2 for name in ("kernelSize", "padding"))


def _with_kernel(call: MaskCall, kernel: list[int]) -> Args:
    padding = [min(pad, size // 2) for pad, size in zip(call.geometry.padding, kernel, strict=True)]
    return {"kernelSize": kernel, "padding": padding}


def _one_window(call: MaskCall, plane: Array, row: int, column: int) -> Iterator[Args]:
    """The elements under one window: alone, and then with the call's own padding."""
    (kh, kw), (sh, sw), (ph, pw) = call.geometry.kernel, call.geometry.stride, call.geometry.padding
    top, left = row * sh - ph, column * sw - pw
    window = plane[..., max(0, top) : top + kh, max(0, left) : left + kw]
    if window.size < call.values.size:
        alone = {"kernelSize": list(window.shape[-2:]), "stride": [1, 1], "padding": [0, 0]}
        yield {"self": window, **alone}
        yield {"self": window}


def _plainer_parameters(call: MaskCall) -> Iterator[Args]:
    args, geometry = call.args, call.geometry
    if args["ceilMode"]:
        yield {"ceilMode": False}
    meant = (geometry.kernel, geometry.stride, geometry.padding, (1, 1))
    for name, pair, goal in zip(INT_ARRAYS, meant, (1, 1, 0, 1), strict=True):
        values = args[name]
        if values is None or len(values) != 2:
            yield {name: list(pair)}
        for index, value in enumerate(values or ()):
            for plainer in toward(value, goal):
                changed = [*values[:index], plainer, *values[index + 1 :]]
                yield {name: changed}
                if name == "kernelSize" and _has_pairs(call):
                    yield _with_kernel(call, changed)


def _plainer_descriptors(given: Args, tensor: Descriptor) -> Iterator[Args]:
    if len(given) > 1:
        yield from (_without(given, key) for key in given)
    if "offset" in given:
        yield from ({**given, "offset": offset} for offset in toward(tensor.offset))
    for axis, stride in enumerate(given.get("strides", ())):
        for plainer in toward(stride, 1) if stride else ():
            strides = [*tensor.strides[:axis], plainer, *tensor.strides[axis + 1 :]]
            yield {**given, "strides": strides}


def _plainer_values(values: Array) -> Iterator[Array]:
    if values.dtype.kind in "iu":
        return
    wide = values.astype(np.float32)
    if values.dtype != np.float32 and wide.astype(values.dtype).tobytes() == values.tobytes():
        yield wide
    for plainer in plainer_values(wide):
        with np.errstate(over="ignore"):
            narrow = plainer.astype(values.dtype)
        if np.array_equal(narrow.astype(np.float32), plainer):
            yield narrow


def _refitted(call: MaskCall, changes: Args) -> Args:
    """Make `changes`, and carry what is odd about each descriptor over to its new shape."""
    args = {**call.args, **changes}
    inferred = MaskCall(_without(args, "selfDescriptor", "out", "indices"))
    for key, old, usual, shape in (
        ("selfDescriptor", call.input, call.input.shape, inferred.input.shape),
        ("out", call.out, call.geometry.out_shape, inferred.out.shape),
        ("indices", call.indices, call.geometry.indices_shape, inferred.indices.shape),
    ):
        if not args.get(key) or shape == usual:
            continue
        descriptor = dict(_without(args[key], "storage"))
        if "shape" in descriptor and len(old.shape) == len(shape):
            errors = zip(shape, old.shape, usual, strict=True)
            descriptor["shape"] = [max(0, new + given - right) for new, given, right in errors]
        elif "shape" in descriptor:
            descriptor["shape"] = [1, *shape][-len(old.shape) :]
        if "strides" in descriptor and len(old.shape) == len(shape):
            descriptor["strides"] = _strides_like(old, shape)
        args[key] = descriptor
    return args


def _strides_like(old: Descriptor, shape: tuple[int, ...]) -> list[int]:
    """The same order of axes, with a gap of one wherever there was a gap."""
    strides, old_reach, reach = list(dense_strides(shape)), 1, 1
    for axis in sorted(range(len(shape)), key=lambda axis: (old.strides[axis], -axis)):
        if not old.strides[axis]:
            strides[axis] = 0
            continue
        strides[axis] = reach + (old.strides[axis] > old_reach)
        old_reach, reach = old.strides[axis] * old.shape[axis], strides[axis] * (shape[axis] or 1)
    return strides
