"""A whole deepagents agent with a scripted model, and what LangChain's suite leaves out."""

import asyncio
import re

import forkflush
import pytest
from deepagents import create_deep_agent
from forkflush.deepagents import ForkflushBackend
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def run_agent(backend, calls, awaited=False):
    """Returns what the tools told the model."""
    replies = [
        AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"call{number}"}])
        for number, (name, args) in enumerate(calls)
    ]
    agent = create_deep_agent(ScriptedModel(messages=iter([*replies, AIMessage("done")])), backend=backend)
    request = {"messages": [{"role": "user", "content": "Go."}]}
    state = asyncio.run(agent.ainvoke(request)) if awaited else agent.invoke(request)
    return [message.text for message in state["messages"] if message.type == "tool"]


@pytest.mark.parametrize("awaited", [False, True])
def test_an_agent_mends_a_program_in_a_fork(awaited):
    prepared = forkflush.Sandbox(files={"calc.py": "def add(a, b):\n    return a - b\n"})
    backend = ForkflushBackend(prepared.fork())
    check = ("execute", {"command": "python check.py"})
    calls = [
        ("ls", {"path": "/workspace"}),
        ("glob", {"pattern": "*.py"}),
        ("grep", {"pattern": "a - b"}),
        ("write_file", {"file_path": "/workspace/check.py", "content": "import calc\nassert calc.add(1, 2) == 3\n"}),
        check,
        ("edit_file", {"file_path": "/workspace/calc.py", "old_string": "a - b", "new_string": "a + b"}),
        check,
        ("read_file", {"file_path": "/workspace/calc.py"}),
    ]
    listed, globbed, found, _, before, _, after, read = run_agent(backend, calls, awaited)
    assert all("/workspace/calc.py" in text and "/usr" not in text for text in (listed, globbed, found))
    assert "AssertionError" in before and "exit code 0" in after and "a + b" in read
    assert [(change.path, change.kind) for change in backend.sandbox.diff()] == [
        ("calc.py", "modified"),
        ("check.py", "added"),
    ]
    assert prepared.diff() == []


def test_a_long_result_is_saved_outside_the_workspace():
    backend = ForkflushBackend()
    (told,) = run_agent(backend, [("execute", {"command": "seq 50000"})])
    path = re.search(r"/large_tool_results/\w+", told).group()
    assert b"\n25000\n" in backend.sandbox.read(path)
    assert backend.sandbox.diff() == []


def test_each_command_has_a_new_shell_and_one_stream():
    backend = ForkflushBackend()
    assert backend.execute("echo a; echo b >&2; cd /tmp; A=1; echo c").output == "a\nb\nc\n"
    assert backend.execute("echo $PWD $A $#").output == "/workspace 0\n"
    assert "line 2: syntax error" in backend.execute("true\nfi").output


def test_limits_are_stated():
    backend = ForkflushBackend(forkflush.Sandbox(time=5))
    stopped = backend.execute("printf early; sleep 6")
    assert (stopped.exit_code, stopped.output) == (124, "early\nsleep was stopped at the time limit of 5s\n")
    assert backend.execute("sleep 6", timeout=7).exit_code == 0
    assert backend.execute("head -c 33M /dev/zero").truncated


def test_one_bad_path_does_not_stop_an_upload():
    backend = ForkflushBackend()
    paths = ["/usr/bin/new", "/tmp", "/etc/passwd/below", "/app/new"]
    errors = [response.error for response in backend.upload_files([(path, b"") for path in paths])]
    assert errors == ["permission_denied", "is_directory", "invalid_path", None]
