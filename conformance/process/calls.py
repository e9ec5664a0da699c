"""Turning an input and a config into cases: with a capacity, and with near relatives."""

from collections.abc import Callable

from npucheck._suite.dice import Dice
from npucheck.oracle._case import Array, Case
from npucheck.oracle.process._judge import STAGES
from npucheck.oracle.process._requirements import StageScope
from npucheck.oracle.process._stage import Config


def call(scope: StageScope, data: Array, config: Config | None, spare: int = 0) -> Case:
    """With `spare` bytes more than is needed."""
    capacity = max(0, STAGES[scope.symbol](data, config).needed + spare)
    return Case(scope.symbol, {"in": data, "config": config, "capacity": capacity})


def any_capacity(dice: Dice, scope: StageScope, data: Array, config: Config | None) -> Case:
    """Mostly exactly enough, which puts the guard right after the output; sometimes too little."""
    roll = dice.random.random()
    if roll < 0.55:
        return call(scope, data, config)
    if roll < 0.93 or dice.large:
        return call(scope, data, config, dice.count(48))
    case = call(scope, data, config)
    needed = case.args["capacity"]
    short = dice.pick((needed - 1, needed - 1, needed - 4, needed // 4, dice.between(0, needed)))
    return case.with_args({"capacity": max(0, short)})


def family(
    dice: Dice,
    scope: StageScope,
    data: Array,
    config: Config | None,
    another_config: Callable[[], Config | None] | None = None,
) -> list[Case]:
    """A case, often followed by ones that differ from it in one thing, which a cache would miss.

    Any field of `another_config()` must be valid in place of the same field of `config`.
    """
    cases = [any_capacity(dice, scope, data, config)]
    while not dice.large and len(cases) < 4 and dice.chance(0.3):
        if another_config and dice.chance(0.65):
            config = _with_one_field(dice, config, another_config())
        else:
            data = _with_two_swapped(dice, data)
        cases.append(any_capacity(dice, scope, data, config))
    return cases


def _with_one_field(dice: Dice, config: Config | None, other: Config | None) -> Config | None:
    if config is None or other is None:
        return other
    key = dice.pick([key for key in config if config[key] != other[key]] or list(config))
    value = other[key]
    if isinstance(value, list):
        place = dice.between(0, config["channels"] - 1)
        value = [*config[key][:place], value[place], *config[key][place + 1 :]]
    return {**config, key: value}


def _with_two_swapped(dice: Dice, data: Array) -> Array:
    """Keeps the size, the address and the sum. Rows of six move whole, as they may be boxes."""
    changed = data.copy()
    units = changed.reshape(-1, 1 if data.size % 6 else 6)
    places = [dice.edgy(0, len(units) - 1), dice.between(0, len(units) - 1)]
    units[places] = units[places[::-1]]
    return changed
