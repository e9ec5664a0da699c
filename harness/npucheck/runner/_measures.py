"""What a run measures besides verdicts: cost on the target, and where it came from."""

import importlib.metadata
import platform
import shutil
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from npucheck.build._firmware import Firmware
from npucheck.build._symbols import symbols_of
from npucheck.core._errors import BenchError
from npucheck.core._toolchain import run_tool, scratch_folder, words_of
from npucheck.report._model import Cost
from npucheck.session._request import CannotRunError
from npucheck.session._session import Session
from npucheck.targets._platforms import EMULATORS
from npucheck.targets._settings import WITH_PROBE


def costs(session: Session, apis: Sequence[str]) -> Iterator[Cost]:
    unit = session.hello.cost_unit
    if unit not in ("instructions", "cycles"):
        return
    for api in apis:
        client = session.client(api)
        renamed = client._renamed(client.profile)
        for function, (workload, case) in client._workloads().items():
            try:
                cost = session.measure(case)
            except CannotRunError:
                continue
            if cost:
                yield Cost(
                    api=api,
                    function=renamed.get(function, function),
                    workload=workload,
                    count=cost.amount,
                    unit="cycles" if unit == "cycles" else "instructions",
                    stack_bytes=cost.stack_bytes,
                    stack_under=cost.stack_under,
                )


def with_code_sizes(costs: list[Cost], firmware: Firmware | None) -> list[Cost]:
    if firmware is None:
        return costs
    with ThreadPoolExecutor() as pool:
        sizes = pool.map(lambda cost: _code_bytes(firmware, cost.function), costs)
    pairs = zip(costs, sizes, strict=True)
    return [cost.model_copy(update={"code_bytes": size}) for cost, size in pairs]


def _code_bytes(firmware: Firmware, symbol: str) -> int | None:
    """Link the symbol alone, and so count all that it uses of the user's code and constants."""
    from elftools.elf.constants import SH_FLAGS  # which runs on the sim do without
    from elftools.elf.elffile import ELFFile

    alone = f"-Wl,--gc-sections,-S,--unresolved-symbols=ignore-all,--entry={symbol}"
    alone += ",--defsym=__dso_handle=0"  # C++ refers to it, and it cannot stay unresolved.
    sizes = []
    # A size is not worth the loss of a finished run, as when the temporary folder has filled up.
    with suppress(BenchError), scratch_folder() as scratch:
        elf = scratch / "alone.elf"
        command = [*firmware.compiler, *firmware.flags, "-nostdlib", alone, *firmware.link_inputs]
        if run_tool([*command, "-o", elf]).returncode:
            return None
        with elf.open("rb") as file:
            sizes = [
                section["sh_size"]
                for section in ELFFile(file).iter_sections("SHT_PROGBITS")
                if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
            ]
    return sum(sizes) or None


def unchecked_functions(firmware: Firmware | None, known: Collection[str]) -> list[str]:
    """The linker has dropped all that the agent does not reach. `known` are those it may call."""
    if firmware is None:
        return []
    with suppress(BenchError):
        files = [each for each in firmware.link_inputs if not each.startswith("-")]
        theirs, image = symbols_of(files), symbols_of([firmware.elf])
        public = (theirs.functions & theirs.strong) - image.functions
        return sorted(
            name
            for name in public.difference(known)
            if name.isidentifier() and not name.startswith(("npucheck_", "_"))
        )
    return []


def revision(folder: Path) -> str | None:
    if shutil.which("git") is None:
        return None
    described = run_tool(["git", "describe", "--always", "--abbrev=12", "--exclude=*"], folder)
    if described.returncode:
        return None
    changes = run_tool(["git", "--no-optional-locks", "status", "--porcelain", "-uno", "."], folder)
    return words_of(described.stdout) + ("-dirty" if changes.stdout else "")


def versions(target_kind: str) -> dict[str, str]:
    packages = ["npucheck", "numpy", "hypothesis", "pytest"]
    if target_kind in WITH_PROBE:
        packages.append("pyocd")
    found = {name: importlib.metadata.version(name) for name in packages}
    found["python"] = platform.python_version()
    if (emulator := EMULATORS.get(target_kind)) and shutil.which(emulator.program):
        banner = words_of(run_tool([emulator.program, "--version"]).stdout)
        found["qemu"] = banner.partition("version ")[2].partition(" ")[0].partition("\n")[0]
    return found
