"""What came of preprocessing a file, for as long as nothing that went into it has changed.

That is the text of each file that was read, and whether there is a file at each place where one
of them may have looked for a header: a new one there could hide the one that was read.
"""

# ruff: noqa: PTH116, PTH118, PTH120
# It looks at many thousands of paths, and pathlib is several times slower.
import json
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

from npucheck.core._cache import digest, recall, remember
from npucheck.core._errors import BenchError
from npucheck.core._paths import cache_folder
from npucheck.core._toolchain import run_tool

COARSEST_FILE_TIME = 2
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_HEADER_NAME = re.compile(rb'include(?:_next)?\s*\(?\s*["<]([^">\n]+)')
# A header that a macro names may be any, and the clock differs from one build to the next.
_UNFORESEEABLE = re.compile(
    rb'#\s*(?:include(?:_next)?\b\s*[^\s"<]|import\b|embed\b)'
    rb'|__(?:has_include(?:_next)?\s*\(\s*[^\s"<]|has_embed|(?:DATE|TIME|TIMESTAMP)__)'
)
_COMMENT_OR_LITERAL = re.compile(
    rb"""/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL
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
        return digest(repr((self, list(map(os.environ.get, _SEARCH_PATHS)))).encode())


class _Stamp(NamedTuple):
    """`digest` is empty for a file whose effect cannot be told. `changed` is the latest change."""

    digest: str
    changed: float


class Unchanged:
    """For one build, since it looks at each file only once."""

    def __init__(self) -> None:
        self._settled = time.time() - COARSEST_FILE_TIME
        self._ours = f"{cache_folder()}/"
        self._search = cache(_search_folders)
        self._changed = cache(self._changed_at)
        self._stamp = cache(self._stamp_of)

    def recall(self, job: Job) -> Any:
        """What `remember` was given, or None."""
        if not (job.recipe and (note := recall(job.key))):
            return None
        result, files, search, known = json.loads(note)
        return result if self._whole(job, files, tuple(search)).digest == known else None

    def remember(self, job: Job, named: Iterable[str], result: object) -> None:
        """`named` are the files that were read. One that was just saved may have changed since."""
        files = sorted(named)
        ages = (self._changed(os.path.join(job.folder, name)) for name in files)
        if not job.recipe or any(age is None or age > self._settled for age in ages):
            return
        # Each source has a define of its own, and they would all have to ask.
        command = tuple(word for word in job.command if word == "-D" or word[:2] != "-D")
        if search := self._search(command, job.folder, job.language):
            whole = self._whole(job, files, search)
            if whole.digest and whole.changed < self._settled:
                with suppress(BenchError):  # The cache may be read-only.
                    remember(job.key, json.dumps([result, files, search, whole.digest]))

    def _whole(self, job: Job, files: Sequence[str], search: tuple[str, ...]) -> _Stamp:
        stamps = [self._stamp(os.path.join(job.folder, name), search) for name in files]
        stamps.append(self._stamp(str(job.folder / "-"), search, (*job.command, job.subject)))
        digests, times = zip(*stamps, strict=True)
        return _Stamp(digest("".join(digests).encode()) if all(digests) else "", max(times))

    def _stamp_of(self, file: str, search: tuple[str, ...], words: Sequence[str] = ()) -> _Stamp:
        """With `words` it is of a command, whose options and source may name headers too."""
        try:
            text = os.fsencode(" ".join(words)) if words else Path(file).read_bytes()
        except OSError:
            return _Stamp("", 0)
        code = text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
        code = code if words else _COMMENT_OR_LITERAL.sub(rb"\1 ", code)
        if _UNFORESEEABLE.search(code):
            return _Stamp("", 0)
        names = [*map(os.fsdecode, _HEADER_NAME.findall(code)), *_forced_headers(words)]
        folders = os.path.dirname(file), *search
        places = [os.path.join(folder, name) for name in names for folder in folders]
        if any(self._changed(f"{place}.gch") for place in places):
            return _Stamp("", 0)
        times = list(map(self._changed, places))
        is_there = bytes(each is not None for each in times)
        # Asked afresh, since the file may have been saved after the first look.
        own = 0 if words else self._changed_at(file)
        return _Stamp(digest(text + is_there), max(filter(None, [own, *times]), default=0))

    def _changed_at(self, file: str) -> float | None:
        """None if it is not there. A file in the cache never changes."""
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return None
        if stat.S_ISDIR(status.st_mode) and not file.endswith(".gch"):
            return None
        return 0 if file.startswith(self._ours) else status.st_ctime


def _forced_headers(words: Sequence[str]) -> list[str]:
    return re.findall(r"-(?:include|imacros)[\0,=]?([^\0,]+)", "\0".join(words))


def _search_folders(command: tuple[str, ...], folder: Path, language: str) -> tuple[str, ...]:
    """As the compiler lists them, with those that do not exist yet. Empty if it does not say."""
    asked = [*command, "-E", "-Wp,-v", "-w", f"-x{language}", os.devnull]
    said, end, _ = os.fsdecode(run_tool(asked, folder).stderr).partition("End of search list.")
    found = map("".join, _FOLDER.findall(said if end else ""))
    return tuple(os.path.join(folder, each) for each in found)
