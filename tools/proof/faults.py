"""Each listed fault must fail its requirements, with a counterexample that replays."""

import io
import json
import math
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from npucheck.build._compiler import find_compiler
from npucheck.build._firmware import build
from npucheck.build._objects import Unit, Workshop
from npucheck.cli._replay import replay_command
from npucheck.config._config import load_config
from npucheck.core._errors import NpucheckError
from npucheck.core._paths import FIXTURES
from npucheck.targets._open import qemu_command
from npucheck.targets._platforms import EMULATORS, PLATFORMS
from npucheck.verdict._plan import Plan
from npucheck.verdict._tally import Finding
from tools.proof.blame import bystander, unrelated
from tools.proof.figures import Outcome, breaches, table
from tools.proof.planting import Change, plant, plant_change
from tools.proof.trials import HANG_SECONDS, in_parallel, run_suite


@dataclass(frozen=True)
class Trial:
    """With `whole`, all of the API's tests run, and not only those for the fault's requirements."""

    fault: Change
    seed: int
    programs: bool
    whole: bool


def check_faults(trials: Sequence[Trial], jobs: int, *, complete: bool) -> bool:
    """`complete` says that the trials cover every listed fault."""
    outcomes = []
    for outcome in in_parallel(_try, trials, jobs):
        outcomes.append(outcome)
        sizes = ", ".join(f"{size} {unit}" for size, unit in outcome.sizes)
        also = f"; also fails {', '.join(outcome.others)}" if outcome.others else ""
        state = "PROBLEM" if outcome.problems else "caught"
        print(f"{outcome.name}: {state} ({sizes}){also}", flush=True)
    found = list(breaches(outcomes, complete=complete))
    print("", table(outcomes), *(f"PROBLEM: {each}" for each in found), sep="\n")
    return not found


def check_detection(trials: Sequence[Trial], jobs: int) -> bool:
    """Only that each fails its requirements, which takes a third of the time."""
    caught = 0
    for trial, missed in zip(trials, in_parallel(_missed, trials, jobs), strict=True):
        state = f"PROBLEM: missed {', '.join(missed)}" if missed else "caught"
        print(f"{trial.fault.api} {trial.fault.id}, seed {trial.seed}: {state}", flush=True)
        caught += not missed
    print(f"faults: {caught} of {len(trials)} caught")
    return caught == len(trials)


def _missed(trial: Trial) -> list[str]:
    fault = trial.fault
    with tempfile.TemporaryDirectory() as name:
        config = plant_change(Path(name), fault, HANG_SECONDS)
        plan = Plan(config=config, target=fault.target, seed=trial.seed, only=fault.fails)
        settings = {"guide": fault.guided, "reduce_seconds": 0}
        # The first failure may be of another requirement.
        for fail_fast in (True, False) if len(fault.fails) == 1 else (False,):
            try:
                report, _ = run_suite(plan.model_copy(update={**settings, "fail_fast": fail_fast}))
            except NpucheckError as error:
                return [str(error)]
            failed = {each.id for each in report.requirements if each.verdict == "fail"}
            if not (missed := [each for each in fault.fails if each not in failed]):
                break
    return missed


def _try(trial: Trial) -> Outcome:
    fault = trial.fault
    outcome = Outcome(fault.api, f"{fault.api} {fault.id}, seed {trial.seed}")
    with tempfile.TemporaryDirectory() as name:
        try:
            faulty = plant_change(Path(name) / "faulty", fault, HANG_SECONDS)
            fixed = plant(Path(name) / "fixed", [fault.api], profiles={fault.api: fault.profile})
            only = [] if trial.whole else fault.fails + bystander(fault, trial.seed)
            report, tally = run_suite(
                Plan(
                    config=faulty,
                    target=fault.target,
                    seed=trial.seed,
                    only=only,
                    guide=fault.guided,
                )
            )
            failed = {each.id for each in report.requirements if each.verdict == "fail"}
            outcome.others = sorted(failed - {*fault.fails, *fault.also})
            outcome.unrelated = unrelated(outcome.others, fault, faulty, fixed)
            if report.verdict == "incomplete":
                outcome.problems.append(str(report.incomplete_reason))
            for requirement in fault.fails:
                finding = tally.findings.get(requirement)
                if finding is None:
                    outcome.problems.append(f"missed {requirement}")
                else:
                    outcome.sizes.append(_size(finding, fault))
                    outcome.problems += _replay_problems(finding, trial, faulty, fixed)
        except (NpucheckError, ValueError) as error:
            outcome.problems.append(str(error))
    return outcome


def _size(finding: Finding, fault: Change) -> tuple[int, str]:
    """A CMSIS-NN call has half a dozen tensors, so its largest is counted."""
    size, unit = finding.failure.size, finding.failure.size_unit
    if fault.id.startswith(("aimed-", "fast-")):  # They need rare calls, mostly large ones.
        return size, f"{unit}, aimed"
    if fault.api == "cmsis_nn" and unit == "elements":
        args = json.loads(finding.case_file)["args"].values()
        return max(math.prod(each["shape"]) for each in args if isinstance(each, dict)), "largest"
    return size, unit


def _replay_problems(finding: Finding, trial: Trial, faulty: Path, fixed: Path) -> list[str]:
    case_file = faulty.parent.parent / "case.jsonl"
    case_file.write_text(finding.case_file, encoding="utf-8")
    program = case_file.with_suffix(".c")
    program.write_text(finding.program, encoding="utf-8")
    problems = [] if finding.program else ["it has no reproducer"]
    for config, fails in ((faulty, True), (fixed, False)):
        wrong = f"{'passes' if fails else 'fails'} on the {config.parent.name} sources"
        plan = Plan(config=config, target=trial.fault.target)
        if bool(replay_command([case_file], plan, Console(file=io.StringIO()))) != fails:
            problems.append(f"the saved case {wrong}")
        if (
            trial.programs
            and finding.program
            and program_fails(program, config, trial.fault.target) != fails
        ):
            problems.append(f"the reproducer {wrong}")
    return problems


def program_fails(program: Path, config: Path, target: str = "sim") -> bool:
    """What run.sh does with this case.c, but with an image from the build cache."""
    loaded = load_config(config).with_defines(target, [])
    image, settings = build(loaded, target).elf, loaded.target(target)
    checker, compiler = program.with_suffix(".out"), find_compiler(PLATFORMS["sim"], None, FIXTURES)
    flags, search = ["-Wall", "-Wextra", "-Werror"], ["-Iagent", "-Irepro"]
    units = [Unit(name, FIXTURES, flags, search) for name in ("repro/check.c", "agent/frame.c")]
    objects = [each.path for each in Workshop().compile(compiler, units, program.parent.absolute())]
    files = map(str, (program.absolute(), *objects))
    command = ["cc", *flags, *search, *files, "-lm", "-o", str(checker)]
    subprocess.run(command, cwd=FIXTURES, timeout=120, check=True)
    start = qemu_command(settings, image) if settings.kind in EMULATORS else [str(image)]
    done = subprocess.run([checker, *start], capture_output=True, timeout=300, check=False)
    if done.returncode not in (0, 1):
        raise ValueError(f"the reproducer cannot run: {done.stdout.decode()}")
    return done.returncode == 1
