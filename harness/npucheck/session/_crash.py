"""Making sense of a crash report: what happened, and where in the sources."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from npucheck.build._units import OUR_PREFIX
from npucheck.config._user_paths import without_local_paths
from npucheck.core._toolchain import run_tool, words_of
from npucheck.report._model import Crash
from npucheck.session._strays import Stray
from npucheck.targets._platforms import HOST, PLATFORMS
from npucheck.wire._calls import Call

_CFSR_BITS = {
    0: "IACCVIOL: executed a forbidden address",
    1: "DACCVIOL: read or wrote a forbidden address",
    3: "MUNSTKERR: memory fault on leaving an exception",
    4: "MSTKERR: memory fault on entering an exception",
    5: "MLSPERR: memory fault while saving float state",
    8: "IBUSERR: bus error on fetching an instruction",
    9: "PRECISERR: bus error on a data access",
    10: "IMPRECISERR: bus error on an earlier write",
    11: "UNSTKERR: bus error on leaving an exception",
    12: "STKERR: bus error on entering an exception",
    13: "LSPERR: bus error while saving float state",
    16: "UNDEFINSTR: undefined instruction",
    17: "INVSTATE: jumped to an address that is not Thumb code",
    18: "INVPC: invalid return from an exception",
    19: "NOCP: used a coprocessor that is off",
    20: "STKOF: the stack passed its limit",
    24: "UNALIGNED: unaligned access",
    25: "DIVBYZERO: division by zero",
}
_HFSR_BITS = {
    1: "VECTTBL: bus error on reading the vector table",
    30: "FORCED: escalated to a hard fault",
    31: "DEBUGEVT: breakpoint with no debugger",
}
# Code that the compiler has merged has no line. Nor has a library, whose names lack the ./
_PLACE = re.compile(r"(.*(?=:\d)|\./.*(?=:\?)):(\d*)")
_LIBRARY = re.compile(
    rf"^/usr/(include|lib)|/({OUR_PREFIX}|newlib|picolibc|libgcc|compiler-rt|libstdc\+\+-v3)/"
    r"|/zephyr/(arch|kernel|include|lib|subsys/logging|drivers/timer)/|/CMSIS/Core/"
)


def crash_result(
    fields: Mapping[str, str], call: Call | None, log: Sequence[str]
) -> dict[str, Any]:
    """The `crash` entry of a result, from what the agent said during `call`."""
    kind, detail = fields.get("kind", "crash"), fields.get("what", "")
    status = [
        text
        for name, bits in (("cfsr", _CFSR_BITS), ("hfsr", _HFSR_BITS))
        for bit, text in bits.items()
        if _number(fields, name) >> bit & 1
    ]
    if detail == "Aborted" and log and "runtime error: " in log[-1]:
        detail = log[-1].partition("runtime error: ")[2]
        kind = "memory" if "out of bounds" in detail else kind
    near = None
    if kind == "memory":
        stray = stray_in(fields, call, detail)
        (kind, what), near = stray.as_crash().values(), stray.near()
    elif kind == "unaligned":
        what = "an unaligned access, which this build forbids"
    elif kind == "assert":
        what = f"assertion failed: {detail}"
    elif kind == "crash":
        what = detail or (status[0].partition(": ")[2] if status else "crashed")
        what += f" at address {_number(fields, 'address'):#x}" if _number(fields, "address") else ""
    else:
        what = detail or {"hang": "the call did not return"}.get(kind, "the stack overflowed")
    return {
        "kind": kind,
        "what": what,
        "near": near,
        "file": fields.get("file") or None,
        "line": _number(fields, "line") or None,
        "trace": [int(word) for word in fields.get("trace", "").split() if word.isdecimal()],
        "fault_status": status,
        "log": list(log),
    }


def stray_in(fields: Mapping[str, str], call: Call | None, detail: str = "") -> Stray:
    """For a crash of the kind `memory`. Only a sanitizer's own words say more than the access."""
    said, access = detail or fields.get("what", ""), fields.get("access", "")
    is_sanitizers = said and said.startswith(access) and (" of " in said or not access)
    return Stray.decode(fields, call, said if is_sanitizers else access or "access")


def locate(crash: Mapping[str, Any], elf: Path | None, folder: Path | None = None) -> Crash:
    """Add the innermost place in the code under test, where the image can tell it.

    What the user built may have absolute paths. They are shown from `folder`.
    """
    located = Crash.model_validate(crash)
    for function, file, line in _frames(elf, crash["trace"]) if elf else []:
        if folder and file.startswith("/") and not _is_ours_or_a_library(Path(file)):
            file = without_local_paths(os.path.normpath(file), folder).removeprefix("./")
        # Only the code under test has relative paths that stay inside known sources.
        if not file.startswith((OUR_PREFIX, "/", "?")) and "/newlib/" not in file:
            located.function = function
            located.file, located.line = located.file or file, located.line or line or None
            break
    return located


def _is_ours_or_a_library(source: Path) -> bool:
    is_exported = source.parent.name in ("agent", "bindings", "compat")
    is_exported = is_exported and (source.parents[1] / "npucheck_build.h").exists()
    return is_exported or _LIBRARY.search(source.as_posix()) is not None


def _frames(elf: Path, trace: Sequence[int]) -> list[tuple[str, str, int]]:
    with elf.open("rb") as image:
        machine = int.from_bytes(image.read(20)[18:], "little")
    toolchains = {each.toolchain.elf_machine: each.toolchain for each in PLATFORMS.values()}
    tool = shutil.which(toolchains.get(machine, HOST).addr2line)
    if tool is None or not trace:
        return []
    said = run_tool(
        [tool, "--functions", "--inlines", "--demangle", "--exe", elf, *map(hex, trace)]
    )
    lines = words_of(said.stdout).splitlines()
    return [
        (function, place[1].removeprefix("./"), int(place[2] or 0))
        for function, place in zip(lines[::2], map(_PLACE.match, lines[1::2]), strict=False)
        if place
    ]


def _number(fields: Mapping[str, str], key: str) -> int:
    text = fields.get(key, "")
    return int(text) if text.removeprefix("-").isdecimal() else 0
