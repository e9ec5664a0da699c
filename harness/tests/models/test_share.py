import numpy as np
import pytest

from models.dense import dense
from npucheck.models._survey import survey_model
from tflite_builder import Operator, Tensor, build, constant
from tflite_layers import FORMS


@pytest.fixture
def survey(tmp_path):
    def of(*operators):
        path = tmp_path / "net.tflite"
        path.write_bytes(build(*operators))
        return survey_model(path)

    return of


def tensor(*shape, dtype="int8"):
    return Tensor(dtype, shape, 0.5)


def test_every_layer_that_is_a_call_is_owed(survey):
    rng = np.random.default_rng(0)
    found = survey(*(make(rng) for make in FORMS.values()))
    assert found.owed == set(found.calls) == set(range(len(FORMS)))


def test_a_layer_is_owed_if_cmsis_nn_computes_it_though_it_cannot_be_checked(survey):
    filters = [constant("int8", np.ones(shape), 0.5) for shape in ((8, 6), (8, 3))]
    found = survey(
        dense(5, 3, rows=2),
        Operator("SVDF", [tensor(1, 6), *filters], tensor(1, 8)),
        Operator("ADD", [tensor(2, 3), tensor(1, 3)], tensor(2, 3)),
        Operator("RESHAPE", [tensor(2, 2)], tensor(4)),
        Operator("SOFTMAX", [tensor(7, dtype="float32")], tensor(7, dtype="float32")),
        Operator("CONV_2D", [tensor(3)], tensor(3)),
    )
    assert (set(found.calls), found.owed) == ({0}, {0, 1, 5})
    assert found.work == {0: 2 * 5 * 3, 1: 8 * 6 + 8 * 3, 2: 6, 3: 4, 4: 7, 5: 0}
