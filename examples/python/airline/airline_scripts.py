"""A scripted agent and a scripted customer, for check_airline.py. They know each task's answer, and are no models."""

import copy
import json
import math
import re
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from airline_environment import PAGE_CHARS
from conversation import Move
from forkflush.model import Request
from tau2_copy import Tau2, module

ASK_ID = "I can help with that. What is your user id?"
ASK_DETAILS = "Thank you. Please tell me exactly what you need."
GOODBYE = "That is all that I can do for you today. Goodbye."
FLIGHTS_KEPT = 4


@dataclass
class Turn:
    command: str
    move: Move | None = None
    """What tau2's own agent would do in this turn. It is None for `answer` and `more`, which that agent never sends."""
    notes: dict[str, Any] = field(default_factory=dict)
    """The patch for the state record."""


class ScriptedCustomer:
    """Reads its scenario out, agrees to everything, and hangs up at a goodbye."""

    def __init__(self, task: Any) -> None:
        self.scenario = task.user_scenario.instructions
        self.prompts: list[list[tuple[str, str]]] = []

    def reply(self, request: Request) -> str:
        return self.answer([(message["role"], message["content"]) for message in request.messages])

    def answer(self, prompt: list[tuple[str, str]]) -> str:
        self.prompts.append(prompt)
        answers = {
            ASK_ID: self.scenario.known_info,
            ASK_DETAILS: self.scenario.task_instructions,
            GOODBYE: module("tau2.user.user_simulator_base").STOP,
        }
        text = self.scenario.reason_for_call if len(prompt) == 2 else answers.get(prompt[-1][1], "Yes, go ahead.")
        return str(text).strip()


class ScriptedAgent:
    """Plays a script. It finds its position from the prompt alone, so that it can be forked and resumed."""

    context_window = 1_000_000

    def __init__(self, script: list[Turn]) -> None:
        self.script = script
        self.prompts: dict[int, str] = {}

    def reply(self, request: Request) -> str:
        present = request.messages[-1]["content"]
        has_record = "# State record" in present
        if has_record:
            noted = re.search(r'"next":"step (\d+)"', present)
            index = int(noted[1]) if noted else 0
        else:
            index = sum(message["role"] == "assistant" for message in request.messages)
        self.prompts[index] = "\n".join(message["content"] for message in request.messages[1:])
        turn = self.script[index]
        reply: dict[str, object] = {"action": [{"tool": "act", "command": turn.command}]}
        if has_record:
            reply["state_patch"] = {**turn.notes, "next": f"step {index + 1}"}
        return json.dumps(reply)


class ScriptWriter:
    """Writes a script that surrounds some tool calls with the questions, look-ups and confirmations that they need."""

    def __init__(self, tau2: Tau2, task: Any, calls: list[Move]) -> None:
        self.tools, self.db = tau2.pristine.tools, tau2.pristine.tools.db
        self.as_text = tau2.pristine.to_json_str
        self.scenario = task.user_scenario.instructions
        self.calls = calls
        self.turns: list[Turn] = []
        # What the last result has shown. The next turn must note it, or lose it.
        self.notes: dict[str, Any] = {}

    def write(self, to_tell: list[str]) -> list[Turn]:
        scenario = self.scenario
        self.add("answer", None, {"requests": [scenario.reason_for_call]})
        self.say(ASK_ID, {"requests": [scenario.known_info]})
        self.say(ASK_DETAILS, {"requests": [scenario.task_instructions]})
        named = [word for word in re.findall(r"\w+", str(scenario)) if word in self.db.users]
        if named:
            self.look_up("get_user_details", user_id=named[0])
            self.read_reservations(self.db.users[named[0]])
        for call in self.calls:
            if self.tools.has_tool(call["tool"]) and self.tools.tool_mutates_state(call["tool"]):
                self.search_flights(call["arguments"].get("flights", []))
                details = json.dumps(call["arguments"])
                self.notes["proposed"] = f"{call['tool']} {details}"
                self.say(f"Shall I go ahead with {call['tool']}? The details are {details}.", {})
                self.call(call, {"proposed": "", "done": [f"{call['tool']} {compact(call['arguments'])}"]})
            else:
                self.look_up(call["tool"], **call["arguments"])
        if to_tell:
            self.say(f"The figures that you asked for are {' and '.join(to_tell)}.", {"done": ["told the figures"]})
        self.say(GOODBYE, {})
        return self.turns

    def read_reservations(self, user: Any) -> None:
        """Reads the reservations that the customer names, or all of the user's if a needed one is not named."""
        named = [word for word in re.findall(r"\w+", str(self.scenario)) if word in self.db.reservations]
        needed = [call["arguments"]["reservation_id"] for call in self.calls if "reservation_id" in call["arguments"]]
        is_enough = named and set(needed) <= set(named)
        for reservation_id in named if is_enough else named + user.reservations:
            self.look_up("get_reservation_details", reservation_id=reservation_id)

    def search_flights(self, legs: list[dict[str, str]]) -> None:
        """Searches for each direct flight, and for each pair of legs that makes a connection."""
        legs = list(legs)
        while legs:
            leg = legs.pop(0)
            first = self.db.flights[leg["flight_number"]]
            tool, destination = "search_direct_flight", first.destination
            if legs:
                second = self.db.flights[legs[0]["flight_number"]]
                days = (date.fromisoformat(legs[0]["date"]) - date.fromisoformat(leg["date"])).days
                if days == 0 and second.origin == first.destination and second.destination != first.origin:
                    tool, destination = "search_onestop_flight", second.destination
                    legs.pop(0)
            self.look_up(tool, origin=first.origin, destination=destination, date=leg["date"])

    def look_up(self, tool: str, /, **arguments: Any) -> None:
        call = {"tool": tool, "arguments": arguments}
        if any(turn.move == call for turn in self.turns):
            return
        if not tool.startswith(("get_", "search_")):
            self.call(call, {"done": [f"{tool} {compact(arguments)}"]})
            return
        text = self.as_text(self.tools.use_tool(tool, **arguments))
        self.call(call, self.notes_on(tool, arguments, json.loads(text)))
        for _ in range(math.ceil(len(text) / PAGE_CHARS) - 1):
            self.add("more", None, {})

    def notes_on(self, tool: str, arguments: dict[str, Any], result: Any) -> dict[str, Any]:
        if tool == "get_user_details":
            result["payment_methods"] = list(result["payment_methods"].values())
            return {"customer": compact(without(result, "address", "email"))}
        if tool == "get_reservation_details":
            return {"reservations": {result["reservation_id"]: compact(without(result, "reservation_id", "user_id"))}}
        found = result if tool == "search_direct_flight" else [flight for pair in result for flight in pair]
        kept = {}
        for index, flight in enumerate(found):
            if index < FLIGHTS_KEPT or flight["flight_number"] in json.dumps(self.calls):
                key = f"{flight['flight_number']} {flight['date'] or arguments['date']}"
                kept[key] = compact(without(flight, "flight_number", "date", "status"))
        return {"flights": kept}

    def say(self, text: str, learnt: dict[str, Any]) -> None:
        self.add(f"say {text}", {"say": text}, learnt)

    def call(self, call: Move, learnt: dict[str, Any]) -> None:
        self.add(f"{call['tool']} {json.dumps(call['arguments'])}", call, learnt)

    def add(self, command: str, move: Move | None, learnt: dict[str, Any]) -> None:
        self.turns.append(Turn(command, move, self.notes))
        self.notes = learnt


def compact(value: Any) -> str:
    """The values of some JSON data, without its keys."""
    if isinstance(value, dict):
        return " ".join(compact(item) for item in value.values() if item is not None)
    if isinstance(value, list):
        return "[" + ", ".join(compact(item) for item in value) + "]"
    return str(value)


def without(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def scripts_for(tau2: Tau2, task: Any) -> dict[str, list[Turn]]:
    """The reference script, and each way of spoiling it that the task allows."""
    criteria = task.evaluation_criteria
    calls = [{"tool": action.name, "arguments": action.arguments} for action in criteria.actions or []]
    to_tell = criteria.communicate_info or []
    reference = ScriptWriter(tau2, task, calls).write(to_tell)
    scripts = {"reference": reference, "does nothing": [reference[0], reference[-1]]}
    writes = [index for index, call in enumerate(calls) if tau2.pristine.tools.tool_mutates_state(call["tool"])]
    if writes:
        before, last, after = calls[: writes[-1]], calls[writes[-1]], calls[writes[-1] + 1 :]
        scripts["drops a write"] = ScriptWriter(tau2, task, before + after).write(to_tell)
        scripts["alters a write"] = ScriptWriter(tau2, task, [*before, altered(tau2, last), *after]).write(to_tell)
    if to_tell:
        scripts["omits the figures"] = ScriptWriter(tau2, task, calls).write([])
    return scripts


def scripts_at_limits(tau2: Tau2, reference: list[Turn]) -> dict[str, list[Turn]]:
    """The reference script, drawn out to each side of the limits on errors and on steps, and past one page."""
    search = {"origin": "ATL", "destination": "PHX", "date": "2024-05-20"}
    long_result = Turn(
        f"search_onestop_flight {json.dumps(search)}", {"tool": "search_onestop_flight", "arguments": search}
    )
    failing = {"tool": "calculate", "arguments": {"expression": "1/0"}}
    error = Turn(f"calculate {json.dumps(failing['arguments'])}", failing)
    chatter = Turn("say One moment.", {"say": "One moment."})
    # The customer's first words are one step, and each move and its answer are two.
    moves = sum(turn.move is not None for turn in reference)
    spare_moves = (tau2.config.DEFAULT_MAX_STEPS - 1) // 2 - moves
    additions = {
        "reads two pages": [long_result, Turn("more")],
        "one error short": [error] * (tau2.config.DEFAULT_MAX_ERRORS - 1),
        "too many errors": [error] * tau2.config.DEFAULT_MAX_ERRORS,
        "one move short": [chatter] * spare_moves,
        "too many moves": [chatter] * (spare_moves + 1),
    }
    return {name: reference[:-1] + added + reference[-1:] for name, added in additions.items()}


def altered(tau2: Tau2, call: Move) -> Move:
    call = copy.deepcopy(call)
    arguments = call["arguments"]
    if "total_baggages" in arguments:
        arguments["total_baggages"] += 1
    elif "cabin" in arguments:
        arguments["cabin"] = "economy" if arguments["cabin"] == "business" else "business"
    elif "passengers" in arguments:
        arguments["passengers"][0]["first_name"] += "a"
    elif "amount" in arguments:
        arguments["amount"] += 1
    else:
        reservations = tau2.pristine.tools.db.reservations
        arguments["reservation_id"] = next(key for key in reservations if key != arguments["reservation_id"])
    return call
