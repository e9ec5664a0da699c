"""Whether the code under test, built for a core that has vectors, uses them at all."""

import re
import shutil

from npucheck.build._firmware import Firmware
from npucheck.core._cache import digest, recall, remember
from npucheck.core._toolchain import run_tool
from npucheck.targets._platforms import Platform


def lacks_vectors(firmware: Firmware, platform: Platform) -> bool:
    """False where that cannot be told."""
    tool = shutil.which(platform.toolchain.gcc.removesuffix("gcc") + "objdump")
    if not (platform.vector_instruction and tool and firmware.has_all_inputs):
        return False
    key = digest(f"vectors {firmware.build_id}".encode())
    if not (answer := recall(key)):
        done = run_tool([tool, "--disassemble", "--no-show-raw-insn", *firmware.link_inputs])
        # The tool shows an instruction that it does not know as a number.
        found = re.search(rf"{platform.vector_instruction}|\t\.4byte\t".encode(), done.stdout)
        answer = "some" if found or done.returncode else "none"
        remember(key, answer)
    return answer == "none"
