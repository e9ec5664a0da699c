"""Macros that are worth a try, and the values that the project's own build gives them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from npucheck.discovery._tree import Place, Tree, place_of, unlikeliness

_KCONFIG_ENTRY = re.compile(r"^\s*(?:menu)?config\s+(\w+)", re.MULTILINE)
_KCONFIG_DEFAULT = re.compile(r'^\s*def(?:ault|_\w+)\s+(y|-?\d\w*|"[^"\n]*")\s*?$', re.MULTILINE)
_ASSIGNED = re.compile(r"(?:-D ?|\b)([A-Z][A-Z0-9_]+)=(y\b|-?\d[\w.]*)")
# Names that start with an underscore are the compiler's to define.
_TESTED = re.compile(r"\b(?!defined\b)([A-Za-z]\w*)\b(?!\s*\()[\s)]*(?:(?:==|>=)[\s(]*(\w+))?")


class Values:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def get(self, macro: str) -> tuple[str, str] | None:
        """Its value, and the file that gives it."""
        return self._known.get(macro)

    @cached_property
    def _known(self) -> dict[str, tuple[str, str]]:
        defaults: dict[str, tuple[str, str]] = {}
        assigned: dict[str, tuple[str, str]] = {}
        for file in self._tree.build_files:
            if place_of(file) == Place.ASIDE:
                continue
            text = re.sub(r"#.*|\r", "", self._tree.read(file).decode(errors="replace"))
            if file.rpartition("/")[2].startswith("Kconfig"):
                pieces = _KCONFIG_ENTRY.split(text)
                for name, entry in zip(pieces[1::2], pieces[2::2], strict=True):
                    if default := _KCONFIG_DEFAULT.search(entry):
                        defaults.setdefault(f"CONFIG_{name}", (default[1], file))
            else:
                for name, value in _ASSIGNED.findall(text):
                    assigned.setdefault(name, (value, file))
        found = (defaults | assigned).items()
        return {name: ("1" if value == "y" else value, file) for name, (value, file) in found}


def ways_to_turn(conditions: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Lists of defines that may change the outcome: one macro, then all, then one set to 0."""
    tests = dict.fromkeys(test for condition in conditions for test in _TESTED.findall(condition))
    defines = [f"{name}={value}" if value else name for name, value in tests]
    yield from ((define,) for define in sorted(defines, key=unlikeliness))
    if len(defines) > 1:
        yield tuple({macro_of(define): define for define in reversed(defines)}.values())
    yield from ((f"{name}=0",) for name, value in tests if not value)


def macro_of(define: str) -> str:
    return define.partition("=")[0]
