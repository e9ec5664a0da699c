"""The steps of a sequence, and the stages that they add. docs/apis/pipeline.md lists the keys."""

from dataclasses import dataclass, field

from npucheck.apis.pipeline import _requirements as r
from npucheck.apis.process._stage import Config
from npucheck.apis.process._stages import STAGES
from npucheck.core._requirement import Requirement
from npucheck.sequences._steps import Step

# The binding has the same constants, and these names in the same order.
MOST_PIPES = 17
MOST_JOBS = 12
ADDS = ("add_preprocess", "add_model", "add_postprocess")
JOB_CALLS = ("wait", "cancel", "get_result")
CALLS = ("create", *ADDS, "build", "destroy", "change_configs", "submit", *JOB_CALLS)
BUILT_IN = {stage.scope.prefix.partition(".")[2]: stage for stage in STAGES.values()}
STAGE_NAMES = (*BUILT_IN, "mark", "decode")
MODELS = ("registered", "invalid", "unregistered")
PRIORITIES = ("best_effort", "normal", "realtime")
PLAIN_MARK: Config = {"tag": 0, "times": 1, "fails": False, "slow": False}

MOST_STEPS = 256


@dataclass(frozen=True)
class AddedStage:
    """A stage as it is at some moment: `name` is one of STAGE_NAMES, or "model"."""

    number: int
    name: str
    config: Config | None
    later: Config | None = None

    @classmethod
    def by(cls, number: int, step: Step) -> "AddedStage":
        name = "model" if step["call"] == "add_model" else step["stage"]
        config, later = step.get("config"), step.get("later")
        if name == "mark":
            config, later = (
                None if each is None else {**PLAIN_MARK, **each} for each in (config, later)
            )
        return cls(number, name, config, later)


@dataclass(eq=False)
class Pipe:
    """A pipeline, with the stages that it has accepted. `changes` are what its new configs test."""

    stages: list[AddedStage] = field(default_factory=list)
    built: bool = False
    changes: list[Requirement] = field(default_factory=list)

    @property
    def has_model(self) -> bool:
        return any(stage.name == "model" for stage in self.stages)

    def accept(self, number: int, step: Step) -> None:
        if step["call"] == "build":
            self.built = True
        else:
            self.stages.append(AddedStage.by(number, step))

    def change_configs(self) -> None:
        """Each stage that has a `later` config swaps it with its present one."""
        # A built-in stage may be prepared from a config whose pointer is kept. Our own cannot.
        are_own = {stage.name == "mark" for stage in self.stages if stage.later}
        self.changes = [r.CONFIG_STORED if own else r.CONFIG_CHANGES for own in sorted(are_own)]
        self.stages = [
            AddedStage(each.number, each.name, each.later, each.config) if each.later else each
            for each in self.stages
        ]


def refusals(step: Step, pipe: Pipe | None) -> list[tuple[Requirement, str]]:
    """Each reason why an add or a build has to be refused, with its code."""
    call, model = step["call"], step.get("model", "registered")
    has_model, built = bool(pipe and pipe.has_model), bool(pipe and pipe.built)
    null_stage = call in ("add_preprocess", "add_postprocess") and step["stage"] is None
    reasons = (
        (pipe is None or null_stage, r.BUILD_NULL, "EINVAL"),
        (model == "invalid", r.UNKNOWN_MODEL, "EINVAL"),
        (model == "unregistered", r.UNKNOWN_MODEL, "ENOENT"),
        (built, r.CLOSED, "EALREADY" if call == "build" else "EPERM"),
        (call == "add_preprocess" and has_model, r.PREPROCESS_FIRST, "EINVAL"),
        (call == "add_model" and has_model, r.ONE_MODEL, "EALREADY"),
        (call == "add_postprocess" and not has_model, r.POSTPROCESS_LAST, "EINVAL"),
        (call == "build" and not has_model, r.NEEDS_MODEL, "EINVAL"),
    )
    return [(requirement, code) for holds, requirement, code in reasons if holds]


def may_submit(step: Step, pipe: Pipe | None) -> bool:
    return pipe is not None and pipe.built and "null" not in step
