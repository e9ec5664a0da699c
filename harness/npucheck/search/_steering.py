"""`draw` and `adjust`, a declaration's own say in its calls.

A built-in kernel's only steer, and all that makes its calls legal is in `requires`. A user's may
also be what keeps an input sorted or an index in range, so no call is made that they could not
have made: not in a sweep, and not while a failure is reduced.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from npucheck.core._case import Array, PreconditionError
from npucheck.core._errors import unknown
from npucheck.core._validation import Table
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values
from npucheck.search._parameters import Tensor

if TYPE_CHECKING:
    from npucheck.search._space import Space

_SAMPLES = 512


class Steering:
    """If it `binds`, what it chose is never overruled."""

    def __init__(self, space: "Space", draw: Formula | None, adjust: Formula | None) -> None:
        self.draw = draw
        self.adjust = adjust
        self.binds = space.is_users
        self._free = {*space.axes, *(each.name for each in space.scalars)}
        self._inputs = {each.name: each for each in space.inputs if not each.has_any_type}
        self._adjustable = self._free | {each.name for each in space.inputs}

    def drawn(self, profile: object, dice: Dice, pinned: Values) -> dict[str, Any]:
        """What `draw` chooses, to go with `pinned`. Raises PreconditionError."""
        if self.draw is None:
            return {}
        chosen = _chosen(self.draw, {"profile": profile}, dice, self._free)
        if not self.binds or _agree(chosen, pinned):
            return chosen
        if fitting := [each for each in self.samples if _agree(each, pinned)]:
            return dict(dice.pick(fitting))
        raise PreconditionError("`draw` gives such a call")

    def adjusted(self, values: Values, dice: Dice) -> dict[str, Any]:
        """The values that `adjust` replaces. Raises PreconditionError."""
        if self.adjust is None:
            return {}
        chosen = _chosen(self.adjust, values, dice, self._adjustable)
        for name, value in chosen.items():
            if name in self._inputs and value is not None:
                chosen[name] = self._converted(self._inputs[name], np.asarray(value))
        return chosen

    @cached_property
    def samples(self) -> Sequence[Values]:
        """The different things that a `draw` which binds was seen to choose."""
        if not (self.binds and self.draw):
            return [{}]
        dice = Dice(0, 1024)
        seen = [self.drawn(Table(), dice, {}) for _ in range(_SAMPLES)]
        return list({tuple(each.items()): each for each in seen}.values())

    @cached_property
    def drawn_names(self) -> Collection[str]:
        """All that such a `draw` ever chooses."""
        return {name for each in self.samples for name in each}

    @property
    def always_drawn(self) -> list[str]:
        return sorted(n for n in self.drawn_names if all(n in each for each in self.samples))

    def could_draw(self, numbers: Values) -> bool:
        return any(_agree(each, numbers) for each in self.samples)

    def _converted(self, tensor: Tensor, array: Array) -> Array:
        """A value that wrapped round would no longer be sorted, say."""
        low, high = tensor.ctype.limits
        may_wrap = self.binds and not tensor.ctype.is_float and array.dtype.kind in "iuf"
        if (
            may_wrap
            and array.size
            and not low - 1 < array.min().item() <= array.max().item() < high + 1
        ):
            raise PreconditionError(
                f"what `adjust` gives for {tensor.name} fits {tensor.ctype.name}"
            )
        return array.astype(tensor.ctype.dtype, copy=False)


def _agree(chosen: Values, numbers: Values) -> bool:
    return all(numbers.get(name, value) == value for name, value in chosen.items())


def _chosen(chooser: Formula, given: Values, dice: Dice, allowed: set[str]) -> dict[str, Any]:
    # A generator is slow to make.
    tools = {"dice": dice, "rng": dice.rng} if "rng" in chooser.names else {"dice": dice}
    chosen = chooser(given, tools)
    if chooser.is_built_in and type(chosen) is dict:
        return chosen
    if not isinstance(chosen, Mapping):
        raise chooser.origin.mistake(f"{chooser.role} must return a dict of names and values")
    for name in chosen.keys() - allowed:
        raise chooser.origin.mistake(f"{chooser.role} gave an {unknown('name', name, allowed)}")
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in chosen.items()}
