"""The earlier revision's image. It is built as that revision says, and judged as today's is."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from npucheck.against._checkout import Checkout, check_out
from npucheck.build._firmware import Firmware, build
from npucheck.config._compile_commands import nearest
from npucheck.config._config import Config, Implementation, read_build_tables
from npucheck.config._flags import expanded
from npucheck.config._sources import Sources
from npucheck.config._user_paths import find_excluded, find_folders, find_sources
from npucheck.core._client import MAY_LACK_FUNCTIONS
from npucheck.core._errors import SetupError
from npucheck.report._text import counted
from npucheck.session._session import Session
from npucheck.targets._platforms import VIRTUAL
from npucheck.targets._settings import TargetSettings
from npucheck.verdict._plan import Baseline, Plan

TableT = TypeVar("TableT", Implementation, TargetSettings)

_FINDERS: dict[str, Callable[[list[str], Path], object]] = {
    "sources": find_sources,
    "cpp_sources": find_sources,
    "include": find_folders,
    "exclude": find_excluded,
}
_LIBRARY = re.compile(r"\.(a|o|so(\.\d+)*)$")
_ELSEWHERE = "Build the revision in another folder, and name that folder."
_NAMES_SHOWN = 3


def build_baseline(plan: Plan, config: Config, scratch: Path) -> Baseline:
    """Raises SetupError. The image may need what is put in `scratch`."""
    assert plan.against is not None
    try:
        if config.is_sample:
            raise SetupError("no implementation is configured, so there is nothing to compare")
        if config.target(plan.target).kind not in VIRTUAL:
            raise SetupError("it runs two images at once, so it needs the sim or a QEMU core")
        today = config.sources(plan.target)
        files = [today.folder / name for name in today.files]
        checkout = check_out(plan.against, config.folder, files, scratch)
        return _build(plan, config, today, checkout)
    except SetupError as error:
        raise SetupError(f"--against {plan.against}: {error}") from None


def open_baseline(baseline: Baseline, config: Config, plan: Plan) -> Session:
    """A started device, which the caller closes. Raises SetupError."""
    settled = replace(config, stated_profiles=baseline.profiles, built_for=None, _derived={})
    session = Session(settled, plan.target, baseline.firmware)
    try:
        with _functions_may_be_missing():
            session.__enter__()
            for api in plan.apis:
                session.client(api)
    except BaseException as error:
        session.close()
        if isinstance(error, SetupError):
            raise SetupError(f"--against {plan.against}: in that revision, {error}") from None
        raise
    return session


def _build(plan: Plan, config: Config, today: Sources, checkout: Checkout) -> Baseline:
    try:
        earlier = _configured(plan, config, today, checkout)
    except SetupError as error:
        raise SetupError(f"in that revision, {error}".replace(f"{checkout.folder}/", "")) from None
    sources = earlier.sources(plan.target)
    _require_own_libraries(sources, checkout)
    notes = list(_shared_with_today(sources, checkout))
    # A header that is new, or not yet committed, is taken from today's folders.
    folders = [f"-idirafter{today.folder / name}" for name in (".", *today.include)]
    lenient = replace(sources, cflags=[*sources.cflags, *folders])
    with _functions_may_be_missing():
        try:
            firmware = build(earlier, plan.target)
        except SetupError:
            earlier = replace(earlier, given_sources=lenient, _derived={})
            try:
                firmware = build(earlier, plan.target)
            except SetupError as error:
                raise SetupError(
                    "that revision does not build with today's declarations, so nothing can be "
                    f"compared. Name another, or run without --against.\n{error}"
                ) from None
            notes.append("It was built with some of today's headers, which it lacks.")
    _require_own_headers(firmware, sources, checkout)
    for api in plan.apis:
        earlier.profile(api)
    profiles = {api: dict(table) for api, table in earlier.profile_tables.items()}
    return Baseline(firmware=firmware, commit=checkout.commit, profiles=profiles, notes=notes)


def _configured(plan: Plan, config: Config, today: Sources, checkout: Checkout) -> Config:
    """With its own files and flags if it has a configuration, and else with today's."""
    assert config.path
    target, path = plan.target, checkout.folder / config.path.name
    own, extra = config.implementation, config.target(target)
    with suppress(SetupError):
        theirs, table = read_build_tables(path, target)
        own = theirs.model_copy(update={"apis": own.apis}) if theirs else own
        if theirs and table and table.kind == extra.kind:
            defines = [*table.defines, *plan.defines]
            extra = table.model_copy(update={"defines": defines, "timeout": extra.timeout})
    own, extra = _as_it_is_there(own, checkout), _as_it_is_there(extra, checkout)

    def sources_of(own: Implementation, extra: TargetSettings) -> Sources:
        return replace(config, path=path, implementation=own, targets={target: extra}).sources(
            target
        )

    commands, sources = extra.compile_commands or own.compile_commands, None
    if commands and checkout.has(checkout.folder / commands):
        with suppress(SetupError):
            sources = sources_of(own, extra)
    if sources is None:
        without = {"compile_commands": None}
        sources = sources_of(own.model_copy(update=without), extra.model_copy(update=without))
        sources = _with_todays_flags(sources, today, checkout)
    return replace(
        config,
        implementation=own,
        targets={**config.targets, target: extra},
        given_sources=sources,
        _derived={},
    )


def _as_it_is_there(table: TableT, checkout: Checkout) -> TableT:
    """Without the patterns that match nothing there, such as that of a new file."""
    changes: dict[str, list[str]] = {}
    for key in ("defines", "cflags", "ldflags"):
        changes[key] = list(map(checkout.moved, getattr(table, key)))
    for key, find in _FINDERS.items():
        changes[key] = []
        for pattern in map(checkout.moved, map(os.path.expanduser, getattr(table, key))):
            with suppress(ValueError):
                find([pattern], checkout.folder)
                changes[key].append(pattern)
    return table.model_copy(update=changes)


def _with_todays_flags(sources: Sources, today: Sources, checkout: Checkout) -> Sources:
    """A build's compile_commands.json is in no revision. Its paths are relative by now."""
    lenders = list(map(Path, today.own_flags))
    flags = {}
    for name in sources.files if lenders else ():
        lender = name if name in today.own_flags else str(nearest(Path(name), lenders))
        flags[name] = list(map(checkout.moved, today.own_flags[lender]))
    cpp = {*sources.cpp, *(name for name in sources.files if name in today.cpp)}
    return replace(sources, own_flags=flags, cpp=cpp)


def _require_own_libraries(sources: Sources, checkout: Checkout) -> None:
    """With today's code in both images, nothing could differ."""
    for name in _libraries(sources):
        if place := checkout.place_today(sources.folder / name):
            raise SetupError(
                f"{place} is not in that revision, so both would be linked with today's. "
                + _ELSEWHERE
            )


def _libraries(sources: Sources) -> Iterator[str]:
    """The files that are named, and those that an -l finds in the folder of an -L."""
    flags = expanded(sources.ldflags, sources.folder)
    words = [word for flag in flags for word in flag.split(",")]
    yield from filter(_LIBRARY.search, (*sources.files, *words))

    def values(option: str) -> list[str]:
        pairs = zip(words, [*words[1:], ""], strict=False)
        return [word[2:] or after for word, after in pairs if word.startswith(option)]

    for folder, name in itertools.product(values("-L"), values("-l")):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        yield from (
            f"{folder}/{file}" for file in files if (sources.folder / folder / file).exists()
        )


def _require_own_headers(firmware: Firmware, sources: Sources, checkout: Checkout) -> None:
    for name in firmware.files_read:
        if place := checkout.place_today(sources.folder / name):
            now, before = checkout.top / place, checkout.earlier / place
            if now.is_file() and before.is_file() and now.read_bytes() != before.read_bytes():
                raise SetupError(
                    f"that revision's build reads today's {place}, so the change there would not "
                    "be seen. An absolute path or a generated file, such as a precompiled header, "
                    f"leads to it. {_ELSEWHERE}"
                )


def _shared_with_today(sources: Sources, checkout: Checkout) -> Iterator[str]:
    """Raises SetupError if that is all of the sources."""
    shared = [name for name in sources.files if not checkout.has(sources.folder / name)]
    if len(shared) == len(sources.files):
        raise SetupError("that revision has none of the sources")
    shared += [name for name in sources.include if not checkout.has(sources.folder / name)]
    if shared:
        names = [Path(name).name for name in shared[:_NAMES_SHOWN]]
        more = (
            f" and {counted(len(shared) - _NAMES_SHOWN, 'other')}" if shared[_NAMES_SHOWN:] else ""
        )
        yield (
            f"Both builds have today's {', '.join(names)}{more}, which that revision does not "
            "hold. A change there is not seen."
        )


@contextmanager
def _functions_may_be_missing() -> Iterator[None]:
    token = MAY_LACK_FUNCTIONS.set(True)
    try:
        yield
    finally:
        MAY_LACK_FUNCTIONS.reset(token)
