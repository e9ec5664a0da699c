"""Builds the agent around the code under test."""

import hashlib
import os
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from npucheck.build._adapters import with_adapters
from npucheck.build._compiler import (
    SANITIZER_FLAGS,
    has_sanitizers,
    sees_undefined_behaviour,
)
from npucheck.build._handlers import Handlers
from npucheck.build._header import build_header, uses_the_header, wanted_symbols
from npucheck.build._linker import Linker
from npucheck.build._objects import Object, Unit, Workshop
from npucheck.build._own_names import own_names
from npucheck.build._symbols import symbols_of
from npucheck.build._unbound import STRICT_FLAGS, complaint_in, unbound_symbols, undefined_in
from npucheck.build._user_flags import Flags, UserFlags
from npucheck.config._config import Config
from npucheck.config._flags import (
    beyond,
    expanded,
    last_defines_win,
    machine_flags,
    named_files,
    with_debug_information,
    without_language,
)
from npucheck.config._sources import Sources
from npucheck.core._api import Api
from npucheck.core._cache import digest, forget_old_builds, store
from npucheck.core._catalog import API_NAMES
from npucheck.core._client import MAY_LACK_FUNCTIONS
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, binding_files
from npucheck.core._toolchain import scratch_folder
from npucheck.targets._platforms import PLATFORMS

# The build id is a hash of the linked image, so it replaces this text after linking.
_ID_PLACEHOLDER = "npucheck-unbuilt"
# In debug information our own sources lie under this name, wherever they are installed.
OUR_PREFIX = "npucheck-firmware"
_COMMON_FLAGS = ("-g", "-ffunction-sections", "-fdata-sections")
_OUR_FLAGS = ("-Wall", "-Wextra")
TRACER = FIXTURES / "trace" / "trace.c"


@dataclass(frozen=True)
class Steps:
    """How an image was built. The link has `before`, our objects, theirs, `libraries`, `after`."""

    theirs: list[Unit]
    ours: list[Unit]
    cpp_search: list[str]
    before: list[str]
    libraries: list[str]
    after: list[str]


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
    steps: Steps
    warnings: list[str] = field(default_factory=list)
    # Functions that the code has, but not in a form that the binding can call, and why.
    unbound: dict[str, str] = field(default_factory=dict)
    # False if the linker's flags may bring in more code than the `link_inputs`.
    has_all_inputs: bool = True
    # The sources under test and their headers, as seen from the sources' folder.
    files_read: list[str] = field(default_factory=list)


def builds_for(config: Config, target: str) -> bool:
    return config.target(target).kind in PLATFORMS


def build(
    config: Config, target: str, tracing: Sequence[str] = (), *, links_all: bool = False
) -> Firmware:
    """With `tracing`, the code under test also gets those flags, and the agent is a tracer.

    A built-in API's function that does not link is left out, or with `links_all` is an error.
    """
    if not builds_for(config, target):
        raise SetupError(
            f"target '{target}' runs firmware that you build: see `npucheck export-agent`"
        )
    try:
        with scratch_folder() as scratch:
            sources = with_adapters(config.sources(target), config)
            job = _Build(config, target, sources, tracing, scratch, Workshop())
            firmware = job.run(links_all=links_all)
    except OSError as error:
        raise BenchError(f"the build cannot use {error.filename}: {error.strerror}") from None
    forget_old_builds()
    return firmware


def compile_alone(
    config: Config, target: str, sources: Sources, workshop: Workshop | None = None
) -> list[Object]:
    """The objects that a build would make of these `sources`, with no agent."""
    with scratch_folder() as scratch:
        return _Build(config, target, sources, (), scratch, workshop or Workshop()).their_objects()


class _Build:
    def __init__(
        self,
        config: Config,
        target: str,
        sources: Sources,
        tracing: Sequence[str],
        scratch: Path,
        workshop: Workshop,
    ) -> None:
        self.config = config
        self.apis = [config.apis[name] for name in config.implementation.apis]
        self.settings = config.target(target)
        self.platform = PLATFORMS[self.settings.kind]
        self.sources = sources
        self.tracing = tracing
        self.handler_flags: list[str] = []

        cflags = without_language(self._usable(self.sources.cflags))
        ldflags = beyond(cflags, self._usable(self.sources.ldflags))
        # The toolchain knows where its mathematics is.
        self.ldflags = [flag for flag in ldflags if flag != "-lm"]
        self.compiler = workshop.find_compiler(
            self.platform,
            self.settings.compiler,
            config.folder,
            tuple(cflags),
            has_cpp=bool(self.sources.cpp),
        )

        sanitized = self.platform.is_host and self.settings.sanitizers and not tracing
        sanitized = sanitized and has_sanitizers(self.compiler.command[0], self.sources.folder)
        self.sanitizer_flags = SANITIZER_FLAGS if sanitized else ()
        chosen = self.settings.optimization or config.implementation.optimization
        chosen = "-O0" if config.is_rough else chosen
        configured = [
            *self.compiler.flags,
            chosen or self.platform.toolchain.optimization,
            *self.sanitizer_flags,
            *cflags,
            *(f"-D{define}" for define in self.sources.defines),
        ]
        self.user_flags = UserFlags(self.sources, configured, self.platform.is_host)
        self.flags = self.user_flags.shared()
        self._compile = partial(workshop.compile, self.compiler, scratch=scratch)
        place = sources.folder, scratch / "agent.elf"
        self.linker = Linker(
            self.compiler, self.settings, self.flags, self.ldflags, *place, bool(tracing)
        )

    def _usable(self, flags: Sequence[str]) -> list[str]:
        return with_debug_information(list(expanded(flags, self.sources.folder)))

    def _search(self, user: Flags, first: Sequence[Path] = ()) -> list[str]:
        """The user's headers win over ours, but for `first`."""
        return [
            *(f"-I{folder}" for folder in (*first, *self.sources.include)),
            *user.search,
            *(f"-idirafter{folder}" for folder in HEADER_FOLDERS if folder not in first),
            *user.last,
            *_path_maps(self.sources.folder),
        ]

    def their_objects(self) -> list[Object]:
        units = list(map(self._their_unit, self.sources.compiled))
        return self._compile(units)

    def run(self, *, links_all: bool) -> Firmware:
        names = self.sources.compiled
        libraries = [self.sources.folder / n for n in self.sources.files if n not in names]
        theirs = self.their_objects()
        inputs = [*(str(each.path) for each in theirs), *_library_arguments(libraries)]

        places = self._find_symbols(inputs)
        allocator = places.pop("malloc", "")
        symbols = set(places)
        is_their_heap = any(str(p) in allocator for p in (*(e.path for e in theirs), *libraries))
        # An adapter only passes calls on, and a prebuilt library may be what gets them.
        is_prebuilt = libraries or any(flag.startswith("-l") for flag in self.ldflags)
        unseen = (".s", ".S", *(self.sources.adapters if is_prebuilt else ()))
        sanitized = [o for n, o in zip(names, theirs, strict=True) if not n.endswith(unseen)]
        unsanitized = [
            name
            for name, place in places.items()
            if not any(o.path.name in place for o in sanitized)
        ]
        definers = {}
        for api in self.apis:
            traced = "\n".join(places.get(name, "") for name in api.client._symbols)
            definers[api.name] = [
                n for n, each in zip(names, theirs, strict=True) if each.path.name in traced
            ]
        callers = {name: self.user_flags.of_a_caller(files) for name, files in definers.items()}

        unbound: dict[str, str] = {}
        while True:
            units = self._agent_units(symbols, unsanitized, is_their_heap=is_their_heap)
            for api in self.apis:
                units += self._binding_units(api, symbols, callers[api.name])
            try:
                ours = self._compile(units)
                image = self.linker.image([str(each.path) for each in ours], self._paged(inputs))
                break
            except SetupError as error:
                undefined = undefined_in(str(error))
                if undefined and links_all:
                    raise
                more: dict[str, str] = {}
                for api in filter(_is_declared_by_us, self.apis):
                    error_with = (
                        partial(self._link_error, api, inputs, undefined)
                        if undefined
                        else partial(self._compile_error, api, callers[api.name])
                    )
                    more |= unbound_symbols(api, symbols, error_with)
                if not more:
                    raise
                unbound |= more
                symbols -= more.keys()

        for api in () if self.tracing else self.apis:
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
            steps=Steps(
                list(map(self._their_unit, names)),
                units,
                list(self.compiler.cpp_search),
                [*self.flags, *self.linker.first_flags],
                _library_arguments(libraries),
                self.linker.last_flags,
            ),
            unbound=unbound,
            files_read=sorted({name for each in theirs for name in each.named}),
            has_all_inputs=all(
                flag[0] == "-" and flag[:2] != "-l" for flag in self.ldflags if flag
            ),
            warnings=[
                *self.sources.notes,
                *(each.warnings for each in theirs + ours if each.warnings),
                *(f"{name} cannot be tested: {why}." for name, why in unbound.items()),
            ],
        )

    def _compile_error(self, api: Api[Any], user: Flags, present: list[str]) -> str:
        units = self._binding_units(api, present, user)
        try:
            quick = [replace(unit, flags=[*unit.flags, "-O0", "-g0"]) for unit in units]
            self._compile(quick)
        except SetupError as error:
            return f"npucheck's call does not fit your header ({complaint_in(str(error))})"
        return ""

    def _link_error(
        self, api: Api[Any], inputs: Sequence[str], undefined: set[str], present: list[str]
    ) -> str:
        renamed = api.client._renamed(self.config.profile(api.name))
        functions = [renamed.get(name, name) for name in present]
        lacking = sorted(undefined & self.linker.lacked_by(functions, inputs))
        return f"it needs {lacking[0]}, which no file in `sources` defines" if lacking else ""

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
        return _stored_header(build_header(self.apis, symbols, _ID_PLACEHOLDER, hidden))

    def _binding_units(self, api: Api[Any], symbols: Collection[str], user: Flags) -> list[Unit]:
        defines = api.client._binding_defines(self.config.profile(api.name))
        flags = [*_COMMON_FLAGS, *_OUR_FLAGS, *user.flags, *(f"-D{name}" for name in defines)]
        flags += STRICT_FLAGS if _is_declared_by_us(api) else ()
        # Where a binding keeps its variables is of no use, and a third of gcc's time.
        flags += () if self.compiler.is_clang else ["-fno-var-tracking"]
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

    def _agent_units(
        self, symbols: Collection[str], unsanitized: Sequence[str], *, is_their_heap: bool
    ) -> list[Unit]:
        # Most files take nothing from the header, and with a blank one they serve every project.
        header, blank = self._header(symbols), _stored_header(build_header([], (), _ID_PLACEHOLDER))
        # The agent is not sanitized, and takes only the user's choice of processor and float ABI.
        flags = [*_COMMON_FLAGS, *machine_flags(self.flags), "-O2", "-std=gnu11", *_OUR_FLAGS]
        flags.append("-g1")  # Its lines are all that a trace needs.
        defines = [f"NPUCHECK_BAUD={self.settings.baud}", *self.platform.defines]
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
            "vectors.c": self.handler_flags,
            "clock.c": [f"-DNPUCHECK_CLOCK_MHZ={self.settings.clock_mhz or 48}"],
        }
        if self.sanitizer_flags and sees_undefined_behaviour(self.flags):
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

    def _paged(self, inputs: Sequence[str]) -> Sequence[str]:
        if not self.platform.breaks_pages:
            return inputs
        source, flags = FIXTURES / "ports" / "page_break.c", machine_flags(self.flags)
        unit = Unit(str(source), FIXTURES, flags, _path_maps(FIXTURES), is_self_contained=True)
        (page_break,) = self._compile([unit])
        return [path for each in inputs for path in (str(page_break.path), each)]

    def _find_symbols(self, inputs: Sequence[str]) -> dict[str, str]:
        """Each that is defined, and in which object."""
        wanted = {name: name for name in (*wanted_symbols(self.apis), "malloc")}
        for api in self.apis:
            wanted |= api.client._renamed(self.config.profile(api.name))
        handlers = Handlers(self.linker.port_folders)
        own, lent = self.linker.definitions(wanted.values(), inputs, handlers.probes())
        # The code under test wins over the toolchain's libraries, and is never found in those.
        tested = {
            wanted.get(symbol, symbol)
            for api in self.apis
            for scope in api.calls.values()
            if not scope.is_twin
            for symbol in scope.needs
        }
        defined = {name: place for name, place in lent.items() if name not in tested} | own
        self._refuse_shadowed(tested.intersection(lent).difference(own), inputs)
        self.handler_flags = handlers.flags(defined, self.linker.output)
        found = {ours: defined[theirs] for ours, theirs in wanted.items() if theirs in defined}
        for api in () if MAY_LACK_FUNCTIONS.get() else self.apis:
            functions = api.client._symbols
            # For a user's kernels, `check_image` can also name the function that was meant.
            if api.name in API_NAMES and found.keys().isdisjoint(functions):
                names = ", ".join(wanted[name] for name in functions)
                in_cpp = ' In C++, declare them extern "C".' if self.sources.cpp else ""
                raise SetupError(
                    f"{self.config.path}: [implementation] apis lists '{api.name}', but the "
                    f"sources define none of its symbols ({names}). "
                    f"Add its files to sources, or take it off the list.{in_cpp}"
                )
        return found

    def _refuse_shadowed(self, names: set[str], inputs: Sequence[str]) -> None:
        """The sanitizer's library comes first, so the linker passes over an archive's member."""
        for name in sorted(names & symbols_of(inputs).defined) if names else ():
            raise SetupError(
                f"{self.config.path}: the linker would take {name} from the sanitizer, and not "
                "from your library. List the file that defines it in `sources`, or set "
                "`sanitizers = false`."
            )


def _is_declared_by_us(api: Api[Any]) -> bool:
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


def _library_arguments(libraries: Sequence[Path]) -> list[str]:
    shared = [path for path in libraries if ".so" in path.suffixes]
    search = [word for path in shared for word in ("-Xlinker", f"-rpath={path.resolve().parent}")]
    return [*map(str, libraries), *search]
