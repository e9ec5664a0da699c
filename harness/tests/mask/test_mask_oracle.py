"""The public library against worked examples."""

import ml_dtypes
import numpy as np
import pytest

from conformance.mask.examples import EXAMPLES
from npucheck.oracle import PreconditionError
from npucheck.oracle.mask import decode_mask, encode_mask, max_pool2d, output_shapes


def window(name):
    example = EXAMPLES[name]
    sizes = {"kernel_size": example.kernel, "stride": example.stride, "padding": example.padding}
    return {**sizes, "ceil_mode": example.ceil_mode}


def pooled(name):
    return max_pool2d(EXAMPLES[name].values, **window(name))


@pytest.mark.parametrize(
    ("name", "positions"),
    [
        ("vendor-sample", [0, 6]),
        ("vendor-unit-test", [3] * 6),
        ("onnx-padded", [12, 13, 14, 14, 14, 17, 18, 19, 19, 19, *[22, 23, 24, 24, 24] * 3]),
        ("onnx-ceil", [10, 11, 14, 15]),
        ("onnx-ceil-drops", [0]),
        ("kernel-past-input", [3]),
        ("pytorch-45357-row", [0, 2]),
        ("openvino-18731", [0, 2, 4, 10, 12, 14, 20, 22, 24]),
        ("pytorch-23161", [0]),
        ("tensorflow-10216", [4, 5, 7, 8]),
        ("pytorch-16455", [5, 7] * 4),
        ("torch-mlir-518", [0, 2]),
    ],
)
def test_positions_and_values_of_the_examples(name, positions):
    out, found = pooled(name)
    assert found.ravel().tolist() == positions
    values = EXAMPLES[name].values
    planes = values.reshape(-1, values.shape[-2] * values.shape[-1])
    chosen = np.take_along_axis(planes, np.reshape(positions, (len(planes), -1)), 1)
    assert out.ravel().tolist() == chosen.ravel().tolist()


@pytest.mark.parametrize(
    ("name", "out", "indices"),
    [
        ("vendor-sample", (1, 1, 2, 1), (1, 1, 4, 64)),
        ("vendor-unit-test", (2, 3, 1, 1), (2, 3, 4, 64)),
        ("vendor-empty-batch", (0, 3, 1, 1), (0, 3, 4, 64)),
        ("pytorch-45357", (1, 1, 3, 4), (1, 1, 1, 64)),
        ("onnx-5711", (1, 1, 6, 6), (1, 1, 1, 128)),
        ("pytorch-57178", (1, 1, 16, 16), (1, 1, 1, 544)),
        ("openvino-18731", (1, 1, 3, 3), (1, 1, 4, 64)),
        ("pytorch-39326", (2, 1, 1), (2, 4, 64)),
    ],
)
def test_shapes_of_the_examples(name, out, indices):
    assert output_shapes(EXAMPLES[name].values.shape, **window(name)) == (out, indices)
    assert pooled(name)[0].shape == out


@pytest.mark.parametrize("name", ["vendor-no-channels", "kernel-past-input-floor"])
def test_invalid_examples_are_refused(name):
    with pytest.raises(PreconditionError, match="invalid"):
        pooled(name)


def test_bytes_of_the_vendors_sample():
    positions = pooled("vendor-sample")[1]
    argmax32, bits = (
        encode_mask(positions, (1, 1, 4, 3), 2, layout=layout) for layout in ("argmax32", "bits")
    )
    assert argmax32.tobytes() == bytes([0, 0, 0, 0, 6]).ljust(256, b"\0")
    assert bits.tobytes() == bytes([1, 0, 1]).ljust(256, b"\0")


def test_mask_of_the_vendors_backward_sample():
    indices = np.frombuffer((b"\xff" * 32).ljust(256, b"\0"), np.int8).reshape(1, 1, 4, 64)
    assert decode_mask(indices, (1, 1, 4, 3), 2, layout="bits").ravel().tolist() == [0, 6]
    assert decode_mask(indices, (1, 1, 4, 3), 2, layout="argmax32").ravel().tolist() == [-1, -1]


def test_each_bit_is_where_the_byte_formula_puts_it():
    x = np.random.default_rng(1).permutation(2 * 19 * 20).astype(np.float32).reshape(2, 19, 4, 5)
    sizes = ((3, 2), (2, 2), (1, 1))
    positions = max_pool2d(x, *sizes)[1]
    expected = np.zeros(2 * 19 * 6 * 64, np.uint8)
    for (n, c, row, column), position in np.ndenumerate(positions):
        place = (position // 5 - (2 * row - 1)) * 2 + position % 5 - (2 * column - 1)
        offset = ((n * 2 + c // 16) * 6 + place) * 64 + 2 * (row * 3 + column) + c % 16 // 8
        expected[offset] |= 1 << c % 8
    indices = encode_mask(positions, x.shape, *sizes, layout="bits")
    assert indices.tobytes() == expected.tobytes()
    assert (decode_mask(indices, x.shape, *sizes, layout="bits") == positions).all()


@pytest.mark.parametrize("layout", ["argmax32", "bits"])
def test_an_empty_batch_round_trips(layout):
    indices = encode_mask(np.zeros((0, 3, 1, 1), int), (0, 3, 2, 2), 2, layout=layout)
    assert decode_mask(indices, (0, 3, 2, 2), 2, layout=layout).shape == (0, 3, 1, 1)


def test_decoding_marks_padding_and_bad_bit_counts():
    indices = np.zeros((3, 9, 64), np.int8)
    indices.flat[[0, 64]] = 0b101, 0b100
    assert decode_mask(indices, (3, 1, 1), 3, 1, 1, layout="bits").ravel().tolist() == [-1, -2, -2]


def test_training_rounds_to_float16_and_so_makes_ties():
    x = np.array([[[1.0, 1.0002]]], np.float32)
    assert max_pool2d(x, (1, 2))[1].item() == 1
    out, positions = max_pool2d(x, (1, 2), product="training")
    assert (out.dtype, out.item(), positions.item()) == (np.float32, 1.0, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_infinity_and_minus_zero_keep_their_bits(dtype):
    out = max_pool2d(np.array([[[-1, -0.0, np.inf, 0]]], dtype), (1, 2))[0]
    assert out.tobytes() == np.array([-0.0, np.inf], dtype).tobytes()


@pytest.mark.parametrize(
    ("row", "dtype", "product", "why"),
    [
        ([1, np.nan], np.float32, "a2", "NaN"),
        ([1, np.nan], ml_dtypes.bfloat16, "a2", "NaN"),
        ([1, -np.inf], np.float16, "a2", "-Inf"),
        ([0.0, -0.0], np.float32, "a2", "both"),
        ([0.0, -1e-9], np.float32, "training", "both"),
        ([1, 7e4], np.float32, "training", "range"),
        ([1, -65500], np.float32, "training", "lowest"),
        ([1, -65504], np.float16, "training", "lowest"),
        ([1, 2], np.float16, "inference", "no float16"),
        ([1, 2], np.float64, "a2", "no float64"),
        ([1, 2], np.float32, "a9", "choose"),
    ],
)
def test_undefined_values_are_named(row, dtype, product, why):
    with pytest.raises(PreconditionError, match=why):
        max_pool2d(np.array([[row]], dtype), (1, 2), product=product)


def test_encoding_refuses_what_a_mask_cannot_hold():
    with pytest.raises(PreconditionError, match="own window"):
        encode_mask(np.array([[[2, 2]]]), (1, 1, 4), (1, 2), layout="bits")
    with pytest.raises(PreconditionError, match="does not fit"):
        encode_mask(np.arange(25).reshape(1, 5, 5), (1, 5, 5), 1, layout="argmax32")
    with pytest.raises(PreconditionError, match="int8 of shape"):
        decode_mask(np.zeros(3, np.int8), (1, 1, 4), (1, 2), layout="bits")
