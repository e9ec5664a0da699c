"""SynapticOS's software stand-ins, whose verdict is easily taken for one on the chip's drivers."""

from collections.abc import Iterator
from pathlib import Path

# Debug information, the symbol table and Zephyr's log all have the name of the stub's file.
_STUBS = {"the NPU": b"syn_hal_npu_stub", "the DSP": b"syn_hal_dsp_stub"}


def stub_notices(elf: Path | None, hal_profile: object) -> Iterator[str]:
    """With no image to look into, the HAL's name for itself is all that there is to go by."""
    if elf:
        image = elf.read_bytes()
        stubbed = [what for what, name in _STUBS.items() if name in image]
    else:
        stubbed = ["the NPU"] if hal_profile == "stub" else []
    if stubbed:
        yield (
            f"The image holds SynapticOS's software stub for {' and '.join(stubbed)}. So this run "
            "says nothing of the chip's own accelerators, or of their drivers."
        )
