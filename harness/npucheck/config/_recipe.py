"""All that decides an object file, or the finding that this cannot be known.

The preprocessor's output covers every header and define. The rest is asked of the compiler: with
-### it lists the programs that it would run and their arguments, after spec files, configuration
files and the environment have had their say. Where either shows that something reads files that
we cannot list, the object is compiled afresh.
"""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from npucheck.config._flags import named_files
from npucheck.core._cache import digest
from npucheck.core._toolchain import run_tool

# Variables that reach the compiler's programs without showing in their arguments.
_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "SOURCE_DATE_EPOCH", "GCC_EXEC_PREFIX")
# Plugins, profiles and precompiled code lead to further files. The others write files of their
# own, or take from the preprocessor's output what we look for in it.
_OPAQUE_ARGUMENT = re.compile(
    r"@|-f(pass-)?plugin|-load$|-f(auto-profile|profile-.*use|branch-probabilities|modules)"
    r"|-include-pch|-ftest-coverage|-coverage-notes|-gsplit-dwarf|-split-dwarf|-(P|dM|M|MM)$"
)
# To look for a line's start with ^ takes several times as long.
_LINE_MARKER = re.compile(rb'\n# \d+ "(.*)".*')
_HEADER_MARKER = re.compile(rb'\n# 1 "(.*)" 1\b')
_BETWEEN_LITERALS = re.compile(rb'"\s*"')
# No dot is asked for, since an assembler macro may add it.
_READS_A_FILE = re.compile(rb"inc(bin|lude(?![\w/]))")


def recipe_of(command: Sequence[str], folder: Path, language: str = "c") -> str | None:
    """What `command`, a compiler and its flags, does to any source. None if that is unknown."""
    dry_run = run_tool(
        [*command, "-###", "-pipe", "-c", f"-x{language}", os.devnull, "-o", os.devnull], folder
    )
    said = os.fsdecode(dry_run.stderr)
    try:
        jobs = [shlex.split(line) for line in re.findall(r"^ [^(].*", said, re.MULTILINE)]
    except ValueError:
        return None
    if dry_run.returncode or not jobs:
        return None
    # gcc names itself, and clang runs itself. Any other program is a wrapper around them.
    driver = next(iter(re.findall(r"^COLLECT_GCC=(.*)", said, re.MULTILINE)), jobs[0][0])
    programs = [_stamp(name, folder) for name in (command[0], driver, *(job[0] for job in jobs))]
    arguments = [word for job in jobs for word in job[1:]]
    if None in programs or programs[0] != programs[1] or any(map(_is_opaque, arguments)):
        return None
    # gcc's assembler takes further sources as plain arguments, and those may include others.
    if any(named_files(job[1:], folder) for job in jobs[1:]):
        return None
    files = [
        digest((folder / name).read_bytes()) for name in sorted(named_files(arguments, folder))
    ]
    placeless = [word for word in arguments if "-compilation-dir=" not in word]
    return repr((programs, placeless, files, [os.environ.get(name) for name in _VARIABLES]))


def reads_other_files(text: bytes) -> bool:
    """Whether preprocessed `text` may have the assembler, or a precompiled header, add to it."""
    code = _BETWEEN_LITERALS.sub(b"", _LINE_MARKER.sub(b"", b"\n" + text)).lower()
    return b"pch_preprocess" in code or _READS_A_FILE.search(code) is not None


def headers_read(text: bytes) -> set[str]:
    """Unlike `files_named`, without those that only a #line names."""
    names = map(_unescaped, set(_HEADER_MARKER.findall(text)))
    return {name for name in names if not name.startswith("<")}


def files_named(text: bytes) -> set[str]:
    """All that went into preprocessed `text`."""
    names = map(_unescaped, set(_LINE_MARKER.findall(b"\n" + text)))
    return {name for name in names if not name.startswith("<")}


def _is_opaque(argument: str) -> bool:
    return _OPAQUE_ARGUMENT.match(argument) is not None


def _stamp(program: str, folder: Path) -> tuple[str, int, int] | None:
    """Changes when the program does. None for a script, which may do anything."""
    found = shutil.which(folder / program if os.sep in program else program)
    if found is None:
        return None
    path = Path(found).resolve()
    with path.open("rb") as file:
        is_binary = file.read(4) == b"\x7fELF"
    return (str(path), path.stat().st_size, path.stat().st_ctime_ns) if is_binary else None


def _unescaped(name: bytes) -> str:
    return os.fsdecode(name.decode("unicode_escape").encode("latin-1"))
