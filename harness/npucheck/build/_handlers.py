"""Which interrupt handlers the code under test has, for ports/cortex-m/vectors.c."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

_SYSTEM = {2: "NMI", 11: "SVC", 12: "DebugMon", 14: "PendSV", 15: "SysTick"}
_FIRST_INTERRUPT, _INTERRUPTS = 16, 240
_CHIP_NAMES = re.compile(r'\[(\d+)\] = "([\w ]+)"')
# What a vendor's start-up file calls its first function.
_START_UPS = ("Reset_Handler", "ResetISR")


class Handlers:
    def __init__(self, port_folders: Sequence[Path]) -> None:
        # For each vector, the names that it may have. The first that is defined gets it.
        self._names: dict[int, list[str]] = {}
        if not any((folder / "vectors.c").exists() for folder in port_folders):
            return
        self._names = {vector: [f"{name}_Handler"] for vector, name in _SYSTEM.items()}
        for number in range(_INTERRUPTS):
            names = [f"Interrupt{number}_Handler", f"IRQ{number}_Handler"]
            self._names[_FIRST_INTERRUPT + number] = names
        for path in (path for each in port_folders for path in each.glob("interrupt_names.h")):
            for digits, stems in _CHIP_NAMES.findall(path.read_text("utf-8")):
                # NXP's drivers define the second kind, which an application's own replaces.
                self._names[_FIRST_INTERRUPT + int(digits)][:0] = [
                    f"{stem}_{kind}"
                    for kind in ("IRQHandler", "DriverIRQHandler")
                    for stem in stems.split()
                ]

    def probes(self) -> list[str]:
        """Flags that make the linker look for each, and say which it finds."""
        names = [name for each in self._names.values() for name in each]
        return [
            *(f"-Wl,--undefined={name},--trace-symbol={name}" for name in names),
            *(f"-Wl,--trace-symbol={name}" for name in _START_UPS if names),
        ]

    def flags(self, defined: Collection[str], linked: Path) -> list[str]:
        """From the symbols that the probes showed to be `defined`, in the image `linked`."""
        usable = set(defined)
        if not usable.isdisjoint(_START_UPS):
            # Such a file has a weak stand-in for every handler, and needs its own linker script.
            usable -= _weak_symbols(linked)
        chosen = {v: next(filter(usable.__contains__, each), "") for v, each in self._names.items()}
        entries = " ".join(f"X({vector},{name})" for vector, name in chosen.items() if name)
        return [f"-DNPUCHECK_HANDLERS(X)={entries}"] if entries else []


def _weak_symbols(image: Path) -> set[str]:
    from elftools.elf.elffile import ELFFile  # which most builds do without
    from elftools.elf.sections import SymbolTableSection

    with image.open("rb") as file:
        return {
            symbol.name
            for table in ELFFile(file).iter_sections()
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
            if symbol["st_info"]["bind"] == "STB_WEAK"
        }
