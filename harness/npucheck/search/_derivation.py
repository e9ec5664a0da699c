"""All that follows from a call's numbers, worked out by one function that is written for a space.

A convolution has some 40 formulas, and a call is drawn in several tries. To call each formula on
its own would take longer than all the rest of the draw.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npucheck.core._case import PreconditionError, is_real
from npucheck.search._formula import HELPERS, Formula, Values
from npucheck.search._parameters import Tensor, Value

_MOST_ELEMENTS = 1 << 22


class TooLargeError(PreconditionError):
    """The call would be defined, but for its size."""


def derivation(
    free: Sequence[str],
    axes: Sequence[str],
    steps: Sequence[tuple[str | None, Formula]],
    tensors: Sequence[Tensor],
    passed: Sequence[Value],
) -> Callable[[dict[str, Any]], None]:
    """A function that adds to the `free` numbers. It raises PreconditionError.

    `steps` are derived numbers by name, and conditions. It also adds `_shapes` by tensor, `_bytes`
    in all tensors, `_steps`, the axes' product, and `_passed`, a number for each of `passed`.
    """
    writer = _Writer()
    for name in free:
        writer.say(f"v_{name} = _values[{name!r}]")
    for target, formula in steps:
        if target:
            writer.say(f"v_{target} = _values[{target!r}] = {writer.number(formula)}")
        else:
            writer.say(f"if not {writer.number(formula)}: raise _Undefined({formula.text!r})")
    shapes = {
        tensor: [writer.whole(length) for length in tensor.shape] or ["1"] for tensor in tensors
    }
    # An empty tensor is only sent where the declaration lets an axis be 0.
    writer.say(f"_values['_steps'] = _steps = {' * '.join(f'v_{axis}' for axis in axes) or 1}")
    for number, (tensor, shape) in enumerate(shapes.items()):
        empty = f"every dimension of {tensor.name} is at least 1"
        large = f"{tensor.name} has at most {_MOST_ELEMENTS:,} elements"
        is_short = " or ".join(f"{length} < (_steps > 0)" for length in shape)
        writer.say(f"if {is_short}: raise _Undefined({empty!r})")
        writer.say(f"_n{number} = {' * '.join(shape)}")
        writer.say(f"if _n{number} > {_MOST_ELEMENTS}: raise _TooLarge({large!r})")
    by_name = (f"{tensor.name!r}: ({', '.join(shape)},)" for tensor, shape in shapes.items())
    sizes = (f"_n{n} * {tensor.ctype.dtype.itemsize}" for n, tensor in enumerate(tensors))
    writer.say(f"_values['_shapes'] = {{{', '.join(by_name)}}}")
    writer.say(f"_values['_bytes'] = {' + '.join(sizes) or 0}")
    numbers = [writer.passed(value) for value in passed]
    writer.say(f"_values['_passed'] = [{', '.join(numbers)}]")
    return writer.function()


class _Writer:
    """A call's number `n` is the variable `v_n`, so that it can hide no helper."""

    def __init__(self) -> None:
        self._lines = ["def derive(_values):"]
        self._known: dict[object, str] = {}
        self._globals: dict[str, Any] = {
            **HELPERS,
            "_Undefined": PreconditionError,
            "_TooLarge": TooLargeError,
            "_plain": _plain,
            "_whole": _whole,
            "_refuse": _refuse,
        }

    def say(self, line: str) -> None:
        self._lines.append(f"    {line}")

    def number(self, formula: Formula) -> str:
        """A user's formula is called, so that it has its deadline and its own words for errors."""
        called = f"{self._global(formula.on_values)}(_values)"
        return formula.inlined("v_") or (called if formula.is_built_in else f"_plain({called})")

    def whole(self, formula: Formula) -> str:
        if formula.key not in self._known:
            self._known[formula.key] = name = f"_w{len(self._known)}"
            self.say(f"{name} = {self.number(formula)}")
            self.say(
                f"if type({name}) is not int: {name} = _whole({self._global(formula)}, {name})"
            )
        return self._known[formula.key]

    def passed(self, value: Value) -> str:
        key = value.formula.key, value.ctype.name
        if key not in self._known:
            number = (
                self.number(value.formula) if value.ctype.is_float else self.whole(value.formula)
            )
            self._known[key] = name = f"_p{len(self._known)}"
            low, high = value.ctype.limits
            self.say(f"{name} = {number}")
            self.say(f"if not {low} <= {name} <= {high}:")
            self.say(f"    _refuse({self._global(value)}, {name}, _values)")
        return self._known[key]

    def function(self) -> Callable[[dict[str, Any]], None]:
        exec("\n".join(self._lines), self._globals)
        derive: Callable[[dict[str, Any]], None] = self._globals["derive"]
        return derive

    def _global(self, thing: object) -> str:
        name = f"_g{len(self._globals)}"
        self._globals[name] = thing
        return name


def has_unbounded(values: Values) -> bool:
    """Whether a call has a NaN or an infinity among its values."""
    return any(not np.isfinite(value).all() for value in values.values() if is_float(value))


def is_float(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and is_real(value.dtype))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _whole(formula: Formula, number: Any) -> int:
    if not isinstance(number, int | np.integer):
        raise formula.origin.mistake(
            f"{formula.role}, '{formula.text}', gave {number!r:.40}, no integer. Use //"
        )
    return int(number)


def _refuse(value: Value, number: float, values: Values) -> None:
    """A NaN that was asked for may pass through a formula."""
    if not (value.ctype.is_float and not math.isfinite(number) and has_unbounded(values)):
        kind = TooLargeError if number > value.ctype.limits[1] else PreconditionError
        raise kind(f"{value.formula.text} fits {value.ctype.name}")
