"""Starts local workers with Ctrl-C blocked, since a Python that is starting prints a traceback."""

from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from npucheck.runner._interrupts import block, unblock


class WorkerSignals:
    """A remote gateway may take any time to open, so that wait stays interruptible."""

    def __init__(self) -> None:
        self._upcoming: Iterator[Any] = iter(())

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._upcoming = iter(specs)
        self.pytest_xdist_newgateway()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self) -> None:
        spec = next(self._upcoming, None)
        (block if spec and spec.popen else unblock)()
