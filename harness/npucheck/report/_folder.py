"""An output folder, in which npucheck replaces and deletes only the files that it wrote."""

import contextlib
import itertools
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import filelock
from pydantic import TypeAdapter, ValidationError

from npucheck.core._errors import SetupError
from npucheck.report._model import InnerPath
from npucheck.report._text import printable

MANIFEST = ".npucheck-files.json"
_LOCK = ".npucheck.lock"
_LOCK_SECONDS = 180


class Folder:
    """Names are relative, with forward slashes. The manifest maps ours to their checksums."""

    def __init__(self, root: Path) -> None:
        self._root = root
        with self._explained():
            self._ours = self._read_manifest()

    def check(self, names: Iterable[str], folders: Iterable[str] = ()) -> None:
        """Raise SetupError unless these files and folders can be written. Creates nothing."""
        with self._explained():
            for folder in (self._root, *(self._root / name for name in folders)):
                nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
                if not nearest.is_dir():
                    raise self._refusal(nearest, "is not a folder. Move it")
                tempfile.TemporaryFile(dir=nearest).close()
            for name in names:
                path = self._root / name
                if path.is_dir() or (os.path.lexists(path) and not self._is_ours(name)):
                    raise self._refusal(
                        path, "was not written by npucheck, and would be overwritten. Move it"
                    )

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Wait for any other run that is writing here, so that their files do not mix."""
        with self._explained():
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self._root / _LOCK).acquire(timeout=_LOCK_SECONDS)
            except filelock.Timeout:
                raise self._refusal(self._root, "is in use by another run. End that") from None
        with lock:
            self._ours = self._read_manifest()
            yield

    def keep_if_foreign(self, name: str, content: bytes) -> None:
        """Make way for `content`: a file there that the user wrote or edited gets a new name."""
        path = self._root / name
        with self._explained():
            if not path.is_file():
                return
            if path.read_bytes() == content:
                self._ours[name] = zlib.crc32(content)
            self._keep_if_edited(name)

    def set_aside(self, name: str) -> None:
        """Give a file, if it is there, a spare name. It is then the user's."""
        self._ours.pop(name, None)
        with self._explained():
            self._keep_if_edited(name)

    def ours(self) -> list[str]:
        """The files here that npucheck wrote."""
        return [name for name in self._ours if (self._root / name).is_file()]

    def withdraw(self, names: Iterable[str], renamed: Mapping[str, str]) -> None:
        """Delete these files of ours, or give them their name in `renamed`. Needs no free space."""
        with self._explained():
            for name in names:
                if new_name := renamed.get(name):
                    self._keep_if_edited(new_name)
                    (self._root / name).replace(self._root / new_name)
                    self._ours[new_name] = self._ours.pop(name)
                else:
                    self._keep_if_edited(name)
                    self._delete(name)
        # An old manifest loses nothing, and a run on a full disk should still give its verdict.
        with contextlib.suppress(OSError):
            self._replace(self._manifest())

    def write(self, files: Mapping[str, bytes], *, stale_under: str | None = None) -> None:
        """Write `files`, then delete our other files in the subfolder `stale_under`.

        Nothing is replaced until everything is on disk, so a full disk leaves the earlier files.
        """
        self.check(files)
        self._ours |= {name: zlib.crc32(content) for name, content in files.items()}
        with self._explained():
            # The manifest goes first: if we are killed, no file of ours is left looking foreign.
            self._replace({**self._manifest(), **files})
            if stale_under:
                for name in [name for name in self._ours if name not in files]:
                    if name.startswith(f"{stale_under}/"):
                        self._delete(name)
                self._replace(self._manifest())

    def _is_ours(self, name: str) -> bool:
        """Another run may have written it since the manifest was read."""
        return name in self._ours or name in self._read_manifest()

    def _keep_if_edited(self, name: str) -> None:
        path = self._root / name
        if path.is_file() and zlib.crc32(path.read_bytes()) != self._ours.get(name):
            spare_names = (path.with_stem(f"{path.stem}.kept-{n}") for n in itertools.count(1))
            path.rename(next(spare for spare in spare_names if not os.path.lexists(spare)))

    def _replace(self, files: Mapping[str, bytes]) -> None:
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".npucheck-", dir=self._root) as staging:
            drafts = {name: Path(staging, str(number)) for number, name in enumerate(files)}
            for name, draft in drafts.items():
                draft.write_bytes(files[name])
                if name.endswith(".sh"):
                    draft.chmod((mode := draft.stat().st_mode) | (mode & 0o444) >> 2)
            for folder in {(self._root / name).parent for name in files}:
                folder.mkdir(parents=True, exist_ok=True)
            for name, draft in drafts.items():
                draft.replace(self._root / name)

    def _delete(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)
        del self._ours[name]
        with contextlib.suppress(OSError):  # Stops at the first folder that still holds something.
            for parent in Path(name).parents[:-2]:
                (self._root / parent).rmdir()

    def _manifest(self) -> dict[str, bytes]:
        return {MANIFEST: json.dumps(self._ours, indent=0, sort_keys=True).encode()}

    def _read_manifest(self) -> dict[str, int]:
        path = self._root / MANIFEST
        if not path.is_file():
            return {}
        try:
            return TypeAdapter(dict[InnerPath, int]).validate_json(path.read_bytes())
        except ValidationError:
            raise self._refusal(
                path, "is damaged, so npucheck cannot tell its files from yours. Clear the folder"
            ) from None

    @staticmethod
    def _refusal(path: Path, problem: str) -> SetupError:
        return SetupError(f"{printable(str(path))} {problem}, or choose another folder with --out.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"cannot be written to ({error.strerror}). Fix that"
            raise self._refusal(self._root, problem) from None
