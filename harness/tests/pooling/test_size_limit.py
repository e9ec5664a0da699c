"""A profile's `max_size`: cases go right up to it, and never past it."""

from functools import partial

import numpy as np
import pytest

from conformance.pooling import pins
from npucheck.apis.pooling._api import API
from npucheck.clients.pooling import PoolingClient
from npucheck.oracle import Case, PreconditionError
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from ports import failing, quick_run
from tools.proof.planting import Edit, plant


@pytest.mark.parametrize(("max_size", "fails"), [(255, False), (256, True)])
def test_code_with_8_bit_sizes_passes_only_under_its_true_limit(tmp_path, max_size, fails):
    narrow = Edit(
        file="pooling/avgpool2d_global_ext.c",
        old="x_params->height * x_params->width",
        new="(uint8_t)x_params->height * (uint8_t)x_params->width",
    )
    plant(tmp_path, ["pooling"], [narrow], {"pooling": {"max_size": max_size}})
    done, _, requirements = quick_run(tmp_path, "--only=pooling.avgpool2d_global.")
    assert done.returncode == fails
    assert ("pooling.avgpool2d_global.average" in failing(requirements)) == fails


@pytest.mark.parametrize("size", [16, 255, 1000])
@pytest.mark.parametrize(
    ("far", "call"),
    [
        (partial(pins.far_windows, jobs=True), "maxpool2d_ext"),
        (pins.far_sums, "avgpool2d_global_ext"),
    ],
)
def test_each_axis_reaches_the_limit(far, call, size):
    profile = PoolingClient._load_profile({"max_size": size}, None)
    dice, space = Dice(1, 256), API.judges[call].kernel.space
    points = [draw_point(space, profile, dice, pinned) for pinned in far(dice, size)]
    for point in points:
        API.require_defined(Case(call, dict(point)), profile)
    longest = np.max([point["X"].shape for point in points], axis=0)
    assert longest.tolist() == [size, size, size // 4 * 4]


def test_a_stride_counts_as_a_size_and_the_refusal_names_the_key():
    args = {
        "X": np.zeros((16, 1, 4), np.int8),
        "y_params": {"height": 1, "width": 1, "channels": 4},
        "pooling_window": {"shape": [1, 1], "start": [0, 0], "stride": [17, 1]},
    }
    case = Case("maxpool2d", args)
    API.require_defined(case, PoolingClient._load_profile({"max_size": 17}, None))
    with pytest.raises(PreconditionError, match="above the profile's max_size"):
        API.require_defined(case, PoolingClient._load_profile({"max_size": 16}, None))
