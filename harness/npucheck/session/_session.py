"""Cases in, results out, on one device, which is brought back from whatever happens."""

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
from npucheck.link._errors import CrashedError, LostError
from npucheck.link._link import Link
from npucheck.report._model import Crash
from npucheck.report._text import printable
from npucheck.session._crash import crash_result, locate, stray_in
from npucheck.session._history import History
from npucheck.session._lost_device import LostDevice
from npucheck.session._probes import (
    probe_access,
    probe_alignment,
    probe_convention,
    probe_lanes,
    probe_leak,
)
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
    encode_terse_call,
    with_deadline,
)
from npucheck.wire._hello import Hello

# A call that outlasts the target's `timeout` is slow. It has hung after this many times as long.
PATIENCE = 5
# Once a function is known to hang, more of its hangs need not be waited out in full.
_IMPATIENCE = 25
_SECONDS_BEFORE_A_WORD = 5
# A link that changes one of these would lose the same answer each time, just as a hang does.
_EVERY_BYTE = bytes(range(256))


class Session:
    """`history` holds the cases that have run since the device last started. `carried` counts the
    bytes of calls and replies.

    While `impatient`, a function in `hanging` gets a short deadline. To run past that proves
    nothing, so such a hang is marked `unsure`.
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
        self._target_name, self._firmware = target, firmware
        self._twins: dict[str, Session] = {}
        self._mentioned: Request | None = None
        self._booted: set[Client[Any]] = set()
        self._failed_restart: BenchError | None = None
        self.latest: Request | None = None  # The last to be collected, with its replies.
        self._clients: dict[str, Client[Any]] = {}
        self._api_of_call: dict[str, str] = {}
        # The clients' needless symbols count as present, so that nothing waits for them.
        self._needless = frozenset[str]()
        self._functions: dict[tuple[int, ...], str | None] = {}
        self._lost_device = LostDevice(self)

    def __enter__(self) -> "Session":
        try:
            self.connect(restart=False, echo=b"" if self.target.reliable else _EVERY_BYTE)
        except BaseException:
            self.close()
            raise
        known = [api for api in self.config.apis if api in self.hello.apis]
        self._api_of_call = {call: api for api in known for call in self.config.apis[api].calls}
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._twins:
            self._twins.popitem()[1].close()
        self.target.close()

    @property
    def waiting(self) -> int:
        return len(self.in_flight)

    def client(self, api: str) -> Client[Any]:
        if api not in self._clients:
            if api not in self.hello.apis:
                raise SetupError(
                    f"the agent was built without '{api}'; it has {', '.join(self.hello.apis)}"
                )
            kind, profile = self.config.apis[api].client, self.config.profile(api)
            self._needless |= kind._needless(profile)
            client = kind(self.hello, self.run, profile)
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
        self.in_flight.append(request)
        self.send(request)

    def collect(self) -> tuple[Request, Result]:
        """The oldest posted case and its result. After a crash the device has been restarted."""
        self._require_device()
        request = self.latest = self.in_flight[0]
        try:
            crash = self.gather(request)
        except LostError as error:
            crash = self._lost_device.diagnose(error, request)
        if crash:
            return self._crashed(crash)
        self.in_flight.popleft()
        result = request.result()
        if "unjudged" not in result:  # It did not run, and no replay could run it.
            self.history.add(request.case, request.size)
        return request, result

    def run(self, case: Case) -> Result:
        """Unlike `post`, this also carries out the case's `probe`."""
        assert not self.in_flight
        if case.probe is None:
            return self._run_once(case)[1]
        self.prepare(case)
        plain = replace(case, probe=None)
        if case.probe == "leak":
            return probe_leak(self._run_once, plain, self.history.last)
        if case.probe == "convention":
            return probe_convention(self._run_once, plain, self.hello)
        if case.probe == "lanes":
            if not self.settings.spoils_lanes:
                return self._run_once(plain)[1]
            ones, kept = (self._twin(lanes)._run_once for lanes in ("ones", "kept"))
            return probe_lanes(self._run_once, ones, kept, plain)
        probe = probe_access if case.probe == "access" else probe_alignment
        return probe(self._run_once, plain)

    def _twin(self, lanes: str) -> "Session":
        """A further emulator with the same image, and that choice of `agnostic_lanes`."""
        if lanes not in self._twins:
            settings = self.settings.model_copy(update={"agnostic_lanes": lanes})
            config = replace(self.config, targets={self._target_name: settings})
            self._twins[lanes] = Session(config, self._target_name, self._firmware).__enter__()
        return self._twins[lanes]

    def replay(self, earlier: Sequence[Case], case: Case) -> Result:
        """Run `case` after `earlier`, on a device that has just started."""
        self.reboot()
        for each in earlier:
            self.post(self.prepare(each))
        while self.waiting:
            self.collect()
        return self.run(case)

    def judge(self, case: Case, result: Result) -> Judgement:
        client = self.client_for(case)
        return client._api.judge(case, result, client.profile)

    def measure(self, case: Case) -> Spent | None:
        """The cost of the case's last call, if it ran."""
        self.post(self.prepare(case, MEASURE))
        request, result = self.collect()
        return None if "crash" in result else request.replies[-1].cost

    def reboot(self) -> None:
        """Start afresh, as far as the target allows, unless nothing has run since the last time."""
        if self.history and (self.target.can_restart or "reboot" in self.hello.features):
            self.connect(restart=True)

    def abandon(self) -> None:
        """Forget what is in flight, after an error on the host."""
        if self.in_flight:
            self.in_flight.clear()
            self.connect(restart=True)

    @property
    def hello(self) -> Hello:
        hello = self.link.hello
        if not self._needless <= hello.symbols:
            hello = self.link.hello = replace(hello, symbols=hello.symbols | self._needless)
        return hello

    def locate(self, crash: Mapping[str, Any]) -> Crash:
        return locate(crash, self.elf, self.config.folder)

    def function_of(self, crash: Mapping[str, Any]) -> str | None:
        """The innermost one of the code under test."""
        trace = tuple(crash.get("trace", ()))
        if trace not in self._functions:
            self._functions[trace] = self.locate(crash).function if trace else None
        return self._functions[trace]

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
            deadline = with_deadline(b"", request.deadline)
            for message in request.messages:
                self.link.post(message + deadline)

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

    def _run_once(self, case: Case) -> tuple[Request, Result]:
        self.post(self.prepare(case))
        request, result = self.collect()
        if "unjudged" in result:
            raise CannotRunError(result["unjudged"])
        return request, result

    def _crashed(self, crash: dict[str, Any]) -> tuple[Request, Result]:
        request = self.in_flight.popleft()
        if crash["kind"] == "hang":
            crash["unsure"] = request.deadline < self._full_deadline
            crash["what"] += (
                f" within {self._full_deadline:g} s. If it is only slow, raise `timeout` in "
                f"[targets.{self._target_name}]: a call gets {PATIENCE} times that"
            )
            self.hanging.add(request.case.call)
        try:
            self.connect(restart=not crash.pop("rebooted", False))
        except BenchError as error:  # The crash is a result all the same, and the last one.
            self._failed_restart = error
        culprit = request.pending.culprit
        return request, {"crash": crash} | ({"culprit": culprit} if culprit else {})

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
        if (reply.seconds or self.link.retransmitter.call_seconds) > self.settings.timeout:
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
