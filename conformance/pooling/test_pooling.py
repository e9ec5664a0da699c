"""XMOS lib_nn pooling against its header and our rulings."""

import pytest

from npucheck.apis.pooling._api import API
from npucheck.kernel._own_judge import Judge
from npucheck.suite._drawing import Drawing
from npucheck.suite._suite import Suite, covers

from . import pins

# These only matter together with others, so `draw` and the pins choose them.
_NOT_SWEPT = (
    "job_count",
    "varies_end",
    "varies_dilation",
    "other_end",
    "other_down",
    "other_across",
)


def _each(start: str) -> pytest.MarkDecorator:
    chosen = [
        pytest.param(judge, marks=covers(judge.scope), id=symbol)
        for symbol, judge in API.judges.items()
        if symbol.startswith(start)
    ]
    return pytest.mark.parametrize("judge", chosen)


def _far_sizes(drawing: Drawing) -> list[int]:
    """Just past where 8 and 16 bits wrap, and right at the profile's limit."""
    dice, limit = drawing.dice, drawing.profile.max_size
    sizes = 2**8 + dice.between(8, 15), 2**16 + dice.between(8, 15), limit
    return [size for size in sizes if size <= min(limit, 2**10 if drawing.suite.quick else 2**18)]


@_each("")
def test_pool(suite: Suite, judge: Judge) -> None:
    is_max = judge.kernel.symbol.startswith("max")
    drawing = Drawing(suite, judge, () if is_max else ("bias", "scale", "shift"))
    drawing.sweep(12 if is_max else 36, but=_NOT_SWEPT)
    drawing.explore(1500 if judge.kernel.jobs else 1000)


@_each("max")
def test_max_limits(suite: Suite, judge: Judge) -> None:
    drawing = Drawing(suite, judge)
    dice, jobs = drawing.dice, bool(judge.kernel.jobs)
    drawing.send(pins.max_rules(dice, jobs=jobs))
    drawing.send(*(pins.far_windows(dice, size, jobs=jobs) for size in _far_sizes(drawing)))
    if not suite.quick:
        drawing.send(pins.strips(dice), pins.max_layers(dice, jobs=jobs))


@_each("avg")
def test_average_limits(suite: Suite, judge: Judge) -> None:
    drawing = Drawing(suite, judge)
    dice, jobs = drawing.dice, bool(judge.kernel.jobs)
    drawing.send(pins.sums(dice, 1, 2**4 if suite.quick else 2**12, suite.scaled(16)))
    drawing.send(pins.average_rules(dice, suite.scaled(4096), jobs=jobs))
    drawing.send(*(pins.far_sums(dice, size) for size in _far_sizes(drawing)))
    if not suite.quick:
        # Wide enough that vector code meets them, and not its tail.
        copies = dice.pick((4, 5, 8, 9))
        drawing.send(pins.sums(dice, copies, 2**10, 8), pins.far_sums(dice, 2**10 + 8, 4 * copies))
        drawing.send(pins.average_layers(dice, jobs=jobs))
