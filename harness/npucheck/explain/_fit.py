"""The rule that best tells some failing calls from passing ones, and is true of a given failure.

A rule scores the log-likelihood of the outcomes inside it, plus a reward for each failure that it
takes in, less the cost of its atoms. With a small reward it leaves another bug's failures out. With
a large one it takes in all that it can, and says what they need.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from npucheck.core._case import Array
from npucheck.explain._atoms import Atoms, packed
from npucheck.explain._facts import Describer
from npucheck.explain._rule import (
    MOST_FOR_A_PLAIN_ATOM,
    Atom,
    Clause,
    Facts,
    Rule,
    clause_holds,
    value_of,
)

_MOST_CLAUSES, _MOST_ALTERNATIVES, _MOST_SWEEPS = 9, 3, 4
Reach: TypeAlias = Literal["sure", "more", "all", "every"]
_REWARDS: dict[Reach, float] = {"sure": 0.6, "more": 1.1, "all": 3.0, "every": 8.0}
_FAILURES_AT_FULL_WEIGHT = 160
_FOR_AN_ALTERNATIVE, _OF_A_FAMILIAR_CLAUSE = 4.0, 5.0


class _Part(NamedTuple):
    """A clause, and a bit for each call that it is true of."""

    clause: Clause
    bits: Array


def fit(
    describer: Describer,
    columns: Facts,
    fails: Array,
    seed: int,
    earlier: Rule = (),
    *,
    of_data: bool = False,
    reach: Reach = "more",
    may_branch: Callable[[Clause], bool] = lambda clause: True,
    only_floors: bool = False,
    familiar: Sequence[Clause] = (),
) -> Rule:
    """`seed` is that failure's place. The search starts afresh, and from the `earlier` rule.

    `familiar` clauses are those of the function's other bugs, which often lie on the same path.
    """
    with np.errstate(all="ignore"):
        atoms = Atoms(describer, columns, fails, seed, of_data=of_data)
        if only_floors:
            atoms.keep_floors(describer.of_data)
        search = _Search(atoms, columns, fails, seed)
        search.reward = _REWARDS["all" if of_data else reach]
        search.may_branch = may_branch
        search.familiar = {c: search.part(c) for c in familiar if clause_holds(c, columns)[seed]}
        starts = [search.grown([], _MOST_CLAUSES), [*map(search.part, earlier)]]
        best = max(map(search.improved, reversed(starts)), key=search.score)
        rule = _with_exact_thresholds(tuple(each.clause for each in best), columns, search)
    order = {name: place for place, name in enumerate(describer.all)}
    return tuple(
        sorted(rule, key=lambda c: (len(c), len(str(c[0]).split()), order[c[0].left[0][0]]))
    )


class _Search:
    def __init__(self, atoms: Atoms, columns: Facts, fails: Array, seed: int) -> None:
        self.reward, self.fails, self.seed = _REWARDS["more"], fails, seed
        self.may_branch: Callable[[Clause], bool] = lambda clause: True
        self.familiar: dict[Clause, _Part] = {}
        self._atoms, self._columns = atoms, columns
        self._failing, self._everything = packed(fails), packed(np.ones_like(fails))
        # Experiments are much alike, so many of them are worth less than their number.
        self._weight = min(1, _FAILURES_AT_FULL_WEIGHT / fails.sum())
        self._plain = atoms.plain
        is_true = (atoms.bits & packed(np.arange(len(fails)) == seed)).any(axis=1)
        true = np.flatnonzero(is_true & np.isfinite(atoms.costs))
        # Of those that hold for the same calls, only the cheapest can be of use.
        true = true[atoms.costs[true].argsort(kind="stable")]
        rows = np.ascontiguousarray(atoms.bits[true]).view(f"V{self._everything.nbytes}")
        self._true = true[np.sort(np.unique(rows, return_index=True)[1])]
        self._true_bits, self._true_costs = atoms.bits[self._true], atoms.costs[self._true]

    def worth(self, failed: Any, all_of_them: Any) -> Any:
        passed, total = all_of_them - failed, all_of_them + 1
        of_failures = failed * (self.reward + np.log((failed + 0.5) / total))
        return self._weight * (of_failures + passed * np.log((passed + 0.5) / total))

    def score(self, parts: list[_Part]) -> float:
        cost = sum(self._cost(part.clause) for part in parts)
        return float(self.worth(*self._counts(self._inside(parts)))) - cost

    def _cost(self, clause: Clause) -> float:
        if clause in self.familiar:  # Of those that fit alike, the one that knows the most ways in.
            return _OF_A_FAMILIAR_CLAUSE - 0.1 * len(clause)
        return sum(atom.cost for atom in clause) + _FOR_AN_ALTERNATIVE * (len(clause) - 1)

    def part(self, clause: Clause) -> _Part:
        return _Part(clause, packed(clause_holds(clause, self._columns)))

    def grown(self, parts: list[_Part], most: int, *, plain: bool = False) -> list[_Part]:
        """By the gain in precision, since no atom need be worth much by itself."""
        parts, costs = list(parts), self._true_costs
        costs = np.where(plain & (costs > MOST_FOR_A_PLAIN_ATOM), np.inf, costs)
        for _ in range(most if len(self._true) else 0):
            inside = self._inside(parts)
            before, (failed, total) = self._counts(inside), self._counts(self._true_bits & inside)
            gains = failed * (np.log(failed / total) - math.log(before[0] / before[1]))
            gains = np.where(gains > 1e-3, self._weight * gains - costs / 2, -np.inf)
            if gains.max() == -np.inf:
                break
            parts.append(self._true_part(int(gains.argmax())))
        return parts

    def improved(self, parts: list[_Part]) -> list[_Part]:
        for _ in range(_MOST_SWEEPS):
            before = self.score(parts)
            for place in reversed(range(len(parts) + 1)):
                parts = max((parts, *self._changes(parts, place)), key=self.score)
            if self.score(parts) <= before:
                break
        return parts

    def _changes(self, parts: list[_Part], place: int) -> Iterator[list[_Part]]:
        """That clause dropped, replaced, narrowed or widened. Past the end, one is added."""
        others = parts[:place] + parts[place + 1 :]
        inside = self._inside(others)
        yield others
        if len(self._true) and len(others) < _MOST_CLAUSES:
            scores = self.worth(*self._counts(self._true_bits & inside)) - self._true_costs
            yield [*others, self._true_part(int(scores.argmax()))]
            yield from ([*others, part] for part in self.familiar.values())
        if place == len(parts):
            for part in self.grown(parts, 1, plain=True)[len(parts) :]:
                yield from self._with_an_alternative(parts, part)
            return
        if sum(atom.cost for atom in parts[place].clause) > MOST_FOR_A_PLAIN_ATOM:
            yield self.grown(others, 2, plain=True)
        yield self.grown(others, 2)
        clause = parts[place].clause
        for fewer in combinations(clause, len(clause) - 1) if clause[1:] else ():
            if clause_holds(fewer, self._columns)[self.seed]:
                yield [*others, self.part(fewer)]
        yield from self._with_an_alternative(others, parts[place])

    def _with_an_alternative(self, others: list[_Part], part: _Part) -> Iterator[list[_Part]]:
        (clause, bits), inside, atoms = part, self._inside(others), self._atoms
        # A lone clause with alternatives is two rules, and so may be two bugs.
        has_room = (
            others
            and len(self._plain)
            and len(clause) < _MOST_ALTERNATIVES
            and self.may_branch(clause)
        )
        if not (has_room and (inside & ~bits & self._failing).any()):
            return
        counts = self._counts((atoms.bits[self._plain] | bits) & inside)
        best = int(self._plain[(self.worth(*counts) - atoms.costs[self._plain]).argmax()])
        wider = _Part((*clause, atoms[best]), bits | atoms.bits[best])
        yield [*others, wider]
        yield from self._with_an_alternative(others, wider)

    def _true_part(self, number: int) -> _Part:
        return _Part((self._atoms[int(self._true[number])],), self._true_bits[number])

    def _inside(self, parts: list[_Part]) -> Array:
        inside: Array = np.bitwise_and.reduce([self._everything, *(each.bits for each in parts)])
        return inside

    def _counts(self, bits: Array) -> tuple[Any, Any]:
        """Of the failing calls among them, and of all."""
        ones = np.ones(bits.shape[-1], np.float32)
        failed, total = (np.bitwise_count(each) for each in (bits & self._failing, bits))
        return failed.astype(np.float32) @ ones, total.astype(np.float32) @ ones


def _with_exact_thresholds(rule: Rule, columns: Facts, search: _Search) -> Rule:
    clauses = [list(clause) for clause in rule]
    for clause in clauses:
        for place, atom in enumerate(clause):
            if atom.is_threshold:
                others = tuple(tuple(each) for each in clauses if each is not clause)
                inside = np.ones_like(search.fails)
                for each in others:
                    inside &= clause_holds(each, columns)
                anyway = np.zeros_like(inside)
                for other in clause[:place] + clause[place + 1 :]:
                    anyway |= other.holds(columns) & inside
                clause[place] = _moved(atom, columns, inside & ~anyway, anyway, search)
    return tuple(map(tuple, clauses))


def _moved(atom: Atom, columns: Facts, decided: Array, anyway: Array, search: _Search) -> Atom:
    """To its best place among the calls that it `decided`, and there to the roundest number."""
    sign, fails = (1 if atom.operator.startswith(">") else -1), search.fails
    everywhere = sign * value_of(atom.left, columns)
    decided = decided & ~np.isnan(everywhere)
    values = everywhere[decided]
    limits = np.unique(values[fails[decided]])
    limits = limits[limits <= everywhere[search.seed]] if decided[search.seed] else limits
    if not len(limits):
        return atom
    taken = values >= limits[:, None]
    failed = (taken & fails[decided]).sum(1) + (anyway & fails).sum()
    first = float(limits[search.worth(failed, taken.sum(1) + anyway.sum()).argmax()])
    below = values[values < first]
    if sign < 0 and first == np.nanmax(everywhere) and first in (0, -1):
        return atom._replace(operator="==", right=abs(first))
    if not len(below) or not np.isfinite([first, below.max()]).all():
        return atom
    is_whole = not (np.nan_to_num(everywhere) % 1).any()
    limit, is_strict = _roundest(float(below.max()), first, is_whole=is_whole)
    if sign < 0 and not (values > first).any() and first == below.max() + 1:
        return atom._replace(operator="==", right=-first + 0.0)
    operator = (">" if sign > 0 else "<") + ("" if is_strict else "=")
    return atom._replace(operator=operator, right=sign * limit + 0.0)


def _roundest(passing: float, failing: float, *, is_whole: bool) -> tuple[float, bool]:
    """A limit between them, and whether the limit itself passes."""
    powers = (sign * 2.0**bits for bits in range(0 if is_whole else -40, 128) for sign in (1, -1))
    tens = (math.floor(failing / 10.0**n) * 10.0**n for n in range(9, -1 if is_whole else -12, -1))
    for limit in (0.0, *powers, *(float(f"{each:.12g}") for each in tens)):
        if passing <= limit <= failing:
            return limit, limit == passing
    return failing, False
