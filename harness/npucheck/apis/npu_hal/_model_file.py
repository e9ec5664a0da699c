"""A profile's model on the device: a constant in the image, so on a board it lies in flash."""

import zlib
from collections.abc import Callable

from npucheck.apis.npu_hal._wire import DESCRIBE_MODEL
from npucheck.core._errors import SetupError
from npucheck.wire._calls import Call, Reply

_BYTES_A_LINE = 24
_ESCAPES = [f"\\{byte:03o}" for byte in range(256)]


def defines(model: bytes) -> list[str]:
    return [f"NPUCHECK_MODEL_BYTES={len(model)}", f"NPUCHECK_MODEL_CRC={zlib.crc32(model):#x}u"]


def c_source(model: bytes) -> str:
    """As a string, which compiles in a fraction of the time and memory of a list of numbers."""
    text, width = "".join(map(_ESCAPES.__getitem__, model)), 4 * _BYTES_A_LINE
    return "\n".join(
        [
            "/* The `model` of [profile.npu_hal]. */",
            "#ifdef __GNUC__",
            '#pragma GCC diagnostic ignored "-Woverlength-strings"',
            "#endif",
            "_Alignas(64) const unsigned char npucheck_hal_model[] =",
            *(f'"{text[at : at + width]}"' for at in range(0, len(text), width)),
            ";\n",
        ]
    )


def require_in_image(model: bytes, ask: Callable[[Call], Reply]) -> None:
    words = ask(Call(DESCRIBE_MODEL)).words
    size, crc = (word & 0xFFFFFFFF for word in words)
    if (size, crc) != (len(model), zlib.crc32(model)):
        has = f"another model, of {size} bytes" if size else "no model"
        raise SetupError(
            f"profile.npu_hal.model: the agent was built with {has}. Run `npucheck export-agent` "
            "with this configuration, and build the firmware again."
        )
