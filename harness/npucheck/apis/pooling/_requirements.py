"""What the four pooling functions have to do."""

from npucheck.core._requirement import RULING, Requirement, Scope

DOCUMENT = "XMOS lib_nn nn_pooling.h"
_IN_OUTLINE = f"{DOCUMENT}; {RULING} for the details"
_OPERATOR_PAGE = "XMOS lib_nn operator page"


class PoolScope(Scope):
    """What the operators have in common. Only an `_ext` function has `region` and `tiling`."""

    value: Requirement
    over_read: Requirement

    def __init__(self, function: str) -> None:
        super().__init__(
            f"pooling.{function}", document=DOCUMENT, needs=(function,), alignment="word-aligned"
        )
        self.saturation = self.must(
            "saturation",
            "Outputs saturate to [-128, 127], or to [-127, 127] in a symmetric build.",
        )
        if function.endswith("_ext"):
            self.region = self.must(
                "job-region", "A job writes no byte of Y outside its region.", _IN_OUTLINE
            )
            self.tiling = self.must(
                "tiling",
                "Jobs that tile the output, run in any order, give the whole result.",
                _IN_OUTLINE,
            )

    def _over_read(self, allowed: int, group: int) -> Requirement:
        return self.must(
            "over-read-ignored",
            f"The {allowed} bytes after X, which may be read when the channels are no multiple of "
            f"{group}, never affect the result.",
            RULING,
        )


class MaxScope(PoolScope):
    def __init__(self, function: str) -> None:
        super().__init__(function)
        self.value = self.must(
            "maximum",
            "Y[r, c, p] is the maximum of channel p over the window whose corner is at "
            "start + (r, c) * stride.",
            _OPERATOR_PAGE,
        )
        self.dilation = self.must("dilation-ignored", "Dilation is ignored, whatever it holds.")
        self.over_read = self._over_read(28, 32)


class AverageScope(PoolScope):
    def __init__(self, function: str) -> None:
        super().__init__(function)
        self.value = self.must(
            "average",
            "Y[p] is the bias plus scale * x for each pixel of channel p, shifted right with "
            "rounding to the nearest integer.",
            _IN_OUTLINE,
        )
        self.halves_up = self.should(
            "halves-up", "Halves round up: -1.5 gives -1, -0.5 gives 0 and 1.5 gives 2."
        )
        self.shift_zero = self.should("shift-zero", "A shift of 0 adds nothing for rounding.")
        self.rounding_overflow = self.should(
            "rounding-overflow", "Adding 2^(shift - 1) for rounding does not overflow."
        )
        self.accumulator = self.should(
            "accumulator-saturation",
            "The accumulator saturates at +-(2^31 - 1) after each pixel.",
            f"{_OPERATOR_PAGE}; {RULING}",
        )
        self.over_read = self._over_read(12, 16)


MAXPOOL = MaxScope("maxpool2d")
MAXPOOL_EXT = MaxScope("maxpool2d_ext")
AVERAGE = AverageScope("avgpool2d_global")
AVERAGE_EXT = AverageScope("avgpool2d_global_ext")

SCOPES: dict[str, PoolScope] = {
    scope.needs[0]: scope for scope in (MAXPOOL, MAXPOOL_EXT, AVERAGE, AVERAGE_EXT)
}
