"""The pytest plugin. It loads in every pytest run, so it imports the harness only when used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from npucheck.device import Device

_TESTED = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("npucheck").addoption
    nearest = "default: npucheck.toml, here or in a parent folder; or the sample"
    add("--npucheck-config", type=Path, metavar="FILE", help=nearest)
    add("--npucheck-target", default="sim", metavar="NAME", help="default: sim")
    add("--npucheck-effort", default="standard", choices=["quick", "standard", "soak"])
    add("--npucheck-seed", type=int, metavar="N", help="default: a new one")
    add("--npucheck-out", type=Path, metavar="DIR", help="default: reports/local/TARGET")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Twister's `pytest_root` may name a configuration."""
    is_named = file_path.suffix == ".toml" and parent.session.isinitpath(file_path)
    if not (is_named and hasattr(parent.config, "twister_harness_config")):
        return None
    from npucheck.core._errors import SetupError
    from npucheck.core._host import require_linux

    try:
        require_linux()
    except SetupError as error:
        raise pytest.UsageError(f"npucheck: {error}") from None
    from npucheck._twister import Configuration

    return Configuration.from_parent(parent, path=file_path)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if tested := terminalreporter.config.stash.get(_TESTED, None):
        terminalreporter.write_line(f"npucheck: tested {tested}")


@pytest.fixture(scope="session")
def npucheck_device(request: pytest.FixtureRequest) -> Iterator["Device"]:
    """The running target, shared by all tests."""
    from npucheck.core._errors import NpucheckError
    from npucheck.core._host import require_linux
    from npucheck.device import open_device
    from npucheck.report._text import printable

    option = request.config.option
    try:
        require_linux()
        config = option.npucheck_config or _configuration_for(request.session.items)
        with open_device(config, option.npucheck_target) as opened:
            request.config.stash[_TESTED] = printable(opened.description)
            yield opened
        return
    except NpucheckError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


def _configuration_for(items: list[pytest.Item]) -> Path | None:
    """That of the working directory, or else that of the tests, if pytest started outside."""
    from npucheck.config._config import find_config
    from npucheck.core._errors import SetupError

    if found := find_config():
        return found
    users = (item for item in items if "npucheck_device" in getattr(item, "fixturenames", ()))
    paths = sorted(set(filter(None, map(find_config, {item.path.parent for item in users}))))
    if len(paths) > 1:
        raise SetupError(
            f"these tests share one device, but some are under {paths[0]} and some under "
            f"{paths[1]}. Run them apart, or choose with --npucheck-config."
        )
    return paths[0] if paths else None


@pytest.fixture
def device(npucheck_device: "Device") -> "Device":
    """The code under test, on a target that has just started."""
    npucheck_device.reboot()
    return npucheck_device
