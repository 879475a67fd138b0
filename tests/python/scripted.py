"""A small task, and scripted objects of each kind. As a program, it runs a scenario and is killed in one of the calls.

Each object adds a line to `calls.log` as a call begins, so that a test can count the calls of several processes.
"""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import forkflush
from forkflush.environment import Refusal, Step
from forkflush.model import Reply
from forkflush.strategy import Start

LOG = Path("calls.log")
MANIFEST = """
name = "number"
goal = "maximize"
[params]
bonus = 0
[solution]
run = "sh solve.sh"
[scorer]
run = "sh score.sh {bonus}"
"""
SCORER = """
read n < "$3"
case "$n" in
  crash) exit 3 ;;
  ''|*[!0-9]*) echo '{"valid": false, "feedback": "that is no number"}' ;;
  *) echo "{\\"score\\": $((n + $1))}" ;;
esac
"""


def write_task():
    """A task whose score is the number that `solve.sh` prints."""
    files = {
        "task.toml": MANIFEST,
        "TASK.md": "Print a large number. The bonus is {bonus}.",
        "start/solve.sh": "echo 1\n",
        "scorer/score.sh": SCORER,
        "cases/scored/only.in": "an input\n",
    }
    for name, content in files.items():
        path = Path("number", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return "number"


def command(*arguments):
    words = [sys.executable, "-m", "forkflush", *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)


def calls():
    return LOG.read_text().splitlines() if LOG.exists() else []


class Logged:
    """`trouble` is a part's name, the number of its call, and what to do in that call."""

    def __init__(self, trouble=None):
        self.trouble = trouble
        self.counts = {}

    def note(self, part, detail):
        with LOG.open("a") as log:
            log.write(f"{part} {detail}\n")
        self.counts[part] = self.counts.get(part, 0) + 1
        if self.trouble and self.trouble[:2] == (part, self.counts[part]):
            self.trouble[2]()


class Climber(Logged):
    """A model that submits a little more than the best score that it is shown."""

    def reply(self, request):
        self.note("model", request.seed)
        if request.schema is None:
            return "Aim higher."
        best = int(re.search(r"Best score: (\d+)", request.messages[-1]["content"])[1])
        write = {"tool": "write", "path": "solve.sh", "content": f"echo {best + 1 + request.seed % 5}\n"}
        return Reply(json.dumps({"action": [write, {"tool": "submit"}]}), input_tokens=100, output_tokens=10)


class Explorer(Logged):
    """A strategy that builds on a program drawn at random."""

    branches = 2
    branch_turns = 2

    def next(self, view):
        self.note("strategy", f"{len(view.branches)} {view.under_way}")
        parent = view.random.choice(view.programs)
        return [Start(parent, brief=f"Beat {parent.score:g}.", labels={"from": parent.index})]


class Forgetful(Logged):
    """A context that keeps only how many turns there were."""

    def prompt(self, turn):
        self.note("context", f"{turn.branch} {turn.number}")
        system, *_, present = turn.messages
        return [system, {"role": "user", "content": f"Earlier turns: {len(turn.history)}\n\n{present['content']}"}]


class Shop(Logged):
    """An environment whose customer, played by the run's model, names a number that the agent is to say back."""

    statement = "Say back what the customer says."
    state_schema: ClassVar = {"type": "object", "properties": {"heard": {"type": "string"}}}

    def start(self, seed):
        return Step({"wanted": str(seed), "served": 0}, f"Customer: {seed}", 0)

    def step(self, state, action):
        self.note("environment", f"{action.number} {action.command}")
        if action.command != state["wanted"]:
            return Refusal("That is not what I said.")
        question = [{"role": "system", "content": "You are a customer."}, {"role": "user", "content": action.command}]
        state["wanted"] = action.ask(question)
        state["served"] += 1
        self.note("served", state["served"])
        done = state["served"] == 4
        return Step(state, f"Customer: {state['wanted']}", state["served"], done, {"served": state["served"]})


class Clerk(Logged):
    """The model for `Shop`. It plays the customer when it is asked for plain text."""

    def reply(self, request):
        last = request.messages[-1]["content"]
        if request.schema is None:
            self.note("customer", last)
            return Reply(str(int(last) + 7), input_tokens=20, output_tokens=1)
        self.note("model", request.seed)
        heard = re.findall(r"Customer: (\d+)", last)[-1]
        slip = {"tool": "act", "command": "pardon?"}
        reply = {"state_patch": {"heard": heard}, "action": [{"tool": "act", "command": heard}, slip]}
        return Reply(json.dumps(reply), input_tokens=100, output_tokens=10)


def objects_for(scenario, trouble=None):
    """The keywords that `run` and `resume` both take."""
    if scenario == "shop":
        return {"environment": Shop(trouble), "model": Clerk(trouble)}
    return {"policy": Explorer(trouble), "context": Forgetful(trouble), "model": Climber(trouble)}


def start(scenario, trouble=None):
    objects = objects_for(scenario, trouble)
    if scenario == "shop":
        return forkflush.run(objects["environment"], model=objects["model"], policy="single", seed=5)
    return forkflush.run(write_task(), budget="10turns", seed=5, **objects)


def kill_this_process():
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    start(sys.argv[1], (sys.argv[2], int(sys.argv[3]), kill_this_process))
