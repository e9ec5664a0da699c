"""Calls that each write a part of one output, and buffers whose garbage is chosen. Not public."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npucheck.core._case import Array
from npucheck.search._c_types import c_type_named
from npucheck.search._dice import Dice
from npucheck.search._formula import Values
from npucheck.search._parameters import Argument, Input, Output, Scalar, Tensor
from npucheck.wire._calls import Buffer

MOST_JOBS = 4096
# As a start or a size, it is cut down to the most that fits.
FAR = 2**30


class Filled(Tensor):
    """The scalar `fill` is the byte that it holds where the call gives it none."""

    def __init__(self, *given: Any, fill: Scalar, **named: Any) -> None:
        super().__init__(*given, **named)
        self.fill = fill

    def dress(self, buffer: Buffer, values: Values) -> None:
        buffer.fill = values[self.fill.name] & 0xFF

    def _parts(self) -> Iterator[Argument]:
        yield self.fill
        yield self


class FilledInput(Filled, Input):
    """Its fill is in the bytes that may be read past its end."""


class FilledOutput(Filled, Output):
    """It starts with the same fill in a repeated call too, since a part of it may stay."""


class Jobs(Input):
    """Boxes of an `output`, for each of which the function is called in turn.

    A row has a start for each axis and then a size for each, in whole `steps`. The axis
    `job_count` counts the rows.
    """

    _is_drawn = False

    def __init__(self, output: Output, steps: Sequence[int]) -> None:
        super().__init__("jobs", "int32_t", ["job_count", 2 * len(steps)])
        self.output = output
        self.steps = steps

    def numbers(self, ctype: str = "int32_t") -> list["JobNumber"]:
        return [JobNumber(self, column, ctype) for column in range(2 * len(self.steps))]

    def drawn(self, values: Values, dice: Dice) -> Array:
        """One box anywhere, or several that tile the output, in any order."""
        lengths = [length // step for length, step in self._axes(values)]
        count = values["job_count"]
        boxes = _tiles(lengths, count, dice) if count > 1 else [_box(lengths, dice)]
        return np.array(boxes, np.int32) * np.array([*self.steps] * 2, np.int32)

    def fitted(self, values: Values) -> Array:
        """Each moved and cut to lie inside the output, which may have been made smaller."""
        boxes, rank = values[self.name].tolist(), len(self.steps)
        for axis, (length, step) in enumerate(self._axes(values)):
            for box in boxes:
                box[axis] = start = min(box[axis] - box[axis] % step, length - step)
                size = box[rank + axis]
                box[rank + axis] = min(max(step, size - size % step), length - start)
        return np.array(boxes, np.int32)

    def covered(self, values: Values) -> Array | None:
        """The elements of the output that some job is to write, unless that is all of them."""
        cells, rank = np.zeros(values["_shapes"][self.output.name], bool), len(self.steps)
        for box in values[self.name].tolist():
            cells[tuple([slice(box[n], box[n] + box[rank + n]) for n in range(rank)])] = True
        return None if np.count_nonzero(cells) == cells.size else cells

    def _axes(self, values: Values) -> Iterator[tuple[int, int]]:
        return zip(values["_shapes"][self.output.name], self.steps, strict=True)


class JobNumber(Argument):
    """A start or a size of the job that is being done."""

    def __init__(self, jobs: Jobs, column: int, ctype: str) -> None:
        super().__init__()
        self.jobs = jobs
        self.column = column
        self.ctype = c_type_named(ctype, self.origin)

    def _parts(self) -> Iterator[Argument]:
        yield self.jobs
        yield self


def _box(lengths: Sequence[int], dice: Dice) -> list[int]:
    starts = [0 if dice.chance(0.3) else dice.edgy(0, length - 1) for length in lengths]
    rests = [length - start for length, start in zip(lengths, starts, strict=True)]
    return starts + [rest if dice.chance(0.35) else dice.edgy(1, rest) for rest in rests]


def _tiles(lengths: Sequence[int], count: int, dice: Dice) -> list[list[int]]:
    """A box that is too small to cut is done twice."""
    rank = len(lengths)
    boxes = [[0] * rank + list(lengths)]
    while len(boxes) < count:
        box = dice.pick(boxes)
        boxes.append(rest := list(box))
        if axes := [axis for axis in range(rank) if box[rank + axis] > 1]:
            axis = dice.pick(axes)
            box[rank + axis] = cut = dice.between(1, box[rank + axis] - 1)
            rest[axis] += cut
            rest[rank + axis] -= cut
    dice.random.shuffle(boxes)
    return boxes
