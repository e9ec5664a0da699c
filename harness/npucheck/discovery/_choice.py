"""The files that define the APIs' symbols on one target, with all that those files need."""

import ctypes
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from npucheck.build._header import HOOKS
from npucheck.build._symbols import symbols_of
from npucheck.config._user_paths import COMPILED
from npucheck.core._catalog import API_NAMES, api_named
from npucheck.core._machine import usable_cores
from npucheck.core._paths import FIXTURES
from npucheck.discovery._forms import wrong_form
from npucheck.discovery._macros import macro_of
from npucheck.discovery._outline import Outline
from npucheck.discovery._suspects import Suspects, plain_name
from npucheck.discovery._tree import Place, folder_of, nearness, place_of, unlikeliness
from npucheck.discovery._trials import UNKNOWN, Attempt, Built, Trials
from npucheck.targets._platforms import PLATFORMS

_MOST_RIVALS = 12


@dataclass(frozen=True)
class Terms:
    """`banned` gives the reason for each file that may not be taken.

    `unlinkable` are the symbols that nothing defines, and `liked` the files of another target.
    `profiles` say what a port calls an API's symbols.
    """

    apis: tuple[str, ...] = API_NAMES
    deepest: Place = Place.OWN
    banned: Mapping[str, str] = field(default_factory=dict)
    unlinkable: frozenset[str] = frozenset()
    liked: frozenset[str] = frozenset()
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)

    def renamed(self, api: str) -> dict[str, str]:
        client, table = api_named(api).client, self.profiles.get(api)
        return client._renamed(client._load_profile(table, None)) if table else {}

    def symbols(self, api: str, *, optional: bool = False) -> list[str]:
        """As the code under test calls them."""
        client, renamed = api_named(api).client, self.renamed(api)
        return [
            renamed.get(e, e) for e in (client._optional_symbols if optional else client._symbols)
        ]


class Choice:
    """`files` are those taken.

    Of the rest that was tried, `broken` are those that do not compile, `unfit` says why others are
    no use, and `passed_over` gives the file that each of the remainder lost to.
    """

    def __init__(
        self, trials: Trials, suspects: Suspects, terms: Terms, defines: tuple[str, ...] = ()
    ) -> None:
        self.trials, self.terms = trials, terms
        self._suspects, self._given = suspects, defines
        self.files: dict[str, Built] = {}
        self.broken: dict[str, Built] = {}
        self.unfit: dict[str, str] = {}
        self._offered: list[Built] = []
        self._asked: set[str] = set()

        self._usual_names = {
            theirs: ours for api in terms.profiles for ours, theirs in terms.renamed(api).items()
        }
        for api in terms.apis:
            self._take(terms.symbols(api), terms.deepest)
        self.apis = [api for api in terms.apis if self.defined.intersection(terms.symbols(api))]
        optional = [symbol for api in self.apis for symbol in terms.symbols(api, optional=True)]
        hooks = [symbol for symbol in optional if symbol.startswith("npucheck_")]
        self._take([*HOOKS, *hooks] if self.apis else [], Place.ASIDE, if_free=True)
        self._take(optional, Place.THIRD_PARTY)
        self._take_what_is_needed()

    @classmethod
    def settled(cls, trials: Trials, suspects: Suspects, terms: Terms) -> "Choice":
        """A define that one file needs reaches them all, and may change what each of them gives."""
        defines = _switches(trials, suspects, terms)
        while (choice := cls(trials, suspects, terms, defines)).defines != defines:
            defines = choice.defines
        return choice

    @property
    def defines(self) -> tuple[str, ...]:
        first: dict[str, str] = {}
        for defines in (self._given, *(each.attempt.defines for each in self.files.values())):
            first |= {macro_of(d): d for d in defines if macro_of(d) not in first}
        return tuple(first.values())

    @property
    def defined(self) -> set[str]:
        return {symbol for each in self.files.values() for symbol in each.symbols.defined}

    @property
    def score(self) -> int:
        return sum(len(self.defined.intersection(self.terms.symbols(api))) for api in self.apis)

    @property
    def silent(self) -> set[str]:
        """Files that seem to define a symbol that is still lacking, but on this target do not."""
        lacking, outline = self._asked - self.defined, self.trials.tree.outline
        files = {each.file for each in self._offered if each.file.endswith(COMPILED)}
        return {file for file in files - self.files.keys() if lacking & outline(file).defined}

    @property
    def mangled(self) -> set[str]:
        """Files that define a function that is still lacking, but with the linkage of C++."""
        lacking = self._asked - self.defined
        return {
            each.file
            for each in self._offered
            if any("(" in s and s.partition("(")[0] in lacking for s in each.symbols.strong)
        }

    @property
    def has_a_lead(self) -> bool:
        return bool(self.files or self.broken or self.silent)

    @property
    def passed_over(self) -> dict[str, str]:
        return {
            rival.file: taken.file
            for rival in self._offered
            for taken in self.files.values()
            if rival.file not in self.files and rival.symbols.strong & taken.symbols.strong
        }

    def widened(self, files: set[str], besides: dict[str, Built]) -> dict[str, Built] | None:
        """Those of the `files` that are not taken yet, if they can all be had for nothing."""
        more: dict[str, Built] = {}
        new = sorted(files - self.files.keys())
        if any(file in self.terms.banned or place_of(file) == Place.ASIDE for file in new):
            return None
        self.trials.prepare(Attempt(file, self._given) for file in new)
        for file in new:
            built = more[file] = self.trials.plain(Attempt(file, self._given))
            if built.error or _clashes(built, self.files | besides | more):
                return None
        return more

    def _take_what_is_needed(self) -> None:
        outline = self.trials.tree.outline
        while True:
            files, asked = list(self.files.values()), set(self._asked)
            needed = {
                symbol
                for each in files
                for symbol in each.symbols.needed - asked
                if not _comes_with_the_agent(symbol) or self._is_declared(symbol, each)
            }
            self._take(needed, Place.THIRD_PARTY)
            if self._asked == asked:
                # Code for another processor calls functions that this one does without.
                called = {
                    word
                    for each in files
                    if each.file.endswith(COMPILED)
                    for word in outline(each.file).calls - outline(each.file).defined - asked
                    if self._is_declared(word, each)
                }
                self._take(called, Place.OWN, if_free=True)
                # Here such a file compiles to nothing, so it does no harm.
                lacking = called - self.defined
                for each in self._offered:
                    is_empty = each.file.endswith(COMPILED) and not each.symbols.defined
                    if is_empty and lacking & outline(each.file).defined:
                        self.files.setdefault(each.file, each)
            if self._asked == asked:
                return

    def _is_declared(self, symbol: str, built: Built) -> bool:
        """By the project, which then has its own function of that name."""
        return any(symbol in self.trials.tree.outline(file).top for file in built.read)

    def _take(self, symbols: Iterable[str], deepest: Place, *, if_free: bool = False) -> None:
        """With `if_free`, only from files that need no further define."""
        symbols = set(symbols)
        self._asked |= symbols
        offers = self._offers(self._lacking(symbols), deepest, if_free=if_free)
        self._offered += offers
        while offers := self._still_of_use(offers, lacking := self._lacking(symbols)):
            best = min(offers, key=partial(self._rank, lacking=lacking))
            self.files[best.file] = best
            offers.remove(best)

    def _still_of_use(self, offers: list[Built], lacking: set[str]) -> list[Built]:
        defined = self.defined
        return [
            offer
            for offer in offers
            if (offer.symbols.strong | offer.symbols.weak - defined) & lacking
            and not _clashes(offer, self.files)
        ]

    def _lacking(self, symbols: set[str]) -> set[str]:
        """A weak definition may yet be overridden."""
        return symbols.difference(*(each.symbols.strong for each in self.files.values()))

    def _rank(self, built: Built, lacking: set[str]) -> tuple[object, ...]:
        file, trials = built.file, self.trials
        is_source = file.endswith(COMPILED)
        return (
            place_of(file),
            not is_source,
            not built.symbols.strong & lacking,
            file not in self.terms.liked,
            is_source and trials.tree.outline(file).touches_registers,
            not (trials.commands and trials.tree.folder / file in trials.commands),
            unlikeliness(file) == 2,
            sum(each.endswith(UNKNOWN) for each in built.attempt.defines),
            len(built.attempt.defines),
            folder_of(file) not in map(folder_of, self.files) or unlikeliness(file),
            -len(built.symbols.defined & lacking),
            unlikeliness(file),
            -max((nearness(file, other) for other in self.files), default=0),
            len(file),
        )

    def _offers(self, symbols: set[str], deepest: Place, *, if_free: bool) -> list[Built]:
        wanted: dict[str, set[str]] = defaultdict(set)
        for symbol in sorted(symbols):
            files = [
                file
                for file in self._suspects.of(symbol)
                if place_of(file) <= deepest and file not in self.terms.banned
            ]
            files.sort(key=lambda f: (f not in self.terms.liked, place_of(f), unlikeliness(f)))
            for file in files[:_MOST_RIVALS]:
                outline, usual = (
                    self.trials.tree.outline(file),
                    self._usual_names.get(symbol, symbol),
                )
                if reason := wrong_form(outline, plain_name(symbol), usual):
                    self.unfit[file] = reason
                else:
                    wanted[file].add(symbol)

        def builds(file: str) -> list[Built]:
            attempt, trials = Attempt(file, self._given), self.trials
            written = () if if_free else wanted[file] & trials.tree.outline(file).defined
            unwanted = () if if_free else self.terms.unlinkable
            least = trials.plain(attempt) if if_free else trials.fixed(attempt, (), unwanted)
            if least.error:
                self.broken[file] = least
                return []
            return [least, trials.fixed(least.attempt, written, unwanted)]

        self.trials.prepare(Attempt(file, self._given) for file in sorted(wanted))
        with ThreadPoolExecutor(usable_cores()) as pool:
            offers = [each for several in pool.map(builds, sorted(wanted)) for each in several]
        libraries = [
            _library(self.trials.tree.folder, file, self.trials.target)
            for file in self.trials.tree.libraries
            if symbols and place_of(file) <= deepest and file not in self.terms.banned
        ]
        return list(dict.fromkeys([*offers, *libraries]))


def _switches(trials: Trials, suspects: Suspects, terms: Terms) -> tuple[str, ...]:
    """The defines that turn whole groups of functions on. To know them first saves a round."""

    def defines_for(symbol: str) -> tuple[str, ...]:
        files = [
            file
            for file in suspects.of(symbol)
            if place_of(file) <= terms.deepest
            and file not in terms.banned
            and symbol in trials.tree.outline(file).defined
        ]
        if len(files) != 1:  # It depends on which is chosen.
            return ()
        built = trials.fixed(Attempt(files[0]), [symbol], terms.unlinkable)
        is_a_guess = any(each.endswith(UNKNOWN) for each in built.attempt.defines)
        return built.attempt.defines if symbol in built.symbols.defined and not is_a_guess else ()

    found: dict[str, str] = {}
    for api in terms.apis:
        renamed = terms.renamed(api)
        for group in api_named(api).client._switchable():
            tried = (defines_for(renamed.get(symbol, symbol)) for symbol in reversed(group))
            found |= {macro_of(each): each for each in next(filter(None, tried), ())}
    return tuple(found.values())


def _clashes(built: Built, files: Mapping[str, Built]) -> bool:
    """The linker takes from a library only what is still lacking."""
    others = [each for each in files.values() if each.file != built.file]
    return built.file.endswith(COMPILED) and any(
        built.symbols.strong & each.symbols.strong
        for each in others
        if each.file.endswith(COMPILED)
    )


@cache
def _library(folder: Path, file: str, target: str) -> Built:
    """One for another processor offers nothing."""
    machine = PLATFORMS[target].toolchain.elf_machine or _machine(Path(sys.executable))
    if _machine(folder / file) != machine:
        return Built(Attempt(file))
    return Built(Attempt(file), symbols_of([file], folder))


def _machine(path: Path) -> int | None:
    try:
        with path.open("rb") as file:
            start = file.read(4 << 20)
    except OSError:
        return None
    return int.from_bytes(start.partition(b"\x7fELF")[2][14:16], "little")


@cache
def _stand_ins() -> list[Outline]:
    return [Outline(path.read_bytes()) for path in (FIXTURES / "compat").rglob("*.[ch]")]


@cache
def _comes_with_the_agent(symbol: str) -> bool:
    """From the C library, a sanitizer, or the stand-ins for Zephyr."""
    in_the_library = symbol.isidentifier() and hasattr(ctypes.CDLL(None), symbol)
    is_a_stand_in = any(symbol in each.top for each in _stand_ins())
    return in_the_library or is_a_stand_in or symbol.startswith(("__", "std::", "operator "))
