"""Linking the agent, and asking the linker what the code under test defines and lacks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from npucheck.build._compiler import UNDEFINED_HANDLERS, Compiler
from npucheck.build._unbound import undefined_in
from npucheck.core._errors import SetupError
from npucheck.core._paths import FIXTURES
from npucheck.core._toolchain import run_writer, words_of
from npucheck.targets._platforms import PLATFORMS, Platform
from npucheck.targets._settings import TargetSettings

_TRACER_WRAPS = ("npucheck_call_init", "npucheck_call_run", "npucheck_describe_crash")
_OF_THE_CPP_LIBRARY = re.compile(
    r"undefined .*(std::|__cxa|__cxxabi|__gxx_|operator new)|-lstdc\+\+"
)
_DEFINED_TWICE = re.compile(r"multiple definition of [`'](.+?)'")
_OF_THE_TOOLCHAIN = re.compile(
    r"/lib(c|c_nano|g|m|m-[\d.]+|mvec|gcc|gcc_s|asan|ubsan|stdc\+\+|clang_rt\.[\w-]+)\.(a|so)\b"
)
_OF_START_UP = {"_start", "_init", "_fini"}
_TRACE_LINE = re.compile(r": (definition of|reference to) \w+$")


@dataclass
class Linker:
    """`flags` are those of the code under test, and `ldflags` the user's."""

    compiler: Compiler
    settings: TargetSettings
    flags: Sequence[str]
    ldflags: Sequence[str]
    folder: Path
    output: Path
    is_tracing: bool
    # Our probes and linker scripts draw warnings that the user cannot fix.
    _further: list[str] = field(default_factory=lambda: ["-Wl,--no-fatal-warnings"])

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.settings.kind]

    @property
    def port_folders(self) -> list[Path]:
        return [FIXTURES / "ports" / name for name in ("common", *self.platform.ports)]

    @property
    def first_flags(self) -> list[str]:
        """For the whole agent."""
        if self.platform.is_host:
            flags = ["-no-pie", "-pthread", *(f"-Wl,--wrap={name}" for name in UNDEFINED_HANDLERS)]
        else:
            stack = self.settings.stack or self.platform.stack
            heap = self.settings.heap or self.platform.heap
            flags = [
                "-nostartfiles",
                f"-Wl,--defsym=NPUCHECK_STACK_SIZE={stack},--defsym=NPUCHECK_HEAP_SIZE={heap}",
                *(f"-L{folder}" for folder in self.port_folders),
                f"-T{self.port_folders[-1] / 'memory.ld'}",
            ]
        flags += [str(path) for each in self.port_folders for path in each.glob("overrides.ld")]
        if self.is_tracing:
            flags += ["-Wl,--emit-relocs", *(f"-Wl,--wrap={name}" for name in _TRACER_WRAPS)]
        return [*flags, "-Wl,--gc-sections,--wrap=malloc"]

    @property
    def last_flags(self) -> list[str]:
        return [*self.ldflags, *self._further, *self.compiler.libraries]

    def image(self, ours: Sequence[str], inputs: Sequence[str]) -> bytes:
        self._run([*self.first_flags, *ours], inputs)
        return self.output.read_bytes()

    def definitions(
        self, names: Iterable[str], inputs: Sequence[str], more: Sequence[str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Where each is defined: by the code under test, and by the toolchain's libraries.

        Only the linker can tell, since weak references would not pull anything out of a library.
        """
        probes = [f"-Wl,--undefined={name},--trace-symbol={name}" for name in names]
        lenient = [*self._without_the_agent, "-Wl,--unresolved-symbols=ignore-all"]
        found = re.findall(
            r"(.*)definition of (\w+)", self._run([*lenient, *probes, *more], inputs)
        )
        own = {name: place for place, name in found if not _OF_THE_TOOLCHAIN.search(place)}
        return own, {name: place for place, name in found if _OF_THE_TOOLCHAIN.search(place)}

    def lacked_by(self, functions: Iterable[str], inputs: Sequence[str]) -> set[str]:
        flags = [*self._without_the_agent, "-Wl,--gc-sections,--warn-unresolved-symbols"]
        roots = [f"-Wl,--undefined={name}" for name in functions]
        return undefined_in(self._run([*flags, *roots], inputs))

    @property
    def _without_the_agent(self) -> list[str]:
        bare = [] if self.platform.is_host else ["-nostartfiles", "-Wl,--defsym=__dso_handle=0"]
        return ["-Wl,--entry=0", *bare]

    def _run(self, arguments: Sequence[str], inputs: Sequence[str]) -> str:
        command = [
            *(*self.compiler.command, *self.flags, *arguments),
            *("-Wl,--start-group", *inputs, "-Wl,--end-group", *self.last_flags),
            *("-o", str(self.output)),
        ]
        done = run_writer(command, self.folder, self.output.parent)
        said = words_of(done.stdout + done.stderr)
        twice = set(_DEFINED_TWICE.findall(said))
        if self.platform.is_host and twice and twice <= _OF_START_UP:
            # A board's start-up code is among the sources. The host's comes first, and so wins.
            self._further.append("-Wl,-z,muldefs")
            done = run_writer([*command, "-Wl,-z,muldefs"], self.folder, self.output.parent)
            said = words_of(done.stdout + done.stderr)
        if done.returncode:
            complaints = [line for line in said.splitlines() if not _TRACE_LINE.search(line)]
            if _OF_THE_CPP_LIBRARY.search(said):
                host = 'For C++ in a library, add "-lstdc++" to ldflags.'
                complaints += [host if self.platform.is_host else self.compiler.without_cpp_library]
            raise SetupError("the agent does not link:\n" + "\n".join(complaints))
        return said
