"""One source at a time: the header folders and defines with which it compiles as it has to."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from npucheck.build._firmware import compile_alone
from npucheck.build._objects import Workshop
from npucheck.build._symbols import Symbols, symbols_of_each
from npucheck.config._compile_commands import FOLDER_OPTIONS, CompileCommands, nearest
from npucheck.config._sources import Sources, cpp_files, with_own_flags
from npucheck.core._errors import SetupError
from npucheck.core._machine import usable_cores
from npucheck.discovery._draft import Draft
from npucheck.discovery._headers import Headers, choices_for, folders_for, headers_of
from npucheck.discovery._macros import Values, macro_of, ways_to_turn
from npucheck.discovery._suspects import plain_name
from npucheck.discovery._tree import Place, Tree, place_of

# Stands in for a value that only the user knows, so that the search can go on.
UNKNOWN = "(64)"
_MOST_TRIES = 16
_ERROR = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?[Ee]rror: (.*)", re.MULTILINE)
_INCLUDED_FROM = re.compile(r"from (.+?):(\d+)[,:]$", re.MULTILINE)
NO_HEADER = re.compile(r"error: '?(.+?)(?:: No such file|' file not found)")
_UNDECLARED = re.compile(
    r"'([A-Z][A-Z0-9_]+)' (?:undeclared|was not declared)|undeclared identifier '([A-Z][A-Z0-9_]+)'"
)
_SIGNS_OF_CPP = {"template", "namespace", "class", "nullptr", "static_cast", "reinterpret_cast"}
_NOTHING = Symbols(*[frozenset[str]()] * 5)


@dataclass(frozen=True)
class Attempt:
    """`pinned` gives the files that some included names are to mean."""

    file: str
    defines: tuple[str, ...] = ()
    pinned: tuple[tuple[str, str], ...] = ()
    as_cpp: bool = False


@dataclass(frozen=True)
class Built:
    """`headers` are the included names that need a folder, each with its file."""

    attempt: Attempt
    symbols: Symbols = _NOTHING
    headers: tuple[tuple[str, str], ...] = ()
    read: frozenset[str] = frozenset()
    error: str = ""

    @property
    def file(self) -> str:
        return self.attempt.file


def gist(error: str) -> str:
    """The first thing that a build objected to, in a line."""
    found = _ERROR.search(error)
    return found[3] if found else " ".join(error.splitlines()[:2])


class Trials:
    """Objects go into the build's cache, where the trial build finds them.

    They are not optimised, which halves the time, until that may be why something fails.
    """

    def __init__(
        self,
        tree: Tree,
        values: Values,
        target: str,
        commands: CompileCommands | None,
        cflags: Sequence[str] = (),
    ) -> None:
        self.cflags = list(cflags)
        self.tree, self.values, self.target, self.commands = tree, values, target, commands
        self.are_rough = True
        self._configs = {way: Draft(tree.folder, is_rough=way).config() for way in (True, False)}
        self._workshop = Workshop()
        self._done: dict[Attempt, Built] = {}
        self._lenders: dict[str, Path] = {}

    def optimize(self) -> None:
        self.are_rough, self._done = False, {}

    def compiles_optimized(self, attempt: Attempt) -> bool:
        """Inline assembly may need its constants to be worked out."""
        return not self._compile(attempt, is_rough=False)[0].error

    def plain(self, attempt: Attempt) -> Built:
        self.prepare([attempt])
        return self._done[attempt]

    def prepare(self, attempts: Iterable[Attempt]) -> None:
        """Several take less time together than one by one."""
        if not (new := [attempt for attempt in attempts if attempt not in self._done]):
            return
        with ThreadPoolExecutor(usable_cores()) as pool:
            compiled = list(pool.map(partial(self._compile, is_rough=self.are_rough), new))
        tables = symbols_of_each([path for _, path in compiled if path])
        for built, path in compiled:
            self._done[built.attempt] = replace(built, symbols=tables[path]) if path else built

    def fixed(
        self, attempt: Attempt, wanted: Collection[str] = (), unwanted: Collection[str] = ()
    ) -> Built:
        """The best that is found: it compiles, defines the `wanted` and needs no `unwanted`."""

        def amiss(built: Built) -> list[str]:
            lacking = set(wanted) - built.symbols.defined
            return sorted(lacking | built.symbols.needed.intersection(unwanted))

        waiting, tried, outcomes = [attempt], list[Built](), set[object]()
        while waiting and len(tried) < _MOST_TRIES:
            built = self.plain(waiting.pop(0))
            tried.append(built)
            if not built.error and not amiss(built):
                break
            outcome = tuple(_ERROR.findall(built.error)[:1] or amiss(built))
            if outcome not in outcomes:
                outcomes.add(outcome)
                ideas = self._cures(built) if built.error else self._switches(built, amiss(built))
                waiting[:0] = [each for each in dict.fromkeys(ideas) if each != built.attempt]
        return min(tried, key=lambda built: (bool(built.error), len(amiss(built))))

    def _switches(self, built: Built, symbols: Collection[str]) -> Iterator[Attempt]:
        outline = self.tree.outline(built.file)
        lines = [line for each in symbols for line in outline.lines_with(plain_name(each))]
        for defines in ways_to_turn(each for n in lines for each in outline.conditions_at(n)):
            yield self._with(built.attempt, defines)

    def _cures(self, built: Built) -> Iterator[Attempt]:
        attempt, said = built.attempt, built.error
        undeclared = list(dict.fromkeys(map("".join, _UNDECLARED.findall(said))))
        if known := [name for name in undeclared if self.values.get(name)]:
            yield self._with(attempt, known, are_values=True)
        others = [
            (name, file)
            for name in NO_HEADER.findall(said)
            for file in choices_for(self.tree, name, attempt.file)
        ]
        for name, file in [*others, *self._headers(attempt).others][:4]:
            yield replace(attempt, pinned=tuple((dict(attempt.pinned) | {name: file}).items()))
        if first := _ERROR.search(said):
            places = [(first[1], first[2]), *_INCLUDED_FROM.findall(said[: first.start()])]
            conditions = [
                condition
                for file, line in places
                if not Path(file).is_absolute()
                for condition in self.tree.outline(os.path.normpath(file)).conditions_at(int(line))
            ]
            yield from (self._with(attempt, defines) for defines in ways_to_turn(conditions))
        outline = self.tree.outline(attempt.file)
        if attempt.file.endswith(".c") and _SIGNS_OF_CPP & (outline.top | outline.used):
            yield replace(attempt, as_cpp=True)
        if undeclared:
            yield self._with(attempt, undeclared, are_values=True)

    def _with(
        self, attempt: Attempt, defines: Collection[str], *, are_values: bool = False
    ) -> Attempt:
        """A macro that the code computes with needs a real value, and not just to be defined."""
        outlines = [self.tree.outline(file) for file in self._headers(attempt).reached]
        taken, added = set(map(macro_of, attempt.defines)), []
        for define in defines:
            name = macro_of(define)
            is_value = are_values or any(name in each.used or name in each.top for each in outlines)
            # An include guard is the header's own to define.
            if name in taken or any(each.macros.get(name, "0").isspace() for each in outlines):
                continue
            if is_value and "=" not in define:
                define += f"={(self.values.get(name) or [UNKNOWN])[0]}"
            added.append(define)
        return replace(attempt, defines=(*attempt.defines, *added))

    def _lender(self, file: str) -> Path:
        assert self.commands
        if file not in self._lenders:
            path = self.tree.folder / file
            is_listed = path in self.commands
            self._lenders[file] = path if is_listed else nearest(path, self.commands.files)
        return self._lenders[file]

    def _headers(self, attempt: Attempt) -> Headers:
        options = self.commands[self._lender(attempt.file)].options if self.commands else ()
        known = [
            os.path.relpath(folder, self.tree.folder.resolve())
            for option, folder in options
            if option in FOLDER_OPTIONS
        ]
        return headers_of(self.tree, attempt.file, dict(attempt.pinned), known)

    def _compile(self, attempt: Attempt, *, is_rough: bool) -> tuple[Built, Path | None]:
        """All but its symbols, and the object file that has those."""
        file, folder = attempt.file, self.tree.folder
        found = self._headers(attempt).found.items()
        cpp = cpp_files([file], ["-xc++"] * attempt.as_cpp)
        include = folders_for(folder, found)[0]
        sources = Sources(folder, [file], include, list(attempt.defines), self.cflags, [], cpp)
        if self.commands:
            beside = replace(sources, files=[file, str(self._lender(file))])
            sources = replace(with_own_flags(beside, self.commands), files=[file])
        config = self._configs[is_rough]
        try:
            (compiled,) = compile_alone(config, self.target, sources, self._workshop)
        except SetupError as error:
            return Built(attempt, headers=tuple(found), error=str(error)), None
        # One that is included only for another processor is wanted when that is the target.
        headers = [
            (name, header)
            for name, header in found
            if os.path.normpath(header) in compiled.read
            or (place_of(header) == Place.OWN and not self.commands)
        ]
        return Built(attempt, headers=tuple(headers), read=compiled.read), compiled.path
