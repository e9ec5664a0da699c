"""Calls to Ascend's aclnnMaxPool2dWithMask on a device."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from npucheck.apis.mask import _layouts
from npucheck.apis.mask._call import DEVICE_ALIGNMENT, INT_ARRAYS, MaskCall, call_of
from npucheck.apis.mask._codes import DATA_TYPES, FORMATS, STATUS_CODES, status_name
from npucheck.apis.mask._geometry import Pooling, narrowed
from npucheck.apis.mask._profile import Layout, Product, Profile
from npucheck.apis.mask._refusals import refusals
from npucheck.apis.mask._requirements import CALL, SCOPE
from npucheck.core._case import OVERRUN_AT, Array, Case, Result
from npucheck.core._client import Client
from npucheck.core._errors import BenchError, SetupError
from npucheck.core._validation import Table, parse
from npucheck.wire._calls import Buffer, Call, Reply
from npucheck.wire._recipes import packed

_DESTROY_EXECUTOR = "aclDestroyAclOpExecutor"

# These follow the enums of the binding.
_ALONE, _AMONG_OTHERS = range(2)
_OTHER_BYTES = 384
_GUARDED = ("self", "out", "indices", "workspace")
_ENDINGS = {"run": 0, "null-workspace": 1, "null-executor": 2, "destroy": 3}
_SUPPORT = (
    "",
    "aclCreateTensor",
    "aclCreateIntArray",
    f"aclDestroyTensor, aclDestroyIntArray or {_DESTROY_EXECUTOR}",
    "aclrtMemcpy",
    "aclrtFree",
    "aclrtCreateStream or aclrtDestroyStream",
    "aclInit",
    "aclrtSetDevice(0)",
    "aclrtMalloc",
    "aclrtSynchronizeStream",
)
_DEVICE_MEMORY = ("aclrtMalloc", "aclrtMemcpy", "aclrtFree")
_ONLY_IN_CANN = "aclrtGetSocName"
_WORKSPACE_GUARDS = 3 * 64
_UNSET = 2**64 - 1

# Room in the workspace for two widened copies of self and out.
_WORKSPACE_PER_ELEMENT = 16


class _Finding(IntEnum):
    PHASE1_CALLED = 1 << 4
    PHASE2_CALLED = 1 << 5
    EXECUTOR_SET = 1 << 6
    NO_ROOM = 1 << 7
    OUTPUTS_CHANGED = 1 << 8
    NO_DEVICE = 1 << 9


class _ProfileTable(Table):
    product: Product = Profile.product
    mask_layout: Layout | None = None
    workspace_bytes: Annotated[int, Field(ge=0, lt=2**31)] = Profile.workspace_bytes
    padded_memory: bool | None = None


class MaskClient(Client[Profile]):
    """Both phases, with the descriptors and the memory that they need."""

    _name = "mask"
    _needs_our_headers = True
    _symbols = SCOPE.needs
    _optional_symbols = (
        _DESTROY_EXECUTOR,
        "aclInit",
        "aclrtSetDevice",
        "aclrtCreateStream",
        "aclrtSynchronizeStream",
        "aclrtDestroyStream",
        *_DEVICE_MEMORY,
        _ONLY_IN_CANN,
    )

    def max_pool2d_with_mask(
        self,
        x: Array,
        kernel_size: Sequence[int],
        stride: Sequence[int] = (),
        padding: Sequence[int] = (0,),
        dilation: Sequence[int] = (1,),
        *,
        ceil_mode: bool = False,
    ) -> Result:
        """Pool `x`, which is (N, C, H, W) or (C, H, W), into outputs of the inferred shapes.

        The result has `status`. After a success it also has `workspaceSize`, `out` and, unless the
        layout is opaque, `indices`, in which every bit that has no meaning is zero.
        """
        arrays = zip(INT_ARRAYS, (kernel_size, stride, padding, dilation), strict=True)
        args = {name: [*map(operator.index, values)] for name, values in arrays}
        return self._run(Case(CALL, {"self": x, **args, "ceilMode": bool(ceil_mode)}))

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return Profile(**dict(parse(_ProfileTable, table)))

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        defines = [] if profile.product == "a2" else [f"MASK_PRODUCT_{profile.product.upper()}"]
        if profile.mask_layout in ("argmax32", "bits"):
            defines.append(f"MASK_LAYOUT_{profile.mask_layout.upper()}")
        return defines

    @classmethod
    def _binding_defines(cls, profile: Profile) -> list[str]:
        chosen = profile.padded_memory
        return [] if chosen is None else [f"NPUCHECK_MASK_PADDED={int(chosen)}"]

    def _settle(self) -> None:
        symbols = self._hello.symbols
        if self.profile.padded_memory is None:
            self.profile = replace(self.profile, padded_memory=_ONLY_IN_CANN in symbols)
        elif self.profile.padded_memory and not symbols.issuperset(_DEVICE_MEMORY):
            raise SetupError(
                f"profile.mask: padded_memory needs {', '.join(_DEVICE_MEMORY)} on this target. "
                "Add a runtime to the sources, such as the sample's runtime.c."
            )

    def _needs(self, case: Case) -> Sequence[str]:
        calls = [case.args.get("earlier", {}), *case.args.get("among", {}).get("others", ())]
        destroys = any(each.get("phase2") == "destroy" for each in calls)
        return (*SCOPE.needs, _DESTROY_EXECUTOR) if destroys else SCOPE.needs

    def _statuses(self) -> list[int]:
        return list(STATUS_CODES.values())

    def _encode(self, case: Case) -> list[Call]:
        call = call_of(case)
        valid = not refusals(call, self.profile)
        layout = self.profile.layout(call.geometry) if valid else "opaque"
        parameters = [
            *_layouts.meaningful_rows(call.geometry, layout),
            case.fence == "start",
            call.geometry.ceil_mode,
            "workspaceSize" in call.nulls,
            "executor" in call.nulls,
            call.earlier_count if valid else 0,
            _ENDINGS[call.earlier_phase2],
            _ENDINGS[call.phase2 if valid else "destroy"],  # An invalid call is never run.
            *_descriptors(call),
        ]
        others = call.others if valid else []
        company = []
        if others:
            parameters += [len(others), *self._others(others), *call.order]
            sizes = [size for other in others for size in _tensor_bytes(other)]
            size = len(others) * _OTHER_BYTES + sum(
                size + -size % DEVICE_ALIGNMENT for size in sizes
            )
            company = [
                Buffer.scratch(
                    "the other calls' tensors", size, fill=call.fill, align=DEVICE_ALIGNMENT
                )
            ]
        workspace = Buffer.scratch("workspace", 0, fill=call.fill, align=DEVICE_ALIGNMENT)
        request = Call(
            operation=_AMONG_OTHERS if others else _ALONE,
            buffers=[
                Buffer.input(
                    "self", call.input.stored(call.values).tobytes(), align=DEVICE_ALIGNMENT
                ),
                Buffer.output(
                    "out", call.out.storage_bytes, fill=call.fill, align=DEVICE_ALIGNMENT
                ),
                Buffer.output(
                    "indices", call.indices.storage_bytes, fill=call.fill, align=DEVICE_ALIGNMENT
                ),
                workspace,
                Buffer.input("the parameters", packed(parameters), align=1),
                *company,
            ],
        )
        if valid:
            elements = max(each.input.size + each.out.size for each in (call, *others))
            wanted = self.profile.workspace_bytes + _WORKSPACE_PER_ELEMENT * elements
            spare = self._hello.arena_size - request.memory
            workspace.size = max(0, min(wanted + _WORKSPACE_GUARDS, spare))
        return [request]

    def _abridge(self, case: Case, calls: Sequence[Call]) -> bool:
        call, (source, out, indices, *_) = call_of(case), calls[0].buffers
        geometry, layout = call.geometry, self.profile.layout(call.geometry)
        if not call.input.is_view or (
            call.input.size <= call.input.storage and call.values.ndim < 5
        ):
            source.abridge(call.values, call.input.around())
        if refusals(call, self.profile) or not geometry.planes:
            out.most_used = indices.most_used = 0
            return True
        narrows = self.profile.narrows(call.input.dtype)
        pooling = Pooling(narrowed(call.values) if narrows else call.values, geometry)
        maxima = pooling.maxima.astype(call.values.dtype).reshape(geometry.out_shape)
        out.expect(call.out.stored(maxima, call.fill).tobytes())
        indices.most_used = math.prod(_layouts.meaningful_rows(geometry, layout)[:2])
        if layout != "opaque":
            indices.expect(_layouts.meaningful_bytes(pooling.positions, geometry, layout))
        return True

    def _others(self, others: Sequence[MaskCall]) -> Iterator[int]:
        for other in others:
            ending = _ENDINGS["destroy" if refusals(other, self.profile) else other.phase2]
            yield from (
                *_tensor_bytes(other),
                ending,
                other.geometry.ceil_mode,
                *_descriptors(other),
            )

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        (reply,) = replies
        findings, status, phase2_status, size_low, size_high, overrun_at, *executors = reply.words
        if findings & _Finding.NO_DEVICE:
            function = _SUPPORT[findings >> 16 & 0xFF] or "aclInit or aclrtSetDevice(0)"
            raise BenchError(
                f"the runtime does not work: {function} gave {status} before any test. On a card, "
                "check that the Ascend driver is loaded and that ASCEND_RT_VISIBLE_DEVICES names "
                "one that you may use."
            )
        result = _troubles(findings)
        if len(result.get("overrun", ())) == 1:
            result[OVERRUN_AT] = overrun_at
        if executors:
            (result["otherExecutors"],) = executors
        if not findings & _Finding.PHASE1_CALLED:
            return result
        result["status"] = status_name(status)
        if status:
            return result | {"outputsChanged": bool(findings & _Finding.OUTPUTS_CHANGED)}
        size = (size_high << 32 | size_low & 0xFFFFFFFF) & _UNSET
        unset = {"workspaceSize": size == _UNSET, "executor": not findings & _Finding.EXECUTOR_SET}
        if any(unset.values()):
            return result | {"unset": [name for name in unset if unset[name]]}
        result["workspaceSize"] = size
        if not findings & _Finding.PHASE2_CALLED:
            return result
        if phase2_status:
            return result | {"phase2Status": status_name(phase2_status)}
        return result | self._outputs(call_of(case), reply, findings >> 24 & 0xFF)

    def _outputs(self, call: MaskCall, reply: Reply, fill: int) -> Result:
        storage = np.frombuffer(reply.buffers[1], call.values.dtype)
        result: Result = {"out": call.out.within(storage).copy()}
        if call.out.storage > call.out.size:
            blank = np.full(storage.nbytes, fill, np.uint8).view(storage.dtype)
            call.out.within(blank)[...] = result["out"]
            result["gapsChanged"] = blank.tobytes() != reply.buffers[1]
        layout = self.profile.layout(call.geometry)
        if layout != "opaque":
            result["indices"] = _layouts.from_meaningful(reply.buffers[2], call.geometry, layout)
        return result

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        x = (np.arange(4 * 16 * 16, dtype=np.float32) * 37 % 101 - 50).reshape(1, 4, 16, 16)
        window = {"kernelSize": [2, 2], "stride": [2, 2], "padding": [0, 0], "dilation": [1, 1]}
        case = Case(CALL, {"self": x, **window, "ceilMode": False})
        return {CALL: ("both phases, 1x4x16x16 FLOAT, 2x2 windows", case)}


def _troubles(findings: int) -> Result:
    result: Result = {}
    if findings & 0xF:
        result["overrun"] = [name for bit, name in enumerate(_GUARDED) if findings >> bit & 1]
    if findings & _Finding.NO_ROOM:
        result["noRoom"] = True
    if failed := findings >> 16 & 0xFF:
        result["supportFailed"] = _SUPPORT[failed]
    return result


def _tensor_bytes(call: MaskCall) -> list[int]:
    return [tensor.storage_bytes for tensor in (call.input, call.out, call.indices)]


def _descriptors(call: MaskCall) -> list[int]:
    numbers: list[int] = []
    for name in INT_ARRAYS:
        values = call.args[name]
        numbers += [-1] if values is None else [len(values), *values]
    for name, tensor in (("self", call.input), ("out", call.out), ("indices", call.indices)):
        if name in call.nulls:
            numbers.append(-1)
            continue
        for values in (tensor.shape, tensor.strides, tensor.storage_shape):
            numbers += [len(values), *values]
        numbers += [DATA_TYPES[tensor.dtype][1], FORMATS[tensor.format], tensor.offset]
    return numbers
