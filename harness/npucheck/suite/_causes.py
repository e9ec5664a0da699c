"""Runs a failing case again in other circumstances, to learn what the failure depends on.

A wrong answer may come from an interrupt, an undefined register or vector lane, or the buffers'
addresses. A stray access may be a read or a write, and belong to any buffer. Heap growth may be a
cache or a leak.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from npucheck.core._case import DEPENDS_ON, Case, Probe
from npucheck.core._requirement import Requirement
from npucheck.search._placement import Placements
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.suite._outcome import Judged
from npucheck.verdict._waivers import Waivers
from npucheck.wire._calls import ALIGNED

# A cache stops growing and a leak does not, so the latest cases are kept, and the smallest tried.
_GROWERS_KEPT = 32
_GROWERS_PROBED = 6


class Causes:
    def __init__(self, session: Session, placements: Placements, waivers: Waivers) -> None:
        self._session = session
        self._placements = placements
        self._waivers = waivers
        # What was seen to be broken whatever the addresses, the registers and the interrupts.
        self._broken_anyway: set[Requirement] = set()
        self._growers: dict[tuple[str, int | None], deque[Judged]] = {}

    def needs_a_probe(self, failed: Judged) -> bool:
        return failed.is_stray or self._may_be_placement(failed) or self._may_be_lanes(failed)

    def probed(self, failed: Judged) -> Judged:
        """With the probe that explains it, if any does. Nothing may be in flight."""
        with suppress(CannotRunError):  # At other addresses, its scratch may not fit.
            if failed.is_stray:
                probed = self._probe(failed.case, "access")
                return probed if probed.is_stray else failed
            if self._may_be_lanes(failed):
                probed = self._probe(failed.case, "lanes")
                if DEPENDS_ON in probed.result and probed.judgement.violations:
                    return probed
            if self._may_be_placement(failed):
                return self._with_other_placements(failed)
        return failed

    def note_growth(self, judged: Judged) -> None:
        case = judged.case
        group = case.call, self._waivers.confines(judged.scope.no_leak.id, case)
        growers = self._growers.setdefault(group, deque(maxlen=_GROWERS_KEPT))
        previous = judged.earlier()[-1:]
        growers.append(replace(judged, earlier=lambda: previous))

    def leaks(self) -> Iterator[Judged]:
        for growers in self._growers.values():
            for grower in sorted(growers, key=lambda each: each.request.size)[:_GROWERS_PROBED]:
                self._session.reboot()
                for previous in grower.earlier():
                    if previous.call == grower.case.call:
                        self._session.run(previous)
                probed = self._probe(grower.case, "leak")
                if probed.result.get("leaked"):
                    yield probed
                    break

    def _may_be_lanes(self, failed: Judged) -> bool:
        return (
            self._session.settings.spoils_lanes
            and "crash" not in failed.result
            and failed.request.client._repeatable(failed.case)
        )

    def _may_be_placement(self, failed: Judged) -> bool:
        return (
            failed.spoiled.isdisjoint((failed.scope.in_bounds, failed.scope.no_hang))
            and not failed.spoiled <= self._broken_anyway
            and failed.request.client._repeatable(failed.case)
        )

    def _with_other_placements(self, failed: Judged) -> Judged:
        case, scope, placement = failed.case, failed.scope, failed.case.placement
        questions: list[tuple[Probe, Requirement, set[str]]] = []
        if self._session.hello.registers and (placement.unsettled or placement.interrupts):
            questions.append(("convention", scope.convention, self._placements.disturbable))
        if placement.offsets != ALIGNED:
            questions.append(("alignment", scope.alignment, self._placements.misaligning))
        for probe, requirement, spared in questions:
            probed = self._probe(case, probe)
            violation = probed.judgement.violations.get(requirement)
            if violation and violation.symptom:
                # Outside a waiver's condition, the placement has yet to be shown not to matter.
                if self._waivers.confines(requirement.id, case) is None:
                    spared.add(case.call)
                return probed
        self._broken_anyway.update(failed.judgement.violations)
        return failed

    def _probe(self, case: Case, probe: Probe) -> Judged:
        repeat = case.repeat and probe == "convention"
        case, earlier = replace(case, repeat=repeat, probe=probe), tuple(self._session.history)
        result = self._session.run(case)
        judgement = self._session.judge(case, result)
        return Judged(self._session.prepare(case), result, judgement, lambda: earlier)
