"""Globs in place of long lists of files."""

import glob
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from npucheck.config._user_paths import find_sources


def globs_over(files: Collection[str], folder: Path, least: int) -> Iterator[tuple[str, set[str]]]:
    """Each that has at least so many of the `files`, with all that it matches. The widest first."""
    counts = Counter(pattern for file in files for pattern in _patterns(PurePosixPath(file)))
    for pattern in sorted(counts, key=lambda each: (-counts[each], each.count("*"), len(each))):
        if counts[pattern] >= least:
            yield pattern, set(find_sources([pattern], folder))


def shortened(files: Collection[str], folder: Path) -> list[str]:
    left, globs = set(files), []
    for pattern, matched in globs_over(files, folder, 2):
        if matched.issubset(files) and len(matched & left) > 1:
            globs.append(pattern)
            left -= matched
    return sorted([*globs, *left])


def _patterns(file: PurePosixPath) -> Iterator[str]:
    """Of src/pool/max_s8.c: src/pool/*.c, src/*/*.c, and both with *_s8.c."""
    _, underscore, tail = file.name.rpartition("_")
    for depth in (1, 2):
        above = glob.escape("/".join(file.parts[:-depth]))
        # The next file at the top, or in a new folder there, may be anything.
        if above and not above.startswith("~"):
            for ending in [file.suffix, *([f"_{tail}"] if underscore else [])]:
                yield f"{above}/{'*/' * (depth - 1)}*{glob.escape(ending)}"
