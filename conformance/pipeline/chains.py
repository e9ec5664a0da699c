"""Pipelines of built-in stages, and what they are fed."""

from collections.abc import Iterator

import numpy as np

from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.process._stage import Config, single
from npucheck.core._case import Array, Case
from npucheck.search._dice import Dice
from npucheck.sequences._steps import Step, step

from .steps import adding, built, inference, mark, noise, sequence

_FRONT_END: dict[str, Config] = {
    "resize": {"w": 12, "h": 12},
    "normalize": {"mean": [127.5] * 3 + [0.0], "std": [127.5] * 3 + [0.0], "channels": 3},
    "quantize": {"scale": single(1 / 127), "zero_point": 0},
}
_DETECTION: Config = {"iou_threshold": 0.5, "score_threshold": single(0.3), "max_boxes": 4}
_AUDIO: Config = {"sample_rate_hz": 16000, "frame_len": 16, "num_mel": 6, "num_coeffs": 4}


def face_detection(dice: Dice, profile: Profile) -> Case:
    """The document's own configs. Half of the time its NMS is in the pipeline too."""
    side = 24 if dice.budget > 1024 or dice.terse else 12
    frame = noise(dice, (1, dice.between(2, side), dice.between(2, side), 3), np.uint8)
    front = [{"stage": name, "config": config} for name, config in _FRONT_END.items()]
    back: list[Step] = [
        {"stage": "dequantize", "config": {"scale": single(1 / 127), "zero_point": -30}},
        {"stage": "decode"},
        {"stage": "nms", "config": _DETECTION},
    ]
    with_back = dice.chance(0.5) and profile.max_stages >= 7
    return sequence(*built(front, back * with_back), *inference(frame))


def _scale(dice: Dice) -> Config:
    return {"scale": 2.0 ** -dice.between(2, 6), "zero_point": dice.between(-40, 40)}


def _statistics(dice: Dice, channels: int) -> Config:
    mean, std = ([float(dice.between(30, 200)) for _ in range(4)] for _ in range(2))
    return {"mean": mean, "std": std, "channels": channels}


def _stage(name: str, config: Config | None, later: Config | None = None) -> Step:
    return {"stage": name, "config": config, **({"later": later} if later else {})}


def _front(dice: Dice) -> tuple[Array, list[Step]]:
    """Any `later` config leaves the model's input its shape."""
    quantize = _stage("quantize", _scale(dice), _scale(dice))
    if dice.chance(0.2):
        samples = noise(dice, (1, 16 * dice.between(1, 3))).astype(np.float32) / 64
        mfcc = _stage("mfcc", _AUDIO, {**_AUDIO, "sample_rate_hz": 4000})
        return samples, [mfcc, quantize]
    channels, w, h = dice.between(1, 4), dice.between(1, 6), dice.between(1, 6)
    image = noise(dice, (1, dice.between(1, 4), dice.between(1, 4), channels), np.uint8)
    size = {"w": w, "h": h}
    normalize = _stage("normalize", _statistics(dice, channels), _statistics(dice, channels))
    turned = _stage("resize", size, {"w": h, "h": w})
    return image, dice.pick(
        (
            [],
            [_stage("resize", size)],
            [turned, mark(dice)],
            [turned, _stage("resize", {"w": 3, "h": 2})],
            [normalize, quantize],
            [_stage("resize", size), normalize, quantize],
        )
    )


def _back(dice: Dice) -> list[Step]:
    dequantize = _stage("dequantize", _scale(dice), _scale(dice))
    softmax = _stage("softmax", _scale(dice), _scale(dice))
    top_k = _stage("top-k", {"k": dice.edgy(1, 12)})
    strict, lax = ({**_DETECTION, "iou_threshold": each} for each in (0.25, 0.75))
    nms = _stage("nms", *(({**strict, "score_threshold": -99.0}, lax)[:: dice.pick((1, -1))]))
    return dice.pick(
        (
            [dequantize],
            [softmax],
            [top_k],
            [_stage("argmax", None)],
            [dequantize, _stage("softmax", None), top_k],
            [mark(dice), dice.pick((dequantize, softmax, top_k))],
            [dequantize, {"stage": "decode"}, nms],
            [],
        )
    )


def _chain(dice: Dice, profile: Profile, *, changing: bool) -> tuple[Array, list[Step]]:
    data, front = _front(dice)
    back = _back(dice)[: max(0, profile.max_stages - len(front) - 1)]
    steps = adding(front, back)
    kept = dice.pick([at for at, each in enumerate(steps) if "later" in each] or [0])
    return data, [
        {key: each[key] for key in each if key != "later" or (changing and at == kept)}
        for at, each in enumerate(steps)
    ]


def any_chain(dice: Dice, profile: Profile) -> Case:
    data, steps = _chain(dice, profile, changing=False)
    again = inference(np.flip(data).reshape(data.shape), 1) * dice.chance(0.2)
    return sequence(*steps, step("build"), *inference(data), *again)


def changed_config(dice: Dice, profile: Profile) -> Case:
    return _with_a_change(dice, *_chain(dice, profile, changing=True))


def changed_own_config(dice: Dice, profile: Profile) -> Case:
    own = [{**mark(dice), "later": mark(dice)["config"]}]
    steps = adding(own, []) if dice.chance(0.5) else adding([], own)
    return _with_a_change(dice, noise(dice), steps)


def _with_a_change(dice: Dice, data: Array, steps: list[Step]) -> Case:
    """One config changes: before the build, after it, or between two jobs."""
    rest = [[step("build")], inference(data)]
    rest.insert(dice.between(0, 2), [step("change_configs")])
    return sequence(*steps, *(each for part in rest for each in part), *inference(data, 1))


def spoiled_chains(dice: Dice) -> Iterator[Case]:
    """Each built-in stage with no config, and with each field that must not be zero at zero."""
    image, floats = noise(dice, (1, 2, 2, 3), np.uint8), np.ones((1, 16), np.float32)
    inputs = {"resize": image, "normalize": image, "quantize": floats, "mfcc": floats}
    configs = {**_FRONT_END, "mfcc": _AUDIO, "top-k": {"k": 2}, "dequantize": {}}
    for name, config in configs.items():
        zeroed = [
            {**config, key: [0.0] * 4 if key == "std" else type(value)()}
            for key, value in config.items()
            if key not in ("mean", "zero_point")
        ]
        for stage in ([_stage(name, each)] for each in (None, *zeroed)):
            steps = built(stage, []) if name in inputs else built([], stage)
            yield sequence(*steps, *inference(inputs.get(name, image)))
    # More than the stub's model takes.
    yield sequence(*built([_stage("resize", {"w": 19, "h": 19})]), *inference(image))
