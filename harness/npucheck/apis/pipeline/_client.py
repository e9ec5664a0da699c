"""SynapticOS's pipelines and jobs on a device."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from npucheck.apis.pipeline import _wire as wire
from npucheck.apis.pipeline._profile import Profile
from npucheck.apis.pipeline._requirements import CALL, PIPELINE, SUPPORT, SYMBOLS
from npucheck.apis.pipeline._steps import BUILT_IN, JOB_CALLS, MOST_JOBS, MOST_PIPES
from npucheck.core._case import Case, Result
from npucheck.core._validation import Table, parse
from npucheck.sequences._client import SequenceClient
from npucheck.sequences._steps import Step
from npucheck.wire._calls import Call, Reply

_LIMITS = ("max_pipelines", "max_stages", "max_jobs", "pool_bytes")
_ONE_JOB: list[Step] = [{"call": "wait"}, {"call": "get_result"}]


class _ProfileTable(Table):
    max_pipelines: Annotated[int, Field(ge=1, lt=MOST_PIPES)] = Profile.max_pipelines
    max_stages: Annotated[int, Field(ge=4, le=32)] = Profile.max_stages
    max_jobs: Annotated[int, Field(ge=1, le=MOST_JOBS - 4)] = Profile.max_jobs
    pool_bytes: Annotated[int, Field(ge=1024, le=1 << 24)] = Profile.pool_bytes
    wait_ms: Annotated[int, Field(ge=100, le=60_000)] = Profile.wait_ms


class PipelineClient(SequenceClient[Profile]):
    """A sequence starts with one registered model, and no pipeline or job."""

    _name = "pipeline"
    _packs_answers = True
    _symbols = tuple(SYMBOLS.values())
    _optional_symbols = (*SUPPORT, *(stage.scope.symbol for stage in BUILT_IN.values()))

    @classmethod
    def _load_profile(cls, table: Mapping[str, Any], folder: Path | None) -> Profile:
        return Profile(**parse(_ProfileTable, table).model_dump())

    @classmethod
    def _sample_defines(cls, profile: Profile) -> list[str]:
        return [f"SAMPLE_{key.upper()}={getattr(profile, key)}" for key in _LIMITS]

    def _needs(self, case: Case) -> Sequence[str]:
        needs = set(PIPELINE.needs)
        for step in case.args["steps"]:
            if step["call"] == "cancel":
                needs.add(SYMBOLS["cancel"])
            if step.get("stage") in BUILT_IN:
                needs.add(BUILT_IN[step["stage"]].scope.symbol)
        return sorted(needs)

    def _repeatable(self, case: Case) -> bool:
        """Only with no race in it: at most one job, which is waited for at once."""
        steps = case.args["steps"]
        first = next((at for at, step in enumerate(steps) if step["call"] == "submit"), len(steps))
        if first == len(steps):
            return not any(step["call"] in JOB_CALLS for step in steps)
        return "callback" not in steps[first] and [
            (step["call"], step.get("job", 0), "ms" in step) for step in steps[first + 1 :]
        ] == [(step["call"], steps[first].get("job", 0), False) for step in _ONE_JOB]

    def _encode(self, case: Case) -> list[Call]:
        return [wire.encode(case, self.profile)]

    def _decode(self, case: Case, replies: Sequence[Reply]) -> Result:
        return wire.decode(case, replies[0], self._hello)

    def _workloads(self) -> dict[str, tuple[str, Case]]:
        steps: list[Step] = [
            {"call": "create"},
            {"call": "add_preprocess", "stage": "mark"},
            {"call": "add_model"},
            {"call": "add_postprocess", "stage": "mark"},
            {"call": "build"},
            {"call": "submit", "in": np.arange(48).astype(np.int8)},
            *_ONE_JOB,
            {"call": "destroy"},
        ]
        sequences = [steps[: at + 1] for at in range(len(steps))]
        sequences.append([*steps[:6], {"call": "cancel"}])
        about = "a model between two small stages, on 48 bytes"
        return {
            SYMBOLS[each[-1]["call"]]: (about, Case(CALL, {"steps": each})) for each in sequences
        }
