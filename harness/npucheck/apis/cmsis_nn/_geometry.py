"""The part of a declaration that says how a filter moves over an image."""

from collections.abc import Callable

from npucheck.apis.cmsis_nn import _windows
from npucheck.apis.cmsis_nn._common import SIZE
from npucheck.apis.cmsis_nn._shapes import SIDES
from npucheck.apis.cmsis_nn._windows import Window
from npucheck.core._requirement import RULING
from npucheck.kernel import Scalar, Struct
from npucheck.kernel._rules import Special
from npucheck.search._formula import Values

AXES = {"n": range(1, 1025), "h": SIZE, "w": SIZE, "kh": range(1, 1025), "kw": range(1, 1025)}
# With `same`, the padding is SAME's. Without, `pad_h` and `pad_w` go on both sides.
PADDING = [
    Scalar("same", "bool"),
    Scalar("pad_h", "int32_t", 0, 1023),
    Scalar("pad_w", "int32_t", 0, 1023),
]
STRIDE = Struct(h=Scalar("stride_h", "int32_t", 1, 1024), w=Scalar("stride_w", "int32_t", 1, 1024))
DILATION = Struct(
    h=Scalar("dilation_h", "int32_t", 1, 128), w=Scalar("dilation_w", "int32_t", 1, 128)
)
LEADING = Struct(h="top", w="left")
_ALWAYS = ["act_min <= act_max", "not (same and (pad_h or pad_w))"]
REQUIRES = [*_ALWAYS, "pad_h < kh and pad_w < kw"]
REQUIRES_DILATED = [*_ALWAYS, "pad_h <= (kh - 1) * dilation_h and pad_w <= (kw - 1) * dilation_w"]
FITS = "n * oh * ow * kh * kw * ci <= 2**24 and top + oh * stride_h < 2**15 > left + ow * stride_w"


def _along(axis: int, function: Callable[..., int]) -> Callable[[Values], int]:
    side, taps, stride, dilation, pad = SIDES[axis]

    def derived(values: Values) -> int:
        spacing, same = values.get(dilation, 1), values["same"]
        return function(values[side], values[taps], values[stride], spacing, same, values[pad])

    return derived


DERIVE = {
    "oh": _along(0, _windows.outputs),
    "ow": _along(1, _windows.outputs),
    "top": _along(0, _windows.leading),
    "left": _along(1, _windows.leading),
}
# The padding that the last window needs. It is negative where rows or columns are left over.
TERMS = {
    "bottom": "(oh - 1) * stride_h + (kh - 1) * dilation_h + 1 - h - top",
    "right": "(ow - 1) * stride_w + (kw - 1) * dilation_w + 1 - w - left",
}

EXPLICIT_PADDING = Special(
    "explicit-padding",
    "The result is also right with the same padding on both sides, less than the filter spans.",
    "pad_h or pad_w",
    source=f"ExecuTorch; {RULING}",
)


def window_in(values: Values) -> Window:
    return Window(
        (values["stride_h"], values["stride_w"]),
        "same" if values["same"] else (values["pad_h"], values["pad_w"]),
        (values.get("dilation_h", 1), values.get("dilation_w", 1)),
    )
