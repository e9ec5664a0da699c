"""The entry point. It imports nothing until it can answer Ctrl-C with a line, not a traceback."""

import io
import os
import sys

# These start no device, and macOS has all that they need.
_WITHOUT_A_DEVICE = ("judge", "report", "diff", "export-agent", "cflags", "--help", "--version")


def main() -> None:
    try:
        _check_host()
        _use_utf_8()
        from npucheck.suite import _interrupts as interrupts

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
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _leave_interrupted() -> None:
    for stream, words in ((sys.stdout, ""), (sys.stderr, "npucheck: interrupted\n")):
        try:
            print(words, end="", file=stream, flush=True)
        except OSError:  # The terminal has gone, and Python would try it again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(3)
