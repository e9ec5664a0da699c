"""Copying a revision out of git. It writes nothing in the repository, not even to its index."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from npucheck.core._errors import SetupError
from npucheck.core._toolchain import require_tool, run_tool, scratch_folder, words_of

_SUBMODULE = "160000"
_SETTINGS = (
    *("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"),
    *(f"core.hooksPath={os.devnull}", "submodule.recurse=false"),
)
# A git hook has these set, and they would send us to its repository and its index.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def repository_of(files: Sequence[Path], folder: Path) -> Path | None:
    """The top of `folder`'s, if it tracks any of the `files`, or else that of one which does."""
    for start in dict.fromkeys([folder, *(each.parent for each in files)]):
        with suppress(SetupError):
            top = Path(_git(start, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
            tracked = _git(top, "ls-files", "-z", "--recurse-submodules").split("\0")
            if not {top / name for name in tracked}.isdisjoint(files):
                return top
    return None


def commit_named(top: Path, revision: str) -> str | None:
    with suppress(SetupError):
        options = "--verify", "--quiet", "--end-of-options"
        return _git(top, "rev-parse", *options, f"{revision}^{{commit}}").strip()
    return None


def is_shallow(top: Path) -> bool:
    return _git(top, "rev-parse", "--is-shallow-repository").strip() == "true"


def copy_out(top: Path, commit: str, into: Path) -> None:
    """With its submodules, and with links to what git ignores, such as generated headers."""
    into.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        _git(top, "read-tree", commit, index=scratch / "index")
        _git(top, f"--work-tree={into}", "checkout-index", "--all", index=scratch / "index")
    for entry in filter(None, _git(top, "ls-tree", "-r", "-z", commit).split("\0")):
        (mode, _, inner), name = entry.partition("\t")[0].split(), entry.partition("\t")[2]
        # One that is not checked out is no part of today's build either.
        if mode == _SUBMODULE and (top / name / ".git").exists():
            if not commit_named(top / name, inner):
                raise SetupError(
                    f"that revision has the submodule {name} at {inner[:12]}, which this clone "
                    f"lacks. Run: git -C {name} fetch --depth=1 origin {inner}"
                )
            copy_out(top / name, inner, into / name)
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    for name in sorted(filter(None, _git(top, *listing).split("\0"))):
        link = into / name
        # Under an earlier link it would be made in the user's tree.
        if not os.path.lexists(link) and link.parent.resolve().is_relative_to(into):
            with suppress(FileExistsError, NotADirectoryError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(top / name)


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    unset = [word for name in _OF_A_HOOK for word in ("-u", name)]
    settings = [word for each in _SETTINGS for word in ("-c", each)]
    git = require_tool("git", "sudo apt-get install git")
    own_index = [f"GIT_INDEX_FILE={index}"] if index else []
    done = run_tool(
        ["env", *unset, *own_index, git, "--no-optional-locks", *settings, *arguments], folder
    )
    if done.returncode:
        raise SetupError(f"git failed: {words_of(done.stderr)}")
    return os.fsdecode(done.stdout)
