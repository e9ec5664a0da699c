"""The share of mechanical mutants that the suite catches."""

import re
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from npucheck.build._firmware import build, compile_alone
from npucheck.config._config import load_config
from npucheck.core._catalog import api_named
from npucheck.core._errors import SetupError
from npucheck.core._paths import FIXTURES
from npucheck.verdict._plan import Plan
from tools.proof.mutation import Mutant
from tools.proof.planting import plant
from tools.proof.trials import HANG_SECONDS, in_parallel, run_suite

LEAST_SCORE = 0.95

# The sample has code for each of these, so a mutant survives only if it passes them all.
_OTHER_SETTINGS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "npu_hal": [("sim", {"name": "neutron"}), ("sim", {"async_works": True}), ("qemu-m33", {})],
    "pooling": [("sim", {"symmetric_saturation": True})],
    "cmsis_nn": [("sim", {"rounding": "single"}), ("sim", {"float32": True, "float16": True})],
    "mask": [
        *(("sim", {"product": product}) for product in ("training", "inference")),
        *(("sim", {"mask_layout": "argmax32"}), ("qemu-m3", {})),
    ],
}


@dataclass(frozen=True)
class Trial:
    api: str
    mutant: Mutant
    seed: int


def equivalents(api: str) -> dict[str, str]:
    """Mutants that no legal call can tell from correct code, by id, each with the reason."""
    path = FIXTURES / api / "equivalent.toml"
    tables = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return {table["id"]: table["why"] for table in tables.get("equivalent", [])}


def check_mutants(trials: Sequence[Trial], jobs: int) -> bool:
    to_run = [trial for trial in trials if trial.mutant.id not in equivalents(trial.api)]
    fates: Counter[str] = Counter()
    for trial, fate in zip(to_run, in_parallel(_try, to_run, jobs), strict=True):
        fates[fate.partition(":")[0]] += 1
        mutant = trial.mutant
        print(f"{mutant.id} {mutant.file}:{mutant.line} {fate}  {mutant.change}", flush=True)
    judged = fates.total() - fates["does not build"]
    score = fates["caught"] / max(judged, 1)
    print(
        f"mutants: {fates['caught']} of {judged} caught ({score:.1%}); set aside: "
        f"{len(trials) - len(to_run)} equivalent, {fates['does not build']} that do not build"
    )
    return score >= LEAST_SCORE


def _try(trial: Trial) -> str:
    for number, (target, profile, only) in enumerate(_attempts(trial)):
        with tempfile.TemporaryDirectory() as folder:
            config = plant(
                Path(folder), [trial.api], (), {trial.api: profile}, timeout=HANG_SECONDS
            )
            if not _changes_the_code(config, target, trial.mutant):
                continue
            plan = Plan(
                guide=number > 0,
                config=config,
                target=target,
                seed=trial.seed,
                only=only,
                fail_fast=True,
                reduce_seconds=0,
            )
            try:
                report, tally = run_suite(plan)
            except SetupError as error:
                return _refusal(plan, error)
        if tally.failed:
            return "caught"
        if (report.incomplete_reason or "").startswith("the runtime does not work"):
            return f"caught: refused at the start, {report.incomplete_reason}"
        if report.verdict == "incomplete":
            return f"INCOMPLETE: {report.incomplete_reason}"
    return "SURVIVED"


def _changes_the_code(config: Path, target: str, mutant: Mutant) -> bool:
    """Writes the mutant. Under these settings its line may not be compiled at all."""
    loaded = load_config(config)
    sources = loaded.sources(target)
    if mutant.file.endswith(".c"):
        sources = replace(sources, files=[mutant.file])
    before = compile_alone(loaded, target, sources)
    (config.parent / mutant.file).write_text(mutant.text, encoding="utf-8")
    with suppress(SetupError):
        after = compile_alone(loaded, target, sources)
        return [each.path for each in after] != [each.path for each in before]
    return True


def _attempts(trial: Trial) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    """The tests of the functions that the file defines or calls come first, only to save time.

    For the same reason the first attempt has no guidance.
    """
    names = set(re.findall(r"\w+", trial.mutant.text))
    scopes = dict.fromkeys(api_named(trial.api).calls.values())
    own = [f"{scope.prefix}." for scope in scopes if names.intersection(scope.needs)]
    yield "sim", {}, own if len(own) < len(scopes) else []
    yield "sim", {}, []
    for target, profile in _OTHER_SETTINGS.get(trial.api, []):
        yield target, profile, []


def _refusal(plan: Plan, error: SetupError) -> str:
    try:
        build(plan.load_config(), plan.target)
    except SetupError:
        return "does not build"
    return f"caught: refused at the start, {str(error).splitlines()[0]}"
