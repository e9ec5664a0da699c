"""TIDL cases: one input, run in a chain of layouts that each differ from the last in one way."""

import math
from collections.abc import Sequence
from typing import Any

from npucheck.apis.tidl._profile import CustomLayer, DType, Profile
from npucheck.apis.tidl._runs import DEFAULT_FILL, FORCED, PROCESS_CALL, declared_padding
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from .values import values

# A layer may spend a few hundred instructions on an element.
MOST_ELEMENTS = 70_000

# Between them: huge of each sign, NaN, -1, and so small that it could pass for padding.
_GARBAGE = (0x7F, 0x7F, 0xFF, 0xFE, 0x80, 0x01, 0xC3, 0x46)

# Garbage comes after the room for it. The SHOULDs come last, so no MUST is blamed for them.
_LATE = {"beyond": 1, "extra_batch_pitch": 2, "in_place": 3}


def changes_for(layer: CustomLayer) -> list[str]:
    """The layout keys that make a difference to `layer`."""
    keys = ["pad", "extra_pitch", "beyond", "fill"]
    if layer.limits[0] > 1:
        keys.append("extra_batch_pitch")
    if FORCED in layer.params:
        return keys
    if layer.params["doesLayerChangePadding"] == 1:
        keys.append("output_pad")
    if layer.params["memOverlapType"] == 1:
        keys.append("in_place")
    return keys


def _other_pair(dice: Dice, pair: Sequence[int], steps: Sequence[int]) -> list[int]:
    """`pair` with one of its numbers moved, or both, and none below 0."""
    moved = list(pair)
    for axis in dice.pick(((0,), (1,), (0, 1))):
        moved[axis] = max(0, pair[axis] + dice.pick(steps))
    return moved if moved != list(pair) else [pair[0], pair[1] + 1]


def _changed(dice: Dice, key: str, pad: Sequence[int], line_pitch: int) -> object:
    if key == "pad":
        return _other_pair(dice, pad, (1, 1, 1, 2, 2, 3, dice.between(1, 9)))
    if key == "output_pad":
        return _other_pair(dice, pad, (-9, -9, -1, 1, 1, 2, 3))
    if key in ("extra_pitch", "extra_batch_pitch"):
        return _other_pair(dice, (0, 0), (1, 1, 2, 3, line_pitch, dice.between(1, 32)))
    if key == "beyond":
        return dice.pick(_GARBAGE)
    return dice.pick((0, 0, DEFAULT_FILL ^ 0xFF, *_GARBAGE)) if key == "fill" else True


def chain(dice: Dice, layer: CustomLayer, width: int, keys: Sequence[str]) -> list[dict[str, Any]]:
    layouts: list[dict[str, Any]] = [{}]
    for key in sorted(keys, key=lambda key: _LATE.get(key, 0)):
        pad = layouts[-1].get("pad", declared_padding(layer.params))
        layouts.append(layouts[-1] | {key: _changed(dice, key, pad, width + pad[1])})
    return layouts


def leap(dice: Dice, layer: CustomLayer, shape: Sequence[int]) -> list[dict[str, Any]]:
    """A chain without its steps, which shows as much in fewer runs. Reduction finds the cause.

    Often few things change, since a fast path may be taken only while the rest is plain.
    """
    keys = [key for key in changes_for(layer) if key != "extra_batch_pitch" or shape[0] > 1]
    late = [key for key in keys if key in ("extra_batch_pitch", "in_place")]
    early = [key for key in keys if key not in late]
    if layer.params["doesLayerFillOutXPadding"] == 1 and dice.chance(0.7):
        early.remove("beyond")  # It would excuse the x cells.
    if dice.chance(0.5):
        early = [] if late and dice.chance(0.7) else [dice.pick(early)]
    layouts = chain(dice, layer, shape[3], early + late)
    return [{}, *layouts[max(1, len(early)) :]]


def _shape(dice: Dice, layer: CustomLayer, cells: int) -> list[int]:
    """An input whose padded buffer has about `cells` cells at most."""
    if dice.large:
        batch, channels = dice.pick((1, 2)), dice.pick((1, 2, 3, 17))
    else:
        batch = dice.pick((1, 1, 1, 2, 2, 3))
        channels = dice.pick((1, 1, 2, 2, 3, 4, dice.count(cells // 24)))
    area = max(12, cells // (batch * channels))
    side = math.isqrt(area)
    if dice.large:
        first = dice.between(side // 2, side)
        second = area // first - 6
    else:
        first = dice.edgy(1, min(side, 9)) if dice.chance(0.7) else dice.between(1, side)
        second = dice.count(max(5, area // (first + 3) - 1))
    height, width = (first, second) if dice.chance(0.6) else (second, first)
    # Counted from the least size, so that a window layer gets as many outputs as any other.
    rows, columns = layer.sizes[2].least - 1, layer.sizes[3].least - 1
    return layer.nearest_shape((batch, channels, height + rows, width + columns))


def case_of(
    dice: Dice,
    profile: Profile,
    name: str,
    shape: Sequence[int],
    dtype: DType,
    layouts: list[dict[str, Any]],
    kind: str | None = None,
) -> Case:
    function = profile.functions.get(name)
    args = {
        "layer": name,
        "input": values(dice, shape, dtype, function.name if function else None, kind),
        "layouts": layouts,
        "rsvdPassThrough": dice.count(2**31 - 1),
    }
    return Case(PROCESS_CALL, args)


def growth(layer: CustomLayer) -> int:
    """About how many output elements there are for each of the input, if that is more than 1."""
    shape = layer.nearest_shape((1, 2, 8, 8))
    return max(1, math.prod(layer.output_shape(shape)) // math.prod(shape))


def layer_case(
    dice: Dice, profile: Profile, names: Sequence[str], changes: int, wanted: str | None = None
) -> Case:
    """A case with `changes` changes of layout, of which `wanted` is one if it is given."""
    name = dice.pick(names)
    layer = profile.layers[name]
    dtype = dice.pick(layer.input_types)
    keys = changes_for(layer)
    dice.random.shuffle(keys)
    keys = sorted(keys, key=lambda key: key != wanted)[: min(changes, 1) if dice.large else changes]
    if "beyond" in keys and "pad" not in keys and dice.chance(0.5) and not dice.large:
        # With no more padding than it declared, little of a buffer lies beyond.
        keys.append("pad")
    cells = dice.budget // (2 * dtype.itemsize * (len(keys) + 1))
    shape = _shape(dice, layer, min(cells, MOST_ELEMENTS // 2) // growth(layer))
    if "extra_batch_pitch" in keys and shape[0] == 1 and dice.chance(0.8):
        shape[:2] = 2, max(layer.sizes[1].least, shape[1] // 2)
    return case_of(dice, profile, name, shape, dtype, chain(dice, layer, shape[3], keys))
