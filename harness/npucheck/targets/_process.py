"""Targets that are a child process speaking on its standard streams: sim, QEMU and commands."""

import contextlib
import ctypes
import fcntl
import os
import select
import signal
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from npucheck.core._errors import BenchError
from npucheck.targets._target import StreamClosedError, Target

_PIPE_BYTES = 1 << 20
_READ_BYTES = 1 << 16
_EXIT_SECONDS = 0.5
_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None)


def die_with_parent() -> None:
    """Have Linux kill this process when its parent ends, even by SIGKILL."""
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class ProcessTarget(Target):
    """Its standard error counts as log."""

    boot_seconds = 15.0

    def __init__(
        self,
        command: Sequence[str],
        *,
        nature: Literal["simulated", "emulated", "unknown"],
        description: str,
        reliable: bool,
        folder: Path | None = None,
    ) -> None:
        self.nature = nature
        self.description = description
        self.reliable = reliable
        self._command = command
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._spare: subprocess.Popen[bytes] | None = None
        self._exiting: subprocess.Popen[bytes] | None = None
        self._to_agent = self._from_agent = self._errors = -1
        self._printed = b""
        self._backlog: deque[memoryview] = deque()

    def bring_up(self, *, restart: bool) -> Iterator[str]:
        spare, self._spare = self._spare, None
        try:
            if spare:
                self._let_go()
            else:
                self.close()
            self._process = spare or self._start()
            spare = None
            if restart and self.nature == "simulated":
                # A sanitized program takes long to start, so the next one does that meanwhile.
                self._spare = self._start()
        except OSError as error:
            raise BenchError(f"cannot start {self._command[0]}: {error.strerror}") from None
        finally:
            self._spare = self._spare or spare
        assert self._process.stdin
        assert self._process.stdout
        self._to_agent = self._process.stdin.fileno()
        self._from_agent = self._process.stdout.fileno()
        assert self._process.stderr
        self._errors, self._printed = self._process.stderr.fileno(), b""
        os.set_blocking(self._to_agent, False)
        for pipe in (self._to_agent, self._from_agent, self._errors):
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        yield f"starting {Path(self._command[0]).name}"

    def _let_go(self) -> None:
        """The process exits meanwhile, and is reaped at the next restart."""
        earlier, self._exiting, self._process = self._exiting, self._process, None
        self._backlog.clear()
        if self._exiting and self._exiting.stdin:
            self._exiting.stdin.close()
        if earlier:
            self._end(earlier)

    def _start(self) -> subprocess.Popen[bytes]:
        # A `preexec_fn` takes a whole fork, which is too slow for the sim's start before each test.
        if self.nature == "simulated":
            return self._spawn([*self._command, "--die-with-parent"])
        return self._spawn(self._command, preexec_fn=die_with_parent)

    def _spawn(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # In a session of its own it misses Ctrl-C, which would look like a crash.
            start_new_session=True,
            **options,
        )

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        # QEMU ignores SIGTERM while it waits for input.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def _exit_status(self, seconds: float) -> int | None:
        assert self._process
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def read(self, seconds: float) -> bytes:
        poll = select.poll()
        poll.register(self._from_agent, select.POLLIN)
        if self._errors >= 0:
            poll.register(self._errors, select.POLLIN)
        if self._backlog:
            poll.register(self._to_agent, select.POLLOUT)
        ready = dict(poll.poll(1000 * seconds))
        if self._to_agent in ready:
            self.write(b"")
        if self._errors in ready:
            text = os.read(self._errors, _PIPE_BYTES)
            self._printed = (self._printed + text)[-_PIPE_BYTES:]
            self._errors = self._errors if text else -1
        if self._from_agent not in ready:
            return b""
        data = os.read(self._from_agent, _READ_BYTES)
        if not data:
            raise self._ending()
        return data

    def printed(self, *, whole: bool) -> bytes:
        end = len(self._printed) if whole else self._printed.rfind(b"\n") + 1
        text, self._printed = self._printed[:end], self._printed[end:]
        return text

    def busy_seconds(self) -> float:
        assert self._process
        fields = Path(f"/proc/{self._process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def write(self, data: bytes) -> None:
        """Never waits: what the pipe has no room for goes out during `read`."""
        if data:
            self._backlog.append(memoryview(data))
        try:
            while self._backlog:
                first = self._backlog[0]
                self._backlog[0] = first[os.write(self._to_agent, first) :]
                if self._backlog[0]:
                    break
                self._backlog.popleft()
        except BlockingIOError:
            pass
        except BrokenPipeError:
            # Reading goes on to the end, since the last words may explain it.
            self._backlog.clear()

    def close(self) -> None:
        processes = self._spare, self._process, self._exiting
        self._spare = self._process = self._exiting = None
        self._backlog.clear()
        with contextlib.ExitStack() as stack:
            for process in filter(None, processes):
                stack.callback(self._end, process)

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        # At the end of its input an agent exits by itself, and may have last words.
        process.stdin.close()
        try:
            select.select([process.stdout], [], [], _EXIT_SECONDS)
        finally:
            self._stop(process)
            process.stdout.close()
            process.stderr.close()
            process.wait()

    def _ending(self) -> StreamClosedError:
        status = self._exit_status(_EXIT_SECONDS)
        if status is None:
            return StreamClosedError("the process closed its output")
        if status < 0:
            killed = -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
            return StreamClosedError(
                f"the process ended: {signal.strsignal(-status)}", killed=killed
            )
        return StreamClosedError(f"the process exited with status {status}")
