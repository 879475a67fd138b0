"""mini-swe-agent's own agent and command line, with its deterministic model."""

import json
import pathlib
import subprocess
import sys

import forkflush
import pytest
from forkflush.mini_swe_agent import ForkflushEnvironment
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.exceptions import Submitted
from minisweagent.models.test_models import DeterministicModel, make_output

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
WRONG = "def add(a, b):\n    return a - b\n"
CHECK = "python -c 'import calc; assert calc.add(1, 2) == 3'"
MEND = "sed -i 's/a - b/a + b/' calc.py"


def replies(*commands):
    return [make_output("Next.", [{"command": command}]) for command in commands]


def run(environment, command, **options):
    return environment.execute({"command": command}, **options)


def test_the_default_agent_mends_a_program_in_a_fork():
    prepared = forkflush.Sandbox(files={"calc.py": WRONG})
    prepared.run("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm start")
    environment = ForkflushEnvironment(sandbox=prepared.fork())
    model = DeterministicModel(outputs=replies(CHECK, MEND, f"{CHECK} && {SUBMIT} && git diff"))
    agent = DefaultAgent(model, environment, **get_config_from_spec("default.yaml")["agent"])
    result = agent.run("Mend add.")
    assert result["exit_status"] == "Submitted" and "+    return a + b\n" in result["submission"]
    prompt = agent.messages[0]["content"] + agent.messages[1]["content"]
    assert "wasm32" in prompt
    assert "AssertionError" in agent.messages[3]["content"]
    assert prepared.read("calc.py").decode() == WRONG


def test_the_command_line_takes_the_class_and_the_trajectory_has_the_files():
    pathlib.Path("project").mkdir()
    pathlib.Path("project/calc.py").write_text(WRONG)
    script = {"model": {"outputs": replies(MEND, SUBMIT)}}
    pathlib.Path("script.yaml").write_text(json.dumps(script))
    options = """
        --environment-class forkflush.mini_swe_agent.ForkflushEnvironment --config mini.yaml
        --config environment.dir=project --config script.yaml --model-class deterministic --model deterministic
        --task mend --yolo --exit-immediately --output run.json
    """
    subprocess.run([sys.executable, "-m", "minisweagent", *options.split()], check=True, stdin=subprocess.DEVNULL)
    snapshot = json.loads(pathlib.Path("run.json").read_text())["info"]["snapshot"]
    subprocess.run([sys.executable, "-m", "forkflush", "export", snapshot, "mended"], check=True)
    assert "a + b" in pathlib.Path("mended/calc.py").read_text()
    assert pathlib.Path("project/calc.py").read_text() == WRONG


def test_only_a_successful_command_that_begins_with_the_line_submits():
    environment = ForkflushEnvironment()
    assert run(environment, f"{SUBMIT}; exit 3")["returncode"] == 3
    assert run(environment, f"echo first >&2; {SUBMIT}")["returncode"] == 0
    with pytest.raises(Submitted) as submitted:
        run(environment, f"sleep 9 & {SUBMIT}; echo patch")
    assert submitted.value.messages[0]["content"] == "patch\n"


def test_a_timeout_is_reported_with_the_output_so_far():
    environment = ForkflushEnvironment(timeout=2)
    stopped = run(environment, "echo early; sleep 3")
    assert (stopped["returncode"], stopped["output"]) == (-1, "early\n")
    assert "timed out" in stopped["exception_info"]
    assert run(environment, "sleep 3", timeout=4)["returncode"] == 0
    assert "null byte" in run(environment, "echo \0")["exception_info"]


def test_only_the_named_variables_of_the_host_get_in(monkeypatch):
    for name in ("NAMED", "SECRET", "BOTH"):
        monkeypatch.setenv(name, "host")
    environment = ForkflushEnvironment(cwd="/tmp", env={"BOTH": 1}, forward_env=["NAMED", "BOTH", "UNSET"])
    assert run(environment, "echo $PWD $NAMED/$SECRET/$BOTH")["output"] == "/tmp host//1\n"
    assert run(environment, "pwd", cwd="/usr")["output"] == "/usr\n"
    assert "not a directory" in run(environment, "pwd", cwd="/etc/passwd")["exception_info"]
    assert "SECRET" not in environment.get_template_vars()


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="image"):
        ForkflushEnvironment(image="python:3")
    with pytest.raises(FileNotFoundError, match="/testbed"):
        ForkflushEnvironment(cwd="/testbed")
    with pytest.raises(forkflush.InvalidError, match="memory cannot change"):
        ForkflushEnvironment(sandbox=forkflush.Sandbox(), memory="2GiB")
