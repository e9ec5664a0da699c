"""Turning an input and a config into cases: with a capacity, and with near relatives."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np

from npucheck.apis.process._judge import POINTERS, STAGES
from npucheck.apis.process._requirements import StageScope
from npucheck.apis.process._stage import DTYPES, Config
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice

# Large cases of this budget get relatives: enough for a table to pay, and not much to send.
_TABLE_BUDGETS = range(32 << 10, (64 << 10) + 1)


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


def one_byte_short(case: Case) -> Case:
    """`case` has exactly enough room."""
    return case.with_args({"capacity": max(0, case.args["capacity"] - 1)})


def with_retries(cases: Iterable[Case]) -> Iterator[Case]:
    """Every third call is first made with too little room, which may leave a table half made."""
    for number, case in enumerate(cases):
        if number % 3 == 2:
            yield one_byte_short(case)
        yield case


def spoiled(case: Case) -> list[Case]:
    """The call with each thing in turn made null, zero or of another dtype, and plenty of room."""
    stage, data, config = STAGES[case.call], case.args["in"], case.args["config"]
    changes: list[Config] = [{"null": pointer} for pointer in POINTERS]
    changes += [{"in": np.ones(data.shape, each)} for each in DTYPES if each not in stage.takes]
    if config:
        changes.append({"config": None})
        changes += [
            {"config": {**config, key: [0.0] * 4 if isinstance(value, list) else type(value)()}}
            for key, value in config.items()
        ]
    room = case.args["capacity"] + 16 * data.size + 128
    return [case.with_args({**change, "capacity": room}) for change in changes]


def family(
    dice: Dice,
    scope: StageScope,
    data: Array,
    config: Config | None,
    another_config: Callable[[], Config | None] | None = None,
) -> list[Case]:
    """A case, often followed by ones that differ from it in one thing, which a cache would miss.

    A spoiled one may come first, since a short cut or a cache can get ahead of the checks.

    Any field of `another_config()` must be valid in place of the same field of `config`.
    """
    cases = [any_capacity(dice, scope, data, config)]
    if dice.large:
        if config and another_config and dice.budget in _TABLE_BUDGETS:
            cases += [call(scope, data, each) for each in _field_by_field(config, another_config)]
        return cases
    while len(cases) < 4 and dice.chance(0.3):
        if another_config and dice.chance(0.65):
            config = _with_one_field(dice, config, another_config())
        else:
            data = _with_two_swapped(dice, data)
        cases.append(any_capacity(dice, scope, data, config))
    if data.size <= 64 and dice.chance(0.04):
        cases.insert(0, dice.pick(spoiled(cases[0])))
    return cases


def drifting(scope: StageScope, data: Array, config: Config) -> Iterator[Case]:
    """The call, and again after each of a series of small changes to one number."""
    yield call(scope, data, config)
    for share, key in product((2**-16, 2**-10, 2**-6), list(config)):
        value = config[key]
        if isinstance(value, list):
            for at in range(len(value)):
                value = [*value[:at], value[at] * (1 + share), *value[at + 1 :]]
                config = {**config, key: value}
                yield call(scope, data, config)
        elif key in ("scale", "zero_point", "sample_rate_hz"):
            step = value * share if key == "scale" else 1 + int(abs(value) * share)
            config = {**config, key: value + step}
            yield call(scope, data, config)


def _field_by_field(config: Config, another: Callable[[], Config | None]) -> Iterator[Config]:
    others = [other for _ in range(8) if (other := another())]
    for key in list(config):
        if values := [other[key] for other in others if other[key] != config[key]]:
            config = {**config, key: values[0]}
            yield config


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
