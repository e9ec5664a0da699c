"""A kernel that the user declared and that is not there is a mistake, and never a pass."""

import difflib
from collections.abc import Collection, Iterable

from npucheck.core._client import MAY_LACK_FUNCTIONS
from npucheck.kernel._debug_info import Linkage, linkages_in
from npucheck.kernel._kernel import Kernel

_WRAP = "call it from a plain function of your own, and declare that"
_CURES = {
    Linkage.STATIC: f"It is static or inline: {_WRAP}.",
    Linkage.CPP: 'It is C++: declare it extern "C".',
}
_ANY_CURE = (
    "Check its spelling, and that its file is built. If it is static, inline or a macro, "
    f'{_WRAP}. In C++, declare it extern "C".'
)


def require_present(
    kernels: Iterable[Kernel], linked: Collection[str], image: bytes | None
) -> None:
    """Raises SetupError. With no `image`, the firmware is the user's own."""
    kernels = [] if MAY_LACK_FUNCTIONS.get() else list(kernels)
    lacking = "which none of the sources defines" if image else "which the firmware does not have"
    for kernel in (each for each in kernels if each.symbol in linked):
        wanted = [*kernel.own_symbols, *(kernel.twin.own_symbols if kernel.twin else ())]
        for symbol in (*wanted, *filter(None, [kernel.family.setup])):
            if symbol not in linked:
                cure = _cure(symbol, linked, image)
                raise kernel.origin.mistake(f"{kernel.symbol} needs {symbol}, {lacking}. {cure}")
    for kernel in kernels:
        if kernel.symbol not in linked and not kernel.family.optional:
            raise kernel.origin.mistake(
                f"this declares {kernel.symbol}, {lacking}. {_cure(kernel.symbol, linked, image)} "
                "If only some targets have it, say optional=True."
            )


def _cure(symbol: str, linked: Collection[str], image: bytes | None) -> str:
    if not image:
        return f"{_ANY_CURE} Then run `npucheck export-agent` again, and rebuild the firmware."
    linkages = linkages_in(image)
    if linkages.get(symbol) in _CURES:
        return _CURES[linkages[symbol]]
    # A function that has a declaration of its own is seldom the one that was meant.
    others = [name for name in linkages if name not in linked and name != symbol]
    nearest = difflib.get_close_matches(symbol, others, 1, 0.7)
    return f"Did you mean '{nearest[0]}'? {_ANY_CURE}" if nearest else _ANY_CURE
