"""The pytest plugin. It loads in every pytest run, so it imports the harness only when used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from npucheck.device import Device


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("npucheck").addoption
    add(
        "--npucheck-config", type=Path, metavar="FILE", help="default: npucheck.toml, or the sample"
    )
    add("--npucheck-target", default="sim", metavar="NAME", help="default: sim")
    add("--npucheck-effort", default="standard", choices=["quick", "standard", "soak"])
    add("--npucheck-seed", type=int, metavar="N", help="default: a new one")
    add("--npucheck-out", type=Path, metavar="DIR", help="default: reports/local/TARGET")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Twister's `pytest_root` may name a configuration."""
    is_named = file_path.suffix == ".toml" and parent.session.isinitpath(file_path)
    if not (is_named and parent.config.getoption("twister_harness", False)):
        return None
    from npucheck._twister import Configuration

    return Configuration.from_parent(parent, path=file_path)


@pytest.fixture(scope="session")
def npucheck_device(pytestconfig: pytest.Config) -> Iterator["Device"]:
    """The running target, shared by all tests."""
    from npucheck.core._errors import NpucheckError
    from npucheck.device import open_device

    option = pytestconfig.option
    try:
        with open_device(option.npucheck_config, option.npucheck_target) as opened:
            yield opened
        return
    except NpucheckError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture
def device(npucheck_device: "Device") -> "Device":
    """The code under test, on a target that has just started."""
    npucheck_device.reboot()
    return npucheck_device
