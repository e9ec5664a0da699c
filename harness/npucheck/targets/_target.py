"""What the harness needs from any place where an agent runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal


class StreamClosedError(Exception):
    """The other end of the byte stream has gone. The message says how."""

    def __init__(self, how: str, *, killed: bool = False) -> None:
        super().__init__(how)
        self.killed = killed


class Target(ABC):
    """A byte stream to an agent, and the means to bring it back. Making one does no I/O."""

    nature: Literal["simulated", "emulated", "silicon", "unknown"]
    # For reports, so it holds no local path, host name or serial number.
    description: str
    # True for the pipes of a process of our own, which lose nothing: requests may then overlap.
    # Any other link gets one small frame at a time, and retries.
    reliable: bool = False
    # Of a UART, which makes the cases smaller and the deadlines longer.
    bytes_per_second: float | None = None
    # False where `bring_up` has no way to restart a running agent.
    can_restart: bool = True
    # How long a handshake may take after each step of `bring_up`.
    boot_seconds: float = 3.0
    # What to try when no agent answers.
    advice: str = ""

    @abstractmethod
    def bring_up(self, *, restart: bool) -> Iterator[str]:
        """Try ever stronger ways to get a running agent, yielding the name of each once it is done.

        The caller stops as soon as the right build answers a handshake. With `restart`, an agent
        that is running now is not good enough. Raises BenchError when the bench itself is at fault.
        """

    @abstractmethod
    def read(self, seconds: float) -> bytes:
        """What has arrived, waiting at most `seconds` for it. May raise StreamClosedError."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Send or queue all of `data`, within a deadline. May raise StreamClosedError."""

    @abstractmethod
    def close(self) -> None:
        """Release everything. Safe at any time, and more than once."""

    def likely_cause(self) -> str:
        """A sentence on what is seen to be wrong with the link, if anything is."""
        return ""

    def link_advice(self) -> str:
        """What to try when the link loses many frames."""
        return "Check that nothing else writes to the agent's output, or reads its input."

    def printed(self, *, whole: bool) -> bytes:
        """Log that `read` found outside the stream: its finished lines, or the `whole` of it."""
        return b""

    def busy_seconds(self) -> float:
        """The processor time that a process has used."""
        return 0

    def post_mortem(self) -> dict[str, int]:
        """Of a silent device, those of `pc`, `lr`, `cfsr`, `hfsr`, `address` that can be read."""
        return {}
