"""Follows a sequence and its answers, step by step, as far as the first that is wrong."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from npucheck.apis.pipeline import _life as life
from npucheck.apis.pipeline import _reference as reference
from npucheck.apis.pipeline import _requirements as r
from npucheck.apis.pipeline._outline import outline_of
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._steps import ADDS, JOB_CALLS, AddedStage, Pipe, may_submit, refusals
from npucheck.apis.process._stage import UINT8, Output
from npucheck.core._case import Case, Result
from npucheck.core._judgement import Difference, Judgement
from npucheck.core._requirement import Requirement
from npucheck.sequences._steps import BEFORE_STEPS, Step, StepFailure

_FACE_DETECTION = ["resize", "normalize", "quantize", "model"]
_NOT_YET = ("EAGAIN", "EBUSY", "EINPROGRESS", "ETIMEDOUT")
_TAKES, _REFUSES = "takes it", "refuses it"
_FATES = {
    life.FINISHED: "finishes",
    life.CANCELLED: "ends with an error",
    life.GONE: "is forgotten",
}
_NO_POOL = " (a pool needs the hooks npucheck_setup and npucheck_reset, and room for `pool_bytes`)"


class _StopError(Exception):
    """Nothing after this step can be judged."""


@dataclass
class _SubmittedJob:
    """`outcome` is its result or its status, and `about` the requirements that this bears on.

    With `any_error` it has to fail, but its status is open.
    """

    number: int
    pipe: Pipe
    outcome: Output | str
    about: list[Requirement]
    any_error: bool = False
    states: life.States = frozenset([life.PENDING])
    collected: bool = False
    orphaned: bool = False
    saw_a_destroy: bool = False
    asked_to_stop: bool = False
    succeeded: bool = False
    stopped: bool = False

    @property
    def counts(self) -> bool:
        return not self.collected and self.states != {life.GONE}


def compare(case: Case, result: Result, profile: Profile, judgement: Judgement) -> None:
    with suppress(_StopError):
        _SequenceJudge(case, profile, judgement).run(result)


def inapplicable(profile: Profile) -> Mapping[Requirement, str]:
    return {r.DISTINCT: "the profile has one job at a time"} if profile.max_jobs == 1 else {}


class _SequenceJudge:
    def __init__(self, case: Case, profile: Profile, judgement: Judgement) -> None:
        self.steps, self.profile, self.judgement = case.args["steps"], profile, judgement
        self.outline = outline_of(case)
        self.may_run_out = self.outline.pool_bytes > profile.pool_bytes
        self.number = BEFORE_STEPS
        self.pipes: dict[int, Pipe] = {}
        self.jobs: dict[int, _SubmittedJob] = {}

    def run(self, result: Result) -> None:
        self._expect([r.REGISTERS], result.get("model", "OK"), "OK")
        if len(result["steps"]) != len(self.steps):
            raise ValueError("the result needs one answer under `steps` for each step")
        for number, answer in enumerate(result["steps"]):
            self.number = number
            self._step(self.steps[number], answer)
        for job in self.jobs.values():
            if "callback" in self.steps[job.number]:
                self._callback(job, result["steps"][job.number].get("callback", {}))

    def _step(self, step: Step, answer: Result) -> None:
        call, slot, status = step["call"], step.get("pipe", 0), answer.get("status", "OK")
        pipe = self.pipes.get(slot)
        if call == "create":
            self._create(slot, status)
        elif call in (*ADDS, "build"):
            self._build(step, pipe, status)
        elif call == "submit":
            self._submit(step, pipe, answer)
        elif call in JOB_CALLS:
            self._use_job(step, answer)
        elif pipe and call == "destroy":
            del self.pipes[slot]
            for job in self.jobs.values():
                job.saw_a_destroy = True
                if job.pipe is pipe:
                    job.states, job.orphaned = life.destroyed(job.states), True
        elif pipe:
            pipe.change_configs()

    def _fail(
        self, blamed: Sequence[Requirement], what: str, difference: Difference | None = None
    ) -> None:
        """The first of `blamed` answers for it, unless one of the others is seen to be broken."""
        number, first = self.number, blamed[0]
        place = f"step {number + 1}, {self.steps[number]['call']}" if number >= 0 else "the model"
        self.judgement.checked.add(first)
        self.judgement.violations[first] = StepFailure(
            first, f"{place}: {what}", difference, number, alternatives=tuple(blamed[1:])
        )
        raise _StopError

    def _expect(self, about: Sequence[Requirement], status: str, *allowed: str) -> None:
        if status not in allowed:
            hint = _NO_POOL if status == "ENOMEM" and self._is_about_a_job else ""
            self._fail(about, f"gave {status}, expected {' or '.join(allowed)}{hint}")
        self.judgement.checked.add(about[0])

    @property
    def _is_about_a_job(self) -> bool:
        return self.number >= 0 and self.steps[self.number]["call"] in JOB_CALLS

    def _admitted(
        self, status: str, room: int, plain: Requirement, limit: Requirement, past: Requirement
    ) -> bool:
        """For a valid call, when the profile leaves `room` for so many more."""
        refused = status.startswith("E") or status == "refused"
        if room <= 0 and (refused or status == "OK"):
            self.judgement.choose(past, _REFUSES if refused else _TAKES)
        elif refused and self.may_run_out:
            raise _StopError
        elif refused and self.outline.may_be_refused_early and limit is not r.PIPELINES:
            self.judgement.choose(r.EARLY_REFUSAL, "refuses it early")
            raise _StopError
        else:
            self._expect([limit, plain] if room == 1 else [plain, limit], status, "OK")
            self.judgement.checked.add(plain)
        return not refused

    def _create(self, slot: int, status: str) -> None:
        in_use = {*self.pipes.values(), *(job.pipe for job in self.jobs.values() if job.counts)}
        room = self.profile.max_pipelines - len(in_use)
        if self._admitted(status, room, r.ACCEPTS, r.PIPELINES, r.PAST_PIPELINES):
            self.pipes[slot] = Pipe()

    def _build(self, step: Step, pipe: Pipe | None, status: str) -> None:
        # A place may be kept for the model, and the stages may be counted as late as `build`.
        others = sum(stage.name != "model" for stage in pipe.stages) if pipe else 0
        room = self.profile.max_stages - others - ("stage" in step)
        if reasons := refusals(step, pipe):
            about, codes = zip(*reasons, strict=True)
            if not status.startswith("E"):
                self._expect(about, status, *dict.fromkeys(codes))
            self.judgement.checked.add(about[0])
            if room > 0 and not self.outline.may_be_refused_early:
                self._expect([r.ERROR_CODE], status, *dict.fromkeys(codes))
        elif pipe and self._admitted(status, room, r.ACCEPTS, r.STAGES, r.PAST_STAGES):
            pipe.accept(self.number, step)

    def _submit(self, step: Step, pipe: Pipe | None, answer: Result) -> None:
        status = answer.get("status", "OK")
        if pipe is None or not may_submit(step, pipe):
            self._expect([r.SUBMIT_REFUSED], status, "refused")
            return
        room = self.profile.max_jobs - sum(job.counts for job in self.jobs.values())
        if not self._admitted(status, room, r.SUBMITS, r.JOBS, r.PAST_JOBS):
            return
        if earlier := self.jobs.get(answer.get("same_id_as", -1)):
            if earlier.counts and not earlier.orphaned:
                self._fail([r.DISTINCT], f"gave the id of job {answer['same_id_as']}")
            earlier.states = frozenset([life.GONE])
        if any(job.counts for job in self.jobs.values()):
            self.judgement.checked.add(r.DISTINCT)
        self.jobs[step.get("job", 0)] = self._new_job(step, pipe, answer)

    def _new_job(self, step: Step, pipe: Pipe, answer: Result) -> _SubmittedJob:
        outcome: Output | str
        any_error = False
        if self.number in self.outline.one_by_one:
            if "one_by_one" not in answer:
                raise ValueError(f"the answer to step {self.number + 1} needs `one_by_one`")
            status = answer["one_by_one"]["status"]
            any_error = status not in ("OK", "EIO")
            broken = self.number in self.outline.broken
            may_fail = status.startswith("E") and (broken or self.outline.overfeeds_model)
            if not may_fail and (any_error or broken):
                raise _StopError  # The stage's own limit or fault, which is for `process` to judge.
            outcome = Output.of(answer["one_by_one"]) if status == "OK" else status
            is_face = [stage.name for stage in pipe.stages[:4]] == _FACE_DETECTION
            about = [*[r.FACE_DETECTION] * is_face, r.CONFIG, r.OWN_STAGES]
        elif self.outline.overfeeds_model:
            raise _StopError
        else:
            outcome = reference.run(step["in"], pipe.stages, self.outline.model_dtype)
            about = [r.OWN_STAGES]
        if isinstance(outcome, str):
            about = [r.STAGE_ERROR, *about]
        return _SubmittedJob(self.number, pipe, outcome, pipe.changes + about, any_error)

    def _use_job(self, step: Step, answer: Result) -> None:
        call, status = "poll" if "ms" in step else step["call"], answer.get("status", "OK")
        job = self.jobs.get(step.get("job", 0))
        if "null" in step:
            also = ["EBUSY", "ECANCELED"] * bool(job and job.states != {life.FINISHED})
            known = job and not job.collected and not job.orphaned
            self._expect([r.RESULT_NULL], status, "EINVAL", *also, *["ENOENT"] * (not known))
            return
        if job is None:
            self._expect([r.UNKNOWN_JOB], status, "ENOENT")
            return
        if status == "ENOMEM" and self.may_run_out:
            raise _StopError
        was_unseen = job.states == {life.PENDING}
        states = life.drifted(job.states, may_go=job.collected or job.orphaned)
        is_final_error = status.startswith("E") and status not in _NOT_YET
        if job.any_error and is_final_error and status not in life.moves(states, call, ""):
            job.outcome, job.any_error = status, False
            self.judgement.choose(r.EARLY_REFUSAL, "fails the job")
        own = job.outcome if isinstance(job.outcome, str) else "OK"
        moves = life.moves(states, call, own)
        is_news = is_final_error and status not in moves
        if is_news and job.orphaned and not job.stopped and "ECANCELED" in moves:
            status = "ECANCELED"  # With which error a destroy ends a job is open.
        about = _about_status(job, call, status, states)
        self._expect(about, status, *moves)
        job.states = moves[status]
        self._note_choices(job, call, status, was_unseen=was_unseen)
        job.asked_to_stop |= call == "cancel"
        job.stopped |= call == "cancel" and status == "OK"
        job.succeeded |= call != "cancel" and status == "OK"
        if call == "get_result":
            if status == "OK" and isinstance(job.outcome, Output):
                self._result(job, job.outcome, answer)
            job.collected |= job.states.isdisjoint((life.PENDING, life.STOPPING))

    def _note_choices(
        self, job: _SubmittedJob, call: str, status: str, *, was_unseen: bool
    ) -> None:
        choose = self.judgement.choose
        if job.collected:
            if not job.orphaned:
                choose(r.RESULT_TWICE, "forgets it" if status == "ENOENT" else "still knows it")
        elif job.orphaned:
            for state in job.states & _FATES.keys() if not job.stopped else ():
                choose(r.AFTER_DESTROY, _FATES[state])
        elif was_unseen and call == "cancel":
            choose(r.CANCELLING, "stops it" if status == "OK" else "comes too late")
        elif was_unseen and call == "get_result" and self.number == job.number + 1:
            choose(r.WHEN, "finishes later" if status == "EBUSY" else "has finished")

    def _result(self, job: _SubmittedJob, expected: Output, answer: Result) -> None:
        if "out" not in answer:
            raise ValueError(f"the answer to step {self.number + 1} needs `out`")
        actual, about = Output.of(answer), [r.DESTROY] * job.orphaned + job.about
        forms = [
            f"{each.size} bytes of {each.dtype} {list(reference.long_axes(each.shape))}"
            for each in (actual, expected)
        ]
        if forms[0] != forms[1] or len(actual.content) != len(expected.content):
            self._fail(about, f"the result is {forms[0]}, expected {forms[1]}")
        if actual.content != expected.content:
            got, wanted = (np.frombuffer(each.content, UINT8) for each in (actual, expected))
            difference = Difference("the result's bytes", wanted, got, got != wanted)
            self._fail(about, str(difference), difference)
        has_own = any(stage.name == "mark" for stage in job.pipe.stages)
        self.judgement.checked.update(each for each in about if has_own or each is not r.OWN_STAGES)
        if _grows(job.pipe.stages):
            self.judgement.checked.add(r.ROOM)

    def _callback(self, job: _SubmittedJob, seen: Result) -> None:
        self.number, calls = job.number, seen.get("calls", 0)
        output = job.outcome if isinstance(job.outcome, Output) else None
        has_result = output is not None and seen.get("digest") == reference.digest_of(output)
        problems = {
            "was called more than once": calls > 1,
            "was not called, or not with its user_data": job.succeeded and not calls,
            "got another job's id": calls and not seen.get("same_id"),
            "got something other than the result": job.succeeded and not has_result,
        }
        for problem in filter(problems.get, problems):
            self._fail([r.CALLBACK], f"the callback {problem}")
        if job.stopped and has_result:
            what = "the job was cancelled, but its callback got the result"
            self._fail([r.CANCEL], what)
        if job.succeeded:
            self.judgement.checked.add(r.CALLBACK)


def _grows(stages: Sequence[AddedStage]) -> bool:
    return any(
        each.name == "decode" or (each.config and each.config.get("times", 1) > 1)
        for each in stages
    )


def _about_status(
    job: _SubmittedJob, call: str, status: str, states: life.States
) -> list[Requirement]:
    """The requirement that this status bears on, and then those that could explain a wrong one."""
    if states == {life.GONE}:
        return [r.UNKNOWN_JOB]
    if job.saw_a_destroy and not job.stopped and status == "ECANCELED":
        return [r.DESTROY, r.CANCEL]
    if call == "cancel":
        return [r.CANCEL_FINISHED if states - {life.GONE} == {life.FINISHED} else r.CANCEL]
    if job.stopped or (job.asked_to_stop and status == "ECANCELED"):
        return [r.CANCEL]
    if job.orphaned:
        return [r.DESTROY, *job.about, r.FINISHES, r.UNFINISHED, r.ROOM]
    if status == "ENOMEM" and _grows(job.pipe.stages):
        return [r.ROOM, *job.about]
    is_its_own = status not in (*_NOT_YET, "ENOENT", "ECANCELED")
    timing = r.UNFINISHED if call != "wait" and life.PENDING in states else r.FINISHES
    failed = status != "OK" or isinstance(job.outcome, str)
    if is_its_own and failed:
        return [*job.about, timing] if timing is r.FINISHES else [timing, *job.about]
    return [timing, r.CANCEL, r.RESULT_NULL, r.UNFINISHED]
