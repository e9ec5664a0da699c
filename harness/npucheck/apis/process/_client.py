"""The nine SynapticOS processors on a device."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from npucheck.apis.process._elementwise import MAX_CHANNELS
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import (
    ARGMAX,
    DEQUANTIZE,
    MFCC,
    NMS,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
    SOFTMAX,
    TOP_K,
    StageScope,
)
from npucheck.apis.process._stage import Config
from npucheck.apis.process._stages import STAGES
from npucheck.core._case import Array, Case, Result
from npucheck.core._validation import Table, parse
from npucheck.kernel._client import KernelClient


class _ProfileTable(Table):
    numerics: Literal["exact", "close"] = Profile.numerics
    fft_error: Annotated[float, Field(ge=0, lt=1)] = Profile.fft_error
    max_resize_channels: Annotated[int, Field(ge=1, le=1024)] = Profile.max_resize_channels
    max_k: Annotated[int, Field(ge=1, le=255)] = Profile.max_k
    max_input_boxes: Annotated[int, Field(ge=1, le=2000)] = Profile.max_input_boxes
    min_frame_len: Annotated[int, Field(ge=2, le=32768)] = Profile.min_frame_len
    max_frame_len: Annotated[int, Field(ge=2, le=32768)] = Profile.max_frame_len
    max_mel: Annotated[int, Field(ge=1, le=255)] = Profile.max_mel

    @model_validator(mode="after")
    def _frame_lengths_make_sense(self) -> Self:
        if self.min_frame_len.bit_count() != 1 or self.max_frame_len.bit_count() != 1:
            raise ValueError("min_frame_len and max_frame_len must be powers of two")
        if self.min_frame_len > self.max_frame_len:
            raise ValueError("min_frame_len must not be above max_frame_len")
        return self


def call(
    scope: StageScope, data: Array, config: Config | None, capacity: int | None = None
) -> Case:
    if capacity is None:
        capacity = STAGES[scope.symbol](data, config).most_needed
    return Case(scope.symbol, {"in": data, "config": config, "capacity": capacity})


class ProcessClient(KernelClient):
    """Each call gives `status`, and on success `out` or, for argmax and top-k, `classifications`.

    `capacity` is the output buffer's size in bytes, and by default is just enough.
    """

    _name = "process"

    def resize(self, image: Array, *, h: int, w: int, capacity: int | None = None) -> Result:
        """Call `syn_preprocess_image_resize`."""
        return self._run(call(RESIZE, image, {"w": w, "h": h}, capacity))

    def normalize(
        self,
        image: Array,
        *,
        mean: Sequence[float],
        std: Sequence[float],
        capacity: int | None = None,
    ) -> Result:
        """Call `syn_preprocess_image_normalize`, with `channels` the length of `mean`."""
        config = {"mean": _padded(mean), "std": _padded(std), "channels": len(mean)}
        return self._run(call(NORMALIZE, image, config, capacity))

    def quantize(
        self, values: Array, *, scale: float, zero_point: int = 0, capacity: int | None = None
    ) -> Result:
        """Call `syn_preprocess_quantize_int8`."""
        config = {"scale": scale, "zero_point": zero_point}
        return self._run(call(QUANTIZE, values, config, capacity))

    def mfcc(
        self,
        samples: Array,
        *,
        sample_rate_hz: int,
        frame_len: int,
        num_mel: int,
        num_coeffs: int,
        capacity: int | None = None,
    ) -> Result:
        """Call `syn_preprocess_audio_mfcc`."""
        config = {
            "sample_rate_hz": sample_rate_hz,
            "frame_len": frame_len,
            "num_mel": num_mel,
            "num_coeffs": num_coeffs,
        }
        return self._run(call(MFCC, samples, config, capacity))

    def softmax(
        self,
        logits: Array,
        *,
        scale: float | None = None,
        zero_point: int = 0,
        capacity: int | None = None,
    ) -> Result:
        """Call `syn_postprocess_softmax`, with a config only if there is a `scale`."""
        config = None if scale is None else {"scale": scale, "zero_point": zero_point}
        return self._run(call(SOFTMAX, logits, config, capacity))

    def argmax(self, scores: Array, *, capacity: int | None = None) -> Result:
        """Call `syn_postprocess_argmax`."""
        return self._run(call(ARGMAX, scores, None, capacity))

    def top_k(self, scores: Array, *, k: int, capacity: int | None = None) -> Result:
        """Call `syn_postprocess_top_k`."""
        return self._run(call(TOP_K, scores, {"k": k}, capacity))

    def nms(
        self,
        boxes: Array,
        *,
        iou_threshold: float,
        score_threshold: float,
        max_boxes: int,
        capacity: int | None = None,
    ) -> Result:
        """Call `syn_postprocess_nms`. The default capacity holds every box that could be kept."""
        config = {
            "iou_threshold": iou_threshold,
            "score_threshold": score_threshold,
            "max_boxes": max_boxes,
        }
        return self._run(call(NMS, boxes, config, capacity))

    def dequantize(
        self, values: Array, *, scale: float, zero_point: int = 0, capacity: int | None = None
    ) -> Result:
        """Call `syn_postprocess_dequantize`."""
        config = {"scale": scale, "zero_point": zero_point}
        return self._run(call(DEQUANTIZE, values, config, capacity))

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return Profile(**parse(_ProfileTable, table).model_dump())

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        return [
            f"SAMPLE_MAX_FRAME_LEN={profile.max_frame_len}",
            f"SAMPLE_MAX_MEL={profile.max_mel}",
        ]

    def _only_dtype(self, call: str, argument: str) -> str | None:
        for symbol, stage in STAGES.items():
            if call in (symbol, stage.scope.prefix.partition(".")[2]) and len(stage.takes) == 1:
                return stage.takes[0].name
        return None

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        noise = (np.arange(768) * 73 % 251).astype(np.uint8)
        image, signed = noise.reshape(1, 16, 16, 3), noise[:256].view(np.int8)
        floats = signed.astype(np.float32) / 128
        boxes = np.array(
            [
                [i % 4 * 3, i // 4 * 3, i % 4 * 3 + 8, i // 4 * 3 + 8, 1 - i / 16, i % 2]
                for i in range(16)
            ],
            np.float32,
        )
        statistics = {"mean": [127.5] * 4, "std": [127.5] * 4, "channels": 3}
        scale = {"scale": 1 / 127, "zero_point": 0}
        audio = {"sample_rate_hz": 16000, "frame_len": 256, "num_mel": 20, "num_coeffs": 10}
        detection = {"iou_threshold": 0.25, "score_threshold": 0.3, "max_boxes": 4}
        workloads = (
            ("16x16x3 to 12x12", call(RESIZE, image, {"w": 12, "h": 12})),
            ("16x16x3", call(NORMALIZE, image, statistics)),
            ("256 values", call(QUANTIZE, floats, scale)),
            ("256 samples, 20 filters, 10 coefficients", call(MFCC, floats[None], audio)),
            ("100 float32 logits", call(SOFTMAX, floats[:100], None)),
            ("100 int8 scores", call(ARGMAX, signed[:100], None)),
            ("5 of 100 int8 scores", call(TOP_K, signed[:100], {"k": 5})),
            ("4 of 16 boxes", call(NMS, boxes, detection)),
            ("256 values", call(DEQUANTIZE, signed, scale)),
        )
        return {case.call: (words, case) for words, case in workloads}


def _padded(values: Sequence[float]) -> list[float]:
    return [*map(float, values), *[0.0] * MAX_CHANNELS][:MAX_CHANNELS]
