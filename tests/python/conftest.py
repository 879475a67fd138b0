"""Each test works in a folder of its own, and so has a store of its own."""

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORKFLUSH_STORE", raising=False)
