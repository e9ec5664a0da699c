import numpy as np
import pytest

from npucheck.apis.cmsis_nn._api import API
from npucheck.apis.cmsis_nn._arithmetic import Quantization
from npucheck.apis.cmsis_nn._common import Profile
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.models._inputs import layer_cases
from npucheck.models._translation import translate
from npucheck.search._dice import Dice
from tflite_builder import VALID, build
from tflite_layers import FORMS

WEIGHTED = [name for name in FORMS if name.endswith("no-bias") and "bias32" not in name]


def call_of(operator):
    return translate(parse_model(build(operator), "net").layers[0])


@pytest.mark.parametrize("form", [name for name in WEIGHTED if "transpose" not in name])
def test_every_channel_is_driven_to_both_limits_of_its_sum(form, monkeypatch):
    monkeypatch.setattr(Quantization, "finish", lambda self, sums, dtype: sums)
    rng = np.random.default_rng(3)
    layers = (FORMS[form](rng) for _ in range(40))
    layer = next(each for each in layers if each.options.get("Padding", VALID) == VALID)
    (x, weights), call = layer.inputs, call_of(layer)
    kernel = API.scopes[call.case.call].kernel
    outputs = [
        kernel.reference(kernel.space.values(case.args, Profile()))
        for case in layer_cases(call, Dice(3, 0), 0, 26)
    ]
    sums = np.concatenate([each.reshape(-1, each.shape[-1]) for each in outputs])
    rows = np.moveaxis(weights.data, weights.axis, 0).reshape(sums.shape[1], -1).astype(int)
    whole = np.iinfo(x.dtype)
    ends = np.stack([rows * (end - x.zero_point) for end in (whole.min, whole.max)])
    assert sums.max(axis=0).tolist() == ends.max(axis=0).sum(axis=1).tolist()
    assert sums.min(axis=0).tolist() == ends.min(axis=0).sum(axis=1).tolist()


def test_a_16_bit_convolution_with_no_bias_is_tried_with_both_flags():
    rng = np.random.default_rng(0)
    cases = layer_cases(call_of(FORMS["convolution-s16-no-bias"](rng)), Dice(0, 0), 1, 1)
    assert {case.args["is_int32_bias"] for case in cases} == {False, True}
