"""Hands these tests to the harness, when pytest is run on them directly."""

import os

import pytest

from npucheck.core._errors import SetupError
from npucheck.core._host import require_linux
from npucheck.runner._under_pytest import pytest_configure, suite

__all__ = ["pytest_configure", "suite"]


def pytest_cmdline_main() -> None:
    try:
        require_linux()
    except SetupError as error:
        raise pytest.UsageError(f"npucheck: {error}") from None


def pytest_report_header(config: pytest.Config) -> str:
    from npucheck.config._config import SAMPLE_NOTICE, find_config

    path = config.option.npucheck_config or find_config()
    return f"npucheck: using {os.path.relpath(path)}" if path else f"npucheck: {SAMPLE_NOTICE}"
