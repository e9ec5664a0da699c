"""The floats that are sent only where a declaration asks for them."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from npucheck.core._errors import unknown
from npucheck.search._c_types import CType
from npucheck.search._origin import Origin

Special: TypeAlias = bool | str | Sequence[str]

_KINDS = ("nan", "inf", "subnormal", "-0.0")


def special_values(
    asked: object, ctype: CType, low: float, high: float, origin: Origin
) -> Sequence[Sequence[float]]:
    """For each kind that is `asked` for, its values, with the signs that the range has."""
    if asked is False:
        return ()
    kinds = _KINDS if asked is True else asked.split() if isinstance(asked, str) else asked
    if not (ctype.is_float and isinstance(kinds, list | tuple)):
        raise origin.mistake(
            '`special` is for floats, and is True or a list such as ["nan", "inf"]'
        )
    for kind in kinds:
        if kind not in _KINDS:
            raise origin.mistake(unknown("kind of special value", str(kind), _KINDS))
    limits = ctype.finfo
    least, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    signs = [sign for sign, reach in ((1, high), (-1, -low)) if reach > 0] or [1]
    values = {
        "nan": [math.nan],
        "inf": [sign * math.inf for sign in signs],
        "subnormal": [
            sign * size for sign in signs for size in (least, normal / 2, normal - least)
        ],
        "-0.0": [-0.0],
    }
    return [values[kind] for kind in kinds]
