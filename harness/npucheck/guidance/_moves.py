"""The random changes of a walk. It learns which leave its path, and makes those less often."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from npucheck.guidance import _patterns as patterns
from npucheck.guidance._knobs import aligned, patterned, present, shifted, toggled
from npucheck.guidance._sample import IN_PLACE, PLACEMENT, REFIT, Changes, Form, Sample
from npucheck.search._contents import draw_scalar
from npucheck.search._dice import Dice

_SAFE, _UNKNOWN, _RISKY = 0.04, 0.15, 0.75
_WAYS = ("lent", "lent", "any", "near", "times", "with its like", "as another")
PATTERNS = (
    *[patterns.fresh, patterns.noise] * 5,
    patterns.alike,
    patterns.quiet,
    patterns.nearly_level,
    patterns.at_both_ends,
    patterns.sprinkled,
    patterns.clicks,
    patterns.but_for_a_slice,
    *[patterns.odd_at_the_end, patterns.peaked] * 2,
    *patterns.GUARDED,
)
_PARTLY = (patterns.sprinkled, patterns.but_for_a_slice, patterns.odd_at_the_end)
# None stands for contents about a scalar.
_CONTENTS = (*PATTERNS, None, None)
_FOR_THE_ADJUSTED = (patterns.zeros, patterns.level, patterns.small)
_MOST_PICKS = 40


class Move(NamedTuple):
    name: str
    how: str = ""


class Moves:
    """The path depends on the names that are `held`. `donors` lend the values of ordinary calls."""

    def __init__(self, form: Form, donors: Sequence[Sample], dice: Dice) -> None:
        self.held = frozenset[str]()
        self._form = form
        self._donors = donors
        self._dice = dice
        self._risks: dict[Move, float] = {}

    def hold(self, names: frozenset[str]) -> None:
        self.held = names
        for name in self._form.movable:
            self._risks |= {Move(name, how): _RISKY if name in names else _SAFE for how in _WAYS}

    def note_pattern(self, name: str, pattern: patterns.Pattern, kept: int) -> None:
        """Of two tries with it, so many `kept` to the path."""
        risk = (0.92, 0.3, _SAFE)[kept]
        self._risks[Move(name, pattern.__name__)] = min(risk, 0.55) if pattern in _PARTLY else risk

    def learn(self, moves: Sequence[Move], *, is_on_path: bool) -> None:
        """Any one move may have left the path. They share the blame by what each risked."""
        risks = [self._risk(move) for move in moves]
        failure = 1 - math.prod(1 - risk for risk in risks)
        for move, risk in zip(moves, risks, strict=True):
            blamed = min(0.95, (risk + risk / failure) / 2 + 0.02)
            self._risks[move] = max(0.02, risk / 2) if is_on_path else blamed

    def _risk(self, move: Move) -> float:
        return self._risks.get(move, _RISKY if move.name in self.held else _UNKNOWN)

    def _dares(self, move: Move, chance: float, moves: list[Move]) -> bool:
        if dares := self._dice.chance(chance * (1 - self._risk(move)) ** 2 + 0.02):
            moves.append(move)
        return dares

    def choose(self, sample: Sample) -> tuple[list[Move], Changes]:
        dice, form, moves = self._dice, self._form, list[Move]()
        changes, donor, fitted = self._contents(sample, moves), dice.pick(self._donors), set[str]()
        if form.space.steering.adjust and self._dares(Move(REFIT), 1, moves):
            # What `adjust` chooses suits the data, and what is lent does not.
            changes[REFIT], fitted = self.held, form.adjusted(sample, dice) - self.held
        for name in form.movable:
            move = Move(name, dice.pick(_WAYS))
            if name not in fitted and self._dares(move, 0.35, moves):
                changes |= self._number(sample, donor, move)
        for name, tensor in form.tensors.items():
            chance = 0.4 if sample.values[name] is None else 0.15
            if tensor.optional and self._dares(Move(name, "toggled"), chance, moves):
                changes |= toggled(sample, name)
        if form.space.can_run_in_place and self._dares(Move(IN_PLACE), 0.3, moves):
            changes[IN_PLACE] = not sample.values.get("in_place")
        if self._dares(Move(PLACEMENT, "shifted"), 0.25, moves):
            changes |= shifted(sample, dice)
        elif self._dares(Move(PLACEMENT, "aligned"), 0.2, moves):
            changes |= aligned(sample)
        placement = changes.get(PLACEMENT, sample.case.placement)
        return moves, changes | {PLACEMENT: placement._replace(fenced=dice.between(0, 23))}

    def _number(self, sample: Sample, donor: Sample, move: Move) -> Changes:
        (name, how), dice, form = move, self._dice, self._form
        value = sample.values[name]
        if how == "lent" or not math.isfinite(value):
            return {name: donor.values[name]}
        if how == "any" and name in form.scalars:
            return {name: draw_scalar(form.scalars[name], dice)}
        if how == "any":
            return {name: form.snapped(name, dice.count(70))}
        if how == "as another" and name in form.space.axes:
            return {name: form.snapped(name, sample.values[dice.pick(list(form.space.axes))])}
        if how == "near":
            unit = value & -value if isinstance(value, int) and value and dice.chance(0.5) else 1
            return {name: form.snapped(name, value + unit * dice.pick((-2, -1, 1, 1, 2, 3)))}
        new = (
            value * dice.pick((2, 3, 0.5)) if dice.chance(0.7) else value + dice.pick((1, 4, 8, 16))
        )
        like = [
            each for each in sorted(self.held) if each in form.free and sample.values[each] == value
        ]
        return {each: form.snapped(each, new) for each in [name, *(like if how != "times" else ())]}

    def _contents(self, sample: Sample, moves: list[Move]) -> dict[str, Any]:
        dice, changes = self._dice, dict[str, Any]()
        for name in present(sample):
            choices: Sequence[patterns.Pattern | None] = _CONTENTS
            if not (self._form.tensors[name]._is_drawn or name in self.held):
                choices = _FOR_THE_ADJUSTED if dice.chance(0.06) else ()
            for _ in range(_MOST_PICKS) if choices else ():
                pattern = dice.pick(choices)
                move = Move(name, pattern.__name__ if pattern else "about a scalar")
                if dice.chance((1 - self._risk(move)) ** 3):
                    if self._dares(move, 1, moves):
                        changes |= (
                            patterned(sample, name, pattern, dice)
                            if pattern
                            else self._about_a_scalar(sample, name)
                        )
                    break
        return changes

    def _about_a_scalar(self, sample: Sample, name: str) -> Changes:
        """Beside a zero point, sums are small whatever the scale."""
        dice, tensor = self._dice, self._form.tensors[name]
        scalars = [sample.values[each] for each in self._form.scalars]
        middle = dice.pick([each for each in scalars if 1 < abs(each) <= tensor.high + 1] or [0])
        middle, reach = middle * dice.pick((1, -1)), dice.pick((0, 1, 3))
        return {
            name: lambda array: patterns.between(
                tensor, array, middle - reach, middle + reach, dice
            )
        }
