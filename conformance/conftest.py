"""Hands these tests to the harness, which gives each its `suite`."""

import pytest

from npucheck._suite import under_pytest


def pytest_configure(config: pytest.Config) -> None:
    under_pytest.configure(config)


@pytest.fixture
def suite() -> None:
    """Only a name for pytest to find: the harness passes the real one when it calls the test."""
