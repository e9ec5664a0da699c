"""The lengths at which code tends to change its ways, for every API."""

# Vector widths, block sizes, and where narrow counters wrap.
EDGES = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 32768, 65536)
ANY_LENGTH = range(1, 2**17 + 1)
_LONGEST_WITH_ALL_NEIGHBOURS = 1024

# Those of real networks, and those around the width of a vector.
NETWORK_WIDTHS = (7, 8, 13, 14, 15, 16, 17, 28, 31, 32, 33, 48, 55, 56, 63, 64, 65, 112, 128, 224)
NETWORK_CHANNELS = (3, 4, 8, 16, 17, 24, 32, 64, 96, 128, 256)
NETWORK_SIDES = (7, 14, 28, 56)
# The bytes in the inputs of real models, and in the blocks in which DMA and caches move them.
FRAME_SIZES = (
    *(16, 32, 64, 128, 192, 384, 490, 512, 640, 784, 1024, 1960, 2048, 3072, 4096),
    *(8192, 96 * 96, 16384, 96 * 96 * 3, 128 * 128 * 3, 65536, 224 * 224 * 3),
)


def beside_edges(shortest: int, longest: int) -> list[int]:
    """Each edge in that range, with its neighbours."""
    lengths = (edge + step for edge in EDGES for step in (-1, 0, 1))
    return [length for length in lengths if shortest <= length <= longest]


def around_edges(longest: int = ANY_LENGTH[-1], *, sparing: bool = False) -> list[int]:
    """Each edge past the vector widths, with its neighbours. `sparing` skips the long even ones."""
    edges = (96, *(edge for edge in EDGES if edge > 96))
    lengths = [edge + step for edge in edges for step in (-1, 0, 1) if edge + step <= longest]
    if sparing:
        return [
            length for length in lengths if length <= _LONGEST_WITH_ALL_NEIGHBOURS or length % 2
        ]
    return lengths
