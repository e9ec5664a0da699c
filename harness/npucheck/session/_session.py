"""Cases in, results out, on one device: overlapping requests, and recovery from whatever happens.

A crash that the agent reports is the fault of the code under test. So is the death of our own sim
or QEMU, which have no cable. Any other device that reboots, dies or falls silent is blamed only if
the same calls, from its start, do it three times while the link stays sound.
"""

import os
import struct
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from npucheck.build._firmware import Firmware
from npucheck.config._config import Config
from npucheck.core._case import Case, Result
from npucheck.core._client import Client
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._judgement import Judgement
from npucheck.report._model import Crash
from npucheck.report._text import printable
from npucheck.session._crash import crash_result, locate
from npucheck.session._history import History
from npucheck.session._link import CrashedError, Link, LostError
from npucheck.session._probes import probe_access, probe_alignment, probe_leak
from npucheck.session._request import CannotRunError, Request, make_request
from npucheck.targets._open import make_target
from npucheck.wire._calls import (
    MEASURE,
    Buffer,
    Call,
    Reply,
    Spent,
    decode_reply,
    encode_call,
    with_deadline,
)
from npucheck.wire._frames import Kind
from npucheck.wire._hello import Hello

_TRIES_BEFORE_BLAME = 3
_MOST_UNEXPLAINED_LOSSES = 3
_ECHOES_A_TRY = 4

# A call that outlasts the target's `timeout` is slow. It has hung after this many times as long.
PATIENCE = 5
# Once a function is known to hang, more of its hangs need not be waited out in full.
_IMPATIENCE = 25
_LONGEST_PLAIN_DEADLINE = 25.5
_SECONDS_BEFORE_A_WORD = 5
# A link that changes one of these would lose the same answer each time, just as a hang does.
_EVERY_BYTE = bytes(range(256))


class Session:
    """`history` holds the cases that have run since the device last started.

    `before_crash` is the history that the latest crash ended. While `impatient`, a function that
    has hung gets a short deadline. To miss that proves nothing, and the crash is marked `unsure`.
    `carried` counts the bytes of the cases' calls and replies, without a link's retries.
    """

    def __init__(
        self,
        config: Config,
        target: str,
        firmware: Firmware | None,
        worker: int = 0,
        workers: int = 1,
    ) -> None:
        self.config = config
        self.settings = config.target(target)
        self.elf: Path | None = firmware.elf if firmware else self.settings.elf
        self.target = make_target(self.settings, self.elf, config.folder, worker, workers)
        self.link = Link(self.target, firmware.build_id if firmware else _build_id_in(self.elf))
        self.link.while_waiting = self._mention_long_wait
        self.history = History()
        self.before_crash: tuple[Case, ...] = ()
        self.latest: Request | None = None  # The last to be collected, with its replies.
        self.impatient = False
        self.carried = 0
        # Recipes cost the host more time than a pipe takes to carry the data.
        self._is_terse = not self.target.reliable
        self._last_buffers: Sequence[Buffer] = ()
        self._target_name = target
        self._hanging: set[str] = set()
        self._mentioned: Request | None = None
        self._clients: dict[str, Client[Any]] = {}
        self._api_of_call: dict[str, str] = {}
        self._in_flight: deque[Request] = deque()
        self._booted: set[Client[Any]] = set()
        self._unexplained_losses = 0
        self._failed_restart: BenchError | None = None

    def __enter__(self) -> "Session":
        try:
            self._connect(restart=False, echo=b"" if self.target.reliable else _EVERY_BYTE)
        except BaseException:
            self.close()
            raise
        known = [api for api in self.config.apis if api in self.hello.apis]
        self._api_of_call = {call: api for api in known for call in self.config.apis[api].calls}
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.target.close()

    @property
    def hello(self) -> Hello:
        return self.link.hello

    @property
    def waiting(self) -> int:
        return len(self._in_flight)

    def client(self, api: str) -> Client[Any]:
        if api not in self._clients:
            if api not in self.hello.apis:
                raise SetupError(
                    f"the agent was built without '{api}'; it has {', '.join(self.hello.apis)}"
                )
            client = self.config.apis[api].client(self.hello, self.run, self.config.profile(api))
            self._clients[api] = client
            client._ask_binding = partial(self._ask_binding, self.hello.apis.index(api))
            client._settle()
            self._booted.discard(client)
        return self._clients[api]

    def client_for(self, case: Case) -> Client[Any]:
        if case.call not in self._api_of_call:
            raise CannotRunError(f"the agent has no binding for {case.call}")
        return self.client(self._api_of_call[case.call])

    def prepare(self, case: Case, extra_flags: int = 0) -> Request:
        """Raises PreconditionError for an undefined case, or CannotRunError."""
        client = self.client_for(case)
        return make_request(case, client, self.hello, extra_flags, terse=self._is_terse)

    def post(self, request: Request) -> None:
        self._require_device()
        self._in_flight.append(request)
        self._send(request)
        self.link.push()

    def collect(self) -> tuple[Request, Result]:
        """The oldest posted case and its result. After a crash the device has been restarted."""
        self._require_device()
        request = self.latest = self._in_flight[0]
        try:
            crash = self._await(request)
        except LostError as error:
            crash = self._investigate(error, request)
        if crash:
            return self._crashed(crash)
        self._in_flight.popleft()
        result = request.result()
        if "unjudged" not in result:  # It did not run, and no replay could run it.
            self.history.add(request.case, request.size)
        return request, result

    def run(self, case: Case) -> Result:
        """Unlike `post`, this also carries out the case's `probe`."""
        assert not self._in_flight
        if case.probe is None:
            return self._run_once(case)[1]
        self.prepare(case)
        plain = replace(case, probe=None)
        if case.probe == "leak":
            return probe_leak(self._run_once, plain, self.history.last)
        probe = probe_access if case.probe == "access" else probe_alignment
        return probe(self._run_once, plain)

    def judge(self, case: Case, result: Result) -> Judgement:
        client = self.client_for(case)
        return client._api.judge(case, result, client.profile)

    def locate(self, crash: Mapping[str, Any]) -> Crash:
        return locate(crash, self.elf, self.config.folder if self.settings.elf else None)

    def measure(self, case: Case) -> Spent | None:
        """The cost of the case's last call, if it ran."""
        self.post(self.prepare(case, MEASURE))
        request, result = self.collect()
        return None if "crash" in result else request.replies[-1].cost

    def reboot(self) -> None:
        """Start afresh, as far as the target allows, unless nothing has run since the last time."""
        if self.history and (self.target.can_restart or "reboot" in self.hello.features):
            self._connect(restart=True)

    def abandon(self) -> None:
        """Forget what is in flight, after an error on the host."""
        if self._in_flight:
            self._in_flight.clear()
            self._connect(restart=True)

    def _ask_binding(self, api: int, call: Call) -> Reply:
        assert not self._in_flight
        try:
            self.link.post(with_deadline(encode_call(call, api, 0), self._full_deadline))
            return decode_reply(call, self.link.collect(self._full_deadline + 2))
        except (LostError, CrashedError, struct.error):
            raise BenchError("the device was lost while it listed its functions") from None

    def _run_once(self, case: Case) -> tuple[Request, Result]:
        self.post(self.prepare(case))
        request, result = self.collect()
        if "unjudged" in result:
            raise CannotRunError(result["unjudged"])
        return request, result

    @property
    def _full_deadline(self) -> float:
        seconds = PATIENCE * self.settings.timeout
        return seconds if self._is_placed else min(seconds, _LONGEST_PLAIN_DEADLINE)

    @property
    def _is_placed(self) -> bool:
        return "placement" in self.hello.features

    def _send(self, request: Request) -> None:
        """Calls overlap only on a pipe of our own. Elsewhere each is sent when it is awaited."""
        if self.target.reliable:
            self._post_calls(request, request.messages)

    def _post_calls(self, request: Request, messages: list[bytes]) -> None:
        hasty = self.impatient and request.case.call in self._hanging
        request.deadline = self.settings.timeout / _IMPATIENCE if hasty else self._full_deadline
        request.boot_calls = 0
        request.replies.clear()
        if request.client not in self._booted:
            self._booted.add(request.client)
            api = self.hello.apis.index(request.client._api.name)
            for call in request.client._boot_calls():
                self.link.post(with_deadline(encode_call(call, api, 0), self._full_deadline))
                request.boot_calls += 1
        request.sizes_sent = list(map(len, messages))
        for message in messages:
            self.link.post(with_deadline(message, request.deadline))

    def _await(self, request: Request) -> dict[str, Any] | None:
        """Gather the replies, or return the crash that the agent reports. May raise LostError."""
        if self.target.reliable:
            return self._gather(request)
        # What the agent kept may be lost or spoiled, and it may get a recipe wrong.
        for kept in (True, False) if request.terse else ():
            self._post_calls(request, request.short_messages(self._last_buffers, kept=kept))
            self._last_buffers = request.calls[-1].buffers
            if (crash := self._gather(request)) or all(e.had_inputs for e in request.replies):
                return crash
        if request.terse:
            request.terse, self._is_terse = (), False
            self.link.notices.add(
                "The agent got the recipe for an input wrong, so whole tensors were sent. Check "
                "the device's RAM, and the compiler and flags that agent/recipe.c was built with."
            )
        self._post_calls(request, request.messages)
        return self._gather(request)

    def _gather(self, request: Request) -> dict[str, Any] | None:
        # The agent's own watchdog comes first. This is for when that cannot run.
        seconds = request.deadline + (2 if request.deadline == self._full_deadline else 0.3)
        placed = self._is_placed
        try:
            for _ in range(request.boot_calls):
                self.link.collect(self._full_deadline + 2)
            for size in request.sizes_sent:
                body = self.link.collect(seconds)
                self.carried += size + len(body)
                request.replies.append(decode_reply(request.pending, body, placed=placed))
                self._note_if_slow(request)
        except CrashedError as error:
            return crash_result(error.fields, request.pending, self.link.log.lines)
        except struct.error:
            raise LostError("the agent's reply makes no sense") from None
        return None

    def _note_if_slow(self, request: Request) -> None:
        # A port may have no clock.
        seconds = request.replies[-1].seconds or self.link.courier.call_seconds
        if seconds > self.settings.timeout:
            self.link.notices.add(
                f"{request.case.call} is slow: a call took over {self.settings.timeout:g} s, the "
                f"`timeout` of [targets.{self._target_name}]. It was judged on its answer."
            )

    def _mention_long_wait(self, seconds: float) -> None:
        request = self._in_flight[0] if self._in_flight else self._mentioned
        if seconds > _SECONDS_BEFORE_A_WORD and request and request is not self._mentioned:
            self._mentioned = request
            words = f"Waiting for {request.case.call}, which has {request.deadline:g} s to return"
            # Past pytest, which holds back what is printed.
            os.write(2, f"{printable(words)}\n".encode())

    def _crashed(self, crash: dict[str, Any]) -> tuple[Request, Result]:
        request = self._in_flight.popleft()
        self.before_crash = tuple(self.history)
        if crash["kind"] == "hang":
            crash["unsure"] = request.deadline < self._full_deadline
            crash["what"] += (
                f" within {self._full_deadline:g} s. If it is only slow, raise `timeout` in "
                f"[targets.{self._target_name}]: a call gets {PATIENCE} times that"
            )
            self._hanging.add(request.case.call)
        try:
            self._connect(restart=not crash.pop("rebooted", False))
        except BenchError as error:  # The crash is a result all the same, and the last one.
            self._failed_restart = error
        culprit = request.pending.culprit
        return request, {"crash": crash} | ({"culprit": culprit} if culprit else {})

    def _require_device(self) -> None:
        if self._failed_restart:
            raise self._failed_restart

    def _investigate(self, error: LostError, request: Request) -> dict[str, Any] | None:
        """The crash to report, if the code is to blame. Otherwise `request` has its replies."""
        earlier = tuple(self.history)
        others = list(self._in_flight)[1:]
        strikes = int(not error.is_link)
        while True:
            crash = {} if error.is_link else self._as_crash(error)
            known_hang = error.silent and request.case.call in self._hanging
            if strikes == _TRIES_BEFORE_BLAME or (self.target.reliable and not error.may_be_bench):
                return crash
            self._in_flight.clear()
            try:
                longest = max(request.short_messages(), key=len)
                self._connect(restart=not error.rebooted, echo=longest, why=error)
                if known_hang:
                    return crash
                if not self._run_again(earlier, request, _ECHOES_A_TRY * max(strikes, 1)):
                    earlier, strikes = (), 0
            finally:
                self._in_flight.extend([request, *others])
            self._send(request)
            try:
                reported = self._await(request)
            except LostError as again:
                error, strikes = again, strikes + (not again.is_link)
                continue
            self._excuse(error, request)
            for each in others if reported is None else ():
                self._send(each)
            return reported

    def _as_crash(self, error: LostError) -> dict[str, Any]:
        if self.target.bytes_per_second and not (error.rebooted or error.silent):
            raise BenchError(f"the link was lost: {error}. Check the cable and the board's power.")
        registers = self.target.post_mortem() if error.silent else {}
        fields = {key: str(value) for key, value in registers.items()}
        fields["trace"] = f"{fields.get('pc', '')} {fields.get('lr', '')}"
        fields["kind"] = "hang" if error.silent and not registers.get("cfsr") else "crash"
        fields["what"] = str(error)
        if fields["kind"] == "hang":
            fields["what"] = (
                "the device fell silent, perhaps with interrupts off, and did not answer"
            )
        # A board that has just rebooted by itself may have no other way to restart.
        fresh = error.rebooted and not self.target.reliable
        return crash_result(fields, None, self.link.log.lines) | {"rebooted": fresh}

    def _run_again(self, earlier: Sequence[Case], lost: Request, echoes: int) -> bool:
        """Bring a device that has just started back to where it was. False if it failed on the way.

        The echoes come first so that a fault that goes by the clock, such as a watchdog that is
        never fed, does not strike the same case again. So they outlast the `lost` one.
        """
        requests = [self.prepare(case) for case in earlier]
        try:
            for request in [*requests[-echoes:], *[lost] * (echoes if requests else 0)]:
                for message in request.short_messages():
                    self.link.post(message, Kind.ECHO)
                    self.link.collect(self.target.boot_seconds)
            for request in requests:
                self._send(request)
                if self._await(request):
                    raise LostError("the device crashed on calls that had passed")
                self.history.add(request.case, request.size)
        except LostError as error:
            self._excuse(error, request)
            self._connect(restart=not error.rebooted, why=error)
            return False
        return True

    def _excuse(self, error: LostError, request: Request) -> None:
        """Reboots do no harm, but a bench that keeps failing is no use."""
        if error.is_link:
            return
        self.link.traffic.restarts += 1
        self.link.notices.add(
            f"The device was lost during {request.case.call} ({error}), but not when the same "
            "calls were made again. Check its power and watchdog, and the code for a rare fault."
        )
        self._unexplained_losses += not error.rebooted
        if self._unexplained_losses > _MOST_UNEXPLAINED_LOSSES:
            raise BenchError(f"the device keeps failing on cases that then pass: {error}")

    def _connect(self, *, restart: bool, echo: bytes = b"", why: LostError | None = None) -> None:
        """With `echo`, also prove that the link carries those bytes when no code is under test."""
        self._require_device()
        self.history = History()
        self.link.log.lines.clear()
        try:
            self.link.connect(restart=restart)
            if echo:
                self.link.prove(echo)
        except CrashedError as error:
            crash = self.locate(crash_result(error.fields, None, self.link.log.lines))
            line = f":{crash.line}" if crash.line else ""
            place = f" in {crash.function} ({crash.file}{line})" if crash.function else ""
            raise SetupError(f"the code under test fails at boot: {crash.what}{place}") from None
        except BenchError as error:
            raise BenchError(f"{why}; then {error}" if why else str(error)) from None
        self._booted.clear()
        self._last_buffers = ()
        for request in self._in_flight:
            self._send(request)


def _build_id_in(elf: Path | None) -> str | None:
    if elf is None:
        return None
    from npucheck.targets._image import build_id_in  # pyelftools, which most runs do without

    return build_id_in(elf)
