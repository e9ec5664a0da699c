"""The cache folder. Anything in it may be damaged, so all that is read from it is checked."""

import errno
import hashlib
import os
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from npucheck.core._errors import BenchError
from npucheck.core._paths import cache_folder

_DAY = 24 * 3600
_KEPT_SECONDS = 30 * _DAY
_OUT_OF_ROOM = (
    *(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)),
    "File size limit exceeded",
)
_ROOM_FOR_ANY_BUILD = 64 << 20
_ROOM_FOR_NO_BUILD = 64 << 10


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def store(name: str, content: bytes, mode: int = 0o644) -> Path:
    """Have the cache hold exactly this file, whatever is there and whoever else is writing it."""
    path = cache_folder() / name
    if _read(path) == content and path.stat().st_mode & mode & 0o700 == mode & 0o700:
        return path
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.chmod(mode)
        shutil.rmtree(path, ignore_errors=True)  # only if it is a folder
        return draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise unwritable("the build cache", cache_folder(), "NPUCHECK_CACHE", error) from None


def store_object(content: bytes) -> Path:
    return store(f"objects/{digest(content)}.o", content)


def stored_object(name: str) -> Path | None:
    """An object is named after its content, which tells whether it is intact."""
    path = cache_folder() / "objects" / name
    content = _read(path)
    return path if content is not None and digest(content) == path.stem else None


def remember(key: str, text: str) -> None:
    store(f"objects/{key}.note", _sealed(key, text.encode()))


def recall(key: str) -> str | None:
    content = _read(cache_folder() / "objects" / f"{key}.note") or b""
    text = content.partition(b"\n")[2]
    return text.decode() if content == _sealed(key, text) else None


def forget_old_builds() -> None:
    """Once a day, drop what no build has used for a month."""
    stamp = cache_folder() / "swept"
    # Another build may be sweeping too, and a read-only cache that has everything is usable.
    with suppress(OSError):
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _DAY:
            return
        stamp.touch()
        for folder in ("objects", "images", "headers", "converted"):
            for path in (cache_folder() / folder).rglob("*"):
                if path.is_file() and time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()


def unwritable(what: str, folder: Path | str, variable: str, error: OSError) -> BenchError:
    cure = f"set {variable} to a folder that you can write to"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cure = f"it is full, so free some space, or {cure}"
    elif error.errno == errno.EFBIG:
        cure = f"raise the limit on a file's size (`ulimit -f`), or {cure}"
    return BenchError(f"cannot write to {what} {folder} ({error.strerror}): {cure}.")


def require_room(scratch: Path, complaint: str) -> None:
    """After a tool has failed with `complaint`, raise BenchError if `scratch` is to blame.

    The words alone do not tell, since a compiler quotes the user's text.
    """
    suspected = any(words in complaint for words in _OUT_OF_ROOM)
    try:
        with tempfile.TemporaryFile(dir=scratch) as file:
            size = _ROOM_FOR_ANY_BUILD if suspected else _ROOM_FOR_NO_BUILD
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        raise unwritable("the temporary folder", scratch.parent, "TMPDIR", error) from None


def _sealed(key: str, text: bytes) -> bytes:
    return digest(key.encode() + text).encode() + b"\n" + text


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes() if path.is_file() else None
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # in use, so not to be swept
    return content
