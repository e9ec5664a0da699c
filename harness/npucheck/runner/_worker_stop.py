"""Stops pytest-xdist workers in the middle of their tests, and fetches what they have found.

xdist reports a test only at its end, which in a soak may be hours away. So each worker gets a
channel of its own, on which the controller asks once and the worker answers once.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

STOP_KEY = "npucheck-stop"

_ANSWER_SECONDS = 15
_SECONDS_BETWEEN_SIGNALS = 0.25


def stop(channels: list[Any]) -> list[list[str] | None]:
    """Each worker's tallies as JSON, or None for one that did not answer in time."""
    for channel in channels:
        with suppress(OSError):
            channel.send(None)
    deadline = time.monotonic() + _ANSWER_SECONDS
    answers = []
    for channel in channels:
        try:
            answers.append(channel.receive(max(0.1, deadline - time.monotonic())))
        except (OSError, EOFError, channel.RemoteError):
            answers.append(None)
    return answers


class WorkerStop:
    """A worker's end. `asked` says that the controller wants it to stop."""

    def __init__(self) -> None:
        self.asked = False
        self._testing = threading.Lock()
        self._stoppable = False

    def listen(self, channel: Any, tallies: Callable[[], list[str]]) -> None:
        signal.signal(signal.SIGUSR1, lambda number, frame: self._stop_if_asked())

        def answer(_request: None) -> None:
            """In the thread that execnet receives on."""
            self.asked = True
            deadline = time.monotonic() + _ANSWER_SECONDS
            while time.monotonic() < deadline:
                # Again and again, since Python drops an exception in a fork or a collection.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
                if self._testing.acquire(timeout=_SECONDS_BETWEEN_SIGNALS):
                    try:
                        channel.send(tallies())
                    finally:
                        self._testing.release()
                    return

        channel.setcallback(answer)

    @contextmanager
    def testing(self) -> Iterator[None]:
        """The answer waits for the end of this block."""
        with self._testing:
            yield

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """A stop ends this block with a KeyboardInterrupt, as Ctrl-C does with one worker."""
        try:
            self._stoppable = True
            self._stop_if_asked()
            yield
        finally:
            self._stoppable = False
            if self.asked:
                # In place of whatever it was turned into on its way here.
                raise KeyboardInterrupt from None

    def _stop_if_asked(self) -> None:
        if self.asked and self._stoppable:
            raise KeyboardInterrupt
