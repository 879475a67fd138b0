"""Keeps the frameworks off the network and out of the user's own folders."""

import os
import tempfile

import pytest

pytest_socket = pytest.importorskip("pytest_socket", reason="tests/python/run installs the frameworks")

# Some of these are read as a framework is imported, which is before any fixture runs.
_home = tempfile.TemporaryDirectory()
os.environ.update(
    INSPECT_DISPLAY="none",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    LITELLM_LOCAL_MODEL_COST_MAP="true",
    MSWEA_CONFIGURED="true",
    MSWEA_GLOBAL_CONFIG_DIR=_home.name,
    MSWEA_SILENT_STARTUP="true",
)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", _home.name)
    # An event loop wakes itself through a pair of Unix sockets.
    pytest_socket.disable_socket(allow_unix_socket=True)
    yield
    pytest_socket.enable_socket()
