"""The command line of the proof tools."""

from pathlib import Path
from typing import Annotated

import typer

from npucheck.core._catalog import API_NAMES
from tools.proof import faults as fault_trials
from tools.proof import mutants as mutant_trials
from tools.proof import pairs as pair_trials
from tools.proof import variants as variant_trials
from tools.proof.mutation import mutants_of
from tools.proof.planting import Change, listed, plant_change
from tools.proof.uart import check_over_uart

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Apis = Annotated[list[str] | None, typer.Option("--api", help="Default: all.")]
Ids = Annotated[list[str] | None, typer.Option("--id", help="Only ids that start so.")]
Jobs = Annotated[int, typer.Option("-j")]
Seeds = Annotated[int, typer.Option(help="How many seeds, counting from --seed.")]
Share = Annotated[int, typer.Option(help="Take only every Nth.")]
Turn = Annotated[int, typer.Option(help="Which share to take.")]

# In proportion to each API's code, roughly.
_MUTANTS_DRAWN = {
    "npu_hal": 50,
    "process": 140,
    "pooling": 50,
    "mask": 90,
    "tidl": 50,
    "cmsis_nn": 110,
}


def _chosen(changes: list[Change], ids: list[str] | None, share: int, turn: int) -> list[Change]:
    return [each for each in changes if each.id.startswith(tuple(ids or [""]))][
        turn % share :: share
    ]


@app.command()
def faults(
    apis: Apis = None,
    ids: Ids = None,
    seed: int = 11,
    seeds: Seeds = 1,
    share: Share = 1,
    turn: Turn = 0,
    whole: Annotated[bool, typer.Option(help="Run all of the API's tests on each.")] = False,
    programs: Annotated[bool, typer.Option(help="Try the reproducer, on the first seed.")] = True,
    detect: Annotated[bool, typer.Option(help="Only see that each is caught.")] = False,
    jobs: Jobs = 1,
) -> None:
    """Plant each listed fault, and see it caught, reduced, replayed and rightly blamed."""
    trials = [
        fault_trials.Trial(fault, each, programs and each == seed, whole)
        for each in range(seed, seed + seeds)
        for fault in _chosen(listed("faults", apis or API_NAMES), ids, share, turn)
    ]
    if detect:
        raise typer.Exit(not (trials and fault_trials.check_detection(trials, jobs)))
    complete = not (apis or ids) and share == 1
    raise typer.Exit(not (trials and fault_trials.check_faults(trials, jobs, complete=complete)))


@app.command()
def pairs(
    apis: Apis = None, count: int = 50, seed: int = 11, quick: bool = False, jobs: Jobs = 1
) -> None:
    """Add a second fault to a function that has one, and see `--against` fail."""
    chosen = pair_trials.pairs_of(
        listed("faults", apis or API_NAMES), count, seed, "quick" if quick else "standard"
    )
    raise typer.Exit(not (chosen and pair_trials.check_pairs(chosen, jobs)))


@app.command()
def serial(apis: Apis = None, ids: Ids = None, seed: int = 11, jobs: Jobs = 1) -> None:
    """Count the listed faults that a run over a serial port catches, with no fences."""
    chosen = _chosen(listed("faults", apis or ["cmsis_nn"]), ids, 1, 0)
    raise typer.Exit(not check_over_uart(chosen, seed, jobs))


@app.command()
def variants(
    apis: Apis = None,
    ids: Ids = None,
    target: str = "sim",
    seed: int = 11,
    seeds: Seeds = 1,
    share: Share = 1,
    turn: Turn = 0,
    quick: bool = False,
    guide: Annotated[bool, typer.Option(help="Also with the calls that guidance makes.")] = False,
    jobs: Jobs = 1,
) -> None:
    """See the sample and each legal variant pass."""
    apis = apis or list(API_NAMES)
    changes = [*map(variant_trials.unchanged, apis), *listed("variants", apis)]
    trials = [
        variant_trials.Trial(variant, target, each, "quick" if quick else "standard", guide)
        for each in range(seed, seed + seeds)
        for variant in _chosen(changes, ids, share, turn)
    ]
    raise typer.Exit(not (trials and variant_trials.check_variants(trials, jobs)))


@app.command()
def mutants(
    apis: Apis = None,
    ids: Ids = None,
    every: Annotated[bool, typer.Option("--all", help="Every mutant, not the usual draw.")] = False,
    seed: int = 11,
    jobs: Jobs = 1,
) -> None:
    """Make mechanical mutants of the sample, and count how many are caught."""
    trials = [
        mutant_trials.Trial(api, mutant, seed)
        for api in apis or API_NAMES
        for mutant in mutants_of(api)[: None if every or ids else _MUTANTS_DRAWN.get(api, 50)]
        if not ids or mutant.id in ids
    ]
    raise typer.Exit(not mutant_trials.check_mutants(trials, jobs))


@app.command()
def plant(name: str, folder: Path) -> None:
    """Write a copy of the sample with one fault or variant, to look at or to run by hand."""
    changes = listed("faults", API_NAMES) + listed("variants", API_NAMES)
    print(plant_change(folder, next(each for each in changes if each.id == name)))


app()
