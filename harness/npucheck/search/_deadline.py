"""Stops a user's Python that does not return.

A call only notes that it is running. A thread looks now and then, and signals the main thread,
which is the only one that Python can interrupt. The timers belong to Ctrl-C, and cost too much to
set for each call.
"""

import signal
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

_TICK_SECONDS = 0.25
# It does nothing by default, so one that comes late is harmless.
_SIGNAL = signal.SIGURG


class Overdue(BaseException):
    """Not an Exception, which the code that is stuck might catch."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class _Call(NamedTuple):
    allowed: Callable[[Any], float]
    subject: Any


class _State:
    watched_thread: int | None = None
    running: _Call | None = None
    overdue: _Call | None = None


def call_in_time(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    allowed: Callable[[Any], float],
    subject: Any,
) -> Any:
    """Raises Overdue after `allowed(subject)` seconds, not counting any wait for a processor."""
    if threading.get_ident() != _State.watched_thread:
        if threading.current_thread() is not threading.main_thread():
            return function(**arguments)
        _start_watching()
    outer = _State.running
    try:
        _State.running = _Call(allowed, subject)
        return function(**arguments)
    finally:
        _State.running = outer


def _start_watching() -> None:
    _State.watched_thread = threading.get_ident()
    signal.signal(_SIGNAL, _interrupt)
    # The thread inherits this mask, and so never takes a signal that the main thread holds back.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        threading.Thread(target=_watch, name="npucheck deadline", daemon=True).start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask - {_SIGNAL})


def _watch() -> None:
    main = threading.main_thread()
    assert main.ident
    seen, spent, clock = None, 0.0, 0.0
    while True:
        time.sleep(_TICK_SECONDS)
        if (call := _State.running) is None:
            seen = None
            continue
        before, clock = clock, time.monotonic() - _seconds_kept_waiting(main)
        # A far longer tick means that the whole process was stopped, as by Ctrl-Z.
        spent = spent + min(clock - before, 4 * _TICK_SECONDS) if call is seen else 0.0
        seen = call
        if spent > call.allowed(call.subject):
            _State.overdue = call
            signal.pthread_kill(main.ident, _SIGNAL)


def _seconds_kept_waiting(thread: threading.Thread) -> float:
    """For how long it was ready to run while others had the processors, if Linux counts that."""
    try:
        return (
            int(Path(f"/proc/self/task/{thread.native_id}/schedstat").read_text().split()[1]) / 1e9
        )
    except OSError:
        return 0.0


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    if (call := _State.running) is not None and call is _State.overdue:
        raise Overdue(call.allowed(call.subject))
