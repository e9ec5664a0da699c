"""What a run has been asked to do. It travels to the workers as JSON."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from pydantic import BaseModel

from npucheck.build._firmware import Firmware
from npucheck.config._config import Config, load_config
from npucheck.core._errors import SetupError
from npucheck.core._requirement import Requirement
from npucheck.core._symptom import Symptom
from npucheck.report._commands import command_line, from_here, quoted
from npucheck.targets._settings import WITH_PORT
from npucheck.targets._zephyr import BUILD_VARIABLE, PROBE_VARIABLE

if TYPE_CHECKING:
    from npucheck.models._survey import Survey
    from npucheck.models._whole import WholeModel

# The APIs on which --model can be checked: as a whole, and a layer at a time.
RUNTIME_API, KERNEL_API = "tflite", "cmsis_nn"
NO_CORPUS = "none"
# In percent, for --against.
COST_THRESHOLD = 10.0
PLAN_KEY = "npucheck-plan"

Effort: TypeAlias = Literal["quick", "standard", "soak"]


class ActiveWaiver(BaseModel):
    """What a waiver means for one requirement. `source` is its place among the run's waivers."""

    requirement: str
    reason: str
    source: int = 0
    function: str | None = None
    calls: list[str] = []
    symptoms: list[Symptom] | None = None
    when: str | None = None

    def has(self, symptom: Symptom) -> bool:
        return self.symptoms is None or symptom in self.symptoms


class Baseline(BaseModel):
    """The image of the revision that --against names, and the profiles that follow from it."""

    firmware: Firmware
    commit: str | None
    profiles: dict[str, dict[str, Any]]
    notes: list[str]


class Plan(BaseModel):
    config: Path | None = None
    target: str = "sim"
    port: str | None = None
    defines: list[str] = []
    apis: list[str] = []
    only: list[str] = []
    model: Path | None = None
    inputs: list[Path] = []
    effort: Effort = "standard"
    # Each test is run this many times with new cases or, in a soak, for its share of `duration`.
    rounds: int = 1
    duration: float = 600
    seed: int = 0
    workers: int = 1
    hosts: list[str] = []
    fail_fast: bool = False
    reduce_seconds: float = 10
    guide: bool = False
    # The files to start from. With None, those that earlier runs left in `out` or beside it.
    corpus: list[Path] | None = None
    coverage: bool = False
    against: str | None = None
    cost_threshold: float = COST_THRESHOLD
    out: Path | None = None
    # The address of the matrix that its page is part of.
    matrix: str | None = None

    # Found out before the tests start.
    firmware: Firmware | None = None
    baseline: Baseline | None = None
    # The image of the traced build, if there is one.
    traced: Path | None = None
    # The corpus's lines, by test.
    saved_calls: dict[str, str] = {}
    # The size of the counterexample, for each slot that needs no other.
    already_reduced: dict[str, int] = {}
    waivers: list[ActiveWaiver] = []

    def load_config(self) -> Config:
        config = load_config(self.config).with_defines(self.target, self.defines)
        if self.model and self.with_model_api(config).runs_whole_model:
            config = replace(config, model=self.model.absolute())
        settings = config.target(self.target)
        if self.port is None:
            return config
        if settings.kind not in WITH_PORT:
            raise SetupError(f"target '{self.target}' has no port: did you mean --target serial?")
        changed = {self.target: settings.model_copy(update={"port": self.port})}
        return replace(config, targets={**config.targets, **changed})

    def with_model_api(self, config: Config) -> "Plan":
        """With the one that --model is checked on. The sample's runtime has few operators."""
        if self.apis or not self.model:
            return self
        has_runtime = RUNTIME_API in config.implementation.apis and not config.is_sample
        return self.model_copy(update={"apis": [RUNTIME_API if has_runtime else KERNEL_API]})

    @property
    def runs_whole_model(self) -> bool:
        return self.model is not None and self.apis == [RUNTIME_API]

    def whole_model(self) -> "WholeModel | None":
        """Raises SetupError."""
        if self.model is None or not self.runs_whole_model:
            return None
        from npucheck.models._whole import read_whole_model

        return read_whole_model(self.model, self.inputs)

    def survey_model(self) -> "Survey | None":
        """Raises SetupError."""
        if self.model is None or self.runs_whole_model:
            return None
        from npucheck.models._survey import survey_model  # The schema is slow to import.

        return survey_model(self.model)

    def selects(self, requirement: Requirement) -> bool:
        return self.selects_id(requirement.id)

    def selects_id(self, name: str) -> bool:
        wanted = not self.only or name.startswith(tuple(self.only))
        return wanted and name.partition(".")[0] in self.apis

    def replay_command(self, case_file: Path) -> str:
        return _in_this_environment(["replay", from_here(case_file), *self._device_arguments()])

    def command(self, corpus: Path | None = None) -> str:
        """Repeats the run. It leaves --out alone, where saved cases would be tried first."""
        words = ["run", *self._device_arguments()]
        if self.model:
            words += ["--model", from_here(self.model)]
            words += [word for path in self.inputs for word in ("--inputs", from_here(path))]
        if not self.model or self.apis:
            words += [word for api in self.apis for word in ("--api", api)]
        words += [word for prefix in self.only for word in ("--only", prefix)]
        words += ["--effort", self.effort, "--seed", str(self.seed)]
        if self.effort == "soak":
            words += ["--duration", f"{self.duration:g}s"]
        if self.rounds > 1:
            words += ["--rounds", str(self.rounds)]
        if not self.guide:
            words.append("--no-guide")
        elif not self.model:
            words += ["--corpus", from_here(corpus) if corpus else NO_CORPUS]
        if self.against is not None:
            words.append(f"--against={self.against}")
        if self.cost_threshold != COST_THRESHOLD:
            words += ["--cost-threshold", f"{self.cost_threshold:g}"]
        words += ["--coverage"] * self.coverage + ["--fail-fast"] * self.fail_fast
        return _in_this_environment(words)

    def _device_arguments(self) -> list[str]:
        words = ["--target", self.target]
        if self.config:
            words += ["--config", from_here(self.config)]
        words += [word for define in self.defines for word in ("--define", define)]
        return [*words, "--port", self.port] if self.port else words


def _in_this_environment(arguments: list[str]) -> str:
    """Without the variables that twister's plug-in sets, a command would reach other firmware."""
    build, probe = (os.environ.get(name) for name in (BUILD_VARIABLE, PROBE_VARIABLE))
    values = {BUILD_VARIABLE: build and from_here(Path(build)), PROBE_VARIABLE: probe}
    settings = [f"{name}={quoted(value)}" for name, value in values.items() if value]
    return " ".join([*settings, command_line(arguments)])
