"""One message there and its answer back, a frame at a time, over a link that may lose any of them.

A frame that gets no response is not simply repeated, since it may be too long, or the agent busy.
A query follows it: a frame with no body and the same number, whose response has no body either.
Frames keep their order, so a late response comes before the query's. If the query's comes first,
the frame or its response is lost for certain, and for a call the response says which of the two.
"""

import time
from typing import TYPE_CHECKING

from npucheck.core._errors import BenchError
from npucheck.link._errors import CHANGED_BYTES, CrashedError, LostError
from npucheck.link._pieces import LENGTHS, NoiseMeter, Pieces
from npucheck.wire._frames import FRAMING, LARGEST_FRAME, Frame, Kind
from npucheck.wire._hello import Hello, parse_fields

if TYPE_CHECKING:
    from npucheck.link._link import Link

# How long the link may stay quiet, beyond the bytes' own time, before a query. One that has lost a
# frame is likelier to have lost another than to be waiting for a slow call.
# The wait doubles from the first of these to the second.
_QUERY_SECONDS = (0.1, 1.0)
_LOSSY_QUERY_SECONDS = (0.02, 0.1)
_REBOOT_SECONDS = 0.002
# The line counts as quiet after this long, on top of its delay and the time of a short response.
_QUIET_SECONDS = 0.003
_SHORT_RESPONSE = 24
_LONGEST_DELAY_SECONDS = 0.25
_PAST_ANY_ANSWER = 1 << 30
_MOST_LOSSES_IN_A_ROW = 60
_STALLS_WORTH_A_WORD = 10


class Retransmitter:
    def __init__(self, link: "Link") -> None:
        self._link = link
        self._target = link.target
        self._requests, self._answers = Pieces(), Pieces()
        self._noise = NoiseMeter()
        self._limits_told: set[Pieces] = set()
        self._losses_in_a_row = self._stalls = 0
        self._has_lost = False
        # The longest piece that the agent sends now.
        self._agents_piece = LENGTHS[-1]
        rate = self._target.bytes_per_second
        self._byte_seconds = 1 / rate if rate else 0
        # The least that a round trip has taken beyond its bytes' own time.
        self._delay: float | None = None
        # What the last call took, without its bytes' own time. 0 if a loss has hidden that.
        self.call_seconds = 0.0

    def greet(self) -> bytes:
        self._losses_in_a_row = 0
        return self._fetch(self._say_hello(), self._target.boot_seconds)

    def ask_for_reboot(self) -> None:
        """Raises LostError, with `rebooted` once a stranger's answer shows that it happened."""
        # Repeating the request does no harm: the rebooted agent takes it for a stranger's.
        frame = self._link.frame(Kind.REBOOT)
        self._exchange(frame, frame, self._target.boot_seconds)

    def carry(self, kind: Kind, message: bytes, hello: Hello, seconds: float) -> bytes:
        """The answer, for which the device has `seconds`."""
        sent = 0
        while True:
            piece = message[sent : sent + min(self._requests.length, hello.frame_size)]
            is_last = sent + len(piece) == len(message)
            frame = self._link.frame(kind if is_last else Kind.PUT, sent, piece)
            # To an agent that has made the call this is a repeat, and it gives the answer's size.
            query = frame._replace(kind=Kind.PUT, body=b"") if is_last else _query_after(frame)
            started = time.monotonic()
            response = self._exchange(frame, query, seconds)
            carrying = (len(piece) + len(response.body)) * self._byte_seconds
            self.call_seconds = time.monotonic() - started - carrying if response.body else 0
            if response.kind == Kind.CRASHED:
                return self._fetch(response, seconds)
            if not (response.word if is_last else response.kind == Kind.TAKEN):
                self._note_loss(self._requests, len(piece))
                continue
            self._note_arrival(self._requests, len(piece))
            if is_last:
                self._note_piece(response, response.word)
                return self._fetch(response, seconds)
            sent += len(piece)

    def _say_hello(self) -> Frame:
        """Sets the length of the agent's pieces, and returns the first piece of its greeting."""
        for _ in range(_MOST_LOSSES_IN_A_ROW):
            self._agents_piece = LARGEST_FRAME if self._target.reliable else self._answers.length
            frame = self._link.frame(Kind.HELLO, self._agents_piece)
            response = self._exchange(frame, _query_after(frame), self._target.boot_seconds)
            if response.kind == Kind.STRANGER:
                continue
            if response.kind == Kind.CRASHED or self._note_piece(response, response.word):
                return response
        raise LostError("the agent takes no greeting")

    def _fetch(self, response: Frame, seconds: float) -> bytes:
        """The whole of the answer that `response` begins, or gives the size of."""
        size, whole, has_crashed = response.word, response.body, response.kind == Kind.CRASHED
        while len(whole) < min(size, LARGEST_FRAME):
            limit = b""
            if self._has_lost:
                self._agents_piece = self._answers.length
                limit = self._agents_piece.to_bytes(2, "little")
            frame = self._link.frame(Kind.GET, len(whole), limit)
            response = self._exchange(frame, _query_after(frame), seconds)
            if response.kind == Kind.CRASHED and not has_crashed:
                size, whole, has_crashed = response.word, b"", True
            elif response.word != size:
                raise LostError("the agent has lost its answer, so its memory may be corrupt")
            elif self._note_piece(response, size - len(whole)):
                whole += response.body
        if has_crashed:
            raise CrashedError(parse_fields(whole))
        return whole

    def _note_piece(self, response: Frame, left: int) -> bool:
        """Whether the piece came that was due, of an answer that has `left` bytes to go."""
        if response.body:
            self._note_arrival(self._answers, len(response.body))
        else:
            self._note_loss(self._answers, min(left, self._agents_piece, LENGTHS[-1]))
        return bool(response.body)

    def _note_loss(self, pieces: Pieces, length: int) -> None:
        pieces.lost(length)
        self._has_lost = True
        self._link.traffic.retries += 1
        self._losses_in_a_row += 1
        if self._losses_in_a_row >= _MOST_LOSSES_IN_A_ROW:
            raise BenchError(
                f"the link lost the same piece {self._losses_in_a_row} times, at last in a frame "
                f"of {length + FRAMING} bytes, though the agent answers shorter ones. "
                f"{CHANGED_BYTES} {self._target.link_advice()}"
            )

    def _note_arrival(self, pieces: Pieces, length: int) -> None:
        self._losses_in_a_row = 0
        if figures := self._noise.figures_after(length, pieces.arrived(length)):
            self._link.warn(
                f"The link is poor: {figures}. Verdicts are not affected, but the run is slower, "
                f"and goes on in shorter frames. {self._target.link_advice()}"
            )
        if pieces.has_met_a_limit and pieces not in self._limits_told:
            self._limits_told.add(pieces)
            way = "to" if pieces is self._requests else "from"
            self._link.warn(
                f"The link loses long frames {way} the device, but those of "
                f"{pieces.length + FRAMING} bytes get through, so the run goes on in those, more "
                "slowly. Look for a small buffer in the USB bridge or the firmware's UART driver."
            )

    def _exchange(self, frame: Frame, query: Frame, seconds: float) -> Frame:
        """The response to `frame`, or else to one of the queries that follow it."""
        link = self._link
        longest_response = (min(self._agents_piece, LENGTHS[-1]) + FRAMING) * self._byte_seconds
        patience, most_patience = _LOSSY_QUERY_SECONDS if self._has_lost else _QUERY_SECONDS
        patience = _REBOOT_SECONDS if frame.kind == Kind.REBOOT else patience
        data, queries, has_stalled = frame.encode(), 0, False
        started = time.monotonic()
        deadline = started + seconds + 4 * (len(data) * self._byte_seconds + longest_response)
        while True:
            link.write(data)
            sent_at = time.monotonic() + len(data) * self._byte_seconds
            give_up_at = min(deadline, sent_at + longest_response + patience + self._round_trip)
            response = link.response(frame, give_up_at)
            if response and response.body:
                self._note_stall(has_stalled)
            if response and not queries:
                self._note_delay(time.monotonic() - sent_at, response)
                return response
            if response and queries == 1 and not response.body:
                return response
            if time.monotonic() >= give_up_at:
                patience = min(2 * patience, most_patience)
                has_stalled |= link.reader.is_in_a_frame
            # Also after a late response: a query may have left half a frame behind.
            late = self._clear_line(frame, 0 if response else sent_at)
            if response := response or late:
                return response
            if time.monotonic() >= deadline:
                link.log_last_words()
                raise LostError(f"no answer within {seconds:.0f} s", silent=True)
            # Only a HELLO makes an agent reboot that an earlier host has left at a crash.
            is_repeated = frame.kind == Kind.HELLO and link.met_crashed_agent
            data, queries = (frame if is_repeated else query).encode(), queries + 1
            link.while_waiting(time.monotonic() - started)

    def _note_stall(self, has_stalled: bool) -> None:
        """Of answers that begin in time and end only after a query."""
        if self._stalls >= _STALLS_WORTH_A_WORD:
            return
        self._stalls = self._stalls + 1 if has_stalled else 0
        if self._stalls == _STALLS_WORTH_A_WORD:
            self._has_lost = True
            self._link.warn(
                f"The link is slow: {self._stalls} answers in a row stopped short, and ended only "
                "when the agent sent more. Check that `baud` is the link's real rate, and that "
                "neither the port's `write` nor a bridge holds back the last bytes."
            )

    @property
    def _round_trip(self) -> float:
        return 2 * (self._delay or 0)

    def _note_delay(self, seconds: float, response: Frame) -> None:
        least = _LONGEST_DELAY_SECONDS if self._delay is None else self._delay
        self._delay = max(0, min(least, seconds - len(response.body) * self._byte_seconds))

    def _clear_line(self, asked: Frame, busy_until: float) -> Frame | None:
        """End any half frame in the agent, and let it complain. Returns a response that comes.

        A polled UART loses input while it sends. If the next frame's first byte set off the
        complaint, that frame would be cut short in its turn, and so would every one after it.
        """
        if self._target.reliable:
            return None
        response = self._await_quiet(asked, busy_until)
        self._link.write(b"\0")
        later = self._await_quiet(asked, 0)
        return response or later

    def _await_quiet(self, asked: Frame, busy_until: float) -> Frame | None:
        link = self._link
        quiet = _QUIET_SECONDS + _SHORT_RESPONSE * self._byte_seconds + self._round_trip
        since = max(busy_until, time.monotonic())
        # A device that never stops logging must not hold up the retry.
        latest = since + 4 * quiet + LENGTHS[-1] * self._byte_seconds
        response = None
        while (left := min(since + quiet, latest) - time.monotonic()) > 0:
            if link.receive(left):
                since = max(busy_until, time.monotonic())
            while link.arrived:
                found = link.response(asked, 0)
                response = response or found
        return response


def _query_after(frame: Frame) -> Frame:
    """A request that any agent refuses, and that changes nothing."""
    return frame._replace(kind=Kind.GET, word=_PAST_ANY_ANSWER, body=b"")
