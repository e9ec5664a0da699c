"""The sample and its legal variants must pass, whatever the seed."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from npucheck.core._errors import NpucheckError
from npucheck.verdict._plan import Effort, Plan
from tools.proof.planting import Change, plant_change
from tools.proof.trials import in_parallel, run_suite


@dataclass(frozen=True)
class Trial:
    variant: Change
    target: str
    seed: int
    effort: Effort
    guide: bool = False


def unchanged(api: str) -> Change:
    return Change(api=api, id="sample", about="The sample as it is.", edits=[])


def check_variants(trials: Sequence[Trial], jobs: int) -> bool:
    passed = 0
    for trial, problem in zip(trials, in_parallel(_try, trials, jobs), strict=True):
        name = f"{trial.variant.api} {trial.variant.id} on {trial.target}, seed {trial.seed}"
        print(f"{name}: {f'PROBLEM: {problem}' if problem else 'passed'}", flush=True)
        passed += not problem
    print(f"variants: {passed} of {len(trials)} runs passed")
    return passed == len(trials)


def _try(trial: Trial) -> str:
    with tempfile.TemporaryDirectory() as folder:
        try:
            config = plant_change(Path(folder), trial.variant)
            plan = Plan(
                config=config,
                target=trial.target,
                seed=trial.seed,
                effort=trial.effort,
                guide=trial.guide,
            )
            report, _ = run_suite(plan)
        except (NpucheckError, ValueError) as error:
            return str(error)
    if report.verdict == "conforms":
        return ""
    lines = [
        f"\n  {each.id}: {each.reason or each.failure}"[:1000]
        for each in report.requirements
        if each.verdict not in ("pass", "not-applicable")
    ]
    return f"{report.incomplete_reason or report.verdict}{''.join(lines[:10])}"
