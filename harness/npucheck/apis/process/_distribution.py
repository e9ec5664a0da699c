"""What a softmax's outputs owe as a whole, in `process` and in `dsp`."""

import numpy as np

from npucheck.core._case import Array
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement, Scope

_RELATIVE, _STEP, _WIDEST = 2.0**-6, 2.0**-15, 0.5
# Q15, which `numerics = "close"` allows, may lose half of the sum over more classes than this.
MOST_CLASSES_IN_Q15 = int((_WIDEST - _RELATIVE) / _STEP)


class Distribution:
    """Thousands of probabilities can each be within 2^-10, and yet be far off together."""

    def __init__(self, scope: Scope) -> None:
        self.total = scope.should(
            "sums-to-one",
            "The `n` probabilities sum to 1, within `2^-6 + n * 2^-15` and never more than 1/2.",
        )
        self.not_negative = scope.should("not-negative", "No probability is negative.")

    def judge(self, out: Array, expected: Array, judgement: Judgement) -> None:
        """`out` is finite, and has the shape of `expected`."""
        judgement.checked.add(self.not_negative)
        if (negative := out < 0).any():
            # A range from 0 that has room for any answer that is close.
            middle = np.maximum(expected, 2.0**-9)
            difference = Difference("out", middle, out, negative, middle)
            place = ", ".join(map(str, difference.first))
            why = f"out[{place}] is {out[difference.first]!s}, and no probability is negative"
            judgement.fail(self.not_negative, why, difference)
        step = min(_STEP, (_WIDEST - _RELATIVE) / out.size)
        judge_sum(self.total, out, expected, expected * _RELATIVE + step, judgement)


def judge_sum(
    requirement: Requirement, out: Array, expected: Array, parts: Array, judgement: Judgement
) -> None:
    """`parts` are each element's share of the bound. If the sum misses, so does one of them."""
    judgement.checked.add(requirement)
    total, bound = out.sum(dtype=np.float64), parts.sum()
    if abs(total - 1) > bound:
        excess = np.abs(out - expected) - parts
        wrong = (excess > 0) | (excess == excess.max())
        why = f"the {out.size} probabilities sum to {total:.4g}, expected 1 +- {bound:.3g}"
        judgement.fail(requirement, why, Difference("out", expected, out, wrong, parts))
