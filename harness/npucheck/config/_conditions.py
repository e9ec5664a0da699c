"""A waiver's `when`: an expression about a call, which can compute and do no more.

What a case lacks, such as a member of a null `config` or a fifth axis, is None. Arithmetic on None
gives None, and no comparison with it holds but `== None`.
"""

import ast
import io
import keyword
import operator
import re
import tokenize
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

import numpy as np
import simpleeval
from pydantic import BaseModel

from npucheck.core._api import Api
from npucheck.core._case import Case, PreconditionError
from npucheck.core._errors import unknown
from npucheck.kernel._names import names_of

EXAMPLE = 'such as when = "in.size > 256 and config.zero_point != 0"'
_LONGEST = 1000
# A reduction can end in a local minimum, so sizes count only when they are this far apart.
_TIMES_THE_SIZE, _LEAST_TELLING_SIZE = 16, 64
# `in` is an argument's name as well as an operator.
_IN = "in_"
# Names that no condition can spell.
_MEMBER, _ITEM = ".", "[]"

_OF_A_TENSOR: dict[str, Callable[[Any], Any]] = {
    "size": operator.attrgetter("size"),
    "nbytes": operator.attrgetter("nbytes"),
    "ndim": operator.attrgetter("ndim"),
    "shape": lambda tensor: list(tensor.shape),
    "dtype": lambda tensor: tensor.dtype.name,
}


def _wide(value: Any) -> Any:
    """So that nothing wraps, as abs(-128) would in an int8."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype != bool:
        value = value.astype(np.int64 if value.dtype.kind in "iu" else np.float64)
    return value.item() if isinstance(value, np.generic) else value


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        if any(isinstance(each, str | list | Mapping) for each in operands):
            raise TypeError("only numbers and tensors can be computed with")
        if any(each is None for each in operands):
            return None
        try:
            return _wide(function(*map(_wide, operands)))
        except ArithmeticError:
            return None

    return apply


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if left is None or right is None:
            if function is operator.ne:
                return left is not None
            return function is operator.eq and left is right
        return function(_wide(left), _wide(right))

    return apply


def _over_elements(function: Callable[[Any], Any], empty: Any) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        given = values[0] if len(values) == 1 else list(values)
        if isinstance(given, list):
            given = [each for each in given if each is not None]
        elements = _wide(np.asarray([] if given is None else given))
        return _wide(function(elements)) if elements.size else empty

    return apply


def _member(value: Any, name: str) -> Any:
    if isinstance(value, np.ndarray) and name in _OF_A_TENSOR:
        return _OF_A_TENSOR[name](value)
    if isinstance(value, list | tuple):
        return [_member(each, name) for each in value]
    return _listed(value.get(name)) if isinstance(value, Mapping) else None


def _item(items: Any, index: Any) -> Any:
    if isinstance(items, Mapping):
        raise TypeError("a member is written after a dot")
    try:
        at = tuple(index) if isinstance(index, list) else index
        return None if items is None or index is None else _listed(items[at])
    except IndexError:
        return None


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: _arithmetic(operator.add),
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
    ast.Pow: _arithmetic(np.float_power),
    ast.LShift: _arithmetic(np.left_shift),
    ast.RShift: _arithmetic(operator.rshift),
    ast.BitAnd: _arithmetic(operator.and_),
    ast.BitOr: _arithmetic(operator.or_),
    ast.USub: _arithmetic(operator.neg),
    ast.Not: operator.not_,
    ast.Eq: _comparison(operator.eq),
    ast.NotEq: _comparison(operator.ne),
    ast.Is: _comparison(operator.eq),
    ast.IsNot: _comparison(operator.ne),
    ast.Lt: _comparison(operator.lt),
    ast.LtE: _comparison(operator.le),
    ast.Gt: _comparison(operator.gt),
    ast.GtE: _comparison(operator.ge),
    ast.In: lambda item, items: items is not None and item in items,
    ast.NotIn: lambda item, items: items is not None and item not in items,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": _arithmetic(abs),
    "len": lambda value: None if value is None else len(value),
    "min": _over_elements(np.min, None),
    "max": _over_elements(np.max, None),
    "sum": _over_elements(np.sum, 0),
    "any": _over_elements(np.any, False),
    "all": _over_elements(np.all, True),
}
_SYNTAX = (
    *(ast.BoolOp, ast.And, ast.Or, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Constant, ast.Load),
    *(ast.Name, ast.Attribute, ast.Subscript, ast.List, ast.Tuple, ast.Call, ast.Store),
    *(ast.GeneratorExp, ast.ListComp, ast.comprehension, *_OPERATORS),
)


class Condition:
    """Every mistake is a ValueError that says how to fix it."""

    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST:
            raise ValueError(f"it is over {_LONGEST} characters; share it among several waivers")
        try:
            source = " ".join(_words(text))
            self._tree = ast.parse(source, mode="eval").body
            self._calls = _AsCalls().visit(ast.parse(source, mode="eval").body)
        except (SyntaxError, tokenize.TokenError, RecursionError, MemoryError):
            raise ValueError(
                f"it is not an expression. Write one with ==, and, or and not, {EXAMPLE}"
            ) from None
        for node in ast.walk(self._tree):
            if not isinstance(node, _SYNTAX) or _assigns_to_a_part(node):
                raise ValueError(f"it may only compare and compute, {EXAMPLE}")
            if isinstance(node, ast.Call) and ast.unparse(node.func) not in _FUNCTIONS:
                raise ValueError(unknown("function", ast.unparse(node.func), _FUNCTIONS))
        functions = _FUNCTIONS | {_MEMBER: _member, _ITEM: _item}
        self._evaluator = simpleeval.EvalWithCompoundTypes(_OPERATORS, functions)

    def check_names(self, schemas: Iterable[type[BaseModel]], more: Iterable[str] = ()) -> None:
        """`schemas` describe the arguments of the calls that the condition will meet."""
        _types_of(self._tree, {"call": [], **{name: [] for name in more}, **_members(schemas)})

    def holds(self, case: Case, values: Mapping[str, Any] = {}) -> bool:
        """`values` are what `named_values` gives."""
        flags = {name: value for name, value in values.items() if type(value) is bool}
        arguments = {"call": case.call, **values, **case.args, **flags}
        names = {each.id for each in ast.walk(self._tree) if isinstance(each, ast.Name)}
        self._evaluator.names = {name: _member(arguments, _spelled(name)) for name in names}
        try:
            with np.errstate(all="ignore"):
                answer = self._evaluator.eval("", self._calls)
        except (TypeError, ValueError, RecursionError, simpleeval.InvalidExpression) as error:
            raise ValueError(
                f"it cannot be worked out ({error}). Compare like with like, and put a test of "
                "a tensor's elements inside any() or all()"
            ) from None
        if not isinstance(answer, bool | np.bool_ | None):
            raise ValueError(
                f"it is neither true nor false. Compare it, or put it inside any(), {EXAMPLE}"
            )
        return bool(answer)


def named_values(api: Api[Any], case: Case, profile: object) -> dict[str, Any]:
    """The axes and derived values of a declared kernel's call. Other APIs have none."""
    names = names_of(api, case.call)
    try:
        return names.of(names.space.values(case.args, profile)) if names else {}
    except PreconditionError:
        return {}


def holds_for(condition: str, numbers: Mapping[str, float]) -> bool:
    """Of a bug's condition, given a bug's `numbers`, whose keys are parts of such conditions."""
    text = re.sub(r"(\w+) is not None", r"(not \1 is None)", condition)
    text = re.sub(r"(\w+\.dtype) != ('\w+')", r"(not \1 == \2)", text)
    keys = "|".join(map(re.escape, sorted(numbers, key=len, reverse=True)))
    text = re.sub(rf"(?<![\w.])({keys})(?![\w.])", lambda key: f"({numbers.get(key[0])})", text)
    try:
        return Condition(f"not not ({text})").holds(Case("", {}))
    except ValueError:
        return False


def any_of(ways: Sequence[Sequence[str]]) -> str:
    """True where all parts of some way are. What all ways have is said once.

    A way that only narrows another is left out. If it is too long, only what they share stays.
    """
    distinct = {frozenset(way): way for way in ways}
    ways = [way for parts, way in distinct.items() if not any(each < parts for each in distinct)]
    shared = [part for part in ways[0] if all(part in way for way in ways)]
    rests = [[part for part in way if part not in shared] for way in ways]
    either = " or ".join(f"({_all_of(rest)})" if rest[1:] else _all_of(rest) for rest in rests)
    whole = _all_of([*shared, either] if ways[1:] else shared)
    return whole if len(whole) <= _LONGEST else _all_of(shared)


def _all_of(parts: Sequence[str]) -> str:
    bracketed = (f"({part})" if parts[1:] and " or " in part else part for part in parts)
    return " and ".join(bracketed) or "True"


def about_as_large(smallest: Case) -> str | None:
    """All that the smallest case of a bug says by itself: far smaller calls do not meet it."""
    sizes = {
        name: each.size for name, each in smallest.args.items() if isinstance(each, np.ndarray)
    }
    if sum(sizes.values()) < _LEAST_TELLING_SIZE:
        return None
    total = ", ".join(f"{name}.size" for name in sizes)
    total = f"sum({total})" if len(sizes) > 1 else total
    return f"{total} > {sum(sizes.values()) // _TIMES_THE_SIZE}"


class _AsCalls(ast.NodeTransformer):
    """Dots and brackets do not mean what they do in Python, so they become calls of our own."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Call(ast.Name(_MEMBER), [self.visit(node.value), ast.Constant(node.attr)], [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return ast.Call(ast.Name(_ITEM), [self.visit(node.value), self.visit(node.slice)], [])

    def visit_Tuple(self, node: ast.Tuple) -> ast.AST:
        return ast.List([self.visit(element) for element in node.elts])


def _assigns_to_a_part(node: ast.AST) -> bool:
    """As in `for a.b in c`."""
    return isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)


def _words(text: str) -> Iterator[str]:
    """The tokens, with `in` renamed wherever no operand comes before it."""
    after_operand = False
    for token in tokenize.generate_tokens(io.StringIO(" ".join(text.split())).readline):
        word = {"true": "True", "false": "False"}.get(token.string, token.string)
        if word == "in" and not after_operand:
            word = _IN
        if word != "not":
            is_value = token.type != tokenize.OP and not keyword.iskeyword(word)
            after_operand = is_value or word in (")", "]", "True", "False", "None")
        yield word


def _spelled(name: str) -> str:
    return "in" if name == _IN else name


def _members(types: Iterable[Any]) -> dict[str, list[Any]]:
    """What may follow a dot after a value of one of `types`, or after a list of them."""
    members: dict[str, list[Any]] = {}
    for each in types:
        if each is np.ndarray or get_origin(each) is np.ndarray:
            inner: dict[str, list[Any]] = {name: [] for name in _OF_A_TENSOR}
        elif not get_origin(each) and isinstance(each, type) and issubclass(each, BaseModel):
            each.model_rebuild()
            inner = {f.alias or name: [f.annotation] for name, f in each.model_fields.items()}
        else:
            inner = _members(get_args(each))
        for name, more in inner.items():
            members.setdefault(name, []).extend(more)
    return members


def _types_of(node: ast.AST, names: Mapping[str, list[Any]]) -> list[Any]:
    """Raises ValueError at a name or a member that no case has."""
    if isinstance(node, ast.Name):
        if _spelled(node.id) not in names:
            raise ValueError(f"{unknown('argument', _spelled(node.id), names)} Put text in quotes.")
        return names[_spelled(node.id)]
    if isinstance(node, ast.Attribute):
        members = _members(_types_of(node.value, names))
        if node.attr not in members:
            cure = "" if members else " What comes before its dot has no members."
            raise ValueError(unknown("member", node.attr, members) + cure)
        return members[node.attr]
    if isinstance(node, ast.Subscript):
        _types_of(node.slice, names)
        return _types_of(node.value, names)
    parts = node.args if isinstance(node, ast.Call) else list(ast.iter_child_nodes(node))
    if isinstance(node, ast.GeneratorExp | ast.ListComp):
        for loop in node.generators:
            names = {**names, ast.unparse(loop.target): _types_of(loop.iter, names)}
    for part in parts:
        _types_of(part, names)
    return []
