"""npucheck.toml: what to test, under which profiles, on which targets."""

import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator, field_validator

from npucheck.config._compile_commands import CompileCommands, EntryChoice
from npucheck.config._flags import expanded
from npucheck.config._macros import SWITCHES, Derived, Switch, derive
from npucheck.config._preprocessing import Preprocessor, for_sources, for_zephyr
from npucheck.config._release import older_release
from npucheck.config._sources import Sources, cpp_files, with_own_flags
from npucheck.config._user_paths import (
    as_argument,
    as_path,
    find_excluded,
    find_file,
    find_folders,
    find_sources,
    without,
)
from npucheck.config._waivers import Waiver
from npucheck.core._catalog import API_NAMES, Catalog
from npucheck.core._errors import SetupError, unknown
from npucheck.core._paths import FIXTURES
from npucheck.core._validation import Argument, Define, Table, parse
from npucheck.targets._platforms import PLATFORMS
from npucheck.targets._settings import BUILT_IN, Optimization, TargetSettings
from npucheck.targets._zephyr import require_current, settle

FILE_NAME = "npucheck.toml"
SAMPLE_NOTICE = "No implementation is configured, so npucheck's sample is tested."
_LARGEST_FILE = 1 << 20


def _entry_choice(value: Any) -> Any:
    texts = value if isinstance(value, list) else [value]
    if (type(value) is int and value > 0) or (
        texts and all(isinstance(text, str) and text for text in texts)
    ):
        return value
    raise ValueError("should be a number from 1, a text in quotes, or a list of texts")


_Choice = Annotated[EntryChoice, PlainValidator(_entry_choice)]


class Implementation(Table):
    name: str = Field(default="unnamed", min_length=1)
    apis: list[str]
    sources: list[str] = Field(default_factory=list)
    cpp_sources: list[str] = Field(default_factory=list)
    exclude: list[str] = Field(default_factory=list)
    compile_commands: Argument | None = None
    compile_entry: _Choice | None = None
    include: list[str] = Field(default_factory=list)
    defines: list[Define] = Field(default_factory=list)
    cflags: list[Argument] = Field(default_factory=list)
    ldflags: list[Argument] = Field(default_factory=list)
    optimization: Optimization | None = None

    @field_validator("apis")
    @classmethod
    def _require_one(cls, apis: list[str]) -> list[str]:
        if not apis:
            raise ValueError(
                f"it is empty. List any of {', '.join(API_NAMES)}, or a .py file that declares "
                "kernels of your own"
            )
        return apis


class _TargetTable(TargetSettings):
    compile_entry: _Choice | None = None


class _File(Table):
    implementation: Implementation | None = None
    profile: dict[str, dict[str, Any]] = Field(default_factory=dict)
    targets: dict[str, dict[str, Any]] = Field(default_factory=dict)
    waivers: list[Waiver] = Field(default_factory=list)

    @field_validator("waivers", mode="before")
    @classmethod
    def _require_double_brackets(cls, waivers: object) -> object:
        if not isinstance(waivers, list):
            raise ValueError("start each one with [[waivers]], in double brackets")
        return waivers


@dataclass(frozen=True)
class Config:
    """`path` is None when there is no file. With no [implementation], the sample stands in.

    Once it is `built_for` a target, its profiles follow the macros of that target's build.
    """

    path: Path | None
    implementation: Implementation
    is_sample: bool
    stated_profiles: Mapping[str, Mapping[str, Any]]
    targets: Mapping[str, TargetSettings]
    waivers: tuple[Waiver, ...]
    apis: Catalog
    built_for: str | None = None
    # From --model, in place of the `model` of [profile.tflite].
    model: Path | None = None
    # Those of an earlier revision, in place of what the tables name.
    given_sources: Sources | None = None
    # For a trial build, which only has to show that the code links and starts.
    is_rough: bool = False
    _derived: dict[str, Derived] = field(default_factory=dict, compare=False)
    # Zephyr builds that were found current. An edit in mid-run does not end the run.
    _current: set[str] = field(default_factory=set, compare=False)

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent if self.path else Path.cwd()

    def target(self, name: str) -> TargetSettings:
        if name not in self.targets:
            raise SetupError(unknown("target", name, self.targets))
        if self.targets[name].kind != "zephyr":
            return self.targets[name]
        settings = settle(self.targets[name])  # Its folder is read only when it is used.
        if name not in self._current:
            require_current(settings)
            self._current.add(name)
        return settings

    @property
    def profile_tables(self) -> Mapping[str, Mapping[str, Any]]:
        """With what has been derived so far, which `profile` does for its API."""
        derived = {api: each.table for api, each in self._derived.items() if each.table}
        return {**self.stated_profiles, **derived}

    @property
    def profile_notes(self) -> list[str]:
        return [note for each in self._derived.values() for note in each.notes]

    def profile(self, api: str) -> Any:
        is_followed = api in SWITCHES and api in self.implementation.apis
        if self.built_for and is_followed and api not in self._derived:
            client, stated = self.apis[api].client, self._stated_profile(api)
            renamed = client._renamed(stated)
            symbols = [renamed.get(name, name) for name in client._symbols]
            with _blame(self.path, f"profile.{api}"):
                table = self.stated_profiles.get(api, {})
                preprocessor = self._preprocessor(self.built_for)
                derived = self._derived[api] = derive(api, symbols, table, preprocessor)
            if self._has_open_release(api) and (older := older_release(renamed, preprocessor)):
                derived.table["release"], cause = older
                derived.notes.append(f"{api}: release = {older[0]}, since {cause}.")
        return self._loaded(api, self.profile_tables.get(api, {}))

    def with_release(self, target: str) -> "Config":
        """With only so much derived as it takes to build, stated as if by the user."""
        api = "cmsis_nn"
        if api not in self.implementation.apis or not self._has_open_release(api):
            return self
        renamed = self.apis[api].client._renamed(self._stated_profile(api))
        if not (older := older_release(renamed, self._preprocessor(target))):
            return self
        table = {**self.stated_profiles.get(api, {}), "release": older[0]}
        return replace(self, stated_profiles={**self.stated_profiles, api: table})

    def _has_open_release(self, api: str) -> bool:
        is_stated = "release" in self.stated_profiles.get(api, {})
        return api == "cmsis_nn" and not (is_stated or self.is_sample)

    def unseen_switches(self, api: str) -> list[tuple[Switch, Any]]:
        """Those that prebuilt code may have on, each with the profile that would then be right."""
        self.profile(api)
        unseen, table = (
            self._derived[api].unseen if api in self._derived else [],
            self.profile_tables,
        )
        return [(each, self._loaded(api, each.turned_on(table.get(api, {})))) for each in unseen]

    def _stated_profile(self, api: str) -> Any:
        return self._loaded(api, self.stated_profiles.get(api, {}))

    def _loaded(self, api: str, table: Mapping[str, Any]) -> Any:
        if self.model and api == "tflite":
            table = {**table, "model": str(self.model)}
        with _blame(self.path, f"profile.{api}"):
            return self.apis[api].client._load_profile(table, self.folder)

    def _preprocessor(self, target: str) -> Preprocessor:
        own, settings = self.implementation, self.target(target)
        if settings.build:
            return for_zephyr(settings.build)
        defines, cflags = own.defines + settings.defines, own.cflags + settings.cflags
        sources = Sources(self.folder, [], [], defines, cflags, [])
        if settings.kind in PLATFORMS:
            sources = self.sources(target)
        elif not self.is_sample:
            with suppress(SetupError):  # Firmware that the user builds needs no sources here.
                sources = self.sources(target)
        if self.is_sample:  # Only flags set its macros.
            sources = replace(sources, files=[])
        return for_sources(sources, settings, self.folder)

    def sources(self, target: str) -> Sources:
        if self.given_sources:
            return self.given_sources
        own, extra = self.implementation, self.target(target)
        folder = FIXTURES if self.is_sample else self.folder
        if self.is_sample and (extra.sources or extra.cpp_sources or extra.compile_commands):
            raise SetupError(
                f"{self.path}: [targets.{target}] names code of yours, but there is no "
                "[implementation], so the sample would be tested. Add that table, with `apis`."
            )
        with _blame(self.path, "implementation"):
            cpp = find_sources(own.cpp_sources, folder)
            files = find_sources(own.sources, folder)
            include = find_folders(own.include, folder)
            excluded = find_excluded(own.exclude, folder)
        with _blame(self.path, f"targets.{target}"):
            cpp += find_sources(extra.cpp_sources, self.folder, folder)
            files += find_sources(extra.sources, self.folder, folder) + cpp
            include = find_folders(extra.include, self.folder, folder) + include
            excluded += find_excluded(extra.exclude, self.folder)
        files, cpp = (without(names, excluded, folder) for names in (files, cpp))
        if not files and not own.ldflags + extra.ldflags:
            raise SetupError(f'{self.path}: [implementation] needs sources, such as ["src/*.c"]')
        defines = own.defines + extra.defines
        if self.is_sample:
            for api in own.apis:
                defines += self.apis[api].client._sample_defines(self._stated_profile(api))
        cflags = list(map(as_argument, own.cflags + extra.cflags))
        sources = Sources(
            folder,
            list(dict.fromkeys(files)),
            include,
            list(map(as_argument, defines)),
            cflags,
            list(map(as_argument, own.ldflags + extra.ldflags)),
            cpp_files(files, list(expanded(cflags, folder))) | cpp_files(cpp, ["-xc++"]),
        )
        if not (name := extra.compile_commands or own.compile_commands):
            return sources
        choice = extra.compile_entry if isinstance(extra, _TargetTable) else None
        with _blame(self.path, f"targets.{target}" if extra.compile_commands else "implementation"):
            commands = CompileCommands(self.folder / as_path(name), choice or own.compile_entry)
            return with_own_flags(sources, commands)

    def with_defines(self, target: str, defines: Sequence[str]) -> "Config":
        """For a build of `target`, with what --define asks: those come last, and so win."""
        settings = self.target(target)
        if defines and settings.kind not in PLATFORMS:
            raise SetupError(f"--define: npucheck does not build the firmware of '{target}'")
        try:
            parse(Implementation, {"apis": [""], "defines": list(defines)})
        except ValueError as error:
            raise SetupError(f"--define:{str(error).partition(':')[2]}") from None
        changed = settings.model_copy(update={"defines": [*settings.defines, *defines]})
        targets = {**self.targets, target: changed}
        return replace(self, targets=targets, built_for=target, _derived={})

    def waiver_case(self, waiver: Waiver) -> Path | None:
        with _blame(self.path, "[waivers]"):
            return find_file(waiver.case, self.folder) if waiver.case else None


def files_from(folder: Path) -> Iterator[Path]:
    """Each configuration in `folder` and above, nearest first. A broken link counts as one."""
    return filter(os.path.lexists, (each / FILE_NAME for each in (folder, *folder.parents)))


def find_config(folder: Path | None = None) -> Path | None:
    """The one for `folder`, or for the working directory. Only one right here has a bare name."""
    if not (files := list(files_from(folder or Path.cwd()))):
        return None
    nearest, *above = files
    if above and _read(nearest).implementation is None:
        for hidden in above:
            if _read(hidden).implementation:
                raise SetupError(
                    f"{nearest} has no [implementation], and hides {hidden}, which has. The two "
                    "are not merged: move its tables there, or choose one with --config."
                )
    return Path(FILE_NAME) if nearest.parent == Path.cwd() else nearest


def load_config(path: Path | None = None) -> Config:
    """Read `path`, or the one that `find_config` gives, or else describe the sample."""
    path = path or find_config()
    if path is not None and path.is_dir():
        path /= FILE_NAME
    file = _read(path) if path else _File()
    if path and not (file.implementation or file.profile or file.targets or file.waivers):
        raise SetupError(
            f"{path} is empty, so it names no code to test. Add an [implementation] table, or "
            "delete it and run `npucheck init`."
        )
    is_sample = file.implementation is None
    if is_sample:
        file = _over_the_sample(file)
    assert file.implementation is not None
    with _blame(path, "implementation"):
        catalog, apis = _chosen_apis(file.implementation.apis, path)
    with _blame(path, "profile"):
        _require_known("API", list(file.profile), tuple(catalog))
    implementation = file.implementation.model_copy(update={"apis": apis})
    config = Config(path, implementation, is_sample, file.profile, {}, tuple(file.waivers), catalog)
    targets = {}
    for name in dict.fromkeys((*BUILT_IN, *file.targets)):
        with _blame(path, f"targets.{name}"):
            targets[name] = _target(name, file.targets.get(name, {}), config.folder)
    for api in file.profile:
        config.profile(api)
    for waiver in file.waivers:
        with _blame(path, "[waivers]"):
            _require_known("target", waiver.targets or [], tuple(targets))
            waiver.check(config.apis)
    return replace(config, targets=targets)


def read_build_tables(
    path: Path, target: str
) -> tuple[Implementation | None, TargetSettings | None]:
    """What a file says of one target's build. Unlike `load_config`, it runs no declarations."""
    file = _read(path)
    if target not in (*BUILT_IN, *file.targets):
        return file.implementation, None
    with _blame(path, f"targets.{target}"):
        return file.implementation, _target(target, file.targets.get(target, {}), path.parent)


def _chosen_apis(listed: list[str], path: Path | None) -> tuple[Catalog, list[str]]:
    """All that the configuration can speak of, and the names of those that it lists."""
    files = [name for name in dict.fromkeys(listed) if name.endswith(".py")]
    for name in listed:
        if name not in (*API_NAMES, *files):
            own = "For kernels of your own, give the name of the .py file that declares them."
            raise ValueError(f"{unknown('API', name, API_NAMES)} {own}")
    declared = []
    for name in files:
        from npucheck.kernel._loading import load_declarations

        file = find_file(name, path.absolute().parent if path else Path.cwd())
        declared.append(load_declarations(file, file.name if Path(name).is_absolute() else name))
    catalog = Catalog(declared)
    names = [api for api in API_NAMES if api in listed] + [api.name for api in declared]
    calls = [call for name in names for call in catalog[name].calls] if declared else []
    for what, taken in (("name", names), ("function", calls)):
        if twice := [each for each, count in Counter(taken).items() if count > 1]:
            raise ValueError(f"apis: two of them have the {what} {twice[0]}. Rename or drop one.")
    return catalog, names


def _read(path: Path) -> _File:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise SetupError(f"{path}: larger than 1 MB, so it is not a configuration")
        text = path.read_text(encoding="utf-8-sig")
        return parse(_File, tomllib.loads(text))
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. `npucheck init` writes one.") from None
    except UnicodeDecodeError as error:
        raise SetupError(f"{path}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.{_cure(str(error), text)}") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: {error}") from None


def _cure(complaint: str, text: str) -> str:
    """For the mistakes that cannot be seen in an editor, or that look right."""
    if "\\" in complaint or "hex value" in complaint:
        return " Write paths with / instead of \\."
    if place := re.search(r"line (\d+), column (\d+)", complaint):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            name = unicodedata.name(character, ascii(character)).lower()
            return f" There is a {name} there: type it again in plain characters."
    return ""


def _over_the_sample(file: _File) -> _File:
    sample = _read(FIXTURES / FILE_NAME)
    return sample.model_copy(
        update={
            "profile": _merged(sample.profile, file.profile),
            "targets": _merged(sample.targets, file.targets),
            "waivers": file.waivers,
        }
    )


def _merged(under: dict[str, dict[str, Any]], over: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {name: under.get(name, {}) | over.get(name, {}) for name in under | over}


def _target(name: str, table: dict[str, Any], folder: Path) -> TargetSettings:
    # A command comes first, since its name may have been taken by a built-in target later.
    if "command" in table:
        table = {"kind": "command", **table}
    elif name in BUILT_IN:
        table = {"kind": name, **table}
    elif "kind" not in table:
        raise ValueError(
            f'{unknown("target", name, BUILT_IN)} For one of your own, add a line like kind = "sim"'
        )
    if table["kind"] == "zephyr":
        table = {"build": "build", **table}
    elif "build" in table:
        raise ValueError('`build` names a Zephyr build folder, so it needs kind = "zephyr"')
    for key in ("pack", "elf", "build"):
        if isinstance(table.get(key), str):
            if not table[key].isprintable():
                raise ValueError(f"{key}: TOML reads a \\ as an escape; write the path with /")
            table = {**table, key: folder / as_path(table[key])}
        elif key in table:
            raise ValueError(f"{key}: should be a path, in quotes")
    settings = parse(_TargetTable, table)
    for key in {"command": ["command"], "pyocd": ["chip", "elf"]}.get(settings.kind, []):
        if not getattr(settings, key):
            raise ValueError(f"a target of kind '{settings.kind}' needs the key '{key}'")
    return settings


def _require_known(what: str, names: list[str], known: tuple[str, ...]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(unknown(what, name, known))


@contextmanager
def _blame(path: Path | None, table: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SetupError(f"{path or FILE_NAME}: [{table}] {error}") from None
