"""Requests on their way to one device: their deadlines, their shortest form, and their replies."""

import os
import struct
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from npucheck.build._firmware import Firmware
from npucheck.config._config import Config
from npucheck.core._client import Client
from npucheck.core._errors import BenchError, SetupError
from npucheck.report._model import Crash
from npucheck.report._text import printable
from npucheck.session._crash import crash_result, locate, stray_in
from npucheck.session._history import History
from npucheck.session._link import CrashedError, Link, LostError
from npucheck.session._request import Request
from npucheck.targets._open import make_target
from npucheck.wire._calls import (
    Buffer,
    Call,
    Reply,
    decode_reply,
    encode_call,
    encode_terse_call,
    with_deadline,
)
from npucheck.wire._hello import Hello

# A call that outlasts the target's `timeout` is slow. It has hung after this many times as long.
PATIENCE = 5
# Once a function is known to hang, more of its hangs need not be waited out in full.
_IMPATIENCE = 25
_SECONDS_BEFORE_A_WORD = 5


class Dispatcher:
    """`history` holds the cases that have run since the device last started.

    While `impatient`, a function in `hanging` gets a short deadline. To miss that proves nothing.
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
        self.in_flight: deque[Request] = deque()
        self.hanging: set[str] = set()
        self.impatient = False
        self.carried = 0
        # Recipes cost the host more time than a pipe takes to carry the data.
        self._is_terse = not self.target.reliable
        self._kept: Sequence[Buffer] = ()
        self._target_name = target
        self._mentioned: Request | None = None
        self._booted: set[Client[Any]] = set()
        self._failed_restart: BenchError | None = None

    @property
    def hello(self) -> Hello:
        return self.link.hello

    def locate(self, crash: Mapping[str, Any]) -> Crash:
        return locate(crash, self.elf, self.config.folder if self.settings.elf else None)

    def connect(self, *, restart: bool, echo: bytes = b"", why: LostError | None = None) -> None:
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
        self._kept = ()
        for request in self.in_flight:
            self.send(request)

    def send(self, request: Request) -> None:
        """Calls overlap only on a pipe of our own. Elsewhere each is sent when it is awaited."""
        if self.target.reliable:
            self._begin(request)
            for message in request.messages:
                self.link.post(with_deadline(message, request.deadline))

    def gather(self, request: Request) -> dict[str, Any] | None:
        """Await the replies, or return the crash that the agent reports. May raise LostError."""
        was_sent = self.target.reliable
        if not was_sent:
            self._begin(request)
        try:
            for _ in range(request.boot_calls):
                self.link.collect(self._full_deadline + 2)
            for message in request.messages:
                reply = self._reply(request, message) if was_sent else self._carry_next(request)
                request.replies.append(reply)
        except CrashedError as error:
            if error.fields.get("kind") == "memory":
                request.stray = stray_in(error.fields, request.pending)
            return crash_result(error.fields, request.pending, self.link.log.lines)
        except struct.error:
            raise LostError("the agent's reply makes no sense") from None
        return None

    def _begin(self, request: Request) -> None:
        hasty = self.impatient and request.case.call in self.hanging
        request.deadline = self.settings.timeout / _IMPATIENCE if hasty else self._full_deadline
        request.boot_calls = 0
        request.replies.clear()
        request.stray = None
        if request.client not in self._booted:
            self._booted.add(request.client)
            api = self.hello.apis.index(request.client._api.name)
            for call in request.client._boot_calls():
                self.link.post(with_deadline(encode_call(call, api, 0), self._full_deadline))
                request.boot_calls += 1

    def _carry_next(self, request: Request) -> Reply:
        """What the agent kept may be lost or spoiled, and it may get a recipe wrong.

        It then makes no call, so a longer form of that one call follows, and none is made twice.
        """
        index, kept = len(request.replies), self._kept
        self._kept = ()
        if request.terse:
            for previous in (kept, ()):
                reply = self._carry(request, encode_terse_call(*request.terse[index], previous))
                if reply.had_inputs:
                    self._kept = request.terse[index][0].buffers
                    return reply
            request.terse, self._is_terse = (), False
            self.link.notices.add(
                "The agent got the recipe for an input wrong, so whole tensors were sent. Check "
                "the device's RAM, and the compiler and flags that agent/recipe.c was built with."
            )
        return self._carry(request, request.messages[index])

    def _carry(self, request: Request, message: bytes) -> Reply:
        self.link.post(with_deadline(message, request.deadline))
        return self._reply(request, message)

    def _reply(self, request: Request, message: bytes) -> Reply:
        # The agent's own watchdog comes first. This is for when that cannot run.
        seconds = request.deadline + (2 if request.deadline == self._full_deadline else 0.3)
        body = self.link.collect(seconds)
        self.carried += len(message) + len(body)
        reply = decode_reply(request.pending, body)
        # A port may have no clock.
        if (reply.seconds or self.link.courier.call_seconds) > self.settings.timeout:
            self.link.notices.add(
                f"{request.case.call} is slow: a call took over {self.settings.timeout:g} s, the "
                f"`timeout` of [targets.{self._target_name}]. It was judged on its answer."
            )
        return reply

    def _ask_binding(self, api: int, call: Call) -> Reply:
        assert not self.in_flight
        try:
            self.link.post(with_deadline(encode_call(call, api, 0), self._full_deadline))
            return decode_reply(call, self.link.collect(self._full_deadline + 2))
        except (LostError, CrashedError, struct.error):
            raise BenchError("the device was lost while it listed its functions") from None

    @property
    def _full_deadline(self) -> float:
        return PATIENCE * self.settings.timeout

    def _mention_long_wait(self, seconds: float) -> None:
        request = self.in_flight[0] if self.in_flight else self._mentioned
        if seconds > _SECONDS_BEFORE_A_WORD and request and request is not self._mentioned:
            self._mentioned = request
            words = f"Waiting for {request.case.call}, which has {request.deadline:g} s to return"
            # Past pytest, which holds back what is printed.
            os.write(2, f"{printable(words)}\n".encode())

    def _require_device(self) -> None:
        if self._failed_restart:
            raise self._failed_restart


def _build_id_in(elf: Path | None) -> str | None:
    if elf is None:
        return None
    from npucheck.targets._image import build_id_in  # pyelftools, which most runs do without

    return build_id_in(elf)
