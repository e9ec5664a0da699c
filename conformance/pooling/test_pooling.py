"""XMOS lib_nn pooling against its header and our rulings."""

from collections.abc import Callable, Iterable, Iterator

from npucheck.apis.pooling._arguments import largest_size
from npucheck.apis.pooling._requirements import AVERAGE, AVERAGE_EXT, MAXPOOL, MAXPOOL_EXT
from npucheck.clients.pooling import PoolingClient
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.suite._suite import Suite, covers

from . import averages, layers, maxima
from .strategies import channel_counts


def _can_afford_megabytes(suite: Suite) -> bool:
    return not (suite.quick or suite.slow_link)


def _max_size(suite: Suite) -> int:
    return suite.client(PoolingClient).profile.max_size


def _allowed(suite: Suite, cases: Iterable[Case]) -> Iterator[Case]:
    """These functions cannot refuse a call, so none may pass the profile's limit."""
    most = _max_size(suite)
    return (case for case in cases if largest_size(case) <= most)


def _sweep(suite: Suite, make: Callable[..., Iterable[Case]], *arguments: object) -> None:
    suite.sweep(_allowed(suite, make(suite.dice(), *arguments)))


def _far_sizes(suite: Suite) -> list[int]:
    """Just past where 8 and 16 bits wrap, and right at the profile's limit."""
    dice, affordable = suite.dice(), 2**18 if _can_afford_megabytes(suite) else 2**10
    sizes = 2**8 + dice.between(8, 15), 2**16 + dice.between(8, 15), _max_size(suite)
    return [size for size in sizes if size <= affordable]


def _max_limits(suite: Suite, call: str) -> None:
    _sweep(suite, maxima.rule_cases, call)
    _sweep(suite, maxima.channel_cases, call)
    for size in _far_sizes(suite):
        _sweep(suite, maxima.long_cases, call, size)


def _max_layers(suite: Suite, call: str) -> None:
    if not (suite.quick and suite.slow_link):
        _sweep(suite, layers.small_layers, call)
    if _can_afford_megabytes(suite):
        _sweep(suite, layers.max_strips, call, 3072)
        for make in layers.cropped_layers, layers.long_lines, layers.global_maxima, layers.max_maps:
            _sweep(suite, make, call)
        if call.endswith("_ext"):
            _sweep(suite, layers.frames_in_turn, call)
        for make in layers.lopsided_layers, layers.tall_layers, layers.deep_layers:
            _sweep(suite, make, call)
        _sweep(suite, maxima.slope_cases, call)


def _average_limits(suite: Suite, call: str) -> None:
    dice = suite.dice()
    arithmetic = [
        *averages.shift_cases(dice, call),
        *averages.product_cases(dice, call),
        *averages.headroom_cases(dice, call),
        *averages.plain_means(dice, call, 2**12 if _can_afford_megabytes(suite) else 2**4),
        *averages.rebound_cases(dice, call, suite.scaled(16)),
    ]
    suite.sweep(_allowed(suite, arithmetic))
    if _can_afford_megabytes(suite):
        arithmetic += averages.long_cases(dice, call, 2**10 + 8)
        narrow = [case for case in arithmetic if case.args["X"].shape[2] == 4]
        suite.sweep(_allowed(suite, (averages.widened(dice, case) for case in narrow)))
    _sweep(suite, averages.channel_cases, call)
    _sweep(suite, averages.count_cases, call, suite.scaled(4096))
    for size in _far_sizes(suite):
        _sweep(suite, averages.long_cases, call, size)
    if _can_afford_megabytes(suite):
        _sweep(suite, averages.flood_cases, call)


def _average_layers(suite: Suite, call: str) -> None:
    if _can_afford_megabytes(suite):
        _sweep(suite, layers.average_heads, call, 2**17)
        for make in layers.average_maps, layers.shallow_maps, layers.heads_at_the_limits:
            _sweep(suite, make, call)
        if call.endswith("_ext"):
            _sweep(suite, layers.heads_in_turn, call)
    elif not (suite.quick and suite.slow_link):
        _sweep(suite, layers.average_heads, call, 2**12)


def _explore(
    suite: Suite, make: Callable[..., list[Case]], call: str, cases: int, *, tiled: bool = False
) -> None:
    def make_allowed(dice: Dice, channels: int | None) -> list[Case]:
        return list(_allowed(suite, make(dice, call, channels, tiled)))

    suite.explore(
        make_allowed,
        cases=cases * 3 // 4 if suite.slow_link else cases,
        large=2 if tiled else 4,
        channels=channel_counts,
    )


@covers(MAXPOOL)
def test_maxpool2d(suite: Suite) -> None:
    _explore(suite, maxima.max_case, "maxpool2d", 1100)


@covers(MAXPOOL)
def test_maxpool2d_limits(suite: Suite) -> None:
    _max_limits(suite, "maxpool2d")
    _max_layers(suite, "maxpool2d")


@covers(MAXPOOL_EXT)
def test_maxpool2d_ext(suite: Suite) -> None:
    _explore(suite, maxima.max_case, "maxpool2d_ext", 1300)
    _explore(suite, maxima.max_case, "maxpool2d_ext", 500, tiled=True)


@covers(MAXPOOL_EXT)
def test_maxpool2d_ext_limits(suite: Suite) -> None:
    _max_limits(suite, "maxpool2d_ext")
    _max_layers(suite, "maxpool2d_ext")


@covers(AVERAGE)
def test_avgpool2d_global(suite: Suite) -> None:
    _explore(suite, averages.average_case, "avgpool2d_global", 1000)


@covers(AVERAGE)
def test_avgpool2d_global_limits(suite: Suite) -> None:
    _average_limits(suite, "avgpool2d_global")
    _average_layers(suite, "avgpool2d_global")


@covers(AVERAGE_EXT)
def test_avgpool2d_global_ext(suite: Suite) -> None:
    _explore(suite, averages.average_case, "avgpool2d_global_ext", 1100)
    _explore(suite, averages.average_case, "avgpool2d_global_ext", 300, tiled=True)


@covers(AVERAGE_EXT)
def test_avgpool2d_global_ext_limits(suite: Suite) -> None:
    _average_limits(suite, "avgpool2d_global_ext")
    _average_layers(suite, "avgpool2d_global_ext")
