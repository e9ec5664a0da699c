"""Cases at the edges of a fast path: in its tiles, its alignment, its data and what it keeps."""

from collections.abc import Iterator, Sequence

from npucheck.apis.tidl._geometry import Geometry
from npucheck.apis.tidl._profile import Profile
from npucheck.apis.tidl._runs import declared_padding
from npucheck.core._case import Case
from npucheck.search._dice import Dice

from .sweeps import Kernel, kernels, one_for_each_layer

_VECTOR_BYTES = 64
_CACHE_LINE_BYTES = 128
_PAST_ON_CHIP_BYTES = 128 << 10


def several_tiles(dice: Dice, profile: Profile) -> Iterator[Case]:
    """More rows, columns or channels than one tile takes, with the other axes of a real size."""
    for kernel in kernels(dice, profile):
        tall = (1, 1, 512 + dice.between(4, 9), 16)
        wide = (1, 1, 3, 2048 + dice.between(4, 40))
        deep = (1, 256 + dice.pick((0, 16)), 7, 7)
        for shape in (tall, wide, deep):
            if kernel.affords(shape, slow_link=False):
                yield kernel.once(shape)
    for name, layer in profile.layers.items():
        # The widest type fills a memory with the fewest elements.
        dtype = max(layer.input_types, key=lambda each: each.itemsize)
        kernel = Kernel(dice, profile, name, layer, dtype)
        shape = (1, _PAST_ON_CHIP_BYTES // (dtype.itemsize * 28 * 28) + dice.between(1, 4), 28, 28)
        if kernel.affords(shape, slow_link=False):
            yield kernel.case(shape)


def aligned_layouts(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Padding that makes lines whole vectors, then pitches that make channels whole cache lines."""
    for kernel in kernels(dice, profile):
        pad_h, least = declared_padding(kernel.layer.params)
        lanes = _VECTOR_BYTES // kernel.dtype.itemsize
        for width in (dice.pick((14, 28)), dice.pick((56, 60, 112))):
            shape = kernel.layer.nearest_shape((1, 2, 3, width))
            pad = [pad_h, least + -(shape[3] + least) % lanes]
            extra = [
                -Geometry.of(each, *pad).channel_pitch % _CACHE_LINE_BYTES
                for each in (shape, kernel.layer.output_shape(shape))
            ]
            yield kernel.case(shape, [{}, {"pad": pad}, {"pad": pad, "extra_pitch": extra}])


def uniform_data(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Wide planes, and whole tensors, in which a scan would find a reason for a shortcut."""
    for kernel in kernels(dice, profile):
        yield kernel.once((1, 1, 4, 64), "rectified")
        yield kernel.once((1, 4, 4, 64), "dead")
        if kernel.dtype.kind == "f":
            yield kernel.once((1, 1, 4, 128), "magnitudes")
        else:
            yield kernel.once((1, 8, 4, 32), "headroom")


def back_to_back(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Wide calls that differ from the one before in one thing, which a cached plan would miss."""
    shape = (1, 2, 4, dice.pick((32, 64)))
    every = list(kernels(dice, profile))
    for kernel in every:
        yield _as_a_neighbour(kernel, shape)
    for kernel in sorted(every, key=lambda each: each.dtype.name):
        yield _as_a_neighbour(kernel, shape)
    for kernel in one_for_each_layer(dice, profile, narrowest=False):
        grown = list(shape)
        yield _as_a_neighbour(kernel, grown)
        for axis in dice.random.sample(range(4), 4):
            grown[axis] += 2
            yield _as_a_neighbour(kernel, grown)


def _as_a_neighbour(kernel: Kernel, shape: Sequence[int]) -> Case:
    """It starts and ends plain. With no function, another layout shows the answer."""
    if kernel.name in kernel.profile.functions:
        return kernel.case(shape, [{}])
    return kernel.case(shape, [{}, {"extra_pitch": [1, 1]}, {}])
