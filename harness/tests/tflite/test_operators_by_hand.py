"""Answers worked out by hand, above all where a runtime that we compare with gets them wrong."""

import numpy as np
import pytest

from npucheck.apis.tflite.models._graph import Layer, UncheckableError
from npucheck.apis.tflite.models._numerics import CLOSE, VARIANTS, Numerics
from npucheck.apis.tflite.models._operator import constant, quantized
from npucheck.apis.tflite.models._reference import FRESH, expect

RELU, TANH = 1, 4


def int8(shape, scale=1, zero=0, data=None):
    tensor = quantized("int8", shape, scale, zero)
    tensor.data = None if data is None else np.array(data, np.int8)
    return tensor


def allowed_for(operator, inputs, y, x, numerics=VARIANTS[0], **options):
    layer = Layer(0, operator, tuple(inputs), (y,), options)
    known = {inputs[0]: np.array(x, inputs[0].dtype).reshape(inputs[0].shape)}
    return expect(layer, known, numerics).outputs[0]


def ends(allowed):
    return [each.reshape(-1).tolist() for each in allowed]


@pytest.mark.parametrize(
    ("operator", "inputs", "y", "x", "wanted"),
    [
        ("RELU6", [int8([3], 0.5)], int8([3], 0.25, -128), [-4, 2, 20], [-128, -124, -104]),
        ("ZEROS_LIKE", [int8([1], 1, 7)], int8([1], 1, 7), [50], [7]),
        ("CUMSUM", [int8([2], 1, 10), constant(0)], int8([2]), [11, 12], [1, 3]),
        ("ADD_N", [int8([1], 1, 10), int8([1], 1, 10, [13])], int8([1]), [11], [4]),
        (
            "SPACE_TO_BATCH_ND",
            [int8([1, 1, 1], 1, 9), constant([2]), constant([[1, 0]])],
            *(int8([2, 1, 1], 1, 9), [5], [9, 5]),
        ),
    ],
)
def test_zero_points_and_scales_are_heeded(operator, inputs, y, x, wanted):
    assert ends(allowed_for(operator, inputs, y, x)) == [wanted, wanted]


def test_an_int32_sum_goes_through_its_activation():
    x, y = (quantized("int32", [2], None) for _ in range(2))
    found = allowed_for("ADD", [x, constant([1, 1])], y, [-5, 5], FusedActivationFunction=RELU)
    assert ends(found) == [[0, 6], [0, 6]]


def test_zero_over_anything_is_zero():
    found = allowed_for("DIV", [int8([1]), int8([1], 1, 126, [-100])], int8([1], 16), [0])
    assert ends(found) == [[-1], [1]]


def test_the_variants_differ_in_the_last_bit_and_close_allows_both():
    def quarter(numerics):
        return ends(allowed_for("QUANTIZE", [int8([1])], int8([1], 4), [1], numerics))

    assert quarter(Numerics("double")) == [[1], [1]]
    assert quarter(Numerics("single")) == [[0], [0]]
    assert quarter(CLOSE) == [[-1], [1]]
    scales = np.float32([0.1, 0.3, 0.7]).tolist()
    assert len({float(each.ratio(scales[:2], scales[2])) for each in VARIANTS}) == 3


def test_a_sum_that_overflows_is_not_judged_and_the_others_are():
    inputs = [int8([1, 1]), int8([2, 1], data=[1, 1]), constant([2**31 - 1, 0])]
    found = allowed_for("FULLY_CONNECTED", inputs, int8([1, 2], 2), [8])
    assert ends(found) == [[-128, 4], [127, 4]]
    assert found.undefined.tolist() == [[True, False]]


def test_a_float_may_be_off_by_its_rounding_and_only_an_undefined_one_may_be_nan():
    x, y = (quantized("float32", [2], None) for _ in range(2))
    found = allowed_for("SQRT", [x], y, [4, -1])
    assert not found.wrong(np.float32([2.0000002, np.nan])).any()
    assert found.wrong(np.float32([2.000002, 0]))[0]
    assert found.wrong(np.float32([np.nan, 0]))[0]


@pytest.mark.parametrize(("numerics", "slack"), [(VARIANTS[0], 0), (CLOSE, 4)])
def test_an_svdf_remembers_and_its_state_saturates(numerics, slack):
    x, state = int8([1, 1]), int8([1, 2], 1, 100)
    inputs = x, int8([1, 1], data=[1]), int8([1, 2], data=[2, 1]), None, state
    layer, carried = Layer(0, "SVDF", inputs, (int8([1, 1]),), {"Rank": 1}), FRESH
    for value, wanted in ((5, 5), (90, 2 * 5 + 27), (0, 2 * 27)):
        (found,), carried = expect(layer, {x: np.int8([[value]])}, numerics, carried)
        assert wanted - slack <= found.low <= wanted <= found.high <= wanted + slack


def test_an_lstm_is_judged_on_the_output_that_it_gave():
    x, y, hidden, cell = (
        quantized("float32", [1, *each], None) for each in ([2, 1], [2, 1], [1], [1])
    )
    one, zero = constant([[1]], "float32"), constant([0], "float32")
    inputs = x, *[one] * 8, *[None] * 3, *[zero] * 4, None, None, hidden, cell
    layer = Layer(
        0, "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, (y,), {"FusedActivationFunction": TANH}
    )
    known = {x: np.zeros(x.shape, np.float32)}
    with pytest.raises(UncheckableError, match="its own output"):
        expect(layer, known)
    gate = 1 / (1 + np.exp(-1))
    given = np.float32([1, gate * np.tanh(gate * np.tanh(1))]).reshape(y.shape)
    (found,), _ = expect(layer, known | {y: given})
    assert found.wrong(given).reshape(-1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("operator", "inputs", "y", "why"),
    [
        ("CUSTOM ethos-u", [int8([1])], int8([1]), "no reference for this operator"),
        ("TANH", [quantized("uint8", [1], 1)], int8([1]), "in uint8 with int8"),
        ("RESHAPE", [int8([1])], int8([1], 2), "one scale and zero point"),
        ("RELU", [int8([1])], int8([2]), r"its output is \[2\]"),
        ("DIV", [int8([1]), int8([1], data=[0])], int8([1]), "divides by zero"),
        ("TRANSPOSE", [int8([1]), constant([3])], int8([1]), "do not fit each other"),
        ("BROADCAST_TO", [int8([1]), constant([2**30])], int8([1]), "too large"),
    ],
)
def test_a_layer_with_no_reference_says_why(operator, inputs, y, why):
    with pytest.raises(UncheckableError, match=why):
        allowed_for(operator, inputs, y, [0])
