"""What varies around a case without changing its answer: fences, addresses, garbage and repeats."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from npucheck.core._api import Api
from npucheck.core._case import ENDS, Case
from npucheck.core._client import Client
from npucheck.wire._calls import ALIGNED, EVERY_REGISTER, FULL_ALIGNMENT, NO_REGISTER, Placement
from npucheck.wire._hello import Hello

# NaN and -1, a large number of either sign, a tiny float, and nothing.
_GARBAGE = (0xFF, 0xFF, 0xFF, 0x7F, 0xFE, 0x80, 0x4B, 0x00)
# Every count of buffers up to 12 divides this, so each buffer is as likely as the next.
_FENCED_CHOICES = 27720
_OFFSETS_DRAWN = 8
_CHANCE_OF_MOVING = 0.4
_CHANCE_OF_INTERRUPTS = 0.125


class Placements:
    """The sets name the calls that are known to stop at a fence, to stop at read-only memory, to
    need alignment, and to depend on interrupts or undefined registers.

    To meet each such fault again would hide whatever else is wrong, so they are then spared.
    """

    def __init__(self, seed: int, hello: Hello) -> None:
        self.straying: set[str] = set()
        self.writing: set[str] = set()
        self.misaligning: set[str] = set()
        self.disturbable: set[str] = set()
        self._repeated: set[str] = set()
        self._shifted: set[str] = set()
        self._random = random.Random(seed)
        self._can_interrupt = "interrupts" in hello.features
        self._at_start, self._placement = False, Placement()

    def vary(self, case: Case, client: Client[Any]) -> Case:
        chance, call = self._random.random, case.call
        # Addresses stay for a few cases, since a cache may go by a pointer.
        if chance() < _CHANCE_OF_MOVING or call not in self._shifted:
            self._at_start = chance() < 0.25
            self._placement = self._draw(client._main_input(call), call not in self._shifted)
        # The first of each call is repeated and shifted, so that the shortest test checks both.
        repeat, placement = chance() < 0.05 or call not in self._repeated, self._placement
        if self._can_interrupt and chance() < _CHANCE_OF_INTERRUPTS:
            placement = placement._replace(interrupts=self._random.randint(1, 255))
        if (repeat or placement.offsets) and not client._repeatable(case):
            repeat, placement = False, placement._replace(offsets=(), tight=False)
        fence = "start" if self._at_start else case.fence
        return Case(call, case.args, fence, case.repeat or repeat, placement=placement)

    def note_sent(self, case: Case) -> None:
        if case.repeat:
            self._repeated.add(case.call)
        if any(case.placement.offsets):
            self._shifted.add(case.call)

    def spare(self, case: Case) -> Case:
        call, placement = case.call, case.placement
        if call in self.misaligning:
            placement = placement._replace(offsets=ALIGNED, tight=False)
        if call in self.writing:
            placement = placement._replace(protected=False)
        if call in self.disturbable:
            placement = placement._replace(unsettled=NO_REGISTER, interrupts=0)
        if call in self.straying:
            return replace(case, fence="none", placement=placement)
        return case if placement is case.placement else replace(case, placement=placement)

    def _draw(self, main_input: int, must_shift: bool) -> Placement:
        """Shifted, or plain, or fully aligned as a fast path may want."""
        dice = self._random
        luck = 0 if must_shift else dice.random()
        fenced = dice.randrange(_FENCED_CHOICES) if dice.random() < 0.5 else main_input
        garbage = dice.choice(_GARBAGE)
        if luck > 0.5:
            return Placement(fenced, () if luck > 0.65 else ALIGNED, False, garbage)
        offsets = tuple([each % FULL_ALIGNMENT for each in dice.randbytes(_OFFSETS_DRAWN)])
        return Placement(fenced, offsets, dice.random() < 0.75, garbage)


def other_placements(case: Case, buffers: int, hello: Hello) -> Iterator[Case]:
    """The same call in every circumstance that a bug may need, on a target that it was not seen on.

    A sanitizer sees a read beside any buffer, but a fence only beside one, and so on.
    """
    placement = case.placement._replace(protected=True, unsettled=EVERY_REGISTER)
    case = replace(case, placement=placement, probe=None)
    for fence, number in itertools.product(ENDS, range(buffers)):
        yield replace(case, fence=fence, placement=placement._replace(fenced=number, tight=True))
    if hello.features.isdisjoint(("sanitizer", "read-only")):
        yield replace(case, placement=placement._replace(apart=True))
    for garbage in dict.fromkeys(_GARBAGE):
        yield replace(case, placement=placement._replace(garbage=garbage))
    for seed in range(1, 256, 2) if placement.interrupts and "interrupts" in hello.features else ():
        yield replace(case, placement=placement._replace(interrupts=seed))


def blind_spots(api: Api[Any], hello: Hello) -> dict[str, str]:
    """The requirements that this agent cannot show to hold, with the reasons."""
    reasons = {}
    for scope in api.calls.values():
        if hello.features.isdisjoint(("fence", "sanitizer")):
            reasons[scope.reads_in_bounds.id] = (
                "no write outside a buffer was seen, but reads cannot be: the port has no `fenced`"
            )
        if "heap" not in hello.features:
            reasons[scope.no_leak.id] = "the agent's port has no `heap_used`"
        if not hello.registers:
            reasons[scope.convention.id] = "the agent knows no registers of this core and compiler"
        if "undefined" not in hello.features:
            reasons[scope.defined.id] = "only the sim's sanitizer can see it"
        elif not hello.unsanitized.isdisjoint(scope.needs):
            reasons[scope.defined.id] = "the sanitizer cannot see into assembly or a prebuilt file"
    return reasons
