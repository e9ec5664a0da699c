"""Whether a Zephyr image is older than what it was built from, going by its build's own records."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from npucheck.core._errors import BenchError

_SECONDS = 120
# Ninja has other reasons too, such as a step that runs in every build.
_OLDER = re.compile(r"older than most recent input (.+) \(-?\d+ vs -?\d+\)$", re.MULTILINE)
_OTHER_COMMAND = re.compile(r"command line changed for (.+)$", re.MULTILINE)


def changes_since(elf: Path, build: Path) -> Iterator[str]:
    """In words. There are none where the image was copied here without its application."""
    cache = _text(build / "CMakeCache.txt")
    settings = dict(re.findall(r"^(\w+):\w+=(.*)", cache, re.MULTILINE))
    if not Path(settings.get("CMAKE_HOME_DIRECTORY", os.devnull)).is_dir():
        return
    yield from _newer(["zephyr/.config"], elf, build)
    if (build / "build.ninja").is_file():
        yield from _by_ninja(elf, build, settings.get("CMAKE_MAKE_PROGRAM", "ninja"))
    elif (build / "Makefile").is_file():
        yield from _by_make(elf, build)


def _by_ninja(elf: Path, build: Path, program: str) -> Iterator[str]:
    ninja = shutil.which(program) or shutil.which("ninja")
    if ninja is None:
        raise BenchError(f"ninja is not installed, and only it can tell if {elf} is up to date.")

    def ask(*arguments: str) -> str:
        # Under its full name, ninja does not stop at making this file again.
        command = [ninja, "-f", str(build / "build.ninja"), *arguments]
        try:
            done = subprocess.run(command, cwd=build, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise BenchError(f"ninja did not answer within {_SECONDS} s, in {build}") from None
        return os.fsdecode(done.stdout + done.stderr)

    configuration = ask("-t", "query", "build.ninja").partition("  outputs:")[0]
    names = re.findall(r"^    (?:\|+ )?(.+)", configuration, re.MULTILINE)
    # What CMake writes in the build folder is no source, and some of it is new in each build.
    names = [name for name in names if not (build / name).is_relative_to(build)]
    yield from _newer(names, build / "build.ninja", build)
    yield from _newer(re.findall(r"^    (.+)", ask("-t", "deps"), re.MULTILINE), elf, build)
    reasons = ask("-n", "-d", "explain", str(elf.relative_to(build)))
    yield from (f"{_shown(build / name)} has changed" for name in _OLDER.findall(reasons))
    yield from (
        f"the flags of {Path(name).name} have changed" for name in _OTHER_COMMAND.findall(reasons)
    )


def _by_make(elf: Path, build: Path) -> Iterator[str]:
    record = _text(build / "CMakeFiles" / "Makefile.cmake")
    configuration = record.partition("set(CMAKE_MAKEFILE_DEPENDS")[2].partition("\n  )")[0]
    names = re.findall(r'"(/.*)"', configuration)
    yield from _newer(names, build / "CMakeFiles" / "cmake.check_cache", build)
    for target in _text(build / "CMakeFiles" / "TargetDirectories.txt").splitlines():
        yield from _newer([f"{target}/flags.make"], elf, build)
        for name in re.findall(r'"([^"]+\.d)"', _text(Path(target, "DependInfo.cmake"))):
            rule = _text(build / name).partition(": ")[2].replace("\\\n", " ")
            words = [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", rule)]
            yield from _newer(filter(os.path.isabs, words), elf, build)


def _newer(names: Iterable[str], product: Path, build: Path) -> Iterator[str]:
    made = product.stat().st_mtime_ns
    for path in (build / name for name in dict.fromkeys(names)):
        if not path.exists():
            if not path.is_relative_to(build):
                yield f"{_shown(path)} is gone"
        elif path.stat().st_mtime_ns > made:
            yield f"{_shown(path)} has changed"


def _shown(path: Path) -> str:
    return os.path.relpath(path)


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
