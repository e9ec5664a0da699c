"""A case for people: in words, as stand-alone C, and as files that a vendor can run."""

import io
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from npucheck.apis.tflite._cases import Job, departure_in, is_only_loaded, job_of, with_settings
from npucheck.apis.tflite._converter import ConversionError
from npucheck.apis.tflite._profile import Profile
from npucheck.apis.tflite._views import View, bytes_of, views_of
from npucheck.apis.tflite.models._graph import Layer, Tensor, UncheckableError
from npucheck.apis.tflite.models._numerics import CLOSE, VARIANTS
from npucheck.apis.tflite.models._reference import simulate
from npucheck.cases._c_text import c_array, c_check
from npucheck.core._case import Array, Case
from npucheck.core._judgement import Violation
from npucheck.core._words import Size

_VALUES_SHOWN, _SCALES_SHOWN, _LAYERS_SHOWN = 16, 4, 10
_AMPLE_ARENA = 1 << 22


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


def c_parts(cases: Sequence[Case], violation: Violation, profile: Profile) -> tuple[str, str]:
    data = ['#include "npucheck_runtime.h"', _HELPERS]
    body = []
    for number, case in enumerate(cases):
        for run in range(1 + (case.repeat and case is cases[-1])):
            shown = violation if case is cases[-1] else None
            with suppress(ConversionError):
                body += _c_run(f"case{number}_{run}", case, shown, profile, data)
    return "\n".join(data), "\n".join(body)


_HELPERS = """
__attribute__((weak)) void npucheck_runtime_unload(void);
__attribute__((weak)) void npucheck_runtime_guard_tensors(void);
__attribute__((weak)) size_t npucheck_runtime_guards_changed(void);
"""


def _c_run(
    name: str, case: Case, violation: Violation | None, profile: Profile, data: list[str]
) -> list[str]:
    """The model as it is, and then with its inner tensors as outputs. Adds arrays to `data`."""
    job = job_of(case)
    views = views_of(job.content, job.model, [float("inf")], profile.converter)
    chosen = [views.plain, *(views.splits[0] if views.splits and not is_only_loaded(case) else ())]
    wrong = departure_in(violation) if violation else None
    telling = chosen[0] if wrong and wrong.layer is None else chosen[-1]
    lines = []
    for number, view in enumerate(chosen):
        own = with_settings(
            case,
            arena=case.args.get("arena") if view is chosen[0] else None,
            guarded=case.args.get("guarded") if view is chosen[-1] else None,
        )
        content = views.content[view.start : view.start + view.size]
        shown = violation if view is telling or not wrong else None
        lines += _c_view(f"{name}_{number}", own, content, view, shown, data)
    return lines


def _c_view(
    name: str, case: Case, content: bytes, view: View, violation: Violation | None, data: list[str]
) -> list[str]:
    """A refusal ends it, and is a failure only if it was the failure."""
    job, message = job_of(case), violation.message if violation else ""
    data.append(c_array(f"{name}_model", np.frombuffer(content, np.uint8)))
    arena = case.args.get("arena", _AMPLE_ARENA)
    guarded = "npucheck_runtime_guard_tensors && npucheck_runtime_guards_changed"
    lines = ["{", "    int status;", "    reset();"]
    if case.args.get("guarded"):
        lines.append(f"    if ({guarded}) npucheck_runtime_guard_tensors();")
    lines += [
        f"    status = npucheck_runtime_load(read_only({name}_model, {len(content)}), "
        f"{len(content)},",
        f"                                   filled(garbage, {arena}), {arena});",
    ]
    for number in range(0 if is_only_loaded(case) else job.invokes):
        lines += _c_invoke(f"{name}_{number}", job, view, number, violation, data)
    if case.args.get("guarded"):
        lines.append(
            f"    CHECK(status || !({guarded}) || !npucheck_runtime_guards_changed(), "
            '"%s", "a write beside a tensor");'
        )
    if message.startswith(("refused", "the invoke succeeded")):
        lines.append('    CHECK(!status, "status %d", status);')
    return [
        *lines,
        "    if (npucheck_runtime_unload) npucheck_runtime_unload();",
        "    (void)status;",
        "}",
    ]


def _c_invoke(
    name: str, job: Job, view: View, number: int, violation: Violation | None, data: list[str]
) -> list[str]:
    lines = []
    for place, array in enumerate(job.inputs):
        own = np.atleast_1d(array[number])
        data.append(c_array(f"{name}_in{place}", own.view(np.uint8) if own.dtype == bool else own))
        call = f"npucheck_runtime_set_input({place}, {name}_in{place}, {own.nbytes})"
        lines.append(f"    status = status ? status : {call};")
    lines.append("    status = status ? status : npucheck_runtime_invoke();")
    for place, tensor in enumerate(view.outputs):
        out, length = f"{name}_out{place}", bytes_of(tensor)
        lines.append(f"    void *{out} = filled(0xCD, {length});")
        lines.append(
            f"    status = status ? status : npucheck_runtime_get_output({place}, {out}, {length});"
        )
        if violation and violation.difference and _wrong_one(job, violation) == (tensor, number):
            lines.append(f"    if (!status) {c_check(violation.difference, out)}")
    return lines


def _wrong_one(job: Job, violation: Violation) -> tuple[Tensor, int] | None:
    """The tensor and the invoke that the judge's message names."""
    if not (wrong := departure_in(violation)):
        return None
    owner = job.model if wrong.layer is None else job.model.layers[wrong.layer]
    return owner.outputs[wrong.output], wrong.invoke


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
