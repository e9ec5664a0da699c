"""The model that `--model` names, as a whole."""

from npucheck.apis.tflite._requirements import MODEL
from npucheck.suite._runtime import check_whole_model
from npucheck.suite._suite import Suite, covers


@covers(MODEL)
def test_whole_model(suite: Suite) -> None:
    if whole := suite.whole_model():
        check_whole_model(suite, whole)
