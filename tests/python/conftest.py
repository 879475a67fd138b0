"""Each test works in a folder of its own, and so has a store of its own."""

import os

import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORKFLUSH_STORE", raising=False)


@pytest.fixture
def torch_python():
    """A Python with this package, torch and transformers."""
    if "TORCH_PYTHON" not in os.environ:
        pytest.skip("it needs torch, which tests/python/run installs if it finds micromamba")
    return os.environ["TORCH_PYTHON"]
