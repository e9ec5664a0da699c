"""Which statuses a call may give, and the verdict on the one that came back.

In order: a call with a flaw has to be refused; one on an open point may do anything; one past a
limit may be refused; one with too little room gives -ENOMEM; and any other has to work.
"""

from typing import NamedTuple

from npucheck.apis.process._elementwise import Dequantize, Normalize, Quantize
from npucheck.apis.process._nms import SELECTION, Nms
from npucheck.apis.process._profile import Profile
from npucheck.apis.process._requirements import MFCC, NMS, RESIZE, TOP_K
from npucheck.apis.process._stage import Stage
from npucheck.apis.process._stages import STAGES
from npucheck.core._case import Array, Case, Result
from npucheck.core._judgement import Judgement
from npucheck.core._requirement import Level, Requirement
from npucheck.kernel._kernel import Kernel
from npucheck.kernel._keys import KeyedSpace
from npucheck.kernel._own_judge import Judge
from npucheck.search._formula import Values
from npucheck.search._space import Point

# What a case's optional `null` may name.
POINTERS = ("in", "in.data", "out", "out.data")

_REFUSES, _ANSWERS = "refuses the call", "returns a result"


class Refusal(NamedTuple):
    """Why a call has to be refused, and with which codes. None stands for any negative errno."""

    flaw: Requirement
    codes: tuple[str, ...] | None


def stage_of(case: Case) -> Stage:
    return STAGES[case.call](case.args["in"], case.args["config"])


def refusal_of(case: Case, stage: Stage, profile: Profile) -> Refusal | None:
    scope, data = stage.scope, stage.data
    room = 4 * data.nbytes
    if scope.needs_config and not stage.config:
        flaw, lenient = scope.config, False
    else:
        readable = data.dtype in stage.takes
        found = stage.flaw() if readable else scope.input_dtype
        if found is None and not case.args.get("null"):
            return None
        flaw = found or scope.null
        lenient = stage.may_give_any_error(profile) or bool(readable and stage.open_point())
        room = stage.most_needed if readable else max(room, stage.most_needed)
    if lenient:
        return Refusal(flaw, None)
    return Refusal(flaw, ("EINVAL", "ENOMEM") if case.args["capacity"] < room else ("EINVAL",))


def _compare(
    case: Case, stage: Stage, result: Result, profile: Profile, judgement: Judgement
) -> None:
    status = result["status"]
    if refusal := refusal_of(case, stage, profile):
        _judge_refusal(stage, refusal, status, judgement)
        return
    if point := stage.open_point():
        judgement.choose(point, _REFUSES if _is_errno(status) else _ANSWERS)
        # Such an answer may hold bytes that were never written, and they differ between calls.
        judgement.violations.pop(stage.scope.repeatable, None)
        return

    limits = stage.limits(profile)
    spare = case.args["capacity"] - stage.needed
    excuses = [limit for limit in limits if limit.level is Level.OPEN] if limits else limits
    if excuses and _is_errno(status):
        if len(excuses) == 1 and spare >= 0:
            judgement.choose(excuses[0], _REFUSES)
            if excuses[0] is RESIZE.int8:
                judgement.checked.add(RESIZE.signed)
    elif isinstance(stage, Nms) and (spare < 0 or _may_be_full(case, stage, status)):
        _judge_full_nms(case, stage, result, profile, judgement)
    elif spare < 0:
        _judge_short(stage, status, spare, judgement)
    elif _judge_acceptance(stage, status, spare, limits, judgement):
        stage.judge_output(result, case.args["capacity"], profile, judgement)
    if isinstance(stage, Nms) and case.args["capacity"] < stage.most_needed:
        for about_room in {NMS.accepts, NMS.exact_capacity} & judgement.violations.keys():
            judgement.add_alternatives(about_room, SELECTION)


def _is_errno(status: str) -> bool:
    return status.startswith("E")


def _judge_refusal(stage: Stage, refusal: Refusal, status: str, judgement: Judgement) -> None:
    flaw, codes = refusal
    why = f"returned {status}, expected {' or '.join(codes) if codes else 'a negative errno'}"
    if judgement.check(flaw, _is_errno(status), why) and codes:
        about_code = stage.scope.error_code if flaw.level is Level.MUST else flaw
        judgement.check(about_code, status in codes, why)


def _judge_short(stage: Stage, status: str, spare: int, judgement: Judgement) -> None:
    why = f"returned {status} with room for {stage.needed + spare} of {stage.needed} bytes"
    judgement.check(stage.scope.short_capacity, status == "ENOMEM", f"{why}, expected ENOMEM")


def _may_be_full(case: Case, stage: Nms, status: str) -> bool:
    """Whether an IoU near the threshold may have given the device more boxes than the reference."""
    tight = status == "ENOMEM" and case.args["capacity"] < stage.most_needed
    return tight and not stage.has_one_answer


def _judge_full_nms(
    case: Case, stage: Nms, result: Result, profile: Profile, judgement: Judgement
) -> None:
    capacity, status = case.args["capacity"], result["status"]
    if status == "OK" and result.get("header", {}).get("size", result["out"].nbytes) <= capacity:
        judgement.checked.add(NMS.short_capacity)
        stage.judge_output(result, capacity, profile, judgement)
    else:
        _judge_short(stage, status, capacity - stage.needed, judgement)
    if not judgement.violations and stage.has_one_answer:
        judgement.choose(NMS.when_full, "emits as many as fit" if status == "OK" else _REFUSES)


def _judge_acceptance(
    stage: Stage, status: str, spare: int, limits: list[Requirement], judgement: Judgement
) -> bool:
    scope = stage.scope
    if status == "OK":
        judgement.checked.add(scope.accepts)
        if spare == 0:
            judgement.checked.add(scope.exact_capacity)
        for limit in limits:
            if limit.level is Level.OPEN:
                judgement.choose(limit, _ANSWERS)
            else:
                judgement.checked.add(limit)
        return True
    if not _is_errno(status):
        blamed = scope.accepts
    elif particular := stage.blame_for_refusal():
        blamed = particular
    elif status == "ENOMEM" and spare == 0:
        blamed = scope.exact_capacity
    else:
        blamed = limits[0] if len(limits) == 1 else scope.accepts
    pool = status == "ENOMEM" and scope is MFCC
    hint = pool * (
        " (a work pool needs the hooks npucheck_setup and npucheck_reset; if it has them, it may"
        " be too small for `max_frame_len`)"
    )
    return judgement.fail(blamed, f"returned {status}, expected OK{hint}")


class StageJudge(Judge):
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.scope = STAGES[kernel.symbol].scope

    def compare(self, case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
        notes = case.args.known["_notes"] if isinstance(case.args, Point) else {}
        _compare(case, notes.pop("stage", None) or stage_of(case), result, profile, judgement)

    def inapplicable(self, profile: Profile) -> dict[Requirement, str]:
        limits = {TOP_K.k.past: profile.max_k, MFCC.mel.past: profile.max_mel}
        why = "the limit is the most that a uint8_t holds"
        return {past: why for past in limits if limits[past] == 255}

    def exact_outputs(self, values: Values) -> dict[str, Array]:
        case, profile = self._case(values), values["profile"]
        stage = stage_of(case)
        if not isinstance(stage, Normalize | Quantize | Dequantize) or profile.numerics != "exact":
            return {}
        if values["spare"] < 0 or refusal_of(case, stage, profile) or stage.open_point():
            return {}
        return {"out": stage.exact()}

    def _case(self, values: Values) -> Case:
        assert isinstance(self.kernel.space, KeyedSpace)
        return Case(self.kernel.symbol, self.kernel.space.point_of(values))
