"""Judges a layer's parameters, and its runs: each against the one before, in another layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from npucheck.apis.tidl import _requirements as rules
from npucheck.apis.tidl import _runs
from npucheck.apis.tidl._changes import changes_between
from npucheck.apis.tidl._functions import BUILT_IN, DTYPES, leeway, require_tensor
from npucheck.apis.tidl._geometry import require
from npucheck.apis.tidl._profile import CustomLayer, NamedFunction, Profile
from npucheck.apis.tidl._runs import PARAMS_CALL, TABLE_CALL, LayerRun
from npucheck.core._case import Array, Case, PreconditionError, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement

_MOST_ELEMENTS = 2**24


def require_defined(case: Case, profile: Profile) -> None:
    if case.call == TABLE_CALL:
        return
    name = case.args["layer"]
    layer = profile.layers.get(name)
    if profile.layers and not layer:
        require(False, f"the layer '{name}' is one of {', '.join(profile.layers)}")
    if case.call == PARAMS_CALL:
        return
    x = case.args["input"]
    require_tensor(x)
    require(x.size <= _MOST_ELEMENTS, "the input has at most 2^24 elements")
    function = profile.functions.get(name)
    if function and function.name in BUILT_IN and x.dtype.kind == "f":
        require(bool(np.isfinite(x).all()), f"the input of {function.name} is finite")
    if layer:
        _require_taken(case, layer)


def _require_taken(case: Case, layer: CustomLayer) -> None:
    x = case.args["input"]
    require(x.dtype in layer.input_types, "the layer takes the input's element type")
    require(
        all(size <= limit for size, limit in zip(x.shape, layer.limits, strict=True)),
        "the input is within the layer's limits",
    )
    output_shape = layer.output_shape(x.shape)
    require(min(output_shape) >= 1, "the input is large enough to give an output")
    runs = _runs.plan(case, layer.params, output_shape)
    cells = sum(run.source.size + run.target.size for run in runs)
    require(cells <= _MOST_ELEMENTS, "the padded buffers have at most 2^24 elements in all")


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    if case.call == TABLE_CALL:
        return
    name, params = case.args["layer"], result["params"]
    for field in _runs.FLAGS:
        judgement.check(rules.FLAGS_VALID, params[field] in (0, 1), _says(name, params, field))
    for field in _runs.PADS:
        judgement.check(rules.PADS_VALID, params[field] >= 0, _says(name, params, field))
    if case.call == PARAMS_CALL:
        field = "rsvdPassThrough"
        judgement.check(rules.RESERVED, params[field] == 0, _says(name, params, field))
    else:
        _compare_runs(case, result, profile.functions.get(name), judgement)


def exact_output(function: NamedFunction | None, x: Array) -> Array | None:
    """None where it is not known, or may be rounded in more than one way."""
    if function is None or leeway(function.name, x) is not None:
        return None
    try:
        return function.compute(x)
    except PreconditionError:
        return None


def _says(name: str, params: Mapping[str, int], field: str) -> str:
    return f"{name} sets {field} to {params[field]}"


def _compare_runs(
    case: Case, result: Result, function: NamedFunction | None, judgement: Judgement
) -> None:
    name, params, answers = case.args["layer"], result["params"], result["runs"]
    runs = _runs.plan(case, params, result["output_shape"])
    if len(answers) != len(runs):
        judgement.fail(rules.SUCCEEDS, f"{len(answers)} runs came back for {len(runs)} layouts")
        return
    token = case.args.get("rsvdPassThrough", _runs.DEFAULT_PASS_THROUGH)
    for answer in answers:
        if (after := answer.get("rsvdPassThrough")) is not None:
            message = f"{name} changed rsvdPassThrough from {token} to {after}"
            judgement.check(rules.RESERVED, after == token, message)

    repeated = "again" in result and rules.LAYER.repeatable not in judgement.violations
    judgement.checked.add(rules.SUCCEEDS)
    reference = _active_output(name, runs[0], answers[0], rules.SUCCEEDS, judgement)
    if reference is None:
        return
    expected, bound = reference, None
    if function:
        bound = leeway(function.name, case.args["input"])
        right = _compare_function(case, function, runs[0], answers[0]["output"], bound, judgement)
        # The order of a sum may follow the layout, so each run has the first one's leeway.
        expected, bound = (reference, None) if right is None else (right, bound)
    # What was wrong in the first layout is likely to be wrong in another way in the next.
    plainer = [rules.FUNCTION] if rules.FUNCTION in judgement.violations else []
    for number, (run, answer) in enumerate(zip(runs, answers, strict=True)):
        if run.source.extra_batch_pitch or run.target.extra_batch_pitch:
            # Equal images can hide a wrong batch pitch until the x cells, or the next layout.
            plainer.append(rules.BATCH_PITCH)
        if number:
            changes = changes_between(runs[number - 1], run)
            if not _agrees(name, changes, run, answer, expected, bound, judgement):
                if _looks_unwritten(reference, runs[0]):
                    plainer.append(rules.WRITES_OUTPUT)
                _add_other_causes([each for each, _ in changes], plainer, repeated, judgement)
                # The later layouts would only be blamed for the same bug.
                return
        if _runs.owes_x_padding(run, params):
            _compare_x_padding(name, run, answer["output"].ravel(), plainer, judgement)


def _looks_unwritten(active: Array, run: LayerRun) -> bool:
    untouched = np.full(active.itemsize, run.fill, np.uint8).view(active.dtype)
    return not _differing_bits(active, untouched).all()


def _add_other_causes(
    changed: list[Requirement], plainer: list[Requirement], repeated: bool, judgement: Judgement
) -> None:
    """Name what else may have made two runs differ. State can, unless a repeat has agreed."""
    blamed, *rivals = changed
    if blamed is rules.LAYER.repeatable:
        return
    # An output that follows its buffer's old bytes is the cause of a wrong value, not the effect.
    if blamed is not rules.WRITES_OUTPUT:
        rivals += plainer
    judgement.add_alternatives(blamed, rivals if repeated else [*rivals, rules.LAYER.repeatable])


def _active_output(
    name: str, run: LayerRun, answer: Mapping[str, Any], blamed: Requirement, judgement: Judgement
) -> Array | None:
    status, buffer = answer["status"], answer.get("output")
    if status:
        judgement.fail(blamed, f"{name} returned {status}")
        return None
    size = run.target.size
    if not (isinstance(buffer, np.ndarray) and buffer.dtype in DTYPES and buffer.size == size):
        judgement.fail(blamed, f"the output buffer should hold {size} elements of a TIDL type")
        return None
    return run.target.active(buffer.ravel())


def _agrees(
    name: str,
    changes: list[tuple[Requirement, str]],
    run: LayerRun,
    answer: Mapping[str, Any],
    reference: Array,
    bound: Array | None,
    judgement: Judgement,
) -> bool:
    blamed, circumstance = changes[0]
    actual = _active_output(f"{name} {circumstance}", run, answer, blamed, judgement)
    if actual is None:
        return False
    if actual.dtype != reference.dtype:
        return judgement.fail(blamed, f"{name} gives {actual.dtype} {circumstance}")
    wrong = _wrong_places(actual, reference, bound)
    if wrong is None:
        # A lone image agrees under any batch pitch.
        idle = rules.BATCH_PITCH if len(actual) == 1 else None
        judgement.checked.update(each for each, _ in changes if each is not idle)
        return True
    verb = "it was" if bound is None else "the sum is"
    message = f"{name}, {circumstance}: {_first_wrong(actual, reference, wrong, verb)}"
    return judgement.fail(blamed, message, _drawn(run, answer["output"], reference, wrong))


def _compare_function(
    case: Case,
    function: NamedFunction,
    run: LayerRun,
    buffer: Array,
    bound: Array | None,
    judgement: Judgement,
) -> Array | None:
    """The function's output, if the layer's matches it."""
    name, x = case.args["layer"], case.args["input"]
    actual = run.target.active(buffer.ravel())
    gives = f"{name} gives an output of shape {list(actual.shape)}"
    try:
        expected = function.compute(x)
    except PreconditionError as error:
        judgement.fail(rules.FUNCTION, f"{gives} where {function.name} gives none: {error}")
        return None
    if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
        wanted = f"{function.name} gives {list(expected.shape)} in {expected.dtype}"
        judgement.fail(rules.FUNCTION, f"{gives} in {actual.dtype}, where {wanted}")
        return None
    judgement.checked.add(rules.FUNCTION)
    wrong = _wrong_places(actual, expected, bound)
    if wrong is None:
        return expected
    message = f"{name}: {_first_wrong(actual, expected, wrong, f'{function.name} gives')}"
    judgement.fail(rules.FUNCTION, message, _drawn(run, buffer, expected, wrong))
    return None


def _wrong_places(actual: Array, expected: Array, bound: Array | None) -> Array | None:
    """Where `actual` is wrong, or None if it is right everywhere."""
    if actual.tobytes() == expected.tobytes():
        return None
    # The two float zeros are equal, and so are two NaNs with the same bits.
    wrong: Array = _differing_bits(actual, expected) & (actual != expected)
    if bound is not None:
        wrong &= ~(np.abs(actual.astype(np.float64) - expected) <= bound)
    return wrong if wrong.any() else None


def _compare_x_padding(
    name: str, run: LayerRun, buffer: Array, plainer: list[Requirement], judgement: Judgement
) -> None:
    judgement.checked.add(rules.X_PADDING)
    target = run.target
    cells = target.x_cells(buffer)
    if not np.count_nonzero(cells):
        return
    expected = buffer.copy()
    target.x_cells(expected)[...] = 0
    wrong = np.zeros(buffer.size, bool)
    target.x_cells(wrong)[...] = cells != 0
    image, channel, row, cell = np.argwhere(cells != 0)[0]
    message = (
        f"{name} leaves {cells[image, channel, row, cell]!s} in "
        f"output[{image}, {channel}, {row}, {target.shape[3] + cell}], the padding after row {row} "
        f"({np.count_nonzero(cells)} of {cells.size} cells are not zero)"
    )
    judgement.fail(rules.X_PADDING, message, _in_lines(run, expected, buffer, wrong))
    judgement.add_alternatives(rules.X_PADDING, plainer)


def _differing_bits(one: Array, other: Array) -> Array:
    bits = f"u{one.itemsize}"
    differing: Array = one.view(bits) != other.view(bits)
    return differing


def _first_wrong(actual: Array, expected: Array, wrong: Array, verb: str) -> str:
    at = tuple(int(index) for index in np.unravel_index(wrong.argmax(), wrong.shape))
    return (
        f"output{list(at)} is {actual[at]!s}, where {verb} {expected[at]!s} "
        f"({np.count_nonzero(wrong)} of {wrong.size} differ)"
    )


def _drawn(run: LayerRun, buffer: Array, expected: Array, wrong: Array) -> Difference:
    """A difference between active cells, shown in their padded buffer."""
    whole = buffer.flatten()
    run.target.active(whole)[...] = expected
    return _in_lines(run, whole, buffer, run.target.pack(wrong))


def _in_lines(run: LayerRun, expected: Array, actual: Array, wrong: Array) -> Difference:
    target = run.target
    expected, actual, wrong = (target.in_lines(each, 0) for each in (expected, actual, wrong))
    roles, origin = target.in_lines(target.roles(), "-"), (0, 0, target.lines_above, 0)
    fill = None if run.in_place else run.fill
    return Difference("output", expected, actual, wrong, roles=roles, origin=origin, fill=fill)


def inapplicable(profile: Profile) -> dict[Requirement, str]:
    if not profile.layers:
        return {}
    by_flag = zip(_runs.FLAGS, (rules.IN_PLACE, rules.OUTPUT_PADDING, rules.X_PADDING), strict=True)
    reasons = {
        requirement: f"no layer sets {flag}"
        for flag, requirement in by_flag
        if all(layer.params[flag] != 1 for layer in profile.layers.values())
    }
    free = [layer for layer in profile.layers.values() if _runs.FORCED not in layer.params]
    for flag, requirement in zip(_runs.FLAGS, (rules.IN_PLACE, rules.OUTPUT_PADDING), strict=False):
        if all(layer.params[flag] != 1 for layer in free):
            reasons.setdefault(requirement, f"each layer that sets {flag} is forced in place")
    if not free:
        reasons[rules.WRITES_OUTPUT] = "every layer is forced in place"
    if all(layer.limits[0] == 1 for layer in profile.layers.values()):
        reasons[rules.BATCH_PITCH] = "no layer takes a batch of more than one"
    if not profile.functions:
        reasons[rules.FUNCTION] = "no layer's function is named"
    return reasons
