"""Valid calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from npucheck.apis.mask._call import INT_ARRAYS, MaskCall, as_other
from npucheck.apis.mask._codes import DTYPES
from npucheck.apis.mask._geometry import PoolGeometry
from npucheck.apis.mask._preconditions import pads_with_lowest, unsupported_geometry
from npucheck.apis.mask._profile import Profile
from npucheck.apis.mask._requirements import CALL
from npucheck.apis.mask._space import LONG_AXES
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._float_bits import KINDS, FloatBits
from npucheck.search._lengths import beside_edges
from npucheck.wire._recipes import Listed, cook, overlaid, reshaped

STYLES = ("small", "square", "long", "wide-window", "far-apart", "channels", "pointwise")

_FILLS = (0x00, 0xFF, 0x7B, 0xCD, 0xCD)
_CHANNELS = (*beside_edges(7, 33), 17, 24, 25, 48, 49, 65)
_LONG_STRIDES = (*beside_edges(7, 257), 65536, 65537)
# Left in the arena for guards and the parameters.
_ARENA_OVERHEAD = 1024
# The keys of FLOATs that matter to FLOAT16: its lowest but one, its largest, and its zero.
_NARROWED = -0x477FD000, 0x477FE000, 0x33000000


class PoolAxis(NamedTuple):
    size: int
    kernel: int
    stride: int
    padding: int = 0


def geometry_of(
    leading: Sequence[int], down: PoolAxis, across: PoolAxis, ceil_mode: bool = False
) -> PoolGeometry:
    sizes, kernel, stride, padding = zip(down, across, strict=True)
    return PoolGeometry((*leading, *sizes), kernel, stride, padding, ceil_mode)


@dataclass(frozen=True)
class Calls:
    """Makes valid calls for one profile, on a target with `arena` bytes for buffers."""

    profile: Profile
    arena: int

    def any(self, dice: Dice, style: str, kind: str | None = None) -> Case:
        dtype = self.dtype(dice)
        return self.case(dice, self.geometry(dice, style, dtype), dtype, kind)

    def plain(
        self, dice: Dice, geometry: PoolGeometry, dtype: str, kind: str | None = None
    ) -> Case:
        """Every array has two values."""
        kind = kind or dice.pick(KINDS)
        floats = _floats(
            dtype, self.profile.narrows(dtype), pads_with_lowest(geometry, self.profile)
        )
        layers = floats.layers(dice, kind, geometry.shape, geometry.window_size)
        args = {
            "self": cook(layers, DTYPES[dtype], geometry.shape),
            "kernelSize": list(geometry.kernel),
            "stride": list(geometry.stride),
            "padding": list(geometry.padding),
            "dilation": [1, 1],
            "ceilMode": geometry.ceil_mode,
            "fill": dice.pick(_FILLS),
        }
        return Case(CALL, args)

    def case(self, dice: Dice, geometry: PoolGeometry, dtype: str, kind: str | None = None) -> Case:
        """Arrays are sometimes spelt short."""
        case = self.plain(dice, geometry, dtype, kind)
        args, short = case.args, {}
        if dice.chance(0.4):
            for name in INT_ARRAYS:
                if args[name][0] == args[name][1] and dice.chance(0.5):
                    short[name] = args[name][:1]
        if geometry.stride == geometry.kernel and dice.chance(0.5):
            short["stride"] = []
        return case.with_args(short)

    def dtype(self, dice: Dice) -> str:
        return "float32" if dice.chance(0.2) else dice.pick(self.profile.dtypes)

    def allows(self, geometry: PoolGeometry) -> bool:
        return geometry.outputs > 0 and not unsupported_geometry(geometry, self.profile)

    def geometry(
        self, dice: Dice, style: str, dtype: str, ceil_mode: bool | None = None
    ) -> PoolGeometry:
        """Draw ever smaller shapes until one is supported and fits."""
        width = DTYPES[dtype].itemsize
        budget = max(dice.budget, 1024 if style in ("channels", "wide-window") else 160)
        room = budget / width
        while True:
            rounds_up = dice.chance(0.35) if ceil_mode is None else ceil_mode
            geometry = geometry_of(*_draw(dice, style, max(2, int(room))), rounds_up)
            if self.allows(geometry) and self.fits(geometry, width, budget):
                return geometry
            room *= 0.75
            style = style if room > 2 else "small"

    def fits(self, geometry: PoolGeometry, width: int, budget: int) -> bool:
        """`budget` bounds the bytes that have meaning, which most of `indices` has not."""
        area, outputs = geometry.height * geometry.width, geometry.planes * geometry.outputs
        tensors = width * (geometry.planes * area + outputs)
        indices = math.prod(geometry.indices_shape)
        mask = 4 * outputs
        if self.profile.layout(geometry) == "bits":
            blocks = geometry.planes // geometry.channels * -(-geometry.channels // 16)
            mask = 2 * blocks * geometry.window_size * geometry.outputs
        memory = tensors + indices + 4 * area + _ARENA_OVERHEAD
        return tensors + mask <= budget and memory <= min(self.arena, 64 * budget + (1 << 15))

    def rounding_up(self, dice: Dice, *, drop: bool) -> Case:
        """ceilMode adds a window that hangs over the edge, or with `drop` one that is left out."""
        dtype = self.dtype(dice)
        while True:
            geometry = self.geometry(dice, dice.pick(STYLES[:3]), dtype, ceil_mode=True)
            if geometry.drops_window if drop else geometry.rounds_up:
                return self.case(dice, geometry, dtype)

    def with_views(self, dice: Dice, tensors: Sequence[str]) -> Case:
        smaller = dice.with_budget(dice.budget // 2)
        case = self.any(smaller, dice.pick(("small", "small", *STYLES)))
        call = MaskCall(case.args)
        changes: dict[str, Any] = {}
        if "out" in tensors:
            changes["out"] = _view(dice, call.out.shape)
        if "self" in tensors:
            changes["selfDescriptor"] = view = _view(dice, call.input.shape)
            if dice.chance(0.1):
                axis = dice.between(0, call.values.ndim - 1)
                view["strides"][axis] = 0
                changes["self"] = call.values.take([0] * call.values.shape[axis], axis)
        return case.with_args(changes)

    def siblings(self, dice: Dice) -> list[Case]:
        """Calls that differ in one thing each, which a cached plan or plane would overlook."""
        dtype = self.dtype(dice)
        first = self.geometry(dice, dice.pick(("small", "small", "square", "long")), dtype)
        (*leading, height, width), ceil_mode = first.shape, first.ceil_mode
        down, across = map(PoolAxis, (height, width), first.kernel, first.stride, first.padding)
        field = dice.pick(PoolAxis._fields)

        def nudged(axis: PoolAxis) -> PoolAxis:
            axis = axis._replace(**{field: getattr(axis, field) + 1})
            return axis._replace(padding=axis.padding % (axis.kernel // 2 + 1))

        others = (
            geometry_of(leading, nudged(down), across, ceil_mode),
            geometry_of(leading, down, nudged(across), ceil_mode),
            geometry_of(leading, down, across, not ceil_mode),
            geometry_of(leading, across, down, ceil_mode),
            geometry_of(leading[::-1], down, across, ceil_mode),
        )
        case = self.plain(dice, first, dtype, "mixed")
        cases = [case, self.plain(dice, first, self.dtype(dice))]
        for other in filter(self.allows, dice.random.sample(others, 2)):
            sibling = self.plain(dice, other, dtype, "mixed")
            if math.prod(other.shape) == case.args["self"].size:
                sibling = sibling.with_args({"self": reshaped(case.args["self"], other.shape)})
            cases += [case, sibling]
        values = case.args["self"]
        peaked = overlaid(values, [Listed(dice.edgy(0, values.size - 1), [100])])
        return [*cases[1:], case, case.with_args({"self": peaked})]

    def among_others(self, dice: Dice, count: int, endings: Sequence[str]) -> Case:
        """A call whose phases are interleaved with those of `count` others, some much like it."""
        styles = ("small", "small", "square", "pointwise")
        case = self.any(dice, dice.pick(styles), "telling")
        others = []
        for _ in range(count):
            like = dice.chance(0.35 if count < 4 else 0.1)
            other = case if like else self.any(dice.with_budget(0), dice.pick(styles))
            if count > 1 and dice.chance(0.15):
                other = other.with_args({"padding": [-1]})
            others.append(as_other(other.args, dice.pick(("run", "run", *endings))))
        # All are prepared before any is run, as in a graph, or else they come and go.
        numbers = range(count + 1)
        order = [*dice.random.sample(numbers, count + 1), *dice.random.sample(numbers, count + 1)]
        if count > 3 and dice.chance(0.7):
            order.insert(0, order.pop(order.index(0)))
        elif count > 1 and dice.chance(0.5):
            dice.random.shuffle(order)
        return case.with_args({"among": {"others": others, "order": order}})


@cache
def _floats(dtype: str, narrows: bool, pads_with_the_lowest: bool) -> FloatBits:
    """Those that the operator is defined for."""
    if narrows:
        return FloatBits(DTYPES[dtype], *_NARROWED)
    return FloatBits(DTYPES[dtype], FloatBits(DTYPES[dtype]).lowest + pads_with_the_lowest)


def _small_axis(dice: Dice, room: int, kernel: int) -> PoolAxis:
    stride = kernel if dice.chance(0.25) else dice.between(1, min(kernel, 4) + 2)
    padding = dice.edgy(0, kernel // 2) if dice.chance(0.55) else 0
    least = max(1, kernel - 2 * padding - 1)
    return PoolAxis(
        dice.between(least, max(least, min(room, kernel + 3 * stride))), kernel, stride, padding
    )


def _draw(dice: Dice, style: str, room: int) -> tuple[tuple[int, ...], PoolAxis, PoolAxis]:
    """The leading sizes and both axes of a call with about `room` elements, at most."""
    batches, channels = dice.pick((1, 1, 1, 2, 2, 3)), dice.pick((1, 1, 2, 2, 3, 4, 5))
    kernels = [dice.pick((1, 2, 2, 2, 3, 3, 4, 5)) for _ in range(2)]
    spare = [0, 0]
    if style == "channels" or (style == "pointwise" and dice.chance(0.5)):
        channels = dice.pick(_CHANNELS)
        kernels = [dice.between(1, 3), dice.between(1, 2)]
    if style == "pointwise":
        kernels = [1, 1]
    if style in ("long", "wide-window") or (style == "pointwise" and dice.chance(0.5)):
        batches = dice.pick((1, 1, batches))
        pinned = {"channels": dice.pick((1, 1, channels))}
        if style != "wide-window":
            pinned |= {"kernel_rows": kernels[0], "kernel_columns": kernels[1]}
        share = room // batches if dice.large else room // (4 * batches)
        point = draw_point(LONG_AXES, None, dice.with_budget(max(2, share)), pinned)
        assert point is not None
        channels, *spare, kernels[0], kernels[1] = point.values()
    area = max(1, room // (2 * batches * channels))
    axes = [_small_axis(dice, math.isqrt(area) + 1, kernel) for kernel in kernels]
    if style == "square":
        axes[1] = axes[0]._replace(size=axes[0].size + dice.between(0, 2))
    elif any(spare):
        for at, (axis, more) in enumerate(zip(axes, spare, strict=True)):
            axes[at] = axis._replace(size=max(0, axis.kernel - 2 * axis.padding - 2) + more)
    elif style == "far-apart":
        stride = dice.pick(_LONG_STRIDES)
        size = dice.between(0, min(3, 2 * area // stride)) * stride + axes[0].size
        axes[0] = axes[0]._replace(size=size, stride=stride)
        axes[1] = _small_axis(dice, 2 * area // size, kernels[1])
    dice.random.shuffle(axes)
    return (channels,) if dice.chance(0.2) else (batches, channels), axes[0], axes[1]


def _view(dice: Dice, shape: tuple[int, ...]) -> dict[str, Any]:
    """A transposition, a slice, an offset, or several of them."""
    order = list(reversed(range(len(shape))))
    gaps = dice.random.sample(order, dice.pick((0, 1, 1, 2)))
    if dice.chance(0.15):
        order[:2] = order[1::-1]
    elif dice.chance(0.3):
        dice.random.shuffle(order)
    strides, reach = [0] * len(shape), 1
    for axis in order:
        strides[axis] = reach + (dice.pick((1, 2, reach)) if axis in gaps else 0)
        reach = strides[axis] * shape[axis]
    view: dict[str, Any] = {"strides": strides}
    if dice.chance(0.5):
        view["offset"] = dice.pick((dice.between(1, 9), dice.between(1, 31), 32))
    if dice.chance(0.3):
        view["storage"] = view.get("offset", 0) + reach + dice.between(0, 2)
    return view
