"""Getting ready to start a target: its tools, its board and its image."""

from npucheck.build._firmware import Firmware, build, builds_for
from npucheck.config._config import Config
from npucheck.core._toolchain import require_tool
from npucheck.targets._platforms import EMULATORS, PLATFORMS
from npucheck.targets._settings import WITH_PORT
from npucheck.targets._zephyr import read_build


def build_for(config: Config, target: str) -> Firmware | None:
    """The image to run, or None where the firmware is the user's own."""
    settings = config.target(target)
    kind = settings.kind
    if settings.build and settings.elf:
        image, symbols = settings.elf.read_bytes(), read_build(settings.build).symbols
        for api in config.implementation.apis:
            config.apis[api].check_image(image, symbols)
    if kind in EMULATORS:
        require_tool(EMULATORS[kind].program, PLATFORMS[kind].install)
    return build(config, target) if builds_for(config, target) else None


def runs_the_sample(config: Config, target: str) -> bool:
    """With no implementation configured, a target that npucheck does not build is the user's."""
    return config.is_sample and builds_for(config, target)


def devices_available(config: Config, target: str, wanted: int) -> int:
    """How many of the `wanted` workers can have a device. Raises BenchError if none can."""
    settings = config.target(target)
    if settings.kind in WITH_PORT:
        from npucheck.targets._board import board_count

        return min(wanted, board_count(settings))
    return wanted
