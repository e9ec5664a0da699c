"""A condition as the learner holds it: clauses joined by `and`, of atoms joined by `or`."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from npucheck.config._conditions import any_of

# By name: the facts of one call, or a column of each for many calls.
Facts: TypeAlias = Mapping[str, Any]
# A sum of products of names.
Term: TypeAlias = tuple[tuple[str, ...], ...]

MOST_FOR_A_PLAIN_ATOM = 7.0
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    # Of a fact that is true or false.
    "is": operator.eq,
}


class Atom(NamedTuple):
    """`cost` is the evidence that it takes to earn a place, in nats."""

    left: Term
    operator: str
    right: Term | float
    modulus: int = 0
    cost: float = 0

    def holds(self, facts: Facts) -> Any:
        left, right = value_of(self.left, facts), self.right
        right = value_of(right, facts) if isinstance(right, tuple) else right
        return OPERATORS[self.operator](left % self.modulus if self.modulus else left, right)

    @property
    def is_threshold(self) -> bool:
        return self.operator in (">=", "<=", ">", "<") and not isinstance(self.right, tuple)

    @property
    def is_plain(self) -> bool:
        return self.cost <= MOST_FOR_A_PLAIN_ATOM and not self.modulus

    def __str__(self) -> str:
        left, right = _in_words(self.left), self.right
        if self.operator == "is":
            return left if right else _denied(left)
        left += f" % {self.modulus}" if self.modulus else ""
        said = _in_words(right) if isinstance(right, tuple) else _number(right)
        return f"{left} {self.operator} {said}"


Clause: TypeAlias = tuple[Atom, ...]
Rule: TypeAlias = tuple[Clause, ...]


def value_of(term: Term, facts: Facts) -> Any:
    if len(term) == 1 == len(term[0]):
        return facts[term[0][0]]
    return sum(reduce(operator.mul, map(facts.__getitem__, product)) for product in term)


def clause_holds(clause: Clause, facts: Facts) -> Any:
    return reduce(operator.or_, (atom.holds(facts) for atom in clause))


def is_met(rule: Rule, facts: Facts) -> bool:
    return all(any(atom.holds(facts) for atom in clause) for clause in rule)


def names_in(rule: Rule) -> list[str]:
    sides = (side for clause in rule for atom in clause for side in (atom.left, atom.right))
    terms = (side for side in sides if isinstance(side, tuple))
    return list(dict.fromkeys(name for term in terms for product in term for name in product))


def in_words(rules: Sequence[Rule]) -> list[list[str]]:
    return [[" or ".join(map(str, clause)) for clause in rule] for rule in rules]


def expression(rules: Sequence[Rule]) -> str:
    """True where any of them is."""
    return any_of(in_words(rules))


def without(rule: Rule, clause: Clause) -> Rule:
    return tuple(each for each in rule if each != clause)


def _in_words(term: Term) -> str:
    return " + ".join(" * ".join(product) for product in term)


def _denied(fact: str) -> str:
    for said, opposite in ((" is ", " is not "), (" == ", " != ")):
        if said in fact:
            return fact.replace(said, opposite)
    return f"not {fact}"


def _number(value: float) -> str:
    if abs(value) >= 2**20 and abs(value) % 1 == 0 and int(abs(value)).bit_count() == 1:
        return f"{'-' if value < 0 else ''}2**{int(abs(value)).bit_length() - 1}"
    return str(int(value)) if value % 1 == 0 and abs(value) < 2**53 else repr(value)
