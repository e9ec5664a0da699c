"""The document's face-detection chain, with each stage fed the device's own previous output."""

from npucheck.apis.process._boxes import boxes as drawn_boxes
from npucheck.apis.process._client import call
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import (
    DEQUANTIZE,
    NMS,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
    SOFTMAX,
    TOP_K,
    StageScope,
)
from npucheck.apis.process._stage import INT8, UINT8, Config
from npucheck.clients.npu_hal import NpuHalClient
from npucheck.core._case import Array
from npucheck.search._dice import Dice
from npucheck.suite._suite import Suite

_FRONT_END: tuple[tuple[StageScope, Config], ...] = (
    (RESIZE, {"w": 12, "h": 12}),
    (NORMALIZE, {"mean": [127.5] * 3 + [0.0], "std": [127.5] * 3 + [0.0], "channels": 3}),
    (QUANTIZE, {"scale": 1 / 127, "zero_point": 0}),
)
_LOGIT_SCALE: Config = {"scale": 1 / 127, "zero_point": 0}
_DETECTION: Config = {"iou_threshold": 0.5, "score_threshold": 0.3, "max_boxes": 4}
_CLASSES = 10


def detect_faces(suite: Suite, dice: Dice, profile: Profile) -> None:
    """A stage that fails or is missing ends the chain: there is nothing sound to pass on."""
    h, w = dice.between(12, 24), dice.between(12, 24)
    tensor: Array | None = dice.rng.integers(0, 256, (1, h, w, 3), UINT8)
    for scope, config in _FRONT_END:
        tensor = _output(suite, scope, tensor, config)
    logits = None if tensor is None else _infer(suite, dice, tensor)

    shares = _output(suite, SOFTMAX, logits, _LOGIT_SCALE)
    if shares is not None:
        suite.check(call(TOP_K, shares, {"k": min(3, profile.max_k)}))
    scores = _output(suite, DEQUANTIZE, logits, _LOGIT_SCALE)
    if scores is not None and scores.size:
        boxes = drawn_boxes(dice, min(scores.size, profile.max_input_boxes), "crowd", 0.5)
        boxes[:, 4] = scores[: len(boxes)]
        suite.check(call(NMS, boxes, _DETECTION))


def _output(suite: Suite, scope: StageScope, data: Array | None, config: Config) -> Array | None:
    result = None if data is None else suite.check(call(scope, data, config))
    return None if result is None else result.get("out")


def _infer(suite: Suite, dice: Dice, tensor: Array) -> Array:
    """Generated logits stand in where the run has no NPU, or it gives none for this input."""
    if suite.has_api("npu_hal"):
        npu = suite.client(NpuHalClient)
        case = npu._inference_case(tensor.tobytes())
        if case and (result := suite.check(case)):
            return npu._inference_output(result)[:_CLASSES]
    return dice.rng.integers(-128, 128, _CLASSES, INT8)
