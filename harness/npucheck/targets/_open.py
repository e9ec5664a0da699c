"""From a target's settings to the target."""

from pathlib import Path

from npucheck.targets._command import CommandTarget
from npucheck.targets._platforms import EMULATORS, EXACT_TIME, SEMIHOSTING
from npucheck.targets._process import ProcessTarget
from npucheck.targets._settings import RISC_V_KIND, TargetSettings
from npucheck.targets._target import Target
from npucheck.targets._zephyr import emulated_target


def qemu_command(settings: TargetSettings, elf: Path) -> list[str]:
    """With -icount, time is counted in instructions, so timers and costs repeat exactly."""
    emulator = EMULATORS[settings.kind]
    return [
        *(emulator.program, "-machine", emulator.machine, *emulator.options),
        *(("-cpu", _risc_v_core(settings)) if settings.kind == RISC_V_KIND else ()),
        *("-nodefaults", "-display", "none"),
        # Every restart translates the code again, which would fill the default gigabyte.
        *("-accel", "tcg,tb-size=64"),
        *(*EXACT_TIME, *SEMIHOSTING, "-kernel", str(elf)),
    ]


def _risc_v_core(settings: TargetSettings) -> str:
    ones = str(settings.spoils_lanes).lower()
    vectors = f"v=true,vext_spec=v1.0,vlen={settings.vlen},elen=64"
    return f"rv32,{vectors},rvv_ta_all_1s={ones},rvv_ma_all_1s={ones}"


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
        vectors = f" with {settings.vlen}-bit vectors" if settings.kind == RISC_V_KIND else ""
        return ProcessTarget(
            qemu_command(settings, elf),
            nature="emulated",
            description=f"a {emulator.core}{vectors} in QEMU ({emulator.machine})",
            reliable=True,
        )
    from npucheck.targets._board import BoardTarget

    return BoardTarget(settings, elf, worker, workers)
