"""Small pieces of wording, and making text from users and devices safe to show."""

import unicodedata
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Spell out each character that could move a cursor, reorder text or break a file format."""
    if text.isprintable():
        return text
    return "".join(
        char
        if char.isprintable() or unicodedata.category(char) == "Zs"
        else char.encode("unicode_escape").decode("ascii")
        for char in text
    )


def printable_lines(text: str) -> str:
    """Like `printable`, for text whose line breaks are meant."""
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{part:,} of {whole:,} ({100 * part // whole}%)" if whole else "none"


def ranges(numbers: Iterable[int]) -> str:
    """Write 1, 2, 3, 7 as `1-3, 7`."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def percent(part: float) -> str:
    return f"{part:.1%}" if part < 0.1 else f"{part:.0%}"
