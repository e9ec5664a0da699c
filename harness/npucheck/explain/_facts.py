"""The facts of a declared kernel's call that a condition is made of, each under its own text."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from npucheck.core._case import Array, Case, PreconditionError, Result, greatest, least
from npucheck.kernel._keys import KeyedSpace
from npucheck.kernel._names import Names
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

_ELEMENTS_LOOKED_AT = 48
_ANY_TYPE = ("int8", "uint8", "int16", "float16", "float32")


class Describer:
    """`flags` are true or false. `of_data` tell of contents, or are set to suit the contents."""

    def __init__(self, names: Names, profile: object, example: Case) -> None:
        self.names, self.space, self.profile = names, names.space, profile
        space, values = self.space, self.values(example)
        self._tensors = [
            each for each in space.inputs if each.name in example.args or each.optional
        ]
        # Under such a name a case holds something else than the number.
        layout = space.keys.layout if isinstance(space, KeyedSpace) else {}
        self._hidden = {key for key, part in layout.items() if part != key}
        self._rules_of_shape = {
            name: rule
            for name, rule in names.rules.items()
            if rule.tree and set(rule.names) <= set(space.numbers)
        }
        self.adjusted: set[str] = set()
        with suppress(PreconditionError):
            self.adjusted = {*space.steering.adjusted(values, Dice(0, 1024))}
        self.adjusted.intersection_update(each.name for each in space.scalars)
        facts, flags = self.facts(values), self._flags(values)
        self.all = list(facts)
        self.flags = {*names.flags, *names.rules, *flags}
        self.of_data = {*self._contents(values), *self.adjusted}
        self.families = names.families({**values, **names.numbers(values)})
        self._levels = [each.name for each in space.scalars if each.low < 0]

    def values(self, case: Case) -> Values:
        return self.space.values(case.args, self.profile)

    def facts(self, values: Values) -> dict[str, float]:
        found = self.of_shape(values) | self._flags(values) | self._contents(values)
        return found | {name: float(bool(rule(values))) for name, rule in self.names.rules.items()}

    def of_shape(self, values: Values) -> dict[str, float]:
        """Those that are known before any tensor is drawn."""
        found = {
            name: float(value) if isinstance(value, int | float | np.number) else math.nan
            for name, value in self.names.numbers(values).items()
            if name not in self._hidden
        }
        found |= {name: float(bool(rule(values))) for name, rule in self._rules_of_shape.items()}
        for tensor in self._tensors:
            if len(tensor.shape) > 1 and not tensor.optional:
                found[f"{tensor.name}.size"] = float(math.prod(values["_shapes"][tensor.name]))
        return found

    def is_varied(self, values: Values) -> bool:
        """The wrong element of a tensor is as good as the right one if they are all alike."""
        arrays = (values[each.name] for each in self._tensors if each._is_drawn)
        return all(each is None or _is_varied(each) for each in arrays)

    def is_telling(self, values: Values, result: Result) -> bool:
        """A wrong sum does not show in outputs that are clamped, or scaled down to their offset."""
        if not self.is_varied(values):
            return False
        for output in self.names.kernel.outputs:
            array = result.get(output.name)
            if not isinstance(array, np.ndarray) or array.dtype.kind not in "iu":
                return True
            levels = {*output.ctype.limits, *(values[name] for name in self._levels)}
            some = array.flat[:_ELEMENTS_LOOKED_AT].tolist()
            if 2 * sum(map(levels.__contains__, some)) <= len(some):
                return True
        return not self.names.kernel.outputs

    def _flags(self, values: Values) -> dict[str, float]:
        flags: dict[str, Any] = {}
        for tensor in self._tensors:
            array = values[tensor.name]
            if tensor.optional:
                flags[f"{tensor.name} is None"] = array is None
            for dtype in _ANY_TYPE if tensor.has_any_type else ():
                flags[f"{tensor.name}.dtype == '{dtype}'"] = array.dtype == dtype
        if self.space.can_run_in_place:
            flags["in_place"] = values.get("in_place")
        return {name: float(bool(flag)) for name, flag in flags.items()}

    def _contents(self, values: Values) -> dict[str, float]:
        found: dict[str, float] = {}
        for tensor in self._tensors:
            name, array = tensor.name, values[tensor.name]
            low = high = math.nan
            if array is not None and array.size:
                low, high = float(least(array)), float(greatest(array))
            found |= {f"min({name})": low, f"max({name})": high}
            found[f"max(abs({name}))"] = max(-low, high)
        return found


def _is_varied(array: Array) -> bool:
    some = array.flat[:_ELEMENTS_LOOKED_AT].tolist()
    return len(set(some)) > 1 + (len(some) > 8) or (len(some) == 1 and some != [0]) or not some
