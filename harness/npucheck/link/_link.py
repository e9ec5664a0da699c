"""The host's side of the conversation with an agent: the handshake, requests and deadlines."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from npucheck.core._errors import BenchError, SetupError
from npucheck.link._device_log import DeviceLog
from npucheck.link._errors import CHANGED_BYTES, CrashedError, LostError
from npucheck.link._retransmission import Retransmitter
from npucheck.report._text import printable
from npucheck.targets._target import StreamClosedError, Target
from npucheck.wire._frames import Damage, Frame, FrameReader, Kind
from npucheck.wire._hello import PROTOCOL, Hello, parse_fields

# How often a process of our own that has not answered is looked at.
_LOOK_SECONDS = 0.1
# By the clock on the wall, it gets this many times its deadline: when idle, and when showing life.
_IDLE_ALLOWANCE = 4
_ALIVE_ALLOWANCE = 100
# A frame this far behind is ignored by a running agent, and refused by one that has rebooted.
_STALE_BY = 1 << 13
# One or two may be left over from an earlier run, or from a boot.
_DAMAGE_OF_A_BAD_LINK = 3
_ECHO_TRIES = 3
_ANSWER = int(Kind.ANSWER)


@dataclass
class Traffic:
    bytes_sent: int = 0
    bytes_received: int = 0
    retries: int = 0
    restarts: int = 0


class _OtherReleaseError(LostError):
    pass


class Link:
    """`post` requests, then `collect` their answers in order. After an error, `connect` again.

    On a reliable target requests overlap. On any other, one is carried at a time.
    """

    hello: Hello

    def __init__(self, target: Target, build_id: str | None) -> None:
        self.target = target
        self.log = DeviceLog()
        self.traffic = Traffic()
        self.notices: set[str] = set()
        # Told the seconds so far, now and then during a long wait.
        self.while_waiting: Callable[[float], None] = lambda seconds: None
        self.boot_id = self.damaged_frames = 0
        self.heard_heartbeat = self.met_crashed_agent = False
        # Written before the next read.
        self.unsent: list[bytes] = []
        self.arrived: deque[Frame | bytes | Damage] = deque()
        self._sequence = 0
        self.reader = FrameReader()
        self.retransmitter = Retransmitter(self)
        self._is_stuck = False
        self._build_id = build_id
        self._posted: deque[Frame] = deque()

    def connect(self, *, restart: bool = False) -> None:
        """Raises NpucheckError, or CrashedError if the code under test crashes at boot."""
        self.unsent.clear()
        stuck, self._is_stuck = self._is_stuck, False
        if restart and "reboot" in self.hello.features and not stuck and self._ask_for_reboot():
            return
        problem, is_garbled = "the device cannot be restarted from here", False
        # It may come from an earlier image, which a later step replaces.
        crash: Exception | None = None
        for step in self.target.bring_up(restart=restart):
            self.damaged_frames = 0
            try:
                self._discard_stale_frames()
                self._meet()
            except _OtherReleaseError as error:
                crash = SetupError(
                    f"the agent was built by another release of npucheck: {error}. Run `npucheck "
                    "export-agent NEW_FOLDER`, with --zephyr if you use that, and build your "
                    "firmware with it."
                )
            except LostError as error:
                problem, crash = f"no handshake after {step}: {error}", None
                is_garbled = error.silent and self.damaged_frames >= _DAMAGE_OF_A_BAD_LINK
            except CrashedError as error:
                crash = error
            else:
                return
        if crash:
            raise crash
        if self.met_crashed_agent:
            advice = (
                "The agent has stopped at a crash. Reset the device, and give its port `reboot`."
            )
        elif is_garbled:
            advice = (
                f"An agent is there, but the link damaged {self.damaged_frames} frames. "
                f"{CHANGED_BYTES} {self.target.link_advice()}"
            )
        else:
            advice = f"{self.target.likely_cause()} {self.target.advice}".strip()
        last_words = "".join(f"\n  | {line}" for line in list(self.log.lines)[-5:])
        raise BenchError(f"{problem}. {advice}".strip() + last_words)

    def prove(self, data: bytes) -> None:
        """Raises BenchError unless the link carries `data` there and back, with no call made."""
        for _ in range(_ECHO_TRIES):
            try:
                self.post(data, Kind.ECHO)
                if self.collect(self.target.boot_seconds) == data:
                    return
            except LostError as error:
                self.connect(restart=not error.rebooted)
        raise BenchError(
            "the link does not carry even a plain echo. "
            f"{CHANGED_BYTES} {self.target.link_advice()}"
        )

    def post(self, message: bytes, kind: Kind = Kind.CALL) -> None:
        if not self.target.reliable:
            self._posted.append(Frame(kind, 0, 0, body=message))
            return
        self._posted.append(frame := self.frame(kind, body=message))
        self.unsent += frame.bare_head(), message

    def collect(self, seconds: float) -> bytes:
        """The answer to the oldest request, for which the device has `seconds`."""
        asked = self._posted.popleft()
        if not self.target.reliable:
            return self.retransmitter.carry(Kind(asked.kind), asked.body, self.hello, seconds)
        first = self.arrived[0] if self.arrived else None
        if type(first) is Frame and first[:3] == (_ANSWER, asked.sequence, self.boot_id):
            self.arrived.popleft()  # As nearly all do, it has come already.
            return first.body
        answer = self.response(asked, time.monotonic() + _LOOK_SECONDS)
        return (answer or self._watch_process(asked, seconds)).body

    def frame(self, kind: Kind, word: int = 0, body: bytes = b"") -> Frame:
        self._sequence = (self._sequence + 1) & 0xFFFF
        return Frame(kind, self._sequence, self.boot_id, word, body)

    def warn(self, words: str) -> None:
        """For the report, and at once for the terminal: past pytest, which holds back prints."""
        self.notices.add(words)
        os.write(2, f"{printable(words)}\n".encode())

    def response(self, asked: Frame, until: float) -> Frame | None:
        """The response to `asked`, or None at `until` or at a sign of damage."""
        # One more look after `until`, since it may be the host that was held up.
        may_read = until > 0
        while self.arrived or may_read:
            if not self.arrived:
                left = until - time.monotonic()
                may_read = left > 0
                self.receive(max(left, 0))
                continue
            item = self.arrived.popleft()
            if isinstance(item, bytes):
                self.log.add(item)
            elif isinstance(item, Damage) or item.kind == Kind.DAMAGED:
                if not self.target.reliable:
                    self.damaged_frames += 1
                    return None
                if asked.kind == Kind.CALL:
                    if isinstance(item, Frame) and item.boot_id != self.boot_id:
                        raise LostError("the device rebooted", rebooted=True)
                    raise LostError("the agent's output was garbled")
            elif self._answers(item, asked):
                return item
        return None

    def _answers(self, frame: Frame, asked: Frame) -> bool:
        ours = frame.boot_id == self.boot_id
        if frame.kind == Kind.CRASHED:
            if frame.boot_id != 0 and (not ours or asked.kind == Kind.REBOOT):
                self.met_crashed_agent = True
                return False
            if len(frame.body) == frame.word:
                raise CrashedError(parse_fields(frame.body))
            return frame.sequence == asked.sequence
        if frame.kind == Kind.STRANGER:
            if asked.kind == Kind.HELLO:
                return True
            raise LostError("the device rebooted", rebooted=True)
        if not ours or frame.sequence != asked.sequence or frame.kind < Kind.ANSWER:
            return False
        if frame.kind == Kind.REFUSED and asked.kind in (Kind.CALL, Kind.ECHO, Kind.REBOOT):
            raise LostError("the agent refused a call, so its memory may be corrupt")
        return True

    def receive(self, seconds: float) -> bool:
        """Put what comes within `seconds` in `arrived`. Returns whether any byte came."""
        self.send_unsent()
        try:
            data = self.target.read(seconds)
        except StreamClosedError as error:
            self.log.add(self.reader.flush() + self.target.printed(whole=True))
            # QEMU takes a signal for a request to exit, and says so.
            killed = error.killed or any("terminating on signal" in each for each in self.log.lines)
            raise LostError(str(error), may_be_bench=killed) from None
        self.traffic.bytes_received += len(data)
        self.heard_heartbeat |= b"\0" in data
        if text := self.target.printed(whole=bool(data)):
            self.arrived.append(text)
        self.arrived += self.reader.feed(data)
        return bool(data)

    def log_last_words(self) -> None:
        self.log.add(self.reader.flush())

    def send_unsent(self) -> None:
        if self.unsent:
            self.write(b"".join(self.unsent))
            self.unsent.clear()

    def write(self, data: bytes) -> None:
        try:
            self.target.write(data)
        except StreamClosedError as error:
            raise LostError(str(error)) from None
        self.traffic.bytes_sent += len(data)

    def _watch_process(self, asked: Frame, seconds: float) -> Frame:
        """Its `seconds` are of processor time with no heartbeat, whatever the machine's load."""
        started = alive_at = time.monotonic()
        busy_then = self.target.busy_seconds()
        nudge = Frame(Kind.GET, (asked.sequence - _STALE_BY) & 0xFFFF, self.boot_id).encode()
        while True:
            self.write(nudge)
            self.heard_heartbeat = False
            if answer := self.response(asked, time.monotonic() + _LOOK_SECONDS):
                return answer
            now, busy = time.monotonic(), self.target.busy_seconds()
            if self.heard_heartbeat and now - started < _ALIVE_ALLOWANCE * seconds:
                alive_at, busy_then = now, busy
            spinning = busy - busy_then > seconds
            if spinning or now - alive_at > _IDLE_ALLOWANCE * seconds:
                self._is_stuck, what = True, f"no answer within {seconds:.0f} s"
                raise LostError(what, silent=True, may_be_bench=not spinning)
            self.while_waiting(now - started)

    def _ask_for_reboot(self) -> bool:
        """Quicker than any restart from outside."""
        try:
            self.retransmitter.ask_for_reboot()
        except LostError as error:
            if not error.rebooted:
                return False
        else:
            return False
        try:
            self._meet()
        except LostError:
            return False
        return True

    def _discard_stale_frames(self) -> None:
        """A port still holds what the image before a reset or a flash had to say."""
        if self.target.reliable:
            self.log_last_words()
        else:
            self.receive(0)
            self.arrived = deque(item for item in self.arrived if isinstance(item, bytes))

    def _meet(self) -> None:
        try:
            self._shake_hands()
        except LostError as error:
            if not error.rebooted:
                raise
            self._shake_hands()

    def _shake_hands(self) -> None:
        self._posted.clear()
        self.unsent.clear()
        self.met_crashed_agent = False
        self.boot_id = secrets.randbelow(0xFFFFFFFF) + 1
        greeting = self.retransmitter.greet()
        protocol = parse_fields(greeting).get("protocol")
        if protocol != str(PROTOCOL):
            raise _OtherReleaseError(f"it speaks protocol {protocol}, and this one {PROTOCOL}")
        try:
            hello = Hello.decode(greeting)
        except (KeyError, ValueError):
            raise LostError("the agent's greeting cannot be read") from None
        if self._build_id not in (None, hello.build_id):
            raise LostError(f"wrong image: build {hello.build_id} is running, not {self._build_id}")
        self._build_id = hello.build_id
        self.hello = hello
