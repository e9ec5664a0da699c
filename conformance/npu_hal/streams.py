"""Sequences with real frames and models, whose size may send a call down a path of its own."""

from collections.abc import Iterator, Sequence

from npucheck.core._case import Case
from npucheck.search._dice import Dice
from npucheck.sequences._steps import step
from npucheck.wire._recipes import Listed, overlaid

from .strategies import ANSWER, DEINIT, FAULT, INIT, INVOKE, LOAD, Steps, sequence

# More than a cache of models holds, or a queue of frames.
_SESSION_ROUNDS = 40
_SLOW_BYTES = 1024


def related_frames(make: Steps, dice: Dice, size: int) -> Case:
    """Each frame has much in common with the last, which a test for "unchanged" may settle for."""
    data = make.frame(dice, size)["data"]
    # The same change twice, a multiple of any word apart, leaves the XOR of all words as it was.
    places = range(0, size, max(16, size // 32 * 16))[:2]
    data = overlaid(data, [Listed(place, [data[place] & 254]) for place in places])
    pair = overlaid(data, [Listed(place, [data[place] | 1]) for place in places])
    # Bytes that keep their sum in 8 bits, and lose it in full.
    carried = overlaid(data, [Listed(max(0, size - 2), data[-2:] ^ 128)])
    relatives = [data, pair, data, carried]
    # A part of a frame has no recipe.
    if size > 1 and not make.profile.input_size and not (dice.terse and size > _SLOW_BYTES):
        for length in size - 1, size - dice.between(1, size // 2):
            relatives += [data, data[:length], data, data[-length:]]
    inputs = [step("set_input", data=each) for each in relatives]
    return sequence(INIT, LOAD, *(each for given in inputs for each in (given, *ANSWER)))


def eventful_frames(make: Steps, dice: Dice, size: int) -> Iterator[Case]:
    """A frame that is used twice, one that outlives refused frames, and one after a fault."""
    given = make.frame(dice, size)
    proven = (INIT, LOAD, *make.proof(given), given)
    yield sequence(*proven, INVOKE, *ANSWER)
    other = make.frame(dice, size)
    yield sequence(*proven, {**other, "index": 1}, *ANSWER)
    yield sequence(*proven, step("set_input", null="data", size=size), *ANSWER)
    yield sequence(*proven, DEINIT, other, INIT, other, LOAD, given, *ANSWER)
    yield sequence(*proven, FAULT, DEINIT, INIT, LOAD, given, *ANSWER)


def long_session(make: Steps, dice: Dice, sizes: Sequence[int], *, swap_models: bool) -> Case:
    """Ever new sizes with no deinit between them, which fill caches and take rings round."""
    steps = [INIT, LOAD]
    for _ in range(_SESSION_ROUNDS):
        if swap_models:
            steps += make.sendable([make.new_model(dice)])
        size = make.profile.input_size or dice.between(sizes[0], sizes[-1])
        steps += [make.frame(dice, size), *ANSWER]
    return sequence(*steps)
