"""The calls that a declaration allows: its axes, scalars and tensors, and how they relate."""

import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from npucheck.core._case import PreconditionError, greatest, least
from npucheck.search._clauses import Clause, narrowed, parts_of
from npucheck.search._derivation import derivation
from npucheck.search._dice import Dice
from npucheck.search._formula import USUAL_TIMEOUT, Formula, Values, Written
from npucheck.search._lengths import ANY_LENGTH
from npucheck.search._origin import Origin
from npucheck.search._parameters import Argument, Scalar, Tensor, Value, checked_name
from npucheck.search._solver import Numbers, Solver, place_in
from npucheck.search._steering import Steering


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
        draw: Written | None = None,
        adjust: Written | None = None,
    ) -> None:
        self.origin = origin
        self.is_users = not origin.is_built_in
        self._timeout = timeout
        # A user's own choices may be a NaN or an infinity, wherever a float is.
        self._any_float = self.is_users and bool(draw or adjust)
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
        if self.is_users:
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
        self.stored = [*(each.name for each in self.inputs), *self.stored_axes]
        self.stored += [each.name for each in self.scalars]
        self.can_run_in_place = any(each.may_be for each in self.tensors)
        # Spaces that a drawn point must lie in too, such as that of a reference in C.
        self.narrower: list[Space] = []
        self._scalars = {each.name: each for each in self.scalars}
        self._ranges = [(each.name, each.low, each.high, each.choices) for each in self.scalars]
        chooser = self.formula(draw, "`draw`", ["rng", "dice", "profile"])
        adjuster = self.formula(adjust, "`adjust`", ["rng", "dice", *self.names])
        self.steering = Steering(self, chooser, adjuster)

    def formula(self, written: Any, role: str, names: Sequence[str] = ()) -> Formula | None:
        """It may use those `names`, or else all of a call's values."""
        if written is None:
            return None
        formula = Formula(written, role, self.origin, self._timeout)
        formula.require_names(names or self.names)
        return formula

    def repair(
        self, point: Numbers, free: Collection[str], dice: Dice, ceilings: Mapping[str, int] = {}
    ) -> bool:
        """Move the `free` numbers of `point` until it meets `requires`. False if that failed."""
        return self._solver.repair(point, free, dice, ceilings)

    @cached_property
    def _solver(self) -> Solver:
        derive = {name: formula for name, formula in self._steps if name}
        parts = [part for name, formula in self._steps if not name for part in parts_of(formula)]
        return Solver([Clause(part, derive) for part in parts], self.axes, self.scalars)

    @cached_property
    def smallest(self) -> Numbers:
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
        # For what a built-in API's formulas work out once and share.
        values = {**numbers, "_notes": {}}
        self._derive(values)
        return values

    @cached_property
    def _derive(self) -> Callable[[dict[str, Any]], None]:
        free = [*self.axes, *self._scalars]
        return derivation(free, list(self.axes), self._steps, self.tensors, self._passed)

    def values(self, args: Values, profile: object) -> Values:
        """Raises PreconditionError."""
        if isinstance(args, Point):
            return args.known
        values = self.unconditioned(args, profile)
        self._require_legal(values)
        return values

    def point(self, values: dict[str, Any], changes: Values, profile: object) -> "Point":
        """From what `derived` gave, with tensors that were drawn to fit, and then any `changes`.

        Raises PreconditionError.
        """
        values.update(changes, profile=profile, null=values.get("null"))
        if changes and self.is_users:  # Its `adjust` may give a tensor another shape.
            values = self.unconditioned(self.args(values), profile)
        elif changes:
            shapes, numbers = values["_shapes"], changes.keys() & self._scalars.keys()
            if numbers:
                values.update(
                    {name: self._scalars[name].ctype.held(values[name]) for name in numbers}
                )
                self._derive(values)
            changed = [tensor for tensor in self.inputs if tensor.name in changes]
            self._require_fit(changed if shapes == values["_shapes"] else self.inputs, values)
        self._require_legal(values)
        point = Point(self.args(values))
        point.known = values
        return point

    def unconditioned(self, args: Values, profile: object) -> dict[str, Any]:
        """As `adjust` gets them, before any condition on tensors. Raises PreconditionError."""
        values = self.derived(self.numbers_in(args))
        for tensor in self.inputs:
            values[tensor.name] = args.get(tensor.name)
        self._require_fit(self.inputs, values)
        values.update(profile=profile, null=args.get("null"), in_place=args.get("in_place", False))
        return values

    def numbers_in(self, args: Values) -> dict[str, Any]:
        numbers = {name: args[name] for name in self.stored_axes}
        for each in self.scalars:
            numbers[each.name] = each.ctype.held(args[each.name])
        for axis, (name, index) in self._shown.items():
            if args[name].ndim <= index:
                raise PreconditionError(f"{name} has a dimension for {axis}")
            numbers[axis] = args[name].shape[index]
        self.require_lengths(numbers)
        return numbers

    def require_lengths(self, numbers: Values) -> None:
        for axis, lengths in self._length_sets.items():
            if axis in numbers and operator.index(numbers[axis]) not in lengths:
                raise PreconditionError(f"{axis} is one of {_in_brief(self.axes[axis])}")

    @cached_property
    def _length_sets(self) -> dict[str, Collection[int]]:
        """A list may be long."""
        return {n: each if isinstance(each, range) else {*each} for n, each in self.axes.items()}

    def args(self, values: Values) -> dict[str, Any]:
        args = {name: values[name] for name in self.stored}
        for option in ("null", "in_place"):
            if values.get(option):
                args[option] = values[option]
        return args

    def steps(self, numbers: Values) -> int:
        """The product of all axes is about the steps that a call takes."""
        steps = 1
        for axis in self.axes:
            steps *= numbers[axis]
        return steps

    def at_most(self, axis: str, length: int) -> int:
        """The axis's longest length up to `length`, or else its shortest."""
        return self.axes[axis][place_in(self.axes[axis], length)]

    def _require_legal(self, values: Values) -> None:
        for name, low, high, choices in self._ranges:
            value = values[name]
            is_usual = value in choices if choices else low <= value <= high
            if not (is_usual or self._are_special(self._scalars[name], np.asarray(value))):
                raise PreconditionError(f"{name} is from {list(choices) or f'{low} to {high}'}")
        for formula in self._late_conditions:
            holds = formula.on_values(values)
            if not (holds is True or np.all(holds)):
                raise PreconditionError(formula.text)

    def _require_fit(self, tensors: Iterable[Tensor], values: Values) -> None:
        for tensor in tensors:
            array, shape = values[tensor.name], values["_shapes"][tensor.name]
            if array is None:
                continue
            dtype, low, high = tensor.ctype.dtype, tensor.low, tensor.high
            if array.dtype != dtype or array.shape != shape:
                raise PreconditionError(f"{tensor.name} is {dtype} of shape {list(shape)}")
            bounded = tensor.ctype.is_float or (low, high) != tensor.ctype.limits
            if bounded and array.size and not (low <= least(array) and greatest(array) <= high):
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


class Point(dict[str, Any]):
    """The args of a call that was drawn: its numbers, and tensors that know their recipes.

    `known` has its values, which so need not be worked out and checked again. `foreseen` has
    its outputs, if they were worked out ahead, until it is judged.
    """

    known: Values
    foreseen: dict[str, Any] | None = None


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


def _in_brief(lengths: Sequence[int]) -> str:
    shown = lengths if len(lengths) <= 6 else [*lengths[:2], "...", lengths[-1]]
    return ", ".join(map(str, shown))
