"""TIDL custom layers against sTIDL_CustomParams_t and our rulings."""

from collections.abc import Callable, Iterable

from npucheck.apis.tidl import _requirements as rules
from npucheck.apis.tidl._profile import Profile
from npucheck.apis.tidl._runs import PARAMS_CALL
from npucheck.clients.tidl import TidlClient
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.suite._suite import Suite, covers

from . import fast_paths, strategies, sweeps

_IN_ANY_RUN = (*rules.LAYER.basics, rules.RESERVED, rules.SUCCEEDS, rules.FUNCTION, rules.X_PADDING)
_IN_ANY_LAYOUT = (
    *_IN_ANY_RUN,
    rules.WRITES_OUTPUT,
    rules.MORE_PADDING,
    rules.CHANNEL_PITCH,
    rules.BATCH_PITCH,
    rules.DECLARED_PADDING,
    rules.OUTPUT_PADDING,
    rules.IN_PLACE,
)


def _profile(suite: Suite) -> Profile:
    suite.budget_the_link()
    return suite.client(TidlClient).profile


def _explore(suite: Suite, wanted: str | None, counts: list[int], cases: int) -> None:
    """Cases for the layers to which the change `wanted` applies."""
    profile = _profile(suite)
    names = [
        name
        for name, layer in profile.layers.items()
        if wanted is None or wanted in strategies.changes_for(layer)
    ]

    def draw(dice: Dice) -> Case:
        return strategies.layer_case(dice, profile, names, counts, wanted)

    if names:
        suite.explore(draw, cases=cases, large=2)
        suite.guidance.breed(draw)


def _sweep_some(suite: Suite, *makers: Callable[[Dice, Profile], Iterable[Case]]) -> None:
    for make in makers:
        suite.sweep(suite.some(make(suite.dice(), _profile(suite))))


@covers(rules.FLAGS_VALID, rules.PADS_VALID, rules.RESERVED)
def test_parameters(suite: Suite) -> None:
    suite.sweep(Case(PARAMS_CALL, {"layer": name}) for name in suite.client(TidlClient).layers())


@covers(rules.LAYER)
def test_every_layer_and_type(suite: Suite) -> None:
    # Before the link has a budget, so that none of these is left out.
    suite.sweep(sweeps.every_change(suite.dice(), suite.client(TidlClient).profile))
    _sweep_some(suite, sweeps.smallest_shapes)


@covers(*_IN_ANY_RUN, rules.WRITES_OUTPUT)
def test_values(suite: Suite) -> None:
    _explore(suite, "fill", [0, 0, 1], cases=800)


@covers(
    *_IN_ANY_RUN, rules.MORE_PADDING, rules.CHANNEL_PITCH, rules.BATCH_PITCH, rules.DECLARED_PADDING
)
def test_layouts(suite: Suite) -> None:
    _explore(suite, None, [1, 2, 2, 3, 4], cases=1000)


@covers(*_IN_ANY_RUN, rules.OUTPUT_PADDING)
def test_output_padding(suite: Suite) -> None:
    _explore(suite, "output_pad", [1, 1, 2], cases=300)


@covers(*_IN_ANY_RUN, rules.IN_PLACE)
def test_in_place(suite: Suite) -> None:
    _explore(suite, "in_place", [1, 1, 2], cases=300)


@covers(*_IN_ANY_LAYOUT)
def test_network_shapes(suite: Suite) -> None:
    _sweep_some(suite, sweeps.network_shapes)


@covers(*_IN_ANY_LAYOUT)
def test_wide_padding(suite: Suite) -> None:
    _sweep_some(suite, sweeps.wide_padding)


@covers(*_IN_ANY_LAYOUT)
def test_long_axes(suite: Suite) -> None:
    _sweep_some(suite, sweeps.long_axes, sweeps.past_16_bits)


@covers(*_IN_ANY_LAYOUT)
def test_fast_paths(suite: Suite) -> None:
    suite.sweep(fast_paths.back_to_back(suite.dice(), _profile(suite)))
    _sweep_some(
        suite, fast_paths.uniform_data, fast_paths.aligned_layouts, fast_paths.several_tiles
    )
