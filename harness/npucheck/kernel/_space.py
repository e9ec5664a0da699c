"""The calls that a declaration allows: its axes, scalars and tensors, and how they relate."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from npucheck.core._case import PreconditionError
from npucheck.core._dice import Dice
from npucheck.kernel._arguments import Argument, Scalar, Tensor, Value, checked_name
from npucheck.kernel._clauses import Clause, narrowed, parts_of
from npucheck.kernel._formula import USUAL_TIMEOUT, Formula, Values, Written
from npucheck.kernel._origin import Origin
from npucheck.kernel._solver import Point, Solver, place_in

ANY_LENGTH = range(1, 2**17 + 1)
_MOST_ELEMENTS = 1 << 22


class Space:
    """A call's *values* are its axes, scalars and input tensors, and the numbers derived from them.

    Its *args*, which a case holds, leave out whatever follows from the rest.
    """

    def __init__(
        self,
        axes: str | Mapping[str, Sequence[int] | None],
        parts: Sequence[Argument],
        derive: Mapping[str, Written],
        requires: Iterable[Written],
        origin: Origin,
        timeout: float = USUAL_TIMEOUT,
        *,
        any_float: bool = False,
    ) -> None:
        """With `any_float`, NaN and the infinities are legal wherever a float is."""
        self._any_float = any_float
        named = dict.fromkeys(axes.replace(",", " ").split()) if isinstance(axes, str) else axes
        self.axes = {checked_name(n, origin): _lengths(n, named[n], origin) for n in named}
        self.listed = [axis for axis, lengths in self.axes.items() if isinstance(lengths, list)]
        self.scalars = [each for each in parts if isinstance(each, Scalar)]
        self.tensors = [each for each in parts if isinstance(each, Tensor)]
        self.inputs = [each for each in self.tensors if each.is_read]
        self._passed = [each for each in parts if isinstance(each, Value)]
        # For each axis that an input shows, that input and its dimension.
        self._shown = {
            dimension.text: (tensor.name, index)
            for tensor in reversed(self.inputs)
            for index, dimension in enumerate(tensor.shape)
            if dimension.text in self.axes and not tensor.optional
        }
        self.stored_axes = [name for name in self.axes if name not in self._shown]
        self.numbers = [*self.axes, *(each.name for each in self.scalars)]
        self._require_distinct_names(derive, origin)

        # Each condition is tried as soon as it can be, to keep a later formula from nonsense.
        waiting = [Formula(each, "a condition in `requires`", origin, timeout) for each in requires]
        if not origin.is_built_in:
            self.axes = {axis: narrowed(axis, self.axes[axis], waiting) for axis in self.axes}
        self._steps: list[tuple[str | None, Formula]] = []
        for name in (None, *derive):
            if name is not None:
                formula = Formula(derive[name], f"the formula for {name}", origin, timeout)
                formula.require_names(self.numbers)
                self._steps.append((name, formula))
                self.numbers.append(name)
            self._steps += [(None, f) for f in waiting if set(f.names) <= set(self.numbers)]
            waiting = [f for f in waiting if not set(f.names) <= set(self.numbers)]
        self._late_conditions = waiting
        self.names = [*self.numbers, *(each.name for each in self.inputs), "profile"]
        for formula in waiting:
            formula.require_names(self.names)
        for formula in self._numeric_formulas():
            formula.require_names(self.numbers)
        # A call has dozens of these, but most are alike.
        self._dimensions = {f.key: f for each in self.tensors for f in each.shape}
        self._keys = {each: [f.key for f in each.shape] for each in self.tensors}
        distinct = {(each.formula.key, each.ctype.name): each for each in self._passed}
        self._distinct = list(distinct.values())
        self._places = [list(distinct).index((e.formula.key, e.ctype.name)) for e in self._passed]

    def repair(
        self, point: Point, free: Collection[str], dice: Dice, ceilings: Mapping[str, int] = {}
    ) -> bool:
        """Move the `free` numbers of `point` until it meets `requires`. False if that failed."""
        return self._solver.repair(point, free, dice, ceilings)

    @cached_property
    def _solver(self) -> Solver:
        derive = {name: formula for name, formula in self._steps if name}
        parts = [part for name, formula in self._steps if not name for part in parts_of(formula)]
        return Solver([Clause(part, derive) for part in parts], self.axes, self.scalars)

    @cached_property
    def smallest(self) -> Point:
        """About the least of the points that meet the conditions."""
        point = {axis: lengths[0] for axis, lengths in self.axes.items()}
        point |= {each.name: each.plain for each in self.scalars}
        self.repair(point, list(point), Dice(0, 0))
        return point

    def axes_of(self, tensor: Tensor) -> list[str]:
        """Those that its shape depends on."""
        derive = {name: formula for name, formula in self._steps if name}
        roots = {root for dimension in tensor.shape for root in Clause(dimension, derive).roots}
        return [axis for axis in self.axes if axis in roots]

    def derived(self, numbers: Values) -> dict[str, Any]:
        """Axes and scalars, with what follows from them. Raises PreconditionError."""
        values = dict(numbers)
        for name, formula in self._steps:
            if name:
                found = formula(values)
                values[name] = found.item() if isinstance(found, np.generic) else found
            elif not formula(values):
                raise PreconditionError(formula.text)
        lengths = {key: _whole(formula, values) for key, formula in self._dimensions.items()}
        values["_shapes"] = {each.name: self._shape(each, lengths, values) for each in self.tensors}
        values["_steps"] = self.steps(values)
        passed = [_passed(each, values) for each in self._distinct]
        values["_passed"] = [passed[place] for place in self._places]
        return values

    def values(self, args: Values, profile: object, likely: Values | None = None) -> Values:
        """Raises PreconditionError. `likely` is from `derived`, and is used if it suits `args`."""
        if isinstance(args, Args):
            return args.known
        numbers = self.numbers_in(args)
        if likely and numbers.items() <= likely.items():
            values = {**likely, **numbers}
        else:
            values = self.derived(numbers)
        for scalar in self.scalars:
            value = values[scalar.name]
            is_usual = scalar.low <= value <= scalar.high and value in (scalar.choices or [value])
            if not (is_usual or self._are_special(scalar, np.asarray(value))):
                allowed = list(scalar.choices) or f"{scalar.low} to {scalar.high}"
                raise PreconditionError(f"{scalar.name} is from {allowed}")
        self._completed(values, args, profile)
        for formula in self._late_conditions:
            if not np.all(formula(values)):
                raise PreconditionError(formula.text)
        return values

    def unconditioned(self, args: Values, profile: object) -> Values:
        """As `adjust` gets them, before any condition on tensors. Raises PreconditionError."""
        return self._completed(self.derived(self.numbers_in(args)), args, profile)

    def numbers_in(self, args: Values) -> dict[str, Any]:
        numbers = {name: args[name] for name in self.stored_axes}
        for each in self.scalars:
            numbers[each.name] = each.ctype.held(args[each.name])
        for axis, (name, index) in self._shown.items():
            if args[name].ndim <= index:
                raise PreconditionError(f"{name} has a dimension for {axis}")
            numbers[axis] = args[name].shape[index]
        for axis, lengths in self.axes.items():
            if not _is_among(numbers[axis], lengths):
                raise PreconditionError(f"{axis} is one of {_in_brief(lengths)}")
        return numbers

    def _completed(self, values: dict[str, Any], args: Values, profile: object) -> dict[str, Any]:
        """Add the tensors in `args` to what `derived` gave. Raises PreconditionError."""
        for tensor in self.inputs:
            values[tensor.name] = array = args.get(tensor.name)
            if array is not None:
                self._require_fit(tensor, array, values["_shapes"][tensor.name])
        values.update(profile=profile, null=args.get("null"), in_place=args.get("in_place", False))
        return values

    def args(self, values: Values) -> dict[str, Any]:
        names = [each.name for each in self.inputs] + self.stored_axes
        names += [each.name for each in self.scalars]
        options = {key: values[key] for key in ("null", "in_place") if values.get(key)}
        return {name: values[name] for name in names} | options

    def size(self, values: Values) -> int:
        """The bytes in all of its tensors."""
        shapes = values["_shapes"]
        return sum([math.prod(shapes[t.name]) * t.ctype.dtype.itemsize for t in self.tensors])

    def steps(self, numbers: Values) -> int:
        """The product of all axes is about the steps that a call takes."""
        return math.prod([numbers[axis] for axis in self.axes])

    def at_most(self, axis: str, length: int) -> int:
        """The axis's longest length up to `length`, or else its shortest."""
        return self.axes[axis][place_in(self.axes[axis], length)]

    def _require_fit(self, tensor: Tensor, array: Any, shape: tuple[int, ...]) -> None:
        if array.dtype != tensor.ctype.dtype or array.shape != shape:
            raise PreconditionError(f"{tensor.name} is {tensor.ctype.dtype} of shape {list(shape)}")
        low, high = tensor.low, tensor.high
        bounded = tensor.ctype.is_float or (low, high) != tensor.ctype.limits
        if bounded and array.size and not low <= array.min() <= array.max() <= high:
            strays = array[~((low <= array) & (array <= high))]
            if not self._are_special(tensor, strays):
                raise PreconditionError(f"{tensor.name} holds values from {low} to {high}")

    def _are_special(self, ranged: Scalar | Tensor, strays: Any) -> bool:
        """Whether values that lie outside its range are legal all the same."""
        legal = [value for kind in ranged.specials for value in kind]
        legal += ranged._also if isinstance(ranged, Tensor) else ()
        legal += (math.nan, math.inf, -math.inf) if self._any_float else ()
        is_legal = strays != strays if any(map(math.isnan, legal)) else False
        for value in legal:
            is_legal = is_legal | (strays == value)
        return bool(np.all(is_legal))

    def _shape(self, tensor: Tensor, lengths: Mapping[Any, int], values: Values) -> tuple[int, ...]:
        shape = tuple(map(lengths.__getitem__, self._keys[tensor])) or (1,)
        # An empty tensor is only sent where the declaration lets an axis be 0.
        least = min(shape)
        if least < 0 or (least == 0 and all(values[axis] for axis in self.axes)):
            raise PreconditionError(f"every dimension of {tensor.name} is at least 1")
        if math.prod(shape) > _MOST_ELEMENTS:
            raise TooLargeError(f"{tensor.name} has at most {_MOST_ELEMENTS:,} elements")
        return shape

    def _numeric_formulas(self) -> list[Formula]:
        of_tensors = [f for tensor in self.tensors for f in (*tensor.shape, tensor.over_read)]
        return of_tensors + [each.formula for each in self._passed]

    def _require_distinct_names(self, derive: Iterable[str], origin: Origin) -> None:
        seen = dict.fromkeys(self.axes, "an axis")
        named = [(each.name, each.origin) for each in (*self.scalars, *self.tensors)]
        for name, place in named + [(checked_name(name, origin), origin) for name in derive]:
            if name in seen:
                cure = f' To pass an axis, write Value("{name}", ...).' if name in self.axes else ""
                raise place.mistake(f"'{name}' is already {seen[name]}.{cure}")
            seen[name] = "the name of an argument"


class TooLargeError(PreconditionError):
    """The call would be defined, but for its size."""


class Args(dict[str, Any]):
    """Args that were drawn from their values, which so need not be worked out and checked again."""

    known: Values


def _lengths(name: str, lengths: Any, origin: Origin) -> Sequence[int]:
    if lengths is None:
        return ANY_LENGTH
    if isinstance(lengths, range) and lengths and lengths.step > 0 and lengths.start >= 0:
        return lengths
    if isinstance(lengths, list) and lengths and all(type(n) is int and n >= 0 for n in lengths):
        return sorted(set(lengths))
    raise origin.mistake(
        f"give axis {name} a range such as range(1, 257), a list such as [8, 16], or None for any"
    )


def has_unbounded(values: Values) -> bool:
    """Whether a call has a NaN or an infinity among its values."""
    return any(not np.isfinite(value).all() for value in values.values() if is_float(value))


def is_float(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _is_among(length: int, lengths: Sequence[int]) -> bool:
    """A list may be long."""
    if isinstance(lengths, range):
        return length in lengths
    return lengths[place_in(lengths, length)] == length


def _in_brief(lengths: Sequence[int]) -> str:
    shown = lengths if len(lengths) <= 6 else [*lengths[:2], "...", lengths[-1]]
    return ", ".join(map(str, shown))


def _whole(formula: Formula, values: Values) -> int:
    number = values[formula.text] if formula.text in values else formula(values)
    if type(number) is int:
        return number
    if not isinstance(number, int | np.integer):
        raise formula.origin.mistake(
            f"{formula.role}, '{formula.text}', gave {number!r:.40}, no integer. Use //"
        )
    return int(number)


def _passed(value: Value, values: Values) -> float:
    number = value.formula(values) if value.ctype.is_float else _whole(value.formula, values)
    low, high = value.ctype.limits
    if not low <= number <= high:
        if value.ctype.is_float and not math.isfinite(number) and has_unbounded(values):
            return number
        kind = TooLargeError if number > high else PreconditionError
        raise kind(f"{value.formula.text} fits {value.ctype.name}")
    return number
