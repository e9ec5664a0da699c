"""The bytes of the user's model, from a .tflite file or from the C array that holds one."""

import re
from pathlib import Path

from npucheck.apis.tflite.models._reading import SIZE_LIMIT
from npucheck.core._errors import SetupError

_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc")
# Such as "0x1c, ".
_CHARACTERS_FOR_A_BYTE = 7
_COMMENT_OPENING = re.compile(rb"/[*/]")
_NUMBERS = re.compile(rb"\{([\s,0-9a-fA-FxXuU-]{15,}+)\}")
_IDENTIFIER = slice(4, 8)


def read_content(path: Path) -> bytes:
    """Raises SetupError. Whether they are a model is for `parse_model` to say."""
    is_source = path.suffix.lower() in _C_SUFFIXES
    limit = SIZE_LIMIT * (_CHARACTERS_FOR_A_BYTE if is_source else 1)
    try:
        if path.exists() and not path.is_file():
            raise SetupError(f"{path}: not a regular file. Give --model a .tflite file.")
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, limit) + 1)
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from None
    if not is_source or content[_IDENTIFIER] == b"TFL3":
        return content
    if len(content) > limit:
        raise SetupError(f"{path}: over the limit of {SIZE_LIMIT >> 20} MiB for a model.")
    arrays = (_bytes_in(found[1]) for found in _NUMBERS.finditer(_without_comments(content)))
    models = [each for each in arrays if each[_IDENTIFIER] == b"TFL3"]
    if len(models) > 1:
        raise SetupError(f"{path}: it has {len(models)} models. Give --model a file with just one.")
    if not models:
        raise SetupError(
            f"{path}: it has no whole array of bytes that is a TFLite model, with TFL3 as bytes 4 "
            "to 7. Give --model the source that defines the array, or the .tflite file."
        )
    return models[0]


def _without_comments(source: bytes) -> bytes:
    kept, start = [], 0
    while found := _COMMENT_OPENING.search(source, start):
        kept.append(source[start : found.start()])
        ending = b"*/" if found[0] == b"/*" else b"\n"
        end = source.find(ending, found.end())
        start = len(source) if end < 0 else end + len(ending)
    return b" ".join([*kept, source[start:]])


def _bytes_in(numbers: bytes) -> bytes:
    """Nothing, if any is no byte."""
    words = (found[0].rstrip(b"uU") for found in re.finditer(rb"[^\s,]+", numbers))
    try:
        return bytes(each + 256 if each < 0 else each for each in (int(word, 0) for word in words))
    except ValueError:
        return b""
