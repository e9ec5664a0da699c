"""The members of each stage's config, in the order of its C struct."""

from npucheck.apis.process import _requirements as stages
from npucheck.apis.process._elementwise import MAX_CHANNELS
from npucheck.apis.process._stage import FLOAT_MAX
from npucheck.kernel import Scalar


def _float(name: str) -> Scalar:
    return Scalar(name, "float", -FLOAT_MAX, FLOAT_MAX, special=True)


def _counts(ctype: str, *names: str) -> dict[str, Scalar]:
    return {name: Scalar(name, ctype, plain=1) for name in names}


_SCALING = {"scale": _float("scale"), "zero_point": Scalar("zero_point", "int32_t")}

CONFIGS: dict[str, dict[str, Scalar | list[Scalar]]] = {
    stages.RESIZE.symbol: {**_counts("uint16_t", "w", "h")},
    stages.NORMALIZE.symbol: {
        **{key: [_float(f"{key}_{n}") for n in range(MAX_CHANNELS)] for key in ("mean", "std")},
        **_counts("uint8_t", "channels"),
    },
    stages.MFCC.symbol: {
        "sample_rate_hz": Scalar("sample_rate_hz", "uint32_t", plain=8000),
        "frame_len": Scalar("frame_len", "uint16_t", plain=8),
        **_counts("uint8_t", "num_mel", "num_coeffs"),
    },
    stages.ARGMAX.symbol: {},
    stages.TOP_K.symbol: {**_counts("uint8_t", "k")},
    stages.NMS.symbol: {
        **{key: _float(key) for key in ("iou_threshold", "score_threshold")},
        **_counts("uint8_t", "max_boxes"),
    },
    **{each.symbol: {**_SCALING} for each in (stages.QUANTIZE, stages.SOFTMAX, stages.DEQUANTIZE)},
}
