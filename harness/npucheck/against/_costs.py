"""The instructions that two builds spend on the same calls, which QEMU counts exactly."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from npucheck.core._case import Case
from npucheck.report._model import ComparedCosts
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session

# One more check of an argument can double the count of a tiny call.
LEAST_THAT_COUNTS = 200
_LONGEST_CALL = 400


def compare_costs(
    today: Session, old: Session, function: str, cases: Mapping[int, Case], threshold: float
) -> ComparedCosts | None:
    """`threshold` is in percent."""
    counts = []
    for session in (today, old):
        session.reboot()
    for _, made in sorted(cases.items()):
        case = replace(
            made, repeat=False, probe=None, placement=made.placement._replace(interrupts=0)
        )
        with suppress(CannotRunError):
            now, before = today.measure(case), old.measure(case)
            if now and before and before.amount:
                counts.append((before.amount, now.amount, case))
    if not counts:
        return None

    def exceeds(more: int, less: int) -> bool:
        return more - less > max(LEAST_THAT_COUNTS, less * threshold / 100)

    slower = [each for each in counts if exceeds(each[1], each[0])]
    was, is_now, worst = max(slower or counts, key=lambda each: each[1] / each[0])
    return ComparedCosts(
        function=function,
        calls=len(counts),
        before=sum(each[0] for each in counts),
        now=sum(each[1] for each in counts),
        slower=len(slower),
        faster=sum(exceeds(each[0], each[1]) for each in counts),
        worst_call=today.client_for(worst)._api.describe(worst)[-1][:_LONGEST_CALL],
        worst_before=was,
        worst_now=is_now,
    )
