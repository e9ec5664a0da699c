"""What each processor has to do: one scope a stage."""

from dataclasses import dataclass

from npucheck.apis.process._distribution import Distribution
from npucheck.core._requirement import RULING, Level, Requirement, Scope

_DOCUMENT = "SynapticOS syn_process.h"
_RELEASED = "SynapticOS v0.4.0 arithmetic"
# The document says which calls are valid, and nothing of what a stage returns.
_RELEASED_CODE = "SynapticOS v0.4.0 code"
_IN_OUTLINE = f"{_DOCUMENT}; {RULING} for the details"
_NOT_FINITE = (
    "The result for NaN or infinite input, or input that leaves float32's range on the way."
)


@dataclass(frozen=True)
class Limit:
    """A bound from the profile: calls at it must work, and calls past it may be refused."""

    at: Requirement
    past: Requirement

    def reached(self, value: int, most: int, least: int | None = None) -> list[Requirement]:
        if value > most or (least is not None and value < least):
            return [self.past]
        return [self.at] if value in (most, least) else []


class StageScope(Scope):
    """The requirements that all stages have.

    `fixed` names the geometry that is a MUST, and `fixed_by` is its source.
    """

    def __init__(
        self,
        name: str,
        symbol: str,
        *,
        takes: str,
        dtype: str,
        shape: str,
        fixed: tuple[str, ...] = (),
        fixed_by: str = _DOCUMENT,
        config: str | None = None,
        short: str = "A capacity that is too small gives -ENOMEM.",
    ) -> None:
        super().__init__(f"process.{name}", document=_DOCUMENT, needs=(symbol,))
        self.symbol = symbol
        self.accepts = self.must("accepts", "A valid call returns 0.", _RELEASED_CODE)
        self.size = self.must("output-size", "`out->size` is set to the result's size.", RULING)
        self.dtype = self._geometry("dtype", f"The output's dtype is {dtype}.", fixed, fixed_by)
        self.shape = self._geometry("shape", f"The output's shape is {shape}.", fixed, fixed_by)
        self.exact_capacity = self.must(
            "exact-capacity", "A capacity that is exactly enough works.", RULING
        )
        self.short_capacity = self.should("short-capacity", short)
        self.null = self.invalid("null-pointer", "A null tensor or data pointer")
        self.input_dtype = self.invalid("input-dtype", f"Input that is not {takes}")
        self.needs_config = config is not None
        self.config_type = config
        if config:
            self.config = self.must(
                "config-required", f"A call without its `{config}` is refused.", _RELEASED_CODE
            )
            self.error_code = self.should(
                "error-code", "A call that the document forbids gives -EINVAL."
            )

    def invalid(self, name: str, what: str) -> Requirement:
        return self.should(name, f"{what} gives -EINVAL.")

    def limit(self, name: str, what: str) -> Limit:
        return Limit(
            self.must(f"{name}-limit", f"A call with {what} at the profile's limit works.", RULING),
            self.open(
                f"past-{name}-limit",
                f"Whether a call with {what} past the profile's limit is refused or answered. "
                "An answer is judged like any other.",
            ),
        )

    def empty_input(self) -> Requirement:
        return self.open("empty-input", "The result for an input with no elements.")

    def _geometry(self, name: str, text: str, fixed: tuple[str, ...], source: str) -> Requirement:
        if name in fixed:
            return self.must(f"output-{name}", text, source)
        return self.add(f"output-{name}", Level.SHOULD, text, RULING)


class _Resize(StageScope):
    def __init__(self) -> None:
        super().__init__(
            "resize",
            "syn_preprocess_image_resize",
            takes="uint8 or int8",
            dtype="the input's",
            shape="[1, h, w, C]",
            fixed=("dtype", "shape"),
            fixed_by=_RELEASED_CODE,
            config="syn_resize_config_t",
        )
        self.close = self.must(
            "close",
            "Each value is within 2 of bilinear sampling with the corners aligned.",
            _IN_OUTLINE,
        )
        self.exact = self.should(
            "exact", "Each value is rounded to the nearest; only near-ties are free.", _RELEASED
        )
        self.signed = self.should("signed", "An int8 image is refused, or read as signed.")
        self.zero_size = self.invalid("zero-size", "A zero `w` or `h`")
        self.layout = self.invalid("input-layout", "Input that is not [1, H, W, C]")
        self.channels = self.limit("channel", "a number of channels")
        self.int8 = self.open("int8-input", "Whether int8 images are refused or resized.")
        self.empty = self.empty_input()


class _Normalize(StageScope):
    def __init__(self) -> None:
        super().__init__(
            "normalize",
            "syn_preprocess_image_normalize",
            takes="uint8 or int8",
            dtype="float32",
            shape="the input's",
            fixed=("dtype",),
            config="syn_normalize_config_t",
        )
        self.close = self.must(
            "close",
            "Each value is `(x - mean) / std` for its channel, "
            "within `2^-22 * (abs(x) + abs(mean)) / abs(std)`.",
            _IN_OUTLINE,
        )
        self.exact = self.should(
            "exact", "A float32 subtraction, then a float32 division, bit for bit.", _RELEASED
        )
        self.channels_match = self.must(
            "channels-match",
            "A `channels` that is not the input's last dimension is refused.",
            _RELEASED_CODE,
        )
        self.channel_limit = self.must(
            "channel-limit", "Four channels work; more are refused.", _RELEASED_CODE
        )
        self.zero_std = self.invalid("zero-std", "A zero `std` in a channel that is in use")
        self.layout = self.open("input-layout", "The result for input that is not [1, H, W, C].")
        self.not_finite = self.open("not-finite", _NOT_FINITE)
        self.empty = self.empty_input()


class _Quantize(StageScope):
    def __init__(self) -> None:
        super().__init__(
            "quantize",
            "syn_preprocess_quantize_int8",
            takes="float32",
            dtype="int8",
            shape="the input's",
            fixed=("dtype",),
            config="syn_quantize_config_t",
        )
        self.close = self.must(
            "close",
            "Each value is `round(x / scale) + zero_point`, with the rounded quotient within "
            "`0.5 + 2^-22 * abs(x / scale)` of the true one.",
            _IN_OUTLINE,
        )
        self.exact = self.should(
            "exact", "A float32 division, then rounding with halves away from zero.", _RELEASED
        )
        self.saturates = self.should(
            "saturates", "Results saturate to [-128, 127], for every finite input and zero point."
        )
        self.zero_scale = self.invalid("zero-scale", "A zero `scale`")
        self.negative_scale = self.open("negative-scale", "The result for a negative `scale`.")
        self.not_finite = self.open("not-finite", "The result for NaN or infinite input.")
        self.empty = self.empty_input()


class _Mfcc(StageScope):
    def __init__(self) -> None:
        super().__init__(
            "mfcc",
            "syn_preprocess_audio_mfcc",
            takes="float32",
            dtype="float32",
            shape="[N / frame_len, num_coeffs]",
            fixed=("dtype", "shape"),
            config="syn_mfcc_config_t",
        )
        self.values = self.should(
            "values",
            "Each frame goes through a Hamming window, an FFT, mel filters, a logarithm and a "
            "DCT-II, and lands in the interval that float32 and the profile's `fft_error` allow.",
        )
        self.power_of_two = self.must(
            "power-of-two", "A `frame_len` that is no power of two is refused.", _RELEASED_CODE
        )
        self.zero_rate = self.invalid("zero-rate", "A zero `sample_rate_hz`")
        self.zero_count = self.invalid("zero-count", "A zero `num_mel` or `num_coeffs`")
        self.excess_coeffs = self.invalid("excess-coeffs", "A `num_coeffs` above `num_mel`")
        self.short_input = self.invalid("short-input", "Input shorter than one frame")
        self.frame_len = self.limit("frame", "`frame_len`")
        self.mel = self.limit("mel", "`num_mel`")
        self.layout = self.open("input-layout", "The result for input that is not [1, N].")
        self.not_finite = self.open("not-finite", _NOT_FINITE)
        self.empty = self.empty_input()


class DequantizingScope(StageScope):
    """The open points of the two stages that take a `syn_dequantize_config_t`."""

    def declare_open_points(self) -> None:
        self.odd_scale = self.open("scale-not-positive", "The result for a `scale` of 0 or less.")
        self.far_zero_point = self.open(
            "far-zero-point", "The result for a `zero_point` larger in size than 2^23."
        )
        self.not_finite = self.open("not-finite", _NOT_FINITE)
        self.empty = self.empty_input()


class _Softmax(DequantizingScope):
    def __init__(self) -> None:
        super().__init__(
            "softmax",
            "syn_postprocess_softmax",
            takes="float32 or a byte type",
            dtype="float32",
            shape="the input's",
        )
        self.close = self.must(
            "close",
            "The softmax over all elements, within 2^-10 and float32's rounding. int8 logits are "
            "dequantized if there is a config, and otherwise taken as they are.",
            _IN_OUTLINE,
        )
        self.exact = self.should(
            "exact", "Each probability, however small, is as accurate as float32 allows.", _RELEASED
        )
        self.distribution = Distribution(self)
        self.config_type = "syn_dequantize_config_t"
        self.uint8 = self.open("uint8-input", "The result for uint8 input.")
        self.float_config = self.open("float-config", "The result for float32 input with a config.")
        self.declare_open_points()


class RankingScope(StageScope):
    def __init__(self, name: str, symbol: str, config: str | None = None) -> None:
        super().__init__(
            name,
            symbol,
            takes="float32 or a byte type",
            dtype="float32",
            shape="[count], in 8-byte records",
            config=config,
        )
        self.highest = self.must(
            "highest", "The indices are distinct and have the highest scores.", _IN_OUTLINE
        )
        self.scores = self.must(
            "scores", "Each index comes with its own score, raw for int8.", _RELEASED_CODE
        )
        self.ties = self.should("ties", "Among equal scores the lowest index comes first.")
        self.uint8 = self.open("uint8-input", "The result for uint8 input.")
        self.not_finite = self.open("not-finite", "The result for NaN or infinite input.")
        self.empty = self.empty_input()


class _TopK(RankingScope):
    def __init__(self) -> None:
        super().__init__("top-k", "syn_postprocess_top_k", "syn_topk_config_t")
        self.order = self.should("order", "The records are in descending order of score.")
        self.k_above_count = self.should(
            "k-above-count", "A `k` above the number of elements gives all that there are."
        )
        self.zero_k = self.invalid("zero-k", "A zero `k`")
        self.k = self.limit("k", "`k`")


class _Nms(StageScope):
    def __init__(self) -> None:
        super().__init__(
            "nms",
            "syn_postprocess_nms",
            takes="float32",
            dtype="float32",
            shape="[kept, 6]",
            config="syn_nms_config_t",
            short="A capacity that is too small gives -ENOMEM, or as many boxes as fit.",
        )
        self.copies = self.must(
            "copies", "Kept boxes are copies of input boxes, bit for bit.", _IN_OUTLINE
        )
        self.score_threshold = self.must(
            "score-threshold", "A box with a score below `score_threshold` is dropped."
        )
        self.suppresses = self.must(
            "suppresses", "No two kept boxes of one class have an IoU above `iou_threshold`."
        )
        self.per_class = self.must("per-class", "A box never suppresses one of another class.")
        self.greedy = self.must(
            "greedy",
            "Boxes are taken by descending score, and one is dropped only for its score, for a "
            "kept box that suppresses it, or because `max_boxes` is reached.",
        )
        self.max_boxes = self.must("max-boxes", "At most `max_boxes` boxes are emitted.")
        self.no_boxes = self.must("no-boxes", "An input with no boxes gives no boxes.", RULING)
        self.equal_score = self.should("equal-score", "A score equal to its threshold stays.")
        self.equal_iou = self.should("equal-iou", "An IoU equal to its threshold stays.")
        self.ties = self.should("ties", "Boxes with equal scores are taken in input order.")
        self.order = self.should("order", "The output is in descending order of score.")
        self.plain_area = self.should("plain-area", "Widths and heights have no 1 added to them.")
        self.no_area = self.should("no-area", "A box with no area overlaps nothing.")
        self.zero_max_boxes = self.invalid("zero-max-boxes", "A zero `max_boxes`")
        self.whole_boxes = self.invalid("whole-boxes", "Input that is not whole boxes")
        self.boxes = self.limit("box", "a number of input boxes")
        self.when_full = self.open(
            "when-full", "Whether a capacity that is too small is refused or filled."
        )
        self.inverted = self.open("inverted-box", "The result when `x2 < x1` or `y2 < y1`.")
        self.odd_threshold = self.open(
            "iou-threshold-range", "The result for an `iou_threshold` outside [0, 1]."
        )
        self.not_finite = self.open("not-finite", _NOT_FINITE)


class _Dequantize(DequantizingScope):
    def __init__(self) -> None:
        super().__init__(
            "dequantize",
            "syn_postprocess_dequantize",
            takes="int8",
            dtype="float32",
            shape="the input's",
            fixed=("dtype",),
            config="syn_dequantize_config_t",
        )
        self.close = self.must(
            "close",
            "Each value is `(q - zero_point) * scale`, "
            "within `2^-22 * (abs(q) + abs(zero_point)) * scale`.",
            _IN_OUTLINE,
        )
        self.exact = self.should("exact", "One float32 product, bit for bit.", _RELEASED)
        self.declare_open_points()


RESIZE = _Resize()
NORMALIZE = _Normalize()
QUANTIZE = _Quantize()
MFCC = _Mfcc()
SOFTMAX = _Softmax()
ARGMAX = RankingScope("argmax", "syn_postprocess_argmax")
TOP_K = _TopK()
NMS = _Nms()
DEQUANTIZE = _Dequantize()

# The requirements that `numerics = "close"` turns into open points.
EXACT = frozenset({RESIZE.exact, NORMALIZE.exact, QUANTIZE.exact, SOFTMAX.exact, DEQUANTIZE.exact})
