"""What was chosen, what was left out and what is still lacking, in words for the user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from npucheck.core._catalog import API_NAMES, api_named
from npucheck.core._paths import FIXTURES
from npucheck.discovery._macros import macro_of
from npucheck.discovery._outline import Outline
from npucheck.discovery._search import Outcome, Search
from npucheck.discovery._tree import Place, Tree, place_of
from npucheck.discovery._trials import NO_HEADER, UNKNOWN, gist

_MOST_NAMED = 3
_MOST_LINES_QUOTED = 12


def notes_on(outcome: Outcome, search: Search) -> Iterator[str]:
    choice, draft = outcome.choice, outcome.draft
    yield from search.notes
    if draft.compile_commands and not draft.own_include:
        yield f"Each file's flags come from {draft.compile_commands}."
    if draft.cflags:
        yield f"Added {' '.join(draft.cflags)}, without which some files do not compile here."
    yield from _defines(choice.defines, search)
    parts = [draft.shared, *draft.by_target.values()]
    listed = {file for part in parts for file in part.sources + part.cpp_sources}
    listed = listed.union(*(each.read for each in choice.files.values()))
    rivals = defaultdict(list)
    for rival, taken in choice.passed_over.items():
        rivals[taken].append(rival)
    for taken, others in rivals.items():
        yield f"Chose {taken}. The same symbols are in {_some(others)}."
    broken = {
        file: f"it does not compile: {gist(each.error)}" for file, each in choice.broken.items()
    }
    in_cpp = dict.fromkeys(choice.mangled, 'its functions are not declared extern "C"')
    reasons = defaultdict[str, list[str]](list)
    for file, reason in sorted({**in_cpp, **choice.unfit, **choice.terms.banned, **broken}.items()):
        reasons[reason] += [file] if file not in listed else []
    for reason, files in [each for each in reasons.items() if each[1]][:_MOST_LINES_QUOTED]:
        yield f"Left out {_some(files)}: {reason}."
    for api in API_NAMES:
        yield from _of_an_api(api, outcome, search)


def asks_of(outcome: Outcome) -> Iterator[str]:
    draft = outcome.draft
    defines = [each for part in (draft.shared, *draft.by_target.values()) for each in part.defines]
    if unknown := [macro_of(each) for each in dict.fromkeys(defines) if each.endswith(UNKNOWN)]:
        yield f"Nothing here gives a value for {', '.join(unknown)}: fill that in under `defines`."
    if draft.compile_entry and (commands := outcome.choice.trials.commands):
        rivals = (commands.rivals(draft.folder / file) for file in outcome.choice.files)
        first = next(filter(None, rivals), "several.")
        yield (
            "Set `compile_entry` to the build that you ship. The trial took "
            f"{draft.compile_entry}, and {draft.compile_commands} has {first}"
        )
    if outcome.trouble and not outcome.undefined:
        quoted = "\n".join(outcome.trouble.splitlines()[:_MOST_LINES_QUOTED])
        yield f"Add what is lacking to `sources`, `include` or `defines`, since {quoted}"
        for name in NO_HEADER.findall(outcome.trouble)[:1]:
            yield from _of_a_missing_header(name, outcome.choice.trials.tree)


def _of_a_missing_header(name: str, tree: Tree) -> Iterator[str]:
    for file in tree.named_like(name)[:1]:
        if file.endswith((".in", ".cmake")):
            yield (
                f"Your build makes {name} from {file}. Have it write a compile_commands.json too, "
                "delete this configuration, and run `npucheck init` again."
            )
        elif f"/{file}".lower().endswith(
            f"/{name}".replace("\\", "/").rpartition("../")[2].lower()
        ):
            yield f"The #include has to spell {file} with / and with the same capitals."


def _defines(defines: Iterable[str], search: Search) -> Iterator[str]:
    origins = defaultdict(list)
    for define in defines:
        value, file = search.values.get(macro_of(define)) or ("", "")
        if define.endswith(f"={value}"):
            origins[file].append(define)
        elif not define.endswith(UNKNOWN):
            yield f"Defined {define}, without which the code is incomplete or does not build."
    yield from (f"Took {', '.join(found)} from {file}." for file, found in origins.items())


def _of_an_api(api: str, outcome: Outcome, search: Search) -> Iterator[str]:
    choice = outcome.choice
    symbols, renamed = choice.terms.symbols(api), choice.terms.renamed(api)
    for group in api_named(api).client._switchable():
        if choice.defined.isdisjoint(names := {renamed.get(each, each) for each in group}):
            symbols = [each for each in symbols if each not in names]
    if prefix := choice.terms.profiles.get(api, {}).get("prefix"):
        yield f"{api}: its functions start with {prefix} here, which `prefix` now says."
    lacking = [each for each in symbols if each not in choice.defined]
    if api in choice.apis and lacking:
        yield f"{api}: found {len(symbols) - len(lacking)} of its {len(symbols)} functions."
    if not choice.apis:
        yield from _in_need_of_an_adapter(api, search)
    elsewhere = [
        file
        for symbol in lacking
        for file in search.suspects.of(symbol)
        if place_of(file) > choice.terms.deepest and symbol in search.tree.outline(file).defined
    ]
    for place, what in ((Place.THIRD_PARTY, "third-party code"), (Place.ASIDE, "samples or tests")):
        if files := [file for file in elsewhere if place_of(file) == place]:
            yield f"Left out {_some(files)}, which has functions of {api} but seems to be {what}."


def _in_need_of_an_adapter(api: str, search: Search) -> Iterator[str]:
    """Such an API's own symbols are npucheck's, and only its headers name the vendor's."""
    for header in (FIXTURES / api).glob("include/npucheck_*.h"):
        outline = Outline(header.read_bytes())
        for symbol in sorted(outline.calls & outline.top - outline.defined):
            files = [
                f for f in search.suspects.of(symbol) if symbol in search.tree.outline(f).defined
            ]
            if files and outline.parameters(symbol) is not None:
                yield f"{_some(files)} has {symbol}. To check it, see docs/apis/{api}.md."


def _some(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    more = f" and {len(ordered) - _MOST_NAMED} more" if len(ordered) > _MOST_NAMED else ""
    return ", ".join(ordered[:_MOST_NAMED]) + more
