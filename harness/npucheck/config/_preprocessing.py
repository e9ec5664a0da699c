"""Commands that preprocess each source as a target's build does, to learn its macros."""

import base64
import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from npucheck.config._compile_commands import CompileCommands, meaning_of
from npucheck.config._flags import expanded, for_language, machine_flags, overridden
from npucheck.config._recipe import headers_read, recipe_of
from npucheck.config._sources import Sources
from npucheck.config._unchanged import Job, Unchanged
from npucheck.config._user_paths import CPP
from npucheck.core._c_source import without_comments
from npucheck.core._errors import BenchError
from npucheck.core._paths import HEADER_FOLDERS
from npucheck.targets._platforms import PLATFORMS
from npucheck.targets._settings import TargetSettings
from npucheck.targets._zephyr import read_build

_PREPROCESSED = (".c", *CPP, ".S")
_PREBUILT = (".a", ".o", ".so")
_DIRECTIVE = re.compile(rb"(?:#|%:|_Pragma)(?:.*\\\r?\n)*.*")
_CONDITIONAL = re.compile(rb"#\s*(if|el|endif)")
_SECONDS = 300


@dataclass(frozen=True)
class Preprocessor:
    """`commands` has one for each file, to run in `folder`. The name "" stands for no file.

    Unless it `is_certain`, the firmware is the user's own, and is only likely to be built so.
    """

    folder: Path
    commands: Mapping[str, list[str]]
    is_certain: bool
    _codes: dict[str, bytes] = field(default_factory=dict, compare=False)
    _unchanged: Unchanged = field(default_factory=Unchanged, compare=False)
    _recipe_of: Callable[..., str | None] = field(default_factory=lambda: cache(recipe_of))

    @property
    def sees_all(self) -> bool:
        """Whether no part of the code comes prebuilt."""
        return self.is_certain and not any(name.endswith(_PREBUILT) for name in self.commands)

    @staticmethod
    def is_source(name: str) -> bool:
        return name.endswith(_PREPROCESSED)

    def code(self, name: str) -> bytes:
        """A file's text, less its comments."""
        if name not in self._codes:
            path = self.folder / name
            self._codes[name] = without_comments(path.read_bytes()) if path.is_file() else b""
        return self._codes[name]

    def setting(self, name: str) -> Hashable:
        """Two files with the same one read the same headers, and end with the same macros."""
        directives = _DIRECTIVE.findall(self.code(name)) if self.is_source(name) else [b""]
        while directives and _CONDITIONAL.match(directives[-1]):
            directives.pop()
        return *self.commands[name], Path(name).parent, *directives

    def definers(self, functions: Iterable[str]) -> list[str]:
        """The sources that spell out a definition of any of them."""
        definition = re.compile(rf"\b({'|'.join(functions)})\s*\([^;{{}}()]*\)\s*\{{".encode())
        sources = filter(self.is_source, self.commands)
        return [name for name in sources if definition.search(self.code(name))]

    def output(self, name: str, text: str) -> bytes:
        """What becomes of `text` under the command for the file `name`, as far as it gets."""
        command = tuple(self.commands[name])
        language = [word[2:] for word in command if word.startswith("-x")][-1]
        recipe = self._recipe_of(command, self.folder, language)
        job = Job(command, self.folder, language, recipe, text)
        if known := self._unchanged.recall(job):
            return zlib.decompress(base64.b64decode(known))
        done = self._run(command, text)
        if not done.returncode:
            packed = base64.b64encode(zlib.compress(done.stdout, 1)).decode()
            self._unchanged.remember(job, headers_read(done.stdout), packed)
        return done.stdout

    def _run(self, command: Sequence[str], text: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                [*command, "-E", "-w", "-"],
                cwd=self.folder,
                input=os.fsencode(text),
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BenchError(f"{command[0]} cannot tell how the code is built: {error}") from None


def for_sources(sources: Sources, settings: TargetSettings, folder: Path) -> Preprocessor:
    """`folder` is the configuration's. Without the compiler there are no commands."""
    platform = PLATFORMS.get(settings.kind, PLATFORMS["sim"])
    cflags = list(expanded(sources.cflags, sources.folder))
    compiler = settings.compiler or platform.toolchain.gcc
    machine = [*overridden(platform.flags, cflags), *machine_flags(cflags)]
    if settings.kind not in PLATFORMS:
        machine = []
    elif "clang" in Path(compiler).name and not platform.is_host:
        # It borrows its C library from gcc, which knows where that is.
        compiler, machine = platform.toolchain.gcc, list(platform.flags)
    program = shutil.which(folder / compiler if os.sep in compiler else compiler)
    configured = meaning_of(cflags, sources.folder).words(sources.folder)
    commands = {}
    for name in (sources.files or [""]) if program else []:
        flags = [
            *(f"-I{each}" for each in sources.include),
            *sources.own_flags.get(name, []),
            *configured,
            *(f"-D{define}" for define in sources.defines),
        ]
        commands[name] = [
            *(str(program), *platform.toolchain.library_flags, *machine),
            *_in_its_language(name, flags, is_cpp=name in sources.cpp),
            *(f"-idirafter{each}" for each in HEADER_FOLDERS),
        ]
    return Preprocessor(sources.folder, commands, settings.kind in PLATFORMS)


def for_zephyr(build: Path) -> Preprocessor:
    """From the compile_commands.json that Zephyr writes, or else the flags that the module saw."""
    if commands := dict(_zephyrs_commands(build)):
        return Preprocessor(build, commands, is_certain=True)
    flags = _in_its_language("", meaning_of(read_build(build).flags, build).words(build))
    commands = {"": ["cc", *flags]} if shutil.which("cc") else {}
    return Preprocessor(build, commands, is_certain=False)


def _zephyrs_commands(build: Path) -> Iterator[tuple[str, list[str]]]:
    """There are none for a build that was copied here without its sources or its compiler."""
    path = build / "compile_commands.json"
    if not path.is_file():
        return
    entries = CompileCommands(path, 1)
    for file in filter(Path.is_file, entries.files):
        command = entries[file]
        flags = _in_its_language(file.name, command.words(build), is_cpp=command.is_cpp)
        if shutil.which(command.compiler[0]):
            yield os.path.relpath(file, build.resolve()), [*command.compiler, *flags]


def _in_its_language(name: str, flags: list[str], *, is_cpp: bool = False) -> list[str]:
    language = "assembler-with-cpp" if name.endswith(".S") else "c++" if is_cpp else "c"
    return [*for_language(flags, is_cpp=is_cpp), f"-x{language}"]
