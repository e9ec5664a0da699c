"""The processors' reference against onnxruntime and scipy.

Where conventions differ on purpose:
- ONNX Resize truncates integers and ours rounds, so the comparison is made in float32.
- ONNX QuantizeLinear rounds halves to even and ours away from zero, so ties are left out.
- ONNX NonMaxSuppression drops a score equal to its threshold, caps each class on its own and
  emits class by class. Ours keeps that score, caps the total and emits by descending score.
- scipy's unnormalised DCT-II is twice ours.
"""

import numpy as np
import onnxruntime
import pytest
import scipy.fft
import scipy.signal
from onnx import helper

from npucheck.oracle import process

pytestmark = pytest.mark.parametrize("seed", range(25))


def run(operator, inputs, outputs=1, **attributes):
    """`inputs` has None for an optional input that is left out."""
    feed = {f"in{i}": np.asarray(value) for i, value in enumerate(inputs) if value is not None}
    names = [f"in{i}" if f"in{i}" in feed else "" for i in range(len(inputs))]
    results = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for name, v in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def test_resize(seed):
    rng = np.random.default_rng(seed)
    rows, columns, h, w = (int(side) for side in rng.integers(1, 20, 4))
    image = rng.integers(256, size=(1, rows, columns, 3)).astype(np.uint8)
    image = image.view(np.int8) if seed % 2 else image
    (theirs,) = run(
        "Resize",
        [image.transpose(0, 3, 1, 2).astype(np.float32), None, None, np.array([1, 3, h, w])],
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )
    assert np.abs(process.resize(image, h=h, w=w) - theirs.transpose(0, 2, 3, 1)).max() < 0.501


def test_quantize_and_dequantize(seed):
    rng = np.random.default_rng(seed)
    scale, zero_point = np.float32(rng.uniform(0.01, 2)), np.int8(rng.integers(-128, 128))
    steps = rng.integers(-300, 300, 200) + rng.uniform(-0.49, 0.49, 200)
    values = (steps * scale).astype(np.float32)
    by = {"scale": float(scale), "zero_point": int(zero_point)}
    (levels,) = run("QuantizeLinear", [values, scale, zero_point])
    assert np.array_equal(process.quantize(values, **by), levels)
    (back,) = run("DequantizeLinear", [levels, scale, zero_point])
    assert np.array_equal(process.dequantize(levels, **by), back)


def test_softmax(seed):
    logits = np.random.default_rng(seed).normal(100, 5, 50).astype(np.float32)
    (theirs,) = run("Softmax", [logits])
    assert process.softmax(logits) == pytest.approx(theirs, rel=1e-5)


def test_top_k_with_ties(seed):
    scores = np.random.default_rng(seed).integers(-5, 5, 40).astype(np.float32)
    _, theirs = run("TopK", [scores, np.array([seed + 1])], outputs=2)
    assert process.top_k(scores, k=seed + 1).tolist() == theirs.tolist()
    assert process.argmax(scores) == theirs[0]


def test_nms(seed):
    rng = np.random.default_rng(seed)
    boxes = rng.random((60, 6)).astype(np.float32)
    boxes[:, 2:4] += boxes[:, :2] + 0.3
    boxes[:, 5] = rng.integers(3, size=60)
    by_class = np.where(boxes[:, 5] == np.arange(3)[:, None], boxes[:, 4], np.float32(-1))
    iou = np.float32(rng.uniform(0.1, 0.7))
    (selected,) = run(
        "NonMaxSuppression",
        [boxes[None, :, :4], by_class[None], np.array([60]), np.array([iou]), np.float32([0.2])],
    )
    theirs = sorted(boxes[selected[:, 2]].tolist(), key=lambda box: -box[4])
    ours = process.nms(boxes, iou_threshold=float(iou), score_threshold=0.2, max_boxes=60)
    assert ours.tolist() == theirs


def test_mfcc(seed):
    rng = np.random.default_rng(seed)
    n, rate, filters = 2 ** (3 + seed % 7), int(rng.integers(4000, 48000)), 5 + seed
    samples = rng.normal(size=(1, 2 * n + 3)).astype(np.float32)
    window = scipy.signal.get_window("hamming", n, fftbins=False)
    power = np.abs(scipy.fft.rfft(samples[0, : 2 * n].reshape(2, n) * window)) ** 2
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + rate / 1400), filters + 2) / 2595) - 1)
    hz = scipy.fft.rfftfreq(n, 1 / rate)
    bank = np.array([np.interp(hz, edges[m : m + 3], [0, 1, 0]) for m in range(filters)])
    theirs = scipy.fft.dct(np.log(power @ bank.T + 1e-6), type=2)[:, :5] / 2
    plan = {"sample_rate_hz": rate, "frame_len": n, "num_mel": filters, "num_coeffs": 5}
    assert process.mfcc(samples, **plan) == pytest.approx(theirs, abs=1e-6)
    low, high = process.mfcc_interval(samples, **plan)
    assert ((low <= theirs) & (theirs <= high)).all()
