"""How long the pieces of a message may be, on a link that loses frames.

Shorter frames cure both a bridge that cannot pass long ones and a noisy cable, so one rule serves
both. A length that is lost three times running gives way to the next shorter one. After a while it
gets one more try, and each try that fails doubles that while.
"""

from bisect import bisect_left

from npucheck.wire._frames import FRAMING

# With their framing, all but the last just fit a buffer whose size is a power of two.
LENGTHS = (12, 44, 108, 236, 490, 1024)
# The shortest is mostly framing, so it takes more to come down to that.
_LOSSES_TO_GIVE_UP = (0, 5, 3, 3, 3, 3)
_FIRST_WAIT, _LONGEST_WAIT = 16, 4096
# A noise that had cost the longer frames would also show in this many times their bytes.
_PROOF_OF_A_LIMIT, _PROOF_AFTER_NOISE = 8, 50

_LOSSES_TO_JUDGE_BY = 12
_POOR_BYTES_A_LOSS = 2000
_MUCH_WORSE = 5


def exposed(length: int) -> int:
    """The bytes that have to arrive for one piece: its frame, and the short one the other way."""
    return length + 2 * FRAMING


class Pieces:
    """For one direction."""

    def __init__(self) -> None:
        self._step = len(LENGTHS) - 1
        # For each step, since a frame at least that long last arrived.
        self._losses = [0] * len(LENGTHS)
        self._is_on_trial = False
        self._bytes_since_noise = float("inf")
        self._wait = _FIRST_WAIT
        self._full_pieces = self._bytes_since_loss = 0

    @property
    def length(self) -> int:
        return LENGTHS[self._step]

    @property
    def has_met_a_limit(self) -> bool:
        """Whether it is plain that length alone decides which frames arrive."""
        if self._step == len(LENGTHS) - 1:
            return False
        longer = exposed(LENGTHS[self._step + 1])
        return (
            self._bytes_since_loss >= _PROOF_OF_A_LIMIT * longer
            and self._bytes_since_noise >= _PROOF_AFTER_NOISE * longer
        )

    def lost(self, length: int) -> None:
        step = bisect_left(LENGTHS, length)
        self._losses[step] += 1
        self._bytes_since_loss = 0
        if self._is_on_trial and step == self._step:
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
        elif not 0 < step <= self._step or self._losses[step] < _LOSSES_TO_GIVE_UP[step]:
            return
        self._step, self._is_on_trial, self._full_pieces = step - 1, False, 0

    def arrived(self, length: int) -> int:
        """Returns how many earlier losses this shows not to have been a matter of length."""
        step = min(bisect_left(LENGTHS, length), len(LENGTHS) - 1)
        by_noise = sum(self._losses[: step + 1])
        self._losses[: step + 1] = [0] * (step + 1)
        self._bytes_since_noise = 0 if by_noise else self._bytes_since_noise + exposed(length)
        self._bytes_since_loss += exposed(length)
        if step == self._step:
            self._wait = _FIRST_WAIT if self._is_on_trial else self._wait
            self._is_on_trial = False
            self._full_pieces += 1
            if self._full_pieces >= self._wait and step < len(LENGTHS) - 1:
                self._step, self._is_on_trial, self._full_pieces = step + 1, True, 0
        return by_noise


class NoiseMeter:
    """Says when losses are frequent enough to slow a run, and again if they get much worse."""

    def __init__(self) -> None:
        self._bytes = self._frames = self._losses = 0
        self._worth_a_word = _POOR_BYTES_A_LOSS

    def figures_after(self, length: int, losses: int) -> str | None:
        """Count a piece that arrived, and the losses before it."""
        # On average, a lost frame was sound up to its middle.
        self._bytes += exposed(length) * (2 + losses) // 2
        self._frames += 1 + losses
        self._losses += losses
        if self._losses < _LOSSES_TO_JUDGE_BY:
            return None
        one_in, lost, frames = self._bytes // self._losses, self._losses, self._frames
        self._bytes = self._frames = self._losses = 0
        if one_in >= self._worth_a_word:
            return None
        self._worth_a_word = one_in // _MUCH_WORSE
        rounded = round(one_in, 1 - len(str(one_in)))
        return f"it lost {lost} of {frames:,} frames, as if about 1 byte in {rounded:,} is damaged"
