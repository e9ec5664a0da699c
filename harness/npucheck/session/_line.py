"""Frames to and from one agent: numbering them, and telling a response from all else that comes."""

import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from npucheck.report._text import printable
from npucheck.session._device_log import DeviceLog
from npucheck.targets._target import StreamClosedError, Target
from npucheck.wire._frames import Damage, Frame, FrameReader, Kind
from npucheck.wire._hello import parse_fields

CHANGED_BYTES = (
    "Something on the way may change certain bytes: turn off XON/XOFF and the translation of line "
    "ends, and use 8 data bits."
)


class CrashedError(Exception):
    """The agent reported a crash or hang of the code under test."""

    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields


class LostError(Exception):
    """No answer will come, and it is not yet known whose fault that is.

    `may_be_bench` marks what can befall even a process of our own: to be killed, or held up.
    """

    def __init__(
        self,
        what: str,
        *,
        rebooted: bool = False,
        silent: bool = False,
        may_be_bench: bool = False,
    ) -> None:
        super().__init__(what)
        self.rebooted = rebooted
        self.silent = silent
        self.may_be_bench = may_be_bench


@dataclass
class Traffic:
    bytes_sent: int = 0
    bytes_received: int = 0
    retries: int = 0
    restarts: int = 0


class Line:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.log = DeviceLog()
        self.traffic = Traffic()
        self.notices: set[str] = set()
        # Told the seconds so far, now and then during a long wait.
        self.while_waiting: Callable[[float], None] = lambda seconds: None
        self.boot_id = self.damaged_frames = 0
        self.heard_heartbeat = self.met_crashed_agent = False
        # Written before the next read.
        self.unsent = bytearray()
        self.arrived: deque[Frame | bytes | Damage] = deque()
        self._sequence = 0
        self.reader = FrameReader()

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
            self.write(bytes(self.unsent))
            self.unsent.clear()

    def write(self, data: bytes) -> None:
        try:
            self.target.write(data)
        except StreamClosedError as error:
            raise LostError(str(error)) from None
        self.traffic.bytes_sent += len(data)
