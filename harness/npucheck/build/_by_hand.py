"""The shell command that builds a stand-alone program with the code under test."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from npucheck.build._user_flags import Flags, UserFlags
from npucheck.config._flags import expanded, for_our_c, without_language
from npucheck.config._sources import Sources
from npucheck.config._user_paths import without_local_paths
from npucheck.core._api import Api

# With no built-in functions, one of the user's that has the same name is really called.
_CC = "cc -g -fno-builtin -fsanitize=address"
_STOP_AT_UNDEFINED = (
    ",signed-integer-overflow,shift-exponent,integer-divide-by-zero -fno-sanitize-recover=all"
)
_OUR_HEADERS = "$(npucheck cflags)"
# The program's main and _exit come first and win, and glue for a board is dropped as unused.
_LINK = "-lm -ffunction-sections -Wl,--gc-sections,-z,muldefs"
_MOST_FILES_NAMED = 12
_THEIR_SOURCES = "YOUR_SOURCES"
WITH_UNKNOWN_SOURCES = f"{_CC} THIS_FILE.c {_THEIR_SOURCES} {_OUR_HEADERS} {_LINK}"


def build_line(
    sources: Sources,
    api: Api[Any],
    definers: Sequence[str],
    *,
    on_host: bool,
    for_undefined: bool = False,
) -> str:
    """Flags meant for another target would not suit the host's compiler."""
    cc = f"{_CC}{_STOP_AT_UNDEFINED}" if for_undefined else _CC

    def joined(words: Sequence[str]) -> str:
        return shlex.join(without_local_paths(word, sources.folder) for word in words)

    def named(files: Sequence[str]) -> Sequence[str]:
        return files if len(files) <= _MOST_FILES_NAMED else [_THEIR_SOURCES]

    def ending(user: Flags) -> str:
        return f"{_OUR_HEADERS} {joined(user.last)}".strip()

    cflags = without_language(list(expanded(sources.cflags, sources.folder))) if on_host else []
    configured = [*cflags, *(f"-D{name}" for name in sources.defines)]
    user, include = UserFlags(sources, configured, True), [f"-I{name}" for name in sources.include]
    caller = user.of_a_caller(definers)
    search = [] if api.client._needs_our_headers else [*include, *caller.search]

    # Files that need other flags than the program are compiled first, those that agree together.
    groups: dict[tuple[str, ...], list[str]] = {}
    files = []
    for name in sources.files:
        own, is_cpp = user.of(name), name in sources.cpp
        folders = [*include, *own.search]
        is_alike = for_our_c(own.flags) == caller.flags and folders == search
        if name in sources.compiled and (is_cpp or not is_alike):
            groups.setdefault((*folders, *own.flags, *["-xc++"] * is_cpp), []).append(name)
        else:
            files.append(name)
    parts = [f"part{number}.o" for number in range(1, len(groups) + 1)]
    steps = [
        f"{cc} -r -ffunction-sections {joined([*flags, *named(names)])} "
        f"{ending(user.of(names[0]))} -o {part}"
        for part, (flags, names) in zip(parts, groups.items(), strict=True)
    ]
    search = ["-iquote.", *search] if api.binding else search
    words = [*search, *caller.flags, *parts, *named(files), *["-lstdc++"] * bool(sources.cpp)]
    if on_host:
        shared = [path for path in map(Path, sources.files) if ".so" in path.suffixes]
        words += [*sources.ldflags, *(f"-Wl,-rpath={path.parent}" for path in shared)]
    return " && ".join([*steps, f"{cc} THIS_FILE.c {joined(words)} {ending(caller)} {_LINK}"])
