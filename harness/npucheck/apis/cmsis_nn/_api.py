"""All that the harness knows of `cmsis_nn`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from npucheck.apis.cmsis_nn import (
    _convolutions,
    _elementwise,
    _floats,
    _matrices,
    _pools,
    _rearranging,
    _recurrent,
)
from npucheck.apis.cmsis_nn._callers import Callers
from npucheck.apis.cmsis_nn._common import HEADER, LATEST, Profile
from npucheck.apis.cmsis_nn._optional import LenientSchemas, LenientSpace
from npucheck.apis.cmsis_nn._releases import (
    KERNEL_SUMS,
    as_in_release,
    is_tested,
    limited_by_release,
    not_in_release,
)
from npucheck.apis.cmsis_nn._sizes import CORES, TFLM, Pair
from npucheck.apis.cmsis_nn._sizes_c import ASK_PAIR, WHICH_CORE, binding_with_sizes
from npucheck.core._case import Case, PreconditionError, Result
from npucheck.core._requirement import Requirement
from npucheck.kernel._api import declare_api
from npucheck.kernel._binding import binding_source
from npucheck.kernel._client import KernelClient
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._repro import call_in_c
from npucheck.wire._calls import Call, Reply
from npucheck.wire._hello import Hello


class CmsisClient(KernelClient):
    # The suffix of the host queries that stand for this core, if it has any.
    _core: str | None = None

    def __init__(self, hello: Hello, run: Callable[[Case], Result], profile: Profile) -> None:
        super().__init__(hello, run, profile)
        self._kernels = _kernels_of(profile)

    @classmethod
    def _binding_defines(cls, profile: Profile) -> list[str]:
        return [f"{name}={value}" for name, value in _macros(profile).items()]

    @classmethod
    def _needless(cls, profile: Profile) -> frozenset[str]:
        return frozenset([KERNEL_SUMS] if profile.release == 4 else [])

    @classmethod
    def _switchable(cls) -> list[list[str]]:
        return [[each.symbol for each in kernels] for kernels in _floats.BY_TYPE.values()]

    @classmethod
    def _off_by_default(cls, profile: Profile) -> set[str]:
        unasked = (
            kernels for name, kernels in _floats.BY_TYPE.items() if not getattr(profile, name)
        )
        return {each.symbol for kernels in unasked for each in kernels}

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        rounding = ["CMSIS_NN_USE_SINGLE_ROUNDING"] if profile.rounding == "single" else []
        floats = [
            f"ARM_NN_ENABLE_F{name[-2:]}=1" for name in _floats.BY_TYPE if getattr(profile, name)
        ]
        return (
            rounding
            + floats
            + [f"{ours}={theirs}" for ours, theirs in cls._renamed(profile).items()]
        )

    @classmethod
    def _renamed(cls, profile: Profile) -> dict[str, str]:
        symbols = (*cls._symbols, *cls._optional_symbols) if profile.prefix != "arm_" else ()
        symbols = tuple(symbol for symbol in symbols if symbol not in profile.unrenamed)
        return {symbol: profile.prefix + symbol.removeprefix("arm_") for symbol in symbols}

    def _settle(self) -> None:
        super()._settle()
        if any(pair.other.symbol in self._hello.symbols for _, pair in _PAIRS if pair.way != TFLM):
            self._core = (None, *CORES)[self._ask_binding(Call(WHICH_CORE)).words[0]]

    def _switched_off(self) -> list[Requirement]:
        """A float type of which the build has no kernel at all, unless the profile asks for it."""
        unasked = self._off_by_default(self.profile)
        return [
            requirement
            for symbols in self._switchable()
            if unasked.issuperset(symbols) and self._hello.symbols.isdisjoint(symbols)
            for symbol in symbols
            for requirement in _SCOPES[symbol]
        ]

    def _why_no_host_size(self, symbol: str) -> str | None:
        """What keeps the host queries of that kernel from being checked here."""
        linked = self._hello.symbols.issuperset
        pairs = [pair for pair in CALLERS[symbol].asked("host") if linked(pair.symbols)]
        if not pairs:
            return "the implementation has no such size query for the host"
        if self._core is None:
            return "it needs a core with the DSP extension or Helium, such as qemu-m4 or qemu-m55"
        if all(pair.way != self._core for pair in pairs):
            return f"this core's form is _{self._core}, which the implementation does not have"
        return None

    def _pairs(self, case: Case) -> list[Pair]:
        asked = CALLERS[case.call].asked(case.args["ask"])
        return [pair for pair in asked if pair.way in (TFLM, self._core)]

    def _needs(self, case: Case) -> Sequence[str]:
        if not case.args.get("ask"):
            return super()._needs(case)
        symbols = [symbol for pair in self._pairs(case) for symbol in pair.symbols]
        return symbols or ["size query for the host that stands for this core"]

    def _encode(self, case: Case) -> list[Call]:
        if not case.args.get("ask"):
            return super()._encode(case)
        values = _KERNELS[case.call].space.values(case.args, self.profile)
        return [Call(ASK_PAIR, [_PLACES[pair], *pair.words(values)]) for pair in self._pairs(case)]

    def _abridge(self, case: Case, calls: Sequence[Call]) -> bool:
        return not case.args.get("ask") and super()._abridge(case, calls)

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        if not case.args.get("ask"):
            return super()._decode(case, replies)
        answers = zip(self._pairs(case), replies, strict=True)
        return {"status": "OK", "sizes": {pair.label: list(reply.words) for pair, reply in answers}}


def _require_defined(case: Case, profile: Profile) -> None:
    if not is_tested(case.call, profile.release):
        raise PreconditionError(f"the profile's release is 6 or later, for {case.call}")
    _DECLARED.require_defined(case, profile)
    CALLERS[case.call].require_defined(case.args)


def _inapplicable(profile: Profile) -> dict[Requirement, str]:
    why = "only a layer of a --model bears on it"
    glues = {callers.glue: why for callers in CALLERS.values() if callers.glue}
    return {**_DECLARED.inapplicable(profile), **glues, **not_in_release(_SCOPES, profile.release)}


def _kernels_of(profile: Profile) -> Mapping[str, Kernel]:
    return {
        symbol: as_in_release(kernel, profile.release)
        for symbol, kernel in _KERNELS.items()
        if is_tested(symbol, profile.release)
    }


def _macros(profile: Profile) -> dict[str, str]:
    """They make npucheck's copy of the header fit the library, if that is the one in use."""
    older = {"NPUCHECK_CMSIS_NN": str(profile.release)} if profile.release != LATEST else {}
    return older | API.client._renamed(profile)


def _binding(profile: Profile) -> str:
    kernels = list(_kernels_of(profile).values())
    return binding_with_sizes(binding_source("cmsis_nn", kernels), _PAIRS)


def _in_c(case: Case, profile: Profile) -> str:
    kernel = as_in_release(_KERNELS[case.call], profile.release)
    text = "" if case.args.get("ask") else call_in_c(kernel, case, profile)
    renamed = API.client._renamed(profile)
    return re.sub(r"\w+(?=\()", lambda name: renamed.get(name[0], name[0]), text)


_FAMILIES = (_convolutions, _matrices, _pools, _elementwise, _rearranging, _recurrent, _floats)
_KERNELS = {
    kernel.symbol: limited_by_release(kernel) for family in _FAMILIES for kernel in family.KERNELS
}
for _kernel in _KERNELS.values():
    _kernel.space = LenientSpace(_kernel.space)

_DECLARED = declare_api(
    "cmsis_nn",
    "Arm CMSIS-NN",
    list(_KERNELS.values()),
    document=HEADER,
    profile=Profile,
    client=CmsisClient,
)
_SCOPES = _DECLARED.scopes
CALLERS = {symbol: Callers(scope) for symbol, scope in _SCOPES.items()}
_PAIRS = [(_KERNELS[symbol], pair) for symbol in _KERNELS for pair in CALLERS[symbol].pairs]
_PLACES = {pair: place for place, (_, pair) in enumerate(_PAIRS)}
_QUERIES = [symbol for _, pair in _PAIRS for symbol in pair.symbols]

API = replace(
    _DECLARED,
    require_defined=_require_defined,
    compare=lambda case, *rest: CALLERS[case.call].compare(case, *rest),
    inapplicable=_inapplicable,
    schemas=LenientSchemas(_DECLARED.schemas, _KERNELS),
    in_c=_in_c,
    binding=_binding,
)
API.client._optional_symbols = tuple(dict.fromkeys([*API.client._optional_symbols, *_QUERIES]))
