"""Whole Inspect evals with its mock model, and what its self-check leaves out."""

import asyncio
import importlib.metadata
import pathlib

import forkflush
import inspect_ai
import pytest
from forkflush.inspect import ForkflushSandboxEnvironment, sandbox_spec
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash, python, text_editor
from inspect_ai.util import OutputLimitExceededError, SandboxUserUnsupportedError, sandbox

MOCK = "mockllm/model"


def scripted(*calls):
    """A model that makes these calls of tools in each sample, and then stops."""

    def reply(messages, tools, tool_choice, config):
        made = sum(message.role == "tool" for message in messages)
        if made < len(calls):
            output = ModelOutput.for_tool_call(MOCK, *calls[made])
        else:
            output = ModelOutput.from_content(MOCK, "done")
        # Otherwise Inspect counts the tokens, with a table that it downloads.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    return get_model(MOCK, custom_outputs=reply, memoize=False)


@scorer(metrics=[accuracy()])
def answer_file():
    async def score(state, target):
        return Score(value=await sandbox().read_file("answer") == target.text)

    return score


def evaluate(spec, calls, samples=None, tools=None, scorer=None):
    task = inspect_ai.Task(
        dataset=samples or [Sample(input="Go.")],
        solver=[use_tools(tools or [bash(), python()]), generate()],
        scorer=scorer,
        sandbox=spec,
    )
    (log,) = inspect_ai.eval(task, model=scripted(*calls), log_dir="logs")
    return log


def results(log, sample=0):
    assert log.status == "success", log.error
    return [message for message in log.samples[sample].messages if message.role == "tool"]


def command(text):
    return "bash", {"command": text}


def test_an_eval_with_files_a_setup_script_both_tools_and_a_scorer():
    setup = "#!/bin/bash\nset -e\nmkdir -p /opt/data\nsort -n /app/numbers > /opt/data/sorted\n"
    samples = [
        Sample(input="Add.", target=total, files={"/app/numbers": numbers, "note": "relative"}, setup=setup)
        for numbers, total in [("3\n1\n", "4"), ("20\n10\n", "30"), ("5\n", "not the sum")]
    ]
    code = "total = sum(map(int, open('/opt/data/sorted')))\nopen('answer', 'w').write(str(total))\nprint(total)"
    calls = [command("cat /opt/data/sorted note; ls"), ("python", {"code": code})]
    log = evaluate("forkflush", calls, samples, scorer=answer_file())
    assert [message.text for message in results(log, 1)] == ["10\n20\nrelativenote\n", "30\n"]
    assert [sample.scores["answer_file"].value for sample in log.samples] == [True, True, False]


def test_each_sample_forks_a_prepared_sandbox_that_the_log_names():
    prepared = forkflush.Sandbox(files={"count": "x"}, env={"WHO": "me"}, store="elsewhere")
    prepared.python("loaded = 41")
    spec = sandbox_spec(prepared)
    prepared.write("count", "too late")

    @scorer(metrics=[accuracy()])
    def from_memory():
        async def score(state, target):
            done = await sandbox().as_type(ForkflushSandboxEnvironment).sandbox.python("loaded += 1; loaded")
            return Score(value=int(done.stdout))

        return score

    log = evaluate(spec, [command("echo $WHO >> count; cat count")], [Sample("a"), Sample("b")], scorer=from_memory())
    assert [results(log, sample)[0].text for sample in (0, 1)] == ["xme\n", "xme\n"]
    assert [sample.scores["from_memory"].value for sample in log.samples] == [42, 42]
    assert read_eval_log(log.location).eval.sandbox == spec


def test_a_text_names_a_folder_or_a_snapshot():
    pathlib.Path("project").mkdir()
    pathlib.Path("project/a").write_text("in a folder")
    snapshot = forkflush.Sandbox(files={"a": "in a snapshot"}).snapshot()
    samples = [Sample("a", sandbox=("forkflush", "project")), Sample("b", sandbox=("forkflush", snapshot))]
    log = evaluate(None, [command("cat a")], samples)
    assert [results(log, sample)[0].text for sample in (0, 1)] == ["in a folder", "in a snapshot"]


def test_the_model_is_told_of_limits_and_the_sample_goes_on():
    calls = [
        command("echo so far; sleep 3600"),
        ("python", {"code": "bytearray(200 << 20)"}),
        command("sleep 5 & echo started"),
        command("echo \0"),
        command("sleep 59; echo $A"),
    ]
    spec = sandbox_spec(time="1min", memory="128MiB", env={"A": "in time"})
    slow, large, job, null, last = results(evaluate(spec, calls))
    assert slow.error.type == "timeout" and slow.text.startswith("so far\n")
    assert large.text.count("memory limit of 128MiB") == 1
    assert "so stopped: sleep" in job.text
    assert "null byte" in null.error.message
    assert last.text == "in time\n"


def test_a_tool_that_needs_inspects_native_helper_fails_loudly():
    log = evaluate("forkflush", [("text_editor", {"command": "view", "path": "/etc/passwd"})], tools=[text_editor()])
    assert log.status == "error" and "wasm32" in log.error.message


def test_exec_raises_only_what_inspect_expects():
    async def check():
        environment = ForkflushSandboxEnvironment(forkflush.Sandbox(files={"plain": "text"}))
        assert (await environment.exec(["sh", "-c", "./plain"])).returncode == 126
        assert (await environment.exec(["no-such-command"])).returncode == 127
        assert (await environment.exec(["sleep", "86400"], timeout=10**9, user="root")).success
        with pytest.raises(FileNotFoundError, match="nowhere"):
            await environment.exec(["pwd"], cwd="nowhere")
        with pytest.raises(OutputLimitExceededError):
            await environment.exec(["head", "-c", "11M", "/dev/zero"])
        with pytest.raises(SandboxUserUnsupportedError, match="only user is root"):
            await environment.read_file("plain", user="agent")

    asyncio.run(check())


def test_settings_that_cannot_work_are_refused():
    pathlib.Path("compose.yaml").write_text("services: {}")
    with pytest.raises(forkflush.InvalidError, match="no container images"):
        asyncio.run(ForkflushSandboxEnvironment.task_init("task", "compose.yaml"))
    with pytest.raises(forkflush.InvalidError, match="no folder projcet"):
        asyncio.run(ForkflushSandboxEnvironment.task_init("task", "projcet"))
    with pytest.raises(ValueError, match="image"):
        sandbox_spec(image="python:3")
    with pytest.raises(forkflush.InvalidError, match="its own files"):
        sandbox_spec(forkflush.Sandbox(), dir=".")


def test_inspect_finds_the_sandbox_without_an_import():
    (entry_point,) = importlib.metadata.entry_points(group="inspect_ai", name="forkflush")
    assert entry_point.load().ForkflushSandboxEnvironment is ForkflushSandboxEnvironment
