"""What an agent says about itself in the handshake, and about a crash: lines of `key=value`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

PROTOCOL = 3

_RANGE = re.compile(r"([a-z]+)(\d+)-(\d+)")


def parse_fields(body: bytes) -> dict[str, str]:
    lines = body.decode("utf-8", "replace").splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def _spelled_out(names: str) -> Iterator[str]:
    """`r4-6` stands for r4, r5 and r6."""
    for name in names.split():
        if found := _RANGE.fullmatch(name):
            yield from (f"{found[1]}{n}" for n in range(int(found[2]), min(int(found[3]), 99) + 1))
        else:
            yield name


@dataclass(frozen=True)
class Hello:
    """`features` names what the agent and its port can do: see docs/protocol.md.

    `readable` is the length of the range that may stand in for a large model. `cost_unit` is
    `instructions`, `cycles` or empty. `hertz` is the core's clock after set-up, or 0 if unknown.
    `registers` are those that it checks. `unsanitized` are the functions in which it cannot see
    undefined behaviour, though it has that feature.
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
    registers: tuple[str, ...] = ()
    unsanitized: frozenset[str] = frozenset()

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
            registers=tuple(_spelled_out(fields["registers"])),
            unsanitized=frozenset(fields.get("unsanitized", "").split()),
        )

    def status_name(self, status: int) -> str:
        """`OK`, the name of a negative errno, `E<n>` for an unnamed one, or `+<n>`."""
        if status >= 0:
            return f"+{status}" if status else "OK"
        return self.errno_names.get(-status, f"E{-status}")
