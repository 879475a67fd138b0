"""Plays the same scripts here and in tau2-bench's own runner, and compares them. It calls no model.

It also measures the scripted agent's prompts, and forks, resumes and replays a run: python check_airline.py ~/tau2-bench
"""

import argparse
import collections
import os
import re
import statistics
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import forkflush
from airline_environment import MORE, Airline
from airline_scripts import ScriptedAgent, ScriptedCustomer, Turn, scripts_at_limits, scripts_for
from forkflush.strategy import Start, View
from run_airline import Outcome, outcome_of
from tau2_copy import Tau2, module

NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")


@dataclass
class Result:
    """What the two sides must agree on."""

    reward: float | None
    steps: int
    tool_errors: int
    tool_results: list[str] = field(repr=False)
    customer_prompts: list[list[tuple[str, str]]] = field(repr=False)


def play_in_tau2(tau2: Tau2, task: Any, script: list[Turn]) -> Result:
    """Plays a script with tau2's own agent, customer and runner. Only their calls to a model are replaced."""
    customer, message = ScriptedCustomer(task), tau2.messages.AssistantMessage

    def agent_messages() -> Iterator[Any]:
        for index, move in enumerate(turn.move for turn in script if turn.move is not None):
            if "say" in move:
                yield message(role="assistant", content=move["say"], cost=0)
            else:
                call = tau2.messages.ToolCall(id=str(index), name=move["tool"], arguments=move["arguments"])
                yield message(role="assistant", tool_calls=[call], cost=0)

    def customer_message(messages: list[Any], **options: object) -> Any:
        return message(
            role="assistant", content=customer.answer([(sent.role, sent.content) for sent in messages]), cost=0
        )

    orchestrator = tau2.build.build_text_orchestrator(tau2.simulation.TextRunConfig(domain="airline"), task)
    with (
        mock.patch("tau2.agent.llm_agent.generate", side_effect=agent_messages()),
        mock.patch("tau2.user.user_simulator.generate", side_effect=customer_message),
    ):
        simulation = module("tau2.runner").run_simulation(orchestrator)
    results = [sent.content for sent in simulation.messages if sent.role == "tool"]
    if simulation.messages[-1].role == "tool":
        results.pop()  # This result has ended the conversation, so no agent has seen it.
    reward = simulation.reward_info.reward
    return Result(reward, orchestrator.step_count, orchestrator.num_errors, results, customer.prompts)


def play_here(tau2: Tau2, task: Any, agent: ScriptedAgent, context: str) -> tuple[Result, Outcome]:
    customer = ScriptedCustomer(task)
    run = forkflush.run(Airline(tau2, task, customer), model=agent, context=context, policy="single")
    outcome, last = outcome_of(run), run.table("submissions")[-1]
    steps, errors = last["metric_steps"], last["metric_tool_errors"]
    return Result(outcome.reward, steps, errors, tool_results_seen(run), customer.prompts), outcome


def tool_results_seen(run: forkflush.Run) -> list[str]:
    results: list[str] = []
    rows = [row for row in run.table("turns", texts=True) if row["kind"] == "action"]
    for row in rows[:-1]:
        # The first line repeats the command, and a remark on the patch may follow the result.
        text = row["observation"].partition("\n")[2].partition("\n\nYour patch ")[0]
        if results and results[-1].endswith(MORE):
            results[-1] = results[-1].removesuffix(MORE) + text
        elif not text.startswith("Customer: "):
            results.append(text)
    return results


def differences(ours: Result, theirs: Result) -> str:
    names = [name for name, value in vars(ours).items() if value != getattr(theirs, name)]
    return f"the two differ in {', '.join(names)}: {ours} here, {theirs} in tau2"


def unseen_ids(agent: ScriptedAgent) -> list[str]:
    """Returns the ids that the agent used in a proposed change, although that turn's prompt did not have them."""
    unseen = []
    for index, turn in enumerate(agent.script):
        ids = re.findall(r'"(?:\w+_id|flight_number)": "(\w+)"', turn.notes.get("proposed", ""))
        unseen += [identifier for identifier in ids if identifier not in agent.prompts[index]]
    return unseen


class Forker:
    """A strategy that plays some turns, and then lets two forks of that branch play to the end."""

    branches = 2

    def __init__(self, turns: int) -> None:
        self.turns = turns

    def next(self, view: View) -> list[Start]:
        if not view.branches:
            return [Start(turns=self.turns)]
        if view.under_way or len(view.branches) > 1:
            return []
        return [Start(workspace_of=view.branches[0], keep_context=True, turns=50) for _ in range(2)]


def check_forks_and_resuming(tau2: Tau2, task: Any, script: list[Turn]) -> list[str]:
    """Forks, resumes and replays a run, and returns the problems.

    The run is broken off between two writes, so that a database which is shared, or not rebuilt, loses the reward.
    """
    turns = [index for index, turn in enumerate(script) if turn.notes.get("proposed")][-1]
    agent = ScriptedAgent(script)

    def fresh() -> Airline:
        return Airline(tau2, task, ScriptedCustomer(task))

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*before the episode's end")
        forked = forkflush.run(fresh(), model=agent, policy=Forker(turns))
        stopped = forkflush.run(fresh(), model=agent, policy="single", budget=f"{turns}turns")
    was_unfinished = outcome_of(stopped).reward is None
    resumed = forkflush.resume(stopped, environment=fresh(), model=agent, budget="+50turns")
    checks = {
        "both forks get the reward": sum(row["score"] for row in forked.table("submissions")) == 2,
        "a resumed run gets the reward": was_unfinished and outcome_of(resumed).reward == 1,
        "replay confirms both runs": all(run.replay(environment=fresh()).confirmed for run in (forked, resumed)),
    }
    for name, holds in checks.items():
        print(f"task {task.id}: {name}: {'yes' if holds else 'NO'}")
    return [f"task {task.id}: it is not so that {name}" for name, holds in checks.items() if not holds]


def check(tau2: Tau2, tasks: list[Any]) -> list[str]:
    """Prints the results, and returns the problems."""
    problems = []
    pairs: dict[str, list[tuple[Result, Result]]] = collections.defaultdict(list)
    outcomes: dict[str, list[Outcome]] = {"state": [], "history": []}
    with_two_writes = None
    for task in tasks:
        print(f"task {task.id}", file=sys.stderr)
        scripts = scripts_for(tau2, task)
        if task is tasks[0]:
            scripts.update(scripts_at_limits(tau2, scripts["reference"]))
        if with_two_writes is None and sum(bool(turn.notes.get("proposed")) for turn in scripts["reference"]) > 1:
            with_two_writes = (task, scripts["reference"])
        for name, script in scripts.items():
            theirs = play_in_tau2(tau2, task, script)
            for context in outcomes if name == "reference" else ["history"]:
                agent = ScriptedAgent(script)
                ours, outcome = play_here(tau2, task, agent, context)
                pairs[f"{name}, {context}" if name == "reference" else name].append((ours, theirs))
                if ours != theirs:
                    problems.append(f"task {task.id}, {name}: {differences(ours, theirs)}")
                if name == "reference":
                    outcomes[context].append(outcome)
                    if unseen := unseen_ids(agent):
                        problems.append(f"task {task.id}: under {context}, the script could not see {unseen}")
    print("script               tasks  agree  rewarded here  in tau2")
    for name, results in pairs.items():
        agreed = sum(ours == theirs for ours, theirs in results)
        here, there = (sum(pair[side].reward == 1 for pair in results) for side in (0, 1))
        print(f"{name:20} {len(results):5} {agreed:6} {here:14} {there:8}")
    print("context  mean turns  fixed part  mean peak  largest peak   (tokens of cl100k_base)")
    for context, measured in outcomes.items():
        turns = statistics.mean(outcome.turns for outcome in measured)
        peaks = [outcome.peak_tokens for outcome in measured]
        print(f"{context:8} {turns:10.1f} {measured[0].fixed_tokens:11} {statistics.mean(peaks):10.0f} {max(peaks):13}")
    if with_two_writes is None:
        print("no chosen task has two writes, so forking and resuming are not checked")
        return problems
    return problems + check_forks_and_resuming(tau2, *with_two_writes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tau2", type=Path, help="your clone of tau2-bench")
    parser.add_argument("--tasks", nargs="+", metavar="ID", help="by default, all")
    args = parser.parse_args()
    network_calls = []

    def forbid_network(event: str, arguments: object) -> None:
        if event in NETWORK_EVENTS:
            # The caller may swallow the exception.
            network_calls.append(f"Python tried to use the network: {event} {arguments}")
            raise OSError("this check allows no network")

    sys.addaudithook(forbid_network)
    tau2 = Tau2(args.tau2)
    with tempfile.TemporaryDirectory() as store:
        os.environ["FORKFLUSH_STORE"] = store
        problems = check(tau2, tau2.choose_tasks(args.tasks)) + network_calls
    if problems:
        sys.exit("\n".join(problems))
    print("all agree, and Python made no network call")


if __name__ == "__main__":
    main()
