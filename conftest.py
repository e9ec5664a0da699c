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
    waiting = turns.waiting(int(config.option.turn))
    left_out = [item for item in items if _target_of(item) in waiting]
    items[:] = [item for item in items if _target_of(item) not in waiting]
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
        terminalreporter.write_line(
            f"Turn {config.option.turn}: {count} tests were deselected, those of {targets}. "
            "--turn=all runs them too."
        )


def _target_of(item: pytest.Item) -> str:
    if marker := item.get_closest_marker("target"):
        return marker.args[0]
    cores = [name for marker in item.iter_markers("qemu") for name in marker.args]
    target = next(iter(cores), "sim") + ("-clang" if item.get_closest_marker("clang") else "")
    if target == "sim" and item.get_closest_marker("long"):
        name = item.name.partition("[")[0]
        return turns.QUARTERS[zlib.crc32(name.encode()) % len(turns.QUARTERS)]
    return target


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
