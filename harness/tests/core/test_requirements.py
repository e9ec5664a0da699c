"""The requirements as a whole: each has a test, a page, and an id that lasts."""

import importlib
import re

import numpy as np
import pytest

from npucheck.apis.tflite.models._reading import parse_model
from npucheck.core._catalog import API_NAMES, api_named
from npucheck.core._paths import CONFORMANCE
from npucheck.models._translation import translate
from ports import DATA
from tflite_builder import build
from tflite_layers import FORMS
from tools.requirement_pages import page, page_path

IDS = [each.id for api in API_NAMES for each in api_named(api).requirements]


def marks_on(test):
    for mark in getattr(test, "pytestmark", []):
        yield mark
        for each in mark.args[1] if mark.name == "parametrize" else ():
            yield from getattr(each, "marks", ())


def glue_that_layers_cover():
    """A layer's test gets its marks from the layer. Some need weights with a zero point."""
    layers = {form: make(np.random.default_rng(1)) for form, make in FORMS.items()}
    for form in ("fully_connected-image", "fully_connected-s16", "fully_connected-s4"):
        layers[form].inputs[1].zero_point = 3
    for form in ("svdf-int8", "svdf-int16"):
        layers[form].options["FusedActivationFunction"] = 3
    calls = map(translate, parse_model(build(*layers.values()), "net").layers)
    return {each for call in calls for each in call.requirements if each.id.endswith(".glue")}


@pytest.mark.parametrize("api", API_NAMES)
def test_every_requirement_has_a_test(api):
    covered = {
        requirement
        for path in (CONFORMANCE / api).glob("test_*.py")
        for test in vars(importlib.import_module(f"conformance.{api}.{path.stem}")).values()
        for mark in marks_on(test)
        if mark.name == "covers"
        for requirement in mark.kwargs["requirements"]
    }
    if api == "cmsis_nn":
        covered |= glue_that_layers_cover()
    assert sorted(each.id for each in set(api_named(api).requirements) ^ covered) == []


@pytest.mark.parametrize("api", API_NAMES)
def test_the_page_is_current(api):
    assert page_path(api).read_text(encoding="utf-8") == page(api), "run `nox -s docs`"


def test_ids_are_unique_and_fit_for_file_names():
    assert len(set(IDS)) == len(IDS)
    assert [name for name in IDS if not re.fullmatch(r"[a-z_]+(\.[a-z0-9_-]+)+", name)] == []


def test_no_released_id_has_gone():
    released = (DATA / "format-1" / "requirement-ids.txt").read_text().split()
    assert sorted(set(released) - set(IDS)) == []
