"""Reading compiler flags."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from npucheck.core._errors import SetupError

_DEEPEST_NESTING = 20
_JOINED_OPTION = re.compile(r"^-[TB]")
_DEFINED = re.compile(r"-D(\w+)")
_ONLY_FOR_C = re.compile(
    r"-std=[^+]*|-f(no-)?gnu89-inline|-W(no-)?(error=)?(declaration-after-statement|nested-externs"
    r"|(strict|missing)-prototypes|old-style-de\w+|implicit(-int|-function-declaration)?|pointer-sign"
    r"|bad-function-cast|incompatible-pointer-types|int-conversion|jump-misses-init|c\+\+-compat)"
)
_ONLY_FOR_CPP = re.compile(
    r"-std=.*\+\+.*|-f(no-)?(rtti|permissive|threadsafe-statics|use-cxa-atexit)|-include.*\.(hh|hpp|hxx)"
    r"|-W(no-)?(error=)?(old-style-cast|non-virtual-dtor|overloaded-virtual|reorder|effc\+\+)"
)
_STRICTNESS = re.compile(r"-W(?![alp],|no-).*|--?pedantic.*|-ansi|--?std=.*")
_NEWER_THAN_C11 = re.compile(r"-std=(?:c|gnu)(1[78]|2\w)")
_LESS_DEBUG_INFORMATION = re.compile(
    r"-g(gdb)?[01]|-gline-tables-only|-gsplit-dwarf|-s|-Wl,(-[sS]|--strip-(all|debug))"
)
_RELATIVE = "Paths are relative to the configuration file."


def expanded(
    flags: Sequence[str], folder: Path, cure: str = _RELATIVE, depth: int = 0
) -> Iterator[str]:
    """With each `@file` replaced by the flags in it, which then count like any others."""
    for flag in flags:
        if not flag.startswith("@"):
            yield flag
            continue
        if depth == _DEEPEST_NESTING:
            raise SetupError(f"the flag file {flag} includes itself. Take that line out.")
        try:
            text = os.fsdecode((folder / flag[1:]).read_bytes()).removeprefix("\ufeff")
            words = shlex.split(text)
        except OSError as error:
            raise SetupError(f"the flag file {flag}: {error.strerror}. {cure}") from None
        except ValueError as error:
            raise SetupError(f"the flag file {flag}: {error}. Correct its quotes.") from None
        yield from expanded(words, folder, cure, depth + 1)


def overridden(defaults: Sequence[str], flags: Sequence[str]) -> list[str]:
    """`defaults`, less those that `flags` set too: given two values, gcc finds no C library."""
    names = {flag.partition("=")[0] for flag in flags}
    return [flag for flag in defaults if flag.partition("=")[0] not in names]


def beyond(cflags: Sequence[str], ldflags: Sequence[str]) -> list[str]:
    """The `ldflags` for a link that has the `cflags` too: gcc cannot read a spec file twice."""
    specs = {flag.lstrip("-") for flag in cflags if flag.startswith(("-specs=", "--specs="))}
    return [flag for flag in ldflags if flag.lstrip("-") not in specs]


def machine_flags(flags: Sequence[str]) -> list[str]:
    """Those that choose the processor and its calling convention."""
    return [flag for flag in flags if flag.startswith("-m") and flag != "-mllvm"]


def named_files(flags: Sequence[str], folder: Path) -> set[str]:
    """The files that exist in `folder` and that a flag names, as in -specs=x, -Tx or -Wa,@x."""
    pieces = {piece for flag in flags for piece in (flag, *re.split("[=,@]", flag))}
    pieces |= {flag.partition("=")[2] for flag in flags}
    names = {_JOINED_OPTION.sub("", piece) for piece in pieces}
    # Unlike Path.is_file, this takes a flag that is too long to be a name.
    return {os.path.normpath(name) for name in names if os.path.isfile(folder / name)}  # noqa: PTH113


def without_language(flags: Sequence[str]) -> list[str]:
    """`-x c++` would apply to our C too, and to the objects of a link."""
    pairs = zip(["", *flags], flags, strict=False)
    return [flag for before, flag in pairs if before != "-x" and not flag.startswith("-x")]


def for_language(flags: Sequence[str], *, is_cpp: bool) -> list[str]:
    """Less those that the compiler takes only for the other language."""
    other = _ONLY_FOR_C if is_cpp else _ONLY_FOR_CPP
    return [flag for flag in flags if not other.fullmatch(flag)]


def last_defines_win(flags: Sequence[str]) -> list[str]:
    """The compiler warns of a macro that is given two values, and -Werror would stop there."""
    macros = [_DEFINED.match(flag) for flag in flags]
    last = {macro[1]: index for index, macro in enumerate(macros) if macro}
    return [
        flag
        for index, (flag, macro) in enumerate(zip(flags, macros, strict=True))
        if not macro or last[macro[1]] == index
    ]


def for_our_c(flags: Sequence[str]) -> list[str]:
    """What our own C takes of the user's flags: not their warnings, nor an older standard."""
    kept = [flag for flag in for_language(flags, is_cpp=False) if not _STRICTNESS.fullmatch(flag)]
    newer = [found[1] for flag in flags if (found := _NEWER_THAN_C11.fullmatch(flag))]
    # Unlike the bare flag, the valued one gives way to the pragma around the agent's structs.
    kept = ["-fpack-struct=1" if flag == "-fpack-struct" else flag for flag in kept]
    return [*kept, f"-std=gnu{newer[-1] if newer else 11}"]


def with_debug_information(flags: Sequence[str]) -> list[str]:
    """Signatures are checked against it, and crashes are placed by it."""
    return [flag for flag in flags if not _LESS_DEBUG_INFORMATION.fullmatch(flag)]
