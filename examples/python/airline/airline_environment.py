"""One task of tau2-bench's airline domain, as an environment: `forkflush.run(Airline(tau2, task), model=…)`."""

import copy
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conversation import Conversation, Move
from forkflush import FailedError
from forkflush.environment import Action, Refusal, Step
from forkflush.model import Message, Model
from tau2_copy import Tau2

HERE = Path(__file__).parent
# An observation is cut at 15 KiB, and a search for flights can give 25 kB. tau2's tools write ASCII.
PAGE_CHARS = 14_000
MORE = "\n[Send `more` for the rest.]"
RINGING = "A customer is calling. Send `answer` to take the call."


class Airline:
    """An environment object for one of the airline's tasks.

    Its state is the agent's moves and the customer's replies. All else, the database included, is rebuilt from those.
    """

    def __init__(
        self,
        tau2: Tau2,
        task: Any,
        customer: str | Model | None = None,
        customer_options: Mapping[str, object] | None = None,
        store: str | None = None,
    ) -> None:
        if "NL_ASSERTION" in task.evaluation_criteria.reward_basis:
            raise ValueError(f"task {task.id} is judged by a model, which tau2 would call outside the run's budget")
        if task.initial_state is not None and task.initial_state.message_history:
            raise ValueError(f"task {task.id} begins within a conversation, which this environment cannot show")
        self.tau2, self.task, self.store = tau2, task, store
        self.ask_model, self.ask_options = customer, customer_options or {}
        # With the hash in the name, a run is neither resumed nor replayed on other data.
        data_hash = hashlib.sha256((tau2.database_hash + task.model_dump_json()).encode()).hexdigest()
        self.name = f"airline-{task.id}-{data_hash[:8]}"
        self.state_schema = json.loads((HERE / "state.schema.json").read_text())
        tools = [tool.openai_schema["function"] for tool in tau2.pristine.get_tools()]
        self.statement = (HERE / "statement.md").read_text()
        self.statement += "\n## The airline's tools\n\n"
        self.statement += "".join(json.dumps(tool, separators=(",", ":")) + "\n" for tool in tools)
        self.statement += "\n" + tau2.pristine.get_policy()
        # The conversation that the last step left, with its moves and replies. It saves loading the database again.
        self._latest: tuple[object, Conversation] | None = None

    def start(self, seed: int) -> Step:
        return Step({"moves": [], "replies": [], "unread": ""}, RINGING, score=0)

    def step(self, state: dict[str, Any], action: Action) -> Step | Refusal:
        command = action.command.strip()
        if command == "more":
            return next_page(state) if state["unread"] else Refusal("There is no more to read.")
        move = parse(command, is_first=not state["moves"])
        if isinstance(move, Refusal):
            return move

        def ask_customer(messages: list[Message]) -> str:
            reply = action.ask(messages)
            if not reply:
                # The customer's failure must not count as the agent's.
                raise FailedError("the customer's reply was empty, cut off or refused", "start anew with another model")
            state["replies"].append(reply)
            return reply

        conversation = self._conversation_at(state)
        answer = conversation.play(move, ask_customer)
        state["moves"].append(move)
        if conversation.orchestrator.done:
            return last_step(state, conversation)
        self._latest = (copy.deepcopy((state["moves"], state["replies"])), conversation)
        state["unread"] = answer if "tool" in move else f"Customer: {answer}"
        return next_page(state)

    def _conversation_at(self, state: dict[str, Any]) -> Conversation:
        # The cached conversation is taken out, so that a step which is dropped half-way leaves nothing behind.
        latest, self._latest = self._latest, None
        if latest is not None and latest[0] == (state["moves"], state["replies"]):
            return latest[1]
        conversation = Conversation(self.tau2, self.task, self.store)
        replies = iter(state["replies"])
        for move in state["moves"]:
            conversation.play(move, lambda messages: next(replies))
        return conversation


def parse(command: str, is_first: bool) -> Move | Refusal:
    if is_first:
        return {} if command == "answer" else Refusal(RINGING)
    if said := re.fullmatch(r"say\s+(.+)", command, re.DOTALL):
        return {"say": said[1]}
    call = re.fullmatch(r"(\w+)\s*(\{.*)", command, re.DOTALL)
    if call is None:
        return Refusal("Send `say TEXT`, or a tool's name and then its arguments as a JSON object.")
    try:
        return {"tool": call[1], "arguments": json.loads(call[2])}
    except json.JSONDecodeError as error:
        return Refusal(f"The arguments are not one JSON object: {error}.")


def next_page(state: dict[str, Any]) -> Step:
    page, state["unread"] = state["unread"][:PAGE_CHARS], state["unread"][PAGE_CHARS:]
    if state["unread"]:
        page += MORE
    return Step(state, page, score=0)


def last_step(state: dict[str, Any], conversation: Conversation) -> Step:
    orchestrator, result = conversation.orchestrator, conversation.evaluate()
    metrics = {"steps": orchestrator.step_count, "tool_errors": orchestrator.num_errors}
    for part, reward in (result.reward_breakdown or {}).items():
        metrics[f"{part.value.lower()}_reward"] = reward
    observation = f"The call has ended: {orchestrator.termination_reason.value}."
    return Step(state, observation, score=result.reward, done=True, metrics=metrics)
