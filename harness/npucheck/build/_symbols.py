"""What object files, libraries and images define and need, by their symbol tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from npucheck.build._toolchain import require_tool, run_tool, words_of
from npucheck.targets._platforms import PLATFORMS

_ENTRY = re.compile(r"^[0-9a-f ]+ ([A-Za-z]) (.+)$", re.MULTILINE)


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


def symbols_of(files: Sequence[Path | str], folder: Path | None = None) -> Symbols:
    """The host's nm reads the tables of any processor. A file that it cannot read has none."""
    nm = require_tool("nm", PLATFORMS["sim"].install)
    entries = _ENTRY.findall(words_of(run_tool([nm, "--demangle", "--", *files], folder).stdout))

    def of_kind(letters: str) -> frozenset[str]:
        return frozenset(name for letter, name in entries if letter in letters)

    strong, weak = of_kind("TDBRGSi"), of_kind("WVCu")
    return Symbols(strong, weak, of_kind("U") - strong - weak, of_kind("TtW"), of_kind("BbDdSsGgC"))
