"""Object files, from the cache where all that decides them is known and unchanged."""

import os
import re
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from npucheck.build._compiler import Compiler, find_compiler
from npucheck.config._recipe import files_named, headers_read, reads_other_files, recipe_of
from npucheck.config._unchanged import Job, Unchanged, was_before
from npucheck.config._user_paths import UTF_16_MARKS
from npucheck.core._cache import digest, recall, remember, store_object, stored_object
from npucheck.core._errors import SetupError
from npucheck.core._machine import usable_cores
from npucheck.core._toolchain import run_writer, words_of

# A generated binding gives the lines of the declarations that it was made from.
_IN_A_DECLARATION = re.compile(r"^(.+\.py):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
# Only the headers of the C++ library have no extension.
_NO_CPP_HEADER = re.compile(r"fatal error: (\w+: No such file|'\w+' file not found)")
# Its folder differs from project to project. It has only macros, so no object names it.
_BUILD_HEADER = re.compile(rb'^# \d+ ".*/npucheck_build\.h".*\s*', re.MULTILINE)
_WORD_OF_A_RULE = re.compile(r"(?:\\ |\\(?!\n)|[^\s\\])+")


@dataclass(frozen=True)
class Unit:
    """One source file, compiled in `folder`.

    `search` holds the flags that only steer the preprocessor or name local paths. They stay out of
    the cache key, so that a copy of the sources elsewhere is not compiled again.

    One that `is_self_contained` takes nothing from the user, and serves every project.

    One that `is_rough` is only for a trial. It is not preprocessed first, so no copy of it shares
    its object, and what its inline assembly reads is not followed.
    """

    source: str
    folder: Path
    flags: Sequence[str]
    search: Sequence[str]
    is_cpp: bool = False
    is_ours: bool = False
    is_self_contained: bool = False
    is_rough: bool = False

    @property
    def language(self) -> str:
        return "c++" if self.is_cpp else "c"

    @property
    def flags_but_defines(self) -> list[str]:
        """Defines show in the preprocessor's output, if they have any effect."""
        return [flag for flag in self.flags if flag == "-D" or not flag.startswith("-D")]


@dataclass(frozen=True)
class Object:
    """`named` has the files that went into it, as the preprocessor spells them.

    If it `is_opaque`, other files may have too.
    """

    path: Path
    named: frozenset[str]
    is_opaque: bool
    warnings: str

    @property
    def read(self) -> frozenset[str]:
        """Those with relative paths, which are the user's own."""
        return frozenset(os.path.normpath(name) for name in self.named if name[:1] != "/")


class Workshop:
    """It asks the compiler each question, and looks at each header, only once.

    So it serves one build, or several between which no file changes.
    """

    def __init__(self) -> None:
        self.find_compiler = cache(find_compiler)
        self._recipe_of = cache(recipe_of)
        self._unchanged = Unchanged()

    def compile(self, compiler: Compiler, units: Sequence[Unit], scratch: Path) -> list[Object]:
        """Into the cache."""
        recipes = [
            self._recipe_of(
                (*compiler.command, *each.flags_but_defines), each.folder, each.language
            )
            for each in units
        ]

        works = [
            _Compilation(compiler, unit, recipe, self._unchanged, scratch)
            for unit, recipe in zip(units, recipes, strict=True)
        ]
        # Threads that only look at files would hand Python's lock to and fro at each look.
        known = [each.known() for each in works]
        missing = [work for work, found in zip(works, known, strict=True) if not found]
        with ThreadPoolExecutor(usable_cores()) as pool:
            made = pool.map(_Compilation.run, missing)
            return [each or next(made) for each in known]


@dataclass(frozen=True)
class _Compilation:
    compiler: Compiler
    unit: Unit
    recipe: str | None
    unchanged: Unchanged
    scratch: Path
    started: float = field(default_factory=time.time)

    def known(self) -> Object | None:
        if known := self.unchanged.recall(self._job):
            name, named, warnings = known
            if intact := stored_object(name):
                return Object(intact, frozenset(named), False, warnings)
        return None

    def run(self) -> Object:
        unit = self.unit
        is_assembly = unit.source.endswith((".s", ".S"))
        if unit.is_rough and not is_assembly:
            made = self._rough_object()
            read = set(made.named)
        else:
            made = self._object_of(text := self._preprocessed(), self.recipe)
            read = {unit.source, *headers_read(text)}
        if not (made.is_opaque or is_assembly):
            result = [made.path.name, sorted(made.named), made.warnings]
            self.unchanged.remember(self._job, read, result)
        return made

    @property
    def _job(self) -> Job:
        unit = self.unit
        return Job(self._command, unit.folder, unit.language, self.recipe, unit.source)

    def _rough_object(self) -> Object:
        rule = self.scratch / f"{uuid.uuid4().hex}.d"
        draft, warnings = self._compile(
            self.scratch, "-g0", "-pipe", "-MD", "-MT", "o", "-MF", str(rule)
        )
        words = _WORD_OF_A_RULE.findall(os.fsdecode(rule.read_bytes()))[1:]
        named = frozenset(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
        return Object(store_object(draft.read_bytes()), named, False, warnings)

    @property
    def _command(self) -> tuple[str, ...]:
        language = ["-xc++", *self.compiler.cpp_search] if self.unit.is_cpp else []
        return *self.compiler.command, *self.unit.search, *self.unit.flags, *language

    def _object_of(self, text: bytes, recipe: str | None) -> Object:
        named, is_opaque = frozenset(files_named(text)), recipe is None or reads_other_files(text)
        # An assembler macro can spell any directive, and assembling takes no time.
        is_cached = not is_opaque and not self.unit.source.endswith((".s", ".S"))
        code = digest(_BUILD_HEADER.sub(b"", text) if self.unit.is_self_contained else text)
        key = digest(repr((recipe, self.unit.source, self.unit.flags_but_defines, code)).encode())
        if is_cached and (note := recall(key)):
            name, _, warnings = note.partition("\n")
            if intact := stored_object(name):
                return Object(intact, named, is_opaque, warnings)
        draft, warnings = self._compile(self.scratch)
        path = store_object(draft.read_bytes())
        draft.unlink()
        # A file that was saved meanwhile would leave new code under the old key.
        if is_cached and self._is_still(text):
            remember(key, f"{path.name}\n{warnings}")
        return Object(path, named, is_opaque, warnings)

    def _is_still(self, text: bytes) -> bool:
        """Whether the preprocessor would give that again. Old files need no second look."""
        with suppress(OSError):
            changes = [(self.unit.folder / name).stat().st_ctime for name in files_named(text)]
            if changes and all(was_before(each, self.started) for each in changes):
                return True
        return self._preprocessed() == text

    def _preprocessed(self) -> bytes:
        if self.unit.source.endswith(".s"):
            return (self.unit.folder / self.unit.source).read_bytes()
        text, warnings = self._run("-E", "-fno-working-directory", "-fpch-preprocess")
        # A define may change nothing but a warning.
        return text + digest(warnings.encode()).encode()

    def _compile(self, folder: Path, *more: str) -> tuple[Path, str]:
        path = folder / f"{uuid.uuid4().hex}.o"
        warnings = self._run(*more, "-c", "-o", str(path))[1]
        if not path.is_file():
            raise SetupError(
                f"{self.unit.source}: the compiler wrote no object file. Check `compiler`, and "
                "take flags such as -M or -fsyntax-only out of `cflags`."
            )
        return path, warnings

    def _run(self, *arguments: str) -> tuple[bytes, str]:
        unit = self.unit
        # A leading ./ keeps a file whose name starts with - or @ from being read as an option.
        source = f"./{unit.source}" if unit.source[0] in "-@" else unit.source
        done = run_writer([*self._command, source, *arguments], unit.folder, self.scratch)
        if done.returncode:
            with suppress(OSError):
                if (unit.folder / unit.source).read_bytes().startswith(UTF_16_MARKS):
                    raise SetupError(f"{unit.source} is in UTF-16. Save it as UTF-8.")
            said = words_of(done.stderr)
            if found := _IN_A_DECLARATION.search(said):
                raise SetupError(f"{found[1]}: line {found[2]}: the compiler objects: {found[3]}")
            raise SetupError(f"{unit.source} does not compile:\n{said}{self._cure(said)}")
        return done.stdout, words_of(done.stderr)

    def _cure(self, said: str) -> str:
        if not _NO_CPP_HEADER.search(said):
            return ""
        if self.unit.is_cpp:
            return f"\n{self.compiler.without_cpp_library}"
        if self.unit.is_ours:
            return "\nnpucheck calls your code from C, so the API's header has to compile as C."
        return "\nIf this file is C++, list it in `cpp_sources`."
