import struct

import pytest

from npucheck.report._costs import stack
from npucheck.report._model import Cost
from npucheck.wire._calls import Call, decode_reply
from report import synthetic

MEASURED = bytes([0] * 13 + [1])


@pytest.mark.parametrize(
    ("stack_and_floor", "words"),
    [
        ((96, 24), "96 B"),
        ((0, 24), "under 28 B"),
        pytest.param((0, 0), "not measured", id="a port that cannot"),
    ],
)
def test_a_stack_no_deeper_than_the_measuring_has_a_bound(stack_and_floor, words):
    tail = struct.pack("<QII", 500, *stack_and_floor)
    count, *sizes = decode_reply(Call(0, [], []), MEASURED + tail).cost
    fields = dict(zip(("stack_bytes", "stack_under"), sizes, strict=True))
    assert stack(Cost(**synthetic.cost(count, **fields))) == words
