"""The TIDL library, against the vendor's figure and worked examples."""

import numpy as np
import pytest

from npucheck.oracle import PreconditionError, tidl


def plane(rows, dtype=np.int8):
    return np.array([[rows]], dtype)


def test_the_worked_buffer():
    x = np.arange(1, 13, dtype=np.int8).reshape(1, 2, 2, 3)
    buffer = tidl.pack(x, pad_h=1, pad_w=1)
    assert "".join(tidl.cell_roles(x.shape, pad_h=1, pad_w=1)) == "yyyyyAAAxAAAxyyyy..." * 2
    assert np.flatnonzero(buffer).tolist() == [5, 6, 7, 9, 10, 11, 25, 26, 27, 29, 30, 31]
    assert buffer[buffer != 0].tolist() == list(range(1, 13))


def test_the_vendors_figure():
    lines = ["y" * 28, "y" + "A" * 27, *["x" + "A" * 27] * 5, "x" + "y" * 27, "y" + "." * 27]
    assert "".join(tidl.cell_roles((1, 1, 6, 27), pad_h=1, pad_w=1)) == "".join(lines)


def test_unequal_padding():
    assert "".join(tidl.cell_roles((1, 1, 2, 1), pad_h=0, pad_w=2)) == "yyAxxAxx."
    assert "".join(tidl.cell_roles((1, 1, 1, 2), pad_h=1, pad_w=0)) == "yyAAyy"


def test_unpack_undoes_pack():
    x = np.random.default_rng(0).random((2, 3, 4, 5), np.float32)
    layout = {"pad_h": 2, "pad_w": 1, "channel_pitch": 61}
    buffer = tidl.pack(x, **layout)
    assert buffer.shape == (6 * 61,)
    assert np.array_equal(tidl.unpack(buffer, x.shape, **layout), x)


def test_padding_never_wins_a_maximum():
    assert tidl.max_pool(plane([[-1, -2, -3], [-4, -5, -6]]), pad=1).tolist() == [[[[-1, -2]]]]


def test_the_box_sum_saturates_once():
    assert tidl.box_sum(plane([[127, 127, -128]])).tolist() == [[[[127, 126, -1]]]]
    assert tidl.box_sum(plane([[200, 100]], np.uint8)).tolist() == [[[[255, 255]]]]


def test_relu_gives_a_positive_zero():
    assert tidl.relu(plane([[-2, 3]], np.float32)).tobytes() == np.float32([0, 3]).tobytes()


@pytest.mark.parametrize(
    ("call", "precondition"),
    [
        (lambda: tidl.pack(np.zeros((2, 2)), pad_h=0, pad_w=0), "shape"),
        (lambda: tidl.pack(plane([[1]]), pad_h=-1, pad_w=0), "not negative"),
        (lambda: tidl.pack(plane([[1]]), pad_h=1, pad_w=1, channel_pitch=6), "at least 7"),
        (lambda: tidl.unpack(np.zeros(7), (1, 1, 1, 1), pad_h=1, pad_w=1), "at least 8"),
        (lambda: tidl.max_pool(plane([[1, 2, 3]])), "window fits"),
        (lambda: tidl.relu(plane([[1]], np.int32)), "elements are"),
    ],
)
def test_an_undefined_call_names_its_precondition(call, precondition):
    with pytest.raises(PreconditionError, match=precondition):
        call()
