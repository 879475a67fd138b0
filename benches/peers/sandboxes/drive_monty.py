"""Answers the requests of `peer.rs` with pydantic-monty. A sandbox is a session in a pool of worker processes."""

import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

from pydantic_monty import CollectString, Monty, MontyError  # type: ignore[import-not-found]

# Like ours, it runs with limits on time and memory.
LIMITS = {"max_feed_duration_secs": 60, "max_memory": 1 << 30}

session: Any = None
with Monty() as pool, contextlib.ExitStack() as current:
    for line in sys.stdin:
        request = json.loads(line)
        printed = CollectString()
        is_new = request["call"] in ("start", "restore")
        if is_new:
            current.close()

        began = time.perf_counter()
        try:
            if is_new:
                session = current.enter_context(pool.checkout(limits=LIMITS))
            match request["call"]:
                case "start" | "run":
                    session.feed_run(request["code"], print_callback=printed)
                case "save":
                    Path(request["path"]).write_bytes(session.dump())
                case "restore":
                    session.load_session(Path(request["path"]).read_bytes())
        except MontyError as error:
            print(json.dumps({"error": str(error)}), flush=True)
        else:
            print(json.dumps({"seconds": time.perf_counter() - began, "printed": printed.output}), flush=True)
