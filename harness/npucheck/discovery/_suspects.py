"""Which sources may define a symbol, so that only those need be compiled."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from npucheck.discovery._outline import WORD
from npucheck.discovery._tree import Place, Tree, place_of

_WORD = re.compile(rb"[A-Za-z_]\w*|##")
_PIECE = re.compile(r"\w+|##")
# An operating system has thousands of files that paste names, and reading each takes too long.
_MOST_PASTING = 150
_MOST_INCLUDERS = 8


class Suspects:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._sources = set(tree.sources)
        self._words: dict[str, bytes] = {}
        self._holders: dict[str, list[str]] = {}
        self._found: dict[str, list[str]] = {}
        self.add([*tree.sources, *(h for h in tree.headers if place_of(h) < Place.ASIDE)])

    def add(self, names: Iterable[str], *, are_sources: bool = False) -> None:
        self._holders, self._found = {}, {}
        for name in set(names) - self._words.keys():
            self._words[name] = b" %b " % b" ".join(set(_WORD.findall(self._tree.read(name))))
            self._sources |= {name} if are_sources else set()

    def of(self, symbol: str) -> list[str]:
        """It may be written out, come from a macro, or stand in a file that they include."""
        if symbol not in self._found:
            self._found[symbol] = self._with(plain_name(symbol))
        return self._found[symbol]

    def _with(self, word: str) -> list[str]:
        outline, found = self._tree.outline, set()
        for name in self._holding(word):
            if word in (outline(name).top if name in self._sources else outline(name).defined):
                found.add(name)
            for macro, body in outline(name).macros.items():
                if word in WORD.findall(body):
                    found |= {each for each in self._holding(macro) if macro in outline(each).top}
        pasted = {name for name, pieces in self._pasting.items() if _is_made_of(word, pieces)}
        return sorted(pasted.union(*map(self._sources_with, found)))

    def ending_in(self, stem: str) -> Iterator[tuple[str, str]]:
        """Each source with a longer word that ends so, and that word."""
        ending = b"%b " % stem.encode()
        for name in sorted(self._sources):
            for before in self._words[name].split(ending)[:-1]:
                if start := before.rpartition(b" ")[2]:
                    yield name, start.decode() + stem

    def _holding(self, word: str) -> list[str]:
        if word not in self._holders:
            spelled = b" %b " % word.encode()
            self._holders[word] = [name for name, words in self._words.items() if spelled in words]
        return self._holders[word]

    def _sources_with(self, name: str) -> list[str]:
        """Itself if it is a source, and the sources that include it."""
        path = PurePosixPath(name)
        return [name] * (name in self._sources) + [
            source
            for source in self._holding(re.split(r"\W", path.stem)[-1])
            if source in self._sources
            and any(
                PurePosixPath(n).name == path.name for n, _ in self._tree.outline(source).includes
            )
        ]

    @cached_property
    def _pasting(self) -> dict[str, set[str]]:
        """Each source that builds names with ## outside its functions, and their possible parts."""
        outline, macros = self._tree.outline, dict[str, str]()
        for name in _likeliest(self._holding("##")):
            for macro, body in outline(name).macros.items():
                macros[macro] = macros.get(macro, "") + body
        pasting, words_of = {"##"}, {m: set(_PIECE.findall(body)) for m, body in macros.items()}
        while more := {m for m, words in words_of.items() if words & pasting} - pasting:
            pasting |= more
        spelled = {macro.encode() for macro in pasting}
        users = [name for name, words in self._words.items() if spelled.intersection(words.split())]
        found: dict[str, set[str]] = {}
        for name in _likeliest(users):
            for source in _likeliest(self._sources_with(name))[:_MOST_INCLUDERS]:
                known = ChainMap(outline(source).macros, outline(name).macros, macros)
                pieces = _expansion(outline(name).top, known)
                if "##" in pieces:
                    found.setdefault(source, set()).update(pieces)
        return found


def plain_name(symbol: str) -> str:
    """The word to look for: of `vtable for a::b<int>::c(int) const`, that is `c`."""
    without_arguments = re.sub(r"<.*>|\[abi:\w+\]", "", symbol.partition("(")[0])
    return str(["", *WORD.findall(without_arguments)][-1])


def _likeliest(names: Iterable[str]) -> list[str]:
    wanted = [name for name in names if place_of(name) < Place.ASIDE]
    return sorted(wanted, key=lambda name: (place_of(name), name.count("/"), name))[:_MOST_PASTING]


def _expansion(words: Iterable[str], macros: Mapping[str, str]) -> set[str]:
    found, waiting = set[str](), list(words)
    while waiting:
        if (word := waiting.pop()) not in found:
            found.add(word)
            waiting += _PIECE.findall(macros.get(word, ""))
    return found


def _is_made_of(word: str, pieces: set[str]) -> bool:
    ends = [0]
    for end in range(1, len(word) + 1):
        if any(word[start:end] in pieces for start in ends):
            ends.append(end)
    return ends[-1] == len(word)
