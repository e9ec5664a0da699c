"""The built-in TIDL functions against scipy, whose sums do not saturate."""

import numpy as np
import pytest
from scipy import ndimage

from npucheck.oracle import tidl

WINDOW = (1, 1, 3, 3)


@pytest.fixture(params=["uint8", "int8", "uint16", "int16", "float32"])
def x(request):
    values = np.random.default_rng(0).integers(-(2**15), 2**15, (2, 3, 7, 8))
    return values.astype(request.param)


def test_box_sum(x):
    theirs = ndimage.correlate(x.astype(float), np.ones(WINDOW), mode="constant")
    if x.dtype.kind != "f":
        theirs = theirs.clip(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    assert np.array_equal(tidl.box_sum(x), theirs)


def test_max_pool(x):
    theirs = ndimage.maximum_filter(x.astype(float), WINDOW, mode="constant", cval=-np.inf)
    assert np.array_equal(tidl.max_pool(x, pad=1), theirs[..., ::2, ::2])
    assert np.array_equal(tidl.max_pool(x), theirs[..., 1:-1:2, 1:-1:2])
