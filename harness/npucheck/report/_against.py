"""What a report says of a run with --against, in words that all of its formats share."""

from collections.abc import Iterator

from npucheck.report._model import Against, ChangedCalls, ChangeKind, ComparedCosts, Report
from npucheck.report._text import counted, listed

KINDS: dict[ChangeKind, str] = {
    "newly-wrong": "Newly wrong",
    "wrong-in-another-way": "Wrong in another way",
    "fixed": "Fixed",
}


def title(against: Against) -> str:
    is_named = against.commit and not against.commit.startswith(against.name)
    return f"Against {against.name}" + (f" ({against.commit:.12})" if is_named else "")


def worse(against: Against) -> list[ChangedCalls]:
    return [each for each in against.changes if each.kind != "fixed"]


def slower(against: Against) -> list[ComparedCosts]:
    return [each for each in against.costs if each.slower]


def regressed(against: Against) -> bool:
    return bool(worse(against) or slower(against))


def conclusion(report: Report) -> str:
    against = report.against
    assert against
    if regressed(against):
        wrong, slow = {each.function for each in worse(against)}, slower(against)
        parts = [f"new failures in {counted(len(wrong), 'function')}"] if wrong else []
        parts += [f"{counted(len(slow), 'function')} got slower"] if slow else []
        return f"Regression: {listed(parts)}."
    if report.verdict == "incomplete":
        return "No regression so far, but the run is incomplete."
    return "No regression."


def extent(against: Against) -> str:
    if against.identical:
        return "The two images are the same, byte for byte, so no call can differ."
    known = f" {against.known:,} of them fail in both, in the same way." if against.known else ""
    return f"Both builds were sent {counted(against.calls, 'call')}.{known}"


def heading(change: ChangedCalls) -> str:
    return f"{change.function}: {counted(change.calls, 'call')} ({change.requirement})"


def costs(against: Against) -> Iterator[tuple[ComparedCosts, str]]:
    """The functions whose instructions moved by more than the threshold."""
    for each in against.costs:
        moved = {"slower": each.slower, "faster": each.faster}
        if not any(moved.values()):
            continue
        how = listed([f"{count} {word}" for word, count in moved.items() if count])
        words = f"{each.function}: of {counted(each.calls, 'call')}, {how}. "
        words += f"In all, {_change(each.before, each.now)}."
        if each.slower:
            words += f" At worst, {_change(each.worst_before, each.worst_now)}: {each.worst_call}"
        yield each, words


def on_costs(against: Against) -> str:
    calls = sum(each.calls for each in against.costs)
    moved = "" if any(costs(against)) else " None did."
    return (
        f"Instructions were counted on {counted(calls, 'call')} of all sizes, to see which moved "
        f"by over {against.cost_threshold:g}%.{moved}"
    )


def _change(before: int, now: int) -> str:
    return f"{before:,} -> {now:,} instructions ({now / max(1, before) - 1:+.1%})"
