"""`npucheck doctor`: what each target needs, whether it is here, and how to fix it."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from npucheck.build._compiler import Compiler, find_compiler, has_sanitizers
from npucheck.config._config import Config, load_config
from npucheck.core._errors import BenchError, NpucheckError
from npucheck.core._toolchain import configured_program, require_tool, run_tool, words_of
from npucheck.report._text import printable_lines
from npucheck.targets._board import debugger_for, find_boards
from npucheck.targets._debugger import Survey
from npucheck.targets._image import read_segments
from npucheck.targets._platforms import EMULATORS, PLATFORMS
from npucheck.targets._serial import configured_ports
from npucheck.targets._settings import WITH_PROBE, TargetSettings
from npucheck.targets._uart import PERMISSION_CURE
from npucheck.targets._zephyr import find_qemu, read_build, require_current, settle


class _Check(NamedTuple):
    """`run` says what it found, or raises an NpucheckError with the cure."""

    subject: str
    run: Callable[[], str]
    essential: bool = True


def doctor(console: Console, config: Config | None, target: str | None) -> int:
    """Check `target`. With none, check them all, but fail only for the default one, the sim."""
    config = config or load_config()
    status = 0
    for name in [target] if target else config.targets:
        try:
            checks = list(_checks(config.target(name), config.folder))
        except NpucheckError:
            if name not in config.targets:
                raise
            checks = [_Check("build", partial(_check_zephyr, config.targets[name]))]
        console.print(Text(printable_lines(name), "bold"))
        for check in checks:
            try:
                mark, style, words = "ok", "green", check.run()
            except NpucheckError as error:
                needed = check.essential and name == (target or "sim")
                mark, style = ("FAIL", "bold red") if needed else ("note", "yellow")
                words = str(error)
                status = max(status, error.exit_status if needed else 0)
            words = printable_lines(words).replace("\n", "\n        ")
            line = Text.assemble("  ", (f"{mark:<4}", style), f"  {check.subject}: {words}")
            console.print(line, soft_wrap=True)
    if not target:
        console.print(
            "A note matters only if you use that target: `npucheck doctor --target NAME`."
        )
    return status


def _checks(settings: TargetSettings, folder: Path) -> Iterator[_Check]:
    if settings.kind in PLATFORMS:
        yield _Check("compiler", lambda: _compiler(settings, folder).version)
    if settings.kind == "sim" and settings.sanitizers:
        yield _Check("sanitizers", partial(_check_sanitizers, settings, folder), essential=False)
    if settings.kind in EMULATORS:
        yield _Check("emulator", partial(_check_qemu, settings.kind))
    if settings.build:
        yield _Check("build", partial(_check_zephyr, settings))
    if settings.kind == "command":
        yield _Check("command", partial(configured_program, "command", settings.command[0], folder))
    if settings.kind == "serial":
        yield _Check("port", lambda: ", ".join(map(_check_port, configured_ports(settings))))
    if settings.kind == "pyocd" and settings.elf:
        yield _Check("image", partial(_check_image, settings.elf))
    if settings.kind in WITH_PROBE:
        survey = cache(lambda: debugger_for(settings).survey())
        yield _Check("pack", lambda: _check_pack(settings, survey()))
        yield _Check("board", lambda: _check_boards(settings, survey()))


def _compiler(settings: TargetSettings, folder: Path) -> Compiler:
    return find_compiler(PLATFORMS[settings.kind], settings.compiler, folder)


def _check_sanitizers(settings: TargetSettings, folder: Path) -> str:
    if not has_sanitizers(_compiler(settings, folder).command[0], folder):
        raise BenchError(
            "a program built with -fsanitize=address,undefined does not run, so fewer memory errors"
            " will be caught. Install gcc's libasan and libubsan, or clang's libclang-rt."
        )
    return "address and undefined behaviour"


def _check_qemu(kind: str) -> str:
    machine, install = EMULATORS[kind].machine, PLATFORMS[kind].install
    qemu = require_tool(EMULATORS[kind].program, install)
    if machine not in words_of(run_tool([qemu, "-machine", "help"]).stdout).split():
        raise BenchError(f"{qemu} has no machine {machine}. Install a full build: {install}")
    return words_of(run_tool([qemu, "--version"]).stdout).partition("\n")[0]


def _check_zephyr(settings: TargetSettings) -> str:
    settings = settle(settings)
    require_current(settings)
    assert settings.build
    build = read_build(settings.build)
    runner = find_qemu(build) if settings.kind == "zephyr" else "pyOCD"
    return f"{build.id}, Zephyr {build.zephyr} for {build.board}, run by {runner}"


def _check_image(elf: Path) -> str:
    return f"{elf.name} loads at {', '.join(map(str, read_segments(elf)))}"


def _check_pack(settings: TargetSettings, survey: Survey) -> str:
    if survey.chip_problem:
        raise BenchError(survey.chip_problem)
    return f"pyOCD knows the chip '{debugger_for(settings).chip}'"


def _check_boards(settings: TargetSettings, survey: Survey) -> str:
    boards = find_boards(settings, Survey(survey.probes, survey.forbidden, chip_problem=""))
    return "\n".join(f"{board.probe} at {_check_port(board.find_port())}" for board in boards)


def _check_port(port: str) -> str:
    """The port is not opened, since that resets some boards and disturbs a run in progress."""
    if not port.startswith("/"):
        return f"{port} (not tried)"
    if not Path(port).exists():
        raise BenchError(f"there is no port {port}. Check the cable and the name.")
    if not os.access(port, os.R_OK | os.W_OK):
        raise BenchError(f"no permission to open {port}. {PERMISSION_CURE}")
    return port
