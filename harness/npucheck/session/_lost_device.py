"""Whom to blame when a device is lost: the code under test, or the bench.

A crash that the agent reports is the fault of the code under test. So is the death of our own sim
or QEMU, which have no cable. Any other device that reboots, dies or falls silent is blamed only if
the same calls, from its start, do it three times while the link stays sound.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from npucheck.core._case import Case
from npucheck.core._errors import BenchError
from npucheck.link._errors import LostError
from npucheck.session._crash import crash_result
from npucheck.session._request import Request
from npucheck.wire._frames import Kind

if TYPE_CHECKING:
    from npucheck.session._session import Session

_TRIES_BEFORE_BLAME = 3
_MOST_UNEXPLAINED_LOSSES = 3
_ECHOES_A_TRY = 4


class LostDevice:
    def __init__(self, device: "Session") -> None:
        self._device = device
        self._link, self._target = device.link, device.target
        self._unexplained_losses = 0

    def diagnose(self, error: LostError, request: Request) -> dict[str, Any] | None:
        """The crash to report, if the code is to blame. Otherwise `request` has its replies."""
        earlier = tuple(self._device.history)
        others = list(self._device.in_flight)[1:]
        strikes = 1
        while True:
            crash = self._as_crash(error)
            known_hang = error.silent and request.case.call in self._device.hanging
            if strikes == _TRIES_BEFORE_BLAME or (self._target.reliable and not error.may_be_bench):
                return crash
            self._device.in_flight.clear()
            try:
                longest = max(request.short_messages(), key=len)
                self._device.connect(restart=not error.rebooted, echo=longest, why=error)
                if known_hang:
                    return crash
                if not self._run_again(earlier, request, _ECHOES_A_TRY * max(strikes, 1)):
                    earlier, strikes = (), 0
            finally:
                self._device.in_flight.extend([request, *others])
            self._device.send(request)
            try:
                reported = self._device.gather(request)
            except LostError as again:
                error, strikes = again, strikes + 1
                continue
            self._blame_the_bench(error, request)
            for each in others if reported is None else ():
                self._device.send(each)
            return reported

    def _as_crash(self, error: LostError) -> dict[str, Any]:
        if self._target.bytes_per_second and not (error.rebooted or error.silent):
            raise BenchError(f"the link was lost: {error}. Check the cable and the board's power.")
        registers = self._target.post_mortem() if error.silent else {}
        fields = {key: str(value) for key, value in registers.items()}
        fields["trace"] = f"{fields.get('pc', '')} {fields.get('lr', '')}"
        fields["kind"] = "hang" if error.silent and not registers.get("cfsr") else "crash"
        fields["what"] = str(error)
        if fields["kind"] == "hang":
            fields["what"] = (
                "the device fell silent, perhaps with interrupts off, and did not answer"
            )
        # A board that has just rebooted by itself may have no other way to restart.
        fresh = error.rebooted and not self._target.reliable
        return crash_result(fields, None, self._link.log.lines) | {"rebooted": fresh}

    def _run_again(self, earlier: Sequence[Case], lost: Request, echoes: int) -> bool:
        """Bring a device that has just started back to where it was. False if it failed on the way.

        The echoes come first so that a fault that goes by the clock, such as a watchdog that is
        never fed, does not strike the same case again. So they outlast the `lost` one.
        """
        requests = [self._device.prepare(case) for case in earlier]
        try:
            for request in [*requests[-echoes:], *[lost] * (echoes if requests else 0)]:
                for message in request.short_messages():
                    self._link.post(message, Kind.ECHO)
                    self._link.collect(self._target.boot_seconds)
            for request in requests:
                self._device.send(request)
                if self._device.gather(request):
                    raise LostError("the device crashed on calls that had passed")
                self._device.history.add(request.case, request.size)
        except LostError as error:
            self._blame_the_bench(error, request)
            self._device.connect(restart=not error.rebooted, why=error)
            return False
        return True

    def _blame_the_bench(self, error: LostError, request: Request) -> None:
        """Reboots do no harm, but a bench that keeps failing is no use."""
        self._link.traffic.restarts += 1
        self._link.notices.add(
            f"The device was lost during {request.case.call} ({error}), but not when the same "
            "calls were made again. Check its power and watchdog, and the code for a rare fault."
        )
        self._unexplained_losses += not error.rebooted
        if self._unexplained_losses > _MOST_UNEXPLAINED_LOSSES:
            raise BenchError(f"the device keeps failing on cases that then pass: {error}")
