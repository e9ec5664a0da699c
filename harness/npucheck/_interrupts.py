"""Makes sure that one Ctrl-C stops a run."""

import signal
import sys

_RESEND_SECONDS = 0.01


def resend_lost_interrupts() -> None:
    """Python drops an interrupt that lands in a fork handler or a garbage-collection callback.

    A run spends much time in both: it forks at each restart, and Hypothesis times the collector.
    """
    report_as_usual = sys.unraisablehook

    def resend(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            # By a timer, since one raised here would be dropped too.
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, _RESEND_SECONDS)
        else:
            report_as_usual(lost)

    sys.unraisablehook = resend
