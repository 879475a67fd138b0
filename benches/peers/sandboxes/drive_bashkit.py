"""Answers the requests of `peer.rs` with bashkit."""

import json
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from bashkit import Bash  # type: ignore[import-not-found]

# The limits on commands and loops are raised, since the default ones would end the shell loop early.
OPTIONS = {
    "python": True,
    "env": {"BASHKIT_ALLOW_INPROCESS_PYTHON": "1"},
    "max_commands": 10**9,
    "max_loop_iterations": 10**9,
    "timeout_seconds": 60,
}

sandbox: Any = None
for line in sys.stdin:
    request = json.loads(line)
    command = request.get("code")
    if request.get("language") == "python":
        command = f"python -c {shlex.quote(command)}"
    if request["call"] in ("start", "restore"):
        sandbox = None

    began = time.perf_counter()
    match request["call"]:
        case "start":
            sandbox = Bash(**OPTIONS)
        case "save":
            Path(request["path"]).write_bytes(sandbox.snapshot())
        case "restore":
            sandbox = Bash.from_snapshot(Path(request["path"]).read_bytes(), **OPTIONS)
    result = None if command is None else sandbox.execute_sync(command)
    seconds = time.perf_counter() - began

    if result is not None and result.exit_code != 0:
        print(json.dumps({"error": result.error or result.stderr}), flush=True)
    else:
        print(json.dumps({"seconds": seconds, "printed": "" if result is None else result.stdout}), flush=True)
