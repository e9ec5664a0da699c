"""The entry point. It imports nothing until it can answer Ctrl-C with a line, not a traceback."""

import gc
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# These start no device, and macOS has all that they need.
_WITHOUT_A_DEVICE = ("judge", "report", "diff", "export-agent", "cflags", "--help", "--version")
# Imports make many objects that stay, and few cycles.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 600_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        _check_host()
        _use_utf_8()
        from npucheck.runner import _interrupts as interrupts

        interrupts.take_charge()
    except KeyboardInterrupt:
        _leave_interrupted()
    try:
        from npucheck.cli._commands import dispatch

        dispatch()
    finally:
        # Whatever else went wrong meanwhile may be the signal's doing.
        if interrupts.retire():
            _leave_interrupted()


def _check_host() -> None:
    from npucheck.core._errors import SetupError
    from npucheck.core._host import require_linux

    host: str = sys.platform
    if host == "darwin" and next(iter(sys.argv[1:]), "--help") in _WITHOUT_A_DEVICE:
        return
    try:
        require_linux()
    except SetupError as error:
        print(f"npucheck: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def _use_utf_8() -> None:
    """For paths, workers and output alike. Python can only be told so as it starts."""
    if sys.getfilesystemencoding() != "utf-8":
        command = [sys.executable, "-Xutf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
    sys.stdout, sys.stderr = _reopened(sys.stdout), _reopened(sys.stderr)


class _Output(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        """A reader that has had enough, such as `head`, costs neither the report nor the status."""
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def _reopened(stream: TextIO) -> TextIO:
    if stream not in (sys.__stdout__, sys.__stderr__) or not stream:  # Redirected, or closed.
        return stream
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(output, "utf-8", "backslashreplace", line_buffering=True)


def _leave_interrupted() -> None:
    for stream, words in ((sys.stdout, ""), (sys.stderr, "npucheck: interrupted\n")):
        try:
            print(words, end="", file=stream, flush=True)
        except OSError:  # The terminal has gone, and Python would try it again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(3)
