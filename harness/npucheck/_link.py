"""The host's side of the conversation with an agent: handshake, pieces, retries and deadlines."""

import secrets
import time
from collections import deque
from dataclasses import dataclass

from npucheck._device_log import DeviceLog
from npucheck._errors import BenchError
from npucheck.targets._target import StreamClosedError, Target
from npucheck.wire._frames import LARGEST_FRAME, Frame, FrameReader, Kind
from npucheck.wire._hello import PROTOCOL, Hello, parse_fields

_SMALL_PIECE = 1024
_SEND_AFTER_BYTES = 4096
# How long an unreliable link may stay quiet, beyond the bytes' own time, before a frame is resent.
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 1.0
_REBOOT_SECONDS = 0.002
# Damage can split one frame into several; waiting for quiet makes that one retry.
_QUIET_SECONDS = 0.003


class CrashedError(Exception):
    """The agent reported a crash or hang of the code under test."""

    def __init__(self, fields: dict[str, str]) -> None:
        self.fields = fields


class LostError(Exception):
    """No answer will come, and it is not yet known whose fault that is."""

    def __init__(self, what: str, *, rebooted: bool = False, silent: bool = False) -> None:
        super().__init__(what)
        self.rebooted = rebooted
        self.silent = silent


@dataclass
class Traffic:
    bytes_sent: int = 0
    bytes_received: int = 0
    retries: int = 0
    restarts: int = 0


class Link:
    """`post` requests, then `collect` their answers in order. After an error, `connect` again."""

    hello: Hello

    def __init__(self, target: Target, build_id: str | None) -> None:
        self.target = target
        self.log = DeviceLog()
        self.traffic = Traffic()
        self._build_id = build_id
        self._boot_id = 0
        self._sequence = 0
        self._reader = FrameReader()
        self._arrived: deque[Frame | bytes | None] = deque()
        self._posted: deque[list[Frame]] = deque()
        self._unsent = bytearray()

    def connect(self, *, restart: bool = False) -> None:
        """Raises BenchError, or CrashedError if the code under test crashes at boot."""
        if restart and "reboot" in self.hello.features and self._ask_for_reboot():
            return
        problem = "the device cannot be restarted from here"
        for step in self.target.bring_up(restart=restart):
            try:
                self._shake_hands()
            except LostError as error:
                problem = f"no handshake after {step}: {error}"
            else:
                return
        last_words = "".join(f"\n  | {line}" for line in list(self.log.lines)[-5:])
        raise BenchError(f"{problem}. {self.target.advice}".strip() + last_words)

    def post(self, message: bytes, kind: Kind = Kind.CALL) -> None:
        size = self.hello.frame_size if self.target.reliable else self._small_piece
        last = max(0, len(message) - 1) // size * size
        frames = [self._frame(Kind.PUT, at, message[at : at + size]) for at in range(0, last, size)]
        frames.append(self._frame(kind, last, message[last:]))
        self._posted.append(frames)
        if self.target.reliable:
            for frame in frames:
                self._unsent += frame.encode()

    def push(self) -> None:
        """Let the device start on what has been posted, once that is worth a system call."""
        if len(self._unsent) >= _SEND_AFTER_BYTES:
            self._send_posted()

    def collect(self, seconds: float) -> bytes:
        """The answer to the oldest request, for which the device has `seconds`."""
        frames = self._posted.popleft()
        if not self.target.reliable:
            return self._converse(frames, seconds)
        if not self._arrived:
            self._send_posted()
        answer = self._await(frames[-1], time.monotonic() + seconds)
        if answer is None:
            raise LostError(f"no answer within {seconds:.0f} s", silent=True)
        return answer.body

    @property
    def _small_piece(self) -> int:
        return min(self.hello.frame_size, _SMALL_PIECE)

    def _frame(self, kind: Kind, word: int = 0, body: bytes = b"") -> Frame:
        self._sequence = (self._sequence + 1) & 0xFFFF
        return Frame(kind, self._sequence, self._boot_id, word, body)

    def _ask_for_reboot(self) -> bool:
        """Quicker than any restart from outside. A stranger's answer shows that it happened."""
        try:
            # Repeating the request does no harm: the rebooted agent takes it for a stranger's.
            self._exchange(self._frame(Kind.REBOOT), self.target.boot_seconds)
        except LostError as error:
            if not error.rebooted:
                return False
        else:
            return False
        try:
            self._shake_hands()
        except LostError:
            return False
        return True

    def _shake_hands(self) -> None:
        self._posted.clear()
        self._unsent.clear()
        self._boot_id = secrets.randbelow(0xFFFFFFFF) + 1
        piece = LARGEST_FRAME if self.target.reliable else _SMALL_PIECE
        greeting = self._converse([self._frame(Kind.HELLO, piece)], self.target.boot_seconds)
        protocol = parse_fields(greeting).get("protocol")
        if protocol != str(PROTOCOL):
            raise LostError(f"the agent speaks protocol {protocol}, and this npucheck {PROTOCOL}")
        try:
            hello = Hello.decode(greeting)
        except (KeyError, ValueError):
            raise LostError("the agent's greeting cannot be read") from None
        if self._build_id not in (None, hello.build_id):
            raise LostError(f"wrong image: build {hello.build_id} is running, not {self._build_id}")
        self._build_id = hello.build_id
        self.hello = hello

    def _converse(self, frames: list[Frame], seconds: float) -> bytes:
        for frame in frames:
            # Numbered afresh, since fetching an earlier answer may have used up later numbers.
            answer = self._exchange(self._frame(Kind(frame.kind), frame.word, frame.body), seconds)
        whole = answer.body
        while len(whole) < min(answer.word, LARGEST_FRAME):
            whole += self._exchange(self._frame(Kind.GET, len(whole)), seconds).body
        return whole

    def _exchange(self, frame: Frame, seconds: float) -> Frame:
        """Send one frame until it is answered. The agent never runs a repeated one again."""
        data = frame.encode()
        rate = self.target.bytes_per_second
        on_the_wire = (len(data) + _SMALL_PIECE) / rate if rate else 0
        deadline = time.monotonic() + seconds + 4 * on_the_wire
        patience = _REBOOT_SECONDS if frame.kind == Kind.REBOOT else _FIRST_RETRY_SECONDS
        while True:
            self._write(data)
            retry_at = min(deadline, time.monotonic() + on_the_wire + patience)
            answer = self._await(frame, retry_at)
            if answer is not None:
                return answer
            now = time.monotonic()
            if now >= deadline:
                raise LostError(f"no answer within {seconds:.0f} s", silent=True)
            if now >= retry_at:
                patience = min(2 * patience, _LONGEST_RETRY_SECONDS)
            if frame.kind not in (Kind.HELLO, Kind.REBOOT):
                self.traffic.retries += 1

    def _await(self, asked: Frame, until: float) -> Frame | None:
        """The response to `asked`, or None at `until` or soon after a sign of damage."""
        while self._arrived or self._read(until):
            item = self._arrived.popleft()
            if isinstance(item, bytes):
                self.log.add(item)
            elif item is None or item.kind == Kind.DAMAGED:
                if not self.target.reliable:
                    until = min(until, time.monotonic() + _QUIET_SECONDS)
                elif asked.kind == Kind.CALL:
                    raise LostError("the agent's output was garbled")
            elif self._answers(item, asked):
                return item
        return None

    def _answers(self, frame: Frame, asked: Frame) -> bool:
        ours = frame.boot_id == self._boot_id
        if frame.kind == Kind.CRASHED:
            if frame.boot_id == 0 or (ours and asked.kind != Kind.REBOOT):
                raise CrashedError(parse_fields(frame.body))
            return False
        if frame.kind == Kind.STRANGER and asked.kind != Kind.HELLO:
            raise LostError("the device rebooted", rebooted=True)
        if not ours or frame.sequence != asked.sequence or frame.kind < Kind.ANSWER:
            return False
        if frame.kind == Kind.REFUSED:
            raise LostError("the agent refused a call, so its memory may be corrupt")
        return True

    def _read(self, until: float) -> bool:
        """Wait for something to put in `_arrived`."""
        while not self._arrived:
            left = until - time.monotonic()
            if left <= 0:
                return False
            try:
                data = self.target.read(left)
            except StreamClosedError as error:
                self.log.add(self._reader.flush())
                raise LostError(str(error)) from None
            self.traffic.bytes_received += len(data)
            self._arrived += self._reader.feed(data)
        return True

    def _send_posted(self) -> None:
        if self._unsent:
            self._write(bytes(self._unsent))
            self._unsent.clear()

    def _write(self, data: bytes) -> None:
        try:
            self.target.write(data)
        except StreamClosedError as error:
            raise LostError(str(error)) from None
        self.traffic.bytes_sent += len(data)
