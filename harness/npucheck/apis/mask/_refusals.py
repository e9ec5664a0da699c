"""The checks of phase 1, in the vendor's order."""

from collections.abc import Iterator
from typing import NamedTuple

from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask._call import MaskCall
from npucheck.apis.mask._codes import INVALID, NULLPTR, PRIVATE_FORMATS
from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.apis.mask._profile import Profile
from npucheck.core._requirement import Requirement

_CHECKED_FIRST = ("kernelSize", "self", "out")
_UNDOCUMENTED_NULLS = ("indices", "workspaceSize", "executor")


class ReasonToRefuse(NamedTuple):
    requirement: Requirement
    why: str
    code: int = INVALID


def refusals(call: MaskCall, profile: Profile) -> list[ReasonToRefuse]:
    """Every reason to refuse `call`. The first decides the code."""
    if call.refused[0] is not profile:
        found = [*_pointers(call), *_tensors(call, profile), *_parameters(call)]
        call.refused = profile, found or [*_shapes(call)]
    return call.refused[1]


def out_shape_rule(shape: tuple[int, ...], geometry: PoolGeometry) -> Requirement:
    """Which requirement a wrong shape of `out` breaks. The document's formula drops no window."""
    allowed = zip(shape, geometry.out_shape, geometry.formula_shape, strict=False)
    by_formula = len(shape) == len(geometry.shape) and all(size in both for size, *both in allowed)
    return rule.CEIL_DROP if by_formula and geometry.drops_window else rule.OUT_SHAPE


def _pointers(call: MaskCall) -> Iterator[ReasonToRefuse]:
    for name in call.nulls:
        if name in _CHECKED_FIRST:
            yield ReasonToRefuse(rule.NULL_ARGUMENT, f"{name} is null", NULLPTR)
    kernel = call.args["kernelSize"]
    if kernel is not None and len(kernel) not in (1, 2):
        yield ReasonToRefuse(rule.KERNEL_LENGTH, f"kernelSize has {len(kernel)} values")
    for name in call.nulls:
        if name not in _CHECKED_FIRST:
            requirement = rule.NULL_RESULT if name in _UNDOCUMENTED_NULLS else rule.NULL_ARGUMENT
            yield ReasonToRefuse(requirement, f"{name} is null", NULLPTR)


def _tensors(call: MaskCall, profile: Profile) -> Iterator[ReasonToRefuse]:
    source, out = call.input, call.out
    if source.dtype not in profile.dtypes:
        yield ReasonToRefuse(
            rule.SELF_DTYPE, f"the {profile.product} product has no {source.dtype}"
        )
    if out.dtype != source.dtype:
        yield ReasonToRefuse(rule.OUT_DTYPE, f"self is {source.dtype} and out is {out.dtype}")
    if call.indices.dtype != "int8":
        yield ReasonToRefuse(rule.INDICES_DTYPE, f"indices is {call.indices.dtype}")
    if out.format != source.format:
        yield ReasonToRefuse(rule.SAME_FORMAT, f"self is {source.format} and out is {out.format}")
    elif source.format in PRIVATE_FORMATS:
        yield ReasonToRefuse(rule.PRIVATE_FORMAT, f"the format is {source.format}")
    if len(source.shape) not in (3, 4):
        yield ReasonToRefuse(rule.RANK, f"self is {len(source.shape)}-D")
    elif 0 in source.shape[-3:]:
        yield ReasonToRefuse(rule.EMPTY_AXIS, f"self has shape {list(source.shape)}")


def _parameters(call: MaskCall) -> Iterator[ReasonToRefuse]:
    args, geometry = call.args, call.geometry
    for name, least, requirement in (
        ("stride", 0, rule.STRIDE_LENGTH),
        ("padding", 1, rule.PADDING_LENGTH),
        ("dilation", 1, rule.DILATION_LENGTH),
    ):
        if args[name] is not None and not least <= len(args[name]) <= 2:
            yield ReasonToRefuse(requirement, f"{name} has {len(args[name])} values")
    (kh, kw), (ph, pw) = geometry.kernel, geometry.padding
    if kh < 1 or kw < 1:
        yield ReasonToRefuse(rule.KERNEL_POSITIVE, f"kernelSize is {args['kernelSize']}")
    elif not (0 <= ph <= kh // 2 and 0 <= pw <= kw // 2):
        yield ReasonToRefuse(
            rule.PADDING_RANGE, f"padding is {args['padding']} for a {kh}x{kw} kernel"
        )
    if args["stride"] and min(geometry.stride) < 1:
        yield ReasonToRefuse(rule.STRIDE_POSITIVE, f"stride is {args['stride']}")
    if args["dilation"] and args["dilation"].count(1) < len(args["dilation"]):
        yield ReasonToRefuse(rule.DILATION_ONE, f"dilation is {args['dilation']}")


def _shapes(call: MaskCall) -> Iterator[ReasonToRefuse]:
    geometry, shape = call.geometry, call.out.shape
    inferred = (*geometry.shape[:-2], geometry.rows, geometry.columns)
    if shape != inferred:
        why = f"out has shape {list(shape)} in place of {list(inferred)}"
        yield ReasonToRefuse(out_shape_rule(shape, geometry), why)
    elif not geometry.outputs:
        yield ReasonToRefuse(rule.EMPTY_OUTPUT, f"out would have shape {list(inferred)}")
    elif call.indices.shape != geometry.indices_shape:
        given, inferred = call.indices.shape, geometry.indices_shape
        why = f"indices has shape {list(given)} in place of {list(inferred)}"
        yield ReasonToRefuse(rule.INDICES_SHAPE, why)
