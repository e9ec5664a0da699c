"""Skips the tests whose tools are missing. In CI a missing tool is a failure instead."""

import os
import shutil

import pytest

from npucheck.build._toolchain import INSTALL_ARM

pytest_plugins = ["pytester"]

_TOOLS = {
    "qemu": (("qemu-system-arm", "arm-none-eabi-gcc"), INSTALL_ARM),
    "browser": (("chromium",), "sudo apt-get install chromium"),
}


@pytest.fixture(autouse=True)
def _own_bench(monkeypatch: pytest.MonkeyPatch) -> None:
    """A test that makes a bench has all of it, whichever worker it runs on."""
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT"):
        monkeypatch.delenv(name, raising=False)


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker, (tools, install) in _TOOLS.items():
        if item.get_closest_marker(marker) and not all(map(shutil.which, tools)):
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"needs {' and '.join(tools)}: {install}")
