"""XMOS lib_nn pooling against its header and our rulings."""

from functools import partial

from npucheck._suite.suite import Suite, covers
from npucheck.oracle.pooling._requirements import AVERAGE, AVERAGE_EXT, MAXPOOL, MAXPOOL_EXT

from . import averages, maxima
from .strategies import channel_counts


def _can_afford_megabytes(suite: Suite) -> bool:
    """Not at quick effort, which scales counts down, nor on a UART."""
    return suite.scaled(100) == 100 and not suite.slow_link


def _max_limits(suite: Suite, call: str) -> None:
    suite.sweep(maxima.rule_cases(suite.dice(), call))
    suite.sweep(maxima.channel_cases(suite.dice(), call))
    suite.sweep(maxima.long_cases(suite.dice(), call, 2**8))
    if _can_afford_megabytes(suite):
        suite.sweep(maxima.long_cases(suite.dice(), call, 2**16))


def _average_limits(suite: Suite, call: str) -> None:
    suite.sweep(averages.shift_cases(suite.dice(), call))
    suite.sweep(averages.channel_cases(suite.dice(), call))
    suite.sweep(averages.count_cases(suite.dice(), call, suite.scaled(4096)))
    suite.sweep(averages.rebound_cases(suite.dice(), call, suite.scaled(16)))
    suite.sweep(averages.long_cases(suite.dice(), call, 2**8))
    if _can_afford_megabytes(suite):
        suite.sweep(averages.long_cases(suite.dice(), call, 2**16))
        suite.sweep(averages.flood_cases(suite.dice(), call))


@covers(MAXPOOL)
def test_maxpool2d(suite: Suite) -> None:
    suite.explore(partial(maxima.max_case, call="maxpool2d"), cases=1100, channels=channel_counts)


@covers(MAXPOOL)
def test_maxpool2d_limits(suite: Suite) -> None:
    _max_limits(suite, "maxpool2d")


@covers(MAXPOOL_EXT)
def test_maxpool2d_ext(suite: Suite) -> None:
    make = partial(maxima.max_case, call="maxpool2d_ext")
    suite.explore(make, cases=1300, channels=channel_counts)
    suite.explore(partial(make, tiled=True), cases=500, large=2, channels=channel_counts)


@covers(MAXPOOL_EXT)
def test_maxpool2d_ext_limits(suite: Suite) -> None:
    _max_limits(suite, "maxpool2d_ext")


@covers(AVERAGE)
def test_avgpool2d_global(suite: Suite) -> None:
    make = partial(averages.average_case, call="avgpool2d_global")
    suite.explore(make, cases=1000, channels=channel_counts)


@covers(AVERAGE)
def test_avgpool2d_global_limits(suite: Suite) -> None:
    _average_limits(suite, "avgpool2d_global")


@covers(AVERAGE_EXT)
def test_avgpool2d_global_ext(suite: Suite) -> None:
    make = partial(averages.average_case, call="avgpool2d_global_ext")
    suite.explore(make, cases=1100, channels=channel_counts)
    suite.explore(partial(make, tiled=True), cases=300, large=2, channels=channel_counts)


@covers(AVERAGE_EXT)
def test_avgpool2d_global_ext_limits(suite: Suite) -> None:
    _average_limits(suite, "avgpool2d_global_ext")
