"""Which release of CMSIS-NN the code is, going by the prototypes that its own header has."""

import re
from collections.abc import Mapping

from npucheck.config._preprocessing import Preprocessor

_SUMS, _CONVOLUTION = "arm_vector_sum_s8", "arm_convolve_wrapper_s16"
_BY_PARAMETERS_OF_THE_SUMS = {4: 5, 6: 6}


def older_release(renamed: Mapping[str, str], preprocessor: Preprocessor) -> tuple[int, str] | None:
    """Its number and the evidence, if it is one before v7. `renamed` has a port's names."""
    sums, convolution = (renamed.get(name, name) for name in (_SUMS, _CONVOLUTION))
    files = preprocessor.definers([sums]) or preprocessor.definers([convolution])
    if not (files := files or list(preprocessor.commands)):
        return None
    # A port's header has another name, and only its sources include it.
    source = f'#include "{files[0]}"\n' if preprocessor.is_source(files[0]) else ""
    code = preprocessor.output(files[0], f'{source}#include "arm_nnfunctions.h"\n')
    if parameters := _parameters(sums, code):
        release = _BY_PARAMETERS_OF_THE_SUMS.get(len(parameters))
        return (release, f"{sums} has {len(parameters)} parameters") if release else None
    if any("int64_t" in each for each in _parameters(convolution, code)):
        return 4, f"{convolution} takes a bare 64-bit bias, and there is no {sums}"
    return None


def _parameters(function: str, code: bytes) -> list[str]:
    found = re.search(rf"\b{function}\s*\(([^()]*)\)".encode(), code)
    return found[1].decode(errors="replace").split(",") if found else []
