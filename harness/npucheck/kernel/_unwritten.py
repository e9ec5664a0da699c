"""Says so where a wrong answer is only the garbage that its array started with."""

from collections.abc import Mapping
from dataclasses import replace

from npucheck.core._case import Array
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Requirement
from npucheck.kernel._kernel import Kernel
from npucheck.wire._calls import UNWRITTEN

# Unlike the kernel's, so that an element which neither of them writes does not pass.
TWINS_FILL = 0x5A


def note_unwritten(
    kernel: Kernel,
    judgement: Judgement,
    broken: Requirement,
    actual: Mapping[str, Array],
    expected: Mapping[str, Array],
) -> None:
    violation = judgement.violations[broken]
    if (difference := violation.difference) is None:
        return
    writers = [(kernel.symbol, actual, UNWRITTEN)]
    writers += [(kernel.twin.symbol, expected, TWINS_FILL)] if kernel.twin else []
    idle = [
        symbol
        for symbol, arrays, fill in writers
        if set(arrays[difference.name][difference.wrong].tobytes()) == {fill}
    ]
    if idle:
        message = f"{violation.message}; perhaps never written by {' or by '.join(idle)}"
        judgement.violations[broken] = replace(violation, message=message)
