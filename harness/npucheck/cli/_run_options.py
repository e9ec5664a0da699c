"""The options of `run`, and the plan that they make."""

import math
import re
import secrets
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from npucheck.cli._options import (
    ConfigOption,
    DefineOption,
    OutOption,
    PortOption,
    TargetOption,
    chosen_config,
    console,
    named_targets,
)
from npucheck.core._errors import SetupError
from npucheck.runner._interrupts import interruptible

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}


class Effort(StrEnum):
    quick = "quick"
    standard = "standard"
    soak = "soak"


class _Progress:
    has_claimed_out = False


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", str(text))
    if not match:
        raise typer.BadParameter("write it like 90s, 10m or 2h")
    return float(match[1]) * _SECONDS_IN[match[2]]


def run(
    context: typer.Context,
    config: ConfigOption = None,
    target: TargetOption = None,
    api: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Test only this API. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Test only requirements whose id starts so. Repeatable."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Test only this model: a .tflite file, or a C array."),
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also run --model on this .npy or .npz. Repeatable."),
    ] = None,
    effort: Annotated[Effort, typer.Option(help="How many cases to draw.")] = Effort.standard,
    duration: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="TIME", help="How long a soak lasts. Default: 10m."),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Draw this many times the cases.")] = 1,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new one.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "-j",
            "--jobs",
            min=1,
            max=256,
            envvar="NPUCHECK_JOBS",
            help="Workers, each with its own device. Default: up to one a core; on boards, one.",
        ),
    ] = None,
    tx: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="A pytest-xdist gateway, in place of -j. Repeatable."),
    ] = None,
    out: OutOption = None,
    port: PortOption = None,
    define: DefineOption = None,
    guide: Annotated[
        bool,
        typer.Option(envvar="NPUCHECK_GUIDE", help="Steer the cases by a second, traced build."),
    ] = True,
    corpus: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Start from this corpus, or from `none`. Repeatable. Default: the last run's.",
        ),
    ] = None,
    coverage: Annotated[
        bool,
        typer.Option("--coverage", help="Trace every call, and list every function's branches."),
    ] = False,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first failure.")
    ] = False,
    reduce_for: Annotated[
        float, typer.Option(parser=_seconds, metavar="TIME", help="The most to spend on a failure.")
    ] = 10,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="REV", help="Fail only on what is worse than in this git revision, or folder."
        ),
    ] = None,
    cost_threshold: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="PERCENT",
            help="With --against in QEMU: the rise in instructions that fails. Default: 10.",
        ),
    ] = None,
) -> None:
    """Build, run, judge and report."""
    from npucheck.cli._outputs import claim_out

    context.ensure_object(_Progress).has_claimed_out = True
    targets = named_targets(target)
    out = claim_out(out, targets)
    with interruptible():
        from npucheck.cli._matrix import matrix_command
        from npucheck.cli._run import run_command
        from npucheck.verdict._plan import COST_THRESHOLD, KERNEL_API, NO_CORPUS, RUNTIME_API, Plan

        config = chosen_config(config)

    if model and api and set(api) not in ({RUNTIME_API}, {KERNEL_API}):
        raise SetupError(f"--model tests {RUNTIME_API} or {KERNEL_API} alone: leave --api out")
    if duration is not None and effort != Effort.soak:
        raise SetupError("--duration goes with --effort soak")
    if cost_threshold is not None and (against is None or not math.isfinite(cost_threshold)):
        raise SetupError("--cost-threshold takes a percentage, and goes with --against")
    if against is not None and (
        not against or fail_fast or any("popen" not in e for e in tx or [])
    ):
        raise SetupError(
            "--against takes a git revision or a folder. It cannot go with --fail-fast, which "
            "would stop at a known failure, or with workers on other hosts."
        )
    for gateway in tx or []:
        if not re.search(r"\b(popen|ssh=|socket=|vagrant_ssh=)", gateway):
            raise SetupError(f"--tx {gateway}: write popen, ssh=HOST or socket=HOST:PORT")
    plan = Plan(
        config=config,
        target=targets[0],
        port=port,
        defines=define or [],
        apis=list(dict.fromkeys(api or [])),
        only=only or [],
        model=model,
        inputs=inputs or [],
        effort=effort.value,
        rounds=rounds,
        duration=600 if duration is None else duration,
        seed=secrets.randbelow(1 << 31) if seed is None else seed,
        workers=len(tx) if tx else jobs or 1,
        hosts=tx or [],
        fail_fast=fail_fast,
        reduce_seconds=reduce_for,
        guide=guide,
        corpus=[file for file in corpus if str(file) != NO_CORPUS] if corpus else None,
        coverage=coverage,
        against=against,
        cost_threshold=COST_THRESHOLD if cost_threshold is None else cost_threshold,
        out=out,
    )
    unsaid = not (jobs or tx)
    if len(targets) > 1:
        raise typer.Exit(matrix_command(plan, targets, out, console, choose_workers=unsaid))
    raise typer.Exit(run_command(plan, console, choose_workers=unsaid))


_lenient = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@_lenient.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
def _claim_out_only(target: TargetOption = None, out: str = "") -> None:
    """Finds the output folder of a `run` whose other options make no sense."""
    from npucheck.cli._outputs import claim_out

    claim_out(Path(out) if out else None, named_targets([name for name in target or [] if name]))


def dispatch_run(app: typer.Typer) -> NoReturn:
    """A mistyped option ends a run too, so it must not leave an earlier report standing."""
    progress = _Progress()
    try:
        sys.exit(app(prog_name="npucheck", obj=progress))
    except SystemExit as ending:
        if ending.code == SetupError.exit_status and not progress.has_claimed_out:
            # The empty word is for a last option that lacks its value.
            _lenient([*sys.argv[2:], ""], standalone_mode=False)
        raise
