"""What object files, libraries and images define and need, by their symbol tables."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import BenchError
from npucheck.core._paths import cache_folder
from npucheck.core._toolchain import require_tool, run_tool, words_of
from npucheck.targets._platforms import PLATFORMS

_ENTRY = re.compile(r"^[0-9a-f ]+ ([A-Za-z]) (.+)$", re.MULTILINE)
_ENTRY_OF_A_FILE = re.compile(r"^(\w+\.o):[0-9a-f ]+ ([A-Za-z]) (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Symbols:
    """C++ names are spelled out. `functions` and `variables` include the static ones."""

    strong: frozenset[str]
    weak: frozenset[str]
    needed: frozenset[str]
    functions: frozenset[str]
    variables: frozenset[str]

    @property
    def defined(self) -> frozenset[str]:
        return self.strong | self.weak


def _listing(files: Sequence[Path | str], folder: Path | None) -> str:
    """nm is slow to start. A file in the cache is named after its content, so once is enough."""
    key = digest(repr(("symbols", files)).encode())
    cache = f"{cache_folder()}/"
    are_cached = all(str(file).startswith(cache) for file in files)
    if are_cached and (known := recall(key)):
        return known
    nm = require_tool("nm", PLATFORMS["sim"].install)
    # To load its plug-ins takes it ten times as long as the rest, and only -flto objects need them.
    bare = [f"--plugin={os.devnull}"] * all(str(file).endswith(".elf") for file in files)
    done = run_tool([nm, "--demangle", *bare, "--", *files], folder)
    if are_cached and not done.returncode:
        with suppress(BenchError):  # It may be read-only.
            remember(key, words_of(done.stdout))
    return words_of(done.stdout)


def symbols_of(files: Sequence[Path | str], folder: Path | None = None) -> Symbols:
    """The host's nm reads the tables of any processor. A file that it cannot read has none."""
    return _by_kind(_ENTRY.findall(_listing(files, folder)))


def symbols_of_each(objects: Collection[Path]) -> dict[Path, Symbols]:
    """From one run of nm. `objects` are in the cache, where they share a folder."""
    entries: dict[str, list[tuple[str, str]]] = {path.name: [] for path in objects}
    if entries:
        nm = require_tool("nm", PLATFORMS["sim"].install)
        folder = next(iter(objects)).parent
        listing = run_tool([nm, "--demangle", "--print-file-name", *entries], folder).stdout
        for file, letter, name in _ENTRY_OF_A_FILE.findall(words_of(listing)):
            entries[file].append((letter, name))
    return {path: _by_kind(entries[path.name]) for path in objects}


def _by_kind(entries: list[tuple[str, str]]) -> Symbols:
    def of_kind(letters: str) -> frozenset[str]:
        return frozenset(name for letter, name in entries if letter in letters)

    strong, weak = of_kind("TDBRGSi"), of_kind("WVCu")
    return Symbols(strong, weak, of_kind("U") - strong - weak, of_kind("TtW"), of_kind("BbDdSsGgC"))
