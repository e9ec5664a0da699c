"""Requirements on what surrounds a kernel: the host's size queries, and TFLite Micro's glue."""

from dataclasses import replace

from npucheck.apis.cmsis_nn._common import HEADER
from npucheck.apis.cmsis_nn._sizes import TFLM, Pair, pairs_of
from npucheck.core._case import Case, PreconditionError, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import RULING
from npucheck.kernel._expected import expected_outputs
from npucheck.kernel._judge import KernelScope
from npucheck.search._formula import Values

_AT_FAULT = "TFLite Micro's glue is at fault, and not this function"
# By its name in a case, a number of the model that the glue leaves out, and what it stands for.
_DROPPED = {
    "model_min": ("act_min", "the layer's fused activation"),
    "model_max": ("act_max", "the layer's fused activation"),
    "model_filter_offset": ("filter_offset", "the weights' zero point"),
}
_GIVEN_LESS_THAN_THE_MODEL_SAYS = (
    "arm_transpose_conv_wrapper_s8",
    "arm_convolve_1x1_s8_fast",
    "arm_fully_connected_s16",
    "arm_fully_connected_s4",
    "arm_svdf_s8",
    "arm_svdf_state_s16_s8",
)


class Callers:
    """Adds `host_size` and `glue` to a kernel's scope. Either is None where it has no bearing."""

    def __init__(self, scope: KernelScope) -> None:
        self.scope = scope
        self.pairs = pairs_of(scope.kernel)
        self.host_size = self.glue = None
        if hosted := self.asked("host"):
            self.host_size = scope.must(
                "host-size",
                f"The _dsp or _mve form of {hosted[0].own.symbol} gives at least what that query "
                "itself gives on such a core.",
                f"{HEADER}; {RULING}",
            )
        if self.asked(TFLM) or scope.kernel.symbol in _GIVEN_LESS_THAN_THE_MODEL_SAYS:
            self.glue = scope.must(
                "glue",
                "For a model's layer, TFLite Micro's call of this function has enough scratch and "
                "gives what the model means.",
                f"TFLite Micro's CMSIS-NN kernels; {RULING}",
            )

    def compare(self, case: Case, result: Result, profile: object, judgement: Judgement) -> None:
        if ask := case.args.get("ask"):
            self._compare_sizes(ask, result, judgement)
            return
        self.scope.compare(case, result, profile, judgement)
        if self.glue and drops_something(case.args) and not judgement.violations:
            values = self.scope.kernel.space.values(case.args, profile)
            self._compare_with_the_model(values, result, judgement)

    def _compare_sizes(self, ask: str, result: Result, judgement: Judgement) -> None:
        requirement = self.glue if ask == TFLM else self.host_size
        if requirement is None or not result.get("sizes"):
            raise ValueError("the result of a case with `ask` needs `sizes`")
        # The kernel did not run, so this case is no evidence for it.
        judgement.checked.intersection_update(judgement.violations)
        for label, (own, other) in result["sizes"].items():
            why = f"{label} gives {other} bytes, and the kernel's own query on this core {own}"
            if ask == TFLM:
                why = f"{_AT_FAULT}: it asks for too little scratch. {why}"
            judgement.check(requirement, other >= own, why)

    def _compare_with_the_model(self, values: Values, result: Result, judgement: Judgement) -> None:
        reference, glue = self.scope.kernel.reference, self.glue
        assert reference
        assert glue
        meant = expected_outputs(self.scope.kernel, reference, as_meant(values))["out"]
        if not judgement.equal(glue, "out", result["out"], meant):
            dropped = (words for name, (_, words) in _DROPPED.items() if name in values)
            what = " and ".join(dict.fromkeys(dropped))
            violation = judgement.violations[glue]
            message = f"{_AT_FAULT}: it drops {what}, so {violation.message}"
            judgement.violations[glue] = replace(violation, message=message)

    def require_defined(self, args: Values) -> None:
        if args.get("ask") and not self.asked(args["ask"]):
            raise PreconditionError(f"the function has size queries for ask={args['ask']!r}")
        if drops_something(args) and not self.glue:
            raise PreconditionError("TFLite Micro's glue drops nothing for this function")

    def asked(self, ask: str) -> list[Pair]:
        return [pair for pair in self.pairs if (pair.way == TFLM) == (ask == TFLM)]


def as_meant(values: Values) -> Values:
    """A call's values, with what the glue dropped put back."""
    restored = {real: values[name] for name, (real, _) in _DROPPED.items() if name in values}
    return {**values, **restored}


def drops_something(args: Values) -> bool:
    given = _DROPPED.keys() & args.keys()
    return bool(given) and any(args[name] is not None for name in given)
