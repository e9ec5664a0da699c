"""The files of an agent's build, each with the flags that it is compiled with."""

import os
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from npucheck.build._compiler import (
    sees_undefined_behaviour,
)
from npucheck.build._header import build_header, uses_the_header
from npucheck.build._linker import Linker
from npucheck.build._objects import Unit
from npucheck.build._own_names import own_names
from npucheck.build._unbound import STRICT_FLAGS
from npucheck.build._user_flags import Flags, UserFlags
from npucheck.config._config import Config
from npucheck.config._flags import (
    last_defines_win,
    machine_flags,
)
from npucheck.config._sources import Sources
from npucheck.core._api import Api
from npucheck.core._cache import digest, store
from npucheck.core._catalog import API_NAMES
from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, binding_files

# The build id is a hash of the linked image, so it replaces this text after linking.
ID_PLACEHOLDER = "npucheck-unbuilt"
# In debug information our own sources lie under this name, wherever they are installed.
OUR_PREFIX = "npucheck-firmware"
_COMMON_FLAGS = ("-g", "-ffunction-sections", "-fdata-sections")
_OUR_FLAGS = ("-Wall", "-Wextra")
TRACER = FIXTURES / "trace" / "trace.c"


@dataclass(frozen=True)
class Units:
    """With `tracing`, the code under test also gets those flags, and the agent is a tracer."""

    config: Config
    apis: Sequence[Api[Any]]
    sources: Sources
    user_flags: UserFlags
    linker: Linker
    tracing: Sequence[str]

    def _search(self, user: Flags, first: Sequence[Path] = ()) -> list[str]:
        """The user's headers win over ours, but for `first`."""
        return [
            *(f"-I{folder}" for folder in (*first, *self.sources.include)),
            *user.search,
            *(f"-idirafter{folder}" for folder in HEADER_FOLDERS if folder not in first),
            *user.last,
            *_path_maps(self.sources.folder),
        ]

    def theirs(self, name: str) -> Unit:
        # An application's main() may be among the sources, and the agent has its own.
        unused = f"npucheck_unused_main_{zlib.crc32(os.fsencode(name)):x}"
        user = self.user_flags.of(name)
        flags, search = [*_COMMON_FLAGS, *user.flags, f"-Dmain={unused}"], self._search(user)
        if name in self.sources.adapters:
            # With those, a runtime's C++ headers take the compiler twice the time and memory.
            flags += ["-g1", "-fno-sanitize=all"]
            search.append(f"-ffile-prefix-map={Path(name).parent}={OUR_PREFIX}")
        else:
            flags += self.tracing
        if name in self.sources.cpp:
            # That check needs a further runtime, and type information in every file.
            flags.append("-fno-sanitize=vptr")
        kind = {"is_cpp": name in self.sources.cpp, "is_rough": self.config.is_rough}
        return Unit(name, self.sources.folder, flags, search, **kind)

    def _header(self, symbols: Collection[str], hidden: Sequence[str] = ()) -> list[str]:
        return _stored_header(build_header(self.apis, symbols, ID_PLACEHOLDER, hidden))

    def of_a_binding(self, api: Api[Any], symbols: Collection[str], user: Flags) -> list[Unit]:
        defines = api.client._binding_defines(self.config.profile(api.name))
        flags = [*_COMMON_FLAGS, *_OUR_FLAGS, *user.flags, *(f"-D{name}" for name in defines)]
        flags += STRICT_FLAGS if is_declared_by_us(api) else ()
        # Where a binding keeps its variables is of no use, and a third of gcc's time.
        flags += () if self.linker.compiler.is_clang else ["-fno-var-tracking"]
        search = self._header(symbols, own_names(api, defines))
        paths = [path for path in binding_files(api.name) if path.suffix == ".c"]
        for name, source in api.generated_sources(self.config.profile(api.name)).items():
            text = source.encode()
            paths.append(store(f"headers/{digest(text)}/{name}", text))
            search += [f"-ffile-prefix-map={paths[-1].parent}={OUR_PREFIX}", "-iquote."]
        search += self._search(
            user, [FIXTURES / api.name / "include"] * api.client._needs_our_headers
        )
        return [Unit(str(path), self.sources.folder, flags, search, is_ours=True) for path in paths]

    def of_the_agent(
        self,
        symbols: Collection[str],
        unsanitized: Sequence[str] | None,
        handler_flags: list[str],
        *,
        is_their_heap: bool,
    ) -> list[Unit]:
        """`unsanitized` are the functions that the sanitizer cannot see, if there is one."""
        # Most files take nothing from the header, and with a blank one they serve every project.
        header, blank = self._header(symbols), _stored_header(build_header([], (), ID_PLACEHOLDER))
        # The agent is not sanitized, and takes only the user's choice of processor and float ABI.
        flags = [
            *_COMMON_FLAGS,
            *machine_flags(self.linker.flags),
            "-O2",
            "-std=gnu11",
            *_OUR_FLAGS,
        ]
        flags.append("-g1")  # Its lines are all that a trace needs.
        defines = [f"NPUCHECK_BAUD={self.linker.settings.baud}", *self.linker.platform.defines]
        # The C library's counters know nothing of another malloc, so leaks are then not tested.
        defines.append(f"NPUCHECK_LIBRARY_HEAP={int(not is_their_heap)}")
        defines += [name for name in self.sources.defines if name.startswith("NPUCHECK_")]
        flags += last_defines_win([f"-D{name}" for name in defines])
        folders = [FIXTURES / "agent", FIXTURES / "compat", *self.linker.port_folders]
        search = [*(f"-I{folder}" for folder in folders), *_path_maps(FIXTURES)]
        paths = [path for folder in folders for path in sorted(folder.glob("*.c"))]
        if self.tracing:
            paths.append(TRACER)
        if not self.sources.cpp:
            paths = [path for path in paths if path.name != "cpp_runtime.c"]
        if "NPUCHECK_UART" in defines:
            paths = [path for path in paths if path.name != "semihosting.c"]
        # Given to one file each, so that the others stay in the cache.
        own = {
            "vectors.c": handler_flags,
            "clock.c": [f"-DNPUCHECK_CLOCK_MHZ={self.linker.settings.clock_mhz or 48}"],
        }
        if unsanitized is not None and sees_undefined_behaviour(self.linker.flags):
            own["main.c"] = [f'-DNPUCHECK_UNSANITIZED="{" ".join(unsanitized)}"']
        return [
            Unit(
                str(path),
                FIXTURES,
                flags + own.get(path.name, []),
                search + (header if uses_the_header(path) else blank),
                is_self_contained=True,
            )
            for path in paths
        ]

    def page_break(self) -> Unit:
        source, flags = FIXTURES / "ports" / "page_break.c", machine_flags(self.linker.flags)
        return Unit(str(source), FIXTURES, flags, _path_maps(FIXTURES), is_self_contained=True)


def is_declared_by_us(api: Api[Any]) -> bool:
    return api.name in API_NAMES and api.binding is not None


def _stored_header(text: str) -> list[str]:
    """The flags that find it as npucheck_build.h."""
    header = text.encode()
    folder = store(f"headers/{digest(header)}/npucheck_build.h", header).parent
    return [f"-I{folder}", f"-ffile-prefix-map={folder}={OUR_PREFIX}"]


def _path_maps(folder: Path) -> list[str]:
    """Keep local paths out of the image, and so out of reports."""
    ours = [path.relative_to(FIXTURES) for path in (*HEADER_FOLDERS, *FIXTURES.glob("*/binding"))]
    ours.append(Path("ports"))
    return [
        f"-fdebug-prefix-map={folder.resolve()}=.",
        *(f"-ffile-prefix-map={FIXTURES / name}={OUR_PREFIX}/{name}" for name in ours),
    ]
