"""The drawn models: that they are legal, worth judging, and can be made simpler."""

import zlib
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from npucheck.apis.tflite.models._catalog import DEFINITIONS, OPERATORS
from npucheck.apis.tflite.models._graph import UncheckableError
from npucheck.apis.tflite.models._numerics import limits_of
from npucheck.apis.tflite.models._plans import build, draw_graph, simpler_plans, single
from npucheck.apis.tflite.models._reading import parse_model
from npucheck.apis.tflite.models._reference import FRESH, expect, simulate
from npucheck.apis.tflite.models._writing import write_model
from npucheck.search._dice import Dice
from npucheck.search._draw import draw_point
from npucheck.search._sweep import sweep_points
from npucheck.wire._recipes import recipe_of


def drawn(name, count=1, **pins):
    operator, dice = OPERATORS[name], Dice(zlib.crc32(name.encode()), 256)
    return [single(operator, draw_point(operator.space, None, dice, pins)) for _ in range(count)]


@cache
def graphs():
    return [draw_graph(list(OPERATORS.values()), Dice(seed, 256)) for seed in range(60)]


def allowed_outputs(trial):
    state = FRESH
    for known in simulate(trial.model, trial.inputs):
        for layer in trial.model.layers:
            outputs, state = expect(layer, known, state=state)
            for allowed, tensor in zip(outputs, layer.outputs, strict=True):
                assert allowed.low.shape == allowed.high.shape == tensor.shape
                assert not allowed.wrong(known[tensor]).any()
                yield tensor, allowed


def is_telling(tensor, allowed):
    """For each element, whether a small error in it would show."""
    low, high = (np.asarray(each, np.float64) for each in allowed)
    if tensor.dtype == "float32":
        return high - low <= 1e-3 * np.maximum(np.abs(high), 1)
    if not tensor.is_quantized:
        return low == high
    least, most = limits_of(tensor.dtype)
    return (high - low <= max(3, most // 200)) & (least < high) & (low < most)


def test_every_operator_gives_models_whose_outputs_tell_right_from_wrong():
    assert len(DEFINITIONS) >= 90
    shares = {}
    for name in OPERATORS:
        outputs = (each for plan in drawn(name, 5) for each in allowed_outputs(build(plan)))
        shares[name] = np.mean([is_telling(*each).mean() for each in outputs])
    assert {name: share for name, share in shares.items() if share < 0.2} == {}
    assert np.mean(list(shares.values())) > 0.85


@pytest.mark.parametrize(
    "name", ["conv_2d-int16", "strided_slice-int8", "div-int8", "svdf-int8", "mean-int16"]
)
def test_a_sweep_stays_inside_what_is_defined(name):
    operator = OPERATORS[name]
    points = list(sweep_points(operator.space, None, Dice(0, 256), 9, 3))
    assert sum(point is not None for point in points) > 0.9 * len(points)
    for point in filter(None, points):
        outputs = allowed_outputs(build(single(operator, point)))
        assert not any(allowed.undefined.any() for _, allowed in outputs)


def test_most_inputs_are_recipes():
    arrays = [x for name in OPERATORS for x in build(*drawn(name)).inputs if x.nbytes > 64]
    assert np.mean([bool(recipe_of(array, 64)) for array in arrays]) > 0.75


def described(tensor):
    if tensor is None:
        return None
    data = None if tensor.data is None else tensor.data.tobytes()
    scaling = tensor.scales.tolist(), tensor.zero_points.tolist(), tensor.axis
    return tensor.dtype, tensor.shape, scaling, data, tensor.is_variable


def test_a_model_is_read_as_it_was_written():
    for plan in (*graphs(), *(drawn(name)[0] for name in OPERATORS)):
        model = build(plan).model
        content = write_model(model)
        read = parse_model(content, "model")
        pairs = [(model.inputs, read.inputs), (model.outputs, read.outputs)]
        for ours, theirs in zip(model.layers, read.layers, strict=True):
            assert ours.operator == theirs.operator
            assert all(np.allclose(theirs.options[k], v) for k, v in ours.options.items())
            pairs += [(ours.inputs, theirs.inputs), (ours.intermediates, theirs.intermediates)]
        for ours, theirs in pairs:
            assert list(map(described, ours)) == list(map(described, theirs))
        start = np.frombuffer(content, np.uint8).ctypes.data
        assert all(
            (x.data.ctypes.data - start) % 16 == 0 for x in read.tensors if x.data is not None
        )


def test_graphs_share_tensors_and_have_several_inputs_and_outputs():
    seen = Counter()
    for plan in graphs():
        trial = build(plan)
        assert not trial.unusual
        assert list(allowed_outputs(trial))
        users = Counter(x for layer in trial.model.layers for x in set(layer.inputs) if x)
        seen["shared"] += max(users.values()) > 1
        seen["inputs"] += len(trial.model.inputs) > 1
        seen["outputs"] += len(trial.model.outputs) > 1
        seen["used output"] += any(each in users for each in trial.model.outputs)
    assert min(seen.values()) >= 10


@pytest.mark.parametrize(
    ("name", "pins", "why"),
    [
        ("conv_2d-int16-with-int32-bias", {"fed_weights": False}, "bias"),
        ("mean-int8", {"repeats_axis": True}, "an axis twice"),
        ("svdf-int8", {"activation": 3}, "not that of a RELU"),
    ],
)
def test_a_form_that_no_converter_emits_says_so(name, pins, why):
    assert why in build(*drawn(name, **pins)).unusual


def reduced(plan, fails):
    while simpler := next((each for each in simpler_plans(plan) if fails(build(each))), None):
        plan = simpler
    return build(plan)


def test_a_failure_in_one_layer_is_reduced_to_what_it_needs():
    def fails(trial):
        (layer,) = trial.model.layers
        return layer.option("StrideW") > 1 and layer.output.shape[2] > 1

    plans = drawn("conv_2d-int8", 5, stride_w=3, w=20, c=5)
    trial = reduced(next(plan for plan in plans if not build(plan).unusual), fails)
    assert not trial.unusual
    (layer,) = trial.model.layers
    assert (layer.inputs[0].shape, layer.inputs[1].shape) == ((1, 1, 3, 1), (1, 1, 1, 1))
    assert [array.tolist() for array in trial.inputs] == [[[[[[0], [0], [0]]]]]]


def test_a_layer_that_is_cut_from_a_graph_keeps_its_inputs():
    kept = []
    for plan in graphs()[:20]:
        whole = build(plan)
        before = list(simulate(whole.model, whole.inputs))[-1]
        for layer, simpler in zip(whole.model.layers, simpler_plans(plan), strict=False):
            alone = build(simpler)
            (cut,) = alone.model.layers
            after = list(simulate(alone.model, alone.inputs))[-1]
            assert cut.operator == layer.operator
            kept.append(np.array_equal(before[layer.outputs[0]], after[cut.outputs[0]]))
    assert np.mean(kept) > 0.9


def test_a_failure_that_needs_two_layers_is_reduced_to_two():
    def fails(trial):
        made = {y for layer in trial.model.layers for y in layer.outputs}
        return any(made.intersection(layer.inputs) for layer in trial.model.layers)

    longest = max(graphs(), key=lambda plan: len(plan["steps"]))
    assert len(longest["steps"]) == 8
    assert len(reduced(longest, fails).model.layers) == 2


def test_no_layer_of_any_shape_raises_anything_else():
    """A user's file may hold any numbers."""
    rng, outcomes = np.random.default_rng(0), Counter()
    for name in OPERATORS:
        for plan in drawn(name, 2):
            model, inputs, _ = build(plan)
            known = next(simulate(model, inputs))
            (layer,) = model.layers
            options = {key: int(rng.choice([0, -1, 3, 2**31 - 1])) for key in layer.options}
            odd = [
                replace(x, data=x.data * 0 + 2**30) if is_parameter(x) else x for x in layer.inputs
            ]
            for change in ({"options": options}, {"inputs": layer.inputs[::-1]}, {"inputs": odd}):
                try:
                    outcomes["judged"] += bool(expect(replace(layer, **change), known))
                except UncheckableError:
                    outcomes["refused"] += 1
    assert min(outcomes["judged"], outcomes["refused"]) > 100


def is_parameter(tensor):
    return tensor and tensor.data is not None and tensor.dtype == "int32"
