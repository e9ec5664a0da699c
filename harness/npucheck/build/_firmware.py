"""Builds the agent around the code under test."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from npucheck.build._adapters import with_adapters
from npucheck.build._compiler import (
    SANITIZER_FLAGS,
    has_sanitizers,
)
from npucheck.build._handlers import Handlers
from npucheck.build._header import wanted_symbols
from npucheck.build._linker import Linker
from npucheck.build._objects import Object, Unit, Workshop
from npucheck.build._symbols import symbols_of
from npucheck.build._unbound import complaint_in, unbound_symbols, undefined_in
from npucheck.build._units import ID_PLACEHOLDER, Units, is_declared_by_us
from npucheck.build._user_flags import Flags, UserFlags
from npucheck.config._config import Config
from npucheck.config._flags import (
    beyond,
    expanded,
    named_files,
    with_debug_information,
    without_language,
)
from npucheck.config._sources import Sources
from npucheck.core._api import Api
from npucheck.core._cache import forget_old_builds, store
from npucheck.core._catalog import API_NAMES
from npucheck.core._client import MAY_LACK_FUNCTIONS
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._toolchain import scratch_folder
from npucheck.targets._platforms import PLATFORMS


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
        self.units = Units(config, self.apis, sources, self.user_flags, self.linker, tracing)

    def _usable(self, flags: Sequence[str]) -> list[str]:
        return with_debug_information(list(expanded(flags, self.sources.folder)))

    def their_objects(self) -> list[Object]:
        units = list(map(self.units.theirs, self.sources.compiled))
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
            units = self.units.of_the_agent(
                symbols,
                unsanitized if self.sanitizer_flags else None,
                self.handler_flags,
                is_their_heap=is_their_heap,
            )
            for api in self.apis:
                units += self.units.of_a_binding(api, symbols, callers[api.name])
            try:
                ours = self._compile(units)
                image = self.linker.image([str(each.path) for each in ours], self._paged(inputs))
                break
            except SetupError as error:
                undefined = undefined_in(str(error))
                if undefined and links_all:
                    raise
                more: dict[str, str] = {}
                for api in filter(is_declared_by_us, self.apis):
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
        build_id = identity.hexdigest()[: len(ID_PLACEHOLDER)]
        image = image.replace(ID_PLACEHOLDER.encode(), build_id.encode())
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
                list(map(self.units.theirs, names)),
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
        units = self.units.of_a_binding(api, present, user)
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

    def _paged(self, inputs: Sequence[str]) -> Sequence[str]:
        if not self.platform.breaks_pages:
            return inputs
        (page_break,) = self._compile([self.units.page_break()])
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


def _library_arguments(libraries: Sequence[Path]) -> list[str]:
    shared = [path for path in libraries if ".so" in path.suffixes]
    search = [word for path in shared for word in ("-Xlinker", f"-rpath={path.resolve().parent}")]
    return [*map(str, libraries), *search]
