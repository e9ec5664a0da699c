"""The conditions in `requires`, taken apart for the solver."""

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeGuard

from npucheck.core._errors import SetupError
from npucheck.search._formula import Formula, OverdueError, Values, function_of

_ORDERINGS = (ast.Eq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_QUICK_FUNCTIONS = ("abs", "min", "max", "int", "round")


class Clause:
    """One condition. Its `roots` are the axes and scalars that it depends on, however indirectly.

    `constants` are the numbers that are written in it, or in the formulas that lead to it.
    """

    def __init__(self, formula: Formula, derive: Mapping[str, Formula]) -> None:
        self.formula = formula
        names = set(formula.names)
        for name in reversed(list(derive)):
            if name in names:
                names.update(derive[name].names)
        self._derive = {name: derive[name] for name in derive if name in names}
        self.roots = sorted(names - derive.keys())
        formulas = formula, *self._derive.values()
        self.constants = sorted({number for each in formulas for number in each.constants()})
        self._gap = _gap_in(formula)

    def holds(self, numbers: Values) -> bool:
        return bool(self._evaluate(self.formula, numbers))

    def gap(self, numbers: Values) -> Any:
        """In a comparison, by how much the left side is the greater."""
        return self._evaluate(self._gap, numbers) if self._gap else None

    def _evaluate(self, formula: Formula, numbers: Values) -> Any:
        """None where it makes no sense, which another condition may be there to prevent."""
        values = dict(numbers)
        try:
            for name, step in self._derive.items():
                values[name] = step(values)
            found = formula(values)
            return found if getattr(found, "ndim", 0) == 0 else found.all()
        except OverdueError:
            raise
        except SetupError:
            return None


def parts_of(condition: Formula) -> list[Formula]:
    """An expression is cut at each `and`, and between the comparisons of a chain."""
    if condition.tree is None:
        return [condition]
    return [condition.with_text(ast.unparse(part)) for part in _conjuncts(condition.tree)]


def narrowed(axis: str, lengths: Sequence[int], conditions: Sequence[Formula]) -> Sequence[int]:
    """The lengths that the expressions on `axis` alone allow, if they are quick to try on all."""
    for part in (part for condition in conditions for part in parts_of(condition)):
        if part.names == (axis,) and part.tree and not _may_be_slow(part.tree):
            hashable = lengths if isinstance(lengths, range) else tuple(lengths)
            lengths = _allowed(part.text, axis, hashable) or lengths
    return lengths


@lru_cache(maxsize=64)
def _allowed(text: str, axis: str, lengths: Sequence[int]) -> Sequence[int]:
    try:
        allowed = list(filter(function_of(text, [axis]), lengths))
    except Exception:  # It is reported, with its line, if a call is drawn with such a length.
        return []
    if isinstance(lengths, range) and len(allowed) > 1:
        evenly = range(allowed[0], allowed[-1] + 1, allowed[1] - allowed[0])
        return evenly if list(evenly) == allowed else allowed
    return allowed


def _may_be_slow(tree: ast.AST) -> bool:
    """For a great length, as a loop or `2**n` is."""
    return any(
        isinstance(node, ast.comprehension)
        or (isinstance(node, ast.Call) and not _is_one_of(node.func, _QUICK_FUNCTIONS))
        or (_is_growth(node) and not isinstance(node.right, ast.Constant))
        for node in ast.walk(tree)
    )


def _is_one_of(node: ast.AST, names: Sequence[str]) -> bool:
    return isinstance(node, ast.Name) and node.id in names


def _is_growth(node: ast.AST) -> TypeGuard[ast.BinOp]:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.LShift)


def _conjuncts(tree: ast.expr) -> Iterator[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        for value in tree.values:
            yield from _conjuncts(value)
    elif isinstance(tree, ast.Compare):
        sides = itertools.pairwise([tree.left, *tree.comparators])
        for operator, (left, right) in zip(tree.ops, sides, strict=True):
            yield ast.Compare(left, [operator], [right])
    else:
        yield tree


def _gap_in(formula: Formula) -> Formula | None:
    tree = formula.tree
    if not (isinstance(tree, ast.Compare) and isinstance(tree.ops[0], _ORDERINGS)):
        return None
    return formula.with_text(ast.unparse(ast.BinOp(tree.left, ast.Sub(), tree.comparators[0])))
