"""Copies of the sample with edits: the listed faults, and the legal variants."""

import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import Field

from npucheck.config._config import load_config
from npucheck.core._catalog import api_named
from npucheck.core._paths import FIXTURES, HEADER_FOLDERS, sample_folder
from npucheck.core._validation import Table, parse
from npucheck.targets._platforms import VIRTUAL

# The samples that an API's own sample calls.
_RUNS_ON = {"pipeline": ("npu_hal", "process"), "tflite": ("cmsis_nn",)}


class Edit(Table):
    file: str
    old: str
    new: str


class Change(Table):
    """A fault names the requirements that it `fails`; a legal variant names none.

    `also` are others that it rightly may fail, which then count against no limit. Only a
    `guided` one gets the traced build, which doubles a trial's time.
    """

    api: str
    id: str
    about: str
    edits: list[Edit]
    kind: str = ""
    fails: list[str] = Field(default_factory=list)
    also: list[str] = Field(default_factory=list)
    target: str = "sim"
    guided: bool = False
    profile: dict[str, Any] = Field(default_factory=dict)


def listed(kind: str, apis: Sequence[str]) -> list[Change]:
    """`kind` is `faults` or `variants`."""
    return [
        parse(Change, {"api": path.parent.name, **table})
        for path in (FIXTURES / api / f"{kind}.toml" for api in apis)
        if path.exists()
        for table in tomllib.loads(path.read_text(encoding="utf-8"))[kind]
    ]


def plant(
    folder: Path,
    apis: Sequence[str],
    edits: Sequence[Edit] = (),
    profiles: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    name: str = "planted",
    timeout: float = 5,
) -> Path:
    """Copy the sample's `apis` into `folder`, edit them, and return the configuration."""
    for api in {*apis, *(base for each in apis for base in _RUNS_ON.get(each, ()))}:
        shutil.copytree(sample_folder(api), folder / api)
    for edit in edits:
        text = (folder / edit.file).read_text(encoding="utf-8")
        if text.count(edit.old) != 1:
            raise ValueError(f"{edit.file} has {edit.old!r} {text.count(edit.old)} times, not once")
        (folder / edit.file).write_text(text.replace(edit.old, edit.new), encoding="utf-8")

    config = tomllib.loads((FIXTURES / "npucheck.toml").read_text(encoding="utf-8"))
    tables = {
        api: {**config.get("profile", {}).get(api, {}), **(profiles or {}).get(api, {})}
        for api in apis
    }
    defines = [
        define
        for client in (api_named(api).client for api in apis)
        for define in client._sample_defines(client._load_profile(tables[client._name], folder))
    ]
    config["profile"] = tables
    config["implementation"] |= {
        "name": name,
        "apis": list(apis),
        "sources": ["**/*.c"],
        "defines": defines,
    }
    config["targets"] |= {each: {"timeout": timeout} for each in VIRTUAL}
    (folder / "npucheck.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
    return folder / "npucheck.toml"


def plant_change(folder: Path, change: Change, timeout: float = 5) -> Path:
    profiles = {change.api: change.profile}
    return plant(folder, [change.api], change.edits, profiles, name=change.id, timeout=timeout)


def compile_sources(config: Path, output: Path, *more: str) -> None:
    """Build a planted copy with the host's compiler and no harness. Raises ValueError."""
    sources = load_config(config).sources("sim")
    built = subprocess.run(
        [
            *("cc", *more, *sources.files),
            *(f"-D{define}" for define in sources.defines),
            *(f"-idirafter{folder}" for folder in HEADER_FOLDERS),
            *("-lm", "-o", output),
        ],
        cwd=sources.folder,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    if built.returncode:
        raise ValueError(f"{output.name} does not build:\n{built.stderr}")
