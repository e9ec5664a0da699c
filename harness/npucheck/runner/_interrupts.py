"""Ctrl-C, SIGTERM and SIGHUP: the first stops a command, and no other costs it its report.

After `take_charge` these signals are blocked, and so they are in any child, except within
`interruptible`. There the first becomes one KeyboardInterrupt. A timer then ticks until the block
is left, for three jobs:

- An import turns a KeyboardInterrupt into other errors, or swallows it, so it waits for its end.
- Python drops one that lands in a fork handler or a garbage-collection callback, so it is raised
  again. A run spends time in both: it forks to start QEMU, and Hypothesis times the latter.
- The build's threads see no interrupt, so their tools are killed for as long as they start any.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TICK_SECONDS = 0.02
_IMPORT_SECONDS = 3


class _State:
    asked_at: float | None = None
    grace: float | None = None  # None outside `interruptible`.
    raised = False
    answered = False
    sparing = False


def take_charge() -> None:
    """A signal that is ignored, as under nohup, stays so."""
    block()
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _on_stop)
    signal.signal(signal.SIGALRM, _tick)
    report_as_usual = sys.unraisablehook

    def raise_again(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            _State.raised = False
        else:
            report_as_usual(lost)

    sys.unraisablehook = raise_again


@contextlib.contextmanager
def interruptible(grace: float = 0) -> Iterator[None]:
    """With a `grace`, the block has that many seconds after a signal to finish by itself."""
    try:
        _State.grace, _State.raised = grace, False
        unblock()
        _tick(signal.SIGALRM, None)
        yield
    finally:
        _State.grace = None
        block()
        signal.setitimer(signal.ITIMER_REAL, 0)
        if _State.raised or (asked() and not grace):
            # In place of whatever it was turned into on its way here.
            raise KeyboardInterrupt from None


def spare_workers(sparing: bool) -> None:
    """While they have results to hand over, an interrupt does not kill this process's children."""
    _State.sparing = sparing


def asked() -> bool:
    waiting = signal.sigpending().intersection(_STOP_SIGNALS)
    return _State.asked_at is not None or _on_stop in map(signal.getsignal, waiting)


def answered() -> None:
    """The command has said how it ended, and no signal changes that now."""
    _State.answered = True


def retire() -> bool:
    """Ignore signals until the process ends. Says whether one is still to be answered."""
    unanswered = asked() and not _State.answered
    signal.setitimer(signal.ITIMER_REAL, 0)
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    return unanswered


def block() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)


def unblock() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)


def leave_to_controller() -> None:
    """For a local worker. `npucheck run` starts it with the signals blocked, and will kill it."""
    shielded = signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, ())
    if shielded:
        # Neither blocked nor ignored, since a device would inherit that.
        take_charge()
        unblock()
    elif signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        # Under plain pytest, whose controller also has the signal, and will stop this worker.
        signal.signal(signal.SIGINT, lambda number, frame: None)


def _on_stop(number: int, frame: FrameType | None) -> None:
    if _State.asked_at is None:
        _State.asked_at = time.monotonic()
        _tick(number, frame)


def _tick(_number: int, frame: FrameType | None) -> None:
    if _State.asked_at is None or _State.grace is None:
        return
    wait = _IMPORT_SECONDS if _is_importing(frame) else 0
    due = time.monotonic() >= _State.asked_at + _State.grace + wait
    try:
        if due and not _State.sparing:
            _kill_helpers()
    finally:
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)
    if due and not _State.raised:
        _State.raised = True
        raise KeyboardInterrupt


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def _kill_helpers() -> None:
    """Tools and workers, with all that they started.

    A device has a session of its own, and is left for its owner to close: its death would look
    like a crash.
    """
    import psutil

    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(child.pid) == os.getsid(0):
                child.suspend()
                for process in (child, *child.children(recursive=True)):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
