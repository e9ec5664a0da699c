"""Cases at the edges of a fast path: in its tiles, its alignment, its data and what it keeps."""

from collections.abc import Iterator, Sequence

from npucheck.apis.tidl._geometry import PaddedGeometry
from npucheck.apis.tidl._profile import Profile
from npucheck.apis.tidl._runs import declared_padding
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from .sweeps import TypedLayer, one_for_each_layer, typed_layers

_VECTOR_BYTES = 64
_CACHE_LINE_BYTES = 128
_PAST_ON_CHIP_BYTES = 128 << 10


def several_tiles(dice: Dice, profile: Profile) -> Iterator[Case]:
    """More rows, columns or channels than one tile takes, with the other axes of a real size."""
    for typed in typed_layers(dice, profile):
        tall = (1, 1, 512 + dice.between(4, 9), 16)
        wide = (1, 1, 3, 2048 + dice.between(4, 40))
        deep = (1, 256 + dice.pick((0, 16)), 7, 7)
        for shape in (tall, wide, deep):
            if typed.affords(shape):
                yield typed.once(shape)
    for name, layer in profile.layers.items():
        # The widest type fills a memory with the fewest elements.
        dtype = max(layer.input_types, key=lambda each: each.itemsize)
        typed = TypedLayer(dice, profile, name, layer, dtype)
        shape = (1, _PAST_ON_CHIP_BYTES // (dtype.itemsize * 28 * 28) + dice.between(1, 4), 28, 28)
        if typed.affords(shape):
            yield typed.case(shape)


def aligned_layouts(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Padding that makes lines whole vectors, then pitches that make channels whole cache lines."""
    for typed in typed_layers(dice, profile):
        pad_h, least = declared_padding(typed.layer.params)
        lanes = _VECTOR_BYTES // typed.dtype.itemsize
        for width in (dice.pick((14, 28)), dice.pick((56, 60, 112))):
            shape = typed.layer.nearest_shape((1, 2, 3, width))
            pad = [pad_h, least + -(shape[3] + least) % lanes]
            extra = [
                -PaddedGeometry.of(each, *pad).channel_pitch % _CACHE_LINE_BYTES
                for each in (shape, typed.layer.output_shape(shape))
            ]
            yield typed.case(shape, [{}, {"pad": pad}, {"pad": pad, "extra_pitch": extra}])


def uniform_data(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Wide planes, and whole tensors, in which a scan would find a reason for a shortcut."""
    for typed in typed_layers(dice, profile):
        yield typed.once((1, 1, 4, 64), "rectified")
        yield typed.once((1, 4, 4, 64), "dead")
        if typed.dtype.kind == "f":
            yield typed.once((1, 1, 4, 128), "magnitudes")
        else:
            yield typed.once((1, 8, 4, 32), "headroom")


def back_to_back(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Wide calls that differ from the one before in one thing, which a cached plan would ignore."""
    shape = (1, 2, 4, dice.pick((32, 64)))
    every = list(typed_layers(dice, profile))
    for typed in every:
        yield _as_a_neighbour(typed, shape)
    for typed in sorted(every, key=lambda each: each.dtype.name):
        yield _as_a_neighbour(typed, shape)
    for typed in one_for_each_layer(dice, profile, narrowest=False):
        grown = list(shape)
        yield _as_a_neighbour(typed, grown)
        for axis in dice.random.sample(range(4), 4):
            grown[axis] += 2
            yield _as_a_neighbour(typed, grown)


def _as_a_neighbour(typed: TypedLayer, shape: Sequence[int]) -> Case:
    """It starts and ends plain. With no function, another layout shows the answer."""
    if typed.name in typed.profile.functions:
        return typed.case(shape, [{}])
    return typed.case(shape, [{}, {"extra_pitch": [1, 1]}, {}])
