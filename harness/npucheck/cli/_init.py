"""`npucheck init`: a configuration that is fitted to the sources here, and tried out."""

import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from npucheck.config._config import files_from
from npucheck.core._catalog import API_NAMES
from npucheck.core._errors import SetupError
from npucheck.discovery._draft import Draft, Lists
from npucheck.discovery._fitting import fitted
from npucheck.discovery._writing import configuration_text
from npucheck.report._text import counted, printable_lines


def init_command(path: Path, say: Callable[[str], None]) -> int:
    """Exits 2 if what it wrote needs an edit before it can be run."""
    if os.path.lexists(path):
        raise SetupError(f"{path} is there already. Edit it, or move it away first.")
    folder = path.absolute().parent
    if not os.access(folder, os.W_OK):
        raise SetupError(f"{folder} is not a folder that you can write to.")
    draft, is_built = fitted(folder)
    if above := next(files_from(folder.resolve().parent), None):
        other = os.path.relpath(above, folder.resolve())
        draft.notes.append(f"{other} is a configuration too. Commands use the nearest one.")
    for name, text in {**draft.new_files, path.name: configuration_text(draft)}.items():
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    for line in _summary(path, draft, is_built=is_built):
        say(printable_lines(line))
    return SetupError.exit_status if draft.asks else 0


def _summary(path: Path, draft: Draft, *, is_built: bool) -> Iterator[str]:
    if draft.apis:
        shared = draft.shared.sources + draft.shared.cpp_sources
        files = counted(len(shared or draft.by_target.get(draft.target, Lists()).sources), "file")
        proof = f"A trial build for {draft.target} works" if is_built else "It does not build yet"
        yield f"Wrote {path}. Found {', '.join(draft.apis)}, and took {files}. {proof}."
    else:
        yield f"Wrote {path}, with nothing to test yet. Found no API here: {', '.join(API_NAMES)}."
    yield from (f"- {note}" for note in draft.notes)
    yield from (f"To do: {ask}" for ask in draft.asks)
    if draft.apis:
        config = "" if path == Path("npucheck.toml") else f" --config {shlex.quote(str(path))}"
        target = "" if draft.target == "sim" else f" --target {draft.target}"
        first = "Then" if draft.asks else "Look it over, then"
        yield f"{first} run `npucheck run{config}{target}`."
    else:
        yield (
            "To check functions of your own, declare them in a Python file and list that in "
            "`apis`: see docs/own-kernels.md in the manual."
        )
