"""Every atom that is worth trying on some calls, and which of those calls each is true of."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from npucheck.core._case import Array
from npucheck.explain._facts import Describer
from npucheck.explain._rule import MOST_FOR_A_PLAIN_ATOM, OPERATORS, Atom, Facts, Term, value_of

# An atom of a kind that has many is likelier to fit by chance, and so costs more.
_OF_A_FLAG, _OF_A_NAME, _OF_A_PRODUCT = 4.0, 5.0, 7.0
_OF_A_TOTAL, _FOR_A_FACTOR = 7.6, 0.3
_FOR_A_REMAINDER, _FOR_EQUALITY, _FOR_DATA = 1.0, 1.5, 2.0
_FOR_EACH_NAME_COMPARED, _FOR_STRANGERS = 2.0, 3.5
# Bugs begin at some size far more often than they end at one, or have just one.
_FOR_A_CEILING, _LARGEST_USUAL_NUMBER = 6.0, 32
_MODULI = (2, 4, 8, 16, 32, 3)
_ROUND_LIMITS = (1, 2, 4, 8, 16, 32)
_QUANTILES = (0, 0.15, 0.5, 0.85, 1)
_MOST_SIZES, _MOST_RELATIVES = 16, 6


class _Block(NamedTuple):
    """Atoms that differ only in their terms and numbers."""

    lefts: Sequence[Term]
    operator: str
    rights: Sequence[Term] | Array
    modulus: int
    costs: Array
    bits: Array


class _Comparisons(NamedTuple):
    """`places` has, for the lefts and for the rights, where each is among the `terms`."""

    lefts: list[Term]
    rights: list[Term]
    costs: Array
    are_twins: Array
    terms: list[Term]
    places: Array


class Atoms:
    """`bits` has a row for each atom, with a bit for each call."""

    def __init__(
        self, describer: Describer, columns: Facts, fails: Array, seed: int, *, of_data: bool
    ) -> None:
        self._columns, self._fails, self._seed = columns, fails, seed
        self._blocks: list[_Block] = []
        names = [
            name
            for name in describer.all
            if (of_data or name not in describer.of_data)
            and (columns[name] != columns[name][0]).any()
        ]
        flags = _terms([name for name in names if name in describer.flags])
        for truth in (0.0, 1.0):
            self._add(flags, self._values(flags), "is", np.full(len(flags), truth), _OF_A_FLAG)
        scalars = {each.name: each for each in describer.space.scalars}
        plain = [n for n in names if n not in describer.flags and n not in describer.of_data]
        chosen = [name for name in plain if name in scalars and scalars[name].choices]
        plain = [name for name in plain if name not in chosen]
        simple = _terms([name for name in plain if "." not in name])
        # Of two that say the same, the one that is declared first.
        costs = _OF_A_NAME + 0.001 * np.arange(len(simple))
        self._add_thresholds(simple, costs, _FOR_A_CEILING)
        # One that has alternatives need not be near where the failures end.
        for limit, operator in itertools.product(_ROUND_LIMITS, ("<=", ">")):
            limits = np.full(len(simple), limit, float)
            self._add(simple, self._values(simple), operator, limits, costs - 0.1)
        self._add_thresholds(_terms([n for n in plain if "." in n]), _OF_A_TOTAL, _FOR_A_CEILING)
        self._add_thresholds(_terms(chosen), _OF_A_PRODUCT, 0, ceiling=0)
        own = self._values(_terms(chosen))
        self._add(_terms(chosen), own, "==", own[:, seed], _OF_A_NAME)
        data = _terms([name for name in names if name in describer.of_data])
        self._add_thresholds(data, _OF_A_NAME + _FOR_DATA, 0, ceiling=0)
        whole = [name for name in plain if not (columns[name] % 1).any()]
        counts = [name for name in whole if name not in scalars or scalars[name].low >= 0]
        named = [name for name in counts if "." not in name]
        sizes = [name for name in named if columns[name].min() >= 1][:_MOST_SIZES]
        # Where failures are rare, chance gives them remainders in common.
        doubt = 2 * _FOR_DATA if of_data else 0
        natural = [name for name in counts if columns[name].min() >= 0]
        self._add_remainders(
            _terms([n for n in natural if n in named]), _OF_A_NAME + doubt, _MODULI
        )
        totals = _terms([name for name in natural if name not in named])
        self._add_remainders(totals, _OF_A_TOTAL + doubt, _MODULI[:4], is_loose=True)
        self._add_products(describer, sizes, doubt)
        # In a sum, one that is mostly 1 would only stand in for that number.
        ones = frozenset(
            name for name in sizes if (columns[name][~fails] == 1).sum() > (~fails).sum() / 2
        )
        self._add_comparisons(_comparisons(describer, tuple(named), tuple(sizes), ones), doubt)
        self.bits = np.concatenate([block.bits for block in self._blocks])
        self.costs = np.concatenate([block.costs for block in self._blocks])
        moduli = np.concatenate([np.full(len(b.costs), b.modulus) for b in self._blocks])
        self._has_modulus = moduli > 0
        self._starts = np.cumsum([0, *(len(block.costs) for block in self._blocks)])

    def __getitem__(self, index: int) -> Atom:
        number = int(np.searchsorted(self._starts, index, side="right")) - 1
        block, place = self._blocks[number], index - self._starts[number]
        right = block.rights[place]
        right = right if isinstance(right, tuple) else float(right)
        cost = float(block.costs[place])
        return Atom(block.lefts[place], block.operator, right, block.modulus, cost)

    @property
    def plain(self) -> Array:
        """The places of those that may be alternatives."""
        return np.flatnonzero((self.costs <= MOST_FOR_A_PLAIN_ATOM) & ~self._has_modulus)

    def keep_floors(self, but_of: Collection[str]) -> None:
        """And flags. The others can no longer be afforded."""
        for block, start in zip(self._blocks, self._starts, strict=False):
            is_floor = block.operator.startswith(">") and isinstance(block.rights, np.ndarray)
            for place, left in enumerate(block.lefts, start):
                if not (is_floor or block.operator == "is") or left[0][0] in but_of:
                    self.costs[place] = np.inf

    def _values(self, terms: Sequence[Term]) -> Array:
        rows = [value_of(term, self._columns) for term in terms]
        return np.array(rows).reshape(len(terms), len(self._fails))

    def _add(
        self,
        lefts: Sequence[Term],
        values: Array,
        operator: str,
        rights: Array,
        cost: float | Array,
        modulus: int = 0,
    ) -> None:
        bits = packed(OPERATORS[operator](values, rights[:, None]))
        costs = np.zeros(len(lefts)) + cost
        self._blocks.append(_Block(lefts, operator, rights, modulus, costs, bits))

    def _limits(self, values: Array) -> Iterator[Array]:
        """A few of the failing calls' values. The learner then moves those that it takes."""
        failing = np.sort(values[:, self._fails], axis=1)
        places = sorted({round(share * (failing.shape[1] - 1)) for share in _QUANTILES})
        return iter((values[:, self._seed], *failing[:, places].T))

    def _add_thresholds(
        self,
        terms: Sequence[Term],
        cost: float | Array,
        odd_one: float,
        ceiling: float = _FOR_A_CEILING,
    ) -> None:
        values = self._values(terms)
        least, own = np.nan_to_num(values).min(axis=1), values[:, self._seed]
        for limits in self._limits(values):
            self._add(terms, values, ">=", limits, cost)
            self._add(
                terms, values, "<=", limits, cost + ceiling * (limits > _LARGEST_USUAL_NUMBER)
            )
        self._add(terms, values, ">", least, cost - 0.5)
        self._add(terms, values, "<=", least, cost - 0.5)
        costs = cost + _FOR_EQUALITY + odd_one * (abs(own) > _LARGEST_USUAL_NUMBER)
        self._add(terms, values, "==", own, np.where(own % 1 == 0, costs, np.inf))

    def _add_products(self, describer: Describer, sizes: Sequence[str], doubt: float) -> None:
        """Of any two sizes, and of three dimensions in a row of one tensor.

        That a product is small says nothing that its factors cannot say better.
        """
        shapes = [[each.text for each in tensor.shape] for tensor in describer.space.tensors]
        runs = {
            tuple(s[at : at + n]) for s in shapes for n in (2, 3) for at in range(len(s) - n + 1)
        }
        pairs = itertools.combinations(sizes, 2)
        runs |= {pair for pair in pairs if pair[0][1:] and _are_twins(*pair)}
        own = sorted(run for run in runs if set(run) <= set(sizes))
        others = [
            pair for pair in itertools.combinations(sizes, 2) if not {pair, pair[::-1]} & runs
        ]
        terms: list[Term] = [(product,) for product in (*own, *others)]
        are_strangers = np.arange(len(terms)) >= len(own)
        own_costs = _OF_A_PRODUCT + _FOR_A_FACTOR * np.array([len(term[0]) - 2 for term in terms])
        values, costs = self._values(terms), own_costs + _FOR_STRANGERS * are_strangers
        for limits in self._limits(values):
            is_small = limits <= _LARGEST_USUAL_NUMBER / 2
            self._add(
                terms, values, ">=", limits, np.where(is_small & are_strangers, np.inf, costs)
            )
        # Whether a product is even is an `or` in disguise.
        self._add_remainders(terms, np.where(are_strangers, np.inf, costs + doubt), [2], values)
        costs = own_costs + _FOR_STRANGERS / 2 * are_strangers
        self._add_remainders(terms, costs + doubt, _MODULI[1:3], values, is_loose=True)

    def _add_remainders(
        self,
        terms: Sequence[Term],
        cost: float | Array,
        moduli: Sequence[int],
        values: Array | None = None,
        *,
        is_loose: bool = False,
    ) -> None:
        """Code seldom asks more of a `loose` term than whether it divides."""
        whole = (self._values(terms) if values is None else values).astype(np.int64)
        lowest, zeros = whole.astype(np.uint8), np.zeros(len(terms), np.uint8)
        for modulus in moduli:
            rests = whole % 3 if modulus == 3 else lowest & (modulus - 1)
            own = cost + _FOR_A_REMAINDER + 0.05 * modulus + 2 * (modulus == 3)
            self._add(terms, rests, "==", zeros, own, modulus)
            exact = own + (modulus > 2) * (_FOR_A_CEILING if is_loose else 1)
            self._add(terms, rests, "==", rests[:, self._seed], exact, modulus)
            self._add(terms, rests, "!=", zeros, own + 0.01 + (modulus > 4), modulus)

    def _add_comparisons(self, pairs: _Comparisons, doubt: float) -> None:
        values = self._values(pairs.terms).astype(np.float32)
        lefts, rights = values[pairs.places[0]], values[pairs.places[1]]
        more, less, every = (
            packed(lefts > rights),
            packed(lefts < rights),
            packed(self._fails | True),
        )
        truths = {">": more, "<": less, ">=": every & ~less, "<=": every & ~more}
        truths |= {"==": every & ~(more | less), "!=": more | less}
        for operator, bits in truths.items():
            costs = pairs.costs + doubt + _FOR_STRANGERS * (operator == "==")
            if operator == "!=":  # It joins two ranges, which may be two bugs.
                costs = np.where(pairs.are_twins, costs, np.inf)
            self._blocks.append(_Block(pairs.lefts, operator, pairs.rights, 0, costs, bits))


def packed(truth: Array) -> Array:
    bits = np.packbits(truth, axis=-1)
    words = np.zeros((*bits.shape[:-1], -(-bits.shape[-1] // 8) * 8), np.uint8)
    words[..., : bits.shape[-1]] = bits
    return words.view(np.uint64)


def _are_twins(one: str, other: str) -> bool:
    """As `kh` and `kw` are."""
    return one[:-1] == other[:-1]


def _terms(names: Sequence[str]) -> list[Term]:
    return [((name,),) for name in names]


@lru_cache(maxsize=16)
def _comparisons(
    describer: Describer, counts: Sequence[str], sizes: Sequence[str], ones: frozenset[str]
) -> _Comparisons:
    """Names are strangers unless a formula relates them, or they are twins."""
    families = describer.families if len(counts) > _MOST_RELATIVES else [set(counts)]
    extra: dict[tuple[Term, Term], float] = {
        (one, other): 0 if _are_twins(one[0][0], other[0][0]) else 2 * _FOR_STRANGERS
        for one, other in itertools.combinations(_terms(counts), 2)
    }
    twins = {pair for pair, cost in extra.items() if not cost}
    for family in families:
        names = [name for name in counts if name in family]
        # To compare the sum of two with their product is to ask if either is 1.
        is_one_formula = len(names) <= 3 and family in describer.families
        unadded = frozenset(names) if is_one_formula else ones
        extra |= dict.fromkeys(_related(names, sizes, unadded), 0.0)
    lengths = np.array([sum(map(len, left + right)) for left, right in extra])
    costs = _OF_A_NAME + _FOR_EACH_NAME_COMPARED * lengths + np.array([*extra.values()])
    costs += _FOR_STRANGERS * (lengths > 3)
    places = {term: place for place, term in enumerate(dict.fromkeys(itertools.chain(*extra)))}
    sides = np.array([[places[term] for term in pair] for pair in extra], int).reshape(-1, 2).T
    lefts, rights = [left for left, _ in extra], [right for _, right in extra]
    are_twins = np.array([pair in twins for pair in extra], bool)
    return _Comparisons(lefts, rights, costs, are_twins, [*places], sides)


def _related(
    names: Sequence[str], sizes: Sequence[str], unadded: frozenset[str]
) -> Iterator[tuple[Term, Term]]:
    yield from itertools.combinations(_terms(names), 2)
    added = [name for name in names if name not in unadded]
    sums: list[Term] = [((one,), (other,)) for one, other in itertools.combinations(added, 2)]
    factors = [name for name in names if name in sizes]
    products: list[Term] = [(pair,) for pair in itertools.combinations(factors, 2)]
    for lefts, rights in ((_terms(names) + sums, products), (sums, _terms(names))):
        for left, right in itertools.product(lefts, rights):
            if set(itertools.chain(*left)).isdisjoint(itertools.chain(*right)):
                yield left, right
