"""A piece of a declaration that is worked out from a call's named values."""

import ast
import difflib
import inspect
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, TypeAlias

import numpy as np

from npucheck.core._case import Array, is_real
from npucheck.core._errors import SetupError, unknown
from npucheck.search._deadline import Overdue, call_in_time
from npucheck.search._origin import Origin

Values: TypeAlias = Mapping[str, Any]
# A number, a Python expression, or a function whose parameters name the values that it wants.
Written: TypeAlias = float | str | Callable[..., Any]

NOTHING: Values = {}
HELPERS = {"np": np, "abs": abs, "min": min, "max": max, "int": int, "round": round}
_MOST_CONSTANTS = 64
_MOST_PARSED = 4096
USUAL_TIMEOUT = 20
# Enough for a reference that is written as loops in Python.
_SECONDS_PER_STEP = 5e-6


class OverdueError(SetupError):
    """A user's formula did not return."""


class Formula:
    """`role` says what it is, for messages. Tensors reach it as int64 or float64 copies.

    Formulas with the same `key` give the same answers. A user's has `timeout` seconds to give one,
    and more in a large call.
    """

    def __init__(
        self, written: Written, role: str, origin: Origin, timeout: float = USUAL_TIMEOUT
    ) -> None:
        self.role = role
        self.origin = origin
        self._timeout = timeout
        self.is_built_in = origin.is_built_in
        self._defaults: set[str] = set()
        # A built-in API's function may ask for all `values` at once, and gets them as they are.
        self._takes_all = self._takes_only_all = False
        # The quickest way to call it.
        self.on_values: Callable[[Values], Any] = self.__call__
        self.tree: ast.expr | None = None
        self._constant: object = None
        if callable(written):
            self.text = (getattr(written, "__doc__", None) or role).partition("\n")[0].rstrip(".")
            self._function = written
            self.key: object = self
            self.names = self._parameters(written)
            is_ours = (getattr(written, "__module__", None) or "").startswith("npucheck.")
            self._takes_all = is_ours and "values" in self.names
            self._takes_only_all = self._takes_all and len(self.names) == 1
            self._defaults |= {"values"} if self._takes_all else set()
            self.on_values = written if self._takes_only_all else self.on_values
            return
        is_number = isinstance(written, int | np.integer | np.bool_) or (
            isinstance(written, float | np.floating) and math.isfinite(written)
        )
        if not (is_number or isinstance(written, str)):
            raise origin.mistake(
                f"{role} must be a finite number, an expression in quotes or a function, "
                f"and not {written!r:.40}"
            )
        self.key = self.text = str(written).strip()
        try:
            self.tree, self.names, self._function = _parsed(self.text)
        except (SyntaxError, ValueError):
            raise origin.mistake(
                f"{role}, '{self.text}', is not a Python expression{_cure(self.text, role)}"
            ) from None
        self._constant = self.tree.value if isinstance(self.tree, ast.Constant) else None

    def with_text(self, text: str) -> "Formula":
        return Formula(text, self.role, self.origin, self._timeout)

    def inlined(self, prefix: str) -> str | None:
        """Its text with `prefix` before each name, if it is ours or too simple to go wrong."""
        is_trivial = isinstance(self.tree, ast.Name | ast.Constant)
        if self.tree is None or not (is_trivial or self.is_built_in):
            return None
        return _prefixed(self.text, self.names, prefix)

    def constants(self) -> set[float]:
        """The numbers that are written in it, and those in the variables that it names."""
        if not inspect.isfunction(self._function):
            return set()
        named = inspect.getclosurevars(self._function)
        variables = [*named.nonlocals.values(), *named.globals.values()]
        found = _numbers_in([self._function.__code__, self._function.__defaults__, *variables], 4)
        return set(itertools.islice(found, _MOST_CONSTANTS))

    def __call__(self, values: Values, tools: Values = NOTHING) -> Any:
        """It may ask for `tools` by name too."""
        if self._takes_only_all:
            return self._function(values)
        if self._constant is not None:
            return self._constant
        given = {}
        for name in self.names:
            if name in tools:
                given[name] = tools[name]
            elif name in values:
                value = values[name]
                given[name] = _widened(value) if isinstance(value, np.ndarray) else value
        if self._takes_all:
            given["values"] = values
        try:
            if not self.is_built_in:
                return call_in_time(self._function, given, self._seconds_for, values)
            return self._function(**given)
        except Overdue as error:
            place = self.origin.reached_by(error)
            problem = (
                f"{self._with(given)} did not return within {error.seconds:.0f} s. If it is only "
                "slow, give the kernel a longer `timeout`, or narrow its axes"
            )
            raise OverdueError(str(place.mistake(problem))) from None
        except (Exception, SystemExit) as error:
            raise self.origin.raised(self._with(given), error) from None

    def _seconds_for(self, values: Values) -> float:
        return self._timeout + _SECONDS_PER_STEP * float(values.get("_steps", 0))

    def _with(self, given: Values) -> str:
        sizes = in_brief(given)
        return f"{self.role}, given {sizes}," if sizes else self.role

    def require_names(self, known: Collection[str]) -> None:
        for name in self.names:
            if name not in known and name not in self._defaults:
                raise self.origin.mistake(f"{self.role} uses an {unknown('name', name, known)}")
        # A misspelt parameter would keep its default in silence, and the C would get the blame.
        for name in () if self.is_built_in else sorted(self._defaults.difference(known)):
            for meant in difflib.get_close_matches(name, set(known) - set(self.names), 1, 0.8):
                raise self.origin.mistake(
                    f"{self.role} is never given '{name}'. Did you mean '{meant}'? "
                    "If not, choose a name less like it"
                )

    def _parameters(self, function: Callable[..., Any]) -> tuple[str, ...]:
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            parameters = None
        if parameters is None or any(each.kind is each.POSITIONAL_ONLY for each in parameters):
            raise self.origin.mistake(
                f"{self.role} must take its arguments by name. Wrap it, as in lambda x: np.abs(x)"
            )
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self._defaults = {each.name for each in named if each.default is not each.empty}
        return tuple(each.name for each in named)


@lru_cache(_MOST_PARSED)
def _parsed(text: str) -> tuple[ast.expr, tuple[str, ...], Callable[..., Any]]:
    """Declarations repeat the same few expressions."""
    tree = ast.parse(text, mode="eval")
    names = _free_names(tree)
    return tree.body, names, function_of(text, names)


@lru_cache(_MOST_PARSED)
def _prefixed(text: str, names: Collection[str], prefix: str) -> str:
    tree = ast.parse(text, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in names:
            node.id = prefix + node.id
    return f"({ast.unparse(tree)})"


def function_of(text: str, names: Sequence[str]) -> Callable[..., Any]:
    """The text is from a Python file that is being run in any case."""
    function: Callable[..., Any] = eval(f"lambda {', '.join(names)}: ({text})", dict(HELPERS))
    return function


def _numbers_in(value: object, depth: int) -> Iterator[float]:
    if isinstance(value, CodeType):
        value = value.co_consts
    if isinstance(value, int | float) and abs(value) < 2**64:
        yield value
    elif depth and isinstance(value, list | tuple | set | frozenset | dict):
        for item in value:
            yield from _numbers_in(item, depth - 1)


def in_brief(values: Values) -> str:
    """Numbers as they are, and tensors by their shapes."""
    return ", ".join(
        f"{name} of shape {list(value.shape)}"
        if isinstance(value, np.ndarray)
        else f"{name}={value}"
        for name, value in values.items()
        if isinstance(value, np.ndarray | int | float)
    )


def _free_names(tree: ast.AST) -> tuple[str, ...]:
    """All but the functions that it calls, and the variables of its own comprehensions."""
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    bound = {each.id for each in names if each in called or isinstance(each.ctx, ast.Store)}
    return tuple(dict.fromkeys(each.id for each in names if each.id not in {"np", *bound}))


def _cure(text: str, role: str) -> str:
    if any(mark in text for mark in ("&&", "||", "?")):
        return ". Write `and`, `or`, `not` and `a if condition else b`"
    if role.startswith("a dimension"):
        return '. Spaces part the dimensions, so write "rows*cols" or ["rows * cols"]'
    return ""


def _widened(array: Array) -> Array:
    """In its own dtype, numpy would wrap `x * gain` in silence, and the C would get the blame."""
    wide = np.float64 if is_real(array.dtype) else np.int64
    return array.astype(np.uint64 if array.dtype.kind == "u" and array.itemsize == 8 else wide)
