"""What an image for bare metal takes of its chip's flash and RAM."""

from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from npucheck.targets._image import read_segments


def footprint_lines(elf: Path) -> Iterator[str]:
    segments = read_segments(elf)
    used = sum(len(each.data) for each in segments if not each.is_filler)
    filler = sum(len(each.data) for each in segments if each.is_filler)
    more = f", and {filler:,} of filler that stands in for a large model" if filler else ""
    yield f"Flash: {used:,} bytes{more}"

    with elf.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        at = {each.name: each["st_value"] for each in table.iter_symbols()}
    # The names are those of sections.ld, in their order in RAM.
    edges = ("stack_bottom", "stack_top", "heap_start", "heap_end", "free_end")
    bottom, top, heap, free, end = (at[f"npucheck_{edge}"] for edge in edges)
    yield (
        f"RAM: {heap - top:,} bytes of variables, {top - bottom:,} of stack and {free - heap:,} of "
        f"heap. That leaves {end - free:,} of {end - bottom:,} for cases"
    )
