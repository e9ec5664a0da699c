"""The numbers by which a call can be moved: an axis, a scalar, or what a tensor holds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from npucheck.core._case import Array
from npucheck.guidance._patterns import Pattern, filled, held
from npucheck.guidance._sample import IN_PLACE, PLACEMENT, Changes, Sample
from npucheck.kernel._stream import LENGTHS, TURNS
from npucheck.search._dice import Dice
from npucheck.search._solver import place_in
from npucheck.wire._calls import ALIGNED, FULL_ALIGNMENT

EVERY_ELEMENT = -1


class Knob(NamedTuple):
    """Of a tensor, it is the element at `place`, or else every element at once."""

    name: str
    place: int | None = None

    def of(self, sample: Sample) -> Any:
        value = sample.values[self.name]
        if self.place is None:
            return value
        return (
            value.item(max(0, self.place) % value.size)
            if np.size(value) and value is not None
            else 0
        )

    def snapped(self, sample: Sample, value: float) -> Any:
        if self.place is None:
            return sample.form.snapped(self.name, value)
        return held(sample.form.tensors[self.name], sample.values[self.name], value)

    def set(self, sample: Sample, value: float) -> Changes:
        if self.place is None:
            return {self.name: self.snapped(sample, value)}
        tensor, place = sample.form.tensors[self.name], self.place

        def changed(array: Array) -> Array:
            if place == EVERY_ELEMENT:
                return filled(tensor, array, value)
            copy = array.copy()
            copy.flat[place % array.size] = held(tensor, array, value)
            return copy

        return {self.name: changed}


def next_to(sample: Sample, name: str) -> Any:
    """A near value that the number may have."""
    value, domain = sample.values[name], sample.form.domains.get(name)
    if domain is None:
        tried = (sample.form.snapped(name, each) for each in (value * 2.25, value / 2.25, 1, -1))
        return next((each for each in tried if each != value), value)
    return domain[place_in(domain, value) + (1 if value < domain[-1] else -1)]


def toggled(sample: Sample, name: str) -> Changes:
    """For an optional tensor."""
    return {name: (lambda array: array) if sample.values[name] is None else None}


def present(sample: Sample) -> list[str]:
    """The tensors that have contents."""
    arrays = {name: sample.values[name] for name in sample.form.tensors}
    return [name for name, array in arrays.items() if array is not None and array.size]


def patterned(sample: Sample, name: str, pattern: Pattern, dice: Dice) -> Changes:
    return {name: lambda array: pattern(sample.form.tensors[name], array, dice)}


def switches(sample: Sample, dice: Dice) -> Iterator[Changes]:
    """The changes that no comparison of numbers need show: those to pointers."""
    for name, tensor in sample.form.tensors.items():
        if tensor.optional:
            yield toggled(sample, name)
    if sample.form.space.can_run_in_place:
        yield {IN_PLACE: not sample.values.get("in_place")}
    yield shifted(sample, dice) if sample.case.placement.offsets == ALIGNED else aligned(sample)


def aligned(sample: Sample) -> Changes:
    return {PLACEMENT: sample.case.placement._replace(offsets=ALIGNED, tight=False)}


def shifted(sample: Sample, dice: Dice) -> Changes:
    """All buffers alike, or some of them, or each in its own way."""
    unit, luck = dice.pick((1, 1, 2, 4, 8, 16)), dice.share()
    offsets = [dice.between(1, FULL_ALIGNMENT - 1) * unit % FULL_ALIGNMENT for _ in range(8)]
    if luck < 0.3:
        offsets = offsets[:1]
    elif luck < 0.6:
        offsets = [offset if dice.chance(0.3) else 0 for offset in offsets]
    return {PLACEMENT: sample.case.placement._replace(offsets=tuple(offsets), tight=False)}


def recut(sample: Sample, dice: Dice) -> dict[str, Any]:
    """A stream of blocks like its own, among others. Another axis may be a few blocks long."""
    form, axis = sample.form, sample.form.stream_axis
    assert axis
    block = min(sample.values[axis], int(sample.values[LENGTHS].max()) or sample.values[axis])
    more = dice.pick((0, 0, 0, 1, 16, 32, 32, 96, dice.between(1, 80)))
    block = block & -block if dice.chance(0.2) else block + more
    other = dice.pick((1, dice.between(1, 15), dice.between(1, block)))
    turns = dice.pick(([0, 1, 0, 1], [1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]))
    blocks = [other if is_other else block for is_other in turns]
    changes = {
        axis: form.snapped(axis, sum(blocks[: dice.pick((2, 3, TURNS, TURNS))])),
        LENGTHS: lambda array: np.array(blocks, array.dtype),
    }
    # The length of a filter or of a ring, say.
    others = [name for name in form.space.axes if name in form.movable and name != axis]
    if others and dice.chance(0.4):
        name = dice.pick(others)
        changes[name] = form.snapped(name, block * dice.pick((1, 1.5, 2, 2, 3)))
    return changes
