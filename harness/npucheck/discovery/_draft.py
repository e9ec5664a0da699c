"""A configuration in the making, and all that its owner should be told about it."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from npucheck.config._compile_commands import EntryChoice
from npucheck.config._config import FILE_NAME, Config, Implementation
from npucheck.core._cache import digest, store
from npucheck.core._catalog import Catalog
from npucheck.targets._platforms import VIRTUAL
from npucheck.targets._settings import TargetSettings

# A first small call that takes five times this long has hung.
_TRIAL_SECONDS = 0.4


@dataclass
class Lists:
    """The keys that [implementation] and [targets.<name>] both have."""

    sources: list[str] = field(default_factory=list)
    cpp_sources: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)


@dataclass
class Draft:
    """`target` is where it was tried. Without the edits in `asks`, it cannot be run.

    `own_include` has each source's header folders, where no one list suits them all. Of a file's
    several compile commands, `compile_entry` is the one that was tried. The user has to choose.
    """

    folder: Path
    apis: list[str] = field(default_factory=list)
    shared: Lists = field(default_factory=Lists)
    by_target: dict[str, Lists] = field(default_factory=dict)
    cflags: list[str] = field(default_factory=list)
    compile_commands: str | None = None
    compile_entry: EntryChoice | None = None
    own_include: dict[str, list[str]] = field(default_factory=dict)
    new_files: dict[str, str] = field(default_factory=dict)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    target: str = "sim"
    is_rough: bool = False
    notes: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)

    def free_name(self, stem: str, suffix: str) -> str:
        names = (f"{stem}{number or ''}{suffix}" for number in count())
        return next(each for each in names if not os.path.lexists(self.folder / each))

    def commands_text(self, directory: str) -> str:
        """`own_include` as a compile_commands.json."""
        entries = [
            {
                "directory": directory,
                "file": file,
                "arguments": ["cc", *(f"-I{f}" for f in folders)],
            }
            for file, folders in self.own_include.items()
        ]
        return "[\n" + ",\n".join(json.dumps(each) for each in entries) + "\n]\n"

    def config(self) -> Config:
        commands = self.compile_commands
        if self.own_include:
            text = self.commands_text(str(self.folder)).encode()
            commands = str(store(f"headers/{digest(text)}/commands.json", text))
        implementation = Implementation.model_construct(
            apis=self.apis,
            cflags=self.cflags,
            compile_commands=commands,
            compile_entry=self.compile_entry,
            **asdict(self.shared),
        )
        targets = {
            name: TargetSettings(
                kind=name,
                timeout=_TRIAL_SECONDS,
                # They make a build take twice as long, and a trial looks for no bugs.
                sanitizers=False,
                **asdict(self.by_target.get(name, Lists())),
            )
            for name in VIRTUAL
        }
        path = self.folder / FILE_NAME
        config = Config(path, implementation, False, self.profiles, targets, (), Catalog())
        return replace(config, is_rough=self.is_rough).with_release(self.target)
