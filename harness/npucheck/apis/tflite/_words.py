"""A case for people: in words, and as files that a vendor can run."""

import io
from contextlib import suppress

import numpy as np

from npucheck.apis.tflite._cases import job_of
from npucheck.apis.tflite._profile import Profile
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import CLOSE, VARIANTS
from npucheck.apis.tflite.models._reference import simulate
from npucheck.core._case import Array, Case
from npucheck.core._words import Size

_VALUES_SHOWN, _SCALES_SHOWN, _LAYERS_SHOWN = 16, 4, 10


def describe(case: Case) -> list[str]:
    job = job_of(case)
    fed = dict(zip(job.model.inputs, job.inputs, strict=True))
    made = {each: layer.index for layer in job.model.layers for each in layer.outputs}
    lines = [_layer_in_words(layer, fed, made) for layer in job.model.layers[:_LAYERS_SHOWN]]
    if len(job.model.layers) > _LAYERS_SHOWN:
        lines.append(f"and {len(job.model.layers) - _LAYERS_SHOWN} more layers")
    if "arena" in case.args:
        lines[-1] += f", in an arena of {case.args['arena']} bytes"
    if job.unusual:
        lines[-1] += f". No converter emits that: {job.unusual}"
    return lines


def size(case: Case) -> Size:
    job = job_of(case)
    used = {each for layer in job.model.layers for each in layer.inputs if each}
    constants = sum(each.size for each in used if each.data is not None)
    return constants + sum(each.size for each in job.inputs), "elements"


def attachments(case: Case, profile: Profile) -> dict[str, bytes]:
    """The model, and an archive of `input0`, `expected0` and so on, by invoke."""
    job = job_of(case)
    arrays = {f"input{place}": array for place, array in enumerate(job.inputs)}
    with suppress(UncheckableError):
        invokes = list(simulate(job.model, job.inputs, CLOSE if profile.is_close else VARIANTS[0]))
        for place, tensor in enumerate(job.model.outputs):
            if tensor in invokes[0]:
                arrays[f"expected{place}"] = np.stack([known[tensor] for known in invokes])
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    return {".tflite": job.content, ".npz": archive.getvalue()}


def _layer_in_words(layer: Layer, fed: dict[Tensor, Array], made: dict[Tensor, int]) -> str:
    def operand(tensor: Tensor | None) -> str:
        if tensor is None:
            return "none"
        if tensor in made:
            return f"layer {made[tensor]}'s {tensor.dtype}{list(tensor.shape)}"
        if tensor.data is None and tensor not in fed:
            return f"state {_form(tensor)}"
        values = fed[tensor] if tensor.data is None else tensor.array
        kind = "" if tensor in fed else "const "
        most = _VALUES_SHOWN if values.size <= _VALUES_SHOWN else _VALUES_SHOWN // 4
        return f"{kind}{_form(tensor)} {{{_some(values, most)}}}"

    options = [f"{name}={value}" for name, value in layer.options.items()]
    parts = ", ".join([*map(operand, layer.inputs), *options])
    return f"{layer.operator}({parts}) -> {', '.join(map(_form, layer.outputs))}"


def _form(tensor: Tensor) -> str:
    form = f"{tensor.dtype}{list(tensor.shape)}"
    if not tensor.is_quantized:
        return form
    zero = f", zero point {tensor.zero_point}" if tensor.zero_point else ""
    return f"{form} (scale {_some(tensor.scales, _SCALES_SHOWN)}{zero})"


def _some(values: Array, most: int) -> str:
    return ", ".join(map(str, values.flat[:most])) + (", ..." if values.size > most else "")
