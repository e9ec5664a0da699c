"""Leaves out the tests of targets that wait their turn, and skips those whose tools are missing.

In CI a missing tool is a failure instead.
"""

import os
import zlib
from functools import cache

import pytest

from npucheck.core._machine import usable_cores
from npucheck.targets._platforms import install_line
from tools import system_packages, turns

pytest_plugins = ["pytester"]
# The tests are themselves shared among the cores.
os.environ.update(NPUCHECK_JOBS="1", OPENBLAS_NUM_THREADS="1")
# Only the tests of guidance pay for its second build.
os.environ.update(NPUCHECK_GUIDE="0")
_LEFT_OUT = pytest.StashKey[int]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--turn",
        choices=["all", *map(str, range(len(turns.TURNS)))],
        help="which slow targets to test. Default: this commit's, or all if tests are named",
    )
    parser.addoption(
        "--long", action="store_true", help="run every long test, and not only this turn's"
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers() -> int:
    """Tests often wait, for a device or a deadline."""
    return usable_cores() + 1


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    is_chosen = config.args_source == config.ArgsSource.ARGS or option.keyword or option.markexpr
    option.turn = option.turn or ("all" if is_chosen else str(turns.current()))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.turn == "all":
        return
    waits = {item: _waits(item, int(config.option.turn)) for item in items}
    left_out = [item for item in items if waits[item]]
    items[:] = [item for item in items if not waits[item]]
    config.hook.pytest_deselected(items=left_out)
    # pytest-xdist does not pass that on.
    getattr(config, "workeroutput", {})["left_out"] = config.stash[_LEFT_OUT] = len(left_out)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node) -> None:
    if count := getattr(node, "workeroutput", {}).get("left_out"):
        node.config.stash[_LEFT_OUT] = count


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config):
    if count := config.stash.get(_LEFT_OUT, 0):
        targets = ", ".join(sorted(turns.waiting(int(config.option.turn))))
        long = "" if config.option.long else "most of the long ones, and "
        terminalreporter.write_line(
            f"Turn {config.option.turn}: {count} tests were deselected: {long}those of {targets}. "
            "--turn=all runs them too."
        )


def _waits(item: pytest.Item, turn: int) -> bool:
    target = _target_of(item)
    if target == "sim" and item.get_closest_marker("long") and not item.config.option.long:
        return zlib.crc32(item.name.encode()) % len(turns.TURNS) != turn
    return target in turns.waiting(turn)


def _target_of(item: pytest.Item) -> str:
    if marker := item.get_closest_marker("target"):
        return marker.args[0]
    cores = [name for marker in item.iter_markers("qemu") for name in marker.args]
    return next(iter(cores), "sim") + ("-clang" if item.get_closest_marker("clang") else "")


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
