"""A command of the user's, which runs under a guardian so that all that it starts ends with it."""

import errno
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from npucheck.targets._process import ProcessTarget

_GUARDIAN = Path(__file__).with_name("_guardian.py")
_CLEAN_UP_SECONDS = 5


class CommandTarget(ProcessTarget):
    _lifeline: socket.socket

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        about = "a command of the user's"
        super().__init__(
            command, nature="unknown", description=about, reliable=False, folder=folder
        )

    def _start(self) -> subprocess.Popen[bytes]:
        self._lifeline, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with far_end:
            guardian = [sys.executable, "-I", "-S", str(_GUARDIAN), str(far_end.fileno())]
            self._process = self._spawn([*guardian, *self._command], pass_fds=[far_end.fileno()])
        code = self._next_number(self.boot_seconds)
        if code != 0:
            self.close()
            raise OSError(code, os.strerror(code or errno.ETIMEDOUT))
        return self._process

    def _exit_status(self, seconds: float) -> int | None:
        status = self._next_number(seconds)
        # A guardian that was killed has had no time to tell.
        return super()._exit_status(seconds) if status is None else status

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_CLEAN_UP_SECONDS)
        process.kill()

    def _next_number(self, seconds: float) -> int | None:
        self._lifeline.settimeout(seconds)
        try:
            return int(self._lifeline.recv(16))
        except (TimeoutError, ValueError):
            return None
