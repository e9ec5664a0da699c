"""A byte stream over pyserial, from a device path or a URL, whose every failure is explained."""

import errno
import io
import os
import re
import select
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import serial

from npucheck.core._errors import BenchError, SetupError
from npucheck.targets._target import StreamClosedError

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)

BITS_PER_BYTE = 10  # 8N1
_POLL_SECONDS = 0.02
_READ_BYTES = 1 << 16
_WRITE_SECONDS = 5.0
# A telnet server begins with offers: of binary mode, echo, no go-ahead, or the control of a port.
_TELNET_OFFER = rb"\xff[\xfb-\xfe][\x00\x01\x03\x2c]"
_TELNET_OPENING = re.compile(rb"^%b|(%b){2}" % (_TELNET_OFFER, _TELNET_OFFER))
_OPENING_BYTES = 256

PERMISSION_CURE = "Run `sudo usermod -aG dialout $USER`, then log in again."


class Uart:
    """8N1 with no flow control."""

    def __init__(self, baud: int, *, dtr: bool | None = None, rts: bool | None = None) -> None:
        self._baud = baud
        self._lines = {key: on for key, on in (("dtr", dtr), ("rts", rts)) if on is not None}
        self._name = ""
        self._opening = b""
        self.was_robbed = False
        self._port: serial.Serial | None = None
        self._descriptor: int | None = None

    @property
    def is_open(self) -> bool:
        return self._port is not None

    @property
    def _is_raw_socket(self) -> bool:
        return self._name.lower().startswith("socket://")

    def open(self, name: str) -> None:
        self.close()
        self._name, self._opening = name, b""
        if self._is_raw_socket and self._lines:
            raise SetupError(
                f"{name} carries only data, so it cannot set `dtr` or `rts`. Use rfc2217://, or set"
                " the lines on the server and take the keys out."
            )
        try:
            port = serial.serial_for_url(name, self._baud, exclusive=True, do_not_open=True)
            for line, is_on in self._lines.items():
                setattr(port, line, is_on)
            if self._is_raw_socket:
                # pyserial would throw away the first bytes, by which a telnet server is known.
                port.reset_input_buffer = lambda: None  # type: ignore[method-assign]
            # RFC 2217 refuses a write timeout, and has one of its own on its socket.
            if not name.lower().startswith("rfc2217://"):
                port.write_timeout = _WRITE_SECONDS + 2048 * BITS_PER_BYTE / self._baud
            port.open()
        except ValueError as error:
            raise SetupError(
                f"cannot use the port {name} at {self._baud} baud: {error}. Give a device such as"
                " /dev/ttyACM0 or COM3, or a URL such as socket://host:port or rfc2217://host:port."
            ) from None
        except _PORT_ERRORS as error:
            raise _explain(name, error) from None
        # Changing pyserial's timeout sets the whole port up again, so it is chosen once. Where
        # there is a descriptor, `select` does the waiting and one read takes all that has come.
        try:
            self._descriptor = port.fileno()
        except io.UnsupportedOperation:
            self._descriptor = None
        port.timeout = _POLL_SECONDS if self._descriptor is None else 0
        if self._is_raw_socket:
            # pyserial leaves Nagle's algorithm on, which holds a retry back for 40 ms.
            with socket.fromfd(port.fileno(), socket.AF_INET, socket.SOCK_STREAM) as twin:
                twin.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = port

    def read(self, seconds: float) -> bytes:
        port = self._open_port()
        try:
            if self._descriptor is not None:
                if not select.select([self._descriptor], [], [], max(seconds, 0))[0]:
                    return b""
                return self._read_socket(port) if self._is_raw_socket else self._read_device(port)
            deadline = time.monotonic() + seconds
            while not (data := port.read(port.in_waiting or 1)) and time.monotonic() < deadline:
                pass
            return data
        except _PORT_ERRORS as error:
            raise self._lost(error) from None

    def _read_socket(self, port: serial.Serial) -> bytes:
        data = port.read(_READ_BYTES)
        if len(self._opening) < _OPENING_BYTES:
            self._opening += data[:_OPENING_BYTES]
            if _TELNET_OPENING.search(self._opening):
                raise BenchError(
                    f"the server at {self._name} speaks telnet, which changes some bytes. Write the"
                    f" port as rfc2217://{self._name.partition('://')[2]}, or make the server raw."
                )
        return data

    def _read_device(self, port: serial.Serial) -> bytes:
        try:
            data = port.read(_READ_BYTES)
        except serial.SerialException:
            # Bytes that another reader took look like an unplugged port, but then this fails too.
            data, _ = b"", port.in_waiting
        self.was_robbed |= not data
        return data

    def likely_cause(self) -> str:
        others = ", ".join(_other_users(self._name))
        if not (others or self.was_robbed):
            return ""
        who = f"{others} has it open" if others else f"`sudo fuser -v {self._name}` names it"
        verb = "is" if self.was_robbed else "may be"
        return (
            f"Another program {verb} reading {self._name}, and taking the agent's answers: {who}."
            " Close that terminal or logger."
        )

    def write(self, data: bytes) -> None:
        try:
            self._open_port().write(data)
        except _PORT_ERRORS as error:
            raise self._lost(error) from None

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(*_PORT_ERRORS):
                port.close()

    def _open_port(self) -> serial.Serial:
        if self._port is None:
            raise StreamClosedError("the serial port is closed")
        return self._port

    def _lost(self, error: Exception) -> StreamClosedError:
        self.close()
        return StreamClosedError(f"the serial port went away ({error})")


def _other_users(name: str) -> list[str]:
    """The processes that have the device open, as far as Linux shows them to this user."""
    device, found = Path(name).resolve(), []
    for process in Path("/proc").glob("[0-9]*") if name.startswith("/") else ():
        with suppress(OSError):
            files = (each.readlink() for each in (process / "fd").iterdir())
            if process.name != str(os.getpid()) and device in files:
                program = (process / "comm").read_text("utf-8", "replace").strip()
                found.append(f"{program} (process {process.name})")
    return found


def _explain(name: str, error: Exception) -> BenchError:
    code = getattr(error, "errno", None)
    if code == errno.EACCES:
        return BenchError(f"no permission to open {name}. {PERMISSION_CURE}")
    if code in (errno.EAGAIN, errno.EBUSY):
        return BenchError(
            f"another program has {name} open. Close the terminal, logger or ModemManager"
            f" that is using it: `fuser -v {name}` names it."
        )
    if "support RFC2217" in str(error):
        return BenchError(
            f"the server at {name} does not answer in RFC 2217. If it is a raw server, write the"
            f" port as socket://{urlsplit(name).netloc}."
        )
    cure = "Check that its server is running." if "://" in name else "Check the cable and the name."
    reason = os.strerror(code) if code else str(error)
    return BenchError(f"cannot open the port {name}: {reason}. {cure}")
