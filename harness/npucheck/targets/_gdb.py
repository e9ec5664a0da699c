"""An agent under gdb, on the sim or in QEMU.

The agent reads its requests from a file and nobody awaits its answers, so it may stand still for
any length of time.
"""

import contextlib
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from npucheck.core._errors import BenchError, SetupError
from npucheck.core._paths import FIXTURES
from npucheck.targets._open import qemu_command
from npucheck.targets._platforms import EMULATORS, PLATFORMS, VIRTUAL, install_line
from npucheck.targets._process import die_with_parent
from npucheck.targets._settings import TargetSettings
from npucheck.wire._frames import FrameReader

GDB_PACKAGES = ("gdb", "gdb-multiarch")
_LOOK_SECONDS = 0.05
_SETTINGS = (
    "set pagination off",
    "set breakpoint pending on",
    "set print thread-events off",
    # The sim's watchdog, and the signal that stands for its timer interrupt.
    "handle SIGPROF nostop noprint nopass",
    "handle SIG34 nostop noprint pass",
)


def find_gdb(target: str, kind: str) -> str:
    if kind not in VIRTUAL:
        raise SetupError(
            f"--gdb works on the sim and in QEMU, and target '{target}' is of kind '{kind}'. "
            f"Replay on one of {', '.join(VIRTUAL)}, or attach your own debugger to the device."
        )
    platform = PLATFORMS[kind]
    own = "gdb" if platform.is_host else platform.toolchain.gcc.replace("gcc", "gdb")
    if found := shutil.which(own) or shutil.which("gdb-multiarch"):
        return found
    package = "gdb" if platform.is_host else "gdb-multiarch"
    raise BenchError(
        f"--gdb on {target} needs {own} or gdb-multiarch, and neither is installed. "
        f"On Debian or Ubuntu: {install_line((package,))}"
    )


def debug(
    gdb: str,
    settings: TargetSettings,
    elf: Path,
    folder: Path,
    requests: bytes,
    approach: Sequence[str],
    show_log: Callable[[bytes], None],
) -> None:
    """Give gdb the terminal until it ends.

    `approach` are the commands that take the agent from the start of `npucheck_serve` to where the
    user takes over. They run unseen.
    """
    with _private_folder() as private, contextlib.ExitStack() as stack:
        (private / "requests").write_bytes(requests)
        qemu = None
        start = ["tbreak npucheck_serve", f"run < {private}/requests > /dev/null"]
        if settings.kind in EMULATORS:
            qemu = stack.enter_context(_halted_qemu(settings, elf, private))
            start = [f"target remote {private}/socket", start[0], "continue"]
        (private / "commands").write_text("\n".join([*_SETTINGS, *start, *approach, ""]), "utf-8")
        command = [gdb, "-quiet", "-directory", str(FIXTURES)]
        command += ["-ex", f"pipe source {private}/commands | cat > /dev/null", "-ex", "frame"]
        _attend([*command, str(elf)], folder, qemu, show_log)


@contextlib.contextmanager
def _private_folder() -> Iterator[Path]:
    """Only this user can enter it. Its name needs no quoting, and is short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="npucheck-gdb-") as name:
        handle = os.open(name, os.O_RDONLY)
        try:
            yield Path(f"/proc/{os.getpid()}/fd/{handle}")
        finally:
            os.close(handle)


@contextlib.contextmanager
def _halted_qemu(
    settings: TargetSettings, elf: Path, private: Path
) -> Iterator[subprocess.Popen[bytes]]:
    with socket.socket(socket.AF_UNIX) as listener, (private / "requests").open("rb") as requests:
        # Listening before QEMU starts, so that gdb cannot come too early.
        listener.bind(str(private / "socket"))
        listener.listen()
        stub = f"socket,id=gdb,fd={listener.fileno()},server=on,wait=off"
        qemu = subprocess.Popen(
            [*qemu_command(settings, elf), "-S", "-chardev", stub, "-gdb", "chardev:gdb"],
            stdin=requests,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Out of the reach of Ctrl-C.
            preexec_fn=die_with_parent,
        )
    with qemu:
        try:
            yield qemu
        finally:
            qemu.kill()


def _attend(
    command: Sequence[str],
    folder: Path,
    qemu: subprocess.Popen[bytes] | None,
    show_log: Callable[[bytes], None],
) -> None:
    # gdb starts the sim through SHELL, and would offer to fetch debug information from a server.
    environment = {**os.environ, "SHELL": "/bin/sh", "DEBUGINFOD_URLS": ""}
    outputs, reader = [qemu.stdout] if qemu and qemu.stdout else [], FrameReader()
    sys.stdout.flush()
    # Ctrl-C is gdb's. An ignored signal would stay so in gdb, but a handler does not.
    usual = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        with subprocess.Popen(
            command, cwd=folder, env=environment, preexec_fn=die_with_parent
        ) as gdb:
            try:
                while gdb.poll() is None:
                    for output in select.select(outputs, [], [], _LOOK_SECONDS)[0]:
                        data = os.read(output.fileno(), 1 << 16)
                        outputs = outputs if data else []
                        show_log(_log_in(data, reader))
            finally:
                gdb.kill()
    finally:
        signal.signal(signal.SIGINT, usual)


def _log_in(data: bytes, reader: FrameReader) -> bytes:
    """A line is wanted at once, though the zero byte that ends it may be long in coming."""
    items, rest = reader.feed(data), reader.flush()
    if rest.endswith(b"\n") and FrameReader().feed(rest + b"\0") == [rest]:
        items.append(rest)
    else:
        reader.feed(rest)
    return b"".join(item for item in items if isinstance(item, bytes))
