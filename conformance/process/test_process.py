"""The nine SynapticOS processors against syn_process.h and our rulings."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from hypothesis import strategies as st

from npucheck.apis.process._profile import Profile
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
from npucheck.apis.process._stage import FLOAT32, INT8
from npucheck.clients.process import ProcessClient
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.suite._suite import Suite, covers

from . import strategies
from .calls import one_byte_short, spoiled, with_retries
from .chain import detect_faces
from .edges import edge_cases, trivial_cases
from .long import level_cases, long_cases, many_coefficients
from .models import model_cases, recalibrated_cases
from .scenes import scene_cases


def _profile(suite: Suite) -> Profile:
    return suite.client(ProcessClient).profile


def _level_counts(suite: Suite) -> tuple[int, ...]:
    """Past each size at which a fixed-point total may run out of whole bits."""
    if suite.slow_link:
        return () if suite.quick else (2**8,)
    return (2**8, 5120) if suite.quick else (2**8, 2**10, 2**11, 5120, 2**13, 2**14, 2**16)


def _sweep_edges(suite: Suite, scope: StageScope) -> None:
    suite.sweep(edge_cases(scope, suite.dice(), _profile(suite)))
    for limit in (2**8,) if suite.slow_link else (2**8, 2**16):
        for case in long_cases(scope, suite.dice(), _profile(suite), limit):
            suite.submit(case)
            # The check of the capacity may be narrower than the loop.
            if case.args["capacity"] > 2**8 and not suite.quick:
                suite.submit(one_byte_short(case))
    for count in _level_counts(suite):
        suite.sweep(level_cases(scope, suite.dice(), _profile(suite), count))
    if not (suite.quick and suite.slow_link):
        whole = not (suite.quick or suite.slow_link)
        suite.sweep(model_cases(scope, suite.dice(), _profile(suite), whole=whole))
        if whole:
            for make in recalibrated_cases, scene_cases:
                suite.sweep(with_retries(make(scope, suite.dice(), _profile(suite))))
    if not suite.quick:
        for case in trivial_cases(scope, suite.dice(), _profile(suite)):
            suite.sweep([*spoiled(case), one_byte_short(case), case])


def _explore(
    suite: Suite,
    make: Callable[..., list[Case]],
    *,
    cases: int,
    large: int = 4,
    **drawn: st.SearchStrategy[int],
) -> None:
    """A UART gets fewer cases, and leaves the large ones to `long_cases`."""
    if suite.slow_link:
        cases, large = cases * 2 // 3, 0
    suite.explore(make, cases=cases, large=large, **drawn)


def _explore_both_dtypes(suite: Suite, make: Callable[..., list[Case]], cases: int) -> None:
    for dtype in FLOAT32, INT8:
        _explore(suite, partial(make, dtype=dtype), cases=cases // 2)


@covers(RESIZE)
def test_resize(suite: Suite) -> None:
    _sweep_edges(suite, RESIZE)
    suite.sweep(strategies.small_resizes(suite.dice()))
    if not suite.quick:
        suite.sweep(strategies.whole_factor_resizes(suite.dice(), _profile(suite)))
    for kind in strategies.RESIZE_KINDS:
        make = partial(strategies.resize_cases, profile=_profile(suite), kind=kind)
        _explore(suite, make, cases=380)


@covers(NORMALIZE)
def test_normalize(suite: Suite) -> None:
    _sweep_edges(suite, NORMALIZE)
    _explore(suite, strategies.normalize_cases, cases=1400, large=6, channels=st.integers(1, 4))


@covers(QUANTIZE)
def test_quantize(suite: Suite) -> None:
    _sweep_edges(suite, QUANTIZE)
    _explore(suite, strategies.quantize_cases, cases=1900)


@covers(MFCC)
def test_mfcc(suite: Suite) -> None:
    _sweep_edges(suite, MFCC)
    suite.sweep(strategies.each_frame_length(suite.dice(), _profile(suite)))
    if not (suite.quick or suite.slow_link):
        suite.submit(many_coefficients(suite.dice(), _profile(suite)))
    _explore(suite, partial(strategies.mfcc_cases, profile=_profile(suite)), cases=1100)


@covers(SOFTMAX)
def test_softmax(suite: Suite) -> None:
    _sweep_edges(suite, SOFTMAX)
    if suite.slow_link and not suite.quick:
        suite.sweep(islice(level_cases(SOFTMAX, suite.dice(), _profile(suite), 5120), 1))
    _explore_both_dtypes(suite, strategies.softmax_cases, 1500)


@covers(ARGMAX)
def test_argmax(suite: Suite) -> None:
    _sweep_edges(suite, ARGMAX)
    _explore_both_dtypes(suite, strategies.argmax_cases, 1200)


@covers(TOP_K)
def test_top_k(suite: Suite) -> None:
    _sweep_edges(suite, TOP_K)
    _explore_both_dtypes(suite, partial(strategies.top_k_cases, profile=_profile(suite)), 1700)


@covers(NMS)
def test_nms(suite: Suite) -> None:
    profile = _profile(suite)
    _sweep_edges(suite, NMS)
    suite.sweep(strategies.full_nms_cases(suite.dice(), profile))
    if not suite.quick:
        suite.sweep(strategies.nearly_sorted_nms_cases(suite.dice(), profile))
    for layout, cases in zip(strategies.BOX_LAYOUTS, (1100, 700, 400, 250), strict=True):
        make = partial(strategies.nms_cases, profile=profile, layout=layout)
        _explore(suite, make, cases=cases, large=2)


@covers(DEQUANTIZE)
def test_dequantize(suite: Suite) -> None:
    _sweep_edges(suite, DEQUANTIZE)
    _explore(suite, strategies.dequantize_cases, cases=1000)


@covers(
    *(scope.accepts for scope in (RESIZE, NORMALIZE, QUANTIZE, SOFTMAX, TOP_K, DEQUANTIZE, NMS))
)
def test_face_detection_chain(suite: Suite) -> None:
    dice = suite.dice()
    for _ in range(max(1, suite.scaled(20))):
        detect_faces(suite, dice, _profile(suite))


@covers(*(scope.repeatable for scope in (RESIZE, MFCC, SOFTMAX, ARGMAX, TOP_K, NMS)))
def test_stages_interleaved(suite: Suite) -> None:
    """Stages that share a work buffer must not depend on what the others leave in it."""
    profile = _profile(suite)

    def any_stage(dice: Dice) -> list[Case]:
        dtype = dice.pick((FLOAT32, INT8))
        makers: tuple[Callable[[], list[Case]], ...] = (
            lambda: strategies.resize_cases(dice, profile, "any"),
            lambda: strategies.normalize_cases(dice, 3),
            lambda: strategies.quantize_cases(dice),
            lambda: strategies.mfcc_cases(dice, profile),
            lambda: strategies.softmax_cases(dice, dtype),
            lambda: strategies.argmax_cases(dice, dtype),
            lambda: strategies.top_k_cases(dice, profile, dtype),
            lambda: strategies.nms_cases(dice, profile, "crowd"),
            lambda: strategies.dequantize_cases(dice),
        )
        return dice.pick(makers)()

    _explore(suite, any_stage, cases=600, large=0)
