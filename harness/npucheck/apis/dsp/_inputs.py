"""Where random arrays would hide a bug, inputs that show it."""

from typing import Any

import numpy as np

from npucheck.apis.dsp._profile import Profile
from npucheck.apis.process._distribution import MOST_CLASSES_IN_Q15
from npucheck.core._case import Array
from npucheck.search._dice import Dice

_LONG = 4096


def usual_scaling(dice: Dice) -> dict[str, Any]:
    if dice.chance(0.15):
        return {}
    scale = dice.pick(
        (1.0, 0.5, 1 / 255, 127 / 255, *(dice.random.uniform(-2, 2) for _ in range(4)))
    )
    return {"scale": scale, "zero_point": dice.pick((0, -128, dice.between(-300, 300)))}


def moved_logits(x: Array, dice: Dice) -> dict[str, Any]:
    """Logits that lie close together, so that many count, and often far from zero."""
    spread = dice.pick((1, 1, 3, 10, 30, 200)) / max(1e-9, abs(x).max(initial=0))
    moved = x * spread + dice.pick((0, 0, -150, 100, 1000, -5000))
    if x.size > MOST_CLASSES_IN_Q15:
        moved[:-MOST_CLASSES_IN_Q15] -= 1000  # The test itself sends longer level inputs.
    elif dice.chance(0.15):
        return {}
    return {"x": moved}


def late_peak(x: Array, n: int, dice: Dice) -> dict[str, Any]:
    """Random bytes have their highest value early, and tied. This has it once or twice, and late.

    In the few long inputs it is past the last power of two, where a narrow index has wrapped.
    """
    if n < 2 or (n <= _LONG and dice.chance(0.4)):
        return {}
    peak = max(x.max(), -127)
    x = np.minimum(x, peak - 1)
    first = 1 << (n - 1).bit_length() - 1 if n > _LONG else 0
    for _ in range(dice.pick((1, 1, 1, 2))):
        x[dice.edgy(first, n - 1)] = peak
    return {"x": x}


def fft_length(dice: Dice, profile: Profile) -> dict[str, Any]:
    most = min(2 * profile.max_fft_len, dice.budget)
    return {"n": 1 << dice.between(1, most.bit_length() - 1)} if dice.chance(0.9) else {}


def signal(x: Array, n: int, dice: Dice) -> dict[str, Any]:
    """The bound grows with the input's total, so a few impulses show most, and a tone the bins."""
    if n == 0 or dice.chance(0.4):
        return {}
    if dice.chance(0.6):
        return {"x": x * (dice.rng.random((n, 1)) < 2 / n)}
    turns = 2 * np.pi * dice.between(0, n - 1) * np.arange(n) / n
    return {"x": x.flat[0] * np.stack([np.cos(turns), np.sin(turns)], axis=1)}


def unsaturated_sums(a: Array, b: Array, dice: Dice) -> dict[str, Any]:
    """Long rows nearly always saturate, unless the vector is scaled down."""
    excess = abs(a @ b).max(initial=0) / 2**30
    return {"b": np.trunc(b / excess)} if excess > 1 and dice.chance(0.6) else {}
