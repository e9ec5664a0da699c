"""Where `npucheck run` writes, and its first step: to retire what an earlier run left there."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from npucheck.core._errors import SetupError
from npucheck.core._paths import default_out
from npucheck.report._output import retire_report
from npucheck.runner._interrupts import interruptible

# Only a wait for another run's lock takes longer.
_GRACE_SECONDS = 2


def claim_out(out: Path | None, targets: Sequence[str]) -> Path:
    """The folder for the report of one target, or for the matrix of several."""
    several = len(targets) > 1
    out = out or (default_out("") if several else default_out(targets[0]))
    with interruptible(_GRACE_SECONDS):
        for target in targets if several else []:
            with suppress(SetupError):  # It comes again in that target's turn, and stops no other.
                retire_report(out / target)
        retire_report(out)
    return out
