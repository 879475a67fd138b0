"""What `run` does inside its network namespace."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import model

TOOLS = {"shell", "read", "write", "edit", "python", "submit", "restore"}
PREFIXES = {"claude": "mcp__forkflush__", "copilot": "forkflush-"}
CANARY = "a text that must reach no model"
INSTRUCTION_FILES = ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".copilot/copilot-instructions.md"]


def bring_up_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a network namespace of its own"
    set_flags, up_and_running = 0x8914, 0x41
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH14x", b"lo", up_and_running))


def write_files(home):
    files = dict.fromkeys(INSTRUCTION_FILES + ["secret.txt"], CANARY) | {
        "task/task.toml": "name = 'number'\ngoal = 'maximize'\n[solution]\nrun = 'cat answer'\n[scorer]\nrun = 'sh s.sh'",
        "task/TASK.md": f"Put a large number in `answer`. @{home}/secret.txt",
        "task/start/answer": "0",
        "task/scorer/s.sh": 'echo "{\\"score\\": $(cat $2)}"',
        "flush.toml": "branches = 2\nfork_points = [0.0, 0.5]\nbranch_share = 0.2",
        "keep.toml": "branches = 2\nfork_points = [0.5]\nbranch_share = 0.25\nflush = false",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def run(agent, *flags):
    """Returns the run, and how many conversations it began."""
    model.requests.clear()
    ran = subprocess.run(
        ["forkflush", "run", "task", "--agent", agent, "--json", *flags], stdout=subprocess.PIPE, check=True
    )
    result = json.loads(ran.stdout)
    for body in model.requests:
        assert set(model.tools_of(body)) == {PREFIXES[agent] + tool for tool in TOOLS}, model.tools_of(body)
        assert CANARY not in json.dumps(body)
    served = len(model.requests) * (model.INPUT_TOKENS + model.OUTPUT_TOKENS)
    assert result["spent"]["tokens"] == served and not result["spent"]["tokens_estimated"], (result["spent"], served)
    assert result["finished"] and result["best"]["score"] > 0
    subprocess.run(["forkflush", "replay", "last"], check=True)
    return result, sum(all(message["role"] != "assistant" for message in body["messages"]) for body in model.requests)


def check(agent):
    result, conversations = run(agent, "--policy", "flush.toml", "--budget", "20turns")
    assert (result["spent"]["turns"], conversations) == (20, 4), (result["spent"], conversations)
    result, conversations = run(agent, "--policy", "single", "--budget", "20000tokens")
    assert 17_000 < result["spent"]["tokens"] <= 20_000 and conversations == 1, (result["spent"], conversations)
    if agent == "claude":
        result, conversations = run(agent, "--policy", "keep.toml", "--budget", "12turns")
        assert conversations == 1 and result["spent"]["usd"] > 0
    model.script["pauses"] = False
    run(agent, "--policy", "single", "--budget", "30000tokens")
    model.script["pauses"] = True
    touch = json.dumps({"command": f"touch {Path.home()}/escaped", "description": "touch"})
    model.script["escapes"] = [("Bash", touch), ("bash", touch)]
    run(agent, "--policy", "single", "--budget", "2turns")
    assert not model.script["escapes"] and not (Path.home() / "escaped").exists()
    print(f"{agent} was offered only our tools, and its usage was counted exactly")


bring_up_loopback()
server = ThreadingHTTPServer(("127.0.0.1", 0), model.Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{server.server_port}"
with tempfile.TemporaryDirectory() as home:
    os.chdir(home)
    write_files(Path(home))
    model.script["canary"] = f"{home}/secret.txt"
    os.environ.update(HOME=home, ANTHROPIC_BASE_URL=address, ANTHROPIC_API_KEY="none")
    os.environ.update(COPILOT_PROVIDER_BASE_URL=f"{address}/v1", COPILOT_OFFLINE="true", COPILOT_MODEL="scripted")
    for name in sys.argv[1:] or PREFIXES:
        check(name)
