"""Prints the Debian packages that the tests need and this machine lacks."""

import shutil
from collections.abc import Callable
from pathlib import Path

from npucheck.build._compiler import find_compiler, has_sanitizers
from npucheck.core._errors import BenchError
from npucheck.core._toolchain import require_tool, run_tool
from npucheck.targets._gdb import GDB_PACKAGES
from npucheck.targets._platforms import CLANG, CLANG_PACKAGES, PLATFORMS


def for_target(name: str = "qemu-m33") -> tuple[str, ...]:
    platform = PLATFORMS[name]
    try:
        find_compiler(platform, None, Path.cwd())
        if platform.emulator:
            require_tool(platform.emulator.program, platform.install)
    except BenchError:
        return platform.packages
    return ()


def for_clang() -> tuple[str, ...]:
    if shutil.which(CLANG) is None:
        return CLANG_PACKAGES
    has_lld = b"LLD" in run_tool([CLANG, "-fuse-ld=lld", "-Wl,--version"]).stdout
    return () if has_lld and has_sanitizers(CLANG) else CLANG_PACKAGES


def for_browser() -> tuple[str, ...]:
    return () if shutil.which("chromium") else ("chromium",)


def for_gdb() -> tuple[str, ...]:
    return tuple(name for name in GDB_PACKAGES if not shutil.which(name))


def for_cmake() -> tuple[str, ...]:
    return () if shutil.which("cmake") and shutil.which("ninja") else ("cmake", "ninja-build")


# Each takes the arguments of the pytest marker.
FOR_MARKER: dict[str, Callable[..., tuple[str, ...]]] = {
    "qemu": for_target,
    "clang": for_clang,
    "browser": for_browser,
    "gdb": for_gdb,
    "cmake": for_cmake,
}

if __name__ == "__main__":
    missing = [package for name in PLATFORMS for package in for_target(name)]
    print(*dict.fromkeys([*missing, *for_clang(), *for_browser(), *for_gdb(), *for_cmake()]))
