"""What an agent says about itself in the handshake, and about a crash: lines of `key=value`."""

from collections.abc import Mapping
from dataclasses import dataclass

PROTOCOL = 1


def parse_fields(body: bytes) -> dict[str, str]:
    lines = body.decode("utf-8", "replace").splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


@dataclass(frozen=True)
class Hello:
    """`features` names what the agent and its port can do: see docs/protocol.md.

    `readable` is the length of the range that may stand in for a large model. `cost_unit` is
    `instructions`, `cycles` or empty. `hertz` is the core's clock after set-up, or 0 if unknown.
    """

    protocol: int
    build_id: str
    port: str
    apis: tuple[str, ...]
    symbols: frozenset[str]
    features: frozenset[str]
    errno_names: Mapping[int, str]
    frame_size: int
    arena_size: int
    readable: int
    cost_unit: str
    hertz: int = 0

    @classmethod
    def decode(cls, body: bytes) -> "Hello":
        """Raises KeyError or ValueError if `body` is not a greeting."""
        fields = parse_fields(body)
        errno_pairs = (pair.split(":") for pair in fields["errno"].split())
        return cls(
            protocol=int(fields["protocol"]),
            build_id=fields["build"],
            port=fields["port"],
            apis=tuple(fields["apis"].split()),
            symbols=frozenset(fields["symbols"].split()),
            features=frozenset(fields["features"].split()),
            errno_names={int(number): name for name, number in errno_pairs},
            frame_size=int(fields["frame"]),
            arena_size=int(fields["arena"]),
            readable=int(fields["readable"]),
            cost_unit=fields["cost"],
            hertz=int(fields.get("hertz", 0)),
        )

    def status_name(self, status: int) -> str:
        """`OK`, the name of a negative errno, `E<n>` for an unnamed one, or `+<n>`."""
        if status >= 0:
            return f"+{status}" if status else "OK"
        return self.errno_names.get(-status, f"E{-status}")
