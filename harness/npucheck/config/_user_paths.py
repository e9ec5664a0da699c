"""The paths and globs that users write. A wrong one is a ValueError that names the nearest file."""

import codecs
import difflib
import glob
import os
import re
from itertools import islice
from pathlib import Path

from npucheck.core._paths import STANDALONE_OPENING

CPP = (".cc", ".cpp", ".cxx")
COMPILED = (".c", *CPP, ".S", ".s")
UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LINKED = (".a", ".o", ".so")
_FILES_SEARCHED_FOR_A_HINT = 2000
# Further letters, as in -Isrc/hal/inc, are the start of a relative path.
_JOINED_TO_A_PATH = r"-[A-Z]|-i(?:system|quote|dirafter|nclude|macros|sysroot|prefix)|@"
_FOLDERS_IN_A_FLAG = re.compile(rf"""(^(?:{_JOINED_TO_A_PATH})?|[=,"])/[^=,"]*/""")


def find_sources(patterns: list[str], folder: Path, base: Path | None = None) -> list[str]:
    """The sources and libraries that `patterns` match in `folder`, relative to `base` or to it."""
    found = []
    for pattern in patterns:
        files = list(filter(_is_source, _matches(pattern, folder)))
        if not files:
            raise ValueError(
                f"sources: '{pattern}' matches no .c, .cpp, .S, .o, .a or .so file."
                + _hint(pattern, folder, "*.[caS]")
            )
        found += [os.path.relpath(path, base or folder) for path in files]
    return found


def find_folders(patterns: list[str], folder: Path, base: Path | None = None) -> list[str]:
    found = []
    for pattern in patterns:
        folders = [path for path in _matches(pattern, folder) if path.is_dir()]
        if not folders:
            raise ValueError(f"include: '{pattern}' is no folder." + _hint(pattern, folder, ""))
        found += [os.path.relpath(path, base or folder) for path in folders]
    return found


def find_excluded(patterns: list[str], folder: Path) -> list[Path]:
    found = []
    for pattern in patterns:
        if not (paths := _matches(pattern, folder)):
            hint = _hint(pattern, folder, "*.[caS]")
            raise ValueError(f"exclude: '{pattern}' matches no file or folder.{hint}")
        found += [path.resolve() for path in paths]
    return found


def without(names: list[str], excluded: list[Path], folder: Path) -> list[str]:
    """Those that are none of the `excluded` files, and lie in none of those folders."""
    if not (unwanted := set(excluded)):
        return names
    paths = {name: (folder / name).resolve() for name in names}
    return [name for name in names if unwanted.isdisjoint((paths[name], *paths[name].parents))]


def find_file(name: str, folder: Path) -> Path:
    path = folder / as_path(name)
    if not path.is_file():
        raise ValueError(f"'{name}' is no file." + _hint(name, folder, "*"))
    return path


def as_path(text: str) -> str:
    return as_argument(text.replace("\\", "/"))


def as_argument(text: str) -> str:
    """The system gets the bytes that the configuration has, whatever the locale."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def without_local_paths(flag: str, folder: Path) -> str:
    """For what is published: `folder` becomes `.`, and any other path keeps only its last name."""
    if folder != folder.parent:
        flag = re.sub(rf"{re.escape(str(folder))}(?=/|$)", ".", flag)
    return _FOLDERS_IN_A_FLAG.sub(r"\1.../", flag)


def _matches(pattern: str, folder: Path) -> list[Path]:
    if not pattern.isprintable():
        raise ValueError(f"TOML reads a \\ in {pattern!r} as an escape; write the path with /")
    pattern = os.path.expanduser(as_path(pattern))  # noqa: PTH111
    if (folder / pattern).exists():
        return [folder / pattern]
    # Unlike Path.glob, this takes absolute patterns and skips hidden folders such as .venv.
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return [folder / name for name in sorted(names)]


def _is_source(path: Path) -> bool:
    if not (path.is_file() and (path.suffix in COMPILED + _LINKED or ".so" in path.suffixes)):
        return False
    # A wide glob also finds the reproducers of earlier failures.
    with path.open("rb") as file:
        return not file.read(100).startswith(STANDALONE_OPENING.encode())


def nearby_files(folder: Path, names: str) -> list[str]:
    """The first paths under `folder` that match `names`, for hints and guesses."""
    nearby = glob.iglob(f"**/{names}", root_dir=folder, recursive=True)  # noqa: PTH207
    return [name.rstrip("/") for name in islice(nearby, _FILES_SEARCHED_FOR_A_HINT)]


def _hint(pattern: str, folder: Path, names: str) -> str:
    choices = nearby_files(folder, names)
    if "*" in pattern:
        choices = [str(Path(name).with_stem("*")) for name in choices]
    nearest = difflib.get_close_matches(pattern, choices, n=1, cutoff=0.5)
    guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"{guess} Paths are relative to the configuration file."
