"""The files under a folder, and what their names say of them."""

import os
import re
from collections import defaultdict, deque
from enum import IntEnum
from functools import cache
from pathlib import Path, PurePosixPath

from npucheck.config._user_paths import COMPILED, UTF_16_MARKS
from npucheck.core._errors import SetupError
from npucheck.core._paths import STANDALONE_OPENING
from npucheck.discovery._outline import Outline

MOST_ENTRIES = 200_000
MOST_SOURCES = 20_000
_MOST_BYTES_READ = 2 << 20
_DATABASE = "compile_commands.json"
_INCLUDED = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".def")
_BUILD_FILE = re.compile(
    r"Kconfig.*|CMakeLists\.txt|(GNU)?[Mm]akefile.*|meson\.build|prj\.conf|.*\.(cmake|mk)"
)
_OF_A_BUILD = {"CMakeCache.txt", "build.ninja", "meson-info"}
# An exported agent, a Python environment, or twister's many builds.
_OF_NO_INTEREST = {"npucheck_build.h", "pyvenv.cfg", "conda-meta", "twister.json"}
_BUILD_FOLDER = re.compile(r"_?build([-_.].*)?|cmake-build-.*|CMakeFiles|node_modules")
_THIRD_PARTY = re.compile(
    r"(third|3rd)[-_ ]?party|vendor(ed)?|ext(ern(als?)?)?|_?deps|subprojects|managed_components"
)
_ASIDE = re.compile(
    r"(.*[-_. ])?((unit|g|z)?test(s|ing|suite)?|(sample|example|demo|benchmark|mock|fake|fuzzer)s)"
    r"([-_. ].*)?|(sample|example|demo)([-_ ]?(app|project)s?)?|bench(mark)?|docs?|mock|fuzz(ing)?"
)
_TEST_FILE = re.compile(r"(test|mock|fake|bench|fuzz)s?[-_].*|.*[-_](test|mock|fake|bench)s?")
_PORTABLE = re.compile(
    r"ref(erence)?|generic|portable|soft(ware)?|sw|ansi|scalar|plain|fallback|default|common"
    r"|stubs?|sim(ulator)?|emu(lated|lator)?|host|native"
)
_RETIRED = re.compile(r"old|legacy|deprecated|backup|bak|orig|copy|template|dummy|experimental")


class Place(IntEnum):
    OWN = 0
    THIRD_PARTY = 1
    ASIDE = 2  # Samples and tests.


class Tree:
    """Names are relative to `folder`. Hidden folders and those of builds are left out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources: list[str] = []
        self.headers: list[str] = []
        self.libraries: list[str] = []
        self.build_files: list[str] = []
        self._databases = {folder / _DATABASE}
        self._by_last_name: dict[str, list[str]] = defaultdict(list)
        self._outlines: dict[str, Outline] = {}
        self._walk()
        if sum(place_of(name) < Place.ASIDE for name in self.sources) > MOST_SOURCES:
            raise self._too_large(f"{MOST_SOURCES:,} source files")

    @property
    def databases(self) -> list[Path]:
        """Each compile_commands.json, newest first."""
        found = {path.resolve(): path for path in sorted(self._databases) if os.path.isfile(path)}  # noqa: PTH113
        return sorted(found.values(), key=lambda path: -path.stat().st_mtime)

    def ending_in(self, name: str) -> list[str]:
        """One that starts with ../ is spelled from each folder in which that leads to a file."""
        candidates = self._by_last_name.get(name.rpartition("/")[2], [])
        if candidates and name.startswith("../"):
            paths = {f"{folder_of(each)}/{name}" for each in self.headers + self.sources}
            return sorted(each for each in paths if os.path.normpath(each) in candidates)
        return [each for each in candidates if f"/{each}".endswith(f"/{name}")]

    def named_like(self, name: str) -> list[str]:
        """Files with its last name in any capitals, and the templates for it."""
        last = name.replace("\\", "/").rpartition("/")[2].lower()
        alike = (last, f"{last}.in", f"{last}.cmake")
        return [
            e for key, files in self._by_last_name.items() if key.lower() in alike for e in files
        ]

    def read(self, name: str) -> bytes:
        """Nothing, of a file that cannot be read or that is one of npucheck's own programs."""
        try:
            with (self.folder / name).open("rb") as file:
                content = file.read(_MOST_BYTES_READ)
        except OSError:
            return b""
        if content.startswith(UTF_16_MARKS):  # It does not compile, and the build says why.
            return content.decode("utf-16", errors="replace").encode()
        return b"" if content.startswith(STANDALONE_OPENING.encode()) else content

    def outline(self, name: str) -> Outline:
        if name not in self._outlines:
            self._outlines[name] = Outline(self.read(name))
        return self._outlines[name]

    def _walk(self) -> None:
        """Links are followed last, so that a file goes by its real name if it has one here."""
        folders, links, seen, count = deque([""]), deque[str](), set[str](), 0
        while folders or links:
            name = (folders or links).popleft()
            path = self.folder / name
            real = os.path.realpath(path)
            if real in seen or (name and self.folder.resolve().is_relative_to(real)):
                continue
            seen.add(real)
            if os.path.isfile(path):  # noqa: PTH113
                self._add(name)
            for entry in self._entries(name):
                if (count := count + 1) > MOST_ENTRIES:
                    raise self._too_large(f"{MOST_ENTRIES:,} files and folders")
                child = f"{name}/{entry.name}" if name else entry.name
                if entry.is_symlink():
                    links.append(child)
                elif entry.is_dir():
                    folders.append(child)
                elif entry.is_file():
                    seen.add(f"{real}/{entry.name}")
                    self._add(child)

    def _entries(self, name: str) -> list[os.DirEntry[str]]:
        path = self.folder / name
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError:
            return []
        names = {entry.name for entry in entries}
        # A build in the sources' own folder leaves its files among them.
        is_build = names & _OF_A_BUILD and names.isdisjoint({"CMakeLists.txt", "meson.build"})
        if name and (is_build or names & _OF_NO_INTEREST or _BUILD_FOLDER.fullmatch(path.name)):
            self._databases |= {path / _DATABASE, *path.glob(f"*/{_DATABASE}")}
            return []
        # No configuration can spell the others.
        return [each for each in entries if each.name.isprintable() and _is_plain(each.name)]

    def _add(self, name: str) -> None:
        last = name.rpartition("/")[2]
        self._by_last_name[last].append(name)
        if last.endswith(COMPILED):
            self.sources.append(name)
        elif last.endswith(_INCLUDED):
            self.headers.append(name)
        elif last.endswith((".a", ".so")):
            self.libraries.append(name)
        elif last == _DATABASE:
            self._databases.add(self.folder / name)
        elif _BUILD_FILE.fullmatch(last):
            self.build_files.append(name)

    def _too_large(self, limit: str) -> SetupError:
        return SetupError(
            f"{self.folder} has over {limit}, which is more than `init` looks through. "
            "Run it in the folder of the library that you want to check."
        )


def _is_plain(name: str) -> bool:
    return not name.startswith(".") and "\\" not in name


@cache
def place_of(name: str) -> Place:
    *folders, last = name.lower().split("/")
    if any(map(_ASIDE.fullmatch, folders)) or _TEST_FILE.fullmatch(last.rpartition(".")[0]):
        return Place.ASIDE
    is_foreign = name.startswith("../") or any(map(_THIRD_PARTY.fullmatch, folders))
    return Place.THIRD_PARTY if is_foreign else Place.OWN


@cache
def unlikeliness(name: str) -> int:
    """Of a file or macro: 0 if it sounds as if it runs anywhere, and 2 if no longer in use."""
    words = re.findall(r"[a-z]+", name.lower())
    return 2 if any(map(_RETIRED.fullmatch, words)) else not any(map(_PORTABLE.fullmatch, words))


def nearness(name: str, other: str) -> int:
    """How many folders the two paths share."""
    return len(_folders_above(name) & _folders_above(other))


@cache
def _folders_above(name: str) -> frozenset[str]:
    return frozenset(map(str, PurePosixPath(name).parents))


@cache
def folder_of(name: str) -> str:
    return str(PurePosixPath(name).parent)
