"""gcc or clang, made ready for a platform."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from npucheck.config._flags import machine_flags, overridden
from npucheck.config._recipe import recipe_of
from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import BenchError
from npucheck.core._toolchain import (
    configured_program,
    require_tool,
    run_tool,
    run_writer,
    scratch_folder,
    words_of,
)
from npucheck.targets._platforms import CLANG_PACKAGES, Platform, install_line

# Undefined behaviour that is a memory error stops the agent. ports/host/undefined.c takes the calls
# of the handlers below, and the rest becomes a notice.
SANITIZER_FLAGS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=bounds,null")
UNDEFINED_HANDLERS = (
    *(f"__ubsan_handle_{name}_overflow" for name in ("add", "sub", "mul", "negate", "divrem")),
    "__ubsan_handle_shift_out_of_bounds",
)
_UNDEFINED_CHECKS = {"all", "undefined", "signed-integer-overflow", "shift", "shift-exponent"}

# One set of flags serves compiling and linking, and addr2line misreads clang's DWARF 5.
_CLANG_FLAGS = ("-Qunused-arguments", "-fdebug-default-version=4")
# An instruction that two lines share has no line, and on the host no cost is measured.
_CLANG_HOST_FLAGS = ("-mllvm", "-enable-tail-merge=false")
_SANITIZER_TRIAL = """
const char *__asan_default_options(void) { return "detect_leaks=0"; }
int main(void) { return 0; }
"""


@dataclass(frozen=True)
class Compiler:
    """`command` starts every command line, and `libraries` end that of a link.

    `flags` choose the platform's processor, less whatever the user's own flags choose.
    """

    command: tuple[str, ...]
    version: str
    is_clang: bool
    libraries: tuple[str, ...]
    flags: tuple[str, ...] = ()
    # What finds the C++ library's headers, and what to say if they are not there.
    cpp_search: tuple[str, ...] = ()
    without_cpp_library: str = ""


def find_compiler(
    platform: Platform,
    chosen: str | None,
    folder: Path,
    cflags: Sequence[str] = (),
    *,
    has_cpp: bool = False,
) -> Compiler:
    """`chosen` is the configuration's, which may be a path from its `folder`."""
    if chosen:
        path = configured_program("compiler", chosen, folder)
    else:
        path = require_tool(platform.toolchain.gcc, platform.install)
    version = words_of(run_tool([path, "--version"], folder).stdout).partition("\n")[0]
    is_clang = "clang version" in version
    command = (path, *(_CLANG_FLAGS if is_clang else ()))
    command += _CLANG_HOST_FLAGS if is_clang and platform.is_host else ()
    libraries, advice = platform.toolchain.libraries, platform.toolchain.without_cpp_library
    if platform.is_host:
        libraries = ("-lstdc++", *libraries) if has_cpp else libraries
        return Compiler(command, version, is_clang, libraries, without_cpp_library=advice)
    compiler = Compiler(command, version, is_clang, libraries, without_cpp_library=advice)
    compiler = _for_bare_metal(compiler, platform, folder, cflags)
    return _with_gccs_cpp_headers(compiler, platform, folder) if has_cpp and is_clang else compiler


def has_sanitizers(compiler: str, folder: Path | None = None) -> bool:
    """Whether a sanitized program links and runs. Only a yes is remembered."""
    folder = folder or Path.cwd()
    recipe = recipe_of([compiler, *SANITIZER_FLAGS], folder)
    key = digest(f"sanitizers {recipe}".encode(errors="replace"))
    if recall(key):
        return True
    with scratch_folder() as scratch:
        source, program = scratch / "trial.c", scratch / "trial"
        source.write_text(_SANITIZER_TRIAL)
        command = [compiler, *SANITIZER_FLAGS, "-no-pie", str(source), "-o", str(program)]
        if run_writer(command, folder, scratch).returncode or run_tool([program]).returncode:
            return False
    if recipe:
        remember(key, "yes")
    return True


def sees_undefined_behaviour(flags: Sequence[str]) -> bool:
    """False if the user's flags turn those checks of a sanitized build off."""
    lists = (flag.partition("=")[2] for flag in flags if flag.startswith("-fno-sanitize="))
    return all(_UNDEFINED_CHECKS.isdisjoint(names.split(",")) for names in lists)


def _for_bare_metal(
    compiler: Compiler, platform: Platform, folder: Path, cflags: Sequence[str]
) -> Compiler:
    toolchain, command = platform.toolchain, compiler.command
    gcc = require_tool(toolchain.gcc, platform.install) if compiler.is_clang else command[0]
    flags = overridden(platform.flags, cflags)
    headers, search = _c_library(gcc, platform, [*flags, *machine_flags(cflags)], folder)
    libraries = (*search, *compiler.libraries)
    if compiler.is_clang:
        _require_lld(command[0], folder)
        command += (*toolchain.clang_flags, "-nostdlibinc", "-fuse-ld=lld")
    if compiler.is_clang or toolchain.library_flags:
        # The library is not the one that this compiler would link by itself.
        command += ("-nostdlib",)
        libraries += ("-Wl,--start-group", "-lc", "-lgcc", "-Wl,--end-group")
    command += (f"-idirafter{headers}",)
    if extension := platform.extension:
        extended = [*overridden(platform.flags, extension.flags), *extension.flags]
        if find_header([*command, *extended], extension.header, folder):
            flags = overridden(extended, cflags)
    flags += () if compiler.is_clang else platform.gcc_flags
    return replace(compiler, command=command, flags=tuple(flags), libraries=libraries)


def _with_gccs_cpp_headers(clang: Compiler, platform: Platform, folder: Path) -> Compiler:
    gcc = [platform.toolchain.gcc, *platform.flags]
    found = {n: find_header(gcc, n, folder, "c++") for n in ("cstddef", "bits/c++config.h")}
    folders = [str(path).removesuffix(name) for name, path in found.items() if path]
    return replace(clang, cpp_search=tuple(f"-isystem{each}" for each in folders))


def _c_library(
    gcc: str, platform: Platform, machine: Sequence[str], folder: Path
) -> tuple[Path, list[str]]:
    """The folder of its headers, and the -L flags of the build of it that suits `machine`."""
    command = [gcc, *platform.toolchain.library_flags]
    variant = run_tool([*command, *machine, "-print-multi-directory"], folder)
    # For a processor that gcc does not know, the platform's own library runs on the same machine.
    is_known = variant.returncode == 0 and words_of(variant.stdout) != "."
    command += machine if is_known else platform.flags
    link = os.fsdecode(run_tool([*command, "-###", os.devnull], folder).stderr)
    words = [word for line in re.findall("^ .*", link, re.MULTILINE) for word in shlex.split(line)]
    search = [word for word in words if word.startswith("-L")]
    header = find_header(command, "stdio.h", folder)
    # Debian packages a cross compiler and its C library apart.
    if header is None or not any(Path(flag[2:], "libc.a").is_file() for flag in search):
        raise BenchError(f"{gcc} has no C library for this target. Run: {platform.install}")
    return header.parent, search


def find_header(
    command: Sequence[str], name: str, folder: Path, language: str = "c"
) -> Path | None:
    done = run_tool([*command, "-E", "-include", name, f"-x{language}", os.devnull], folder)
    found = re.search(rf'^# 1 "(/.*/{re.escape(name)})"', os.fsdecode(done.stdout), re.MULTILINE)
    return Path(found[1]) if found and done.returncode == 0 else None


def _require_lld(clang: str, folder: Path) -> None:
    if os.sep not in words_of(run_tool([clang, "-print-prog-name=ld.lld"], folder).stdout):
        raise BenchError(
            f"{clang} finds no ld.lld to link with. Install the lld of the same version, as in: "
            + install_line(CLANG_PACKAGES)
        )
