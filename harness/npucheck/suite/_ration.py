"""How many bytes one test may spend on a slow link.

Most cases of a declared kernel cost a few hundred, whatever their size. The dear ones have an input
with no recipe, or an output that is inexact or turns out wrong. They are sent while the test is
within its ration, so that neither they nor a broken kernel can make a run last for hours.
"""

from npucheck.session._request import Request
from npucheck.session._session import Session
from npucheck.wire._calls import RETURNED

_ALWAYS_GRANTED = 1024
_BYTES_TO_START_WITH = 16 << 10
_BYTES_FOR_EACH_CASE = 400


class Ration:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._limit = session.carried + _BYTES_TO_START_WITH

    def grant(self, request: Request) -> bool:
        runs = len(request.messages) // len(request.calls)
        outputs = [each for call in request.calls for each in call.buffers if each.flags & RETURNED]
        sent = sum(map(len, request.short_messages()))
        at_best = sent + runs * sum(each.size for each in outputs if not each.expected)
        at_worst = sent + runs * sum(each.size for each in outputs)
        granted = at_worst <= _ALWAYS_GRANTED or self._session.carried + at_best <= self._limit
        # Also for one that is refused, or a kernel with only dear cases would never get another.
        self._limit += _BYTES_FOR_EACH_CASE
        return granted
