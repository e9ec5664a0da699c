"""Which of the tree's headers a source means, and the folders that make the compiler find them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from npucheck.build._compiler import find_header
from npucheck.core._paths import API_HEADER_FOLDERS, HEADER_FOLDERS
from npucheck.discovery._tree import Place, Tree, folder_of, nearness, place_of, unlikeliness
from npucheck.targets._platforms import HOST


@dataclass
class Headers:
    """`found` gives the file for each included name that needs a folder in `include`.

    `others` are the files that such a name could also mean, and `reached` is all that is included.
    """

    found: dict[str, str] = field(default_factory=dict)
    others: list[tuple[str, str]] = field(default_factory=list)
    reached: list[str] = field(default_factory=list)


def headers_of(
    tree: Tree, source: str, pinned: Mapping[str, str], known_folders: Sequence[str]
) -> Headers:
    """Reads the text, since npucheck's copy of a vendor's header would hide that it is missed."""
    headers, waiting = Headers(dict(pinned)), [source, *pinned.values()]
    while waiting:
        if (file := waiting.pop(0)) in headers.reached:
            continue
        headers.reached.append(file)
        for name, is_quoted in tree.outline(file).includes:
            folders = [folder_of(file)] * is_quoted + [*known_folders]
            near = [os.path.normpath(f"{folder}/{name}") for folder in folders]
            if present := [each for each in near if os.path.isfile(tree.folder / each)]:  # noqa: PTH113
                waiting.append(present[0])
            elif name not in headers.found and (choices := choices_for(tree, name, source)):
                if not _comes_with_the_tools(name, choices[0], is_quoted=is_quoted):
                    headers.found[name] = choices.pop(0)
                    waiting.append(headers.found[name])
                headers.others += [(name, each) for each in choices]
    return headers


def choices_for(tree: Tree, name: str, source: str) -> list[str]:
    def order(each: str) -> tuple[int, ...]:
        is_aside = place_of(each) == Place.ASIDE
        return is_aside, -nearness(each, source), place_of(each), unlikeliness(each), len(each)

    return sorted(tree.ending_in(name), key=order)


def folders_for(folder: Path, wanted: Iterable[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """An `include` that finds each name's file first, and the names for which none can."""
    homes = [(name, file.removesuffix(name).rstrip("/") or ".") for name, file in wanted]
    earlier: dict[str, set[str]] = {home: set() for _, home in homes}
    order, torn = list(earlier), []
    for name, home in dict.fromkeys(homes):
        rivals = {each for each in earlier if each != home and (folder / each / name).is_file()}
        tried = {
            each: before | {home} if each in rivals else before for each, before in earlier.items()
        }
        try:
            order = list(TopologicalSorter({k: sorted(v) for k, v in tried.items()}).static_order())
            earlier = tried
        except CycleError:
            torn.append(name)
    return order, list(dict.fromkeys(torn))


def _comes_with_the_tools(name: str, choice: str, *, is_quoted: bool) -> bool:
    """Neither a C library nor an operating system in the tree can replace the target's."""
    if any((each / name).is_file() for each in HEADER_FOLDERS):
        is_an_apis = any((each / name).is_file() for each in API_HEADER_FOLDERS)
        return not is_an_apis or place_of(choice) == Place.ASIDE
    return (not is_quoted or place_of(choice) != Place.OWN) and _is_standard(name)


@cache
def _is_standard(name: str) -> bool:
    found = find_header([HOST.gcc], name, Path("/"))
    # An installed copy of the user's own library is not.
    return found is not None and not found.is_relative_to("/usr/local")
