"""A function with state, which is called for one block of a stream after another.

Its case is the whole stream, and a few lengths that say how to cut it. Any lengths suit any stream,
so both are drawn and reduced as all inputs are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from npucheck.kernel._arguments import Scratch, StructArray
from npucheck.search._clauses import Clause
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values, Written
from npucheck.search._lengths import ANY_LENGTH
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Input, Tensor, Value
from npucheck.search._space import Space
from npucheck.wire._calls import Buffer
from npucheck.wire._recipes import Layer, Listed

LENGTHS, TURNS = "block_lengths", 4
# The lengths that cut a stream as seldom as may be.
UNCUT = np.zeros(TURNS, np.int32)


def _draw_lengths(dice: Dice) -> list[Layer]:
    limit = dice.pick((2, 5, 9, 20, 70, 600))
    lengths = [0 if dice.chance(0.15) else dice.count(limit) for _ in range(TURNS)]
    return [Listed(0, dice.pick((lengths, lengths, lengths, [lengths[0]] * TURNS, [0] * TURNS)))]


class Window(Scratch):
    """The memory that each block of a tensor is copied to.

    Inside the whole stream, a read past a block or a pointer kept to one would find the right data.
    """

    def __init__(self, tensor: Tensor, stream: "Stream") -> None:
        super().__init__(0, name=f"{tensor.name}_block", align=tensor.align)
        self.tensor = tensor
        self.stream = stream

    def dress(self, buffer: Buffer, values: Values) -> None:
        tensor = self.tensor
        step = math.prod(values["_shapes"][tensor.name]) // values[self.stream.axis]
        buffer.size = max(self.stream.first_blocks(values)) * step * tensor.ctype.dtype.itemsize
        buffer.slack = min(255, int(tensor.over_read(values)))


class Stream(Argument):
    """Of `args`, the tensors in `windows` are cut along `axis`, and `counts` go by each block."""

    def __init__(
        self,
        axis: str,
        longest: Written | None,
        args: Sequence[Argument],
        derive: Mapping[str, Written],
        origin: Origin,
    ) -> None:
        super().__init__()
        self.origin = origin
        self.axis = axis
        self._derive = {name: Formula(derive[name], name, origin) for name in derive}
        self.lengths = Input(LENGTHS, "int32_t", [TURNS], 0, ANY_LENGTH[-1])
        self.lengths._own_layers = _draw_lengths
        self.total = Value(axis)
        self.longest = Value(axis if longest is None else longest)
        self.counts = [each for each in args if isinstance(each, Value) and self._follows(each)]
        tensors = [each for each in args if isinstance(each, Tensor) and self._follows(each)]
        tensors.sort(key=lambda tensor: not tensor.is_read)
        self.windows = {tensor: Window(tensor, self) for tensor in tensors}
        for output in (tensor for tensor in tensors if tensor.may_be):
            for window in self.windows.values():
                if window.tensor.name == output.may_be:
                    window.align = max(window.align, output.align)

    def first_blocks(self, values: Values) -> list[int]:
        """The lengths of the first few. No later one is longer than these."""
        left, longest, blocks = values[self.axis], self.longest.formula(values), []
        for length in values[LENGTHS].tolist():
            if left:
                blocks.append(min(length or longest, longest, left))
                left -= blocks[-1]
        return blocks

    def is_cut(self, values: Values) -> bool:
        return len(self.first_blocks(values)) > 1

    def require_whole_steps(self, values: Values) -> None:
        if (longest := self.longest.formula(values)) < 1:
            raise self.origin.mistake(f"`longest_block` gave {longest}, and must give at least 1")
        formulas = [each.formula for each in self.counts]
        for formula in (*formulas, *(tensor.shape[0] for tensor in self.windows)):
            if formula(values) % values[self.axis]:
                raise formula.origin.mistake(
                    f"'{formula.text}' must be a whole multiple of {self.axis}, so that each block "
                    f"gets its share. Let {self.axis} count frames, and multiply by a frame's size"
                )

    def nonsense(
        self, space: Space, args: Sequence[Argument], steps: Sequence[Argument]
    ) -> Iterator[tuple[Origin, str]]:
        """`steps` are the arguments of the calls that come before the first block."""
        axis, lengths = self.axis, space.axes[self.axis]
        if lengths[0] != 1 or lengths[-1] != len(lengths):
            problem = f"a block may have any length, so {axis} must take every length from 1 up"
            yield self.origin, f"{problem}. For whole frames, let it count the frames"
        if not self.windows:
            yield (
                self.origin,
                f"no array among `args` has {axis} in its shape, so there is no stream",
            )
        for tensor in self.windows:
            if any(map(self._names_axis, tensor.shape[1:])):
                yield tensor.origin, f"only the first dimension of {tensor.name} can go by {axis}"
        holders = [each for each in args if not isinstance(each, Scratch | Tensor | Value)]
        holders += [each for each in args if isinstance(each, StructArray)]
        inner = [part for each in holders for part in each._parts()]
        inner += [part for each in steps for part in each._parts() if isinstance(part, Tensor)]
        for part in filter(self._follows, inner):
            yield part.origin, f"what goes by {axis} must be an argument of the function itself"

    def _parts(self) -> Iterator[Argument]:
        yield from (self.lengths, self.total, self.longest, *self.windows.values(), self)

    def _follows(self, argument: Argument) -> bool:
        if isinstance(argument, Tensor):
            return any(map(self._names_axis, argument.shape))
        return isinstance(argument, Value) and self._names_axis(argument.formula)

    def _names_axis(self, formula: Formula) -> bool:
        return self.axis in Clause(formula, self._derive).roots
