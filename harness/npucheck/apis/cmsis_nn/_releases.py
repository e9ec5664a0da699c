"""How CMSIS-NN's releases before v7 differ: in what their functions take, and in what they offer.

The declarations are those of v7, and so are the case files. An older release gets fewer of the
calls, and has them spelled in its own C.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from npucheck.apis.cmsis_nn._common import LATEST, Profile
from npucheck.core._requirement import Requirement
from npucheck.kernel import Call, Constant, Struct
from npucheck.kernel._judge import KernelScope
from npucheck.kernel._kernel import Kernel
from npucheck.search._dice import Dice
from npucheck.search._formula import Formula, Values
from npucheck.search._parameters import Argument

KERNEL_SUMS = "arm_vector_sum_s8"
# Which of its seven arguments a release has. v4 has no such function.
_SUM_ARGUMENTS = {4: (), 5: (0, 1, 2, 3), 6: (0, 1, 2, 3, 4, 6)}
# By function and number: the first release in which that may vary, and its value until then.
_SINCE: dict[str, dict[str, tuple[int, int]]] = {
    "arm_convolve_wrapper_s8": {"groups": (6, 1)},
    "arm_convolve_wrapper_s4": {"groups": (6, 1)},
    "arm_convolve_wrapper_s16": {"groups": (6, 1), "is_int32_bias": (6, False)},
    "arm_fully_connected_s8": {"filter_offset": (6, 0)},
    **{
        f"arm_{pool}_s{bits}": {"n": (6, 1)} for pool in ("avgpool", "max_pool") for bits in (8, 16)
    },
    KERNEL_SUMS: {"filter_offset": (7, 0)},
}


def _fixed(symbol: str, release: int) -> dict[str, int]:
    numbers = _SINCE.get(symbol, {}).items()
    return {name: value for name, (since, value) in numbers if release < since}


def limited_by_release(kernel: Kernel) -> Kernel:
    """Its calls are then only those that the profile's release offers."""
    symbol, family = kernel.symbol, kernel.family
    if symbol not in _SINCE:
        return kernel
    assert family.draw
    own_draw = Formula(family.draw, "`draw`", family.origin)

    def draw(dice: Dice, profile: Profile) -> dict[str, Any]:
        drawn: dict[str, Any] = own_draw({"dice": dice, "profile": profile})
        return drawn if profile.release == LATEST else drawn | _fixed(symbol, profile.release)

    def is_offered(values: Values) -> bool:
        """The profile's release has what the call asks for."""
        release = values["profile"].release
        return release == LATEST or _fixed(symbol, release).items() <= values.items()

    assert isinstance(family.requires, list | tuple)
    narrowed = replace(family, draw=draw, requires=[is_offered, *family.requires])
    return Kernel(symbol, narrowed, kernel.origin)


def is_tested(symbol: str, release: int) -> bool:
    """v5's kernel sums exist only for Helium, and are checked through the layers that use them."""
    return symbol != KERNEL_SUMS or release >= 6


def not_in_release(scopes: Mapping[str, KernelScope], release: int) -> dict[Requirement, str]:
    lacking: dict[Requirement, str] = {}
    for symbol, scope in scopes.items():
        if not is_tested(symbol, release):
            lacking |= dict.fromkeys(scope, f"CMSIS-NN v{release} has no such sums of its own")
        for each in scope.rules:
            if each.rule.name.replace("-", "_") in _fixed(symbol, release):
                lacking[each.requirement] = f"CMSIS-NN v{release} does not offer it"
    return lacking


@cache
def as_in_release(kernel: Kernel, release: int) -> Kernel:
    """With the same numbers and buffers on the wire, and that release's C call."""
    if release == LATEST:
        return kernel
    older = copy.copy(kernel)
    for derived in ("own_symbols", "number"):
        vars(older).pop(derived, None)
    steps = [_step(step, kernel.symbol, release) for step in kernel.family.before]
    older.family = replace(kernel.family, before=[step for step in steps if step.args])
    older.calls = [call for call in kernel.calls if call not in kernel.family.before]
    older.calls += older.family.before
    older.args = [_bias(argument) if release < 6 else argument for argument in kernel.args]
    if kernel.symbol == KERNEL_SUMS:
        older.args = [kernel.args[place] for place in _SUM_ARGUMENTS[release]]
    return older


def _step(step: Call, user: str, release: int) -> Call:
    if step.symbol != KERNEL_SUMS:
        return step
    older = copy.copy(step)
    older.args = [step.args[place] for place in _SUM_ARGUMENTS[release]]
    if release == 6 and "lstm" not in user:
        # The other layers still want plain sums, and apply their offset and bias themselves.
        older.args[4:] = Constant("1"), Constant("NULL")
    return older


def _bias(argument: Argument) -> Argument:
    """Before v6, a 16-bit convolution takes its 64-bit bias bare."""
    if isinstance(argument, Struct) and argument.ctype == "cmsis_nn_bias_data":
        return next(part for part in argument._parts() if getattr(part, "name", "") == "bias")
    return argument
