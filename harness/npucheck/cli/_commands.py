"""The commands and their options. Each imports what it needs, so that all of them start quickly."""

import atexit
import gc
import math
import os
import re
import secrets
import shlex
import shutil
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console

from npucheck.core._errors import NpucheckError, SetupError, explained
from npucheck.core._paths import HEADER_FOLDERS, default_out
from npucheck.report._text import printable, printable_lines
from npucheck.runner._interrupts import asked, interruptible
from npucheck.targets._platforms import PLATFORMS

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Exit status: 0 nothing failed, 1 a requirement failed, 2 wrong set-up, 3 incomplete.",
)
console = Console(highlight=False, markup=False, emoji=False)

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}


class Effort(StrEnum):
    quick = "quick"
    standard = "standard"
    soak = "soak"


class _Progress:
    has_claimed_out = False


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Default: npucheck.toml, here or in a parent folder; or the sample."
    ),
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(PLATFORMS)}, serial, zephyr, or your own. Default: sim. Repeatable.",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Default: reports/local/TARGET. Several targets go in DIR/TARGET."
    ),
]
PortOption = Annotated[
    str | None, typer.Option(metavar="PATH", help="The serial port, or a pyserial URL.")
]
DefineOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[=VALUE]", help="Define this macro in your code. Repeatable."),
]


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", str(text))
    if not match:
        raise typer.BadParameter("write it like 90s, 10m or 2h")
    return float(match[1]) * _SECONDS_IN[match[2]]


def _targets(given: list[str] | None) -> list[str]:
    return list(dict.fromkeys(given or ["sim"]))


def _chosen(given: Path | None) -> Path | None:
    """One from a parent folder is announced, and is then named in each command that is printed."""
    from npucheck.config._config import find_config

    if given or not (found := find_config()) or not found.is_absolute():
        return given
    print(printable(f"Using {os.path.relpath(found)}"), flush=True)
    return found


_lenient = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@_lenient.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
def _claim_out_only(target: TargetOption = None, out: str = "") -> None:
    """Finds the output folder of a `run` whose other options make no sense."""
    from npucheck.cli._outputs import claim_out

    claim_out(Path(out) if out else None, _targets([name for name in target or [] if name]))


def _show_version(asked: bool) -> None:
    if asked:
        import importlib.metadata

        print(f"npucheck {importlib.metadata.version('npucheck')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Check a C implementation of embedded neural-network APIs against their requirements."""


@app.command()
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
    targets = _targets(target)
    out = claim_out(out, targets)
    with interruptible():
        from npucheck.cli._matrix import matrix_command
        from npucheck.cli._run import run_command
        from npucheck.verdict._plan import COST_THRESHOLD, KERNEL_API, NO_CORPUS, RUNTIME_API, Plan

        config = _chosen(config)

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


@app.command()
def replay(
    files: list[Path],
    config: ConfigOption = None,
    target: TargetOption = None,
    port: PortOption = None,
    define: DefineOption = None,
    gdb: Annotated[
        bool, typer.Option("--gdb", help="Then stop at the failing call in gdb: sim or QEMU.")
    ] = False,
) -> None:
    """Run saved cases again. Exits 1 while the bug is there."""
    from npucheck.cli._replay import replay_command
    from npucheck.verdict._plan import Plan

    if gdb and len(files) * len(_targets(target)) > 1:
        raise SetupError("--gdb takes one case file and one target")

    config = _chosen(config)

    def replay_on(name: str) -> int:
        plan = Plan(config=config, target=name, port=port, defines=define or [])
        return replay_command(files, plan, console, under_gdb=gdb)

    _on_each(_targets(target), replay_on)


@app.command()
def judge(files: list[Path], config: ConfigOption = None) -> None:
    """Judge recorded results, with no device. The configuration gives the profiles."""
    from npucheck.cli._judge import judge_command
    from npucheck.config._config import load_config

    # As for any firmware that the user builds, the configured macros fill in the profiles.
    loaded = load_config(_chosen(config)).with_defines("serial", [])
    raise typer.Exit(judge_command(files, loaded, print))


@app.command()
def build(
    config: ConfigOption = None,
    target: TargetOption = None,
    out: OutOption = None,
    define: DefineOption = None,
) -> None:
    """Only build, write agent.elf, and say how much flash and RAM it takes."""
    from npucheck.build import _firmware
    from npucheck.build._footprint import footprint_lines
    from npucheck.config._config import load_config
    from npucheck.report._folder import Folder

    loaded = load_config(_chosen(config))
    targets = _targets(target)

    def build_for(name: str) -> int:
        firmware = _firmware.build(loaded.with_defines(name, define or []), name)
        for warning in firmware.warnings:
            print(printable_lines(warning), file=sys.stderr)
        folder = out / name if out and len(targets) > 1 else out or default_out(name)
        output = Folder(folder)
        with output.alone():
            output.write({"agent.elf": firmware.elf.read_bytes()})
        shutil.copymode(firmware.elf, folder / "agent.elf")
        what = "the sample" if loaded.is_sample else loaded.implementation.name
        print(printable_lines(f"Built {what} as {folder / 'agent.elf'}, build {firmware.build_id}"))
        if loaded.target(name).kind != "sim":
            print("\n".join(footprint_lines(firmware.elf)))
        return 0

    _on_each(targets, build_for)


@app.command()
def init(
    config: Annotated[Path, typer.Option(metavar="FILE")] = Path("npucheck.toml"),
) -> None:
    """Find the code to test in this folder, try building it, and write its configuration."""
    from npucheck.cli._init import init_command

    raise typer.Exit(init_command(config, print))


@app.command()
def doctor(
    config: ConfigOption = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Fail if this target cannot be used. Repeatable."),
    ] = None,
) -> None:
    """Check tools, probes and ports, and say how to fix each."""
    from npucheck.cli import _doctor
    from npucheck.config._config import load_config

    loaded = load_config(_chosen(config))
    if not target:
        raise typer.Exit(_doctor.doctor(console, loaded, None))
    _on_each(_targets(target), lambda name: _doctor.doctor(console, loaded, name))


@app.command()
def report(
    runs: list[Path], out: Annotated[Path, typer.Option(metavar="DIR")] = Path("reports/local/site")
) -> None:
    """Merge runs (each a report.json or its folder) into a static site with a badge."""
    from npucheck.report._site import write_site

    write_site(runs, out)
    print(f"Wrote {out / 'index.html'}")


@app.command()
def diff(
    old: Path,
    new: Path,
    cost_threshold: Annotated[
        float, typer.Option(min=0, metavar="PERCENT", help="The change in cost that counts.")
    ] = 5,
) -> None:
    """Compare two runs. Exits 1 on a regression."""
    from npucheck.report._calls import load_calls
    from npucheck.report._diff import diff_reports, print_diff
    from npucheck.report._load import load_report

    reports = load_report(old), load_report(new)
    calls = load_calls(old, reports[0]), load_calls(new, reports[1])
    changes = diff_reports(*reports, cost_threshold, *calls)
    print_diff(changes, console)
    raise typer.Exit(int(changes.regressed))


@app.command("export-agent")
def export_agent(
    folder: Path,
    config: ConfigOption = None,
    zephyr: Annotated[
        bool, typer.Option("--zephyr", help="Write a Zephyr module, with a whole port.")
    ] = False,
) -> None:
    """Copy out the agent's C, for use in your own firmware build."""
    from npucheck.cli import _export
    from npucheck.config._config import load_config

    files = _export.export_agent(folder, load_config(_chosen(config)), zephyr=zephyr)
    print(f"Wrote {len(files)} files. Start with {folder / 'README.md'}.")


@app.command()
def cflags() -> None:
    """Print the compiler flags that find npucheck's copies of the vendors' and Zephyr's headers."""
    print(shlex.join(f"-idirafter{folder}" for folder in HEADER_FOLDERS))


def dispatch() -> None:
    # Our arrays are small, and idle BLAS threads would spin on the core that the device needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # To look for pydantic's plug-ins reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    atexit.register(gc.freeze)  # Spares the collection at exit.
    # `run` has steps that must not be cut short, and marks the others itself.
    if sys.argv[1:2] == ["run"]:
        sys.exit(_status_of(_dispatch_run))
    with interruptible():
        sys.exit(_status_of(partial(app, prog_name="npucheck")))


def _dispatch_run() -> NoReturn:
    """A mistyped option ends a run too, so it must not leave an earlier report standing."""
    progress = _Progress()
    try:
        sys.exit(app(prog_name="npucheck", obj=progress))
    except SystemExit as ending:
        if ending.code == SetupError.exit_status and not progress.has_claimed_out:
            # The empty word is for a last option that lacks its value.
            _lenient([*sys.argv[2:], ""], standalone_mode=False)
        raise


def _on_each(targets: list[str], command: Callable[[str], int]) -> None:
    """One target's trouble does not stop the others. Exits with the worst status."""
    several = len(targets) > 1
    statuses = [_status_of(partial(command, name), f"{name}: " * several) for name in targets]
    raise typer.Exit(max(statuses))


def _status_of(command: Callable[[], int], subject: str = "") -> int:
    try:
        return command()
    except (NpucheckError, OSError) as raised:
        error = explained(raised)
        if not asked():
            print(f"npucheck: {printable_lines(f'{subject}{error}')}", file=sys.stderr)
        return error.exit_status
