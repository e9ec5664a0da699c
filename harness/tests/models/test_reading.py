import os
from contextlib import suppress

import numpy as np
import pytest

from models.dense import dense
from npucheck.apis.tflite.models import _reading
from npucheck.core._errors import SetupError
from npucheck.models._survey import survey_model
from tflite_builder import Operator, Tensor, build, constant
from tflite_layers import FORMS

GOOD = build(dense(8))


def surveyed(folder, content):
    (folder / "net.tflite").write_bytes(content)
    return survey_model(folder / "net.tflite")


def softmax(dtype, scale=1.0, shape=(1, 4)):
    return Operator("SOFTMAX", [Tensor(dtype, shape, scale)], Tensor(dtype, shape, scale))


def short_of_data():
    layer = dense(8)
    layer.inputs[1].shape = (3, 80)
    return layer


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a TFLite model"),
        (b"\x08\x07\x12\x07pytorch" * 9, "not a TFLite model"),
        (GOOD[: len(GOOD) // 2], "truncated or damaged"),
        (b"\xff\xff\xff\x7f" + GOOD[4:], "truncated or damaged"),
        (build(softmax("float32", None)), "a float32 model"),
        (build(softmax("uint8")), "a uint8 model"),
        (build(softmax("int8", np.nan)), "impossible scales"),
        (build(softmax("int8", shape=(-1, 4))), "impossible shape"),
        (build(short_of_data()), "has 24 of its 240 bytes"),
        (build(), "no layers"),
        (build(Operator("TANH", dense(8).inputs[:1], dense(8).output)), "none of its layers"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    with pytest.raises(SetupError, match=rf"net\.tflite: .*{cause}"):
        surveyed(tmp_path, content)


def test_what_is_no_regular_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("pipe", "regular"), (".", "regular"), ("absent", "No such file")):
        with pytest.raises(SetupError, match=cause):
            survey_model(tmp_path / name)


def test_the_limits_are_stated(tmp_path, monkeypatch):
    with (tmp_path / "large").open("wb") as file:
        file.write(GOOD)
        file.truncate(_reading.SIZE_LIMIT + 1)
    with pytest.raises(SetupError, match="limit of 64 MiB"):
        survey_model(tmp_path / "large")
    with pytest.raises(SetupError, match="268,435,456 elements in all"):
        surveyed(tmp_path, build(*[softmax("int8", shape=(2048, 2048))] * 65))
    monkeypatch.setattr(_reading, "MOST_LAYERS", 1)
    with pytest.raises(SetupError, match="2 operators, and the limit is 1"):
        surveyed(tmp_path, build(dense(4), dense(4)))


def test_a_cut_anywhere_but_in_the_last_padding_is_noticed():
    for length in range(0, len(GOOD) - 16, 3):
        with pytest.raises(SetupError):
            _reading.parse_model(GOOD[:length], "net")


@pytest.mark.filterwarnings("error")
def test_damage_gives_a_refusal_or_a_model_and_never_another_error(tmp_path):
    rng, read = np.random.default_rng(0), 0
    for make in FORMS.values():
        whole = np.frombuffer(build(make(rng)), np.uint8)
        for _ in range(12):
            damaged = whole.copy()
            damaged[rng.integers(8, whole.size, 2)] = rng.choice([0, 1, 2, 127, 128, 255], 2)
            with suppress(SetupError):
                read += bool(surveyed(tmp_path, damaged.tobytes()))
    assert len(FORMS) < read < 12 * len(FORMS)


def unfit_layers():
    x, row = Tensor("int8", (2, 4), 1.0), Tensor("int8", (1, 4), 1.0)
    yield Operator("ADD", [x, row], x), "it broadcasts"
    yield Operator("MAXIMUM", [Tensor("int16", (4,), 1.0)] * 2, x), "no integer CMSIS-NN kernel"
    yield Operator("TRANSPOSE", [x, constant("int32", [0, 0])], x), "no permutation"
    yield Operator("MUL", [x], x), "input 1 is missing"
    yield softmax("int8", shape=(4096, 4096)), "too large"
    for change, reason in (
        (lambda layer: layer.options.update(StrideH=0), "stride_h is from 1"),
        (lambda layer: setattr(layer.output, "shape", (1, 99, 99, 1)), "only the natural"),
        (lambda layer: setattr(layer.inputs[2], "data", None), "computed at run time"),
        (lambda layer: setattr(layer.inputs[2], "dtype", "int32"), "would pass on as int64"),
    ):
        layer = FORMS["depthwise-s16"](np.random.default_rng(1))
        change(layer)
        yield layer, reason


def test_each_layer_that_cannot_be_checked_has_its_reason(tmp_path):
    layers, reasons = zip(*unfit_layers(), strict=True)
    survey = surveyed(tmp_path, build(*layers, dense(4)))
    assert list(survey.calls) == [len(layers)]
    for index, reason in enumerate(reasons):
        assert reason in survey.reasons[index]
