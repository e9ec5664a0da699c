"""An agent that is already running at the far end of a serial port or a pyserial URL."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from serial.tools.list_ports import comports

from npucheck.core._errors import BenchError, SetupError
from npucheck.targets._lock import BenchLock, InUseError
from npucheck.targets._settings import TargetSettings
from npucheck.targets._target import Target
from npucheck.targets._uart import BITS_PER_BYTE, Uart

# A USB serial port can vanish for a moment when its board resets.
RETURN_SECONDS = 5.0

BoardT = TypeVar("BoardT")


class UartTarget(Target):
    """What a board and a bare serial port share: the stream, a lock, and waiting for the port."""

    def __init__(self, settings: TargetSettings, worker: int, workers: int) -> None:
        self.nature = "unknown"
        self.bytes_per_second = settings.baud / BITS_PER_BYTE
        self._settings = settings
        self._worker = worker
        self._workers = workers
        self._uart = Uart(settings.baud, dtr=settings.dtr, rts=settings.rts)
        self._lock: BenchLock | None = None

    def read(self, seconds: float) -> bytes:
        return self._uart.read(seconds)

    def write(self, data: bytes) -> None:
        self._uart.write(data)

    def likely_cause(self) -> str:
        return self._uart.likely_cause()

    def link_advice(self) -> str:
        if self._uart.was_robbed:
            return self.likely_cause()
        # A program may hold the port and never read it, as socat does with one that it has made.
        return (
            "Try a shorter cable, a common ground or a lower `baud`, and check that the firmware"
            f" logs nothing from interrupts or other threads. {self.likely_cause()}"
        ).strip()

    def close(self) -> None:
        self._uart.close()
        if self._lock is not None:
            self._lock.release()
            self._lock = None

    def _claim(self, boards: Sequence[tuple[str, BoardT]]) -> BoardT:
        """Lock the first free one of this worker's share of `boards`, each with its lock name."""
        if self._workers > len(boards):
            raise BenchError(
                f"-j {self._workers} needs a board for each worker, and the target has"
                f" {len(boards)}. List more under `probe` or `port`, or lower -j."
            )
        refusals = []
        for name, board in boards[self._worker :: self._workers]:
            lock = BenchLock(name)
            try:
                lock.acquire()
            except InUseError as refusal:
                refusals.append(str(refusal))
            else:
                self._lock = lock
                return board
        raise InUseError("\n".join(refusals))

    @abstractmethod
    def _port_name(self) -> str:
        """Where the port is now. May raise BenchError."""

    def _await_port(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._uart.is_open:
            try:
                self._uart.open(self._port_name())
            except BenchError:  # Also a refusal: udev grants access a moment after a port appears.
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)


class SerialTarget(UartTarget):
    can_restart = False
    advice = (
        "Check that the board is powered, that its firmware calls npucheck_serve on this port, and"
        " that `baud` is the firmware's rate. If DTR or RTS holds the board in reset, set"
        " `dtr = false` and `rts = false`. With no probe, npucheck cannot reset it for you."
    )

    def __init__(self, settings: TargetSettings, worker: int = 0, workers: int = 1) -> None:
        super().__init__(settings, worker, workers)
        self.description = f"an agent on a serial port at {settings.baud} baud"
        self._port = ""

    def bring_up(self, *, restart: bool) -> Iterator[str]:
        # With no probe there is no way to restart the agent, though its watchdog may have.
        if self._lock is None:
            ports = configured_ports(self._settings)
            self._port = self._claim([(port_lock_name(port), port) for port in ports])
            self._await_port(0)
        self._await_port(RETURN_SECONDS)
        yield "opening the port"
        if not self._uart.is_open:
            self._await_port(RETURN_SECONDS)
            yield "opening the port again"

    def _port_name(self) -> str:
        return self._port


def configured_ports(settings: TargetSettings) -> list[str]:
    """A port is never guessed: whatever is at its far end would be sent our frames."""
    if not settings.port:
        raise BenchError(
            "the target names no serial port. Set `port` under [targets.<name>] in npucheck.toml,"
            f" to a device or to a URL such as socket://host:port. {describe_ports()}"
        )
    return listed(settings.port)


def listed(setting: str | list[str] | None) -> list[str]:
    names = [setting] if isinstance(setting, str) else setting or []
    if len(set(names)) < len(names):
        raise SetupError(f"the target lists a board twice: {', '.join(names)}. Remove one.")
    return names


def describe_ports() -> str:
    found = [f"{port.device} ({port.description})" for port in sorted(comports()) if port.vid]
    return f"USB serial ports here: {', '.join(found) or 'none'}."


def port_lock_name(port: str) -> str:
    """The same for a device and for the links to it in /dev/serial."""
    return f"the port {Path(port).resolve() if port.startswith('/') else port}"
