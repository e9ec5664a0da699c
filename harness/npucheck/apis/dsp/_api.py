"""The functions of syn_hal_dsp.h. The header has no words, so its tests and rulings speak."""

from dataclasses import replace

import numpy as np

from npucheck.apis.dsp import _bounds, _inputs, _reference
from npucheck.apis.dsp._profile import Profile
from npucheck.apis.process._distribution import Distribution, judge_sum
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Level
from npucheck.kernel import Family, Input, Output, Scalar, Status, Value
from npucheck.kernel._api import declare_api
from npucheck.kernel._rules import AllowedStatus, Finer, Refusal, Special

_TESTS = "SynapticOS v0.4.0 DSP tests"
_CODE = "SynapticOS v0.4.0 software DSP"
_BOTH = "SynapticOS v0.4.0 DSP tests and code"
_BOUNDED = f"{_BOTH}; any bound is an npucheck ruling"
_FROM_ZERO = range(2**17 + 1)
_IS_EXACT = 'profile.numerics == "exact"'
_N = Value("n", "size_t")


def _refusals(size: str = "n") -> list[Refusal]:
    return [
        Refusal("null", "A null pointer gives -EINVAL.", "null", source=_TESTS, status="EINVAL"),
        Refusal(
            "empty", f"{size} = 0 gives -EINVAL.", f"{size} == 0", source=_TESTS, status="EINVAL"
        ),
    ]


_DSP = Family(
    reference=None,
    returns=Status(errno=True),
    header="synaptic/syn_hal_dsp.h",
    setup="syn_hal_dsp_init",
    axes={"n": _FROM_ZERO},
    workload={"n": 256},
)

_KERNELS = [
    _DSP.kernel(
        "syn_hal_dsp_init",
        name="init",
        axes="",
        setup=None,
        workload={},
        rules=[
            AllowedStatus("again", "A second call gives success or -EALREADY.", status="EALREADY")
        ],
    ),
    _DSP.kernel(
        "syn_hal_dsp_normalize_int8",
        name="normalize",
        args=[
            *(Input("x", "uint8_t", "n"), Output("out", "int8_t", "n"), _N),
            *(Scalar("scale", "float", -1e9, 1e9, plain=1), Scalar("zero_point", "int32_t")),
        ],
        text="out is x * scale + zero_point, rounded up or down, and saturated to [-128, 127].",
        source=_BOUNDED,
        reference=_bounds.unrounded_levels,
        tolerance=_bounds.normalize,
        draw=_inputs.usual_scaling,
        rules=[
            *_refusals(),
            Special(
                "saturates",
                "It also saturates where the product or the sum passes 32 bits.",
                "n > 0 and x.max() * abs(scale) + abs(zero_point) >= 2**31 - 128",
            ),
            Finer(
                "exact",
                "The float32 product is cut towards zero before the zero point is added.",
                _IS_EXACT,
                source=_CODE,
                reference=_reference.normalize_int8,
                tolerance=0,
            ),
        ],
    ),
    _DSP.kernel(
        "syn_hal_dsp_softmax_f32",
        name="softmax",
        args=[Input("x", "float", "n", -1e4, 1e4), Output("out", "float", "n", may_be="x"), _N],
        text="out is the softmax of x, to within 2^-10 and the rounding of float32.",
        reference=_reference.softmax,
        source=_BOUNDED,
        tolerance="2**-10 + expected * 2**-23 * (n + 8)",
        adjust=_inputs.moved_logits,
        rules=[
            *_refusals(),
            Special(
                "in-place",
                "The result is also right when out is the same memory as x.",
                "in_place",
                source="SynapticOS v0.4.0 softmax stage, which calls it so",
            ),
            Finer(
                "precise",
                "Small probabilities are right too: to float32's precision, or with close numerics "
                "to 2^-14 plus a sixty-fourth of their size.",
                tolerance=_bounds.precise_softmax,
            ),
        ],
    ),
    _DSP.kernel(
        "syn_hal_dsp_argmax",
        name="argmax",
        args=[Input("x", "int8_t", "n"), _N, Output("index", "uint32_t")],
        text="index is the place of the highest value.",
        reference=_reference.argmax,
        adjust=_inputs.late_peak,
        rules=[
            *_refusals(),
            Special(
                "ties",
                "Of equal values the first is chosen.",
                "n and (x == x.max()).sum() > 1",
                source=f"{_CODE}; its tests try only an input that is all equal",
            ),
        ],
    ),
    _DSP.kernel(
        "syn_hal_dsp_fft_f32",
        name="fft",
        axes={"n": range(2**15 + 1)},
        args=[
            Input("x", "float", "n 2", -32768, 32768),
            Output("out", "float", "n 2", may_be="x"),
            _N,
        ],
        text="out is the unscaled forward transform of the n points, within the profile's bound.",
        reference=_reference.fft,
        source=_BOUNDED,
        tolerance=_bounds.fft,
        draw=_inputs.fft_length,
        adjust=_inputs.signal,
        rules=[
            *_refusals(),
            Refusal(
                "power-of-two",
                "A length that is no power of two gives -EINVAL.",
                "n & (n - 1)",
                source=_TESTS,
                status="EINVAL",
            ),
            Refusal(
                "length-limit",
                "A length of 1, or past the profile's limit, is refused or transformed rightly.",
                "n == 1 or n > profile.max_fft_len",
                Level.MUST,
            ),
        ],
    ),
    _DSP.kernel(
        "syn_hal_dsp_mat_mult_q15",
        name="mat-mult",
        axes={"rows": range(2**16), "cols": range(2**16)},
        args=[
            *(Input("a", "int16_t", "rows cols"), Input("b", "int16_t", "cols")),
            *(
                Output("out", "int16_t", "rows"),
                Value("rows", "uint16_t"),
                Value("cols", "uint16_t"),
            ),
        ],
        text="out is the matrix a times the vector b, over 2^15, rounded up or down, saturated.",
        source=_BOUNDED,
        reference=_bounds.unrounded_sums,
        tolerance=_bounds.mat_mult,
        adjust=_inputs.unsaturated_sums,
        workload={"rows": 16, "cols": 16},
        rules=[
            *_refusals("rows"),
            Refusal(
                "no-columns", "cols = 0 gives -EINVAL.", "cols == 0", source=_CODE, status="EINVAL"
            ),
            Finer(
                "exact",
                "The whole sum is shifted right by 15, which rounds down.",
                f"{_IS_EXACT} and not profile.float_sums",
                source=_CODE,
                reference=_reference.mat_mult_q15,
                tolerance=0,
            ),
        ],
    ),
]

_DECLARED = declare_api("dsp", "SynapticOS DSP HAL", _KERNELS, document=_BOTH, profile=Profile)

SOFTMAX = _DECLARED.scopes["syn_hal_dsp_softmax_f32"]
VENDORS_LOGITS = np.array([1, 2, 3], np.float32)
_DISTRIBUTION = Distribution(SOFTMAX)
_VENDORS_SUM = SOFTMAX.should(
    "small-sum", "For the logits 1, 2, 3 the probabilities sum to 1 within 0.001.", _TESTS
)


def _compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    """A declaration judges each element alone, and a softmax is also judged as a whole."""
    _DECLARED.compare(case, result, profile, judgement)
    if SOFTMAX.values in judgement.checked and SOFTMAX.values not in judgement.violations:
        logits, out = case.args["x"], result["out"]
        expected = _reference.softmax(logits)
        _DISTRIBUTION.judge(out, expected, judgement)
        if np.array_equal(logits, VENDORS_LOGITS):
            judge_sum(_VENDORS_SUM, out, expected, expected * 0.001, judgement)


API = replace(_DECLARED, compare=_compare)
