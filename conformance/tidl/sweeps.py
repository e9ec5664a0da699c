"""Shapes that chance would seldom draw, each for every layer and element type.

Kernels have a path of their own for each type, and within it for the sizes that real networks use.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from npucheck.apis.tidl._profile import CustomLayer, DType, Profile
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.search._lengths import NETWORK_CHANNELS, NETWORK_SIDES, NETWORK_WIDTHS, beside_edges

from .strategies import MOST_ELEMENTS, case_of, chain, changes_for, leap, stays_small

_LARGE_SIDES = (112, 224)
_WIDE_PADS = (12, 24, 48, *beside_edges(16, 65))
_SLOW_BYTES = 200


@dataclass(frozen=True)
class TypedLayer:
    """One layer with one element type."""

    dice: Dice
    profile: Profile
    name: str
    layer: CustomLayer
    dtype: DType

    def case(
        self, shape: Sequence[int], layouts: list[dict[str, Any]] | None = None, kind: str = "bands"
    ) -> Case:
        """By default it is run plain, and then with many things changed."""
        shape = self.layer.nearest_shape(shape)
        layouts = layouts or leap(self.dice, self.layer, shape)
        return case_of(self.dice, self.profile, self.name, shape, self.dtype, layouts, kind)

    def once(self, shape: Sequence[int], kind: str = "bands") -> Case:
        """A second run is costly, and is made only where there is no function to compare with."""
        return self.case(shape, [{}] if self.name in self.profile.functions else None, kind)

    def chained(self, shape: Sequence[int], keys: Sequence[str]) -> Case:
        shape = self.layer.nearest_shape(shape)
        layouts = chain(self.dice, self.layer, shape[3], keys)
        return case_of(self.dice, self.profile, self.name, shape, self.dtype, layouts)

    @property
    def stays_small(self) -> bool:
        return stays_small(self.dice, self.profile, self.name)

    def affords(self, shape: Sequence[int]) -> bool:
        elements = math.prod(shape) * self.layer.growth
        if self.stays_small:
            return elements * self.dtype.itemsize <= _SLOW_BYTES
        return elements <= 4 * MOST_ELEMENTS


def typed_layers(dice: Dice, profile: Profile) -> Iterator[TypedLayer]:
    for name, layer in profile.layers.items():
        for dtype in layer.input_types:
            yield TypedLayer(dice, profile, name, layer, dtype)


def one_for_each_layer(dice: Dice, profile: Profile, *, narrowest: bool) -> Iterator[TypedLayer]:
    for name, layer in profile.layers.items():
        types = sorted(layer.input_types, key=lambda each: each.itemsize)
        yield TypedLayer(dice, profile, name, layer, types[0] if narrowest else dice.pick(types))


def every_change(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Each layer and element type under every change, so that the shortest run has them all."""
    for typed in typed_layers(dice, profile):
        shape = (2, 2 if typed.dtype.itemsize == 1 else 1, 3, 4)
        yield typed.chained(shape, changes_for(typed.layer))


def smallest_shapes(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Every height and width up to a few outputs, where the borders are most of the image."""
    for rows, columns in product(range(4), repeat=2):
        for typed in one_for_each_layer(dice, profile, narrowest=False):
            sizes = typed.layer.sizes
            shape = (1, 1, sizes[2].least + rows, sizes[3].least + columns)
            yield typed.chained(shape, [dice.pick(changes_for(typed.layer))])


def network_shapes(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Real widths, channel counts and planes. The other axes are short, to keep a case small."""
    for typed in typed_layers(dice, profile):
        shapes = [
            (
                1,
                1,
                3 if typed.stays_small else dice.between(0, 2) + (11 if width < 48 else 5),
                width,
            )
            for width in NETWORK_WIDTHS
        ]
        shapes += [
            (
                dice.pick((1, 1, 2)),
                channels,
                *dice.pick(((3, 4), (4, 4), (3, 8), (7, 7))[: max(1, 96 // channels)]),
            )
            for channels in NETWORK_CHANNELS
        ]
        shapes += [(1, 2, side, side) for side in NETWORK_SIDES]
        # Many channels and a wide plane at once, as in an early layer.
        shapes += [(2, 16, 3, 28), (dice.pick((1, 2)), 16, 3, dice.pick((33, 56)))]
        shapes += [(batch, 2, 3, 4) for batch in (4, 8)]
        yield from (typed.case(each) for each in shapes if typed.affords(each))
    for side in _LARGE_SIDES:
        for typed in one_for_each_layer(dice, profile, narrowest=False):
            if typed.affords((side, side)):
                yield typed.case((1, 1, side, side))


def wide_padding(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Dozens of cells, which is more than a vector, and then more than 8 bits count."""
    for typed in typed_layers(dice, profile):
        wide, other = dice.pick(_WIDE_PADS), dice.pick(_WIDE_PADS)
        pads = [[0, wide], [other, 0]]
        if not typed.stays_small:
            pads += [[wide, other], [1, dice.between(66, 90)], [1, 259], [259, 1]]
        keys = [key for key in changes_for(typed.layer) if key in ("pad", "output_pad")]
        for pad, key in product(pads, keys):
            layouts: list[dict[str, Any]] = [{}, {key: pad}]
            if len(keys) > 1 and key == "pad":
                narrow = [dice.between(0, 1), dice.between(1, 2)]
                layouts.append({key: pad, "output_pad": narrow})
            if not typed.stays_small:
                layouts.append(layouts[-1] | {"beyond": 0x7F})
            if "in_place" in changes_for(typed.layer):
                layouts.append({key: pad, "in_place": True})
            planes = 1 if typed.stays_small or min(pad) > 1 else 2
            shape = (1, planes, dice.between(3, 5), dice.between(3, 9))
            if len(keys) > 1 and key == "pad" and not typed.stays_small:
                # Here a mix-up of the two paddings stays inside the output, and shows in its data.
                near = [pad[0] + 1, max(0, pad[1] - dice.between(1, 3))]
                yield typed.case(shape, [*layouts[:2], {key: pad, "output_pad": near}])
            yield typed.case(shape, layouts)


def long_axes(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Each axis past 8 bits, twice over for a layer with a stride, and the most channels in use."""
    cheapest = list(one_for_each_layer(dice, profile, narrowest=True))
    for typed in typed_layers(dice, profile):
        if typed.stays_small and typed not in cheapest:
            continue
        far = 2**8 + dice.between(3, 9)
        channels = far if typed.stays_small else far + 2048
        for shape in ((1, 1, 2 * far, 1), (1, 1, 1, 2 * far), (1, channels, 1, 1), (far, 1, 1, 1)):
            if typed.stays_small or typed.affords(shape):
                yield typed.chained(shape, [dice.pick(("fill", "extra_pitch"))])
        yield typed.case((2, 2, 3, 3), [{}, {"extra_pitch": [far, far + 1]}])


def past_16_bits(dice: Dice, profile: Profile) -> Iterator[Case]:
    """Planes, pitches and axes where a 16-bit counter or offset would wrap."""
    far = 2**16 + dice.between(3, 9)
    in_many_layouts = list(one_for_each_layer(dice, profile, narrowest=False))
    for typed in typed_layers(dice, profile):
        side = dice.between(257, 260)
        if typed.affords((side, side)):
            make = typed.case if typed in in_many_layouts else typed.once
            yield make((1, 1, side, side + dice.between(0, 3)))
        if not typed.stays_small:
            yield typed.case((1, 2, 3, 3), [{}, {"extra_pitch": [far, far + 1]}])
    narrowest = list(one_for_each_layer(dice, profile, narrowest=True))
    for typed, shape in product(narrowest, ((1, 1, far, 1), (1, 1, 1, far))):
        if typed.affords(shape):
            # A second run is costly, and needed only for something to compare with.
            yield typed.chained(shape, [] if typed.name in profile.functions else ["fill"])
    shuffled = sorted(typed_layers(dice, profile), key=lambda typed: dice.random.random())
    one_for_each_type = {typed.dtype: typed for typed in shuffled}.values()
    for typed in (*narrowest, *one_for_each_type):
        if not typed.stays_small:
            yield typed.case((2, 1, 3, 3), [{}, {"extra_batch_pitch": [far + 1, far]}])
