"""Builds the agent around the code under test."""

import hashlib
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from npucheck.build._cache import digest, forget_old_builds, store
from npucheck.build._compiler import SANITIZER_FLAGS, find_compiler, has_sanitizers
from npucheck.build._flags import expanded, machine_flags, named_files
from npucheck.build._header import build_header, wanted_symbols
from npucheck.build._objects import Object, Unit, compile_all
from npucheck.build._toolchain import run_writer, scratch_folder, words_of
from npucheck.config._config import Config
from npucheck.config._user_paths import COMPILED
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, binding_files
from npucheck.targets._platforms import PLATFORMS

# The build id is a hash of the linked image, so it replaces this text after linking.
_ID_PLACEHOLDER = "npucheck-unbuilt"
# In debug information our own sources lie under this name, wherever they are installed.
OUR_PREFIX = "npucheck-firmware"
_COMMON_FLAGS = ("-g", "-ffunction-sections", "-fdata-sections")
_OUR_FLAGS = ("-std=gnu11", "-Wall", "-Wextra", "-Wno-error")


@dataclass(frozen=True)
class Firmware:
    """`flags` are those of the code under test, and `link_inputs` its objects and libraries.

    `compiler` is the command that takes them.
    """

    elf: Path
    build_id: str
    compiler: list[str]
    compiler_version: str
    flags: list[str]
    optimization: str
    sanitizers: list[str]
    source_hash: str
    link_inputs: list[str]
    warnings: list[str] = field(default_factory=list)


def builds_for(config: Config, target: str) -> bool:
    return config.target(target).kind in PLATFORMS


def build(config: Config, target: str, coverage_folder: Path | None = None) -> Firmware:
    """With `coverage_folder`, the code under test is built there, to count what it runs."""
    if not builds_for(config, target):
        raise SetupError(
            f"target '{target}' runs firmware that you build: see `npucheck export-agent`"
        )
    try:
        with scratch_folder() as scratch:
            firmware = _Build(config, target, coverage_folder, scratch).run()
    except OSError as error:
        raise BenchError(f"the build cannot use {error.filename}: {error.strerror}") from None
    forget_old_builds()
    return firmware


class _Build:
    def __init__(
        self, config: Config, target: str, coverage_folder: Path | None, scratch: Path
    ) -> None:
        self.config = config
        self.apis = [config.apis[name] for name in config.implementation.apis]
        self.settings = config.target(target)
        self.platform = PLATFORMS[self.settings.kind]
        self.sources = config.sources(target)
        self.coverage_folder = coverage_folder
        self.scratch = scratch

        cflags = list(expanded(self.sources.cflags, self.sources.folder))
        ldflags = expanded(self.sources.ldflags, self.sources.folder)
        # The toolchain knows where its mathematics is.
        self.ldflags = [flag for flag in ldflags if flag != "-lm"]
        self.compiler = find_compiler(self.platform, self.settings.compiler, config.folder, cflags)
        if coverage_folder and self.compiler.is_clang:
            raise SetupError(
                f"--coverage needs gcc, and the compiler of target '{target}' is clang. "
                f"Take `compiler` out of [targets.{target}], or set it to gcc."
            )

        sanitized = self.platform.is_host and self.settings.sanitizers
        sanitized = sanitized and has_sanitizers(self.compiler.command[0], self.sources.folder)
        self.sanitizer_flags = SANITIZER_FLAGS if sanitized else ()
        chosen = self.settings.optimization or config.implementation.optimization
        default = "-O0" if coverage_folder else self.platform.toolchain.optimization
        self.flags = [
            *self.compiler.flags,
            chosen or default,
            *self.sanitizer_flags,
            *cflags,
            *(f"-D{define}" for define in self.sources.defines),
        ]
        # The user's headers win over ours.
        self.search = [
            *(f"-I{folder}" for folder in self.sources.include),
            *(f"-idirafter{folder}" for folder in HEADER_FOLDERS),
            *_path_maps(self.sources.folder),
        ]

    def run(self) -> Firmware:
        names = [name for name in self.sources.files if name.endswith(COMPILED)]
        libraries = [self.sources.folder / n for n in self.sources.files if n not in names]
        theirs = compile_all(
            self.compiler, list(map(self._their_unit, names)), self.scratch, self.coverage_folder
        )
        inputs = [*(str(each.path) for each in theirs), *_library_arguments(libraries)]

        symbols = self._find_symbols(inputs)
        header = build_header(self.apis, symbols, _ID_PLACEHOLDER).encode()
        header_folder = store(f"headers/{digest(header)}/npucheck_build.h", header).parent
        ours = compile_all(self.compiler, self._our_units(header_folder), self.scratch)
        image = self._link([str(each.path) for each in ours], inputs)

        for api in self.apis:
            api.check_image(image, symbols)

        source_hash = self._source_hash(theirs, image)
        identity = hashlib.sha256(image + source_hash.encode())
        build_id = identity.hexdigest()[: len(_ID_PLACEHOLDER)]
        image = image.replace(_ID_PLACEHOLDER.encode(), build_id.encode())
        return Firmware(
            elf=store(f"images/{build_id}.elf", image, 0o755),
            build_id=build_id,
            compiler=list(self.compiler.command),
            compiler_version=self.compiler.version,
            flags=self.flags,
            optimization=[flag for flag in self.flags if flag.startswith("-O")][-1],
            sanitizers=["address", "undefined"] if self.sanitizer_flags else [],
            source_hash=source_hash,
            link_inputs=inputs,
            warnings=[each.warnings for each in theirs + ours if each.warnings],
        )

    def _source_hash(self, theirs: Sequence[Object], image: bytes) -> str:
        folder = self.sources.folder
        names = {*self.sources.files, *(name for each in theirs for name in each.read)}
        hashed = hashlib.sha256()
        for name in sorted(names):
            if (folder / name).is_file():
                hashed.update((folder / name).read_bytes())
        # Where further files may have gone into the image, it stands in for them.
        given = [*self.sources.cflags, *self.sources.ldflags]
        if any(each.is_opaque for each in theirs) or named_files(given, folder) - names:
            hashed.update(image)
        return hashed.hexdigest()

    def _their_unit(self, name: str) -> Unit:
        # An application's main() may be among the sources, and the agent has its own.
        unused = f"npucheck_unused_main_{zlib.crc32(os.fsencode(name)):x}"
        flags = [*_COMMON_FLAGS, *self.flags, f"-Dmain={unused}"]
        if self.coverage_folder:
            search = [flag for flag in self.search if "-prefix-map=" not in flag]
            return Unit(
                name, self.sources.folder, [*flags, "--coverage", "-fprofile-abs-path"], search
            )
        return Unit(name, self.sources.folder, flags, self.search)

    def _our_units(self, header_folder: Path) -> list[Unit]:
        header = [f"-I{header_folder}", f"-ffile-prefix-map={header_folder}={OUR_PREFIX}"]
        units = []
        for api in self.apis:
            defines = api.client._binding_defines(self.config.profile(api.name))
            flags = [*_COMMON_FLAGS, *self.flags, *_OUR_FLAGS, *(f"-D{name}" for name in defines)]
            units += [
                Unit(str(path), self.sources.folder, flags, [*header, *self.search])
                for path in binding_files(api.name)
                if path.suffix == ".c"
            ]
            if api.binding:
                text = api.binding().encode()
                path = store(f"headers/{digest(text)}/{api.name}.c", text)
                hidden = f"-ffile-prefix-map={path.parent}={OUR_PREFIX}"
                search = [*header, hidden, "-iquote.", *self.search]
                units.append(Unit(str(path), self.sources.folder, flags, search))

        # The agent is not sanitized, and takes only the user's choice of processor and float ABI.
        flags = [*_COMMON_FLAGS, *machine_flags(self.flags), "-O2", *_OUR_FLAGS]
        defines = [f"NPUCHECK_BAUD={self.settings.baud}", *self.platform.defines]
        defines += [name for name in self.sources.defines if name.startswith("NPUCHECK_")]
        flags += [f"-D{name}" for name in defines]
        folders = [FIXTURES / "agent", FIXTURES / "compat", *self._port_folders()]
        search = [*(f"-I{folder}" for folder in folders), *header, *_path_maps(FIXTURES)]
        paths = [path for folder in folders for path in sorted(folder.glob("*.c"))]
        if "NPUCHECK_UART" in defines:
            paths = [path for path in paths if path.name != "semihosting.c"]
        return units + [Unit(str(path), FIXTURES, flags, search) for path in paths]

    def _port_folders(self) -> list[Path]:
        return [FIXTURES / "ports" / name for name in ("common", *self.platform.ports)]

    def _find_symbols(self, inputs: Sequence[str]) -> set[str]:
        """Ask the linker, since weak references would not pull anything out of a library."""
        wanted = {name: name for name in wanted_symbols(self.apis)}
        for api in self.apis:
            wanted |= api.client._renamed(self.config.profile(api.name))
        probes = [f"-Wl,--undefined={name},--trace-symbol={name}" for name in wanted.values()]
        lenient = ["-Wl,--entry=0,--unresolved-symbols=ignore-all"]
        lenient += [] if self.platform.is_host else ["-nostartfiles"]
        said = self._run_linker([*lenient, *probes], inputs)
        defined = set(re.findall(r"definition of (\w+)", said))
        found = {ours for ours, theirs in wanted.items() if theirs in defined}
        for api in self.apis:
            functions = api.client._symbols
            if found.isdisjoint(functions):
                names = ", ".join(wanted[name] for name in functions)
                raise SetupError(
                    f"{self.config.path}: [implementation] apis lists '{api.name}', but the "
                    f"sources define none of its symbols ({names}). "
                    "Add its files to sources, or take it off the list."
                )
        return found

    def _link(self, ours: Sequence[str], inputs: Sequence[str]) -> bytes:
        if self.platform.is_host:
            flags = ["-no-pie", "-pthread"]
        else:
            stack = self.settings.stack or self.platform.stack
            heap = self.settings.heap or self.platform.heap
            flags = [
                "-nostartfiles",
                f"-Wl,--defsym=NPUCHECK_STACK_SIZE={stack},--defsym=NPUCHECK_HEAP_SIZE={heap}",
                *(f"-L{folder}" for folder in self._port_folders()),
                f"-T{self._port_folders()[-1] / 'memory.ld'}",
            ]
        flags += [str(path) for each in self._port_folders() for path in each.glob("overrides.ld")]
        self._run_linker([*flags, "-Wl,--gc-sections,--wrap=malloc", *ours], inputs)
        return (self.scratch / "agent.elf").read_bytes()

    def _run_linker(self, arguments: Sequence[str], inputs: Sequence[str]) -> str:
        coverage = ["--coverage", "-Wl,--undefined=__gcov_dump"] if self.coverage_folder else []
        command = [
            *(*self.compiler.command, *self.flags, *coverage, *arguments),
            *("-Wl,--start-group", *inputs, "-Wl,--end-group", *self.ldflags),
            *(*self.compiler.libraries, "-o", str(self.scratch / "agent.elf")),
        ]
        done = run_writer(command, self.sources.folder, self.scratch)
        said = words_of(done.stdout + done.stderr)
        if done.returncode:
            complaints = [line for line in said.splitlines() if not _TRACE_LINE.search(line)]
            raise SetupError("the agent does not link:\n" + "\n".join(complaints))
        return said


_TRACE_LINE = re.compile(r": (definition of|reference to) \w+$")


def _path_maps(folder: Path) -> list[str]:
    """Keep local paths out of the image, and so out of reports."""
    ours = [path.relative_to(FIXTURES) for path in (*HEADER_FOLDERS, *FIXTURES.glob("*/binding"))]
    ours.append(Path("ports"))
    return [
        f"-fdebug-prefix-map={folder.resolve()}=.",
        *(f"-ffile-prefix-map={FIXTURES / name}={OUR_PREFIX}/{name}" for name in ours),
    ]


def _library_arguments(libraries: Sequence[Path]) -> list[str]:
    shared = [path for path in libraries if ".so" in path.suffixes]
    search = [word for path in shared for word in ("-Xlinker", f"-rpath={path.resolve().parent}")]
    return [*map(str, libraries), *search]
