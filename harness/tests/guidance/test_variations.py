"""Guidance must make no call that a declaration does not allow."""

from functools import partial

import numpy as np
import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.core._case import Case
from npucheck.guidance._knobs import patterned, present
from npucheck.guidance._patterns import GUARDED
from npucheck.guidance._sample import Form
from npucheck.kernel import Input, Scalar
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._origin import Origin
from npucheck.search._space import Space


def variations(space, profile, count):
    dice = Dice(1, 256)
    point = draw_point(space, profile, dice)
    sample = Form(space, profile, partial(Case, "f")).sample(Case("f", point), point)
    for _ in range(count):
        name = dice.pick(sample.form.movable)
        changes = {name: sample.form.snapped(name, dice.between(-2, 12))}
        changes |= patterned(sample, dice.pick(present(sample)), dice.pick(GUARDED), dice)
        if varied := sample.varied(changes, dice):
            yield changes, (sample := varied)


@pytest.mark.parametrize("symbol", ["arm_convolve_wrapper_s16", "arm_elementwise_add_s8"])
def test_a_built_in_kernels_variations_are_legal_and_have_the_change(symbol):
    space = API.scopes[symbol].kernel.space
    made = list(variations(space, Profile(), 150))
    assert len(made) > 75
    for changes, sample in made:
        values = space.values(dict(sample.case.args), Profile())
        name, value = next(iter(changes.items()))
        assert values[name] == value


def test_what_a_users_draw_and_adjust_choose_is_never_overruled():
    origin = Origin(__file__, 1)
    space = Space(
        "n tile",
        [Input("x", "int8_t", "n"), Scalar("key", "int", -128, 127), Scalar("free", "int", 0, 9)],
        {},
        ["n % tile == 0"],
        origin,
        draw=lambda rng: {"tile": int(rng.choice([2, 7]))},
        adjust=lambda x: {"x": np.sort(x), "key": int(x.max())},
    )
    made = [sample.case.args for _, sample in variations(space, None, 150)]
    assert {args["tile"] for args in made} == {2, 7}
    assert len({args["free"] for args in made}) > 5
    for args in made:
        assert len(args["x"]) % args["tile"] == 0
        assert np.all(np.diff(args["x"].astype(int)) >= 0)
        assert args["key"] == args["x"][-1]


def test_what_adjust_only_sometimes_sets_can_be_steered():
    space = Space(
        "n",
        [Input("x", "int8_t", "n"), Scalar("shift", "int", 0, 12)],
        {},
        [],
        Origin(__file__, 1),
        adjust=lambda rng: {"shift": 7} if rng.random() < 0.8 else {},
    )
    made = [(c["shift"], s.values["shift"]) for c, s in variations(space, None, 40) if "shift" in c]
    assert len(set(made)) > 5
    assert all(wanted == got for wanted, got in made)
