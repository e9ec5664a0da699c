"""The user's command that turns a model into the one that their NPU runs."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from npucheck.apis.tflite.models._reading import SIZE_LIMIT
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._paths import cache_folder

_INPUT, _OUTPUT, _FOLDER = "{input}", "{output}", "{folder}"
_LAST_BYTES_READ = 4096


class ConversionError(Exception):
    """The converter refused this model. The message is its own reason."""


@dataclass(frozen=True)
class Converter:
    """It runs in `folder`, the configuration's."""

    command: tuple[str, ...]
    folder: Path
    timeout: float

    def __post_init__(self) -> None:
        words = " ".join(self.command)
        if _INPUT not in words or not (_OUTPUT in words or _FOLDER in words):
            raise ValueError(
                f"converter: put {_INPUT} where it takes the model, and {_OUTPUT} for the file "
                f"that it writes, or {_FOLDER} if it chooses the name"
            )

    def convert(self, content: bytes) -> bytes:
        """Raises ConversionError, or SetupError if the program is missing."""
        key = hashlib.sha256(self._identity + content).digest()
        path = cache_folder() / "converted" / key.hex()[:32]
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[: len(key)] == hashlib.sha256(key + stored[len(key) :]).digest():
                path.touch()  # In use, so not to be swept.
                return stored[len(key) :]
        converted = self._run(content)
        # A file that was half written fails that check, and no cache at all only costs time.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(key + converted).digest() + converted)
        return converted

    @cached_property
    def _identity(self) -> bytes:
        """It changes with the command, the program, and any file that an argument names."""
        name = self.command[0]
        program = shutil.which(self.folder / name if os.sep in name else name)
        if program is None:
            raise SetupError(f"[profile.tflite] converter: there is no program '{name}'")
        named = [self.folder / word.rpartition("=")[2] for word in self.command[1:]]
        files = [path.stat() for path in (Path(program), *named) if os.path.isfile(path)]  # noqa: PTH113
        return repr((self.command, [(each.st_size, each.st_ctime_ns) for each in files])).encode()

    def _run(self, content: bytes) -> bytes:
        with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
            source, folder = Path(name, "model.tflite"), Path(name, "converted")
            source.write_bytes(content)
            folder.mkdir()
            command = list(self.command)
            for mark, path in (
                (_INPUT, source),
                (_OUTPUT, folder / source.name),
                (_FOLDER, folder),
            ):
                command = [word.replace(mark, str(path)) for word in command]
            status = self._status_of(command, log.fileno())
            written = list(folder.rglob("*.tflite"))
            if status:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_BYTES_READ))
                said = log.read().decode(errors="replace").replace(name, "").strip()
                raise ConversionError(said.rpartition("\n")[2] or f"it ended with status {status}")
            if len(written) != 1 or not 0 < written[0].stat().st_size <= SIZE_LIMIT:
                raise ConversionError("it did not write one .tflite file of up to 64 MiB")
            return written[0].read_bytes()

    def _status_of(self, command: list[str], log: int) -> int:
        try:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise SetupError(
                f"[profile.tflite] converter: {command[0]}: {error.strerror}"
            ) from None
        try:
            return process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise BenchError(
                f"the converter did not finish a model in {self.timeout:g} s. If it is only slow, "
                "raise `converter_timeout` in [profile.tflite]"
            ) from None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
