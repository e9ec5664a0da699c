"""From a target's settings to the target."""

from pathlib import Path

from npucheck.targets._command import CommandTarget
from npucheck.targets._platforms import EMULATORS, EXACT_TIME, SEMIHOSTING
from npucheck.targets._process import ProcessTarget
from npucheck.targets._settings import TargetSettings
from npucheck.targets._target import Target
from npucheck.targets._zephyr import emulated_target


def qemu_command(machine: str, elf: Path) -> list[str]:
    """With -icount, time is counted in instructions, so timers and costs repeat exactly."""
    emulator = next(each for each in EMULATORS.values() if each.machine == machine)
    return [
        *(
            emulator.program,
            "-machine",
            machine,
            *emulator.options,
            "-nodefaults",
            "-display",
            "none",
        ),
        # Every restart translates the code again, which would fill the default gigabyte.
        *("-accel", "tcg,tb-size=64"),
        *(*EXACT_TIME, *SEMIHOSTING, "-kernel", str(elf)),
    ]


def make_target(
    settings: TargetSettings, elf: Path | None, folder: Path, worker: int = 0, workers: int = 1
) -> Target:
    """`elf` is the image that npucheck built, or else the one in the settings."""
    if settings.kind == "command":
        return CommandTarget(settings.command, folder)
    if settings.kind == "zephyr":
        return emulated_target(settings)
    # pyserial and pyOCD are slow to import, and most runs need neither.
    if settings.kind == "serial":
        from npucheck.targets._serial import SerialTarget

        return SerialTarget(settings, worker, workers)
    assert elf is not None
    if settings.kind == "sim":
        return ProcessTarget(
            [str(elf)], nature="simulated", description="a process on the host", reliable=True
        )
    if emulator := EMULATORS.get(settings.kind):
        return ProcessTarget(
            qemu_command(emulator.machine, elf),
            nature="emulated",
            description=f"a {emulator.core} in QEMU ({emulator.machine})",
            reliable=True,
        )
    from npucheck.targets._board import BoardTarget

    return BoardTarget(settings, elf, worker, workers)
