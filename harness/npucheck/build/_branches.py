"""Every branch of a traced image, and where it is in the sources."""

import bisect
import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npucheck.build._units import OUR_PREFIX
from npucheck.config._user_paths import without_local_paths
from npucheck.core._cache import digest, recall, remember
from npucheck.core._toolchain import require_tool, run_tool, scratch_folder, words_of
from npucheck.targets._platforms import PLATFORMS, Platform

_CALLBACK = "__sanitizer_cov_trace_pc"
_SYMBOL = np.dtype(
    [("name", "<u4"), ("value", "<u4"), ("size", "<u4"), ("info", "u1"), ("rest", "V3")]
)
_WIDE_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("rest", "V3"), ("value", "<u8"), ("size", "<u8")]
)
_FUNCTION = 2
_FRAME = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")
_NOT_THE_USERS = re.compile(rf"^(/usr/(include|lib)|\?)|(^|/)({OUR_PREFIX}|newlib|picolibc)/")
_ADDRESS = re.compile(r"^0x[0-9a-f]+\n", re.MULTILINE)


class Branch(NamedTuple):
    """`number` tells apart those of one line. All copies of an inlined branch are the same one."""

    file: str
    line: int
    function: str
    number: int


class BranchMap:
    """Paths are from `folder`. It leaves out the branches in the toolchain's headers."""

    def __init__(self, elf: Path, folder: Path) -> None:
        key = digest(f"lines {elf.name} {folder}".encode(errors="replace"))
        if not (note := recall(key)):
            remember(key, note := json.dumps(_read(elf, folder)))
        self._calls, places = json.loads(note)
        self._branches = [Branch(*each) if each else None for each in places]

    @property
    def branches(self) -> set[Branch]:
        return set(filter(None, self._branches))

    def at(self, addresses: Iterable[int]) -> set[Branch]:
        """Of a trace, where each address is just past its callback's call."""
        places = (bisect.bisect_left(self._calls, address) - 1 for address in addresses)
        return set(filter(None, (self._branches[place] for place in places if place >= 0)))


class CodeMap:
    """Which branches lie near an address. It needs no debug information, and so is quick."""

    def __init__(self, elf: Path) -> None:
        key = digest(f"code {elf.name}".encode())
        if not (note := recall(key)):
            remember(key, note := json.dumps(_layout_of(elf)[:2]))
        self._calls, self._functions = json.loads(note)

    def number_of(self, address: int) -> int:
        """Of the branch that holds the address, in the image's order."""
        return bisect.bisect_left(self._calls, address) - 1

    def function_at(self, address: int) -> range:
        """The numbers of its branches."""
        place = bisect.bisect_right(self._functions, address)
        start, end = (
            [0, *self._functions[place - 1 : place]][-1],
            [*self._functions[place : place + 1], 2**64][0],
        )
        return range(self.number_of(start) + 1, self.number_of(end) + 1)


def _read(elf: Path, folder: Path) -> tuple[list[int], list[Branch | None]]:
    calls, functions, platform = _layout_of(elf)
    if not calls:
        return [], []
    with scratch_folder() as scratch:
        (scratch / "calls").write_text("\n".join(map(hex, calls)))
        tool = require_tool(platform.toolchain.addr2line, platform.install)
        options = "--addresses", "--functions", "--inlines", "--demangle"
        said = run_tool([tool, *options, "--exe", elf, f"@{scratch / 'calls'}"])
    copies, branches = Counter[tuple[int, str]](), list[Branch | None]()
    for call, frames in zip(calls, _ADDRESS.split(words_of(said.stdout))[1:], strict=False):
        # Each file has its own copy of a header's function.
        chain = (
            bisect.bisect(functions, call),
            re.sub(r" \(discriminator \d+\)", "", frames.strip()),
        )
        copies[chain] += 1
        function, place, *_ = frames.splitlines()
        branches.append(_branch(function, place, folder, copies[chain]))
    return calls[: len(branches)], branches


def _branch(function: str, place: str, folder: Path, number: int) -> Branch | None:
    found = _FRAME.fullmatch(place)
    if not found or _NOT_THE_USERS.search(found[1]) or found[2] in ("0", "?"):
        return None
    file = without_local_paths(os.path.normpath(found[1]), folder).removeprefix("./")
    return Branch(file, int(found[2]), function.partition("(")[0] or function, number)


def _layout_of(elf: Path) -> tuple[list[int], list[int], Platform]:
    """The addresses of the callback's calls, and of the functions.

    The calls are among the relocations that the linker kept, which pyelftools is slow to list.
    """
    from elftools.elf.elffile import ELFFile

    with elf.open("rb") as file:
        image = ELFFile(file)
        file.seek(18)
        machine = int.from_bytes(file.read(2), "little")
        is_wide = image.elfclass == 64
        word, index_shift = ("<u8", 32) if is_wide else ("<u4", 8)
        symbols: Any = image.get_section_by_name(".symtab")
        table = np.frombuffer(symbols.data(), _WIDE_SYMBOL if is_wide else _SYMBOL)
        # The lowest bit marks Thumb code.
        functions = np.unique(table["value"][table["info"] & 15 == _FUNCTION] >> 1 << 1).tolist()
        strings = image.get_section(symbols["sh_link"]).data()
        offsets = [each.start() for each in re.finditer(f"{_CALLBACK}\0".encode(), strings)]
        callback, calls = np.flatnonzero(np.isin(table["name"], offsets)), set()
        for section in image.iter_sections():
            if section["sh_type"] in ("SHT_REL", "SHT_RELA") and "debug" not in section.name:
                width = section["sh_entsize"] // np.dtype(word).itemsize
                entries = np.frombuffer(section.data(), word).reshape(-1, width)
                if image.get_section(section["sh_link"]).name == symbols.name:
                    calls.update(
                        entries[np.isin(entries[:, 1] >> index_shift, callback), 0].tolist()
                    )
    platforms = (each for each in PLATFORMS.values() if each.toolchain.elf_machine == machine)
    return sorted(calls), functions, next(platforms, PLATFORMS["sim"])
