"""Simpler versions of a processor's case, each with as much spare capacity as it had."""

from collections.abc import Iterator

import numpy as np

from npucheck.apis.process._configs import plainer_configs
from npucheck.apis.process._judge import STAGES, stage_of
from npucheck.apis.process._nms import BOX_FIELDS
from npucheck.apis.process._requirements import (
    DEQUANTIZE,
    MFCC,
    NMS,
    NORMALIZE,
    QUANTIZE,
    RESIZE,
)
from npucheck.apis.process._stage import Config
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Difference, Violation
from npucheck.shrink._values import plainer_values, shorter, toward

_Inputs = Iterator[tuple[Array, Config | None]]


def smaller(case: Case, violation: Violation) -> Iterator[Case]:
    stage, capacity = stage_of(case), case.args["capacity"]
    config = case.args["config"]
    # The room that a flawed call needs means little, so that one keeps its capacity.
    sound = (config or not stage.scope.needs_config) and stage.data.dtype in stage.takes
    spare = capacity - stage.needed if sound and not stage.flaw() else None

    for data, simpler in _simpler_inputs(case.call, stage.data, config, violation.difference):
        if spare is not None:
            capacity = max(0, STAGES[case.call](data, simpler).needed + spare)
        yield case.with_args({"in": data, "config": simpler, "capacity": capacity})
    if spare is not None:
        for nearer in toward(spare, 0 if spare >= 0 else -1):
            yield case.with_args({"capacity": stage.needed + nearer})


def _simpler_inputs(
    call: str, data: Array, config: Config | None, difference: Difference | None
) -> _Inputs:
    if config and difference:
        yield from _around(call, data, config, difference.first)
    if call == NORMALIZE.symbol and config and 1 < config["channels"] == data.shape[-1] <= 4:
        yield from _fewer_channels(data, config)
    if call == MFCC.symbol and config and config["frame_len"] > 1:
        halved = {**config, "frame_len": config["frame_len"] // 2}
        yield from ((half, halved) for half in (data[..., ::2], data[..., : data.size // 2]))
    yield from ((fewer, config) for fewer in _fewer_elements(call, data))
    if config:
        yield from ((data, plainer) for plainer in plainer_configs(call, config))
    yield from ((plainer, config) for plainer in plainer_values(data))


def _around(call: str, data: Array, config: Config, at: tuple[int, ...]) -> _Inputs:
    """Only the part of the input that the first wrong element is made from."""
    part = data
    if call in (QUANTIZE.symbol, DEQUANTIZE.symbol):
        part = data[at].reshape(1)
    elif call == NORMALIZE.symbol:
        part = data[:, at[1], at[2]].reshape(1, 1, 1, -1)
    elif call == MFCC.symbol:
        part = data[:, at[0] * config["frame_len"] :][:, : config["frame_len"]]
    elif call == RESIZE.symbol:
        if data.shape[3] > 1:
            yield data[..., [at[3]]], config
        for axis, key in (1, "h"), (2, "w"):
            if data.shape[axis] > 1:
                source = at[axis] * (data.shape[axis] - 1) // max(config[key] - 1, 1)
                yield data.take([source], axis), {**config, key: 1}
    if part.size < data.size:
        yield part, config


def _fewer_channels(data: Array, config: Config) -> _Inputs:
    for gone in range(config["channels"]):
        rest = {
            key: [*config[key][:gone], *config[key][gone + 1 :], 0.0] for key in ("mean", "std")
        }
        yield np.delete(data, gone, axis=-1), {**rest, "channels": config["channels"] - 1}


def _fewer_elements(call: str, data: Array) -> Iterator[Array]:
    if call == NMS.symbol and data.size % BOX_FIELDS == 0:
        boxes = data.reshape(-1, BOX_FIELDS)
        if boxes.shape != data.shape:
            yield boxes
        if len(boxes) > 1:
            yield from (
                fewer.reshape(-1) if data.ndim == 1 else fewer for fewer in shorter(boxes, 0)
            )
        return
    if data.ndim > 1 and call not in (RESIZE.symbol, NORMALIZE.symbol, MFCC.symbol):
        yield data.reshape(-1)
    for axis in np.argsort(data.shape)[::-1]:
        if data.shape[axis] > 1:
            yield from shorter(data, int(axis))
