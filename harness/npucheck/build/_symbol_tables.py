"""The symbols of many object files, from one run of nm, which takes long to load its plugins."""

import re
from collections.abc import Collection
from pathlib import Path

from npucheck.build._symbols import Symbols
from npucheck.core._toolchain import require_tool, run_tool, words_of
from npucheck.targets._platforms import PLATFORMS

_ENTRY = re.compile(r"^(\w+\.o):[0-9a-f ]+ ([A-Za-z]) (.+)$", re.MULTILINE)


def symbols_of_each(objects: Collection[Path]) -> dict[Path, Symbols]:
    """`objects` are in the cache, where they share a folder."""
    entries: dict[str, list[tuple[str, str]]] = {path.name: [] for path in objects}
    if entries:
        nm = require_tool("nm", PLATFORMS["sim"].install)
        folder = next(iter(objects)).parent
        listing = run_tool([nm, "--demangle", "--print-file-name", *entries], folder).stdout
        for file, letter, name in _ENTRY.findall(words_of(listing)):
            entries[file].append((letter, name))
    return {path: _by_kind(entries[path.name]) for path in objects}


def _by_kind(entries: list[tuple[str, str]]) -> Symbols:
    def of_kind(letters: str) -> frozenset[str]:
        return frozenset(name for letter, name in entries if letter in letters)

    strong, weak = of_kind("TDBRGSi"), of_kind("WVCu")
    return Symbols(strong, weak, of_kind("U") - strong - weak, of_kind("TtW"), of_kind("BbDdSsGgC"))
