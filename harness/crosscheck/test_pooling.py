"""The pooling oracle against onnxruntime and scipy.

lib_nn's window start has no ONNX attribute, so the input is cropped. ONNX rounds halves to even
where lib_nn rounds them up, and has no accumulator that saturates.
"""

import numpy as np
import onnxruntime
import pytest
from onnx import helper
from scipy import ndimage

from npucheck.oracle import pooling


def run_onnx(operator, x, **attributes):
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    values = [[helper.make_tensor_value_info(name, kind, None)] for name in "xy"]
    node = helper.make_node(operator, ["x"], ["y"], **attributes)
    model = helper.make_model(
        helper.make_graph([node], "pool", *values),
        opset_imports=[helper.make_opsetid("", 13)],
        ir_version=8,
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (y,) = session.run(None, {"x": np.ascontiguousarray(x.transpose(2, 0, 1)[np.newaxis])})
    return y[0].transpose(1, 2, 0)


@pytest.mark.parametrize("seed", range(40))
def test_max_pool_equals_onnx(seed):
    rng = np.random.default_rng(seed)
    shape, start, stride = (rng.integers(low, 4, 2).tolist() for low in (1, 0, 1))
    x = rng.integers(-128, 128, (*rng.integers(6, 14, 2), 8), np.int8)
    theirs = run_onnx("MaxPool", x[start[0] :, start[1] :], kernel_shape=shape, strides=stride)
    assert np.array_equal(pooling.maxpool2d(x, shape, start=start, stride=stride), theirs)


def test_max_pool_equals_scipy():
    x = np.random.default_rng(0).integers(-128, 128, (9, 11, 4), np.int8)
    theirs = ndimage.maximum_filter(x, size=(3, 5, 1))[1:-1, 2:-2]
    assert np.array_equal(pooling.maxpool2d(x, (3, 5)), theirs)


def test_the_average_equals_onnx_but_for_halves():
    x = np.random.default_rng(0).integers(-128, 128, (2, 4, 256), np.int8)
    mean = run_onnx("GlobalAveragePool", x.astype(np.float32)).ravel()
    ours = pooling.avgpool2d_global(x, bias=0, scale=1, shift=3)
    halves = mean % 1 == 0.5
    assert halves.any()
    assert np.array_equal(ours[~halves], np.rint(mean[~halves]))
    assert np.array_equal(ours[halves], np.ceil(mean[halves]))
