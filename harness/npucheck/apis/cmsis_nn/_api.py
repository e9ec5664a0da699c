"""All that the harness knows of `cmsis_nn`."""

from collections.abc import Sequence
from dataclasses import replace

from npucheck.apis.cmsis_nn import _convolutions, _elementwise, _matrices, _pools, _rearranging
from npucheck.apis.cmsis_nn._callers import Callers
from npucheck.apis.cmsis_nn._common import HEADER, Profile
from npucheck.apis.cmsis_nn._optional import LenientSchemas, LenientSpace
from npucheck.apis.cmsis_nn._sizes import CORES, TFLM, Pair
from npucheck.apis.cmsis_nn._sizes_c import ASK_PAIR, WHICH_CORE, binding_with_sizes, program_body
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Violation
from npucheck.core._requirement import Requirement
from npucheck.kernel._api import declare_api
from npucheck.kernel._c_call import declarations
from npucheck.kernel._client import KernelClient
from npucheck.wire._calls import Call, Reply


class CmsisClient(KernelClient):
    # The suffix of the host queries that stand for this core, if it has any.
    _core: str | None = None

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        rounding = ["CMSIS_NN_USE_SINGLE_ROUNDING"] if profile.rounding == "single" else []
        return rounding + [f"{ours}={theirs}" for ours, theirs in cls._renamed(profile).items()]

    @classmethod
    def _renamed(cls, profile: Profile) -> dict[str, str]:
        symbols = (*cls._symbols, *cls._optional_symbols) if profile.prefix != "arm_" else ()
        return {symbol: profile.prefix + symbol.removeprefix("arm_") for symbol in symbols}

    def _settle(self) -> None:
        super()._settle()
        if any(pair.other.symbol in self._hello.symbols for _, pair in _PAIRS if pair.way != TFLM):
            self._core = (None, *CORES)[self._ask_binding(Call(WHICH_CORE)).words[0]]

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
    _DECLARED.require_defined(case, profile)
    CALLERS[case.call].require_defined(case.args)


def _inapplicable(profile: Profile) -> dict[Requirement, str]:
    why = "only a layer of a --model bears on it"
    glues = {callers.glue: why for callers in CALLERS.values() if callers.glue}
    return {**_DECLARED.inapplicable(profile), **glues}


def _binding() -> str:
    assert _DECLARED.binding
    return binding_with_sizes(_DECLARED.binding(), _PAIRS)


def _c_parts(cases: Sequence[Case], violation: Violation, profile: Profile) -> tuple[str, str]:
    last = cases[-1]
    if not last.args.get("ask"):
        calls = [case for case in cases if not case.args.get("ask")]
        return _DECLARED.c_parts(calls, violation, profile)
    kernel, pairs = _KERNELS[last.call], CALLERS[last.call].asked(last.args["ask"])
    top = [f"#define {ours} {theirs}" for ours, theirs in API.client._renamed(profile).items()]
    body = program_body(kernel, pairs, kernel.space.values(last.args, profile))
    return "\n".join([*top, *declarations(kernel)]), body


_FAMILIES = (_convolutions, _matrices, _pools, _elementwise, _rearranging)
_KERNELS = {kernel.symbol: kernel for family in _FAMILIES for kernel in family.KERNELS}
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
CALLERS = {symbol: Callers(scope) for symbol, scope in _DECLARED.scopes.items()}
_PAIRS = [(_KERNELS[symbol], pair) for symbol in _KERNELS for pair in CALLERS[symbol].pairs]
_PLACES = {pair: place for place, (_, pair) in enumerate(_PAIRS)}
_QUERIES = [symbol for _, pair in _PAIRS for symbol in pair.symbols]

API = replace(
    _DECLARED,
    require_defined=_require_defined,
    compare=lambda case, *rest: CALLERS[case.call].compare(case, *rest),
    inapplicable=_inapplicable,
    schemas=LenientSchemas(_DECLARED.schemas, _KERNELS),
    c_parts=_c_parts,
    binding=_binding,
)
API.client._optional_symbols = tuple(dict.fromkeys([*API.client._optional_symbols, *_QUERIES]))
