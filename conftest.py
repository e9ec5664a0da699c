"""Skips the tests whose tools are missing. In CI a missing tool is a failure instead."""

import os
from functools import cache

import pytest

from npucheck.targets._platforms import install_line
from tools import system_packages

pytest_plugins = ["pytester"]
# The tests are themselves shared among the cores.
os.environ.update(NPUCHECK_JOBS="1", OPENBLAS_NUM_THREADS="1")


@pytest.fixture(autouse=True)
def _own_bench(monkeypatch: pytest.MonkeyPatch) -> None:
    """A test that makes a bench has all of it, whichever worker it runs on."""
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT"):
        monkeypatch.delenv(name, raising=False)


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker in item.iter_markers():
        if marker.name in system_packages.FOR_MARKER and (
            packages := _missing(marker.name, marker.args)
        ):
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"needs: {install_line(packages)}")


@cache
def _missing(marker: str, arguments: tuple[str, ...]) -> tuple[str, ...]:
    return system_packages.FOR_MARKER[marker](*arguments)
