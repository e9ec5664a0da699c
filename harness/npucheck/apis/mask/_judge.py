"""The verdict on one call: its statuses here, and what it wrote in `_outputs`."""

from npucheck.apis.mask import _requirements as rule
from npucheck.apis.mask._call import MaskCall, call_of
from npucheck.apis.mask._codes import NULLPTR, SUCCESS, status_code, status_name
from npucheck.apis.mask._outputs import NEED_RIGHT_OUT, blame, judge_outputs
from npucheck.apis.mask._profile import Profile
from npucheck.apis.mask._refusals import ReasonToRefuse, refusals
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Level, Requirement

WORKSPACE_LIMIT = 1 << 31


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    call = call_of(case)
    if call.others and not refusals(call, profile):
        _judge_among_others(call, result, profile, judgement)
    else:
        _judge_call(call, result, profile, judgement)


def _judge_among_others(
    call: MaskCall, result: Result, profile: Profile, judgement: Judgement
) -> None:
    """Any failure is blamed on the other executors, unless calls on their own show it too."""
    statuses = (status_code(result.get(key, SUCCESS)) for key in ("status", "phase2Status"))
    if len(call.others) > 1 and any(statuses):
        return  # There may be room for only two calls, and their descriptors.
    alone = Judgement()
    _judge_call(call, result, profile, alone)
    judgement.choices |= alone.choices
    failures = sorted(alone.violations.values(), key=lambda failure: failure.difference is None)
    if failures:
        # An output that was left unwritten also differs on a second call, which is no second bug.
        judgement.violations.pop(rule.SCOPE.repeatable, None)
        message = f"among other executors, {failures[0].message}"
        judgement.fail(rule.SEVERAL_EXECUTORS, message, failures[0].difference)
        causes = (
            each for failure in failures for each in (failure.requirement, *failure.alternatives)
        )
        judgement.add_alternatives(rule.SEVERAL_EXECUTORS, dict.fromkeys(causes))
    elif rule.VALUES in alone.checked and result.get("otherExecutors", 1):
        judgement.checked.add(rule.SEVERAL_EXECUTORS)


def _judge_call(call: MaskCall, result: Result, profile: Profile, judgement: Judgement) -> None:
    reasons = refusals(call, profile)
    if result.get("noRoom"):
        judgement.choose(rule.WORKSPACE_USE, "some calls were not run, for lack of memory")
    if not reasons and "supportFailed" in result:
        # The descriptors of an invalid call may themselves be refused.
        judgement.fail(rule.SUPPORT, f"{result['supportFailed']} failed")
    if "status" not in result:
        return
    if "outputsChanged" in result:
        why = "the call was refused, but out or indices was written"
        judgement.check(rule.REFUSAL_CLEAN, not result["outputsChanged"], why)
    if reasons:
        _judge_refusal(reasons, status_code(result["status"]), judgement)
    elif _judge_phase1(call, result, judgement) and _judge_phase2(call, result, judgement):
        if len(profile.dtypes) == 1:
            judgement.checked.add(rule.DTYPES)
        judge_outputs(call, result, profile, judgement)


def _judge_refusal(reasons: list[ReasonToRefuse], status: int, judgement: Judgement) -> None:
    first = reasons[0]
    if status == SUCCESS:
        unchecked = next((each for each in reasons if each.requirement.level is Level.MUST), first)
        judgement.fail(unchecked.requirement, f"{unchecked.why}, but the call succeeded")
        return
    if len(reasons) == 1:
        judgement.checked.add(first.requirement)
    codes = {each.code for each in reasons}
    about_code = rule.CODE_NULLPTR if first.code == NULLPTR else rule.CODE_INVALID
    requirement = about_code if len(codes) == 1 else rule.CHECK_ORDER
    judgement.checked.add(requirement)
    if status == first.code:
        return
    why = " and ".join(each.why for each in reasons)
    judgement.fail(
        requirement,
        f"{why}: the status is {status_name(status)}, expected {status_name(first.code)}",
    )
    if requirement is rule.CHECK_ORDER:
        # Another flaw's code may mean that the first check is missing altogether.
        judgement.add_alternatives(
            requirement, [first.requirement if status in codes else about_code]
        )


def _features(call: MaskCall) -> list[Requirement]:
    """What a valid call needs beyond the plainest one."""
    args, geometry = call.args, call.geometry
    lengths = [len(args[name]) for name in ("kernelSize", "stride", "padding", "dilation")]
    present = {
        rule.EMPTY_BATCH: not geometry.planes,
        rule.CEIL_DROP: geometry.drops_window,
        rule.EXECUTOR_LIFETIME: call.earlier_count,
        rule.DTYPES: call.input.dtype != "float32",
        rule.UNBATCHED: len(geometry.shape) == 3,
        rule.ONE_VALUE: 1 in lengths,
        rule.DEFAULT_STRIDE: 0 in lengths,
        rule.CEIL_MODE: geometry.rounds_up,
        rule.SELF_VIEW: call.input.is_view,
        rule.OUT_VIEW: call.out.is_view,
    }
    return [requirement for requirement, used in present.items() if used]


def _refused(call: MaskCall, phase: int, status: int, judgement: Judgement) -> bool:
    features = _features(call)
    # A call that the document does not promise to accept cannot break a MUST by being refused.
    unpromised = (each for each in features if each.level is Level.SHOULD)
    blamed = next(unpromised, None) or blame(features, rule.ACCEPTS)
    judgement.fail(blamed, f"phase {phase} gave {status_name(status)} for a valid call")
    # A lone feature stays blamed, or a rare refusal of plain calls would hide that it is missing.
    judgement.add_alternatives(blamed, features)
    return False


def _judge_phase1(call: MaskCall, result: Result, judgement: Judgement) -> bool:
    status = status_code(result["status"])
    if call.input.format != call.usual_format:
        pairing = f"{len(call.input.shape)}-D {call.input.format}"
        judgement.choose(rule.FORMAT_PAIRING, f"{'refuses' if status else 'accepts'} {pairing}")
        if status:
            return False
    if status:
        return _refused(call, 1, status, judgement)
    if result.get("unset"):
        why = f"phase 1 succeeded without setting {' or '.join(result['unset'])}"
        return judgement.fail(rule.PHASE1_OUTPUTS, why)
    if "workspaceSize" not in result:
        return True
    size = result["workspaceSize"]
    judgement.checked.add(rule.PHASE1_OUTPUTS)
    if call.geometry.planes:
        judgement.choose(rule.WORKSPACE_USE, "some calls need one" if size else "some need none")
    else:
        judgement.check(rule.EMPTY_BATCH, not size, f"N is 0, but workspaceSize is {size}")
    bounded = size < WORKSPACE_LIMIT
    return judgement.check(rule.WORKSPACE_BOUNDED, bounded, lambda: f"workspaceSize is {size}")


def _judge_phase2(call: MaskCall, result: Result, judgement: Judgement) -> bool:
    """Whether the operator ran, so that there are outputs to judge."""
    if result.get("noRoom") or "supportFailed" in result:
        return False
    status = status_code(result.get("phase2Status", SUCCESS))
    size = result.get("workspaceSize")
    if call.phase2 == "null-executor":
        _expect(rule.NULL_EXECUTOR, "a null executor", status, NULLPTR, judgement)
        return False
    if call.phase2 == "null-workspace" and size != 0:
        _expect(rule.NULL_WORKSPACE, "a null workspace", status, NULLPTR, judgement)
        return False
    if size == 0 and call.geometry.planes and status in (SUCCESS, NULLPTR):
        if not _expect(rule.NULL_WORKSPACE, "an empty workspace", status, SUCCESS, judgement):
            return False
    elif status:
        return _refused(call, 2, status, judgement)
    accepted = (each for each in _features(call) if each not in NEED_RIGHT_OUT)
    judgement.checked.update((rule.ACCEPTS, *accepted))
    if size is not None:
        judgement.checked.add(rule.SUPPORT)
    return True


def _expect(
    requirement: Requirement, given: str, status: int, wanted: int, judgement: Judgement
) -> bool:
    why = f"phase 2 gave {status_name(status)} for {given}, expected {status_name(wanted)}"
    return judgement.check(requirement, status == wanted, why)


def inapplicable(profile: Profile) -> dict[Requirement, str]:
    ruled_out = {}
    if profile.product != "training":
        ruled_out[rule.NARROWING] = "only the training product narrows FLOAT"
    if profile.product == "inference":
        ruled_out[rule.CEIL_DROP] = "the inference product does not support these strides"
    if profile.mask_layout is None and profile.product != "a2":
        ruled_out[rule.LAYOUT_ARGMAX32] = f"the {profile.product} product writes a bit mask"
    unused = {
        None: (),
        "argmax32": (rule.LAYOUT_BITS,),
        "bits": (rule.LAYOUT_ARGMAX32,),
        "opaque": (
            rule.LAYOUT_BITS,
            rule.LAYOUT_ARGMAX32,
            rule.SELECTS_MAXIMUM,
            rule.FIRST_MAXIMUM,
        ),
    }[profile.mask_layout]
    return ruled_out | dict.fromkeys(unused, f"mask_layout is {profile.mask_layout}")
