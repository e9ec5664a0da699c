"""`_guardian.py SOCKET COMMAND...` runs the command, and outlives npucheck to end all of it.

Linux hands it every orphan among the command's descendants, even one that has left its session.
The socket closes when npucheck ends, however it ends. On it go the errno of the start, or 0, and
later the command's exit status. It runs with no packages, so it imports nothing of npucheck.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)


def _tell(lifeline: int, number: int) -> None:
    with suppress(OSError):
        os.write(lifeline, b"%d" % number)


def _reap(lifeline: int, command: int) -> None:
    """Returns when no descendant is left."""
    with suppress(ChildProcessError):
        while True:
            child, status = os.wait()
            if child == command:
                _tell(lifeline, os.waitstatus_to_exitcode(status))


def _kill_children() -> None:
    for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(name), signal.SIGKILL)


def _guard(lifeline: int, command: list[str]) -> None:
    _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(each, lambda *_: sys.exit(1))
    try:
        started = subprocess.Popen(
            command,
            start_new_session=True,
            preexec_fn=lambda: _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        _tell(lifeline, error.errno or 1)
        return
    _tell(lifeline, 0)
    reaper = threading.Thread(target=_reap, args=(lifeline, started.pid), daemon=True)
    reaper.start()
    try:
        # The pipes are the command's alone, so that their closing is its doing.
        os.closerange(0, 3)
        with suppress(OSError):
            os.read(lifeline, 1)
    finally:
        # One that runs as another user cannot be killed.
        deadline = time.monotonic() + 3
        while reaper.is_alive() and time.monotonic() < deadline:
            _kill_children()
            reaper.join(0.01)


if __name__ == "__main__":
    _guard(int(sys.argv[1]), sys.argv[2:])
