"""A second device, which runs the traced build and tells what each call did. It judges nothing."""

import struct
from collections.abc import Sequence
from pathlib import Path

from npucheck.build._branches import CodeMap
from npucheck.config._config import Config
from npucheck.core._errors import BenchError
from npucheck.link._errors import CrashedError, LostError
from npucheck.link._link import Link
from npucheck.session._request import Request
from npucheck.targets._open import make_target
from npucheck.wire._calls import encode_call, with_deadline
from npucheck.wire._traces import Trace, crashed_trace, decode_trace, joined, trailer

MOST_STEPS = 200_000_000
# Only for a call that hangs outside the traced code, since steps are what is limited.
_SECONDS = 30


class Tracer:
    """It starts on first use, and again after `close`. Raises BenchError if it cannot."""

    def __init__(self, config: Config, target: str, elf: Path) -> None:
        self._link = Link(make_target(config.target(target), elf, config.folder), elf.stem)
        self.code = CodeMap(elf)
        self._is_up = self._is_used = False
        self._booted: set[str] = set()

    def close(self) -> None:
        self._is_up = self._is_used = False
        self._link.target.close()

    def reboot(self) -> None:
        """Before the next call, so that nothing depends on those so far."""
        self._is_up = False

    def trace(
        self,
        requests: Sequence[Request],
        *,
        operands: bool = False,
        tables: Sequence[int] = (),
        most_steps: int = MOST_STEPS,
    ) -> list[Trace]:
        """One for each of `requests`, which any session of the same target has prepared.

        A call is stopped after `most_steps`, and has then crashed. So has one that does not fit.
        """
        ending, traces = trailer(most_steps, tables, operands=operands), list[Trace]()
        while len(traces) < len(requests):
            self._start()
            rest = requests[len(traces) :]
            for counts in [self._post(each, ending) for each in rest]:
                traces.append(self._collect(*counts))
                if not self._is_up:
                    break
        return traces

    def _start(self) -> None:
        if self._is_up:
            return
        try:
            self._link.connect(restart=self._is_used)
        except CrashedError:
            raise BenchError("the traced build fails at boot") from None
        self._is_up = self._is_used = True
        self._booted.clear()

    def _post(self, request: Request, ending: bytes) -> tuple[int, int]:
        """The counts of the boot calls that were posted, and of its own."""
        link, api = self._link, request.client._api.name
        if request.memory > link.hello.arena_size:
            return 0, 0
        boot = [] if api in self._booted else request.client._boot_calls()
        self._booted.add(api)
        messages = [encode_call(call, link.hello.apis.index(api), 0) for call in boot]
        for message in (*messages, *request.messages[: len(request.calls)]):
            link.post(with_deadline(message, _SECONDS) + ending)
        return len(boot), len(request.calls)

    def _collect(self, boot_calls: int, calls: int) -> Trace:
        parts = []
        try:
            for _ in range(boot_calls + calls):
                parts.append(decode_trace(self._link.collect(_SECONDS + 2)))
        except CrashedError as error:
            self._is_up = False
            parts.append(crashed_trace(error.fields.get("branches", "")))
        except (LostError, ValueError, struct.error):
            self.close()
            parts.append(Trace([], crashed=True))
        return joined(parts)
