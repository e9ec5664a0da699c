"""A profile's model on the device: a constant in the image, so on a board it lies in flash."""

import zlib
from collections.abc import Callable

from npucheck.apis.npu_hal._wire import DESCRIBE_MODEL
from npucheck.cases._c_text import c_bytes
from npucheck.core._errors import SetupError
from npucheck.wire._calls import Call, Reply


def defines(model: bytes) -> list[str]:
    return [f"NPUCHECK_MODEL_BYTES={len(model)}", f"NPUCHECK_MODEL_CRC={zlib.crc32(model):#x}u"]


def c_source(model: bytes) -> str:
    return "/* The `model` of [profile.npu_hal]. */\n" + c_bytes("npucheck_hal_model", model)


def require_in_image(model: bytes, ask: Callable[[Call], Reply]) -> None:
    words = ask(Call(DESCRIBE_MODEL)).words
    size, crc = (word & 0xFFFFFFFF for word in words)
    if (size, crc) != (len(model), zlib.crc32(model)):
        has = f"another model, of {size} bytes" if size else "no model"
        raise SetupError(
            f"profile.npu_hal.model: the agent was built with {has}. Run `npucheck export-agent` "
            "with this configuration, and build the firmware again."
        )
