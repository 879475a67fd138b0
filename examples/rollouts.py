"""Drives 500 rollouts through one `forkflush mcp`. Needs `pip install mcp`, and forkflush on the PATH.

Each rollout starts from the same snapshot, edits a constant and runs the program. Put your own agent in `rollout`.
"""

import asyncio
import os
import time
from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client

ROLLOUTS = 500
PROGRAM = """
import random
SEED = 0
random.seed(SEED)
print(max(sum(random.choices([-1, 1], k=100)) for _ in range(20)))
"""


async def call(session: ClientSession, tool: str, **arguments: object) -> Any:
    result = await session.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.structured_content)
    return result.structured_content


async def rollout(session: ClientSession, start: str, seed: int) -> tuple[int, str]:
    edited = await call(session, "edit", snapshot=start, path="walk.py", old="SEED = 0", new=f"SEED = {seed}")
    ran = await call(session, "shell", snapshot=edited["snapshot"], command="python walk.py | tee score")
    return int(ran["stdout"]), ran["snapshot"]


async def main() -> None:
    variables = {name: value for name, value in os.environ.items() if name.startswith("FORKFLUSH_")}
    server = StdioServerParameters(command="forkflush", args=["mcp"], env=variables)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        start = (await call(session, "write", path="walk.py", content=PROGRAM))["snapshot"]
        began = time.monotonic()
        results = await asyncio.gather(*(rollout(session, start, seed) for seed in range(ROLLOUTS)))
        print(f"{len({snapshot for _, snapshot in results})} different snapshots in {time.monotonic() - began:.1f}s")
        score, best = max(results)
        print(f"the best scored {score}; to keep it: forkflush export {best} best")


asyncio.run(main())
