"""Simpler forms of a mask case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.mask._call import INT_ARRAYS, AclTensor, MaskCall, dense_strides
from npucheck.apis.mask._space import space_below
from npucheck.core._case import Case
from npucheck.core._judgement import Violation
from npucheck.sequences._steps import without
from npucheck.shrink._point import simpler_args
from npucheck.shrink._values import sublists, toward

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
    yield from (without(args, key) for key in _OPTIONAL if key in args)
    yield from ({**args, "among": among} for among in _plainer_company(call))
    for changes in (*_around_the_failure(call, violation), *_spelt_out(call)):
        yield _refitted(call, changes)
    for key, tensor in (("selfDescriptor", call.input), ("out", call.out)):
        for descriptor in _plainer_descriptors(args.get(key) or {}, tensor):
            yield {**args, key: descriptor}
    for count in toward(call.earlier_count or 1, 1):
        yield {**args, "earlier": {**args["earlier"], "count": count}}
    if "fill" in args:
        yield without(args, "fill")
    for changes in _simpler_numbers(call):
        yield _refitted(call, changes)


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


def _around_the_failure(call: MaskCall, violation: Violation) -> Iterator[Args]:
    """The elements under the wrong window: alone, with the call's own padding, and their plane."""
    values, geometry = call.values, call.geometry
    if violation.difference is not None:
        *leading, row, column = violation.difference.first
        plane = values[tuple(slice(at, at + 1) for at in leading)]
        (kh, kw), (sh, sw), (ph, pw) = geometry.kernel, geometry.stride, geometry.padding
        top, left = row * sh - ph, column * sw - pw
        window = plane[..., max(0, top) : top + kh, max(0, left) : left + kw]
        if window.size < values.size:
            alone = {"kernelSize": list(window.shape[-2:]), "stride": [1, 1], "padding": [0, 0]}
            yield from ({"self": window, **alone}, {"self": window})
        if plane.size < values.size:
            yield {"self": plane}
    corner = values[(slice(2),) * values.ndim]
    if corner.size < values.size:
        yield {"self": corner}


def _spelt_out(call: MaskCall) -> Iterator[Args]:
    """In the plainest form: no ceilMode, two values in each array, and FLOAT."""
    args, geometry = call.args, call.geometry
    if args["ceilMode"]:
        yield {"ceilMode": False}
    meant = (geometry.kernel, geometry.stride, geometry.padding, (1, 1))
    for name, pair in zip(INT_ARRAYS, meant, strict=True):
        if len(args[name] or ()) != 2:
            yield {name: list(pair)}
    if call.input.dtype in ("float16", "bfloat16"):
        yield {"self": call.values.astype(np.float32)}


def _simpler_numbers(call: MaskCall) -> Iterator[Args]:
    """Shorter axes and kernels, plainer parameters, and then plainer values."""
    arrays = {name: call.args[name] for name in INT_ARRAYS if call.args[name]}
    numbers = {f"{name}{at}": n for name, array in arrays.items() for at, n in enumerate(array)}
    space = space_below(call.values.shape, numbers)
    for point in simpler_args(space, {"self": call.values, **numbers}, None):
        changes = {
            name: [point[f"{name}{at}"] for at in range(len(arrays[name]))] for name in arrays
        }
        if call.args["self"] is not None:
            changes["self"] = point["self"]
        elif changes == arrays:
            continue
        yield changes
        sizes, pads = changes.get("kernelSize", []), changes.get("padding", [])
        if len(sizes) == len(pads) and sizes != arrays.get("kernelSize"):
            fitting = [min(pad, size // 2) for pad, size in zip(pads, sizes, strict=True)]
            yield from [{**changes, "padding": fitting}] if fitting != pads else ()


def _plainer_descriptors(given: Args, tensor: AclTensor) -> Iterator[Args]:
    if len(given) > 1:
        yield from (without(given, key) for key in given)
    if "offset" in given:
        yield from ({**given, "offset": offset} for offset in toward(tensor.offset))
    for axis, stride in enumerate(given.get("strides", ())):
        for plainer in toward(stride, 1) if stride else ():
            strides = [*tensor.strides[:axis], plainer, *tensor.strides[axis + 1 :]]
            yield {**given, "strides": strides}


def _refitted(call: MaskCall, changes: Args) -> Args:
    """Make `changes`, and carry what is odd about each descriptor over to its new shape."""
    args = {**call.args, **changes}
    inferred = MaskCall(without(args, "selfDescriptor", "out", "indices"))
    for key, old, usual, shape in (
        ("selfDescriptor", call.input, call.input.shape, inferred.input.shape),
        ("out", call.out, call.geometry.out_shape, inferred.out.shape),
        ("indices", call.indices, call.geometry.indices_shape, inferred.indices.shape),
    ):
        if not args.get(key) or shape == usual:
            continue
        descriptor = dict(without(args[key], "storage"))
        if "shape" in descriptor and len(old.shape) == len(shape):
            errors = zip(shape, old.shape, usual, strict=True)
            descriptor["shape"] = [max(0, new + given - right) for new, given, right in errors]
        elif "shape" in descriptor:
            descriptor["shape"] = [1, *shape][-len(old.shape) :]
        if "strides" in descriptor and len(old.shape) == len(shape):
            descriptor["strides"] = _strides_like(old, shape)
        args[key] = descriptor
    return args


def _strides_like(old: AclTensor, shape: tuple[int, ...]) -> list[int]:
    """The same order of axes, with a gap of one wherever there was a gap."""
    strides, old_reach, reach = list(dense_strides(shape)), 1, 1
    for axis in sorted(range(len(shape)), key=lambda axis: (old.strides[axis], -axis)):
        if not old.strides[axis]:
            strides[axis] = 0
            continue
        strides[axis] = reach + (old.strides[axis] > old_reach)
        old_reach, reach = old.strides[axis] * old.shape[axis], strides[axis] * (shape[axis] or 1)
    return strides
