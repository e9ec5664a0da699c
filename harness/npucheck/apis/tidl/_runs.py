"""The runtime's part: from what a case asks for and what a layer declares, to two buffers.

A case holds only requests, so it still replays after the layer's parameters have been fixed.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.tidl._geometry import PaddedGeometry
from npucheck.core._case import Array, Case, once_per_case
from npucheck.wire._recipes import Box, Layer, all_bytes

TABLE_CALL = "npucheck_tidl_layers"
PARAMS_CALL = "sTIDL_CustomParams_t"
PROCESS_CALL = "TIDL_customLayerProcess"

PADS = ("padW", "padH")
FLAGS = ("memOverlapType", "doesLayerChangePadding", "doesLayerFillOutXPadding")
FIELDS = ("customLayerType", *PADS, *FLAGS, "rsvdPassThrough")
# Only TI's later struct has it, and `params` hold it only where it is 1.
FORCED = "forceInPlace"

DEFAULT_FILL = 0x55
DEFAULT_PASS_THROUGH = 0x1A40


class LayerRun(NamedTuple):
    """One call of a layer. `beyond` and `fill` are bytes, for the input and for the output."""

    source: PaddedGeometry
    target: PaddedGeometry
    beyond: int
    fill: int
    in_place: bool


def layouts(case: Case) -> Sequence[Mapping[str, Any]]:
    asked: Sequence[Mapping[str, Any]] = case.args.get("layouts", ({},))
    return asked


def declared_padding(params: Mapping[str, int]) -> tuple[int, int]:
    return max(0, params["padH"]), max(0, params["padW"])


@once_per_case
def plan(case: Case, params: Mapping[str, int], output_shape: Sequence[int]) -> list[LayerRun]:
    shape = case.args["input"].shape
    least_h, least_w = declared_padding(params)
    runs = []
    for layout in layouts(case):
        # A buffer gets the most padding that any of its consumers asks for.
        pad_h, pad_w = layout.get("pad", (0, 0))
        pad = output_pad = max(pad_h, least_h), max(pad_w, least_w)
        extra, output_extra = layout.get("extra_pitch", (0, 0))
        gap, output_gap = layout.get("extra_batch_pitch", (0, 0))
        in_place = layout.get("in_place", False) and params["memOverlapType"] == 1
        in_place = in_place or params.get(FORCED) == 1
        if in_place:
            output_extra, output_gap = extra, gap
        elif params["doesLayerChangePadding"] == 1:
            output_pad = layout.get("output_pad", pad)
        runs.append(
            LayerRun(
                PaddedGeometry.of(shape, pad[0], pad[1], extra, gap),
                PaddedGeometry.of(
                    output_shape, output_pad[0], output_pad[1], output_extra, output_gap
                ),
                layout.get("beyond", 0),
                layout.get("fill", DEFAULT_FILL),
                in_place,
            )
        )
    return runs


def input_buffer(run: LayerRun, tensor: Array, params: Mapping[str, int]) -> Array:
    """Zero as far as the layer declared that it reads, and the `beyond` byte further out."""
    if not run.beyond:
        return run.source.pack(tensor)
    buffer = np.full(run.source.size * tensor.itemsize, run.beyond, np.uint8).view(tensor.dtype)
    run.source.surroundings(buffer, *declared_padding(params))[...] = 0
    run.source.active(buffer)[...] = tensor
    return buffer


def around_the_input(
    run: LayerRun, dtype: np.dtype[Any], params: Mapping[str, int]
) -> list[Layer | Box]:
    """The part of a recipe for `input_buffer` that comes before the tensor."""
    zeros = run.source.box(*declared_padding(params)), all_bytes(0, dtype)
    return [all_bytes(run.beyond, dtype), *(zeros if run.beyond else ()), run.source.box(0, 0)]


def owes_x_padding(run: LayerRun, params: Mapping[str, int]) -> bool:
    """A layer may copy its x cells from the input's, so garbage there excuses it."""
    return params["doesLayerFillOutXPadding"] == 1 and run.target.pad_w > 0 and not run.beyond


def as_tidl_leaves_it(buffer: Array, run: LayerRun, params: Mapping[str, int]) -> Array:
    """A copy of an output buffer with every cell zeroed that is not the layer's to write."""
    after, rows = np.zeros(len(buffer), buffer.dtype), run.target.rows
    with_x_cells = owes_x_padding(run, params)
    rows(after, with_x_cells=with_x_cells)[...] = rows(buffer, with_x_cells=with_x_cells)
    return after
