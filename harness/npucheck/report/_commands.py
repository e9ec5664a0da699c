"""Commands to print. Each works as it stands, from the folder in which npucheck was started."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

FROM_WHERE = "Run it from the folder in which the run was started."


def command_line(arguments: Iterable[str]) -> str:
    return " ".join(map(quoted, [_program(), *arguments]))


def from_here(path: Path) -> str:
    """Relative, so that it names no folder that it need not, and works in another checkout."""
    # Links are followed first, since `..` leads to a folder's real parent.
    name = os.path.relpath(path.parent.resolve() / path.name) if path.is_absolute() else str(path)
    return f"./{name}" if name.startswith("-") else name


def quoted(word: str) -> str:
    """A character that cannot be shown is written as the shell's own escape for its bytes."""
    if word.isprintable():
        return shlex.quote(word)
    escapes = (
        chr(byte) if bytes([byte]).isalnum() or byte in b"/.-_" else f"\\{byte:03o}"
        for byte in os.fsencode(word)
    )
    return f"$'{''.join(escapes)}'"


def _program() -> str:
    """`./dev` and an environment that was not activated leave npucheck off the PATH."""
    own = shutil.which("npucheck", path=sysconfig.get_path("scripts"))
    if own is None or shutil.which("npucheck"):
        return "npucheck"
    name = from_here(Path(own))
    return name if "/" in name else f"./{name}"
