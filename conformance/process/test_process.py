"""The nine SynapticOS processors against syn_process.h and our rulings."""

import pytest

from npucheck.apis.process._api import API
from npucheck.apis.process._configs import CONFIGS
from npucheck.apis.process._nms import BOX_FIELDS
from npucheck.apis.process._requirements import (
    ARGMAX,
    DEQUANTIZE,
    MFCC,
    NMS,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
    SOFTMAX,
    TOP_K,
    StageScope,
)
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.suite._drawing import Drawing
from npucheck.suite._suite import Suite, covers, each_of

from .chain import detect_faces
from .edges import edge_cases, trivial_cases
from .pins import PLANS, Pins

# These have many long calls.
_OF_SCORES = (SOFTMAX, ARGMAX, TOP_K)


def _drawing(suite: Suite, scope: StageScope) -> Drawing:
    members = CONFIGS[scope.symbol].values()
    scalars = [
        each for member in members for each in (member if isinstance(member, list) else [member])
    ]
    nudged = [each.name for each in scalars if each.name not in ("channels", "frame_len")]
    return Drawing(suite, API.judges[scope.symbol], nudged, BOX_FIELDS if scope is NMS else 1)


def _first_short(pins: Pins, every: int) -> Pins:
    """Some come first with too little room, which may wrap a check or leave a table half made."""
    for number, pin in enumerate(pins, 1):
        if number % every == 0:
            yield pin | {"spare": -1}
        yield pin


@pytest.mark.parametrize("scope", each_of(PLANS))
def test_stage(suite: Suite, scope: StageScope) -> None:
    drawing, plan = _drawing(suite, scope), PLANS[scope]
    dice, profile = drawing.dice, drawing.profile
    drawing.send(edge_cases(scope, dice, profile), plan.rules(dice, profile))
    if plan.swept:
        drawing.sweep(36, but={*drawing.space.numbers} - {*plan.swept})
    for limit in 2**8, 2**16:
        sizes = plan.sizes(dice, profile, limit)
        drawing.send(sizes if suite.quick else _first_short(sizes, 4 if scope in _OF_SCORES else 1))
    if not suite.quick:
        drawing.send(
            _first_short(plan.models(dice, profile), 3), trivial_cases(scope, dice, profile)
        )
    drawing.explore(plan.cases)


@covers(
    *(scope.accepts for scope in (RESIZE, NORMALIZE, QUANTIZE, SOFTMAX, TOP_K, DEQUANTIZE, NMS))
)
def test_face_detection_chain(suite: Suite) -> None:
    dice = suite.dice()
    for _ in range(max(1, suite.scaled(20))):
        detect_faces(suite, dice, suite.profile("process"))


@covers(*(scope.repeatable for scope in (RESIZE, MFCC, SOFTMAX, ARGMAX, TOP_K, NMS)))
def test_stages_interleaved(suite: Suite) -> None:
    """Stages that share a work buffer must not depend on what the others leave in it."""
    drawings = [_drawing(suite, scope) for scope in PLANS]

    def any_stage(dice: Dice) -> list[Case]:
        drawing = dice.pick(drawings)
        return list(drawing.family(draw_point(drawing.space, drawing.profile, dice)))

    suite.explore(any_stage, cases=600, large=0)
