"""The reference for each API, as functions of numpy arrays. Nothing here does any I/O.

See the modules `npu_hal`, `process`, `pooling`, `mask`, `tidl`, `dsp` and `pipeline`.
"""

from npucheck.core._case import Case, PreconditionError

__all__ = ["Case", "PreconditionError"]
