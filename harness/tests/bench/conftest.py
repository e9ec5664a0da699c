import tempfile

import pytest


@pytest.fixture(autouse=True)
def private_locks(tmp_path_factory, monkeypatch):
    """Keep the tests' locks apart from those of a real bench, and from each other's."""
    folder = str(tmp_path_factory.mktemp("temp"))
    monkeypatch.setenv("TMPDIR", folder)
    monkeypatch.setattr(tempfile, "tempdir", folder)
