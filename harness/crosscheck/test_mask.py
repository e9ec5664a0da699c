"""The mask oracle against onnxruntime's MaxPool.

One convention differs on purpose: ONNX counts indices over the whole tensor, while Ascend and
PyTorch restart in each plane. onnxruntime has no BFLOAT16 MaxPool, so those values go in widened.
"""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from npucheck.oracle import PreconditionError
from npucheck.oracle.mask import max_pool2d


def onnx_max_pool(x, kernel, stride, padding, ceil_mode):
    window = {"kernel_shape": kernel, "strides": stride, "pads": padding * 2}
    node = helper.make_node("MaxPool", ["x"], ["y", "at"], ceil_mode=int(ceil_mode), **window)
    graph = helper.make_graph(
        [node],
        "pool",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [
            helper.make_tensor_value_info("y", TensorProto.FLOAT, None),
            helper.make_tensor_value_info("at", TensorProto.INT64, None),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": x.astype(np.float32)})


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_shapes_values_and_positions_agree(dtype, ceil_mode):
    rng = np.random.default_rng([ceil_mode, np.dtype(dtype).itemsize])
    compared = 0
    for _ in range(200):
        kernel, stride = rng.integers(1, 6, (2, 2)).tolist()
        padding = [int(rng.integers(size // 2 + 1)) for size in kernel]
        shape = (*rng.integers(1, 4, 2), *rng.integers(1, 12, 2))
        x = (rng.integers(-4, 2, shape) / 2).astype(dtype)
        try:
            out, positions = max_pool2d(x, kernel, stride, padding, ceil_mode=ceil_mode)
        except PreconditionError:
            continue  # No window fits.
        their_out, their_indices = onnx_max_pool(x, kernel, stride, padding, ceil_mode)
        np.testing.assert_array_equal(out.astype(np.float32), their_out, strict=True)
        np.testing.assert_array_equal(positions, their_indices % (shape[2] * shape[3]))
        compared += 1
    assert compared > 150
