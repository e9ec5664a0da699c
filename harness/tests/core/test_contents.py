"""The arrays that the APIs draw from one library."""

import ml_dtypes
import numpy as np
import pytest

from npucheck.search._contents import any_layers, banded_layers
from npucheck.search._dice import Dice
from npucheck.search._float_bits import KINDS, FloatBits
from npucheck.wire._recipes import cook

SHAPE = (2, 12, 9)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_floats_by_their_bits_reach_both_ends_and_have_one_kind_of_zero(dtype):
    dtype = np.dtype(dtype)
    dice, floats = Dice(1, 0), FloatBits(dtype)
    arrays = [
        cook(floats.layers(dice, kind, SHAPE, 4), dtype, SHAPE).astype(np.float32)
        for kind in KINDS * 60
    ]
    assert (np.min(arrays), np.max(arrays)) == (float(ml_dtypes.finfo(dtype).min), np.inf)
    signs_of_zeros = {frozenset(np.signbit(array[array == 0]).tolist()) for array in arrays}
    assert signs_of_zeros == {frozenset(), frozenset([True]), frozenset([False])}


@pytest.mark.parametrize("layers", [any_layers, banded_layers])
def test_scaled_whole_numbers_fill_their_range(layers):
    dice, dtype = Dice(2, 0), np.dtype(np.float32)
    drawn = [cook(layers(dice, SHAPE, -40, 24, -3), dtype, SHAPE) for _ in range(50)]
    assert (8 * np.unique(drawn)).tolist() == list(range(-40, 25))
