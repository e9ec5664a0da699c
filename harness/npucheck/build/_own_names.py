"""The names that our C uses for itself, which no macro of the user's may change."""

import errno
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from npucheck.build._header import wanted_symbols
from npucheck.core._api import Api
from npucheck.core._c_source import COMMENT_OR_LITERAL
from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, binding_files

_NAME = re.compile(r"\b[A-Za-z]\w*")
_MACRO = re.compile(r"#define (\w+)\([^)]*\)(\\\n|.)*")
_INCLUDED = re.compile(r'^\s*#\s*include\s*[<"](.+?)[>"]', re.MULTILINE)
# Ours, or the C library's and perhaps a macro there.
_LEFT_ALONE = re.compile(
    r"(?i:npucheck_)\w*|defined|NULL|bool|true|false|offsetof|errno|assert|static_assert|align(as|of)"
    r"|va_\w+|(U?INT|SIZE|PTRDIFF|FLT|DBL|CHAR|U?LONG)\w*_(MAX|MIN|C|BIT)|INFINITY|NAN"
    r"|std(in|out|err)"
)


def own_names(api: Api[Any], defines: Iterable[str]) -> list[str]:
    """All in its binding and the agent's headers, less the API's own and those in `defines`."""
    ours = [*binding_files(api.name), *(FIXTURES / "agent").glob("npucheck_*.h")]
    reached = _reached(ours)
    headers = (_MACRO.sub(r"\1", _text(path)) for path in reached - set(ours))
    theirs = _names([*headers, *wanted_symbols([api]), *defines])
    return [name for name in plain_names(map(_text, ours)) if name not in theirs]


def plain_names(texts: Iterable[str]) -> list[str]:
    """Those in some C that neither have our prefix nor are macros of the C library."""
    names = _names(texts) - set(errno.errorcode.values())
    return sorted(name for name in names if not _LEFT_ALONE.fullmatch(name))


def _reached(paths: Iterable[Path]) -> set[Path]:
    found, waiting = set[Path](), [path.resolve() for path in paths]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _included(path)
    return found


@cache
def _included(path: Path) -> list[Path]:
    names = _INCLUDED.findall(_text(path))
    places = (folder / name for name in names for folder in (path.parent, *HEADER_FOLDERS))
    return [place.resolve() for place in places if place.is_file()]


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _NAME.findall(COMMENT_OR_LITERAL.sub(" ", text))}


@cache
def _text(path: Path) -> str:
    return path.read_text("utf-8")
