"""A case as calls of the binding: one for the model itself, and one for each further view."""

import math
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npucheck.apis.tflite._cases import Job, is_only_loaded, job_of
from npucheck.apis.tflite._converter import ConversionError
from npucheck.apis.tflite._files import read_content
from npucheck.apis.tflite._profile import Profile, load_profile
from npucheck.apis.tflite._requirements import MODEL_CALL, SYMBOLS
from npucheck.apis.tflite._views import View, Views, bytes_of, computed_tensors, views_of
from npucheck.apis.tflite.models._graph import Model, Tensor
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.cases._c_text import c_bytes
from npucheck.core._case import Array, Case, Result
from npucheck.core._client import AdapterSource, Client
from npucheck.core._errors import SetupError
from npucheck.wire._calls import Buffer, Call, Reply

OUT_OF_MEMORY = 2
# Its place among the buffers of a call.
ARENA = 1
GUARDED_TENSOR = "a tensor or a scratch buffer in the arena"
CONVERSION = "the converter"

_RUN, _DESCRIBE_FLASH = range(2)
_STEPS = ("load", "set_input", "invoke", "get_output")
_OUTPUTS, _REASON = 3, 4
_ALIGNMENT, _TENSOR_ALIGNMENT = 16, 8
_REASON_BYTES = 200
_LARGEST_IN_RAM = 4 << 10
# The most bytes of outputs in one view. The first split that fits the target is taken.
_SPLITS = (math.inf, 128 << 10, 32 << 10, 4 << 10)
# What a runtime may take besides the tensors, at the least and for each layer.
_BOOKKEEPING, _BOOKKEEPING_FOR_A_LAYER = 3 << 10, 1 << 10
_SOURCE_PLACE = re.compile(r"\S*/(?=[\w.]+:\d+)")


class Outcome(NamedTuple):
    """The words of a reply."""

    step: int
    status: int
    invokes: int
    arena_used: int
    guards_changed: int


class RuntimeClient(Client[Profile]):
    _name = "tflite"
    _symbols = SYMBOLS
    _optional_symbols = tuple(
        f"npucheck_runtime_{name}"
        for name in ("unload", "reason", "arena_used", "guard_tensors", "guards_changed")
    )
    # The size and the checksum of what the agent has in flash.
    _in_flash = (0, 0)

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return load_profile(table, folder)

    @classmethod
    def _adapter(cls, profile: Profile) -> AdapterSource | None:
        return profile.adapter.source() if profile.adapter else None

    @classmethod
    def _binding_defines(cls, profile: Profile) -> list[str]:
        if not (content := _for_flash(profile)):
            return []
        return [
            f"NPUCHECK_FLASH_BYTES={len(content)}",
            f"NPUCHECK_FLASH_CRC={zlib.crc32(content)}u",
        ]

    @classmethod
    def _binding_data(cls, profile: Profile) -> dict[str, str]:
        content = _for_flash(profile)
        return {"tflite-model.c": c_bytes("npucheck_flash_model", content)} if content else {}

    def _settle(self) -> None:
        size, crc = self._ask_binding(Call(_DESCRIBE_FLASH)).words
        self._in_flash = size, crc & 0xFFFFFFFF

    def _describe_profile(self) -> dict[str, Any]:
        return self.profile.described()

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        return {}

    def _encode(self, case: Case) -> list[Call]:
        job = job_of(case)
        try:
            views = self._views(case, job)
        except ConversionError:
            return [Call(_DESCRIBE_FLASH)]
        chosen = self._chosen(case, job, views)
        is_guarded = case.args.get("guarded", False)
        # A model with further views is left to the runtime's own plan of memory.
        return [
            self._call(case, job, views.content, view, is_guarded and view is chosen[-1])
            for view in chosen
        ]

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        job = job_of(case)
        try:
            views = self._chosen(case, job, self._views(case, job))
        except ConversionError as error:
            return {"refused": {"step": CONVERSION, "status": 1, "reason": _line(str(error))}}
        outcomes = [Outcome(*reply.words) for reply in replies]
        result: Result = {"arena_used": outcomes[0].arena_used}
        if any(each.guards_changed for each in outcomes):
            result["overrun"] = [GUARDED_TENSOR]
        shown: dict[Tensor, Array] = {}
        for view, reply, outcome in zip(views, replies, outcomes, strict=True):
            if outcome.status:
                return result | {"refused": refusal_in(reply)}
            arrays = _unpacked(reply.buffers[_OUTPUTS], view.outputs, _invokes(case, job))
            if "outputs" in result:
                shown.update(zip(view.outputs, arrays, strict=True))
            else:
                result["outputs"] = arrays
        if shown:
            result["inner"] = [shown[tensor] for tensor in computed_tensors(job.model)]
        return result

    def _views(self, case: Case, job: Job) -> Views:
        """Raises ConversionError."""
        if job.views is None:
            splits = _SPLITS if case.call == MODEL_CALL else _SPLITS[:1]
            try:
                job.views = views_of(job.content, job.model, splits, self.profile.converter)
            except ConversionError as error:
                job.views = error
        if isinstance(job.views, ConversionError):
            raise job.views
        return job.views

    def _chosen(self, case: Case, job: Job, views: Views) -> list[View]:
        if not views.splits or is_only_loaded(case) or "only" in case.args:
            return [views.plain]
        room = self._hello.arena_size - sum(each.nbytes for each in job.inputs)
        room -= 0 if self._is_in_flash(views.content) else len(views.content)
        room -= _least_arena(job.model) + _BOOKKEEPING_FOR_A_LAYER * len(job.model.layers)

        def fits(view: View) -> bool:
            return sum(map(bytes_of, view.outputs)) * (job.invokes + 1) <= room

        split = next((each for each in views.splits if all(map(fits, each))), views.splits[-1])
        return [views.plain, *split]

    def _is_in_flash(self, content: bytes) -> bool:
        size, crc = self._in_flash
        return len(content) == size and zlib.crc32(content) == crc

    def _call(self, case: Case, job: Job, content: bytes, view: View, is_guarded: bool) -> Call:
        invokes, tensors = _invokes(case, job), (*job.model.inputs, *view.outputs)
        sizes = list(map(bytes_of, tensors))
        pieces = [struct.pack(f"<{len(sizes)}I", *sizes)]
        pieces += [each[number].tobytes() for number in range(invokes) for each in job.inputs]
        inputs = b"".join([piece.ljust(_padded(len(piece)), b"\0") for piece in pieces])
        returned = sum(map(_padded, sizes[len(job.inputs) :])) * invokes
        in_flash = self._is_in_flash(content)
        model = b"" if in_flash else content[view.start : view.start + view.size]
        arena = Buffer.scratch("the arena", 0, fill=case.placement.garbage, align=_ALIGNMENT)
        call = Call(
            _RUN,
            (
                *(in_flash, view.start if in_flash else 0, view.size, is_guarded, invokes),
                *(len(job.inputs), len(view.outputs)),
            ),
            [
                Buffer.input("the model", model, align=_ALIGNMENT),
                arena,
                Buffer.input("the inputs", inputs, align=_ALIGNMENT),
                Buffer.output("the outputs", returned, align=_ALIGNMENT),
                Buffer.output("the reason", _REASON_BYTES),
            ],
        )
        if view.outputs is job.model.outputs and "arena" in case.args:
            arena.size = case.args["arena"]
        else:
            room = self._hello.arena_size - call.memory
            ample = room if case.call == MODEL_CALL else self._ample_arena(job, view.size)
            size = ample if ample < room else max(_least_arena(job.model), room)
            arena.size = size // _ALIGNMENT * _ALIGNMENT
        return call

    def _ample_arena(self, job: Job, model_size: int) -> int:
        """Room for every tensor at once, for sums of 64 bits and for weights that are unpacked."""
        layers = job.model.layers
        elements = sum([each.size for layer in layers for each in layer.outputs])
        tensors = sum([each[0].nbytes for each in job.inputs]) + 24 * elements
        bookkeeping = _BOOKKEEPING + _BOOKKEEPING_FOR_A_LAYER * len(layers)
        return 2 * tensors + 6 * model_size + bookkeeping + self.profile.spare_arena


def refusal_in(reply: Reply) -> Result:
    outcome, reason = Outcome(*reply.words), reply.buffers[_REASON].decode(errors="replace")
    step = _STEPS[outcome.step % len(_STEPS)]
    return {"step": step, "status": outcome.status, "reason": _line(reason)}


def _least_arena(model: Model) -> int:
    """With less than this, a refusal would say more about the target than about the runtime."""
    return _BOOKKEEPING + max(
        sum(
            [
                bytes_of(each)
                for each in (*layer.inputs, *layer.outputs)
                if each and each.data is None
            ]
        )
        for layer in model.layers
    )


def _invokes(case: Case, job: Job) -> int:
    return 0 if is_only_loaded(case) else job.invokes


def _padded(size: int) -> int:
    return size + -size % _TENSOR_ALIGNMENT


def _unpacked(data: bytes, tensors: Sequence[Tensor], invokes: int) -> list[Array]:
    """Each with a first dimension for the invokes. A bool is kept as the byte that it is."""
    sizes = list(map(bytes_of, tensors))
    rows = np.frombuffer(data, np.uint8).reshape(invokes, sum(map(_padded, sizes)))
    arrays, start = [], 0
    for tensor, size in zip(tensors, sizes, strict=True):
        dtype = "uint8" if tensor.dtype == "bool" else tensor.dtype
        own = rows[:, start : start + size].copy()
        arrays.append(own.view(dtype).reshape(invokes, *tensor.shape))
        start += _padded(size)
    return arrays


def _line(reason: str) -> str:
    """The first, without the folders of a source file that it names."""
    return _SOURCE_PLACE.sub("", reason.strip().partition("\n")[0]).strip()[:_REASON_BYTES]


def _for_flash(profile: Profile) -> bytes | None:
    """Raises SetupError."""
    if profile.model is None:
        return None
    content = read_content(profile.model)
    try:
        views = views_of(
            content, parse_model(content, profile.model.name), _SPLITS, profile.converter
        )
    except ConversionError as error:
        raise SetupError(f"{profile.model.name}: the converter refused it: {error}") from None
    return views.content if len(content) > _LARGEST_IN_RAM else None
