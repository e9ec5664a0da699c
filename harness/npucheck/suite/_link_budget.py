"""How many bytes one test may spend on a slow link.

Most cases cost a few hundred, whatever their size. The dear ones have an input
with no recipe, or an output that is inexact or turns out wrong. They are sent while the test is
within its budget, so that neither they nor a broken kernel can make a run last for hours. Beyond
it, those of middling size are sent as far as it takes to leave the kernel enough cases for a pass.
"""

from npucheck.session._request import Request
from npucheck.session._session import Session
from npucheck.wire._calls import RETURNED

_ALWAYS_GRANTED = 1024
_GRANTED_IF_NEEDED = 4096
# A pass needs half, and cases are skipped for other reasons too.
_LEAST_SHARE_GRANTED = 0.6
_BYTES_TO_START_WITH = 16 << 10
_BYTES_FOR_EACH_CASE = 400


class LinkBudget:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._limit = session.carried + _BYTES_TO_START_WITH
        self._asked = self._granted = 0

    def allows(self, request: Request) -> bool:
        runs = len(request.messages) // len(request.calls)
        outputs = [each for call in request.calls for each in call.buffers if each.flags & RETURNED]
        sent = sum(map(len, request.short_messages()))
        at_best = sent + runs * sum(each.most_returned for each in outputs if not each.expected)
        at_worst = sent + runs * sum(each.most_returned for each in outputs)
        is_needed = self._granted < _LEAST_SHARE_GRANTED * self._asked
        most = _GRANTED_IF_NEEDED if is_needed else _ALWAYS_GRANTED
        granted = at_worst <= most or self._session.carried + at_best <= self._limit
        self._asked += 1
        if granted:
            self._granted += 1
        # Also for one that is refused, or a kernel with only dear cases would never get another.
        self._limit += _BYTES_FOR_EACH_CASE
        return granted
