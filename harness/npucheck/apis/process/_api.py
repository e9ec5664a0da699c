"""The nine processors of syn_process.h, declared."""

from dataclasses import replace
from typing import Any

import numpy as np

from npucheck.apis.process._client import ProcessClient
from npucheck.apis.process._configs import CONFIGS
from npucheck.apis.process._drawing import AXES, STEERING
from npucheck.apis.process._judge import POINTERS, StageJudge
from npucheck.apis.process._nms import Nms
from npucheck.apis.process._ranking import RECORD, Ranking
from npucheck.apis.process._requirements import DEQUANTIZE, EXACT, QUANTIZE, RESIZE
from npucheck.apis.process._stage import DTYPES, MAX_WORK, Stage
from npucheck.apis.process._stages import STAGES
from npucheck.kernel import Constant, Family, Scalar, Status, Struct
from npucheck.kernel._api import declare_api
from npucheck.kernel._arguments import Unless
from npucheck.kernel._descriptors import AnyInput, Descriptor, Room
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._keys import Keys, Named, Present
from npucheck.search._dice import Dice
from npucheck.search._formula import Values

TENSOR = Descriptor(
    "syn_tensor_t",
    {dtype: f"SYN_NPU_DTYPE_{dtype.name.upper()}" for dtype in DTYPES},
    unset="SYN_NPU_DTYPE_FLOAT16",
    axes=AXES,
    others={"lifetime": Constant("SYN_MEM_EPHEMERAL")},
)
INPUT = AnyInput("in", TENSOR)

_STAGE = Family(
    header=[f"synaptic/syn_{name}.h" for name in ("infer", "mem", "process")],
    axes=dict.fromkeys(AXES, range(MAX_WORK + 1)),
    derive=TENSOR.derive,
    returns=Status(errno=True),
    reference=None,
    judge=StageJudge,
    unpassed=[
        Scalar("missing", "uint8_t", 0, len(POINTERS)),
        Scalar("has_config", "bool"),
        Scalar("rank", "uint8_t", 1, len(AXES)),
        # The bytes of capacity beyond what the call needs.
        Scalar("spare", "int64_t", -(2**32), 2**32),
    ],
)


def _is_missing(pointer: str) -> str:
    return f"missing == {POINTERS.index(pointer) + 1}"


def _declared(stage: type[Stage]) -> Kernel:
    scope = stage.scope
    members: dict[str, Any] = CONFIGS[scope.symbol]
    names = {
        key: [each.name for each in member] if isinstance(member, list) else member.name
        for key, member in members.items()
    }

    def needed(values: Values) -> int:
        call = stage(INPUT.array(values), values)
        call.require_bounded()
        if isinstance(call, Nms) and values["has_config"] and "_notes" in values:
            values["_notes"]["stage"] = call  # It has the answer now, which the judge will want.
        return call.needed

    def infer(values: Values) -> Values:
        return {"spare": values["capacity"] - needed(values)}

    records = ("classifications", RECORD) if issubclass(stage, Ranking) else None
    output = Room("out", "capacity", TENSOR, 1 if scope in (RESIZE, QUANTIZE) else 4, records)
    config = Struct(scope.config_type or DEQUANTIZE.config_type, **members)
    draw, contents = STEERING[scope]

    def adjust(values: Values, dice: Dice) -> Values:
        if (dtype := DTYPES[values["kind"]]) in stage.takes:
            return contents(values, dice)
        return {"in": np.zeros(values["_shapes"]["in"], dtype)}

    return _STAGE.kernel(
        scope.symbol,
        args=[
            Unless(_is_missing("in"), INPUT.struct(_is_missing("in.data"))),
            Unless(_is_missing("out"), output.struct(_is_missing("out.data"))),
            Unless("not has_config", config) if members else Constant("NULL"),
        ],
        keys=Keys(
            {
                "in": INPUT,
                "config": Present("has_config", names, is_null=True),
                "capacity": "capacity",
                "null": Named("missing", POINTERS),
            },
            infer,
            later={"capacity": lambda values: max(0, needed(values) + values["spare"])},
        ),
        draw=draw,
        adjust=adjust,
    )


API = replace(
    declare_api(
        "process",
        "SynapticOS pre- and post-processors",
        [_declared(stage) for stage in STAGES.values()],
        document=RESIZE.document,
        client=ProcessClient,
    ),
    opened=lambda profile: EXACT if profile.numerics == "close" else frozenset(),
)
