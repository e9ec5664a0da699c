"""The judge of a runtime, on results that no device gave."""

import numpy as np
import pytest

from npucheck.apis.tflite._api import API
from npucheck.apis.tflite._cases import case_of_a_file, case_of_a_plan, job_of, operator_of
from npucheck.apis.tflite._marks import marks_in
from npucheck.apis.tflite._profile import load_profile
from npucheck.apis.tflite._requirements import ROUNDING
from npucheck.apis.tflite._views import computed_tensors, views_of
from npucheck.apis.tflite.models._catalog import OPERATORS
from npucheck.apis.tflite.models._numerics import VARIANTS, Numerics
from npucheck.apis.tflite.models._plans import draw_graph, single
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.apis.tflite.models._reference import expect, simulate
from npucheck.cases._files import case_line, read_records
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point

EXACT, CLOSE = (load_profile({"numerics": each}, None) for each in ("exact", "close"))


def one_layer(name, seed=1):
    operator = OPERATORS[name]
    return case_of_a_plan(single(operator, draw_point(operator.space, None, Dice(seed, 256))))


def a_graph():
    plans = (draw_graph([OPERATORS["add-int8"]], Dice(seed, 64)) for seed in range(50))
    cases = map(case_of_a_plan, filter(None, plans))
    return next(case for case in cases if len(job_of(case).model.outputs) == 1)


def result_from(case, invokes):
    model = job_of(case).model

    def stacked(tensors):
        return [np.stack([known[each] for known in invokes]) for each in tensors]

    inner = {"inner": stacked(computed_tensors(model))} if len(model.layers) > 1 else {}
    return {"outputs": stacked(model.outputs), **inner}


def right_result(case, numerics=VARIANTS[0]):
    job = job_of(case)
    return result_from(case, list(simulate(job.model, job.inputs, numerics)))


def broken(case, result, profile=EXACT):
    return {each.id: v.message for each, v in API.judge(case, result, profile).violations.items()}


def test_a_model_that_the_converter_refused_is_no_evidence_for_the_runtime():
    def checked(step):
        refused = {"refused": {"step": step, "status": 1, "reason": ""}}
        return {each.id for each in API.judge(a_graph(), refused, EXACT).checked}

    assert "tflite.graph.no-crash" in checked("load") - checked("the converter")


def test_one_wrong_bit_in_the_last_invoke_fails_unless_numerics_are_close():
    case = one_layer("max_pool_2d-int8")
    result = right_result(case)
    assert broken(case, result) == {}
    result["outputs"][0][-1].flat[0] ^= 1
    assert "at invoke 2" in broken(case, result)["tflite.max_pool_2d.int8"]
    assert broken(case, result, CLOSE) == {}
    result["outputs"][0][-1].flat[0] ^= 4
    assert broken(case, result, CLOSE).keys() == {"tflite.max_pool_2d.int8"}


def test_another_variant_passes_and_is_named():
    choices = set()
    for case in (one_layer("conv_2d-int8", seed) for seed in range(40)):
        judgement = API.judge(case, right_result(case, Numerics("single")), EXACT)
        assert not judgement.violations
        choices |= {choice for each, choice in judgement.choices if each is ROUNDING}
    assert "single rounding" in choices
    assert "double rounding" not in choices


def test_a_wrong_layer_is_blamed_and_the_layers_after_it_are_not():
    case = a_graph()
    job = job_of(case)
    invokes = list(simulate(job.model, job.inputs))
    first, *later = job.model.layers
    for known in invokes:
        known[first.output] = known[first.output] ^ 0x55
        known |= {each.output: expect(each, known).outputs[0].value for each in later}
    judgement = API.judge(case, result_from(case, invokes), EXACT)
    (violation,) = judgement.violations.values()
    assert violation.message.startswith("layer 0 (ADD): output[")
    fates = {each.fate for each, _ in marks_in(dict.fromkeys(judgement.reached, 1))}
    assert fates == {"wrong", "right"}


def test_a_graph_must_give_the_same_without_its_inner_outputs():
    case = a_graph()
    result = right_result(case)
    result["outputs"][0] ^= 0x55
    assert broken(case, result).keys() == {"tflite.graph.same-outputs"}


@pytest.mark.parametrize(("step", "fails"), [("load", False), ("get_output", True)])
def test_a_refusal_is_no_pass_and_a_lost_output_is_a_failure(step, fails):
    case = one_layer("add-int8")
    judgement = API.judge(case, {"refused": {"step": step, "status": 3, "reason": "no"}}, EXACT)
    assert ("tflite.add.int8" in {each.id for each in judgement.checked}) == fails
    assert bool(judgement.violations) == fails


def test_refusing_the_users_model_is_a_failure():
    job = job_of(a_graph())
    case = case_of_a_file(job.content, job.inputs)
    refusal = {"refused": {"step": "load", "status": 1, "reason": "no ADD"}}
    assert broken(case, refusal) == {"tflite.model.runs": "refused in load: no ADD"}


def test_all_that_goes_wrong_with_an_unusual_form_is_only_a_should():
    case = one_layer("conv_2d-int16-with-int32-bias")
    result = right_result(case)
    result["outputs"][0] ^= 0x55
    for each in (result, {"crash": {"kind": "assert", "what": "no"}}):
        assert [r.level for r in API.judge(case, each, EXACT).violations] == ["SHOULD"]


def test_a_case_of_each_type_survives_its_file_and_its_layer_is_recognised(tmp_path):
    cases = [*map(one_layer, OPERATORS), a_graph()]
    (tmp_path / "cases.jsonl").write_text("".join(map(case_line, cases)))
    for case, record in zip(cases, read_records(tmp_path / "cases.jsonl"), strict=True):
        job = job_of(case)
        assert job_of(record.case).content == job.content
        layer, drawn = job.model.layers[0], job.operators[0].id
        # Without its bias, such a layer is of the plain type.
        assert operator_of(layer).id in (drawn, drawn.removesuffix("-with-int32-bias"))


def test_views_share_one_copy_of_the_model_and_keep_it_aligned():
    job = job_of(a_graph())
    views = views_of(job.content, job.model, [float("inf"), 0], None)
    assert views.content.count(job.content) == 1
    assert [len(split) for split in views.splits] == [1, len(job.model.layers)]
    for view in (views.plain, *views.splits[0], *views.splits[1]):
        read = parse_model(views.content[view.start : view.start + view.size], "view")
        assert view.start % 16 == 0
        assert list(map(read.tensors.index, read.outputs)) == list(
            map(job.model.tensors.index, view.outputs)
        )
