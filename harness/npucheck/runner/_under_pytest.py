"""Sets a pytest run of the conformance tests up, whoever started it.

A worker and a controller each import only their own half, since every run waits for them.
"""

import gc

import pytest


@pytest.fixture
def suite() -> None:
    """Only a name for pytest to find: the worker passes the real one when it calls the test."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "covers: the requirements that a conformance test is for")
    if hasattr(config, "workerinput"):
        gc.disable()  # Imports make many objects that stay.
        from npucheck.runner._worker import join_controller

        gc.enable()
        join_controller(config, config.workerinput)
    elif not (config.option.noconftest or config.option.collectonly or config.option.help):
        from npucheck.runner._direct import start_from_options

        start_from_options(config)
