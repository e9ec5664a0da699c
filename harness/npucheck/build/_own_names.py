"""The names that a binding uses for itself, which no macro of the user's may change."""

import errno
import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, binding_files

_NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'""", re.DOTALL)
_NAME = re.compile(r"\b[A-Za-z]\w*")
_MACRO = re.compile(r"#define (\w+)\([^)]*\)(\\\n|.)*")
_INCLUDED = re.compile(r'^\s*#\s*include\s*[<"](.+?)[>"]', re.MULTILINE)
# Ours, or the C library's and perhaps a macro there.
_LEFT_ALONE = re.compile(
    r"(?i:npucheck_)\w*|defined|NULL|bool|true|false|offsetof|errno|assert|static_assert|align(as|of)"
    r"|va_\w+|(U?INT|SIZE|PTRDIFF|FLT|DBL|CHAR|U?LONG)\w*_(MAX|MIN|C|BIT)|INFINITY|NAN"
)


def own_names(api: str, symbols: Collection[str]) -> list[str]:
    """All in its files and the agent's headers, less the API's `symbols` and its headers' names."""
    ours = [*binding_files(api), *(FIXTURES / "agent").glob("npucheck_*.h")]
    reached = _reached(ours)
    ours += [path for path in reached if '#include "npucheck_binding.h"' in _text(path)]
    headers = (_MACRO.sub(r"\1", _text(path)) for path in reached - set(ours))
    theirs = _names(headers) | set(symbols) | set(errno.errorcode.values())
    own = _names(map(_text, ours)) - theirs
    return sorted(name for name in own if not _LEFT_ALONE.fullmatch(name))


def _reached(paths: Iterable[Path]) -> set[Path]:
    found, waiting = set[Path](), list(paths)
    while waiting:
        if (path := waiting.pop().resolve()) not in found and path.is_file():
            found.add(path)
            names = _INCLUDED.findall(_text(path))
            waiting += [folder / n for n in names for folder in (path.parent, *HEADER_FOLDERS)]
    return found


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _NAME.findall(_NOT_CODE.sub(" ", text))}


@cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")
