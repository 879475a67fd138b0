"""The wheel on a machine that has nothing else."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("runtime", ["python", "clang"])
def test_the_wheel_holds_the_archives_that_would_need_cargo_or_npm(runtime, tmp_path):
    # Compiling takes minutes, and comes only once the archive has been checked and unpacked.
    bare = {
        "PATH": str(tmp_path / "none"),
        "HOME": str(tmp_path),
        "CARGO_HOME": str(tmp_path / "none"),
        "CARGO": "none",
    }
    env = {**os.environ, **bare, "FORKFLUSH_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "forkflush", "runtime", "install", runtime]
    said = []
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            said.append(line)
            if "compiling" in line:
                break
        process.terminate()
    assert "compiling" in said[-1], said
