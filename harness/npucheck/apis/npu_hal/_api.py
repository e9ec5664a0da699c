"""All that the harness knows of `npu_hal`."""

from npucheck.apis.npu_hal import _machine as machine
from npucheck.apis.npu_hal import _requirements as r
from npucheck.apis.npu_hal._client import NpuHalClient
from npucheck.apis.npu_hal._judge import compare, inapplicable
from npucheck.apis.npu_hal._schema import SCHEMAS
from npucheck.apis.npu_hal._sequence import require_defined
from npucheck.apis.npu_hal._shrink import describe, smaller
from npucheck.core._api import Api
from npucheck.sequences._steps import size

API = Api(
    name="npu_hal",
    title="SynapticOS NPU HAL",
    calls={r.CALL: r.HAL},
    require_defined=require_defined,
    compare=compare,
    inapplicable=inapplicable,
    transitions=machine.TRANSITIONS,
    client=NpuHalClient,
    schemas=SCHEMAS,
    smaller=smaller,
    describe=describe,
    size=size,
)
