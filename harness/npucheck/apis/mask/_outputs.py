"""Judging what phase 2 wrote: `out` and the mask."""

from itertools import compress

import numpy as np

from npucheck.apis.mask import _layouts
from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask._call import GAP_BYTE, MaskCall
from npucheck.apis.mask._geometry import Pooling, narrowed
from npucheck.apis.mask._profile import Profile
from npucheck.apis.mask._refusals import out_shape_rule
from npucheck.core._case import Array, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement

LAYOUT_RULES = {"argmax32": rule.LAYOUT_ARGMAX32, "bits": rule.LAYOUT_BITS}
# Those that are passed only by a right `out`, and not by the call being accepted.
NEED_RIGHT_OUT = (rule.SELF_VIEW, rule.OUT_VIEW, rule.EXECUTOR_LIFETIME)
_ABOUT_VALUES = (rule.VALUES, rule.PADDING_LOSES, rule.NARROWING, *NEED_RIGHT_OUT)
# So many different positions are not read right from a mask of another layout.
_BEYOND_ACCIDENT = 4


def judge_outputs(call: MaskCall, result: Result, profile: Profile, judgement: Judgement) -> None:
    narrows = profile.narrows(call.input.dtype)
    pooling = Pooling(narrowed(call.values) if narrows else call.values, call.geometry)
    if call.out.storage > call.out.size and "gapsChanged" in result:
        why = "storage outside the view of out was written"
        judgement.check(rule.OUT_GAPS, not result["gapsChanged"], why)
    if _out_is_whole(call, result.get("out"), judgement):
        right = _judge_out(call, result["out"], pooling, narrows, judgement)
        if not right and call.input.is_view:
            return  # Other elements were probably pooled, and their mask says nothing new.
    # What spoilt `out` may have spoilt the mask too.
    rivals = [each for each in _ABOUT_VALUES if each in judgement.violations]
    if rivals:
        rivals.append(rule.VALUES)
    if call.input.is_view:
        rivals.append(rule.SELF_VIEW)
    if "indices" in result and _indices_is_whole(call, result["indices"], judgement):
        _judge_mask(call, result["indices"], pooling, profile, rivals, judgement)


def _out_is_whole(call: MaskCall, out: Array | None, judgement: Judgement) -> bool:
    if out is None:
        return judgement.fail(rule.VALUES, "the call succeeded, but the result has no out")
    if out.dtype != call.values.dtype:
        return judgement.fail(rule.OUT_DTYPE, f"out is {out.dtype}, expected {call.input.dtype}")
    if out.shape != call.out.shape:
        why = f"out has shape {list(out.shape)}, expected {list(call.out.shape)}"
        return judgement.fail(out_shape_rule(out.shape, call.geometry), why)
    return True


def _indices_is_whole(call: MaskCall, indices: Array, judgement: Judgement) -> bool:
    if indices.dtype != np.int8:
        return judgement.fail(rule.INDICES_DTYPE, f"indices is {indices.dtype}, expected int8")
    if indices.shape != call.indices.shape:
        if rule.CEIL_DROP in judgement.violations:
            return False
        why = f"indices has shape {list(indices.shape)}, expected {list(call.indices.shape)}"
        return judgement.fail(rule.INDICES_SHAPE, why)
    return rule.CEIL_DROP not in judgement.violations and rule.OUT_SHAPE not in judgement.violations


def _judge_out(
    call: MaskCall, out: Array, pooling: Pooling, narrows: bool, judgement: Judgement
) -> bool:
    if not out.size:
        return True
    expected = pooling.maxima.astype(out.dtype).reshape(out.shape)
    used = (call.input.is_view, call.out.is_view, call.earlier_count)
    features = list(compress(NEED_RIGHT_OUT, used))
    shifted = call.input.is_only_shifted or call.out.is_only_shifted
    if out.tobytes() == expected.tobytes():
        judgement.checked.update((rule.VALUES, *features))
        if shifted:
            judgement.checked.add(rule.SCOPE.alignment)
        if narrows and (narrowed(call.values) != call.values).any():
            judgement.checked.add(rule.NARROWING)
        if any(call.geometry.padding) and pooling.maxima.min() < 0:
            judgement.checked.add(rule.PADDING_LOSES)
        return True
    bits = f"u{out.itemsize}"
    difference = Difference("out", expected, out, out.view(bits) != expected.view(bits))
    blamed = _evident_cause(difference, pooling, narrows) or blame(features, rule.VALUES)
    if shifted and blamed in (rule.SELF_VIEW, rule.OUT_VIEW):
        # Views that start at an aligned element show whether the offset itself is mishandled.
        judgement.differ(rule.SCOPE.alignment, difference)
        judgement.add_alternatives(rule.SCOPE.alignment, (rule.VALUES, *features))
        return False
    judgement.differ(blamed, difference)
    if not _is_unmistakable(blamed, call, difference, pooling, judgement):
        judgement.add_alternatives(blamed, (rule.VALUES, *features))
    return False


def blame(features: list[Requirement], otherwise: Requirement) -> Requirement:
    """A failure counts against a feature only in a call that uses no other."""
    return features[0] if len(features) == 1 else otherwise


def _evident_cause(difference: Difference, pooling: Pooling, narrows: bool) -> Requirement | None:
    wrong = difference.wrong.reshape(pooling.maxima.shape)
    actual = difference.actual.astype(np.float32).reshape(wrong.shape)[wrong]
    expected = pooling.maxima[wrong]
    if narrows and (abs(actual - expected) <= np.spacing(abs(expected).astype(np.float16))).all():
        return rule.NARROWING
    inner = (pooling.table >= 0).all(1)
    # Padding wins as a constant: zero, or a limit of the type that is not low enough.
    if ((expected < actual) & (actual <= 0)).all() and not wrong[:, inner].any():
        return rule.PADDING_LOSES
    return None


def _is_unmistakable(
    blamed: Requirement,
    call: MaskCall,
    difference: Difference,
    pooling: Pooling,
    judgement: Judgement,
) -> bool:
    """Whether `out` bears a mark of this cause which taking the wrong element would not leave."""
    if blamed is rule.OUT_VIEW:
        return rule.OUT_GAPS in judgement.violations
    out = difference.actual.astype(np.float32)
    foreign = out[difference.wrong & ~np.isin(out, pooling.planes)]
    if not foreign.size:
        return False
    if blamed is rule.SELF_VIEW:
        gap = np.full(4, GAP_BYTE, np.uint8).view(call.values.dtype).astype(np.float32)[0]
        return call.fill != GAP_BYTE and gap in foreign
    if blamed is rule.PADDING_LOSES:
        # A maximum that merely starts too high would have raised that output as well.
        return bool((out[~difference.wrong] < foreign.min()).any())
    return blamed is rule.NARROWING and bool(foreign.any())


def _judge_mask(
    call: MaskCall,
    indices: Array,
    pooling: Pooling,
    profile: Profile,
    rivals: list[Requirement],
    judgement: Judgement,
) -> None:
    geometry = call.geometry
    layout = profile.layout(geometry)
    if layout == "opaque" or not geometry.planes:
        return
    positions = _layouts.decode(indices, geometry, layout, pooling.table)
    wrong = positions != pooling.positions
    if not wrong.any():
        judgement.checked.update((LAYOUT_RULES[layout], rule.SELECTS_MAXIMUM))
        if geometry.window_size > 1:
            judgement.checked.add(rule.FIRST_MAXIMUM)
        return

    def failure(requirement: Requirement, where: Array, why: str, *others: Requirement) -> None:
        if where.any():
            arrays = (pooling.positions, positions.astype(np.int64), where)
            expected, actual, wrong = (each.reshape(geometry.out_shape) for each in arrays)
            difference = Difference("position", expected, actual, wrong)
            judgement.fail(requirement, f"{difference}: {why}", difference)
            judgement.add_alternatives(requirement, others)

    if layout == "bits":
        unreadable = positions == _layouts.NOT_ONE_BIT
        why = f"{_layouts.NOT_ONE_BIT} stands for no bit or several"
    else:
        unreadable = (positions < 0) | (positions >= geometry.height * geometry.width)
        why = "that is outside the plane"
    if unreadable.any():
        # In a mask of another layout, the positions that can be read are accidents.
        failure(LAYOUT_RULES[layout], unreadable, f"{why}. If the layout differs, set mask_layout")
        return
    in_window = (positions[..., None] == pooling.table).any(2)
    maximal = in_window & (pooling.values_at(positions) == pooling.maxima)
    judgement.checked.update((LAYOUT_RULES[layout], rule.SELECTS_MAXIMUM))
    if len(np.unique(positions[~wrong])) < _BEYOND_ACCIDENT:
        rivals = [*rivals, LAYOUT_RULES[layout]]
    padding = f", and {_layouts.PADDING} is padding" if layout == "bits" else ""
    failure(rule.SELECTS_MAXIMUM, ~maximal, f"positions are row * W + column{padding}", *rivals)
    if not maximal.all():
        rivals = [*rivals, rule.SELECTS_MAXIMUM]
    failure(rule.FIRST_MAXIMUM, wrong & maximal, "both hold the window's maximum", *rivals)
