"""The lengths at which code tends to change its ways, for every API."""

# Vector widths, block sizes, and where narrow counters wrap.
EDGES = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 32768, 65536)
ANY_LENGTH = range(1, 2**17 + 1)
_LONGEST_WITH_ALL_NEIGHBOURS = 1024


def around_edges(longest: int = ANY_LENGTH[-1], *, sparing: bool = False) -> list[int]:
    """Each edge past the vector widths, with its neighbours. `sparing` skips the long even ones."""
    edges = (96, *(edge for edge in EDGES if edge > 96))
    lengths = [edge + step for edge in edges for step in (-1, 0, 1) if edge + step <= longest]
    if sparing:
        return [
            length for length in lengths if length <= _LONGEST_WITH_ALL_NEIGHBOURS or length % 2
        ]
    return lengths
