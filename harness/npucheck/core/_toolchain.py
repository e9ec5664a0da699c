"""Finding and running the programs of a build."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from npucheck.core._cache import require_room, unwritable
from npucheck.core._errors import BenchError

_TOOL_SECONDS = 300


def require_tool(name: str, install: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise BenchError(f"{name} is not installed. On Debian or Ubuntu: {install}")
    return str(Path(found).absolute())


def configured_program(key: str, name: str, folder: Path) -> str:
    found = shutil.which(folder / name if os.sep in name else name)
    if found is None:
        raise BenchError(f"{name} is not a program. Install or build it, or correct `{key}`.")
    return str(Path(found).absolute())


def run_tool(
    command: Sequence[str | Path],
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    # We read some of the linker's words, and PWD would put the local path into debug information.
    environment = {key: value for key, value in os.environ.items() if key != "PWD"}
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**environment, "LC_ALL": "C", **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TOOL_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"{command[0]} did not finish within {_TOOL_SECONDS} s") from None
    except OSError as error:
        raise BenchError(f"{command[0]} cannot be run: {error.strerror}") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For `run_writer`."""
    try:
        scratch = tempfile.TemporaryDirectory(prefix="npucheck-")
    except OSError as error:
        parent = tempfile.tempdir or os.environ.get("TMPDIR", "/tmp")
        raise unwritable("the temporary folder", parent, "TMPDIR", error) from None
    with scratch as name:
        yield Path(name)


def run_writer(
    command: Sequence[str | Path], folder: Path, scratch: Path
) -> subprocess.CompletedProcess[bytes]:
    """Run a tool that writes into `scratch`. If it fails for lack of room, raise BenchError."""
    done = run_tool(command, folder, {"TMPDIR": str(scratch)})
    if done.returncode:
        killed = signal.strsignal(-done.returncode) if done.returncode < 0 else ""
        require_room(scratch, f"{words_of(done.stderr)} {killed}")
    return done


def words_of(output: bytes) -> str:
    return output.decode(errors="replace").strip()
