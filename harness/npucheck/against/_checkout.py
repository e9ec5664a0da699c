"""Where the earlier revision's files are: in a copy out of git, or in another folder."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from npucheck.against import _git as git
from npucheck.core._errors import SetupError


@dataclass(frozen=True)
class Checkout:
    """`earlier` stands for the user's folder `top`, and `folder` for that of the configuration."""

    top: Path
    earlier: Path
    folder: Path
    commit: str | None = None

    def moved(self, text: str) -> str:
        """With each absolute path into `top` made one into `earlier`."""
        done = re.escape(str(self.earlier))
        pattern = rf"(?!{done}(?![^/,]))(?<![^=,A-Za-z@]){re.escape(str(self.top))}(?![^/,])"
        return re.sub(pattern, lambda _: str(self.earlier), text)

    def has(self, path: Path) -> bool:
        """False for a file that the earlier revision shares with today's."""
        return path.resolve().is_relative_to(self.earlier)

    def place_today(self, path: Path) -> Path | None:
        """Its place in `top`, if it leads there and not into the earlier revision."""
        real = Path(os.path.realpath(path))
        is_todays = real.is_relative_to(self.top) and not real.is_relative_to(self.earlier)
        return real.relative_to(self.top) if is_todays else None


def check_out(name: str, folder: Path, files: Sequence[Path], scratch: Path) -> Checkout:
    """`name` is a git revision or else a folder. `folder` has the configuration of the `files`."""
    folder, files = folder.resolve(), [each.resolve() for each in files]
    top = git.repository_of(files, folder) if shutil.which("git") else None
    if top and (commit := git.commit_named(top, name)):
        earlier = _mirrored(top, scratch)
        git.copy_out(top, commit, earlier)
        _link_surroundings([top, folder], top, scratch)
        return Checkout(top, earlier, _mirrored(folder, scratch), commit)
    if os.path.isdir(name):  # noqa: PTH112
        return _in_a_folder(Path(name).resolve(), folder, files, scratch)
    if top is None:
        raise SetupError("that is no folder, and git tracks none of the sources")
    fetch = f"git fetch --depth=1 origin {shlex.quote(name.removeprefix('origin/'))}"
    hint = f" This clone is shallow. Deepen it, or run `{fetch}` and give FETCH_HEAD."
    raise SetupError(
        f"that is neither a folder nor a revision of {top}.{hint if git.is_shallow(top) else ''}"
    )


def _in_a_folder(earlier: Path, folder: Path, files: Sequence[Path], scratch: Path) -> Checkout:
    """It stands for whichever of today's folders has the most sources at the same places."""

    def files_shared(top: Path) -> int:
        inside = (each for each in files if each.is_relative_to(top))
        return sum((earlier / each.relative_to(top)).is_file() for each in inside)

    tops = dict.fromkeys([folder, *folder.parents, *(p for each in files for p in each.parents)])
    top = max(tops, key=files_shared)
    if top == earlier:
        raise SetupError("that is the folder under test itself. Name another checkout")
    if not files_shared(top):
        raise SetupError("that folder has none of the sources. Name a checkout of this project")
    if folder.is_relative_to(top):
        return Checkout(top, earlier, earlier / folder.relative_to(top))
    _mirrored(top, scratch).parent.mkdir(parents=True, exist_ok=True)
    _mirrored(top, scratch).symlink_to(earlier)
    _link_surroundings([top, folder], top, scratch)
    return Checkout(top, earlier, _mirrored(folder, scratch))


def _mirrored(path: Path, scratch: Path) -> Path:
    return scratch.resolve() / path.relative_to(path.anchor)


def _link_surroundings(folders: Sequence[Path], top: Path, scratch: Path) -> None:
    """So that a path such as ../sdk leads where it does from the user's own folders."""
    above = {each for folder in folders for each in (folder, *folder.parents)}
    around = [each for each in above if not each.is_relative_to(top)]
    for folder in around:
        _mirrored(folder, scratch).mkdir(parents=True, exist_ok=True)
    for folder in around:
        with suppress(PermissionError):
            for path in folder.iterdir():
                if not os.path.lexists(_mirrored(path, scratch)):
                    _mirrored(path, scratch).symlink_to(path)
