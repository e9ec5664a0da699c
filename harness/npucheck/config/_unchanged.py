"""What came of preprocessing a file, for as long as nothing that went into it has changed.

That is each file that was read, and each place where one of them may have looked for a header: a
new one there could hide the one that was read.
"""

# ruff: noqa: PTH116, PTH118, PTH120
# It looks at many thousands of paths, and pathlib is several times slower.
import json
import math
import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from npucheck.core._c_source import without_comments
from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import BenchError
from npucheck.core._paths import cache_folder
from npucheck.core._toolchain import run_tool

# How far a file's time may lag, where times are whole seconds and where they are finer.
_COARSE_TICK, _FINE_TICK = 2, 0.1
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_HEADER_NAME = re.compile(rb'include(?:_next)?\s*\(?\s*["<]([^">\n]+)')
# A header that a macro names may be any, and the clock differs from one build to the next.
_UNFORESEEABLE = re.compile(
    rb'#\s*(?:include(?:_next)?\b\s*[^\s"<]|import\b|embed\b)'
    rb'|__(?:has_include(?:_next)?\s*\(\s*[^\s"<]|has_embed|(?:DATE|TIME|TIMESTAMP)__)'
)
_FOLDER = re.compile(r'^ignoring \w+ directory "(.*)"$|^ (.*)$', re.MULTILINE)


@dataclass(frozen=True)
class Job:
    """A compiler's `command`, less its source, which is in that `language`.

    `recipe` is what `recipe_of` gave. `subject` is the source's name, or else its text.
    """

    command: tuple[str, ...]
    folder: Path
    language: str
    recipe: str | None
    subject: str

    @property
    def key(self) -> str:
        return digest(repr(("unchanged", self, list(map(os.environ.get, _SEARCH_PATHS)))).encode())


class _Inputs(NamedTuple):
    """The `files` that were read, the places `near` them where they may have looked for a header,
    and the `names` that they may have looked for in each folder of the `search`."""

    files: Sequence[str]
    near: Sequence[str]
    names: Sequence[str]
    search: Sequence[str]


class _Stamp(NamedTuple):
    """No tool can keep `changed` as it was. The rest is for file systems that do not have it."""

    changed: float
    modified: float = 0
    inode: int = 0
    size: int = 0


def was_before(changed: float, moment: float) -> bool:
    """Whether a file with that time was surely not changed at `moment`, or after it."""
    return changed < moment - (_FINE_TICK if changed % 1 else _COARSE_TICK)


class Unchanged:
    """For one build, since it looks at each file only once."""

    def __init__(self) -> None:
        self._started = time.time()
        self._ours = f"{cache_folder()}/"
        self._search = cache(_search_folders)
        self._names_in = cache(_names_in_file)
        self._stamp = cache(self._stamp_of)
        self._found = cache(self._found_in)

    def recall(self, job: Job) -> Any:
        """What `remember` was given, or None."""
        if not (job.recipe and (note := recall(job.key))):
            return None
        result, inputs, known = json.loads(note)
        return result if digest(repr(self._state(_Inputs(*inputs))).encode()) == known else None

    def remember(self, job: Job, named: Iterable[str], result: object) -> None:
        """`named` are the files that were read. One that was just saved may have changed since."""
        files = sorted(os.path.join(job.folder, name) for name in named)
        stamps = list(map(self._stamp, files))
        if not (job.recipe and all(each and self._is_settled(each) for each in stamps)):
            return
        # Each source has a define of its own, and they would all have to ask.
        command = tuple(word for word in job.command if word == "-D" or word[:2] != "-D")
        search = self._search(command, job.folder, job.language)
        words = *job.command, job.subject
        given = _names_in(os.fsencode("\n".join(words)))
        looks = [(os.path.dirname(file), self._names_in(file)) for file in files]
        looks.append((str(job.folder), None if given is None else given + _forced_headers(words)))
        if not search or any(names is None for _, names in looks):
            return
        pairs = [(folder, name) for folder, names in looks for name in names or ()]
        near = sorted({os.path.join(*pair) for pair in pairs})
        inputs = _Inputs(files, near, sorted({name for _, name in pairs}), search)
        state = self._state(inputs)
        if all(self._is_settled(each) for _, each in state):
            with suppress(BenchError):  # The cache may be read-only.
                remember(job.key, json.dumps([result, inputs, digest(repr(state).encode())]))

    def _is_settled(self, stamp: _Stamp) -> bool:
        return was_before(stamp.changed, self._started)

    def _state(self, inputs: _Inputs) -> list[tuple[str, _Stamp]]:
        search = tuple(inputs.search)
        found = [self._found(("",), place) for place in (*inputs.files, *inputs.near)]
        found += [self._found(search, name) for name in inputs.names]
        return [each for some in found for each in some]

    def _found_in(self, folders: tuple[str, ...], name: str) -> list[tuple[str, _Stamp]]:
        """A precompiled header would be taken in its place."""
        places = [os.path.join(folder, name + end) for folder in folders for end in ("", ".gch")]
        return [(place, stamp) for place in places if (stamp := self._stamp(place))]

    def _stamp_of(self, file: str) -> _Stamp | None:
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return None
        if file.endswith(".gch") and stat.S_ISDIR(status.st_mode):
            return _Stamp(math.inf)
        # A file in the cache is named after its text.
        if file.startswith(self._ours):
            return _Stamp(0)
        return _Stamp(status.st_ctime, status.st_mtime, status.st_ino, status.st_size)


def _names_in_file(file: str) -> list[str] | None:
    try:
        code = Path(file).read_bytes().replace(b"\\\r\n", b"").replace(b"\\\n", b"")
    except OSError:
        return None
    return _names_in(without_comments(code))


def _names_in(code: bytes) -> list[str] | None:
    """Of the headers that it may look for. None if what comes of it cannot be foreseen."""
    return (
        None if _UNFORESEEABLE.search(code) else list(map(os.fsdecode, _HEADER_NAME.findall(code)))
    )


def _forced_headers(words: Sequence[str]) -> list[str]:
    return re.findall(r"-(?:include|imacros)[\0,=]?([^\0,]+)", "\0".join(words))


def _search_folders(command: tuple[str, ...], folder: Path, language: str) -> tuple[str, ...]:
    """As the compiler lists them, with those that do not exist yet. Empty if it does not say."""
    asked = [*command, "-E", "-Wp,-v", "-w", f"-x{language}", os.devnull]
    said, end, _ = os.fsdecode(run_tool(asked, folder).stderr).partition("End of search list.")
    found = map("".join, _FOLDER.findall(said if end else ""))
    return tuple(os.path.join(folder, each) for each in found)
