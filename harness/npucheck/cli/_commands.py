"""The commands and their options. Each imports what it needs, so that all of them start quickly."""

import atexit
import gc
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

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
from npucheck.cli._run_options import dispatch_run, run
from npucheck.core._errors import NpucheckError, SetupError, explained
from npucheck.core._paths import HEADER_FOLDERS, default_out
from npucheck.report._text import printable_lines
from npucheck.runner._interrupts import asked, interruptible

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Exit status: 0 nothing failed, 1 a requirement failed, 2 wrong set-up, 3 incomplete.",
)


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


app.command()(run)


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

    if gdb and len(files) * len(named_targets(target)) > 1:
        raise SetupError("--gdb takes one case file and one target")

    config = chosen_config(config)

    def replay_on(name: str) -> int:
        plan = Plan(config=config, target=name, port=port, defines=define or [])
        return replay_command(files, plan, console, under_gdb=gdb)

    _on_each(named_targets(target), replay_on)


@app.command()
def judge(files: list[Path], config: ConfigOption = None) -> None:
    """Judge recorded results, with no device. The configuration gives the profiles."""
    from npucheck.cli._judge import judge_command
    from npucheck.config._config import load_config

    # As for any firmware that the user builds, the configured macros fill in the profiles.
    loaded = load_config(chosen_config(config)).with_defines("serial", [])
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

    loaded = load_config(chosen_config(config))
    targets = named_targets(target)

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

    loaded = load_config(chosen_config(config))
    if not target:
        raise typer.Exit(_doctor.doctor(console, loaded, None))
    _on_each(named_targets(target), lambda name: _doctor.doctor(console, loaded, name))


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

    files = _export.export_agent(folder, load_config(chosen_config(config)), zephyr=zephyr)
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
        sys.exit(_status_of(partial(dispatch_run, app)))
    with interruptible():
        sys.exit(_status_of(partial(app, prog_name="npucheck")))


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
