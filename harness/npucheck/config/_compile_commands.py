"""compile_commands.json: the flags that the user's own build gives each file.

That build may be for another processor, with another compiler. So only the flags that say what
the sources mean are kept, and none that say what to make of them.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from npucheck.config._flags import expanded, machine_flags
from npucheck.config._user_paths import COMPILED, CPP, as_argument
from npucheck.core._errors import SetupError

LARGEST_FILE = 256 << 20
FOLDER_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
HEADER_OPTIONS = ("-include", "-imacros")

_WITH_VALUE = ("-D", "-U", "-x", "-include-pch", *FOLDER_OPTIONS, *HEADER_OPTIONS)
_SPELLINGS = {option: option for option in _WITH_VALUE} | {
    "--define-macro": "-D",
    "--define": "-D",
    "--undefine-macro": "-U",
    "--undefine": "-U",
    "--include-directory": "-I",
    "--include_path": "-I",
    "--include": "-include",
    "--preinclude": "-include",
    "--imacros": "-imacros",
}
# Their value is the next word, which must not be read as a flag.
_SKIPPED_WITH_VALUE = re.compile(r"-o|-M[FTQ]|-Xlinker|-Xassembler|-mllvm")
_MEANING = re.compile(
    r"-ansi|-std=(c|gnu|iso9899:)[\w+]+|-ffp-contract=\w+|-fpack-struct(=\d+)?|-fno-(rtti|exceptions)"
    r"|-f(no-)?(short-enums|(un)?signed-char|wrapv|strict-(aliasing|overflow)|common|fast-math"
    r"|math-errno|finite-math-only|single-precision-constant|ms-extensions|gnu89-inline|permissive"
    r"|lax-vector-conversions|delete-null-pointer-checks|threadsafe-statics)"
)
# A folder with one of these belongs to a compiler or its C library, and each target has its own.
_TOOLCHAIN_HEADERS = ("stdio.h", "stddef.h", "syslimits.h", "cstddef", "bits/c++config.h")
_AGAIN = "Have your build write it again."
_MOST_SHOWN = 6

# Of a file's entries that differ: the one with this number, or with this text or any of these.
EntryChoice: TypeAlias = int | str | list[str]


@dataclass(frozen=True)
class Command:
    """`options` are pairs such as ("-D", "N=1") and ("-I", "/absolute/folder"), in their order.

    `flags` are the rest that is kept, such as -std=c99. `compiler` is the build's own, with its
    choice of processor.
    """

    options: tuple[tuple[str, str], ...]
    flags: tuple[str, ...]
    is_cpp: bool
    compiler: tuple[str, ...] = field(compare=False)

    @property
    def meaning(self) -> object:
        """The same for two commands that only define their macros in another order."""
        macros = {
            value.partition("=")[0]: (option, value if "=" in value else f"{value}=1")
            for option, value in self.options
            if option in ("-D", "-U")
        }
        paths = tuple(dict.fromkeys(each for each in self.options if each[0] not in ("-D", "-U")))
        return frozenset(macros.values()), paths, self.flags, self.is_cpp

    def words(self, folder: Path) -> list[str]:
        """For a compiler that runs in `folder`. Each option is joined to its value."""
        joined = [
            option + (value if option in ("-D", "-U") else _from(folder, value))
            for option, value in self.options
        ]
        return [*self.flags, *joined]


@dataclass(frozen=True)
class _Entry:
    directory: Path
    line: str | list[str]
    output: str

    @property
    def text(self) -> str:
        line = self.line if isinstance(self.line, str) else " ".join(self.line)
        return f"{self.directory} {line} {self.output}"

    @property
    def label(self) -> str:
        named = re.search(r" -o ?(\S+)", self.text)
        return self.output or (named[1] if named else f"in {self.directory}")


class CompileCommands:
    """Raises ValueError, as for a file whose entries differ, unless `choice` settles that."""

    def __init__(self, path: Path, choice: EntryChoice | None = None) -> None:
        self.path, self.choice = path, choice
        self._entries: dict[Path, list[_Entry]] = {}
        # Meson names a precompiled header by where its output lies, less the last suffix.
        self._precompiled: dict[Path, Path] = {}
        for number, entry in enumerate(_load(path), 1):
            if not _is_entry(entry):
                raise ValueError(
                    f"{path}: entry {number} needs the texts `directory` and `file`, and either "
                    f"`command` or a list of `arguments`. {_AGAIN}"
                )
            assert isinstance(entry, dict)
            directory = path.absolute().parent / as_argument(entry["directory"])
            line = [*map(as_argument, entry.get("arguments") or [])] or as_argument(
                entry["command"]
            )
            file = _real(directory / as_argument(entry["file"]))
            output = as_argument(entry.get("output") or "")
            self._entries.setdefault(file, []).append(_Entry(directory, line, output))
            # CMake precompiles a source that includes the header, and names the header too.
            if output.endswith((".gch", ".pch")) and file.suffix not in COMPILED:
                self._precompiled[_real(directory / output).with_suffix("")] = file

    @property
    def files(self) -> list[Path]:
        """Absolute, with links resolved. They need not exist."""
        return list(self._entries)

    def __contains__(self, file: Path) -> bool:
        return _real(file) in self._entries

    def __getitem__(self, file: Path) -> Command:
        entries = self._entries[_real(file)]
        chosen = [entry for number, entry in enumerate(entries, 1) if self._chooses(number, entry)]
        commands = [self._command(file, entry) for entry in chosen or entries]
        if len({command.meaning for command in commands}) == 1:
            return commands[0]
        cure = "Say which you mean with `compile_entry`, beside `compile_commands`"
        if self.choice is not None:
            fits = "more than one" if chosen else "none"
            cure = f"compile_entry = {json.dumps(self.choice)} fits {fits} of them"
        raise ValueError(
            f"{self.path} has {self.rivals(file)}\n{cure}: give the entry's number, or a text "
            "that only it has, such as the name of its output."
        )

    def count(self, file: Path) -> int:
        return len(self._entries.get(_real(file), []))

    def rivals(self, file: Path) -> str | None:
        """The file's entries in words, if they differ."""
        entries, lines = self._entries.get(_real(file), []), []
        commands: dict[int, Command] = {}
        for number, entry in enumerate(entries, 1):
            with suppress(ValueError):
                commands[number] = self._command(file, entry)
        meanings = {command.meaning for command in commands.values()}
        if len(entries) < 2 or (len(meanings) == 1 and len(commands) == len(entries)):
            return None
        words = {
            number: [*command.words(self.path.absolute().parent), "-xc++" * command.is_cpp]
            for number, command in commands.items()
        }
        for number, entry in enumerate(entries[:_MOST_SHOWN], 1):
            own = [w for w in words.get(number, []) if any(w not in o for o in words.values())]
            flags = " ".join(filter(None, own)) or "no flag that the others lack"
            lines.append(f"\n  {number}. {entry.label}: {flags if number in words else 'unusable'}")
        return f"{len(entries)} entries for {file.name}, with different flags:{''.join(lines)}"

    def _chooses(self, number: int, entry: _Entry) -> bool:
        if self.choice is None or isinstance(self.choice, int):
            return self.choice == number
        texts = [self.choice] if isinstance(self.choice, str) else self.choice
        return any(text in entry.text for text in texts)

    def _command(self, file: Path, entry: _Entry) -> Command:
        try:
            words = shlex.split(entry.line) if isinstance(entry.line, str) else entry.line
            words = list(expanded(words, entry.directory, _AGAIN))
            return _command(words, entry.directory, file, self._precompiled)
        except (ValueError, SetupError) as error:
            raise ValueError(f"{self.path}: the entry for {file.name}: {error}") from None


def meaning_of(flags: Sequence[str], folder: Path) -> Command:
    """What is kept of `flags`, for a compiler that runs in `folder`. Raises ValueError."""
    return _command(["cc", *flags], folder, Path(), {})


def nearest(file: Path, others: Sequence[Path]) -> Path:
    """The one whose flags most likely suit `file`: in its language, and in the nearest folder."""

    def likeness(other: Path) -> tuple[bool, int]:
        shared = os.path.commonpath([_real(file), _real(other)])
        return other.suffix == file.suffix, len(shared)

    return max(others, key=likeness)


def _load(path: Path) -> list[object]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is larger than {LARGEST_FILE >> 20} MB")
        text = path.read_bytes().decode("utf-8-sig", errors="surrogateescape")
        entries = json.loads(text)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}. {_AGAIN}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read: {error}. {_AGAIN}") from None
    if not (isinstance(entries, list) and entries):
        raise ValueError(f"{path} is not a list of compile commands, or is empty. {_AGAIN}")
    return entries


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    line = entry.get("arguments") or [entry.get("command")]
    paths = [entry.get("directory"), entry.get("file"), entry.get("output") or ""]
    texts = [*paths, *line] if isinstance(line, list) else [0]
    return all(isinstance(text, str) and "\0" not in text for text in texts)


def _command(
    words: list[str], directory: Path, file: Path, precompiled: Mapping[Path, Path]
) -> Command:
    options, flags = [], []
    programs = words[: next((n for n, word in enumerate(words) if word.startswith("-")), 1)]
    is_cpp = file.suffix in CPP or any("++" in Path(name).name for name in programs)
    for option, value in _options(words):
        if option == "-x":
            is_cpp = value.startswith("c++") if value != "none" else is_cpp
        elif option in FOLDER_OPTIONS:
            if not _is_a_toolchains(directory / value):
                options.append((option, str(_real(directory / value))))
        elif option in HEADER_OPTIONS:
            options.append((option, value))
        elif option == "-include-pch":
            if header := precompiled.get(_real(directory / value.removesuffix(".pch"))):
                options.append(("-include", str(header)))
        elif option in ("-D", "-U"):
            # It asks the C library for checked functions, which the sanitizer does not watch.
            if value.partition("=")[0] != "_FORTIFY_SOURCE":
                options.append((option, value))
        elif _MEANING.fullmatch(option):
            flags.append(option)
    folders = [directory, *(Path(value) for option, value in options if option in FOLDER_OPTIONS)]
    found = [
        (option, _forced(value, folders, precompiled) if option in HEADER_OPTIONS else value)
        for option, value in options
    ]
    compiler = [name for name in programs if Path(name).name != file.name][-1:] or ["cc"]
    return Command(tuple(found), tuple(flags), is_cpp, (*compiler, *machine_flags(words)))


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each flag in one spelling, with its value if it is one of _SPELLINGS."""
    parts = (word.split(",")[1:] if word.startswith("-Wp,") else [word] for word in words)
    rest = (word for part in parts for word in part if word not in ("-Xclang", "-Xpreprocessor"))
    for word in rest:
        if _SKIPPED_WITH_VALUE.fullmatch(word):
            next(rest, None)
            continue
        for spelling, option in _SPELLINGS.items():
            joined = f"{spelling}=" if spelling.startswith("--") else spelling
            if word == spelling or word.startswith(joined):
                value = next(rest, "") if word == spelling else word.removeprefix(joined)
                if not value:
                    raise ValueError(f"{word} lacks its value. {_AGAIN}")
                yield option, value
                break
        else:
            yield word.replace("--std=", "-std="), ""


def _forced(name: str, folders: Sequence[Path], precompiled: Mapping[Path, Path]) -> str:
    """A bare name that is in none of the folders is left for the compiler, as <stdint.h> is."""
    for folder in folders:
        if os.path.isfile(folder / name):  # noqa: PTH113
            return str(_real(folder / name))
        if header := precompiled.get(_real(folder / name)):
            return str(header)
    if os.sep in name and not name.startswith("sys/"):
        raise ValueError(f"its forced header {name} is not there. Run your build, which makes it.")
    return name


def _from(folder: Path, path: str) -> str:
    return os.path.relpath(path, _real(folder)) if Path(path).is_absolute() else path


def _is_a_toolchains(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _TOOLCHAIN_HEADERS)  # noqa: PTH113


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
