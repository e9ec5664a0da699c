"""The code under test for one target, and the flags that each of its files is built with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from npucheck.config._compile_commands import CompileCommands, nearest
from npucheck.config._user_paths import COMPILED, CPP


@dataclass(frozen=True)
class Sources:
    """Paths are relative to `folder`.

    `cpp` names the files that are C++, and `own_flags` has each file's from the user's own build.
    """

    folder: Path
    files: list[str]
    include: list[str]
    defines: list[str]
    cflags: list[str]
    ldflags: list[str]
    cpp: Collection[str] = ()
    own_flags: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Those of the `files` that are npucheck's own.
    adapters: list[str] = field(default_factory=list)

    @property
    def compiled(self) -> list[str]:
        return [name for name in self.files if name.endswith(COMPILED)]


def with_own_flags(sources: Sources, commands: CompileCommands) -> Sources:
    """Raises ValueError. A file that the build does not have borrows a neighbour's flags."""
    folder, cpp = sources.folder, set(sources.cpp)
    lenders = [folder / name for name in sources.files if folder / name in commands]
    if not lenders and sources.compiled != sources.files:  # The build made a library of them.
        lenders = [file for file in commands.files if file.is_file()]
    if not lenders:
        raise ValueError(
            f"{commands.path} has none of the sources: its first file is {commands.files[0]}. "
            "If it comes from another folder or machine, have your build write it again here."
        )
    flags, notes = {}, []
    for name in sources.files:
        file = folder / name
        lender = file if file in commands else nearest(file, lenders)
        command = commands[lender]
        flags[name] = command.words(folder)
        if command.is_cpp and lender is file and name.endswith(".c"):
            cpp.add(name)
        if lender is not file and name.endswith(COMPILED):
            notes.append(f"{name} is not in {commands.path.name}: it gets {lender.name}'s flags.")
    return replace(sources, cpp=cpp, own_flags=flags, notes=notes)


def cpp_files(files: Sequence[str], cflags: Sequence[str]) -> set[str]:
    everything = "-xc++" in "".join(cflags)
    return {name for name in files if name.endswith((*CPP, ".c") if everything else CPP)}
