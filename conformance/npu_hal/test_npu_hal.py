"""The NPU HAL: each call in each situation, its limits, BUSY and ERROR, and random sequences."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import TypeVar

from hypothesis import strategies as st

from npucheck.apis.npu_hal import _requirements as r
from npucheck.apis.npu_hal._steps import input_of
from npucheck.core._case import Case
from npucheck.core._requirement import Requirement
from npucheck.search._dice import Dice
from npucheck.sequences._draw import APPLICATIONS_A_RUN, state_machine
from npucheck.sequences._steps import Step, step
from npucheck.suite._suite import Suite, covers
from npucheck.wire._recipes import Listed, overlaid

from . import streams
from .application import HalApplication
from .strategies import (
    ANSWER,
    ASYNC,
    CAPS,
    DEINIT,
    FAULT,
    INIT,
    INVOKE,
    LOAD,
    READ,
    RESUME,
    STATE,
    SUSPEND,
    Steps,
    sequence,
)

T = TypeVar("T")

_WHILE_BUSY = (
    r.INVOKE_SHOWS_BUSY,
    r.INVOKE_UNDISTURBED,
    r.INVOKE_BUSY,
    r.LOAD_BUSY,
    r.INPUT_BUSY,
    r.OUTPUT_BUSY,
    r.ASYNC_BUSY,
)
_UNSEEN = (
    "no interrupt saw BUSY in the time allowed; a finer timer, or `delay` in the port, may help"
)
# What a call of any function may break.
_ANY_CALL = (*r.HAL.basics, r.REFUSAL_HARMLESS, r.SUSPEND_HOLDS)
# Past where an 8-bit counter wraps.
_MANY_TIMES = 260
_MANY_FAULTS = 40
# More than a pool of descriptors holds, and more than a log of inferences does.
_A_POOL = 70
_A_LOG = 1030


def _about(*groups: str) -> list[Requirement]:
    chosen = [each for each in r.HAL if each.id.split(".")[1] in groups]
    return [each for each in dict.fromkeys([*_ANY_CALL, *chosen]) if each not in _WHILE_BUSY]


def _everywhere(make: Steps, *calls: Step) -> Iterator[Case]:
    """Each call in each situation, then a look at what it has left."""
    look = make.sendable([READ, *ANSWER])
    for way, call in product(make.situations(), calls):
        wake = [RESUME] if way[-1:] == (SUSPEND,) and call is not RESUME else []
        yield sequence(*way, call, *make.sendable(wake), *look)


def _harmless(make: Steps, calls: Iterable[Step]) -> Iterator[Case]:
    """Each call alone between an input and its use, and between an inference and its output."""
    for call in calls:
        for rest in ([call, *ANSWER], [INVOKE, call, READ]):
            given = make.plain_input()
            proof = make.proof(given) if make.profile.model else []
            yield sequence(INIT, LOAD, *make.sendable([*proof, given, *rest]))


def _keeps_length(make: Steps, *calls: Step) -> Case:
    """`calls` between an input and its use, where a change to the stored length would show."""
    brittle = make.brittle_inputs()
    return sequence(INIT, LOAD, *make.sendable([*brittle, *ANSWER, *brittle, *calls, *ANSWER]))


def _at_power_on(suite: Suite, *calls: Step) -> None:
    """Has to come first in a test, while the device is as it booted."""
    suite.check(sequence(*Steps(suite).sendable(calls), INIT, power_on=True))


def _some(suite: Suite, items: Iterable[T], most: int = 1 << 30) -> list[T]:
    """A random `most` of them, or all, at standard effort, and fewer at quick."""
    everything = list(items)
    count = suite.scaled(min(most, len(everything))) if everything else 0
    return suite.dice().random.sample(everything, count)


@covers(*_about("init"))
def test_init(suite: Suite) -> None:
    make = Steps(suite)
    first = suite.check(sequence(INIT, *make.sendable([INVOKE]), power_on=True))
    if first and (first["start"] == "OK" or first["steps"][0]["status"] != "OK"):
        suite.cannot_test(r.INIT_POWER_ON, "the HAL was already in use when the test began")
    suite.sweep(_everywhere(make, INIT))


@covers(*_about("deinit"))
def test_deinit(suite: Suite) -> None:
    make = Steps(suite)
    _at_power_on(suite, DEINIT)
    no_model = make.sendable([make.plain_input(), INVOKE])
    for way, times in product(make.situations(), (1, 2)):
        again = make.sendable([LOAD, make.plain_input(), *ANSWER])
        suite.submit(sequence(*way, *[DEINIT] * times, INIT, *no_model, *again))


@covers(*_about("get_caps", "get_state"))
def test_queries(suite: Suite) -> None:
    make = Steps(suite)
    _at_power_on(suite, STATE, CAPS)
    suite.sweep(_everywhere(make, CAPS, STATE))
    for way in ((), (INIT,)):
        suite.submit(sequence(*way, step("get_caps", null="caps"), CAPS, CAPS))


@covers(*_about("load_model"), r.INPUT_OK)
def test_load_model(suite: Suite) -> None:
    make = Steps(suite)
    limit, bad = make.profile.model_limit, make.bad_models()
    _at_power_on(suite, LOAD)
    suite.sweep(_everywhere(make, LOAD))
    suite.sweep(_some(suite, _everywhere(make, *bad[:3])))
    suite.sweep(_harmless(make, bad))
    for load in (*make.sized_models(), *make.blank_models()):
        suite.submit(sequence(INIT, load, *make.sendable([make.plain_input(), *ANSWER])))
    for requirement, size in ((r.LOAD_AT_LIMIT, limit), (r.LOAD_TOO_LARGE, limit + 1)):
        if size > suite.hello.readable:
            suite.cannot_test(requirement, f"the port has no readable range of {size} bytes")


@covers(*_about("set_input"), r.INVOKE_WINNER)
def test_set_input(suite: Suite) -> None:
    make, dice = Steps(suite), suite.dice()
    bad, answer = make.bad_inputs(), make.sendable(ANSWER)
    _at_power_on(suite, make.plain_input())
    suite.sweep(_everywhere(make, make.other_input(keep=True)))
    suite.sweep(_some(suite, _everywhere(make, *bad[:4])))
    suite.sweep(_harmless(make, bad))
    rivals = [*make.rival_inputs(index=1), *make.rival_inputs(null="data")]
    for call in _some(suite, [*rivals, *bad[1:4]] if rivals else []):
        suite.submit(_keeps_length(make, call))
    for size in make.input_sizes():
        suite.submit(sequence(INIT, LOAD, make.sized_input(dice, size), *answer))
    # The same bytes twice, so that the second answer differs only by how they were passed.
    for _ in range(4 + suite.scaled(20)):
        kept = make.plain_input()
        proven = (INIT, LOAD, kept, *answer)
        suite.submit(sequence(*proven, make.plain_input(), {**kept, "keep": False}, *answer))
        suite.submit(sequence(*proven, make.any_input(dice), kept, *answer))
    limit = make.profile.input_limit
    if not suite.fits(sequence(INIT, LOAD, make.sized_input(dice, limit + 1))):
        for requirement in (r.INPUT_AT_LIMIT, r.INPUT_TOO_LARGE):
            suite.cannot_test(requirement, f"the target has no room for an input of {limit} bytes")


@covers(*_about("invoke"))
def test_invoke(suite: Suite) -> None:
    make = Steps(suite)
    _at_power_on(suite, INVOKE)
    suite.sweep(_everywhere(make, INVOKE))
    suite.sweep(_harmless(make, [INVOKE]))
    for data in make.profile.golden:
        golden = sequence(INIT, LOAD, make.whole_input(data), *ANSWER)
        suite.submit(golden)
        if not suite.fits(golden):
            suite.cannot_test(r.INVOKE_GOLDEN, "the target has no room for a golden input")

    def inferences(dice: Dice, count: int) -> Case:
        inputs = [make.any_input(dice) for _ in range(count)]
        if dice.chance(0.3):
            inputs.append(_sibling(dice, inputs[-1]))
        if make.profile.model:
            inputs.append(inputs[0])
        return sequence(INIT, LOAD, *(each for given in inputs for each in (given, *ANSWER)))

    suite.explore(inferences, cases=300, count=st.integers(1, 3))


@covers(
    *_ANY_CALL,
    r.LOAD_OK,
    r.INPUT_OK,
    r.INPUT_INDEX,
    r.INPUT_REPLACES,
    r.INVOKE_WINNER,
    r.INVOKE_KEEPS_INPUT,
    r.SUSPEND_KEEPS_DATA,
)
def test_frames(suite: Suite) -> None:
    """Streams of whole frames, as an application sends them."""
    make, dice = Steps(suite), suite.dice()
    sizes = make.frame_sizes()
    for size in _some(suite, sizes):
        # One wrong sum in ten gives the right class, so each size is tried a few times.
        first, second, third = (make.frame(dice, size) for _ in range(3))
        shorter = make.frame(dice, dice.pick([each for each in sizes if each <= size]))
        stream = [first, second, _sibling(dice, second), _sibling(dice, second), third, shorter]
        suite.submit(sequence(INIT, LOAD, *(s for each in stream for s in (each, *ANSWER))))
        for given in () if suite.slow_link and suite.quick else (first, second):
            suite.submit(sequence(INIT, LOAD, *make.proof(given), given, SUSPEND, RESUME, *ANSWER))
    # A large model and a large input may be after the same memory.
    inputs = [make.sized_input(dice, size) for size in make.input_sizes()[-2:]]
    for load, given in _some(suite, product(make.sendable(make.sized_models())[-3:], inputs)):
        proven = (INIT, LOAD, *make.proof(given), load, given, *ANSWER)
        suite.submit(sequence(*proven, *make.sendable([given, SUSPEND, RESUME]), *ANSWER))
    if sizes and not suite.quick:
        for size in sorted({sizes[len(sizes) // 2], *sizes[-2:]}):
            suite.submit(streams.related_frames(make, dice, size))
            suite.sweep(streams.eventful_frames(make, dice, size))
        for swap_models in False, True:
            suite.submit(streams.long_session(make, dice, sizes, swap_models=swap_models))


def _sibling(dice: Dice, given: Step) -> Step:
    """The same input but for one byte, which a cache might take for the same."""
    if "data" not in given:
        return given
    data = given["data"]
    place = dice.edgy(0, data.size - 1)
    return {**given, "data": overlaid(data, [Listed(place, [data[place] ^ 1])])}


@covers(*_about("invoke_async"))
def test_invoke_async(suite: Suite) -> None:
    make = Steps(suite)
    _at_power_on(suite, ASYNC)
    suite.sweep(_everywhere(make, ASYNC))
    twice = (make.plain_input(), ASYNC, READ, make.plain_input(), ASYNC, READ, STATE)
    suite.submit(sequence(INIT, LOAD, *make.sendable(twice)))


@covers(*_about("get_output"))
def test_get_output(suite: Suite) -> None:
    make = Steps(suite)
    _at_power_on(suite, READ)
    suite.sweep(_everywhere(make, READ))
    suite.sweep(_some(suite, _everywhere(make, *make.bad_reads()[:3], *make.odd_reads()[:2])))
    suite.sweep(_harmless(make, [READ, *make.bad_reads(), *make.odd_reads()]))
    for _ in range(suite.scaled(10)):
        suite.submit(sequence(INIT, LOAD, make.plain_input(), INVOKE, step("get_output", size=0)))
    for read in (READ, *make.odd_reads()):
        given = make.plain_input()
        suite.submit(sequence(INIT, LOAD, given, *ANSWER, given, INVOKE, read, READ))
        suite.submit(sequence(INIT, LOAD, given, *ANSWER, given, READ, read, *ANSWER))


@covers(*_about("suspend", "resume"))
def test_suspend_and_resume(suite: Suite) -> None:
    make, dice = Steps(suite), suite.dice()
    _at_power_on(suite, RESUME, SUSPEND)
    suite.sweep(_everywhere(make, SUSPEND, RESUME))
    for way in make.situations():
        suite.submit(sequence(*way, SUSPEND, SUSPEND, RESUME, RESUME))
    for rival in _some(suite, make.rival_inputs()):
        suite.submit(_keeps_length(make, SUSPEND, rival, RESUME))
    # One lost byte in ten leaves the answer as it was, so the long inputs are not left to chance.
    long_inputs = [make.sized_input(dice, size) for size in make.input_sizes()[-6:]]
    drawn = [make.any_input(dice) for _ in range(2 + suite.scaled(10))]
    for given in make.sendable(long_inputs) + drawn:
        proven = (INIT, LOAD, *make.proof(given), given)
        suite.submit(sequence(*proven, SUSPEND, RESUME, *ANSWER))
        suite.submit(sequence(*proven, INVOKE, SUSPEND, RESUME, READ))


@covers(*_WHILE_BUSY, *r.HAL.basics)
def test_busy(suite: Suite) -> None:
    make = Steps(suite)
    calls = make.sendable([INVOKE, LOAD, make.other_input(), READ, ASYNC, CAPS])
    if "timer" not in suite.hello.features:
        reason = "the port has no timer to interrupt an invoke with"
    else:
        # Looking for a BUSY that never comes is slow, so that is done once.
        first = suite.check(sequence(INIT, LOAD, make.interrupted(STATE)))
        broken = {kind.requirement for kind, _ in suite.loop.failing_cases.values()}
        unseen = "during" not in first["steps"][-1] if first else r.INVOKE_SHOWS_BUSY.id in broken
        reason = _UNSEEN if unseen else ""
    if reason:
        for requirement in _WHILE_BUSY:
            suite.cannot_test(requirement, reason)
        return
    ways: list[Sequence[Step]] = [
        (INIT, LOAD),
        (INIT, LOAD, make.plain_input(), *ANSWER, SUSPEND, RESUME),
        (INIT, LOAD, make.plain_input(), FAULT, DEINIT, INIT, LOAD),
    ]
    for way, call in (*product(ways[:1], calls), *_some(suite, product(ways[1:], calls))):
        probe = make.interrupted(call)
        proof = make.proof(input_of(probe))
        suite.submit(sequence(*way, *make.sendable([*proof, probe, READ, *ANSWER])))
    for rival in _some(suite, make.rival_inputs()):
        probe = make.interrupted(rival, make.brittle_inputs()[-1])
        suite.submit(_keeps_length(make, probe, READ))
    dice = suite.dice()
    # A check that asks the hardware, and not the state, holds for only a part of BUSY.
    inputs = [make.plain_input(), *(make.frame(dice, n) for n in make.frame_sizes(256)[-1:])]
    for call, given in _some(suite, product(calls[:4], inputs)):
        probe = {**make.interrupted(call, given), "throughout": True}
        suite.submit(sequence(INIT, LOAD, probe, *make.sendable([given, *ANSWER])))
    for size in _some(suite, make.frame_sizes(4096)[-3:]):
        # A long input may take another path, such as DMA, to which the check of BUSY comes late.
        probe = make.interrupted(make.frame(dice, size), make.frame(dice, size))
        proof = make.proof(input_of(probe))
        suite.submit(sequence(INIT, LOAD, *make.sendable([*proof, probe, READ, *ANSWER])))
    others = [*make.bad_models()[:3], *make.bad_inputs()[:4], *make.bad_reads()[:3]]
    if not suite.quick:
        # So may a call whose size is special in any other way.
        others += make.sendable([*make.sized_models()[-1:], *make.odd_reads()[:2]])
    for call in others:
        suite.submit(sequence(INIT, LOAD, make.interrupted(call), *make.sendable([READ, *ANSWER])))


@covers(*_about("error"), r.INIT_OK)
def test_hardware_fault(suite: Suite) -> None:
    make = Steps(suite)
    ways_out: list[Sequence[Step]] = [(), (SUSPEND, RESUME), (LOAD, INVOKE)]
    ways_out += [(call,) for call in _some(suite, make.alphabet())]
    for way_out in ways_out:
        again = (DEINIT, INIT, LOAD, make.plain_input(), *make.sendable(ANSWER))
        suite.submit(sequence(INIT, LOAD, make.plain_input(), FAULT, *way_out, *again))
    ran = (INIT, LOAD, make.plain_input(), INVOKE)
    suite.submit(sequence(*ran, FAULT, DEINIT, *ran, FAULT, DEINIT, *ran))
    # With no success in between, which would clear a count of faults.
    failed = (INIT, LOAD, make.plain_input(), FAULT, DEINIT)
    suite.submit(sequence(*failed * suite.scaled(_MANY_FAULTS), *ran, *make.sendable([READ])))


@covers(*_about("sequence"))
def test_pairs_of_calls(suite: Suite) -> None:
    make = Steps(suite)
    alphabet, look = make.alphabet(), make.sendable([READ, *ANSWER])
    suite.sweep(_harmless(make, make.sendable([INIT, RESUME, ASYNC])))
    suite.submit(sequence(*make.sendable([step("load_model", null="data", size=0)])))
    suite.submit(sequence(INIT, LOAD, make.plain_input(), INIT, *look, *look))
    for way, one, other in _some(suite, product(make.situations(), alphabet, alphabet), 400):
        suite.submit(sequence(*way, one, other, *look))


@covers(
    *r.HAL.basics,
    r.MIXED_KEEPS_DATA,
    r.INIT_OK,
    r.LOAD_OK,
    r.LOAD_AT_LIMIT,
    r.INPUT_OK,
    r.INVOKE_OK,
    r.INVOKE_WINNER,
    r.RESUME_OK,
)
def test_many_rounds(suite: Suite) -> None:
    """Counters wrap and pools run dry only after many calls."""
    make = Steps(suite)
    given = make.plain_input()
    rounds: list[Sequence[Step]] = [
        (LOAD,),
        (SUSPEND, RESUME),
        (DEINIT, INIT, LOAD, given),
        (SUSPEND, DEINIT, INIT, LOAD),
        (INIT, *make.bad_inputs()[:1], *make.bad_models()[:1]),
    ]
    times = suite.scaled(_MANY_TIMES)
    for calls in rounds:
        suite.submit(sequence(INIT, LOAD, given, *[*calls] * times, given, *ANSWER))
    # Each way out of a function may forget to give something back.
    refused = (*make.bad_models()[1:3], *make.bad_inputs()[1:4], *make.bad_reads()[:3], RESUME)
    rounds = [(call,) for call in (*refused, *make.sendable(make.sized_models())[-1:])]
    rounds += [(SUSPEND, INVOKE, RESUME), (make.sized_input(suite.dice(), make.input_sizes()[-1]),)]
    for calls in _some(suite, rounds):
        suite.submit(sequence(INIT, LOAD, *[*calls] * suite.scaled(_A_POOL), given, *ANSWER))
    frames = [make.plain_input() for _ in range(times if suite.slow_link else suite.scaled(_A_LOG))]
    suite.submit(sequence(INIT, LOAD, *(each for frame in frames for each in (frame, *ANSWER))))
    # Exactly 256 of one call bring an 8-bit count of them back to where it was.
    runs = product(make.sendable([INVOKE, READ, SUSPEND, ASYNC]), (READ, make.plain_input()))
    for call, then in _some(suite, [*runs, (make.other_input(), STATE)]):
        run = [*[call] * suite.scaled(256), *[RESUME] * (call is SUSPEND)]
        suite.submit(sequence(INIT, LOAD, given, *ANSWER, *run, *make.sendable([then]), *ANSWER))


@covers(*_about("sequence"))
def test_applications(suite: Suite) -> None:
    make = Steps(suite)
    misuses = [*make.alphabet(), *make.bad_models(), *make.bad_inputs()[:6], *make.bad_reads()[:4]]
    runs = (208 if suite.slow_link else 512) // APPLICATIONS_A_RUN
    machine = state_machine(partial(HalApplication, make, misuses), suite.submit)
    suite.machine(machine, cases=runs, steps=8)
