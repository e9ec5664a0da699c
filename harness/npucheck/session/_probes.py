"""Questions about a case that take several runs to answer."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from npucheck.core._api import answer_in
from npucheck.core._case import (
    DEPENDS_ON,
    ENDS,
    OVERRUN_AT,
    UNDISTURBED,
    Case,
    Result,
    first_disagreement,
)
from npucheck.core._requirement import is_stray_read
from npucheck.session._registers import register_in_words
from npucheck.session._request import Request
from npucheck.session._strays import Stray
from npucheck.wire._calls import ALIGNED, NO_REGISTER, Placement
from npucheck.wire._hello import Hello

Run: TypeAlias = Callable[[Case], tuple[Request, Result]]


_WITH_INTERRUPTS = "when an interrupt comes, which overwrites what lies below sp"
_WITH_ONES = (
    "on a core that fills tail or masked lanes with ones, as `ta` and `ma` allow. "
    "An instruction that has to keep them needs `tu` or `mu`"
)

# A cache fills in the first third. A leak goes on through both of the others.
_ROUNDS_IN_A_THIRD = 16
_FEWEST_ROUNDS_TO_EXHAUSTION = 3


def probe_alignment(run: Run, case: Case) -> Result:
    """Fully aligned runs come before and after, so that an effect of order is not mistaken."""
    control = replace(case, placement=case.placement._replace(offsets=ALIGNED, tight=False))
    controls = []
    for _ in range(2):
        controls.append(run(control)[1])
        if "crash" in controls[-1]:
            return controls[-1]
    result = run(case)[1]
    if "crash" not in result:
        controls.append(run(control)[1])
    return result | {"aligned": controls}


def probe_access(run: Run, case: Case) -> Result:
    """Whose its stray access is and, if that was a read, whether a write hides behind it."""
    result = _with_owner(run, case)
    if "crash" in result and is_stray_read(result["crash"]) and case.fence != "none":
        return result | {"unfenced": [_with_owner(run, replace(case, fence="none"))]}
    return result


def _with_owner(run: Run, case: Case) -> Result:
    request, result = run(case)
    if request.stray is None or not request.stray.offsets or request.stray.is_in_a_struct:
        return result
    stray = _owned(run, case, request.stray)
    if "crash" in result:
        return result | {"crash": result["crash"] | stray.as_crash() | {"near": stray.near()}}
    return {key: result[key] for key in result if key != OVERRUN_AT} | stray.as_overrun()


def _owned(run: Run, case: Case, stray: Stray) -> Stray:
    """When the buffers move apart, an access keeps its distance from just the one that it is of."""
    apart = case.placement._replace(apart=True)
    if moved := run(replace(case, placement=apart))[0].stray:
        pairs = enumerate(zip(stray.offsets, moved.offsets, strict=False))
        followed = [number for number, (before, after) in pairs if before == after]
        if len(followed) == 1:
            return stray.owned_by(followed[0])
    if "," in stray.how:  # A sanitizer has placed it in other memory.
        return stray.owned_by(None)
    # It may have run on through other buffers, so each takes its turn at the fence.
    for fence, number in itertools.product(ENDS, range(len(stray.offsets))):
        alone = replace(case, fence=fence, placement=apart._replace(fenced=number, tight=True))
        found = run(alone)[0].stray
        if found and found.owner == number and found.how == stray.how:
            return found
    return stray.owned_by(None)


def probe_convention(run: Run, case: Case, hello: Hello) -> Result:
    """Whether an interrupt, or a register that is undefined on entry, changes what it does."""
    calm = case.placement._replace(unsettled=NO_REGISTER, interrupts=0)

    def outcome(placement: Placement) -> Result:
        return run(replace(case, placement=placement))[1]

    control = outcome(calm)
    if "crash" in control:
        return control
    result = outcome(case.placement)
    if _are_alike(result, control) or not _are_alike(outcome(calm), control):
        return result
    if case.placement.interrupts and _are_alike(
        outcome(case.placement._replace(interrupts=0)), control
    ):
        return result | {UNDISTURBED: [control], DEPENDS_ON: _WITH_INTERRUPTS}
    names = (
        register_in_words(number, hello)
        for number in range(1, len(hello.registers) + 1)
        if not _are_alike(outcome(calm._replace(unsettled=number)), control)
    )
    cause = f"with garbage in {next(names, 'the registers that are undefined')} on entry"
    return result | {UNDISTURBED: [control], DEPENDS_ON: cause}


def probe_lanes(run: Run, with_ones: Run, with_kept: Run, case: Case) -> Result:
    """Whether it matters what becomes of the lanes that RISC-V lets a core either keep or fill.

    The other two devices differ only in that, and have run the same cases as each other.
    """
    result, filled, kept = (each(case)[1] for each in (run, with_ones, with_kept))
    if "crash" in kept or _are_alike(filled, kept) or not _are_alike(filled, result):
        return result
    return result | {UNDISTURBED: [kept], DEPENDS_ON: _WITH_ONES}


def _are_alike(one: Result, other: Result) -> bool:
    def outcome(result: Result) -> list[Any]:
        return [answer_in(result), answer_in(result.get("again", {})), "overrun" in result]

    return first_disagreement(outcome(one), outcome(other)) is None


def probe_leak(run: Run, case: Case, previous: Case | None) -> Result:
    """It takes turns with the `previous` case, since some leaks need the arguments to change."""
    turns = [previous, case] if previous and previous.call == case.call else [case]
    first: Result | None = None
    growth = []
    for _ in range(3 * _ROUNDS_IN_A_THIRD):
        growth.append(0)
        for turn in turns:
            request, result = run(turn)
            growth[-1] += request.heap_growth
            if "crash" in result:
                return result
        first = first or result
    assert first is not None
    later = growth[_ROUNDS_IN_A_THIRD:]
    goes_on = sum(later[:_ROUNDS_IN_A_THIRD]) > 0 and sum(later[_ROUNDS_IN_A_THIRD:]) > 0
    gains = [each for each in growth if each > 0]
    ran_out = len(gains) >= _FEWEST_ROUNDS_TO_EXHAUSTION and first_disagreement(first, result)
    leaked = -(-sum(later) // len(later)) if goes_on else min(gains) if ran_out else 0
    return first | {"leaked": -(-leaked // len(turns))}
