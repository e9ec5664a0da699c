"""The shapes behind real bugs are sent on any seed."""

import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.cmsis_nn._paths import path_cases
from npucheck.search._dice import Dice
from npucheck.session._crash import crash_result
from npucheck.wire._calls import QUERIED, Buffer, Call

SIGNAL = "h == kh == 1 and stride_w * ci % 4 == 0"
WANTED = {
    "arm_convolve_wrapper_s16": [
        f"{SIGNAL} and w - (ow - 1) * stride_w - kw == 1",
        f"{SIGNAL} and w - (ow - 1) * stride_w - kw > 1",
        f"{SIGNAL} and stride_w > 1 and left > 1",
        f"{SIGNAL} and ci % 2 and left",
        "kh * kw * ci > 512 and kh * kw * ci % 4 and co % 2 and oh * ow > 1 and not is_int32_bias",
        "kh * kw * ci > 65535",
        "kh * kw * ci >= 2**16 + 512 and oh * ow > 1 and not is_int32_bias",
        "bias is None and ci > 124 and oh * ow >= 4",
    ],
    "arm_transpose_conv_wrapper_s8": ["top > h * stride_h", "same and stride_w > kw"],
    "arm_fully_connected_s16": ["depth >= 512 and x.max() == -32768 and weights.max() == -128"],
    "arm_minimum_s8": ["x2_shared == 12 and h > 1 and w > 1"],
    "arm_transpose_s8": ["rank == 4 and order == 1234 and w > 1 < c", "w >= 8 and c > 9362"],
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("symbol", WANTED)
def test_a_seed_sends_each_rare_shape(symbol, seed):
    kernel = API.calls[symbol].kernel
    cases = path_cases(kernel, Profile(), Dice(seed, 1024), few=False)
    sent = [dict(kernel.space.values(case.args, Profile())) for case in cases]
    assert [shape for shape in WANTED[symbol] if not any(eval(shape, v) for v in sent)] == []


def test_a_scratch_that_the_target_sized_is_not_said_to_be_empty():
    call = Call(0, buffers=[Buffer("scratch", 0, QUERIED)])
    crash = crash_result(
        {"kind": "memory", "buffer": "0", "offsets": "576", "sizes": "576"}, call, []
    )
    assert crash["what"].endswith("576 of scratch, which has 576 bytes, as its size query said")
