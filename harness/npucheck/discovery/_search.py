"""From a folder to a configuration that links: the choice of files, put to the test by a build."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from npucheck.build._firmware import Firmware, build
from npucheck.build._unbound import undefined_in
from npucheck.config._compile_commands import CompileCommands
from npucheck.config._user_paths import COMPILED
from npucheck.core._errors import BenchError, SetupError
from npucheck.discovery._choice import Choice, Terms
from npucheck.discovery._draft import Draft, Lists
from npucheck.discovery._globs import globs_over
from npucheck.discovery._headers import folders_for
from npucheck.discovery._macros import Values
from npucheck.discovery._ports import port_headers, port_profiles
from npucheck.discovery._suspects import Suspects
from npucheck.discovery._tree import Place, Tree, unlikeliness
from npucheck.discovery._trials import UNKNOWN, Built, Trials, gist

CORTEX_M = "qemu-m33"
# For code of which nothing builds on the host.
_OTHER_TARGETS = (CORTEX_M, "qemu-m55", "qemu-rv32")
_MOST_BUILDS = 10
_MOST_DATABASES = 3
_MOST_ENTRIES = 3
# Past this many files, a glob that stands for a few of them may bring in as many others.
_LONG_LIST, _A_FEW = 24, 4
# Code that has only met one processor may get those types from a header of its intrinsics.
_NO_STDINT, _STDINT = re.compile(r"unknown type name .u?int\d+_t"), ("-include", "stdint.h")


@dataclass
class Outcome:
    """With no `firmware`, `trouble` is what the build said, if there was anything to build."""

    choice: Choice
    draft: Draft
    firmware: Firmware | None = None
    trouble: str = ""

    @property
    def undefined(self) -> set[str]:
        return undefined_in(self.trouble)

    @property
    def score(self) -> int:
        return self.choice.score if self.firmware else 0


class Search:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.values, self.suspects = tree, Values(tree), Suspects(tree)
        self.notes: list[str] = []

    def best(self) -> Outcome:
        """The build's own flags come first, then the project's own code, then the host."""
        outcomes = []
        for commands in [*self._databases(), None]:
            try:
                outcome = self._on_any_target(commands)
            except ValueError as error:  # An entry of the build's cannot be read.
                if commands is None:
                    raise
                self._note_unusable(error)
                continue
            outcomes.append(outcome)
            if outcome.firmware and not (outcome.choice.broken or outcome.choice.terms.banned):
                break
        best = max(outcomes, key=lambda each: (each.score, each.choice.score))
        for outcome in outcomes[: outcomes.index(best)]:
            assert outcome.choice.trials.commands
            name = self._relative(outcome.choice.trials.commands.path)
            note = f"{name} is not used: less of the code builds here with its flags."
            if name != best.draft.compile_commands and note not in self.notes:
                self.notes.append(note)
        return best

    def without(self, outcome: Outcome, banned: dict[str, str]) -> Outcome:
        terms = outcome.choice.terms
        other = self._linked(
            outcome.choice.trials, replace(terms, banned={**terms.banned, **banned})
        )
        return self._with_cortex_m(other) if other.firmware else other

    def _databases(self) -> Iterator[CompileCommands]:
        usable = 0
        for path in self.tree.databases:
            if usable == _MOST_DATABASES:
                return
            try:
                commands = CompileCommands(path, 1)
            except ValueError as error:
                self._note_unusable(error)
                continue
            names = [os.path.relpath(file, self.tree.folder.resolve()) for file in commands.files]
            if set(names).isdisjoint(self.tree.sources):
                self.notes.append(f"{self._relative(path)} is not used: it has no file from here.")
                continue
            # It also knows the sources that are generated, or that lie elsewhere.
            self.suspects.add([n for n in names if n.endswith(COMPILED)], are_sources=True)
            usable += 1
            yield commands
            # A file's first entry may be one that does not build here.
            counts = [count for count in map(commands.count, commands.files) if count > 1]
            for number in range(2, min(min(counts, default=1), _MOST_ENTRIES) + 1):
                yield CompileCommands(path, number)

    def _note_unusable(self, error: ValueError) -> None:
        self.notes.append(f"Not used: {error}".replace(f"{self.tree.folder}/", ""))

    def _on_any_target(self, commands: CompileCommands | None) -> Outcome:
        host = Trials(self.tree, self.values, "sim", commands)
        own = Terms(profiles=port_profiles(self.tree, self.suspects))
        for terms in (own, replace(own, deepest=Place.THIRD_PARTY)):
            outcome = self._linked(host, terms)
            if outcome.choice.has_a_lead:
                break
        if any(_NO_STDINT.search(each.error) for each in outcome.choice.broken.values()):
            other = self._linked(Trials(self.tree, self.values, "sim", commands, _STDINT), terms)
            outcome = other if other.score > outcome.score else outcome
        if outcome.firmware:
            return self._with_cortex_m(outcome)
        for target in _OTHER_TARGETS if outcome.choice.has_a_lead else ():
            with suppress(BenchError):  # Its compiler is not installed.
                other = self._linked(Trials(self.tree, self.values, target, commands), terms)
                if other.firmware:
                    return other
        return outcome

    def _linked(self, trials: Trials, terms: Terms) -> Outcome:
        """What keeps the build from linking is left out. If that is all, the first try stands."""
        first = None
        for _ in range(_MOST_BUILDS):
            outcome = self._tried(choice := self._settled(trials, terms))
            if outcome.undefined and trials.are_rough:  # An inline function may be one.
                trials.optimize()
                outcome = self._tried(choice := self._settled(trials, terms))
            first = first or outcome
            if outcome.firmware:
                return outcome
            if not choice.files or (revised := self._revised(outcome)) == terms:
                break
            terms = revised
        assert first
        return first

    def _settled(self, trials: Trials, terms: Terms) -> Choice:
        choice = Choice.settled(trials, self.suspects, terms)
        broken = (each.attempt for each in choice.broken.values())
        if trials.are_rough and any(map(trials.compiles_optimized, broken)):
            trials.optimize()
            return self._settled(trials, terms)
        return choice

    def _revised(self, outcome: Outcome) -> Terms:
        choice, terms = outcome.choice, outcome.choice.terms
        undefined = outcome.undefined
        if undefined - terms.unlinkable:  # A define may yet do without them.
            return replace(terms, unlinkable=terms.unlinkable | undefined)
        banned = {
            file: f"it needs {', '.join(sorted(lacking)[:3])}, which nothing here provides"
            for file, built in choice.files.items()
            if (lacking := built.symbols.needed & undefined)
        }
        for api in choice.apis if not undefined and len(choice.apis) > 1 else ():
            try:
                build(replace(outcome.draft, apis=[api]).config(), outcome.draft.target)
            except SetupError as error:
                self.notes.append(f"Left out {api}, which does not build: {gist(str(error))}")
                terms = replace(terms, apis=tuple(each for each in terms.apis if each != api))
        return replace(terms, banned={**terms.banned, **banned})

    def _tried(self, choice: Choice) -> Outcome:
        outcome = Outcome(choice, self._draft(choice, choice.files))
        more = self._for_shorter_list(choice)
        drafts = [self._draft(choice, choice.files | more)] if more else []
        if not choice.files and choice.broken:
            return self._guess(choice)
        for draft in [*drafts, outcome.draft] if choice.files else ():
            try:
                return Outcome(choice, draft, build(draft.config(), draft.target, links_all=True))
            except SetupError as error:
                outcome.trouble = str(error)
        return outcome

    def _guess(self, choice: Choice) -> Outcome:
        """Nothing compiles, so the text has to say which files the user should start from."""
        files, apis, seen = {}, [], set[str]()
        for api in choice.terms.apis:
            for file in sorted(choice.broken, key=unlikeliness):
                written = self.tree.outline(file).defined & set(choice.terms.symbols(api))
                if written and seen.isdisjoint(written):
                    files[file], seen = choice.broken[file], seen | written
                    apis.append(api)
        draft = replace(self._draft(choice, files), apis=list(dict.fromkeys(apis)))
        return Outcome(choice, draft, trouble=next((each.error for each in files.values()), ""))

    def _for_shorter_list(self, choice: Choice) -> dict[str, Built]:
        """A long list is hard to read, and misses the helper that the next version adds."""
        more: dict[str, Built] = {}
        listed = set(choice.files) if len(choice.files) > _LONG_LIST else set()
        for _, matched in globs_over(choice.files if listed else (), self.tree.folder, _A_FEW):
            is_worth_it = len(matched & listed) >= max(_A_FEW, len(matched - choice.files.keys()))
            if is_worth_it and (taken := choice.widened(matched, more)) is not None:
                more |= taken
                listed -= matched
        return more

    def _with_cortex_m(self, host: Outcome) -> Outcome:
        """Where there was a choice of files, it may have to be another on a Cortex-M."""
        choice = host.choice
        if host.draft.target != "sim" or not (choice.passed_over or choice.broken or choice.silent):
            return host
        trials = Trials(
            self.tree, self.values, CORTEX_M, choice.trials.commands, choice.trials.cflags
        )
        terms = replace(choice.terms, apis=tuple(choice.apis), liked=frozenset(choice.files))
        try:
            arm = self._settled(trials, terms)
        except BenchError:  # Its compiler is not installed.
            return host
        is_a_guess = any(each.endswith(UNKNOWN) for each in set(arm.defines) - set(choice.defines))
        if arm.apis != choice.apis or is_a_guess or host.draft.own_include:
            return host
        if not arm.files.keys() >= choice.files.keys():
            both = self._linked(choice.trials, replace(choice.terms, liked=frozenset(arm.files)))
            host = both if both.score >= host.score else host
        extra = {f: b for f, b in host.choice.files.items() if f not in arm.files}
        ours = asdict(host.draft.shared)
        theirs = asdict(self._draft(arm, arm.files).shared)
        theirs["sources"] += [f for f in ours["sources"] if f not in extra]
        theirs["cpp_sources"] += [f for f in ours["cpp_sources"] if f not in extra]

        def part(one: dict[str, list[str]], other: dict[str, list[str]], *, shared: bool) -> Lists:
            return Lists(**{k: [e for e in v if (e in other[k]) == shared] for k, v in one.items()})

        own = {"sim": part(ours, theirs, shared=False), CORTEX_M: part(theirs, ours, shared=False)}
        host.draft.shared = part(ours, theirs, shared=True)
        host.draft.by_target = {name: each for name, each in own.items() if each != Lists()}
        return host

    def _draft(self, choice: Choice, files: dict[str, Built]) -> Draft:
        folder, commands = self.tree.folder, choice.trials.commands
        headers = [header for each in files.values() for header in each.headers]
        include, torn = folders_for(
            folder, headers + port_headers(self.tree, choice.terms.profiles)
        )
        cpp = sorted(file for file, each in files.items() if each.attempt.as_cpp)
        lists = Lists(sorted(files.keys() - cpp), cpp, include, list(choice.defines))
        draft = Draft(folder, choice.apis, lists, target=choice.trials.target)
        draft.is_rough = choice.trials.are_rough
        draft.profiles, draft.cflags = dict(choice.terms.profiles), choice.trials.cflags
        if commands and any(folder / file in commands for file in files):
            draft.compile_commands = self._relative(commands.path)
            if any(commands.rivals(folder / file) for file in files):
                draft.compile_entry = commands.choice
        elif torn:
            name = draft.compile_commands = draft.free_name("npucheck_commands", ".json")
            draft.own_include = {f: folders_for(folder, b.headers)[0] for f, b in files.items()}
            draft.new_files[name], lists.include = draft.commands_text("."), []
            draft.notes.append(
                f"Several headers are named {torn[0]}, so the new {name} gives each source its own."
            )
        return draft

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self.tree.folder)
