"""A Zephyr build folder that has npucheck's module, and how to run what is in it."""

import json
import os
import shutil
from pathlib import Path

from pydantic import BaseModel

from npucheck.core._errors import BenchError, SetupError
from npucheck.core._validation import parse
from npucheck.targets._platforms import EXACT_TIME, SEMIHOSTING
from npucheck.targets._process import ProcessTarget
from npucheck.targets._settings import TargetSettings
from npucheck.targets._zephyr_age import changes_since

# For a tool that chooses the folder and the board itself, as twister does.
BUILD_VARIABLE = "NPUCHECK_ZEPHYR_BUILD"
PROBE_VARIABLE = "NPUCHECK_ZEPHYR_PROBE"

_DESCRIPTION = Path("npucheck/build.json")
_OPTIONS = "-DEXTRA_ZEPHYR_MODULES=$PWD/npucheck -DCONFIG_NPUCHECK=y"


class ZephyrBuild(BaseModel):
    """What the module's describe.py found. `flags` are those of the code under test."""

    id: str
    board: str
    zephyr: str
    elf: str
    compiler: str
    flags: list[str]
    symbols: list[str]
    # The program and the options that choose the machine, if QEMU can run this board.
    qemu: list[str]
    semihosting: bool
    chip: str | None
    baud: int | None

    @property
    def optimization(self) -> str | None:
        return next((flag for flag in reversed(self.flags) if flag.startswith("-O")), None)


def read_build(folder: Path) -> ZephyrBuild:
    _require_module(folder)
    path = folder / _DESCRIPTION
    try:
        return parse(ZephyrBuild, json.loads(path.read_bytes()))
    except OSError:
        raise _unfinished(folder) from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: {error}. Export the module again, and rebuild.") from None


def settle(settings: TargetSettings) -> TargetSettings:
    """Fill in what the build folder says. A board that QEMU cannot run becomes a `pyocd` target."""
    from npucheck.targets._image import build_id_in  # pyelftools, which most runs do without

    assert settings.build
    folder = Path(os.environ.get(BUILD_VARIABLE) or settings.build).absolute()
    # Sysbuild gives each image a folder of its own.
    images = [path.parents[1] for path in folder.glob(f"*/{_DESCRIPTION}")]
    folder = images[0] if len(images) == 1 and (folder / "domains.yaml").exists() else folder
    build = read_build(folder)
    elf = folder / "zephyr" / build.elf
    if not elf.is_file() or build_id_in(elf) != build.id:
        raise _unfinished(folder)

    found: dict[str, object] = {"build": folder, "elf": elf}
    if build.qemu and not settings.chip:
        return settings.model_copy(update=found)
    if build.semihosting:
        raise SetupError(
            f"{folder} talks through QEMU's semihosting, which would stop a chip. Take `chip` out"
            " of the target, or build with -DCONFIG_NPUCHECK_SEMIHOSTING=n."
        )
    if not (chip := settings.chip or build.chip):
        raise SetupError(
            f"{folder} is for the board {build.board}, for which Zephyr names neither a QEMU"
            " machine nor a pyOCD chip. Set `chip` in the target to a name from `pyocd list"
            " --targets`, or flash it yourself and use `--target serial --port PORT`."
        )
    if build.baud and "baud" not in settings.model_fields_set:
        found["baud"] = build.baud
    if probe := os.environ.get(PROBE_VARIABLE):
        found["probe"] = probe
    return settings.model_copy(update={**found, "kind": "pyocd", "chip": chip})


def require_current(settings: TargetSettings) -> None:
    """A verdict on an old image would pass for one on the sources. `settings` are settled."""
    assert settings.build
    assert settings.elf
    if change := next(changes_since(settings.elf, settings.build), None):
        raise SetupError(
            f"the image in {settings.build} is older than its sources: {change}. Run `west build`."
        )


def find_qemu(build: ZephyrBuild) -> str:
    """The one that Zephyr chose, which may be its SDK's, or its namesake on this machine."""
    name = Path(build.qemu[0]).name
    if found := shutil.which(build.qemu[0]) or shutil.which(name):
        return found
    raise BenchError(f"{name} is not installed, and the board {build.board} needs it.")


def emulated_target(settings: TargetSettings) -> ProcessTarget:
    assert settings.build
    build = read_build(settings.build)
    machine = [option for option in build.qemu[1:] if option != "-nographic"]
    if build.semihosting:  # The UART then carries only the log.
        link = [*EXACT_TIME, *SEMIHOSTING, "-serial", "file:/dev/stderr"]
    else:
        link = ["-chardev", "stdio,id=link,signal=off", "-serial", "chardev:link"]
    quiet = ["-nodefaults", "-display", "none"]
    return ProcessTarget(
        [find_qemu(build), *machine, *quiet, *link, "-kernel", str(settings.elf)],
        nature="emulated",
        description=f"Zephyr {build.zephyr} on {build.board} in QEMU, through"
        f" {'semihosting' if build.semihosting else 'its UART'}",
        reliable=build.semihosting,
    )


def _require_module(folder: Path) -> None:
    try:
        options = (folder / "zephyr" / ".config").read_bytes().splitlines()
    except OSError:
        raise SetupError(
            f"{folder} is not a Zephyr build folder. Build the application there, or set `build` in"
            " the target to the folder that has zephyr/zephyr.elf. See docs/zephyr.md."
        ) from None
    if b"CONFIG_NPUCHECK=y" not in options:
        raise SetupError(
            f"{folder} was built without npucheck's module. Run `npucheck export-agent --zephyr"
            f" npucheck`, and build with {_OPTIONS}"
        )


def _unfinished(folder: Path) -> SetupError:
    return SetupError(
        f"the build in {folder} has not finished. Run `west build`, and fix any error."
    )
