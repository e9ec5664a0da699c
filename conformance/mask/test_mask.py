"""aclnnMaxPool2dWithMask against its requirements."""

from functools import partial
from itertools import product

from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask._call import POINTERS, MaskCall
from npucheck.apis.mask._preconditions import unsupported_geometry
from npucheck.clients.mask import MaskClient
from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.suite._suite import Suite, covers

from . import fast_paths, invalid, sweeps
from .examples import EXAMPLES
from .strategies import STYLES, Calls, PoolAxis, geometry_of

# Rounds on one set of descriptors: enough to drain a pool or a small heap that leaks executors.
_MANY_ROUNDS = 300

_POOLING = (
    *rule.SCOPE.basics,
    rule.ACCEPTS,
    rule.DTYPES,
    rule.VALUES,
    rule.PADDING_LOSES,
    rule.NARROWING,
    rule.SELECTS_MAXIMUM,
    rule.FIRST_MAXIMUM,
    rule.LAYOUT_ARGMAX32,
    rule.LAYOUT_BITS,
    rule.PHASE1_OUTPUTS,
    rule.WORKSPACE_BOUNDED,
    rule.WORKSPACE_USE,
    rule.SUPPORT,
)
_REFUSALS = (
    *rule.SCOPE.basics,
    rule.NULL_ARGUMENT,
    rule.NULL_RESULT,
    rule.KERNEL_LENGTH,
    rule.KERNEL_POSITIVE,
    rule.STRIDE_LENGTH,
    rule.STRIDE_POSITIVE,
    rule.PADDING_LENGTH,
    rule.PADDING_RANGE,
    rule.DILATION_LENGTH,
    rule.DILATION_ONE,
    rule.SELF_DTYPE,
    rule.OUT_DTYPE,
    rule.INDICES_DTYPE,
    rule.SAME_FORMAT,
    rule.PRIVATE_FORMAT,
    rule.RANK,
    rule.EMPTY_AXIS,
    rule.EMPTY_OUTPUT,
    rule.OUT_SHAPE,
    rule.INDICES_SHAPE,
    rule.CODE_NULLPTR,
    rule.CODE_INVALID,
    rule.REFUSAL_CLEAN,
)


def _calls(suite: Suite) -> Calls:
    suite.budget_the_link()
    return Calls(suite.client(MaskClient).profile, suite.hello.arena_size)


def _small_dice(suite: Suite) -> Dice:
    return suite.dice().with_budget(128)


def _endings(suite: Suite) -> list[str]:
    can_destroy = "aclDestroyAclOpExecutor" in suite.hello.symbols
    return ["run", "null-workspace", "destroy"][: 2 + can_destroy]


@covers(*_POOLING, rule.UNBATCHED, rule.ONE_VALUE, rule.DEFAULT_STRIDE, rule.CEIL_DROP)
def test_examples(suite: Suite) -> None:
    profile = _calls(suite).profile
    cases = (example.case() for example in EXAMPLES.values())
    suite.sweep(
        case for case in cases if not unsupported_geometry(MaskCall(case.args).geometry, profile)
    )


@covers(*_POOLING, rule.UNBATCHED, rule.ONE_VALUE, rule.DEFAULT_STRIDE)
def test_pooling(suite: Suite) -> None:
    calls = _calls(suite)

    def draw(dice: Dice) -> Case:
        return calls.any(dice, dice.pick(STYLES))

    suite.explore(draw, cases=1000)
    suite.guidance.breed(draw)


@covers(*_POOLING)
def test_small_windows(suite: Suite) -> None:
    suite.sweep(sweeps.every_small_axis(_calls(suite), suite.dice(), suite.scaled(540)))


@covers(*_POOLING)
def test_large_tensors(suite: Suite) -> None:
    suite.sweep(sweeps.past_counter_limits(_calls(suite), suite.dice()))


@covers(*_POOLING, rule.CEIL_MODE)
def test_network_shapes(suite: Suite) -> None:
    suite.sweep(suite.some(sweeps.network_shapes(_calls(suite), suite.dice())))


@covers(*_POOLING, rule.SELF_VIEW, rule.OUT_VIEW, rule.OUT_GAPS)
def test_network_views(suite: Suite) -> None:
    calls, dice = _calls(suite), suite.dice()
    for sweep in (sweeps.network_views, sweeps.large_planes, sweeps.far_views):
        suite.sweep(suite.some(sweep(calls, dice)))


@covers(*_POOLING, rule.CEIL_MODE, rule.CEIL_DROP, rule.SELF_VIEW, rule.OUT_VIEW, rule.OUT_GAPS)
def test_fast_paths(suite: Suite) -> None:
    calls, dice = _calls(suite), suite.dice()
    for sweep in (
        fast_paths.nearly_favoured,
        fast_paths.uniform_data,
        fast_paths.extreme_windows,
        fast_paths.ragged_views,
        fast_paths.overlapping_views,
        fast_paths.several_tiles,
    ):
        suite.sweep(suite.some(sweep(calls, dice)))


@covers(*_POOLING)
def test_back_to_back(suite: Suite) -> None:
    suite.explore(_calls(suite).siblings, cases=350, large=0)


@covers(rule.CEIL_MODE, rule.CEIL_DROP)
def test_ceil_mode(suite: Suite) -> None:
    calls = _calls(suite)
    suite.explore(partial(calls.rounding_up, drop=False), cases=150, large=0)
    if calls.profile.product != "inference":
        suite.explore(partial(calls.rounding_up, drop=True), cases=100, large=0)


@covers(*rule.SCOPE.basics, rule.SELF_VIEW, rule.OUT_VIEW, rule.OUT_GAPS)
def test_views(suite: Suite) -> None:
    calls, dice = _calls(suite), suite.dice()
    plain = calls.plain(
        dice, geometry_of((2, 2), PoolAxis(3, 2, 1), PoolAxis(3, 2, 1)), "float32", "mixed"
    )
    view = {"strides": [60, 25, 7, 2], "offset": 3}
    suite.sweep(plain.with_args({key: view}) for key in ("selfDescriptor", "out"))
    offsets = product(("selfDescriptor", "out"), (32, 1))
    suite.sweep(plain.with_args({key: {"offset": offset}}) for key, offset in offsets)
    choices = (("self",), ("self",), ("out",), ("out",), ("self", "out"))
    suite.explore(lambda dice: calls.with_views(dice, dice.pick(choices)), cases=500, large=2)


@covers(rule.EMPTY_BATCH, rule.FORMAT_PAIRING, rule.PHASE1_OUTPUTS)
def test_empty_batches_and_formats(suite: Suite) -> None:
    calls, dice = _calls(suite), _small_dice(suite)

    def unusual(case: Case) -> list[Case]:
        call = MaskCall(case.args)
        planes = call.values.reshape(-1, *call.values.shape[-2:])
        cases = [
            case.with_args({"self": planes[None][:0]}),
            case.with_args({"self": planes, "selfDescriptor": {"format": "NCHW"}}),
        ]
        if not calls.profile.uses_bit_kernels(call.geometry.window_size):
            cases.append(case.with_args({"self": planes[None], "selfDescriptor": {"format": "ND"}}))
        return cases

    for _ in range(suite.scaled(30)):
        suite.sweep(unusual(calls.any(dice, dice.pick(("small", "small", "pointwise")))))


@covers(*_REFUSALS)
def test_each_refusal(suite: Suite) -> None:
    calls, dice = _calls(suite), suite.dice()
    usual, pointwise = (
        (PoolAxis(4, 3, 1), PoolAxis(3, 2, 1)),
        (PoolAxis(2, 1, 1), PoolAxis(3, 1, 1)),
    )
    # An empty batch and a 1x1 kernel often take a route of their own, with its own checks.
    for shape, most in (
        (((2, 3), *usual), 20),
        (((2,), *usual), 10),
        (((0, 3), *usual), 4),
        (((1, 2), *pointwise), 4),
    ):
        sound = calls.plain(dice, geometry_of(*shape), calls.profile.dtypes[-1], "ramp")
        suite.sweep(invalid.every_flaw(dice, calls, sound, suite.scaled(most)))


@covers(*_REFUSALS)
def test_refusals(suite: Suite) -> None:
    calls = _calls(suite)

    def make(dice: Dice) -> list[Case]:
        dice.budget = min(dice.budget, 512)
        return invalid.one_flaw(dice, calls, dice.pick(invalid.FLAWS))

    suite.explore(make, cases=700, large=0)


@covers(rule.CHECK_ORDER)
def test_order_of_checks(suite: Suite) -> None:
    calls, dice = _calls(suite), _small_dice(suite)
    pairs = [(pointer, flaw) for pointer in POINTERS for flaw in invalid.FLAWS[2:]]
    pairs = dice.random.sample(pairs, min(len(pairs), suite.scaled(len(pairs))))
    pairs += [(pointer, invalid.kernel_lengths) for pointer in POINTERS * 2]
    suite.sweep(invalid.null_and_flaw(dice, calls, pointer, flaw) for pointer, flaw in pairs)


@covers(*rule.SCOPE.basics, rule.NULL_WORKSPACE, rule.NULL_EXECUTOR, rule.EXECUTOR_LIFETIME)
def test_workspace_and_executor(suite: Suite) -> None:
    calls, dice = _calls(suite), _small_dice(suite)
    endings = _endings(suite)
    for _ in range(suite.scaled(20)):
        case = calls.any(dice, dice.pick(("small", "square", "pointwise")))
        suite.sweep(case.with_args({"phase2": bad}) for bad in ("null-workspace", "null-executor"))
        suite.sweep(case.with_args({"earlier": {"count": 1, "phase2": end}}) for end in endings)
    tiny = calls.plain(
        dice, geometry_of((1, 1), PoolAxis(2, 2, 1), PoolAxis(2, 2, 1)), "float32", "mixed"
    )
    suite.sweep(
        tiny.with_args({"earlier": {"count": _MANY_ROUNDS, "phase2": end}}) for end in endings
    )


@covers(*rule.SCOPE.basics, rule.SEVERAL_EXECUTORS)
def test_several_executors(suite: Suite) -> None:
    calls, dice = _calls(suite), _small_dice(suite)
    counts = [1, 1, 2, 3] * suite.scaled(12) + [5, 9] * suite.scaled(3)
    counts += [] if suite.quick else [17, 17, 33]
    cases = [calls.among_others(dice, count, _endings(suite)) for count in counts]
    for case in [*cases, *suite.some(sweeps.network_pairs(calls, dice))]:
        # On its own first, so that a plainer bug is not blamed on the other executors.
        alone = {key: value for key, value in case.args.items() if key != "among"}
        suite.sweep([Case(case.call, alone), case])
